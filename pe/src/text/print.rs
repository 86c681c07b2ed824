//! The printer. It accepts broken graphs too, as those are the ones that need looking at.

use super::*;
use crate::cfg::reverse_postorder;
use crate::graph::*;
use crate::stamp::Stamp;
use hashbrown::{HashMap, HashSet};
use perigord::hook::USUAL_ADDRESSES;
use perigord::lifted::{Access, Field, PollSite};
use std::fmt;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Compact,
    Full,
    Raw,
}

impl Graph {
    /// The text without frame states.
    pub fn compact(&self) -> String {
        Printer::print(self, Style::Compact)
    }

    /// The lines of [`Graph::compact`], each with its instruction if it shows one.
    pub fn compact_lines(&self) -> Vec<(String, Option<Inst>)> {
        let printer = Printer::run(self, Style::Compact);
        let lines = printer.lines.into_iter().enumerate();
        lines
            .map(|(index, line)| (line, printer.insts.get(&index).copied()))
            .collect()
    }

    /// The text with each entity's own index, every stamp, and real addresses.
    pub fn raw(&self) -> String {
        Printer::print(self, Style::Raw)
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Printer::print(self, Style::Full))
    }
}

struct Printer<'a> {
    graph: &'a Graph,
    style: Style,
    numbers: HashMap<&'static str, HashMap<u64, usize>>,
    printed: HashSet<FrameState>,
    lines: Vec<String>,
    /// By line.
    insts: HashMap<usize, Inst>,
}

