//! A fixed-size set of small numbers, for liveness.

#[derive(Clone, PartialEq, Eq)]
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn new(capacity: usize) -> Bits {
        Bits(vec![0; capacity.div_ceil(64)])
    }

    pub fn contains(&self, member: u32) -> bool {
        self.0[member as usize / 64] >> (member % 64) & 1 != 0
    }

    pub fn insert(&mut self, member: u32) {
        self.0[member as usize / 64] |= 1 << (member % 64);
    }

    pub fn remove(&mut self, member: u32) {
        self.0[member as usize / 64] &= !(1 << (member % 64));
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn add_all(&mut self, other: &Bits) {
        for (word, added) in self.0.iter_mut().zip(&other.0) {
            *word |= added;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        let (mut index, mut rest) = (0, 0u64);
        std::iter::from_fn(move || {
            while rest == 0 {
                rest = *self.0.get(index)?;
                index += 1;
            }
            let member = (index as u32 - 1) * 64 + rest.trailing_zeros();
            rest &= rest - 1;
            Some(member)
        })
    }
}
