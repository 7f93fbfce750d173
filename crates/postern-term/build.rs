//! Links a release build with `seldom-run.ld`.
#![allow(clippy::disallowed_methods)]

use std::env::var;

fn main() {
    let setting = |name: &str| var(name).unwrap_or_default();
    // GNU ld and lld read the script. A linker that the user has chosen, such as mold, may not.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let usual_linker = setting("RUSTC_LINKER").is_empty() && !flags.contains("link");
    if usual_linker && setting("PROFILE") == "release" && setting("CARGO_CFG_TARGET_OS") == "linux" {
        println!("cargo::rustc-link-arg-bins=-T{}/seldom-run.ld", setting("CARGO_MANIFEST_DIR"));
    }
    println!("cargo::rerun-if-changed=seldom-run.ld");
}
