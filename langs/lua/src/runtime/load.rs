//! From source text to a function.

use super::{Chunk, Prototype, Variable};
use crate::nodes::Root;
use crate::syntax;
use crate::value::{Function, Value};
use perigord::{Array, Gc, Source};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

/// The first byte of a precompiled chunk.
const BINARY_MARK: u8 = 0x1B;

/// Compiles a chunk whose `_ENV` is `environment`, or gives the message for `load` to return.
pub fn load(
    source: &[u8],
    name: &[u8],
    mode: &[u8],
    environment: Value,
) -> Result<Function, Vec<u8>> {
    let id = syntax::chunk_id(name);
    let is_binary = source.first() == Some(&BINARY_MARK);
    let kind = if is_binary { "binary" } else { "text" };
    if !mode.contains(&kind.as_bytes()[0]) {
        let mode = String::from_utf8_lossy(mode);
        return Err(format!("attempt to load a {kind} chunk (mode is '{mode}')").into());
    } else if is_binary {
        return Err([&id[..], b": binary chunks are not supported"].concat());
    }
    let syntax = syntax::parse(source).map_err(|error| error.describe(&id))?;
    let chunk = Chunk {
        source: Source::new(String::from_utf8_lossy(&id), source),
        name: name.to_vec(),
        id,
        long_literals: Default::default(),
    };
    let variable = Gc::new(Variable::default());
    let prototype = Prototype::new(Rc::new(syntax), Rc::new(chunk), Array::of([variable]));
    let function = Function::with_values(Root::of(prototype, "main chunk".into()), &[environment]);
    variable.instantiate(function.upvalue(0));
    Ok(function)
}

/// Like [`load`], for a file or else the standard input.
pub fn load_file(
    path: Option<&[u8]>,
    mode: &[u8],
    environment: Value,
) -> Result<Function, Vec<u8>> {
    let shown = path.unwrap_or(b"stdin");
    let failure = |action: &str, error: std::io::Error| {
        let reason = error.to_string();
        let reason = reason.split(" (os error").next().unwrap_or_default();
        [
            b"cannot ",
            action.as_bytes(),
            b" ",
            shown,
            b": ",
            reason.as_bytes(),
        ]
        .concat()
    };
    let mut contents = Vec::new();
    let read = match path.map(std::ffi::OsStr::from_bytes) {
        Some(path) => {
            let mut file = std::fs::File::open(path).map_err(|error| failure("open", error))?;
            file.read_to_end(&mut contents)
        }
        // If the run is being ended, the next poll says so.
        None => perigord::read_input(|input| input.read_to_end(&mut contents)).unwrap_or(Ok(0)),
    };
    read.map_err(|error| failure("read", error))?;
    let name = [if path.is_some() { b"@" } else { b"=" }, shown].concat();
    load(
        syntax::skip_file_prefix(&contents),
        &name,
        mode,
        environment,
    )
}
