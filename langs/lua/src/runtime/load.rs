//! From source text to a function.

use super::{Chunk, Prototype, Variable, make_room};
use crate::nodes::Root;
use crate::syntax;
use crate::value::{BYTES_PER_POLL, Function, Res, Value};
use perigord::heap::{ExternalBytes, Heap};
use perigord::{Array, Gc, Source};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

/// The first byte of a precompiled chunk.
const BINARY_MARK: u8 = 0x1B;

/// About what a chunk takes outside the heap, besides its text and its tokens.
const CHUNK_BYTES: usize = 2048;

/// About what a token takes in a syntax tree.
const TOKEN_BYTES: usize = 80;

/// A function, or the message for `load` to return.
pub type Loaded = Result<Function, Vec<u8>>;

/// Compiles a chunk whose `_ENV` is `environment`. It polls, and counts towards the heap limit.
pub fn load(source: &[u8], name: &[u8], mode: &[u8], environment: Value) -> Res<Loaded> {
    let id = syntax::chunk_id(name);
    let is_binary = source.first() == Some(&BINARY_MARK);
    let kind = if is_binary { "binary" } else { "text" };
    if !mode.contains(&kind.as_bytes()[0]) {
        let mode = String::from_utf8_lossy(mode);
        return Ok(Err(format!(
            "attempt to load a {kind} chunk (mode is '{mode}')"
        )
        .into()));
    } else if is_binary {
        return Ok(Err([&id[..], b": binary chunks are not supported"].concat()));
    }
    // The text is copied once as the source, and at most once more as literals.
    let fixed_bytes = CHUNK_BYTES + 2 * source.len() + name.len();
    make_room(fixed_bytes)?;
    let (charge, mut polled) = (ExternalBytes::new(0), Ok(()));
    let syntax = syntax::parse_while(source, &mut |tokens| {
        charge.set(fixed_bytes + tokens * TOKEN_BYTES);
        polled = perigord::poll();
        polled.is_ok()
    });
    polled?;
    let syntax = match syntax {
        Ok(syntax) => syntax,
        Err(error) => return Ok(Err(error.describe(&id))),
    };
    let chunk = Chunk {
        source: Source::new(String::from_utf8_lossy(&id), source),
        name: name.to_vec(),
        id,
        long_literals: Default::default(),
        _charge: charge,
    };
    let variable = Gc::new(Variable::default());
    let prototype = Prototype::new(Rc::new(syntax), Rc::new(chunk), Array::of([variable]));
    let function = Function::with_values(Root::of(prototype, "main chunk".into()), &[environment]);
    variable.instantiate(function.upvalue(0));
    Ok(Ok(function))
}

/// Like [`load`], for a file or else the standard input.
pub fn load_file(path: Option<&[u8]>, mode: &[u8], environment: Value) -> Res<Loaded> {
    let contents = match read_chunk(path) {
        Ok(contents) => contents,
        Err(message) => return Ok(Err(message)),
    };
    let name = path.map_or(b"=stdin".to_vec(), |path| [b"@", path].concat());
    load(
        syntax::skip_file_prefix(&contents),
        &name,
        mode,
        environment,
    )
}

/// Reads no more than shows that a file is too large to be a chunk, or to fit in the heap.
fn read_chunk(path: Option<&[u8]>) -> Result<Vec<u8>, Vec<u8>> {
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
    let mut read_all = |input: &mut dyn Read| {
        while input
            .take(BYTES_PER_POLL as u64)
            .read_to_end(&mut contents)?
            == BYTES_PER_POLL
            && contents.len() <= syntax::MAX_SOURCE_BYTES
            && Heap::current().check_room(contents.len()).is_ok()
        {}
        Ok(())
    };
    let read = match path.map(std::ffi::OsStr::from_bytes) {
        Some(path) => {
            read_all(&mut std::fs::File::open(path).map_err(|error| failure("open", error))?)
        }
        // If the run is being ended, the next poll says so.
        None => perigord::read_input(|mut input| read_all(&mut input)).unwrap_or(Ok(())),
    };
    read.map_err(|error| failure("read", error))?;
    Ok(contents)
}
