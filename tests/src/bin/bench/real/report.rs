//! The tables of the real programs: a line for each program, and a column for each comparison.

use crate::cores;
use crate::peers::Peer;
use crate::real::breakdown::{Activity, Breakdown, Compilations};
use crate::report::{self, MEMORY, Metric, PROCESS, PROCESSOR, Row};
use crate::suite::Set;
use serde_json::json;

/// The cell of a figure that there is none of.
const ABSENT: &str = "-";

/// The rows of one set on one number of cores.
struct Group<'a> {
    set: Set,
    cores: usize,
    /// The rows of the whole command.
    all: &'a [Row],
    /// One row of each program, through which the others are found.
    programs: Vec<&'a Row>,
    peers: Vec<Peer>,
}

#[derive(Clone, Copy)]
enum Column {
    /// A peer's own figure, and its unit.
    Figure(Peer, Metric, &'static str),
    /// One peer's figure over another's.
    Ratio(Peer, Metric, Peer),
}

/// For each number of cores, the wall times and then the processor times with the memory; last,
/// where Perigord's time goes.
pub(crate) fn tables(set: Set, rows: &[Row]) -> String {
    let mut text = String::new();
    for group in groups(set, rows) {
        let title = format!("{}, on {}", set.title(), cores::describe(group.cores));
        let mut add = |topic, table| text += &format!("\n### {title}: {topic}\n\n{table}");
        add("wall time", group.table(&group.wall_columns()));
        add(
            "processor time and memory",
            group.table(&group.resource_columns()),
        );
    }
    let profiled = || (rows.iter()).filter(|row| row.set == set && row.breakdown.is_some());
    if let Some(count) = profiled().find_map(|row| row.cores) {
        let (title, cores) = (set.title(), cores::describe(count));
        text += &format!("\n### {title}, on {cores}: where Perigord's time goes\n\n");
        text += &breakdown_table(profiled());
    }
    text
}

/// The geometric means of every comparison in the table of wall times, for `results.json`.
pub(crate) fn means(set: Set, rows: &[Row]) -> Vec<serde_json::Value> {
    let mut means = Vec::new();
    for group in groups(set, rows) {
        for (peer, baseline) in group.comparisons() {
            let mean = |metric| group.mean(peer, metric, baseline, &group.programs);
            means.push(json!({
                "set": set.name(),
                "cores": group.cores,
                "peer": peer.to_string(),
                "baseline": baseline.to_string(),
                "process": mean(PROCESS),
                "processor": mean(PROCESSOR),
                "memory": mean(MEMORY),
            }));
        }
    }
    means
}

/// The most cores first.
fn groups(set: Set, all: &[Row]) -> Vec<Group<'_>> {
    let own = || all.iter().filter(|row| row.set == set);
    let mut counts: Vec<_> = own().filter_map(|row| row.cores).collect();
    counts.sort();
    counts.dedup();
    let group = |cores| {
        let mut programs: Vec<_> = own().filter(|row| row.cores == Some(cores)).collect();
        programs.dedup_by_key(|row| &row.benchmark);
        Group {
            set,
            cores,
            all,
            programs,
            peers: report::peers_in(set, all),
        }
    };
    counts.into_iter().rev().map(group).collect()
}

