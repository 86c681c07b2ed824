//! The standard library.
//!
//! Invariant: a builtin whose work the program can make long polls as it goes, and one whose
//! result the program can make large asks for the room first. Across a poll or a guest call, values
//! live only on the stack or in the heap.

pub mod base;
mod buffer;
pub mod coroutine;
pub mod debug;
mod hooks;
mod io;
mod math;
mod names;
mod os;
mod package;
mod string;
mod table;
mod utf8;

pub use io::flush_files;

use crate::runtime::{Native, RegistryEntry, error, loaded_modules};
use crate::state::{Lua, lua, out_of_memory, poll};
use crate::stream::Buffering;
use crate::table::Table;
use crate::value::{Function, Res, Value};
use perigord::{Array, CallTarget, Gc, State, Trace, Var, boundary, lift};
use std::cell::Cell;
use std::ops::{BitOr, Sub};

/// A registry field that, if true, keeps `package` from reading environment variables.
pub const IGNORE_ENVIRONMENT: &str = "LUA_NOENV";

/// The most results that one builtin gives.
const MAX_RESULTS: u64 = 1_000_000;

/// A choice among the standard libraries. Combine them with `|`, and remove some with `-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StdLib(u16);

impl StdLib {
    /// Only the basic functions, without `dofile` and `loadfile`.
    pub const NONE: StdLib = StdLib(0);
    /// `coroutine`.
    pub const COROUTINE: StdLib = StdLib(1);
    /// `table`.
    pub const TABLE: StdLib = StdLib(1 << 1);
    /// `string`, and the methods of strings.
    pub const STRING: StdLib = StdLib(1 << 2);
    /// `utf8`.
    pub const UTF8: StdLib = StdLib(1 << 3);
    /// `math`.
    pub const MATH: StdLib = StdLib(1 << 4);
    /// `io`, `dofile` and `loadfile`.
    pub const IO: StdLib = StdLib(1 << 5);
    /// `os`.
    pub const OS: StdLib = StdLib(1 << 6);
    /// `package` and `require`.
    pub const PACKAGE: StdLib = StdLib(1 << 7);
    /// `debug`.
    pub const DEBUG: StdLib = StdLib(1 << 8);
    /// All but `io`, `os`, `package` and `debug`: a script can compute and `print`, and no more.
    pub const SANDBOX: StdLib = StdLib((1 << 5) - 1);
    /// Every library.
    pub const ALL: StdLib = StdLib((1 << 9) - 1);

    /// Whether all of `other` is chosen.
    pub fn contains(self, other: StdLib) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for StdLib {
    type Output = StdLib;

    fn bitor(self, other: StdLib) -> StdLib {
        StdLib(self.0 | other.0)
    }
}

impl Sub for StdLib {
    type Output = StdLib;

