//! The one table type: a polars frame with a title, and a [`Header`] for each column.
//!
//! Analyses build tables and know nothing of views. Views and exports take any table.
//!
//! ```
//! use rocprof_analysis::table::{Kind, Table};
//!
//! let steps = [("forward", 40.0), ("backward", 90.0)];
//! let table = Table::of(&steps, "steps", "Steps")
//!     .column(Kind::Name, "name", "Step", |step| step.0)
//!     .column(Kind::Time, "total_ns", "Total", |step| step.1)
//!     .meaning("The sum of its durations.")
//!     .build();
//! let longest = table.sorted_by(&table.column("total_ns").unwrap()).head(1);
//! assert_eq!(longest.text("name", 0), "backward");
//! ```

mod builder;
mod column;
mod join;

use polars_core::prelude::{
    ChunkSort, DataFrame, Float64Chunked, IdxCa, IdxSize, IntoColumn, SortOptions,
};
use rocprof_metrics::panels::Id;

pub use builder::{Builder, CellValue, Interned, Measure};
pub use column::{Cell, Column, Header, Implausible, Kind, Prominence};

/// The hidden column that marks the rows which only a full report shows.
const IS_MINOR: &str = "is_minor";
/// The hidden column that says which rows to keep where not all fit.
const IMPORTANCE: &str = "importance";
const LARGEST_FIRST: SortOptions = SortOptions {
    descending: true,
    nulls_last: true,
    maintain_order: true,
    multithreaded: false,
    limit: None,
};

#[derive(Debug, Clone)]
pub struct Table {
    /// Stable, for programs. Dots give its place in JSON: `host.tracks`.
    pub name: String,
    /// If it is one of the panels' tables.
    pub id: Option<Id>,
    /// Without a title, it continues what stands before it.
    pub title: String,
    pub remark: String,
    pub length: Length,
    frame: DataFrame,
    /// One for each column of the frame.
    headers: Vec<Header>,
}

/// How many rows a short report gives a table, in terms of the length that the user chose.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// None: the rows would mislead a reader, and are only data.
    Zero,
    /// A quarter, without a count of the rest.
    Glimpse,
    Half,
    Usual,
    Double,
    All,
}

impl Length {
    pub fn rows(self, usual: usize) -> usize {
        match self {
            Self::Zero => 0,
            Self::Glimpse => usual.div_ceil(4),
            Self::Half => usual.div_ceil(2),
            Self::Usual => usual,
            Self::Double => usual.saturating_mul(2),
            Self::All => usize::MAX,
        }
    }
}

impl Table {
    pub fn frame(&self) -> &DataFrame {
        &self.frame
    }

    /// The columns that programs get, which share their memory with the table.
    pub fn data_frame(&self) -> DataFrame {
        let columns = self
            .data_columns()
            .map(|column| column.series.clone().into_column());
        DataFrame::new(self.height(), columns.collect()).expect("the columns were those of a frame")
    }

    pub fn height(&self) -> usize {
        self.frame.height()
    }

    pub fn is_empty(&self) -> bool {
        self.height() == 0
    }

