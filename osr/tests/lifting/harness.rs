//! Runs one lifted function in every way that there is, and compares what it shows.
//!
//! A case takes its operands from [`input`], which the compiler cannot see through, and passes its
//! results to [`see`]. It is the whole body of a guest function.

use perigord::{CallTarget, Engine, EngineBuilder, Frame, FrameDescriptor, FunctionInfo, Gc};
use perigord::{GuestError, Language, Lift, Node, Root, RootNode, Trace, Unwind};
use perigord::{Stable, State, boundary, lift};
use perigord_osr::{IrOnly, Jit};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Defines a test. With `=> "..."`, that is what it must show when its inputs are 1, 2, 3 and so on.
macro_rules! case {
    ($(#[$meta:meta])* $name:ident $(=> $expected:literal)? , $body:block) => {
        #[test]
        $(#[$meta])*
        fn $name() {
            struct This;
            #[perigord::lift]
            impl crate::harness::Case for This {
                fn run(&self) $body
            }
            crate::harness::check(&This, None $(.or(Some($expected)))?, None);
        }
    };
}

/// As `case!`, for what `#[lift]` rewrites in both halves. The body must also show the same as it
/// does without the attribute, so it must not overflow.
macro_rules! rust_case {
    ($name:ident, $body:block) => {
        #[test]
        fn $name() {
            struct Lifted;
            #[perigord::lift]
            impl crate::harness::Case for Lifted {
                fn run(&self) $body
            }
            struct Plain;
            #[perigord::boundary]
            impl crate::harness::Case for Plain {
                fn run(&self) $body
            }
            crate::harness::check(&Lifted, None, Some(&Plain));
        }
    };
}

#[lift]
pub trait Case {
    fn run(&self);
}

thread_local! {
    static INPUTS: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
    static POSITION: Cell<usize> = const { Cell::new(0) };
    static SHOWN: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// A type that a case can ask for.
pub trait Input: Lift {
    fn from_word(word: u64) -> Self;
}

macro_rules! inputs {
    ($($type:ty),*) => {$(
        impl Input for $type {
            fn from_word(word: u64) -> Self {
                word as Self
            }
        }
    )*};
}

inputs!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl Input for bool {
    fn from_word(word: u64) -> bool {
        word & 1 == 1
    }
}

impl Input for f64 {
    /// A word near zero counts as that many halves, and any other as the float's bits.
    fn from_word(word: u64) -> f64 {
        match word as i64 {
            halves @ -600..600 => halves as f64 / 2.0,
            _ => f64::from_bits(word),
        }
    }
}

/// The next operand.
#[boundary]
pub fn input<T: Input>() -> T {
    let position = POSITION.replace(POSITION.get() + 1);
    INPUTS.with_borrow(|words| T::from_word(words[position % words.len()]))
}

/// The next operand, below `limit`.
#[lift]
pub fn below(limit: usize) -> usize {
    input::<usize>() % limit
}

/// Records a result.
#[boundary]
pub fn see<T: Lift + Debug>(value: T) {
    SHOWN.with_borrow_mut(|shown| shown.push(format!("{value:?}")));
}

/// Records a value and gives it back, to show the order of evaluation.
#[lift]
pub fn step(value: i64) -> i64 {
    see(value);
    value
}

/// The same value, of which the compiler then knows nothing.
#[boundary]
pub fn opaque<T: Lift>(value: T) -> T {
    value
}

/// An object that shows its content, since its address differs between engines.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Object(pub Gc<i64>);

impl Debug for Object {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Object({})", *self.0)
    }
}

#[lift]
pub fn object() -> Object {
    Object(Gc::new(input()))
}

#[derive(Clone, Copy, Debug, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Nil,
    Integer(i64),
    Boxed(Object),
}

/// The language, whose fields are those of a constant object in compiled code.
#[derive(Default, Trace)]
pub struct Host {
    pub state: State<i64>,
    pub stable: Stable<i64>,
    pub plain: Cell<i64>,
    pub library: crate::folding::Library,
}

#[allow(unsafe_code)]
// SAFETY: cases keep references on the engine's stack, and none leaves its engine.
unsafe impl Language for Host {
    type Value = Value;
    type Error = Value;
    type Root = Body;

    fn report(&self, _: Value) -> GuestError {
        unreachable!("a case catches what it throws")
    }

    fn stack_overflow(&self, _: bool) -> Unwind {
        unreachable!("no case recurses deeply")
    }
}

#[derive(Node, Trace)]
pub struct Body {
    #[trace(skip)]
    case: &'static dyn Case,
}

#[lift]
impl RootNode<Host> for Body {
    fn execute(&self, _: &Frame<Host>) -> Result<Value, Unwind> {
        self.case.run();
        Ok(Value::Nil)
    }
}

/// One way to run a case.
struct Runner {
    target: Root<Gc<CallTarget<Host>>>,
    engine: Engine<Host>,
}

impl Runner {
    fn new(builder: EngineBuilder<Host>, case: &'static dyn Case) -> Runner {
        let engine = builder.build(Host::default);
        let info = FunctionInfo::new("case", None, FrameDescriptor::with_slots(0));
        let target = engine.enter(|_| Ok(Root::new(CallTarget::new(info, Body { case }))));
        Runner {
            target: target.unwrap(),
            engine,
        }
    }

    /// What the case shows, and then `panic` if it does.
    fn run(&self, inputs: &[u64]) -> String {
        INPUTS.set(inputs.to_vec());
        POSITION.set(0);
        let call = || self.engine.enter(|_| self.target.get().call(&[]).map(drop));
        let outcome = catch_unwind(AssertUnwindSafe(call));
        let mut shown = SHOWN.take();
        shown.extend(outcome.map(Result::unwrap).err().map(|_| "panic".into()));
        shown.join(" ")
    }
}

/// Words at the edges of every integer width, and of every conversion from a float.
fn edges() -> Vec<u64> {
    let powers = [0, 1, 7, 8, 15, 16, 31, 32, 53, 63, 64].map(|bits| 1_u128 << bits);
    let integers = (powers.iter().map(|&power| power as u64))
        .flat_map(|power| [power.wrapping_sub(1), power, power.wrapping_add(1)])
        .flat_map(|word| [word, word.wrapping_neg()]);
    let floats = (powers.iter().map(|&power| power as f64))
        .flat_map(|power| [power.next_down(), power, power.next_up(), power - 1.0])
        .chain([f64::NAN, f64::INFINITY, f64::MAX, f64::MIN_POSITIVE])
        .flat_map(|float| [float.to_bits(), (-float).to_bits()]);
    integers.chain(floats).collect()
}

fn words() -> impl Strategy<Value = Vec<u64>> {
    let word = prop_oneof![
        3 => prop::sample::select(edges()),
        2 => prop::sample::select(vec![0, !0, !0 << 7, !0 << 15, !0 << 31, !0 << 63]),
        3 => (-4..9_i64).prop_map(|small| small as u64),
        1 => (-600..600_i64).prop_map(|small| small as u64),
        1 => any::<u64>(),
    ];
    prop::collection::vec(word, 8)
}

/// Panics unless the twin of `case` is accepted, and all ways to run it agree.
pub fn check(case: &'static dyn Case, expected: Option<&str>, plain: Option<&'static dyn Case>) {
    compare(case, expected, plain);
    let refusals = perigord::lifted::refusals();
    let unexpected = |refusal: &&String| !refusal.contains("refusals.rs");
    assert_eq!(refusals.iter().find(unexpected), None);
}

/// The keys of a tier's counters.
struct Counters {
    entries: &'static str,
    bailouts: &'static str,
}

const OPTIMIZING: Counters = Counters {
    entries: "compiled_entries",
    bailouts: "bailouts",
};
const FIRST: Counters = Counters {
    entries: "first_tier_entries",
    bailouts: "first_tier_bailouts",
};

fn compare(case: &'static dyn Case, expected: Option<&str>, plain: Option<&'static dyn Case>) {
    let eager = || Jit::new().synchronous(true).threshold(1);
    let first = || eager().optimizing_tier(false);
    let native = Runner::new(Engine::builder(), case);
    let plain = plain.map(|plain| Runner::new(Engine::builder(), plain));
    let lifted = Runner::new(Engine::builder().compiler(IrOnly::default()), case);
    let tiers = [
        ("compiled", eager(), OPTIMIZING),
        (
            "deoptimised",
            eager().stress_deoptimization(true),
            OPTIMIZING,
        ),
        ("first tier", first(), FIRST),
        (
            "first tier, left",
            first().stress_deoptimization(true),
            FIRST,
        ),
    ];
    let compiled: Vec<_> = (tiers.into_iter().filter(|_| Jit::has_backend()))
        .map(|(name, jit, counters)| {
            (
                name,
                Runner::new(Engine::builder().compiler(jit), case),
                counters,
            )
        })
        .collect();

    let counting: Vec<u64> = (1..=16).collect();
    if let Some(expected) = expected {
        assert_eq!(native.run(&counting), expected);
    }
    let agree = |inputs: Vec<u64>| {
        let shown = native.run(&inputs);
        if let Some(plain) = &plain {
            prop_assert_eq!(&shown, &plain.run(&inputs), "plain Rust");
        }
        prop_assert_eq!(&lifted.run(&inputs), &shown, "as IR");
        for (name, runner, _) in &compiled {
            prop_assert_eq!(&runner.run(&inputs), &shown, "{}", name);
        }
        Ok(())
    };
    for _ in 0..3 {
        agree(counting.clone()).unwrap();
    }
    let config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    let random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let outcome = TestRunner::new_with_rng(config, random).run(&words(), agree);
    outcome.unwrap_or_else(|failure| panic!("{failure}"));

    assert!(lifted.engine.statistic("ir_runs") > 0.0);
    for (name, runner, counters) in &compiled {
        assert_eq!(runner.engine.statistic(counters.bailouts), 0.0, "{name}");
        assert!(runner.engine.statistic(counters.entries) > 0.0, "{name}");
    }
}
