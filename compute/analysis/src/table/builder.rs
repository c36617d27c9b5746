//! Makes a table from a slice of rows, one column at a time.

use std::borrow::Cow;
use std::sync::Arc;

use polars_core::prelude::{
    DataFrame, DataType, Float64Chunked, Float64Type, IdxCa, IdxSize, IntoColumn, IntoSeries,
    ListBuilderTrait, ListPrimitiveChunkedBuilder, ListStringChunkedBuilder, Series, StringChunked,
    UInt64Chunked,
};
use rocprof_metrics::eval::{Reason, Value};

use super::{Header, IMPORTANCE, IS_MINOR, Kind, Length, Prominence, Table};

pub struct Builder<'a, R> {
    rows: &'a [R],
    table: Table,
    columns: Vec<polars_core::prelude::Column>,
}

impl Table {
    /// A table with a row for each of `rows`.
    pub fn of<'a, R>(rows: &'a [R], name: &str, title: impl Into<String>) -> Builder<'a, R> {
        let table = Self {
            name: name.to_owned(),
            id: None,
            title: title.into(),
            remark: String::new(),
            length: Length::Usual,
            frame: DataFrame::empty(),
            headers: Vec::new(),
        };
        table.extend(rows)
    }

    /// To add columns. `rows` has an item for each row.
    pub fn extend<R>(mut self, rows: &[R]) -> Builder<'_, R> {
        Builder {
            rows,
            columns: std::mem::take(&mut self.frame).into_columns(),
            table: self,
        }
    }
}

