//! Assignments and declarations.

use super::field::FieldWriter;
use super::index::IndexWriter;
use super::variable::Captured;
use super::{Frame, Operand, Operands, Statement};
use crate::value::{HasResults, Res, Value};
use perigord::{Array, Children, Gc, Node, Trace, lift, with_values};

/// What can be assigned to.
#[lift]
pub trait Target: Node {
    /// Assigns. A target ignores the operands that it does not have.
    fn store(&self, frame: &Frame, object: Value, key: Value, value: Value) -> Res<()>;
}

/// A local that is not captured.
#[derive(Node, Trace)]
pub struct LocalSlot(pub u32);

/// A captured local that is being declared.
#[derive(Node, Trace)]
pub struct NewBox(pub Captured);

#[lift]
impl Target for LocalSlot {
    #[inline(always)]
    fn store(&self, frame: &Frame, _object: Value, _key: Value, value: Value) -> Res<()> {
        frame.set(self.0, value);
        Ok(())
    }
}

#[lift]
impl Target for NewBox {
    #[inline(always)]
    fn store(&self, frame: &Frame, _object: Value, _key: Value, value: Value) -> Res<()> {
        self.0.declare(frame, value);
        Ok(())
    }
}

#[lift]
impl Target for Captured {
    #[inline(always)]
    fn store(&self, frame: &Frame, _object: Value, _key: Value, value: Value) -> Res<()> {
        self.set(frame, value);
        Ok(())
    }
}

/// `variable = value`.
#[derive(Node, Trace)]
pub struct SetVariable<T: Target + Children> {
    /// The variable.
    #[child]
    pub target: T,
    /// The value.
    #[child]
    pub value: Operand,
}

#[lift]
impl<T: Target + Children> Statement for SetVariable<T> {
    fn run(&self, frame: &Frame) -> Res<()> {
        let value = self.value.get(frame)?;
        self.target.store(frame, Value::Nil, Value::Nil, value)
    }
}

/// `object.name = value`.
#[derive(Node, Trace)]
pub struct SetField {
    /// The object.
    #[child]
    pub object: Operand,
    /// The value.
    #[child]
    pub value: Operand,
    /// The field.
    #[child]
    pub writer: FieldWriter,
}

#[lift]
impl Statement for SetField {
    fn run(&self, frame: &Frame) -> Res<()> {
        let (object, value) = (self.object.get(frame)?, self.value.get(frame)?);
        self.writer.store(frame, object, Value::Nil, value)
    }
}

/// `object[key] = value`.
#[derive(Node, Trace)]
pub struct SetIndex {
    /// The object.
    #[child]
    pub object: Operand,
    /// The key.
    #[child]
    pub key: Operand,
    /// The value.
    #[child]
    pub value: Operand,
    /// Does the store.
    #[child]
    pub writer: IndexWriter,
}

#[lift]
impl Statement for SetIndex {
    fn run(&self, frame: &Frame) -> Res<()> {
        let (object, key) = (self.object.get(frame)?, self.key.get(frame)?);
        let value = self.value.get(frame)?;
        self.writer.store(frame, object, key, value)
    }
}

/// One store of an [`Assign`]. The numbers are indices into its operands.
#[derive(Children, Trace)]
pub struct Store {
    /// Where to store.
    #[child]
    pub target: Gc<dyn Target>,
    /// The target's object, or any operand.
    pub object: usize,
    /// The target's key, or any operand.
    pub key: usize,
    /// The value.
    pub value: usize,
    /// Which of its results to take, if it gives all.
    pub result: Option<usize>,
}

/// `a, b = x, y`: evaluates everything, and then stores.
#[derive(Node, Trace)]
pub struct Assign {
    /// The objects and keys of the targets, and then the values.
    #[child]
    pub operands: Operands,
    /// The stores, in order.
    #[child]
    pub stores: Gc<Array<Store>>,
}

#[lift]
impl Statement for Assign {
    fn run(&self, frame: &Frame) -> Res<()> {
        with_values(
            self.operands.len(),
            |index| self.operands[index].get(frame),
            |values| {
                #[explode]
                for store in self.stores.as_slice() {
                    let value = match store.result {
                        Some(index) => values[store.value].nth(index),
                        None => values[store.value],
                    };
                    store
                        .target
                        .store(frame, values[store.object], values[store.key], value)?;
                }
                Ok(())
            },
        )
    }
}
