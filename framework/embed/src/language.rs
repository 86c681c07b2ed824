//! What a language tells the embedding layer about itself.
#![allow(unsafe_code)]

use crate::callback::HostCall;
use crate::error::{Error, Result};
use crate::host::Hosted;
use perigord::{Gc, Launch, Source, Unwind, language};

/// One of the language's own values.
pub(crate) type Raw<L> = <L as perigord::Language>::Value;

/// What a value of the language is to a host.
pub enum View<L: Embed> {
    /// The value that stands for no other.
    Nil,
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Float(f64),
    /// A string, whose bytes [`Embed::with_bytes`] gives.
    String,
    /// Something that can be called.
    Function,
    /// Something with keys and values.
    Object,
    /// A Rust value: the host's, or with `None` one of the language's own library, such as a file.
    HostObject(Option<Gc<Hosted<L>>>),
    /// Anything else, with the name of its type.
    Other(&'static str),
}

/// A value of the host's that has no identity.
#[derive(Clone, Copy, Debug)]
pub enum Plain<'a> {
    /// `None`.
    Nil,
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// A floating-point number.
    Float(f64),
    /// The bytes of a string, which need not be UTF-8.
    String(&'a [u8]),
}

/// A language that Rust programs can host. It must be [sealed](perigord::Language::IS_SEALED).
///
/// Each function is called with the heap open. Those that can give an [`Unwind`] run on the engine's
/// stack, and may do anything. The others may run on the host's.
///
/// # Safety
///
/// - The functions that cannot give an `Unwind` run no guest code and do not poll. [`Embed::describe`]
///   may do both.
/// - A function takes each `Gc` that it gives from its arguments, from [`language`](perigord::language())
///   or from a new allocation. Those are closed to a host that calls it directly.
/// - [`Embed::call`] runs [unscanned](perigord::stack::unscanned), and keeps that promise.
/// - Bytes in the heap that [`Embed::with_bytes`] shows never change. A string that can change is
///   copied first.
pub unsafe trait Embed: Launch {
    /// The key of the first element of a list, or `None` if the language has no lists.
    const FIRST_INDEX: Option<i64>;
    /// What messages call an [object](View::Object).
    const OBJECT_NAME: &'static str = "object";
    /// What messages call a [host object](View::HostObject).
    const HOST_OBJECT_NAME: &'static str = "host object";

    /// What `value` is.
    fn view(value: Self::Value) -> View<Self>;

    /// The value for `plain`. It fails if the language has none, or there is no room.
    fn make(plain: Plain) -> Result<Self::Value>;

    /// Lends `read` the bytes of a string. It fails if they have to be joined, and there is no room.
    fn with_bytes<R>(string: Self::Value, read: impl FnOnce(&[u8]) -> R) -> Result<R>;

    /// The value of a global variable, or nil.
    fn global(name: &str) -> Result<Self::Value>;

    /// Defines or overwrites a global variable.
    fn set_global(name: &str, value: Self::Value) -> Result<()>;

    /// Calls `call[0]`, which is a [function](View::Function), with the rest.
    fn call(call: &[Self::Value]) -> Result<Self::Value, Unwind>;

    /// An empty object. The counts of elements and other keys that it will get are hints.
    fn new_object(elements: usize, fields: usize) -> Self::Value;

    /// The value of a key of an object, or nil.
    fn get(object: Self::Value, key: Self::Value) -> Result<Self::Value>;

    /// Adds or overwrites a key of an object.
    fn set(object: Self::Value, key: Self::Value, value: Self::Value) -> Result<()>;

    /// The first entry of an object from `cursor` on: the cursor after it, its key and its value. A
    /// traversal starts at zero. Any cursor must be safe, however the object has changed.
    fn entry_from(object: Self::Value, cursor: usize) -> Option<(usize, Self::Value, Self::Value)>;

    /// A function whose body passes its frame's arguments to `body`. Those of a method start with its
    /// receiver.
    fn host_function(body: Gc<dyn HostCall<Self>>, is_method: bool) -> Self::Value;

    /// The value for a host object. Nodes reach its members through a [`HostSite`](crate::HostSite).
    fn host_object(object: Gc<Hosted<Self>>) -> Self::Value;

    /// The error to throw for a host's failure, with the calls in progress.
    fn error(message: &[u8]) -> Self::Error;

