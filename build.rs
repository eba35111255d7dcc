//! Writes out the tools' declarations, so that the page needs none of their code.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let path = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("tools.json");
    fs::write(path, serde_json::to_string(&tools::declarations())?)
}
