//! Conversions through serde.

use crate::support::{Mode, define, with_lua};
use perigord_embed::*;
use perigord_lua::embed as lua;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

for_each_language! {
    structs_and_enums_come_back_as_they_went,
    json_comes_back_as_it_went,
    an_error_gives_the_path,
    a_cycle_is_an_error,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Point,
    Circle(u32),
    Rectangle { width: u32, height: Option<u32> },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Drawing {
    title: String,
    note: Option<char>,
    is_done: bool,
    shapes: BTreeMap<String, Shape>,
}

fn structs_and_enums_come_back_as_they_went<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let rectangle = Shape::Rectangle {
        width: 2,
        height: None,
    };
    let shapes = [
        ("a", Shape::Point),
        ("b", Shape::Circle(3)),
        ("c", rectangle),
    ];
    let mut drawing = Drawing {
        title: "plan".into(),
        note: None,
        is_done: false,
        shapes: shapes.map(|(name, shape)| (name.to_owned(), shape)).into(),
    };
    let body = "it.shapes.b.Circle = it.shapes.c.Rectangle.width; it.extra = f; return it;";
    let change = define(guest, "it, f", body)?;
    let changed = change.call((guest.to_value(&drawing)?, &change))?;
    drawing.shapes.insert("b".into(), Shape::Circle(2));
    assert_eq!(guest.from_value::<Drawing>(changed)?, drawing);
    Ok(())
}

fn json_comes_back_as_it_went<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let mut document = json!({"text": "a \"b\"", "none": null, "empty": {}, "deep": {"n": -5}});
    match L::FIRST_INDEX {
        Some(_) => document["lists"] = json!([[], [1, null, 3, null], [{}]]),
        None => assert!(guest.to_value(&[1]).is_err()),
    }
    let value = guest.to_value(&document)?;
    guest.collect_garbage()?;
    assert_eq!(serde_json::to_value(&value).unwrap(), document);
    assert_eq!(guest.from_value::<serde_json::Value>(value)?, document);
    Ok(())
}

fn an_error_gives_the_path<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let wrong = json!({"shapes": {"c": {"Rectangle": {"width": "wide"}}}});
    let error = guest
        .from_value::<Drawing>(guest.to_value(&wrong)?)
        .unwrap_err();
    let expected = "bad value for field 'shapes.c.Rectangle.width' (invalid type: string \"wide\", expected u32)";
    assert_eq!(error.to_string(), expected);
    let function = Value::Function(define(guest, "", "")?);
    assert!(serde_json::to_string(&function).is_err());
    assert!(guest.from_value::<serde_json::Value>(function).is_err());
    Ok(())
}

fn a_cycle_is_an_error<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let object = guest.create_object()?;
    object.set("left", &object)?;
    object.set("right", &object)?;
    assert!(
        serde_json::to_string(&object)
            .unwrap_err()
            .to_string()
            .contains("cycle")
    );
    let error = guest
        .from_value::<serde_json::Value>(Value::Object(object))
        .unwrap_err();
    assert!(error.to_string().contains("cycle"));
    Ok(())
}

#[test]
fn shared_tables_that_stand_for_a_huge_tree_are_refused() {
    let lua = lua::Lua::new();
    let script = "local t = ('x'):rep(10000) for _ = 1, 60 do t = {t, t} end return t";
    let tree: lua::Value = lua.load(script).call(()).unwrap();
    let written = serde_json::to_writer(std::io::sink(), &tree).unwrap_err();
    let read = lua.from_value::<serde_json::Value>(tree).unwrap_err();
    assert!(written.to_string().contains("too large") && read.to_string().contains("too large"));
}

#[test]
fn no_entry_of_a_lua_table_is_lost() {
    with_lua(|lua| {
        let table = |code: &str| lua.load(code).eval::<lua::Value>();
        let json = |code| Ok::<_, Error>(serde_json::to_value(table(code)?).unwrap());
        assert_eq!(
            json("{10, 20, name = 'x'}")?,
            json!({"1": 10, "2": 20, "name": "x"})
        );
        assert_eq!(json("{10, nil, 30}")?, json!({"1": 10, "3": 30}));
        assert_eq!(
            lua.from_value::<Vec<Option<u8>>>(table("{1, nil, 3.0}")?)?,
            [Some(1), None, Some(3)]
        );
        assert_eq!(
            lua.from_value::<(u8, Option<u8>)>(table("{1}")?)?,
            (1, None)
        );
        assert!(lua.from_value::<(u8, u8)>(table("{1, 2, 3}")?).is_err());
        assert!(lua.from_value::<Vec<u8>>(table("{1, x = 2}")?).is_err());
        assert!(
            lua.from_value::<Vec<Option<u8>>>(table("{[1 << 40] = 1}")?)
                .is_err()
        );
        assert!(
            lua.from_value::<Drawing>(table("{[0] = 'x', 'y', true, {}}")?)
                .is_err()
        );
        let error = lua.from_value::<Vec<BTreeMap<String, u8>>>(table("{{}, {port = 300}}")?);
        assert!(
            error
                .unwrap_err()
                .to_string()
                .starts_with("bad value for field '[2].port'")
        );
        assert_eq!(lua.to_value(&None::<u8>)?, lua::Value::Nil);
        assert_eq!(
            lua.convert::<Vec<lua::Value>>(lua.to_value(&[()])?)?,
            [lua::Value::NULL]
        );
        Ok(())
    });
}
