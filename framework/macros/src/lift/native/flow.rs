//! The control flow of a body, and which variables it needs after each call.

use super::variables::VariableId;
use std::collections::{BTreeSet, HashSet};

/// A point in the flow.
pub type Point = usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Nothing,
    /// `let` without a value.
    Declare(VariableId),
    Write(VariableId),
    Read(VariableId),
    /// Calls are numbered in order.
    Call(usize),
}

/// What the first walk of a body tells the second.
#[derive(Default)]
pub struct Findings {
    pub live_after_calls: Vec<BTreeSet<VariableId>>,
    /// The variables that are live after any call.
    pub held: HashSet<VariableId>,
    /// The variables that get another name, because theirs hides one that has to be held.
    pub renamed: HashSet<VariableId>,
    pub assigned_by_closures: HashSet<VariableId>,
}

pub struct Flow {
    events: Vec<Event>,
    predecessors: Vec<Vec<Point>>,
    /// Where control is.
    pub here: Point,
    calls: usize,
}

impl Flow {
    pub fn new() -> Flow {
        Flow {
            events: vec![Event::Nothing],
            predecessors: vec![Vec::new()],
            here: 0,
            calls: 0,
        }
    }

    /// A point that nothing leads to yet.
    pub fn point(&mut self) -> Point {
        self.events.push(Event::Nothing);
        self.predecessors.push(Vec::new());
        self.events.len() - 1
    }

    pub fn add(&mut self, event: Event) {
        let point = self.point();
        self.events[point] = event;
        self.arrive(point);
    }

    /// Adds a call, and returns its number.
    pub fn call(&mut self) -> usize {
        self.add(Event::Call(self.calls));
        self.calls += 1;
        self.calls - 1
    }

    /// Control may go to `target`, or go on.
    pub fn branch(&mut self, target: Point) {
        self.predecessors[target].push(self.here);
    }

    /// Control goes on at `target`.
    pub fn arrive(&mut self, target: Point) {
        self.branch(target);
        self.here = target;
    }

    /// What follows cannot be reached from here.
    pub fn stop(&mut self) {
        self.here = self.point();
    }

    /// For each call, the variables that may have a value there which is read later.
    pub fn live_after_calls(&self) -> Vec<BTreeSet<VariableId>> {
        let mut live = vec![BTreeSet::new(); self.calls];
        let read = |event: &Event| match *event {
            Event::Read(variable) => Some(variable),
            _ => None,
        };
        for variable in self.events.iter().filter_map(read).collect::<BTreeSet<_>>() {
            let is_declared = self.events.contains(&Event::Declare(variable));
            let is_read = |point: &Point| self.events[*point] == Event::Read(variable);
            for point in self.lifetime_before((0..self.events.len()).filter(is_read), variable) {
                // A call that never returns can lie between a declaration and a read, where rustc
                // lets nothing borrow the variable.
                let is_written = |earlier: &Point| self.events[*earlier] == Event::Write(variable);
                if let Event::Call(call) = self.events[point]
                    && (!is_declared
                        || (self.lifetime_before([point], variable).iter()).any(is_written))
                {
                    live[call].insert(variable);
                }
            }
        }
        live
    }

    /// The points that lead to `ends`, back to where `variable` is declared or written.
    fn lifetime_before(
        &self,
        ends: impl IntoIterator<Item = Point>,
        variable: VariableId,
    ) -> Vec<Point> {
        let mut is_seen = vec![false; self.events.len()];
        let (mut waiting, mut found) = (Vec::from_iter(ends), Vec::new());
        while let Some(point) = waiting.pop() {
            if std::mem::replace(&mut is_seen[point], true) {
                continue;
            }
            found.push(point);
            if ![Event::Write(variable), Event::Declare(variable)].contains(&self.events[point]) {
                waiting.extend(&self.predecessors[point]);
            }
        }
        found
    }
}
