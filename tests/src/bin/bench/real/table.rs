//! The tables in `benchmarks/real`: which programs there are, and which checkouts they need.

use crate::Result;
use crate::real::luajit_output::LuajitOutput;
use crate::suite::Set;
use std::path::{Path, PathBuf};

const PROGRAMS: &str = include_str!("../../../../benchmarks/real/programs.tsv");
const CHECKOUTS: &str = include_str!("../../../../benchmarks/real/checkouts.tsv");

const PROGRAM_COLUMNS: [&str; 7] = [
    "name",
    "kind",
    "same_under_luajit",
    "luajit_output",
    "checkouts",
    "folder",
    "arguments",
];
const CHECKOUT_COLUMNS: [&str; 3] = ["folder", "repository", "commit"];

/// A public repository, in a folder of the user's.
#[derive(Clone, Debug, PartialEq)]
struct Checkout {
    path: PathBuf,
    repository: String,
    commit: String,
}

/// A row of `programs.tsv`.
#[derive(Debug)]
pub(crate) struct RealProgram {
    pub(crate) name: String,
    pub(crate) set: Set,
    /// False if LuaJIT would run other code, through its FFI or its built-in `bit`.
    pub(crate) is_same_under_luajit: bool,
    pub(crate) luajit_output: LuajitOutput,
    /// Where its code and its input come from.
    checkouts: Vec<Checkout>,
    /// Where it runs.
    pub(crate) directory: PathBuf,
    /// What follows the Lua command. A word may begin with `$DRIVERS/`.
    pub(crate) arguments: Vec<String>,
}

impl RealProgram {
    pub(crate) fn check_checkouts(&self) -> Result<()> {
        match self.checkouts.iter().find(|it| !it.path.is_dir()) {
            None => Ok(()),
            Some(missing) => Err(format!(
                "{}/{} needs {}, a checkout of github.com/{} at {}",
                self.set.name(),
                self.name,
                missing.path.display(),
                missing.repository,
                missing.commit
            )),
        }
    }
}

/// Every program, for the folder of checkouts `root`.
pub(crate) fn programs(root: &Path) -> Result<Vec<RealProgram>> {
    parse(PROGRAMS, CHECKOUTS, root)
}

fn parse(programs: &str, checkouts: &str, root: &Path) -> Result<Vec<RealProgram>> {
    let checkout = |[folder, repository, commit]: [&str; 3]| Checkout {
        path: root.join(folder),
        repository: repository.into(),
        commit: commit.into(),
    };
    let checkouts = rows(checkouts, CHECKOUT_COLUMNS)?;
    let checkouts: Vec<_> = checkouts.into_iter().map(checkout).collect();
    let mut parsed: Vec<RealProgram> = Vec::new();
    for cells in rows(programs, PROGRAM_COLUMNS)? {
        let name = cells[0];
        let wrong = |problem| format!("the row of {name} {problem}");
        let program = program(cells, &checkouts, root).map_err(wrong)?;
        if (parsed.iter()).any(|other| other.set == program.set && other.name == name) {
            return Err(wrong("comes twice".into()));
        }
        parsed.push(program);
    }
    Ok(parsed)
}

fn program(cells: [&str; 7], known: &[Checkout], root: &Path) -> Result<RealProgram> {
    let [
        name,
        kind,
        same_under_luajit,
        luajit_output,
        checkouts,
        folder,
        arguments,
    ] = cells;
    let checkout = |folder| {
        let checkout = known.iter().find(|it| it.path == root.join(folder));
        (checkout.cloned()).ok_or_else(|| format!("needs the unknown checkout {folder}"))
    };
    Ok(RealProgram {
        name: name.into(),
        set: match kind {
            "application" => Set::Applications,
            "kernel" => Set::Kernels,
            _ => return Err(format!("has the unknown kind {kind}")),
        },
        is_same_under_luajit: match same_under_luajit {
            "yes" => true,
            "no" => false,
            other => return Err(format!("has {other} for yes or no")),
        },
        luajit_output: LuajitOutput::parse(luajit_output)
            .ok_or_else(|| format!("has the unknown luajit_output {luajit_output}"))?,
        checkouts: checkouts.split(' ').map(checkout).collect::<Result<_>>()?,
        directory: root.join(folder),
        arguments: shlex::split(arguments).ok_or("has an open quotation")?,
    })
}

