//! Borrows that a scope lends.

use crate::support::{Account, Census, Mode, assert_fails, define, with_lua};
use perigord_embed::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

for_each_language! {
    the_guest_changes_what_the_host_has_lent,
    a_borrow_used_after_its_scope_is_a_guest_error,
    a_scope_ends_with_a_panic_too,
    no_borrow_can_leave_a_scope,
}

fn the_guest_changes_what_the_host_has_lent<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let tick = define(guest, "it, log", "it->deposit(2); log(it.balance);")?;
    let (mut account, mut log) = (Account::default(), Vec::new());
    for _ in 0..300 {
        guest.scope(|scope| {
            let note = scope.create_function_mut(|_, balance: i64| {
                log.push(balance);
                Ok(())
            })?;
            tick.call::<()>((scope.lend_mut(&mut account)?, note))
        })?;
    }
    assert_eq!(account.balance, 600);
    assert_eq!(log, Vec::from_iter((1..=300).map(|it| 2 * it)));
    Ok(())
}

fn a_borrow_used_after_its_scope_is_a_guest_error<L: Embed>(
    guest: &Guest<L>,
    _: Mode,
) -> Result<()> {
    let (kept, census) = (guest.create_object()?, Census::default());
    let keep = define(guest, "kept, it, f", "kept.it = it; kept.f = f;")?;
    let (mut account, member) = (Account::default(), census.member());
    guest.scope(|scope| {
        let closure = scope.create_function(move |_, ()| Ok(format!("{member:?}")))?;
        keep.call::<()>((&kept, scope.lend_mut(&mut account)?, closure))
    })?;
    assert_eq!(census.count(), 0);
    for body in [
        "return kept.it.balance;",
        "kept.it.balance = 1;",
        "let it = kept.it; it->deposit(1);",
        "kept.f();",
    ] {
        assert_fails(
            define(guest, "kept", body)?.call::<()>(&kept),
            "has outlived its scope",
        );
    }
    assert_eq!(account.balance, 0);
    Ok(())
}

fn a_scope_ends_with_a_panic_too<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let (account, mut escaped) = (Account::default(), None);
    let fail = || {
        guest.scope::<()>(|scope| {
            escaped = Some(scope.lend(&account)?);
            resume_unwind(Box::new(()))
        })
    };
    assert!(catch_unwind(AssertUnwindSafe(fail)).is_err());
    let read = escaped.unwrap().borrow_scoped(|it: &Account| it.balance);
    assert!(matches!(read, Err(Error::Scoped(_))));
    Ok(())
}

fn no_borrow_can_leave_a_scope<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let account = Account { balance: 3 };
    guest.scope(|scope| {
        let lent = scope.lend(&account)?;
        assert_eq!(lent.borrow_scoped(|it: &Account| it.balance)?, 3);
        assert!(lent.borrow::<Account>().is_err() && lent.take::<Account>().is_err());
        assert!(guest.convert::<HostRef<Account>>(&lent).is_err());
        assert_fails(
            define(guest, "it", "it->deposit(1);")?.call::<()>(&lent),
            "is read-only",
        );
        assert_eq!(
            define(guest, "it", "return it.balance;")?.call::<i64>(&lent)?,
            3
        );
        Ok(())
    })
}

/// The locals of a coroutine may be moved away while another one runs. Those of the host never are.
#[test]
fn a_scope_in_a_coroutine_lends_to_that_coroutine_alone() {
    with_lua(|lua| {
        let lending = lua.create_function(|lua, body: perigord_lua::embed::Function| {
            let local = [7_i64; 64];
            lua.scope(|scope| body.call::<i64>(scope.create_function(|_, ()| Ok(local[63]))?))
        })?;
        let script = "local lending, wrap = ..., coroutine.wrap
            local function elsewhere(read) return wrap(read)() end
            assert(lending(elsewhere) == 7)
            local others = {}
            for i = 1, 200 do
              others[i] = wrap(function() coroutine.yield() coroutine.yield() end)
              others[i]()
            end
            assert(wrap(lending)(function(read)
              for _, other in ipairs(others) do other() end
              return read()
            end) == 7)
            return select(2, pcall(wrap(lending), elsewhere))";
        let message: String = lua.load(script).call(lending)?;
        assert!(
            message.ends_with("belongs to another coroutine"),
            "{message}"
        );
        Ok(())
    });
}
