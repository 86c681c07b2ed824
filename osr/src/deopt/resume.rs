//! Finishing a compiled frame's work in the IR interpreter.
//!
//! Invariant: everything is copied out of the frame before any lifted code runs. From then on the
//! stack walker skips the frame, and finds its guest activations on the chain instead.
#![allow(unsafe_code)]

use super::stopped::{Addresses, Stopped, add_areas};
use crate::code::{Code, MethodState};
use crate::host;
use crate::interpreter::{Activation, ChainGuard, Mode, Results};
use crate::roots::live_in;
use perigord::heap::{Gc, Trace};
use perigord::hook::{Link, UNWINDING, Words};
use perigord::lifted::{Inst, Position, Reg};
use perigord::stack::held::Keep;
use perigord::stack::{Held, StackTracer, anchored};
use perigord_backend::StoppedFrame;
use perigord_pe::graph::Storage;
use std::cell::Cell;

/// The two words that compiled code returns for the three results of a function's body.
pub(crate) fn function_result(results: &[u64]) -> Words {
    match *results {
        [0, tag, payload] => [tag, payload],
        _ => [UNWINDING, 0],
    }
}

/// What a frame that has left its code still needs, while one of its methods is being finished.
/// The addresses are on its stack.
struct Unfinished {
    code: Gc<Code>,
    return_address: usize,
    stack_pointer: usize,
    /// The memory of the snapshot's stack objects.
    objects: usize,
    /// How many methods no longer wait.
    started: usize,
    /// The live registers of those that do.
    registers: *const u64,
}

impl Keep for Unfinished {
    const IS_NEEDED: bool = true;

    unsafe fn trace(&self, stack: &mut StackTracer) {
        self.code.trace(stack.heap());
        let code = self.code.machine_code().expect("running code is installed");
        // SAFETY: `resume` has laid the memory out like this, and filled it from the snapshot.
        unsafe {
            let (stop, mut object) = (code.stop_at(self.return_address), self.objects);
            add_areas(stop, self.stack_pointer, stack);
            for data in stop.objects() {
                let end = object + 8 * stack_words(data.storage);
                stack.add_area(std::mem::replace(&mut object, end)..end);
            }
            let mut words = stack.view().translate(self.registers);
            for state in stop.methods().skip(self.started) {
                let index = |wanted| state.registers.iter().position(|it| it.0 == wanted);
                let read = |register| Some(words.add(index(register)?).read());
                for &(register, _) in state.registers {
                    if let Some(live) = live_in(state.method, register, read, stack) {
                        live.trace(stack);
                    }
                }
                words = words.add(state.registers.len());
            }
        }
    }
}