impl Printer<'_> {
    fn print(graph: &Graph, style: Style) -> String {
        Printer::run(graph, style).lines.join("\n") + "\n"
    }

    fn run(graph: &Graph, style: Style) -> Printer<'_> {
        let mut printer = Printer {
            graph,
            style,
            numbers: HashMap::new(),
            printed: HashSet::new(),
            lines: Vec::new(),
            insts: HashMap::new(),
        };
        let order = reverse_postorder(graph);
        for &block in &order {
            printer.label(block);
        }
        for &block in &order {
            printer.block(block);
        }
        printer
    }

    fn name(&mut self, prefix: &'static str, key: impl Into<u64>) -> String {
        let key = key.into();
        let numbers = self.numbers.entry(prefix).or_default();
        let next = numbers.len();
        match (self.style, prefix) {
            (Style::Raw, "@") => format!("@{key:#x}"),
            (Style::Raw, _) => format!("{prefix}{key}"),
            _ => format!("{prefix}{}", numbers.entry(key).or_insert(next)),
        }
    }

    fn label(&mut self, block: Block) -> String {
        self.name("b", block.as_u32())
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut show: impl FnMut(&mut Self, T) -> String,
    ) -> String {
        items
            .into_iter()
            .map(|item| show(self, item))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn values(&mut self, values: &[Value]) -> String {
        self.list(values.iter().copied(), Self::value)
    }

    fn value(&mut self, value: Value) -> String {
        match self
            .graph
            .values
            .get(value)
            .map(|data| (data.def, data.stamp.kind))
        {
            Some((Def::Const(bits), kind)) => self.constant(bits, kind),
            Some((Def::Virtual(object, offset), _)) => {
                format!("{}{offset:+}", self.name("o", object.as_u32()))
            }
            _ => self.name("v", value.as_u32()),
        }
    }

    fn constant(&mut self, bits: u64, kind: Kind) -> String {
        let (name, float) = (KINDS.name(kind), f64::from_bits(bits));
        match kind {
            Kind::Float if float.is_finite() => format!("{float:?}"),
            _ if USUAL_ADDRESSES.contains(&bits) => format!("{name}{}", self.name("@", bits)),
            Kind::Int => (bits as i64).to_string(),
            _ => format!("{name}#{}", bits as i64),
        }
    }

    fn stamp(&mut self, stamp: Stamp) -> String {
        let (mut stamp, header) = stamp.split_header();
        if self.style != Style::Raw && USUAL_ADDRESSES.contains(&(stamp.max as u64)) {
            stamp = if stamp.is_non_null() {
                Stamp::non_null(stamp.kind)
            } else {
                Stamp::any(stamp.kind)
            };
        }
        match header {
            Some(header) => format!("{stamp}<{}>", self.name("@", header as u64)),
            None => stamp.to_string(),
        }
    }

    fn definitions(&mut self, values: &[Value], with_stamps: bool) -> String {
        self.list(values, |this, &value| match with_stamps {
            true => format!(
                "{}: {}",
                this.value(value),
                this.stamp(this.graph.values[value].stamp)
            ),
            false => this.value(value),
        })
    }

    fn block(&mut self, block: Block) {
        let data = &self.graph.blocks[block];
        let (label, params) = (self.label(block), self.definitions(&data.params, true));
        self.lines
            .push(format!("{label}{}:", parenthesised(params)));
        for &index in &data.insts {
            let inst = &self.graph.insts[index];
            let has_own_stamps = matches!(
                inst.op,
                Op::Load(_) | Op::CallNative(_) | Op::CallGuest | Op::Deferred(_)
            );
            let results =
                self.definitions(&inst.results, has_own_stamps || self.style == Style::Raw);
            let equals = if results.is_empty() { "" } else { " = " };
            let (operation, snapshot) = (self.operation(inst), self.snapshot(inst.snapshot));
            self.insts.insert(self.lines.len(), index);
            self.lines
                .push(format!("  {results}{equals}{operation}{snapshot}"));
        }
        let (end, snapshot) = (
            self.terminator(&data.terminator),
            self.snapshot(data.terminator.snapshot()),
        );
        self.lines.push(format!("  {}{snapshot}", end.trim_end()));
    }

    fn operation(&mut self, inst: &InstData) -> String {
        let args = self.values(&inst.args);
        let (first, rest) = args.split_at(args.find(',').unwrap_or(args.len()));
        match inst.op {
            Op::Unary(Unary::Extend(width)) => format!("{} {args}", WIDTHS.name(width)),
            Op::Unary(op) => format!("{} {args}", UNARY.name(op)),
            Op::Binary(op) => format!("{} {args}", BINARY.name(op)),
            Op::Select => format!("select {args}"),
            Op::Offset(offset) => format!("offset {args}{offset:+}"),
            Op::Index(stride) => format!("index {args}*{stride}"),
            Op::Load(field) => format!("load {args}{}", self.field(field)),
            Op::Store(field) => format!("store {first}{}{rest}", self.field(field)),
            Op::Barrier { offset, .. } if rest.is_empty() => format!("barrier {first}{offset:+}"),
            Op::Barrier { offset, tags } => format!("barrier {first}{offset:+}{rest} in {tags:#x}"),
            Op::Allocate(header) => format!("allocate {}, {args}", self.name("@", header as u64)),
            Op::Reserve(StackArea {
                bytes,
                lent_at: None,
            }) => format!("reserve {bytes}"),
            Op::Reserve(StackArea {
                bytes,
                lent_at: Some(offset),
            }) => format!("reserve {bytes} at {offset}"),
            Op::CallNative(function) => format!(
                "call {} {:?}({args})",
                EFFECTS.name(function.effects),
                function.name
            ),
            Op::CallGuest => format!("call_guest({args})"),
            Op::Guard { expected, .. } => {
                format!("guard {}{args}", if expected { "" } else { "!" })
            }
            Op::Poll(PollSite::Explicit) => "explicit_poll".to_owned(),
            Op::Poll(_) => "poll".to_owned(),
            Op::Deferred(deferred) => {
                let variant: String = format!("{deferred:?}")
                    .chars()
                    .take_while(char::is_ascii_alphabetic)
                    .collect();
                format!("deferred {variant}({args})")
            }
        }
    }

    fn field(&mut self, field: Field) -> String {
        let mut text = format!("{:+}", field.offset);
        if field.width != Width::Word {
            text = format!("{text} {}", WIDTHS.name(field.width));
        }
        let (access, class) = match field.access {
            Access::Immutable => return text,
            Access::Mutable(class) => ("mut", class),
            Access::State(class) => ("state", class),
            Access::Stable(class) => ("stable", class),
        };
        format!("{text} {access}{}", self.name("", class.0))
    }

    fn terminator(&mut self, terminator: &Terminator) -> String {
        let args = self.values(terminator.args());
        match *terminator {
            Terminator::Unreachable => "unreachable".to_owned(),
            Terminator::Jump(target, _) => {
                format!("jump {}{}", self.label(target), parenthesised(args))
            }
            Terminator::Branch {
                if_true,
                if_false,
                probability,
                ..
            } => {
                let odds = if probability == 0.5 {
                    String::new()
                } else {
                    format!(", {probability:.2}")
                };
                format!(
                    "branch {args}, {}, {}{odds}",
                    self.label(if_true),
                    self.label(if_false)
                )
            }
            Terminator::Switch(_, ref table) => {
                let labels = table.entries.iter();
                let labels = labels.map(|&entry| self.label(table.targets[entry as usize]));
                format!("switch {args}, {}", labels.collect::<Vec<_>>().join(", "))
            }
            Terminator::Return(_) => format!("return {args}"),
            Terminator::Deoptimize(..) => "deoptimize".to_owned(),
        }
    }

    fn snapshot(&mut self, snapshot: Option<Snapshot>) -> String {
        let Some(snapshot) = snapshot.filter(|_| self.style != Style::Compact) else {
            return String::new();
        };
        let data = &self.graph.snapshots[snapshot];
        let state = &self.graph.frame_states[data.frame_state];
        let mut parts = vec![match (state.method.name, state.caller) {
            ("", None) => self.list(&state.registers, |this, register| this.value(register.1)),
            _ => self.frame_state(data.frame_state),
        }];
        parts.extend(data.objects.iter().map(|&state| self.object_state(state)));
        format!(" [{}]", parts.join("; "))
    }

    /// Prints the states of the chain that are new, the outermost first.
    fn frame_state(&mut self, innermost: FrameState) -> String {
        let states = &self.graph.frame_states;
        let new: Vec<_> = std::iter::successors(Some(innermost), |&state| states[state].caller)
            .take_while(|&state| self.printed.insert(state))
            .collect();
        for state in new.into_iter().rev() {
            let FrameStateData {
                method,
                position,
                registers,
                caller,
            } = &states[state];
            let name = self.name("f", state.as_u32());
            let caller = caller.map_or(String::new(), |caller| {
                format!(" in {}", self.name("f", caller.as_u32()))
            });
            let registers = self.list(registers, |this, &(register, value)| {
                format!("r{register}: {}", this.value(value))
            });
            self.lines.push(format!(
                "    {name} = {:?} {position}{caller} {{{registers}}}",
                method.name
            ));
        }
        self.name("f", innermost.as_u32())
    }

    fn object_state(&mut self, state: ObjectState) -> String {
        let data = &self.graph.object_states[state];
        let name = self.name("o", data.object.as_u32());
        let storage = match data.storage {
            Storage::Heap { header, bytes } => {
                format!("heap {} {bytes}", self.name("@", header as u64))
            }
            Storage::Stack { bytes } => format!("stack {bytes}"),
            Storage::At(address) => format!("at {}", self.value(address)),
        };
        let fields = self.list(&data.fields, |this, &(field, value)| {
            format!("{}: {}", this.field(field), this.value(value))
        });
        format!("{name} {storage} {{{fields}}}")
    }
}

fn parenthesised(list: String) -> String {
    if list.is_empty() {
        list
    } else {
        format!("({list})")
    }
}
