//! Where an enum keeps its tag and its fields.
//!
//! Rust defines that for a primitive `repr` and for an `Option` of a pointer. For other options it
//! is read off a real `None`, in the two forms that rustc uses; the tests compare both with native
//! code. Any other enum is refused.
#![allow(unsafe_code)]

use super::{Flow, refuse};
use crate::lifted::{EnumLayout, Member, PointerSort, Shape, Type, Variant, Width};

#[derive(Clone, Copy, PartialEq)]
pub enum OptionLayout {
    /// `None` is the null pointer.
    Null,
    /// `None` is a value that one field of the content never has.
    Niche {
        offset: usize,
        width: Width,
        none: u64,
    },
    /// A tag of 0 or 1, and the content at an offset.
    Tagged { width: Width, content: usize },
}

pub(super) fn private<T>(of: &Type) -> Flow<T> {
    refuse(format!(
        "the layout of `{}` is private to rustc, so it cannot be borrowed or kept in memory: take \
         it by value, or use an enum with a primitive `repr`",
        of.identity.name()
    ))
}

fn unsigned(bytes: usize) -> Width {
    match bytes {
        1 => Width::U8,
        2 => Width::U16,
        4 => Width::U32,
        _ => Width::Word,
    }
}

pub(super) fn width_of(scalar: &Type) -> Width {
    match scalar.shape {
        Shape::Integer { width, .. } => width,
        _ => unsigned(scalar.size),
    }
}

pub(super) fn tag_width(bytes: usize, variants: &[Variant]) -> Width {
    match (
        unsigned(bytes),
        variants.iter().any(|variant| variant.tag < 0),
    ) {
        (Width::U8, true) => Width::I8,
        (Width::U16, true) => Width::I16,
        (Width::U32, true) => Width::I32,
        (width, _) => width,
    }
}

