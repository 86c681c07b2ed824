//! Giving a Rust value to the guest, and reaching it again.
#![allow(unsafe_code)]

use super::class::Hosted;
use super::registry::Registry;
use crate::borrow::Data;
use crate::error::{Error, Result};
use crate::guest::Guest;
use crate::handle::{Handle, like_a_handle};
use crate::language::{Embed, View};
use perigord::Gc;
use std::any::{Any, TypeId, type_name};
use std::cell::{Ref, RefMut};
use std::rc::Rc;

/// A type whose values can be given to a guest of any language. One that is moved there is dropped
/// some time after the guest lets go of it.
pub trait HostType: Sized + 'static {
    /// What messages call it. By default, the type's own name.
    fn name() -> &'static str {
        short_type_name::<Self>()
    }

    /// Adds its methods and fields. It is called once for each guest.
    fn register<L: Embed>(_registry: &Registry<L, Self>) -> Result<()> {
        Ok(())
    }
}

/// The name of a type, without its module and its parameters.
pub fn short_type_name<T>() -> &'static str {
    let path = type_name::<T>().split('<').next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or(path)
}

/// What [`HostType`] says, for a type that does not implement it, such as one of another crate. A guest
/// reads only the first description that it is given for each type.
pub struct Description<L: Embed, T> {
    /// See [`HostType::name`].
    pub name: fn() -> &'static str,
    /// See [`HostType::register`].
    pub register: fn(&Registry<L, T>) -> Result<()>,
}

impl<L: Embed, T: HostType> Description<L, T> {
    #[inline]
    pub(crate) fn of() -> Self {
        Description {
            name: T::name,
            register: T::register,
        }
    }
}

/// A handle to a Rust value of any type in a guest.
pub struct HostObject<L: Embed> {
    pub(crate) handle: Handle<L>,
    data: Option<Rc<dyn Any>>,
}

like_a_handle!(HostObject { data });

impl<L: Embed> HostObject<L> {
    #[inline]
    pub(crate) fn new(handle: Handle<L>, hosted: Option<Gc<Hosted<L>>>) -> Self {
        let data = hosted.map(|hosted| hosted.data.value.clone());
        HostObject { handle, data }
    }

    #[inline]
    fn find<T: 'static>(&self) -> Option<&Data<T>> {
        self.data.as_ref()?.downcast_ref()
    }

    #[inline]
    fn data<T: 'static>(&self) -> Result<&Data<T>> {
        self.find().ok_or_else(|| {
            let name = self.handle.guest().map(|guest| guest.name_of::<T>());
            Error::mismatch(name.unwrap_or(short_type_name::<T>()), L::HOST_OBJECT_NAME)
        })
    }

    /// Whether it is for a `T`.
    pub fn is<T: 'static>(&self) -> bool {
        self.find::<T>().is_some()
    }

    /// The value, unless it is no `T`, is being changed, or is only lent by a scope.
    #[inline]
    pub fn borrow<T: 'static>(&self) -> Result<Ref<'_, T>> {
        self.data()?.borrow()
    }

    /// The value, unless it is no `T`, is in use, or is only lent by a scope.
    #[inline]
    pub fn borrow_mut<T: 'static>(&self) -> Result<RefMut<'_, T>> {
        self.data()?.borrow_mut()
    }

    /// Lends the value to `read`, even if a scope has lent it to the guest.
    pub fn borrow_scoped<T: 'static, R>(&self, read: impl FnOnce(&T) -> R) -> Result<R> {
        self.data()?.read(|value| Ok(read(value)))
    }

    /// Like [`HostObject::borrow_scoped`], to change it.
    pub fn borrow_mut_scoped<T: 'static, R>(&self, write: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.data()?.write(|value| Ok(write(value)))
    }

    /// Moves the value out. From now on, using the object is an error.
    pub fn take<T: 'static>(&self) -> Result<T> {
        self.data()?.take()
    }
}

impl<L: Embed> Guest<L> {
    /// Moves `value` into the guest.
    pub fn create_host_object<T: HostType>(&self, value: T) -> Result<HostObject<L>> {
        self.create_host_object_as(value, Description::of())
    }

    /// Like [`Guest::create_host_object`], for a type that is no [`HostType`].
    #[inline]
    pub fn create_host_object_as<T: 'static>(
        &self,
        value: T,
        description: Description<L, T>,
    ) -> Result<HostObject<L>> {
        // SAFETY: the object is converted at once.
        unsafe {
            let object = self.raw_host_object(value, description)?;
            self.produce(|| Ok(object))
        }
    }

    /// Like [`Guest::create_host_object_as`], and gives the raw value.
    ///
    /// # Safety
    /// As for [`IntoGuest::into_raw`](crate::IntoGuest::into_raw).
    #[doc(hidden)]
    #[inline]
    pub unsafe fn raw_host_object<T: 'static>(
        &self,
        value: T,
        description: Description<L, T>,
    ) -> Result<L::Value> {
        // A guest that makes objects in a long loop does not return meanwhile.
        self.shared.retired.drop_all();
        self.host(Data::owned(value, L::HOST_OBJECT_NAME), description)
    }

    /// The raw value of a new object.
    #[inline]
    pub(crate) fn host<T: 'static>(
        &self,
        data: Rc<Data<T>>,
        description: Description<L, T>,
    ) -> Result<L::Value> {
        let class = match self.shared.classes.get(TypeId::of::<T>()) {
            Some(known) => known,
            None => Registry::build(self, description)?,
        };
        let data = self.shared.retired.keep(data);
        // SAFETY: the promise of `Embed`.
        Ok(unsafe { self.access(|| L::host_object(Gc::new(Hosted { class, data }))) })
    }

    /// The data of a live raw value, if it is a host object for a `T`.
    #[inline(always)]
    pub(crate) fn host_data<T: 'static>(&self, value: L::Value) -> Result<Rc<Data<T>>> {
        if let View::HostObject(Some(hosted)) = self.view(value)
            && hosted.class.subject == TypeId::of::<T>()
        {
            // SAFETY: `host` gives an object the class of its data. `Rc::downcast` would make a call.
            return Ok(unsafe { Rc::from_raw(Rc::into_raw(hosted.data.value.clone()).cast()) });
        }
        Err(self.mismatch(self.name_of::<T>(), value))
    }

    #[cold]
    fn name_of<T: 'static>(&self) -> &'static str {
        let class = self.shared.classes.get(TypeId::of::<T>());
        class.map_or_else(short_type_name::<T>, |class| class.name)
    }
}
