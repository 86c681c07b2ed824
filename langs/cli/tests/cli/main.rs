//! Tests of the commands, run as processes.

mod perigord;
