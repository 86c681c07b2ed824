//! A language from outside Perigord gets native code, and survives its own misbehaviour.

mod caches;
mod language;
mod pure_calls;

use crate::support::{Run, THRESHOLD, eager, loop_body};
use language::Quantity::{Count, Nothing, Real, Yes};
use language::*;
use perigord::stack::{Coroutine, CoroutineStatus};
use perigord::{Assumption, CallTarget, Engine, Gc, Trace, Unwind, Var};
use perigord_test_support::backend_test as test;
use std::panic::{AssertUnwindSafe, catch_unwind};

fn run(body: impl FnOnce() -> Result<(), Unwind>) -> Run {
    let run = Run::observe(Engine::builder(), Some(eager()), || Physics, |_| body());
    assert!(run.error.is_none(), "{}", run.transcript());
    run
}

/// Calls `function` until it has been compiled, if it can be.
fn heat(function: &CallTarget<Physics>) -> Result<(), Unwind> {
    (0..3 * THRESHOLD).try_for_each(|_| function.call(&[Count(1)]).map(drop))
}

#[test]
fn a_float_loop_keeps_its_floats_in_xmm_registers() {
    let run = run(|| {
        let step = sequence(&[
            write(1, scaled_sum(read(2), -0.01, read(1))),
            write(2, scaled_sum(read(1), 0.01, read(2))),
        ]);
        let start = [
            write(0, count(1000)),
            write(1, real(0.0)),
            write(2, real(1.0)),
        ];
        let spring = formula("spring", &[sequence(&start), repeat(0, step), read(2)]);
        let (mut speed, mut position) = (0.0, 1.0f64);
        for _ in 0..1000 {
            speed += position * -0.01;
            position += speed * 0.01;
        }
        assert_eq!(spring.call(&[])?, Real(position.into()));
        Ok(())
    });
    assert_eq!((run.count("osr_entries"), run.count("deopts")), (1, 0));
    let disassembly = &run.listing("loop").disassembly;
    let body = loop_body(disassembly);
    let count = |text| body.iter().filter(|line| line.contains(text)).count();
    assert!(
        count("mulsd") >= 2 && count("mulsd") == count("addsd"),
        "{disassembly}"
    );
    for unwanted in ["movq", "call", "[rbp", "[rsp"] {
        assert_eq!(count(unwanted), 0, "{unwanted} in:\n{}", body.join("\n"));
    }
}

#[test]
fn an_unchanging_guard_is_given_up_after_three_failures() {
    let run = run(|| {
        let stubborn = formula("stubborn", &[quirky(Quirk::NeverLearns, argument(0))]);
        heat(&stubborn)?;
        for _ in 0..200 {
            assert_eq!(stubborn.call(&[Count(-1)])?, Count(-1));
        }
        Ok(())
    });
    run.expect("stubborn", "a speculation keeps failing")
        .expect("stubborn", "language.rs:");
    let counts = ["deopts", "failed_speculations", "compilations"].map(|key| run.count(key));
    assert_eq!(counts, [3, 1, 2], "{}", run.log());
}

#[test]
fn assertions_about_compiled_code_fail_the_compilation_and_say_where() {
    let run = run(|| {
        for (name, quirk, operand) in [
            ("constant", Quirk::NeedsConstant, count(7)),
            ("variable", Quirk::NeedsConstant, argument(0)),
            ("guarded", Quirk::GuardsSlowPath, argument(0)),
            ("exposed", Quirk::ExposesSlowPath, argument(0)),
        ] {
            heat(&formula(name, &[quirky(quirk, operand)]))?;
        }
        Ok(())
    });
    run.expect("constant", "compiled to")
        .expect("guarded", "compiled to")
        .expect(
            "variable",
            "not compiled: a value given to assert_constant is not constant",
        )
        .expect("variable", "node Quirky, at Quirky::evaluate (")
        .expect("exposed", "not compiled: never_compiled is reached");
    assert_eq!((run.count("compilations"), run.count("bailouts")), (2, 2));
}

