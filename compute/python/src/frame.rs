//! Hands a table to polars without a copy, by Arrow's PyCapsule interface.

use polars_arrow::array::{Array, StructArray};
use polars_arrow::datatypes::{ArrowDataType, Field};
use polars_arrow::ffi::export_iterator;
use polars_core::prelude::{CompatLevel, DataFrame};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use rocprof_analysis::Table;

#[pyclass(frozen)]
pub struct Frame {
    #[pyo3(get)]
    name: String,
    frame: DataFrame,
}

impl Frame {
    pub fn of(table: &Table) -> Self {
        Self {
            name: table.name.clone(),
            frame: table.data_frame(),
        }
    }
}

pub fn crossing((facts, tables): (serde_json::Value, Vec<Table>)) -> (String, Vec<Frame>) {
    (facts.to_string(), tables.iter().map(Frame::of).collect())
}

#[pymethods]
impl Frame {
    /// The protocol lets us pass over the schema that the caller would like.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let columns = self.frame.columns().iter().map(|column| {
            let array = column.clone().rechunk_to_arrow(CompatLevel::newest());
            (
                Field::new(column.name().clone(), array.dtype().clone(), true),
                array,
            )
        });
        let (fields, arrays) = columns.unzip();
        let kind = ArrowDataType::Struct(fields);
        let rows: Box<dyn Array> = Box::new(StructArray::new(
            kind.clone(),
            self.frame.height(),
            arrays,
            None,
        ));
        let stream = export_iterator(
            Box::new(std::iter::once(Ok(rows))),
            Field::new("".into(), kind, false),
        );
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}
