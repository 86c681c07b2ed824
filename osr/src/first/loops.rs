//! Loops of lifted code: unrolled if they ask for it, and otherwise compiled once.
//!
//! There is no second pass, so the head of a real loop assumes nothing that its body might change.

use super::Compiler;
use super::knowledge::Knowledge;
use super::merge::{Taken, Targets};
use super::words::{Region, Word};
use perigord_backend::direct::{Assembler, Fragment, Registers};
use perigord_pe::plan::{Loop, MOST_SLOTS, StepIndex};

/// An exploded loop whose own test has been open this often goes on as a real loop.
const MOST_OPEN_TESTS: u32 = 2;

/// The loops of one inlined call that have been entered, innermost last.
#[derive(Default)]
pub(super) struct OpenLoops(Vec<OpenLoop>);

struct OpenLoop {
    head: StepIndex,
    description: Loop,
    open_tests: u32,
    /// For a real loop: its top, and where the words are there.
    top: Option<(Fragment, Targets)>,
}

impl OpenLoops {
    /// A branch could not be decided. It may be the one that `tests_loop`.
    #[inline]
    pub fn note_open_test(&mut self, tests_loop: bool) {
        if let (true, Some(innermost)) = (tests_loop, self.0.last_mut()) {
            innermost.open_tests += 1;
        }
    }
}

impl Compiler<'_> {
    pub(super) fn enter_loop(&mut self, loops: &mut OpenLoops, head: StepIndex, description: Loop) {
        // These have been left on every path, or this one could not have been entered.
        loops.0.retain(|open| open.head < head);
        loops.0.push(OpenLoop {
            head,
            description,
            open_tests: 0,
            top: (!description.explodes).then(|| self.start_real_loop(description)),
        });
    }

    /// The current path has come round a loop. Returns whether it is to go through the body again.
    pub(super) fn end_round(&mut self, loops: &mut OpenLoops, head: StepIndex) -> bool {
        loops.0.retain(|open| open.head <= head);
        let open = loops.0.last_mut().expect("the loop has been entered");
        if let Some((top, targets)) = &open.top {
            self.jump_to_head(targets, *top);
            return false;
        }
        if open.open_tests >= MOST_OPEN_TESTS || !self.may_do_more() {
            open.top = Some(self.start_real_loop(open.description));
        }
        true
    }

    /// Ends the current path with a jump to `head`, which expects its words at `targets`.
    pub(super) fn jump_to_head(&mut self, targets: &Targets, head: Fragment) {
        self.settle_comparison();
        self.pay_zeros(u64::MAX);
        self.move_to(targets);
        self.code.jump(head);
    }

    fn start_real_loop(&mut self, description: Loop) -> (Fragment, Targets) {
        let (targets, top) = (self.prepare_loop_head(description), self.code.fragment());
        self.go_on_in(top);
        (top, targets)
    }

    /// Has the current path assume nothing that the loop might change. Gives where its words are then.
    pub(super) fn prepare_loop_head(&mut self, description: Loop) -> Targets {
        self.settle_comparison();
        self.pay_zeros(u64::MAX);
        let live = self.live;
        if description.only_computes {
            self.path.knowledge.forget_registers(Registers::MAX);
        } else {
            // The body may call, or overwrite what a word has yet to be copied from.
            let variables: Vec<_> = self.path.words(live & description.variables).collect();
            self.live = live & !description.variables;
            self.spill_all(&variables, |word| match word {
                Word::Memory(place) => place.region() != Region::Spills,
                other => !other.is_static(),
            });
            self.live = live;
            self.path.knowledge = Knowledge::NONE;
        }
        let (mut variables, mut others, mut taken) =
            (Targets::new(), Targets::new(), Taken::default());
        for position in self.path.positions(live) {
            let word = self.path.word(position);
            if position < MOST_SLOTS && description.variables >> position & 1 != 0 {
                variables.push((position, word));
            } else if matches!(word, Word::Register(_))
                || matches!(word, Word::Memory(place) if place.region() == Region::Spills)
            {
                taken.add(word);
                others.push((position, word));
            }
        }
        self.place_targets(&mut variables, taken);
        self.move_to(&variables);
        for &(position, word) in &variables {
            self.path.set_word(position, word);
        }
        variables.extend(others);
        variables
    }
}
