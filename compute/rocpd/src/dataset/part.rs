//! One Parquet file. Its first row declares the columns, and every row gives them in that order.

use foldhash::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use tempfile::NamedTempFile;

/// Raised only by a change that an older query would misread.
const VERSION: &str = "1";
const GROUP_ROWS: usize = 100_000;
const GROUP_TEXT_BYTES: usize = 16 << 20;

/// The type of a column's cells. Each can be null.
pub trait Cell {
    fn empty_column() -> Values;

    /// False for a null.
    fn push(self, values: &mut Values, texts: &mut Texts) -> bool;
}

pub enum Values {
    Whole(Vec<i64>),
    Real(Vec<f64>),
    Truth(Vec<bool>),
    Text(Vec<ByteArray>),
}

macro_rules! cells {
    ($($type:ty as $variant:ident: $convert:expr;)+) => {$(
        impl Cell for $type {
            fn empty_column() -> Values {
                Values::$variant(Vec::new())
            }

            fn push(self, values: &mut Values, texts: &mut Texts) -> bool {
                let Values::$variant(all) = values else { return false };
                let convert: fn(Self, &mut Texts) -> _ = $convert;
                all.push(convert(self, texts));
                true
            }
        }
    )+};
}

// Spark has no unsigned types, so a number from 2^63 keeps its bits and not its value.
cells! {
    i64 as Whole: |number, _| number;
    u64 as Whole: |number, _| number.cast_signed();
    u32 as Whole: |number, _| number.into();
    f64 as Real: |number, _| number;
    bool as Truth: |truth, _| truth;
    &str as Text: |text, texts| texts.share(text);
}

impl<T: Cell> Cell for Option<T> {
    fn empty_column() -> Values {
        T::empty_column()
    }

    fn push(self, values: &mut Values, texts: &mut Texts) -> bool {
        self.is_some_and(|cell| cell.push(values, texts))
    }
}

/// The texts of a row group, each held once.
#[derive(Default)]
pub struct Texts {
    known: HashMap<Box<str>, ByteArray>,
    bytes: usize,
}

impl Texts {
    fn share(&mut self, text: &str) -> ByteArray {
        self.known.get(text).cloned().unwrap_or_else(|| {
            self.bytes += text.len();
            self.known.entry(text.into()).or_insert(text.into()).clone()
        })
    }
}

struct Column {
    name: &'static str,
    values: Values,
    /// 1 for a value and 0 for a null.
    levels: Vec<i16>,
}

impl Column {
    fn declaration(&self) -> Result<Arc<Type>> {
        let (physical, logical) = match self.values {
            Values::Whole(_) => (Physical::INT64, None),
            Values::Real(_) => (Physical::DOUBLE, None),
            Values::Truth(_) => (Physical::BOOLEAN, None),
            Values::Text(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let column = Type::primitive_type_builder(self.name, physical).with_logical_type(logical);
        column
            .with_repetition(Repetition::OPTIONAL)
            .build()
            .map(Arc::new)
    }

    fn drain(&mut self, writer: &mut SerializedColumnWriter<'_>) -> Result<()> {
        fn typed<T: DataType>(
            writer: &mut SerializedColumnWriter<'_>,
            all: &mut Vec<T::T>,
            levels: &[i16],
        ) -> Result<()> {
            writer.typed::<T>().write_batch(all, Some(levels), None)?;
            all.clear();
            Ok(())
        }
        match &mut self.values {
            Values::Whole(all) => typed::<Int64Type>(writer, all, &self.levels),
            Values::Real(all) => typed::<DoubleType>(writer, all, &self.levels),
            Values::Truth(all) => typed::<BoolType>(writer, all, &self.levels),
            Values::Text(all) => typed::<ByteArrayType>(writer, all, &self.levels),
        }?;
        self.levels.clear();
        Ok(())
    }
}

pub struct Part {
    file: NamedTempFile,
    writer: Option<SerializedFileWriter<File>>,
    columns: Vec<Column>,
    texts: Texts,
    next_column: usize,
    rows: usize,
}

impl Part {
    pub fn new(file: NamedTempFile) -> Self {
        Self {
            file,
            writer: None,
            columns: Vec::new(),
            texts: Texts::default(),
            next_column: 0,
            rows: 0,
        }
    }

    pub fn cell<T: Cell>(&mut self, name: &'static str, cell: T) -> &mut Self {
        if self.next_column == self.columns.len() {
            self.columns.push(Column {
                name,
                values: T::empty_column(),
                levels: Vec::new(),
            });
        }
        let column = &mut self.columns[self.next_column];
        debug_assert_eq!(column.name, name);
        column
            .levels
            .push(cell.push(&mut column.values, &mut self.texts).into());
        self.next_column += 1;
        self
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.next_column = 0;
        self.rows += 1;
        if self.rows < GROUP_ROWS && self.texts.bytes < GROUP_TEXT_BYTES {
            return Ok(());
        }
        self.write_group()
    }

    fn start(&self) -> Result<SerializedFileWriter<File>> {
        let fields = self
            .columns
            .iter()
            .map(Column::declaration)
            .collect::<Result<_>>()?;
        let schema = Type::group_type_builder("schema")
            .with_fields(fields)
            .build()?;
        let version = KeyValue::new("rocprof.dataset.version".to_owned(), VERSION.to_owned());
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(256 << 10)
            .set_key_value_metadata(Some(vec![version]));
        let file = self.file.as_file().try_clone()?;
        SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()))
    }

    fn write_group(&mut self) -> Result<()> {
        let writer = self.writer.take().map_or_else(|| self.start(), Ok)?;
        let mut group = self.writer.insert(writer).next_row_group()?;
        for column in &mut self.columns {
            if let Some(mut writer) = group.next_column()? {
                column.drain(&mut writer)?;
                writer.close()?;
            }
        }
        (self.rows, self.texts) = (0, Texts::default());
        group.close().map(drop)
    }

    pub fn commit(mut self, path: &Path) -> Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.writer.map(SerializedFileWriter::close).transpose()?;
        self.file.as_file().sync_data()?;
        self.file.persist(path).map_err(|cause| cause.error)?;
        Ok(())
    }
}
