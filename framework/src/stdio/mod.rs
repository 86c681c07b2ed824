//! The guest's standard input and output: those of the process, or what the host gave the engine.

mod buffer;
mod captured;
mod input;
mod output;
mod standard_input;
mod standard_output;

pub use buffer::OutputBuffer;
pub use captured::CapturedOutput;
pub use input::{read_buffered_input, read_input, seek_input, set_input_read_ahead};
pub use output::{flush_output, flush_output_quietly, with_output, write_output};
pub use standard_input::StandardInput;

pub(crate) use input::Input;
pub(crate) use output::Output;
