//! The benchmark programs give their results at their small sizes, in compiled code.

use crate::support::Run;
use perigord::Engine;
use perigord_osr::Jit;
use perigord_sl::Sl;
use perigord_tests::benchmarks;

#[test]
fn the_sl_benchmarks_agree_with_their_twins() {
    for program in benchmarks::SL {
        let (name, case) = (program.name, program.small);
        let text = format!(
            "{}function main() {{ println(benchmark({})); }}",
            program.source, case.size
        );
        let run = Run::new(
            Engine::<Sl>::builder(),
            Some(Jit::new().synchronous(true)),
            &text,
        );
        assert_eq!(run.transcript(), format!("{}\n", case.result), "{name}");
        assert!(
            run.count("compiled_entries") + run.count("osr_entries") > 0,
            "{name}"
        );
        assert_eq!(run.count("bailouts"), 0, "{name}: {}", run.log());
    }
}