impl Group<'_> {
    /// Each peer against the baseline, and Perigord against LuaJIT and against its interpreter.
    fn comparisons(&self) -> Vec<(Peer, Peer)> {
        let baseline = Peer::baseline(self.set);
        let others = self.peers.iter().filter(|peer| **peer != baseline);
        let pairs = others.map(|peer| (*peer, baseline));
        let pairs = pairs.chain([Peer::Luajit, Peer::NoJit].map(|it| (Peer::Perigord, it)));
        let both_ran = |(a, b): &(Peer, Peer)| self.peers.contains(a) && self.peers.contains(b);
        pairs.filter(both_ran).collect()
    }

    /// The baseline's times. Without the baseline there are no ratios to it, so every peer's.
    fn time_columns(&self, metric: Metric) -> impl Iterator<Item = Column> {
        let baseline = Peer::baseline(self.set);
        let is_shown = move |peer: &&Peer| **peer == baseline || !self.peers.contains(&baseline);
        let shown = self.peers.iter().filter(is_shown);
        shown.map(move |peer| Column::Figure(*peer, metric, "ms"))
    }

    fn wall_columns(&self) -> Vec<Column> {
        let ratio = |(peer, baseline)| Column::Ratio(peer, PROCESS, baseline);
        let ratios = self.comparisons().into_iter().map(ratio);
        self.time_columns(PROCESS).chain(ratios).collect()
    }

    fn resource_columns(&self) -> Vec<Column> {
        let ratio = |(peer, baseline)| {
            (baseline == Peer::baseline(self.set))
                .then_some(Column::Ratio(peer, PROCESSOR, baseline))
        };
        let ratios = self.comparisons().into_iter().filter_map(ratio);
        let memory = (self.peers.iter()).map(|peer| Column::Figure(*peer, MEMORY, "MB"));
        (self.time_columns(PROCESSOR).chain(ratios).chain(memory)).collect()
    }

    fn table(&self, columns: &[Column]) -> String {
        let line = |label: &str, cell: &dyn Fn(Column) -> String| -> Vec<String> {
            let cells = columns.iter().map(|column| cell(*column));
            [label.to_owned()].into_iter().chain(cells).collect()
        };
        let of_program = |row: &&Row| line(&row.benchmark, &|column| self.cell(row, column));
        let mut lines: Vec<_> = self.programs.iter().map(of_program).collect();
        lines.push(line("Geometric mean", &|it| {
            self.mean_cell(it, &self.programs)
        }));

        // Means can be compared with LuaJIT's only if they are over the same programs.
        let mut shared = self.programs.clone();
        shared.retain(|row| row.beside(Peer::Luajit, self.all).is_some());
        if !shared.is_empty() && shared.len() < self.programs.len() {
            let label = format!("Of the {} that LuaJIT runs", shared.len());
            lines.push(line(&label, &|column| self.mean_cell(column, &shared)));
        }
        report::align(&line("Program", &|it| self.heading(it)), &lines)
    }

    fn heading(&self, column: Column) -> String {
        match column {
            Column::Figure(peer, _, unit) => format!("{}, {unit}", title(peer)),
            Column::Ratio(peer, _, baseline) if baseline == Peer::baseline(self.set) => title(peer),
            Column::Ratio(peer, _, baseline) => format!("{} over {}", title(peer), title(baseline)),
        }
    }

    fn cell(&self, program: &Row, column: Column) -> String {
        let (Column::Figure(peer, ..) | Column::Ratio(peer, ..)) = column;
        let Some(row) = program.beside(peer, self.all) else {
            return ABSENT.into();
        };
        match column {
            _ if row.failure.is_some() => "failed".into(),
            Column::Figure(_, metric, _) => show(row.figure(metric).map(|it| it.median), 0),
            Column::Ratio(_, metric, baseline) => {
                let ratio = row.ratio_over(baseline, metric, self.all);
                ratio.map_or_else(|| ABSENT.into(), |ratio| ratio.to_string())
            }
        }
    }

    /// Absent unless both peers ran all of `programs`, so that the means in a line can be compared.
    fn mean_cell(&self, column: Column, programs: &[&Row]) -> String {
        let Column::Ratio(peer, metric, baseline) = column else {
            return String::new();
        };
        let has_all = self.compared(peer, baseline, programs).count() == programs.len();
        show(
            self.mean(peer, metric, baseline, programs)
                .filter(|_| has_all),
            2,
        )
    }

    /// Over those of `programs` that both peers ran. `None` if either failed on one.
    fn mean(&self, peer: Peer, metric: Metric, baseline: Peer, programs: &[&Row]) -> Option<f64> {
        let rows = self.compared(peer, baseline, programs);
        report::mean_of(rows.map(|row| row.ratio_over(baseline, metric, self.all)))
    }

    /// The rows of `peer` for those of `programs` that `baseline` ran too.
    fn compared(
        &self,
        peer: Peer,
        baseline: Peer,
        programs: &[&Row],
    ) -> impl Iterator<Item = &Row> {
        let rows = (programs.iter()).filter_map(move |row| row.beside(peer, self.all));
        rows.filter(move |row| row.beside(baseline, self.all).is_some())
    }
}

/// A peer's name as the documentation writes it.
fn title(peer: Peer) -> String {
    match (peer, peer.engine_option()) {
        (_, Some(option)) => format!("`{option}`"),
        (Peer::Perigord, _) => "Perigord".into(),
        (Peer::Luajit, _) => "LuaJIT".into(),
        _ => format!("`{peer}`"),
    }
}

fn show(figure: Option<f64>, decimals: usize) -> String {
    figure.map_or_else(|| ABSENT.into(), |figure| format!("{figure:.decimals$}"))
}

fn breakdown_table<'a>(rows: impl Iterator<Item = &'a Row>) -> String {
    let mut headings = vec!["Program".to_owned()];
    headings.extend(Activity::ALL.map(|activity| format!("{}, %", activity.title())));
    let costs = [
        "First tier, µs a node",
        "Its set-up, ms",
        "Optimising, µs a node",
    ];
    headings.extend(costs.map(String::from));
    let (mut lines, mut all) = (Vec::new(), Vec::new());
    for row in rows {
        if let Some(breakdown) = &row.breakdown {
            lines.push(breakdown_line(&row.benchmark, &[breakdown]));
            all.push(breakdown);
        }
    }
    lines.push(breakdown_line(&format!("Mean of {}", all.len()), &all));
    report::align(&headings, &lines)
}

