//! Tests of the commands, run as processes.

mod lua;
mod perigord;
