//! How a real program is started. The drivers and every output go into a folder of ours, so the
//! folder of checkouts is only read.

use crate::Result;
use crate::cores::Cores;
use crate::measure::{OPTIONS_VARIABLE, Process, Protocol};
use crate::peers::{Peer, Tools};
use crate::real::breakdown::Breakdown;
use crate::real::table::RealProgram;
use crate::suite::Set;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

/// Our folder, inside the command's output folder.
const FOLDER: &str = "real";

/// The extension of the file that holds the output of the reference run.
const EXPECTED: &str = "expected";

macro_rules! drivers {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../../benchmarks/real/drivers/", $name)))),*]
    };
}

/// The name and the text of each driver.
const DRIVERS: &[(&str, &str)] = drivers![
    "compat.lua",
    "deflate.lua",
    "json.lua",
    "nes.lua",
    "serpent.lua",
    "sha.lua",
    "teal.lua",
    "util.lua"
];

fn folder(tools: &Tools) -> PathBuf {
    tools.directory.join(FOLDER)
}

/// Writes the drivers, and checks that `perigord-lua` can be given options.
pub(crate) fn set_up(tools: &Tools) -> Result<()> {
    // The folder is named in `PERIGORD_OPTIONS` and in `LUA_PATH`, and neither has quotation.
    let is_special = |it: char| it.is_whitespace() || it == ';' || it == '?';
    let path = tools.directory.to_str();
    if path.is_none_or(|path| path.contains(is_special)) {
        return Err(format!(
            "real programs need an --output in UTF-8 without white space, ';' or '?', unlike {}",
            tools.directory.display()
        ));
    }
    let drivers = folder(tools).join("drivers");
    std::fs::create_dir_all(&drivers)
        .map_err(|error| format!("cannot create {}: {error}", drivers.display()))?;
    for (name, text) in DRIVERS {
        tools.write(&format!("{FOLDER}/drivers/{name}"), text)?;
    }
    match tools.perigord_lua() {
        Some(path) => check_options(tools).map_err(|it| format!("{}: {it}", path.display())),
        None => Ok(()),
    }
}

/// A `perigord-lua` that ignored its options would be timed with its compilers on as `--no-jit`.
fn check_options(tools: &Tools) -> Result<()> {
    let mut process = tools.process_of(Peer::Perigord, Set::Applications);
    process.arguments = vec!["-e".into(), "return".into()];
    ask_for_counters(&mut process, folder(tools).join("empty.json"), "");
    match process.measure()?.statistics.is_null() {
        true => Err(format!("it does not take options from {OPTIONS_VARIABLE}")),
        false => Ok(()),
    }
}

fn ask_for_counters(process: &mut Process, file: PathBuf, other_options: &str) {
    let options = format!("--stats={} {other_options}", file.display());
    process.environment.push((OPTIONS_VARIABLE, options.into()));
    process.statistics = Some(file);
}

/// Runs `program` under `lua5.4`, for the output that every later run must match. That also brings
/// its files into the system's cache, so no peer pays for the disk.
pub(crate) fn record_reference(tools: &Tools, program: &RealProgram) -> Result<()> {
    let mut process = process(tools, program, Peer::Lua, EXPECTED);
    process.protocol = Protocol::Reference;
    let failed = |failure| format!("there is no output of {} to match: {failure}", Peer::Lua);
    process.measure().map_err(failed)?;
    let luajit = expected(tools, program, Peer::Luajit);
    let write = || {
        let reference = BufReader::new(File::open(&process.output)?);
        let output = BufWriter::new(File::create(&luajit)?);
        program.luajit_output.derive(reference, output)
    };
    write().map_err(|error| format!("cannot write {}: {error}", luajit.display()))
}

