//! Collecting the methods and fields of a host's type.
#![allow(unsafe_code)]

use super::class::{Class, Member};
use super::object::Description;
use crate::borrow::Data;
use crate::callback::HostCall;
use crate::convert::{FromGuest, FromGuestMulti, IntoGuest, IntoGuestMulti};
use crate::error::{Error, Result};
use crate::function::Function;
use crate::guest::Guest;
use crate::language::{Embed, Plain};
use hashbrown::HashMap;
use perigord::{Gc, Root, Unwind};
use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::rc::Rc;

/// A member that is being described.
struct Draft<L: Embed> {
    getter: Option<Root<Gc<dyn HostCall<L>>>>,
    setter: Option<Root<Gc<dyn HostCall<L>>>>,
    function: Option<Function<L>>,
    is_method: bool,
}

/// Collects what guest code can do with a `T`.
pub struct Registry<'a, L: Embed, T> {
    pub(crate) guest: &'a Guest<L>,
    drafts: RefCell<BTreeMap<String, Draft<L>>>,
    subject: PhantomData<T>,
}

impl<L: Embed, T: 'static> Registry<'_, L, T> {
    /// Adds a function that takes whatever arguments it is given.
    pub fn add_function<A: FromGuestMulti<L>, R: IntoGuestMulti<L>>(
        &self,
        name: &str,
        function: impl Fn(&Guest<L>, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add_callable(name, self.guest.create_function(function)?, false)
    }

    /// Adds a method that reads the value.
    pub fn add_method<A: FromGuestMulti<L>, R: IntoGuestMulti<L>>(
        &self,
        name: &str,
        method: impl Fn(&Guest<L>, &T, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add_on_data(name, move |guest, this, arguments| {
            this.read(|this| method(guest, this, arguments))
        })
    }

    /// Adds a method that changes the value.
    pub fn add_method_mut<A: FromGuestMulti<L>, R: IntoGuestMulti<L>>(
        &self,
        name: &str,
        method: impl Fn(&Guest<L>, &mut T, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add_on_data(name, move |guest, this, arguments| {
            this.write(|this| method(guest, this, arguments))
        })
    }

    /// Lets the field `name` be read.
    pub fn add_field_method_get<R: IntoGuest<L>>(
        &self,
        name: &str,
        get: impl Fn(&Guest<L>, &T) -> Result<R> + 'static,
    ) -> Result<()> {
        let getter = self.accessor(move |guest, object| {
            guest.answer(|| guest.host_data(object[0])?.read(|this| get(guest, this)))
        });
        self.change(name, |draft| draft.getter = Some(getter))
    }

    /// Lets the field `name` be assigned.
    pub fn add_field_method_set<V: FromGuest<L>>(
        &self,
        name: &str,
        set: impl Fn(&Guest<L>, &mut T, V) -> Result<()> + 'static,
    ) -> Result<()> {
        let field = String::from(name);
        let blame = move |error: Error| {
            let name = field.clone();
            error.wrapped(|cause| Error::BadField { name, cause })
        };
        let setter = self.accessor(move |guest, operands| {
            guest.answer(|| {
                let this = guest.host_data(operands[0])?;
                // SAFETY: nothing has polled since the setter was called.
                let value = unsafe { V::from_raw(operands[1], guest) }.map_err(&blame)?;
                this.write(|this| set(guest, this, value))
            })
        });
        self.change(name, |draft| draft.setter = Some(setter))
    }

    /// Unlike a function, an accessor has no frame, so `body` must hold its operands before it polls.
    fn accessor(
        &self,
        body: impl Fn(&Guest<L>, &[L::Value]) -> Result<L::Value, Unwind> + 'static,
    ) -> Root<Gc<dyn HostCall<L>>> {
        // SAFETY: the closure is only moved, and its cell is rooted.
        unsafe { self.guest.access(|| Root::new(self.guest.callback(body))) }
    }

    fn add_on_data<A: FromGuestMulti<L>, R: IntoGuestMulti<L>>(
        &self,
        name: &str,
        method: impl Fn(&Guest<L>, &Data<T>, A) -> Result<R> + 'static,
    ) -> Result<()> {
        let function = self.guest.function_of(true, move |guest, arguments| {
            guest.answer(|| {
                let (this, rest) = guest.receiver_and_rest(arguments)?;
                method(guest, &this, rest)
            })
        });
        self.add_callable(name, function?, true)
    }

    pub(crate) fn add_callable(&self, name: &str, it: Function<L>, is_method: bool) -> Result<()> {
        self.change(name, |draft| {
            (draft.function, draft.is_method) = (Some(it), is_method);
        })
    }

    fn change(&self, name: &str, change: impl FnOnce(&mut Draft<L>)) -> Result<()> {
        let mut drafts = self.drafts.borrow_mut();
        change(drafts.entry(name.into()).or_insert_with(|| Draft {
            getter: None,
            setter: None,
            function: None,
            is_method: false,
        }));
        Ok(())
    }

    /// Makes the class for `T`.
    #[cold]
    pub(super) fn build(guest: &Guest<L>, description: Description<L, T>) -> Result<Gc<Class<L>>> {
        let registry = Registry {
            guest,
            drafts: RefCell::default(),
            subject: PhantomData,
        };
        (description.register)(&registry)?;
        let (name, drafts) = ((description.name)(), registry.drafts.take());
        let define = || {
            let class = build_class(guest, TypeId::of::<T>(), name, &drafts)?;
            guest.shared.classes.insert(class);
            Ok(class)
        };
        // SAFETY: the class is rooted; and the promise of `Embed`.
        unsafe { guest.access(define) }
    }
}

/// The heap is open.
fn build_class<L: Embed>(
    guest: &Guest<L>,
    subject: TypeId,
    name: &'static str,
    drafts: &BTreeMap<String, Draft<L>>,
) -> Result<Gc<Class<L>>> {
    let mut functions = Vec::new();
    for (name, draft) in drafts {
        if let Some(function) = &draft.function {
            // SAFETY: the function goes into the guest's own class.
            functions.push((name.clone(), unsafe { function.handle.raw(guest)? }));
        }
    }
    let language_data = L::host_class(name, &mut functions);
    let functions = BTreeMap::from_iter(functions);
    let (mut members, mut indices) = (Vec::new(), HashMap::new());
    for (name, draft) in drafts {
        let member = Member {
            getter: draft.getter.as_ref().map(|root| *root.get()),
            setter: draft.setter.as_ref().map(|root| *root.get()),
            function: functions.get(name).copied(),
            is_method: draft.is_method,
        };
        // The language may have taken its function.
        if member.getter.or(member.setter).is_some() || member.function.is_some() {
            indices.insert(name.as_bytes().into(), members.len());
            members.push(Gc::new(member));
        }
    }
    Ok(Gc::new(Class {
        subject,
        name,
        language_data,
        members,
        indices,
    }))
}

impl<L: Embed> Guest<L> {
    /// Converts the arguments of a method.
    #[inline(always)]
    pub(crate) fn receiver_and_rest<T: 'static, A: FromGuestMulti<L>>(
        &self,
        arguments: &[L::Value],
    ) -> Result<(Rc<Data<T>>, A)> {
        let (receiver, rest) = match arguments.split_first() {
            Some((receiver, rest)) => (*receiver, rest),
            None => (self.make(Plain::Nil)?, arguments),
        };
        let this = self.host_data(receiver);
        let this = this.map_err(|error| error.at_position(1).of_arguments())?;
        // SAFETY: the promise made to `HostCall::call`.
        let rest = unsafe { A::from_raw_list(rest, self) };
        Ok((this, rest.map_err(|error| error.after(1).of_arguments())?))
    }
}
