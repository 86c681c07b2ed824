//! Shapes: a layout and a class. Because a shape implies the class, one comparison tells where an
//! inherited property is.
//!
//! Invariant: no two live shapes have the same layout and class. A shape that the program's text has
//! led to is *pinned*: its class keeps it alive, so that caches outlast a moment without such
//! objects. One that only computed keys have led to is collected with its last object.

use super::layout::{Form, Layout, Layouts, Openness, mix, slot_of};
use super::model::ExtendedModel;
use super::object::{Annex, AnnexHead, Object};
use super::shared::SharedRoutes;
use crate::cell::Var;
use crate::heap::{Gc, Trace, WeakSet};
use crate::lift;
use std::cell::Cell;

/// How many shapes a class pins for good. Real programs have fewer: the Teal compiler needs
/// about half as many.
const LASTING_PINS: u64 = 4096;

/// Each time that a class has pinned this many more, it lets those go. A program that loads generated
/// code would otherwise fill its memory with shapes whose names it never uses again.
const PASSING_PINS: u64 = 4096;

/// While this many shapes are alive, a class that has pinned as many gets no more for added keys. Its
/// objects are evidently maps, and a shape for each would take far more memory than they do.
const MOST_SHAPES: u64 = 50_000;

/// The most keys of a shape that a computed key leads to. An object with more is probably a map.
const MOST_COMPUTED_KEYS: usize = 16;

/// The most live shapes that computed keys lead to from one shape. Beyond that, its objects are
/// evidently maps.
const MOST_COMPUTED_SUCCESSORS: usize = 1024;

/// All the shapes that descend from one [`Shape::root`].
#[derive(Trace)]
pub(super) struct Family<M: ExtendedModel> {
    layouts: Layouts<M>,
    shapes: WeakSet<Shape<M>>,
    pub empty_annex: Gc<Annex<M>>,
}

/// What the shapes of one class have in common. Its address is the identity of the class.
#[derive(Trace)]
pub(super) struct Lineage<M: ExtendedModel> {
    pub family: Gc<Family<M>>,
    pub prototype: Option<Gc<Object<M>>>,
    /// The head of a list through [`Shape::older_pinned`].
    newest_pinned: Var<Option<Gc<Shape<M>>>>,
    /// How many shapes it has ever pinned.
    pinned_count: Cell<u64>,
    /// The latest pinned result of [`Shape::with_class_of`].
    latest_adopted: Var<Option<Gc<Shape<M>>>>,
}

impl<M: ExtendedModel> Lineage<M> {
    #[cold]
    fn release_passing_pins(&self) {
        for _ in 0..PASSING_PINS {
            let newest = self.newest_pinned.get().expect("so many are pinned");
            newest.is_pinned.set(false);
            self.newest_pinned.set(newest.older_pinned.replace(None));
        }
    }
}

/// Which properties an [`Object`] has, in which slots, and what its class is.
#[derive(Trace)]
pub struct Shape<M: ExtendedModel> {
    class: M::Class,
    /// This and the next are the layout's, one load nearer.
    openness: Openness,
    inline_slots: usize,
    pub(super) layout: Gc<Layout<M>>,
    pub(super) lineage: Gc<Lineage<M>>,
    pub(super) shared: SharedRoutes<M>,
    hash: u64,
    /// The shape without its last key, if it came from there. Objects on their way here need it.
    predecessor: Option<Gc<Shape<M>>>,
    /// The latest result of [`Shape::with_key`].
    latest_successor: Var<Option<Gc<Shape<M>>>>,
    /// How many shapes computed keys have ever made from this one.
    computed_successors: Cell<u16>,
    is_pinned: Cell<bool>,
    older_pinned: Var<Option<Gc<Shape<M>>>>,
}

#[lift]
impl<M: ExtendedModel> Shape<M> {
    /// What was given to [`Shape::root`] or [`Shape::with_new_class`].
    #[inline(always)]
    pub fn class(&self) -> &M::Class {
        &self.class
    }

    /// How many slots lie in the object's own cell.
    #[inline(always)]
    pub fn inline_slots(&self) -> usize {
        self.inline_slots
    }

    /// How much it says of its objects' keys.
    #[inline(always)]
    pub fn openness(&self) -> Openness {
        self.openness
    }

    /// Whether its objects may have keys that it does not list.
    #[inline(always)]
    pub fn is_dictionary(&self) -> bool {
        self.openness != Openness::Closed
    }

    /// Whether both say the same of their objects' keys and slots, whatever their classes.
    #[inline(always)]
    pub fn has_layout_of(&self, other: &Shape<M>) -> bool {
        self.layout == other.layout
    }

