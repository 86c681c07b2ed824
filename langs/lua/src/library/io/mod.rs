//! The `io` library and the methods of files.

mod handle;
mod read;

pub(super) use handle::OpenFiles;
pub use handle::flush_files;

use super::buffer::Buffer;
use super::table_of;
use crate::library::library_state;
use crate::runtime::{Arguments, RegistryEntry, error};
use crate::state::lua;
use crate::stream::{Buffering, Mode, Stream};
use crate::table::Table;
use crate::text::number;
use crate::value::{Function, HasResults, Res, Str, Value};
use handle::{Device, File};
use perigord::platform::files::describe_error;
use perigord::platform::shell::fatal_signal;
use std::io::{self, SeekFrom};
use std::process::ExitStatus;

/// The most formats that `lines` takes.
const MAX_LINE_FORMATS: usize = 250;

/// Beyond this, copying a string costs more than a write of its own.
const MAX_GATHERED_BYTES: usize = 512;

pub(super) fn open() -> Table {
    let methods = table_of(&[
        ("close", |arguments| {
            File::from_argument(arguments, 1)?.close()
        }),
        ("flush", |arguments| {
            flush(File::from_argument(arguments, 1)?)
        }),
        ("lines", |arguments| {
            line_iterator(File::from_argument(arguments, 1)?, arguments, false)
        }),
        ("read", |arguments| {
            read::read(File::from_argument(arguments, 1)?, arguments, 2)
        }),
        ("seek", seek),
        ("setvbuf", setvbuf),
        ("write", |arguments| {
            write(File::from_argument(arguments, 1)?, arguments, 2)
        }),
    ]);
    let metatable = table_of(&[
        ("__close", close_quietly),
        ("__gc", close_quietly),
        ("__tostring", describe),
    ]);
    super::names::name_all(methods, &["file:"]);
    library_state().file_finalizer.set(metatable.field("__gc"));
    metatable.set_field("__index", methods);
    metatable.set_field("__name", handle::TYPE_NAME);
    lua().registry.set_field(handle::TYPE_NAME, metatable);
    let library = table_of(&[
        ("close", close),
        ("flush", |_| flush(default_output()?)),
        ("input", |arguments| {
            redirect(arguments, &library_state().default_input, Mode::READ)
        }),
        ("lines", lines),
        ("open", open_file),
        ("output", |arguments| {
            redirect(arguments, &library_state().default_output, Mode::WRITE)
        }),
        ("popen", popen),
        ("read", |arguments| {
            read::read(default_input()?, arguments, 1)
        }),
        ("tmpfile", |_| {
            Ok(reported(Stream::temporary().map(File::of_stream), None))
        }),
        ("type", kind),
        ("write", |arguments| write(default_output()?, arguments, 1)),
    ]);
    library.set_field("stdin", File::new(Device::Input));
    library.set_field("stdout", File::new(Device::Output));
    library.set_field("stderr", File::new(Device::Error));
    library_state()
        .default_input
        .create("_IO_input", library.field("stdin"));
    library_state()
        .default_output
        .create("_IO_output", library.field("stdout"));
    library
}

/// The result, or else `nil`, a message that may start with a path, and an error number.
pub(super) fn reported(outcome: io::Result<impl Into<Value>>, path: Option<Str>) -> Value {
    let (message, code) = match outcome {
        Ok(result) => return result.into(),
        Err(failure) => describe_error(&failure),
    };
    let prefix = path.map_or(Vec::new(), |path| [&path[..], b": "].concat());
    let message = Value::string([&prefix, message.as_bytes()].concat());
    Value::many(&[Value::Nil, message, Value::Int(code.into())])
}

/// The three results that tell how a process ended.
pub(super) fn exit_results(status: ExitStatus) -> Value {
    let (cause, code) = match fatal_signal(status) {
        Some(signal) => ("signal", signal),
        None => ("exit", status.code().unwrap_or(-1)),
    };
    Value::many(&[
        status.success().then_some(true).into(),
        cause.into(),
        Value::Int(code.into()),
    ])
}

fn default_file(file: Value, direction: &str) -> Res<File> {
    let open = File::from_value(file).filter(File::is_open);
    open.ok_or_else(|| error(format!("default {direction} file is closed")))
}

fn default_input() -> Res<File> {
    default_file(library_state().default_input.get(), "input")
}

fn default_output() -> Res<File> {
    default_file(library_state().default_output.get(), "output")
}

fn open_file(arguments: Arguments) -> Res {
    let path = arguments.check_string(1)?;
    let mode = arguments
        .optional_string(2)?
        .map_or(Some(Mode::READ), |text| Mode::parse(&text));
    let mode = mode.ok_or_else(|| arguments.error(2, "invalid mode"))?;
    Ok(reported(File::open(&path, mode), Some(path)))
}

fn open_or_fail(path: Str, mode: Mode) -> Res<File> {
    File::open(&path, mode).map_err(|failure| {
        let (reason, _) = describe_error(&failure);
        error(
            [
                b"cannot open file '",
                &path[..],
                b"' (",
                reason.as_bytes(),
                b")",
            ]
            .concat(),
        )
    })
}

fn popen(arguments: Arguments) -> Res {
    let command = arguments.check_string(1)?;
    let is_writable = match arguments.optional_string(2)?.as_deref() {
        None | Some(b"r") => false,
        Some(b"w") => true,
        Some(_) => return Err(arguments.error(2, "invalid mode")),
    };
    flush_files();
    Ok(reported(
        Stream::spawn(&command, is_writable).map(File::of_stream),
        Some(command),
    ))
}

