//! Strings and ropes.

use crate::lisp::Lisp;
use perigord::heap::Heap;
use perigord::{Engine, Error, Launch, RootedVec, Source, Termination};
use perigord_osr::testing::{Run, compare_modes};
use perigord_runtime::string::{MAX_SHORT_LENGTH, Rope, Strings, same_bytes};
use proptest::prelude::*;

fn with_strings(test: impl FnOnce(&Strings)) {
    let engine = Engine::builder().build(Lisp::create);
    let outcome = engine.enter(|lisp| {
        test(&lisp.strings);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn equal_strings_are_one_cell_if_short_or_interned() {
    with_strings(|strings| {
        for length in 0..100 {
            let (bytes, other) = (vec![b'a'; length], vec![b'b'; length.max(1)]);
            let (plain, interned) = (strings.get(&bytes), strings.intern(&bytes));
            assert_eq!(plain.is(strings.get(&bytes)), length <= MAX_SHORT_LENGTH);
            assert_eq!(plain.is_interned(), length <= MAX_SHORT_LENGTH);
            assert!(interned.is_interned() && interned.is(strings.intern(&bytes)));
            assert!(strings.to_interned(plain).is(interned));
            assert_eq!(plain.is_interned(), length <= MAX_SHORT_LENGTH);
            assert!(plain.equals(interned) && interned.equals(plain));
            assert_eq!(*plain.text(), *interned.text());
            assert_eq!(
                [plain.hash(), interned.hash()],
                [interned.interned_hash(); 2]
            );
            assert!(interned != strings.intern(&other) && interned != strings.get(&other));
            assert!(plain.compare(strings.get(&other)) < 0);
        }
    });
}

#[test]
fn the_table_keeps_only_what_is_used() {
    with_strings(|strings| {
        let name = |number: usize| format!("{number:0width$}", width = 10 + number % 60);
        let kept: RootedVec<_> = (0..100).map(|it| strings.intern(name(it))).collect();
        Heap::current().collect();
        let before = Heap::current().used_bytes();
        for number in 100..20_000 {
            strings.intern(name(number));
        }
        Heap::current().collect();
        assert!(Heap::current().used_bytes() < before + 10_000);
        for (number, string) in kept.iter().enumerate() {
            assert!(string.is(strings.intern(name(number))));
        }
    });
}

#[test]
fn text_is_given_only_for_utf8() {
    with_strings(|strings| {
        assert_eq!(strings.get("Périgord").to_str(), Some("Périgord"));
        assert_eq!(strings.get(b"a\xff").to_str(), None);
        assert_eq!(strings.get(b"a\xff").to_string(), "a\u{fffd}");
    });
}

#[test]
fn a_short_join_is_interned_when_it_becomes_a_str() {
    with_strings(|strings| {
        let joined = || Rope::concatenate(b"new ", b"name").unwrap();
        let (first, second) = (joined(), joined());
        let name = strings.to_str(first);
        assert!(name.is(strings.to_str(second)) && name.is(strings.get("new name")));
        assert!(first.equals(second) && second.equals(name.into()));
        let single = Rope::concatenate(b"", b"x").unwrap();
        assert!(strings.to_str(single).is(strings.of_byte(b'x')));
    });
}

#[test]
fn deep_ropes_are_traced_and_copied_without_recursion() {
    let engine = Engine::builder().stack_size(1 << 20).build(Lisp::create);
    let outcome = engine.enter(|lisp| {
        let [empty, left, right] = ["", "<", ">"].map(|it| Rope::new(lisp.strings.get(it)));
        let mut rope = empty;
        for _ in 0..200_000 {
            rope = lisp.strings.join(lisp.strings.join(left, rope)?, right)?;
        }
        Heap::current().collect();
        // Copying at each join would have left far more, or taken hours.
        assert!(Heap::current().used_bytes() < 100 * 400_000);
        Ok(rope.to_string())
    });
    assert!(outcome.unwrap() == "<".repeat(200_000) + &">".repeat(200_000));
}

#[test]
fn a_rope_cannot_outgrow_the_heap() {
    let engine = Engine::builder().max_heap(8 << 20).build(Lisp::create);
    let source = Source::new("test", "(let s 'x) (while 1 (set s (+ s s)))");
    let outcome = engine.enter(|lisp| lisp.run_program(&source, &[]));
    assert!(
        matches!(outcome, Err(Error::Terminated(Termination::HeapLimit))),
        "{outcome:?}"
    );
}

#[test]
fn ropes_join_and_compare_in_every_mode() {
    let expected = "ab".repeat(150);
    let run = compare_modes::<Lisp>(&format!(
        "(let s ') (let t ') (let i 0) (let equal 0)
         (while (< i 150)
           (set s (+ s 'ab)) (set t (+ (+ t 'a) 'b))
           (if (= s t) (set equal (+ equal 1)) nil)
           (if (= (+ s 'a) (+ t 'b)) (print 'wrong) nil)
           (if (= s '{expected}) (print i) nil)
           (set i (+ i 1)))
         (print equal s)"
    ));
    assert_eq!(run.output, format!("149\n150 {expected}\n"));
}

#[test]
fn long_literals_compare_as_constants() {
    let long = "x".repeat(100);
    let run = Run::compiled::<Lisp>(&format!(
        "(let i 0)
         (while (< i 500)
           (constant (= '{long}a '{long}b))
           (set i (+ i (constant (= '{long}a '{long}a)))))
         (print i)"
    ));
    assert_eq!(run.output, "500\n");
    run.assert_loops_are_clean();
}

proptest! {
    #[test]
    fn same_bytes_is_equality(left in "[ab]{0,40}", changed in 0..80usize) {
        let mut right = left.clone().into_bytes();
        right.get_mut(changed).into_iter().for_each(|byte| *byte = b'c');
        prop_assert_eq!(same_bytes(left.as_bytes(), &right), left.as_bytes() == right);
    }

    #[test]
    fn ropes_agree_with_strings(
        pieces in prop::collection::vec("[ab]{0,2}|a{30,70}", 2..6),
        steps in prop::collection::vec(any::<(usize, usize, bool)>(), 0..14),
    ) {
        with_strings(|strings| {
            let piece = |text: &String| (Rope::new(strings.get(text)), text.clone());
            let mut made: Vec<_> = pieces.iter().map(piece).collect();
            for (left, right, copies) in steps {
                let (left, right) = (&made[left % made.len()], &made[right % made.len()]);
                let joined = strings.try_join(left.0, right.0).unwrap();
                if copies {
                    let text = left.1.clone() + &right.1;
                    assert_eq!(strings.to_str(joined), strings.get(&text));
                    assert_eq!(strings.to_str(joined).hash(), strings.get(&text).hash());
                }
                made.push((joined, left.1.clone() + &right.1));
            }
            for (rope, text) in made.iter().rev() {
                assert_eq!(rope.length(), text.len());
                for (other, other_text) in &made {
                    assert_eq!(rope.equals(*other), text == other_text);
                }
                assert_eq!(&rope.to_string(), text);
            }
        });
    }
}
