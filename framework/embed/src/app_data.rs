//! Application data: one value of each type, which callbacks find through their guest.

use crate::borrow::{Data, HostRef, HostRefMut};
use crate::error::Result;
use crate::guest::Guest;
use crate::language::Embed;
use hashbrown::HashMap;
use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct AppData(RefCell<HashMap<TypeId, Rc<dyn Any>>>);

impl AppData {
    #[inline]
    fn get<T: 'static>(&self) -> Option<Rc<Data<T>>> {
        let data = self.0.borrow().get(&TypeId::of::<T>())?.clone();
        data.downcast().ok()
    }
}

#[track_caller]
fn or_panic<T>(outcome: Result<T>) -> T {
    match outcome {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// A conflict of borrows is a panic, as with a `RefCell`, unless the method's name starts with `try_`.
impl<L: Embed> Guest<L> {
    /// Stores the one value of type `T`, and gives the one that it replaces.
    #[track_caller]
    pub fn set_app_data<T: 'static>(&self, value: T) -> Option<T> {
        let earlier = self.remove_app_data();
        let data = Data::owned(value, "application data");
        (self.shared.app_data.0.borrow_mut()).insert(TypeId::of::<T>(), data);
        earlier
    }

    /// Takes out the value of type `T`, if there is one.
    #[track_caller]
    pub fn remove_app_data<T: 'static>(&self) -> Option<T> {
        let value = or_panic(self.shared.app_data.get::<T>()?.take());
        (self.shared.app_data.0.borrow_mut()).remove(&TypeId::of::<T>());
        Some(value)
    }

    /// The value of type `T`, if there is one.
    #[inline]
    #[track_caller]
    pub fn app_data_ref<T: 'static>(&self) -> Option<HostRef<T>> {
        or_panic(self.try_app_data_ref())
    }

    /// The value of type `T`, to change it.
    #[inline]
    #[track_caller]
    pub fn app_data_mut<T: 'static>(&self) -> Option<HostRefMut<T>> {
        or_panic(self.try_app_data_mut())
    }

    /// Like [`Guest::app_data_ref`], but fails while the value is being changed.
    #[inline]
    pub fn try_app_data_ref<T: 'static>(&self) -> Result<Option<HostRef<T>>> {
        let data = self.shared.app_data.get();
        data.map(HostRef::of_host_data).transpose()
    }

    /// Like [`Guest::app_data_mut`], but fails while the value is borrowed.
    #[inline]
    pub fn try_app_data_mut<T: 'static>(&self) -> Result<Option<HostRefMut<T>>> {
        let data = self.shared.app_data.get();
        data.map(HostRefMut::of_host_data).transpose()
    }
}
