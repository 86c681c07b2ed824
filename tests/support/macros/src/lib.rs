//! Attributes that stand in for `#[test]`, and have the test shown as ignored where it cannot run.
//!
//! To mark every test of a module, import one of them `as test`.

use proc_macro::TokenStream;

/// A test of compiled code. A test in `product/backend.rs` checks that it runs exactly where
/// `Jit::has_backend` holds.
#[proc_macro_attribute]
pub fn backend_test(_: TokenStream, function: TokenStream) -> TokenStream {
    let condition = r#"all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")"#;
    test_where(condition, "needs a back end", function)
}

/// A test that needs what only Linux has, such as `/proc` or `/dev/full`.
#[proc_macro_attribute]
pub fn linux_test(_: TokenStream, function: TokenStream) -> TokenStream {
    test_where(r#"target_os = "linux""#, "needs Linux", function)
}

/// A test that needs `sh` and its tools, or a device such as `/dev/zero`.
#[proc_macro_attribute]
pub fn unix_test(_: TokenStream, function: TokenStream) -> TokenStream {
    test_where("unix", "needs Unix", function)
}

fn test_where(condition: &str, reason: &str, function: TokenStream) -> TokenStream {
    let attributes =
        format!("#[::core::prelude::v1::test] #[cfg_attr(not({condition}), ignore = {reason:?})]");
    let attributes: TokenStream = attributes.parse().expect("they are well formed");
    attributes.into_iter().chain(function).collect()
}
