//! What inline allocation and the write barrier need to know of the heap.

use perigord::hook;

const _: () = assert!(hook::HEADER_BYTES == 8);

/// A run of free cells of one size, whose two ends the context holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bump {
    /// Where the context keeps the address of the next cell.
    pub cursor: i32,
    /// Where it keeps the end of the run.
    pub limit: i32,
    /// The size of a cell, with its 8-byte header.
    pub cell_bytes: i32,
}

/// A table with a byte for each card of memory: `table[(address >> shift) & mask]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Cards {
    /// Where the context keeps the table's address.
    pub table: i32,
    pub shift: u8,
    pub mask: u32,
    /// What marks a card.
    pub dirty: u8,
}

/// The collector's card table.
pub const CARDS: Cards = Cards {
    table: hook::CARDS_OFFSET as i32,
    shift: hook::CARD_SHIFT as u8,
    mask: hook::CARD_MASK as u32,
    dirty: hook::CARD_DIRTY,
};

/// The run that a value of this size comes from, unless it is a large one.
#[inline]
pub fn bump(bytes: u64) -> Option<Bump> {
    let class = hook::size_class(bytes as usize)?;
    Some(Bump {
        cursor: hook::cursor_offset(class) as i32,
        limit: hook::limit_offset(class) as i32,
        cell_bytes: hook::CELL_BYTES[class] as i32,
    })
}
