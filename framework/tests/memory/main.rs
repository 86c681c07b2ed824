//! The heap, stacks and coroutines, without a language on top.

mod cells;
mod chunks;
mod coroutines;
mod generations;
mod held;
mod increments;
mod model;
mod policy;
mod quarantine;
mod shapes;
mod stacks;
mod support;
mod weak;
