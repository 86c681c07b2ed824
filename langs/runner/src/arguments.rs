//! The syntax of the command line. The doc comments here are the text of `--help`.

use crate::quantity;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Runs programs, and compiles their hot functions and loops to machine code
#[derive(Parser)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a program
    Run(Program),
    /// Run a program, then report where its time went, and what to change
    Explain {
        /// Add every finding with its Rust source, and the history of each function and loop
        #[arg(long)]
        details: bool,

        /// Also write the report, with source, trees, IR and machine code, as one page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,

        #[command(flatten)]
        program: Program,
    },
    /// Evaluate entries one at a time
    Repl(Options),
    /// Debug a program for an editor, over the Debug Adapter Protocol on standard input and output
    Dap(Options),
}

/// Runs a program, or without one evaluates entries one at a time
#[derive(Parser)]
#[command(args_override_self = true)]
pub(crate) struct DirectArguments {
    #[command(flatten)]
    options: Options,

    /// After the run, report where its time went, and what to change
    #[arg(long, requires = "words")]
    explain: bool,

    /// Add every finding with its Rust source, and the history of each function and loop
    #[arg(long, requires = "explain")]
    details: bool,

    /// Also write that report, with source, trees, IR and machine code, as one page
    #[arg(long, value_name = "FILE", requires = "explain")]
    html: Option<PathBuf>,

    /// Debug a program for an editor, over the Debug Adapter Protocol on standard input and output
    #[arg(long, conflicts_with = "words")]
    dap: bool,

    /// The program ("-" for standard input), then its own arguments
    #[arg(trailing_var_arg = true, value_names = ["FILE", "ARGS"], num_args = 1..)]
    words: Vec<OsString>,
}

impl From<Arguments> for Command {
    fn from(arguments: Arguments) -> Command {
        arguments.command
    }
}

impl From<DirectArguments> for Command {
    fn from(arguments: DirectArguments) -> Command {
        let DirectArguments {
            options,
            explain,
            details,
            html,
            dap,
            words,
        } = arguments;
        if dap {
            return Command::Dap(options);
        } else if words.is_empty() {
            return Command::Repl(options);
        }
        let program = Program { options, words };
        match explain {
            true => Command::Explain {
                details,
                html,
                program,
            },
            false => Command::Run(program),
        }
    }
}

#[derive(Args)]
pub(crate) struct Program {
    #[command(flatten)]
    pub(crate) options: Options,

    /// The program ("-" for standard input), then its own arguments
    #[arg(required = true, trailing_var_arg = true, value_names = ["FILE", "ARGS"], num_args = 1..)]
    words: Vec<OsString>,
}

impl Program {
    /// The file is `None` for standard input.
    pub(crate) fn file_and_arguments(&self) -> (Option<&Path>, &[OsString]) {
        let (file, arguments) = self.words.split_first().expect("FILE is required");
        ((file != "-").then(|| Path::new(file)), arguments)
    }
}

#[derive(Args, Clone)]
pub(crate) struct Options {
    /// The language, if the file's extension does not say
    #[arg(long)]
    pub(crate) lang: Option<String>,

    /// Use the interpreter only
    #[arg(long)]
    pub(crate) no_jit: bool,

    /// Compile with these tiers alone
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "TIERS",
        conflicts_with = "no_jit"
    )]
    pub(crate) tiers: Vec<Tier>,

    /// Compile on the guest's thread, for repeatable runs
    #[arg(long)]
    pub(crate) sync_compile: bool,

    /// Provoke rare paths, to test a language or the compiler
    #[arg(long, value_delimiter = ',', value_name = "MODES")]
    pub(crate) stress: Vec<Stress>,

    /// The seed of the stress modes
    #[arg(long, value_name = "N")]
    pub(crate) seed: Option<u64>,

    /// Log events to standard error
    #[arg(long, value_delimiter = ',', value_name = "TOPICS")]
    pub(crate) trace: Vec<Topic>,

    /// Print counters to standard error, or write them to FILE as JSON
    #[arg(long, require_equals = true, value_name = "FILE")]
    pub(crate) stats: Option<Option<PathBuf>>,

    /// Print where the time went to standard error, or write it to FILE as folded stacks
    #[arg(
        long,
        require_equals = true,
        value_name = "FILE",
        conflicts_with = "stress"
    )]
    pub(crate) profile: Option<Option<PathBuf>>,

    /// Print which lines and functions ran to standard error, or write their counts to FILE as LCOV
    #[arg(long, require_equals = true, value_name = "FILE")]
    pub(crate) coverage: Option<Option<PathBuf>>,

    /// Write the IR after each phase, and the disassembly, to DIR
    #[arg(long, value_name = "DIR")]
    pub(crate) dump: Option<PathBuf>,

    /// End the run if its live objects need more than this, such as 256M
    #[arg(long, value_name = "SIZE", value_parser = quantity::size)]
    pub(crate) max_heap: Option<usize>,

    /// End the run after this long, such as 2s or 500ms
    #[arg(long, value_name = "TIME", value_parser = quantity::duration)]
    pub(crate) max_time: Option<Duration>,

    /// Make recursion that needs more stack than this an error, such as 16M
    #[arg(long, value_name = "SIZE", value_parser = quantity::size)]
    pub(crate) max_stack: Option<usize>,

    /// Keep no more machine code than this, such as 8M, and interpret the rest
    #[arg(long, value_name = "SIZE", value_parser = quantity::size)]
    pub(crate) max_code: Option<usize>,

    /// Build the graph of each lifted method anew at each use, to measure the cache
    #[arg(long)]
    pub(crate) no_graph_cache: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Tier {
    /// Compiles warm code in one quick pass
    First,
    /// Inlines and optimises hot code
    #[value(alias = "optimising")]
    Optimizing,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Stress {
    /// Compile almost at once
    Compile,
    /// Fail guards at seeded random points
    Deopt,
    /// Move between the tiers at seeded random points
    Tiers,
    /// Collect very often, and poison freed cells
    Gc,
    /// Interpret the lifted IR of every node in place of its native code, and compile nothing
    Lifted,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Topic {
    /// Compilations, OSR entries and bail-outs
    Compile,
    /// Deoptimisations and discarded code
    Deopt,
    /// The graph cache
    Cache,
    /// Inlining decisions
    Inline,
    /// Collections
    Gc,
}

impl Topic {
    /// The `log` target.
    pub(crate) fn target(self) -> &'static str {
        match self {
            Topic::Compile => "compile",
            Topic::Deopt => "deopt",
            Topic::Cache => "cache",
            Topic::Inline => "inline",
            Topic::Gc => "gc",
        }
    }
}
