//! Our own benchmark programs, with their sizes and results.
//!
//! Each defines `benchmark(size)` and no more; whoever runs it appends a driver. An SL program has a
//! Rust twin of the same name. The results are those of the twins and of `lua5.4`.

/// A size, and what `benchmark` returns for it.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// The argument.
    pub size: i64,
    /// The result.
    pub result: i64,
}

/// A benchmark program.
#[derive(Clone, Copy, Debug)]
pub struct Program {
    /// Its file name, without the extension.
    pub name: &'static str,
    /// Its text.
    pub source: &'static str,
    /// For SL, the same computation in Rust.
    pub twin: Option<&'static str>,
    /// Takes the baseline roughly a tenth of a second.
    pub full: Case,
    /// For tests and for the warm-up curve.
    pub small: Case,
}

macro_rules! programs {
    (@twin $name:ident sl) => {
        Some(include_str!(concat!("../benchmarks/twins/", stringify!($name), ".rs")))
    };
    (@twin $name:ident $set:ident) => {
        None
    };
    ($set:ident, $extension:ident: $($name:ident $size:literal => $result:literal, $small:literal => $small_result:literal;)*) => {
        &[$(Program {
            name: stringify!($name),
            source: include_str!(concat!(
                "../benchmarks/", stringify!($set), "/", stringify!($name), ".", stringify!($extension)
            )),
            twin: programs!(@twin $name $set),
            full: Case { size: $size, result: $result },
            small: Case { size: $small, result: $small_result },
        }),*]
    };
}

/// The SL programs.
pub const SL: &[Program] = programs! { sl, sl:
    nested_sum 8000 => 1023744080000000, 300 => 2011612500;
    primes 500000 => 41538, 8000 => 1007;
    collatz 250000 => 230631, 1500 => 1161;
    mandelbrot 700 => 14883874, 40 => 48879;
    fibonacci 35 => 9227465, 21 => 10946;
    takeuchi 10 => 11, 5 => 10;
    higher_order 6000 => 87412767311, 200 => -522640;
    shapes 100000 => 747755000000, 150 => 1121632500;
    vectors 30000000 => 300000119999998, 40000 => 533493332;
    trees 17 => 1441771, 10 => 11243;
    search_tree 700000 => 15658296, 5000 => 5767;
    strings 500000 => 50000, 10000 => 1000;
};

/// The Lua programs. They also run on Lua 5.1, for LuaJIT's sake.
pub const LUA: &[Program] = programs! { lua, lua:
    patterns 80000 => 43791962, 1000 => 547343;
    sorting 80000 => 532155989, 1000 => 635744803;
    hash_maps 1000000 => 14727558290, 10000 => 60977742;
    coroutines 500000 => 84896254167, 10000 => 33963417;
    closures 400000 => 23488230, 10000 => 562026;
    varargs 250000 => 4000000, 5000 => 80000;
    float_arrays 230 => 201315198, 25 => 795463;
    errors 1000000 => 5980002, 10000 => 59803;
};

/// Work for real Lua libraries. They need Debian's `lua-dkjson`, `lua-check`, `lua-unit` and
/// `lua-penlight`.
pub const LIBRARIES: &[Program] = programs! { libraries, lua:
    json 4000 => 56147959, 100 => 108918;
    parser 40 => 40, 1 => 1;
    linter 10 => 10, 1 => 1;
    test_runner 400 => 3600, 10 => 90;
    penlight 300 => 9530, 10 => 262;
};
