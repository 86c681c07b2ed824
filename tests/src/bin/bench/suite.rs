//! What there is to measure.

use crate::Result;
use crate::peers::Peer;
use crate::real::table::{self, RealProgram};
use crate::sweep::{self, Script};
use perigord_tests::benchmarks::{self, Case, Program};
use std::path::{Path, PathBuf};

/// A group of benchmarks with one baseline and one geometric mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Set {
    Sl,
    Lua,
    Awfy,
    /// Short runs of real Lua libraries, of which the whole process counts.
    Libraries,
    /// Programs that do nothing.
    Startup,
    /// One synchronous compilation, of a function in three sizes.
    Compilation,
    /// Real programs: whole applications.
    Applications,
    /// Real programs: small benchmarks.
    Kernels,
    /// Each library function and each construct of Lua.
    Sweep,
    /// Lua programs that were once slow.
    Cliffs,
}

impl Set {
    pub(crate) const ALL: [Set; 10] = [
        Set::Sl,
        Set::Lua,
        Set::Awfy,
        Set::Libraries,
        Set::Startup,
        Set::Compilation,
        Set::Applications,
        Set::Kernels,
        Set::Sweep,
        Set::Cliffs,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Set::Sl => "sl",
            Set::Lua => "lua",
            Set::Awfy => "awfy",
            Set::Libraries => "libraries",
            Set::Startup => "startup",
            Set::Compilation => "compilation",
            Set::Applications => "applications",
            Set::Kernels => "kernels",
            Set::Sweep => "sweep",
            Set::Cliffs => "cliffs",
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Set::Sl => "SimpleLanguage",
            Set::Lua => "Lua",
            Set::Awfy => "Are We Fast Yet, in Lua",
            Set::Libraries => "Lua libraries, from a cold start",
            Set::Startup => "Start-up",
            Set::Compilation => "One compilation",
            Set::Applications => "Applications",
            Set::Kernels => "Kernels",
            Set::Sweep => "The sweep",
            Set::Cliffs => "Cliffs",
        }
    }

    /// Whether its programs are rows of the table of real programs.
    pub(crate) fn is_real(self) -> bool {
        matches!(self, Set::Applications | Set::Kernels)
    }

    /// Whether its programs look for slow spots.
    pub(crate) fn is_sweep(self) -> bool {
        matches!(self, Set::Sweep | Set::Cliffs)
    }

    /// Whether its programs run as they are, under `perigord-lua`, and must print what `lua5.4` prints.
    pub(crate) fn is_checked_by_output(self) -> bool {
        self.is_real() || self.is_sweep()
    }

    /// Whether a process runs many rounds, and not just one.
    pub(crate) fn has_peak(self) -> bool {
        matches!(self, Set::Sl | Set::Lua | Set::Awfy)
    }

    /// Whether whole processes can be compared. An interpreter or the first tier takes seconds over one
    /// round of Are We Fast Yet and is warm by the second, so it runs just two.
    pub(crate) fn has_equal_rounds(self) -> bool {
        self != Set::Awfy
    }
}

pub(crate) enum Text {
    Sl(Program),
    Lua(&'static str),
    /// The checkout. Its harness checks the results.
    Awfy(PathBuf),
    Real(RealProgram),
    Script(Script),
}

pub(crate) struct Benchmark {
    pub(crate) set: Set,
    pub(crate) name: String,
    pub(crate) text: Text,
    full: Case,
    pub(crate) small: Case,
}

/// What one process does.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) case: Case,
    pub(crate) rounds: u32,
}

impl Benchmark {
    pub(crate) fn full_name(&self) -> String {
        format!("{}/{}", self.set.name(), self.name)
    }

    /// Whether its full name holds one of `filters`, in any case. Without filters, it is chosen.
    pub(crate) fn is_chosen(&self, filters: &[String]) -> bool {
        let name = self.full_name().to_lowercase();
        let is_in_name = |part: &String| name.contains(&part.to_lowercase());
        filters.is_empty() || filters.iter().any(is_in_name)
    }

    pub(crate) fn full_work(&self, peer: Peer, rounds: u32) -> Work {
        let rounds = match peer {
            _ if !self.set.has_peak() => 1,
            Peer::Lua | Peer::NoJit | Peer::FirstTier if !self.set.has_equal_rounds() => {
                rounds.min(2)
            }
            _ => rounds,
        };
        Work {
            case: self.full,
            rounds,
        }
    }

    fn ours(set: Set, program: &Program) -> Benchmark {
        Benchmark {
            set,
            name: program.name.into(),
            text: match program.twin {
                Some(_) => Text::Sl(*program),
                None => Text::Lua(program.source),
            },
            full: program.full,
            small: program.small,
        }
    }
}

const IDLE: Case = Case { size: 1, result: 1 };

/// For a program that has its own size, and whose whole output is its result.
const NO_CASE: Case = Case { size: 0, result: 0 };

