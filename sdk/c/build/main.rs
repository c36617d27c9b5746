//! Turns the headers into Rust, so that the two cannot differ, and the function tables into operations.

mod declarations;
mod operations;

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-changed=include");
    for argument in [
        "-soname,librocprofiler-sdk.so.1",
        "-z,nodelete",
        // Unlike a dependency, this is searched before the library that names it. So preloading
        // that one puts the stubs ahead of HIP.
        "--auxiliary,librocprof_inject.so",
        "-rpath,$ORIGIN",
    ] {
        println!("cargo::rustc-cdylib-link-arg=-Wl,{argument}");
    }
    // The others build on this one.
    let mut headers = fs::read_to_string("include/rocprofiler-sdk/fwd.h")?;
    for entry in fs::read_dir("include/rocprofiler-sdk")? {
        let path = entry?.path();
        if !path.ends_with("fwd.h") {
            headers += &fs::read_to_string(path)?;
        }
    }
    let out = env::var("OUT_DIR")?;
    fs::write(
        Path::new(&out).join("declarations.rs"),
        declarations::translate(&headers),
    )?;
    Ok(fs::write(
        Path::new(&out).join("operations.rs"),
        operations::table()?,
    )?)
}
