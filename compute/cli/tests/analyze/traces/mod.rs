//! `analyze` on traces.

mod accounting;
mod cases;
mod comparison;
mod instructions;
mod operator_faults;
mod predictions;
pub mod program;
mod pytorch;
mod recordings;
mod rules;
mod selection;
mod steps;
mod views;

use std::path::Path;

use serde_json::Value;

use crate::support::json;

/// The report on the one trace at `path`.
fn trace(path: impl AsRef<Path>, arguments: &[&str]) -> Value {
    json(path, arguments)["traces"][0].take()
}

fn rules(path: impl AsRef<Path>) -> Vec<String> {
    column(&json(path, &[])["findings"], "rule")
}

fn column(rows: &Value, name: &str) -> Vec<String> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[name].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    let found = rows
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {rows}"))
}

/// A time in nanoseconds, in the microseconds that the programs are written in.
#[track_caller]
fn us(ns: &Value) -> f64 {
    ns.as_f64().unwrap() / 1000.0
}
