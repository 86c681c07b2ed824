//! The heap's layout, in the back end's terms.

use perigord::hook;
use perigord_x64::ir::{Bump, Cards};

const _: () = assert!(hook::HEADER_BYTES == 8);

pub(crate) const CARDS: Cards = Cards {
    table: hook::CARDS_OFFSET as i32,
    shift: hook::CARD_SHIFT as u8,
    mask: hook::CARD_MASK as u32,
    dirty: hook::CARD_DIRTY,
};

/// The run that a value of this size comes from, unless it is a large one.
pub(crate) fn bump(bytes: u64) -> Option<Bump> {
    let class = hook::size_class(bytes as usize)?;
    Some(Bump {
        cursor: hook::cursor_offset(class) as i32,
        limit: hook::limit_offset(class) as i32,
        cell_bytes: hook::CELL_BYTES[class] as i32,
    })
}
