//! Calls that are futures, on tokio.

use crate::support::{Census, Mode, assert_fails, assert_ran_compiled, define, with_lua};
use perigord_embed::*;
use perigord_lua::embed::{self as lua, Lua, ThreadStatus};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;
use tokio::task::{JoinSet, LocalSet, yield_now};

for_each_language! {
    many_calls_wait_at_once,
    an_async_function_may_fail_or_call_the_guest,
    a_call_that_cannot_wait_is_an_error,
    dropping_a_future_in_mid_call_leaks_nothing,
    a_future_may_outlive_everything_else,
    the_time_limit_adds_up_the_running_and_leaves_out_the_waiting,
    a_method_may_await,
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    LocalSet::new().block_on(&runtime.unwrap(), future)
}

/// Polls once, and expects it to wait.
fn start<F: Future + Unpin>(mut future: F) -> F {
    assert!(
        Pin::new(&mut future)
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
    );
    future
}

/// Defines `later(x)`, which gives `x` after the executor has had a turn, and `never(x)`.
fn add_waits<L: Embed>(guest: &Guest<L>) -> Result<()> {
    let later = guest.create_async_function(|_, value: Value<L>| async move {
        yield_now().await;
        Ok(value)
    })?;
    let never = guest.create_async_function(|_, value: Value<L>| async move {
        std::future::pending::<()>().await;
        Ok(value)
    })?;
    guest.set_global("later", later)?;
    guest.set_global("never", never)
}

fn many_calls_wait_at_once<L: Embed>(guest: &Guest<L>, mode: Mode) -> Result<()> {
    add_waits(guest)?;
    let run = define(
        guest,
        "it, n",
        "repeat n { it.sum = it.sum + later(it).step; } return it.sum;",
    )?;
    let (calls, count) = if mode == Mode::StressGc {
        (80, 8)
    } else {
        (200, 40)
    };
    block_on(async {
        let mut all = JoinSet::new();
        for step in 0..calls {
            let state = guest.create_object_from([("sum", 0), ("step", step)])?;
            let call = run.call_async::<i64>((state, count));
            all.spawn_local(async move { assert_eq!(call.await.unwrap(), step * count) });
        }
        yield_now().await;
        guest.collect_garbage()?;
        all.join_all().await;
        Ok::<_, Error>(())
    })?;
    assert_ran_compiled(guest, mode);
    Ok(())
}

fn an_async_function_may_fail_or_call_the_guest<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    add_waits(guest)?;
    let apply = guest.create_async_function(|_, (body, x): (Function<L>, i64)| async move {
        let result = body.call_async::<i64>(x).await?;
        u8::try_from(result).map_err(Error::external)
    })?;
    let twice = define(guest, "x", "return 2 * later(x);")?;
    let run = define(guest, "apply, body, x", "return apply(body, x) + 1;")?;
    assert_eq!(block_on(run.call_async::<i64>((&apply, &twice, 20)))?, 41);
    let outcome = block_on(run.call_async::<i64>((&apply, &twice, 200)));
    assert!(
        outcome
            .as_ref()
            .unwrap_err()
            .downcast_ref::<std::num::TryFromIntError>()
            .is_some()
    );
    assert_fails(outcome, "out of range");

    let explode = guest.create_function::<(), ()>(|_, ()| resume_unwind(Box::new("boom")))?;
    let call = define(guest, "it", "later(1); it();")?.call_async::<()>(explode);
    assert!(catch_unwind(AssertUnwindSafe(|| block_on(call))).is_err());
    assert_eq!(block_on(twice.call_async::<i64>(4))?, 8);
    Ok(())
}

fn a_call_that_cannot_wait_is_an_error<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    add_waits(guest)?;
    let wait = define(guest, "", "return later(1);")?;
    assert_fails(wait.call::<()>(()), "attempt to await");
    let apply = guest.create_function(|_, body: Function<L>| body.call::<()>(()))?;
    assert_fails(block_on(apply.call_async::<()>(&wait)), "attempt to await");
    // A synchronous function may still drive a future of its own.
    let drive =
        guest.create_function(|_, body: Function<L>| block_on(body.call_async::<i64>(())))?;
    assert_eq!(drive.call::<i64>(&wait)?, 1);
    Ok(())
}

