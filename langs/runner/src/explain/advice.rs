//! The words for each sort of finding: what it is, and what to change in the program or the language.
//!
//! Advice must hold for every run that gives the finding. So a problem that has several causes is
//! split by cause, and what was not observed is put as a condition.

use perigord::Generality;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Problem {
    TooLarge,
    /// The compiler has bailed out for another reason.
    Refused,
    Discarded(Churn),
    /// Activations keep leaving code that stays valid.
    KeepsLeaving,
    NeverCompiled,
    /// A guest call that goes through no cache.
    UncachedCall,
    Generic(Generality),
    NativeCall(Callee),
    Builtin,
    Allocation,
    Collecting,
    WarmingUp,
    NotYetOptimized,
}

/// Why code is discarded again and again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Churn {
    /// Its nodes change their states.
    Learning,
    /// One `State` outside the tree changes often.
    OneState,
    /// Many do, each seldom.
    ManyStates,
    Assumptions,
    /// One `Stable` after the other is overwritten.
    Stables,
    /// `Stable`s are initialised after they have been folded.
    Initialization,
    Collected,
    /// Guards fail, or rare paths become warm.
    NewPaths,
    Other,
}

/// What a native call goes to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Callee {
    /// A boundary that may do anything.
    Boundary,
    /// One that declares fewer effects.
    DeclaredBoundary,
    /// One that the framework calls.
    Framework,
    /// A lifted method.
    Lifted,
}

pub(super) struct Advice {
    pub(super) title: &'static str,
    /// In the guest's words. It fits two lines of the summary.
    pub(super) program: &'static str,
    /// For the language's implementer, if there is anything.
    pub(super) language: Option<&'static str>,
}

const fn advice(title: &'static str, program: &'static str, language: &'static str) -> Advice {
    let language = if language.is_empty() {
        None
    } else {
        Some(language)
    };
    Advice {
        title,
        program,
        language,
    }
}

impl Problem {
    pub(super) fn advice(self) -> Advice {
        match self {
            Problem::TooLarge => advice(
                "Too large to optimise",
                "Its loops and callees can still be optimised. Split it into smaller functions.",
                "Put slow paths behind deoptimize() or in a boundary, #[explode] only over children, \
                 and cut long functions into regions.",
            ),
            Problem::Refused => advice(
                "The compiler gave up",
                "It stays in the tier below. The cause lies in the language's implementation, not \
                 in the program.",
                "",
            ),
            Problem::Discarded(churn) => churn.advice(),
            Problem::KeepsLeaving => advice(
                "Optimised code keeps being left",
                "Each time, the rest of that call or iteration is interpreted. If this line throws \
                 or redefines something as a matter of course, do that less often.",
                "For a path that is rare but normal, use a BranchProfile in place of a bare deoptimize().",
            ),
            Problem::NeverCompiled => advice(
                "Never compiled",
                "It had too few calls, and too few iterations of a sort that the language counts. If it \
                 is loaded anew for each use, load it once.",
                "If it does loop, the loop is a Rust one: use Loop or InstructionLoop, which count iterations.",
            ),
            Problem::UncachedCall => advice(
                "A call whose callee is not known",
                "The callee cannot be inlined. The language does not remember what is called here, so \
                 the program can only make the call less often.",
                "Call through an IndirectCall or a DirectCall, or keep the callee in a State.",
            ),
            Problem::Generic(generality) => generic_advice(generality),
            Problem::NativeCall(callee) => advice(
                "An operation left to native code",
                "Compiled code calls the language's runtime here, as it may to grow a collection, join \
                 text or raise an error. Do that less often: once, if the result stays the same.",
                callee.remedy(),
            ),
            Problem::Builtin => advice(
                "Time in a builtin",
                "Compiling the program does not make a builtin faster. Call it less often, or on \
                 less data.",
                "",
            ),
            Problem::Allocation => advice(
                "An object made in every iteration",
                "It is stored, passed to a call that is not inlined, or has no fixed size, so it \
                 cannot be optimised away. Reuse one if you can.",
                "",
            ),
            Problem::Collecting => advice(
                "Collecting garbage",
                "This grows with what is allocated, and with how much of that stays alive. Make \
                 fewer objects, or keep fewer.",
                "",
            ),
            Problem::NotYetOptimized => advice(
                "First-tier code that waits to be optimised",
                "Each is optimised after tens of thousands of runs, and later while the compiler is \
                 busy. The share falls as one process does more work with the same code.",
                "",
            ),
            Problem::WarmingUp => advice(
                "Interpreting and compiling while it warms up",
                "Code is interpreted until it has run often enough to repay compiling. The share \
                 falls as one process does more work with the same code.",
                "",
            ),
        }
    }
}

