//! `perigord dap`.

mod client;

use client::{Client, check_hot_loop};
use perigord_osr::Jit;
use perigord_test_support::{command, unix_test};
use serde_json::{Value as Json, json};
use std::process::Command;

fn adapter() -> Command {
    let mut command = command(env!("CARGO_BIN_EXE_perigord"));
    command.arg("dap");
    command
}

/// A program that has been launched with breakpoints on these lines.
fn debug(file: &str, text: &str, lines: &[u32]) -> Client {
    let mut client = Client::start(adapter(), file, text);
    client.set_breakpoints(Json::from_iter(
        lines.iter().map(|line| json!({"line": line})),
    ));
    client.launch(json!({}));
    client
}

#[test]
fn lua_stops_in_a_hot_loop() {
    let text = "local function double(x)
          return x * 2
        end
        local function work()
          local sum = 0
          for i = 1, 2000000 do
            sum = sum + double(i)
          end
          return sum
        end
        print(work())";
    check_hot_loop(adapter(), "hot.lua", text);
}

#[test]
fn sl_stops_in_a_hot_loop() {
    let text = "function double(x) {
          return x * 2;
        }
        function work() {
          sum = 0; i = 1;
          while (i <= 2000000) {
            sum = sum + double(i);
            i = i + 1;
          }
          return sum;
        }
        function main() { println(work()); }";
    check_hot_loop(adapter(), "hot.sl", text);
}

#[test]
fn lox_stops_in_a_hot_loop_under_its_own_command() {
    let text = "fun double(x) {
          return x * 2;
        }
        fun work() {
          var sum = 0;
          for (var i = 1; i <= 2000000; i = i + 1) {
            sum = sum + double(i);
          }
          return sum;
        }
        if (work() == 3000003000007) print \"3000003000007\";";
    let mut command = command(env!("CARGO_BIN_EXE_perigord-lox"));
    command.arg("--dap");
    check_hot_loop(command, "hot.lox", text);
}

#[unix_test]
fn launch_takes_arguments_and_a_folder_and_all_output_becomes_events() {
    let text = "\u{feff}print(...)\r\nprint(io.open('a.lua') ~= nil, io.read())\r\n\
                io.stderr:write('é') os.execute('echo child; cat') os.exit(3)";
    let mut client = Client::start(adapter(), "a.lua", text);
    assert_eq!(
        client.request("launch", json!({"program": "missing.lua"}))["success"],
        false
    );
    let folder = client.folder.path().to_owned();
    client.ask("configurationDone", Json::Null);
    client.ask(
        "launch",
        json!({"program": "a.lua", "cwd": folder, "args": ["x", "y z"], "stopOnEntry": true}),
    );
    assert_eq!(client.stopped("entry"), "main chunk:1");
    assert_eq!(client.frames()[0]["source"]["name"], "a.lua");
    assert_eq!(client.step("next"), "main chunk:2");
    assert_eq!(client.output, "x\ty z\n");
    client.resume();
    assert_eq!(client.finish(), 3);
    assert_eq!(
        (&*client.output, &*client.log),
        ("x\ty z\ntrue\tnil\nchild\n", "é")
    );
}

#[test]
fn breakpoints_move_to_statements_and_reach_files_that_are_loaded_later() {
    let mut client = Client::start(adapter(), "a.lua", "print(dofile(...)())\n");
    let library = client
        .folder
        .path()
        .join("a name so long that messages have to cut it short.lua");
    std::fs::write(
        &library,
        "print('loaded')\nreturn function()\n\n  return 5\nend\n",
    )
    .unwrap();
    let wishes = json!({"source": {"path": library}, "breakpoints": [{"line": 3}, {"line": 9}]});
    let answers = client.ask("setBreakpoints", wishes)["breakpoints"].clone();
    assert_eq!(
        (&answers[0]["verified"], &answers[0]["line"]),
        (&json!(true), &json!(4))
    );
    assert_eq!(answers[1]["verified"], false);
    client.launch(json!({"args": [library]}));
    assert_eq!(
        client.stopped("breakpoint"),
        "anonymous function:4 main chunk:1"
    );
    assert_eq!(client.frames()[0]["source"]["path"], json!(library));
    client.resume();
    client.finish();
    assert_eq!(client.output, "loaded\n5\n");
}

#[test]
fn steps_go_by_lines_and_see_through_tail_calls() {
    let text = "local function leaf(n)
          return n + 1
        end
        local function tail(n) return leaf(n) end
        local a = tail(1); local b = leaf(a)
        for i = 1, 2 do
          a = tail(a)
        end
        print(a)";
    let mut client = debug("a.lua", text, &[5]);
    assert_eq!(client.stopped("breakpoint"), "main chunk:5");
    assert_eq!(client.step("stepIn"), "tail:4 main chunk:5");
    assert_eq!(client.step("stepIn"), "leaf:2 main chunk:5");
    assert_eq!(client.step("stepOut"), "main chunk:5");
    let lines = Vec::from_iter((0..6).map(|_| client.step("next").replace("main chunk:", "")));
    assert_eq!(lines, ["6", "7", "6", "7", "6", "9"]);
    client.ask("next", json!({"threadId": 1}));
    client.finish();
    assert_eq!(client.output, "4\n");
}

