//! Loads and stores of whole Rust values.
//!
//! Invariant: memory is immutable except inside a cell, where each word has the alias class of that
//! sort of cell, its content's type and its offset. The base of a cell's access is the cell's address.

use super::emitter::{ADDRESS, BOOLEAN, INTEGER};
use super::layout::{
    OptionLayout, address_tags, is_words, member_offsets, option_layout, reference_tags,
    tag_offset, tag_width, width_of,
};
use super::value::{Value, positions, scalars, tags_of};
use super::{Builder, Flow, refuse};
use crate::lifted::{
    Access, AliasClass, Binary, CellSort, EnumLayout, Field, Identity, Inst, Kind, Reg, Shape,
    Type, Variant, Width,
};
use hashbrown::HashMap;
use parking_lot::Mutex;
use std::sync::LazyLock;

/// Where a value lies.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Reg,
    pub offset: usize,
    /// The cell that it is inside, whose address is `base`, and the type of that cell's content.
    cell: Option<(CellSort, Identity)>,
}

impl Address {
    pub(super) fn new(base: Reg) -> Address {
        Address {
            base,
            offset: 0,
            cell: None,
        }
    }

    pub(super) fn plus(self, offset: usize) -> Address {
        Address {
            offset: self.offset + offset,
            ..self
        }
    }

    fn field(self, width: Width) -> Field {
        let access = match self.cell {
            None => Access::Immutable,
            Some((CellSort::Plain, _)) => Access::Mutable(AliasClass::FRAME),
            Some((sort, content)) => {
                let class = alias_class(sort, content, self.offset / 8);
                match sort {
                    CellSort::State => Access::State(class),
                    CellSort::Stable => Access::Stable(class),
                    _ => Access::Mutable(class),
                }
            }
        };
        Field {
            offset: self.offset as i32,
            width,
            access,
        }
    }
}

fn alias_class(sort: CellSort, content: Identity, word: usize) -> AliasClass {
    type Classes = HashMap<(CellSort, Identity, usize), AliasClass>;
    static CLASSES: LazyLock<Mutex<Classes>> = LazyLock::new(Mutex::default);
    let mut classes = CLASSES.lock();
    let next = AliasClass(classes.len() as u32 + 1);
    *classes.entry((sort, content, word)).or_insert(next)
}

/// Which way a value moves.
#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    Load,
    /// A store to memory that no collection has seen.
    Initialize,
    /// A store with the write barrier.
    Store,
}

impl Builder {
    pub(super) fn load(&mut self, of: &'static Type, from: Address) -> Flow<Value> {
        let value = self.fresh(of);
        self.transfer(Transfer::Load, value, from)?;
        Ok(value)
    }

    /// The address in one register.
    pub(super) fn pointer_to(&mut self, address: Address) -> Reg {
        match (address.base, address.offset as i32) {
            (base, 0) => base,
            (base, offset) => self
                .code
                .define(ADDRESS, |dst| Inst::Offset { dst, base, offset }),
        }
    }

    pub(super) fn transfer(&mut self, way: Transfer, value: Value, at: Address) -> Flow<()> {
        match value.of.shape {
            Shape::Integer { .. } | Shape::Bool | Shape::Char | Shape::Float => {
                self.transfer_word(way, value.first, at, width_of(value.of));
            }
            Shape::Pointer { .. } => self.transfer_words(way, value.registers(), at, None),
            Shape::Record(members) => {
                for (skip, member) in positions(members) {
                    self.transfer(way, value.part(skip, member.of), at.plus(member.offset))?;
                }
            }
            Shape::Array { element, length } => {
                for index in 0..length {
                    let part = value.part(index * element.words, element);
                    self.transfer(way, part, at.plus(index * element.size))?;
                }
            }
            Shape::Cell {
                sort,
                offset,
                content,
            } => {
                let start = match sort {
                    CellSort::Plain => at,
                    _ => Address::new(self.pointer_to(at)),
                };
                let inside = Address {
                    cell: Some((sort, content.identity)),
                    ..start.plus(offset)
                };
                let is_unbarriered = sort == CellSort::Plain && way == Transfer::Store;
                let way = if is_unbarriered {
                    Transfer::Initialize
                } else {
                    way
                };
                self.transfer(way, value.part(0, content), inside)?;
            }
            Shape::Enum { variants, layout } => {
                self.transfer_enum(way, value, at, variants, layout)?
            }
        }
        Ok(())
    }

    fn transfer_word(&mut self, way: Transfer, register: Reg, at: Address, width: Width) {
        let (base, field) = (at.base, at.field(width));
        self.code.emit(match way {
            Transfer::Load => Inst::Load {
                dst: register,
                base,
                field,
            },
            _ => Inst::Store {
                base,
                field,
                src: register,
            },
        });
    }

    /// Moves registers that lie in memory as they are. `tag` says when they hold a heap reference.
    fn transfer_words(
        &mut self,
        way: Transfer,
        registers: std::ops::Range<Reg>,
        at: Address,
        tag: Option<(Reg, u64)>,
    ) {
        for (index, register) in registers.enumerate() {
            let word = at.plus(index * 8);
            self.transfer_word(way, register, word, Width::Word);
            let kind = self.code.registers[register as usize].kind;
            let may_refer = tag.map_or(kind == Kind::Ref, |(_, mask)| {
                mask != 0 && kind != Kind::Int
            });
            if way == Transfer::Store && may_refer {
                self.code.emit(Inst::Barrier {
                    base: word.base,
                    offset: word.offset as i32,
                    tag,
                });
            }
        }
    }

