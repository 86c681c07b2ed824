//! The compiler's events, gathered by function and loop.
//!
//! Invariant: what is kept of one function or loop is bounded, however long the program runs.

use perigord::Location;
use perigord_osr::{ChangedCell, Compilation, DiscardReason, Event, EventKind, Subject};
use std::collections::{HashMap, VecDeque};
use std::mem::Discriminant;
use std::time::{Duration, Instant};

/// How many different events are kept for one function or loop.
const MAX_ENTRIES: usize = 40;

/// How many of its events get a mark on the timeline. Deoptimisations stop at half of that.
const MAX_MARKS: usize = 100;

/// For how many of the latest functions and loops the code is kept, from which the page takes the
/// hottest. Each holds its graph, which is up to a few megabytes.
const MAX_LISTINGS: usize = 300;

/// How many of the cells whose change discarded one function's or loop's code are told apart.
const MAX_CELLS: usize = 64;

pub(super) struct Histories {
    /// In the order of their first events.
    pub(super) all: Vec<History>,
    indexes: HashMap<Subject, usize>,
    /// How many have had each name, which the copies of a function share.
    names: HashMap<String, usize>,
    started: Instant,
    keeps_listings: bool,
    /// Those that have one, oldest first.
    listed: VecDeque<usize>,
}

/// The best code that something has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Interpreted,
    FirstTier,
    Optimized,
}

impl Stage {
    pub(super) fn name(self) -> &'static str {
        match self {
            Stage::Interpreted => "interpreted",
            Stage::FirstTier => "first tier",
            Stage::Optimized => "optimised",
        }
    }

    /// What follows "ended".
    pub(super) fn phrase(self) -> &'static str {
        match self {
            Stage::FirstTier => "in the first tier",
            _ => self.name(),
        }
    }
}

/// The discards of one tier's code that have one sort of reason.
pub(super) struct Discards {
    pub(super) stage: Stage,
    pub(super) count: u64,
    /// For changes, how often each cell was the one.
    pub(super) by_cell: HashMap<usize, u64>,
    /// The latest, or for changes that of the cell which changed most often.
    pub(super) reason: DiscardReason,
    pub(super) cause: String,
    /// The latest that is known of where that happened.
    pub(super) location: Option<Location>,
}

/// Equal for the reasons that get the same advice.
fn sort_of(reason: &DiscardReason) -> (Discriminant<DiscardReason>, Option<ChangedCell>) {
    let cell = match reason {
        DiscardReason::Changed(change) => Some(change.cell),
        _ => None,
    };
    (std::mem::discriminant(reason), cell)
}

impl Discards {
    /// How often the cell of [`Discards::reason`] has changed.
    pub(super) fn repeats(&self) -> u64 {
        self.by_cell.values().copied().max().unwrap_or(0)
    }

    fn add(&mut self, reason: &DiscardReason, cause: &str) {
        self.count += 1;
        if let DiscardReason::Changed(change) = reason {
            let (most, has_room) = (self.repeats(), self.by_cell.len() < MAX_CELLS);
            let count = self.by_cell.get(&change.address).map_or(1, |it| it + 1);
            if count > 1 || has_room {
                self.by_cell.insert(change.address, count);
            }
            if count < most {
                return;
            }
        }
        (self.reason, self.cause) = (reason.clone(), cause.into());
        self.location = location_of(reason).cloned().or(self.location.take());
    }
}

/// Where the change or the failed guard is that has discarded code.
fn location_of(reason: &DiscardReason) -> Option<&Location> {
    match reason {
        DiscardReason::Changed(change) => change.location.as_ref(),
        DiscardReason::FailedSpeculation(Some(place)) => place.location.as_ref(),
        _ => None,
    }
}

/// The end of optimised code.
pub(super) struct Loss {
    pub(super) at: Duration,
    pub(super) location: Option<Location>,
    /// Where it is counted in [`History::discards`].
    discards: usize,
}

