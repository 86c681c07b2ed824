//! Runs generated code on a heap of its own, with handlers that note what they see.
#![allow(unsafe_code)]

use super::sketch::live_values;
use crate::backend::X64;
use crate::generate::compile;
use crate::runtime::{self, Cache, Frame, Installed};
use perigord::heap::HeapState;
use perigord::hook::{self, Machine};
use perigord_backend::{
    ARGUMENT_WORDS, Backend, CodeCache, Compiled, Entry, Handlers, InstalledCode, Options,
    SiteKind, StoppedFrame,
};
use perigord_pe::graph::Graph;
use std::cell::RefCell;
use std::sync::atomic::Ordering;

/// What a frame returns when it leaves by a snapshot.
pub const LEFT: [u64; 2] = [0xdead, 0xbeef];

/// A stop, with the values of its snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Exit(Vec<u64>),
    Poll(Vec<u64>),
    /// A walk of the stack has found a call in progress.
    Walked(Vec<u64>),
    /// A call has returned into patched code. Its results come last.
    Lazy(Vec<u64>),
    /// The interpreter entry was given these words.
    Interpreted(Vec<u64>),
}

struct Code {
    graph: Graph,
    compiled: Compiled,
    installed: Installed,
}

#[derive(Default)]
struct Bench {
    cache: Cache,
    codes: Vec<Code>,
    events: Vec<Event>,
}

thread_local! {
    static BENCH: RefCell<Bench> = RefCell::default();
}

pub fn machine() -> &'static Machine {
    // SAFETY: tests call this only within `with_machine`, and keep the reference no longer.
    unsafe { &*hook::current_machine() }
}

pub fn with_machine(test: impl FnOnce()) {
    HeapState::standalone(&Default::default()).enter(|| {
        for (cell, stub) in machine().reserved.iter().zip(X64::stubs::<Bench>()) {
            cell.set(stub);
        }
        set_stack_limit(0);
        test();
    });
}

pub fn set_stack_limit(limit: usize) {
    machine().stack_limit.store(limit, Ordering::Relaxed);
}

pub fn interpreter_entry() -> usize {
    X64::interpreter_entry::<Bench>()
}

pub fn options(entry: Entry) -> Options {
    Options {
        check: true,
        ..Options::new(std::ptr::from_ref(machine()) as usize, entry)
    }
}

/// Returns the entry.
pub fn install_with(graph: &Graph, options: &Options) -> usize {
    let compiled = compile(graph, options).unwrap();
    BENCH.with_borrow_mut(|bench| {
        let installed = bench.cache.install(&compiled.bytes, String::new).unwrap();
        let entry = installed.address();
        bench.codes.push(Code {
            graph: graph.clone(),
            compiled,
            installed,
        });
        entry
    })
}

pub fn install(graph: &Graph) -> usize {
    install_with(graph, &options(Entry::Loop))
}

pub fn free_all() {
    BENCH.with_borrow_mut(|Bench { cache, codes, .. }| {
        codes.drain(..).for_each(|code| cache.free(code.installed))
    });
}

pub fn invalidate_all() {
    BENCH.with_borrow_mut(|Bench { cache, codes, .. }| {
        for code in codes {
            cache
                .patch(&code.installed, code.compiled.patch_points())
                .unwrap();
        }
    });
}

/// Calls `entry` with as many words as the count says.
pub fn run(entry: usize, arguments: &[u64]) -> ([u64; 2], Vec<Event>) {
    let mut words = [0x5555; ARGUMENT_WORDS];
    words[..arguments.len()].copy_from_slice(arguments);
    let context = std::ptr::from_ref(machine()) as usize;
    // SAFETY: the code was generated for this machine, and each test passes what its graph expects.
    let result = unsafe { runtime::enter(context, entry, 0, arguments.len(), &words) };
    (
        result,
        BENCH.with_borrow_mut(|bench| std::mem::take(&mut bench.events)),
    )
}

/// The payload that a call without events gives.
pub fn payload(entry: usize, arguments: &[u64]) -> u64 {
    let ([_, payload], events) = run(entry, arguments);
    assert_eq!(events, []);
    payload
}