fn dropping_a_future_in_mid_call_leaks_nothing<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    add_waits(guest)?;
    let (census, notes) = (Census::default(), guest.create_object()?);
    let run = define(
        guest,
        "held, passed, notes",
        "never(passed); notes.went_on = held;",
    )?;
    let round = || -> Result<usize> {
        let call = |_| start(run.call_async::<()>((census.member(), census.member(), &notes)));
        let calls = Vec::from_iter((0..100).map(call));
        guest.collect_garbage()?;
        assert_eq!(census.count(), 200);
        drop(calls);
        drop(run.call_async::<()>((census.member(), 0, 0)));
        guest.collect_garbage()?;
        assert_eq!(census.count(), 0);
        Ok(guest.used_memory())
    };
    let early = round().and_then(|_| round())?;
    let late = (0..3).try_fold(0, |_, _| round())?;
    // A hundred tasks would take far more than compiled code can add meanwhile.
    assert!(late < early + 30_000, "{early} then {late}");
    assert!(notes.is_empty()?);
    Ok(())
}

fn a_future_may_outlive_everything_else<L: Embed>(_: &Guest<L>, mode: Mode) -> Result<()> {
    let census = Census::default();
    let begin = |body| {
        let guest = Guest::<L>::build(mode.options());
        add_waits(&guest)?;
        Ok::<_, Error>(define(&guest, "it", body)?.call_async::<i64>(census.member()))
    };
    assert_eq!(block_on(begin("later(it); return 5;")?)?, 5);
    drop(start(begin("never(0); return it;")?));
    let abandoned = start(begin("never(0); return it;")?);
    let panic = AssertUnwindSafe(move || {
        let _dropped = abandoned;
        resume_unwind(Box::new(()))
    });
    assert!(catch_unwind::<_, ()>(panic).is_err());
    assert_eq!(census.count(), 0);
    Ok(())
}

fn the_time_limit_adds_up_the_running_and_leaves_out_the_waiting<L: Embed>(
    _: &Guest<L>,
    mode: Mode,
) -> Result<()> {
    if !matches!(mode, Mode::NoJit | Mode::Default) {
        return Ok(());
    }
    let guest = Guest::<L>::build(mode.options().max_time(Duration::from_millis(400)));
    add_waits(&guest)?;
    let patient = start(define(&guest, "", "return later(7);")?.call_async::<i64>(()));
    for body in ["repeat n { }", "repeat n { later(i); }"] {
        let outcome = block_on(define(&guest, "n", body)?.call_async::<()>(1_i64 << 52));
        assert!(
            matches!(outcome, Err(Error::Terminated(Termination::TimeLimit))),
            "{outcome:?}"
        );
    }
    assert_eq!(block_on(patient)?, 7);
    Ok(())
}

struct Queue(Vec<i64>);

impl HostType for Queue {
    fn register<L: Embed>(registry: &Registry<L, Self>) -> Result<()> {
        registry.add_async_method("sum", |_, this, start: i64| async move {
            yield_now().await;
            Ok(start + this.0.iter().sum::<i64>())
        })?;
        registry.add_async_method_mut("add", |_, mut this, item: i64| async move {
            yield_now().await;
            this.0.push(item);
            Ok(())
        })
    }
}

fn a_method_may_await<L: Embed>(guest: &Guest<L>, _: Mode) -> Result<()> {
    let queue = guest.create_host_object(Queue(vec![1]))?;
    let run = define(guest, "it", "it->add(2); return it->sum(10);")?;
    let first = start(run.call_async::<i64>(&queue));
    assert_fails(block_on(run.call_async::<i64>(&queue)), "is already in use");
    assert_eq!(block_on(first)?, 13);
    Ok(())
}

fn with_waiting_lua(test: impl Fn(&Lua) -> Result<()>) {
    with_lua(|lua| add_waits(lua.guest()).and_then(|()| test(lua)));
}

