//! `collectgarbage`. The collector tunes itself, so its mode and parameters are only remembered.

use crate::runtime::Arguments;
use crate::value::{Function, Res, Value};
use perigord::heap::Heap;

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
        &["incremental".into(), Value::Int(200), Value::Int(100)],
    )
}

fn collectgarbage(arguments: Arguments) -> Res {
    let heap = Heap::current();
    let option = arguments.check_option(1, Some("collect"), &OPTIONS)?;
    let amount = || arguments.optional_integer(2, 0);
    let exchange = |setting: usize, value: Value| {
        let old = arguments.upvalue(setting).get();
        arguments.upvalue(setting).set(value);
        old
    };
    let result = match option {
        _ if heap.is_finalizing() => Value::Nil,
        "collect" => {
            heap.collect();
            Value::Int(0)
        }
        "count" => Value::float(heap.used_bytes() as f64 / 1024.0),
        "step" => Value::boolean(match amount()? {
            kilobytes @ 1.. => heap.step((kilobytes as usize).saturating_mul(1024)),
            _ => {
                heap.collect();
                true
            }
        }),
        "stop" | "restart" => {
            heap.set_running(option == "restart");
            Value::Int(0)
        }
        "isrunning" => heap.is_running().into(),
        "setpause" => exchange(PAUSE, Value::Int(amount()?)),
        "setstepmul" => exchange(STEP_MULTIPLIER, Value::Int(amount()?)),
        mode => exchange(MODE, mode.into()),
    };
    heap.run_finalizers();
    perigord::poll()?;
    Ok(result)
}
