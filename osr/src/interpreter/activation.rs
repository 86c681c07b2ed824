//! One lifted method being interpreted.
//!
//! Every `unsafe` block here rests on one argument: a twin does what its native half does, which is
//! sound Rust, so given valid registers each address it uses is valid for that use.

use super::roots::Waiting;
use super::{Mode, Results, memory, run_twin};
use crate::host;
use perigord::hook::{FrameHeader, Link, Machine, Unit, Words};
use perigord::lifted::{Callee, Function, Inst, Method, Position, Reg, Tier};
use perigord::stack::{Held, anchored};
use std::cell::Cell;
use std::sync::atomic::Ordering;

/// A method and its registers.
pub(crate) struct Activation<'a> {
    method: &'static Method,
    registers: &'a [Cell<u64>],
    mode: Mode,
}

/// Memory that an instruction asked for. It serves each later execution that fits in it.
pub(super) struct Area {
    position: Position,
    words: *const [Cell<u64>],
    /// Null, or an area that outlives this one.
    pub older: *const Area,
}

impl Area {
    pub fn addresses(&self) -> std::ops::Range<usize> {
        self.words.addr()..self.words.addr() + 8 * self.words.len()
    }
}

/// Why straight execution stopped.
enum Stop {
    Returned(Results),
    NeedsArea { position: Position, words: usize },
}

/// Puts the chain of activations back as it was, also when a panic skips a `LeaveFrame`.
pub(crate) struct ChainGuard<'a>(&'a Machine, *const Link);

impl ChainGuard<'_> {
    pub(crate) fn new() -> Self {
        let machine = host::machine();
        ChainGuard(machine, machine.top.get())
    }
}

impl Drop for ChainGuard<'_> {
    fn drop(&mut self) {
        self.0.top.set(self.1);
    }
}

impl<'a> Activation<'a> {
    pub(crate) fn new(method: &'static Method, registers: &'a [Cell<u64>], mode: Mode) -> Self {
        Activation {
            method,
            registers,
            mode,
        }
    }

    pub(crate) fn set(&self, register: Reg, word: u64) {
        self.registers[register as usize].set(word);
    }

    fn get(&self, register: Reg) -> u64 {
        self.registers[register as usize].get()
    }

    /// Runs to the method's return.
    ///
    /// # Safety
    /// The registers that are live at `position` must hold values that the method could have there.
    pub(crate) unsafe fn run_from(&self, position: Position) -> Results {
        self.run_with(position, None)
    }

    /// Stack memory lasts for a closure, so each new area nests the rest of the method. Areas of one
    /// instruction grow in powers of two, which bounds the nesting in a loop.
    fn run_with(&self, position: Position, older: Option<&Area>) -> Results {
        match self.run_straight(position, older) {
            Stop::Returned(results) => results,
            Stop::NeedsArea { position, words } => {
                let is_frame = matches!(self.inst(position), Inst::EnterFrame { .. });
                let _chain = is_frame.then(ChainGuard::new);
                let words = if is_frame {
                    words
                } else {
                    words.next_power_of_two()
                };
                host::with_scratch(words, |words| {
                    let area = Area {
                        position,
                        words,
                        older: older.map_or(std::ptr::null(), std::ptr::from_ref),
                    };
                    self.run_with(position, Some(&area))
                })
            }
        }
    }

