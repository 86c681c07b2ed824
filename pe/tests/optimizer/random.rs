//! Random programs do the same before and after optimisation.
//!
//! They are built as text from structured statements over a few variables, with a phi for every
//! variable at every merge.

use crate::machine::{self, CELLS};
use perigord_pe::{optimize::optimize, text::parse, verify::verify};
use proptest::prelude::*;
use proptest::test_runner::TestRng;

const INTEGERS: usize = 4;
/// The variables after the integers hold references.
const VARIABLES: usize = INTEGERS + 2;

const CONSTANTS: [i64; 16] = [
    0,
    0,
    1,
    1,
    2,
    3,
    3,
    4,
    7,
    10,
    64,
    255,
    -1,
    -8,
    i64::MAX,
    i64::MIN,
];
const ARITHMETIC: [&str; 12] = [
    "add",
    "add",
    "sub",
    "mul",
    "and",
    "or",
    "xor",
    "shl",
    "shr",
    "sar",
    "mul_high",
    "umul_high",
];
const COMPARISONS: [&str; 8] = ["eq", "eq", "ne", "ne", "lt", "le", "ult", "ule"];

type Variables = [String; VARIABLES];

struct Generator {
    random: TestRng,
    text: String,
    names: u32,
    variables: Variables,
    /// The frame state that the next ones are inlined into.
    caller: String,
    /// The header, exit and counter of each enclosing loop.
    loops: Vec<(String, String, String)>,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn name(&mut self, prefix: char) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn compute(&mut self, stamp: &str, operation: String) -> String {
        let name = self.name('v');
        self.line(format!("{name}{stamp} = {operation}"));
        name
    }

    fn variable(&mut self) -> String {
        let index = self.below(INTEGERS);
        self.variables[index].clone()
    }

    fn integer(&mut self) -> String {
        match (self.below(8), self.loops.last().cloned()) {
            (0..3, _) => self.pick(&CONSTANTS).to_string(),
            (3, Some((_, _, counter))) => counter,
            _ => self.variable(),
        }
    }

    fn reference(&mut self) -> String {
        match self.below(5) {
            0 => format!("ref@{}", 1 + self.below(CELLS.len())),
            choice => self.variables[INTEGERS + choice % 2].clone(),
        }
    }

    fn binary(&mut self, ops: &[&str]) -> String {
        let (op, left, right) = (self.pick(ops), self.variable(), self.integer());
        let (left, right) = if self.below(5) == 0 {
            (right, left)
        } else {
            (left, right)
        };
        self.compute("", format!("{op} {left}, {right}"))
    }

    fn condition(&mut self) -> String {
        let operation = match self.below(12) {
            0 => format!("xor {}, 1", self.condition()),
            1 => format!(
                "{} {}, {}",
                self.pick(&["and", "or", "eq"]),
                self.condition(),
                self.condition()
            ),
            2 => format!(
                "{} {}, {}",
                self.pick(&COMPARISONS),
                self.expression(),
                self.integer()
            ),
            3 => format!("eq {}, {}", self.reference(), self.reference()),
            4 => format!(
                "{} {}, {}",
                self.pick(&["feq", "fne", "flt", "fle"]),
                self.float(),
                self.float()
            ),
            _ => return self.binary(&COMPARISONS),
        };
        self.compute("", operation)
    }

    fn float(&mut self) -> String {
        let operation = match self.below(4) {
            0 => return self.pick(&["2.0", "0.25", "3.0", "-0.0"]).to_owned(),
            1 => format!("int_to_float {}", self.variable()),
            _ => format!("bits_to_float {}", self.variable()),
        };
        self.compute("", operation)
    }

    /// A word of a cell: its first two by name, and the others as an array too.
    fn place(&mut self) -> String {
        let cell = self.reference();
        match self.below(6) {
            0 => {
                let operand = self.integer();
                let mut index = self.compute("", format!("and {operand}, 1"));
                if self.below(2) == 0 {
                    index = self.compute("", format!("add {index}, 1"));
                }
                let elements = self.compute("", format!("offset {cell}+24"));
                self.compute("", format!("index {elements}, {index}*8")) + "+0 mut1"
            }
            1 => self.compute("", format!("offset {cell}+8")) + "+0 state1",
            2 => format!("{cell}+56 i8 mut2"),
            _ => format!("{cell}+{} mut1", self.pick(&[8, 8, 16, 24, 32])),
        }
    }

