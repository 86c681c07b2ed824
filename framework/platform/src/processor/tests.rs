//! The stubs, without an engine.

use super::*;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const STACK_BYTES: usize = 8 << 20;

fn is_on(stack: &Stack) -> bool {
    (stack.base() - STACK_BYTES..stack.base()).contains(&stack_pointer())
}

/// Takes a KiB of stack for each level, and then calls `bottom`.
fn descend(levels: usize, bottom: &dyn Fn()) -> usize {
    let frame = black_box([1_u8; 1024]);
    match levels {
        0 => bottom(),
        _ => _ = descend(levels - 1, bottom),
    }
    black_box(&frame)[0].into()
}

/// Runs `work` while there are more live numbers than registers that a call preserves.
#[inline(always)]
fn assert_preserves_registers(work: impl FnOnce()) {
    macro_rules! keep {
        ($($integer:ident $float:ident $n:literal),*) => {
            $(let ($integer, $float) = (black_box($n), black_box($n as f64));)*
            work();
            $(assert!($integer == $n && $float == $n as f64);)*
        };
    }
    keep!(a m 1, b n 2, c o 3, d p 4, e q 5, f r 6, g s 7, h t 8, i u 9, j v 10, k w 11);
}

#[test]
fn stack_space_lies_between_the_caller_and_the_body() {
    let (caller, bytes) = (stack_pointer(), 256 << 10);
    let body = |start: usize| {
        assert!(stack_pointer() < start && start + bytes <= caller);
        // SAFETY: the space is the body's.
        unsafe { (start as *mut u8).write_bytes(1, bytes) };
        start % 16
    };
    // SAFETY: a test's thread has that much room.
    assert_eq!(unsafe { with_stack_space(bytes, body) }, 0);
}

#[test]
fn the_stack_beyond_a_line_is_zeroed() {
    const BYTES: usize = 8192;
    let line = Cell::new(0);
    descend(16, &|| {});
    // SAFETY: a test's thread has that much room, and what is read is the far end of what was zeroed.
    let far_end = unsafe {
        call_beyond_line::<BYTES, 0, _>(&line, || {
            ((line.get() - BYTES) as *const [u64; 4]).read_volatile()
        })
    };
    assert_eq!(far_end, [0; 4]);
}

#[test]
fn a_panic_passes_through_each_stub_and_registers_survive() {
    let (stack, line) = (Stack::reserve(STACK_BYTES).unwrap(), Cell::new(0));
    for panics in [false, true] {
        let bottom = || {
            assert!(is_on(&stack));
            if panics {
                resume_unwind(Box::new(7));
            }
        };
        // SAFETY: the stack is fresh and has room, and the test runs on its thread's own.
        let run = || unsafe {
            call_on_stack(&line, None, &stack, || {
                call_beyond_line::<64, 64, _>(&Cell::new(0), || {
                    with_stack_space(1 << 20, |_| descend(1000, &bottom))
                })
            })
        };
        assert_preserves_registers(|| {
            let outcome = catch_unwind(AssertUnwindSafe(run));
            let outcome = outcome.map_err(|it| *it.downcast::<i32>().unwrap());
            assert_eq!(outcome, if panics { Err(7) } else { Ok(1) });
        });
        // SAFETY: nothing runs there.
        unsafe { stack.release_below(stack.base() - 100) };
    }
}

#[test]
fn two_stacks_take_turns() {
    struct Pair {
        stacks: [Stack; 2],
        paused: [Cell<usize>; 2],
        steps: Cell<u32>,
    }
    thread_local!(static PAIR: Cell<Option<&'static Pair>> = const { Cell::new(None) });
    fn step(digit: u32) -> &'static Pair {
        let pair = PAIR.get().unwrap();
        pair.steps.update(|steps| 10 * steps + digit);
        pair
    }
    fn leave(from: usize) {
        unsafe extern "C" fn between(_: *const ()) {
            step(9);
        }
        let (pair, to) = (step(from as u32 + 1), 1 - from);
        assert!(is_on(&pair.stacks[from]));
        let interlude = Interlude {
            below: usize::MAX,
            run: between,
            argument: std::ptr::null(),
        };
        let stacks = [&pair.stacks[from], &pair.stacks[to]];
        let (next, interlude) = (pair.paused[to].get(), (from == 1).then_some(&interlude));
        // SAFETY: the other side has paused here, or has its first words.
        assert_preserves_registers(|| unsafe {
            switch(&pair.paused[from], next, stacks, interlude);
        });
    }
    extern "C" fn second() -> ! {
        loop {
            descend(1000, &|| leave(1));
        }
    }
    let pair: &Pair = Box::leak(Box::new(Pair {
        stacks: [(); 2].map(|()| Stack::reserve(STACK_BYTES).unwrap()),
        paused: Default::default(),
        steps: Cell::new(0),
    }));
    PAIR.set(Some(pair));
    pair.paused[1].set(pair.stacks[1].base() - 16);
    // SAFETY: both stacks are fresh.
    unsafe {
        (pair.paused[1].get() as *mut [usize; 2]).write(first_words(second));
        call_on_stack(&Cell::new(0), None, &pair.stacks[0], || {
            leave(0);
            descend(1000, &|| leave(0));
        });
    }
    assert_eq!(pair.steps.get(), 129_129);
}

#[test]
fn storing_an_address_keeps_the_bits_above() {
    let word = AtomicUsize::new(usize::MAX);
    store_address_bits(&word, 0x1234_5678_9ABC);
    assert_eq!(word.into_inner(), 0xFFFF_1234_5678_9ABC);
}
