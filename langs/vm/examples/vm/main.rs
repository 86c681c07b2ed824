//! The `vm` command. The variable `STEP` chooses an earlier step of `docs/bytecode.md`.

mod stages;

use perigord::Source;
use perigord_runner::Runner;
use std::process::ExitCode;

fn main() -> ExitCode {
    let runner = Runner::new("vm", "1.0");
    match std::env::var("STEP").as_deref() {
        Ok("plain") => match run_plain() {
            Ok(()) => ExitCode::SUCCESS,
            Err(message) => {
                eprintln!("{message}");
                ExitCode::FAILURE
            }
        },
        Ok("uncached") => runner.language::<stages::uncached::language::Vm>().main(),
        Ok(_) => {
            eprintln!("set STEP to plain or to uncached, or leave it unset");
            ExitCode::from(2)
        }
        Err(_) => runner.language::<perigord_vm::Vm>().main(),
    }
}

fn run_plain() -> Result<(), String> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let path = match &arguments[..] {
        [command, path] if command == "run" => std::path::Path::new(path),
        _ => return Err("usage: STEP=plain vm run FILE".into()),
    };
    let text = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let source = Source::new(path.display().to_string(), text);
    perigord_vm::plain::run(&source, &mut std::io::stdout().lock())
}