/// The rows of a table of tab-separated cells, whose first line must name these columns.
fn rows<'a, const N: usize>(text: &'a str, columns: [&str; N]) -> Result<Vec<[&'a str; N]>> {
    let mut lines = text.lines();
    if lines.next() != Some(&columns.join("\t")) {
        return Err(format!("the columns must be {}", columns.join(", ")));
    }
    let cells = |line: &'a str| {
        let cells: Vec<_> = line.split('\t').collect();
        (cells.try_into()).map_err(|_| format!("'{line}' does not have {N} cells"))
    };
    lines.map(cells).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_rows(rows: &str, root: &Path) -> Result<Vec<RealProgram>> {
        let programs = PROGRAM_COLUMNS.join("\t") + "\n" + &rows.replace('|', "\t");
        let checkouts = "folder\trepository\tcommit\ncode\tsome/code\t12ab\ndata\tsome/data\t34cd";
        parse(&programs, checkouts, root)
    }

    #[test]
    fn arguments_are_split_as_a_shell_would() {
        let row = "a|kernel|no|same|code|code/bench|-e 'x = 1' a.lua";
        let program = &parse_rows(row, Path::new("/root")).unwrap()[0];
        assert_eq!(program.arguments, ["-e", "x = 1", "a.lua"]);
        assert_eq!(program.directory, Path::new("/root/code/bench"));
        assert_eq!(program.set, Set::Kernels);
        assert!(!program.is_same_under_luajit);
    }

    #[test]
    fn a_wrong_row_is_named() {
        let error = |rows| parse_rows(rows, Path::new("/")).unwrap_err();
        let cases = [
            (
                "a|kernel|no|any|code|.|x",
                "has the unknown luajit_output any",
            ),
            ("a|tool|no|same|code|.|x", "has the unknown kind tool"),
            ("a|kernel|maybe|same|code|.|x", "has maybe for yes or no"),
            (
                "a|kernel|no|same|other|.|x",
                "needs the unknown checkout other",
            ),
            ("a|kernel|no|same|code|.|'x", "has an open quotation"),
            (
                "a|kernel|no|same|code|.|x\na|kernel|no|same|code|.|y",
                "comes twice",
            ),
        ];
        for (rows, problem) in cases {
            assert_eq!(error(rows), format!("the row of a {problem}"));
        }
        assert_eq!(error("a|kernel"), "'a\tkernel' does not have 7 cells");
        assert!(rows("b\ta\n", ["a", "b"]).is_err());
    }

    #[test]
    fn a_missing_checkout_is_named_with_its_source() {
        let root = tempfile::tempdir().unwrap();
        let program = &parse_rows("a|application|yes|same|code data|.|x", root.path()).unwrap()[0];
        let data = root.path().join("data");
        std::fs::create_dir(root.path().join("code")).unwrap();
        let source = "a checkout of github.com/some/data at 34cd";
        let message = format!("applications/a needs {}, {source}", data.display());
        assert_eq!(program.check_checkouts(), Err(message));
        std::fs::create_dir(data).unwrap();
        assert_eq!(program.check_checkouts(), Ok(()));
    }

    #[test]
    fn the_documentation_credits_every_checkout() {
        let page = include_str!("../../../../../docs/performance.md");
        for [folder, repository, commit] in rows(CHECKOUTS, CHECKOUT_COLUMNS).unwrap() {
            let link = format!("[{repository}](https://github.com/{repository})");
            let line = format!("| `{folder}` | {link} | {commit} |");
            assert!(page.contains(&line), "{line}");
        }
    }
}
