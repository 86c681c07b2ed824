//! Runs a pricing rule written in Lua against Rust's data, in a sandbox with the JIT and limits.
//!
//! `cargo run -p perigord-lua --example inventory`

use perigord_lua::embed::{Error, Function, Lua, Result, StdLib, UserData, UserDataRegistry};
use perigord_osr::Jit;
use std::time::Duration;

struct Item {
    name: String,
    cents: i64,
    stock: u32,
}

impl UserData for Item {
    fn register(registry: &UserDataRegistry<Self>) -> Result<()> {
        registry.add_field_method_get("cents", |_, item| Ok(item.cents))?;
        registry.add_method("__tostring", |_, item, ()| Ok(item.name.clone()))?;
        registry.add_method_mut("take", |_, item, count: u32| {
            let left = item.stock.checked_sub(count);
            item.stock =
                left.ok_or_else(|| Error::external(format!("only {} left", item.stock)))?;
            Ok(())
        })
    }
}

const RULES: &str = r#"
    return function(item, count)
      item:take(count)
      local total = item.cents * count * (100 - discount(count)) // 100
      return ("%d x %s"):format(count, item), total
    end
"#;

fn main() -> Result<()> {
    let lua = Lua::builder()
        .libraries(StdLib::SANDBOX)
        .compiler(Jit::new())
        .max_heap(64 << 20)
        .max_time(Duration::from_millis(200))
        .build();
    let discount = lua.create_function(|_, count: u32| Ok(if count >= 10 { 15 } else { 0 }))?;
    lua.globals().set("discount", discount)?;
    let sell: Function = lua.load(RULES).set_name("=rules").eval()?;

    let truffle = lua.create_userdata(Item {
        name: "truffle".into(),
        cents: 4200,
        stock: 15,
    })?;
    for count in [2, 12, 5] {
        match sell.call::<(String, i64)>((&truffle, count)) {
            Ok((line, cents)) => println!("{line}: {cents} cents"),
            Err(error) => println!("refused: {error}"),
        }
    }
    println!("{} in stock", truffle.borrow::<Item>()?.stock);

    if let Err(error) = lua.load("while true do end").exec() {
        println!("stopped: {error}");
    }
    Ok(())
}
