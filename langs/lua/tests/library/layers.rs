//! The crate's modules import only downwards, by the table of layers in `lib.rs`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The layer of each top-level module.
fn layers() -> HashMap<String, u32> {
    let root = fs::read_to_string(source_folder().join("lib.rs")).unwrap();
    let mut layers = HashMap::new();
    for row in root.lines().filter_map(|line| line.strip_prefix("//! |")) {
        let columns: Vec<_> = row.split('|').map(str::trim).collect();
        if let Ok(layer) = columns[0].parse() {
            let modules = columns[1].split(", ");
            layers.extend(modules.map(|name| (name.trim_matches('`').to_owned(), layer)));
        }
    }
    layers
}

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => (entries.flat_map(|entry| files_under(entry.unwrap().path()))).collect(),
        Err(_) => vec![path],
    }
}

/// The first name of each path that starts at the crate's root, in a module `depth` levels below that.
/// The name is empty for a group such as `crate::{a, b}`.
fn imports(text: &str, depth: usize) -> Vec<&str> {
    let code = text.lines().filter(|it| !it.trim_start().starts_with("//"));
    let mut names = Vec::new();
    for line in code {
        // An indented `super` may be that of an inner module of tests.
        let upwards = line.starts_with("use ").then(|| "super::".repeat(depth));
        for root in upwards.as_deref().into_iter().chain(["crate::"]) {
            for rest in line.split(root).skip(1) {
                names.extend(
                    rest.split(|it: char| !it.is_alphanumeric() && it != '_')
                        .next(),
                );
            }
        }
    }
    names
}

#[test]
fn imports_are_found_however_they_are_spelt() {
    let text = "use crate::nodes::Root;\nuse super::super::library;\nuse super::sibling;\n\
                /// [`crate::embed`]\n    $crate::translate::load();\nuse crate::{a, b};";
    assert_eq!(imports(text, 2), ["nodes", "library", "translate", ""]);
}

#[test]
fn no_module_imports_from_a_layer_above() {
    let (layers, mut faults, mut count) = (layers(), Vec::new(), 0);
    for file in files_under(source_folder()) {
        let path = file
            .strip_prefix(source_folder())
            .unwrap()
            .with_extension("");
        let names = path.iter().map(|name| name.to_str().unwrap());
        let module: Vec<_> = names.filter(|name| *name != "mod").collect();
        if module == ["lib"] {
            continue;
        }
        let own = layers.get(module[0]);
        assert!(own.is_some(), "`lib.rs` gives {} no layer", module[0]);
        for import in imports(&fs::read_to_string(&file).unwrap(), module.len()) {
            count += 1;
            if layers.get(import).is_none_or(|layer| Some(layer) > own) {
                faults.push(format!("{} imports `crate::{import}`", file.display()));
            }
        }
    }
    assert!(count > 100, "only {count} imports were found");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
