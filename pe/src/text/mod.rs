//! Graphs as text, for dumps and tests.
//!
//! ```text
//! b0(v0: ref, v1: int):
//!   v2: int[0..] = load v0+8 mut0
//!   v3 = ult v1, v2
//!     f0 = "Get::execute" 12 {r0: v0, r1: o0+0}
//!   guard v3 [f0; o0 stack 16 {+0 mut1: v1}]
//!   return v1, 0
//! ```
//!
//! Invariant: the text depends on the graph's structure alone. Values, blocks, states, alias classes
//! and addresses (`ref@0`) are numbered in order of appearance.

mod parse;
mod print;

pub use parse::{SyntaxError, parse};

use perigord::lifted::{Binary, Effects, Kind, Unary, Width};

/// Gives each case of an enum its name, for printing and parsing alike.
struct Names<T: 'static>(&'static [(T, &'static str)]);

impl<T: Copy + PartialEq> Names<T> {
    fn name(&self, case: T) -> &'static str {
        self.0
            .iter()
            .find(|entry| entry.0 == case)
            .expect("every case has a name")
            .1
    }

    fn case(&self, name: &str) -> Option<T> {
        self.0
            .iter()
            .find(|entry| entry.1 == name)
            .map(|entry| entry.0)
    }
}

const KINDS: Names<Kind> = Names(&[
    (Kind::Int, "int"),
    (Kind::Float, "float"),
    (Kind::Ref, "ref"),
    (Kind::Word, "word"),
    (Kind::Ptr, "ptr"),
]);

const EFFECTS: Names<Effects> = Names(&[
    (Effects::Pure, "pure"),
    (Effects::Allocates, "allocates"),
    (Effects::Writes, "writes"),
    (Effects::All, "all"),
]);

const WIDTHS: Names<Width> = Names(&[
    (Width::U8, "u8"),
    (Width::I8, "i8"),
    (Width::U16, "u16"),
    (Width::I16, "i16"),
    (Width::U32, "u32"),
    (Width::I32, "i32"),
    (Width::Word, "u64"),
]);

/// `Extend` goes by the name of its width.
const UNARY: Names<Unary> = Names(&[
    (Unary::FNeg, "fneg"),
    (Unary::FAbs, "fabs"),
    (Unary::FSqrt, "fsqrt"),
    (Unary::FFloor, "ffloor"),
    (Unary::FCeil, "fceil"),
    (Unary::FTrunc, "ftrunc"),
    (Unary::IntToFloat, "int_to_float"),
    (Unary::FloatToInt, "float_to_int"),
    (Unary::FloatToBits, "float_to_bits"),
    (Unary::BitsToFloat, "bits_to_float"),
]);

const BINARY: Names<Binary> = Names(&[
    (Binary::Add, "add"),
    (Binary::Sub, "sub"),
    (Binary::Mul, "mul"),
    (Binary::MulHigh, "mul_high"),
    (Binary::UMulHigh, "umul_high"),
    (Binary::Div, "div"),
    (Binary::Rem, "rem"),
    (Binary::UDiv, "udiv"),
    (Binary::URem, "urem"),
    (Binary::And, "and"),
    (Binary::Or, "or"),
    (Binary::Xor, "xor"),
    (Binary::Shl, "shl"),
    (Binary::Shr, "shr"),
    (Binary::Sar, "sar"),
    (Binary::AddOverflows, "add_overflows"),
    (Binary::SubOverflows, "sub_overflows"),
    (Binary::MulOverflows, "mul_overflows"),
    (Binary::Eq, "eq"),
    (Binary::Ne, "ne"),
    (Binary::Lt, "lt"),
    (Binary::Le, "le"),
    (Binary::ULt, "ult"),
    (Binary::ULe, "ule"),
    (Binary::FAdd, "fadd"),
    (Binary::FSub, "fsub"),
    (Binary::FMul, "fmul"),
    (Binary::FDiv, "fdiv"),
    (Binary::FEq, "feq"),
    (Binary::FNe, "fne"),
    (Binary::FLt, "flt"),
    (Binary::FLe, "fle"),
]);
