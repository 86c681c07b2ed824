//! Classes, and the templates that many of them can share.

use hashbrown::HashTable;
use perigord::shape::{Dictionary, ExtendedModel, Fallback, Inherited, Object, ObjectModel};
use perigord::shape::{Origin, Shape};
use perigord::{Array, Gc, State, Tailed, Trace, WeakState, is_constant, lift};

/// The most inline slots that an instance gets for the fields that its declarations foresee.
const MOST_FORESEEN_FIELDS: usize = 64;

/// A class: the value of each member, inherited ones included. Its `head` is its [`Template`].
pub type Class<L> = Tailed<Gc<Template<L>>, <L as ObjectModel>::Value>;

/// An instance. Its class is `instance.head.own`.
pub type Instance<L> = Object<Classes<L>>;

pub(super) type Names<L> = Gc<Array<Gc<<L as ObjectModel>::Key>>>;

/// What the classes of one engine share. Keep it in the language's data.
#[derive(Trace)]
pub struct Classes<L: ObjectModel> {
    pub(super) root: Gc<Shape<Classes<L>>>,
}

impl<L: ObjectModel> Default for Classes<L> {
    fn default() -> Self {
        let root = Shape::root(Members::new(NameIndex::of(&[]), Vec::new()), 0);
        Classes { root }
    }
}

impl<L: ObjectModel> ExtendedModel for Classes<L> {
    type Key = <L as ObjectModel>::Key;
    type Value = <L as ObjectModel>::Value;
    type Class = Gc<Members<L>>;
    type Head = Gc<Class<L>>;
    type Rare = Dictionary<Self>;

    const CACHE_LIMIT: usize = <L as ObjectModel>::CACHE_LIMIT;

    #[inline]
    fn hash(key: Gc<Self::Key>) -> u32 {
        <L as ExtendedModel>::hash(key)
    }

    #[inline]
    fn same_key(first: Gc<Self::Key>, second: Gc<Self::Key>) -> bool {
        <L as ExtendedModel>::same_key(first, second)
    }

    fn inherit(shape: Gc<Shape<Self>>, key: Gc<Self::Key>) -> Inherited<Self::Value> {
        let number = shape.class().number_of(key);
        Inherited::new(number.map_or(Fallback::Absent, Fallback::Member), &[])
    }
}

/// Names, each with its position.
struct NameIndex<L: ObjectModel> {
    pub names: Vec<Gc<<L as ObjectModel>::Key>>,
    positions: HashTable<usize>,
}

