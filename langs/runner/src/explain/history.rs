//! The compiler's events, gathered by function and loop.
//!
//! Invariant: what is kept of one function or loop is bounded, however long the program runs.

use perigord_osr::{Compilation, Event, EventKind, Subject};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// How many different events are kept for one function or loop.
const MAX_ENTRIES: usize = 40;

/// How many of its deoptimisations get a mark on the timeline.
const MAX_MARKS: usize = 200;

/// For how many functions and loops the page shows the code.
pub(super) const MAX_LISTINGS: usize = 200;

pub(super) struct Histories {
    /// In the order of their first events.
    pub(super) all: Vec<History>,
    indexes: HashMap<Subject, usize>,
    /// How many have had each name, which the copies of a function share.
    names: HashMap<String, usize>,
    started: Instant,
    keeps_listings: bool,
}

pub(super) struct History {
    /// The subject's name and position, numbered if another has the same.
    pub(super) title: String,
    pub(super) entries: Vec<Entry>,
    /// How many events found no room among the entries.
    pub(super) omitted: u64,
    /// Events with the time at which they ended, for the timeline.
    pub(super) marks: Vec<(Duration, EventKind)>,
    pub(super) is_compiled: bool,
    /// The latest, even if it has been discarded.
    pub(super) code: Option<Compilation>,
}

/// Equal events, or all compilations.
pub(super) struct Entry {
    /// The latest.
    pub(super) kind: EventKind,
    pub(super) count: u64,
    /// For compilations, how long they took together.
    time: Duration,
    key: String,
}

impl Entry {
    pub(super) fn describe(&self) -> String {
        let (count, milliseconds) = (self.count, self.time.as_secs_f64() * 1e3);
        match (&self.kind, count) {
            (EventKind::Compiled { code_bytes, .. }, 1) => {
                format!("compiled to {code_bytes} bytes in {milliseconds:.2} ms")
            }
            (EventKind::Compiled { code_bytes, .. }, _) => {
                format!(
                    "compiled {count} times in {milliseconds:.2} ms, last to {code_bytes} bytes"
                )
            }
            (kind, 1) => kind.to_string(),
            (kind, _) => format!("{count} times: {kind}"),
        }
    }
}

impl Histories {
    pub(super) fn new(keeps_listings: bool) -> Histories {
        Histories {
            all: Vec::new(),
            indexes: HashMap::new(),
            names: HashMap::new(),
            started: Instant::now(),
            keeps_listings,
        }
    }

    pub(super) fn start_clock(&mut self) {
        self.started = Instant::now();
    }

    pub(super) fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn index_of(&mut self, subject: &Subject) -> usize {
        *self.indexes.entry(subject.clone()).or_insert_with(|| {
            let namesakes = self.names.entry(subject.to_string()).or_default();
            *namesakes += 1;
            let title = match *namesakes {
                1 => subject.to_string(),
                number => format!("{subject} #{number}"),
            };
            self.all.push(History {
                title,
                entries: Vec::new(),
                omitted: 0,
                marks: Vec::new(),
                is_compiled: false,
                code: None,
            });
            self.all.len() - 1
        })
    }

    pub(super) fn record(&mut self, event: &Event) {
        let (now, index) = (self.now(), self.index_of(&event.subject));
        self.all[index].record(&event.kind, now);
    }

    pub(super) fn record_code(&mut self, compilation: &Compilation) {
        let (index, mut code) = (self.index_of(&compilation.subject), compilation.clone());
        if !self.keeps_listings || index >= MAX_LISTINGS {
            (code.tree, code.ir, code.assembly) = Default::default();
        }
        self.all[index].code = Some(code);
    }
}

impl History {
    fn record(&mut self, kind: &EventKind, now: Duration) {
        let (key, time) = match kind {
            EventKind::Compiled { time, .. } => (String::new(), *time),
            _ => (kind.to_string(), Duration::ZERO),
        };
        match kind {
            EventKind::Compiled { .. } => self.is_compiled = true,
            EventKind::Discarded { .. } => self.is_compiled = false,
            _ => {}
        }
        if !matches!(kind, EventKind::Deoptimized { .. }) || self.marks.len() < MAX_MARKS {
            self.marks.push((now, kind.clone()));
        }
        let is_final = matches!(kind, EventKind::BailedOut { .. } | EventKind::Capped { .. });
        let (kind, has_room) = (kind.clone(), is_final || self.entries.len() < MAX_ENTRIES);
        match self.entries.iter_mut().find(|entry| entry.key == key) {
            Some(entry) => {
                (entry.kind, entry.count, entry.time) = (kind, entry.count + 1, entry.time + time)
            }
            None if has_room => self.entries.push(Entry {
                kind,
                count: 1,
                time,
                key,
            }),
            None => self.omitted += 1,
        }
    }

    pub(super) fn state(&self) -> &'static str {
        match self.is_compiled {
            true => "compiled",
            false => "interpreted",
        }
    }

    /// What its last code inlines, as a line of the report.
    pub(super) fn inlining(&self) -> Option<String> {
        let inlined = self.code.as_ref()?.inlined.iter();
        let callees: Vec<_> = inlined
            .map(|(callee, calls)| match calls {
                1 => callee.to_string(),
                _ => format!("{callee} at {calls} calls"),
            })
            .collect();
        (!callees.is_empty()).then(|| format!("inlined: {}", callees.join(", ")))
    }
}
