//! Reading the program.

use crate::diagnostics::CommandError;
use perigord::Source;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The largest program. It also ends the reading of a stream that has no end.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

pub(crate) fn read_file(path: &Path) -> Result<Source, CommandError> {
    let bytes = File::open(path).and_then(|file| match file.metadata()?.len() {
        0..=MAX_SOURCE_BYTES => read_all(file),
        _ => Err(too_large()),
    });
    into_source(&path.to_string_lossy(), bytes).inspect(|source| source.set_path(path))
}

pub(crate) fn read_standard_input() -> Result<Source, CommandError> {
    into_source("stdin", read_all(io::stdin().lock()))
}

fn into_source(name: &str, bytes: io::Result<Vec<u8>>) -> Result<Source, CommandError> {
    let bytes =
        bytes.map_err(|error| CommandError::File(format!("cannot read {name}: {error}")))?;
    Ok(Source::new(name, bytes))
}

fn read_all(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match reader.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        0..=MAX_SOURCE_BYTES => Ok(bytes),
        _ => Err(too_large()),
    }
}

fn too_large() -> io::Error {
    let limit = MAX_SOURCE_BYTES >> 20;
    io::Error::other(format!("a program may have at most {limit} MiB"))
}