    /// False if it is sure to list no key with this hash.
    #[inline(always)]
    pub fn may_list(&self, hash: u32) -> bool {
        self.layout.head.may_list(hash)
    }
}

impl<M: ExtendedModel> Shape<M> {
    /// The shape of empty objects that hold their first `inline_slots` values in their own cell, and
    /// any more in a separate array. Make further classes with [`Shape::with_new_class`].
    pub fn root(class: M::Class, inline_slots: usize) -> Gc<Shape<M>> {
        let family = Gc::new(Family {
            layouts: Layouts::new(),
            shapes: WeakSet::new(|shape| shape.hash),
            empty_annex: Annex::zeroed(AnnexHead::new(None), 0),
        });
        let no_key = |_| unreachable!("it has no slot");
        let layout = family.layouts.intern(Form::empty(inline_slots), &no_key);
        Shape::found_lineage(family, class, None, layout)
    }

    /// The same layout with a class that no shape has yet. Classes made in this way share their
    /// layouts, so one cache entry serves the same field in all of them.
    pub fn with_new_class(&self, class: M::Class) -> Gc<Shape<M>> {
        Shape::found_lineage(self.lineage.family, class, None, self.layout)
    }

    pub(super) fn found_lineage(
        family: Gc<Family<M>>,
        class: M::Class,
        prototype: Option<Gc<Object<M>>>,
        layout: Gc<Layout<M>>,
    ) -> Gc<Shape<M>> {
        let lineage = Gc::new(Lineage {
            family,
            prototype,
            newest_pinned: Var::new(None),
            pinned_count: Cell::new(0),
            latest_adopted: Var::new(None),
        });
        Shape::pinned(Shape::create(lineage, class, layout, None))
    }

    fn hash_of(lineage: Gc<Lineage<M>>, layout: Gc<Layout<M>>) -> u64 {
        mix(layout.head.form.hash(), Gc::address(lineage) as u64)
    }

    fn create(
        lineage: Gc<Lineage<M>>,
        class: M::Class,
        layout: Gc<Layout<M>>,
        predecessor: Option<Gc<Shape<M>>>,
    ) -> Gc<Shape<M>> {
        let shape = Gc::new(Shape {
            class,
            openness: layout.head.form.openness,
            inline_slots: layout.head.form.inline_slots,
            layout,
            lineage,
            shared: SharedRoutes::default(),
            hash: Shape::hash_of(lineage, layout),
            predecessor,
            latest_successor: Var::new(None),
            computed_successors: Cell::new(0),
            is_pinned: Cell::new(false),
            older_pinned: Var::new(None),
        });
        lineage.family.shapes.insert(shape);
        shape
    }

    /// The live shape with its class and this layout.
    fn find(&self, layout: Gc<Layout<M>>) -> Option<Gc<Shape<M>>> {
        let is_wanted = |it: &Shape<M>| it.layout == layout && it.lineage == self.lineage;
        let shapes = &self.lineage.family.shapes;
        shapes.find(Shape::hash_of(self.lineage, layout), is_wanted)
    }

    fn intern(&self, layout: Gc<Layout<M>>, predecessor: Option<Gc<Shape<M>>>) -> Gc<Shape<M>> {
        let create = || Shape::create(self.lineage, self.class.clone(), layout, predecessor);
        self.find(layout).unwrap_or_else(create)
    }

    /// Pins it.
    pub(super) fn pinned(this: Gc<Self>) -> Gc<Self> {
        let (lineage, count) = (this.lineage, this.lineage.pinned_count.get());
        if !this.is_pinned.replace(true) {
            if count > LASTING_PINS && (count - LASTING_PINS).is_multiple_of(PASSING_PINS) {
                lineage.release_passing_pins();
            }
            this.older_pinned
                .set(lineage.newest_pinned.replace(Some(this)));
            lineage.pinned_count.set(count + 1);
        }
        this
    }

    /// Pins a variation of this shape if this one is pinned.
    fn pin_alike(&self, variation: Gc<Self>) -> Gc<Self> {
        match self.is_pinned.get() {
            true => Shape::pinned(variation),
            false => variation,
        }
    }

    /// How many keys it lists. Their slots are numbered in order of addition.
    #[inline]
    pub fn key_count(&self) -> usize {
        self.layout.len()
    }

    /// The key of a slot.
    #[inline]
    pub fn key(&self, slot: usize) -> Gc<M::Key> {
        self.layout[slot].key
    }

