//! The `os` library. The only locale is "C".

use super::buffer::Buffer;
use super::io::{exit_results, reported};
use super::{flush_files, pace, table_of};
use crate::runtime::from_builtin::{index, set_index};
use crate::runtime::{Arguments, close_state, error};
use crate::table::Table;
use crate::value::{Res, Value};
use perigord::platform::files::{self, os_text};
use perigord::platform::shell::run_in_foreground;
use perigord::platform::time::{self, Calendar, Fields};
use perigord::{Termination, flush_output_quietly, terminate};

pub(super) fn open() -> Table {
    table_of(&[
        ("clock", |_| {
            Ok((time::processor_time().as_micros() as f64 / 1e6).into())
        }),
        ("date", date),
        ("difftime", difftime),
        ("execute", execute),
        ("exit", exit),
        ("getenv", getenv),
        ("remove", remove),
        ("rename", rename),
        ("setlocale", setlocale),
        ("time", time),
        ("tmpname", tmpname),
    ])
}

fn date(arguments: Arguments) -> Res {
    let format = arguments.optional_string(1)?;
    let format = format.as_deref().unwrap_or(b"%c");
    let instant = arguments
        .optional(2, Arguments::check_integer)?
        .unwrap_or_else(time::now);
    let universal = format.strip_prefix(b"!");
    let calendar = Calendar::at(instant, universal.is_some());
    let calendar =
        calendar.ok_or_else(|| error("date result cannot be represented in this installation"))?;
    let mut rest = universal.unwrap_or(format);
    if rest == b"*t" {
        let table = Table::new().into();
        return store_fields(table, calendar.fields()).map(|()| table);
    }
    let (mut output, mut expansion, mut step) = (Buffer::new(), [0; 256], 0);
    while let Some(escape) = memchr::memchr(b'%', rest) {
        output.push(&rest[..escape])?;
        let Some((text, after)) = calendar.expand(&rest[escape + 1..], &mut expansion) else {
            let written = String::from_utf8_lossy(&rest[escape..]);
            return Err(arguments.error(1, format!("invalid conversion specifier '{written}'")));
        };
        output.push(text)?;
        (rest, step) = (after, step + 1);
        pace(step)?;
    }
    output.push(rest)?;
    output.finish()
}

fn store_fields(table: Value, fields: Fields) -> Res<()> {
    for (name, value, origin) in [
        ("year", fields.year, 1900),
        ("month", fields.month, 1),
        ("day", fields.day, 0),
        ("hour", fields.hour, 0),
        ("min", fields.minute, 0),
        ("sec", fields.second, 0),
        ("yday", fields.day_of_year, 1),
        ("wday", fields.day_of_week, 1),
    ] {
        set_index(table, name.into(), Value::Int(i64::from(value) + origin))?;
    }
    fields
        .is_summer_time
        .map_or(Ok(()), |flag| set_index(table, "isdst".into(), flag.into()))
}

/// A field of a date table, counted from `origin`.
fn date_field(table: Value, name: &str, origin: i64, default: Option<i32>) -> Res<i32> {
    let complaint = |problem| error(format!("field '{name}' {problem}"));
    let value = index(table, name.into())?;
    if value.is_nil() {
        return default.ok_or_else(|| complaint("missing in date table"));
    }
    let int = value
        .to_integer()
        .ok_or_else(|| complaint("is not an integer"))?;
    int.saturating_sub(origin)
        .try_into()
        .map_err(|_| complaint("is out-of-bound"))
}

fn time(arguments: Arguments) -> Res {
    let Some(table) = arguments
        .optional(1, Arguments::check_table)?
        .map(Value::from)
    else {
        return Ok(time::now().into());
    };
    let fields = Fields {
        year: date_field(table, "year", 1900, None)?,
        month: date_field(table, "month", 1, None)?,
        day: date_field(table, "day", 0, None)?,
        hour: date_field(table, "hour", 0, Some(12))?,
        minute: date_field(table, "min", 0, Some(0))?,
        second: date_field(table, "sec", 0, Some(0))?,
        is_summer_time: Some(index(table, "isdst".into())?)
            .filter(|flag| !flag.is_nil())
            .map(Value::is_truthy),
        ..Fields::default()
    };
    let converted = Calendar::from_local(fields);
    let (instant, calendar) =
        converted.ok_or_else(|| error("time result cannot be represented in this installation"))?;
    store_fields(table, calendar.fields())?;
    Ok(instant.into())
}

fn difftime(arguments: Arguments) -> Res {
    let (later, earlier) = (arguments.check_integer(1)?, arguments.check_integer(2)?);
    Ok(Value::float(
        (i128::from(later) - i128::from(earlier)) as f64,
    ))
}

fn execute(arguments: Arguments) -> Res {
    let Some(command) = arguments.optional_string(1)? else {
        return Ok(run_in_foreground("".as_ref()).is_ok().into());
    };
    flush_output_quietly();
    Ok(reported(
        run_in_foreground(&os_text(&command)).map(exit_results),
        None,
    ))
}

fn exit(arguments: Arguments) -> Res {
    let status = match arguments.get(1) {
        Value::True => 0,
        Value::False => 1,
        _ => arguments.optional_integer(1, 0)? as i32,
    };
    if arguments.get(2).is_truthy() {
        close_state();
    }
    flush_files();
    Err(terminate(Termination::Exit(status)))
}

/// The value of an environment variable.
pub(super) fn environment_variable(name: &[u8]) -> Option<Vec<u8>> {
    std::env::var_os(os_text(name)).map(|value| value.into_encoded_bytes())
}

fn getenv(arguments: Arguments) -> Res {
    Ok(environment_variable(&arguments.check_string(1)?)
        .map(Value::string)
        .into())
}

fn remove(arguments: Arguments) -> Res {
    let path = arguments.check_string(1)?;
    let outcome = files::remove(os_text(&path));
    Ok(reported(outcome.map(|()| true), Some(path)))
}

fn rename(arguments: Arguments) -> Res {
    let (from, to) = (arguments.check_string(1)?, arguments.check_string(2)?);
    Ok(reported(
        std::fs::rename(os_text(&from), os_text(&to)).map(|()| true),
        None,
    ))
}

fn setlocale(arguments: Arguments) -> Res {
    let name = arguments.optional_string(1)?;
    arguments.check_option(
        2,
        Some("all"),
        &["all", "collate", "ctype", "monetary", "numeric", "time"],
    )?;
    let is_available = matches!(name.as_deref(), None | Some(b"" | b"C" | b"POSIX"));
    Ok(is_available.then_some("C").into())
}

fn tmpname(_: Arguments) -> Res {
    let file = tempfile::Builder::new().prefix("lua_").tempfile().ok();
    let kept = file.and_then(|file| file.keep().ok());
    let (_, path) = kept.ok_or_else(|| error("unable to generate a unique filename"))?;
    Ok(Value::string(path.into_os_string().into_encoded_bytes()))
}
