//! Lists, maps, classes and prototypes, natively and in compiled code.

mod classes;
mod language;
mod lists;
mod maps;
mod prototypes;
