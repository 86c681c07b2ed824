//! Every twin of the languages can be built, and does what its native half does.

use crate::support::Run;
use perigord::{Engine, Launch};
use perigord_lua::LuaLanguage;
use perigord_osr::IrOnly;
use perigord_sl::Sl;

/// The check finds by itself every node but those of generic types, which `program` therefore runs.
fn check<L: Launch>(program: &str) {
    let native = Run::new(Engine::<L>::builder(), None, program);
    assert!(native.error.is_none(), "{}", native.transcript());
    let builder = Engine::<L>::builder().compiler(IrOnly::default());
    let lifted = Run::new(builder, None, program);
    assert_eq!(lifted.transcript(), native.transcript());
    assert!(lifted.count("ir_runs") > 0);
    perigord_osr::testing::assert_all_lifted();
}

#[test]
fn no_twin_of_simplelanguage_is_refused() {
    check::<Sl>("function main() { i = 0; while (i < 3) { i = i + 1; println(i); } }");
}

#[test]
fn no_twin_of_lua_is_refused() {
    check::<LuaLanguage>(
        "local plain, shared = 0, 0
        local function bump() shared = shared + 1 end
        while plain < 3 do plain = plain + 1; shared = shared + 1 end
        repeat bump(); global = shared until shared > 6
        for i = 1, 3 do plain = plain + i end
        for x = 0.5, 2 do plain = plain + x end
        for _, v in ipairs { 1, 2 } do plain = plain + v end
        for _, v in pairs { a = 1 } do plain = plain + v end
        for word in ('a b'):gmatch '%a' do print(word) end
        ::again:: plain = plain + 1
        if plain < 25 then goto again end
        print(plain, shared, global)",
    );
}
