//! Names for generated code, where Linux's `perf` looks for them. `PERIGORD_PERF_MAP=1` turns it on.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

static MAP: LazyLock<Option<File>> = LazyLock::new(|| {
    std::env::var_os("PERIGORD_PERF_MAP").filter(|value| !value.is_empty() && value != "0")?;
    let path = format!("/tmp/perf-{}.map", std::process::id());
    // The directory is shared, so an existing name is never followed.
    _ = std::fs::remove_file(&path);
    File::options()
        .append(true)
        .create_new(true)
        .open(path)
        .ok()
});

pub(super) fn record(address: usize, bytes: usize, name: impl FnOnce() -> String) {
    if let Some(mut map) = MAP.as_ref() {
        // A profile without names is no reason to stop the program.
        _ = map.write_all(format!("{address:x} {bytes:x} {}\n", name()).as_bytes());
    }
}
