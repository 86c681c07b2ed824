//! Calls. Lifted ones are inlined, except on rare paths. Guest calls never are.

use super::path::Path;
use super::sites::{Exit, Results, Why};
use super::words::{CONVENTION, GENERAL, Place, Region, Word};
use super::{Compiler, Result, mix};
use perigord::hook::{UNWINDING, Unit, Words};
use perigord::lifted::{Effects, Function, Width};
use perigord_backend::direct::{Address, Assembler, Base, Condition as _, Relation};
use perigord_pe::graph::{Extent, NativeCall, REGISTER_ARGUMENTS};
use perigord_pe::plan::{Call, Plan, StepIndex, slots_in};
use smallvec::SmallVec;
use std::mem::offset_of;

/// How many lifted methods may be inlined into one another. What lies deeper is called natively.
const MOST_DEPTH: usize = 400;
/// How often a method may be inlined into itself for the same receiver.
const MOST_RECURSION: usize = 2;

type Arguments = SmallVec<[Word; 12]>;

/// A lifted method that is being inlined.
pub(super) struct Activation {
    pub plan: &'static Plan,
    /// Its first argument, if that is a constant pointer.
    pub receiver: Option<u64>,
    /// Names the method and its nearest constant receiver, the same in every compilation.
    pub name: u64,
    /// The call that it is inlined at. The root has none.
    pub caller: Option<Caller>,
}

pub(super) struct Caller {
    pub call: &'static Call,
    /// Where the words that it keeps start among the frozen ones.
    pub first_word: usize,
    /// Its state's record, once a site has needed that.
    pub record: Option<u32>,
}

