//! What a language says about its keys.

use perigord::{GuestValue, lift};

/// A value type whose values can be keys. By default two are equal if they have the same variant and
/// the same bits.
#[lift]
pub trait MapKey: GuestValue {
    /// The one form that a map stores for all the ways to write this key, such as an integer for a
    /// float without a fraction.
    #[inline(always)]
    fn normalized(self) -> Self {
        self
    }

    /// Whether it can be equal to a key with other bits, as a string that is not interned can. Such
    /// a key is looked up by a native call.
    #[inline(always)]
    fn has_contents(self) -> bool {
        false
    }

    /// Whether it is equal to `other`. This is asked only of a key that has contents.
    #[inline(always)]
    fn same_contents(self, _other: Self) -> bool {
        false
    }

    /// The hash of a normalised key. Equal keys have the same.
    #[inline(always)]
    fn hash_code(self) -> u32 {
        scatter(self.payload())
    }

    /// Whether a weak map lets it be collected. Strings are usually values, which never vanish.
    #[inline(always)]
    fn can_vanish(self) -> bool {
        true
    }
}

/// A hash of one word. Words in arithmetic progression, as integers and addresses often are, spread
/// evenly. Up to 16 consecutive integers stay together, so that a queue or a sparse array which is used in
/// order does not miss the cache at each key.
#[lift]
#[inline(always)]
pub fn scatter(bits: u64) -> u32 {
    let run = bits >> 4;
    (((run ^ (run >> 32)) * 0x9E37_79B9_7F4A_7C15) >> 32) as u32 ^ (bits as u32 & 15)
}
