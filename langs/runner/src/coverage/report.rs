//! Counts as text: an LCOV trace file, and a summary for people.

use super::FileCounts;
use crate::output::one_line;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::Path;
use std::rc::Rc;

/// How many runs of lines that never ran the summary lists for a file.
const MOST_GAPS: usize = 6;

type Files = BTreeMap<Rc<Path>, FileCounts>;

/// How many of some lines or functions have run.
#[derive(Clone, Copy, Default)]
struct Share {
    hit: usize,
    found: usize,
}

impl Share {
    fn of(counts: impl Iterator<Item = u64>) -> Share {
        counts.fold(Share::default(), |share, count| {
            share.plus(Share {
                hit: usize::from(count > 0),
                found: 1,
            })
        })
    }

    fn plus(self, other: Share) -> Share {
        let (hit, found) = (self.hit + other.hit, self.found + other.found);
        Share { hit, found }
    }

    /// The percentage is rounded down, so that 100 means all.
    fn describe(self) -> String {
        match (1000 * self.hit).checked_div(self.found) {
            Some(permille) => format!(
                "{}/{} {:5.1}%",
                self.hit,
                self.found,
                permille as f64 / 10.0
            ),
            None => "-".into(),
        }
    }
}

impl FileCounts {
    /// A line has run as often as the statement on it that has run most.
    fn lines(&self) -> BTreeMap<usize, u64> {
        let mut lines = BTreeMap::new();
        for (position, count) in &self.statements {
            let most = lines.entry(position.line).or_default();
            *most = count.get().max(*most);
        }
        lines
    }

    fn function_share(&self) -> Share {
        Share::of(self.functions.values().map(|(_, count)| count.get()))
    }

    /// The line, name and count of each function. LCOV knows a function by its name, which ends at a
    /// comma. So one that is not alone with its name also gets its line, and if need be its offset.
    fn named_functions(&self) -> Vec<(usize, String, u64)> {
        let plain = |name: &String| one_line(name).replace(',', " ");
        let mut names = Vec::from_iter(self.functions.values().map(|(name, _)| plain(name)));
        for is_second_try in [false, true] {
            let mut uses = HashMap::<String, u32>::new();
            names
                .iter()
                .for_each(|name| *uses.entry(name.clone()).or_default() += 1);
            for (name, position) in names.iter_mut().zip(self.functions.keys()) {
                if uses[name] > 1 {
                    _ = write!(
                        name,
                        ":{}",
                        if is_second_try {
                            position.offset as usize
                        } else {
                            position.line
                        }
                    );
                }
            }
        }
        let functions = self.functions.iter().zip(names);
        Vec::from_iter(functions.map(|((at, (_, count)), name)| (at.line, name, count.get())))
    }
}

pub(super) fn lcov(files: &Files) -> String {
    let mut text = String::new();
    for (path, file) in files {
        let (functions, lines) = (file.named_functions(), file.lines());
        _ = writeln!(text, "TN:\nSF:{}", one_line(path.display()));
        for (line, name, _) in &functions {
            _ = writeln!(text, "FN:{line},{name}");
        }
        for (_, name, count) in &functions {
            _ = writeln!(text, "FNDA:{count},{name}");
        }
        let Share { hit, found } = file.function_share();
        _ = writeln!(text, "FNF:{found}\nFNH:{hit}");
        for (line, count) in &lines {
            _ = writeln!(text, "DA:{line},{count}");
        }
        let Share { hit, found } = Share::of(lines.into_values());
        _ = writeln!(text, "LF:{found}\nLH:{hit}\nend_of_record");
    }
    text
}

/// The first few runs of lines that never ran, such as `3-7 12`.
fn gaps(lines: &BTreeMap<usize, u64>) -> String {
    let lines = Vec::from_iter(lines);
    let runs = lines.chunk_by(|first, second| (*first.1 == 0) == (*second.1 == 0));
    let mut gaps = Vec::from_iter(runs.filter(|run| *run[0].1 == 0).map(|run| match run {
        [(first, _), .., (last, _)] => format!("{first}-{last}"),
        _ => run[0].0.to_string(),
    }));
    if gaps.len() > MOST_GAPS {
        gaps.splice(MOST_GAPS.., ["...".into()]);
    }
    gaps.join(" ")
}

pub(super) fn summary(files: &Files) -> String {
    if files.is_empty() {
        return "No coverage: no statement was loaded from a file.\n".into();
    }
    let folder = std::env::current_dir()
        .and_then(dunce::canonicalize)
        .unwrap_or_default();
    let mut rows = vec![["File", "Lines", "Functions", "Lines that never ran"].map(String::from)];
    let (mut all_lines, mut all_functions) = (Share::default(), Share::default());
    for (path, file) in files {
        let (counts, functions) = (file.lines(), file.function_share());
        let lines = Share::of(counts.values().copied());
        let name = one_line(path.strip_prefix(&folder).unwrap_or(path).display());
        rows.push([name, lines.describe(), functions.describe(), gaps(&counts)]);
        (all_lines, all_functions) = (all_lines.plus(lines), all_functions.plus(functions));
    }
    rows.push([
        "Total".into(),
        all_lines.describe(),
        all_functions.describe(),
        String::new(),
    ]);
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let [first, second, third] = [0, 1, 2].map(width);
    String::from_iter(rows.iter().map(|[name, lines, functions, gaps]| {
        let row = format!("{name:first$}  {lines:>second$}  {functions:>third$}  {gaps}");
        format!("{}\n", row.trim_end())
    }))
}
