//! Tests of the commands, run as processes.

mod answers;
mod child;
mod coverage;
mod dap;
mod explain;
mod folder;
mod input;
mod lox;
mod lua;
mod memory;
mod modes;
mod out_of_memory;
mod output;
mod page;
mod perigord;
mod reports;
mod shell;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod terminal;
