//! The heap, stacks and coroutines, without a language on top.

mod cells;
mod coroutines;
mod generations;
mod held;
mod model;
mod policy;
mod shapes;
mod stacks;
mod support;
mod weak;