pub(super) struct History {
    /// If it has had optimised code, and has none now.
    pub(super) loss: Option<Loss>,
    pub(super) subject: Subject,
    /// The subject, or the function of that loop.
    pub(super) function: Subject,
    pub(super) discards: Vec<Discards>,
    /// The subject's name and position, numbered if another has the same.
    pub(super) title: String,
    pub(super) entries: Vec<Entry>,
    /// How many events found no room among the entries.
    pub(super) omitted: u64,
    /// Events with the time at which they ended, for the timeline.
    pub(super) marks: Vec<(Duration, EventKind)>,
    /// When the first event came for which those had no room.
    pub(super) first_unmarked: Option<Duration>,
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
            listed: VecDeque::new(),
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
                subject: subject.clone(),
                function: subject.clone(),
                discards: Vec::new(),
                loss: None,
                title,
                entries: Vec::new(),
                omitted: 0,
                marks: Vec::new(),
                first_unmarked: None,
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
        if !self.keeps_listings {
            code.drop_listings();
        }
        self.listed.retain(|&other| other != index);
        self.listed.push_back(index);
        if self.listed.len() > MAX_LISTINGS
            && let Some(oldest) = self.listed.pop_front()
            && let Some(code) = &mut self.all[oldest].code
        {
            code.drop_listings();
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
        self.follow(kind, now);
        let is_exit = matches!(kind, EventKind::Deoptimized { .. });
        if self.marks.len() >= MAX_MARKS {
            self.first_unmarked.get_or_insert(now);
        } else if !is_exit || self.marks.len() < MAX_MARKS / 2 {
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

    fn follow(&mut self, kind: &EventKind, now: Duration) {
        if let EventKind::Compiled { function, .. }
        | EventKind::BailedOut { function, .. }
        | EventKind::FirstTierCompiled { function, .. }
        | EventKind::FirstTierBailedOut { function, .. } = kind
        {
            self.function.clone_from(function);
        }
        match kind {
            EventKind::Compiled { .. } => (self.is_optimized, self.loss) = (true, None),
            EventKind::FirstTierCompiled { .. } => self.has_first_tier_code = true,
            EventKind::Discarded { reason, cause, .. } => {
                let discards = self.count_discard(Stage::Optimized, reason, cause);
                if std::mem::take(&mut self.is_optimized) {
                    let location = location_of(reason).cloned();
                    self.loss = Some(Loss {
                        at: now,
                        location,
                        discards,
                    });
                }
            }
            // An activation that leaves discarded code was in the call that has discarded it.
            EventKind::Deoptimized {
                place: Some(place), ..
            } => {
                if let Some(loss @ Loss { location: None, .. }) = &mut self.loss {
                    loss.location.clone_from(&place.location);
                    (self.discards[loss.discards].location).clone_from(&place.location);
                }
            }
            EventKind::FirstTierDiscarded { reason, cause, .. } => {
                self.has_first_tier_code = false;
                self.count_discard(Stage::FirstTier, reason, cause);
            }
            _ => {}
        }
    }

    /// Gives the index at which it is counted.
    fn count_discard(&mut self, stage: Stage, reason: &DiscardReason, cause: &str) -> usize {
        let is_alike = |it: &Discards| it.stage == stage && sort_of(&it.reason) == sort_of(reason);
        let index = self.discards.iter().position(is_alike).unwrap_or_else(|| {
            self.discards.push(Discards {
                stage,
                count: 0,
                by_cell: HashMap::new(),
                reason: reason.clone(),
                cause: cause.into(),
                location: None,
            });
            self.discards.len() - 1
        });
        self.discards[index].add(reason, cause);
        index
    }

    pub(super) fn stage(&self) -> Stage {
        match (self.is_optimized, self.has_first_tier_code) {
            (true, _) => Stage::Optimized,
            (false, true) => Stage::FirstTier,
            (false, false) => Stage::Interpreted,
        }
    }

    /// The entry that has come most often, of those that are wanted.
    pub(super) fn commonest(&self, is_wanted: fn(&EventKind) -> bool) -> Option<&Entry> {
        let entries = self.entries.iter().filter(|it| is_wanted(&it.kind));
        entries.max_by_key(|entry| entry.count)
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

    /// Its events, and what its last code inlines, a line for each.
    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.entries.iter().map(Entry::describe).collect();
        lines.extend((self.omitted > 0).then(|| format!("and {} more events", self.omitted)));
        let inlined = self.code.iter().flat_map(|code| &code.inlined);
        lines.extend(inlined.map(|(callee, calls)| match calls {
            1 => format!("inlined: {callee}"),
            _ => format!("inlined: {callee} at {calls} calls"),
        }));
        lines
    }
}
