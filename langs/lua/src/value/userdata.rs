//! Full userdata: a Rust value with a metatable.

use super::{HasResults, Value};
use crate::state::{Event, Lua, lua};
use crate::table::{Shape, Table, shape_for_metatable};
use perigord::heap::Heap;
use perigord::{Gc, Lift, Trace, Var, lift};
use perigord_embed::Hosted;
use std::any::Any;
use std::cell::Cell;

#[derive(Trace)]
struct Contents {
    shape: Var<Gc<Shape>>,
    user_value: Var<Value>,
    awaits_finalizer: Cell<bool>,
    /// The value of an embedder's that it stands for. `data` is then `()`.
    hosted: Option<Gc<Hosted<Lua>>>,
    #[trace(skip)]
    data: Box<dyn Any>,
}

/// A Rust value in Lua's heap. It is dropped when it is collected, and must hold no [`Value`] but
/// through a root.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Userdata(Gc<Contents>);

impl Userdata {
    /// Moves `data` into the heap.
    pub fn new(data: impl Any, metatable: Option<Table>) -> Userdata {
        let userdata = Userdata::without_finalizer(data, metatable);
        userdata.expect_finalizer();
        userdata
    }

    /// Like [`Userdata::new`], for data whose destructor does all that its `__gc` would.
    pub fn without_finalizer(data: impl Any, metatable: Option<Table>) -> Userdata {
        Userdata::allocate(data, None, metatable)
    }

    /// The userdata for a value of an embedder's.
    pub fn for_host(hosted: Gc<Hosted<Lua>>, metatable: Option<Table>) -> Userdata {
        let userdata = Userdata::allocate((), Some(hosted), metatable);
        userdata.expect_finalizer();
        userdata
    }

    #[inline]
    fn allocate(
        data: impl Any,
        hosted: Option<Gc<Hosted<Lua>>>,
        metatable: Option<Table>,
    ) -> Userdata {
        Userdata(Gc::new(Contents {
            hosted,
            shape: Var::new(shape_for_metatable(metatable)),
            user_value: Var::new(Value::Nil),
            awaits_finalizer: Cell::new(false),
            data: Box::new(data),
        }))
    }

    /// The Rust value, if it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.data.downcast_ref()
    }

    /// Replaces its metatable, and arranges for a `__gc` in there to be called.
    pub fn set_metatable(self, metatable: Option<Table>) {
        self.0.shape.set(shape_for_metatable(metatable));
        self.expect_finalizer();
    }

    fn expect_finalizer(self) {
        let finalizer = self.shape().class().metamethod(Event::Gc);
        if !finalizer.is_nil() && !self.0.awaits_finalizer.replace(true) {
            Heap::current().add_finalizer(self.0, |contents| {
                contents.awaits_finalizer.set(false);
                (lua().finalize)(Value::Userdata(Userdata(contents)));
            });
        }
    }

    /// The one Lua value that it carries, unless that has been given up.
    pub fn user_value(&self) -> Option<&Var<Value>> {
        Some(&self.0.user_value).filter(|place| place.get().is_single())
    }

    /// Gives up its user value, which stock Lua's files lack.
    pub fn without_user_value(self) -> Userdata {
        self.0.user_value.set(Value::Nothing);
        self
    }
}

#[lift]
impl Userdata {
    /// Stands for its metatable.
    #[inline]
    pub fn shape(self) -> Gc<Shape> {
        self.0.shape.get()
    }

    /// The value of an embedder's that it stands for, if any.
    #[inline]
    pub fn hosted(self) -> Option<Gc<Hosted<Lua>>> {
        self.0.hosted
    }
}
