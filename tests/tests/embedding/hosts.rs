//! The host's functions, objects and data in the guest.

use crate::support::{Account, Census, Mode, assert_fails, assert_ran_compiled, counter, define};
use perigord::CapturedOutput;
use perigord_embed::*;

for_each_language! {
    compiled_code_calls_closures,
    compiled_code_uses_methods_and_fields,
    one_site_serves_many_types,
    borrows_are_checked,
    host_values_are_dropped_once_each,
    an_accessor_outlives_its_object,
    callbacks_find_the_application_data,
    output_stays_in_order,
}

fn compiled_code_calls_closures<L: Embed>(guest: &Guest<L>, mode: Mode) -> Result<()> {
    let mut total = 0;
    let add = guest.create_function_mut(move |_, (amount, factor): (i64, i64)| {
        total += amount * factor;
        Ok(total)
    })?;
    guest.set_global("add", add)?;
    let run = define(guest, "n", "repeat n { add(i, 2); } return add(0, 0);")?;
    assert_eq!(run.call::<i64>(20_000)?, 19_999 * 20_000);
    assert_ran_compiled(guest, mode);
    Ok(())
}

fn compiled_code_uses_methods_and_fields<L: Embed>(guest: &Guest<L>, mode: Mode) -> Result<()> {
    let account = guest.create_host_object(Account::default())?;
    let body =
        "repeat n { it.balance = it.balance + it.fee(200); it->deposit(1); } return it->covers(n);";
    let is_optimized = mode == Mode::Default && mode.compiles();
    let count = if is_optimized { 300_000 } else { 5000 };
    assert!(define(guest, "it, n", body)?.call::<bool>((&account, count))?);
    assert_eq!(account.borrow::<Account>()?.balance, 3 * count);
    assert_ran_compiled(guest, mode);
    if is_optimized {
        assert!(counter(guest, "osr_entries") > 0.0 && counter(guest, "deoptimizations") < 5.0);
    }
    let same = define(guest, "a, b", "return a == b;")?;
    assert!(same.call::<bool>((&account, &account))?);
    assert!(!same.call::<bool>((&account, Account::default()))?);
    Ok(())
}

struct Numbered<const NUMBER: i64>;

impl<const NUMBER: i64> HostType for Numbered<NUMBER> {
    fn register<L: Embed>(registry: &Registry<L, Self>) -> Result<()> {
        registry.add_field_method_get("number", |_, _| Ok(NUMBER))
    }
}

fn one_site_serves_many_types<L: Embed>(guest: &Guest<L>, mode: Mode) -> Result<()> {
    macro_rules! objects {
        ($($number:literal)*) => { [$(guest.convert::<Value<L>>(Numbered::<$number>)?),*] };
    }
    let mut objects = objects!(0 1 2 3 4 5 6 7 8 9).to_vec();
    objects.push(Value::Object(guest.create_object_from([("number", 10)])?));
    let read = define(guest, "it", "return it.number;")?;
    for kinds in [1, 2, 4, 11] {
        for number in (0..kinds).cycle().take(3000) {
            assert_eq!(read.call::<usize>(&objects[number])?, number);
        }
    }
    assert_ran_compiled(guest, mode);
    Ok(())
}

fn borrows_are_checked<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let account = guest.create_host_object(Account { balance: 5 })?;
    let (read, captured) = (define(guest, "it", "return it.balance;")?, account.clone());
    let inner = read.clone();
    let peek = guest.create_function(move |_, ()| inner.call::<i64>(&captured))?;
    let during = define(guest, "it, body", "it->during(body);")?;
    assert_fails(during.call::<()>((&account, peek)), "is already in use");

    let kept = guest.convert::<HostRefMut<Account>>(&account)?;
    assert_fails(read.call::<i64>(&account), "is already in use");
    drop(kept);
    assert_eq!(guest.convert::<HostRef<Account>>(&account)?.balance, 5);
    assert!(account.is::<Account>() && !account.is::<String>());
    assert!(account.borrow::<String>().is_err());

    assert_eq!(account.take::<Account>()?, Account { balance: 5 });
    assert_fails(read.call::<i64>(&account), "taken back");
    Ok(())
}

fn host_values_are_dropped_once_each<L: Embed>(_: &Guest<L>, mode: Mode) -> Result<()> {
    let (guest, census) = (Guest::<L>::build(mode.options()), Census::default());
    let (shared, own) = (census.share(), census.member());
    let make = guest.create_function(move |_, ()| {
        let _ = &own;
        Ok(shared.member())
    });
    guest.set_global("make", make?)?;
    let kept: Value<L> = define(&guest, "n", "repeat n { make(); } return make();")?.call(100)?;
    guest.collect_garbage()?;
    assert_eq!(census.count(), 2);
    drop((guest, kept));
    assert_eq!(census.count(), 0);
    Ok(())
}

struct Fleeting(String);

impl HostType for Fleeting {
    fn register<L: Embed>(registry: &Registry<L, Self>) -> Result<()> {
        registry.add_field_method_get("text", |guest, this| {
            guest.collect_garbage()?;
            Ok(this.0.clone())
        })
    }
}

fn an_accessor_outlives_its_object<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    guest.set_global(
        "make",
        guest.create_function(|_, ()| Ok(Fleeting("still here".into())))?,
    )?;
    let read = define(guest, "", "return make().text;")?;
    for _ in 0..20 {
        assert_eq!(read.call::<String>(())?, "still here");
    }
    Ok(())
}

fn callbacks_find_the_application_data<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    assert_eq!(guest.set_app_data(vec![1_i64]), None);
    let log = guest.create_function(|guest, entry: i64| {
        guest.app_data_mut::<Vec<i64>>().unwrap().push(entry);
        Ok(())
    })?;
    define(guest, "log", "log(2); log(3);")?.call::<()>(log)?;
    let borrowed = guest.app_data_ref::<Vec<i64>>().unwrap();
    assert!(matches!(
        guest.try_app_data_mut::<Vec<i64>>(),
        Err(Error::InUse(_))
    ));
    // Data of another type is free meanwhile.
    guest.set_app_data("other");
    drop(borrowed);
    assert_eq!(guest.set_app_data(Vec::<i64>::new()), Some(vec![1, 2, 3]));
    assert_eq!(guest.remove_app_data::<&str>(), Some("other"));
    assert!(guest.app_data_ref::<&str>().is_none());
    Ok(())
}

fn output_stays_in_order<L: Embed>(_: &Guest<L>, mode: Mode) -> Result<()> {
    let output = CapturedOutput::default();
    let guest = Guest::<L>::build(mode.options().output(output.clone()));
    let seen = guest.create_function(move |_, ()| Ok(output.take_text()))?;
    let print = if L::NAME == "sl" { "println" } else { "print" };
    let body = format!("{print}(1); seen(); seen(); {print}(2); return seen();");
    assert_eq!(define(&guest, "seen", &body)?.call::<String>(seen)?, "2\n");
    Ok(())
}
