//! The native part of the Python module `rocprof`. `../rocprof` has the classes that users see.

mod frame;
mod opened;
mod waiting;

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;

use frame::Frame;
use opened::Opened;
use waiting::wait_for;

pyo3::create_exception!(
    rocprof,
    Error,
    pyo3::exceptions::PyException,
    "A run cannot be read, or has not what was asked for."
);

#[pyclass(frozen)]
struct Run(Arc<Opened>);

impl Run {
    fn ask<T: Send + 'static>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&Opened) -> anyhow::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let opened = self.0.clone();
        wait_for(py, move |_| question(&opened))
    }
}

/// What is not a table crosses as JSON.
#[pymethods]
impl Run {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, options: String) -> PyResult<Self> {
        wait_for(py, move |is_cancelled| {
            Ok(Self(Arc::new(Opened::new(
                &path,
                serde_json::from_str(&options)?,
                is_cancelled,
            )?)))
        })
    }

    fn summary(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, |run| Ok(run.summary()?.to_string()))
    }

    fn table(&self, py: Python<'_>, name: String) -> PyResult<Frame> {
        self.ask(py, move |run| Ok(Frame::of(&run.table(&name)?)))
    }

    fn what_if(&self, py: Python<'_>, changes: Vec<String>) -> PyResult<(String, Vec<Frame>)> {
        self.ask(py, move |run| run.what_if(&changes).map(frame::crossing))
    }

    fn compare(&self, py: Python<'_>, other: &Self) -> PyResult<(String, Vec<Frame>)> {
        let other = other.0.clone();
        self.ask(py, move |run| run.compare(&other).map(frame::crossing))
    }

    fn metrics(
        &self,
        py: Python<'_>,
        ids: Vec<String>,
        per_kernel: bool,
        per_dispatch: bool,
    ) -> PyResult<Vec<Frame>> {
        self.ask(py, move |run| {
            Ok(run
                .metrics(&ids, per_kernel, per_dispatch)?
                .iter()
                .map(Frame::of)
                .collect())
        })
    }

    fn page(&self, py: Python<'_>, other: Option<&Self>, is_html: bool) -> PyResult<String> {
        let other = other.map(|other| other.0.clone());
        self.ask(py, move |run| run.page(other.as_deref(), is_html))
    }

    fn picture(&self, py: Python<'_>, is_roofline: bool, is_png: bool) -> PyResult<Vec<u8>> {
        self.ask(py, move |run| run.picture(is_roofline, is_png))
    }
}

#[pymodule]
fn _rocprof(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_class::<Run>()
}
