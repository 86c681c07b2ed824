//! How the loop node counts.

use crate::toy::*;
use perigord::{Gc, Loop, LoopBody, Node, Trace, lift};

/// Runs `body` so many times, counting in a slot.
#[derive(Node, Trace)]
struct Counted {
    #[child]
    body: Gc<dyn Expression>,
    slot: u32,
    times: i64,
}

#[lift]
impl LoopBody for Counted {
    type Language = Toy;

    fn step(&self, frame: &Frame) -> Outcome<bool> {
        self.body.evaluate(frame)?;
        let done = match frame.get(self.slot) {
            Value::Int(done) => done + 1,
            _ => 1,
        };
        frame.set(self.slot, Value::Int(done));
        Ok(done < self.times)
    }
}

#[derive(Node, Trace)]
struct Repeat {
    #[child]
    repeat: Loop<Counted>,
}

#[lift]
impl Expression for Repeat {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let slot = self.repeat.body().slot;
        frame.set(slot, Value::Int(0));
        self.repeat.execute(frame)?;
        Ok(frame.get(slot))
    }
}

pub fn repeat(slot: u32, times: i64, body: Gc<dyn Expression>) -> Gc<dyn Expression> {
    let repeat = Loop::new(Counted { body, slot, times }, None);
    boxed(Repeat { repeat })
}

fn nothing() -> Gc<dyn Expression> {
    native(|_| Ok(Value::Nil))
}

#[test]
fn a_hot_loop_asks_between_iterations_and_carries_on() {
    let notes = run(|| {
        let result = function("once", 1, repeat(0, 250, nothing())).call(&[])?;
        assert_eq!(result, Value::Int(250));
        Ok(())
    });
    assert_eq!(notes, ["loop after 1 runs of 100"]);
}

#[test]
fn iterations_count_towards_the_enclosing_loop() {
    let nested = || repeat(0, 9, repeat(1, 30, nothing()));
    let notes = run(|| function("nested", 2, nested()).call(&[]).map(drop));
    let expected = ["loop after 4 runs of 100", "loop after 1 runs of 4"];
    assert_eq!(notes, expected);
}

#[test]
fn iterations_count_towards_the_function() {
    let notes = run(|| {
        let target = function("looping", 1, repeat(0, 49, nothing()));
        (0..3).try_for_each(|_| target.call(&[]).map(drop))
    });
    assert_eq!(notes[0], "looping after 2 calls, Fixed(0)");
}