fn table_hash<L: ObjectModel>(name: Gc<<L as ObjectModel>::Key>) -> u64 {
    u64::from(Classes::<L>::hash(name)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl<L: ObjectModel> NameIndex<L> {
    pub fn of(names: &[Gc<<L as ObjectModel>::Key>]) -> Self {
        let mut index = NameIndex {
            names: Vec::with_capacity(names.len()),
            positions: HashTable::with_capacity(names.len()),
        };
        names.iter().for_each(|name| _ = index.add(*name));
        index
    }

    /// The position of a name, which goes last if it is new.
    pub fn add(&mut self, name: Gc<<L as ObjectModel>::Key>) -> usize {
        let (names, end) = (&self.names, self.names.len());
        let is_wanted = |at: &usize| Classes::<L>::same_key(names[*at], name);
        let hash_at = |at: &usize| table_hash::<L>(names[*at]);
        let entry = (self.positions).entry(table_hash::<L>(name), is_wanted, hash_at);
        let position = *entry.or_insert(end).get();
        if position == end {
            self.names.push(name);
        }
        position
    }
}

/// Stands for a template as the one that declares some members, and counts its classes.
#[derive(Trace)]
pub(super) struct Declarer<L: ObjectModel> {
    /// Up to 2.
    class_count: State<u8>,
    /// Its class, while there has been just one.
    only_class: WeakState<Class<L>>,
}

#[lift]
impl<L: ObjectModel> Declarer<L> {
    /// A member that it declares, of a class that has or inherits it. Where this is a constant and has
    /// had only one class, so is the result.
    #[inline(always)]
    pub fn member(&self, class: Gc<Class<L>>, number: usize) -> <L as ObjectModel>::Value {
        if is_constant(self)
            && let Some(only) = self.only_class.get()
        {
            return only.as_slice()[number];
        }
        class.as_slice()[number]
    }

    #[inline(always)]
    pub fn count_class(&self, class: Gc<Class<L>>) {
        if self.class_count.get() < 2 {
            self.count_early_class(class);
        }
    }

    #[cold]
    #[boundary(writes)]
    fn count_early_class(&self, class: Gc<Class<L>>) {
        let is_first = self.class_count.get() == 0;
        self.class_count.set(if is_first { 1 } else { 2 });
        self.only_class.set(is_first.then_some(class));
    }
}

/// The members of a [`Template`]'s classes, without their values. This is what an instance's shape
/// implies. A member keeps its number in every subclass.
#[derive(Trace)]
pub struct Members<L: ObjectModel> {
    names: Names<L>,
    pub(super) declarers: Gc<Array<Gc<Declarer<L>>>>,
    #[trace(skip)]
    numbers: HashTable<usize>,
}

impl<L: ObjectModel> Members<L> {
    fn new(index: NameIndex<L>, declarers: Vec<Gc<Declarer<L>>>) -> Gc<Self> {
        Gc::new(Members {
            names: Array::of(index.names),
            declarers: Array::of(declarers),
            numbers: index.positions,
        })
    }

    /// Where the member with this name lies in a class.
    pub fn number_of(&self, name: Gc<<L as ObjectModel>::Key>) -> Option<usize> {
        let is_wanted = |at: &usize| Classes::<L>::same_key(self.names[*at], name);
        self.numbers.find(table_hash::<L>(name), is_wanted).copied()
    }
}

#[lift]
impl<L: ObjectModel> Members<L> {
    /// A member of `class`, which has these members.
    #[inline(always)]
    pub(super) fn get(&self, class: Gc<Class<L>>, number: usize) -> <L as ObjectModel>::Value {
        if is_constant(self) {
            return self.declarers.as_slice()[number].member(class, number);
        }
        class.as_slice()[number]
    }
}

/// What the classes that one declaration makes from superclasses of one template have in common.
#[derive(Trace)]
pub struct Template<L: ObjectModel> {
    /// What was given to [`Classes::declare`].
    pub description: <L as ObjectModel>::Class,
    /// That of the superclasses.
    pub base: Option<Gc<Template<L>>>,
    /// The address of `base`, or zero.
    pub(super) base_address: usize,
    /// For each member, its position in the declaration, unless it is inherited.
    pub(super) sources: Gc<Array<Option<u32>>>,
    pub(super) declarer: Gc<Declarer<L>>,
    pub(super) empty_shape: Gc<Shape<Classes<L>>>,
    pub(super) origin: Gc<Origin<Classes<L>>>,
    foreseen_fields: Names<L>,
}

impl<L: ObjectModel> Template<L> {
    pub(super) fn new(
        root: &Shape<Classes<L>>,
        description: <L as ObjectModel>::Class,
        base: Option<Gc<Template<L>>>,
        members: Names<L>,
        fields: Names<L>,
    ) -> Gc<Self> {
        let inherited = |names: fn(&Self) -> Names<L>| match base {
            Some(base) => NameIndex::<L>::of(&names(&base)),
            None => NameIndex::<L>::of(&[]),
        };
        let mut all_members = inherited(|base| base.empty_shape.class().names);
        let mut sources = vec![None; all_members.names.len()];
        for (position, name) in (0..).zip(members.iter()) {
            let number = all_members.add(*name);
            sources.resize(all_members.names.len(), None);
            sources[number] = Some(position);
        }
        let mut all_fields = inherited(|base| base.foreseen_fields);
        fields.iter().for_each(|name| _ = all_fields.add(*name));
        all_fields.names.truncate(MOST_FORESEEN_FIELDS);

        let declarer = Gc::new(Declarer {
            class_count: State::new(0),
            only_class: WeakState::default(),
        });
        let declarer_of = |(number, source): (usize, &Option<u32>)| match (source, base) {
            (None, Some(base)) => base.empty_shape.class().declarers[number],
            _ => declarer,
        };
        let members = Members::new(
            all_members,
            sources.iter().enumerate().map(declarer_of).collect(),
        );
        let empty_shape = (root.with_new_class(members)).with_only(&[], all_fields.names.len());
        Gc::new(Template {
            description,
            base,
            base_address: base.map_or(0, Gc::address),
            sources: Array::of(sources),
            declarer,
            empty_shape,
            origin: Origin::new(empty_shape, &[]),
            foreseen_fields: Array::of(all_fields.names),
        })
    }
}
