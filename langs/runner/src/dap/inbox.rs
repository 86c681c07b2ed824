//! The thread that reads requests, so that they arrive while the program runs.

use super::wire::{self, Client, Incoming, Request};
use perigord::InterruptHandle;
use serde_json::json;
use std::fs::File;
use std::io::{self, BufReader};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// How long a program that is blocked in the system has to notice that the client has left.
const TIME_TO_NOTICE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Shared {
    engine: OnceLock<InterruptHandle>,
    /// Whether the adapter has come to the end of the requests.
    has_ended: AtomicBool,
}

impl Shared {
    fn summon(&self) {
        self.engine.get().inspect(|engine| engine.summon());
    }
}

/// The requests that have not been answered. A `disconnect` is the last.
pub(super) struct Inbox {
    requests: Receiver<Request>,
    shared: Arc<Shared>,
}

/// The client has disconnected, or has closed the input.
pub(super) struct Ended;

impl Inbox {
    pub fn open(input: File, client: Client) -> io::Result<Inbox> {
        let ((sender, requests), shared) = (channel(), Arc::<Shared>::default());
        let for_reader = shared.clone();
        std::thread::Builder::new().spawn(move || read_all(input, &client, sender, &for_reader))?;
        Ok(Inbox { requests, shared })
    }

    /// Has each request summon this engine's instruments.
    pub fn connect(&self, engine: InterruptHandle) {
        self.shared.engine.get_or_init(|| engine).summon();
    }

    /// Waits for the next request.
    pub fn next(&self) -> Result<Request, Ended> {
        self.requests.recv().map_err(|_| self.end())
    }

    /// The next request, if one has come.
    pub fn next_if_any(&self) -> Result<Option<Request>, Ended> {
        match self.requests.try_recv() {
            Ok(request) => Ok(Some(request)),
            Err(TryRecvError::Empty) => Ok(None),
            Err(TryRecvError::Disconnected) => Err(self.end()),
        }
    }

    /// Says that the adapter is about to leave by itself.
    pub fn end(&self) -> Ended {
        self.shared.has_ended.store(true, SeqCst);
        Ended
    }
}

fn read_all(input: File, client: &Client, requests: Sender<Request>, shared: &Shared) {
    let mut input = BufReader::new(input);
    let disconnect = loop {
        match wire::read(&mut input) {
            Incoming::Request(request) if request.command == "disconnect" => {
                _ = requests.send(request.clone());
                break Some(request);
            }
            Incoming::Request(request) => _ = requests.send(request),
            Incoming::Malformed(request, problem) => client.respond(&request, Err(problem)),
            Incoming::End => break None,
        }
        shared.summon();
    };
    drop(requests);
    shared.summon();
    std::thread::sleep(TIME_TO_NOTICE);
    if !shared.has_ended.load(SeqCst) {
        disconnect.inspect(|request| client.respond(request, Ok(json!({}))));
        std::process::exit(0);
    }
}
