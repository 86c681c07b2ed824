//! A language whose functions are single operations on its data.
#![allow(unsafe_code)]

use perigord::shape::{Object, ObjectModel};
use perigord::{Array, CallTarget, Engine, Float, Frame, FrameDescriptor, FunctionInfo, Gc};
use perigord::{GuestError, GuestValue, Language, Lift, Node, RootNode, Trace, Unwind};
use perigord::{boundary, coerce, lift, throw};
use perigord_osr::Jit;
use perigord_runtime::class::Instance;
use perigord_runtime::list::{List, ListValue};
use perigord_runtime::map::{Map, MapKey, scatter};

pub type Name = Gc<Array<u8>>;

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Unset,
    Integer(i64),
    Float(Float),
    Text(Name),
    List(Gc<List<Value>>),
    Map(Gc<Map<Value>>),
    Object(Gc<Object<Data>>),
    Instance(Gc<Instance<Data>>),
}

impl Value {
    /// What tells it from every other value.
    pub fn bits(self) -> (u64, u64) {
        (self.tag(), self.payload())
    }

    pub fn integer(self) -> Option<i64> {
        self.as_integer()
    }
}

#[lift]
impl ListValue for Value {
    fn as_integer(self) -> Option<i64> {
        if let Value::Integer(integer) = self {
            Some(integer)
        } else {
            None
        }
    }

    fn from_integer(integer: i64) -> Value {
        Value::Integer(integer)
    }

    fn as_float(self) -> Option<Float> {
        if let Value::Float(float) = self {
            Some(float)
        } else {
            None
        }
    }

    fn from_float(float: Float) -> Value {
        Value::Float(float)
    }
}

#[lift]
impl MapKey for Value {
    fn normalized(self) -> Value {
        match self {
            Value::Float(float) if float.get() as i64 as f64 == float.get() => {
                Value::Integer(float.get() as i64)
            }
            _ => self,
        }
    }

    fn has_contents(self) -> bool {
        matches!(self, Value::Text(_))
    }

    fn same_contents(self, other: Value) -> bool {
        matches!((self, other), (Value::Text(first), Value::Text(second)) if same_text(first, second))
    }

    fn hash_code(self) -> u32 {
        match self {
            Value::Text(text) => text.len() as u32,
            _ => scatter(self.payload()),
        }
    }

    fn can_vanish(self) -> bool {
        !self.has_contents()
    }
}

#[boundary(pure)]
fn same_text(first: Name, second: Name) -> bool {
    first[..] == second[..]
}

pub fn name(text: impl ToString) -> Name {
    Array::from_slice((), text.to_string().as_bytes())
}

#[derive(Trace)]
pub struct Data;

impl ObjectModel for Data {
    type Key = Array<u8>;
    type Value = Value;
    type Class = ();
}

// SAFETY: the tests keep references in locals and in heap arrays.
unsafe impl Language for Data {
    type Value = Value;
    type Error = GuestError;
    type Root = Body;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Data>(GuestError::new("stack overflow"))
    }
}

#[lift]
pub trait Operation: Node {
    fn apply(&self, arguments: &[Value]) -> Value;
}

#[derive(Node, Trace)]
pub struct Body(#[child] Gc<dyn Operation>);

#[lift]
impl RootNode<Data> for Body {
    fn execute(&self, frame: &Frame<Data>) -> Result<Value, Unwind> {
        Ok(self.0.apply(frame.arguments()))
    }
}

pub fn function(operation: impl Operation) -> Gc<CallTarget<Data>> {
    let info = FunctionInfo::new("operation", None, FrameDescriptor::default());
    CallTarget::new(info, Body(coerce!(Gc::new(operation))))
}

pub fn interpreted(test: impl FnOnce() -> Result<(), Unwind>) {
    Engine::builder().build(|| Data).enter(|_| test()).unwrap();
}

/// Runs `test` in the interpreter, and with each tier that the platform has, whose code must run.
pub fn in_each_tier(test: impl Fn() -> Result<(), Unwind>) {
    interpreted(&test);
    let jit = || Jit::new().synchronous(true).threshold(5);
    let tiers = [
        (jit().first_tier(false), "compiled_entries"),
        (jit().optimizing_tier(false), "first_tier_entries"),
    ];
    for (jit, entries) in tiers.into_iter().filter(|_| Jit::has_backend()) {
        let engine = Engine::builder().compiler(jit).build(|| Data);
        engine.enter(|_| test()).unwrap();
        let statistics = engine.statistics();
        let count = |key| statistics.iter().find(|it| it.0 == key).unwrap().1;
        assert!(
            count(entries) > 0.0 && count("bailouts") == 0.0,
            "{statistics:?}"
        );
    }
    perigord_osr::testing::assert_all_lifted();
}
