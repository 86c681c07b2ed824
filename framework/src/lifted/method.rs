//! Lifted methods: register code, the counterpart of Java bytecode for Truffle.
//!
//! A Rust value flattens into consecutive registers: a struct or tuple into its fields, an enum
//! into its tag and then its payload, a slice reference into address and length, a `dyn` reference
//! into address and vtable. Payload words that a variant does not use are zero, and a float in an
//! enum payload is held as its bits.
//!
//! Invariants: control flow is reducible, a backward jump goes only to an [`Inst::LoopHead`], the
//! body of a loop lies between its head and its last backward jump, and no path reads a register
//! before it writes it.

use super::{Binary, Callee, Function, Type, Unary, Width};

/// A register of a method.
pub type Reg = u32;

/// An index into [`Method::code`].
pub type Position = u32;

/// What sort of word a register or value holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An integer, a `bool`, a tag or the bits of a float.
    Int,
    /// An `f64`. The only kind that lives in floating-point registers.
    Float,
    /// A `Gc`: the first byte of a collector cell's value. Null only as `None`.
    Ref,
    /// An `Int` or a `Ref`, as an enum's tag decides.
    Word,
    /// Any address, perhaps into the middle of an object, or any other word that is no `Float`.
    Ptr,
}

impl Kind {
    /// The narrowest kind that covers both, or `None` if just one is `Float`.
    pub const fn meet(self, other: Kind) -> Option<Kind> {
        match (self, other) {
            (Kind::Float, Kind::Float) => Some(Kind::Float),
            (Kind::Float, _) | (_, Kind::Float) => None,
            (Kind::Ptr, _) | (_, Kind::Ptr) => Some(Kind::Ptr),
            (Kind::Int, Kind::Int) => Some(Kind::Int),
            (Kind::Ref, Kind::Ref) => Some(Kind::Ref),
            _ => Some(Kind::Word),
        }
    }
}

/// What a Rust type guarantees of one of its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    /// The sort of word.
    pub kind: Kind,
    /// The least value, read as signed.
    pub min: i64,
    /// The greatest value, read as signed.
    pub max: i64,
}

impl Scalar {
    /// Any word of this kind.
    pub const fn any(kind: Kind) -> Scalar {
        Scalar {
            kind,
            min: i64::MIN,
            max: i64::MAX,
        }
    }
}

/// Accesses of different classes never touch the same bytes. A class stands for one word of one
/// cell content type; the offset from an object's start then tells fields apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AliasClass(pub u32);

impl AliasClass {
    /// Every mutable word of a frame.
    pub const FRAME: AliasClass = AliasClass(0);
}

/// How memory may change, and so how a load folds when its base is a constant pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Written once, before any read. Always folds.
    Immutable,
    /// Never folds.
    Mutable(AliasClass),
    /// Folds, and the code then depends on the base, which is the address of the `State`.
    State(AliasClass),
    /// The base is the address of a `Stable`, whose first byte is a [`Stability`]. Unless that is
    /// `Overwritten` the load folds, the byte becomes `Watched` and the code depends on the base.
    Stable(AliasClass),
}

impl Access {
    /// The alias class, unless the memory is immutable.
    pub const fn class(self) -> Option<AliasClass> {
        match self {
            Access::Immutable => None,
            Access::Mutable(class) | Access::State(class) | Access::Stable(class) => Some(class),
        }
    }
}

/// The first byte of a `Stable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, crate::Lift)]
#[repr(u8)]
pub enum Stability {
    /// Holds its first value, and no code has folded it.
    Fresh,
    /// Holds its first value, and a write must invalidate the code that folded it.
    Watched,
    /// An ordinary mutable cell from now on.
    Overwritten,
}

/// A place in memory, relative to a base address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Bytes from the base.
    pub offset: i32,
    /// Its size.
    pub width: Width,
    /// How it changes.
    pub access: Access,
}

/// Why a poll stands where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PollSite {
    /// At the start of a guest call. Not needed once that call is inlined.
    Entry,
    /// At the start of a loop's iteration. Not needed if the iteration polls anyway.
    Loop,
    /// Where a language asks for it. It stays, since its place decides which handler gets an error.
    Explicit,
}

/// Which compiler has made some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tier {
    /// The one that compiles in a single pass, and whose code goes on gathering profiles.
    First,
    /// The one that inlines guest calls and optimises.
    Optimizing,
}

/// Whether a method says which variables its registers are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Variables {
    /// As in all methods that are compiled or run.
    #[default]
    Unnamed,
    /// For an error message. The framework's own methods still name none.
    Named,
}

