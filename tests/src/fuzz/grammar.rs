//! Weighted grammars, from which programs are drawn.
//!
//! ```text
//! loop_body 8 +loop      a symbol, its appetite for size, and the flags that it sets or clears
//!   5 ?loop !leaf text   a rule: its weight, the flags that must be set or clear, and its text
//!     | more text        a further line of that rule
//! ```
//!
//! In a rule's text `@name` is a hole for that symbol, and `@name'` repeats the previous such hole.
//!
//! Invariant: a symbol's first rule is its simplest. It has no conditions and does not lead back to
//! the symbol, so there is always a way to finish a program, and something to shrink towards.

use super::program::Program;
use fastrand::Rng;

/// The symbol that a whole program is.
const START: &str = "program";

/// Each program scales each weight by one of these. So it has a few features many times over, and
/// they meet.
const EMPHASES: [u32; 8] = [1, 1, 1, 4, 4, 4, 8, 32];

/// A parsed grammar.
pub struct Grammar {
    symbols: Vec<Symbol>,
    pub(super) rules: Vec<Rule>,
}

#[derive(Default)]
struct Symbol {
    name: String,
    appetite: usize,
    flags: Flags,
    rules: std::ops::Range<usize>,
}

/// Flags that are to be set, and to be clear.
#[derive(Default, Clone, Copy)]
struct Flags {
    set: u64,
    clear: u64,
}

#[derive(Default)]
pub(super) struct Rule {
    pub(super) symbol: usize,
    pub(super) parts: Vec<Part>,
    weight: u32,
    conditions: Flags,
    /// The symbol of each hole.
    holes: Vec<usize>,
    /// The size of the simplest program that starts with it.
    least_size: usize,
}

pub(super) enum Part {
    Text(String),
    Hole(usize),
}

impl Grammar {
    /// Reads a grammar.
    ///
    /// # Panics
    /// If it is malformed.
    pub fn parse(text: &str) -> Grammar {
        let (mut symbols, mut rules) = (Vec::<Symbol>::new(), Vec::new());
        let (mut texts, mut flag_names) = (Vec::<String>::new(), Vec::new());
        for line in text.lines() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            } else if let Some(more) = line.trim_start().strip_prefix("| ") {
                *texts.last_mut().expect("a rule to continue") += &format!("\n{more}");
            } else if let Some(line) = line.strip_prefix("  ") {
                let (weight, rest) = first_word(line.trim_start());
                let (conditions, text) = read_flags(rest, ['?', '!'], &mut flag_names);
                symbols.last_mut().expect("a symbol for a rule").rules.end += 1;
                texts.push(text.into());
                rules.push(Rule {
                    symbol: symbols.len() - 1,
                    weight: weight.parse().expect(line),
                    conditions,
                    ..Rule::default()
                });
            } else {
                let (name, rest) = first_word(line);
                let (appetite, rest) = first_word(rest);
                symbols.push(Symbol {
                    name: name.into(),
                    appetite: appetite.parse().expect(line),
                    flags: read_flags(rest, ['+', '-'], &mut flag_names).0,
                    rules: rules.len()..rules.len(),
                });
            }
        }
        let mut grammar = Grammar { symbols, rules };
        for (rule, text) in texts.iter().enumerate() {
            (grammar.rules[rule].parts, grammar.rules[rule].holes) = grammar.read_text(text);
        }
        for rule in 0..texts.len() {
            grammar.rules[rule].least_size = grammar.simplest_from(rule).size();
        }
        grammar
    }

    fn symbol(&self, name: &str) -> usize {
        let found = self.symbols.iter().position(|symbol| symbol.name == name);
        found.unwrap_or_else(|| panic!("the grammar has no symbol '{name}'"))
    }

    fn read_text(&self, text: &str) -> (Vec<Part>, Vec<usize>) {
        let mut pieces = text.split('@');
        let mut parts = vec![Part::Text(pieces.next().unwrap_or_default().into())];
        let mut holes = Vec::new();
        for piece in pieces {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_lowercase() || it == '_');
            let symbol = self.symbol(&piece[..piece.len() - rest.len()]);
            if !rest.starts_with('\'') {
                holes.push(symbol);
            }
            let hole = holes.iter().rposition(|&hole| hole == symbol);
            parts.push(Part::Hole(hole.expect(text)));
            parts.push(Part::Text(rest.strip_prefix('\'').unwrap_or(rest).into()));
        }
        (parts, holes)
    }

    /// The simplest text that `symbol` stands for.
    pub(super) fn simplest(&self, symbol: usize) -> Program {
        self.simplest_from(self.symbols[symbol].rules.start)
    }

    fn simplest_from(&self, rule: usize) -> Program {
        let holes = self.rules[rule].holes.iter();
        Program {
            rule,
            children: holes.map(|&hole| self.simplest(hole)).collect(),
        }
    }

    /// Draws a program that applies at most `size` more rules than the simplest one.
    pub fn generate(&self, seed: u64, size: usize) -> Program {
        let mut random = Rng::with_seed(seed);
        let emphasize = |rule: &Rule| rule.weight * EMPHASES[random.usize(..EMPHASES.len())];
        let mut drawing = Drawing {
            grammar: self,
            weights: self.rules.iter().map(emphasize).collect(),
            random,
        };
        drawing.draw(self.symbol(START), 0, size).0
    }
}