impl Stopped<'_> {
    /// Runs the methods in progress to their ends, and gives what the frame is to return.
    pub(super) fn resume(self, code: Gc<Code>) -> Words {
        let object_words = self.objects().map(|data| stack_words(data.storage)).sum();
        let live = |method: MethodState| method.registers.len();
        let register_words: usize = self.methods().map(live).sum();
        let _chain = ChainGuard::new();
        let results = host::with_scratch(object_words + register_words, |scratch| {
            let (objects, mut registers) = scratch.split_at(object_words);
            let mut results = self.unpack(objects, registers);
            for (started, method) in (1..).zip(self.methods()) {
                let (own, outer) = registers.split_at(live(method));
                registers = outer;
                let unfinished = Held::NOTHING.and(Unfinished {
                    code,
                    return_address: self.frame.return_address(),
                    stack_pointer: self.frame.stack_pointer(),
                    objects: objects.as_ptr() as usize,
                    started,
                    registers: outer.as_ptr().cast(),
                });
                let finish = || finish_method(method, own, results.as_deref());
                results = Some(anchored(unfinished.list(), finish));
            }
            results.expect("a snapshot has a method")
        });
        match self.code.is_loop() {
            true => [results[0], 0],
            false => function_result(&results),
        }
    }

    /// Moves the frame's state to `objects` and `registers`. Gives the results of the call that has
    /// returned, if that is where the frame stopped.
    #[inline(never)]
    fn unpack(&self, objects: &[Cell<u64>], registers: &[Cell<u64>]) -> Option<Results> {
        let addresses = self.rebuild_objects(objects);
        let word = |value| self.word(self.datum(value), &addresses);
        let values = self.methods().flat_map(|method| method.registers);
        for (register, &(_, value)) in registers.iter().zip(values) {
            register.set(word(value));
        }
        let machine = host::machine();
        let frames = self.methods().flat_map(|method| method.frames.iter().rev());
        for &frame in frames.collect::<Vec<_>>().into_iter().rev() {
            let link = word(frame) as *mut Link;
            // SAFETY: the value is the address of a frame, which is not on the chain yet.
            unsafe { (&raw mut (*link).previous).write(machine.top.replace(link)) };
        }
        machine.exit_sp.set(self.frame.caller_stack_pointer());
        let results = self.stop.results()?;
        Some(results.iter().map(|&value| word(value)).collect())
    }

    fn rebuild_objects(&self, mut memory: &[Cell<u64>]) -> Addresses {
        let edits = self.take_edits();
        let mut addresses = edits.heap_objects;
        let has_heap_objects = !addresses.is_empty();
        for data in self.objects() {
            if let Storage::Stack { .. } = data.storage {
                addresses.insert(data.object, memory.as_ptr() as u64);
                memory = &memory[stack_words(data.storage)..];
            }
        }
        if !has_heap_objects {
            self.rebuild_heap_objects(&mut addresses);
        }
        for data in self.objects() {
            if !matches!(data.storage, Storage::Heap { .. }) {
                self.write_fields(data, &addresses);
            }
        }
        for (slot, value) in edits.slots {
            // SAFETY: the walker checked that this is a slot of a frame, which now has memory.
            unsafe { (self.word(slot, &addresses) as *mut Words).write(value) };
        }
        addresses
    }
}

fn stack_words(storage: Storage) -> usize {
    match storage {
        Storage::Stack { bytes } => bytes.div_ceil(8) as usize,
        _ => 0,
    }
}

/// Runs a method from its position or, given the results of the call there, from after it.
fn finish_method(state: MethodState, live: &[Cell<u64>], returned: Option<&[u64]>) -> Results {
    host::with_scratch(state.method.registers.len(), |registers| {
        let activation = Activation::new(state.method, registers, Mode::Resumed);
        let position = restore(&activation, state, live, returned);
        // SAFETY: a frame state holds every register that is live at its position.
        unsafe { activation.run_from(position) }
    })
}

/// Fills a method's registers, and gives the position from which it goes on.
fn restore(
    activation: &Activation,
    state: MethodState,
    live: &[Cell<u64>],
    returned: Option<&[u64]>,
) -> Position {
    for (&(register, _), word) in state.registers.iter().zip(live) {
        activation.set(register, word.get());
    }
    let Some(returned) = returned else {
        return state.position;
    };
    let call = &state.method.code[state.position as usize];
    let (registers, words) = call_results(call, returned.into());
    activation.set_all(registers, &words);
    state.position + 1
}

/// The result registers of a call, and what goes in them.
fn call_results(call: &Inst, returned: Results) -> (&[Reg], Results) {
    match (call, &returned[..]) {
        (Inst::CallGuest { results, .. }, &[UNWINDING, _]) => (results, [1, 0, 0][..].into()),
        (Inst::CallGuest { results, .. }, &[tag, payload]) => {
            (results, [0, tag, payload][..].into())
        }
        (Inst::CallGuest { results, .. }, _) => (results, returned),
        (Inst::Call { results, .. }, _) => (results, returned),
        _ => unreachable!("a method waits at {call:?}, which is no call"),
    }
}
