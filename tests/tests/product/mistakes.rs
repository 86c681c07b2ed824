//! Mistakes that safe Rust lets an implementer or a host make, and the panic that names each.

use perigord::heap::Heap;
use perigord::stack::Coroutine;
use perigord::{CallTarget, Engine, Frame, FrameDescriptor, FunctionInfo, Gc, GuestError};
use perigord::{Language, Launch, Lift, Loop, LoopBody, Node, RootNode, RootedMap, RootedVec};
use perigord::{Source, Trace, Unwind, boundary, language, lift, throw};
use perigord_lua::embed::Lua;
use perigord_osr::Jit;
use perigord_sl::Sl;
use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

#[derive(Trace)]
struct Boxed(i64);

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
enum Value {
    Nil,
    Boxed(Gc<Boxed>),
}

impl Value {
    fn number(self) -> i64 {
        match self {
            Value::Nil => 0,
            Value::Boxed(boxed) => boxed.0,
        }
    }
}

#[derive(Trace)]
struct Careless;

// SAFETY: it does not hold. These tests break the promise only where that is checked.
#[allow(unsafe_code)]
unsafe impl Language for Careless {
    type Value = Value;
    type Error = GuestError;
    type Root = MakeBox;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _: bool) -> Unwind {
        throw::<Careless>(GuestError::new("stack overflow"))
    }
}

/// Returns a new box with the next number, after a collection and a loop outside the heap if asked.
#[derive(Node, Trace)]
struct MakeBox {
    #[state]
    calls: Cell<i64>,
    has_loose_loop: bool,
}

#[lift]
impl RootNode<Careless> for MakeBox {
    #[boundary]
    fn execute(&self, frame: &Frame<Careless>) -> Result<Value, Unwind> {
        if self.has_loose_loop {
            Loop::new(Once, None).execute(frame)?;
        }
        Heap::current().collect();
        self.calls.update(|calls| calls + 1);
        Ok(Value::Boxed(Gc::new(Boxed(self.calls.get()))))
    }
}

#[derive(Node, Trace)]
struct Once;

#[lift]
impl LoopBody for Once {
    type Language = Careless;

    fn step(&self, _: &Frame<Careless>) -> Result<bool, Unwind> {
        Ok(false)
    }
}

type Function = Gc<CallTarget<Careless>>;

fn function(has_loose_loop: bool) -> Function {
    let info = FunctionInfo::new("f", None, FrameDescriptor::with_slots(0));
    let calls = Cell::new(0);
    let root = MakeBox {
        calls,
        has_loose_loop,
    };
    CallTarget::new(info, root)
}

/// Runs `body` with the checks on: those of a debug build, or else those of stress.
fn checked<R>(body: impl FnOnce(Function) -> Result<R, Unwind>) -> R {
    let builder = Engine::builder().gc_stress(!cfg!(debug_assertions));
    let engine = builder.compiler(Jit::new()).build(|| Careless);
    engine.enter(|_| body(function(false))).unwrap()
}

#[track_caller]
fn assert_panics<R>(parts: &[&str], body: impl FnOnce() -> R) {
    let panic = catch_unwind(AssertUnwindSafe(body)).err();
    let panic = panic.expect("it did not panic");
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap();
    for part in parts {
        assert!(message.contains(part), "no '{part}' in: {message}");
    }
}

const FREED: [&str; 3] = ["Boxed>", "was used after it was freed", "RootedVec"];

#[test]
fn results_in_a_plain_vec_are_found_freed() {
    let sum = |make: Function| {
        let results: Result<Vec<_>, _> = (0..100).map(|_| make.call(&[])).collect();
        Ok(results?.into_iter().map(Value::number).sum::<i64>())
    };
    assert_panics(&FREED, || checked(sum));
}

#[test]
fn results_in_a_rooted_vec_stay_alive_whatever_is_done_with_them() {
    let numbers = checked(|make| {
        let calls = (0..100).map(|_| make.call(&[]));
        let mut results: RootedVec<_> = calls.collect::<Result<_, _>>()?;
        results.push(make.call(&[])?);
        results[0] = make.call(&[])?;
        let after_a_call = |value: &Value| make.call(&[]).map(|_| value.number()).unwrap();
        results.retain(|value| after_a_call(value) % 2 == 0);
        results.sort_by(|left, right| after_a_call(right).cmp(&left.number()));
        Ok(Vec::from_iter(
            results.into_iter().map(|it| after_a_call(&it)),
        ))
    });
    assert_eq!(numbers, Vec::from_iter((1..=51).rev().map(|half| 2 * half)));
}

