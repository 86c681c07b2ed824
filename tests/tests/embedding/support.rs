//! One test for three languages.

use perigord::{Engine, EngineBuilder, Language};
use perigord_embed::{Embed, Error, Function, Guest, HostType, Registry, Result};
use perigord_lua::embed::Lua;
use perigord_osr::Jit;
use std::cell::Cell;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    NoJit,
    Default,
    StressCompile,
    StressDeopt,
    StressGc,
}

impl Mode {
    /// Without a back end, the modes that differ only in how they compile are left out.
    pub const ALL: &[Mode] = match Jit::has_backend() {
        true => &[
            Mode::NoJit,
            Mode::Default,
            Mode::StressCompile,
            Mode::StressDeopt,
            Mode::StressGc,
        ],
        false => &[Mode::Default, Mode::StressGc],
    };

    /// Whether hot code is compiled in this mode, on this platform.
    pub fn compiles(self) -> bool {
        self != Mode::NoJit && Jit::has_backend()
    }

    pub fn options<L: Language>(self) -> EngineBuilder<L> {
        let (engine, jit) = (Engine::builder(), Jit::new().synchronous(true));
        match self {
            Mode::NoJit => engine,
            Mode::Default => engine.compiler(jit),
            Mode::StressCompile => engine.compiler(jit.stress_compilation(true)),
            Mode::StressDeopt => {
                engine.compiler(jit.stress_compilation(true).stress_deoptimization(true))
            }
            Mode::StressGc => engine.compiler(jit).gc_stress(true),
        }
    }
}

pub fn in_every_mode<L: Embed>(test: impl Fn(&Guest<L>, Mode) -> Result<()>) {
    for &mode in Mode::ALL {
        let guest = Guest::build(mode.options());
        test(&guest, mode).unwrap_or_else(|error| panic!("{mode:?}: {error:?}"));
        assert_eq!(counter(&guest, "bailouts"), 0.0, "{mode:?}");
        assert_eq!(counter(&guest, "first_tier_bailouts"), 0.0, "{mode:?}");
    }
}

pub fn with_lua(test: impl Fn(&Lua) -> Result<()>) {
    for &mode in Mode::ALL {
        let lua = perigord_lua::embed::LuaBuilder::from(mode.options()).build();
        test(&lua).unwrap_or_else(|error| panic!("{mode:?}: {error:?}"));
    }
}

/// Runs each of these generic functions for each language, in every mode.
macro_rules! for_each_language {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn lua() {
                crate::support::in_every_mode::<perigord_lua::LuaLanguage>(super::$test);
            }

            #[test]
            fn sl() {
                crate::support::in_every_mode::<perigord_sl::Sl>(super::$test);
            }

            #[test]
            fn lox() {
                crate::support::in_every_mode::<perigord_lox::Lox>(super::$test);
            }
        }
    )*};
}

pub fn counter<L: Embed>(guest: &Guest<L>, key: &str) -> f64 {
    let found = guest
        .statistics()
        .into_iter()
        .find(|(name, _)| *name == key);
    found.map_or(0.0, |(_, value)| value)
}

pub fn assert_ran_compiled<L: Embed>(guest: &Guest<L>, mode: Mode) {
    let entries = ["compiled_entries", "osr_entries", "first_tier_entries"];
    let has_run = entries.iter().any(|key| counter(guest, key) > 0.0);
    assert_eq!(has_run, mode.compiles(), "{mode:?}");
}

/// The same text for Lua, SimpleLanguage and Lox.
pub fn choose<L: Embed>([lua, sl, lox]: [&'static str; 3]) -> &'static str {
    match L::NAME {
        "lua" => lua,
        "sl" => sl,
        _ => lox,
    }
}

/// A function of these parameters, whose `body` stands on line 2. The body is in the syntax that the
/// languages share, with `let` for a new local, `a->m(` for a method call with arguments, and
/// `repeat n { ... }` for a loop that counts `i` from 0.
pub fn define<L: Embed>(guest: &Guest<L>, parameters: &str, body: &str) -> Result<Function<L>> {
    let mut body = body.to_owned();
    while let Some((before, after)) = body.split_once("->") {
        let receiver = before.rsplit(|it: char| !it.is_alphanumeric()).next();
        let (method, rest) = after.split_once('(').expect("a call follows");
        body = match L::NAME {
            "lua" => format!("{before}:{method}({rest}"),
            "sl" => format!("{before}.{method}({}, {rest}", receiver.unwrap_or_default()),
            _ => format!("{before}.{method}({rest}"),
        };
    }
    let [open, close] = [
        choose::<L>([
            "local i = 0; while i < n do",
            "i = 0; while (i < n) {",
            "var i = 0; while (i < n) {",
        ]),
        choose::<L>(["i = i + 1; end", "i = i + 1; }", "i = i + 1; }"]),
    ];
    let body = body.replace('}', close).replace("repeat n {", open);
    let body = body.replace("let ", choose::<L>(["local ", "", "var "]));
    let text = match L::NAME {
        "lua" => format!("function defined({parameters})\n{body}\nend"),
        "sl" => format!("function defined({parameters}) {{\n{body}\n}}"),
        _ => format!("fun defined({parameters}) {{\n{body}\n}}"),
    };
    guest.eval::<()>("test", text)?;
    let function = guest.global("defined")?;
    // In SimpleLanguage the next definition would replace this very function.
    if L::NAME == "sl" {
        static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        let name = format!(
            "kept{}",
            NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
        );
        guest.set_global(&name, &function)?;
        return guest.global(&name);
    }
    Ok(function)
}

/// Checks that an error has this text, and that it says that it arose on line 2.
#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, text: &str) {
    let Err(Error::Runtime {
        message,
        traceback: Some(traceback),
        ..
    }) = &outcome
    else {
        panic!("{outcome:?}");
    };
    assert!(message.to_string().contains(text), "{message}");
    assert!(traceback.to_string().contains("test:2"), "{traceback}");
}

/// Counts the values that are alive.
#[derive(Debug, Default)]
pub struct Census(Rc<Cell<usize>>);

impl Census {
    pub fn member(&self) -> Member {
        self.0.update(|count| count + 1);
        Member(self.0.clone())
    }

    pub fn count(&self) -> usize {
        self.0.get()
    }

    pub fn share(&self) -> Census {
        Census(self.0.clone())
    }
}

#[derive(Debug)]
pub struct Member(Rc<Cell<usize>>);

impl Drop for Member {
    fn drop(&mut self) {
        self.0.update(|count| count - 1);
    }
}

impl HostType for Member {}

#[derive(Debug, Default, PartialEq)]
pub struct Account {
    pub balance: i64,
}

impl HostType for Account {
    fn register<L: Embed>(registry: &Registry<L, Self>) -> Result<()> {
        registry.add_field_method_get("balance", |_, this| Ok(this.balance))?;
        registry.add_field_method_set("balance", |_, this, balance| {
            this.balance = balance;
            Ok(())
        })?;
        registry.add_field_method_get("currency", |_, _| Ok("EUR"))?;
        registry.add_function("fee", |_, amount: i64| Ok(amount / 100))?;
        registry.add_method("covers", |_, this, amount: i64| Ok(this.balance >= amount))?;
        registry.add_method_mut("deposit", |_, this, amount: u32| {
            this.balance += i64::from(amount);
            Ok(this.balance)
        })?;
        registry.add_method_mut("during", |_, _, body: Function<L>| body.call::<()>(()))
    }
}