    fn expression(&mut self) -> String {
        let operation = match self.below(16) {
            0..3 => return self.binary(&ARITHMETIC),
            3..6 => return self.integer(),
            6 => return self.checked(),
            7 => return self.condition(),
            8 => format!(
                "select {}, {}, {}",
                self.condition(),
                self.integer(),
                self.integer()
            ),
            9 => format!(
                "{} {}",
                self.pick(&["u8", "i8", "u32", "i32"]),
                self.variable()
            ),
            10 => format!(
                "{} {}, {}",
                self.pick(&["div", "rem", "udiv", "urem"]),
                self.variable(),
                self.pick(&[1, 2, 3, 7, 8, -5, 1000])
            ),
            11 => {
                let (op, left, right) = (
                    self.pick(&["fadd", "fmul", "fdiv"]),
                    self.float(),
                    self.pick(&["2.0", "0.5", "3.0"]),
                );
                format!(
                    "float_to_bits {}",
                    self.compute("", format!("{op} {left}, {right}"))
                )
            }
            12 => format!("call pure \"digest\"({})", self.integer()),
            _ => format!("load {}", self.place()),
        };
        let stamp = if operation.starts_with("load") || operation.starts_with("call") {
            ": int"
        } else {
            ""
        };
        self.compute(stamp, operation)
    }

    fn checked(&mut self) -> String {
        let (op, left, right) = (
            self.pick(&["add", "add", "sub", "mul"]),
            self.variable(),
            self.integer(),
        );
        let overflows = self.compute("", format!("{op}_overflows {left}, {right}"));
        let result = self.compute("", format!("{op} {left}, {right}"));
        let snapshot = self.snapshot();
        self.line(format!("guard !{overflows} {snapshot}"));
        result
    }

    fn frame_state(&mut self) -> String {
        let (name, first, second) = (self.name('f'), self.variable(), self.reference());
        self.line(format!(
            "{name} = \"method\" 0 {} {{r0: {first}, r1: {second}}}",
            self.caller
        ));
        name
    }

    fn snapshot(&mut self) -> String {
        format!(
            "[{}; o0 stack 8 {{+0: {}}}]",
            self.frame_state(),
            self.variable()
        )
    }

    fn statements(&mut self, depth: u32) {
        let caller = self.caller.clone();
        for _ in 0..self.below(5) {
            self.statement(depth);
        }
        self.caller = caller;
    }

    fn statement(&mut self, depth: u32) {
        let (integer, reference) = (self.below(INTEGERS), INTEGERS + self.below(2));
        let line = match self.below(if depth == 0 { 14 } else { 22 }) {
            0..6 => return self.variables[integer] = self.expression(),
            6..9 => format!("store {}, {}", self.place(), self.integer()),
            9 => return self.variables[reference] = self.new_reference(),
            10 => {
                let (cell, value) = (self.reference(), self.reference());
                format!("store {cell}+0 mut0, {value}\nbarrier {cell}+0")
            }
            11 => return self.caller = format!("in {}", self.frame_state()),
            12 if self.below(2) == 0 => format!(
                "call all \"touch\"({}) {}",
                self.reference(),
                self.snapshot()
            ),
            12 => format!("poll {}", self.snapshot()),
            13 => format!(
                "guard {} {}",
                self.binary(&["ne", "ne", "ule", "le"]),
                self.snapshot()
            ),
            14..19 => return self.conditional(depth - 1),
            _ => return self.counted_loop(depth - 1),
        };
        self.line(line);
    }

    fn new_reference(&mut self) -> String {
        let other = self.reference();
        if self.below(2) == 0 {
            return self.compute(": ref", format!("load {other}+0 mut0"));
        }
        let cell = self.compute("", "allocate @9, 64".to_owned());
        self.line(format!("store {cell}+0, {other}"));
        cell
    }

    fn jump(&mut self, target: &str, extra: &str) {
        self.line(format!(
            "jump {target}({}{extra})",
            self.variables.join(", ")
        ));
    }

