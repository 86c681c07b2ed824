//! The caches of the nodes that make instances and use their members.

use super::template::{Class, Classes, Instance, Template};
use perigord::shape::{Access, ExtendedModel, Fallback, ObjectModel, Origin, Route, Shape};
use perigord::shape::{ReadProperty, WriteProperty};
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
pub struct ReadMember<L: ObjectModel>(ReadProperty<Classes<L>>);

#[lift]
impl<L: ObjectModel> ReadMember<L> {
    /// What the instance has under this name.
    #[inline(always)]
    pub fn read(&self, instance: Gc<Instance<L>>, name: Key<L>) -> Property<Value<L>> {
        self.0.look_up(
            &*instance,
            name,
            |field| Property::Field(field),
            |route| match route.inherited.fallback {
                Fallback::Member(number) => {
                    Property::Member(route.shape().class().get(instance.head.own, number))
                }
                _ => Property::Absent,
            },
            || search(instance, name),
        )
    }
}

#[inline(never)]
#[boundary(allocates)]
fn search<L: ObjectModel>(instance: Gc<Instance<L>>, name: Key<L>) -> Property<Value<L>> {
    if let Some(field) = instance.get_property(name) {
        return Property::Field(field);
    }
    match instance.shape().class().number_of(name) {
        Some(number) => Property::Member(instance.head.own[number]),
        None => Property::Absent,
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

macro_rules! cache {
    ($name:ident) => {
        impl<L: ObjectModel> Default for $name<L> {
            fn default() -> Self {
                $name(Default::default())
            }
        }

        impl<L: ObjectModel> fmt::Debug for $name<L> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

cache!(ReadMember);
cache!(Construct);

impl<L: ObjectModel> Specialization for ReadMember<L> {
    fn is_generic(&self) -> bool {
        self.0.is_generic()
    }
}
