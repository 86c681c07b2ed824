//! The embedding API, as a host uses it.

use crate::{Mode, ran_compiled_code};
use perigord::CapturedOutput;
use perigord_lua::embed::*;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

fn in_every_mode(test: impl Fn(&Lua) -> Result<()>) {
    for &mode in Mode::ALL {
        test(&mode.builder().build()).unwrap_or_else(|error| panic!("{mode:?}: {error:?}"));
    }
}

fn failure(lua: &Lua, code: &str) -> String {
    lua.load(code)
        .set_name("=test")
        .exec()
        .unwrap_err()
        .to_string()
}

#[test]
fn values_convert_both_ways() {
    in_every_mode(|lua| {
        let echo: Function = lua
            .load("function(...) collectgarbage() return ... end")
            .eval()?;
        let map = BTreeMap::from([("a".to_owned(), vec![1_u8, 2]), ("b".to_owned(), vec![])]);
        let sent = (
            i64::MIN,
            0.5,
            None::<i32>,
            LuaString::from(b"\xFF\0"),
            map,
            Variadic(vec![true, false]),
        );
        assert_eq!(echo.call(sent.clone()).ok(), Some(sent));
        assert_eq!(
            echo.call::<(u8, String, Option<f64>)>(("0x10", 2.0))?,
            (16, "2.0".into(), None)
        );
        let refusal = |error: Error| error.to_string();
        assert_eq!(
            echo.call::<u8>(256).map_err(refusal),
            Err("bad value #1 (u8 expected, got integer out of range)".into())
        );
        assert!(echo.call::<i64>(0.5).is_err() && echo.call::<()>(u64::MAX).is_err());
        assert!(echo.call::<String>(LuaString::from(b"\xFF")).is_err());
        Ok(())
    });
}

#[test]
fn tables_use_metamethods_unless_raw() {
    in_every_mode(|lua| {
        let table = lua.create_sequence_from(["a", "b"])?;
        table.push("c")?;
        table.set_metatable(
            lua.load("{__index = function(_, k) return k .. '?' end}")
                .eval()?,
        )?;
        lua.gc_collect()?;
        assert_eq!(table.get::<String>("x")?, "x?");
        assert_eq!(table.raw_get::<Value>("x")?, Value::Nil);
        assert_eq!(
            table.sequence_values().collect::<Result<Vec<String>>>()?,
            ["a", "b", "c"]
        );
        assert_eq!(table.pairs::<i64, String>().count(), 3);
        assert!(
            table
                .get::<Value>(true)
                .unwrap_err()
                .to_string()
                .contains("attempt to concatenate")
        );
        assert!(table.raw_set(Value::Nil, 1).is_err());
        lua.globals().set("t", &table)?;
        assert_eq!(lua.load("t").eval::<Table>()?, table);
        Ok(())
    });
}

#[test]
fn closures_are_called_from_compiled_code() {
    for &mode in Mode::ALL {
        let lua = mode.builder().build();
        let mut total = 0;
        let add = lua.create_function_mut(move |_, amount: i64| {
            total += amount;
            Ok(total)
        });
        lua.globals().set("add", add.unwrap()).unwrap();
        assert_eq!(
            lua.load("for i = 1, 20000 do add(i) end return add(0)")
                .eval::<i64>()
                .unwrap(),
            200_010_000
        );
        assert_eq!(ran_compiled_code(&lua), mode.compiles());
        assert_eq!(
            failure(&lua, "add({})"),
            "test:1: bad argument #1 to 'add' (number expected, got table)"
        );
    }
}

#[test]
fn errors_keep_their_identity_across_the_boundary() {
    in_every_mode(|lua| {
        lua.globals().set(
            "parse",
            lua.create_function(|_, text: String| text.parse::<u8>().map_err(Error::external))?,
        )?;
        lua.globals().set(
            "apply",
            lua.create_function(|_, body: Function| body.call::<()>(()))?,
        )?;
        let error = lua
            .load("apply(function() parse('x') end)")
            .set_name("=test")
            .exec()
            .unwrap_err();
        assert_eq!(error.to_string(), "test:1: invalid digit found in string");
        assert!(error.downcast_ref::<std::num::ParseIntError>().is_some());
        assert!(
            lua.load("local e = {} return select(2, pcall(apply, function() error(e) end)) == e")
                .eval::<bool>()?
        );
        assert_eq!(failure(lua, "error({})"), "(error object is a table value)");
        assert_eq!(
            failure(
                lua,
                "error(setmetatable({}, {__tostring = function() return 'own' end}))"
            ),
            "own"
        );
        assert!(matches!(
            lua.load("if x then").exec(),
            Err(Error::Syntax {
                is_incomplete: true,
                ..
            })
        ));
        Ok(())
    });
}

