//! `perigord-lox`, which stands in for the book's `clox`.

fn main() -> std::process::ExitCode {
    perigord_runner::Runner::new("perigord-lox", env!("CARGO_PKG_VERSION"))
        .language::<perigord_lox::Lox>()
        .without_subcommands()
        .main()
}