impl Churn {
    fn advice(self) -> Advice {
        const TITLE: &str = "Compiled again and again";
        const REPLACED: &str = "Something that the code takes for constant keeps being replaced, such as a \
                                function or a class. Define it once, before the hot loop.";
        match self {
            Churn::Learning => advice(
                TITLE,
                "Its operations keep meeting types, shapes or callees that are new to them. That ends \
                 once they have seen them all, and sooner if there are fewer.",
                "Each State of a node should move one way, from special to general, in a few steps.",
            ),
            Churn::OneState => advice(
                TITLE,
                REPLACED,
                "One State keeps changing. If the guest decides its value, hold that in a Stable, which \
                 stops folding at its first overwrite, or in a Var.",
            ),
            Churn::ManyStates => advice(
                TITLE,
                "One thing after another that the code takes for constant has changed. Set up \
                 functions and classes before the hot loop.",
                "Each State changes seldom, but there are many. Where the guest decides their values, \
                 hold those in a Var.",
            ),
            Churn::Assumptions => advice(
                TITLE,
                REPLACED,
                "One Assumption after the other ends. After a few, stop making new ones and test at run time.",
            ),
            Churn::Stables => advice(
                TITLE,
                "One variable or field after another is changed after the code has taken it for \
                 constant. Each does that only once: give them their values before the hot loop.",
                "Each Stable discards code once, but there are many. Where overwriting is usual, hold \
                 the value in a Var, or overwrite each new cell when it is made so that it never folds.",
            ),
            Churn::Initialization => advice(
                TITLE,
                "Variables or fields keep being defined after the code has taken them for constant. \
                 Define them once, before the hot loop.",
                "Stable::initialize, which define may call, leaves the cell folding. Write any value but \
                 the first with Stable::set.",
            ),
            Churn::Collected => advice(
                TITLE,
                "Functions or objects that the code takes for constant keep dying. Make them once, \
                 and keep them.",
                "",
            ),
            Churn::NewPaths => advice(
                TITLE,
                "It keeps taking paths that were rare when it was compiled. That ends once all of \
                 them have been taken; smaller functions get there at less cost.",
                "",
            ),
            Churn::Other => advice(
                TITLE,
                "Its code keeps being discarded, and it runs in the tier below meanwhile.",
                "",
            ),
        }
    }
}

impl Callee {
    fn remedy(self) -> &'static str {
        match self {
            Callee::Boundary => {
                "#[lift] the common case of this boundary, or declare the fewest effects that are true of it."
            }
            Callee::DeclaredBoundary => "#[lift] the common case of this boundary.",
            Callee::Framework => "",
            Callee::Lifted => {
                "The method could not be inlined. Its receiver is not constant (use #[explode], or a \
                 State for a child), it recurses, or it was refused, as the log then says."
            }
        }
    }
}

fn generic_advice(generality: Generality) -> Advice {
    match generality {
        Generality::ManyCallees => advice(
            "A call with many callees",
            "It has called more functions than it can remember, and the others cannot be inlined. \
             Give the hottest ones a call of their own.",
            "The second parameter of IndirectCall says how many it remembers.",
        ),
        Generality::Dictionary => advice(
            "An object used as a dictionary",
            "It has many keys, or computed or removed ones, or serves as a class or module, so each \
             access searches. Keep a record to a few fixed keys; for a map this is the normal cost.",
            "",
        ),
        Generality::ManyKeys => advice(
            "A property with a computed key",
            "The key varies, so each access searches for it. Where the key is known, spell it out.",
            "",
        ),
        Generality::ManyShapes => advice(
            "An access to objects of many shapes",
            "The objects here differ in their keys, the order of those, or their class. Give objects \
             of one sort the same keys in the same order.",
            "",
        ),
        Generality::ChangingShapes => advice(
            "An access that has stopped caching",
            "What it had learnt of its objects kept becoming outdated, so it now looks each one up. \
             Finish classes and prototypes before using them.",
            "",
        ),
        Generality::SeveralCases => advice(
            "An operation with several cases",
            "It has needed more than one of its cases, and tests for each. If that comes from mixing \
             types, such as integers and floats, keep to one.",
            "Order the cases from the most specific, and let a general one replace those that it covers.",
        ),
        _ => advice(
            "An operation on its general path",
            "It has given up its fast case.",
            "Specialization::generality can tell this report why.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::fit;

    #[test]
    fn advice_for_the_program_is_whole_in_the_summary_and_names_no_rust() {
        use Churn::*;
        use Generality::*;
        use Problem::*;
        let churns = [
            Learning,
            OneState,
            ManyStates,
            Assumptions,
            Stables,
            Initialization,
            Collected,
            NewPaths,
            Other,
        ];
        let generalities = [
            Unexplained,
            SeveralCases,
            ManyCallees,
            ChangingShapes,
            ManyShapes,
            ManyKeys,
            Dictionary,
        ];
        let others = [
            TooLarge,
            Refused,
            KeepsLeaving,
            NeverCompiled,
            UncachedCall,
            NativeCall(Callee::Boundary),
            Builtin,
            Allocation,
            Collecting,
            WarmingUp,
            NotYetOptimized,
        ];
        let all = others
            .into_iter()
            .chain(churns.map(Discarded))
            .chain(generalities.map(Generic));
        for text in all.map(|problem| problem.advice().program) {
            assert_eq!(fit::wrapped(text, 94, 2).join(" "), text);
            assert!(
                !["::", "#[", "State", "Stable"]
                    .iter()
                    .any(|it| text.contains(it)),
                "{text}"
            );
        }
    }
}
