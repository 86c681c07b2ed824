//! The files that reports go to.

use crate::diagnostics::CommandError;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Finds out before the run, not after it, whether the file of each option can be written, and that
/// none is the program or another's. Their contents stay.
pub(crate) fn check(
    destinations: &[(&str, Option<&Path>)],
    program: Option<&Path>,
) -> Result<(), CommandError> {
    // Reports can share a terminal or a pipe.
    let identify = |file: &Path| {
        let metadata = file.metadata().ok().filter(|it| it.is_file())?;
        Some((metadata.dev(), metadata.ino()))
    };
    let mut taken = vec![(program.and_then(identify), "the program itself".to_owned())];
    for &(option, file) in destinations {
        let Some(file) = file else { continue };
        let opened = File::options().append(true).create(true).open(file);
        let identity = identify(file);
        if let Some((_, owner)) = taken.iter().find(|it| it.0.is_some() && it.0 == identity) {
            return Err(CommandError::Usage(format!(
                "{option}={} names {owner}",
                file.display()
            )));
        }
        opened.map_err(|error| cannot_write(file, &error))?;
        taken.push((identity, format!("the file of {option}")));
    }
    Ok(())
}

pub(crate) fn write(file: &Path, text: &str) -> Result<(), CommandError> {
    std::fs::write(file, text).map_err(|error| cannot_write(file, &error))
}

fn cannot_write(file: &Path, error: &io::Error) -> CommandError {
    CommandError::File(format!("cannot write {}: {error}", file.display()))
}

/// Guest text, such as a name, made fit for one line of a report.
pub(crate) fn one_line(text: impl ToString) -> String {
    text.to_string().replace(char::is_control, " ")
}
