//! Conversions, objects and handles.

use crate::support::{Mode, choose, counter, define};
use perigord_embed::*;
use std::collections::BTreeMap;

for_each_language! {
    values_come_back_as_they_went,
    a_conversion_that_would_lose_something_fails,
    objects_are_shared_with_the_guest,
    lists_start_at_the_first_index_of_the_language,
    long_strings_are_lent_in_place_and_outlive_the_guest,
    handles_are_checked,
    conversions_of_the_host_may_collect,
    a_host_that_runs_no_guest_code_has_its_garbage_collected,
}

fn values_come_back_as_they_went<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let echo = define(guest, "x", "return x;")?;
    assert_eq!(echo.call::<i64>(-1_i64 << 53)?, -1 << 53);
    assert_eq!(echo.call::<(bool, Option<u8>)>(true)?, (true, None));
    assert_eq!(echo.call::<Option<String>>(None::<i32>)?, None);
    assert_eq!(echo.call::<String>(&String::from("zwölf"))?, "zwölf");
    assert_eq!(echo.call::<String>(&b"bytes"[..])?, "bytes");
    assert_eq!(echo.call::<char>('ß')?, 'ß');
    assert_eq!(echo.call::<f64>(4.0)?, 4.0);
    assert_eq!(echo.call::<Function<L>>(&echo)?, echo);
    for length in [0, 1, 30, 31, 40, 41, 1024, 1025, 70_000] {
        let text = guest.create_string("x".repeat(length))?;
        assert_eq!(
            echo.call::<GuestString>(&text)?.as_bytes(),
            "x".repeat(length).as_bytes()
        );
    }
    let map = BTreeMap::from([("a".to_owned(), 1), ("b".to_owned(), 2)]);
    assert_eq!(echo.call::<BTreeMap<String, u8>>(map.clone())?, map);
    Ok(())
}

fn a_conversion_that_would_lose_something_fails<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let echo = define(guest, "x", "return x;")?;
    let refusal = echo.call::<u8>(256).unwrap_err().to_string();
    assert_eq!(
        refusal,
        "bad value #1 (u8 expected, got integer out of range)"
    );
    assert!(echo.call::<()>(u64::MAX).is_err());
    assert!(echo.call::<i64>(0.5).is_err());
    assert!(echo.call::<i64>(2.0_f64.powi(63)).is_err());
    assert!(echo.call::<String>(&b"\xFF"[..]).is_err());
    assert!(echo.call::<Object<L>>(1).is_err());
    // Lox has only floats, and SimpleLanguage only whole numbers.
    assert_eq!(
        echo.call::<i64>((1_i64 << 53) + 1).is_ok(),
        L::NAME != "lox"
    );
    assert_eq!(echo.call::<f64>(0.5).ok(), (L::NAME != "sl").then_some(0.5));
    Ok(())
}

fn objects_are_shared_with_the_guest<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let object = guest.create_object_from((0..400).map(|it| (format!("key{it}"), it)))?;
    object.set("width", 3)?;
    define(guest, "it", "it.area = it.width * it.key399;")?.call::<()>(&object)?;
    guest.collect_garbage()?;
    assert_eq!(object.get::<i64>("area")?, 1197);
    assert!(!object.contains_key("height")? && !object.is_empty()?);
    let mut sum = 0;
    object.for_each(|_: String, value: i64| {
        sum += value;
        Ok(())
    })?;
    assert_eq!(sum, 399 * 200 + 3 + 1197);
    assert_eq!(object.entries::<Value<L>, Value<L>>().count(), 402);
    assert!(
        guest
            .create_object_with_capacity(usize::MAX, usize::MAX)?
            .is_empty()?
    );
    Ok(())
}

fn lists_start_at_the_first_index_of_the_language<L: Embed>(
    guest: &Guest<L>,
    _: Mode,
) -> Result<()> {
    let Some(first) = L::FIRST_INDEX else {
        assert!(matches!(
            guest.create_list([1]),
            Err(Error::Conversion { found: "list", .. })
        ));
        return Ok(());
    };
    let list = guest.create_list(10..60)?;
    list.raw_push(60)?;
    assert_eq!(
        define(guest, "it, i", "return it[i];")?.call::<i64>((&list, first))?,
        10
    );
    assert_eq!(list.raw_len()?, 51);
    assert_eq!(guest.convert::<Vec<i64>>(&list)?, Vec::from_iter(10..=60));
    assert_eq!(
        guest.convert::<Vec<Vec<u8>>>(&[[1, 2], [3, 4]][..])?,
        [[1, 2], [3, 4]]
    );
    list.set(1_000_000, 7)?;
    let entries = guest.convert::<BTreeMap<i64, i64>>(&list)?;
    assert_eq!(
        (entries.len(), entries[&first], entries[&1_000_000]),
        (52, 10, 7)
    );
    Ok(())
}

