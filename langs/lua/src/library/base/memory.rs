//! `collectgarbage`. The collector tunes itself, so its parameters are only remembered, and its mode
//! only says what a basic step is.

use crate::runtime::Arguments;
use crate::table::apply_late_modes;
use crate::value::{Function, Res, Value};
use perigord::heap::Heap;
use perigord::stack::unscanned;

const OPTIONS: [&str; 10] = [
    "collect",
    "count",
    "step",
    "stop",
    "restart",
    "isrunning",
    "incremental",
    "generational",
    "setpause",
    "setstepmul",
];

/// The upvalues of the builtin.
const MODE: usize = 0;
const PAUSE: usize = 1;
const STEP_MULTIPLIER: usize = 2;

pub fn function() -> Function {
    Function::closure(
        collectgarbage,
        &["generational".into(), Value::Int(200), Value::Int(100)],
    )
}

fn collectgarbage(arguments: Arguments) -> Res {
    let heap = Heap::current();
    let option = arguments.check_option(1, Some("collect"), &OPTIONS)?;
    let parameter = |position| Ok(arguments.optional_integer(position, 0)? as i32);
    let [first, second, _] = match option {
        "incremental" => [parameter(2)?, parameter(3)?, parameter(4)?],
        "generational" => [parameter(2)?, parameter(3)?, 0],
        "step" | "setpause" | "setstepmul" => [parameter(2)?, 0, 0],
        _ => [0; 3],
    };
    let exchange = |setting: usize, value: Value| {
        let old = arguments.upvalue(setting).get();
        arguments.upvalue(setting).set(value);
        old
    };
    let result = match option {
        _ if heap.is_finalizing() => Value::Nil,
        "collect" => {
            collect_garbage();
            Value::Int(0)
        }
        "count" => Value::float(heap.used_bytes() as f64 / 1024.0),
        "step" => {
            let is_incremental = arguments
                .upvalue(MODE)
                .get()
                .is_identical("incremental".into());
            step(first, is_incremental).into()
        }
        "stop" | "restart" => {
            heap.set_running(option == "restart");
            Value::Int(0)
        }
        "isrunning" => heap.is_running().into(),
        "setpause" => exchange(PAUSE, percentage(first)),
        "setstepmul" => exchange(STEP_MULTIPLIER, percentage(first)),
        mode => {
            for (setting, value) in [(PAUSE, first), (STEP_MULTIPLIER, second)] {
                if mode == "incremental" && value != 0 {
                    exchange(setting, percentage(value));
                }
            }
            exchange(MODE, mode.into())
        }
    };
    heap.run_finalizers();
    perigord::poll()?;
    Ok(result)
}

/// A parameter as stock Lua remembers it: a quarter of it, in one byte.
fn percentage(parameter: i32) -> Value {
    Value::Int(i64::from((parameter / 4) as u8) * 4)
}

/// Does a step of `kibibytes`, or the basic one of the mode. Returns whether a full collection has ended.
#[allow(unsafe_code)]
fn step(kibibytes: i32, is_incremental: bool) -> bool {
    let heap = Heap::current();
    let step = || {
        apply_late_modes();
        match kibibytes {
            1.. => heap.step(kibibytes as usize * 1024),
            _ if is_incremental => heap.advance(),
            _ => heap.advance_young(),
        }
    };
    // SAFETY: as in `collect_garbage`.
    unsafe { unscanned(step) }
}

/// Runs a full collection. The finalisers that become due run at the next poll.
#[allow(unsafe_code)]
pub fn collect_garbage() {
    let collect = || {
        apply_late_modes();
        Heap::current().collect();
    };
    // SAFETY: it holds nothing. The search for modes leaves the address of every table behind.
    unsafe { unscanned(collect) };
}