const STARTUP: [Program; 2] = [
    Program {
        name: "sl",
        source: "function benchmark(size) { return size; }",
        twin: Some(""),
        full: IDLE,
        small: IDLE,
    },
    Program {
        name: "lua",
        source: "function benchmark(size) return size end",
        twin: None,
        full: IDLE,
        small: IDLE,
    },
];

const fn compilation(name: &'static str, size: i64, result: i64) -> Program {
    Program {
        name,
        source: include_str!("../../../benchmarks/sl/compilation.sl"),
        twin: Some(""),
        full: Case { size, result },
        small: Case { size, result },
    }
}

const COMPILATIONS: [Program; 3] = [
    compilation("21_nodes", 3, -12_582),
    compilation("183_nodes", 30, -962_550),
    compilation("1803_nodes", 300, -81_270_000),
];

/// The Lua program that `lua5.4` starts, where Perigord starts either language.
pub(crate) const IDLE_LUA: &str = STARTUP[1].source;

pub(crate) fn all(awfy: Option<&Path>, checkouts: Option<&Path>) -> Result<Vec<Benchmark>> {
    let ours = [
        (Set::Sl, benchmarks::SL),
        (Set::Lua, benchmarks::LUA),
        (Set::Libraries, benchmarks::LIBRARIES),
        (Set::Startup, &STARTUP[..]),
        (Set::Compilation, &COMPILATIONS[..]),
    ];
    let mut all = Vec::new();
    for (set, programs) in ours {
        all.extend(programs.iter().map(|program| Benchmark::ours(set, program)));
    }
    let scripts = sweep::scripts().into_iter();
    all.extend(scripts.map(|(set, name, script)| Benchmark {
        set,
        name,
        text: Text::Script(script),
        full: NO_CASE,
        small: NO_CASE,
    }));
    if let Some(checkout) = awfy {
        all.extend(are_we_fast_yet(checkout)?);
    }
    if let Some(checkouts) = checkouts {
        all.extend(real_programs(checkouts)?);
    }
    Ok(all)
}

fn real_programs(checkouts: &Path) -> Result<Vec<Benchmark>> {
    let unreadable = |error| format!("cannot read {}: {error}", checkouts.display());
    let checkouts = checkouts.canonicalize().map_err(unreadable)?;
    let benchmark = |program: RealProgram| Benchmark {
        set: program.set,
        name: program.name.clone(),
        text: Text::Real(program),
        full: NO_CASE,
        small: NO_CASE,
    };
    Ok(table::programs(&checkouts)?
        .into_iter()
        .map(benchmark)
        .collect())
}

fn are_we_fast_yet(checkout: &Path) -> Result<Vec<Benchmark>> {
    let path = checkout.join("rebench.conf");
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    let sizes = inner_sizes(&std::fs::read_to_string(&path).map_err(unreadable)?);
    if sizes.is_empty() {
        return Err(format!("{} lists no benchmarks", path.display()));
    }
    let checkout = checkout.canonicalize().map_err(unreadable)?;
    let benchmark = |(name, size)| Benchmark {
        set: Set::Awfy,
        name,
        text: Text::Awfy(checkout.clone()),
        full: Case { size, result: 0 },
        small: Case { size, result: 0 },
    };
    Ok(sizes.into_iter().map(benchmark).collect())
}

/// Each `- Name:` that `extra_args: size` follows, the first time that the name occurs.
fn inner_sizes(configuration: &str) -> Vec<(String, i64)> {
    let lines: Vec<_> = configuration.lines().map(str::trim).collect();
    let entry = |pair: &[&str]| {
        let name = pair[0].strip_prefix("- ")?.strip_suffix(':')?;
        let size = pair[1].strip_prefix("extra_args:")?.trim().parse().ok()?;
        (name.chars().all(char::is_alphanumeric)).then(|| (name.to_owned(), size))
    };
    let mut sizes: Vec<(String, i64)> = Vec::new();
    for (name, size) in lines.windows(2).filter_map(entry) {
        if sizes.iter().all(|(other, _)| *other != name) {
            sizes.push((name, size));
        }
    }
    sizes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_chooses_by_name_or_by_kind() {
        let all = all(None, Some(Path::new("."))).unwrap();
        let chosen = |filter: &str| -> Vec<_> {
            let chosen = all.iter().filter(|it| it.is_chosen(&[filter.into()]));
            chosen.map(Benchmark::full_name).collect()
        };
        assert_eq!(chosen("applications/").len(), 8);
        assert_eq!(chosen("kernels/").len(), 41);
        assert_eq!(chosen("cliffs/").len(), 13);
        assert_eq!(chosen("sweep/string.rep@").len(), 2);
        assert_eq!(chosen("Teal"), ["applications/teal"]);
        assert_eq!(chosen("kernels/json"), ["kernels/json"]);
    }

    #[test]
    fn sizes_come_from_the_first_list() {
        let text = "list:\r\n  - One:\r\n    extra_args: 12\r\n  - Two:\n    other: 3\n  - One:\n    extra_args: 4";
        assert_eq!(inner_sizes(text), [("One".to_owned(), 12)]);
    }
}
