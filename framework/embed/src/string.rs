//! The guest's strings as a host holds them.
#![allow(unsafe_code)]

use crate::error::{Error, Result};
use crate::language::{Embed, Plain};
use perigord::heap::LentBytes;
use perigord_runtime::string::copy_bytes;
use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

/// So many bytes fit in the room that a `Vec` and a tag take.
const LONGEST_INLINE: usize = 30;

/// A longer string is lent in place. Copying this many bytes costs about twice as much as a loan, but
/// a loan that outlives its guest keeps a whole page or two.
const LONGEST_COPY: usize = 1024;

/// An immutable string, whose bytes need not be UTF-8. A long one of the guest's is not copied, in
/// either direction. It can be sent to any thread, and may outlive the guest.
#[derive(Clone)]
pub struct GuestString(Bytes);

#[derive(Clone)]
enum Bytes {
    Inline(u8, [u8; LONGEST_INLINE]),
    Owned(Vec<u8>),
    Lent(LentBytes),
}

impl GuestString {
    /// Its bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Bytes::Inline(length, bytes) => &bytes[..usize::from(*length)],
            Bytes::Owned(bytes) => bytes,
            Bytes::Lent(bytes) => bytes,
        }
    }

    /// Its bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        match self.0 {
            Bytes::Owned(bytes) => bytes,
            _ => self.as_bytes().to_vec(),
        }
    }

    /// Its text, unless that is not UTF-8.
    #[inline]
    pub fn to_str(&self) -> Result<&str> {
        utf8(self.as_bytes())
    }

    /// Its text, with U+FFFD for any bytes that are not UTF-8.
    pub fn to_string_lossy(&self) -> String {
        self.lossy().into_owned()
    }

    fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.as_bytes())
    }

    /// A copy, unless the bytes are so many that they are better off in the guest's heap.
    #[inline]
    pub(crate) fn copy_if_short(source: &[u8]) -> Option<GuestString> {
        if source.len() > LONGEST_INLINE {
            return (source.len() <= LONGEST_COPY).then(|| source.into());
        }
        let mut bytes = [0; LONGEST_INLINE];
        copy_bytes(&mut bytes[..source.len()], source);
        Some(GuestString(Bytes::Inline(source.len() as u8, bytes)))
    }

    /// The heap is open, and `string` is a string.
    #[inline]
    pub(crate) fn of<L: Embed>(string: L::Value) -> Result<GuestString> {
        L::with_bytes(string, |bytes| {
            GuestString::copy_if_short(bytes).unwrap_or_else(|| {
                // SAFETY: the promise of `Embed`.
                let lent = unsafe { LentBytes::new(string, bytes) };
                GuestString(lent.map_or_else(|| Bytes::Owned(bytes.to_vec()), Bytes::Lent))
            })
        })
    }

    /// The heap is open, and is that of an `L`.
    #[inline]
    pub(crate) fn to_raw<L: Embed>(&self) -> Result<L::Value> {
        if let Bytes::Lent(bytes) = &self.0
            // SAFETY: an engine has one value type.
            && let Some(string) = unsafe { bytes.owner() }
        {
            return Ok(string);
        }
        L::make(Plain::String(self.as_bytes()))
    }
}

/// The bytes as text, or the error for a conversion that needs UTF-8.
#[inline]
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::mismatch("UTF-8 text", "other bytes"))
}

impl Default for GuestString {
    fn default() -> GuestString {
        Vec::new().into()
    }
}

impl<T: Into<Vec<u8>>> From<T> for GuestString {
    fn from(bytes: T) -> GuestString {
        GuestString(Bytes::Owned(bytes.into()))
    }
}

impl PartialEq for GuestString {
    fn eq(&self, other: &GuestString) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

impl Eq for GuestString {}

impl PartialOrd for GuestString {
    fn partial_cmp(&self, other: &GuestString) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for GuestString {
    fn cmp(&self, other: &GuestString) -> Ordering {
        self.as_bytes().cmp(other.as_bytes())
    }
}

impl Hash for GuestString {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

impl AsRef<[u8]> for GuestString {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl fmt::Display for GuestString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lossy().fmt(formatter)
    }
}

impl fmt::Debug for GuestString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.as_bytes().escape_ascii())
    }
}
