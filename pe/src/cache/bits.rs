//! Fixed-size sets of small numbers, for liveness.

pub struct Bits(Vec<u64>);

/// Many sets of one capacity, in one allocation.
pub struct Rows {
    words: Vec<u64>,
    width: usize,
}

impl Rows {
    pub fn new(rows: usize, capacity: usize) -> Rows {
        let width = capacity.div_ceil(64);
        let words = vec![0; rows * width];
        Rows { words, width }
    }

    fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.width..][..self.width]
    }

    pub fn contains(&self, row: usize, member: u32) -> bool {
        self.row(row)[member as usize / 64] >> (member % 64) & 1 != 0
    }

    /// Makes `row` equal to `set`, and returns whether that changed it.
    pub fn replace(&mut self, row: usize, set: &Bits) -> bool {
        let row = &mut self.words[row * self.width..][..self.width];
        let changed = *row != *set.0;
        row.copy_from_slice(&set.0);
        changed
    }
}

impl Bits {
    pub fn new(capacity: usize) -> Bits {
        Bits(vec![0; capacity.div_ceil(64)])
    }

    #[inline]
    pub fn contains(&self, member: u32) -> bool {
        self.0[member as usize / 64] >> (member % 64) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, member: u32) {
        self.0[member as usize / 64] |= 1 << (member % 64);
    }

    #[inline]
    pub fn remove(&mut self, member: u32) {
        self.0[member as usize / 64] &= !(1 << (member % 64));
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn add_row(&mut self, rows: &Rows, row: usize) {
        for (word, added) in self.0.iter_mut().zip(rows.row(row)) {
            *word |= added;
        }
    }

    /// Visits the members in ascending order.
    pub fn for_each(&self, mut visit: impl FnMut(u32)) {
        for (index, mut rest) in self.0.iter().copied().enumerate() {
            while rest != 0 {
                visit(index as u32 * 64 + rest.trailing_zeros());
                rest &= rest - 1;
            }
        }
    }
}
