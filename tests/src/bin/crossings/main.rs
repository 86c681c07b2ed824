//! Times each operation of the embedding API beside `mlua`.
//!
//! `cargo run --release --features mlua --bin crossings [FILTER...]`
//!
//! `cases.rs` is compiled twice, once against each API. The two take turns, and each figure is the
//! median of its rounds. Every case gives a number, which must be the same on both sides.

use clap::Parser;
use std::time::{Duration, Instant};

/// Runs an operation so many times, and gives a number that depends on its results.
type Runner = Box<dyn FnMut(usize) -> f64>;

struct Case {
    name: &'static str,
    /// How many of the units that `name` speaks of one operation handles.
    units: usize,
    prepare: fn(&Options) -> Runner,
}

mod ours {
    use perigord_lua::embed::*;
    use perigord_osr::Jit;
    use std::time::Duration;

    fn new_state(options: &super::Options) -> Lua {
        let mut builder = Lua::builder();
        if !options.no_jit {
            builder = builder.compiler(Jit::new());
        }
        if !options.no_limits {
            builder = builder
                .max_heap(512 << 20)
                .max_time(Duration::from_secs(10));
        }
        builder.build()
    }

    macro_rules! userdata {
        ($type:ty, |$registry:ident| { $($addition:expr;)* }) => {
            impl UserData for $type {
                fn register($registry: &UserDataRegistry<Self>) -> Result<()> {
                    $($addition?;)*
                    Ok(())
                }
            }
        };
    }

    include!("cases.rs");
}

/// It has no time limit here, since its hook would slow every instruction.
mod peer {
    use mlua::{AnyUserData, Error, Function, Lua, LuaSerdeExt, MultiValue, ObjectLike, Result};
    use mlua::{String as LuaString, Table, Thread, UserDataRef, Value, Variadic};
    use mlua::{UserData, UserDataFields, UserDataMethods, UserDataRegistry};

    fn new_state(options: &super::Options) -> Lua {
        let lua = Lua::new();
        if !options.no_limits {
            lua.set_memory_limit(512 << 20).expect("the state is ours");
        }
        lua
    }

    macro_rules! userdata {
        ($type:ty, |$registry:ident| { $($addition:expr;)* }) => {
            impl UserData for $type {
                fn register($registry: &mut UserDataRegistry<Self>) {
                    $($addition;)*
                }
            }
        };
    }

    include!("cases.rs");
}

/// Times each operation of the embedding API beside mlua.
#[derive(Parser)]
struct Options {
    /// Only the cases whose names contain one of these.
    filters: Vec<String>,
    /// Leave out the limits on the heap and the time.
    #[arg(long)]
    no_limits: bool,
    /// Leave out the compiler.
    #[arg(long)]
    no_jit: bool,
    /// Run only Perigord's side, for a profiler.
    #[arg(long)]
    alone: bool,
    /// How many turns each side takes.
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

/// About how long the peer takes for one round. It spans several collections.
const ROUND: Duration = Duration::from_millis(40);

fn timed(runner: &mut Runner, count: usize) -> (Duration, f64) {
    let started = Instant::now();
    let result = runner(count);
    (started.elapsed(), result)
}

/// Nanoseconds for one unit: ours, and then the peer's.
fn measure(cases: [&Case; 2], options: &Options) -> [f64; 2] {
    let mut count = 1;
    let mut trial = (cases[usize::from(!options.alone)].prepare)(options);
    while timed(&mut trial, count).0 < ROUND / 2 {
        count *= 2;
    }
    drop(trial);
    let sides = [cases[0], cases[usize::from(!options.alone)]];
    let mut runners = sides.map(|case| (case.prepare)(options));
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..options.rounds {
        let [ours, theirs] = runners.each_mut().map(|runner| timed(runner, count));
        assert_eq!(
            ours.1, theirs.1,
            "the results of '{}' differ",
            cases[0].name
        );
        times[0].push(ours.0);
        times[1].push(theirs.0);
    }
    times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e9 / (count * cases[0].units) as f64
    })
}

fn main() {
    let options = Options::parse();
    let is_chosen = |name: &str| {
        options.filters.is_empty() || options.filters.iter().any(|it| name.contains(it.as_str()))
    };
    println!("| Operation | Perigord, ns | mlua, ns | Ratio |\n|---|---|---|---|");
    let mut ratios = Vec::new();
    for (own, other) in ours::CASES.iter().zip(peer::CASES) {
        if is_chosen(own.name) {
            let [ours, theirs] = measure([own, other], &options);
            println!(
                "| {} | {ours:.1} | {theirs:.1} | {:.2} |",
                own.name,
                ours / theirs
            );
            ratios.push(ours / theirs);
        }
    }
    if !ratios.is_empty() {
        let mean = ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64;
        let worst = ratios.iter().copied().fold(0.0, f64::max);
        println!(
            "\n{} cases: geometric mean {:.2}, worst {worst:.2}",
            ratios.len(),
            mean.exp()
        );
    }
}