    fn transfer_enum(
        &mut self,
        way: Transfer,
        value: Value,
        at: Address,
        variants: &'static [Variant],
        layout: EnumLayout,
    ) -> Flow<()> {
        let tag = value.first;
        match layout {
            EnumLayout::Discriminant if value.of.size > 0 => {
                self.transfer_word(way, tag, at, tag_width(value.of.size, variants));
                return Ok(());
            }
            EnumLayout::Tagged(8) if is_words(value.of) => {
                let tagged = Some((tag, reference_tags(variants)));
                self.transfer_words(way, value.registers(), at, tagged);
                if way == Transfer::Load {
                    self.reload_constant_address(value, at, address_tags(variants));
                }
                return Ok(());
            }
            // The second word of a wide `None` holds anything, so it is read only after a test.
            EnumLayout::Optional(_)
                if option_layout(value.of) == Some(OptionLayout::Null)
                    && (way != Transfer::Load || value.of.words == 2) =>
            {
                self.transfer_words(way, tag + 1..value.registers().end, at, None);
                if way == Transfer::Load {
                    let is_some = self.code.with_integer(BOOLEAN, Binary::Ne, tag + 1, 0);
                    self.code.copy(tag, is_some);
                }
                return Ok(());
            }
            _ => {}
        }
        self.transfer_each_variant(way, value, at, variants)
    }

    /// The compiler reads through a constant only if it is known to be an address. A payload that is
    /// a `Gc` shows that by lying in the heap. One that is a borrow is loaded again, as an address,
    /// if the load has folded and the tag is one of `tags`.
    fn reload_constant_address(&mut self, value: Value, at: Address, tags: u64) {
        if tags == 0 {
            return;
        }
        let (tag, done) = (value.first, self.code.label());
        let has_folded = self.are_constant(&[at.base, tag]);
        self.code.require(has_folded, done);
        let tags = self.code.integer(tags as i64);
        let shifted = self.code.binary(INTEGER, Binary::Shr, tags, tag);
        let is_address = self.code.with_integer(BOOLEAN, Binary::And, shifted, 1);
        self.code.require(is_address, done);
        let address = self.code.register(ADDRESS);
        self.transfer_word(Transfer::Load, address, at.plus(8), Width::Word);
        self.code.copy(tag + 1, address);
        self.code.bind(done);
    }

    fn transfer_each_variant(
        &mut self,
        way: Transfer,
        value: Value,
        at: Address,
        variants: &'static [Variant],
    ) -> Flow<()> {
        let tag = match way {
            Transfer::Load => self.load_tag(value.of, at)?,
            _ => value.first,
        };
        let done = self.code.label();
        for (index, variant) in variants.iter().enumerate() {
            let next = self.code.label();
            if index + 1 < variants.len() {
                let is_this = self
                    .code
                    .with_integer(BOOLEAN, Binary::Eq, tag, variant.tag);
                self.code.require(is_this, next);
            }
            let mut fields = Vec::new();
            for ((skip, member), offset) in
                positions(variant.members).zip(member_offsets(value.of, variant)?)
            {
                let field = match way {
                    Transfer::Load => self.fresh(member.of),
                    _ => self.duplicate(value.part(1 + skip, member.of)),
                };
                self.transfer(way, field, at.plus(offset))?;
                fields.push(field);
            }
            match way {
                Transfer::Load => self.set_variant(value, variant.tag, &fields),
                _ => self.store_tag(value.of, variant.tag, at),
            }
            self.code.jump(done);
            self.code.bind(next);
        }
        self.code.bind(done);
        Ok(())
    }

    /// The first register of the enum at `at`.
    pub(super) fn load_tag(&mut self, of: &'static Type, at: Address) -> Flow<Reg> {
        let Shape::Enum { variants, layout } = of.shape else {
            return refuse(format!("`{}` is no enum", of.identity.name()));
        };
        let at = at.plus(tag_offset(of));
        let mut load = |scalar, width| {
            let register = self.code.register(scalar);
            self.transfer_word(Transfer::Load, register, at, width);
            register
        };
        let tags = tags_of(variants);
        let (marker, none) = match (layout, option_layout(of)) {
            (EnumLayout::Discriminant, _) if of.size == 0 => {
                return Ok(self.code.integer(tags.min));
            }
            (EnumLayout::Discriminant, _) => return Ok(load(tags, tag_width(of.size, variants))),
            (EnumLayout::Tagged(bytes), _) => return Ok(load(tags, tag_width(bytes, variants))),
            (_, Some(OptionLayout::Tagged { width, .. })) => return Ok(load(tags, width)),
            (_, Some(OptionLayout::Null)) => (load(scalars(of)[1], Width::Word), 0),
            (_, Some(OptionLayout::Niche { width, none, .. })) => (load(INTEGER, width), none),
            (_, None) => return super::layout::private(of),
        };
        Ok(self
            .code
            .with_integer(BOOLEAN, Binary::Ne, marker, none as i64))
    }

    fn store_tag(&mut self, of: &'static Type, tag: i64, at: Address) {
        let (width, bits) = match (of.shape, option_layout(of)) {
            (
                Shape::Enum {
                    variants,
                    layout: EnumLayout::Tagged(bytes),
                },
                _,
            ) => (tag_width(bytes, variants), tag),
            (_, Some(OptionLayout::Tagged { width, .. })) => (width, tag),
            (_, Some(OptionLayout::Niche { width, none, .. })) if tag == 0 => (width, none as i64),
            _ => return,
        };
        let bits = self.code.integer(bits);
        self.transfer_word(Transfer::Initialize, bits, at.plus(tag_offset(of)), width);
    }
}
