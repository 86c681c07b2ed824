//! What the partial evaluator leaves of the interpreter.

use crate::support::{Run, check, loop_body};
use perigord_test_support::backend_test as test;

/// How often `operation` occurs in the last graph of `name`.
fn occurrences(run: &Run, name: &str, operation: &str) -> usize {
    let text = run.listing(name).graph.compact();
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| *word == operation).count()
}

/// A program that calls `f(i)` until it is hot, and prints the sum of the results.
fn calling(functions: &str) -> Run {
    check(&format!(
        "{functions}
         function main() {{
           i = 0; sum = 0;
           while (i < 35) {{ sum = sum + f(i); i = i + 1; }}
           println(sum);
         }}"
    ))
}

fn counting_loop() -> Run {
    check(
        "function main() {
           i = 0; sum = 0;
           while (i < 1000) { sum = sum + i; i = i + 1; }
           println(sum);
         }",
    )
}

#[test]
fn a_counting_loop_is_only_its_arithmetic() {
    insta::assert_snapshot!(counting_loop().listing("loop").graph.compact(), @"
    b0(v0: ptr!, v1: ptr!):
      v2: int = load v1+48 mut0
      v3: word = load v1+72 mut0
      v4: word = load v1+88 mut0
      jump b1(v3, v4)
    b1(v5: word, v6: word):
      poll
      v7 = lt v5, 1000
      branch v7, b2, b3, 1.00
    b2:
      v8 = add v5, v6
      v9 = add_overflows v5, v6
      guard !v9
      v10 = add v5, 1
      jump b1(v10, v8)
    b3:
      store v1+72 mut0, v5
      store v1+88 mut0, v6
      return 0, 0
    ");
}

#[test]
fn a_counting_loop_has_no_call_no_tag_test_and_no_frame_access() {
    let run = counting_loop();
    let body = loop_body(&run.listing("loop").disassembly);
    let mnemonics: Vec<_> = body
        .iter()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert!(!mnemonics.contains(&"call"), "{body:#?}");
    // One comparison is the loop's test. The other, and the only use of memory, is the poll.
    assert_eq!(
        mnemonics
            .iter()
            .filter(|it| matches!(**it, "cmp" | "test"))
            .count(),
        2,
        "{body:#?}"
    );
    let memory: Vec<_> = body
        .iter()
        .filter(|line| line.contains('[') && !line.starts_with("lea"))
        .collect();
    assert!(
        matches!(memory[..], [poll] if poll.contains("r15")),
        "{body:#?}"
    );
}

#[test]
fn sequential_branches_merge() {
    let size = |branches: usize| {
        let tests = (0..branches).map(|k| {
            format!(
                "if (n / {} * 2 < n) {{ a = a + {k}; }} else {{ a = a * 2; }}",
                k + 2
            )
        });
        let body: String = tests.collect();
        let run = calling(&format!("function f(n) {{ a = n; {body} return a; }}"));
        run.listing("f").graph.compact().lines().count()
    };
    let (few, many) = (size(4), size(40));
    assert!(many < few * 12, "{few} lines became {many}");
}

#[test]
fn an_object_made_by_a_helper_in_each_iteration_is_never_allocated() {
    let run = check(
        "function point(x, y) { p = new(); p.x = x; p.y = y; return p; }
         function main() {
           i = 0; sum = 0;
           while (i < 1000) { p = point(i, 1); sum = sum + p.x + p.y; i = i + 1; }
           println(sum);
         }",
    );
    // Only the last one, which outlives the loop in `p`, is made, and on the way out.
    let text = run.listing("loop").graph.compact();
    let blocks = text.split("\nb").filter(|block| block.contains("allocate"));
    let leaves: Vec<_> = blocks.map(|block| block.contains("return")).collect();
    assert_eq!(leaves, [true], "{text}");
    assert_eq!(occurrences(&run, "loop", "call_guest"), 0);
}

#[test]
fn objects_of_one_shape_stay_virtual_across_a_merge() {
    let run = calling(
        "function box(v) { b = new(); b.v = v; return b; }
         function f(n) {
           b = box(0);
           if (n / 2 * 2 == n) { b = box(n); } else { b = box(n * 3); }
           return b.v;
         }",
    );
    assert_eq!(occurrences(&run, "f", "allocate"), 0);
}

#[test]
fn objects_whose_identity_depends_on_the_path_exist() {
    let run = calling(
        "function box(v) { b = new(); b.v = v; return b; }
         function f(n) {
           a = box(1); b = a;
           if (n / 2 * 2 == n) { b = box(1); }
           b.v = n;
           return a.v;
         }",
    );
    // Two on one path, and one on the other.
    assert_eq!(occurrences(&run, "f", "allocate"), 3);
}

#[test]
fn an_object_replaced_in_each_iteration_stays_virtual() {
    let run = calling(
        "function pair(a, b) { p = new(); p.a = a; p.b = b; return p; }
         function f(n) {
           p = pair(0, 1);
           k = 0;
           while (k < 1) { p = pair(p.b, p.a + p.b + n); k = k + 1 - n / 1000; }
           return p.b;
         }",
    );
    assert_eq!(occurrences(&run, "f", "allocate"), 0);
}

#[test]
fn an_object_is_allocated_only_on_the_path_where_it_escapes() {
    let run = check(
        "function main() {
           keep = new(); keep.last = new(); keep.last.v = 0;
           i = 0; sum = 0;
           while (i < 1000) {
             p = new(); p.v = i;
             sum = sum + p.v;
             if (i / 8 * 8 == i) { keep.last = p; }
             i = i + 1;
           }
           println(sum + keep.last.v);
         }",
    );
    assert_eq!(run.output, "500492\n");
    let text = run.listing("loop").graph.compact();
    let block = text
        .split("\nb")
        .find(|block| block.contains("allocate"))
        .unwrap();
    assert!(block.contains("barrier"), "{text}");
}

#[test]
fn a_small_hot_callee_is_inlined_and_a_large_one_is_called() {
    let small = calling("function g(n) { return n + 1; } function f(n) { return g(n) * 2; }");
    assert_eq!(occurrences(&small, "f", "call_guest"), 0);
    let body = "n = n + 1;".repeat(400);
    let large = calling(&format!(
        "function g(n) {{ {body} return n; }} function f(n) {{ return g(n) * 2; }}"
    ));
    assert_eq!(occurrences(&large, "f", "call_guest"), 1);
}

#[test]
fn recursion_is_inlined_to_a_bounded_depth() {
    let run = check(
        "function fib(n) { if (n < 2) { return n; } return fib(n - 1) + fib(n - 2); }
         function main() { println(fib(18)); }",
    );
    assert_eq!(run.output, "2584\n");
    assert!((4..=8).contains(&occurrences(&run, "fib", "call_guest")));
}