#[test]
fn hit_counts_and_messages_count_each_pass_over_a_line_once() {
    let text = "for (var i = 0; i < 4; i = i + 1) {\n  var a = i; var b = a;\n  print b;\n}";
    let mut client = Client::start(adapter(), "a.lox", text);
    let answers = client.set_breakpoints(json!([
        {"line": 2, "hitCondition": "3"},
        {"line": 3, "logMessage": "b is {b}, {nope}", "condition": "b > 2"},
        {"line": 3, "hitCondition": "often"},
        {"line": 1, "condition": "i +"},
    ]));
    assert_eq!(answers[2]["verified"], false);
    client.launch(json!({}));
    assert_eq!(client.stopped("breakpoint"), "<script>:2");
    assert_eq!(client.locals(), "i=2");
    client.resume();
    client.finish();
    assert!(
        client
            .log
            .ends_with("b is 3, <Undefined variable 'nope'.>\n"),
        "{}",
        client.log
    );
    assert_eq!(
        client.log.matches("on line 1 failed").count(),
        1,
        "{}",
        client.log
    );
}

#[test]
fn a_compiled_condition_sees_each_closure_and_keeps_its_errors_to_itself() {
    let text = "local function make(limit)
          return function(i)
            local seen = limit
          end
        end
        local first, second = make(-1), make(70000)
        print(xpcall(coroutine.wrap(function()
          for i = 1, 80000 do first(i == 60000 and {} or i) end
          for i = 1, 80000 do second(i) end
        end), print))";
    let mut command = adapter();
    command.args(["--sync-compile", "--trace=inline"]);
    let mut client = Client::start(command, "a.lua", text);
    client.set_breakpoints(json!([{"line": 3, "condition": "i + 0 == limit"}]));
    client.launch(json!({}));
    client.stopped("breakpoint");
    assert_eq!(client.locals(), "i=70000");
    let inlined = "[inline] anonymous function ((debugger):1): inlined";
    assert_eq!(
        client.log.contains(inlined),
        Jit::has_backend(),
        "{}",
        client.log
    );
    assert!(
        client
            .log
            .contains("line 3 failed: (debugger):1: attempt to perform arithmetic")
    );
    client.resume();
    client.finish();
    assert_eq!(client.output, "true\n");
}

#[test]
fn lua_values_nest_and_every_kind_of_variable_can_be_changed() {
    let text = "local shared, t = 1, {10, inner = {'a\\n'}, ['x y'] = true}
        local function f(x, ...)
          local x = x + shared
          print(x, shared, t.inner[1], g)
        end
        f(1, 'more')";
    let mut client = debug("a.lua", text, &[4]);
    client.stopped("breakpoint");
    assert!(client.locals().starts_with("x=2 ...=table"));
    let t = client.evaluate(0, "t")["body"].clone();
    assert_eq!(
        (&t["indexedVariables"], &t["namedVariables"]),
        (&json!(1), &json!(2))
    );
    let members = client.variables(&t["variablesReference"]);
    assert!(
        members.starts_with("[1]=10 ") && members.contains("[\"x y\"]=true"),
        "{members}"
    );
    let inner = client.evaluate(0, "t.inner")["body"]["variablesReference"].clone();
    assert_eq!(client.variables(&inner), "[1]=\"a\\n\"");
    client.set(&inner, "[1]", "'b' .. x");
    let captured = client.scope(0, 1);
    client.set(&captured, "shared", "5");
    assert_eq!(client.evaluate(0, "x, g = x * 10, 'new'")["success"], true);
    for (expression, message) in [
        ("x +", "debugger"),
        ("x.y", "index a number"),
        ("while true do end", "too long"),
    ] {
        let response = client.evaluate(0, expression);
        assert!(
            response["message"].as_str().unwrap().contains(message),
            "{response}"
        );
    }
    client.resume();
    assert_eq!(client.finish(), 0);
    assert_eq!(client.output, "20\t5\tb2\tnew\n");
}

#[test]
fn lox_scopes_follow_blocks_closures_and_methods() {
    let text = "var g = 1;
        class A { init(n) { this.n = n; }
          run(p) { { var gone = 1; } var kept = 2;
            fun inner() {
              print this.n + kept + g;
            }
            inner(); var later = 3;
            print kept; } }
        A(10).run(0);";
    let mut client = debug("a.lox", text, &[5]);
    assert_eq!(client.stopped("breakpoint"), "inner:5 run:7 <script>:9");
    let (captured, outer, globals) = (client.scope(0, 1), client.scope(1, 0), client.scope(0, 2));
    assert_eq!(client.variables(&captured), "this=A instance kept=2");
    assert_eq!(
        client.variables(&outer),
        "this=A instance p=0 kept=2 inner=<fn inner>"
    );
    client.set(&captured, "kept", "200");
    client.set(&globals, "g", "3000");
    let this = client.evaluate(0, "this")["body"]["variablesReference"].clone();
    client.set(&this, "n", "this.n + 30");
    client.resume();
    client.finish();
    assert_eq!(client.output, "3240\n200\n");
}

