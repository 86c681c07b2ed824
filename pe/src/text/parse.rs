//! The parser, for tests. Blocks must come in an order in which definitions precede uses.
//!
//! Addresses, methods and native functions are placeholders, so a graph that has any must not run.
//! A snapshot may be a plain list of values, and one that is required may be left out.

use super::*;
use crate::graph::*;
use crate::stamp::Stamp;
use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use perigord::lifted::{Access, AliasClass, Field, Function, Method, PollSite};

/// A line that is not part of a graph's text.
#[derive(Debug, thiserror::Error)]
#[error("line {line} is malformed: {text}")]
pub struct SyntaxError {
    /// Counts from one.
    pub line: usize,
    /// The line.
    pub text: String,
}

const REASON: Reason = Reason {
    cause: Cause::Requested(0),
    site: 0,
    origin: crate::graph::Origin::ROOT,
};

static UNNAMED: Method = placeholder_method("");

const fn placeholder_method(name: &'static str) -> Method {
    Method {
        name,
        file: "",
        line: 0,
        parameters: 0,
        registers: Vec::new(),
        roles: Vec::new(),
        code: Vec::new(),
    }
}

extern "C-unwind" fn placeholder_function(_: *const u64, _: *mut u64) {
    panic!("a parsed graph has no native code");
}

/// Reads what `Display` or [`Graph::compact`] wrote. It leaks the names in the text.
pub fn parse(text: &str) -> Result<Graph, SyntaxError> {
    let mut parser = Parser::default();
    parser.graph.blocks.push(BlockData::default());
    for (line, text) in (1..).zip(text.lines()) {
        parser.rest = text.split("//").next().unwrap_or(text).trim();
        if !parser.rest.is_empty() && (parser.line().is_none() || !parser.rest.is_empty()) {
            return Err(SyntaxError {
                line,
                text: text.trim().to_owned(),
            });
        }
    }
    Ok(parser.graph)
}

#[derive(Default)]
struct Parser<'a> {
    graph: Graph,
    rest: &'a str,
    block: Option<Block>,
    blocks: HashMap<u32, Block>,
    values: HashMap<u32, Value>,
    states: HashMap<u32, FrameState>,
    interned: HashMap<(Def, Kind), Value>,
}

/// Tokens.
impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest.trim_start())
            .is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn take(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let (token, rest) = self.rest.split_at(
            self.rest
                .find(|next| !accept(next))
                .unwrap_or(self.rest.len()),
        );
        self.rest = rest.trim_start();
        token
    }

    fn word(&mut self) -> &'a str {
        self.take(|next| next.is_ascii_alphanumeric() || next == '_')
    }

    /// Runs `read`, and takes nothing if it fails.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.rest;
        read(self).or_else(|| {
            self.rest = start;
            None
        })
    }

    fn integer<T: TryFrom<i128>>(&mut self) -> Option<T> {
        let sign = if !self.eat("+") && self.eat("-") {
            -1
        } else {
            1
        };
        let radix = if self.eat("0x") { 16 } else { 10 };
        let magnitude = i128::from_str_radix(self.take(|next| next.is_digit(radix)), radix).ok()?;
        (sign * magnitude).try_into().ok()
    }

    /// A name such as `v12`.
    fn numbered(&mut self, prefix: &str) -> Option<u32> {
        self.attempt(|this| this.word().strip_prefix(prefix)?.parse().ok())
    }

    fn address(&mut self) -> Option<usize> {
        self.expect("@")?;
        Some(0x7000_0000_0000 + 0x1_0000 * usize::from(self.integer::<u16>()?))
    }

    fn string(&mut self) -> Option<&'static str> {
        self.expect("\"")?;
        let text = self.take(|next| next != '"');
        self.expect("\"").map(|()| &*text.to_owned().leak())
    }

    /// Items with commas between them, perhaps none.
    fn list<T, List: FromIterator<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> List {
        let mut separator = "";
        std::iter::from_fn(|| {
            self.attempt(|this| {
                this.expect(std::mem::replace(&mut separator, ","))?;
                item(this)
            })
        })
        .collect()
    }

    fn enclosed<T, List: FromIterator<T>>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<List> {
        self.expect(open)?;
        let items = self.list(item);
        self.expect(close).map(|()| items)
    }
}