/// `io.input` and `io.output`.
fn redirect(arguments: Arguments, default: &RegistryEntry, mode: Mode) -> Res {
    if let Some(path) = arguments.get(1).to_str() {
        default.set(open_or_fail(path, mode)?.into());
    } else if let Some(file) = arguments.optional(1, File::from_argument)? {
        default.set(file.into());
    }
    Ok(default.get())
}

fn close(arguments: Arguments) -> Res {
    if arguments.count() > 0 {
        return File::from_argument(arguments, 1)?.close();
    }
    let default = [Value::Nil, library_state().default_output.get()];
    File::from_argument(Arguments::new(&default), 1)?.close()
}

fn close_quietly(arguments: Arguments) -> Res {
    let file = File::from_argument_even_closed(arguments, 1)?;
    if file.is_open() {
        file.close()?;
    }
    Ok(Value::Nothing)
}

fn describe(arguments: Arguments) -> Res {
    let file = File::from_argument_even_closed(arguments, 1)?;
    Ok(match Value::from(file).address() {
        Some(address) if file.is_open() => Value::string(format!("file ({address:#x})")),
        _ => "file (closed)".into(),
    })
}

fn kind(arguments: Arguments) -> Res {
    let file = File::from_value(arguments.check_any(1)?);
    Ok(file
        .map(|file| {
            if file.is_open() {
                "file"
            } else {
                "closed file"
            }
        })
        .into())
}

fn flush(file: File) -> Res {
    Ok(reported(file.flush()?.map(|()| true), None))
}

/// Numbers and short strings are gathered, because each write to the standard output takes a lock.
fn write(file: File, arguments: Arguments, first: usize) -> Res {
    let (mut gathered, mut outcome) = (Buffer::new(), Ok(()));
    let mut pass_on = |bytes: &[u8]| {
        if outcome.is_ok() && !bytes.is_empty() {
            outcome = file.write(bytes)?;
        }
        Ok(())
    };
    for position in first..=arguments.count() {
        match arguments.get(position) {
            Value::Str(text) if gathered.len() + text.len() <= MAX_GATHERED_BYTES => {
                gathered.push(&text)?
            }
            Value::Int(int) => number::write_integer(gathered.with_room_for_number()?, int),
            Value::Float(float) => {
                number::write_bare_float(gathered.with_room_for_number()?, float.get())
            }
            other => {
                pass_on(&gathered)?;
                gathered.with_room(0)?.clear();
                match other {
                    Value::Str(text) => pass_on(&text)?,
                    _ => return Err(arguments.type_error(position, "string")),
                }
            }
        }
    }
    pass_on(&gathered)?;
    Ok(reported(outcome.map(|()| file), None))
}

fn seek(arguments: Arguments) -> Res {
    let file = File::from_argument(arguments, 1)?;
    let origin = arguments.check_option(2, Some("cur"), &["set", "cur", "end"])?;
    let offset = arguments.optional_integer(3, 0)?;
    let target = match origin {
        "set" => SeekFrom::Start(offset as u64),
        "cur" => SeekFrom::Current(offset),
        _ => SeekFrom::End(offset),
    };
    Ok(reported(
        file.seek(target)?.map(|position| position as i64),
        None,
    ))
}

fn setvbuf(arguments: Arguments) -> Res {
    let file = File::from_argument(arguments, 1)?;
    let buffering = match arguments.check_option(2, None, &["no", "full", "line"])? {
        "no" => Buffering::None,
        "line" => Buffering::Line,
        _ => Buffering::Full,
    };
    arguments.optional_integer(3, 0)?;
    file.set_buffering(buffering);
    flush(file)
}

fn lines(arguments: Arguments) -> Res {
    let Some(path) = arguments.optional_string(1)? else {
        let default = [Value::Nil, library_state().default_input.get()];
        let file = File::from_argument(Arguments::new(&default), 1)?;
        return line_iterator(file, arguments, false);
    };
    let file = open_or_fail(path, Mode::READ)?;
    Ok(Value::many(&[
        line_iterator(file, arguments, true)?,
        Value::Nil,
        Value::Nil,
        file.into(),
    ]))
}

/// The iterator keeps the file, whether to close it, and the arguments of `file:read`.
fn line_iterator(file: File, arguments: Arguments, closes: bool) -> Res {
    let formats = arguments.from(2);
    arguments.ensure(
        formats.len() <= MAX_LINE_FORMATS,
        MAX_LINE_FORMATS + 2,
        "too many arguments",
    )?;
    let state = [
        file.into(),
        closes.into(),
        Table::from_values(formats).into(),
        Value::Int(formats.len() as i64),
    ];
    Ok(super::names::named(Function::closure(next_line, &state), "io.lines").into())
}

fn next_line(arguments: Arguments) -> Res {
    let [file, closes, formats, count] = [0, 1, 2, 3].map(|index| arguments.upvalue(index).get());
    let (Some(file), Value::Table(formats), Value::Int(count @ 0..=250)) =
        (File::from_value(file), formats, count)
    else {
        return Err(error("the state of a 'lines' iterator was changed"));
    };
    if !file.is_open() {
        return Err(error("file is already closed"));
    }
    let call = super::results_from(count as u64 + 1, "too many arguments", |index| {
        Ok(formats.get_int(index as i64))
    })?;
    let results = read::read_formats(file, Arguments::new(call.results()), 1)?;
    let results = results.map_err(|failure| error(describe_error(&failure).0))?;
    if results.first().is_truthy() {
        return Ok(results);
    }
    if closes.is_truthy() {
        file.close()?;
    }
    Ok(Value::Nothing)
}
