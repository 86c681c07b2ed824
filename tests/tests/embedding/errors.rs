//! Errors that say where, limits and panics.

use crate::support::{Account, Mode, assert_fails, choose, define};
use perigord_embed::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

for_each_language! {
    an_error_names_the_argument_or_the_field,
    an_error_of_the_host_comes_back_as_the_cause,
    a_syntax_error_says_whether_more_could_follow,
    a_panic_reaches_the_host_and_leaves_the_guest_usable,
    the_time_limit_is_for_each_call,
    a_limit_holds_when_a_callback_ignores_it,
    recursion_through_the_host_is_an_error,
}

fn an_error_names_the_argument_or_the_field<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let run = |body| define(guest, "it", body)?.call::<()>(Account::default());
    let found = "(number expected, got boolean)";
    assert_fails(
        run("it.balance = 1 == 1;"),
        &format!("bad value for field 'balance' {found}"),
    );
    assert_fails(
        run("it.currency = 1;"),
        "attempt to set read-only field 'currency'",
    );
    assert_fails(
        run("it.deposit = 1;"),
        "attempt to set read-only field 'deposit'",
    );
    assert_fails(run("it.other = 1;"), "other");
    assert_fails(run("it.fee(1 == 1);"), "bad argument #1");
    assert_fails(
        run("it->deposit(0 - 1);"),
        "(u32 expected, got integer out of range)",
    );
    Ok(())
}

fn an_error_of_the_host_comes_back_as_the_cause<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let parse = |_: &Guest<L>, text: String| text.parse::<u8>().map_err(Error::external);
    guest.set_global("parse", guest.create_function(parse)?)?;
    guest.set_global(
        "apply",
        guest.create_function(|_, it: Function<L>| it.call::<i64>(()))?,
    )?;
    let apply = define(guest, "it", "return apply(it);")?;
    let outcome = apply.call::<()>(define(guest, "", "return parse(\"x\");")?);
    assert!(
        outcome
            .as_ref()
            .unwrap_err()
            .downcast_ref::<std::num::ParseIntError>()
            .is_some()
    );
    assert_fails(outcome, "invalid digit found in string");
    // A result that does not convert is not the fault of an argument.
    assert_fails(
        apply.call::<()>(define(guest, "", "return 1 == 1;")?),
        "bad value #1",
    );
    let refuse = guest.create_function(|_, ()| Err::<(), _>(Error::runtime("not today")))?;
    let outcome = define(guest, "it", "it();")?.call::<()>(refuse);
    assert!(
        outcome
            .as_ref()
            .unwrap_err()
            .downcast_ref::<std::num::ParseIntError>()
            .is_none()
    );
    assert_fails(outcome, "not today");
    Ok(())
}

fn a_syntax_error_says_whether_more_could_follow<L: Embed>(
    guest: &Guest<L>,
    _: Mode,
) -> Result<()> {
    let open = choose::<L>(["function f()", "function f() {", "fun f() {"]);
    for (text, expected) in [(open, true), (")", false)] {
        let outcome = guest.eval::<()>("test", text);
        assert!(
            matches!(outcome, Err(Error::Syntax { is_incomplete, .. }) if is_incomplete == expected)
        );
    }
    guest.eval(
        "test",
        choose::<L>([
            "\u{FEFF}x = 1\r\n",
            "\u{FEFF}function f() {}\r\n",
            "\u{FEFF}1;\r\n",
        ]),
    )
}

fn a_panic_reaches_the_host_and_leaves_the_guest_usable<L: Embed>(
    guest: &Guest<L>,
    _: Mode,
) -> Result<()> {
    let check = guest.create_function(|_, count: i64| match count {
        5000 => resume_unwind(Box::new(count)),
        _ => Ok(()),
    })?;
    let run = define(guest, "check, n", "repeat n { check(i); } return n;")?;
    for _ in 0..3 {
        let panic = catch_unwind(AssertUnwindSafe(|| run.call::<()>((&check, 9000)))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&5000_i64));
    }
    assert_eq!(run.call::<i64>((&check, 10))?, 10);
    Ok(())
}

fn is_time_limit<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(Error::Terminated(Termination::TimeLimit)))
}

/// A limit is never early. No upper bound on time is asserted.
fn the_time_limit_is_for_each_call<L: Embed>(_: &Guest<L>, mode: Mode) -> Result<()> {
    let limit = Duration::from_millis(100);
    let guest = Guest::<L>::build(mode.options().max_time(limit));
    let count = define(&guest, "n", "repeat n { }")?;
    let began = Instant::now();
    while began.elapsed() < 2 * limit {
        let started = Instant::now();
        let outcome = count.call::<()>(3);
        assert!(outcome.is_ok() || started.elapsed() >= limit);
    }
    for _ in 0..2 {
        let started = Instant::now();
        assert!(is_time_limit(&count.call::<()>(1_i64 << 52)) && started.elapsed() >= limit);
    }
    Ok(())
}

fn a_limit_holds_when_a_callback_ignores_it<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let count = define(guest, "n", "repeat n { }")?;
    let ignore = guest.create_function(move |guest, ()| {
        guest.interrupt_handle().interrupt();
        assert!(count.call::<()>(1_i64 << 52).is_err());
        Ok(())
    })?;
    let (run, notes) = (
        define(guest, "it, notes", "it(); notes.went_on = 1;")?,
        guest.create_object()?,
    );
    let outcome = run.call::<()>((ignore, &notes));
    assert!(matches!(
        outcome,
        Err(Error::Terminated(Termination::Interrupted))
    ));
    assert!(notes.is_empty()?);
    Ok(())
}

fn recursion_through_the_host_is_an_error<L: Embed>(_: &Guest<L>, mode: Mode) -> Result<()> {
    let guest = Guest::<L>::build(mode.options().stack_size(256 << 10));
    guest.set_global(
        "again",
        guest.create_function(|_, it: Function<L>| it.call::<()>(&it))?,
    )?;
    let recurse = define(&guest, "it", "again(it);")?;
    let message = recurse.call::<()>(&recurse).unwrap_err().to_string();
    assert!(
        message.to_lowercase().contains("stack overflow"),
        "{message}"
    );
    Ok(())
}