    fn start_merge(&mut self, label: &str, extra: &str) {
        self.variables = std::array::from_fn(|_| self.name('v'));
        let kind = |index| if index < INTEGERS { "int" } else { "ref" };
        let params: Vec<_> = (0..VARIABLES)
            .map(|index| format!("{}: {}", self.variables[index], kind(index)))
            .collect();
        self.line(format!("{label}({}{extra}):", params.join(", ")));
    }

    fn conditional(&mut self, depth: u32) {
        let [condition, if_true, if_false, merge] = [
            self.condition(),
            self.name('b'),
            self.name('b'),
            self.name('b'),
        ];
        let probability = self.pick(&[0.5, 0.5, 0.95, 0.05]);
        self.line(format!(
            "branch {condition}, {if_true}, {if_false}, {probability}\n{if_true}:"
        ));
        let before = self.variables.clone();
        self.statements(depth);
        match (self.below(12), self.loops.last().cloned()) {
            (0, _) => {
                let snapshot = self.snapshot();
                self.line(format!("deoptimize {snapshot}"));
            }
            (1, Some((_, exit, _))) => self.jump(&exit, ""),
            (2, Some((header, _, counter))) => self.repeat(&header, &counter),
            _ => self.jump(&merge, ""),
        }
        self.variables = before;
        self.line(format!("{if_false}:"));
        self.statements(depth);
        self.jump(&merge, "");
        self.start_merge(&merge, "");
    }

    fn counted_loop(&mut self, depth: u32) {
        let [header, body, done, exit] = std::array::from_fn(|_| self.name('b'));
        let (counter, operand) = (self.name('v'), self.integer());
        let limit = self.compute("", format!("and {operand}, 3"));
        self.jump(&header, ", -1");
        self.start_merge(&header, &format!(", {counter}: int"));
        let condition = self.compute("", format!("lt {counter}, {limit}"));
        self.line(format!("branch {condition}, {body}, {done}\n{done}:"));
        self.jump(&exit, "");
        self.line(format!("{body}:"));
        self.loops
            .push((header.clone(), exit.clone(), counter.clone()));
        self.statements(depth);
        self.statements(depth);
        self.loops.pop();
        self.repeat(&header, &counter);
        self.start_merge(&exit, "");
    }

    fn repeat(&mut self, header: &str, counter: &str) {
        let next = self.compute("", format!("add {counter}, 1"));
        self.jump(header, &format!(", {next}"));
    }
}

fn generate(random: TestRng) -> String {
    let mut generator = Generator {
        random,
        text: String::new(),
        names: 0,
        variables: Variables::default(),
        caller: String::new(),
        loops: Vec::new(),
    };
    generator.start_merge("b0", "");
    (0..3).for_each(|_| generator.statements(3));
    generator.line(format!("return {}", generator.variables.join(", ")));
    generator.text
}

fn arguments() -> impl Strategy<Value = Vec<u64>> {
    let integer =
        prop_oneof![8 => -2i64..6, 1 => prop::sample::select(&CONSTANTS[..]), 1 => any::<i64>()];
    let integers = prop::collection::vec(integer.prop_map(|integer| integer as u64), INTEGERS);
    (
        integers,
        prop::collection::vec(prop::sample::select(&CELLS[..]), 2),
    )
        .prop_map(|(integers, cells)| [integers, cells].concat())
}

fn programs() -> impl Strategy<Value = String> {
    Just(()).prop_perturb(|(), random| generate(random))
}

proptest! {
    #[test]
    fn optimisation_preserves_behaviour(text in programs(), runs in prop::collection::vec(arguments(), 6).no_shrink()) {
        let original = parse(&text).unwrap();
        verify(&original).unwrap();
        let expected: Vec<_> = runs.iter().map(|args| machine::run(&original, args)).collect();
        let mut previous = original.clone();
        optimize(&mut original.clone(), &mut |phase, graph| {
            verify(graph).unwrap();
            for (args, expected) in runs.iter().zip(&expected) {
                assert!(machine::run(graph, args) == *expected, "{phase} on {args:?} turned\n{previous}\ninto\n{graph}");
            }
            previous = graph.clone();
        });
    }

    #[test]
    fn printed_graphs_parse_back(text in programs()) {
        let mut graph = parse(&text).unwrap();
        optimize(&mut graph, &mut |_, _| {});
        let printed = graph.to_string();
        prop_assert_eq!(parse(&printed).unwrap().to_string(), printed);
    }
}
