//! Tables of values, as every view and export shows them.

use std::sync::Arc;

use rocprof_metrics::eval::Value;
use rocprof_metrics::panels::Id;

#[derive(Debug, Clone)]
pub struct Table {
    pub id: Id,
    pub panel_title: String,
    pub title: String,
    pub subject: Subject,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

/// What the rows of a table stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Metric,
    Kernel,
    Channel,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub id: Id,
    /// For a metric, its name: the same on every target, as its id is not.
    pub name: String,
    pub title: String,
    pub description: String,
    /// One for each column.
    pub cells: Vec<Cell>,
}

#[derive(Debug, Clone)]
pub struct Cell {
    pub value: Value,
    pub unit: Arc<str>,
    pub doubt: Option<Doubt>,
}

/// The arithmetic is right, but the result cannot be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    AboveWhole,
    BelowZero,
}

impl Doubt {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::AboveWhole => {
                "above 100%: its parts were counted in different runs of the kernel, or the peak is nominal"
            }
            Self::BelowZero => "below 0: a difference of counts from different runs of the kernel",
        }
    }
}

impl Cell {
    pub fn new(value: Value, unit: impl Into<Arc<str>>) -> Self {
        let unit = unit.into();
        let doubt = match value {
            Ok(number) if number < -1e-9 => Some(Doubt::BelowZero),
            Ok(number) if &*unit == "%" && number > 100.0 + 1e-9 => Some(Doubt::AboveWhole),
            _ => None,
        };
        Self { value, unit, doubt }
    }
}

impl Row {
    /// A row that is known by its title alone.
    pub(crate) fn plain(id: Id, title: &str, cells: Vec<Cell>) -> Self {
        Self {
            id,
            name: title.to_owned(),
            title: title.to_owned(),
            description: String::new(),
            cells,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.value.is_err())
    }
}

impl Table {
    pub(crate) fn new(
        id: Id,
        [panel_title, title]: [&str; 2],
        subject: Subject,
        columns: &[&str],
        rows: Vec<Row>,
    ) -> Self {
        Self {
            id,
            panel_title: panel_title.to_owned(),
            title: title.to_owned(),
            subject,
            columns: columns.iter().map(|&column| column.to_owned()).collect(),
            rows,
        }
    }
}
