//! Scalar operations and their one definition.
//!
//! Invariant: every register is a 64-bit word. Narrower integers are kept sign- or zero-extended,
//! as their Rust type says, and a `bool` is 0 or 1. Constant folding and the IR interpreter both
//! call `evaluate`, and machine code is tested against it.

/// How many bytes a value takes in memory, and how it extends to a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Width {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    Word,
}

impl Width {
    /// The size in memory.
    pub const fn bytes(self) -> u32 {
        match self {
            Width::U8 | Width::I8 => 1,
            Width::U16 | Width::I16 => 2,
            Width::U32 | Width::I32 => 4,
            Width::Word => 8,
        }
    }

    /// Truncates `word` to this width and extends it again.
    pub const fn extend(self, word: u64) -> u64 {
        match self {
            Width::U8 => word as u8 as u64,
            Width::I8 => word as i8 as u64,
            Width::U16 => word as u16 as u64,
            Width::I16 => word as i16 as u64,
            Width::U32 => word as u32 as u64,
            Width::I32 => word as i32 as u64,
            Width::Word => word,
        }
    }
}

/// An operation on one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Unary {
    Extend(Width),
    FNeg,
    FAbs,
    FSqrt,
    FFloor,
    FCeil,
    FTrunc,
    /// From a signed word.
    IntToFloat,
    /// Truncates. NaN and values out of range give `i64::MIN`.
    FloatToInt,
    FloatToBits,
    BitsToFloat,
}

impl Unary {
    /// The result for `word`. Floats go in and out as their bits.
    pub fn evaluate(self, word: u64) -> u64 {
        let float = f64::from_bits(word);
        match self {
            Unary::Extend(width) => width.extend(word),
            Unary::FNeg => (-float).to_bits(),
            Unary::FAbs => float.abs().to_bits(),
            Unary::FSqrt => float.sqrt().to_bits(),
            Unary::FFloor => float.floor().to_bits(),
            Unary::FCeil => float.ceil().to_bits(),
            Unary::FTrunc => float.trunc().to_bits(),
            Unary::IntToFloat => (word as i64 as f64).to_bits(),
            Unary::FloatToInt if float.abs() < -(i64::MIN as f64) => float as i64 as u64,
            Unary::FloatToInt => i64::MIN as u64,
            Unary::FloatToBits | Unary::BitsToFloat => word,
        }
    }
}

/// An operation on two words. Integer arithmetic wraps, and shift counts are taken modulo 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The high word of the signed product.
    MulHigh,
    /// The high word of the unsigned product.
    UMulHigh,
    Div,
    Rem,
    UDiv,
    URem,
    And,
    Or,
    Xor,
    Shl,
    /// Shifts in zeros.
    Shr,
    /// Shifts in the sign.
    Sar,
    /// Whether the signed sum leaves 64 bits.
    AddOverflows,
    SubOverflows,
    MulOverflows,
    Eq,
    Ne,
    Lt,
    Le,
    ULt,
    ULe,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FEq,
    FNe,
    FLt,
    FLe,
}

impl Binary {
    /// The result, or `None` for a division that would fault. Twins test for those first, so a
    /// division must never move above the branches that lead to it.
    #[inline]
    pub fn evaluate(self, left: u64, right: u64) -> Option<u64> {
        let (a, b) = (left as i64, right as i64);
        let (x, y) = (f64::from_bits(left), f64::from_bits(right));
        Some(match self {
            Binary::Add => left.wrapping_add(right),
            Binary::Sub => left.wrapping_sub(right),
            Binary::Mul => left.wrapping_mul(right),
            Binary::MulHigh => ((i128::from(a) * i128::from(b)) >> 64) as u64,
            Binary::UMulHigh => ((u128::from(left) * u128::from(right)) >> 64) as u64,
            Binary::Div => a.checked_div(b)? as u64,
            Binary::Rem => a.checked_rem(b)? as u64,
            Binary::UDiv => left.checked_div(right)?,
            Binary::URem => left.checked_rem(right)?,
            Binary::And => left & right,
            Binary::Or => left | right,
            Binary::Xor => left ^ right,
            Binary::Shl => left.wrapping_shl(right as u32),
            Binary::Shr => left.wrapping_shr(right as u32),
            Binary::Sar => a.wrapping_shr(right as u32) as u64,
            Binary::AddOverflows => a.checked_add(b).is_none().into(),
            Binary::SubOverflows => a.checked_sub(b).is_none().into(),
            Binary::MulOverflows => a.checked_mul(b).is_none().into(),
            Binary::Eq => (a == b).into(),
            Binary::Ne => (a != b).into(),
            Binary::Lt => (a < b).into(),
            Binary::Le => (a <= b).into(),
            Binary::ULt => (left < right).into(),
            Binary::ULe => (left <= right).into(),
            Binary::FAdd => (x + y).to_bits(),
            Binary::FSub => (x - y).to_bits(),
            Binary::FMul => (x * y).to_bits(),
            Binary::FDiv => (x / y).to_bits(),
            Binary::FEq => (x == y).into(),
            Binary::FNe => (x != y).into(),
            Binary::FLt => (x < y).into(),
            Binary::FLe => (x <= y).into(),
        })
    }
}