#[test]
fn a_panic_reaches_the_host_through_compiled_frames() {
    let run = run(|| {
        let inner = formula("inner", &[quirky(Quirk::Panics, argument(0))]);
        let outer = formula(
            "outer",
            &[quirky(Quirk::TellsCompiled, call(inner, argument(0)))],
        );
        heat(&outer)?;
        let panic = catch_unwind(AssertUnwindSafe(|| outer.call(&[Count(-1)]))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"a host function panicked"));
        assert!(perigord::traceback::<Physics>().is_empty());
        assert_eq!(outer.call(&[Count(1)])?, Yes);
        Ok(())
    });
    assert_eq!(run.count("deopts"), 0);
}

#[test]
fn a_panic_in_the_compiler_abandons_only_that_compilation() {
    let run = run(|| {
        let broken = formula("broken", &[quirky(Quirk::BreaksTheCompiler, argument(0))]);
        let sound = formula("sound", &[quirky(Quirk::TellsCompiled, argument(0))]);
        heat(&broken)?;
        heat(&sound)?;
        assert_eq!(
            (broken.call(&[Count(7)])?, sound.call(&[Count(7)])?),
            (Count(7), Yes)
        );
        Ok(())
    });
    run.expect(
        "broken",
        "not compiled: the compiler panicked: 1 cannot be folded",
    );
    assert_eq!(run.count("bailouts"), 1);
}

#[test]
fn a_function_too_large_to_compile_gets_its_loops_and_callees_compiled() {
    let run = run(|| {
        let callee = formula("callee", &[quirky(Quirk::TellsCompiled, argument(0))]);
        let looping = repeat(0, write(1, quirky(Quirk::TellsCompiled, count(0))));
        let body = [
            quirky(Quirk::IsEnormous, write(0, count(3))),
            looping,
            write(2, call(callee, count(0))),
            read(1),
        ];
        let huge = formula("huge", &body);
        heat(&huge)?;
        assert_eq!(
            (huge.call(&[Count(1)])?, callee.call(&[Count(1)])?),
            (Yes, Yes)
        );
        Ok(())
    });
    run.expect("huge", "not compiled: ");
}

#[derive(Trace)]
struct Task {
    function: Gc<CallTarget<Physics>>,
    result: Var<Quantity>,
}

/// A coroutine that is suspended inside the compiled code of a function which tests `assumption`
/// once it is resumed.
fn suspended(assumption: Assumption) -> Result<(Gc<Task>, Gc<Coroutine>), Unwind> {
    let function = formula(
        "waits",
        &[quirky(Quirk::Suspends, argument(0)), holds(assumption)],
    );
    heat(&function)?;
    let result = Var::new(Count(0));
    let task = Gc::new(Task { function, result });
    let coroutine = Coroutine::new(task, |task| {
        task.result.set(task.function.call(&[Count(-1)]).unwrap());
    });
    assert_eq!(coroutine.resume().unwrap(), CoroutineStatus::Suspended);
    let is_compiled = perigord::walk_coroutine::<Physics, _>(Some(coroutine), |activation| {
        std::ops::ControlFlow::Break(activation.is_compiled())
    });
    assert_eq!(is_compiled, Some(true));
    Ok((task, coroutine))
}

#[test]
fn invalidation_reaches_a_suspended_activation_whose_code_outlives_collections() {
    let run = run(|| {
        let assumption = Assumption::new();
        let (task, coroutine) = suspended(assumption)?;
        assumption.invalidate();
        perigord::heap::Heap::current().collect();
        // This would take the place of the discarded code, had that been freed.
        heat(&formula("other", &[scaled_sum(argument(0), 1.0, count(2))]))?;
        coroutine.resume().unwrap();
        assert_eq!(task.result.get(), Nothing);
        Ok(())
    });
    run.expect("waits", "a call returned into discarded code");
}

#[test]
fn a_coroutine_suspended_in_compiled_code_can_be_dropped() {
    let run = run(|| {
        let (task, abandoned) = suspended(Assumption::new())?;
        abandoned.abandon();
        assert_eq!(task.function.call(&[Count(1)])?, Yes);
        // This one goes with its engine.
        suspended(Assumption::new()).map(drop)
    });
    assert_eq!(run.count("deopts"), 0);
}
