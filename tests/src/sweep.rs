//! Lua programs that look for slow spots: the sweep, and the cliffs.
//!
//! The sweep has an entry for each function of the standard library and each construct of the
//! language. In its files an entry starts with a line such as `--- string.rep: 4 x 900000, 100000 x 150`,
//! which gives a `size` and a number of `rounds` for each case. The rounds take `lua5.4` about 60 ms. An
//! entry in which nothing can grow has one case. Its code adds its results to `sum`, which is printed.
//!
//! A cliff is a whole program that once took many times what `lua5.4` takes.

const PRELUDE: &str = include_str!("../benchmarks/sweep/prelude.lua");

const FILES: [&str; 8] = [
    include_str!("../benchmarks/sweep/base.lua"),
    include_str!("../benchmarks/sweep/coroutine.lua"),
    include_str!("../benchmarks/sweep/debug.lua"),
    include_str!("../benchmarks/sweep/language.lua"),
    include_str!("../benchmarks/sweep/math.lua"),
    include_str!("../benchmarks/sweep/string.lua"),
    include_str!("../benchmarks/sweep/system.lua"),
    include_str!("../benchmarks/sweep/table.lua"),
];

/// How much an entry does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// The length of its strings, lists or stacks, or the magnitude of its numbers.
    pub size: u64,
    /// How often it repeats its work.
    pub rounds: u64,
}

/// One function or construct.
#[derive(Clone, Debug)]
pub struct Entry {
    /// A function's full name or the name of a construct, and perhaps `/` and a variant.
    pub name: &'static str,
    /// The small case, and then the large one if there is one.
    pub loads: Vec<Load>,
    code: &'static str,
}

impl Entry {
    fn parse(text: &'static str) -> Option<Entry> {
        let (heading, code) = text.split_once('\n')?;
        let (name, loads) = heading.trim_end().split_once(": ")?;
        let load = |text: &str| {
            let (size, rounds) = text.split_once(" x ")?;
            Some(Load {
                size: size.parse().ok()?,
                rounds: rounds.parse().ok()?,
            })
        };
        let loads = loads.split(", ").map(load).collect::<Option<_>>()?;
        Some(Entry { name, loads, code })
    }

    /// A whole program that runs it.
    pub fn program(&self, Load { size, rounds }: Load) -> String {
        let code = self.code;
        format!("local size, rounds = {size}, {rounds}\n{PRELUDE}\n{code}print('\\n' .. sum)\n")
    }
}

/// The entries of the sweep. Panics if a heading is malformed.
pub fn entries() -> Vec<Entry> {
    let texts = FILES.iter().flat_map(|file| file.split("--- ").skip(1));
    let parse = |text| Entry::parse(text).unwrap_or_else(|| panic!("bad heading: --- {text}"));
    texts.map(parse).collect()
}

/// A program that was once slow.
#[derive(Clone, Copy, Debug)]
pub struct Cliff {
    /// Its file name, without the extension.
    pub name: &'static str,
    /// Its text.
    pub source: &'static str,
    /// If there are any, it runs once with each as its argument.
    pub modes: &'static [&'static str],
}

macro_rules! cliffs {
    ($($name:ident $($mode:literal)*,)*) => {
        &[$(Cliff {
            name: stringify!($name),
            source: include_str!(concat!("../benchmarks/cliffs/", stringify!($name), ".lua")),
            modes: &[$($mode),*],
        }),*]
    };
}

/// The cliffs.
pub const CLIFFS: &[Cliff] = cliffs! {
    big_source_memory "nums" "records" "funcs" "chunks",
    coroutine_error_cost,
    gc_step_per_frame,
    getlocal_cost,
    goto_many_labels,
    huge_function,
    load_fresh_fields,
    new_arms_gradually,
    vararg_recursion_cost,
    weak_cache_churn,
};
