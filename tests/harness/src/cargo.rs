//! Builds other packages of the workspace, so that a test never runs a stale one.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// The command `name` of this workspace, optimised if the caller is.
pub fn product(name: &str) -> PathBuf {
    workspace_target("--bin", name)
}

/// The same for a library that has this name.
pub fn library(name: &str) -> PathBuf {
    build(name, own_profile(), &["--workspace", "--lib"])
        .unwrap_or_else(|error| panic!("{error:#}"))
}

/// The same for an example, which may be a library.
pub fn example(name: &str) -> PathBuf {
    workspace_target("--example", name)
}

/// Selecting the whole workspace gives dependencies the features that `./run test` built them with.
fn workspace_target(kind: &str, name: &str) -> PathBuf {
    build(name, own_profile(), &["--workspace", kind, name])
        .unwrap_or_else(|error| panic!("{error:#}"))
}

fn own_profile() -> &'static str {
    if cfg!(debug_assertions) {
        "dev"
    } else {
        "release"
    }
}

/// Always optimised: it stands for hardware, which must not be what a test waits for.
pub fn virtual_gpu() -> Result<PathBuf> {
    build(
        "rocprof_virtual_gpu",
        "release",
        &["--package", "rocprof-virtual-gpu"],
    )
}

/// The stand-in. Optimised too, so that a benchmark does not measure it instead of the product.
pub fn aqlprofile() -> Result<PathBuf> {
    build(
        "aqlprofile",
        "release",
        &[
            "--package",
            "rocprof-virtual-gpu",
            "--example",
            "aqlprofile",
        ],
    )
}

#[derive(Deserialize)]
struct Artifact {
    target: Target,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

fn build(target: &str, profile: &str, selection: &[&str]) -> Result<PathBuf> {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT
        .lock()
        .unwrap_or_else(|poisoned| poisoned.into_inner());
    if let Some(path) = built.get(target) {
        return Ok(path.clone());
    }
    let mut cargo = cargo();
    cargo.args([
        "build",
        "--message-format=json-render-diagnostics",
        "--profile",
        profile,
    ]);
    let messages = stdout_of(cargo.args(selection))?;
    let mut artifacts = messages
        .lines()
        .rev()
        .filter_map(|l| serde_json::from_str(l).ok());
    let artifact = artifacts.find(|artifact: &Artifact| artifact.target.name == target);
    let path = artifact.and_then(|artifact| artifact.filenames.into_iter().next());
    let path = path.with_context(|| format!("cargo built no {target}"))?;
    built.insert(target.to_owned(), path.clone());
    Ok(path)
}

fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(rocprof_test_data::checkout());
    // Build scripts that watch these would otherwise run again, here and in the next outer build.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Runs a build tool to its end.
pub fn stdout_of(tool: &mut Command) -> Result<String> {
    let output = tool
        .output()
        .with_context(|| format!("cannot run {:?}", tool.get_program()))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{tool:?} failed:\n{stderr}");
    Ok(String::from_utf8(output.stdout)?)
}