    fn columns_where(&self, keep: impl Fn(&Header) -> bool) -> impl Iterator<Item = Column<'_>> {
        let all = self.headers.iter().zip(self.frame.columns());
        all.filter(move |(header, _)| keep(header))
            .map(|(header, cells)| Column::new(header, cells.as_materialized_series()))
    }

    /// The columns that programs get.
    pub fn data_columns(&self) -> impl Iterator<Item = Column<'_>> {
        self.columns_where(|header| header.is_data)
    }

    /// The columns that readers get.
    pub fn shown_columns(&self) -> impl Iterator<Item = Column<'_>> {
        self.columns_where(|header| header.prominence.is_some())
    }

    pub fn column(&self, name: &str) -> Option<Column<'_>> {
        let at = self.headers.iter().position(|header| header.name == name)?;
        let cells = self.frame.columns()[at].as_materialized_series();
        Some(Column::new(&self.headers[at], cells))
    }

    /// The shown column that says what each row is.
    pub fn label(&self) -> Option<Column<'_>> {
        let first_of = |kinds: &[Kind]| self.shown_columns().find(|one| kinds.contains(&one.kind));
        first_of(&[Kind::Name, Kind::Kernel, Kind::Signature])
            .or_else(|| first_of(&[Kind::Stack, Kind::Source, Kind::Text]))
    }

    /// Empty if there is no such column or text.
    pub fn text(&self, column: &str, row: usize) -> &str {
        self.column(column).map_or("", |column| column.text(row))
    }

    pub fn number(&self, column: &str, row: usize) -> Option<f64> {
        self.column(column)?.number(row)
    }

    /// By a column of numbers, with the largest first and missing values last. Equal rows keep
    /// their order.
    #[must_use]
    pub fn sorted_by(&self, column: &Column<'_>) -> Self {
        self.sorted_with(|row| column.number(row).unwrap_or(f64::NEG_INFINITY))
    }

    /// Sorted by a measure of each row that is no column, the largest first.
    #[must_use]
    pub fn sorted_with(&self, measure: impl Fn(usize) -> f64) -> Self {
        let measures =
            Float64Chunked::from_vec("".into(), (0..self.height()).map(measure).collect());
        self.take(&measures.arg_sort(LARGEST_FIRST))
    }

    #[must_use]
    pub fn head(&self, rows: usize) -> Self {
        match rows < self.height() {
            true => self.take_rows((0..rows).map(Some)),
            false => self.clone(),
        }
    }

    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let kept: Vec<usize> = (0..self.height()).filter(|&row| keep(row)).collect();
        match kept.len() < self.height() {
            true => self.take_rows(kept.into_iter().map(Some)),
            false => self.clone(),
        }
    }

    /// Whether only a full report shows the row.
    pub fn is_minor(&self, row: usize) -> bool {
        self.number(IS_MINOR, row) == Some(1.0)
    }

    /// The first `most` rows that a report shows, and how many there are to show. Only a full
    /// report has the [minor rows](Builder::minor_rows).
    pub fn top(&self, most: usize, is_full: bool) -> (Self, usize) {
        let importance = self.column(IMPORTANCE).filter(|_| self.height() > most);
        let sorted = importance.map(|column| self.sorted_by(&column));
        let table = sorted.as_ref().unwrap_or(self);
        let minor = table.column(IS_MINOR).filter(|_| !is_full);
        let is_shown = |row: usize| minor.is_none_or(|minor| minor.number(row) == Some(0.0));
        let mut count = 0;
        let top = table.filter(|row| {
            let is_shown = is_shown(row);
            count += usize::from(is_shown);
            is_shown && count <= most
        });
        (top, count)
    }

    /// Shows only those of the shown columns that `keep` picks by their position among them.
    #[must_use]
    pub fn showing(mut self, keep: impl Fn(usize, &Header) -> bool) -> Self {
        let headers = self.headers.iter_mut();
        for (at, header) in headers.filter(|one| one.prominence.is_some()).enumerate() {
            header.prominence = header.prominence.filter(|_| keep(at, header));
        }
        self
    }

    fn take_rows(&self, rows: impl Iterator<Item = Option<usize>>) -> Self {
        self.take(&rows.map(|row| Some(row? as IdxSize)).collect())
    }

    /// A null index gives a row without values.
    fn take(&self, rows: &IdxCa) -> Self {
        // `DataFrame::take` would start polars' thread pool, and wait for it, even for ten rows.
        let columns = self.frame.columns().iter().map(|column| {
            let taken = column.as_materialized_series().take(rows);
            taken.expect("the rows are this table's").into_column()
        });
        let frame = DataFrame::new(rows.len(), columns.collect());
        Self {
            name: self.name.clone(),
            title: self.title.clone(),
            remark: self.remark.clone(),
            frame: frame.expect("the columns were those of a frame"),
            headers: self.headers.iter().map(|one| one.take(rows)).collect(),
            ..*self
        }
    }
}
