//! Calls the evaluator with no runtime around it, and verifies each graph.

use crate::language::{Function, Repeat, SLOTS, Tiny, Value};
use perigord::hook::{Arity, FrameHeader, Link, Unit};
use perigord::{Engine, Gc};
use perigord_pe::cache::GraphCache;
use perigord_pe::evaluator::{Bailout, Evaluated, Host, Options, Root, evaluate};
use perigord_pe::graph::{Graph, Op};
use perigord_pe::{cfg::reverse_postorder, verify::verify};

/// Runs `test` inside an engine that has no compiler.
pub fn in_engine(test: impl FnOnce()) {
    let entered = Engine::builder().build(|| Tiny).enter(|_| {
        test();
        Ok(())
    });
    entered.unwrap();
}

#[derive(Default)]
pub struct Compiler {
    pub options: Options,
    /// Whether every speculation has failed before.
    pub is_disappointed: bool,
}

impl Host for Compiler {
    fn is_object(&self, _bits: u64) -> bool {
        false
    }

    fn has_failed(&self, _site: u64) -> bool {
        self.is_disappointed
    }

    fn machine(&self) -> usize {
        0
    }
}

impl Compiler {
    pub fn function(&self, function: Function) -> Result<Evaluated, Bailout> {
        let (unit, arity) = (unit_of(&function), Arity::Fixed(1));
        self.root(Root::Function { unit, arity })
    }

    fn root(&self, root: Root) -> Result<Evaluated, Bailout> {
        let evaluated = evaluate(root, self, &mut GraphCache::new(true), &self.options)?;
        verify(&evaluated.graph).unwrap();
        Ok(evaluated)
    }
}

pub fn unit_of(function: &Function) -> &Unit {
    // SAFETY: a call target starts with its unit.
    unsafe { &*std::ptr::from_ref(&**function).cast() }
}

pub fn evaluated(function: Function) -> Evaluated {
    Compiler::default().function(function).unwrap()
}

/// Evaluates the rest of a loop, on a frame of `function` that has an integer in every slot.
pub fn evaluated_loop(function: Function, repeat: Gc<Repeat>) -> Evaluated {
    let frame = &FrameHeader {
        link: Link {
            previous: std::ptr::null(),
            unit: unit_of(&function),
        },
        arguments: std::ptr::null(),
        argument_count: 0,
        slot_count: SLOTS as usize,
        signal: 0.into(),
        site: 0.into(),
        taken: 0.into(),
    };
    // SAFETY: a loop node starts with its unit.
    let unit = unsafe { &*std::ptr::from_ref(&repeat.0).cast() };
    let tags = &[1 << 1; SLOTS as usize];
    Compiler::default()
        .root(Root::Loop { unit, frame, tags })
        .unwrap()
}

/// Interprets `function` once for each argument, which gives it its counts.
pub fn run(function: Function, arguments: impl IntoIterator<Item = i64>) {
    for argument in arguments {
        assert!(function.call(&[Value::Int(argument)]).is_ok());
    }
}

/// How many reachable instructions `is_counted` accepts.
pub fn count(graph: &Graph, is_counted: impl Fn(Op) -> bool) -> usize {
    let blocks = reverse_postorder(graph).into_iter();
    let insts = blocks.flat_map(|block| &graph.blocks[block].insts);
    insts
        .filter(|&&inst| is_counted(graph.insts[inst].op))
        .count()
}

/// The graph without its frame states and its line of parameters.
pub fn text(evaluated: &Evaluated) -> String {
    let text = evaluated.graph.compact();
    text.lines().skip(1).collect::<Vec<_>>().join("\n")
}

/// The same with the objects of each snapshot.
pub fn text_with_objects(evaluated: &Evaluated) -> String {
    let text = evaluated.graph.to_string();
    let lines = text
        .lines()
        .skip(1)
        .filter(|line| !line.starts_with("    f"));
    let without_state = |line: &str| match (line.split_once(" [f"), line.split_once("; ")) {
        (Some((instruction, _)), Some((_, objects))) => format!("{instruction} [{objects}"),
        _ => line.into(),
    };
    lines.map(without_state).collect::<Vec<_>>().join("\n")
}
