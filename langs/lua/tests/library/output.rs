//! What a host's writer is given, and when.

use perigord_lua::embed::{Error, Lua, Termination};
use perigord_osr::Jit;
use std::cell::{OnceCell, RefCell};
use std::io::{self, Write};
use std::rc::Rc;
use std::time::Duration;

/// A writer that calls a function with each piece.
struct Calling<F>(F);

impl<F: FnMut(&[u8])> Write for Calling<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The pieces in which the output of `code` arrives, each ended by `|`. `host()` adds a `*`.
fn pieces(code: &str) -> String {
    let pieces = Rc::new(RefCell::new(Vec::new()));
    let (written, called) = (pieces.clone(), pieces.clone());
    let record = move |bytes: &[u8]| written.borrow_mut().extend([bytes, b"|"].concat());
    let lua = Lua::builder().output(Calling(record)).build();
    let host =
        lua.create_function(move |_, ()| called.borrow_mut().write(b"*").map_err(Error::external));
    lua.globals().set("host", host.unwrap()).unwrap();
    lua.load(code).exec().unwrap();
    String::from_utf8(pieces.take()).unwrap()
}

#[test]
fn print_flushes_each_line_and_setvbuf_holds() {
    assert_eq!(pieces("print(1, 'a') print(2.5)"), "1\ta\n|2.5\n|");
    let object = "setmetatable({}, {__tostring = function() return 'b' end})";
    let unbuffered = format!("io.stdout:setvbuf 'no' io.write(1) io.write(2) print('a', {object})");
    assert_eq!(pieces(&unbuffered), "1|2|a|\tb|\n|");
    let by_line = "io.stdout:setvbuf 'line' io.write 'a\\n' io.write 'b\\n'";
    assert_eq!(pieces(by_line), "a\n|b\n|");
}

#[test]
fn output_is_flushed_before_the_host_is_called() {
    assert_eq!(pieces("io.write 'a' host() io.write 'b'"), "a|*b|");
}

#[test]
fn output_reaches_the_writer_while_compiled_code_spins() {
    let handle = Rc::new(OnceCell::<perigord::InterruptHandle>::new());
    let seen = handle.clone();
    let lua = Lua::builder()
        .compiler(Jit::new().synchronous(true))
        .output(Calling(move |_: &[u8]| seen.get().unwrap().interrupt()))
        .max_time(Duration::from_secs(60))
        .build();
    handle.get_or_init(|| lua.interrupt_handle());
    let code =
        "local function spin(n) for _ = 1, n do end end spin(1e5) io.write 'x' spin(math.huge)";
    let outcome = lua.load(code).exec();
    assert!(
        matches!(outcome, Err(Error::Terminated(Termination::Interrupted))),
        "{outcome:?}"
    );
    assert_eq!(crate::ran_compiled_code(&lua), Jit::has_backend());
}

#[test]
fn the_host_hears_of_a_loss_that_the_program_did_not_see() {
    let lua = Lua::builder().output(io::Cursor::new([0; 0])).build();
    let seen = "io.write 'x' return (io.flush())";
    assert!(!lua.load(seen).eval::<bool>().unwrap());
    let outcome = lua.load("print 'x' went_on = true").exec();
    assert!(
        matches!(
            outcome,
            Err(Error::Terminated(Termination::OutputFailed(_)))
        ),
        "{outcome:?}"
    );
    assert!(lua.globals().get::<bool>("went_on").unwrap());
}
