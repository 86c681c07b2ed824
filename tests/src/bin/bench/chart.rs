//! Charts, as SVG. Axes of ratios and times are logarithmic.

use crate::measure::Sample;
use crate::peers::Peer;
use crate::report::{self, PEAK, Row, Spread};
use crate::suite::Set;
use std::fmt::Write;
use std::ops::Range;

const WIDTH: f64 = 760.0;
/// Where the plot lies from left to right.
const PLOT: Range<f64> = 130.0..WIDTH - 50.0;
/// The room above the plot, for the title and the legend.
const TOP: f64 = 64.0;
const BAR: f64 = 11.0;

/// Told apart by most colour-blind readers too.
fn colour(peer: Peer) -> &'static str {
    match peer {
        Peer::Perigord => "#0072b2",
        Peer::NoJit => "#56b4e9",
        Peer::FirstTier => "#d55e00",
        Peer::NoGraphCache => "#cc79a7",
        Peer::Rustc | Peer::Lua => "#777777",
        Peer::Luajit => "#e69f00",
        Peer::Node => "#009e73",
    }
}

/// Maps values to coordinates. Its ends are powers of two or ten around the data.
struct Axis {
    base: f64,
    exponents: Range<i32>,
    coordinates: Range<f64>,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>, base: f64, coordinates: Range<f64>) -> Axis {
        let logarithms = values
            .filter(|value| *value > 0.0)
            .map(|value| value.log(base));
        let (least, most) = logarithms.fold((f64::MAX, f64::MIN), |(least, most), value| {
            (least.min(value), most.max(value))
        });
        let start = least.min(most).max(-30.0).floor() as i32;
        Axis {
            base,
            exponents: start..(most.ceil() as i32).max(start + 1),
            coordinates,
        }
    }

    fn at(&self, value: f64) -> f64 {
        let Range { start, end } = self.exponents;
        let share = (value.log(self.base) - f64::from(start)) / f64::from(end - start);
        let Range { start, end } = self.coordinates;
        start + share.clamp(0.0, 1.0) * (end - start)
    }

    /// The coordinate and the label of each grid line.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (self.exponents.start..=self.exponents.end).map(|exponent| {
            let label = match (exponent < 0, self.base == 2.0) {
                (true, true) => format!("1/{}", self.base.powi(-exponent)),
                _ => format!(
                    "{:.*}",
                    (-exponent).max(0) as usize,
                    self.base.powi(exponent)
                ),
            };
            (self.at(self.base.powi(exponent)), label)
        })
    }
}

struct Svg(String);

impl Svg {
    fn new(height: f64, title: &str, peers: &[Peer]) -> Svg {
        let mut svg = Svg(format!(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' width='{WIDTH}' \
             font-family='sans-serif' font-size='11'>\n\
             <rect width='100%' height='100%' fill='white'/>\n\
             <text x='16' y='24' font-size='14' font-weight='bold'>{title}</text>\n"
        ));
        for (index, &peer) in peers.iter().enumerate() {
            let x = PLOT.start + 110.0 * index as f64;
            svg.bar(x..x + BAR, 38.0, peer);
            svg.text(x + BAR + 5.0, 47.0, "start", &peer.to_string());
        }
        svg
    }

    fn text(&mut self, x: f64, y: f64, anchor: &str, text: &str) {
        _ = writeln!(
            self.0,
            "<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{text}</text>"
        );
    }

    fn line(&mut self, points: impl IntoIterator<Item = (f64, f64)>, colour: &str, width: f64) {
        let points: Vec<_> = points
            .into_iter()
            .map(|(x, y)| format!("{x:.1},{y:.1}"))
            .collect();
        let points = points.join(" ");
        _ = writeln!(
            self.0,
            "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='{width}'/>"
        );
    }

    fn bar(&mut self, across: Range<f64>, y: f64, peer: Peer) {
        let (x, width) = (
            across.start.min(across.end),
            (across.end - across.start).abs(),
        );
        let (height, fill) = (BAR - 1.0, colour(peer));
        _ = writeln!(
            self.0,
            "<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height}' fill='{fill}'/>"
        );
    }

    fn vertical_grid(&mut self, axis: &Axis, bottom: f64, caption: &str) {
        for (x, label) in axis.ticks() {
            self.line([(x, TOP), (x, bottom)], "#dddddd", 1.0);
            self.text(x, bottom + 14.0, "middle", &label);
        }
        self.text(
            PLOT.start.midpoint(PLOT.end),
            bottom + 32.0,
            "middle",
            caption,
        );
    }

    fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

/// A bar for each benchmark and peer, from the baseline to its ratio. `None` without ratios.
pub(crate) fn peak_ratios(set: Set, rows: &[Row]) -> Option<String> {
    let baseline = Peer::baseline(set);
    let mut peers = report::peers_in(set, rows);
    peers.retain(|peer| *peer != baseline);
    let groups = ratio_groups(set, &peers, rows);
    let spreads = || groups.iter().flat_map(|(_, bars)| bars).flatten();
    spreads().next().filter(|_| set.has_peak())?;

    let ends = spreads().flat_map(|spread| [spread.least, spread.most]);
    let axis = Axis::around(ends.chain([1.0]), 2.0, PLOT);
    let pitch = BAR * (peers.len() + 1) as f64;
    let bottom = TOP + pitch * groups.len() as f64;
    let mut svg = Svg::new(
        bottom + 44.0,
        &format!("{}: peak time", set.title()),
        &peers,
    );
    svg.vertical_grid(
        &axis,
        bottom,
        &format!("time over that of {baseline}; left is faster"),
    );
    let one = axis.at(1.0);
    for (index, (name, bars)) in groups.iter().enumerate() {
        let top = TOP + pitch * index as f64;
        svg.text(PLOT.start - 10.0, top + pitch / 2.0 + 3.0, "end", name);
        for (place, (&peer, spread)) in peers.iter().zip(bars).enumerate() {
            let Some(spread) = spread else { continue };
            let y = top + BAR * (place as f64 + 0.5);
            svg.bar(one..axis.at(spread.median), y, peer);
            let whisker = [spread.least, spread.most].map(|end| (axis.at(end), y + 5.0));
            svg.line(whisker, "black", 1.0);
            let label = format!("{:.2}", spread.median);
            svg.text(one.max(whisker[1].0) + 4.0, y + 9.0, "start", &label);
        }
    }
    svg.line([(one, TOP), (one, bottom)], "black", 1.0);
    Some(svg.finish())
}

/// Each benchmark's name and the ratio of each peer, and last the means.
fn ratio_groups<'a>(
    set: Set,
    peers: &[Peer],
    rows: &'a [Row],
) -> Vec<(&'a str, Vec<Option<Spread>>)> {
    let own: Vec<_> = rows.iter().filter(|row| row.set == set).collect();
    let group = |same: &[&'a Row]| {
        let ratio = |peer: &Peer| same.iter().find(|row| row.peer == *peer)?.ratio(PEAK, rows);
        (
            same[0].benchmark.as_str(),
            peers.iter().map(ratio).collect(),
        )
    };
    let mean = |&peer: &Peer| {
        let mean = report::geometric_mean(set, peer, PEAK, rows)?;
        Some(Spread {
            median: mean,
            least: mean,
            most: mean,
        })
    };
    let groups = own.chunk_by(|a, b| a.benchmark == b.benchmark).map(group);
    groups
        .chain([("geometric mean", peers.iter().map(mean).collect())])
        .collect()
}

/// The time of each round, against the time that all rounds so far have taken.
pub(crate) fn warm_up(name: &str, curves: &[(Peer, Sample)]) -> String {
    const BOTTOM: f64 = 340.0;
    let points = |sample: &Sample| -> Vec<(f64, f64)> {
        let running = |elapsed: &mut f64, &round: &f64| {
            *elapsed += round;
            Some((*elapsed, round))
        };
        sample.rounds.iter().scan(0.0, running).collect()
    };
    let all = || curves.iter().flat_map(|(_, sample)| points(sample));
    let across = Axis::around(all().map(|(elapsed, _)| elapsed), 10.0, PLOT);
    let up = Axis::around(all().map(|(_, round)| round), 2.0, BOTTOM..TOP);
    let peers: Vec<_> = curves.iter().map(|(peer, _)| *peer).collect();
    let mut svg = Svg::new(BOTTOM + 44.0, &format!("Warm-up of {name}"), &peers);
    svg.vertical_grid(&across, BOTTOM, "milliseconds since the first round began");
    for (y, label) in up.ticks() {
        svg.line([(PLOT.start, y), (PLOT.end, y)], "#dddddd", 1.0);
        svg.text(PLOT.start - 6.0, y + 4.0, "end", &label);
    }
    svg.text(16.0, TOP.midpoint(BOTTOM), "start", "ms a round");
    for (peer, sample) in curves {
        let place = |(elapsed, round)| (across.at(elapsed), up.at(round));
        svg.line(points(sample).into_iter().map(place), colour(*peer), 1.5);
    }
    svg.finish()
}
