use super::language::*;
use perigord::{Array, Gc, Node, Trace, lift};
use perigord_runtime::class::{Class, Classes, Construct, Instance, Property, ReadMember};
use perigord_runtime::class::{WriteField, member_of};

/// Reads one name. A member comes back negated, and nothing as zero.
#[derive(Node, Trace)]
struct Read {
    name: Name,
    #[state]
    site: ReadMember<Data>,
}

#[lift]
impl Operation for Read {
    fn apply(&self, arguments: &[Value]) -> Value {
        let Value::Instance(instance) = arguments[0] else {
            unreachable!()
        };
        match self.site.read(instance, self.name) {
            Property::Field(value) => value,
            Property::Member(Value::Integer(number)) => Value::Integer(-number),
            _ => Value::Integer(0),
        }
    }
}

fn instance_of(class: Gc<Class<Data>>) -> Gc<Instance<Data>> {
    Construct::default().instantiate(class, name("init")).0
}

#[test]
fn each_evaluation_of_a_declaration_has_its_own_members_and_the_same_shapes() {
    in_each_tier(|| {
        let classes = Classes::<Data>::default();
        let base = classes.declare((), &[name("a"), name("b")], &[]);
        let derived = classes.declare((), &[name("b"), name("c"), name("b")], &[]);
        let reader = |key| {
            function(Read {
                name: name(key),
                site: Default::default(),
            })
        };
        let readers = Array::of(["a", "b", "c", "d"].map(reader));
        let mut shape = None;
        // The first class is used until its members are compiled in as constants.
        for (round, uses) in [(1, 50), (2, 1), (3, 1), (4, 50)] {
            let member = |number| Value::Integer(round * 10 + number);
            let superclass = base.evaluate(None, &[1, 2].map(member));
            let class = derived.evaluate(Some(superclass), &[3, 4, 5].map(member));
            let instance = instance_of(class);
            assert!(*shape.get_or_insert(instance.shape()) == instance.shape());
            let expected = [round * 10 + 1, round * 10 + 5, round * 10 + 4, 0];
            for (reader, expected) in readers.iter().zip(expected).cycle().take(4 * uses) {
                assert_eq!(
                    reader.call(&[Value::Instance(instance)])?.integer(),
                    Some(-expected)
                );
            }
            let inherited = member_of(superclass, name("b")).and_then(Value::integer);
            assert_eq!(inherited, Some(round * 10 + 2));
        }
        Ok(())
    });
}

#[test]
fn siblings_share_an_inherited_member_unless_they_override_or_hide_it() {
    in_each_tier(|| {
        let (classes, m) = (Classes::<Data>::default(), name("m"));
        let base = classes.declare((), &[m], &[]);
        let read = function(Read {
            name: m,
            site: Default::default(),
        });
        for inherited in [100, 200] {
            let superclass = Some(base.evaluate(None, &[Value::Integer(inherited)]));
            for number in (1..20).cycle().take(200) {
                let (own, value) = (
                    if number % 7 == 0 { m } else { name(number) },
                    Value::Integer(number),
                );
                let instance = instance_of(
                    classes
                        .declare((), &[own], &[])
                        .evaluate(superclass, &[value]),
                );
                instance
                    .set_named_property(if number % 5 == 0 { m } else { name(number % 2) }, value);
                let expected = match (number % 5, number % 7) {
                    (0, _) => number,
                    (_, 0) => -number,
                    _ => -inherited,
                };
                assert_eq!(
                    read.call(&[Value::Instance(instance)])?.integer(),
                    Some(expected)
                );
            }
        }
        Ok(())
    });
}

#[test]
fn one_site_serves_many_classes_and_a_field_hides_a_member() {
    in_each_tier(|| {
        let (classes, m) = (Classes::<Data>::default(), name("m"));
        let mixin = classes.declare((), &[name("other")], &[]);
        let instances = Array::from_fn((), 30, |number| {
            let mut names: Vec<_> = (0..number).map(name).collect();
            names.push(m);
            let members = vec![Value::Integer(number as i64); names.len()];
            let superclass = classes.declare((), &names, &[]).evaluate(None, &members);
            let instance = instance_of(mixin.evaluate(Some(superclass), &[Value::Unset]));
            if number % 3 == 0 {
                WriteField::new().write(&instance, m, Value::Integer(number as i64));
            }
            instance
        });
        let read = function(Read {
            name: m,
            site: Default::default(),
        });
        for (number, instance) in (0..30).zip(instances.iter()).cycle().take(900) {
            let expected = if number % 3 == 0 { number } else { -number };
            assert_eq!(
                read.call(&[Value::Instance(*instance)])?.integer(),
                Some(expected)
            );
        }
        Ok(())
    });
}
