//! What only Lua's API has. `langs/lua/tests/library/embedding.rs` has its basics.

use crate::support::with_lua;
use perigord_lua::embed::*;

fn failure(lua: &Lua, code: &str, arguments: impl IntoLuaMulti) -> String {
    let outcome = lua.load(code).set_name("=test").call::<()>(arguments);
    outcome.unwrap_err().to_string()
}

#[test]
fn a_failed_coroutine_says_so_and_where() {
    with_lua(|lua| {
        let script = "local function inner()\n error('broken') end
            return function() local _ <close> = guard coroutine.yield() inner() end";
        lua.load("guard = setmetatable({}, {__close = function() closed = true end})")
            .exec()?;
        let thread = lua.create_thread(lua.load(script).set_name("=test").call(())?)?;
        thread.resume::<()>(())?;
        let Err(Error::Runtime {
            message, traceback, ..
        }) = thread.resume::<()>(())
        else {
            panic!("it goes on");
        };
        assert_eq!(message.to_str()?, "test:2: broken");
        let expected = "stack traceback:\n\t[C]: in function 'error'\n\ttest:2: in upvalue 'inner'\
                        \n\ttest:3: in function <test:3>";
        assert_eq!(traceback.unwrap().to_str()?, expected);
        assert_eq!(thread.status()?, ThreadStatus::Error);
        let again = thread.resume::<()>(()).unwrap_err();
        assert!(matches!(
            &again,
            Error::Runtime {
                traceback: None,
                ..
            }
        ));
        assert_eq!(again.to_string(), "cannot resume dead coroutine");
        assert_eq!(thread.close().unwrap_err().to_string(), "test:2: broken");
        assert!(lua.globals().get::<bool>("closed")?);
        assert_eq!(thread.status()?, ThreadStatus::Finished);
        Ok(())
    });
}

struct Point(f64);

impl UserData for Point {
    fn register(registry: &UserDataRegistry<Self>) -> Result<()> {
        registry.add_field_method_get("x", |_, this| Ok(this.0))?;
        registry.add_field_method_set("x", |_, this, x| {
            this.0 = x;
            Ok(())
        })?;
        registry.add_field_method_get("norm", |_, this| Ok(this.0.abs()))?;
        registry.add_method("scaled", |_, this, by: f64| Ok(Point(this.0 * by)))?;
        registry.add_function(
            "__add",
            |_, (a, b): (UserDataRef<Point>, UserDataRef<Point>)| Ok(Point(a.0 + b.0)),
        )?;
        registry.add_method("__index", |_, _, key: Value| Ok(key.as_i64().map(|it| -it)))
    }
}

#[test]
fn an_error_of_a_member_has_the_line_and_the_name() {
    with_lua(|lua| {
        for (code, message) in [
            (
                "p.x = {}",
                "bad value for field 'x' (number expected, got table)",
            ),
            (
                "p['x' .. ''] = nil",
                "bad value for field 'x' (number expected, got nil)",
            ),
            ("p.norm = 1", "attempt to set read-only field 'norm'"),
            ("p[{}] = 1", "attempt to set unknown field 'table"),
            (
                "p:scaled 'a'",
                "bad argument #1 to 'scaled' (number expected, got string)",
            ),
            (
                "p.scaled(1)",
                "bad argument #1 to 'scaled' (Point expected, got number)",
            ),
            (
                "return p + 1",
                "bad argument #2 to 'add' (Point expected, got number)",
            ),
        ] {
            let found = failure(lua, &format!("local p = ...\n{code}"), Point(1.0));
            assert!(found.starts_with(&format!("test:2: {message}")), "{found}");
        }
        Ok(())
    });
}

#[test]
fn metamethods_come_after_members_and_stay_hidden() {
    with_lua(|lua| {
        let script = "local p, sum = ..., 0
            assert(p.__add == nil and getmetatable(p) == false)
            for i = 1, 3000 do sum = sum + (p + p:scaled(2)).norm + p[i] + p[i % 2 == 0 and 'x' or 'norm'] end
            local metatable = debug.getmetatable(p)
            assert(not pcall(metatable.__index))
            assert(not pcall(metatable.__newindex) and not pcall(metatable.__newindex, 1, 'x', 2))
            return sum";
        assert_eq!(
            lua.load(script).call::<f64>(Point(-1.0))?,
            9000.0 - 3001.0 * 1500.0
        );
        Ok(())
    });
}

#[test]
fn the_everyday_conveniences_work() {
    with_lua(|lua| {
        let reverse = lua.create_function(|_, all: MultiValue| {
            Ok(MultiValue::from_iter(all.into_iter().rev()))
        })?;
        let arguments = (
            &b"\xFF\0"[..],
            &String::from("text"),
            &[1, 2][..],
            lua.create_string("made")?,
            0.5,
        );
        let mut results: MultiValue = reverse.call(arguments)?;
        assert_eq!(results.pop_front().unwrap().as_f64(), Some(0.5));
        assert_eq!(results[0].as_str(), Some("made"));
        assert_eq!(results[1].as_table().unwrap().len()?, 2);
        assert_eq!(results[2].as_string().unwrap().to_str()?, "text");
        assert_eq!(results[3].as_string().unwrap().as_bytes(), b"\xFF\0");
        assert_eq!((results[3].as_str(), results[3].as_integer()), (None, None));

        let module = lua.create_table_with_capacity(2, 1)?;
        module.raw_push(4)?;
        module.set("step", 3)?;
        lua.register_module("host.numbers", &module)?;
        assert_eq!(lua.load("require 'host.numbers'.step").eval::<i64>()?, 3);
        lua.unload_module("host.numbers")?;
        assert!(lua.load("require 'host.numbers'").exec().is_err());
        let mut sum = 0;
        module.for_each(|_: Value, value: i64| {
            sum += value;
            Ok(())
        })?;
        assert_eq!(sum, 7);

        let refuse = lua.create_function(|_, ()| Err::<(), _>(Error::runtime("no")))?;
        assert_eq!(failure(lua, "(...)()", refuse), "test:1: no");
        Ok(())
    });
}

#[test]
fn what_a_host_passes_to_a_coroutine_is_not_kept_alive() {
    with_lua(|lua| {
        let body = "function(it)
            local weak = setmetatable({it}, {__mode = 'v'})
            it = nil collectgarbage() return weak[1] == nil end";
        let body: Function = lua.load(body).eval()?;
        assert!(body.call::<bool>(lua.create_table()?)?);
        assert!(
            lua.create_thread(body)?
                .resume::<bool>(lua.create_table()?)?
        );
        Ok(())
    });
}

#[test]
fn a_state_lives_until_its_last_clone_is_dropped() {
    let (first, output) = (Lua::builder(), perigord::CapturedOutput::default());
    let first = first.output(output.clone()).build();
    let second = first.clone();
    first
        .load("kept = setmetatable({}, {__gc = function() print 'closed' end})")
        .exec()
        .unwrap();
    drop(first);
    assert!(second.globals().contains_key("kept").unwrap() && output.take_text().is_empty());
    drop(second);
    assert_eq!(output.take_text(), "closed\n");
}

/// In a release build each takes over the memory of the one before.
#[test]
fn a_new_state_has_nothing_of_an_earlier_one() {
    for round in 0..20 {
        let lua = Lua::new();
        let script =
            "assert(left == nil) left = {} for i = 1, ... do left[i] = {name = 'n' .. i} end
            if ... % 3 == 0 then collectgarbage() end return #left";
        assert_eq!(
            lua.load(script).call::<i64>(round * 50).unwrap(),
            round * 50
        );
    }
}