#[test]
fn sl_shows_assigned_locals_and_objects() {
    let text = "function main() {\n if (1 < 2) { gone = 1; }\n o = new(); o.a = \"x\"; o[0] = 5; n = 1;\n println(o.a + n); later = 1; }";
    let mut client = debug("a.sl", text, &[4]);
    client.stopped("breakpoint");
    assert_eq!(client.locals(), "o=Object n=1");
    let object = client.evaluate(0, "n = 7; o")["body"]["variablesReference"].clone();
    assert_eq!(client.variables(&object), "[0]=5 a=\"x\"");
    client.set(&object, "a", "\"y\"");
    client.resume();
    client.finish();
    assert_eq!(client.output, "y7\n");
}

#[test]
fn a_stack_goes_on_through_its_resumer_and_suspended_coroutines_are_threads() {
    let text = "local function waiter(x)
          coroutine.yield()
        end
        local function runner()
          print('in')
        end
        local waiting = coroutine.create(waiter)
        coroutine.resume(waiting, 'kept')
        coroutine.resume(coroutine.create(runner))
        print(coroutine.status(waiting))";
    let mut client = debug("a.lua", text, &[5]);
    assert_eq!(
        client.stopped("breakpoint"),
        "runner:5 coroutine.resume:0 main chunk:9"
    );
    let threads = client.ask("threads", Json::Null)["threads"].clone();
    assert_eq!(threads[1]["name"], "coroutine (waiter)");
    let frames =
        client.ask("stackTrace", json!({"threadId": threads[1]["id"]}))["stackFrames"].clone();
    let asked = json!({"frameId": frames[1]["id"], "expression": "x"});
    assert_eq!(client.ask("evaluate", asked.clone())["result"], "\"kept\"");
    assert_eq!(client.step("next"), "main chunk:10");
    assert_eq!(client.request("evaluate", asked)["success"], false);
    client.resume();
    client.finish();
}

#[test]
fn errors_stop_where_they_are_thrown() {
    let text = "local function fail(why)
          error(why, 0)
        end
        pcall(fail, 'caught')
        fail('fatal')";
    for (filter, stops) in [("all", &["caught", "fatal"][..]), ("uncaught", &["fatal"])] {
        let mut client = Client::start(adapter(), "a.lua", text);
        client.ask("setExceptionBreakpoints", json!({"filters": [filter]}));
        client.launch(json!({}));
        for why in stops {
            assert!(client.stopped("exception").starts_with("fail:2"));
            assert_eq!(
                client.ask("exceptionInfo", json!({"threadId": 1}))["description"],
                *why
            );
            assert_eq!(client.evaluate(0, "error('another')")["success"], false);
            assert_eq!(client.locals(), format!("why=\"{why}\""));
            client.resume();
        }
        assert_eq!(client.finish(), 1);
        assert!(client.log.starts_with("fatal"), "{}", client.log);
    }
}

#[test]
fn a_running_program_can_be_paused_given_breakpoints_and_ended() {
    let text = "local n = 0\nwhile true do\n  n = n + 1\nend";
    let mut client = debug("a.lua", text, &[]);
    assert_eq!(
        client.request("stackTrace", json!({"threadId": 1}))["message"],
        "notStopped"
    );
    client.ask("pause", json!({"threadId": 1}));
    client.stopped("pause");
    client.resume();
    client.set_breakpoints(json!([{"line": 3}]));
    assert_eq!(client.stopped("breakpoint"), "main chunk:3");
    client.set_breakpoints(json!([]));
    client.resume();
    client.ask("terminate", json!({}));
    client.finish();

    // Losing the client ends the program too, even inside `pcall`.
    debug(
        "a.lua",
        "while true do pcall(function() while true do end end) end",
        &[],
    )
    .hang_up();
}

#[test]
fn a_malformed_message_gets_an_error_and_ends_nothing() {
    let mut client = debug("a.lua", "local x = 1\nprint(x)", &[2]);
    client.stopped("breakpoint");
    let framed = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    for message in [
        framed("{nope"),
        framed("[1, \"request\", \"threads\"]"),
        framed("{\"seq\": 900, \"type\": \"request\"}"),
        framed(&"[".repeat(100_000)),
        "Content-Length: many\r\n\r\n{}".into(),
        "Content-Length: 99999999999\r\n\r\n".into(),
        "Content-Type: text\r\n\r\n".into(),
    ] {
        client.send_bytes(message.as_bytes());
        assert_eq!(client.response()["success"], false, "{message}");
    }
    for (command, arguments) in [
        ("dance", json!({})),
        ("scopes", json!({"frameId": "top"})),
        ("variables", json!({"variablesReference": 12345})),
        ("setBreakpoints", json!(7)),
        ("launch", json!({"program": client.program})),
    ] {
        assert_eq!(client.request(command, arguments)["success"], false);
    }
    client.resume();
    assert_eq!(client.finish(), 0);
    assert_eq!(client.output, "1\n");
}