/// A process to time. It gathers no counters and no profile.
pub(crate) fn timed(tools: &Tools, program: &RealProgram, peer: Peer, cores: Cores) -> Process {
    let extension = format!("{peer}-{}.out", cores.count());
    let mut process = process(tools, program, peer, &extension);
    process.cores = Some(cores);
    if let Some(option) = peer.engine_option() {
        process.environment.push((OPTIONS_VARIABLE, option.into()));
    }
    process
}

/// Runs `program` once more under Perigord, untimed, to see where its time goes.
pub(crate) fn profile(tools: &Tools, program: &RealProgram, cores: Cores) -> Result<Breakdown> {
    let stacks = file(tools, program, "folded");
    // A run that writes no profile must not be given that of an earlier command.
    _ = std::fs::remove_file(&stacks);
    let mut process = process(tools, program, Peer::Perigord, "profiled.out");
    process.cores = Some(cores);
    let option = format!("--profile={}", stacks.display());
    ask_for_counters(&mut process, file(tools, program, "json"), &option);
    let statistics = process.measure()?.statistics;
    if statistics.is_null() {
        return Err("it wrote no counters".into());
    }
    let stacks = File::open(&stacks);
    let stacks = stacks.map_err(|error| format!("it wrote no profile: {error}"))?;
    Breakdown::read(BufReader::new(stacks), &statistics)
}

fn file(tools: &Tools, program: &RealProgram, extension: &str) -> PathBuf {
    let (set, name) = (program.set.name(), &program.name);
    folder(tools).join(format!("{set}-{name}.{extension}"))
}

/// The file that the output of `peer` must match.
fn expected(tools: &Tools, program: &RealProgram, peer: Peer) -> PathBuf {
    match peer {
        Peer::Luajit => file(tools, program, &format!("{peer}.{EXPECTED}")),
        _ => file(tools, program, EXPECTED),
    }
}

/// Its output goes to the program's file with this `extension`, and must match the reference.
fn process(tools: &Tools, program: &RealProgram, peer: Peer, extension: &str) -> Process {
    let folder = folder(tools);
    let mut process = tools.process_of(peer, program.set);
    let arguments = program.arguments.iter();
    process.arguments = arguments.map(|word| expand(word, &folder)).collect();
    process.directory.clone_from(&program.directory);
    process.environment = search_paths(&folder);
    process.output = file(tools, program, extension);
    process.protocol = Protocol::SameAs(expected(tools, program, peer));
    process
}

fn expand(word: &str, folder: &Path) -> OsString {
    match word.strip_prefix("$DRIVERS/") {
        Some(name) => folder.join("drivers").join(name).into(),
        None => word.into(),
    }
}

/// Our folder comes first, so that a `drivers` folder among the checkouts cannot hide ours. No C
/// modules are found, so every peer runs the same Lua code.
fn search_paths(folder: &Path) -> Vec<(&'static str, OsString)> {
    let folder = folder.display();
    let path = format!("{folder}/?.lua;./?.lua;./?/init.lua;/usr/share/lua/5.4/?.lua");
    // Lua 5.4 prefers the names with a version, and LuaJIT knows only the others.
    vec![
        ("LUA_PATH", path.clone().into()),
        ("LUA_PATH_5_4", path.into()),
        ("LUA_CPATH", OsString::new()),
        ("LUA_CPATH_5_4", OsString::new()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::real::table;

    #[test]
    fn drivers_are_found_in_our_folder() {
        let folder = Path::new("/out");
        assert_eq!(expand("$DRIVERS/sha.lua", folder), "/out/drivers/sha.lua");
        assert_eq!(expand("drivers/compat", folder), "drivers/compat");
    }

    #[test]
    fn every_driver_that_the_table_names_is_written() {
        let programs = table::programs(Path::new("/")).unwrap();
        let words = programs.iter().flat_map(|program| &program.arguments);
        let named: Vec<_> = words
            .filter_map(|it| it.strip_prefix("$DRIVERS/"))
            .collect();
        assert!(!named.is_empty());
        for name in named {
            assert!(DRIVERS.iter().any(|(it, _)| *it == name), "{name}");
        }
    }
}
