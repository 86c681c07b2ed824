//! Output that stays in memory.

use parking_lot::Mutex;
use std::io::{self, Write};
use std::sync::Arc;

/// Collects a guest's output in memory. Give a clone to
/// [`EngineBuilder::output`](crate::EngineBuilder::output).
#[derive(Clone, Debug, Default)]
pub struct CapturedOutput(Arc<Mutex<Vec<u8>>>);

impl CapturedOutput {
    /// Removes and returns what has been written so far.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock())
    }

    /// Like [`CapturedOutput::take`], as text. Invalid UTF-8 is replaced.
    pub fn take_text(&self) -> String {
        String::from_utf8_lossy(&self.take()).into_owned()
    }
}

impl Write for CapturedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
