//! The machine before its instructions had caches: the files of `src`, but for that one.
#![allow(clippy::duplicate_mod)]

#[path = "."]
pub mod uncached {
    #[path = "../../src/assembler.rs"]
    mod assembler;
    #[path = "../../src/bytecode.rs"]
    mod bytecode;
    #[path = "no_caches.rs"]
    mod caches;
    #[path = "../../src/language.rs"]
    pub mod language;
    #[path = "../../src/machine.rs"]
    mod machine;
    #[path = "../../src/verifier.rs"]
    mod verifier;
}
