//! Which file a source came from.

use perigord::Source;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The one name of a file, however it is reached, or `None` if there is no such file.
pub(crate) fn identify(path: &Path) -> Option<Rc<Path>> {
    let path = dunce::canonicalize(path).ok()?;
    path.is_file().then(|| path.into())
}

/// Remembers the files of sources, since an instrument asks once for each probe.
#[derive(Default)]
pub(crate) struct SourceFiles(RefCell<HashMap<PathBuf, Option<Rc<Path>>>>);

impl SourceFiles {
    pub(crate) fn of(&self, source: &Source) -> Option<Rc<Path>> {
        let (path, mut known) = (source.path()?, self.0.borrow_mut());
        if let Some(file) = known.get(path) {
            return file.clone();
        }
        known.entry(path.into()).or_insert(identify(path)).clone()
    }
}
