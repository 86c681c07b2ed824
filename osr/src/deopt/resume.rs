//! Finishing a compiled frame's work in the IR interpreter.
//!
//! Invariant: everything is copied out of the frame before any lifted code runs. From then on the
//! stack walker skips the frame, and finds its guest activations on the chain instead.
#![allow(unsafe_code)]

use super::stopped::{Addresses, Stopped};
use crate::code::MethodState;
use crate::host;
use crate::interpreter::{Activation, ChainGuard, Mode, Results};
use crate::lower::SiteKind;
use perigord::hook::{Link, UNWINDING, Words};
use perigord::lifted::{Inst, Position, Reg};
use perigord_pe::graph::Storage;
use std::cell::Cell;

/// The two words that compiled code returns for the three results of a function's body.
pub(crate) fn function_result(results: &[u64]) -> Words {
    match *results {
        [0, tag, payload] => [tag, payload],
        _ => [UNWINDING, 0],
    }
}

impl Stopped<'_> {
    /// Runs the methods in progress to their ends, and gives what the frame is to return.
    pub(super) fn resume(self) -> Words {
        let object_words = self.objects().map(|data| stack_words(data.storage)).sum();
        let live = |method: MethodState| method.registers.len();
        let register_words: usize = self.methods().map(live).sum();
        let _chain = ChainGuard::new();
        let results = host::with_scratch(object_words + register_words, |scratch| {
            let (objects, mut registers) = scratch.split_at(object_words);
            let mut results = self.unpack(objects, registers);
            for method in self.methods() {
                let (own, outer) = registers.split_at(live(method));
                registers = outer;
                finish_method(method, own, &mut results);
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
    fn unpack(&self, objects: &[Cell<u64>], registers: &[Cell<u64>]) -> Option<Vec<u64>> {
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
        let results = match self.site.kind {
            SiteKind::Call(call) => {
                let results = self.machine_code.exits.call_results(call);
                Some(results.iter().map(|&value| word(value)).collect())
            }
            _ => None,
        };
        let compiled = &self.machine_code.compiled;
        let (spill_bytes, locations) =
            (compiled.spill_bytes as usize, compiled.locations(self.site));
        // SAFETY: the frame has trapped, is not read again, and will only return.
        unsafe { self.frame.scrub(spill_bytes, locations) };
        results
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

/// Runs a method from its position or, given the results of the call there, from after it, and puts
/// its own in their place. They pass off the stack, where they would linger.
#[inline(never)]
fn finish_method(state: MethodState, live: &[Cell<u64>], passed: &mut Option<Vec<u64>>) {
    let results = host::with_scratch(state.method.registers.len(), |registers| {
        let activation = Activation::new(state.method, registers, Mode::Resumed);
        let position = restore(&activation, state, live, passed.as_deref());
        // SAFETY: a frame state holds every register that is live at its position.
        unsafe { activation.run_from(position) }
    });
    let passed = passed.get_or_insert_default();
    passed.clear();
    passed.extend(results);
}

/// Fills a method's registers, and gives the position from which it goes on.
#[inline(never)]
fn restore(
    activation: &Activation,
    state: MethodState,
    live: &[Cell<u64>],
    returned: Option<&[u64]>,
) -> Position {
    for (&(register, _), word) in state.registers.iter().zip(live) {
        activation.set(register, word.take());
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
