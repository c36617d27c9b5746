//! Builds the libraries that travel inside the commands.
//!
//! Stable Cargo cannot depend on a shared library as a file, so this runs Cargo again, with a
//! target folder of its own.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LIBRARIES: [(&str, &str, &str); 2] = [
    ("rocprof-inject", "librocprof_inject.so", "INJECT"),
    ("rocprof-roctx", "libroctx.so", "ROCTX"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    for source in [
        "sdk/abi",
        "sdk/inject",
        "sdk/live",
        "sdk/request",
        "sdk/roctx",
        "sdk/text",
        "Cargo.toml",
    ] {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Beside the outer profiles' folders, so that checks, tests and releases share one build.
    let is_standard = out
        .ancestors()
        .nth(2)
        .is_some_and(|folder| folder.ends_with("build"));
    let holder = out.ancestors().nth(4).filter(|_| is_standard);
    let target_folder = holder.unwrap_or(&out).join("embedded");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(&root)
        .args(["build", "--locked", "--profile", "inject"]);
    cargo.args(
        LIBRARIES
            .iter()
            .flat_map(|(package, ..)| ["--package", package]),
    );
    cargo.arg("--target-dir").arg(&target_folder);
    // Under `cargo clippy` these would lint the libraries instead of building them.
    cargo
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS");
    // A build folder shared with the outer Cargo would be locked by it.
    cargo.env("CARGO_BUILD_BUILD_DIR", &target_folder);
    let target = env::var("TARGET")?;
    if !cargo.args(["--target", &target]).status()?.success() {
        return Err("the injected library did not build".into());
    }
    for (_, file, variable) in LIBRARIES {
        let path = out.join(file);
        fs::copy(target_folder.join(&target).join("inject").join(file), &path)?;
        let mut hasher = DefaultHasher::new();
        hasher.write(&fs::read(&path)?);
        println!("cargo::rustc-env={variable}_LIBRARY={}", path.display());
        println!("cargo::rustc-env={variable}_HASH={:016x}", hasher.finish());
    }
    Ok(())
}
