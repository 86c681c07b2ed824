//! The implementations that are compared, and how each is made to run a benchmark.

use crate::Result;
use crate::measure::{Process, Protocol};
use crate::suite::{Benchmark, IDLE_LUA, Set, Text, Work};
use clap::ValueEnum;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Peer {
    Perigord,
    /// Perigord's interpreter alone
    NoJit,
    /// Perigord with the graph cache off
    NoGraphCache,
    /// The Rust twin, with -O and overflow checks
    Rustc,
    #[value(name = "lua5.4")]
    Lua,
    Luajit,
    Node,
}

impl fmt::Display for Peer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().expect("none is hidden").get_name())
    }
}

impl Peer {
    /// What the ratios of a set are taken against.
    pub(crate) fn baseline(set: Set) -> Peer {
        match set {
            Set::Sl => Peer::Rustc,
            Set::Compilation => Peer::Perigord,
            Set::Lua | Set::Awfy | Set::Libraries | Set::Startup => Peer::Lua,
        }
    }

    fn is_ours(self) -> bool {
        matches!(self, Peer::Perigord | Peer::NoJit | Peer::NoGraphCache)
    }

    fn runs(self, set: Set) -> bool {
        match self {
            Peer::Perigord => true,
            Peer::NoJit => !matches!(set, Set::Startup | Set::Compilation),
            Peer::NoGraphCache => set != Set::Startup,
            Peer::Rustc => set == Set::Sl,
            Peer::Lua | Peer::Luajit => !matches!(set, Set::Sl | Set::Compilation),
            Peer::Node => set == Set::Awfy,
        }
    }

    /// The first line that an outside peer prints of its version, if it is installed.
    fn version(self) -> Option<String> {
        let flag = if self == Peer::Rustc { "-V" } else { "-v" };
        let output = Command::new(self.to_string()).arg(flag).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let words: Vec<_> = text.split_whitespace().take(2).collect();
        Some(match self {
            Peer::Node => format!("node {}", words.join(" ")),
            _ => words.join(" "),
        })
    }
}

/// The peers that are installed, and a folder to work in.
pub(crate) struct Tools {
    peers: Vec<Peer>,
    versions: Vec<String>,
    perigord: PathBuf,
    directory: PathBuf,
    timeout: Duration,
}

impl Tools {
    pub(crate) fn find(
        wanted: &[Peer],
        perigord: Option<&Path>,
        directory: &Path,
        timeout: Duration,
    ) -> Result<Tools> {
        let absolute = |path: &Path| {
            (path.canonicalize()).map_err(|error| format!("{}: {error}", path.display()))
        };
        std::fs::create_dir_all(directory)
            .map_err(|error| format!("cannot create {}: {error}", directory.display()))?;
        let (mut peers, mut versions) = (Vec::new(), Vec::new());
        for &peer in Peer::value_variants()
            .iter()
            .filter(|it| wanted.contains(it))
        {
            if !peer.is_ours() {
                let Some(version) = peer.version() else {
                    eprintln!("bench: {peer} is not installed, and is left out");
                    continue;
                };
                versions.push(version);
            }
            peers.push(peer);
        }
        let perigord = match perigord {
            Some(path) => absolute(path)?,
            None if peers.iter().any(|peer| peer.is_ours()) => build_perigord()?,
            None => PathBuf::new(),
        };
        Ok(Tools {
            peers,
            versions,
            perigord,
            directory: absolute(directory)?,
            timeout,
        })
    }

    /// The processor and the peers' versions.
    pub(crate) fn description(&self) -> String {
        let information = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = information
            .lines()
            .find(|line| line.starts_with("model name"));
        let model = model.and_then(|line| line.split_once(':'));
        let model = model.map_or("unknown processor", |(_, name)| name.trim());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        format!("{model}, {cores} cores; {}", self.versions.join(", "))
    }

