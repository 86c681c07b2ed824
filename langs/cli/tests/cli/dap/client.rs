//! A client of the Debug Adapter Protocol, and the check that every language has to pass.

use perigord_osr::Jit;
use serde_json::{Value as Json, json};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use tempfile::TempDir;

/// Only a fault takes this long.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Client {
    adapter: Child,
    input: Option<ChildStdin>,
    messages: Receiver<Json>,
    events: VecDeque<Json>,
    sent: u64,
    pub folder: TempDir,
    pub program: PathBuf,
    /// What output events have brought so far: standard output, and all else.
    pub output: String,
    pub log: String,
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.adapter.kill();
        _ = self.adapter.wait();
    }
}

impl Client {
    /// Starts an adapter, and writes the program that it is to run.
    pub fn start(mut command: Command, file: &str, text: &str) -> Client {
        let folder = TempDir::new().unwrap();
        let program = folder.path().join(file);
        std::fs::write(&program, text).unwrap();
        let mut adapter = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
        let (mut output, (sender, messages)) =
            (BufReader::new(adapter.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).unwrap() > 0 {
                let length = header.strip_prefix("Content-Length: ").expect(&header);
                let mut body = vec![0; 2 + length.trim().parse::<usize>().unwrap()];
                output.read_exact(&mut body).unwrap();
                _ = sender.send(serde_json::from_slice(&body).unwrap());
                header.clear();
            }
        });
        let mut client = Client {
            input: adapter.stdin.take(),
            adapter,
            messages,
            events: VecDeque::new(),
            sent: 0,
            folder,
            program,
            output: String::new(),
            log: String::new(),
        };
        client.ask("initialize", json!({"adapterID": "perigord"}));
        client.event("initialized");
        client
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.as_ref().unwrap().write_all(bytes).unwrap();
    }

    fn receive(&mut self) -> Json {
        let message = self.messages.recv_timeout(PATIENCE).expect(&self.log);
        if message["event"] == "output" {
            let is_output = message["body"]["category"] == "stdout";
            let text = if is_output {
                &mut self.output
            } else {
                &mut self.log
            };
            *text += message["body"]["output"].as_str().unwrap();
        }
        message
    }

    pub fn response(&mut self) -> Json {
        loop {
            match self.receive() {
                message if message["type"] == "response" => return message,
                event => self.events.push_back(event),
            }
        }
    }

    /// The whole response.
    pub fn request(&mut self, command: &str, arguments: Json) -> Json {
        self.sent += 1;
        let text = json!({"seq": self.sent, "type": "request", "command": command, "arguments": arguments}).to_string();
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
        let response = self.response();
        assert_eq!(response["request_seq"], self.sent);
        response
    }

    /// The body of a response that must be a success.
    #[track_caller]
    pub fn ask(&mut self, command: &str, arguments: Json) -> Json {
        let response = self.request(command, arguments);
        assert_eq!(response["success"], true, "{response}");
        response["body"].clone()
    }

    /// The body of the next event other than output, which must have this name.
    #[track_caller]
    pub fn event(&mut self, name: &str) -> Json {
        loop {
            let event = self.events.pop_front().unwrap_or_else(|| self.receive());
            if event["event"] != "output" {
                assert_eq!(event["event"], name, "{event}\n{}{}", self.output, self.log);
                return event["body"].clone();
            }
        }
    }

    pub fn set_breakpoints(&mut self, breakpoints: Json) -> Json {
        let arguments = json!({"source": {"path": self.program}, "breakpoints": breakpoints});
        self.ask("setBreakpoints", arguments)["breakpoints"].clone()
    }

    pub fn launch(&mut self, mut arguments: Json) {
        arguments["program"] = json!(self.program);
        self.ask("launch", arguments);
        self.ask("configurationDone", Json::Null);
    }

    pub fn frames(&mut self) -> Vec<Json> {
        let trace = self.ask("stackTrace", json!({"threadId": 1}));
        trace["stackFrames"].as_array().unwrap().clone()
    }

    /// Waits for a stop, and gives the calls in progress as `name:line`, innermost first.
    #[track_caller]
    pub fn stopped(&mut self, reason: &str) -> String {
        assert_eq!(self.event("stopped")["reason"], reason);
        let describe = |it: &Json| format!("{}:{}", it["name"].as_str().unwrap(), it["line"]);
        Vec::from_iter(self.frames().iter().map(describe)).join(" ")
    }

    #[track_caller]
    pub fn step(&mut self, command: &str) -> String {
        self.ask(command, json!({"threadId": 1}));
        self.stopped("step")
    }

    pub fn resume(&mut self) {
        self.ask("continue", json!({"threadId": 1}));
    }

    /// The reference of a scope, by the indices of its frame and of itself.
    pub fn scope(&mut self, frame: usize, scope: usize) -> Json {
        let id = self.frames()[frame]["id"].clone();
        let scopes = self.ask("scopes", json!({"frameId": id}))["scopes"].clone();
        assert_eq!(scopes[0]["name"], "Locals");
        scopes[scope]["variablesReference"].clone()
    }

    /// The members of a scope or a value, as `name=value`.
    pub fn variables(&mut self, reference: &Json) -> String {
        let variables = self.ask("variables", json!({"variablesReference": reference}));
        let describe = |it: &Json| {
            format!(
                "{}={}",
                it["name"].as_str().unwrap(),
                it["value"].as_str().unwrap()
            )
        };
        Vec::from_iter(
            variables["variables"]
                .as_array()
                .unwrap()
                .iter()
                .map(describe),
        )
        .join(" ")
    }

    pub fn locals(&mut self) -> String {
        let locals = self.scope(0, 0);
        self.variables(&locals)
    }

    #[track_caller]
    pub fn set(&mut self, reference: &Json, name: &str, value: &str) -> Json {
        let arguments = json!({"variablesReference": reference, "name": name, "value": value});
        self.ask("setVariable", arguments)["value"].clone()
    }

    /// The whole response for an expression in a frame.
    pub fn evaluate(&mut self, frame: usize, expression: &str) -> Json {
        let id = self.frames()[frame]["id"].clone();
        self.request("evaluate", json!({"expression": expression, "frameId": id}))
    }

    /// Waits for the program to end, leaves, and gives the program's exit status.
    #[track_caller]
    pub fn finish(&mut self) -> Json {
        let status = self.event("exited")["exitCode"].clone();
        self.event("terminated");
        self.ask("disconnect", json!({}));
        self.hang_up();
        status
    }

    pub fn hang_up(&mut self) {
        self.input = None;
        assert!(self.adapter.wait().unwrap().success());
    }
}

