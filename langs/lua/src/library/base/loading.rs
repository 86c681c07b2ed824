//! `load`, `loadfile` and `dofile`.

use crate::library::buffer::Buffer;
use crate::runtime::{self, Arguments, Loaded, call, call_yieldable, error, lua, protect, throw};
use crate::value::{Function, Res, Str, Value};

fn results(loaded: Loaded) -> Value {
    loaded.map_or_else(
        |message| Value::pair(Value::Nil, Value::string(message)),
        Value::Function,
    )
}

fn mode_and_environment(arguments: Arguments, position: usize) -> Res<(Str, Value)> {
    let mode = arguments
        .optional_string(position)?
        .unwrap_or_else(|| Str::new("bt"));
    let environment = arguments.from(position + 1).first().copied();
    Ok((mode, environment.unwrap_or(lua().globals.into())))
}

pub fn load(arguments: Arguments) -> Res {
    let name = arguments.optional_string(2)?;
    let (mode, environment) = mode_and_environment(arguments, 3)?;
    if let Some(source) = arguments.get(1).to_str() {
        return Ok(results(runtime::load(
            &source,
            &name.unwrap_or(source),
            &mode,
            environment,
        )?));
    }
    let reader = arguments.check_function(1)?;
    Ok(match protect(None, || read_all(reader))? {
        Ok(source) => {
            let name = name.as_deref().unwrap_or(b"=(load)");
            results(runtime::load(&source, name, &mode, environment)?)
        }
        Err(error) => Value::pair(Value::Nil, error),
    })
}

fn read_all(reader: Function) -> Res<Buffer> {
    let mut source = Buffer::new();
    loop {
        let piece = call(reader.into(), &[])?.first();
        match piece.to_str() {
            Some(text) if !text.is_empty() => source.push(&text)?,
            None if !piece.is_nil() => return Err(error("reader function must return a string")),
            _ => return Ok(source),
        }
    }
}

pub fn loadfile(arguments: Arguments) -> Res {
    let path = arguments.optional_string(1)?;
    let (mode, environment) = mode_and_environment(arguments, 2)?;
    Ok(results(runtime::load_file(
        path.as_deref(),
        &mode,
        environment,
    )?))
}

pub fn dofile(arguments: Arguments) -> Res {
    let path = arguments.optional_string(1)?;
    let chunk = runtime::load_file(path.as_deref(), b"bt", lua().globals.into())?;
    call_yieldable(&[chunk
        .map_err(|message| throw(Value::string(message)))?
        .into()])
}