    pub(crate) fn peers_of(&self, benchmark: &Benchmark) -> impl Iterator<Item = Peer> {
        let set = benchmark.set;
        self.peers
            .iter()
            .copied()
            .filter(move |peer| peer.runs(set))
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.directory.join(name);
        std::fs::write(&path, text)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))
    }

    /// Writes, and if need be compiles, what `peer` is to run.
    pub(crate) fn prepare(&self, benchmark: &Benchmark, peer: Peer, work: Work) -> Result<Process> {
        let Work { case, rounds } = work;
        let stem = format!("{}-{}-{}", benchmark.set.name(), benchmark.name, case.size);
        let mut process = self.process_of(peer, work);
        process.is_timed_whole = benchmark.set.has_equal_rounds();
        if benchmark.set == Set::Compilation {
            process.arguments.push("--sync-compile".into());
        }
        let (extension, text) = match (&benchmark.text, peer) {
            (Text::Awfy(checkout), _) => {
                let (folder, harness) = match peer {
                    Peer::Node => ("JavaScript", "harness.js"),
                    _ => ("Lua", "harness.lua"),
                };
                process.directory = checkout.join("benchmarks").join(folder);
                process.protocol = Protocol::Awfy;
                let (rounds, size) = (rounds.to_string(), case.size.to_string());
                let arguments = [harness.into(), benchmark.name.clone(), rounds, size];
                process.arguments.extend(arguments.map(Into::into));
                return Ok(process);
            }
            (Text::Sl(program), Peer::Rustc) => {
                let twin = program.twin.unwrap_or_default();
                process.program =
                    self.compile_twin(&stem, &(twin.to_owned() + &rust_driver(work)))?;
                return Ok(process);
            }
            (Text::Sl(_), Peer::Lua | Peer::Luajit) => {
                ("lua", IDLE_LUA.to_owned() + &lua_driver(work))
            }
            (Text::Sl(program), _) => ("sl", program.source.to_owned() + &sl_driver(work)),
            (Text::Lua(source), _) => ("lua", (*source).to_owned() + &lua_driver(work)),
        };
        let file = format!("{stem}.{extension}");
        self.write(&file, &text)?;
        process.arguments.push(file.into());
        Ok(process)
    }

    fn process_of(&self, peer: Peer, work: Work) -> Process {
        let mut process = Process {
            program: peer.to_string().into(),
            arguments: Vec::new(),
            directory: self.directory.clone(),
            statistics: None,
            protocol: Protocol::Ours(work.case.result),
            rounds: work.rounds,
            is_timed_whole: true,
            timeout: self.timeout,
        };
        if peer.is_ours() {
            let statistics = self.directory.join("statistics.json");
            let mut option = std::ffi::OsString::from("--stats=");
            option.push(&statistics);
            process.program.clone_from(&self.perigord);
            process.arguments = vec!["run".into(), option];
            process.statistics = Some(statistics);
            if peer != Peer::Perigord {
                process.arguments.push(format!("--{peer}").into());
            }
        }
        process
    }

    fn compile_twin(&self, stem: &str, text: &str) -> Result<PathBuf> {
        let file = format!("{stem}.rs");
        self.write(&file, text)?;
        let mut rustc = Command::new("rustc");
        rustc.args([
            "--edition=2024",
            "-O",
            "-Coverflow-checks=on",
            "--crate-name=twin",
        ]);
        rustc.args(["-o", stem, &file]).current_dir(&self.directory);
        match rustc.status() {
            Ok(status) if status.success() => Ok(self.directory.join(stem)),
            _ => Err(format!("rustc failed on {file}")),
        }
    }
}

fn build_perigord() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--release",
        "-p",
        "perigord-cli",
        "--bin",
        "perigord",
    ]);
    cargo.arg("--message-format=json-render-diagnostics");
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    let output = cargo.stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("cannot run cargo: {error}"))?;
    let executable = |line: &str| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        Some(PathBuf::from(message["executable"].as_str()?))
    };
    let built = String::from_utf8_lossy(&output.stdout)
        .lines()
        .find_map(executable);
    built.ok_or_else(|| "cargo did not build perigord".into())
}

// Each driver prints one line for each round: its nanoseconds and its result.

fn sl_driver(Work { case, rounds }: Work) -> String {
    format!(
        "
function main() {{
  round = 0;
  while (round < {rounds}) {{
    start = nanoTime();
    result = benchmark({});
    println(nanoTime() - start + \" \" + result);
    round = round + 1;
  }}
}}
",
        case.size
    )
}

fn lua_driver(Work { case, rounds }: Work) -> String {
    format!(
        "
for _ = 1, {rounds} do
  local start = os.clock()
  local result = benchmark({})
  print(string.format('%.0f %.0f', (os.clock() - start) * 1e9, result))
end
",
        case.size
    )
}

fn rust_driver(Work { case, rounds }: Work) -> String {
    format!(
        "
fn main() {{
    for _ in 0..{rounds} {{
        let start = std::time::Instant::now();
        let result = std::hint::black_box(benchmark(std::hint::black_box({})));
        println!(\"{{}} {{result}}\", start.elapsed().as_nanos());
    }}
}}
",
        case.size
    )
}
