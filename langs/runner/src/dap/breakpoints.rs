//! Breakpoints, and the lines on which they can stand.

use perigord::instrument::{Instrument, Listener, Probe, Tag};
use perigord::{
    Engine, Gc, InterruptHandle, Language, Launch, Source, Termination, Unwind, terminate,
    walk_stack,
};
use serde::Deserialize;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::rc::Rc;

/// A breakpoint as the client asks for it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wish {
    pub line: usize,
    #[serde(default)]
    pub condition: Option<String>,
    #[serde(default)]
    pub hit_condition: Option<String>,
    #[serde(default)]
    pub log_message: Option<String>,
}

/// Which of the hits that meet a breakpoint's condition count.
#[derive(Clone, Copy)]
enum Hits {
    Only(u64),
    From(u64),
    Every(u64),
}

impl Hits {
    fn parse(text: &str) -> Option<Hits> {
        let (operator, number) = text.split_at(text.find(|it: char| it.is_ascii_digit())?);
        let number = number.trim().parse::<u64>().ok()?;
        match operator.trim() {
            "" | "=" | "==" => Some(Hits::Only(number)),
            ">=" => Some(Hits::From(number)),
            ">" => Some(Hits::From(number.saturating_add(1))),
            "%" => Some(Hits::Every(number)),
            _ => None,
        }
    }
}

pub(super) struct Breakpoint {
    pub id: u64,
    /// Counted from 1. A statement starts there.
    pub line: usize,
    pub condition: Option<String>,
    /// What it prints in place of stopping.
    pub message: Option<String>,
    hits: Hits,
    hit_count: Cell<u64>,
    /// Whether a failure of its condition has been reported.
    pub has_complained: Cell<bool>,
    /// The pass over its line in which it last acted, and whether that may not be over. Compiled code
    /// holds the address of the latter.
    visit: RefCell<Visit>,
    pub is_visiting: &'static Cell<bool>,
}

impl Breakpoint {
    pub fn new(id: u64, line: usize, wish: Wish) -> Result<Breakpoint, String> {
        let unless_blank = |text: Option<String>| text.filter(|it| !it.trim().is_empty());
        let hits =
            unless_blank(wish.hit_condition).map_or(Some(Hits::From(0)), |it| Hits::parse(&it));
        Ok(Breakpoint {
            id,
            line,
            condition: unless_blank(wish.condition),
            message: unless_blank(wish.log_message),
            hits: hits.ok_or("a hit count is a number, alone or after ==, >=, > or %")?,
            hit_count: Cell::new(0),
            has_complained: Cell::new(false),
            visit: RefCell::default(),
            is_visiting: Box::leak(Box::default()),
        })
    }

    /// It acts at this probe, and not again in this pass over its line.
    pub fn start_pass(&self, probe: usize, call: usize) {
        self.visit.replace(Visit::starting(probe, call));
        self.is_visiting.set(true);
    }

    /// Notes that a statement of its line is reached.
    pub fn has_acted_in_this_pass(&self, probe: usize, call: impl FnOnce() -> usize) -> bool {
        self.is_visiting
            .set(self.visit.borrow_mut().includes(probe, call));
        self.is_visiting.get()
    }

    /// Counts a hit, and returns whether it is one to act on.
    pub fn count_hit(&self) -> bool {
        self.hit_count.update(|count| count + 1);
        match (self.hits, self.hit_count.get()) {
            (Hits::Only(number), count) => count == number,
            (Hits::From(number), count) => count >= number,
            (Hits::Every(number), count) => count.is_multiple_of(number),
        }
    }
}

/// Tells a probe from all others that live.
pub(super) fn address_of<L: Language>(probe: &Probe<L>) -> usize {
    std::ptr::from_ref(probe) as usize
}

/// One pass of a call over a line, which may have several statements. A debugger stops once in each.
/// A pass is over when one of its statements comes again, as in a loop.
#[derive(Default)]
pub(super) struct Visit {
    /// The addresses of the probes that it has passed. Empty if no pass is in progress.
    passed: Vec<usize>,
    /// Tells its call from others.
    call: usize,
}

impl Visit {
    pub fn starting(probe: usize, call: usize) -> Visit {
        let passed = vec![probe];
        Visit { passed, call }
    }

    /// Notes a statement of the line. Returns whether that is a part of this pass, which else is over.
    pub fn includes(&mut self, probe: usize, call: impl FnOnce() -> usize) -> bool {
        let is_part =
            !self.passed.is_empty() && !self.passed.contains(&probe) && call() == self.call;
        match is_part {
            true => self.passed.push(probe),
            false => self.passed.clear(),
        }
        is_part
    }
}

/// The lines of `source` on which a statement starts, which are none if it has a syntax error.
///
/// A client asks before the program has loaded the file. So another engine loads it as a program, and
/// is ended at the poll with which its first function starts.
pub(super) fn statement_lines<L: Launch>(source: &Source) -> BTreeSet<usize> {
    let survey = Rc::new(Survey::default());
    let builder = Engine::<L>::builder()
        .output(std::io::sink())
        .instrument(survey.clone());
    if let Ok(engine) = builder.try_build(L::create) {
        survey
            .engine
            .get_or_init(|| engine.interrupt_handle())
            .summon();
        _ = engine.enter(|language| language.run_program(source, &[]));
    }
    survey.lines.take()
}

#[derive(Default)]
struct Survey {
    lines: RefCell<BTreeSet<usize>>,
    engine: OnceCell<InterruptHandle>,
}

// SAFETY: it keeps no reference into the heap.
#[allow(unsafe_code)]
unsafe impl<L: Launch> Instrument<L> for Survey {
    fn tags(&self) -> &[Tag] {
        &[Tag::Statement]
    }

    fn listener(&self, probe: &Probe<L>) -> Option<Gc<dyn Listener<L>>> {
        let in_file = probe
            .location
            .as_ref()
            .filter(|it| it.source.path().is_some());
        self.lines.borrow_mut().extend(in_file.map(|it| it.line()));
        None
    }

    fn summoned(&self) -> Result<(), Unwind> {
        self.engine.get().inspect(|engine| engine.summon());
        let has_started = walk_stack::<L, ()>(|_| ControlFlow::Break(())).is_some();
        match has_started {
            true => Err(terminate(Termination::Interrupted)),
            false => Ok(()),
        }
    }
}
