// The cases, in the names that both APIs share. `main.rs` includes this file once for each.

use super::{Case, Runner};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

#[derive(Clone)]
struct Unit {
    x: f64,
    speed: f64,
    health: i64,
}

userdata!(Unit, |registry| {
    registry.add_field_method_get("x", |_, this| Ok(this.x));
    registry.add_field_method_get("speed", |_, this| Ok(this.speed));
    registry.add_field_method_get("health", |_, this| Ok(this.health));
    registry.add_field_method_set("x", |_, this, x| {
        this.x = x;
        Ok(())
    });
    registry.add_method("is_alive", |_, this, ()| Ok(this.health > 0));
    registry.add_method_mut("hurt", |_, this, damage: i64| {
        this.health -= damage;
        Ok(this.health)
    });
});

struct Wall(f64);

userdata!(Wall, |registry| {
    registry.add_field_method_get("x", |_, this| Ok(this.0));
});

const UNIT: Unit = Unit {
    x: 0.0,
    speed: 1.5,
    health: 1 << 40,
};

const RULE: &str = "function(unit, dt)
    unit.x = unit.x + unit.speed * dt
    if unit.x > 100 then unit.x = 0 end
    if unit:is_alive() then unit:hurt(1) end
    return unit.health
end";

#[derive(Serialize, Deserialize)]
struct Server {
    name: String,
    port: u16,
    is_secure: bool,
    weights: Vec<f64>,
}

fn servers() -> Vec<Server> {
    let server = |port| Server {
        name: format!("server-{port}"),
        port,
        is_secure: port % 2 == 0,
        weights: vec![0.5, 1.5, 2.5],
    };
    (0..10).map(server).collect()
}

/// Polls until the future is ready. Those of the cases need no wake-up.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return result;
        }
    }
}

async fn pend_once() {
    let mut is_ready = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut is_ready, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await;
}

fn function(lua: &Lua, code: &str) -> Result<Function> {
    lua.load(code).eval()
}

fn table(lua: &Lua, code: &str) -> Result<Table> {
    lua.load(code).eval()
}

/// Calls `operation` from Rust, with the number of each call.
fn from_host(lua: &Lua, mut operation: impl FnMut(&Lua, i64) -> Result<f64> + 'static) -> Runner {
    let lua = lua.clone();
    Box::new(move |count| {
        let results = (0..count as i64).map(|i| operation(&lua, i).expect("the case fails"));
        results.sum()
    })
}

/// A Lua loop whose `body` uses `it` and the counter `i`, and adds to `sum`.
fn looping(lua: &Lua, body: &str) -> Result<Function> {
    let code = format!("function(it, n) local sum = 0 for i = 1, n do {body} end return sum end");
    function(lua, &code)
}

fn from_lua(lua: &Lua, it: Value, body: &str) -> Result<Runner> {
    let (lua, run) = (lua.clone(), looping(lua, body)?);
    Ok(Box::new(move |count| {
        let _owner = &lua;
        run.call((&it, count)).expect("the case fails")
    }))
}

fn reading_string(lua: &Lua, length: usize) -> Result<Runner> {
    let last = lua.create_function(|_, text: LuaString| Ok(text.as_bytes().last().copied()))?;
    lua.globals().set("text", "x".repeat(length))?;
    from_lua(lua, Value::Function(last), "sum = sum + it(text)")
}

macro_rules! cases {
    ($($name:literal $(/ $units:literal)?: |$lua:ident| $prepare:expr;)*) => {
        pub const CASES: &[Case] = &[
            Case {
                name: "Make and drop a state",
                units: 1,
                prepare: |options| {
                    let options = super::Options { filters: Vec::new(), ..*options };
                    let once = move |_| new_state(&options).load("1").eval::<f64>().expect("it fails");
                    Box::new(move |count| (0..count).map(&once).sum())
                },
            },
            $(Case {
                name: $name,
                units: [$($units,)? 1][0],
                prepare: |options| {
                    let prepare = |$lua: &Lua| -> Result<Runner> { Ok($prepare) };
                    prepare(&new_state(options)).expect("the case cannot be prepared")
                },
            },)*
        ];
    };
}

