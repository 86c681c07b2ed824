//! Real programs: other people's Lua programs, measured as whole processes from a cold start.
//!
//! Invariant: a run is counted only if it printed exactly what `lua5.4` printed for the same row.
//! `launch` gives every process but that reference run the protocol that checks it. The only
//! allowances are LuaJIT's, on the rows that name one (see `luajit_output`).

pub(crate) mod breakdown;
pub(crate) mod launch;
mod luajit_output;
pub(crate) mod report;
pub(crate) mod table;
