//! The implementations that are compared, and how each is made to run a benchmark.

use crate::Result;
use crate::measure::{Process, Protocol};
use crate::suite::{Benchmark, IDLE_LUA, Set, Text, Work};
use clap::{Args, ValueEnum};
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Peer {
    Perigord,
    /// Perigord's interpreter alone
    NoJit,
    /// Perigord's first tier, without the optimising one
    FirstTier,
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
            Set::Applications | Set::Kernels | Set::Sweep | Set::Cliffs => Peer::Lua,
        }
    }

    pub(crate) fn is_ours(self) -> bool {
        self == Peer::Perigord || self.engine_option().is_some()
    }

    /// The option that turns Perigord into this peer.
    pub(crate) fn engine_option(self) -> Option<&'static str> {
        match self {
            Peer::NoJit => Some("--no-jit"),
            Peer::FirstTier => Some("--tiers=first"),
            Peer::NoGraphCache => Some("--no-graph-cache"),
            Peer::Perigord | Peer::Rustc | Peer::Lua | Peer::Luajit | Peer::Node => None,
        }
    }

    fn runs(self, benchmark: &Benchmark) -> bool {
        let set = benchmark.set;
        match (self, &benchmark.text) {
            (Peer::Perigord, _) => true,
            (Peer::NoJit | Peer::FirstTier, _) => !matches!(set, Set::Startup | Set::Compilation),
            (Peer::NoGraphCache, _) => set != Set::Startup,
            (Peer::Rustc, _) => set == Set::Sl,
            (Peer::Luajit, Text::Real(program)) => program.is_same_under_luajit,
            // These programs are written in Lua 5.4.
            (Peer::Luajit, Text::Script(_)) => false,
            (Peer::Lua | Peer::Luajit, _) => !matches!(set, Set::Sl | Set::Compilation),
            (Peer::Node, _) => set == Set::Awfy,
        }
    }

    /// Whether it is measured when the user names no peers.
    fn is_usual(self, set: Set) -> bool {
        match self {
            Peer::NoJit => set.is_real(),
            Peer::FirstTier | Peer::NoGraphCache => false,
            Peer::Perigord | Peer::Rustc | Peer::Lua | Peer::Luajit | Peer::Node => true,
        }
    }

    /// The first line that an outside peer prints of its version, if it is installed.
    fn version(self, program: &Path) -> Option<String> {
        let flag = if self == Peer::Rustc { "-V" } else { "-v" };
        let output = Command::new(program).arg(flag).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let words: Vec<_> = text.split_whitespace().take(2).collect();
        Some(match self {
            Peer::Node => format!("node {}", words.join(" ")),
            _ => words.join(" "),
        })
    }
}

/// Whom the user wants measured, and where their commands are.
#[derive(Args)]
pub(crate) struct PeerOptions {
    /// Whom to measure [default: perigord,rustc,lua5.4,luajit,node, and no-jit on real programs]
    #[arg(long, value_delimiter = ',')]
    peers: Vec<Peer>,

    /// The perigord command [default: build it with cargo build --release]
    #[arg(long, value_name = "FILE")]
    perigord: Option<PathBuf>,

    /// The perigord-lua command, which runs the real programs, the sweep and the cliffs [default: the one beside perigord]
    #[arg(long, value_name = "FILE")]
    perigord_lua: Option<PathBuf>,

    /// The lua5.4 command [default: the one on PATH]
    #[arg(long, value_name = "FILE")]
    lua: Option<PathBuf>,

    /// The luajit command [default: the one on PATH]
    #[arg(long, value_name = "FILE")]
    luajit: Option<PathBuf>,
}

impl PeerOptions {
    fn wants(&self, peer: Peer, benchmark: &Benchmark) -> bool {
        let is_wanted = match self.peers.is_empty() {
            true => peer.is_usual(benchmark.set),
            false => self.peers.contains(&peer),
        };
        is_wanted && peer.runs(benchmark)
    }

    /// The command of an outside peer.
    fn outside_program(&self, peer: Peer) -> Result<PathBuf> {
        match (peer, &self.lua, &self.luajit) {
            (Peer::Lua, Some(path), _) | (Peer::Luajit, _, Some(path)) => absolute(path),
            _ => Ok(peer.to_string().into()),
        }
    }

    /// One of Perigord's commands. It is built unless the user has said where it is.
    fn our_program(&self, name: &str, given: Option<&Path>) -> Result<PathBuf> {
        match (given, &self.perigord) {
            (Some(path), _) => absolute(path),
            (None, Some(perigord)) => absolute(&perigord.with_file_name(name)),
            (None, None) => build(name),
        }
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    (path.canonicalize()).map_err(|error| format!("{}: {error}", path.display()))
}

/// The peers that are installed, and a folder to work in.
pub(crate) struct Tools<'a> {
    options: &'a PeerOptions,
    /// The commands of the outside peers that are needed and installed.
    outside: BTreeMap<Peer, PathBuf>,
    versions: Vec<String>,
    perigord: Option<PathBuf>,
    perigord_lua: Option<PathBuf>,
    pub(crate) directory: PathBuf,
    timeout: Duration,
}

