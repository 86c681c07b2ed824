//! A Lua state, the handles into it, and the one way to run Lua code in it.

use super::callback::{Crossing, Retired};
use super::{
    Error, FromLuaMulti, IntoLua, IntoLuaMulti, LuaBuilder, LuaString, Result, StdLib, Table, Value,
};
use crate::library::base::collect_garbage;
use crate::library::flush_files;
use crate::runtime::{self, Arguments, Native, metafield, protected_call, to_string, traceback};
use crate::runtime::{close_state, for_host, use_output_unchecked};
use crate::state::{Lua as LuaLanguage, lua};
use crate::value::{Function as RawFunction, HasResults, Res, Value as Raw};
use hashbrown::HashMap;
use perigord::heap::Heap;
use perigord::stack::unscanned;
use perigord::{Array, Engine, InterruptHandle, Root};
use std::any::TypeId;
use std::cell::RefCell;
use std::fmt;
use std::io::Write;
use std::rc::{Rc, Weak};

/// A Lua state. It belongs to the thread that made it. Dropping it runs every pending `__gc`.
pub struct Lua {
    pub(super) shared: Rc<Shared>,
    /// False for the view that a handle or a callback has.
    is_owner: bool,
}

pub(super) struct Shared {
    engine: Engine<LuaLanguage>,
    pub metatables: RefCell<HashMap<TypeId, Table>>,
    pub crossing: RefCell<Option<Crossing>>,
    pub retired: Retired,
}

/// Keeps one object alive, but not its state.
#[derive(Clone)]
pub(super) struct Handle {
    root: Root<Raw>,
    address: usize,
    owner: Weak<Shared>,
}

impl Handle {
    /// Call it inside `lua`'s engine.
    pub fn new(raw: Raw, lua: &Lua) -> Handle {
        Handle {
            root: Root::new(raw),
            address: raw.address().unwrap_or(0),
            owner: Rc::downgrade(&lua.shared),
        }
    }

    /// The object, if its own engine is the one that is running.
    pub fn raw(&self) -> Result<Raw> {
        self.root.try_get().copied().ok_or(Error::ForeignValue)
    }

    pub fn lua(&self) -> Result<Lua> {
        Lua::view(&self.owner)
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Handle) -> bool {
        self.address == other.address && self.owner.ptr_eq(&other.owner)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.address)
    }
}

impl Default for Lua {
    fn default() -> Lua {
        Lua::new()
    }
}

impl Lua {
    /// A state with every standard library, and no JIT.
    pub fn new() -> Lua {
        Lua::builder().build()
    }

    /// A state with the chosen libraries, and no JIT.
    pub fn new_with(libraries: StdLib) -> Lua {
        Lua::builder().libraries(libraries).build()
    }

    /// Starts to describe a state with the JIT, limits or its own output.
    pub fn builder() -> LuaBuilder {
        LuaBuilder::default()
    }

    /// The table of global variables.
    pub fn globals(&self) -> Table {
        self.inside(|| Table(Handle::new(lua().globals.into(), self)))
    }

    /// A table for the host's own use, which only the `debug` library lets Lua code see. As in stock
    /// Lua, the keys 1 and 2, and names that start with `_` and a capital, are taken.
    pub fn registry(&self) -> Table {
        self.inside(|| Table(Handle::new(lua().registry.into(), self)))
    }

    /// What Lua's `tostring` gives.
    pub fn to_string(&self, value: impl IntoLua) -> Result<LuaString> {
        self.call_native(|arguments| to_string(arguments.get(1)).map(Raw::Str), value)
    }

    /// Whether `warn` prints. At first it does not.
    pub fn set_warnings(&self, is_on: bool) {
        self.inside(|| lua().warnings.set(is_on));
    }

    /// Collects all garbage, and runs the finalisers that are then due.
    pub fn gc_collect(&self) -> Result<()> {
        let collect = |_: Arguments| {
            collect_garbage();
            perigord::poll().map(|()| Raw::Nothing)
        };
        self.call_native(collect, ())
    }

    /// The size of the objects not yet found dead, in bytes.
    pub fn used_memory(&self) -> usize {
        self.inside(|| Heap::current().used_bytes())
    }

