//! `load`, `loadfile` and `dofile`.

use crate::runtime::{Arguments, call, call_yieldable, default_environment};
use crate::runtime::{error, protect, throw};
use crate::translate::{self, Loaded};
use crate::value::{Function, HasResults, Res, Str, Value};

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
    Ok((mode, environment.unwrap_or_else(default_environment)))
}

pub fn load(arguments: Arguments) -> Res {
    let name = arguments.optional_string(2)?;
    let (mode, environment) = mode_and_environment(arguments, 3)?;
    if let Some(source) = arguments.get(1).to_str() {
        return Ok(results(translate::load(
            &source,
            &name.unwrap_or(source),
            &mode,
            environment,
        )?));
    }
    let reader = arguments.check_function(1)?;
    let name = name.as_deref().unwrap_or(b"=(load)");
    let load = || {
        translate::load_pieces(
            Default::default(),
            Some(&mut || read_piece(reader)),
            name,
            &mode,
            environment,
        )
    };
    Ok(protect(None, load)?.map_or_else(|error| Value::pair(Value::Nil, error), results))
}

fn read_piece(reader: Function) -> Res<Option<Str>> {
    let piece = call(reader.into(), &[])?.first();
    match piece.to_str() {
        None if !piece.is_nil() => Err(error("reader function must return a string")),
        text => Ok(text.filter(|text| !text.is_empty())),
    }
}

pub fn loadfile(arguments: Arguments) -> Res {
    let path = arguments.optional_string(1)?;
    let (mode, environment) = mode_and_environment(arguments, 2)?;
    Ok(results(translate::load_file(
        path.as_deref(),
        &mode,
        environment,
    )?))
}

pub fn dofile(arguments: Arguments) -> Res {
    let path = arguments.optional_string(1)?;
    let chunk = translate::load_file(path.as_deref(), b"bt", default_environment())?;
    call_yieldable(&[chunk
        .map_err(|message| throw(Value::string(message)))?
        .into()])
}
