//! The `perigord` command.

use perigord_runner::Runner;
use std::process::ExitCode;

fn main() -> ExitCode {
    Runner::new("perigord", env!("CARGO_PKG_VERSION"))
        .language::<perigord_sl::Sl>()
        .language::<perigord_lua::LuaLanguage>()
        .language::<perigord_lox::Lox>()
        .main()
}
