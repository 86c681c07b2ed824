//! For tests that measure or limit their whole process.

use crate::launch::command;

/// Runs the calling test again, alone in a process, and there runs `body`.
pub fn in_own_process(body: impl FnOnce()) {
    in_own_process_with(&[], body);
}

/// Like [`in_own_process`], and sets these variables in that process's environment.
pub fn in_own_process_with(variables: &[(&str, &str)], body: impl FnOnce()) {
    const MARKER: &str = "PERIGORD_TEST_IN_OWN_PROCESS";
    if std::env::var_os(MARKER).is_some() {
        return body();
    }
    let thread = std::thread::current();
    let test = thread.name().expect("a test's thread has its name");
    let output = command(std::env::current_exe().unwrap())
        .args(["--include-ignored", "--exact", test])
        .env(MARKER, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [report, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(
        report.contains(" 1 passed"),
        "{}\n{report}{errors}",
        output.status
    );
}

/// A number from `/proc/self/status`, which only Linux has. A size is given in bytes.
pub fn process_status(key: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut lines = status.lines();
    let value = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
    let value = value.expect(key).trim();
    match value.strip_suffix(" kB") {
        Some(kibibytes) => kibibytes.parse::<usize>().unwrap() * 1024,
        None => value.parse().unwrap(),
    }
}