/// Stops in the millionth iteration of a compiled loop, changes a local, steps into a call that was
/// inlined, and sees the loop compiled again. Without a back end, the interpreter does the same steps.
///
/// In `text`, line 2 is the body of `double(x)`. A function `work` counts `i` from 1 to 2,000,000,
/// and on line 7 adds `double(i)` to `sum`, which is printed in the end.
pub fn check_hot_loop(mut adapter: Command, file: &str, text: &str) {
    adapter.args(["--sync-compile", "--trace=compile,inline"]);
    let mut client = Client::start(adapter, file, text);
    client.set_breakpoints(json!([{"line": 7, "condition": "i == 1000000"}]));
    client.launch(json!({}));
    assert!(client.stopped("breakpoint").starts_with("work:7"));
    let is_compiled = |log: &str| {
        log.lines()
            .any(|it| it.starts_with("[inline] double") && it.contains("inlined;"))
            && log.contains("entered on the frame of work")
    };
    assert_eq!(
        is_compiled(&client.log),
        Jit::has_backend(),
        "{}",
        client.log
    );

    let locals = client.scope(0, 0);
    assert_eq!(client.variables(&locals), "sum=999999000000 i=1000000");
    assert_eq!(client.set(&locals, "sum", "i - 999993"), "7");
    assert!(client.step("stepIn").starts_with("double:2 work:7"));
    assert_eq!(client.locals(), "x=1000000");
    assert_eq!(client.evaluate(1, "sum + 1")["body"]["result"], "8");
    assert!(client.step("stepOut").starts_with("work:7"));
    assert_eq!(client.locals(), "sum=2000007 i=1000000");

    client.set_breakpoints(json!([]));
    client.log.clear();
    client.resume();
    assert_eq!(client.finish(), 0);
    assert_eq!(client.output, "3000003000007\n");
    assert_eq!(
        is_compiled(&client.log),
        Jit::has_backend(),
        "{}",
        client.log
    );
}
