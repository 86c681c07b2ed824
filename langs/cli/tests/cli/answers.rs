//! The programs of `tests/answers` print through a pipe what Lua 5.4.8 does, in every mode.

use crate::child::{Child, LUA, PERIGORD};
use crate::modes::distinct;
use perigord_test_support::{command, unix_test};
use std::path::Path;

const MODES: [&str; 6] = [
    "--sync-compile",
    "--no-jit",
    "--stress=compile",
    "--stress=compile,deopt",
    "--stress=gc",
    "--stress=lifted",
];

fn check(name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/answers");
    let expected = std::fs::read_to_string(folder.join(name).with_extension("out")).unwrap();
    let runs = distinct(&MODES).map(|mode| vec![PERIGORD, "run", mode]);
    for words in runs.chain([vec![LUA, "-E"]]) {
        let mut command = command(words[0]);
        command.args(&words[1..]).arg(format!("{name}.lua"));
        command.current_dir(&folder);
        let (status, output) = Child::on_pipes(command).finish();
        assert_eq!((status.code(), &output), (Some(0), &expected), "{words:?}");
    }
}

macro_rules! programs {
    (#[$test:meta] $($name:ident)*) => {$(
        #[$test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

programs!(#[test] depth_leak_dead_coroutines yield_after_dead_coroutine weak_mode_late);
programs!(#[test] exit_closes_variables exit_from_anywhere main_chunk_has_a_caller);
programs!(#[test] data_constructors weak_metatable_reused_address);
programs!(
    #[unix_test]
    print_flush_order
);
