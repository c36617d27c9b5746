//! Inserts rows many to a statement, which SQLite takes several times faster than one by one.

use std::ops::Range;

use rocprof_events::Span;
use rusqlite::types::Null;
use rusqlite::{Connection, Result};

const ROWS_PER_STATEMENT: usize = 64;

enum Cell {
    Integer(i64),
    Real(Option<f64>),
    Text(Range<usize>),
}

pub(super) struct Batch {
    /// The statement up to its rows.
    head: String,
    row: String,
    /// The statement for a whole batch.
    full: String,
    width: usize,
    cells: Vec<Cell>,
    texts: String,
}

impl Batch {
    /// `constants` are columns with their SQL literals. Rows give `columns`, separated by blanks.
    pub fn new(table: &str, constants: &[(&str, &str)], columns: &str) -> Self {
        let bound = columns.split_whitespace().map(|column| (column, "?"));
        let (names, values): (Vec<_>, Vec<_>) = constants.iter().copied().chain(bound).unzip();
        let mut batch = Self {
            // With no constraint to undo a statement for, SQLite keeps no journal of it.
            head: format!("INSERT OR FAIL INTO {table} ({}) VALUES ", names.join(", ")),
            row: format!("({})", values.join(", ")),
            full: String::new(),
            width: names.len() - constants.len(),
            cells: Vec::new(),
            texts: String::new(),
        };
        batch.full = batch.statement(ROWS_PER_STATEMENT);
        batch
    }

    fn statement(&self, rows: usize) -> String {
        self.head.clone() + &vec![&*self.row; rows].join(",")
    }

    /// SQLite's integers are signed: a number from 2^63 keeps its bits.
    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        self.cells.push(Cell::Integer(number.into() as i64));
        self
    }

    pub fn numbers(&mut self, [x, y, z]: [u32; 3]) -> &mut Self {
        self.number(x).number(y).number(z)
    }

    pub fn optional(&mut self, number: Option<u32>) -> &mut Self {
        match number {
            Some(number) => self.number(number),
            None => self.real(None),
        }
    }

    pub fn real(&mut self, value: Option<f64>) -> &mut Self {
        self.cells.push(Cell::Real(value));
        self
    }

    pub fn span(&mut self, span: Span) -> &mut Self {
        self.number(span.start_ns).number(span.end_ns)
    }

    pub fn text(&mut self, text: impl std::fmt::Display) -> &mut Self {
        let start = self.texts.len();
        // Writing to a `String` cannot fail.
        let _ = std::fmt::Write::write_fmt(&mut self.texts, format_args!("{text}"));
        self.cells.push(Cell::Text(start..self.texts.len()));
        self
    }

    #[inline]
    pub fn end_row(&mut self, connection: &Connection) -> Result<()> {
        if self.cells.len() < self.width * ROWS_PER_STATEMENT {
            return Ok(());
        }
        self.flush(connection)
    }

    pub fn flush(&mut self, connection: &Connection) -> Result<()> {
        let mut statement = match self.cells.len() / self.width {
            0 => return Ok(()),
            ROWS_PER_STATEMENT => connection.prepare_cached(&self.full)?,
            rows => connection.prepare_cached(&self.statement(rows))?,
        };
        for (cell, at) in self.cells.drain(..).zip(1..) {
            match cell {
                Cell::Integer(number) => statement.raw_bind_parameter(at, number),
                Cell::Real(Some(value)) => statement.raw_bind_parameter(at, value),
                Cell::Real(None) => statement.raw_bind_parameter(at, Null),
                Cell::Text(range) => statement.raw_bind_parameter(at, &self.texts[range]),
            }?;
        }
        self.texts.clear();
        statement.raw_execute().map(drop)
    }
}