#[test]
fn a_panic_reaches_the_host_and_leaves_the_state_usable() {
    in_every_mode(|lua| {
        let check = lua.create_function(|_, count: i64| {
            if count < 20000 {
                Ok(())
            } else {
                std::panic::resume_unwind(Box::new(count))
            }
        });
        lua.globals().set("check", check?)?;
        let run = || {
            lua.load("pcall(function() for i = 1, 30000 do check(i) end end)")
                .exec()
        };
        assert_eq!(
            catch_unwind(AssertUnwindSafe(run))
                .unwrap_err()
                .downcast_ref(),
            Some(&20000_i64)
        );
        assert_eq!(failure(lua, "error('after', 0)"), "after");
        Ok(())
    });
}

struct Counter {
    count: i64,
    drops: Rc<Cell<u32>>,
}

impl Drop for Counter {
    fn drop(&mut self) {
        self.drops.set(self.drops.get() + 1);
    }
}

impl UserData for Counter {
    fn register(registry: &UserDataRegistry<Self>) -> Result<()> {
        registry.add_field_method_get("count", |_, this| Ok(this.count))?;
        registry.add_field_method_set("count", |_, this, count| {
            this.count = count;
            Ok(())
        })?;
        registry.add_method("__len", |_, this, ()| Ok(this.count))?;
        registry.add_method_mut("update", |_, this, change: Function| {
            this.count = change.call(this.count)?;
            Ok(())
        })
    }
}

#[test]
fn userdata_has_methods_and_fields() {
    in_every_mode(|lua| {
        let counter = lua.create_userdata(Counter {
            count: 1,
            drops: Rc::default(),
        })?;
        lua.globals().set("c", &counter)?;
        lua.load("c.count = c.count + #c; c:update(function(n) return n * 10 end); assert(c.other == nil)").exec()?;
        assert_eq!(counter.borrow::<Counter>()?.count, 20);
        assert_eq!(
            failure(lua, "c.update(io.stdin)"),
            "test:1: bad argument #1 to 'update' (Counter expected, got userdata)"
        );
        assert_eq!(
            failure(lua, "c:update(function() return #c end)"),
            "test:1: the userdata is already in use"
        );
        assert_eq!(
            failure(lua, "c.other = 1"),
            "test:1: attempt to set unknown field 'other'"
        );
        Ok(())
    });
}

#[test]
fn host_values_are_dropped_once_each() {
    let (lua, drops) = (Lua::new(), Rc::new(Cell::new(0)));
    let shared = drops.clone();
    let make = lua.create_function(move |_, ()| {
        Ok(Counter {
            count: 0,
            drops: shared.clone(),
        })
    });
    lua.globals().set("make", make.unwrap()).unwrap();
    lua.load("kept = make() for _ = 1, 100 do make() end")
        .exec()
        .unwrap();
    lua.gc_collect().unwrap();
    assert!((90..=100).contains(&drops.get()), "{}", drops.get());
    drop(lua);
    assert_eq!((drops.get(), Rc::strong_count(&drops)), (101, 1));
}

#[test]
fn handles_are_checked() {
    let (first, second) = (Lua::new(), Lua::new());
    let table = first.create_table().unwrap();
    assert!(matches!(
        second.globals().set("t", &table),
        Err(Error::ForeignValue)
    ));
    let borrowed = table.clone();
    second
        .create_function(move |_, ()| borrowed.set("x", 1))
        .unwrap()
        .call::<()>(())
        .unwrap();
    assert_eq!(table.get::<i32>("x").unwrap(), 1);
    drop(first);
    assert!(matches!(table.len(), Err(Error::Dropped)));
}

#[test]
fn the_host_drives_coroutines() {
    in_every_mode(|lua| {
        let thread = lua.create_thread(
            lua.load("function(a) error(coroutine.yield(a + 1), 0) end")
                .eval()?,
        )?;
        assert_eq!(
            (thread.resume::<i32>(1)?, thread.status()?),
            (2, ThreadStatus::Resumable)
        );
        assert_eq!(thread.resume::<()>("done").unwrap_err().to_string(), "done");
        assert_eq!(thread.status()?, ThreadStatus::Error);
        Ok(())
    });
}

#[test]
fn a_sandbox_has_no_way_out() {
    let lua = Lua::new_with(StdLib::SANDBOX);
    for name in [
        "io", "os", "package", "require", "debug", "dofile", "loadfile",
    ] {
        assert!(!lua.globals().contains_key(name).unwrap(), "{name}");
    }
    let environment = lua.create_table_from([("x", 2)]).unwrap();
    let chunk = lua.load("('a'):rep(x), print").set_environment(environment);
    assert_eq!(
        chunk.eval::<(String, Value)>().unwrap(),
        ("aa".into(), Value::Nil)
    );
}

#[test]
fn input_and_output_are_redirected_and_finalisers_run_at_the_end() {
    let output = CapturedOutput::default();
    let lua = Lua::builder()
        .input(&b"3 a\nb\n"[..])
        .output(output.clone())
        .build();
    let script = "io.write(io.read('n') + 1, '|') for line in io.lines() do print(line) end
                  keep = setmetatable({}, {__gc = function() print 'closed' end})";
    lua.load(script).exec().unwrap();
    drop(lua);
    assert_eq!(output.take_text(), "4| a\nb\nclosed\n");
}
