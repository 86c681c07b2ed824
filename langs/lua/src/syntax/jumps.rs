//! Resolving labels and `goto`s.

use hashbrown::HashMap;

use super::error::Parsed;
use super::parser::Parser;
use super::records::{Kind, REACHED_BACKWARD, REACHED_FORWARD, bit_if};
use super::scope::BlockStart;
use super::symbols::Symbol;
use super::tree::{LabelId, Line, StatementId};

/// A `goto` searches the labels of its block, so their number is bounded, as in stock Lua.
const MAX_LABELS: usize = 32767;

/// The labels and `goto`s of a function that is being parsed.
#[derive(Default)]
pub(super) struct Jumps {
    visible: HashMap<Symbol, (LabelId, Line)>,
    /// The names in `visible`, in source order.
    names: Vec<Symbol>,
    /// The `goto`s that wait for each label, in source order.
    waiting: HashMap<Symbol, Vec<(StatementId, Line)>>,
}

impl Jumps {
    /// How many labels are visible.
    pub fn label_count(&self) -> usize {
        self.names.len()
    }

    /// Ends the scope of all but the first `kept` labels, and gives them.
    pub fn hide_labels(&mut self, kept: usize) -> impl Iterator<Item = LabelId> {
        (self.names.drain(kept..)).filter_map(|name| Some(self.visible.remove(&name)?.0))
    }
}

impl Parser<'_> {
    pub fn add_goto(&mut self, name: Symbol, line: Line) -> StatementId {
        let jumps = self.scope.jumps.get_or_insert_default();
        let known = jumps.visible.get(&name).map(|&(label, _)| label.0);
        let goto = StatementId(self.writer.record(Kind::Goto, line, [known.unwrap_or(0)]));
        match known {
            Some(label) => self.writer.words[label as usize + 3] |= REACHED_BACKWARD,
            None => jumps.waiting.entry(name).or_default().push((goto, line)),
        }
        goto
    }

    /// Defines a label before the next statement of the block that began at `start`. The block's locals
    /// do not reach a label that `ends_block`.
    pub fn define_label(
        &mut self,
        (name, line): (Symbol, Line),
        start: BlockStart,
        ends_block: bool,
    ) -> Parsed<()> {
        let jumps = self.scope.jumps.get_or_insert_default();
        if jumps.names.len() == MAX_LABELS {
            return Err(self.limit_error(&self.scope, "labels/gotos", MAX_LABELS));
        } else if let Some(&(_, earlier)) = jumps.visible.get(&name) {
            let name = self.lexer.display(name);
            return Err(
                self.semantic_error(&format!("label '{name}' already defined on line {earlier}"))
            );
        }
        let waiting = jumps.waiting.get_mut(&name).map_or_else(Vec::new, |all| {
            all.split_off(all.partition_point(|(goto, _)| goto.0 < start.position))
        });
        let statement = self.writer.items(start.statements).len() as u32;
        let reached = bit_if(!waiting.is_empty(), REACHED_FORWARD);
        let parts = [statement, self.names.free_slot(), reached];
        let label = LabelId(self.writer.record(Kind::Label, line, parts));
        jumps.visible.insert(name, (label, line));
        jumps.names.push(name);
        for (goto, _) in &waiting {
            self.writer.words[goto.0 as usize + 1] = label.0;
        }
        match waiting.first() {
            Some(&first) if !ends_block => self.check_no_scope_entered(name, first),
            _ => Ok(()),
        }
    }

    fn check_no_scope_entered(
        &self,
        label: Symbol,
        (goto, line): (StatementId, Line),
    ) -> Parsed<()> {
        let bindings = self.names.bindings();
        let Some(entered) = bindings.iter().find(|it| it.data.start > goto.0) else {
            return Ok(());
        };
        let (label, local) = (self.lexer.display(label), self.lexer.display(entered.name));
        Err(self.semantic_error(&format!(
            "<goto {label}> at line {line} jumps into the scope of local '{local}'"
        )))
    }

    /// At the end of a function, refuses any jump that has nowhere to go.
    pub fn check_jumps_resolved(&self) -> Parsed<()> {
        if let Some(line) = self.scope.stray_break {
            return Err(self.semantic_error(&format!("break outside loop at line {line}")));
        }
        let Some(jumps) = &self.scope.jumps else {
            return Ok(());
        };
        let firsts =
            (jumps.waiting.iter()).filter_map(|(&name, gotos)| Some((name, *gotos.first()?)));
        let Some((name, (_, line))) = firsts.min_by_key(|(_, (goto, _))| goto.0) else {
            return Ok(());
        };
        let name = self.lexer.display(name);
        Err(self.semantic_error(&format!(
            "no visible label '{name}' for <goto> at line {line}"
        )))
    }
}
