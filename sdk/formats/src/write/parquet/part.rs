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

use crate::Named;
use crate::cells::{
    Cell, DATASET_VERSION, Key, PROCESS_METADATA, TABLE_METADATA, VERSION_METADATA,
};
use crate::write::cells::Row;

const GROUP_ROWS: usize = 100_000;
const GROUP_TEXT_BYTES: usize = 16 << 20;

enum Values {
    Whole(Vec<i64>),
    Real(Vec<f64>),
    Truth(Vec<bool>),
    Text(Vec<ByteArray>),
}

impl Values {
    fn like(cell: Cell<'_>) -> Self {
        match cell {
            Cell::Whole(_) => Self::Whole(Vec::new()),
            Cell::Real(_) => Self::Real(Vec::new()),
            Cell::Truth(_) => Self::Truth(Vec::new()),
            Cell::Text(_) => Self::Text(Vec::new()),
        }
    }

    /// False for a null.
    #[inline]
    fn push(&mut self, cell: Cell<'_>, texts: &mut Texts) -> bool {
        match (self, cell) {
            // Spark has no unsigned types, so a number from 2^63 keeps its bits and not its value.
            (Self::Whole(all), Cell::Whole(Some(number))) => all.push(number.cast_signed()),
            (Self::Real(all), Cell::Real(Some(number))) => all.push(number),
            (Self::Truth(all), Cell::Truth(Some(truth))) => all.push(truth),
            (Self::Text(all), Cell::Text(Some(text))) => all.push(texts.share(text)),
            _ => return false,
        }
        true
    }
}

/// The texts of a row group, each held once.
#[derive(Default)]
struct Texts {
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
    key: Key,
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
        let column =
            Type::primitive_type_builder(self.key.name(), physical).with_logical_type(logical);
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

impl Row for Part {
    #[inline]
    fn put(&mut self, key: Key, cell: Cell<'_>) {
        if self.next_column == self.columns.len() {
            self.columns.push(Column {
                key,
                values: Values::like(cell),
                levels: Vec::new(),
            });
        }
        let column = &mut self.columns[self.next_column];
        debug_assert_eq!(column.key, key);
        let is_given = column.values.push(cell, &mut self.texts);
        column.levels.push(is_given.into());
        self.next_column += 1;
    }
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
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(256 << 10);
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

    pub fn commit(mut self, path: &Path, table: &str, description: &str) -> Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        if let Some(mut writer) = self.writer {
            for (key, value) in [
                (VERSION_METADATA, &*DATASET_VERSION.to_string()),
                (TABLE_METADATA, table),
                (PROCESS_METADATA, description),
            ] {
                writer.append_key_value_metadata(KeyValue::new(key.to_owned(), value.to_owned()));
            }
            writer.close()?;
        }
        self.file.as_file().sync_data()?;
        self.file.persist(path).map_err(|cause| cause.error)?;
        Ok(())
    }
}