    /// The slot of a key, if it lists it.
    #[inline(always)]
    pub fn slot_of(&self, key: Gc<M::Key>) -> Option<usize> {
        slot_of(&self.layout, key)
    }

    /// Whether both have the very same class, and not just equal ones.
    #[inline]
    pub fn has_class_of(&self, other: &Shape<M>) -> bool {
        self.lineage == other.lineage
    }

    /// The shape with its class that lists just these keys, which must differ.
    ///
    /// # Panics
    /// If there are more than [`ExtendedModel::MOST_KEYS`].
    pub fn with_only(&self, keys: &[Gc<M::Key>], inline_slots: usize) -> Gc<Shape<M>> {
        assert!(
            keys.len() <= M::MOST_KEYS,
            "a shape cannot list so many keys"
        );
        let add = |form: Form, key: &Gc<M::Key>| form.with_key(M::hash(*key));
        let form = keys.iter().fold(Form::empty(inline_slots), add);
        let key_at = |slot: usize| (keys[slot], M::hash(keys[slot]));
        let layout = self.lineage.family.layouts.intern(form, &key_at);
        Shape::pinned(self.intern(layout, None))
    }

    /// The same layout with the class of `other`, which must descend from the same root.
    pub fn with_class_of(&self, other: &Shape<M>) -> Gc<Shape<M>> {
        let latest = &other.lineage.latest_adopted;
        if let Some(adopted) = latest.get().filter(|it| it.layout == self.layout) {
            return adopted;
        }
        let adopted = self.pin_alike(other.intern(self.layout, None));
        latest.set(adopted.is_pinned.get().then_some(adopted));
        adopted
    }

    /// This shape, saying no more of the keys than `openness` does.
    pub fn opened(this: Gc<Self>, openness: Openness) -> Gc<Self> {
        if this.openness >= openness {
            return this;
        }
        let latest = this.latest_successor.get();
        if let Some(opened) = latest.filter(|it| it.openness == openness) {
            return opened;
        }
        let mut form = this.layout.head.form;
        form.openness = openness;
        let key_at = |slot: usize| (this.layout[slot].key, this.layout[slot].hash);
        let layout = this.lineage.family.layouts.intern(form, &key_at);
        let opened = this.pin_alike(this.intern(layout, None));
        this.latest_successor
            .set(opened.is_pinned.get().then_some(opened));
        opened
    }

    /// This shape with one more key, which it lacks and the program's text spells out. `None` if the
    /// key must go unlisted.
    pub fn with_key(this: Gc<Self>, key: Gc<M::Key>) -> Option<Gc<Self>> {
        if let Some(latest) = this.latest_with(key) {
            return Some(latest);
        }
        let live = this.lineage.family.shapes.len() as u64;
        let has_room = this.lineage.pinned_count.get().min(live) < MOST_SHAPES;
        let successor = Shape::pinned(Shape::successor(this, key, || has_room)?);
        this.latest_successor.set(Some(successor));
        Some(successor)
    }

    /// Like [`Shape::with_key`], for a key that the program has computed.
    pub fn with_computed_key(this: Gc<Self>, key: Gc<M::Key>) -> Option<Gc<Self>> {
        let admit = || {
            // The count includes successors that have died, so the family's size bounds it too.
            let made = this.computed_successors.get();
            let live = usize::from(made).min(this.lineage.family.shapes.len());
            this.computed_successors.set(made.saturating_add(1));
            this.key_count() < MOST_COMPUTED_KEYS && live < MOST_COMPUTED_SUCCESSORS
        };
        (this.latest_with(key)).or_else(|| Shape::successor(this, key, admit))
    }

    #[inline]
    fn latest_with(&self, key: Gc<M::Key>) -> Option<Gc<Self>> {
        let latest = self.latest_successor.get()?;
        M::same_key(latest.layout.get(self.key_count())?.key, key).then_some(latest)
    }

    /// The shape with one more key. If none is alive, `admit` says whether to make it.
    fn successor(this: Gc<Self>, key: Gc<M::Key>, admit: impl Fn() -> bool) -> Option<Gc<Self>> {
        if this.is_dictionary() || this.key_count() == M::MOST_KEYS {
            return None;
        }
        let (layouts, hash) = (&this.lineage.family.layouts, M::hash(key));
        let form = this.layout.head.form.with_key(hash);
        let key_at =
            |slot: usize| (this.layout.get(slot)).map_or((key, hash), |it| (it.key, it.hash));
        let known = layouts.find(form, &key_at).and_then(|it| this.find(it));
        known.or_else(|| admit().then(|| this.intern(layouts.intern(form, &key_at), Some(this))))
    }
}
