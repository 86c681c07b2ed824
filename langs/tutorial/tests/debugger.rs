//! Tiny has the debugger. This program is both the test and, when a variable says so, Tiny's command.

#[allow(dead_code)]
#[path = "../../cli/tests/cli/dap/client.rs"]
mod client;

use perigord_test_support::command;
use std::process::ExitCode;

const PROGRAM: &str = "fn double(x) {
      x * 2
    }
    fn work() {
      sum = 0; i = 1;
      while i < 2000001 {
        sum = sum + double(i);
        i = i + 1
      }
      sum
    }
    print(work())";

const IS_COMMAND: &str = "TINY_IS_COMMAND";

fn main() -> ExitCode {
    if std::env::var_os(IS_COMMAND).is_some() {
        let runner = perigord_runner::Runner::new("tiny", "1.0");
        return runner.language::<perigord_tutorial::Tiny>().main();
    }
    // A test runner may ask which tests there are. This one has no name.
    if !std::env::args().any(|word| word == "--list") {
        let mut adapter = command(std::env::current_exe().unwrap());
        adapter.env(IS_COMMAND, "1").arg("dap");
        client::check_hot_loop(adapter, "hot.tiny", PROGRAM);
    }
    ExitCode::SUCCESS
}
