//! The caches of the nodes that make instances and use their members.

use super::template::{Class, Classes, Declarer, Instance, Template};
use perigord::shape::{self, ReadProperty, WriteProperty};
use perigord::shape::{Access, ExtendedModel, Fallback, ObjectModel, Origin, Route, Shape};
use perigord::{CacheEntry, CacheState};
use perigord::{Gc, GuestValue, Lift, Specialization, Trace, ValueProfile, boundary, lift};
use std::fmt;

type Key<L> = Gc<<L as ObjectModel>::Key>;
type Value<L> = <L as ObjectModel>::Value;

/// A `#[state]` field of a node that adds or overwrites fields.
pub type WriteField<L> = WriteProperty<Classes<L>>;

/// What an instance has under a name.
#[derive(Clone, Copy, Lift)]
#[repr(u64)]
pub enum Property<V: GuestValue> {
    /// Nothing.
    Absent,
    /// A field, which hides any member of that name.
    Field(V),
    /// A member of its class, such as a method that is yet to be bound.
    Member(V),
}

/// A `#[state]` field of a node that reads a field or a member of instances.
#[derive(Trace)]
pub struct ReadMember<L: ObjectModel> {
    by_shape: ReadProperty<Classes<L>>,
    /// Once the site has seen several shapes: a member that their classes may all inherit.
    common: CacheState<CommonMember<L>>,
}

/// An entry for all the classes that inherit a member from one declaration, however many they are.
#[derive(Trace)]
struct CommonMember<L: ObjectModel> {
    name: Key<L>,
    hash: u32,
    number: usize,
    declarer: Gc<Declarer<L>>,
    /// One whose instances have no field of that name.
    shape: Gc<Shape<Classes<L>>>,
}

impl<L: ObjectModel> CacheEntry for CommonMember<L> {}

#[lift]
impl<L: ObjectModel> CommonMember<L> {
    #[inline(always)]
    fn serves(&self, shape: Gc<Shape<Classes<L>>>) -> bool {
        let declarers = shape.class().declarers;
        self.number < declarers.len()
            && declarers.as_slice()[self.number] == self.declarer
            && (shape.has_layout_of(&*self.shape)
                || !shape.is_dictionary() && !shape.may_list(self.hash))
    }
}

#[lift]
impl<L: ObjectModel> ReadMember<L> {
    /// What the instance has under this name.
    #[inline(always)]
    pub fn read(&self, instance: Gc<Instance<L>>, name: Key<L>) -> Property<Value<L>> {
        if let Some(common) = self.common.get()
            && common.name == name
            && common.serves(instance.shape())
        {
            return Property::Member(common.declarer.member(instance.head.own, common.number));
        }
        self.by_shape.look_up(
            &*instance,
            name,
            |field| Property::Field(field),
            |route| match route.inherited.fallback {
                Fallback::Member(number) => {
                    Property::Member(route.shape().class().get(instance.head.own, number))
                }
                _ => Property::Absent,
            },
            || self.search(instance, name),
        )
    }

    #[inline(never)]
    #[boundary(writes)]
    fn search(&self, instance: Gc<Instance<L>>, name: Key<L>) -> Property<Value<L>> {
        let (shape, class) = (instance.shape(), instance.head.own);
        if let Some(field) = instance.get_property(name) {
            return Property::Field(field);
        }
        let Some(number) = shape.class().number_of(name) else {
            return Property::Absent;
        };
        let declarer = shape.class().declarers[number];
        if self.common.get().is_none()
            && self.by_shape.state() == shape::CacheState::Polymorphic
            && declarer != class.head.declarer
            && !shape.is_dictionary()
        {
            self.common.set(Some(Gc::new(CommonMember {
                name,
                hash: Classes::<L>::hash(name),
                number,
                declarer,
                shape,
            })));
        }
        Property::Member(class[number])
    }
}

impl<L: ObjectModel> Default for ReadMember<L> {
    fn default() -> Self {
        ReadMember {
            by_shape: ReadProperty::new(),
            common: CacheState::default(),
        }
    }
}

impl<L: ObjectModel> fmt::Debug for ReadMember<L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.by_shape.fmt(formatter)
    }
}

impl<L: ObjectModel> Specialization for ReadMember<L> {
    fn is_generic(&self) -> bool {
        self.by_shape.is_generic()
    }

    fn generality(&self) -> perigord::Generality {
        self.by_shape.generality()
    }
}

/// The member of a class that has this name, which the program's text spells out. It folds if the
/// class is a constant.
#[lift]
#[inline(always)]
pub fn member_of<L: ObjectModel>(class: Gc<Class<L>>, name: Key<L>) -> Option<Value<L>> {
    member_by_template(class.head, class, name)
}

#[lift]
#[inline(always)]
fn member_by_template<L: ObjectModel>(
    template: Gc<Template<L>>,
    class: Gc<Class<L>>,
    name: Key<L>,
) -> Option<Value<L>> {
    let shape = template.empty_shape;
    let number = match shape.shared_route(Access::Read, name) {
        Some(route) => match route.inherited.fallback {
            Fallback::Member(number) => number,
            _ => return None,
        },
        None => share_member(shape, name)?,
    };
    Some(shape.class().get(class, number))
}

#[inline(never)]
#[boundary(writes)]
fn share_member<L: ObjectModel>(shape: Gc<Shape<Classes<L>>>, name: Key<L>) -> Option<usize> {
    shape.share(Access::Read, || {
        let mut route = Route::new(shape, name);
        route.inherited = Classes::inherit(shape, name);
        route
    });
    shape.class().number_of(name)
}

/// A `#[state]` field of a node that makes instances.
#[derive(Trace)]
pub struct Construct<L: ObjectModel>(ValueProfile<Template<L>>);

#[lift]
impl<L: ObjectModel> Construct<L> {
    /// An instance without fields, and the member of its class that is named `initializer`.
    #[inline(always)]
    pub fn instantiate(
        &self,
        class: Gc<Class<L>>,
        initializer: Key<L>,
    ) -> (Gc<Instance<L>>, Option<Value<L>>) {
        let template = self.0.profile(class.head);
        let initializer = member_by_template(template, class, initializer);
        (Origin::create(template.origin, class), initializer)
    }
}

impl<L: ObjectModel> Default for Construct<L> {
    fn default() -> Self {
        Construct(ValueProfile::default())
    }
}

impl<L: ObjectModel> fmt::Debug for Construct<L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
