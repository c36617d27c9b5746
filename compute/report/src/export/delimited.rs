//! Any table as CSV or TSV.

use std::borrow::Cow;
use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};
use rocprof_analysis::table::{Cell, Table};
use rocprof_text::{printable, spreadsheet_cell};

/// Writes tables that have the same columns, under one line of headings.
pub struct Delimited<'a> {
    out: &'a mut dyn Write,
    is_tsv: bool,
    has_headings: bool,
    has_raw_cells: bool,
}

impl<'a> Delimited<'a> {
    pub fn csv(out: &'a mut dyn Write) -> Self {
        Self {
            out,
            is_tsv: false,
            has_headings: false,
            has_raw_cells: false,
        }
    }

    /// Control characters are escaped, so it needs no quoting.
    pub fn tsv(out: &'a mut dyn Write) -> Self {
        Self {
            is_tsv: true,
            ..Self::csv(out)
        }
    }

    /// Whether to leave cells unguarded that a spreadsheet would run as formulas.
    #[must_use]
    pub fn raw(self, has_raw_cells: bool) -> Self {
        Self {
            has_raw_cells,
            ..self
        }
    }

    pub fn write(&mut self, table: &Table) -> io::Result<()> {
        let mut builder = WriterBuilder::new();
        if self.is_tsv {
            builder.delimiter(b'\t').quote_style(QuoteStyle::Never);
        }
        // Through a buffer, since the csv crate would hide the kind of a failed write.
        let mut writer = builder.from_writer(Vec::new());
        let columns = Vec::from_iter(table.data_columns());
        if !std::mem::replace(&mut self.has_headings, true) {
            writer.write_record(
                columns
                    .iter()
                    .map(|column| self.text(&column.name).into_owned()),
            )?;
        }
        for row in 0..table.height() {
            for column in &columns {
                writer.write_field(&*self.field(column.cell(row)))?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
        writer.flush()?;
        self.out.write_all(writer.get_ref())
    }

    fn field<'c>(&self, cell: Cell<'c>) -> Cow<'c, str> {
        let plain = cell.to_text().unwrap_or_default();
        match cell {
            Cell::Text(text) => self.text(text),
            Cell::Texts(_) => self.text(&plain).into_owned().into(),
            _ => plain,
        }
    }

    fn text<'c>(&self, text: &'c str) -> Cow<'c, str> {
        match printable(text) {
            // A spreadsheet would read on after the quote, over the next tabs.
            text if self.is_tsv && !self.has_raw_cells && text.starts_with('"') => {
                format!("'{text}").into()
            }
            Cow::Borrowed(text) => spreadsheet_cell(text, self.has_raw_cells),
            text => spreadsheet_cell(&text, self.has_raw_cells)
                .into_owned()
                .into(),
        }
    }
}
