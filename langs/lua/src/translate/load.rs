//! From source text to a function.

use super::probes::translate_if_probed;
use super::translate;
use crate::state::{Chunk, Prototype, Root, make_room, out_of_memory};
use crate::syntax;
use crate::value::{BYTES_PER_POLL, Function, Res, Str, Upvalue, Value};
use perigord::heap::{ExternalBytes, Heap};
use perigord::platform::files::{describe_error, os_text};
use perigord::{Array, Gc, flush_output_quietly, read_input};
use perigord_runtime::variable::Declaration;
use std::borrow::Cow;
use std::io::{self, Read};

/// The first byte of a precompiled chunk.
const BINARY_MARK: u8 = 0x1B;

/// About what a chunk takes outside the heap, besides its text and its syntax tree.
const CHUNK_BYTES: usize = 384;

/// At most about what a token takes as nodes, while its function is translated.
const NODE_BYTES: usize = 320;

/// While a long literal with escapes is scanned, its text may exist this many times over: in the
/// source, in a buffer that doubles, and as a symbol.
const LITERAL_COPIES: usize = 4;

/// A function, or the message for `load` to return.
pub type Loaded = Result<Function, Vec<u8>>;

/// Gives the next piece of a chunk, or `None` at its end.
pub type Reader<'a> = &'a mut dyn FnMut() -> Res<Option<Str>>;

/// The parser's input, which polls and counts towards the heap limit.
struct Loading<'a> {
    /// `None` once there is no more to read.
    reader: Option<Reader<'a>>,
    /// What `charge` stands at.
    bytes: usize,
    charge: ExternalBytes,
    /// An error that has stopped the parser, and is on its way out.
    outcome: Res<()>,
}

impl Loading<'_> {
    fn charge(&mut self, bytes: usize) {
        self.bytes = bytes;
        self.charge.set(CHUNK_BYTES + bytes);
    }

    fn append_next_piece(&mut self, text: &mut Cow<[u8]>) -> Res<bool> {
        let Some(reader) = self.reader.take() else {
            return Ok(false);
        };
        let Some(piece) = reader()? else {
            return Ok(false);
        };
        make_room(2 * piece.len())?;
        self.charge(self.bytes + piece.len());
        let text = text.to_mut();
        if text.capacity() - text.len() < piece.len() {
            let capacity = (text.len() + piece.len()).max(2 * text.len());
            make_working_room(LITERAL_COPIES * capacity)?;
            text.reserve_exact(capacity - text.len());
        }
        text.extend_from_slice(&piece);
        self.reader = Some(reader);
        Ok(true)
    }
}

impl syntax::Input for Loading<'_> {
    fn read_more(&mut self, text: &mut Cow<[u8]>) -> bool {
        let has_grown = self.outcome.and_then(|()| self.append_next_piece(text));
        self.outcome = has_grown.map(drop);
        has_grown.unwrap_or(false)
    }

    fn may_go_on(&mut self, bytes: usize) -> bool {
        self.charge(bytes);
        self.outcome = self.outcome.and_then(|()| perigord::poll());
        self.outcome.is_ok()
    }
}

/// Throws unless the process has so many bytes to spare. It may collect.
fn make_working_room(bytes: usize) -> Res<()> {
    let room = Heap::current().make_working_room(bytes);
    room.map_err(|_| out_of_memory())
}

/// Compiles a chunk whose `_ENV` is `environment`. It polls, and counts towards the heap limit.
pub fn load(source: &[u8], name: &[u8], mode: &[u8], environment: Value) -> Res<Loaded> {
    load_pieces(source.into(), None, name, mode, environment)
}

