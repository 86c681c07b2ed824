//! Tests of the commands, run as processes.

mod folder;
mod lua;
mod perigord;
mod reports;