#[test]
fn lua_awaits_in_coroutines_and_under_builtins() {
    with_waiting_lua(|lua| {
        let script = "local base = ...
            local inner = coroutine.wrap(function()
              for i = 1, 3 do coroutine.yield(later(base + i)) end
            end)
            local outer = coroutine.wrap(function()
              for value in inner do coroutine.yield(later(value) * 2) end
            end)
            local list = {}
            for value in outer do list[#list + 1] = value end
            table.sort(list, function(a, b) return later(a) > b end)
            local text = table.concat(list, ' '):gsub('%d+', function(it) return later(it) .. '!' end)
            local _, handled = xpcall(function() later() error(base, 0) end, function(it) return it + 1 end)
            assert(select(2, coroutine.running()) and not coroutine.isyieldable())
            return text, handled";
        let run = lua.load(script).into_function()?;
        block_on(async {
            let calls = (0..100).map(|base| start(run.call_async::<(String, i64)>(base)));
            let calls = Vec::from_iter(calls);
            lua.gc_collect()?;
            let check = |(call, base): (lua::AsyncCall<_>, i64)| async move {
                let text = format!("{}! {}! {}!", 2 * base + 6, 2 * base + 4, 2 * base + 2);
                assert_eq!(call.await.unwrap(), (text, base + 1));
            };
            let mut all = JoinSet::new();
            calls
                .into_iter()
                .zip(0..)
                .for_each(|it| _ = all.spawn_local(check(it)));
            all.join_all().await;
            Ok(())
        })
    });
}

#[test]
fn dropping_a_future_closes_lua_variables_and_cannot_be_caught() {
    with_waiting_lua(|lua| {
        let script = "log = {}
            local function guard(name)
              return setmetatable({}, {__close = function() log[#log + 1] = name end})
            end
            local a <close> = guard 'outer'
            pcall(function()
              waiting = coroutine.create(function()
                local b <close> = guard 'inner'
                local c <close> = setmetatable({}, {__close = function() later() log.awaited = true end})
                pcall(string.gsub, 'x', 'x', never)
                log.went_on = true
              end)
              coroutine.resume(waiting)
              log.went_on = true
            end)
            log.went_on = true";
        let call = start(lua.load(script).into_function()?.call_async::<()>(()));
        let check =
            "assert(coroutine.status(waiting) == 'normal' and not coroutine.resume(waiting))
            assert(not pcall(coroutine.close, waiting) and debug.traceback(waiting):find 'gsub')";
        lua.load(check).exec()?;
        drop(call);
        let state = "table.concat(log, ' '), log.went_on or log.awaited, coroutine.status(waiting)";
        let state: (String, bool, String) = lua.load(state).eval()?;
        assert_eq!(state, ("inner outer".into(), false, "dead".into()));
        Ok(())
    });
}

#[test]
fn a_host_resumes_a_coroutine_that_awaits() {
    with_waiting_lua(|lua| {
        let body = lua
            .load("function(x) return later(coroutine.yield(later(x) + 1)) end")
            .eval()?;
        let thread = lua.create_thread(body)?;
        let first = start(thread.resume_async::<i64>(1));
        assert_eq!(thread.status()?, ThreadStatus::Running);
        assert_eq!(
            (block_on(first)?, thread.status()?),
            (2, ThreadStatus::Resumable)
        );
        assert_eq!(block_on(thread.resume_async::<String>("end"))?, "end");
        assert_eq!(block_on(lua.load("later(6) * 7").eval_async::<i64>())?, 42);
        Ok(())
    });
}

#[test]
fn a_call_that_a_panic_has_dropped_is_collected_with_its_coroutines() {
    with_waiting_lua(|lua| {
        let census = Census::default();
        let script =
            "local it = ... coroutine.wrap(function() ('x'):gsub('x', never) return it end)()";
        lua.guest().set_global("member", census.member())?;
        let member: lua::Value = lua
            .load("local it = member member = nil return it")
            .call(())?;
        let call = start(lua.load(script).into_function()?.call_async::<()>(member));
        let panic = AssertUnwindSafe(move || {
            let _dropped = call;
            resume_unwind(Box::new(()))
        });
        assert!(catch_unwind::<_, ()>(panic).is_err());
        lua.gc_collect()?;
        assert_eq!(census.count(), 0);
        assert_eq!(
            block_on(lua.load("coroutine.wrap(later)(3)").eval_async::<i64>())?,
            3
        );
        Ok(())
    });
}
