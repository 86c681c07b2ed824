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
    /// How many have one.
    listings: usize,
}

pub(super) struct History {
    /// The subject's name and position, numbered if another has the same.
    pub(super) title: String,
    pub(super) entries: Vec<Entry>,
    /// How many events found no room among the entries.
    pub(super) omitted: u64,
    /// Events with the time at which they ended, for the timeline.
    pub(super) marks: Vec<(Duration, EventKind)>,
    is_optimized: bool,
    has_first_tier_code: bool,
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

fn is_of_first_tier(kind: &EventKind) -> bool {
    matches!(
        kind,
        EventKind::FirstTierCompiled { .. } | EventKind::FirstTierDiscarded { .. }
    )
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
            (EventKind::FirstTierCompiled { code_bytes, .. }, 2..) => {
                format!(
                    "first tier: {count} times in {milliseconds:.2} ms, last {code_bytes} bytes"
                )
            }
            (EventKind::FirstTierDiscarded { cause, .. }, 2..) => {
                format!("first tier: dropped {count} times, last because {cause}")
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
            listings: 0,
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
                is_optimized: false,
                has_first_tier_code: false,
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
        let is_listed = |code: &Compilation| !code.tree.is_empty();
        let had_listing = self.all[index].code.as_ref().is_some_and(is_listed);
        if self.keeps_listings && (had_listing || self.listings < MAX_LISTINGS) {
            self.listings += usize::from(!had_listing);
        } else {
            (code.tree, code.ir, code.assembly) = Default::default();
        }
        self.all[index].code = Some(code);
    }
}

impl History {
    fn record(&mut self, kind: &EventKind, now: Duration) {
        let (key, time) = match kind {
            EventKind::Compiled { time, .. } => ("compiled".into(), *time),
            EventKind::FirstTierCompiled { time, .. } => ("first tier".into(), *time),
            // These come with every new path, and matter only by how often they lead to compiling.
            EventKind::FirstTierLeft { .. } => return,
            EventKind::FirstTierDiscarded { .. } => ("first tier dropped".into(), Duration::ZERO),
            _ => (kind.to_string(), Duration::ZERO),
        };
        match kind {
            EventKind::Compiled { .. } => self.is_optimized = true,
            EventKind::Discarded { .. } => self.is_optimized = false,
            EventKind::FirstTierCompiled { .. } => self.has_first_tier_code = true,
            EventKind::FirstTierDiscarded { .. } => self.has_first_tier_code = false,
            _ => {}
        }
        let is_endless = is_of_first_tier(kind) || matches!(kind, EventKind::Deoptimized { .. });
        if !is_endless || self.marks.len() < MAX_MARKS {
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
        match (self.is_optimized, self.has_first_tier_code) {
            (true, _) => "compiled",
            (false, true) => "in the first tier",
            (false, false) => "interpreted",
        }
    }

    /// Whether the first tier is all that has happened to it.
    pub(super) fn is_only_warm(&self) -> bool {
        self.entries
            .iter()
            .all(|entry| is_of_first_tier(&entry.kind))
    }

    /// How often the first tier has compiled it.
    pub(super) fn first_tier_compilations(&self) -> u64 {
        let is_one = |entry: &&Entry| matches!(entry.kind, EventKind::FirstTierCompiled { .. });
        self.entries
            .iter()
            .find(is_one)
            .map_or(0, |entry| entry.count)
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
