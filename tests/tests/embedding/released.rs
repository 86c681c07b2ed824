//! The examples of the released manual word for word, and what else its API reference promises.

use perigord_lua::embed::{AnyUserData, Error, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua};
use perigord_lua::embed::{LuaString, Result, Table, UserData, UserDataRegistry, Value};

#[test]
fn the_first_example_runs() -> Result<()> {
    use perigord_lua::embed::{Function, Lua, StdLib};
    use perigord_osr::Jit;

    let lua = Lua::builder()
        .libraries(StdLib::SANDBOX)
        .compiler(Jit::new()) // without this line, Lua is interpreted
        .max_heap(64 << 20)
        .build();
    let hypot = lua.create_function(|_, (x, y): (f64, f64)| Ok(x.hypot(y)))?;
    lua.globals().set("hypot", hypot)?;
    let scaled: Function = lua.load("function(k) return k * hypot(3, 4) end").eval()?;
    assert_eq!(scaled.call::<f64>(2)?, 10.0);
    Ok(())
}

struct Account {
    owner: String,
    balance: i64,
}

impl UserData for Account {
    fn register(registry: &UserDataRegistry<Self>) -> Result<()> {
        registry.add_field_method_get("balance", |_, this| Ok(this.balance))?;
        registry.add_method("__tostring", |_, this, ()| Ok(this.owner.clone()))?;
        registry.add_method_mut("deposit", |_, this, amount: u32| {
            this.balance += i64::from(amount);
            Ok(())
        })
    }
}

#[test]
fn the_userdata_example_runs() -> Result<()> {
    let (lua, owner) = (Lua::new(), "Savings".into());
    let script = "local it = ... it:deposit(5) return it, tostring(it), it.balance";
    let (account, text, balance): (AnyUserData, String, i64) =
        lua.load(script).call(Account { owner, balance: 1 })?;
    let borrowed: std::cell::Ref<Account> = account.borrow()?;
    assert_eq!((&text[..], balance, borrowed.balance), ("Savings", 6, 6));
    Ok(())
}

#[derive(Debug, PartialEq)]
struct Point(i64, i64);

impl IntoLua for Point {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        vec![self.0, self.1].into_lua(lua)
    }
}

impl FromLua for Point {
    fn from_lua(value: Value, lua: &Lua) -> Result<Point> {
        let table = Table::from_lua(value, lua)?;
        Ok(Point(table.get(1)?, i64::from_lua(table.get(2)?, lua)?))
    }
}

#[derive(Debug, PartialEq)]
struct Segment(Point, Point);

impl IntoLuaMulti for Segment {
    fn into_lua_multi(self, lua: &Lua) -> Result<Vec<Value>> {
        (self.0, self.1).into_lua_multi(lua)
    }
}

impl FromLuaMulti for Segment {
    fn from_lua_multi(values: Vec<Value>, lua: &Lua) -> Result<Segment> {
        FromLuaMulti::from_lua_multi(values, lua).map(|(from, to)| Segment(from, to))
    }
}

#[test]
fn a_host_implements_the_conversions() -> Result<()> {
    let lua = Lua::new();
    let flip = lua.create_function(|_, Segment(from, to)| Ok(Segment(to, from)))?;
    let flipped: Segment = flip.call(Segment(Point(1, 2), Point(3, 4)))?;
    assert_eq!(flipped, Segment(Point(3, 4), Point(1, 2)));
    Ok(())
}

#[test]
fn errors_and_strings_go_to_other_threads() {
    let error: Error = Lua::new().load("error('far', 0)").exec().unwrap_err();
    let message = move || match error {
        Error::Runtime {
            message,
            traceback: Some(_),
            cause: None,
        } => message,
        _ => LuaString::default(),
    };
    assert_eq!(std::thread::spawn(message).join().unwrap(), "far".into());
}
