//! The `tiny` command at an earlier step of the tutorial, which the variable `STEP` chooses.

mod stages;

use perigord_runner::Runner;
use std::process::ExitCode;

fn main() -> ExitCode {
    let runner = Runner::new("tiny", "1.0");
    let runner = match std::env::var("STEP").as_deref() {
        Ok("1" | "2") => runner.language::<stages::plain::language::Tiny>(),
        Ok("3") => runner.language::<stages::with_loops::language::Tiny>(),
        Ok("4") => runner.language::<stages::specialized::language::Tiny>(),
        Ok("5") => runner.language::<perigord_tutorial::Tiny>(),
        _ => {
            eprintln!("set STEP to a number from 1 to 5");
            return ExitCode::from(2);
        }
    };
    runner.main()
}
