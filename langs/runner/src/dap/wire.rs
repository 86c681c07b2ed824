//! The base protocol: messages of JSON, each after a header with its length.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::io::{BufRead, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

const MAX_MESSAGE_BYTES: u64 = 16 << 20;

const LENGTH_FIELD: &str = "content-length:";

/// The body of a response, or the message for a failure.
pub(super) type Answer = Result<Json, String>;

#[derive(Clone, Default, Deserialize)]
pub(super) struct Request {
    pub seq: i64,
    #[serde(rename = "type")]
    kind: String,
    pub command: String,
    #[serde(default)]
    arguments: Json,
}

impl Request {
    pub fn arguments<'a, T: Deserialize<'a>>(&'a self) -> Result<T, String> {
        static NONE: std::sync::LazyLock<Json> = std::sync::LazyLock::new(|| json!({}));
        let arguments = if self.arguments.is_null() {
            &NONE
        } else {
            &self.arguments
        };
        T::deserialize(arguments)
            .map_err(|error| format!("wrong arguments for '{}': {error}", self.command))
    }
}

/// What the client has sent.
pub(super) enum Incoming {
    Request(Request),
    /// As much of a request as could be made out, and what is wrong with it.
    Malformed(Request, String),
    End,
}

/// Reads the next message. After a malformed one, reading goes on at the next header with a length.
pub(super) fn read(input: &mut impl BufRead) -> Incoming {
    let malformed = |problem: &str| Incoming::Malformed(Request::default(), problem.into());
    let (mut length, mut has_header) = (None, false);
    loop {
        let mut line = Vec::new();
        if !matches!(
            input.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line),
            Ok(1..)
        ) {
            return Incoming::End;
        }
        let line = String::from_utf8_lossy(line.trim_ascii()).to_ascii_lowercase();
        // What is left of a malformed message may stand before the field.
        if let Some((_, value)) = line.rsplit_once(LENGTH_FIELD) {
            length = Some(value.trim().parse::<u64>());
        }
        if line.is_empty() && has_header {
            break;
        }
        has_header |= !line.is_empty();
    }
    let mut body = Vec::new();
    match length {
        None => malformed("a message has no Content-Length"),
        Some(Err(_)) => malformed("a Content-Length is not a number of bytes"),
        Some(Ok(length)) if length > MAX_MESSAGE_BYTES => malformed(&format!(
            "a message may have at most {} MiB",
            MAX_MESSAGE_BYTES >> 20
        )),
        Some(Ok(length))
            if input.take(length).read_to_end(&mut body).ok() != Some(length as usize) =>
        {
            Incoming::End
        }
        Some(Ok(_)) => match serde_json::from_slice(&body) {
            Ok(message) => interpret(&message),
            Err(error) => malformed(&format!("a message is not JSON: {error}")),
        },
    }
}

fn interpret(message: &Json) -> Incoming {
    match Request::deserialize(message) {
        Ok(request) if request.kind == "request" && message.is_object() => {
            Incoming::Request(request)
        }
        other => {
            let request = Request {
                seq: message["seq"].as_i64().unwrap_or(0),
                command: message["command"].as_str().unwrap_or_default().into(),
                ..Request::default()
            };
            let reason = other.map_or_else(|error| format!(": {error}"), |_| String::new());
            Incoming::Malformed(request, format!("a message is no request{reason}"))
        }
    }
}

/// Sends messages from any thread.
#[derive(Clone)]
pub(super) struct Client(Arc<Mutex<Outbox>>);

struct Outbox {
    output: Box<dyn Write + Send>,
    sent: u64,
}

impl Client {
    pub fn new(output: impl Write + Send + 'static) -> Client {
        let output = Box::new(output);
        Client(Arc::new(Mutex::new(Outbox { output, sent: 0 })))
    }

    fn send(&self, mut message: Json) {
        let mut outbox = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        outbox.sent += 1;
        message["seq"] = outbox.sent.into();
        let text = message.to_string();
        // A client that is gone also ends the input, which ends the session.
        _ = (outbox.output)
            .write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
    }

    pub fn respond(&self, request: &Request, answer: Answer) {
        let mut response = json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": answer.is_ok(),
        });
        response["body"] = answer.unwrap_or_else(|message| {
            response["message"] = message.as_str().into();
            // A client would take braces in the format for variables, so the text goes into one.
            json!({"error": {"id": 1, "format": "{text}", "variables": {"text": message}}})
        });
        self.send(response);
    }

    pub fn event(&self, event: &str, body: Json) {
        self.send(json!({"type": "event", "event": event, "body": body}));
    }

    pub fn output(&self, category: &str, text: &str) {
        self.event("output", json!({"category": category, "output": text}));
    }
}
