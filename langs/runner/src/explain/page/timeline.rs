//! When the hottest functions and their loops had code, and when they lost it.

use super::markup::{Room, Text, omission};
use super::sections::Sections;
use crate::explain::history::History;
use crate::explain::{Report, fit};
use perigord_osr::EventKind;
use std::fmt::Write;
use std::time::Duration;

pub(super) const BYTES: usize = 250_000;

/// How many lanes there are, and how many of them one function's copies and loops may take.
const LANES: usize = 40;
const LANES_OF_FUNCTION: usize = 3;

/// How much of an event is shown when its mark is pointed at.
const TITLE_COLUMNS: usize = 160;

pub(super) fn write(page: &mut String, report: &Report, sections: &Sections) {
    if report.histories.is_empty() {
        return;
    }
    let functions = report.functions.iter().enumerate();
    let lanes = functions.flat_map(|(index, function)| {
        let histories = function.histories.iter().take(LANES_OF_FUNCTION);
        histories.map(move |&history| {
            let history = &report.histories[history];
            let name = sections.link(index, &history.title);
            format!(
                "<span>{name}</span><div>{}</div>\n",
                lane(history, report.duration)
            )
        })
    });
    let (lanes, shown) = Room(BYTES).fill(lanes.take(LANES));
    _ = writeln!(
        page,
        "<h2>Timeline</h2><p class=\"legend\"><i class=\"compiling\"></i>compiling \
         <i class=\"first\"></i>first tier <i class=\"valid\"></i>optimised <i class=\"exit\"></i>deoptimised \
         <i class=\"discard\"></i>discarded or given up</p><div class=\"timeline\">\n{lanes}\
         <span></span><p><span>0</span><span>{} ms</span></p></div>{}",
        report.duration.as_millis(),
        omission(shown, report.histories.len(), "Functions and loops")
    );
}

fn lane(history: &History, duration: Duration) -> String {
    let mut html = String::new();
    let mut mark = |class: &str, from: Duration, to: Duration, event: &EventKind| {
        let [left, width] =
            [from, to.saturating_sub(from)].map(|it| 100.0 * it.div_duration_f64(duration));
        let title = Text(fit::start(&event.to_string(), TITLE_COLUMNS));
        _ = write!(
            html,
            "<i class=\"{class}\" style=\"left:{left:.2}%;width:{width:.2}%\" title=\"{title}\"></i>"
        );
    };
    for (index, (at, kind)) in history.marks.iter().enumerate() {
        // Where the marks have run out, it is not known how long the code has lived.
        let until = |is_end: fn(&EventKind) -> bool| {
            let end = history.marks[index..].iter().find(|(_, kind)| is_end(kind));
            let last = history.first_unmarked.map_or(duration, |it| it.max(*at));
            end.map_or(last, |(at, _)| *at)
        };
        match kind {
            EventKind::Compiled { time, .. } => {
                let end = until(|kind| matches!(kind, EventKind::Discarded { .. }));
                mark("valid", *at, end, kind);
                mark("compiling", at.saturating_sub(*time), *at, kind);
            }
            EventKind::FirstTierCompiled { .. } => {
                let end = until(|kind| matches!(kind, EventKind::FirstTierDiscarded { .. }));
                mark("first", *at, end, kind);
            }
            EventKind::Deoptimized { .. } => mark("exit", *at, *at, kind),
            EventKind::Discarded { .. }
            | EventKind::BailedOut { .. }
            | EventKind::Capped { .. } => {
                mark("discard", *at, *at, kind);
            }
            _ => {}
        }
    }
    if let Some(at) = history.first_unmarked {
        let left = 100.0 * at.div_duration_f64(duration);
        _ = write!(html, "<em style=\"left:{left:.2}%\">more events</em>");
    }
    html
}
