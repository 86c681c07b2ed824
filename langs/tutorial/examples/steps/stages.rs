//! Tiny as it stands after each step of the tutorial: the files of `src`, but for those that the
//! later steps rewrite.
#![allow(clippy::duplicate_mod)]

macro_rules! stage {
    ($name:ident: $loops:literal, $arithmetic:literal) => {
        #[path = "."]
        pub mod $name {
            #[path = $arithmetic]
            mod arithmetic;
            #[path = "plain_calls.rs"]
            mod calls;
            #[path = "../../src/language.rs"]
            pub mod language;
            #[path = $loops]
            mod loops;
            #[path = "../../src/nodes.rs"]
            mod nodes;
            #[path = "../../src/operators.rs"]
            mod operators;
            #[path = "../../src/parser.rs"]
            mod parser;
            #[path = "../../src/tools.rs"]
            mod tools;
        }
    };
}

stage!(plain: "plain_loops.rs", "plain_arithmetic.rs");
stage!(with_loops: "../../src/loops.rs", "plain_arithmetic.rs");
stage!(specialized: "../../src/loops.rs", "../../src/arithmetic.rs");