    fn sub(self, other: StdLib) -> StdLib {
        StdLib(self.0 & !other.0)
    }
}

/// What the libraries keep for one engine.
#[derive(Trace)]
pub struct LibraryState {
    integer_name: State<Value>,
    float_name: State<Value>,
    default_input: RegistryEntry,
    default_output: RegistryEntry,
    /// The `__gc` that files start with.
    file_finalizer: Var<Value>,
    /// How `io.stdout` is buffered, which holds for `print` too.
    #[trace(skip)]
    output_buffering: Cell<Buffering>,
    /// The step of `table.sort` that compares with `<` or a builtin.
    partition: Var<Option<Gc<CallTarget<Lua>>>>,
    #[trace(skip)]
    open_files: io::OpenFiles,
    patterns: string::PatternCache,
    /// The code of the iterators that `string.gmatch` makes, once it has made one.
    match_iterator: Var<Option<Gc<CallTarget<Lua>>>>,
    #[trace(skip)]
    generator: math::Generator,
    #[trace(skip)]
    spare_buffer: Cell<Vec<u8>>,
}

impl Default for LibraryState {
    fn default() -> Self {
        LibraryState {
            integer_name: State::new(Value::Nil),
            float_name: State::new(Value::Nil),
            default_input: RegistryEntry::default(),
            default_output: RegistryEntry::default(),
            file_finalizer: Var::new(Value::Nil),
            output_buffering: Cell::new(Buffering::Full),
            partition: Var::new(None),
            open_files: Default::default(),
            patterns: Default::default(),
            match_iterator: Var::new(None),
            generator: Default::default(),
            spare_buffer: Default::default(),
        }
    }
}

/// That of the running engine. It is a constant in compiled code.
#[lift]
#[inline(always)]
fn library_state() -> Gc<LibraryState> {
    as_library_state(lua().library)
}

/// Checking the cell's type would take a fifth of the time of a short `string.find`.
#[allow(unsafe_code)]
#[inline(always)]
#[boundary(pure)]
fn as_library_state(cell: Gc<()>) -> Gc<LibraryState> {
    debug_assert!(Gc::downcast::<LibraryState>(cell).is_some());
    // SAFETY: the one caller passes `Lua::library`, and the one caller of `Lua::new` gives it this type.
    unsafe { Gc::from_address(Gc::address(cell)) }
}

/// Opens the chosen libraries in the running engine.
pub fn open(chosen: StdLib) {
    lua().fill_registry();
    let (globals, loaded) = (
        base::open(),
        loaded_modules().expect("the registry is filled"),
    );
    loaded.set_field("_G", globals);
    if !chosen.contains(StdLib::IO) {
        globals.set_field("dofile", Value::Nil);
        globals.set_field("loadfile", Value::Nil);
    }
    for (library, name, open) in [
        (StdLib::PACKAGE, "package", package::open as fn() -> Table),
        (StdLib::COROUTINE, "coroutine", coroutine::open),
        (StdLib::TABLE, "table", table::open),
        (StdLib::IO, "io", io::open),
        (StdLib::OS, "os", os::open),
        (StdLib::STRING, "string", string::open),
        (StdLib::MATH, "math", math::open),
        (StdLib::UTF8, "utf8", utf8::open),
        (StdLib::DEBUG, "debug", debug::open),
    ] {
        if chosen.contains(library) {
            let table = open();
            names::name_all(table, &[name, "."]);
            globals.set_field(name, table);
            loaded.set_field(name, table);
        }
    }
    names::name_all(globals, &[]);
}

/// Puts builtins in `table`.
pub fn register(table: Table, functions: &[(&str, Native)]) {
    table.reserve_hash(functions.len());
    for &(name, run) in functions {
        table.set_field(name, Function::native(run));
    }
}

/// Puts builtins in a table, each with a fast path that [attempts](crate::runtime::attempted) it.
macro_rules! register_attempted {
    ($table:expr, $($name:literal => $run:expr,)*) => {
        for (name, target) in [$(($name, $crate::runtime::attempted!($run))),*] {
            $table.set_field(name, $crate::value::Function::with_values(target, &[]));
        }
    };
}
use register_attempted;

/// A new table of builtins.
fn table_of(functions: &[(&str, Native)]) -> Table {
    let table = Table::new();
    register(table, functions);
    table
}

/// Polls at one step in a thousand of a long loop.
#[inline]
fn pace(step: i64) -> Res<()> {
    if step & 1023 == 1023 { poll() } else { Ok(()) }
}

/// `count` results, each made from its index by `result`, which may run guest code.
#[inline(always)]
fn results_from(count: u64, too_many: &str, mut result: impl FnMut(usize) -> Res) -> Res {
    match count {
        0 => Ok(Value::Nothing),
        1 => result(0),
        MAX_RESULTS.. => Err(error(too_many)),
        _ => {
            let mut outcome = Ok(());
            let values = Array::try_from_fn((), count as usize, |index| {
                let value = outcome.and_then(|()| result(index));
                outcome = value.map(|_| ());
                value.unwrap_or_default()
            });
            outcome?;
            values.map(Value::Many).map_err(|_| out_of_memory())
        }
    }
}

/// Like [`results_from`], for results that cannot fail and take no poll.
#[inline(always)]
fn plain_results(count: u64, too_many: &str, mut result: impl FnMut(usize) -> Value) -> Res {
    match count {
        0 => Ok(Value::Nothing),
        1 => Ok(result(0)),
        MAX_RESULTS.. => Err(error(too_many)),
        _ => {
            let values = Array::try_build((), count as usize, |_, values| {
                (values.iter_mut().enumerate()).for_each(|(index, value)| *value = result(index))
            });
            values.map(Value::Many).map_err(|_| out_of_memory())
        }
    }
}

/// Gathers results whose number is not known beforehand, where the collector sees them.
#[derive(Default)]
struct Results {
    first: [Value; 8],
    rest: Option<Table>,
    count: usize,
}

impl Results {
    fn push(&mut self, value: Value) {
        match self.count.checked_sub(self.first.len()) {
            None => self.first[self.count] = value,
            Some(index) => self
                .rest
                .get_or_insert_with(Table::new)
                .set_int(index as i64 + 1, value),
        }
        self.count += 1;
    }

    fn finish(&self) -> Res {
        results_from(self.count as u64, "too many results", |index| {
            Ok(match (index.checked_sub(self.first.len()), self.rest) {
                (Some(index), Some(rest)) => rest.get_int(index as i64 + 1),
                _ => self.first[index],
            })
        })
    }
}
