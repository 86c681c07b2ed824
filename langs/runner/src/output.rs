//! The files that reports go to.

use crate::diagnostics::CommandError;
use same_file::Handle;
use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

/// Finds out before the run, not after it, whether the file of each option can be written, and that
/// none is the program or another's. Their contents stay.
pub(crate) fn check(
    destinations: &[(&str, Option<&Path>)],
    program: Option<&Path>,
) -> Result<(), CommandError> {
    // Reports can share a terminal or a pipe.
    let identify = |file: &Path| {
        let open = |it: &mut OpenOptions| it.open(file).and_then(Handle::from_file).ok();
        // It may allow only one of the two.
        let identity =
            || open(File::options().read(true)).or_else(|| open(File::options().append(true)));
        file.is_file().then(identity)?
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