cases! {
    "Load and run a short chunk": |lua| from_host(lua, |lua, i| {
        lua.load("local a = ... if a > 5 then return a * 2 else return a end").call(i)
    });
    "Call a function of two numbers": |lua| {
        let add = function(lua, "function(a, b) return a + b end")?;
        from_host(lua, move |_, i| add.call((i, 1.5)))
    };
    "Call with a string, for a string": |lua| {
        let choose = function(lua, "function(s, i) return i % 2 == 0 and s or 'odd one' end")?;
        from_host(lua, move |_, i| Ok(choose.call::<String>(("an even one", i))?.len() as f64))
    };
    "Call for three results": |lua| {
        let three = function(lua, "function(a) return a, a + 1, true end")?;
        from_host(lua, move |_, i| three.call(i).map(|(a, b, _): (f64, f64, bool)| a + b))
    };
    "Call with and for a `MultiValue`": |lua| {
        let echo = function(lua, "function(...) return ... end")?;
        from_host(lua, move |_, i| {
            let values = MultiValue::from_vec(vec![Value::Integer(i); 4]);
            Ok(echo.call::<MultiValue>(values)?.len() as f64)
        })
    };
    "Call a table's method": |lua| {
        let object = table(lua, "{step = 2, next = function(self, i) return i + self.step end}")?;
        from_host(lua, move |_, i| object.call_method("next", i))
    };
    "Call a function that fails": |lua| {
        let fail = function(lua, "function() error('no') end")?;
        from_host(lua, move |_, _| Ok(fail.call::<()>(()).is_err().into()))
    };
    "Lua calls a closure of two numbers": |lua| {
        let multiply = lua.create_function(|_, (a, b): (f64, f64)| Ok(a * b))?;
        from_lua(lua, Value::Function(multiply), "sum = sum + it(i, 0.5)")?
    };
    "Lua calls a `FnMut`": |lua| {
        let mut total = 0;
        let add = lua.create_function_mut(move |_, amount: i64| {
            total += amount;
            Ok(total & 7)
        })?;
        from_lua(lua, Value::Function(add), "sum = sum + it(i)")?
    };
    "Lua calls a closure, `String` to `String`": |lua| {
        let shout = lua.create_function(|_, text: String| Ok(text.to_ascii_uppercase()))?;
        from_lua(lua, Value::Function(shout), "sum = sum + #it('some short text')")?
    };
    "Lua calls a variadic closure": |lua| {
        let total = lua.create_function(|_, all: Variadic<f64>| Ok(all.iter().sum::<f64>()))?;
        from_lua(lua, Value::Function(total), "sum = sum + it(i, 1, 2, 3)")?
    };
    "Lua calls a closure for two results": |lua| {
        let divide = lua.create_function(|_, (a, b): (i64, i64)| Ok((a / b, a % b)))?;
        from_lua(lua, Value::Function(divide), "local q, r = it(i, 7) sum = sum + q + r")?
    };
    "Lua calls a closure that reads a table": |lua| {
        let read = lua.create_function(|_, point: Table| point.get::<f64>("x"))?;
        lua.load("point = {x = 1.5, y = 2}").exec()?;
        from_lua(lua, Value::Function(read), "sum = sum + it(point)")?
    };
    "Lua calls a closure that calls Lua": |lua| {
        let apply = lua.create_function(|_, (body, x): (Function, i64)| body.call::<i64>(x))?;
        lua.load("function double(x) return 2 * x end").exec()?;
        from_lua(lua, Value::Function(apply), "sum = sum + it(double, i)")?
    };
    "Lua catches a closure's error": |lua| {
        let fail = lua.create_function(|_, ()| Err::<(), _>(Error::runtime("no")))?;
        from_lua(lua, Value::Function(fail), "if not pcall(it) then sum = sum + 1 end")?
    };
    "A closure reads a string of 20 bytes": |lua| reading_string(lua, 20)?;
    "A closure reads a string of 1 kB": |lua| reading_string(lua, 1000)?;
    "A closure reads a string of 1 MB": |lua| reading_string(lua, 1_000_000)?;
    "A closure changes application data": |lua| {
        lua.set_app_data(0_i64);
        let count = lua.create_function(|lua, ()| {
            let mut count = lua.app_data_mut::<i64>().expect("it has been set");
            *count += 1;
            Ok(*count & 7)
        })?;
        from_lua(lua, Value::Function(count), "sum = sum + it()")?
    };
    "`create_function`": |lua| from_host(lua, |lua, i| {
        lua.create_function(move |_, ()| Ok(i)).map(|_| 1.0)
    });
    "Lua calls a userdata's method": |lua| {
        from_lua(lua, Value::UserData(lua.create_userdata(UNIT)?), "sum = sum + it:hurt(1) % 8")?
    };
    "Lua reads a userdata's field": |lua| {
        from_lua(lua, Value::UserData(lua.create_userdata(UNIT)?), "sum = sum + it.speed")?
    };
    "Lua writes a userdata's field": |lua| {
        from_lua(lua, Value::UserData(lua.create_userdata(UNIT)?), "it.x = i + 0.5")?
    };
    "Lua reads a field of two types of userdata": |lua| {
        let both = [lua.create_userdata(UNIT)?, lua.create_userdata(Wall(2.0))?];
        from_lua(lua, Value::Table(lua.create_sequence_from(both)?), "sum = sum + it[i % 2 + 1].x")?
    };
    "A closure takes a `UserDataRef`": |lua| {
        let speed = lua.create_function(|_, unit: UserDataRef<Unit>| Ok(unit.speed))?;
        lua.globals().set("unit", UNIT)?;
        from_lua(lua, Value::Function(speed), "sum = sum + it(unit)")?
    };
    "A closure returns a new userdata": |lua| {
        let make = lua.create_function(|_, x: f64| Ok(Wall(x)))?;
        from_lua(lua, Value::Function(make), "if it(i) then sum = sum + 1 end")?
    };
    "`create_userdata`": |lua| from_host(lua, |lua, _| lua.create_userdata(UNIT).map(|_| 1.0));
    "`AnyUserData::borrow`": |lua| {
        let unit = lua.create_userdata(UNIT)?;
        from_host(lua, move |_, _| Ok(std::hint::black_box(&unit).borrow::<Unit>()?.speed))
    };
    "`globals` and `get`": |lua| {
        lua.globals().set("gravity", 9.5)?;
        from_host(lua, |lua, _| lua.globals().get("gravity"))
    };
    "`Table::get` by name": |lua| {
        let point = table(lua, "{left = 1, top = 2, width = 3.5}")?;
        from_host(lua, move |_, _| point.get("width"))
    };
    "`Table::set` by name": |lua| {
        let point = table(lua, "{left = 1, top = 2, width = 3.5}")?;
        from_host(lua, move |_, i| point.set("width", i).map(|()| 1.0))
    };
    "`Table::get` by index": |lua| {
        let list = lua.create_sequence_from(0..1024)?;
        from_host(lua, move |_, i| list.get((i & 1023) + 1))
    };
    "`Table::set` by index": |lua| {
        let list = lua.create_sequence_from(0..1024)?;
        from_host(lua, move |_, i| list.set((i & 1023) + 1, i).map(|()| 1.0))
    };
    "`Table::raw_get` of a table": |lua| {
        let outer = table(lua, "{inner = {}}")?;
        from_host(lua, move |_, _| outer.raw_get::<Table>("inner").map(|_| 1.0))
    };
    "`Table::get` through `__index`": |lua| {
        let heir = table(lua, "setmetatable({}, {__index = {width = 3.5}})")?;
        from_host(lua, move |_, _| heir.get("width"))
    };
    "`Table::contains_key`": |lua| {
        let point = table(lua, "{left = 1, top = 2}")?;
        from_host(lua, move |_, i| Ok(point.contains_key(["top", "none"][i as usize & 1])?.into()))
    };
    "`Table::len`": |lua| {
        let list = lua.create_sequence_from(0..1000)?;
        from_host(lua, move |_, _| Ok(list.len()? as f64))
    };
    "`Table::push`" / 100: |lua| from_host(lua, |lua, _| {
        let list = lua.create_table()?;
        (0..100).try_for_each(|i| list.push(i)).map(|()| 1.0)
    });
    "`set_metatable` and `metatable`": |lua| {
        let (object, class) = (lua.create_table()?, lua.create_table()?);
        from_host(lua, move |_, _| {
            object.set_metatable(Some(class.clone()))?;
            Ok(object.metatable().into_iter().count() as f64)
        })
    };
    "`create_table`": |lua| from_host(lua, |lua, _| lua.create_table().map(|_| 1.0));
    "`create_table_with_capacity`, and 3 fields": |lua| from_host(lua, |lua, i| {
        let record = lua.create_table_with_capacity(0, 3)?;
        ["id", "left", "top"].into_iter().try_for_each(|key| record.raw_set(key, i)).map(|()| 1.0)
    });
    "An element of `create_sequence_from`" / 1000: |lua| from_host(lua, |lua, i| {
        lua.create_sequence_from(i..i + 1000)?.raw_get(1000)
    });
    "An entry of `create_table_from`" / 100: |lua| {
        let entries: Vec<_> = (0..100).map(|i| (format!("key {i}"), i)).collect();
        from_host(lua, move |lua, _| {
            lua.create_table_from(entries.iter().map(|(key, i)| (key.as_str(), *i)))?.get("key 7")
        })
    };
    "An entry of `pairs`" / 100: |lua| {
        let map = lua.create_table_from((0..100).map(|i| (format!("key {i}"), i)))?;
        from_host(lua, move |_, _| map.pairs::<LuaString, f64>().map(|it| Ok(it?.1)).sum())
    };
    "An entry of `for_each`" / 100: |lua| {
        let map = lua.create_table_from((0..100).map(|i| (i * 37, i)))?;
        from_host(lua, move |_, _| {
            let mut sum = 0.0;
            map.for_each(|key: f64, value: f64| {
                sum += key + value;
                Ok(())
            })?;
            Ok(sum)
        })
    };
    "An element of `sequence_values`" / 1000: |lua| {
        let list = lua.create_sequence_from(0..1000)?;
        from_host(lua, move |_, _| list.sequence_values::<f64>().sum())
    };
    "An element of a `Vec`, there and back" / 100: |lua| {
        let echo = function(lua, "function(x) return x end")?;
        from_host(lua, move |_, i| Ok(echo.call::<Vec<f64>>(vec![i; 100])?[99]))
    };
    "An entry of a `HashMap`, there and back" / 100: |lua| {
        let echo = function(lua, "function(x) return x end")?;
        let map: HashMap<_, _> = (0..100).map(|i| (format!("key {i}"), i)).collect();
        from_host(lua, move |_, _| Ok(echo.call::<HashMap<String, f64>>(map.clone())?["key 7"]))
    };
    "Clone and drop a handle": |lua| {
        let list = lua.create_table()?;
        from_host(lua, move |_, _| Ok((std::hint::black_box(list.clone()) == list).into()))
    };
    "`create_string` of 20 bytes, passed to Lua": |lua| {
        let length = function(lua, "function(s) return #s end")?;
        from_host(lua, move |lua, i| length.call(lua.create_string([i as u8; 20])?))
    };
    "`create_string` of 100 kB, passed to Lua": |lua| {
        let (length, text) = (function(lua, "function(s) return #s end")?, vec![7; 100_000]);
        from_host(lua, move |lua, _| length.call(lua.create_string(&text)?))
    };
    "`Thread::resume`": |lua| {
        let body = function(lua, "function(i) while true do i = coroutine.yield(i + 1) end end")?;
        let thread: Thread = lua.create_thread(body)?;
        from_host(lua, move |_, i| thread.resume(i))
    };
    "`create_thread`, and run it to its end": |lua| {
        let body = function(lua, "function(i) return i + 1 end")?;
        from_host(lua, move |lua, i| lua.create_thread(body.clone())?.resume(i))
    };
    "`register_module` and `require`": |lua| {
        let (module, require) = (lua.create_table()?, lua.globals().get::<Function>("require")?);
        from_host(lua, move |lua, _| {
            lua.register_module("host", &module)?;
            require.call::<Table>("host").map(|_| 1.0)
        })
    };
    "A scope with a borrowed userdata": |lua| {
        let (rule, mut unit) = (function(lua, RULE)?, UNIT);
        from_host(lua, move |lua, _| {
            lua.scope(|scope| rule.call((scope.create_userdata_ref_mut(&mut unit)?, 0.25)))
        })
    };
    "A scope with a borrowing closure": |lua| {
        let twice = function(lua, "function(emit, i) emit(i) emit(1) end")?;
        from_host(lua, move |lua, i| {
            let mut total = 0.0;
            lua.scope(|scope| {
                let emit = scope.create_function_mut(|_, amount: f64| {
                    total += amount;
                    Ok(())
                });
                twice.call::<()>((emit?, i))
            })?;
            Ok(total)
        })
    };
    "serde: a struct to Lua" / 10: |lua| {
        let servers = servers();
        from_host(lua, move |lua, _| lua.to_value(&servers).map(|_| 1.0))
    };
    "serde: a struct from Lua" / 10: |lua| {
        let value = lua.to_value(&servers())?;
        from_host(lua, move |lua, _| Ok(lua.from_value::<Vec<Server>>(value.clone())?[9].port.into()))
    };
    "serde: a table to JSON" / 10: |lua| {
        let value = lua.to_value(&servers())?;
        from_host(lua, move |_, _| Ok(serde_json::to_vec(&value).map_err(Error::external)?.len() as f64))
    };
    "`call_async`": |lua| {
        let add = function(lua, "function(a, b) return a + b end")?;
        from_host(lua, move |_, i| block_on(add.call_async((i, 1.5))))
    };
    "Lua awaits a future that pends once": |lua| {
        let wait = lua.create_async_function(|_, i: i64| async move {
            pend_once().await;
            Ok(i & 7)
        })?;
        let (lua, run) = (lua.clone(), looping(lua, "sum = sum + it(i)")?);
        Box::new(move |count| {
            let _owner = &lua;
            block_on(run.call_async((&wait, count))).expect("the case fails")
        })
    };
    "A game's tick, for each unit" / 100: |lua| {
        let rule = function(lua, RULE)?;
        let units = (0..100).map(|_| lua.create_userdata(UNIT));
        let units: Vec<AnyUserData> = units.collect::<Result<_>>()?;
        from_host(lua, move |_, _| units.iter().map(|unit| rule.call::<f64>((unit, 0.25))).sum())
    };
}
