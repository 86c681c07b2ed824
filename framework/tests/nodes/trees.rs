//! Node classes, printing, copying, and profiles.

use crate::toy::*;
use perigord::{Array, BranchProfile, Children, ConditionProfile, Gc, Node, State, Trace};
use perigord::{ValueProfile, class_of, lift, print_tree, tree_size};

#[derive(Children, Trace)]
enum Inline {
    Empty,
    Holds(#[child] Gc<dyn Expression>),
}

#[derive(Node, Trace)]
struct Everything {
    #[child]
    replaceable: State<Gc<dyn Expression>>,
    #[child]
    optional: Option<Gc<dyn Expression>>,
    #[child]
    list: Gc<Array<Inline>>,
    #[state]
    entered: BranchProfile,
    number: i64,
}

#[lift]
impl Expression for Everything {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.entered.enter();
        self.replaceable.get().evaluate(frame)?;
        Ok(Value::Int(self.number))
    }
}

fn everything(number: i64, child: Gc<dyn Expression>) -> Everything {
    Everything {
        replaceable: State::new(child),
        optional: None,
        list: Array::of([Inline::Empty, Inline::Holds(native(|_| Ok(Value::Nil)))]),
        entered: BranchProfile::default(),
        number,
    }
}

fn leaf() -> Gc<dyn Expression> {
    native(|_| Ok(Value::Nil))
}

#[test]
fn a_class_names_the_type_and_its_fields() {
    run(|| {
        let node = boxed(everything(1, leaf()));
        let class = class_of(&*node);
        assert_eq!(class.name, "Everything");
        assert_eq!(class.children, ["replaceable", "optional", "list"]);
        assert_eq!(class.states, ["entered"]);
        Ok(())
    });
}

#[test]
fn a_copy_keeps_replacements_and_forgets_state() {
    const TREE: &str = "\
Everything entered=seen
  replaceable: Everything entered=seen
    replaceable: Native
    list: Native
  list: Native
";
    run(|| {
        let node = Gc::new(everything(1, leaf()));
        node.replaceable.set(boxed(everything(2, leaf())));
        let body: Gc<dyn Expression> = perigord::coerce!(node);
        function("original", 0, body).call(&[])?;
        let copy = body.fresh_copy();
        assert_eq!(print_tree(&*copy), TREE.replace("seen", "unseen"));
        assert_eq!((print_tree(&*body).as_str(), tree_size(&*body)), (TREE, 5));
        assert_eq!(function("copy", 0, copy).call(&[])?, Value::Int(1));
        Ok(())
    });
}

#[test]
fn profiles_return_what_they_are_given() {
    run(|| {
        let condition = ConditionProfile::default();
        assert!(condition.profile(true) && condition.count(true) && !condition.profile(false));
        assert_eq!(format!("{condition:?}"), "2:1");

        let (value, first, second) = (ValueProfile::default(), Gc::new(1), Gc::new(1));
        for (object, state) in [(first, "constant"), (first, "constant"), (second, "varies")] {
            assert!(value.profile(object) == object);
            assert_eq!(format!("{value:?}"), state);
        }
        Ok(())
    });
}
