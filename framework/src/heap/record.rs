//! Type records: what the collector knows of a cell, found through its header.
//!
//! Invariant: the word before every allocated value is the address of a record made for the value's
//! type. One type may have several records, so types are compared by `TypeId`.
#![allow(unsafe_code)]

use super::{Trace, Tracer};
use perigord_platform::processor::word_before;
use std::any::{TypeId, type_name};
use std::ops::Range;

pub(super) struct TypeRecord {
    pub trace: unsafe fn(value: usize, &mut Tracer),
    pub trace_part: unsafe fn(value: usize, Range<usize>, &mut Tracer),
    pub drop: unsafe fn(value: usize),
    pub id: TypeId,
    pub name: fn() -> &'static str,
}

impl TypeRecord {
    /// # Safety
    /// `value` is the address of an allocated value.
    #[inline(always)]
    pub unsafe fn of(value: usize) -> &'static TypeRecord {
        // SAFETY: the module's invariant.
        unsafe { &*(word_before(value as *const usize) as *const TypeRecord) }
    }
}

/// The name of the type whose cells have this header.
///
/// # Safety
/// `header` comes from [`header_of`], or from a `Tailed`.
pub unsafe fn type_name_of(header: usize) -> &'static str {
    // SAFETY: the caller's promise.
    (unsafe { &*(header as *const TypeRecord) }.name)()
}

/// The header of a cell that holds a `T`. For a `Tailed` it serves every length.
#[inline(always)]
pub fn header_of<T: Trace + 'static>() -> usize {
    let record: &'static TypeRecord = const {
        assert!(align_of::<T>() <= 8, "heap values are aligned to 8 bytes");
        &TypeRecord {
            // SAFETY: the collector passes a live value whose header is this record.
            trace: |value, tracer| unsafe { (*(value as *const T)).trace(tracer) },
            // SAFETY: as for `trace`.
            trace_part: |value, part, tracer| unsafe {
                (*(value as *const T)).trace_part(part, tracer)
            },
            // SAFETY: as for `trace`, and each value is dropped once, when nothing refers to it.
            drop: |value| unsafe { (value as *mut T).drop_in_place() },
            id: TypeId::of::<T>(),
            name: type_name::<T>,
        }
    };
    std::ptr::from_ref(record) as usize
}