/// Operands.
impl Parser<'_> {
    fn label(&mut self) -> Option<Block> {
        let number = self.numbered("b")?;
        let (is_first, blocks) = (self.blocks.is_empty(), &mut self.graph.blocks);
        let create = || {
            if is_first {
                Graph::ENTRY
            } else {
                blocks.push(BlockData::default())
            }
        };
        Some(*self.blocks.entry(number).or_insert_with(create))
    }

    fn value(&mut self) -> Option<Value> {
        if let Some(number) = self.numbered("v") {
            return self.values.get(&number).copied();
        }
        let (def, stamp) = if let Some(number) = self.numbered("o") {
            (
                Def::Virtual(Object::new(number as usize), self.integer()?),
                Stamp::non_null(Kind::Ptr),
            )
        } else {
            let (bits, kind) = self.constant()?;
            (Def::Const(bits), Stamp::constant(bits, kind))
        };
        let values = &mut self.graph.values;
        Some(
            *self
                .interned
                .entry((def, stamp.kind))
                .or_insert_with(|| values.push(ValueData { def, stamp })),
        )
    }

    fn constant(&mut self) -> Option<(u64, Kind)> {
        if let Some(kind) = self.attempt(|this| KINDS.case(this.word())) {
            let bits = if self.eat("#") {
                self.integer::<i128>()? as u64
            } else {
                self.address()? as u64
            };
            return Some((bits, kind));
        }
        let float = self.attempt(|this| {
            let token = this.take(|next| next.is_ascii_digit() || "-.e".contains(next));
            token
                .parse::<f64>()
                .ok()
                .filter(|_| token.contains(['.', 'e']))
        });
        match float {
            Some(float) => Some((float.to_bits(), Kind::Float)),
            None => Some((self.integer::<i128>()? as u64, Kind::Int)),
        }
    }

    fn stamp(&mut self) -> Option<Stamp> {
        let kind = KINDS.case(self.word())?;
        let mut stamp = Stamp::any(Kind::Int);
        if let Some(tags) = self.enclosed::<u32, Vec<_>>(["{", "}"], Self::integer) {
            let set = tags
                .iter()
                .try_fold(0, |set, &tag| Some(set | 1u64.checked_shl(tag)?));
            stamp = Stamp::of_tags(set.filter(|&set| set != 0)?);
        } else if self.eat("[") {
            let min = self.integer().unwrap_or(i64::MIN);
            self.expect("..")?;
            stamp = stamp.clamp(min, self.integer().unwrap_or(i64::MAX))?;
            self.expect("]")?;
        }
        let zeros = if self.eat("&") {
            !self.integer::<u64>()?
        } else {
            0
        };
        let ones = if self.eat("|") { self.integer()? } else { 0 };
        stamp = stamp.join(Stamp::of_bits(zeros, ones)?)?;
        if self.eat("!") {
            stamp = stamp.join(Stamp::non_null(Kind::Int))?;
        }
        if self.eat("<") {
            let nullable = Stamp::object(self.address()?).meet(Stamp::constant(0, Kind::Ref));
            stamp = stamp.join(nullable.with_kind(Kind::Int))?;
            self.expect(">")?;
        }
        Some(stamp.with_kind(kind))
    }

    fn definition(&mut self) -> Option<(u32, Option<Stamp>)> {
        Some((
            self.numbered("v")?,
            if self.eat(":") {
                Some(self.stamp()?)
            } else {
                None
            },
        ))
    }

    fn field(&mut self) -> Option<Field> {
        let offset = self.integer()?;
        let width = self
            .attempt(|this| WIDTHS.case(this.word()))
            .unwrap_or(Width::Word);
        let mut class = |prefix| self.numbered(prefix).map(AliasClass);
        let access = class("mut")
            .map(Access::Mutable)
            .or_else(|| class("state").map(Access::State))
            .or_else(|| class("stable").map(Access::Stable));
        Some(Field {
            offset,
            width,
            access: access.unwrap_or(Access::Immutable),
        })
    }

    fn snapshot(&mut self) -> Option<Snapshot> {
        let is_given = self.eat("[");
        let frame_state = match self.numbered("f") {
            Some(number) => *self.states.get(&number)?,
            None => {
                let registers = (0..).zip(self.list::<_, Values>(Self::value)).collect();
                self.graph.frame_states.push(FrameStateData {
                    method: &UNNAMED,
                    position: 0,
                    registers,
                    caller: None,
                })
            }
        };
        let mut objects = smallvec::SmallVec::new();
        while self.eat(";") {
            objects.push(self.object_state()?);
        }
        (self.eat("]") == is_given).then(|| {
            self.graph.snapshots.push(SnapshotData {
                frame_state,
                objects,
            })
        })
    }

    fn object_state(&mut self) -> Option<ObjectState> {
        let object = Object::new(self.numbered("o")? as usize);
        let storage = match self.word() {
            "heap" => Storage::Heap {
                header: self.address()?,
                bytes: self.integer()?,
            },
            "stack" => Storage::Stack {
                bytes: self.integer()?,
            },
            "at" => Storage::At(self.value()?),
            _ => return None,
        };
        let fields = self.enclosed(["{", "}"], |this| {
            Some((this.field()?, this.expect(":").and_then(|()| this.value())?))
        })?;
        Some(self.graph.object_states.push(ObjectStateData {
            object,
            storage,
            fields,
        }))
    }
}