    /// Runs a program, and gives its result. By default that is nil.
    fn evaluate(source: &Source) -> Result<Self::Value, Unwind> {
        language::<Self>().run_program(source, &[])?;
        Ok(nil::<Self>())
    }

    /// One value that stands for the results of a function. By default there can be only one.
    #[inline(always)]
    fn pack(results: &[Self::Value]) -> Result<Self::Value> {
        match *results {
            [] => Ok(nil::<Self>()),
            [only] => Ok(only),
            _ => Err(Error::mismatch("one result", "several")),
        }
    }

    /// The inverse of [`Embed::pack`].
    #[inline(always)]
    fn unpack(results: &Self::Value) -> &[Self::Value] {
        std::slice::from_ref(results)
    }

    /// The number that a string spells, or the text of a number, if the language converts between
    /// those by itself.
    fn coerce(_value: Self::Value) -> Option<Self::Value> {
        None
    }

    /// What stands for `None` where nil would leave no entry, as in a list that serde makes.
    fn null() -> Self::Value {
        nil::<Self>()
    }

    /// How many elements an object has. By default they are counted up to the first nil.
    fn length(object: Self::Value) -> i64 {
        let element = |index| Self::get(object, Self::make(Plain::Integer(index))?);
        let is_present = |&index: &i64| element(index).is_ok_and(|it| !is_nil::<Self>(it));
        Self::FIRST_INDEX.map_or(0, |first| (first..).take_while(is_present).count() as i64)
    }

    /// Whether a key that an object lacks is left to [`Embed::get_absent`] and [`Embed::set_absent`].
    #[inline(always)]
    fn has_fallback(_object: Self::Value) -> bool {
        false
    }

    /// Reads a key as a program would, which may run guest code.
    fn get_absent(_object: Self::Value, _key: Self::Value) -> Result<Self::Value, Unwind> {
        Ok(nil::<Self>())
    }

    /// Writes a key as a program would. A language that has fallbacks must define this.
    fn set_absent(_object: Self::Value, _key: Self::Value, _: Self::Value) -> Result<(), Unwind> {
        unreachable!("only a language that has fallbacks is asked")
    }

    /// What the language keeps for each type of host object; see [`Hosted::class_data`]. It may take
    /// functions that have a special meaning out of `functions`.
    fn host_class(_name: &str, _functions: &mut Vec<(String, Self::Value)>) -> Self::Value {
        nil::<Self>()
    }

    /// The guest's message for a failure of the host function that is running. That is an
    /// [`Error::BadArgument`], or an [`Error::Runtime`] that has the text of any other.
    fn word(failure: &Error) -> Vec<u8> {
        failure.to_string().into()
    }

    /// Throws an error out of a host function.
    fn throw(error: Self::Error) -> Unwind {
        perigord::throw::<Self>(error)
    }

    /// Starts to unwind an `async` call whose future has been dropped. A language that can catch
    /// errors throws one that only its clean-up code sees.
    fn cancel() -> Unwind {
        Self::throw(Self::error(b"the call was cancelled"))
    }

    /// The host's form of an error that nothing caught.
    fn describe(error: Self::Error) -> Error {
        language::<Self>().report(error).into()
    }

    /// Runs the whole of one call from the host. A language may put a handler around it.
    #[inline(always)]
    fn protect(call: impl FnOnce() -> Result<Self::Value, Unwind>) -> Result<Self::Value, Unwind> {
        call()
    }

    /// Runs `body`, in which unrelated guest code may run, and then restores what the language keeps
    /// for its running thread. It must not do that in a destructor.
    #[inline(always)]
    fn isolate<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}

#[inline(always)]
pub(crate) fn nil<L: Embed>() -> L::Value {
    L::make(Plain::Nil).expect("every language has a nil")
}

#[inline(always)]
pub(crate) fn is_nil<L: Embed>(value: L::Value) -> bool {
    matches!(L::view(value), View::Nil)
}

impl<L: Embed> View<L> {
    /// What messages call its type.
    pub fn type_name(&self) -> &'static str {
        match self {
            View::Nil => "nil",
            View::Boolean(_) => "boolean",
            View::Integer(_) | View::Float(_) => "number",
            View::String => "string",
            View::Function => "function",
            View::Object => L::OBJECT_NAME,
            View::HostObject(_) => L::HOST_OBJECT_NAME,
            View::Other(name) => name,
        }
    }
}