impl<'a, R> Builder<'a, R> {
    /// A column for readers and programs alike.
    pub fn column<T: CellValue>(
        self,
        kind: Kind,
        name: &str,
        title: &str,
        cell: impl Fn(&'a R) -> T,
    ) -> Self {
        let cells = self.cells(cell);
        self.push(kind, name, Some(title), true, cells)
    }

    /// A column for programs alone.
    pub fn data<T: CellValue>(self, kind: Kind, name: &str, cell: impl Fn(&'a R) -> T) -> Self {
        let cells = self.cells(cell);
        self.push(kind, name, None, true, cells)
    }

    /// A column for readers alone. It may have the name of one for programs.
    pub fn shown<T: CellValue>(
        self,
        kind: Kind,
        name: &str,
        title: &str,
        cell: impl Fn(&'a R) -> T,
    ) -> Self {
        let cells = self.cells(cell);
        self.push(kind, name, Some(title), false, cells)
    }

    /// A column that is only there to be looked up by its name.
    pub fn hidden<T: CellValue>(self, name: &str, cell: impl Fn(&'a R) -> T) -> Self {
        let cells = self.cells(cell);
        self.push(Kind::Aside, name, None, false, cells)
    }

    /// Words after some cells of the last column.
    pub fn qualified<T: CellValue>(self, words: impl Fn(&'a R) -> T) -> Self {
        let name = format!("qualifier {}", self.columns.len());
        self.shown(Kind::Qualifier, &name, "", words)
    }

    /// Says what the last column holds.
    pub fn meaning(self, meaning: &'static str) -> Self {
        self.amend(|header| header.meaning = meaning)
    }

    /// The unit of the last column, where its kind does not imply one.
    pub fn unit(self, unit: &str) -> Self {
        self.amend(|header| header.units = vec![unit.into()])
    }

    /// Of the last column.
    pub fn prominence(self, prominence: Prominence) -> Self {
        self.amend(|header| header.prominence = Some(prominence))
    }

    /// Marks the rows that only a full report shows.
    pub fn minor_rows(self, is_minor: impl Fn(&'a R) -> bool) -> Self {
        self.hidden(IS_MINOR, |row| u64::from(is_minor(row)))
    }

    /// Says which rows to keep where not all fit, if not the first.
    pub fn importance(self, importance: impl Fn(&'a R) -> f64) -> Self {
        self.hidden(IMPORTANCE, importance)
    }

    pub fn remark(mut self, remark: impl Into<String>) -> Self {
        self.table.remark = remark.into();
        self
    }

    pub fn length(mut self, length: Length) -> Self {
        self.table.length = length;
        self
    }

    /// # Panics
    /// If two columns for programs, or two others, have the same name.
    pub fn build(self) -> Table {
        let frame = DataFrame::new(self.rows.len(), self.columns);
        Table {
            frame: frame.expect("each column has a name of its own and a cell for each row"),
            ..self.table
        }
    }

    fn cells<T: CellValue>(&self, cell: impl Fn(&'a R) -> T) -> Cells {
        T::collect(&mut self.rows.iter().map(cell))
    }

    fn push(
        mut self,
        kind: Kind,
        name: &str,
        title: Option<&str>,
        is_data: bool,
        cells: Cells,
    ) -> Self {
        let in_frame = match is_data || title.is_none() {
            true => name.into(),
            false => format!("shown.{name}").into(),
        };
        self.columns
            .push(cells.series.with_name(in_frame).into_column());
        self.table.headers.push(Header {
            name: name.to_owned(),
            title: title.unwrap_or(name).to_owned(),
            meaning: "",
            kind,
            is_data,
            prominence: title.map(|_| Prominence::Main),
            units: cells.units,
            reasons: cells.reasons,
        });
        self
    }

    fn amend(mut self, change: impl FnOnce(&mut Header)) -> Self {
        self.table.headers.last_mut().map(change);
        self
    }
}

/// A value with a unit of its own, for a column whose rows differ in theirs.
#[derive(Debug, Clone)]
pub struct Measure {
    pub value: Value,
    pub unit: Arc<str>,
}

impl Measure {
    pub fn new(value: Value, unit: impl Into<Arc<str>>) -> Self {
        let unit = unit.into();
        Self { value, unit }
    }
}

pub struct Cells {
    series: Series,
    units: Vec<Arc<str>>,
    reasons: Vec<Option<Reason>>,
}

impl Cells {
    fn plain(cells: impl IntoSeries) -> Self {
        Self {
            series: cells.into_series(),
            units: Vec::new(),
            reasons: Vec::new(),
        }
    }
}

/// What a column can be made of. The iterator is `dyn` so that polars' generic builders are
/// compiled once for each type and not once for each column.
pub trait CellValue: Sized {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells;
}

impl CellValue for Option<f64> {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
        Cells::plain(cells.collect::<Float64Chunked>())
    }
}

impl CellValue for Option<u64> {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
        Cells::plain(cells.collect::<UInt64Chunked>())
    }
}

impl CellValue for Option<Cow<'_, str>> {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
        Cells::plain(cells.collect::<StringChunked>())
    }
}

/// Types that become one of the three above.
macro_rules! converted {
    ($($from:ty => $convert:expr,)*) => {$(
        impl CellValue for $from {
            fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
                CellValue::collect(&mut cells.map($convert))
            }
        }
    )*};
}

converted! {
    f64 => Some,
    u64 => Some,
    u32 => u64::from,
    usize => |number| number as u64,
    &str => Some,
    &String => String::as_str,
    String => Some,
    Option<&str> => |text| text.map(Cow::Borrowed),
    Option<String> => |text| text.map(Cow::<str>::Owned),
}

impl CellValue for Value {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
        let mut reasons = Vec::new();
        let numbers = CellValue::collect(&mut cells.map(|value| {
            let number = value.as_ref().ok().copied();
            reasons.push(value.err());
            number
        }));
        if reasons.iter().all(Option::is_none) {
            reasons = Vec::new();
        }
        Cells { reasons, ..numbers }
    }
}

impl CellValue for Measure {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
        let mut units = Vec::new();
        let values = CellValue::collect(&mut cells.map(|Measure { value, unit }| {
            units.push(unit);
            value
        }));
        if units.iter().all(|unit| *unit == units[0]) {
            units.truncate(1);
        }
        Cells { units, ..values }
    }
}

impl CellValue for Vec<&str> {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
        let mut lists = ListStringChunkedBuilder::new("".into(), 0, 0);
        cells.for_each(|texts| lists.append_values_iter(texts.into_iter()));
        Cells::plain(lists.finish())
    }
}

impl CellValue for Vec<f64> {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
        let mut lists =
            ListPrimitiveChunkedBuilder::<Float64Type>::new("".into(), 0, 0, DataType::Float64);
        cells.for_each(|numbers| lists.append_slice(&numbers));
        Cells::plain(lists.finish())
    }
}

/// One of few texts that many rows have. Those at the same address share their bytes.
#[derive(Clone, Copy)]
pub struct Interned<'a>(pub Option<&'a str>);

impl CellValue for Interned<'_> {
    fn collect(cells: &mut dyn Iterator<Item = Self>) -> Cells {
        let (mut texts, mut positions) = (Vec::new(), foldhash::HashMap::default());
        let rows = IdxCa::from_iter(cells.map(|Self(text)| {
            let position = positions
                .entry(std::ptr::from_ref(text?))
                .or_insert_with(|| {
                    texts.push(text);
                    texts.len() as IdxSize - 1
                });
            Some(*position)
        }));
        let texts = StringChunked::from_iter(texts).into_series();
        Cells::plain(texts.take(&rows).expect("each position is that of a text"))
    }
}