    /// A handle with which any thread can stop the code that this state runs.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.shared.engine.interrupt_handle()
    }

    /// The counters of the collector and the JIT, by name.
    pub fn statistics(&self) -> Vec<(&'static str, f64)> {
        self.shared.engine.statistics()
    }

    /// Drops the state, and tells if that was cut short, as by `os.exit` in a finaliser.
    pub fn close(mut self) -> Result<()> {
        self.is_owner = false;
        self.finalize()
    }

    /// Drops the state without running any Lua code, as is right after a limit or `os.exit`.
    pub fn abandon(mut self) {
        self.is_owner = false;
    }

    fn finalize(&self) -> Result<()> {
        self.enter(|| {
            close_state();
            flush_files();
            Ok(())
        })
    }

    pub(super) fn owning(engine: Engine<LuaLanguage>) -> Lua {
        let shared = Rc::new(Shared {
            engine,
            metatables: RefCell::default(),
            crossing: RefCell::default(),
            retired: Retired::default(),
        });
        Lua {
            shared,
            is_owner: true,
        }
    }

    pub(super) fn view(shared: &Weak<Shared>) -> Result<Lua> {
        Ok(Lua {
            shared: shared.upgrade().ok_or(Error::Dropped)?,
            is_owner: false,
        })
    }

    pub(super) fn enter<R>(&self, body: impl FnOnce() -> Res<R>) -> Result<R> {
        let outcome = self.shared.engine.enter(|state| {
            let result = state.serve(|| for_host(body));
            if state.is_standalone.get() {
                // The engine would report a failure.
                state.serve(|| use_output_unchecked(|output| output.flush()))?;
            }
            result
        });
        self.shared.retired.drop_all();
        Ok(outcome?)
    }

    /// Runs `body`, which cannot fail, even while a run is being terminated.
    pub(super) fn inside<R>(&self, body: impl FnOnce() -> R) -> R {
        let mut result = None;
        // A termination in progress is reported by the call that it ends.
        let _ = self.enter(|| Ok(result.insert(body())));
        result.expect("the engine runs what it is given")
    }

    pub(super) fn call_native<R: FromLuaMulti>(
        &self,
        run: Native,
        arguments: impl IntoLuaMulti,
    ) -> Result<R> {
        self.call(|| Ok(RawFunction::closure(run, &[]).into()), arguments)
    }

    /// Calls what `callee` gives, inside the engine, and catches any error.
    pub(super) fn call<R: FromLuaMulti>(
        &self,
        callee: impl FnOnce() -> Result<Raw>,
        arguments: impl IntoLuaMulti,
    ) -> Result<R> {
        let arguments = arguments.into_lua_multi(self)?;
        let results = self.enter(|| match callee() {
            Ok(callee) => self.call_raw(callee, arguments),
            Err(error) => Ok(Err(error)),
        })??;
        R::from_lua_multi(results, self)
    }

    /// The arguments are given up as the call starts, so that the callee can let go of them.
    #[allow(unsafe_code)]
    fn call_raw(&self, callee: Raw, arguments: Vec<Value>) -> Res<Result<Vec<Value>>> {
        let handler = RawFunction::closure(describe_error, &[Raw::Nil, Raw::Nil]);
        let call = || {
            let raw = to_raw_list(&arguments);
            drop(arguments);
            raw.map(|raw| protected_call(callee, raw.results(), Some(handler.into())))
        };
        // SAFETY: after the call it uses only what that has given.
        let outcome = match unsafe { unscanned(call) } {
            Ok(outcome) => outcome?,
            Err(error) => return Ok(Err(error)),
        };
        Ok(match outcome {
            Ok(results) => Ok(self.values_of(results.results())),
            Err(value) => {
                let noted = |index| {
                    handler
                        .upvalue(index)
                        .get()
                        .to_str()
                        .map(|text| LuaString::from(&text[..]))
                };
                Err(self.runtime_error(
                    value,
                    noted(0).unwrap_or_else(|| plain_message(value)),
                    noted(1),
                ))
            }
        })
    }

    pub(super) fn values_of(&self, raw: &[Raw]) -> Vec<Value> {
        raw.iter().map(|&raw| Value::from_raw(raw, self)).collect()
    }
}

impl Drop for Lua {
    fn drop(&mut self) {
        if self.is_owner && !std::thread::panicking() {
            // `Lua::close` is there for a host that wants to know.
            let _ = self.finalize();
        }
    }
}

/// The values as a list of results, which the collector sees. Call it inside an engine.
pub(super) fn to_raw_list(values: &[Value]) -> Result<Raw> {
    match values {
        [] => Ok(Raw::Nothing),
        [only] => only.to_raw(),
        _ => {
            let raw = values
                .iter()
                .map(Value::to_raw)
                .collect::<Result<Vec<_>>>()?;
            Array::try_from_slice((), &raw)
                .map(Raw::Many)
                .map_err(|_| Error::external("not enough memory"))
        }
    }
}

pub(super) fn plain_message(value: Raw) -> LuaString {
    let described = || format!("(error object is a {} value)", value.type_name()).into();
    value
        .to_str()
        .map_or_else(described, |text| text[..].into())
}

/// A message handler that leaves the error as it is. It notes in its upvalues either the text that
/// the error gives itself, or else a traceback.
fn describe_error(arguments: Arguments) -> Res {
    let value = arguments.get(1);
    if value.to_str().is_none()
        && let method = metafield(value, "__tostring")
        && !method.is_nil()
        && let text @ Raw::Str(_) = runtime::call(method, &[value])?.first()
    {
        arguments.upvalue(0).set(text);
    } else {
        arguments
            .upvalue(1)
            .set(Raw::string(traceback(None, None, 1)));
    }
    Ok(value)
}