/// Every run has the same weight in a share and in the set-up, and every node in a cost.
fn breakdown_line(label: &str, runs: &[&Breakdown]) -> Vec<String> {
    let mean = |figure: &dyn Fn(&Breakdown) -> Option<f64>| {
        let figures: Vec<_> = runs.iter().filter_map(|run| figure(run)).collect();
        (!figures.is_empty()).then(|| figures.iter().sum::<f64>() / figures.len() as f64)
    };
    let cost = |tier: fn(&Breakdown) -> Option<Compilations>| {
        Compilations::microseconds_a_node(runs.iter().filter_map(|run| tier(run)))
    };
    let mut line = vec![label.to_owned()];
    line.extend(Activity::ALL.map(|activity| show(mean(&|run| run.share(activity)), 1)));
    line.push(show(cost(|run| run.first_tier), 2));
    line.push(show(mean(&|run| run.first_tier_setup_ms), 1));
    line.push(show(cost(|run| run.optimising), 1));
    line
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::peers::Peer::{Lua, Luajit, NoJit, Perigord};

    fn rows(times: &[(&str, usize, Peer, f64)]) -> Vec<Row> {
        let row = |&(name, cores, peer, time): &(&str, usize, Peer, f64)| Row {
            set: Set::Applications,
            cores: Some(cores),
            ..report::tests::row(name, peer, &[time])
        };
        times.iter().map(row).collect()
    }

    /// The table of wall times on each number of cores, without rules and padding.
    fn wall_tables(rows: &[Row]) -> Vec<Vec<String>> {
        let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        let table = |group: &Group| {
            let table = group.table(&group.wall_columns());
            let lines = table.lines().filter(|line| !line.starts_with("| ---"));
            lines.map(squeeze).collect()
        };
        groups(Set::Applications, rows).iter().map(table).collect()
    }

    #[test]
    fn luajit_is_compared_over_the_programs_that_it_runs() {
        let rows = rows(&[
            ("a", 2, Perigord, 50.0),
            ("a", 2, Lua, 100.0),
            ("a", 2, Luajit, 25.0),
            ("b", 2, Perigord, 800.0),
            ("b", 2, Lua, 100.0),
        ]);
        let expected = [
            "| Program | `lua5.4`, ms | Perigord | LuaJIT | Perigord over LuaJIT |",
            "| a | 100 | 0.50 | 0.25 | 2.00 |",
            "| b | 100 | 8.00 | - | - |",
            "| Geometric mean | | 2.00 | - | - |",
            "| Of the 1 that LuaJIT runs | | 0.50 | 0.25 | 2.00 |",
        ];
        assert_eq!(wall_tables(&rows), [expected]);
    }

    #[test]
    fn a_ratio_is_between_runs_on_the_same_cores() {
        let rows = rows(&[
            ("a", 2, Perigord, 50.0),
            ("a", 2, NoJit, 100.0),
            ("a", 1, Perigord, 300.0),
            ("a", 1, NoJit, 200.0),
        ]);
        let tables = wall_tables(&rows);
        assert_eq!(tables[0][1], "| a | 50 | 100 | 0.50 |");
        assert_eq!(tables[1][1], "| a | 300 | 200 | 1.50 |");
        let means = means(Set::Applications, &rows);
        assert_eq!(means[1]["cores"], 1);
        assert_eq!(means[1]["baseline"], "no-jit");
        assert!((means[1]["process"].as_f64().unwrap() - 1.5).abs() < 1e-9);
    }

    #[test]
    fn a_failed_program_leaves_no_mean() {
        let mut rows = rows(&[
            ("a", 2, Perigord, 50.0),
            ("a", 2, Lua, 100.0),
            ("b", 2, Perigord, 1.0),
            ("b", 2, Lua, 100.0),
        ]);
        rows[2].failure = Some("wrong".into());
        let expected = ["| b | 100 | failed |", "| Geometric mean | | - |"];
        assert_eq!(wall_tables(&rows)[0][2..], expected);
    }

    #[test]
    fn shares_are_averaged_over_programs_and_costs_over_nodes() {
        let run = |stacks: &str, time: f64, nodes: u32| {
            let counters = json!({
                "first_tier_ms": time, "first_tier_nodes": nodes, "first_tier_setup_ms": time
            });
            Breakdown::read(stacks.as_bytes(), &counters).unwrap()
        };
        let runs = [&run("f 9000", 4.0, 1000), &run("f_[1] 10", 1.0, 9000)];
        assert_eq!(
            breakdown_line("Mean", &runs).join(" "),
            "Mean 50.0 50.0 0.0 0.0 0.0 0.0 0.0 0.50 2.5 -"
        );
    }
}
