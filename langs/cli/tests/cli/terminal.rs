//! Both REPLs, on a terminal. Each answer differs from the text that asks for it, which is echoed.

use crate::child::{Child, LUA, PERIGORD};
use perigord_test_support::command;

/// Runs `session` at the first prompt of each REPL, and then ends it with Ctrl-D.
fn in_each_repl(terminal: &str, session: impl Fn(&mut Child)) {
    for words in [&[LUA, "-E"][..], &[PERIGORD, "repl", "--lang=lua"]] {
        let mut command = command(words[0]);
        command.args(&words[1..]).env("TERM", terminal);
        let mut child = Child::on_terminal(command);
        session(child.expect("> "));
        child.expect("> ").send("\x04").ends(0, "\r\n");
    }
}

fn on_each_terminal(session: impl Fn(&mut Child)) {
    in_each_repl("xterm", &session);
    in_each_repl("dumb", &session);
}

#[test]
fn pasted_lines_all_run_or_go_to_the_guest() {
    on_each_terminal(|child| {
        child.send("6 * 7\rfunction f()\rreturn io.read():upper()\rend\rf()\rtyped\r10 * 10\r");
        child.expect("42\r\n").expect("TYPED\r\n").expect("100\r\n");
    });
}

#[test]
fn lines_typed_while_the_guest_runs_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let gate = folder.path().join("gate");
    on_each_terminal(|child| {
        let path = gate.display();
        child.send(format!("print(5 * 5) repeat until os.remove '{path}'\r"));
        child
            .expect("25\r\n")
            .send("6 * 7\r10 * 10\r")
            .expect("10 * 10");
        std::fs::write(&gate, "").unwrap();
        child.expect("42\r\n").expect("100\r\n");
    });
}

#[test]
fn bytes_that_are_not_utf8_reach_the_guest() {
    on_each_terminal(|child| {
        child.send(b"('\xe9\xff'):byte(1, 2)\r6 * 7\r");
        child.expect("233\t255\r\n").expect("42\r\n");
    });
}

#[test]
fn ctrl_c_drops_the_entry_being_typed() {
    on_each_terminal(|child| {
        child
            .send("x = (")
            .expect("x = (")
            .when_asleep()
            .send("\x03");
        child.expect("> ").send("if x then\r").expect(">> ");
        child.when_asleep().send("\x03").expect("> ");
        child.send("6 * 7\r").expect("42\r\n");
    });
}

#[test]
fn ctrl_c_stops_the_entry_that_runs() {
    on_each_terminal(|child| {
        child
            .send("print(5 * 5) while true do end\r")
            .expect("25\r\n");
        child.send("\x03").expect("interrupted").expect("> ");
        child.send("6 * 7\r").expect("42\r\n");
    });
}

#[test]
fn an_earlier_line_can_be_recalled_and_edited() {
    in_each_repl("xterm", |child| {
        child.send("6 * 7\r").expect("42\r\n").expect("> ");
        child.send("\x1b[A\x01\x1b[3~9\r").expect("63\r\n");
    });
}
