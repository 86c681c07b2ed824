//! What the compiler tells of its work. Events are built only when someone listens.

use crate::{Change, Place};
use perigord::hook::Unit;
use std::fmt;
use std::time::Duration;

/// The position of what has no source.
pub(crate) const BUILTIN: &str = "builtin";

/// A guest function or loop. The copies that splitting makes of one are not equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    /// The function's name, or `loop`.
    pub name: String,
    /// Where it starts, as `file:line`.
    pub position: String,
    /// Whether it is a loop, entered by on-stack replacement.
    pub is_loop: bool,
    address: usize,
}

impl Subject {
    /// Whether it has no source. Its position is then `builtin`.
    pub fn is_builtin(&self) -> bool {
        self.position == BUILTIN
    }

    pub(crate) fn of(unit: &Unit, is_loop: bool) -> Subject {
        Subject {
            name: (unit.class.name)(unit),
            position: unit.position(),
            is_loop,
            address: std::ptr::from_ref(unit).addr(),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_loop { "OSR " } else { "" };
        write!(formatter, "{kind}{} ({})", self.name, self.position)
    }
}

/// Something that happened to a function or loop. It displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// To what.
    pub subject: Subject,
    /// What.
    pub kind: EventKind,
}

/// What happened. Only the variants that say so are about the first tier. A `function` is the
/// subject, or the function on whose frame that loop runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum EventKind {
    /// Its code is installed.
    #[non_exhaustive]
    Compiled {
        function: Subject,
        nodes: u32,
        inlined_calls: usize,
        pure_calls_folded: u32,
        phi_kinds: u32,
        code_bytes: usize,
        time: Duration,
    },
    /// It was too large, and is tried again with this inlining budget.
    #[non_exhaustive]
    Retried { inlining_budget: u32 },
    /// It cannot be optimised, and stays in the first tier.
    #[non_exhaustive]
    BailedOut {
        function: Subject,
        cause: String,
        is_too_large: bool,
    },
    /// A loop's code runs for the first time, on the frame of this function.
    #[non_exhaustive]
    Entered { function: String },
    /// An activation has left its code for the interpreter. `cause` ends with the `place`, which a
    /// poll does not have.
    #[non_exhaustive]
    Deoptimized { cause: String, place: Option<Place> },
    /// Its code, finished or not, is thrown away.
    #[non_exhaustive]
    Discarded {
        cause: String,
        reason: DiscardReason,
    },
    /// Its code was thrown away too often, and it stays in the first tier.
    #[non_exhaustive]
    Capped { attempts: u32, last_cause: String },
    /// Its first-tier code is installed.
    #[non_exhaustive]
    FirstTierCompiled {
        function: Subject,
        nodes: u32,
        code_bytes: usize,
        time: Duration,
    },
    /// The first tier cannot compile it, so it is interpreted unless it is optimised.
    #[non_exhaustive]
    FirstTierBailedOut { function: Subject, cause: String },
    /// An activation has left its first-tier code for the interpreter.
    #[non_exhaustive]
    FirstTierLeft { cause: String },
    /// Its first-tier code is thrown away.
    #[non_exhaustive]
    FirstTierDiscarded {
        cause: String,
        reason: DiscardReason,
    },
}

/// Why code is thrown away.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DiscardReason {
    /// Something that it took for constant has changed.
    Changed(Change),
    /// Something that it took for constant has been collected.
    Collected,
    /// A guard has failed several times, here if that is known. The next code goes through it.
    FailedSpeculation(Option<Box<Place>>),
    /// Paths that the first tier left out have become warm.
    Outgrown,
    /// The event's `cause` tells.
    Other,
}

impl EventKind {
    /// The `log` target.
    pub(crate) fn target(&self) -> &'static str {
        match self {
            EventKind::Deoptimized { .. }
            | EventKind::Discarded { .. }
            | EventKind::FirstTierLeft { .. }
            | EventKind::FirstTierDiscarded { .. } => "deopt",
            _ => "compile",
        }
    }

    pub(crate) fn level(&self) -> log::Level {
        match self {
            EventKind::BailedOut { .. }
            | EventKind::Capped { .. }
            | EventKind::FirstTierBailedOut { .. } => log::Level::Warn,
            EventKind::FirstTierCompiled { .. }
            | EventKind::FirstTierLeft { .. }
            | EventKind::FirstTierDiscarded { .. } => log::Level::Debug,
            _ => log::Level::Info,
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.subject, self.kind)
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            EventKind::Compiled {
                nodes,
                inlined_calls,
                pure_calls_folded,
                phi_kinds,
                code_bytes,
                time,
                ..
            } => write!(
                formatter,
                "compiled to {code_bytes} bytes in {:.2} ms; nodes {nodes}, inlined calls \
                 {inlined_calls}, pure calls folded {pure_calls_folded}, phi kinds {phi_kinds}",
                time.as_secs_f64() * 1e3
            ),
            EventKind::Retried { inlining_budget } => write!(
                formatter,
                "too large; trying again with an inlining budget of {inlining_budget} nodes"
            ),
            EventKind::BailedOut { cause, .. } => write!(formatter, "not compiled: {cause}"),
            EventKind::Entered { function } => {
                write!(formatter, "entered on the frame of {function}")
            }
            EventKind::Deoptimized { cause, .. } => write!(formatter, "deoptimised: {cause}"),
            EventKind::Discarded { cause, .. } => write!(formatter, "code discarded: {cause}"),
            EventKind::Capped {
                attempts,
                last_cause,
            } => write!(
                formatter,
                "no longer optimised after {attempts} compilations; the last was discarded \
                 because {last_cause}"
            ),
            EventKind::FirstTierCompiled {
                nodes,
                code_bytes,
                time,
                ..
            } => write!(
                formatter,
                "first tier: {code_bytes} bytes for {nodes} nodes in {:.3} ms",
                time.as_secs_f64() * 1e3
            ),
            EventKind::FirstTierBailedOut { cause, .. } => {
                write!(formatter, "first tier: refused: {cause}")
            }
            EventKind::FirstTierLeft { cause } => write!(formatter, "first tier: left: {cause}"),
            EventKind::FirstTierDiscarded { cause, .. } => {
                write!(formatter, "first tier: dropped: {cause}")
            }
        }
    }
}
