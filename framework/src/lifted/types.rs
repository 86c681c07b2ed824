//! What the builder knows of a Rust type: its registers and its bytes.
//!
//! Invariant: descriptions are constants, so a type costs no code beyond its two conversions. A
//! pointer names its target but does not describe it, so no description is recursive.
#![allow(unsafe_code)]

use super::Width;
use typeid::ConstTypeId;

/// A type that lifted code can hold by value. Derive it.
///
/// Integers, `bool`, `char`, `f64`, shared references, raw pointers, [`Gc`](crate::Gc), the cells,
/// and tuples, arrays, `Option`s and `Result`s of these implement it.
///
/// # Safety
/// The hidden items must describe the type exactly, which only the derive can promise.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot hold a `{Self}` by value",
    note = "derive `Lift` for it, borrow it, or move this code into a `#[boundary]` function"
)]
pub unsafe trait Lift: Sized {
    #[doc(hidden)]
    const TYPE: &'static Type;

    /// How many registers it takes.
    #[doc(hidden)]
    const WORDS: usize;

    /// # Safety
    /// `words` has room for `WORDS` words.
    #[doc(hidden)]
    unsafe fn flatten(self, words: *mut u64);

    /// # Safety
    /// `words` holds a flattened value of this type.
    #[doc(hidden)]
    unsafe fn unflatten(words: *const u64) -> Self;
}

/// Which type something is, whatever its lifetimes.
#[derive(Clone, Copy)]
pub struct Identity {
    id: ConstTypeId,
    name: fn() -> &'static str,
}

impl Identity {
    /// The identity of `T`.
    pub const fn of<T: ?Sized>() -> Identity {
        Identity {
            id: ConstTypeId::of::<T>(),
            name: std::any::type_name::<T>,
        }
    }

    /// The type's name, for messages.
    pub fn name(self) -> &'static str {
        (self.name)()
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Identity) -> bool {
        self.id == other.id
    }
}

impl Eq for Identity {}

impl std::hash::Hash for Identity {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// The description of a [`Lift`] type.
pub struct Type {
    /// Which type it is.
    pub identity: Identity,
    /// Its size in memory.
    pub size: usize,
    /// Its alignment in memory.
    pub align: usize,
    /// How many registers it takes.
    pub words: usize,
    /// What it is made of.
    pub shape: Shape,
    /// For a record or an enum: whether its `==` is known to compare the variants, and then each field.
    pub is_compared_by_parts: bool,
}

impl std::fmt::Debug for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.identity.name())
    }
}

impl Type {
    /// Describes `T`.
    pub const fn of<T: Lift>(shape: Shape) -> Type {
        assert!(
            !std::mem::needs_drop::<T>(),
            "lifted code cannot hold a value that has a destructor"
        );
        Type {
            identity: Identity::of::<T>(),
            size: size_of::<T>(),
            align: align_of::<T>(),
            words: T::WORDS,
            shape,
            is_compared_by_parts: false,
        }
    }

    /// The same description, of a type whose `PartialEq` is derived or does the same.
    pub const fn compared_by_parts(self) -> Type {
        Type {
            is_compared_by_parts: true,
            ..self
        }
    }

    /// Calls `visit` with the type and the first word of each pointer in a flattened value.
    pub(crate) fn for_each_pointer(&self, words: &[u64], visit: &mut dyn FnMut(&Type, usize)) {
        let mut each = |members: &mut dyn Iterator<Item = &Type>, mut first: usize| {
            for member in members {
                member.for_each_pointer(&words[first..], &mut |of, at| visit(of, first + at));
                first += member.words;
            }
        };
        let types = |members: &'static [Member]| members.iter().map(|member| member.of);
        match self.shape {
            Shape::Integer { .. } | Shape::Bool | Shape::Char | Shape::Float => {}
            Shape::Pointer { .. } => visit(self, 0),
            Shape::Record(members) => each(&mut types(members), 0),
            Shape::Array { element, length } => each(&mut std::iter::repeat_n(element, length), 0),
            Shape::Cell { content, .. } => content.for_each_pointer(words, visit),
            Shape::Enum { variants, .. } => {
                let variant = variants.iter().find(|it| it.tag == words[0] as i64);
                each(&mut types(variant.map_or(&[], |it| it.members)), 1);
            }
        }
    }

    /// Whether it is a number, a `bool` or a `char`.
    pub(super) fn is_scalar(&self) -> bool {
        matches!(
            self.shape,
            Shape::Integer { .. } | Shape::Bool | Shape::Char | Shape::Float
        )
    }
}

/// What a type is made of.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Shape {
    Integer {
        width: Width,
        signed: bool,
    },
    Bool,
    Char,
    Float,
    /// One word, or two if the target is a slice or a trait object.
    Pointer {
        sort: PointerSort,
        target: Identity,
        /// The size of what the words of a live reference refer to.
        target_bytes: unsafe fn(*const u64) -> usize,
    },
    /// A struct or a tuple.
    Record(&'static [Member]),
    Array {
        element: &'static Type,
        length: usize,
    },
    Enum {
        variants: &'static [Variant],
        layout: EnumLayout,
    },
    /// Flattens as its content, which lies at `offset`.
    Cell {
        sort: CellSort,
        offset: usize,
        content: &'static Type,
    },
}

/// Which sort of pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum PointerSort {
    Reference,
    Raw,
    Gc,
}

/// Which sort of cell. `Plain` is `std`'s, which has no barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum CellSort {
    Plain,
    Var,
    State,
    Stable,
}

/// A field of a struct, a tuple or a variant.
#[derive(Clone, Copy)]
pub struct Member {
    /// Its name or its index.
    pub name: &'static str,
    /// Where it lies in a struct or a tuple. The enum's layout places a variant's fields.
    pub offset: usize,
    /// Its type.
    pub of: &'static Type,
}

/// A variant of an enum.
#[derive(Clone, Copy)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// The value of the first register: the discriminant.
    pub tag: i64,
    /// Its fields, which take the registers after the tag.
    pub members: &'static [Member],
}

/// How an enum lies in memory.
#[derive(Clone, Copy)]
pub enum EnumLayout {
    /// No variant has fields, and the value is its discriminant.
    Discriminant,
    /// A primitive `repr`: each variant is a C struct that starts with a tag of this many bytes.
    Tagged(usize),
    /// An `Option`. If it is no larger than its content, the function writes a `None`.
    Optional(unsafe fn(*mut u8)),
    /// Known to rustc alone, so lifted code holds such a value only in registers.
    Private,
}

/// The larger of two sizes, in a constant.
pub const fn larger(first: usize, second: usize) -> usize {
    if first > second { first } else { second }
}

/// Stands for `!` as the result of a [`Target`](super::Target).
#[derive(crate::Lift)]
pub struct Never;

/// The type `!`, which stable Rust cannot name directly.
pub type Bottom = <fn() -> ! as Returns>::Output;

/// Names the result of a function pointer.
pub trait Returns {
    /// That result.
    type Output;
}

impl<R> Returns for fn() -> R {
    type Output = R;
}
