//! Everything that the evaluator reads from the running program.
//!
//! Invariant: memory is read only through a constant of kind `Ref` or `Ptr`. A constant gets such a
//! kind from the root, from a typed load or call result, or by being a live collector cell, and
//! never by arithmetic: an integer payload that reaches a pointer's arm is left alone.

#![allow(unsafe_code)]

use super::Evaluator;
use super::words::{Word, Words};
use crate::stamp::Stamp;
use perigord::hook::Unit;
use perigord::lifted::{Access, Callee, Field, Function, Kind, Scalar, Stability, Width};
use smallvec::SmallVec;

/// Below this an address is null, an offset from null, or that of an empty slice.
const FIRST_ADDRESS: u64 = 4096;

impl<'a> Evaluator<'a> {
    /// The address in `word`, if it is a constant pointer.
    #[inline]
    pub(super) fn pointer(&mut self, mut word: Word) -> Option<u64> {
        if let Word::Value(value) = word {
            let resolved = self.builder.resolve(value);
            word = self.word(resolved);
        }
        match word {
            Word::Constant(bits, Kind::Ref | Kind::Ptr) if bits >= FIRST_ADDRESS => Some(bits),
            _ => None,
        }
    }

    /// A constant for bits that the program gave, whose type has this kind.
    #[inline]
    fn observed(&mut self, bits: u64, kind: Kind) -> Word {
        let kind = match kind {
            Kind::Word if self.host.is_object(bits) => Kind::Ref,
            Kind::Word => Kind::Int,
            typed => typed,
        };
        Word::Constant(bits, kind)
    }

    /// The constant that a load gives, if its base is constant and its field folds.
    #[inline]
    pub(super) fn fold_load(&mut self, base: Word, field: Field, kind: Kind) -> Option<Word> {
        if matches!(field.access, Access::Mutable(_)) {
            return None;
        }
        let base = self.pointer(base)?;
        if let Access::Stable(_) = field.access {
            let stability = base as *mut Stability;
            // SAFETY: a `Stable` access is based at a `Stable`, whose first byte is a `Stability`
            // in a `Cell`, and this is its engine's thread.
            unsafe {
                if stability.read() == Stability::Overwritten {
                    return None;
                }
                stability.write(Stability::Watched);
            }
        }
        if field.access != Access::Immutable && self.dependencies.last() != Some(&(base as usize)) {
            self.dependencies.push(base as usize);
        }
        let address = base.wrapping_add_signed(field.offset.into());
        // SAFETY: the native half makes this same load through this same pointer, which is live by
        // the module's invariant, as nothing collects during evaluation.
        let word = unsafe {
            match field.width {
                Width::U8 | Width::I8 => (address as *const u8).read().into(),
                Width::U16 | Width::I16 => (address as *const u16).read().into(),
                Width::U32 | Width::I32 => (address as *const u32).read().into(),
                Width::Word => (address as *const u64).read(),
            }
        };
        Some(self.observed(field.width.extend(word), kind))
    }

    /// The counters at the address in `word`, which lifted code gives as that of `N` `u32`s.
    pub(super) fn counters<const N: usize>(&mut self, word: Word) -> Option<[u32; N]> {
        let address = self.pointer(word)?;
        // SAFETY: `Inst::Profile` and `Inst::CallGuest` promise that many counters there.
        Some(unsafe { (address as *const [u32; N]).read() })
    }

    /// The unit at the address in `word`, which lifted code gives as that of a [`Unit`].
    pub(super) fn unit(&mut self, word: Word) -> Option<&'a Unit> {
        let address = self.pointer(word)?;
        // SAFETY: `Inst::EnterFrame` and `Inst::CallGuest` promise a unit there, and nothing
        // collects during evaluation.
        Some(unsafe { &*(address as *const Unit) })
    }

    /// The implementation that a `dyn` call reaches, if its receiver is constant.
    pub(super) fn resolve_receiver(&mut self, callee: Callee, args: &[Word]) -> Option<Function> {
        let resolve = callee.resolve?;
        let (receiver, vtable) = (self.pointer(args[0])?, self.known_bits(args[1])?);
        // SAFETY: the two words are one live `dyn` reference of the callee's trait.
        Some(unsafe { resolve(receiver, vtable) })
    }

    /// Calls a pure function now, if every argument is constant. It declines by returning `Err`,
    /// and is then called at run time, where it may never be reached.
    pub(super) fn fold_pure_call(
        &mut self,
        function: Function,
        args: &[Word],
        types: &[Scalar],
        results: &[Stamp],
    ) -> Option<Words> {
        let mut words = SmallVec::<[u64; 8]>::new();
        for (&arg, scalar) in args.iter().zip(types) {
            let bits = self.known_bits(arg)?;
            let is_address = matches!(scalar.kind, Kind::Ref | Kind::Ptr);
            if is_address && self.pointer(arg).is_none() {
                return None;
            }
            words.push(bits);
        }
        words.resize(args.len().max(results.len()), 0);
        let buffer = words.as_mut_ptr();
        // SAFETY: the buffer holds the flattened arguments, each valid for its type, and has room
        // for the results.
        unsafe { (function.native)(buffer, buffer) };
        if function.fallible && words[0] != 0 {
            return None;
        }
        self.pure_calls_folded += 1;
        if function.returns_cells {
            let results = words[..results.len()].iter();
            self.folded_results
                .extend(results.map(|&bits| bits as usize));
        }
        if !self.folded_functions.contains(&function.name) {
            self.folded_functions.push(function.name);
            log::debug!(target: "compile", "pure call folded: {}", function.name);
        }
        let results = words.iter().zip(results);
        Some(
            results
                .map(|(&bits, it)| self.observed(bits, it.kind))
                .collect(),
        )
    }
}
