//! Ctrl-C, while a program spins, waits or runs another.

use crate::child::{Child, lua};
use crate::shell::shell;
use std::os::unix::process::ExitStatusExt;

#[test]
fn the_first_raises_an_error_and_the_second_kills() {
    let code =
        "local function spin() print 'ready' while true do end end print(pcall(spin)) spin()";
    let mut child = Child::on_pipes(lua(code));
    child.expect("ready\n").interrupt().expect("interrupted!\n");
    let (status, _) = child.expect("ready\n").interrupt().finish();
    assert_eq!(status.signal(), Some(libc::SIGINT));
}

#[test]
fn it_ends_a_wait_for_input() {
    for wait in [
        "io.read()",
        "io.read 'n'",
        "io.read 'a'",
        "io.stdin:setvbuf 'no' io.read(5)",
        "for _ in io.lines() do end",
        "io.open('/dev/stdin'):read()",
        "loadfile()",
        "debug.debug()",
    ] {
        let code = format!("print(pcall(function() io.write 'ready' {wait} end))");
        let mut child = Child::on_pipes(lua(&code));
        child.expect("ready").when_asleep().interrupt();
        child.expect("false\t").expect("interrupted!\n").ends(0, "");
    }
}

#[test]
fn it_ends_a_wait_for_input_in_any_language() {
    let folder = tempfile::tempdir().unwrap();
    let line = "echo \"$code\" > a.sl; exec $perigord run a.sl";
    let mut command = shell(
        line,
        "function main() { println(1); readln(); println(2); }",
    );
    command.current_dir(folder.path());
    let mut child = Child::on_pipes(command);
    child.expect("1\n").when_asleep().interrupt();
    child.expect("perigord: interrupted\n").ends(130, "");
}

#[test]
fn on_a_terminal_it_goes_to_the_command_of_os_execute() {
    let code = "print(os.execute 'echo ready; exec sleep 600')
        print(pcall(function() print 'again' io.read() end))";
    let mut child = Child::on_terminal(lua(code));
    child.expect("ready").send("\x03").expect("nil\tsignal\t2");
    child.expect("again").when_asleep().send("\x03");
    child.expect("interrupted!").ends(0, "\r\n");
}

#[test]
fn a_command_cannot_interrupt_the_script_that_waits_for_it() {
    let code = "print(os.execute 'kill -INT $PPID; kill -QUIT $PPID; yes | head -n 1')";
    Child::on_pipes(lua(code)).ends(0, "y\ntrue\texit\t0\n");
}