struct Drawing<'a> {
    grammar: &'a Grammar,
    weights: Vec<u32>,
    random: Rng,
}

impl Drawing<'_> {
    /// `spare` is the size that may be added to the symbol's simplest. Returns what is left of it.
    fn draw(&mut self, symbol: usize, flags: u64, spare: usize) -> (Program, usize) {
        let Grammar { symbols, rules } = self.grammar;
        let symbol = &symbols[symbol];
        let flags = flags & !symbol.flags.clear | symbol.flags.set;
        let size = rules[symbol.rules.start].least_size + spare;
        let rule = self.choose(symbol, flags, size);

        let holes = &rules[rule].holes;
        let mut spare = size - rules[rule].least_size;
        let mut appetites: usize = holes.iter().map(|&hole| symbols[hole].appetite).sum();
        let children = holes.iter().map(|&hole| {
            let share = spare * symbols[hole].appetite / appetites.max(1);
            appetites -= symbols[hole].appetite;
            let (child, unused) = self.draw(hole, flags, share);
            spare = spare - share + unused;
            child
        });
        let children = children.collect();
        (Program { rule, children }, spare)
    }

    fn choose(&mut self, symbol: &Symbol, flags: u64, size: usize) -> usize {
        let weight = |index: usize| {
            let rule = &self.grammar.rules[index];
            let Flags { set, clear } = rule.conditions;
            let applies = flags & (set | clear) == set && rule.least_size <= size;
            self.weights[index] * u32::from(applies)
        };
        let total: u32 = symbol.rules.clone().map(weight).sum();
        let mut point = self.random.u32(..total.max(1));
        for index in symbol.rules.clone() {
            match point.checked_sub(weight(index)) {
                Some(rest) => point = rest,
                None => return index,
            }
        }
        symbol.rules.start
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

/// Reads the leading words that start with one of the two marks, and gives what follows them.
fn read_flags<'a>(
    mut text: &'a str,
    marks: [char; 2],
    names: &mut Vec<&'a str>,
) -> (Flags, &'a str) {
    let mut flags = Flags::default();
    while let Some(marked) = text.strip_prefix(marks)
        && marked.starts_with(char::is_alphabetic)
    {
        let (name, rest) = first_word(marked);
        let bit = names.iter().position(|&known| known == name);
        let bit = bit.unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        });
        match text.starts_with(marks[0]) {
            true => flags.set |= 1 << bit,
            false => flags.clear |= 1 << bit,
        }
        text = rest;
    }
    (flags, text)
}
