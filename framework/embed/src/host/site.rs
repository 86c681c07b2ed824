//! The inline cache of a node that reads or writes members of host objects.

use super::class::{Class, Hosted, Member};
use crate::error::Error;
use crate::language::{Embed, View};
use perigord::{Gc, GuestValue, State, Trace, Unwind, boundary, deoptimize, lift};
use perigord_runtime::class::Property;

/// How many pairs of a class and a key one site tells apart. Beyond that it looks names up.
const MOST_ENTRIES: usize = 6;

#[derive(Trace)]
struct Entry<L: Embed> {
    class: Gc<Class<L>>,
    /// It is compared by its bits, so equal strings that are not interned miss.
    key: L::Value,
    member: Option<Gc<Member<L>>>,
    older: Option<Gc<Entry<L>>>,
    /// How many entries the list has from here on.
    count: usize,
}

/// A `#[state]` field of a node that reads or writes members of host objects. It is one word until it
/// meets one. In compiled code, a member costs a check of the object's class and one native call.
#[derive(Trace)]
pub struct HostSite<L: Embed>(State<Option<Gc<Entry<L>>>>);

#[lift]
impl<L: Embed> HostSite<L> {
    /// Reads the member `key` of `object`, whose cell is `hosted`. A method comes as a
    /// [`Property::Member`], and is to be called with the object first.
    #[inline]
    pub fn read(
        &self,
        object: L::Value,
        hosted: Gc<Hosted<L>>,
        key: L::Value,
    ) -> Result<Property<L::Value>, Unwind> {
        self.with_member(hosted.class, key, |member| {
            let Some(member) = member else {
                return Ok(Property::Absent);
            };
            if let Some(getter) = member.getter {
                return Ok(Property::Field(getter.call(&[object])?));
            }
            Ok(match member.function {
                Some(method) if member.is_method => Property::Member(method),
                Some(function) => Property::Field(function),
                None => Property::Absent,
            })
        })
    }

    /// Writes the field `key`, and returns false if the object has no such member. One that cannot be
    /// written is an error.
    #[inline]
    pub fn write(
        &self,
        object: L::Value,
        hosted: Gc<Hosted<L>>,
        key: L::Value,
        value: L::Value,
    ) -> Result<bool, Unwind> {
        self.with_member(hosted.class, key, |member| {
            let Some(member) = member else {
                return Ok(false);
            };
            let Some(setter) = member.setter else {
                deoptimize();
                return Err(refuse_write::<L>(key));
            };
            setter.call(&[object, value])?;
            Ok(true)
        })
    }

    /// Each entry has its own call of `apply`, in which the member is a constant.
    #[inline(always)]
    fn with_member<R: perigord::Lift>(
        &self,
        class: Gc<Class<L>>,
        key: L::Value,
        apply: impl Fn(Option<Gc<Member<L>>>) -> R,
    ) -> R {
        let mut next = self.0.get();
        #[explode]
        while let Some(entry) = next {
            if entry.class == class
                && entry.key.tag() == key.tag()
                && entry.key.payload() == key.payload()
            {
                return apply(entry.member);
            }
            next = entry.older;
        }
        if self.count() < MOST_ENTRIES {
            deoptimize();
        }
        apply(self.find(class, key))
    }

    #[inline(always)]
    fn count(&self) -> usize {
        self.0.get().map_or(0, |newest| newest.count)
    }

    #[inline(never)]
    #[boundary(writes)]
    fn find(&self, class: Gc<Class<L>>, key: L::Value) -> Option<Gc<Member<L>>> {
        let (member, count) = (class.member(key), self.count() + 1);
        if count <= MOST_ENTRIES {
            // A key that is no string must not be kept alive. Its entry only counts the miss.
            let (key, member) = match L::view(key) {
                View::String => (key, member),
                _ => (<L::Value as GuestValue>::ZERO, None),
            };
            let older = self.0.get();
            self.0.set(Some(Gc::new(Entry {
                class,
                key,
                member,
                older,
                count,
            })));
        }
        member
    }
}

#[cold]
#[boundary]
fn refuse_write<L: Embed>(key: L::Value) -> Unwind {
    let describe = |name: &[u8]| {
        format!(
            "attempt to set read-only field '{}'",
            String::from_utf8_lossy(name)
        )
    };
    let failure = L::with_bytes(key, describe).map_or_else(|error| error, Error::runtime);
    L::throw(L::error(&L::word(&failure)))
}

impl<L: Embed> Default for HostSite<L> {
    fn default() -> Self {
        HostSite(State::new(None))
    }
}