#[test]
fn a_plain_memo_is_found_freed_and_a_rooted_one_is_not() {
    macro_rules! sum_with {
        ($memo:expr) => {
            checked(|make| {
                let mut memo = $memo;
                let mut get = |key| *memo.entry(key).or_insert_with(|| make.call(&[]).unwrap());
                Ok((0..200).map(|key| get(key % 100).number()).sum::<i64>())
            })
        };
    }
    assert_panics(&FREED, || sum_with!(HashMap::<i64, Value>::new()));
    assert_eq!(sum_with!(RootedMap::<i64, Value>::new()), 2 * 5050);
}

#[test]
fn a_freed_reference_that_is_stored_is_named_by_the_next_collection() {
    let store = |make: Function| {
        let results: Result<Vec<_>, _> = (0..100).map(|_| make.call(&[])).collect();
        let _kept = RootedVec::from(results?);
        make.call(&[]).map(drop)
    };
    assert_panics(&FREED, || checked(store));
}

#[test]
fn a_clock_is_not_pure() {
    #[boundary(pure)]
    fn clock() -> u64 {
        thread_local!(static START: Instant = Instant::now());
        START.with(|start| start.elapsed().as_nanos() as u64)
    }
    #[lift]
    fn now() -> u64 {
        clock()
    }
    let wait = |make: Function| {
        let first = now();
        while make.call(&[]).map(|_| now())? == first {}
        Ok(())
    };
    assert_panics(&["clock` is declared", "two results"], || checked(wait));
}

#[test]
fn a_boundary_that_only_allocates_calls_no_guest() {
    #[boundary(allocates)]
    fn apply(function: Function) -> Result<Value, Unwind> {
        function.call(&[])
    }
    #[lift]
    fn execute(function: Function) -> Result<Value, Unwind> {
        apply(function)
    }
    let words = ["apply` is declared", "runs guest code"];
    assert_panics(&words, || checked(|make| execute(make).map(drop)));
}

#[test]
#[cfg(debug_assertions)]
fn a_boundary_keeps_to_the_cells_that_it_declares() {
    #[boundary(pure)]
    fn read(cell: &perigord::Var<i64>) -> i64 {
        cell.get()
    }
    #[boundary(allocates)]
    fn write(cell: &perigord::Var<i64>) {
        cell.set(2);
    }
    #[lift]
    fn access(writes: bool) -> i64 {
        let cell = Gc::new(perigord::Var::new(1i64));
        if writes {
            write(&*cell);
        }
        read(&*cell)
    }
    let run = |writes| checked(|_| Ok(access(writes)));
    assert_panics(&["read` is", "reads a cell"], || run(false));
    assert_panics(&["write` is", "changes a cell"], || run(true));
}

#[test]
fn a_loop_outside_the_heap_is_refused_on_its_first_run() {
    let words = ["Once>` lies outside the heap", "behind a `Gc`"];
    assert_panics(&words, || checked(|_| function(true).call(&[]).map(drop)));
}

#[test]
fn the_handle_of_the_heap_outlives_its_engine_harmlessly() {
    let heap = checked(|_| Ok(Heap::current()));
    assert_panics(&["no Perigord engine"], || heap.used_bytes());
    assert!(checked(|_| Ok(heap.used_bytes())) > 0);
}

#[test]
fn a_reference_that_its_implementer_keeps_past_the_engine_is_found_freed() {
    let engine = Engine::builder().build(|| Careless);
    let kept = engine.enter(|_| Ok(Gc::new(Boxed(7)))).unwrap();
    drop(engine);
    assert_panics(&FREED, || kept.0);
}

#[test]
fn a_host_gets_no_reference_to_carry_out() {
    let refusal = ["a host asked for a `Gc`"];
    let engine = Engine::builder().build(Sl::create);
    let attempts: [fn(); 6] = [
        || _ = Gc::new(7),
        || _ = perigord::Array::from_slice((), b"text"),
        || _ = language::<Sl>(),
        || _ = Coroutine::current(),
        || _ = perigord::catch::<Sl>(),
        || Heap::current().for_each::<Sl>(drop),
    ];
    let lua = Lua::new();
    for attempt in attempts {
        let succeed = || {
            attempt();
            Ok(())
        };
        assert_panics(&refusal, || engine.enter(|_| succeed()));
        let create = || succeed().map(|()| Sl::create()).unwrap();
        assert_panics(&refusal, || Engine::builder().build(create));
        let callback = lua.create_function(move |_, ()| {
            attempt();
            Ok(())
        });
        assert_panics(&refusal, || callback.unwrap().call::<()>(()));
    }

    let source = Source::new("test.sl", "function main() {}");
    let other = Engine::builder().build(Sl::create);
    let mix = |sl: &Sl| Ok(other.enter(|_| sl.run_program(&source, &[])));
    assert_panics(&["outside its own engine"], || engine.enter(mix));
    let run = engine.enter(|sl| {
        sl.run_program(&source, &[])
            .map(|()| Heap::current().collect())
    });
    assert!(run.is_ok());
}