impl Compiler<'_> {
    /// Returns whether the current path goes on. If not, those that do wait at the step `next`.
    pub(super) fn call(
        &mut self,
        plan: &Plan,
        call: &'static Call,
        next: StepIndex,
    ) -> Result<bool> {
        let mut arguments = self.arguments(plan, call);
        let may_inline =
            !self.path.is_rare && self.activations.len() < MOST_DEPTH && self.may_do_more();
        let (mut function, mut callee) = (call.callee.function, None);
        match (call.callee.resolve, &arguments[..]) {
            _ if !may_inline => {}
            (
                Some(resolve),
                &[
                    Word::Pointer(receiver),
                    Word::Pointer(vtable) | Word::Number(vtable),
                    ..,
                ],
            ) => {
                // SAFETY: the two words are the receiver of this call.
                #[allow(unsafe_code)]
                let found = unsafe { self.callees.implementation(resolve, [receiver, vtable]) };
                (function, callee) = found;
                arguments.remove(1);
            }
            (None, _) if function.twin.is_some() => {
                callee = call.plan(|| self.callees.plan(function))
            }
            _ => {}
        }
        let receiver = match arguments.first() {
            Some(&Word::Pointer(address)) => Some(address),
            _ => None,
        };
        if let Some(callee) = callee.filter(|callee| !self.is_recursing(callee, receiver)) {
            return self.inline(call, callee, receiver, &arguments, next);
        }
        if function.effects != Effects::Pure || !self.fold_pure_call(call, function, &arguments) {
            let is_lifted = function.twin.is_some() || call.callee.resolve.is_some();
            let has_vtable = arguments.len() == call.arguments.len();
            self.settle_comparison();
            let mut arguments = self.arguments(plan, call);
            if !has_vtable {
                arguments.remove(1);
            }
            let native = NativeCall::of(function, is_lifted && has_vtable);
            let outer = self.originate_in_native_call(call, native, receiver);
            self.call_native(call, function, &arguments, is_lifted);
            self.restore_origin(outer);
        }
        Ok(true)
    }

    #[inline(always)]
    fn arguments(&self, plan: &Plan, call: &Call) -> Arguments {
        let mut arguments = Arguments::new();
        for &(operand, _) in &call.arguments {
            arguments.push(self.operand(plan, operand));
        }
        arguments
    }

    /// Whether `plan` recurses on data that is not constant, which would never end.
    fn is_recursing(&self, plan: &Plan, receiver: Option<u64>) -> bool {
        // Between two constant receivers the tree has been descended, so that is no recursion.
        let newer = self.activations.iter().rev();
        let newer = newer.take_while(|it| it.receiver == receiver);
        newer.filter(|it| std::ptr::eq(it.plan, plan)).count() > MOST_RECURSION
    }

    fn inline(
        &mut self,
        call: &'static Call,
        callee: &'static Plan,
        receiver: Option<u64>,
        arguments: &[Word],
        next: StepIndex,
    ) -> Result<bool> {
        let (first_word, carried) = (self.frozen.len(), self.path.carried.len());
        for slot in slots_in(call.kept) {
            let mut word = self.path.slots[slot];
            if !word.is_static() {
                self.path.carried.push(word);
                word = Word::Carried(self.path.carried.len() - 1);
            }
            self.frozen.push(word);
        }
        let outer = self.activations.last().map_or(0, |it| it.name);
        let place = receiver.unwrap_or(mix(outer, next.into()));
        self.activations.push(Activation {
            plan: callee,
            receiver,
            name: mix(std::ptr::from_ref(callee) as u64, place),
            caller: Some(Caller {
                call,
                first_word,
                record: None,
            }),
        });
        let (first_path, areas) = (self.waiting.len(), (self.areas_end, self.newest_area));
        self.pass(callee, arguments);
        self.plant_stress_guard(callee);
        let origin = receiver.and_then(|_| self.originate(callee.method, Extent::Whole, receiver));
        let is_current = self.walk(callee)?;
        self.restore_origin(origin);
        self.activations.pop();
        (self.areas_end, self.newest_area) = areas;
        let (frozen, results) = (&self.frozen[first_word..], &mut self.passed);
        if is_current {
            self.path.come_back(call, frozen, carried, results);
        }
        for path in &mut self.waiting[first_path..] {
            path.come_back(call, frozen, carried, results);
            path.at = next;
        }
        self.frozen.truncate(first_word);
        Ok(is_current)
    }

    /// Starts the current path on `callee`.
    pub(super) fn pass(&mut self, callee: &Plan, arguments: &[Word]) {
        for (slot, &argument) in callee.parameters.iter().zip(arguments) {
            if let Some(slot) = slot {
                self.path.slots[usize::from(*slot)] = argument;
            }
        }
    }

    /// Puts what the caller keeps where a call cannot harm it. One that `only_reads` leaves the
    /// frame and some registers alone, and never stops.
    fn keep_across(&mut self, call: &Call, arguments: &[Word], only_reads: bool) {
        let safe = if only_reads { CONVENTION.preserved } else { 0 };
        self.pay_zeros(u64::MAX);
        self.live = call.kept;
        self.spill_all(arguments, |word| match word {
            Word::Register(_) => word.registers() & safe == 0,
            Word::Memory(place) => !only_reads && place.region() != Region::Spills,
            _ => false,
        });
        self.path.knowledge.forget_registers(!safe);
    }

    /// A lifted function's `Err` may be a signal, so the code goes on after it. That of a boundary
    /// is taken for an error, which leaves the code.
    fn call_native(
        &mut self,
        call: &'static Call,
        function: Function,
        arguments: &[Word],
        is_lifted: bool,
    ) {
        let writes = function.effects >= Effects::Writes;
        self.keep_across(call, arguments, !writes && call.state.is_none());
        let buffer = self.buffer(arguments.len().max(call.results.len()));
        let was_exposed = self.is_frame_exposed;
        for (index, &argument) in (0..).zip(arguments) {
            self.write(buffer.plus(8 * index), argument);
        }
        let reaches_frame = std::mem::replace(&mut self.is_frame_exposed, was_exposed);
        let native = function.native as usize as u64;
        (self.code).call_native(
            native,
            self.address_of(buffer),
            function.effects == Effects::All || self.options.is_sampled,
        );
        if writes {
            self.path.knowledge.forget_region(Region::Areas);
            if reaches_frame {
                self.path.knowledge.forget_region(Region::Frame);
            }
        }
        let results = Results::InAreas {
            offset: buffer.offset() as u32,
            count: call.results.len() as u8,
        };
        let record = call.state.as_ref().map(|state| self.record(state));
        let mut succeeds = false;
        if let Some(record) = record {
            if writes {
                self.stop_in_call(record, results);
            }
            if is_lifted && self.path.is_rare {
                let is_spent = self.count_down(self.options.allowance, Relation::Less);
                self.exit_if(is_spent, record, Why::Returned(Exit::Outgrown, results));
            }
            succeeds = function.fallible && !is_lifted && !self.options.compiles_errors;
            if succeeds {
                self.lock(&[]);
                let has_failed = self.compare(Relation::NotEqual, Word::Memory(buffer), Word::ZERO);
                self.exit_if(has_failed, record, Why::Returned(Exit::Error, results));
            }
        }
        for (index, &(slot, _)) in (0..).zip(&call.results) {
            let Some(slot) = slot else { continue };
            self.lock(&[]);
            self.path.slots[usize::from(slot)] = if index == 0 && succeeds {
                Word::ZERO
            } else {
                let register = self.take_register(GENERAL);
                self.read(register, Word::Memory(buffer.plus(8 * index)));
                Word::in_register(register)
            };
            self.live |= 1 << slot;
        }
    }

    /// Memory just beyond the areas, for the arguments and the results of a native call.
    fn buffer(&mut self, words: usize) -> Place {
        self.area_bytes = self.area_bytes.max(self.areas_end + 8 * words as u32);
        self.path.knowledge.forget_areas_from(self.areas_end);
        Place::area(self.areas_end)
    }

    /// Calls through the unit's entry. Gives the path of an error, if those are compiled.
    pub(super) fn call_guest(&mut self, plan: &Plan, call: &'static Call) -> Option<Box<Path>> {
        self.settle_comparison();
        let argument = |this: &Self, index: usize| this.operand(plan, call.arguments[index].0);
        let counter = argument(self, 3);
        if counter != Word::ZERO {
            self.count_call(counter);
        }
        let (unit, values, count) = (argument(self, 0), argument(self, 1), argument(self, 2));
        let Word::Number(count) = count else {
            self.call_native(call, call.callee.function, &[unit, values, count], false);
            return None;
        };
        self.keep_across(call, &[unit, values], false);
        self.pass_to_guest(unit, values, count as usize);
        self.code.call_guest(offset_of!(Unit, entry) as i32);
        self.path.knowledge.forget_region(Region::Areas);
        let state = call.state.as_ref().expect("a guest call can stop");
        let record = self.record(state);
        self.stop_in_call(record, Results::InRegisters);
        self.find_parent_frame();
        let [tag, payload] = CONVENTION.results.map(Word::in_register);
        self.lock(&[tag, payload]);
        let has_failed = self.compare(Relation::Equal, tag, Word::Number(UNWINDING));
        let mut failed = None;
        if self.options.compiles_errors {
            let path = failed.insert(self.fork(has_failed.inverted(), call.kept));
            path.set_results(call, &[Word::Number(1), Word::ZERO, Word::ZERO]);
        } else {
            let why = Why::Returned(Exit::Error, Results::InRegisters);
            self.exit_if(has_failed, record, why);
        }
        self.path.set_results(call, &[Word::ZERO, tag, payload]);
        failed
    }

    fn count_call(&mut self, counter: Word) {
        if counter.is_static() {
            return self.count_up(counter, 0);
        }
        // An optional counter that is not constant may turn out to be missing.
        self.lock(&[counter]);
        let (own, spare) = (self.in_general(counter), self.take_register(GENERAL));
        let buffer = self.buffer(1);
        self.code.load_address(spare, self.address_of(buffer));
        let is_present = self.compare(Relation::NotEqual, Word::in_register(own), Word::ZERO);
        self.code.copy_if(is_present, spare, own);
        self.count_up(Word::in_register(spare), 0);
    }

    /// Sets the registers of a call. Nothing that the caller keeps is in one any more.
    fn pass_to_guest(&mut self, unit: Word, values: Word, count: usize) {
        let [unit_register, count_register, ref words @ ..] = CONVENTION.arguments;
        if !matches!(values, Word::Address(_)) {
            self.read(CONVENTION.scratch, values);
        }
        self.read(unit_register, unit);
        self.read(count_register, Word::Number(count as u64));
        let from_scratch = |offset| Address::new(Base::Register(CONVENTION.scratch), offset);
        if count > REGISTER_ARGUMENTS {
            let is_in_scratch = !matches!(values, Word::Address(_));
            return self.read(
                words[0],
                if is_in_scratch {
                    Word::in_register(CONVENTION.scratch)
                } else {
                    values
                },
            );
        }
        let count = count * size_of::<Words>() / 8;
        for (index, &register) in (0..).zip(&words[..count]) {
            match values {
                Word::Address(first) => {
                    let word = self.load_tracked(first.plus(8 * index));
                    self.read(register, word);
                }
                _ => (self.code).load(register, Width::Word, from_scratch(8 * index)),
            }
        }
    }
}

impl Path {
    /// Turns a path that has returned from an inlined call into one of its caller.
    #[inline]
    fn come_back(&mut self, call: &Call, frozen: &[Word], carried: usize, results: &mut Vec<Word>) {
        results.clear();
        results.extend_from_slice(&self.slots[..call.results.len()]);
        for (slot, &word) in slots_in(call.kept).zip(frozen) {
            self.slots[slot] = match word {
                Word::Carried(index) => self.carried[index],
                fixed => fixed,
            };
        }
        self.carried.truncate(carried);
        self.set_results(call, results);
    }

    #[inline]
    fn set_results(&mut self, call: &Call, results: &[Word]) {
        for (&(slot, _), &word) in call.results.iter().zip(results) {
            if let Some(slot) = slot {
                self.slots[usize::from(slot)] = word;
            }
        }
    }
}
