//! Everything that the first tier reads from the running program.
//!
//! Invariant: memory is read only through a [`Word::Pointer`]. A word gets to be one by being the
//! root, the result of a typed load or call, or a live collector cell, and never by arithmetic.
#![allow(unsafe_code)]

use super::Compiler;
use super::words::Word;
use crate::interpreter::memory;
use perigord::heap::HeapState;
use perigord::hook::Unit;
use perigord::lifted::{Access, Field, Function, Kind, Stability};
use perigord_pe::plan::Call;
use smallvec::SmallVec;

/// Below this an address is null, an offset from null, or that of an empty slice.
const FIRST_ADDRESS: u64 = 4096;

/// The word for a constant whose type has this kind.
#[inline(always)]
pub(super) fn typed(bits: u64, kind: Kind) -> Word {
    match kind {
        Kind::Ref | Kind::Ptr if bits >= FIRST_ADDRESS => Word::Pointer(bits),
        _ => Word::Number(bits),
    }
}

/// Like [`typed`], for bits that the program gave. Only its tag says whether a payload is a cell.
#[inline(always)]
fn observed(bits: u64, kind: Kind) -> Word {
    let is_cell = || bits >= FIRST_ADDRESS && HeapState::current().is_object(bits as usize);
    match kind {
        Kind::Word if is_cell() => Word::Pointer(bits),
        _ => typed(bits, kind),
    }
}

impl Compiler<'_> {
    /// The constant that a load from the constant `base` gives, if its field folds.
    #[inline(always)]
    pub(super) fn fold_load(&mut self, base: u64, field: Field, kind: Kind) -> Option<Word> {
        match field.access {
            Access::Mutable(_) => return None,
            Access::Immutable | Access::State(_) => {}
            // SAFETY: a `Stable` access is based at a `Stable`, whose first byte is a `Stability`
            // in a `Cell`, and this is its engine's thread.
            Access::Stable(_) => unsafe {
                let stability = base as *mut Stability;
                if stability.read() == Stability::Overwritten {
                    return None;
                }
                stability.write(Stability::Watched);
            },
        }
        // SAFETY: the native half makes this same load through this same pointer, which is live by
        // the module's invariant, as nothing collects meanwhile.
        let word = observed(unsafe { memory::load(base, field) }, kind);
        if field.access != Access::Immutable {
            if self.reliance.dependencies.last() != Some(&(base as usize)) {
                self.reliance.dependencies.push(base as usize);
            }
            // Whatever is reached from here through immutable fields lives at least as long.
            if let Word::Pointer(address) = word {
                self.reliance.constants.push(address as usize);
            }
        }
        Some(word)
    }

    /// How often a profiled condition has been false, and how often true.
    pub(super) fn outcomes(counts: Word) -> Option<[u32; 2]> {
        let Word::Pointer(address) = counts else {
            return None;
        };
        // SAFETY: `Inst::Profile` promises two counters there.
        Some(unsafe { (address as *const [u32; 2]).read() })
    }

    /// The keys that the unit of a keyed loop lists.
    pub(super) fn keys_of(unit: Word) -> Vec<u64> {
        let Word::Pointer(address) = unit else {
            return Vec::new();
        };
        // SAFETY: `Inst::LoopKey` promises a unit there.
        let unit = unsafe { &*(address as *const Unit) };
        (unit.class.keys)(unit)
    }

    /// Calls a pure function now, if every argument is constant. It declines by returning `Err`.
    pub(super) fn fold_pure_call(
        &mut self,
        call: &Call,
        function: Function,
        arguments: &[Word],
    ) -> bool {
        let mut words = SmallVec::<[u64; 8]>::new();
        // A `dyn` call that has been resolved has lost its second argument, the vtable.
        let vtables = call.arguments.len() - arguments.len();
        for (index, &argument) in arguments.iter().enumerate() {
            let (_, kind) = call.arguments[if index == 0 { 0 } else { index + vtables }];
            match argument {
                Word::Pointer(bits) => words.push(bits),
                Word::Number(bits) if !matches!(kind, Kind::Ref | Kind::Ptr) => words.push(bits),
                _ => return false,
            }
        }
        words.resize(arguments.len().max(call.results.len()), 0);
        let buffer = words.as_mut_ptr();
        // SAFETY: the buffer holds the flattened arguments, each valid for its type, and has room
        // for the results.
        unsafe { (function.native)(buffer, buffer) };
        if function.fallible && words[0] != 0 {
            return false;
        }
        for (&bits, &(slot, kind)) in words.iter().zip(&call.results) {
            let word = observed(bits, kind);
            if let Word::Pointer(address) = word {
                let list = match function.returns_cells {
                    true => &mut self.reliance.owned,
                    false => &mut self.reliance.constants,
                };
                if list.last() != Some(&(address as usize)) {
                    list.push(address as usize);
                }
            }
            if let Some(slot) = slot {
                self.path.slots[usize::from(slot)] = word;
            }
        }
        true
    }
}
