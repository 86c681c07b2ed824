//! One compilation as four panes: source, tree, IR and machine code.
//!
//! A line links to what it was made from, and to the first line made from it. Those that come from
//! one line of source share a class, which a style rule marks when one of them is pointed at.

use super::page::Text;
use perigord::{Location, Source};
use perigord_osr::Compilation;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

/// How many lines of source are shown around each that has a node.
const CONTEXT: usize = 2;

/// How much of a line of source is shown.
const MAX_LINE_BYTES: usize = 300;

/// The heading of each pane, and the letter in the anchors of its lines.
const PANES: [(&str, char); 4] = [
    ("Source", 's'),
    ("Specialised tree", 'n'),
    ("IR", 'i'),
    ("Machine code", 'm'),
];

struct Line {
    text: String,
    /// An index into the pane before.
    made_from: Option<usize>,
}

pub(super) struct Listing {
    /// The index of its history.
    index: usize,
    panes: [Vec<Line>; 4],
    /// The index in the first pane of each line of each source.
    source_lines: HashMap<(usize, usize), usize>,
}

/// Sources may share a name, but not their text.
fn key_of(location: &Location) -> (usize, usize) {
    (location.source.bytes().as_ptr().addr(), location.line())
}

impl Listing {
    pub(super) fn new(index: usize, code: Option<&Compilation>) -> Listing {
        let mut listing = Listing {
            index,
            panes: Default::default(),
            source_lines: HashMap::new(),
        };
        let Some(code) = code else { return listing };
        listing.add_sources(code.tree.iter().filter_map(|node| node.location.as_ref()));
        let nodes = code.tree.iter().map(|node| Line {
            text: node.text.clone(),
            made_from: node
                .location
                .as_ref()
                .and_then(|it| listing.source_line(it)),
        });
        listing.panes[1] = nodes.collect();
        for (pane, lines) in [(2, &code.ir), (3, &code.assembly)] {
            listing.panes[pane].extend(lines.iter().map(|line| Line {
                text: line.text.clone(),
                made_from: line.made_from,
            }));
        }
        listing
    }

    fn add_sources<'a>(&mut self, locations: impl Iterator<Item = &'a Location>) {
        let mut sources = BTreeMap::<(&str, usize), (&Source, BTreeSet<usize>)>::new();
        for location in locations {
            let (source, (text, line)) = (&location.source, key_of(location));
            let (_, lines) = sources
                .entry((source.name(), text))
                .or_insert((source, BTreeSet::new()));
            lines.extend(line.saturating_sub(CONTEXT).max(1)..=line + CONTEXT);
        }
        let pane = &mut self.panes[0];
        let plain = |text| Line {
            text,
            made_from: None,
        };
        if sources.is_empty() {
            pane.push(plain("(no source)".into()));
        }
        for ((name, text), (source, lines)) in sources {
            pane.push(plain(name.into()));
            let mut previous = 0;
            for number in lines {
                let range = source.line_span(number as u32).range();
                if range.start == source.bytes().len() {
                    break;
                }
                if std::mem::replace(&mut previous, number) + 1 != number {
                    pane.push(plain("   ⋮".into()));
                }
                let shown =
                    &source.bytes()[range.start..range.end.min(range.start + MAX_LINE_BYTES)];
                self.source_lines.insert((text, number), pane.len());
                pane.push(plain(format!(
                    "{number:>4}  {}",
                    String::from_utf8_lossy(shown)
                )));
            }
        }
    }

    fn source_line(&self, location: &Location) -> Option<usize> {
        self.source_lines.get(&key_of(location)).copied()
    }

    fn id(&self, pane: usize, line: usize) -> String {
        format!("c{}{}{line}", self.index, PANES[pane].1)
    }

    /// The id of the line of source at `location` if that is shown, or else of the whole section.
    pub(super) fn anchor(&self, location: Option<&Location>) -> String {
        let line = location.and_then(|location| self.source_line(location));
        line.map_or_else(|| format!("c{}", self.index), |line| self.id(0, line))
    }

    fn write_pane(&self, out: &mut fmt::Formatter<'_>, pane: usize) -> fmt::Result {
        let mut first_made = HashMap::new();
        for (index, line) in self.panes.get(pane + 1).into_iter().flatten().enumerate() {
            if let Some(made_from) = line.made_from {
                first_made.entry(made_from).or_insert(index);
            }
        }
        writeln!(out, "<div><h4>{}</h4><div class=\"pane\">", PANES[pane].0)?;
        for (index, line) in self.panes[pane].iter().enumerate() {
            write!(out, "<p id=\"{}\"", self.id(pane, index))?;
            let step_back = |index: usize, pane: usize| self.panes[pane][index].made_from;
            if let Some(source_line) = (1..=pane).rev().try_fold(index, step_back) {
                write!(out, " class=\"l{source_line}\"")?;
            }
            out.write_str(">")?;
            let back = line.made_from.map(|line| self.id(pane - 1, line));
            let forward = first_made.get(&index).map(|&line| self.id(pane + 1, line));
            for (target, arrow) in [(back, '‹'), (forward, '›')] {
                match target {
                    Some(target) => write!(out, "<a href=\"#{target}\">{arrow}</a>")?,
                    None => out.write_str("<b></b>")?,
                }
            }
            writeln!(out, "{}</p>", Text(&line.text))?;
        }
        writeln!(out, "</div></div>")
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.panes[1].is_empty() {
            return Ok(());
        }
        out.write_str("<style>")?;
        let lines: BTreeSet<_> = self.panes[1].iter().filter_map(|it| it.made_from).collect();
        for line in lines {
            let section = self.index;
            write!(
                out,
                "#c{section}:has(.l{line}:is(:hover,:target)) .l{line}{{background:var(--related)}}"
            )?;
        }
        writeln!(out, "</style><div class=\"panes\">")?;
        (0..PANES.len()).try_for_each(|pane| self.write_pane(out, pane))?;
        out.write_str("</div>")
    }
}
