//! Labels, and the `goto`s that lead to them.

use super::{Code, Translator, boxed};
use crate::nodes::goto::{BeforeLabel, Jump, Labelled, Stretch, Stretches};
use crate::nodes::{GOTO, Statement};
use crate::state::Site;
use crate::syntax::{self, LabelId};
use perigord::{Array, Gc, InstructionLoop};
use std::ops::Range;

/// Each label that is reached only forwards nests what precedes it, up to this many. A jump to one
/// then costs less than a step of an [`InstructionLoop`] does.
const MOST_NESTED_LABELS: usize = 6;

/// The labels that some `goto` reaches among a block's statements, in order. Their signals ascend.
pub(super) struct Labels {
    labels: Vec<syntax::Label>,
    /// The signal before that of the first.
    base_signal: u64,
}

impl Translator<'_> {
    /// Gives signals to the labels before the statements at these indexes. A label at the very `end`
    /// lies outside the scope of every local of the block, so it goes with the first statement.
    pub(super) fn open_labels(
        &mut self,
        block: syntax::Block,
        indexes: Range<usize>,
        end: usize,
    ) -> Labels {
        let (mut labels, base_signal) = (Vec::new(), GOTO + self.signal_count);
        for id in block.labels.iter() {
            let label = self.tree.label(id);
            let index = label.statement as usize;
            let is_here = indexes.contains(&index) || index == end && indexes.start == 0;
            if is_here && (label.reached_forward || label.reached_backward) {
                labels.push(label);
                self.signals.insert(id, base_signal + labels.len() as u64);
            }
        }
        self.signal_count += labels.len() as u64 + 1;
        Labels {
            labels,
            base_signal,
        }
    }

    pub(super) fn goto(&self, label: LabelId) -> Gc<dyn Statement> {
        boxed(Jump {
            signal: self.signals[&label],
            left: self.slots_from(self.tree.label(label).first_free_slot),
        })
    }

    /// `code` with its labels. `offset_of` tells where in it the statement with an index starts.
    pub(super) fn place_labels(
        &self,
        Labels {
            labels,
            base_signal,
        }: Labels,
        code: &[Gc<dyn Statement>],
        offset_of: impl Fn(usize) -> usize,
    ) -> Code {
        let cuts = labels.iter().map(|it| offset_of(it.statement as usize));
        let ends = cuts.clone().chain([code.len()]);
        let mut parts =
            ([0].into_iter().chain(cuts).zip(ends)).map(|(start, end)| &code[start..end]);
        if labels.len() <= MOST_NESTED_LABELS && !labels.iter().any(|it| it.reached_backward) {
            let first = Code::from_slice(parts.next().expect("there is one more part than labels"));
            return (base_signal + 1..)
                .zip(parts)
                .fold(first, |before, (signal, after)| {
                    let body = self.unscoped(&before);
                    let mut code = Code::from_slice(&[boxed(BeforeLabel { body, signal })]);
                    code.extend_from_slice(after);
                    code
                });
        }
        // A label has no instruction, so a hook must not take its line for the last one.
        let site_of = |label: &syntax::Label| self.marks.map_or(Site::code(label.point), |_| 0);
        // What precedes the first label is a stretch that no jump reaches.
        let sites = [0].into_iter().chain(labels.iter().map(site_of));
        let stretches = parts.zip(sites).map(|(code, site)| Stretch {
            body: self.unscoped(code),
            site,
        });
        let stretches = Stretches {
            stretches: Array::of(Vec::from_iter(stretches)),
            first_signal: base_signal,
        };
        let location = self
            .chunk
            .locate(self.chunk.offset_of(labels[0].point.line));
        Code::from_slice(&[boxed(Labelled(InstructionLoop::new(
            stretches,
            Some(location),
        )))])
    }
}
