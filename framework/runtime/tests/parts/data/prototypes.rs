use super::language::*;
use perigord::shape::{CacheState, Object, ReadProperty, Shape, WriteProperty};
use perigord::{Array, Gc, Node, Trace, lift};
use proptest::prelude::*;

/// Reads or writes one property, by the number of its arguments. An absent one reads as -1.
#[derive(Node, Trace)]
struct Use {
    name: Name,
    #[state]
    read: ReadProperty<Data>,
    #[state]
    write: WriteProperty<Data>,
}

#[lift]
impl Operation for Use {
    fn apply(&self, arguments: &[Value]) -> Value {
        match *arguments {
            [Value::Object(object)] => self
                .read
                .read(&*object, self.name)
                .unwrap_or(Value::Integer(-1)),
            [Value::Object(object), value] => {
                self.write.write(&*object, self.name, value);
                value
            }
            _ => unreachable!(),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, failure_persistence: None, ..Default::default() })]

    #[test]
    fn reads_see_every_change_to_a_chain_of_prototypes(
        parents in prop::collection::vec(0..100usize, 2..12),
        steps in prop::collection::vec((0..12usize, 0..3usize, 0..40u8), 300..600),
    ) {
        in_each_tier(|| {
            let (mut objects, count) = (Vec::new(), parents.len());
            let parent_of = |index: usize| (index > 0).then(|| parents[index] % index);
            for index in 0..count {
                let heirs = parent_of(index).map(|parent| Object::heir_shape(objects[parent], 1));
                objects.push(Object::<Data>::new(heirs.unwrap_or_else(|| Shape::root((), 1))));
            }
            let objects = Array::of(objects);
            let site = |key| Use { name: name(key), read: Default::default(), write: Default::default() };
            let sites = Array::from_fn((), 3, |key| function(site(key)));
            let mut model = vec![[None; 3]; count];
            for (time, &(index, key, action)) in (0..).zip(&steps) {
                let (index, site) = (index % count, sites[key]);
                let object = Value::Object(objects[index]);
                // The first variant of the value type is a value like any other.
                let value = if action == 1 { Value::Unset } else { Value::Integer(time) };
                if action == 0 {
                    let removed = objects[index].remove_property(name(key));
                    assert_eq!(removed.map(Value::bits), model[index][key].take());
                } else if action < 5 {
                    site.call(&[object, value])?;
                    model[index][key] = Some(value.bits());
                }
                let mut chain = std::iter::successors(Some(index), |index| parent_of(*index));
                let expected = chain.find_map(|index| model[index][key]);
                assert_eq!(site.call(&[object])?.bits(), expected.unwrap_or(Value::Integer(-1).bits()));
            }
            Ok(())
        });
    }
}

#[test]
fn a_field_of_many_classes_with_one_layout_takes_one_cache_entry() {
    interpreted(|| {
        let (root, read, x) = (Shape::<Data>::root((), 1), ReadProperty::new(), name("x"));
        for number in 0..100 {
            let object = Object::new(root.with_new_class(()));
            object.set_property(x, Value::Integer(number));
            assert_eq!(read.read(&object, x).and_then(Value::integer), Some(number));
            assert_eq!(read.state(), CacheState::Monomorphic);
        }
        Ok(())
    });
}

#[test]
fn a_generic_site_still_gives_shapes_to_wide_objects() {
    interpreted(|| {
        let sites = Array::from_fn((), 100, |key| (name(key), WriteProperty::<Data>::new()));
        let build = |root: Gc<Shape<Data>>| {
            let object = Object::new(root);
            sites
                .iter()
                .for_each(|(key, site)| site.write(&object, *key, Value::Integer(7)));
            object.shape()
        };
        (0..10).for_each(|slots| _ = build(Shape::root((), slots)));
        assert!(
            sites
                .iter()
                .all(|(_, site)| site.state() == CacheState::Generic)
        );
        let root = Shape::root((), 2);
        let first = build(root);
        assert!(!first.is_dictionary() && first.key_count() == 100);
        assert!((0..20).all(|_| build(root) == first));
        Ok(())
    });
}
