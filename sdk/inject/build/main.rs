//! Turns the function tables into stubs and rows.

mod row;

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use rocprof_abi::api::{FAMILIES, ONLY_RECORDED};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build");
    // The runtime closes its tools at shutdown, while our thread and exit handlers remain.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The address of a stub must be our own, whoever else defines that name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // The library of the C API asks for this one by name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librocprof_inject.so");

    let mut functions = Vec::new();
    for family in FAMILIES.iter().chain(&ONLY_RECORDED) {
        let prototypes = family.prototypes()?.into_iter();
        functions.extend(prototypes.map(|prototype| (prototype, family.domain, family.hsa_table)));
    }
    // Exports first and in order, so that `dlsym` can search them.
    let is_export = |domain: &str, table: &Option<&str>| table.is_none() && domain != "OPENMP";
    functions.sort_by_key(|(prototype, domain, table)| {
        (!is_export(domain, table), prototype.symbol.clone())
    });

    let (mut stubs, mut rows) = (String::new(), String::new());
    for (index, (prototype, domain, table)) in functions.iter().enumerate() {
        let (entry, row) = row::describe(prototype, domain, *table);
        let export = if is_export(domain, table) {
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
        .filter(|(_, domain, table)| is_export(domain, table))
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