/// Looks through structs that have a single field.
fn unwrapped(of: &'static Type) -> &'static Type {
    match of.shape {
        Shape::Record([only]) => unwrapped(only.of),
        _ => of,
    }
}

/// Whether an enum is a tag and at most one word, as a guest value is.
pub(super) fn is_words(of: &Type) -> bool {
    let Shape::Enum { variants, .. } = of.shape else {
        return false;
    };
    let is_word = |of| {
        let of = unwrapped(of);
        of.size == 8
            && matches!(
                of.shape,
                Shape::Integer { .. } | Shape::Float | Shape::Pointer { .. }
            )
    };
    let mut members = variants.iter().flat_map(|variant| variant.members);
    of.size == 16
        && of.words == 2
        && variants.len() <= 64
        && members.all(|member| is_word(member.of))
}

/// A bit for each variant that holds a heap reference.
pub(super) fn reference_tags(variants: &[Variant]) -> u64 {
    tags_holding(variants, |sort| sort == PointerSort::Gc)
}

/// A bit for each variant that holds a borrow or a raw pointer.
pub(super) fn address_tags(variants: &[Variant]) -> u64 {
    tags_holding(variants, |sort| sort != PointerSort::Gc)
}

/// For an enum whose variants have at most one word each.
fn tags_holding(variants: &[Variant], is_wanted: impl Fn(PointerSort) -> bool) -> u64 {
    let holds = |variant: &&Variant| {
        (variant.members.iter()).any(
            |it| matches!(unwrapped(it.of).shape, Shape::Pointer { sort, .. } if is_wanted(sort)),
        )
    };
    variants.iter().filter(holds).map(|it| 1 << it.tag).sum()
}

pub(super) fn option_layout(of: &Type) -> Option<OptionLayout> {
    let Shape::Enum {
        variants,
        layout: EnumLayout::Optional(write_none),
    } = of.shape
    else {
        return None;
    };
    let content = unwrapped(variants[1].members[0].of);
    if of.size == content.size + content.align {
        let width = unsigned(content.align);
        return Some(OptionLayout::Tagged {
            width,
            content: content.align,
        });
    }
    if let Shape::Pointer {
        sort: PointerSort::Reference | PointerSort::Gc,
        ..
    } = content.shape
    {
        return Some(OptionLayout::Null);
    }
    // Where there are several, which one rustc takes is its own affair.
    let [(offset, width)] = niches(content)?[..] else {
        return None;
    };
    if of.size != content.size {
        return None;
    }
    let mut room = vec![0_u64; of.size.div_ceil(8)];
    let mut none = 0_u64;
    // SAFETY: the room suits the option, whose `None` initialises the bytes of its only niche.
    unsafe {
        write_none(room.as_mut_ptr().cast());
        let niche = room.as_ptr().cast::<u8>().add(offset);
        niche.copy_to_nonoverlapping((&raw mut none).cast(), width.bytes() as usize);
    }
    Some(OptionLayout::Niche {
        offset,
        width,
        none,
    })
}

/// The offset and width of each field that cannot hold every bit pattern. `None` if that is unknown.
fn niches(of: &Type) -> Option<Vec<(usize, Width)>> {
    let within = |parts: &mut dyn Iterator<Item = (usize, &Type)>| {
        let mut all = Vec::new();
        for (start, part) in parts {
            all.extend(niches(part)?.iter().map(|&(at, width)| (start + at, width)));
        }
        Some(all)
    };
    let at_start = |bytes| Some(Vec::from_iter((bytes > 0).then(|| (0, unsigned(bytes)))));
    match of.shape {
        Shape::Integer { .. } | Shape::Float | Shape::Cell { .. } => at_start(0),
        Shape::Bool | Shape::Char => at_start(of.size),
        Shape::Pointer { sort, .. } if of.words == 1 => {
            at_start(if sort == PointerSort::Raw { 0 } else { 8 })
        }
        Shape::Pointer { .. } => None,
        Shape::Record(members) => {
            within(&mut members.iter().map(|member| (member.offset, member.of)))
        }
        Shape::Array { element, length } => {
            within(&mut (0..length).map(|index| (index * element.size, element)))
        }
        Shape::Enum { layout, .. } => match layout {
            EnumLayout::Discriminant => at_start(of.size),
            EnumLayout::Tagged(bytes) => at_start(bytes),
            _ => match option_layout(of)? {
                OptionLayout::Null if of.words == 2 => at_start(0),
                OptionLayout::Null => None,
                OptionLayout::Niche { offset, width, .. } => Some(vec![(offset, width)]),
                OptionLayout::Tagged { width, .. } => Some(vec![(0, width)]),
            },
        },
    }
}

/// Where the bytes lie that tell an enum's variants apart.
pub(super) fn tag_offset(of: &Type) -> usize {
    match option_layout(of) {
        Some(OptionLayout::Niche { offset, .. }) => offset,
        _ => 0,
    }
}

/// Where each field of a variant lies.
pub(super) fn member_offsets(of: &Type, variant: &Variant) -> Flow<Vec<usize>> {
    let mut end = match (of.shape, option_layout(of)) {
        (
            Shape::Enum {
                layout: EnumLayout::Tagged(bytes),
                ..
            },
            _,
        ) => bytes,
        (
            Shape::Enum {
                layout: EnumLayout::Discriminant,
                ..
            },
            _,
        ) => 0,
        (_, Some(OptionLayout::Tagged { content, .. })) => content,
        (_, Some(_)) => 0,
        (_, None) => return private(of),
    };
    let place = |member: &Member| {
        let offset = end.next_multiple_of(member.of.align);
        end = offset + member.of.size;
        offset
    };
    Ok(variant.members.iter().map(place).collect())
}

/// Whether a value of this type can be read from memory.
pub(super) fn has_known_layout(of: &Type) -> bool {
    let all = |members: &[Member]| members.iter().all(|member| has_known_layout(member.of));
    match of.shape {
        Shape::Record(members) => all(members),
        Shape::Array { element: part, .. } | Shape::Cell { content: part, .. } => {
            has_known_layout(part)
        }
        Shape::Enum { variants, .. } => {
            (variants.iter()).all(|it| member_offsets(of, it).is_ok() && all(it.members))
        }
        _ => true,
    }
}
