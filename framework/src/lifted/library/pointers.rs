//! Raw pointers, and the functions of `std::ptr`.

use super::instructions::index;
use perigord_macros::lift;

#[lift(library = ConstPointerTwins)]
impl<T> *const T {
    fn is_null(self) -> bool {
        self as usize == 0
    }

    fn cast<U>(self) -> *const U {
        self as *const U
    }

    unsafe fn add(self, count: usize) -> *const T {
        index(self, count, const { size_of::<T>() })
    }

    unsafe fn byte_add(self, count: usize) -> *const T {
        index(self, count, 1)
    }
}

#[lift(library = MutPointerTwins)]
impl<T> *mut T {
    fn is_null(self) -> bool {
        self as usize == 0
    }

    fn cast<U>(self) -> *mut U {
        self as *mut U
    }
}

/// Holds what `#[lift]` calls for the free functions of `std::ptr`.
pub struct Pointers;

#[lift(library = PointerTwins)]
impl Pointers {
    #[native]
    fn eq<T: ?Sized>(left: *const T, right: *const T) -> bool {
        left == right
    }

    #[native]
    fn addr_eq<T: ?Sized, U: ?Sized>(left: *const T, right: *const U) -> bool {
        left as *const () == right as *const ()
    }

    #[native]
    fn null<T>() -> *const T {
        0 as *const T
    }

    #[native]
    fn from_ref<T: ?Sized>(reference: &T) -> *const T {
        reference
    }
}
