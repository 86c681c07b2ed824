//! What has been printed arrives, in order, and a failure to write is handled as stock Lua does.

use crate::child::{Child, lua, wait_until};
use crate::shell::{assert_shell_prints, shell};
use perigord_test_support::{backend_test, linux_test, unix_test};

#[unix_test]
fn output_arrives_while_the_program_spins() {
    Child::on_pipes(lua("print 'line' while true do end")).expect("line\n");
    Child::on_pipes(lua("io.write 'part' while true do end")).expect("part");
    let program = "function main() { println(1); while (0 < 1) {} }";
    let command = shell("echo \"$code\" | $perigord run --lang sl -", program);
    Child::on_pipes(command).expect("1\n");
}

#[unix_test]
fn output_reaches_a_file_while_the_program_spins() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let line = format!("exec $lua -e \"$code\" > {}", file.path().display());
    let _child = Child::on_pipes(shell(&line, "io.write 'part' while true do end"));
    wait_until(|| std::fs::read(file.path()).unwrap() == b"part");
}

#[unix_test]
fn output_keeps_its_order_with_children_errors_and_metamethods() {
    let code = "local child = io.popen('cat', 'w')
        io.write '1' child:write '2' child:close()
        io.write '3' os.execute 'printf 4'
        io.write '5' io.stderr:write '6'
        io.write '7' io.open('/dev/stdout', 'a'):write '8':close()
        pcall(print, 9, setmetatable({}, {__tostring = function() io.write '!' error() end}))";
    Child::on_pipes(lua(code)).ends(0, "123456789!");
}

#[test]
#[cfg(unix)]
fn a_pipe_that_does_not_block_loses_nothing() {
    use rustix::fs::OFlags;
    use std::io::Read;

    let (mut reader, writer) = std::io::pipe().unwrap();
    rustix::fs::fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
    let code = "assert(io.write(('x'):rep(1 << 20))) print()";
    let mut child = lua(code).stdout(writer).spawn().unwrap();
    let count = reader.read_to_end(&mut Vec::new()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(count, (1 << 20) + 1);
}

const WRITES_TO_A_FULL_DISK: &str = "
    local function say(...) io.stderr:write(table.concat({...}, ' '), string.char(10)) end
    kept = setmetatable({}, {__gc = function() say 'finalised' end})
    local guard <close> = setmetatable({}, {__close = function() say 'closed' end})
    say(select(2, io.write(('x'):rep(100000))))
    say(io.type(io.write 'x'), select(2, io.flush()))";

const FULL_DISK: &str = "No space left on device 28\nfile No space left on device 28\n";

#[linux_test]
fn a_failed_write_is_the_programs_to_see() {
    let expected = format!("{FULL_DISK}closed\nfinalised\n");
    for line in [
        "$lua -e \"$code\" > /dev/full",
        "$lua -e \"$code print 'lost' io.write 'lost'\" > /dev/full",
        "echo \"$code\" | $perigord run --lang lua - > /dev/full",
    ] {
        assert_shell_prints(line, WRITES_TO_A_FULL_DISK, &expected);
    }
}

#[linux_test]
fn perigord_reports_a_loss_that_the_program_did_not_see_and_still_cleans_up() {
    let message = "perigord: cannot write the output: no storage space";
    assert_shell_prints(
        "echo \"$code print 'lost' say 'went on'\" | $perigord run --lang lua - > /dev/full; echo $?",
        WRITES_TO_A_FULL_DISK,
        &format!("{FULL_DISK}went on\nclosed\n{message}\nfinalised\n1\n"),
    );
}

#[unix_test]
fn a_loop_that_writes_to_a_closed_pipe_ends() {
    for statement in [
        "pcall(print, 1)",
        "io.write 'x'",
        "io.write 'x' for _ = 1, 1e6 do end",
        "io.stderr:write 'x'",
        "warn '@on' warn 'x'",
        "child = child or io.popen('true', 'w') child:write 'x'",
    ] {
        let code = format!("while true do {statement} end");
        let line = "exec 3>&1; { $lua -e \"$code\" 2>&1; echo $? >&3; } | true";
        assert_shell_prints(line, &code, "141\n");
    }
}

#[unix_test]
fn standard_output_and_error_seek_in_files() {
    let code = "io.write 'hello' io.stderr:write 'world'
        assert(io.stdout:seek() == 5 and io.stdout:seek('set', 1) == 1) io.write 'a'
        assert(io.stderr:seek('end', -1) == 4) io.stderr:write 'D'";
    assert_shell_prints("$lua -e \"$code\" > a 2> b; cat a b", code, "halloworlD");
    Child::on_pipes(lua("print(io.stdout:seek())")).ends(0, "nil\tIllegal seek\t29\n");
}

#[backend_test]
fn a_perf_map_is_written_only_when_asked_for() {
    let line = "for value in 0 '' 1; do
        PERIGORD_PERF_MAP=$value $perigord run --sync-compile --lang lua - <<END &
$code
END
        wait $!; rm /tmp/perf-$!.map 2> /dev/null && echo \"map for $value\"; done";
    assert_shell_prints(line, "for i = 1, 1e5 do end", "map for 1\n");
}
