//! The `math` library, with the Lua 5.3 functions that stock builds keep.

mod inline;
mod random;

pub(super) use random::Generator;

use super::{register_attempted, table_of};
use crate::library::library_state;
use crate::nodes::inline;
use crate::runtime::from_builtin::less_than;
use crate::runtime::{Arguments, Native, float_remainder};
use crate::table::Table;
use crate::text::float;
use crate::value::{Function, HasResults, Res, Value};
use perigord_runtime::number::exact_integer;
use std::f64::consts::PI;

pub(super) fn open() -> Table {
    let library = table_of(&[("randomseed", random::randomseed)]);
    register_attempted! { library,
        "acos" => |arguments| unary(arguments, f64::acos),
        "asin" => |arguments| unary(arguments, f64::asin),
        "atan" => atan,
        "deg" => |arguments| unary(arguments, |angle| angle * (180.0 / PI)),
        "modf" => modf,
        "rad" => |arguments| unary(arguments, |angle| angle * (PI / 180.0)),
        "tan" => |arguments| unary(arguments, f64::tan),
        "ult" => ult,
    }
    for (name, run, inline) in [
        ("abs", abs as Native, inline!(inline::Abs) as fn() -> _),
        (
            "ceil",
            |arguments| rounded(arguments, f64::ceil),
            inline!(inline::Ceil),
        ),
        (
            "cos",
            |arguments| unary(arguments, f64::cos),
            inline!(inline::Cos),
        ),
        (
            "exp",
            |arguments| unary(arguments, f64::exp),
            inline!(inline::Exp),
        ),
        (
            "floor",
            |arguments| rounded(arguments, f64::floor),
            inline!(inline::Floor),
        ),
        ("fmod", fmod, inline!(inline::Fmod)),
        ("log", log, inline!(inline::Log)),
        (
            "max",
            |arguments| extreme(arguments, less_than),
            inline!(inline::Max),
        ),
        (
            "min",
            |arguments| extreme(arguments, |best, other| less_than(other, best)),
            inline!(inline::Min),
        ),
        ("random", random::random, inline!(random::Random)),
        (
            "sin",
            |arguments| unary(arguments, f64::sin),
            inline!(inline::Sin),
        ),
        (
            "sqrt",
            |arguments| unary(arguments, f64::sqrt),
            inline!(inline::Sqrt),
        ),
        (
            "tointeger",
            |arguments| Ok(arguments.check_any(1)?.to_integer().into()),
            inline!(inline::ToInteger),
        ),
        (
            "type",
            |arguments| Ok(inline::kind_of(arguments.check_any(1)?)),
            inline!(inline::Type),
        ),
    ] {
        library.set_field(name, Function::with_inline(run, inline));
    }
    add_deprecated(library);
    library.set_field("huge", f64::INFINITY);
    library.set_field("maxinteger", i64::MAX);
    library.set_field("mininteger", i64::MIN);
    library.set_field("pi", PI);
    library_state().integer_name.set("integer".into());
    library_state().float_name.set("float".into());
    random::seed_unpredictably();
    library
}

fn add_deprecated(library: Table) {
    register_attempted! { library,
        "atan2" => atan,
        "cosh" => |arguments| unary(arguments, f64::cosh),
        "frexp" => frexp,
        "ldexp" => ldexp,
        "log10" => |arguments| unary(arguments, f64::log10),
        "pow" => |arguments| Ok(arguments.check_float(1)?.powf(arguments.check_float(2)?).into()),
        "sinh" => |arguments| unary(arguments, f64::sinh),
        "tanh" => |arguments| unary(arguments, f64::tanh),
    }
}

fn unary(arguments: Arguments, function: impl Fn(f64) -> f64) -> Res {
    Ok(function(arguments.check_float(1)?).into())
}

/// A whole float, as an integer if one can hold it.
fn whole(number: f64) -> Value {
    exact_integer(number).map_or(number.into(), Value::Int)
}

fn rounded(arguments: Arguments, round: impl Fn(f64) -> f64) -> Res {
    match arguments.get(1) {
        integer @ Value::Int(_) => Ok(integer),
        _ => Ok(whole(round(arguments.check_float(1)?))),
    }
}

fn abs(arguments: Arguments) -> Res {
    match arguments.get(1) {
        Value::Int(int) => Ok(int.wrapping_abs().into()),
        _ => unary(arguments, f64::abs),
    }
}

fn atan(arguments: Arguments) -> Res {
    let rise = arguments.check_float(1)?;
    Ok(rise
        .atan2(
            arguments
                .optional(2, Arguments::check_float)?
                .unwrap_or(1.0),
        )
        .into())
}

fn fmod(arguments: Arguments) -> Res {
    if let (Value::Int(dividend), Value::Int(divisor)) = (arguments.get(1), arguments.get(2)) {
        arguments.ensure(divisor != 0, 2, "zero")?;
        return Ok(dividend.wrapping_rem(divisor).into());
    }
    Ok(float_remainder(arguments.check_float(1)?, arguments.check_float(2)?).into())
}

fn modf(arguments: Arguments) -> Res {
    if let integer @ Value::Int(_) = arguments.get(1) {
        return Ok(Value::pair(integer, 0.0.into()));
    }
    let number = arguments.check_float(1)?;
    let fraction = if number.is_infinite() {
        0.0
    } else {
        number - number.trunc()
    };
    Ok(Value::pair(whole(number.trunc()), fraction.into()))
}

fn log(arguments: Arguments) -> Res {
    let number = arguments.check_float(1)?;
    Ok(Value::float(
        match arguments.optional(2, Arguments::check_float)? {
            None => number.ln(),
            Some(2.0) => number.log2(),
            Some(10.0) => number.log10(),
            Some(base) => number.ln() / base.ln(),
        },
    ))
}

fn ult(arguments: Arguments) -> Res {
    Ok(((arguments.check_integer(1)? as u64) < arguments.check_integer(2)? as u64).into())
}

/// The first argument that `is_beaten` by no later one.
fn extreme(arguments: Arguments, is_beaten: impl Fn(Value, Value) -> Res<bool>) -> Res {
    arguments
        .from(2)
        .iter()
        .try_fold(arguments.check_any(1)?, |best, &other| {
            Ok(if is_beaten(best, other)? { other } else { best })
        })
}

fn frexp(arguments: Arguments) -> Res {
    let number = arguments.check_float(1)?;
    let exponent = float::binary_magnitude(number);
    Ok(Value::pair(
        float::times_power_of_two(number, -exponent).into(),
        exponent.into(),
    ))
}

fn ldexp(arguments: Arguments) -> Res {
    let (number, exponent) = (arguments.check_float(1)?, arguments.check_integer(2)?);
    Ok(float::times_power_of_two(number, (exponent as i32).into()).into())
}
