//! Frames, call counts, inline caches and splitting.

use crate::toy::*;
use perigord::{DirectCall, IndirectCall, Node, Trace, lift, print_tree, report_polymorphism};

#[test]
fn a_result_is_two_words() {
    assert_eq!(size_of::<Outcome>(), 16);
}

#[test]
fn frames_of_every_size_start_empty_and_are_private() {
    let body = |frame: &Frame| {
        let slots = 0..frame.target().info().frame.slot_count();
        let mark = frame.argument(0);
        for slot in slots.clone() {
            assert_eq!(frame.get(slot), Value::Nil);
            frame.set(slot, mark);
        }
        if mark == Value::Int(1) {
            frame.target().call(&[Value::Int(2)])?;
        }
        assert!(slots.into_iter().all(|slot| frame.get(slot) == mark));
        Ok(frame.argument(1))
    };
    run(|| {
        for slots in (0..20).chain([200, 100_000]) {
            let target = function("fill", slots, native(body));
            for _ in 0..2 {
                assert_eq!(target.call(&[Value::Int(1)])?, Value::Nil);
            }
        }
        Ok(())
    });
}

#[test]
#[should_panic(expected = "no such slot")]
fn a_slot_outside_the_frame_is_refused() {
    let read = |frame: &Frame| Ok(frame.get(2));
    run(|| function("read", 2, native(read)).call(&[]).map(drop));
}

#[test]
fn a_signal_is_caught_only_by_its_own_number() {
    let body = |frame: &Frame| {
        frame.unwind(7);
        assert!(!frame.catch(8) && frame.catch(7));
        Ok(Value::Int(frame.signal() as i64))
    };
    run(|| {
        assert_eq!(function("jump", 0, native(body)).call(&[])?, Value::Int(0));
        Ok(())
    });
}

#[test]
fn the_compiler_is_asked_once_a_function_is_hot_and_told_its_arity() {
    let notes = run(|| {
        let [fixed, varying] =
            ["fixed", "varying"].map(|name| function(name, 0, native(|_| Ok(Value::Nil))));
        for call in 0..3 * Notes::THRESHOLD as usize {
            fixed.call(&[Value::Nil])?;
            varying.call(&[Value::Nil][..call % 2])?;
        }
        Ok(())
    });
    let expected = [
        "fixed after 100 calls, Fixed(1)",
        "varying after 100 calls, Varying",
    ];
    assert_eq!(notes, expected);
}

#[test]
fn an_inline_cache_fills_and_then_turns_generic() {
    run(|| {
        let call = IndirectCall::<Toy>::default();
        let name_length = |frame: &Frame| Ok(Value::Int(frame.target().info().name.len() as i64));
        let targets = ["a", "bb", "ccc", "dddd"].map(|name| function(name, 0, native(name_length)));
        let states = [
            "[a, -, -] generic=false",
            "[a, bb, -] generic=false",
            "[a, bb, ccc] generic=false",
            "[a, bb, ccc] generic=true",
        ];
        for (newest, state) in states.iter().enumerate() {
            for (length, target) in (1..).zip(&targets[..=newest]) {
                assert_eq!(call.call(*target, &[])?, Value::Int(length));
            }
            assert_eq!(print_tree(&call), format!("IndirectCall targets={state}\n"));
        }
        Ok(())
    });
}

#[derive(Node, Trace)]
struct Forward {
    #[child]
    call: DirectCall<Toy>,
}

#[lift]
impl Expression for Forward {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.call.call(frame.arguments())
    }
}

fn caller_of(name: &str, callee: Target) -> Target {
    let call = DirectCall::new(callee);
    function(name, 0, boxed(Forward { call }))
}

/// Reports polymorphism, and returns the address of the target that runs.
fn polymorphic() -> Target {
    let body = |frame: &Frame| {
        report_polymorphism();
        Ok(Value::Int(std::ptr::from_ref(frame.target()) as i64))
    };
    function("polymorphic", 0, native(body))
}

/// Calls each in turn for a while, and says whether they then reach different targets.
fn come_apart(callers: [Target; 2]) -> Outcome<bool> {
    for _ in 0..40 {
        callers[0].call(&[])?;
        callers[1].call(&[])?;
    }
    Ok(callers[0].call(&[])? != callers[1].call(&[])?)
}

#[test]
fn a_polymorphic_callee_is_split_for_each_site() {
    run(|| {
        let callee = polymorphic();
        let callers = ["first", "second"].map(|name| caller_of(name, callee));
        assert!(come_apart(callers)?);
        assert!(print_tree(callers[0].root()).contains("polymorphic (split)"));
        Ok(())
    });
}

#[test]
fn splitting_passes_up_through_a_callee_with_one_site() {
    run(|| {
        let middle = caller_of("middle", polymorphic());
        assert!(come_apart(
            ["first", "second"].map(|name| caller_of(name, middle))
        )?);
        Ok(())
    });
}

#[test]
fn a_monomorphic_callee_is_shared() {
    run(|| {
        let address = |frame: &Frame| Ok(Value::Int(std::ptr::from_ref(frame.target()) as i64));
        let callee = function("plain", 0, native(address));
        assert!(!come_apart(
            ["first", "second"].map(|name| caller_of(name, callee))
        )?);
        Ok(())
    });
}
