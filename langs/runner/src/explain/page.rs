//! The report as one HTML page, with no script and nothing to fetch.
//!
//! Invariant: whatever is not written here as a literal or a number goes through [`Text`].

use super::findings::Finding;
use super::history::{History, MAX_LISTINGS};
use super::listing::Listing;
use perigord::Location;
use perigord_osr::EventKind;
use std::fmt::{self, Display, Write};
use std::time::Duration;

const HEAD: &str = concat!(
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<title>What the compiler did</title>\n<style>\n",
    include_str!("page.css"),
    "</style>\n<h1>What the compiler did</h1>\n",
);

/// Displays as text, in an element or in a quoted attribute.
pub(super) struct Text<T>(pub(super) T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .to_string()
            .chars()
            .try_for_each(|character| match character {
                '&' | '<' | '>' | '"' | '\'' => write!(out, "&#{};", u32::from(character)),
                _ if character.is_control() && character != '\t' => out.write_char(' '),
                _ => out.write_char(character),
            })
    }
}

pub(super) struct Page<'a> {
    pub(super) histories: &'a [History],
    pub(super) findings: &'a [Finding],
    pub(super) duration: Duration,
}

impl Display for Page<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(HEAD)?;
        if self.histories.is_empty() {
            return writeln!(
                out,
                "<p>Nothing was compiled: all ran in the interpreter.</p>"
            );
        }
        let listings = self.histories.iter().enumerate();
        let listings = listings.map(|(index, history)| Listing::new(index, history.code.as_ref()));
        let listings: Vec<_> = listings.collect();
        self.write_findings(out, &listings)?;
        self.write_timeline(out)?;
        writeln!(out, "<h2>Functions and loops</h2>")?;
        writeln!(
            out,
            "<p class=\"note\">Each shows its last code. Point at a line to mark all that comes from the \
             same line of source; ‹ and › go to its counterpart in the next pane.</p>"
        )?;
        for (index, history) in self.histories.iter().enumerate() {
            write_history(out, index, history, &listings[index])?;
        }
        Ok(())
    }
}

impl Page<'_> {
    fn write_findings(&self, out: &mut fmt::Formatter<'_>, listings: &[Listing]) -> fmt::Result {
        writeln!(out, "<h2>Findings</h2>")?;
        if self.findings.is_empty() {
            return writeln!(out, "<p>Nothing stands out.</p>");
        }
        for group in self
            .findings
            .chunk_by(|first, second| first.problem == second.problem)
        {
            let problem = group[0].problem;
            writeln!(
                out,
                "<div class=\"finding\"><h3>{}</h3><ul>",
                problem.heading()
            )?;
            for finding in group {
                let anchor = listings[finding.history].anchor(finding.location.as_ref());
                writeln!(
                    out,
                    "<li><a href=\"#{anchor}\">{}</a>",
                    Text(&finding.cause)
                )?;
            }
            writeln!(out, "</ul><p>{}</p></div>", Text(problem.advice()))?;
        }
        Ok(())
    }

    fn write_timeline(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "<h2>Timeline</h2><p class=\"legend\"><i class=\"compiling\"></i>compiling \
             <i class=\"first\"></i>first tier <i class=\"valid\"></i>optimised <i class=\"exit\"></i>deoptimised \
             <i class=\"discard\"></i>discarded or given up</p><div class=\"timeline\">"
        )?;
        for (index, history) in self.histories.iter().enumerate() {
            write!(
                out,
                "<a href=\"#c{index}\">{}</a><div>",
                Text(&history.title)
            )?;
            self.write_lane(out, history)?;
            writeln!(out, "</div>")?;
        }
        let milliseconds = self.duration.as_secs_f64() * 1e3;
        writeln!(
            out,
            "<span></span><p><span>0</span><span>{milliseconds:.0} ms</span></p></div>"
        )
    }

    fn write_lane(&self, out: &mut fmt::Formatter<'_>, history: &History) -> fmt::Result {
        let mut mark = |class: &str, from: Duration, to: Duration, title: &dyn Display| {
            let [left, width] = [from, to.saturating_sub(from)]
                .map(|it| 100.0 * it.div_duration_f64(self.duration));
            let style = format!("left:{left:.2}%;width:{width:.2}%");
            write!(
                out,
                "<i class=\"{class}\" style=\"{style}\" title=\"{}\"></i>",
                Text(title)
            )
        };
        for (index, (at, kind)) in history.marks.iter().enumerate() {
            match kind {
                EventKind::Compiled { time, .. } => {
                    let mut later = history.marks[index..].iter();
                    let discard =
                        later.find(|(_, kind)| matches!(kind, EventKind::Discarded { .. }));
                    mark("valid", *at, discard.map_or(self.duration, |it| it.0), kind)?;
                    mark("compiling", at.saturating_sub(*time), *at, kind)?;
                }
                EventKind::FirstTierCompiled { .. } => {
                    let mut later = history.marks[index..].iter();
                    let discard = later
                        .find(|(_, kind)| matches!(kind, EventKind::FirstTierDiscarded { .. }));
                    mark("first", *at, discard.map_or(self.duration, |it| it.0), kind)?;
                }
                EventKind::Deoptimized { .. } => mark("exit", *at, *at, kind)?,
                EventKind::Discarded { .. }
                | EventKind::BailedOut { .. }
                | EventKind::Capped { .. } => {
                    mark("discard", *at, *at, kind)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn write_history(
    out: &mut fmt::Formatter<'_>,
    index: usize,
    history: &History,
    listing: &Listing,
) -> fmt::Result {
    let (title, state) = (Text(&history.title), history.state());
    let class = state.replace(' ', "-");
    writeln!(
        out,
        "<section id=\"c{index}\"><h3>{title} <small class=\"{class}\">ended {state}</small></h3><ul>"
    )?;
    let mut item = |text: &dyn Display, location: Option<&Location>| match location {
        Some(_) => writeln!(
            out,
            "<li><a href=\"#{}\">{}</a>",
            listing.anchor(location),
            Text(text)
        ),
        None => writeln!(out, "<li>{}", Text(text)),
    };
    for entry in &history.entries {
        let place = match &entry.kind {
            EventKind::Deoptimized { place, .. } => place.as_ref(),
            _ => None,
        };
        item(&entry.describe(), place.and_then(|it| it.location.as_ref()))?;
    }
    if history.omitted > 0 {
        item(&format_args!("and {} more events", history.omitted), None)?;
    }
    if let Some(inlining) = history.inlining() {
        item(&inlining, None)?;
    }
    for leftover in history.code.iter().flat_map(|code| &code.leftovers) {
        item(
            &format_args!("left: {leftover}"),
            leftover.place.location.as_ref(),
        )?;
    }
    if history
        .code
        .as_ref()
        .is_some_and(|code| code.tree.is_empty())
    {
        item(
            &format_args!("code is shown for the first {MAX_LISTINGS} alone"),
            None,
        )?;
    }
    writeln!(out, "</ul>{listing}</section>")
}
