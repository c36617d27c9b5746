//! Builds every file of `definitions/targets` and `definitions/families` into the crate, so that a
//! new architecture needs no change to the code.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut table = String::from("&[\n");
    for folder in ["families", "targets"] {
        let folder = Path::new("definitions").join(folder);
        println!("cargo::rerun-if-changed={}", folder.display());
        let entries = fs::read_dir(&folder)?.map(|entry| entry.map(|entry| entry.path()));
        let mut files = entries.collect::<Result<Vec<PathBuf>, _>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "xml"));
        files.sort();
        for file in files {
            let text =
                format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), '/', {file:?}))");
            writeln!(table, "({file:?}, {text}),")?;
        }
    }
    let generated = Path::new(&env::var("OUT_DIR")?).join("files.rs");
    Ok(fs::write(generated, table + "]")?)
}
