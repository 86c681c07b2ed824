//! The command line of stock Lua. Its options take effect in order, and end at the script's name.

use std::ffi::OsString;

pub enum Action<'a> {
    Execute(&'a [u8]),
    Require { global: &'a [u8], module: &'a [u8] },
    Warn,
}

pub struct Options<'a> {
    pub actions: Vec<Action<'a>>,
    /// The index of the script's name among the words.
    pub script: Option<usize>,
    pub is_interactive: bool,
    pub shows_version: bool,
    pub reads_environment: bool,
}

pub fn usage(program: &str) -> String {
    format!(
        "usage: {program} [options] [script [args]]
Options:
  -e code   run 'code'
  -i        go on interactively after the script
  -l mod    set the global 'mod' to require('mod')
  -l g=mod  set the global 'g' to require('mod')
  -v        show the version
  -E        ignore LUA_INIT, LUA_PATH, LUA_CPATH and PERIGORD_OPTIONS
  -W        turn warnings on
  --        end the options
  -         end the options, and read the script from standard input"
    )
}

impl<'a> Action<'a> {
    /// Without a `=`, the global is named by the module, less any suffix such as `-v2`.
    fn require(text: &'a [u8]) -> Action<'a> {
        let find = |mark| text.iter().position(|&byte| byte == mark);
        match find(b'=') {
            Some(equals) => Action::Require {
                global: &text[..equals],
                module: &text[equals + 1..],
            },
            None => Action::Require {
                global: &text[..find(b'-').unwrap_or(text.len())],
                module: text,
            },
        }
    }
}

impl<'a> Options<'a> {
    /// `words` starts with the program's name.
    pub fn parse(words: &'a [OsString]) -> Result<Options<'a>, String> {
        let mut options = Options {
            actions: Vec::new(),
            script: None,
            is_interactive: false,
            shows_version: false,
            reads_environment: true,
        };
        let mut rest = words
            .iter()
            .map(|word| word.as_encoded_bytes())
            .enumerate()
            .skip(1);
        while let Some((index, word)) = rest.next() {
            match word {
                b"-i" => (options.is_interactive, options.shows_version) = (true, true),
                b"-v" => options.shows_version = true,
                b"-E" => options.reads_environment = false,
                b"-W" => options.actions.push(Action::Warn),
                [b'-', letter @ (b'e' | b'l'), attached @ ..] => {
                    let separate = || {
                        rest.next()
                            .map(|(_, word)| word)
                            .filter(|word| !word.starts_with(b"-"))
                    };
                    let text = (!attached.is_empty()).then_some(attached).or_else(separate);
                    let text =
                        text.ok_or_else(|| format!("'{}' needs argument", words[index].display()))?;
                    options.actions.push(if *letter == b'e' {
                        Action::Execute(text)
                    } else {
                        Action::require(text)
                    });
                }
                b"--" => {
                    return Ok(Options {
                        script: rest.next().map(|(index, _)| index),
                        ..options
                    });
                }
                [b'-', _, ..] => {
                    return Err(format!("unrecognized option '{}'", words[index].display()));
                }
                _ => {
                    return Ok(Options {
                        script: Some(index),
                        ..options
                    });
                }
            }
        }
        Ok(options)
    }

    /// Whether anything was asked for, so that standard input is not read as a program.
    pub fn has_work(&self) -> bool {
        let executes = self
            .actions
            .iter()
            .any(|action| matches!(action, Action::Execute(_)));
        executes || self.script.is_some() || self.shows_version
    }
}
