//! The `tiny` command.

fn main() -> std::process::ExitCode {
    perigord_runner::Runner::new("tiny", "1.0")
        .language::<perigord_tutorial::Tiny>()
        .main()
}
