//! `binary --listing`: the instructions of kernels, with their source lines.

use std::fmt::Write;

use rocprof_events::Listing;
use rocprof_text::{demangle, printable};
use serde_json::{Value, json};

use super::Report;
use crate::output::cells;

fn all(report: &Report) -> impl Iterator<Item = (&str, &Listing)> {
    report.targets.iter().flat_map(|target| {
        target
            .listings
            .iter()
            .map(|listing| (&*target.target, listing))
    })
}

pub(super) fn text(report: &Report) -> String {
    let mut text = String::new();
    for (target, listing) in all(report) {
        let _ = writeln!(
            text,
            "\n{}",
            printable(&format!("{} on {target}", demangle(&listing.symbol)))
        );
        if listing.places.is_empty() {
            text += "; Build with -gline-tables-only, or -g, for source lines.\n";
        }
        let mut last = None;
        for instruction in &listing.instructions {
            if std::mem::replace(&mut last, instruction.place) != instruction.place {
                for (place, depth) in listing.places_of(instruction).zip(0..) {
                    let code = listing
                        .sources
                        .get(&place.file)
                        .and_then(|lines| lines.get(&place.line));
                    let name = place.file.rsplit('/').next().unwrap_or_default();
                    let line = format!(
                        "; {}{name}:{}  {}",
                        if depth > 0 { "  inlined at " } else { "" },
                        place.line,
                        code.map_or("", |code| code.trim())
                    );
                    let _ = writeln!(text, "{}", printable(line.trim_end()));
                }
            }
            let _ = writeln!(
                text,
                "  {:#08x}  {}",
                instruction.address,
                printable(&instruction.text)
            );
        }
    }
    text
}

const HEADER: [&str; 5] = ["target", "kernel", "address", "text", "source"];

fn fields(report: &Report) -> impl Iterator<Item = [Value; 5]> {
    all(report).flat_map(|(target, listing)| {
        let kernel = demangle(&listing.symbol);
        listing.instructions.iter().map(move |one| {
            let source = listing.places_of(one).next().map(ToString::to_string);
            [
                json!(target),
                json!(kernel),
                json!(one.address),
                json!(one.text),
                json!(source),
            ]
        })
    })
}

pub(super) fn objects(report: &Report) -> Vec<Value> {
    fields(report)
        .map(|row| HEADER.into_iter().zip(row).collect())
        .collect()
}

pub(super) fn rows(report: &Report) -> Vec<Vec<String>> {
    let rows = fields(report).map(|row| row.iter().map(super::view::cell).collect());
    [cells(HEADER)].into_iter().chain(rows).collect()
}
