//! The `perigord` command.

fn main() {}
