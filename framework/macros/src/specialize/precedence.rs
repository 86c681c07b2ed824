//! When a case that is not active must be tried all the same, to keep the order of the `match`.

use super::overlap::may_overlap;
use super::parse::Case;

/// The bits of the later `cases` that could take operands which belong to the one at `index`. While
/// any of them is active, that case is tried even if it is inactive.
pub fn contenders(cases: &[Case], index: usize) -> u32 {
    let mut found = vec![0; cases.len()];
    for (at, case) in cases.iter().enumerate().skip(index).rev() {
        if case.is_optional() {
            continue;
        }
        for (later_at, later) in cases.iter().enumerate().skip(at + 1) {
            if may_overlap(&case.pattern, &later.pattern) {
                let steps_aside = !later.is_independent && later.replaces & case.bit == 0;
                // Whatever makes `later` be tried can also make it take these operands.
                found[at] |= found[later_at] | if steps_aside { later.bit } else { 0 };
            }
        }
    }
    found[index]
}

/// The bits of the cases whose activation turns `case` off for good.
pub fn replacers(cases: &[Case], case: &Case) -> u32 {
    let replacers = cases.iter().filter(|other| other.replaces & case.bit != 0);
    replacers.map(|other| other.bit).sum()
}

/// Whether an earlier cache must be offered the operands before the case at `index` is activated.
pub fn follows_cache(cases: &[Case], index: usize) -> bool {
    let pattern = &cases[index].pattern;
    (cases[..index].iter()).any(|it| it.is_optional() && may_overlap(&it.pattern, pattern))
}

#[cfg(test)]
mod tests {
    use crate::specialize::parse::parse;

    fn contenders(arms: &str) -> Vec<u32> {
        let item = format!("impl N {{ fn f(&self, x: X) -> i64 {{ match x {{ {arms} }} }} }}");
        let dispatch = parse("Cases".parse().unwrap(), item.parse().unwrap()).unwrap();
        (0..dispatch.cases.len())
            .map(|index| super::contenders(&dispatch.cases, index))
            .collect()
    }

    #[test]
    fn only_overlapping_cases_contend() {
        let arms = "#[case(a)] Int(_) => 0, #[case(b)] Nil => 1, _ => 2";
        assert_eq!(contenders(arms), [0b100, 0b100, 0]);
    }

    #[test]
    fn a_case_inherits_the_contenders_of_those_that_it_overlaps() {
        let arms =
            "#[case(a)] (Nil, Nil) => 0, #[case(b)] (Nil, _) => 1, #[case(c)] (_, Int(_)) => 2";
        assert_eq!(contenders(arms), [0b110, 0b100, 0]);
    }

    #[test]
    fn the_author_can_waive_the_order() {
        for later in ["independent", "replaces(a)"] {
            let arms = format!("#[case(a)] Int(_) => 0, #[case(b, {later})] _ => 1");
            assert_eq!(contenders(&arms), [0, 0]);
        }
    }
}
