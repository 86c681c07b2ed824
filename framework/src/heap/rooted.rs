//! Collections outside the heap whose contents the collector sees.
//!
//! Invariant: whenever a caller's code runs, every element is in the collection or is a local of
//! the method in progress. So methods that run a caller's code between changes are written here,
//! and there is no `DerefMut`: the standard ones hide elements while they work.
#![allow(unsafe_code)]

use super::{Contents, Root, Trace, Tracer};
use std::borrow::Borrow;
use std::cell::UnsafeCell;
use std::cmp::Ordering;
use std::collections::{HashMap, hash_map};
use std::fmt;
use std::hash::Hash;
use std::ops::{Deref, Index, IndexMut};

/// A `Vec` that keeps its elements alive across guest calls.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{Engine, RootedVec};
///
/// let count = Engine::builder().build(|| Calc).enter(|_| {
///     let identity = function(Argument(0));
///     let calls = (0..3).map(|number| identity.call(&[Value::Int(number)]));
///     let results: RootedVec<Value> = calls.collect::<Result<_, _>>()?;
///     Ok(results.len())
/// });
/// assert_eq!(count.unwrap(), 3);
/// ```
pub type RootedVec<T> = Rooted<Vec<T>>;

/// A `HashMap` that keeps its keys and values alive. `Hash` and `Eq` of a key must run no guest code.
pub type RootedMap<K, V> = Rooted<HashMap<K, V>>;

/// A [`RootedVec`] or a [`RootedMap`]. It derefs to the standard collection for reading.
///
/// It is made inside an engine, and using it outside that engine panics. Every collection traces all
/// of it, so large data that lives long is better kept in a [`Mutable`](super::Mutable).
pub struct Rooted<C>(Root<Shared<C>>);

/// Shared between its one owner and the collector.
struct Shared<C>(UnsafeCell<C>);

// SAFETY: it reports what the collection does. By the module's invariant the collection is whole
// whenever the collector can run.
unsafe impl<C: Trace> Trace for Shared<C> {
    fn trace(&self, tracer: &mut Tracer) {
        // SAFETY: as above.
        unsafe { &*self.0.get() }.trace(tracer);
    }
}

// SAFETY: what it holds is rooted already.
unsafe impl<C> Trace for Rooted<C> {
    fn trace(&self, _: &mut Tracer) {}

    fn contents() -> Contents {
        Contents::Plain
    }
}

impl<C> Rooted<C> {
    fn inner(&mut self) -> &mut C {
        // SAFETY: the root is never cloned, so only the collector shares the collection.
        unsafe { &mut *self.0.get().0.get() }
    }
}

impl<C: Trace + Default + 'static> Rooted<C> {
    /// An empty collection in the running engine.
    pub fn new() -> Self {
        C::default().into()
    }

    /// The standard collection, which no longer keeps anything alive.
    pub fn into_inner(mut self) -> C {
        std::mem::take(self.inner())
    }
}

impl<C: Trace + Default + 'static> Default for Rooted<C> {
    fn default() -> Self {
        Rooted::new()
    }
}

impl<C: Trace + 'static> From<C> for Rooted<C> {
    fn from(collection: C) -> Self {
        Rooted(Root::new(Shared(UnsafeCell::new(collection))))
    }
}

impl<C> Deref for Rooted<C> {
    type Target = C;

    fn deref(&self) -> &C {
        // SAFETY: changes take `&mut self`.
        unsafe { &*self.0.get().0.get() }
    }
}

impl<C: Trace + Clone + 'static> Clone for Rooted<C> {
    fn clone(&self) -> Self {
        C::clone(self).into()
    }
}

impl<C: fmt::Debug> fmt::Debug for Rooted<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        C::fmt(self, formatter)
    }
}

impl<C: Extend<T>, T> Extend<T> for Rooted<C> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        // One at a time, since `items` may run guest code.
        for item in items {
            self.inner().extend([item]);
        }
    }
}

impl<C: Extend<T> + Trace + Default + 'static, T> FromIterator<T> for Rooted<C> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut rooted = Self::new();
        rooted.extend(items);
        rooted
    }
}

impl<'a, C> IntoIterator for &'a Rooted<C>
where
    &'a C: IntoIterator,
{
    type Item = <&'a C as IntoIterator>::Item;
    type IntoIter = <&'a C as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.deref().into_iter()
    }
}

/// Takes the elements of a rooted collection, and keeps the rest alive meanwhile.
pub struct IntoRooted<T>(RootedVec<T>);

impl<T> Iterator for IntoRooted<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.pop()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<C: IntoIterator<Item: Trace + 'static> + Trace + Default + 'static> IntoIterator
    for Rooted<C>
{
    type Item = C::Item;
    type IntoIter = IntoRooted<C::Item>;

    fn into_iter(self) -> Self::IntoIter {
        let mut reversed = Vec::from_iter(self.into_inner());
        reversed.reverse();
        IntoRooted(reversed.into())
    }
}

impl<C: Index<I>, I> Index<I> for Rooted<C> {
    type Output = C::Output;

    fn index(&self, index: I) -> &C::Output {
        &self.deref()[index]
    }
}

impl<T> IndexMut<usize> for RootedVec<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.inner()[index]
    }
}

/// Methods that run none of their caller's code, and so are the standard collection's own.
macro_rules! forward {
    ($owner:ident: $($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[doc = concat!("As `", stringify!($owner), "::", stringify!($name), "`.")]
        pub fn $name(&mut self, $($argument: $type),*) $(-> $result)? {
            self.inner().$name($($argument),*)
        }
    )*};
}

impl<T> RootedVec<T> {
    forward! { Vec:
        push(value: T);
        pop() -> Option<T>;
        insert(index: usize, value: T);
        remove(index: usize) -> T;
        swap_remove(index: usize) -> T;
        swap(first: usize, second: usize);
        reverse();
        truncate(len: usize);
        clear();
        reserve(additional: usize);
        get_mut(index: usize) -> Option<&mut T>;
        last_mut() -> Option<&mut T>;
        iter_mut() -> std::slice::IterMut<'_, T>;
    }

    /// As `Vec::retain`. `keep` may run guest code.
    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        let mut verdicts = Vec::from_iter(self.iter().map(keep)).into_iter();
        self.inner().retain(|_| verdicts.next() == Some(true));
    }
}

impl<T: Clone> RootedVec<T> {
    forward! { Vec:
        extend_from_slice(values: &[T]);
        resize(len: usize, value: T);
    }

    /// As `slice::sort_by`. `compare` may run guest code.
    pub fn sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) {
        let mut sorted = self.to_vec();
        sorted.sort_by(compare);
        *self.inner() = sorted;
    }
}

impl<K: Hash + Eq, V> RootedMap<K, V> {
    forward! { HashMap:
        insert(key: K, value: V) -> Option<V>;
        entry(key: K) -> hash_map::Entry<'_, K, V>;
        clear();
        reserve(additional: usize);
        values_mut() -> hash_map::ValuesMut<'_, K, V>;
        iter_mut() -> hash_map::IterMut<'_, K, V>;
    }

    /// As `HashMap::get_mut`.
    pub fn get_mut<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.inner().get_mut(key)
    }

    /// As `HashMap::remove`.
    pub fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.inner().remove(key)
    }

    /// As `HashMap::retain`, which leaves the table whole while `keep` runs.
    pub fn retain(&mut self, keep: impl FnMut(&K, &mut V) -> bool) {
        self.inner().retain(keep);
    }
}
