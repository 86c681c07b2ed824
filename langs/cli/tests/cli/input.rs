//! Standard input leaves to other processes what the guest has not read.

use crate::child::{Child, lua};
use crate::shell::assert_shell_prints;
use perigord_test_support::unix_test;

const LINES: &str = "printf '1\\n22\\n3 4\\n5\\n'";

#[unix_test]
fn a_file_is_wound_back_however_the_program_ends() {
    let line = format!("{LINES} > in; {{ $lua -e \"$code\" 2> /dev/null; cat; }} < in");
    for ending in ["", "os.exit(0)", "error 'x'"] {
        let code = format!("io.read() io.read() {ending}");
        assert_shell_prints(&line, &code, "3 4\n5\n");
    }
    let sl = format!("{LINES} > in; echo \"$code\" > a.sl; {{ $perigord run a.sl; cat; }} < in");
    assert_shell_prints(&sl, "function main() { readln(); }", "22\n3 4\n5\n");
    let repl = "printf 'os.exit()\\nrest' > in; { $perigord repl --lang lua; cat; } < in";
    assert_shell_prints(repl, "", "rest");
}

#[unix_test]
fn an_unbuffered_pipe_is_not_read_ahead() {
    let line = format!("{LINES} | {{ $lua -e \"$code\"; cat; }}");
    for file in ["io.stdin", "io.open '/dev/stdin'"] {
        let code = format!("local f = {file} f:setvbuf 'no' print(f:read('l', 0, 3, 'n'))");
        // As in C, a number is ended by looking at one more byte.
        assert_shell_prints(&line, &code, "1\t\t22\n\t3\n4\n5\n");
    }
    let code =
        "io.stdin:setvbuf 'no' print(io.read()) os.execute 'read a; echo $a' print(io.read())";
    assert_shell_prints(&line, code, "1\n22\n3 4\n5\n");
}

#[unix_test]
fn standard_input_seeks_in_a_file() {
    let code = "print(io.read(), io.stdin:seek(), io.stdin:seek('cur', 1), io.read())
        print(io.stdin:seek 'end', io.read(), io.stdin:seek 'set', io.read 'n')";
    let line = format!("{LINES} > in; $lua -e \"$code\" < in");
    assert_shell_prints(&line, code, "1\t2\t3\t2\n11\tnil\t0\t1\n");

    let code = "io.read() print(io.stdin:seek 'set') print(io.read())";
    let mut child = Child::on_pipes(lua(code));
    child.send("1\n2\n").ends(0, "nil\tIllegal seek\t29\n2\n");
}

#[test]
fn debug_debug_runs_lines_until_told_to_go_on() {
    let mut child = Child::on_pipes(lua("debug.debug() print(x, io.read())"));
    child.send("x = 1\nerror 'oops'\ncont\nrest\n");
    let prompt = "lua_debug> ";
    let expected = format!("{prompt}{prompt}(debug command):1: oops\n{prompt}1\trest\n");
    child.ends(0, &expected);
}