fn long_strings_are_lent_in_place_and_outlive_the_guest<L: Embed>(
    _: &Guest<L>,
    mode: Mode,
) -> Result<()> {
    let guest = Guest::<L>::build(mode.options());
    let doubled = define(
        &guest,
        "x",
        choose::<L>(["return x .. x;", "return x + x;", "return x + x;"]),
    )?;
    let echo = define(&guest, "x", "return x;")?;
    let lengths = [700, 3000, 3_000_000];
    let texts = lengths.map(|length| doubled.call::<GuestString>("ab".repeat(length)).unwrap());
    guest.collect_garbage()?;
    for text in &texts {
        assert_eq!(
            echo.call::<GuestString>(text)?.as_bytes().as_ptr(),
            text.as_bytes().as_ptr()
        );
    }
    drop(guest);
    let next = Guest::<L>::build(mode.options());
    assert_eq!(next.convert::<GuestString>(&texts[0])?, texts[0]);
    let check = move || {
        for (text, length) in texts.iter().zip(lengths) {
            assert!(text.as_bytes() == "ab".repeat(2 * length).as_bytes());
        }
    };
    std::thread::spawn(check).join().unwrap();
    Ok(())
}

fn handles_are_checked<L: Embed>(guest: &Guest<L>, mode: Mode) -> Result<()> {
    let other = Guest::<L>::build(mode.options());
    let foreign = other.create_object()?;
    assert!(matches!(
        guest.create_object()?.set("x", &foreign),
        Err(Error::ForeignValue)
    ));
    let (captured, twice) = (foreign.clone(), define(&other, "x", "return 2 * x;")?);
    let relay = guest.create_function(move |_, x: i64| captured.set("x", twice.call::<i64>(x)?))?;
    relay.call::<()>(4)?;
    assert_eq!(foreign.get::<i64>("x")?, 8);
    drop(other);
    assert!(matches!(
        foreign.clone().get::<i64>("x"),
        Err(Error::Dropped)
    ));
    assert_eq!(foreign.entries::<bool, bool>().count(), 1);
    Ok(())
}

/// Collects whenever it is converted.
#[derive(Debug, PartialEq)]
struct Disruptive(String);

impl OneValue for Disruptive {}

impl<L: Embed> IntoGuest<L> for Disruptive {
    fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>> {
        guest.collect_garbage()?;
        self.0.into_guest(guest)
    }
}

impl<L: Embed> FromGuest<L> for Disruptive {
    fn from_guest(value: Value<L>, guest: &Guest<L>) -> Result<Self> {
        guest.collect_garbage()?;
        String::from_guest(value, guest).map(Disruptive)
    }
}

fn conversions_of_the_host_may_collect<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let text = |number: usize| format!("text {number}");
    let join = guest.create_function(|_, all: Variadic<Disruptive>| {
        Ok(Disruptive(all.iter().map(|it| &it.0[..]).collect()))
    })?;
    let arguments = Variadic::from_iter((0..20).map(text).map(Disruptive));
    assert_eq!(
        join.call::<Disruptive>(arguments)?.0,
        (0..20).map(text).collect::<String>()
    );
    let object = guest.create_object()?;
    object.set(text(1), Disruptive(text(2)))?;
    let entries: Vec<(Disruptive, String)> = object.entries().collect::<Result<_>>()?;
    assert_eq!(entries, [(Disruptive(text(1)), text(2))]);
    Ok(())
}

fn a_host_that_runs_no_guest_code_has_its_garbage_collected<L: Embed>(
    _: &Guest<L>,
    mode: Mode,
) -> Result<()> {
    let guest = Guest::<L>::build(mode.options().max_heap(8 << 20));
    let (object, text) = (guest.create_object()?, "x".repeat(100_000));
    (0..400).try_for_each(|_| object.set("only", &text))?;
    assert!(counter(&guest, "gc_collections") > 0.0 && guest.used_memory() < 16 << 20);
    let hoarded = (0..400).try_for_each(|it| object.set(format!("key{it}"), &text));
    assert!(
        matches!(hoarded, Err(Error::Terminated(Termination::HeapLimit))),
        "{hoarded:?}"
    );
    drop(object);
    let huge = guest.create_string(vec![b'x'; 32 << 20]);
    assert!(
        matches!(huge, Err(Error::Terminated(Termination::HeapLimit))),
        "{:?}",
        huge.err()
    );
    assert_eq!(define(&guest, "", "return 7;")?.call::<i64>(())?, 7);
    Ok(())
}