impl<'a> Tools<'a> {
    /// Finds or builds the commands that the `chosen` benchmarks need.
    pub(crate) fn find(
        options: &'a PeerOptions,
        chosen: &[&Benchmark],
        directory: &Path,
        timeout: Duration,
    ) -> Result<Tools<'a>> {
        std::fs::create_dir_all(directory)
            .map_err(|error| format!("cannot create {}: {error}", directory.display()))?;
        let mut tools = Tools {
            options,
            outside: BTreeMap::new(),
            versions: Vec::new(),
            perigord: None,
            perigord_lua: None,
            directory: absolute(directory)?,
            timeout,
        };
        tools.find_outside_peers(chosen)?;
        let needs_ours = |by_output: bool| {
            let mut benchmarks =
                (chosen.iter()).filter(|it| it.set.is_checked_by_output() == by_output);
            benchmarks.any(|benchmark| tools.peers_of(benchmark).any(Peer::is_ours))
        };
        let (needs_perigord, needs_perigord_lua) = (needs_ours(false), needs_ours(true));
        if needs_perigord {
            tools.perigord = Some(options.our_program("perigord", options.perigord.as_deref())?);
        }
        if needs_perigord_lua {
            let given = options.perigord_lua.as_deref();
            tools.perigord_lua = Some(options.our_program("perigord-lua", given)?);
        }
        Ok(tools)
    }

    fn find_outside_peers(&mut self, chosen: &[&Benchmark]) -> Result<()> {
        let needs_reference = chosen.iter().any(|it| it.set.is_checked_by_output());
        for &peer in Peer::value_variants().iter().filter(|it| !it.is_ours()) {
            let is_reference = needs_reference && peer == Peer::Lua;
            if !is_reference && !chosen.iter().any(|it| self.options.wants(peer, it)) {
                continue;
            }
            let program = self.options.outside_program(peer)?;
            match peer.version(&program) {
                Some(version) => {
                    self.versions.push(version);
                    self.outside.insert(peer, program);
                }
                None if is_reference => {
                    return Err(format!(
                        "{peer} is not installed, and these programs are checked against it; see --lua"
                    ));
                }
                None => eprintln!("bench: {peer} is not installed, and is left out"),
            }
        }
        Ok(())
    }

    /// The command that runs the real programs as Perigord, if any are to run so.
    pub(crate) fn perigord_lua(&self) -> Option<&Path> {
        self.perigord_lua.as_deref()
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
        let is_installed = |peer: &Peer| peer.is_ours() || self.outside.contains_key(peer);
        let peers = Peer::value_variants().iter().copied().filter(is_installed);
        peers.filter(move |peer| self.options.wants(*peer, benchmark))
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
        let mut process = self.process_of(peer, benchmark.set);
        (process.protocol, process.rounds) = (Protocol::Ours(case.result), rounds);
        process.is_timed_whole = benchmark.set.has_equal_rounds();
        if benchmark.set == Set::Compilation {
            process.arguments.push("--sync-compile".into());
        }
        let (extension, text) = match (&benchmark.text, peer) {
            (Text::Real(program), _) => unreachable!("`real::launch` prepares {}", program.name),
            (Text::Script(_), _) => unreachable!("`sweep` prepares {}", benchmark.name),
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

    /// The command that runs the programs of `set` as `peer`, still without a program or a check.
    pub(crate) fn process_of(&self, peer: Peer, set: Set) -> Process {
        let program = match peer.is_ours() {
            true if set.is_checked_by_output() => self.perigord_lua.as_ref(),
            true => self.perigord.as_ref(),
            false => self.outside.get(&peer),
        };
        let mut process = Process {
            program: program.expect("`find` saw that it is needed").clone(),
            arguments: Vec::new(),
            directory: self.directory.clone(),
            environment: Vec::new(),
            cores: None,
            output: self.directory.join("output.txt"),
            statistics: None,
            protocol: Protocol::Reference,
            rounds: 0,
            is_timed_whole: true,
            timeout: self.timeout,
        };
        if peer.is_ours() && !set.is_checked_by_output() {
            let statistics = self.directory.join("statistics.json");
            let mut option = std::ffi::OsString::from("--stats=");
            option.push(&statistics);
            process.arguments = vec!["run".into(), option];
            process
                .arguments
                .extend(peer.engine_option().map(Into::into));
            process.statistics = Some(statistics);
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

fn build(name: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "-p", "perigord-cli", "--bin", name]);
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
    built.ok_or_else(|| format!("cargo did not build {name}"))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(named: &[Peer], benchmark: &str) -> Vec<Peer> {
        let options = PeerOptions {
            peers: named.to_vec(),
            perigord: None,
            perigord_lua: None,
            lua: None,
            luajit: None,
        };
        let all = crate::suite::all(None, Some(Path::new("."))).unwrap();
        let benchmark = all.iter().find(|it| it.full_name() == benchmark).unwrap();
        let peers = Peer::value_variants().iter().copied();
        peers.filter(|it| options.wants(*it, benchmark)).collect()
    }

    #[test]
    fn the_interpreter_is_usual_on_real_programs_only() {
        use Peer::{Lua, Luajit, NoJit, Perigord};
        assert_eq!(wanted(&[], "lua/sorting"), [Perigord, Lua, Luajit]);
        assert_eq!(wanted(&[], "kernels/life"), [Perigord, NoJit, Lua, Luajit]);
    }

    #[test]
    fn luajit_is_left_out_where_it_would_run_other_code() {
        let named = [Peer::Lua, Peer::Luajit];
        assert_eq!(wanted(&named, "applications/teal"), named);
        assert_eq!(wanted(&named, "applications/sha"), [Peer::Lua]);
    }
}