/// One instruction. `dst` is the register written; its [`Scalar`] describes the result.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Inst {
    /// `kind` is `Ptr` only for the address of something that lives for ever.
    Const {
        dst: Reg,
        bits: u64,
        kind: Kind,
    },
    Move {
        dst: Reg,
        src: Reg,
    },
    Unary {
        dst: Reg,
        op: Unary,
        src: Reg,
    },
    Binary {
        dst: Reg,
        op: Binary,
        left: Reg,
        right: Reg,
    },
    Select {
        dst: Reg,
        condition: Reg,
        if_true: Reg,
        if_false: Reg,
    },

    /// The address `base + offset`. Addresses come from this and `Index`, never from `Binary`.
    Offset {
        dst: Reg,
        base: Reg,
        offset: i32,
    },
    /// The address `base + index * stride`.
    Index {
        dst: Reg,
        base: Reg,
        index: Reg,
        stride: u32,
    },
    Load {
        dst: Reg,
        base: Reg,
        field: Field,
    },
    /// With `Access::Immutable`, initialises fresh memory.
    Store {
        base: Reg,
        field: Field,
        src: Reg,
    },
    /// Follows a store to `base + offset` that may have written a heap reference. With a tag, it is
    /// needed only if that tag's bit is set in the mask.
    Barrier {
        base: Reg,
        offset: i32,
        tag: Option<(Reg, u64)>,
    },
    /// A zeroed collector cell with a value of `bytes` bytes. Never collects, so the stores that
    /// initialise it need no barrier.
    Allocate {
        dst: Reg,
        header: usize,
        bytes: Reg,
    },
    /// Zeroed memory that lasts until the method returns or this runs again. In compiled code
    /// `bytes` must be constant.
    Reserve {
        dst: Reg,
        bytes: Reg,
    },

    Call {
        callee: Box<Callee>,
        arguments: Box<[Reg]>,
        results: Box<[Reg]>,
    },
    /// Calls a guest function. The arguments are its [`Unit`](crate::hook::Unit) and the address
    /// and length of the values; the results are 1 for an error, a tag and a payload. `site` holds
    /// the address of a `u32` that counts this site's calls, or zero. `native` makes the call in
    /// the interpreter; the unit's own method is what gets inlined.
    CallGuest {
        native: Box<Function>,
        site: Reg,
        arguments: [Reg; 3],
        results: [Reg; 3],
    },
    /// Starts an activation: a [`FrameHeader`](crate::hook::FrameHeader) for the same three words,
    /// and zeroed slots. Their loads and stores are `Access::Mutable`, as are `signal` and `site`.
    EnterFrame {
        dst: Reg,
        arguments: [Reg; 3],
    },
    /// Ends the activation, on every way out.
    LeaveFrame {
        frame: Reg,
    },

    /// The address of the running engine's [`Machine`](crate::hook::Machine).
    Machine {
        dst: Reg,
    },
    /// 1 in code that this tier has compiled; otherwise 0, as after deoptimisation.
    InTier {
        dst: Reg,
        tier: Tier,
    },
    /// 1 in compiled code of either tier if `src` is a constant there; otherwise 0.
    IsConstant {
        dst: Reg,
        src: Reg,
    },
    /// 1 if the stack pointer is below `Machine::stack_limit`. Compiled code takes it to be 0, and
    /// leaves for the interpreter when more than a collection is due.
    Poll {
        dst: Reg,
        site: PollSite,
    },
    /// Copies the `bool` in `src`. `counts` holds the address of two `u32`s: how often it was false,
    /// and how often true.
    Profile {
        dst: Reg,
        src: Reg,
        counts: Reg,
    },
    /// Only with [`Variables::Named`]: this line has just given `src` to a variable, or to a part of one.
    Variable {
        src: Reg,
        name: &'static str,
        line: u32,
    },
    /// Tells the first tier that this path has seldom or never been taken.
    Rarely,
    /// Compiled code leaves for the interpreter here. Otherwise it does nothing.
    Deoptimize {
        line: u32,
    },

    /// `explode` asks for unrolling, for as long as the loop's tests are constant.
    LoopHead {
        explode: bool,
    },
    /// Stands first in a loop whose only variable is `key`, and makes it a *keyed* loop. A compiler
    /// specialises the body once for each value that the key takes, and joins the paths that reach the
    /// same value. There `dst` is 1. For the keys that it has left out, and outside compiled code, `dst`
    /// is 0, and the loop must then end. `unit` holds the loop's [`Unit`](crate::hook::Unit).
    ///
    /// Keys should ascend in the order of the guest's code: the lowest of a cycle becomes its head. An
    /// odd key is the way back to the key below it, so the first tier lays it out just before that.
    LoopKey {
        dst: Reg,
        key: Reg,
        unit: Reg,
    },
    Jump {
        to: Position,
    },
    Branch {
        condition: Reg,
        if_true: Position,
        if_false: Position,
    },
    Return {
        values: Vec<Reg>,
    },
    /// Panics, as the native half would.
    Trap {
        message: &'static str,
    },
}

// A language's methods hold tens of thousands of these for as long as the process lives.
const _: () = assert!(size_of::<Inst>() <= 48);

/// The IR of one lifted function.
#[derive(Debug)]
pub struct Method {
    /// Such as `Add::execute`.
    pub name: &'static str,
    /// The Rust source file.
    pub file: &'static str,
    /// The line of the function in that file.
    pub line: u32,
    /// The arguments arrive in the first this many registers.
    pub parameters: u32,
    /// What each register can hold.
    pub registers: Vec<Scalar>,
    /// The registers that have a role, in order.
    pub roles: Vec<(Reg, Role)>,
    /// The instructions; execution starts at the first.
    pub code: Vec<Inst>,
}

impl Method {
    /// The line of the call or the `deoptimize()` at `position`, or else of the function.
    pub fn line_at(&self, position: Position) -> u32 {
        match self.code.get(position as usize) {
            Some(Inst::Call { callee, .. }) => callee.line,
            Some(Inst::Deoptimize { line }) => *line,
            _ => self.line,
        }
    }

    /// The role of a register, if it has one.
    pub fn role_of(&self, register: Reg) -> Option<Role> {
        let index = self.roles.binary_search_by_key(&register, |entry| entry.0);
        Some(self.roles[index.ok()?].1)
    }
}

/// What tells the collector more of a register than its kind does.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// The payload of a guest value, whose tag is in the register before.
    Payload {
        /// A bit for each tag whose payload is a reference.
        reference_tags: u64,
        /// A bit for each tag whose payload is a `&'static` or a raw pointer.
        address_tags: u64,
    },
    /// A raw pointer of this type, or a slice whose length is in the register after.
    Pointer(&'static Type),
}
