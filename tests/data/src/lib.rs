//! Finds what some tests need and a checkout does not hold, above all the recordings from real GPUs.
//!
//! A test without its input is skipped by name, unless `ROCPROF_TEST_REQUIRE_ALL` is set:
//!
//! ```no_run
//! let Some(traces) = rocprof_test_data::data("traces") else { return };
//! ```

pub mod perfetto;

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The root of the checkout.
pub fn checkout() -> PathBuf {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    here.ancestors().nth(2).unwrap_or(here).to_owned()
}

/// A path below `ROCPROF_TEST_DATA` (by default `../shared/data`), or `None` after [`skip`].
pub fn data(relative: &str) -> Option<PathBuf> {
    let root = env::var_os("ROCPROF_TEST_DATA")
        .map_or_else(|| checkout().join("../shared/data"), PathBuf::from);
    let path = root.join(relative);
    if !path.exists() {
        skip(&format!("{} (see ROCPROF_TEST_DATA)", path.display()));
        return None;
    }
    Some(path)
}

/// Reports that the running test lacks `what`. Fails the test where everything is required.
pub fn skip(what: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    let required = env::var_os("ROCPROF_TEST_REQUIRE_ALL").is_some();
    assert!(!required, "{test} needs {what}");
    // Straight to the descriptor: the harness hides what a passing test prints with `eprintln!`.
    let _ = writeln!(io::stderr(), "SKIPPED {test}: needs {what}");
}

/// Unpacks an archive below `ROCPROF_TEST_DATA` into a temporary folder.
pub fn unpacked(relative: &str) -> Option<tempfile::TempDir> {
    let (archive, folder) = (data(relative)?, tempfile::tempdir().unwrap());
    let mut tar = std::process::Command::new("tar");
    let status = tar.arg("-xf").arg(archive).current_dir(&folder).status();
    assert!(status.unwrap().success(), "cannot unpack {relative}");
    Some(folder)
}

/// The text of a generated file of the checkout. `ROCPROF_TEST_REWRITE` first makes it `fresh`.
pub fn generated(relative: &str, fresh: &str) -> String {
    let path = checkout().join(relative);
    if env::var_os("ROCPROF_TEST_REWRITE").is_some() {
        std::fs::write(&path, fresh).unwrap();
    }
    std::fs::read_to_string(path).unwrap()
}