    fn inst(&self, position: Position) -> &'static Inst {
        &self.method.code[position as usize]
    }

    fn run_straight(&self, mut position: Position, areas: Option<&Area>) -> Stop {
        loop {
            let mut next = position + 1;
            match *self.inst(position) {
                Inst::Jump { to } => next = to,
                Inst::Branch {
                    condition,
                    if_true,
                    if_false,
                } => {
                    let taken = self.get(condition) != 0;
                    next = if taken { if_true } else { if_false };
                }
                Inst::Return { ref values } => return Stop::Returned(self.get_all(values)),
                Inst::Trap { message } => panic!("{message}"),
                Inst::Reserve { dst, bytes } => {
                    let words = self.get(bytes).div_ceil(8) as usize;
                    let Some(address) = zeroed_area(areas, position, words) else {
                        return Stop::NeedsArea { position, words };
                    };
                    self.set(dst, address);
                }
                Inst::EnterFrame { dst, arguments } => {
                    // SAFETY: the first word is the unit being called.
                    let unit = unsafe { &*(self.get(arguments[0]) as *const Unit) };
                    let words = size_of::<FrameHeader>() / 8 + 2 * unit.slot_count as usize;
                    let Some(address) = zeroed_area(areas, position, words) else {
                        return Stop::NeedsArea { position, words };
                    };
                    self.enter_frame(address as *mut FrameHeader, unit, arguments);
                    self.set(dst, address);
                }
                Inst::Call {
                    ref callee,
                    ref arguments,
                    ref results,
                } => self.waiting(position, areas, || self.call(callee, arguments, results)),
                Inst::CallGuest {
                    ref native,
                    site,
                    ref arguments,
                    ref results,
                } => {
                    if self.get(site) != 0 {
                        // SAFETY: see the module's header.
                        unsafe { memory::count(self.get(site)) };
                    }
                    let call = || self.call_native(**native, self.get_all(arguments), results);
                    self.waiting(position, areas, call);
                }
                ref inst => self.step(inst),
            }
            position = next;
        }
    }

    /// Runs an instruction that neither calls nor jumps.
    fn step(&self, inst: &Inst) {
        if let Some((dst, word)) = self.compute(inst) {
            return self.set(dst, word);
        }
        match *inst {
            // SAFETY: see the module's header.
            Inst::Store { base, field, src } => unsafe {
                memory::store(self.get(base), field, self.get(src));
            },
            Inst::Barrier { base, offset, .. } => {
                host::barrier(self.get(base).wrapping_add_signed(offset.into()));
            }
            Inst::LeaveFrame { frame } => {
                // SAFETY: the register holds the frame that this method entered.
                let link = unsafe { &*(self.get(frame) as *const Link) };
                host::machine().top.set(link.previous);
            }
            Inst::Rarely
            | Inst::Deoptimize { .. }
            | Inst::LoopHead { .. }
            | Inst::Variable { .. } => {}
            _ => unreachable!("{inst:?} is run elsewhere"),
        }
    }

    /// The register that `inst` writes and its value, if that is what `inst` is for.
    fn compute(&self, inst: &Inst) -> Option<(Reg, u64)> {
        Some(match *inst {
            Inst::Const { dst, bits, .. } => (dst, bits),
            Inst::Move { dst, src } => (dst, self.get(src)),
            Inst::Unary { dst, op, src } => (dst, op.evaluate(self.get(src))),
            Inst::Binary {
                dst,
                op,
                left,
                right,
            } => {
                let result = op.evaluate(self.get(left), self.get(right));
                (dst, result.expect("twins test a division's operands first"))
            }
            Inst::Select {
                dst,
                condition,
                if_true,
                if_false,
            } => {
                let chosen = self.get(condition) != 0;
                (dst, self.get(if chosen { if_true } else { if_false }))
            }
            Inst::Offset { dst, base, offset } => {
                (dst, self.get(base).wrapping_add_signed(offset.into()))
            }
            Inst::Index {
                dst,
                base,
                index,
                stride,
            } => {
                let offset = self.get(index).wrapping_mul(stride.into());
                (dst, self.get(base).wrapping_add(offset))
            }
            Inst::Load { dst, base, field } => {
                // SAFETY: see the module's header.
                (dst, unsafe { memory::load(self.get(base), field) })
            }
            Inst::Allocate { dst, header, bytes } => {
                let bytes = self.get(bytes) as usize;
                // SAFETY: the header is a type record's, and the stores that follow fill the cell.
                (dst, unsafe { host::allocate(header, bytes) })
            }
            Inst::Machine { dst } => (dst, std::ptr::from_ref(host::machine()) as u64),
            Inst::InTier { dst, tier } => {
                let is_told = self.mode == Mode::LiftedLoop && tier == Tier::Optimizing;
                (dst, is_told.into())
            }
            Inst::LoopKey { dst, .. } => (dst, (self.mode == Mode::LiftedLoop).into()),
            Inst::IsConstant { dst, .. } => (dst, 0),
            Inst::Poll { dst, .. } => {
                let marker = 0u8;
                let limit = host::machine().stack_limit.load(Ordering::Relaxed);
                (dst, u64::from((&raw const marker as usize) < limit))
            }
            Inst::Profile { dst, src, counts } => {
                // SAFETY: `counts` is the address of two counters, and `src` is 0 or 1.
                unsafe { memory::count(self.get(counts) + 4 * self.get(src)) };
                (dst, self.get(src))
            }
            _ => return None,
        })
    }

    fn enter_frame(&self, frame: *mut FrameHeader, unit: &Unit, arguments: [Reg; 3]) {
        let top = &host::machine().top;
        let header = FrameHeader {
            link: Link {
                previous: top.get(),
                unit,
            },
            arguments: self.get(arguments[1]) as *const Words,
            argument_count: self.get(arguments[2]) as usize,
            slot_count: unit.slot_count as usize,
            signal: Cell::new(0),
            site: Cell::new(0),
            taken: Cell::new(0),
        };
        // SAFETY: the area was sized for a header and the unit's slots.
        unsafe { frame.write(header) };
        top.set(frame.cast());
    }

    /// Shows the collector this method while it makes the call at `position`.
    fn waiting(&self, position: Position, areas: Option<&Area>, call: impl FnOnce()) {
        let waiting = Held::NOTHING.and(Waiting {
            method: self.method,
            position,
            registers: self.registers.as_ptr().cast(),
            areas: areas.map_or(std::ptr::null(), std::ptr::from_ref),
        });
        anchored(waiting.list(), call);
    }

    fn call(&self, callee: &Callee, arguments: &[Reg], results: &[Reg]) {
        let mut words = self.get_all(arguments);
        let mut function = callee.function;
        if self.mode != Mode::Resumed {
            if let Some(resolve) = callee.resolve {
                let vtable = words.remove(1);
                // SAFETY: the receiver is an argument of this call, so it is live.
                function = unsafe { resolve(words[0], vtable) };
            }
            if function.twin.is_some() {
                // SAFETY: see the module's header.
                return self.set_all(results, &unsafe {
                    run_twin(function, &words, Mode::Lifted)
                });
            }
        }
        self.call_native(function, words, results);
    }

    fn call_native(&self, function: Function, mut words: Results, results: &[Reg]) {
        words.resize(words.len().max(results.len()), 0);
        let buffer = words.as_mut_ptr();
        // SAFETY: the buffer holds the call's arguments, and has room for its results.
        unsafe { (function.native)(buffer, buffer) };
        self.set_all(results, &words);
    }

    fn get_all(&self, registers: &[Reg]) -> Results {
        registers
            .iter()
            .map(|&register| self.get(register))
            .collect()
    }

    pub(crate) fn set_all(&self, registers: &[Reg], words: &[u64]) {
        for (&register, &word) in registers.iter().zip(words) {
            self.set(register, word);
        }
    }
}

/// Clears and returns the newest area of the instruction at `position`, if it is large enough.
fn zeroed_area(areas: Option<&Area>, position: Position, words: usize) -> Option<u64> {
    // SAFETY: an area and its words outlive those that were made after it.
    let area = unsafe {
        let mut areas = std::iter::successors(areas, |area| area.older.as_ref());
        &*areas.find(|area| area.position == position)?.words
    };
    area.get(..words)?;
    area.iter().for_each(|word| word.set(0));
    Some(area.as_ptr() as u64)
}
