//! Tells the crate the name of the variable in which Cargo is given a runner for this target.

fn main() {
    let target = std::env::var("TARGET").expect("Cargo sets it");
    let target = target.to_uppercase().replace(['-', '.'], "_");
    println!("cargo::rustc-env=RUNNER_VARIABLE=CARGO_TARGET_{target}_RUNNER");
    println!("cargo::rerun-if-changed=build.rs");
}