/// Notes the snapshot of each generated frame.
pub fn walk() {
    BENCH.with_borrow_mut(|bench| {
        let frame_size = |address| Some((bench.code_at(address)?.compiled.frame_size, ()));
        // SAFETY: the caller was called by generated code, which has set `exit_sp`.
        let frames: Vec<_> =
            unsafe { X64::frames(machine().exit_sp.get(), 0, frame_size) }.collect();
        for (frame, ()) in frames {
            bench.note(frame);
        }
    });
}

/// What the interpreter entry answers.
pub fn interpreted(words: &[u64]) -> [u64; 2] {
    [
        words.len() as u64,
        words
            .iter()
            .fold(7, |hash: u64, word| hash.rotate_left(5) ^ word),
    ]
}

impl Bench {
    fn code_at(&self, address: usize) -> Option<&Code> {
        self.codes.iter().find(|code| {
            (1..=code.installed.bytes()).contains(&address.wrapping_sub(code.installed.address()))
        })
    }

    fn note(&mut self, frame: Frame) -> SiteKind {
        let Code {
            graph,
            compiled,
            installed,
        } = self.code_at(frame.return_address()).unwrap();
        let offset = (frame.return_address() - installed.address()) as u32;
        let site = compiled.site_at::<X64>(offset).unwrap();
        // SAFETY: the frame is stopped at this site.
        let locate = |value| unsafe { frame.read(compiled.location(site, value).unwrap()) };
        let read = |value| graph.constant(value).unwrap_or_else(|| locate(value));
        let values = live_values(graph, site.snapshot).into_iter().map(read);
        let (kind, event) = (
            site.kind,
            match site.kind {
                SiteKind::Exit(_) => Event::Exit(values.collect()),
                SiteKind::Poll => Event::Poll(values.collect()),
                SiteKind::Call(call) if offset == site.offset + X64::PATCH_BYTES => Event::Lazy(
                    values
                        .chain(graph.insts[call].results.iter().copied().map(read))
                        .collect(),
                ),
                SiteKind::Call(_) => Event::Walked(values.collect()),
            },
        );
        self.events.push(event);
        kind
    }
}

impl Handlers<Frame> for Bench {
    fn trap(_: usize, frame: Frame) -> Option<[u64; 2]> {
        assert_eq!(frame.stack_pointer() % 16, 0);
        assert_eq!(machine().exit_sp.get(), frame.stack_pointer());
        (BENCH.with_borrow_mut(|bench| bench.note(frame)) != SiteKind::Poll).then_some(LEFT)
    }

    fn interpret(_: usize, _: usize, count: usize, words: &[u64; ARGUMENT_WORDS]) -> [u64; 2] {
        BENCH.with_borrow_mut(|bench| {
            bench
                .events
                .push(Event::Interpreted(words[..count].to_vec()))
        });
        walk();
        interpreted(&words[..count])
    }

    fn allocate(_: usize, header: usize, bytes: usize) -> usize {
        hook::allocate(header, bytes)
    }
}

/// Defines a native function from a closure on arrays of words.
macro_rules! thunk {
    ($name:ident, $function:expr) => {
        #[allow(unsafe_code)]
        unsafe extern "C-unwind" fn $name(arguments: *const u64, results: *mut u64) {
            // SAFETY: each test passes and takes as many words as the closure does.
            unsafe { $crate::tests::bench::apply(arguments, results, $function) }
        }
    };
}
pub(super) use thunk;

pub unsafe fn apply<const IN: usize, const OUT: usize>(
    arguments: *const u64,
    results: *mut u64,
    function: fn([u64; IN]) -> [u64; OUT],
) {
    // SAFETY: the buffers have these lengths.
    unsafe {
        results
            .cast::<[u64; OUT]>()
            .write(function(arguments.cast::<[u64; IN]>().read()))
    }
}

/// The word at an address that a test has set up or allocated.
pub fn peek(address: u64) -> u64 {
    // SAFETY: tests pass only addresses of live memory.
    unsafe { (address as *const u64).read_unaligned() }
}
