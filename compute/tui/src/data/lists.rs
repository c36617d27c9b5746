//! The tables of a trace besides its kernels, as the user searched and sorted them.

use std::sync::Arc;

use rocprof_analysis::table::{Cell, Column, Kind, Length, Table};

use super::{OpenRun, Query, RECORD_SAMPLES, RECORD_TRACE, Scope, Summary, fits};

/// The tables that have a tab even without rows: the name of each, the title of its tab, and the
/// command that records it. Any other table of the report gets a tab once it has rows.
const USUAL: [[&str; 3]; 7] = [
    ["apis", "API calls", RECORD_TRACE],
    [
        "ranges",
        "Ranges",
        "rocprofv3 --marker-trace --kernel-trace --hip-trace -d out -- ./app",
    ],
    [
        "copies",
        "Copies",
        "rocprofv3 --memory-copy-trace -d out -- ./app",
    ],
    ["longest_gaps", "Longest gaps", RECORD_TRACE],
    ["gpus", "GPUs", RECORD_TRACE],
    [
        "memory",
        "Memory",
        "rocprofv3 --memory-allocation-trace -d out -- ./app",
    ],
    ["pc_samples.instructions", "PC samples", RECORD_SAMPLES],
];

pub struct List<'a> {
    pub name: &'a str,
    pub title: &'a str,
    pub command: &'a str,
    /// Unless it has no rows.
    pub table: Option<&'a Table>,
}

impl Summary {
    /// Unless it has no rows to show.
    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables
            .iter()
            .find(|table| table.name == name && has_rows(table))
    }

    pub fn lists(&self) -> Vec<List<'_>> {
        let is_usual = |table: &Table| USUAL.iter().any(|[name, ..]| *name == table.name);
        let others = self
            .tables
            .iter()
            .filter(|table| !is_usual(table) && has_rows(table));
        let others = others.map(|table| [&*table.name, &table.title, RECORD_TRACE]);
        let list = |[name, title, command]: [_; 3]| List {
            name,
            title,
            command,
            table: self.table(name),
        };
        USUAL.into_iter().chain(others).map(list).collect()
    }
}

fn has_rows(table: &Table) -> bool {
    !table.is_empty() && table.length != Length::Zero
}

/// The columns that the rows can be sorted by.
pub fn figures(table: &Table) -> impl Iterator<Item = Column<'_>> {
    let is_figure = |kind| !matches!(kind, Kind::Bar | Kind::TimeChange);
    table
        .shown_columns()
        .filter(move |column| column.is_numeric() && is_figure(column.kind))
}

/// The words of a row's shown columns.
pub fn words<'a>(columns: &'a [Column<'_>], row: usize) -> impl Iterator<Item = String> + 'a {
    columns
        .iter()
        .filter_map(move |column| match column.cell(row) {
            Cell::Text(text) => Some(text.to_owned()),
            Cell::Texts(functions) => Some(functions.join(" < ")),
            _ => None,
        })
}

/// A trace can have millions of names of ranges, so even a list is made on another thread.
#[derive(Clone)]
pub struct RowsOf {
    pub name: String,
    pub summary: Arc<Summary>,
    pub before: Option<Arc<Summary>>,
    pub search: String,
    /// A position among the [`figures`], or else as the report has them.
    pub sort: Option<usize>,
}

impl PartialEq for RowsOf {
    fn eq(&self, other: &Self) -> bool {
        fn key(rows: &RowsOf) -> (&str, &Scope, Option<&Scope>, &str, Option<usize>) {
            let before = rows.before.as_ref().map(|summary| &summary.scope);
            (
                &rows.name,
                &rows.summary.scope,
                before,
                &rows.search,
                rows.sort,
            )
        }
        key(self) == key(other)
    }
}

impl Query for RowsOf {
    type Answer = Option<Table>;

    fn answer(&self, _: &[OpenRun]) -> Option<Table> {
        let before = self
            .before
            .as_ref()
            .and_then(|summary| summary.table(&self.name));
        let table = self.summary.table(&self.name)?.with_baseline(before);
        let texts = Vec::from_iter(table.shown_columns().filter(|column| !column.is_numeric()));
        let fits = fits(&self.search);
        let found = table.filter(|row| {
            self.search.is_empty()
                || fits(&Vec::from_iter(words(&texts, row)).join(" ").to_lowercase())
        });
        let sorted = self
            .sort
            .and_then(|at| Some(found.sorted_by(&figures(&found).nth(at)?)));
        sorted.or(Some(found))
    }
}
