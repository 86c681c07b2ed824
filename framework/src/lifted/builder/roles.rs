//! What the collector needs to know of a method's registers besides their kinds.

use super::layout::address_tags;
use super::value::positions;
use crate::guest::value::reference_tags_of;
use crate::lifted::{PointerSort, Reg, Role, Shape, Type};

/// Adds the roles of the registers that hold a value of this type from `first` on.
pub(super) fn add_roles(of: &'static Type, first: Reg, roles: &mut Vec<(Reg, Role)>) {
    if let Some(reference_tags) = reference_tags_of(of) {
        let mut inner = of;
        while let Shape::Record([only]) = inner.shape {
            inner = only.of;
        }
        let Shape::Enum { variants, .. } = inner.shape else {
            unreachable!("a guest value is an enum");
        };
        let address_tags = address_tags(variants);
        return roles.push((
            first + 1,
            Role::Payload {
                reference_tags,
                address_tags,
            },
        ));
    }
    let (members, first) = match of.shape {
        Shape::Pointer { sort, target, .. } => {
            let is_slice = sort == PointerSort::Reference && of.words == 2;
            if is_slice && target.name().starts_with('[') || sort == PointerSort::Raw {
                roles.push((first, Role::Pointer(of)));
            }
            return;
        }
        Shape::Cell { content, .. } => return add_roles(content, first, roles),
        Shape::Array { element, length } => {
            let starts = (0..length).map(|index| first + (index * element.words) as Reg);
            return starts.for_each(|start| add_roles(element, start, roles));
        }
        Shape::Record(members) => (members, first),
        Shape::Enum { variants, .. } => {
            // The other variants leave these registers zero, which every role allows.
            let has_words =
                |it: &&crate::lifted::Variant| it.members.iter().any(|it| it.of.words > 0);
            match variants.iter().filter(has_words).collect::<Vec<_>>()[..] {
                [only] => (only.members, first + 1),
                _ => return,
            }
        }
        Shape::Integer { .. } | Shape::Bool | Shape::Char | Shape::Float => return,
    };
    for (skip, member) in positions(members) {
        add_roles(member.of, first + skip as Reg, roles);
    }
}