/// Lines.
impl Parser<'_> {
    fn line(&mut self) -> Option<()> {
        if let Some(block) = self.label() {
            self.block = Some(block);
            for (number, stamp) in self
                .enclosed::<_, Vec<_>>(["(", ")"], Self::definition)
                .unwrap_or_default()
            {
                self.values
                    .insert(number, self.graph.add_param(block, stamp?));
            }
            return self.expect(":");
        }
        if let Some(number) = self.numbered("f") {
            return self.frame_state(number);
        }
        let block = self.block?;
        match self.attempt(Self::terminator) {
            Some(terminator) => self.graph.blocks[block].terminator = terminator,
            None => self.instruction(block)?,
        }
        Some(())
    }

    fn frame_state(&mut self, number: u32) -> Option<()> {
        self.expect("=")?;
        let method = Box::leak(Box::new(placeholder_method(self.string()?)));
        let position = self.integer()?;
        let caller = match self.eat("in") {
            true => Some(
                self.numbered("f")
                    .and_then(|caller| self.states.get(&caller).copied())?,
            ),
            false => None,
        };
        let registers = self.enclosed(["{", "}"], |this| {
            Some((
                this.numbered("r")?,
                this.expect(":").and_then(|()| this.value())?,
            ))
        })?;
        let state = self.graph.frame_states.push(FrameStateData {
            method,
            position,
            registers,
            caller,
        });
        self.states.insert(number, state);
        Some(())
    }

    fn terminator(&mut self) -> Option<Terminator> {
        Some(match self.word() {
            "unreachable" => Terminator::Unreachable,
            "jump" => Terminator::Jump(
                self.label()?,
                self.enclosed(["(", ")"], Self::value).unwrap_or_default(),
            ),
            "branch" => Terminator::Branch {
                condition: self.value()?,
                if_true: self.expect(",").and_then(|()| self.label())?,
                if_false: self.expect(",").and_then(|()| self.label())?,
                probability: if self.eat(",") {
                    self.take(|_| true).parse().ok()?
                } else {
                    0.5
                },
            },
            "switch" => {
                let index = self.value()?;
                let labels: Vec<_> = self.expect(",").map(|()| self.list(Self::label))?;
                Terminator::Switch(index, Box::new(JumpTable::new(labels)))
            }
            "return" => Terminator::Return(self.list(Self::value)),
            "deoptimize" => Terminator::Deoptimize(REASON, self.snapshot()?),
            _ => return None,
        })
    }

    fn instruction(&mut self, block: Block) -> Option<()> {
        let results: Vec<_> = self.list(Self::definition);
        if !results.is_empty() {
            self.expect("=")?;
        }
        let mut args = Values::new();
        let op = self.operation(&mut args)?;
        args.extend(self.list::<_, Values>(Self::value));
        let snapshot = match op {
            Op::CallNative(function) if function.effects < Effects::Writes => None,
            Op::CallNative(_) | Op::CallGuest | Op::Guard { .. } | Op::Poll(_) => {
                Some(self.snapshot()?)
            }
            _ => None,
        };
        let implied = self.graph.implied_stamp(op, &args);
        let stamps = results
            .iter()
            .map(|result| result.1.or(implied))
            .collect::<Option<Vec<_>>>()?;
        let inst = self.graph.create(block, op, &args, &stamps, snapshot);
        self.graph.blocks[block].insts.push(inst);
        let numbers = results.iter().map(|result| result.0);
        self.values
            .extend(numbers.zip(self.graph.insts[inst].results.iter().copied()));
        Some(())
    }

    /// Reads up to the operands that form a plain list at the end.
    fn operation(&mut self, args: &mut Values) -> Option<Op> {
        let name = self.word();
        if matches!(name, "offset" | "index" | "load" | "store" | "barrier") {
            args.push(self.value()?);
        }
        Some(match name {
            "select" => Op::Select,
            "poll" => Op::Poll(PollSite::Loop),
            "explicit_poll" => Op::Poll(PollSite::Explicit),
            "offset" => Op::Offset(self.integer()?),
            "load" => Op::Load(self.field()?),
            "store" => Op::Store(self.field().filter(|_| self.eat(","))?),
            "allocate" => Op::Allocate(self.address().filter(|_| self.eat(","))?),
            "guard" => Op::Guard {
                expected: !self.eat("!"),
                reason: REASON,
            },
            "reserve" => Op::Reserve(StackArea {
                bytes: self.integer()?,
                lent_at: self.expect("at").and_then(|()| self.integer()),
            }),
            "index" => {
                self.expect(",")?;
                args.push(self.value().filter(|_| self.eat("*"))?);
                Op::Index(self.integer()?)
            }
            "barrier" => {
                let (offset, mut tags) = (self.integer()?, u64::MAX);
                if self.eat(",") {
                    args.push(self.value().filter(|_| self.eat("in"))?);
                    tags = self.integer()?;
                }
                Op::Barrier { offset, tags }
            }
            "call" => {
                let (effects, name) = (EFFECTS.case(self.word())?, self.string()?);
                *args = self.enclosed(["(", ")"], Self::value)?;
                Op::CallNative(Function {
                    name,
                    native: placeholder_function,
                    effects,
                    fallible: false,
                    returns_cells: false,
                    script_bytes: 0,
                    twin: None,
                })
            }
            "call_guest" => {
                *args = self.enclosed(["(", ")"], Self::value)?;
                Op::CallGuest
            }
            _ => BINARY.case(name).map(Op::Binary).or(UNARY
                .case(name)
                .or(WIDTHS.case(name).map(Unary::Extend))
                .map(Op::Unary))?,
        })
    }
}
