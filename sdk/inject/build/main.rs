//! Turns the function tables of `api/` into stubs and rows.

mod prototype;
mod row;

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use prototype::{Prototype, Types};

/// Each table's file, its domain, and the HSA table that its slots are in.
const TABLES: [(&str, &str, Option<&str>); 10] = [
    ("hip-runtime", "HIP_RUNTIME", None),
    ("hip-compiler", "HIP_COMPILER", None),
    ("rccl", "RCCL", None),
    ("marker", "MARKER", None),
    ("marker-control", "MARKER_CONTROL", None),
    ("marker-name", "MARKER_NAME", None),
    ("hsa-core", "HSA_CORE", Some("Core")),
    ("hsa-amd", "HSA_AMD", Some("Amd")),
    ("hsa-image", "HSA_IMAGE", Some("Image")),
    ("hsa-finalizer", "HSA_FINALIZER", Some("Finalizer")),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=api");
    println!("cargo::rerun-if-changed=build");
    // The runtime closes its tools at shutdown, while our thread and exit handlers remain.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The address of a stub must be our own, whoever else defines that name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");

    let types = Types::parse(&fs::read_to_string("api/types.txt")?)?;
    let mut functions = Vec::new();
    for (file, domain, table) in TABLES {
        let path = format!("api/{file}.txt");
        for (line, number) in fs::read_to_string(&path)?.lines().zip(1..) {
            let prototype = Prototype::parse(line, &types);
            let prototype = prototype.map_err(|cause| format!("{path}:{number}: {cause}"))?;
            functions.push((prototype, domain, table));
        }
    }
    // Exports first and in order, so that `dlsym` can search them.
    functions.sort_by_key(|(prototype, _, table)| (table.is_some(), prototype.symbol.clone()));

    let (mut stubs, mut rows) = (String::new(), String::new());
    for (index, (prototype, domain, table)) in functions.iter().enumerate() {
        let (entry, row) = row::describe(prototype, domain, *table);
        let export = if table.is_none() {
            "#[unsafe(no_mangle)]"
        } else {
            ""
        };
        writeln!(
            stubs,
            "stub!({export} {} {index} {entry});",
            prototype.symbol
        )?;
        writeln!(rows, "{row},")?;
    }
    let exports = functions
        .iter()
        .filter(|(.., table)| table.is_none())
        .count();
    let source = format!(
        "{stubs}pub const COUNT: usize = {};\npub const EXPORTS: usize = {exports};\n\
         pub static FUNCTIONS: [Function; COUNT] = [\n{rows}];\n",
        functions.len()
    );
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("functions.rs"),
        source,
    )?)
}