/// Like [`load`], for a chunk that goes on with what `reader` gives. That is asked for no more than
/// it takes to reach the end or the first error.
pub fn load_pieces(
    mut text: Cow<[u8]>,
    reader: Option<Reader>,
    name: &[u8],
    mode: &[u8],
    environment: Value,
) -> Res<Loaded> {
    let mut input = Loading {
        reader,
        bytes: 0,
        charge: ExternalBytes::new(0),
        outcome: Ok(()),
    };
    input.append_next_piece(&mut text)?;
    let is_binary = text.first() == Some(&BINARY_MARK);
    let kind = if is_binary { "binary" } else { "text" };
    if !mode.contains(&kind.as_bytes()[0]) {
        let mode = String::from_utf8_lossy(mode);
        return Ok(Err(format!(
            "attempt to load a {kind} chunk (mode is '{mode}')"
        )
        .into()));
    } else if is_binary {
        return Ok(Err([
            &syntax::chunk_id(name)[..],
            b": binary chunks are not supported",
        ]
        .concat()));
    }
    make_room(CHUNK_BYTES + name.len() + 2 * text.len())?;
    make_working_room(LITERAL_COPIES * text.len())?;
    let id = String::from_utf8(syntax::chunk_id(name));
    let id = id.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    let tree = syntax::parse_from(id, text, &mut input);
    input.outcome?;
    let tree = match tree {
        Ok(tree) => tree,
        Err(error) => return Ok(Err(error.describe(&syntax::chunk_id(name)))),
    };
    if let [b'@', path @ ..] = name {
        tree.source.set_path(&*os_text(path));
    }
    input.charge(tree.bytes());
    // A function is translated at its first call, and that cannot fail.
    make_working_room(tree.largest_function as usize * NODE_BYTES)?;
    let chunk = Chunk::new(tree, name, translate, input.charge);
    let environment = Gc::new(Upvalue::new(environment));
    let variable = Declaration::of_cell(environment);
    let prototype = Prototype::new(chunk, chunk.tree.main, Array::of([variable]));
    let target = Root::of(prototype, "main chunk".into());
    translate_if_probed(&target);
    Ok(Ok(Function::close_over(target, 1, |_| environment)))
}

/// Like [`load`], for a file or else the standard input.
pub fn load_file(path: Option<&[u8]>, mode: &[u8], environment: Value) -> Res<Loaded> {
    let failure = |action: &str, error: io::Error| {
        let (shown, (reason, _)) = (path.unwrap_or(b"stdin"), describe_error(&error));
        let parts = [
            b"cannot ",
            action.as_bytes(),
            b" ",
            shown,
            b": ",
            reason.as_bytes(),
        ];
        Ok(Err(parts.concat()))
    };
    flush_output_quietly();
    let contents = match path.map(|path| std::fs::File::open(os_text(path))) {
        Some(Ok(mut file)) => {
            let size = file.metadata().map_or(0, |it| it.len());
            read_chunk(&mut file, size)
        }
        Some(Err(error)) => return failure("open", error),
        None => read_input(|mut input| read_chunk(&mut input, 0))?,
    };
    let name = path.map_or(b"=stdin".to_vec(), |path| [b"@", path].concat());
    match contents {
        Ok(mut contents) => {
            contents.drain(..contents.len() - syntax::skip_file_prefix(&contents).len());
            load_pieces(contents.into(), None, &name, mode, environment)
        }
        Err(error) if error.kind() == io::ErrorKind::OutOfMemory => Err(out_of_memory()),
        Err(error) => failure("read", error),
    }
}

/// Reads no more than shows that a file is too large to be a chunk, or to fit in the heap.
fn read_chunk(input: &mut dyn Read, expected_bytes: u64) -> io::Result<Vec<u8>> {
    let mut contents = Vec::with_capacity(expected_bytes.min(BYTES_PER_POLL as u64) as usize);
    while input
        .take(BYTES_PER_POLL as u64)
        .read_to_end(&mut contents)?
        == BYTES_PER_POLL
        && contents.len() <= syntax::MAX_SOURCE_BYTES
    {
        let room = Heap::current().check_room(contents.len());
        room.map_err(|_| io::ErrorKind::OutOfMemory)?;
    }
    Ok(contents)
}
