//! A function that calls itself in tail position starts again in the same frame.

use perigord::{BranchProfile, Children, Frame, Language, Location, Loop, LoopBody, Node, Trace};
use perigord::{Unwind, lift};

/// What a [`Restartable`] runs.
#[lift]
pub trait RestartableBody: Children + Trace + 'static {
    /// The language that it belongs to.
    type Language: Language;

    /// Runs the function's body, with the arguments already in the parameters' slots.
    fn run_body(
        &self,
        frame: &Frame<Self::Language>,
    ) -> Result<<Self::Language as Language>::Value, Unwind>;
}

/// One run of the body, which leaves its result in a slot.
#[derive(Node, Trace)]
struct Attempt<B: RestartableBody> {
    #[child]
    body: B,
    signal: u64,
    result_slot: u32,
}

#[lift]
impl<B: RestartableBody> LoopBody for Attempt<B> {
    type Language = B::Language;

    #[inline(always)]
    fn step(&self, frame: &Frame<B::Language>) -> Result<bool, Unwind> {
        match self.body.run_body(frame) {
            Ok(result) => {
                frame.set(self.result_slot, result);
                Ok(false)
            }
            Err(_) if frame.catch(self.signal) => Ok(true),
            Err(unwind) => Err(unwind),
        }
    }
}

/// The body of a function that might call itself in tail position. It becomes a loop once it has.
#[derive(Node, Trace)]
pub struct Restartable<B: RestartableBody> {
    #[child]
    attempts: Loop<Attempt<B>>,
    #[state]
    restarts: BranchProfile,
}

impl<B: RestartableBody> Restartable<B> {
    /// `body` starts again whenever it unwinds with `signal`. Its result passes through `result_slot`,
    /// and the compiler's reports name the loop by `location`.
    pub fn new(body: B, signal: u64, result_slot: u32, location: Option<Location>) -> Self {
        let attempt = Attempt {
            body,
            signal,
            result_slot,
        };
        Restartable {
            attempts: Loop::new(attempt, location),
            restarts: BranchProfile::default(),
        }
    }
}

#[lift]
impl<B: RestartableBody> Restartable<B> {
    /// Runs the body until it ends without the signal.
    #[inline(always)]
    pub fn run(
        &self,
        frame: &Frame<B::Language>,
    ) -> Result<<B::Language as Language>::Value, Unwind> {
        if !self.restarts.was_entered() {
            let attempt = self.attempts.body();
            match attempt.body.run_body(frame) {
                Err(_) if frame.catch(attempt.signal) => self.restarts.enter(),
                outcome => return outcome,
            }
        }
        self.repeat(frame)
    }

    #[inline(never)]
    fn repeat(
        &self,
        frame: &Frame<B::Language>,
    ) -> Result<<B::Language as Language>::Value, Unwind> {
        self.attempts.execute(frame)?;
        Ok(frame.get(self.attempts.body().result_slot))
    }
}
