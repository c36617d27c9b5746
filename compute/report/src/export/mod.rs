//! Tables as data, at full precision. The panels have a record for each value.

mod delimited;
mod json;
mod parquet;
mod perfetto;
mod rows;
mod trace;

use std::borrow::Cow;
use std::io::{self, Write};

use rocprof_analysis::table::{Kind, Table};
use rocprof_analysis::traces::Report;
use rocprof_analysis::{Analysis, Id, PanelCell};

pub use delimited::Delimited;
pub use json::findings;
pub use parquet::Parquet;
pub use perfetto::write_perfetto;
pub use rows::json_rows;

/// Records are made so many at a time, since a list of dispatches has no bound.
const BATCH: usize = 8192;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Tsv,
    Csv,
    Json,
    Parquet,
}

/// Which tables to give, and for what besides the whole of each run.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// If none, all.
    pub ids: Vec<Id>,
    pub per_kernel: bool,
    pub per_dispatch: bool,
    /// See [`Delimited::raw`].
    pub has_raw_cells: bool,
    /// See [`abridged`](crate::abridged). Without it, names are as recorded.
    pub kernel_verbosity: Option<u8>,
}

/// The dispatches that some tables cover.
#[derive(Debug, Clone, Default)]
pub struct Extent {
    pub workload: String,
    pub kernel: Option<String>,
    pub dispatch: Option<u64>,
}

impl Request {
    /// Visits the whole of a run, then each kernel followed by its dispatches, as asked.
    pub fn for_each_part(
        &self,
        run: &Analysis<'_>,
        mut visit: impl FnMut(&Extent, &Analysis<'_>, Vec<Table>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut extent = Extent {
            workload: run.workload().path().display().to_string(),
            ..Extent::default()
        };
        visit(&extent, run, run.tables(&self.ids))?;
        for kernel in run
            .kernels()
            .filter(|_| self.per_kernel || self.per_dispatch)
        {
            (extent.kernel, extent.dispatch) = (Some(self.name(&kernel.name).into_owned()), None);
            if self.per_kernel {
                let part = run.of_kernel(kernel);
                visit(&extent, &part, part.metric_tables(&self.ids))?;
            }
            for part in run
                .of_each_dispatch(kernel)
                .take_while(|_| self.per_dispatch)
            {
                extent.dispatch = Some(run.workload().dispatches()[part.rows()[0]].id);
                visit(&extent, &part, part.metric_tables(&self.ids))?;
            }
        }
        Ok(())
    }

    fn name<'a>(&self, kernel: &'a str) -> Cow<'a, str> {
        self.kernel_verbosity
            .map_or(kernel.into(), |level| crate::abridged(kernel, level).into())
    }
}

/// The values of the panels of all runs, as one table that comes in batches.
struct Records<'a> {
    runs: &'a [Analysis<'a>],
    request: &'a Request,
    format: Format,
    /// The ids of the whole runs' rows that hold an implausible value.
    implausible: Vec<String>,
}

impl Records<'_> {
    /// The first batch has no rows, so that even a file without records has its columns.
    fn for_each(&mut self, mut visit: impl FnMut(&Table) -> io::Result<()>) -> io::Result<()> {
        visit(&self.table(&[], &Extent::default()))?;
        for run in self.runs {
            self.request.for_each_part(run, |extent, _, tables| {
                let mut cells = PanelCell::all(&tables).peekable();
                while cells.peek().is_some() {
                    let batch = Vec::from_iter(cells.by_ref().take(BATCH));
                    let of_whole_run = batch.iter().take_while(|_| extent.kernel.is_none());
                    let found =
                        of_whole_run.filter(|cell| cell.column.implausible(cell.row).is_some());
                    self.implausible
                        .extend(found.map(|cell| cell.id.to_owned()));
                    visit(&self.table(&batch, extent))?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Parquet always has all columns. The other formats have those that tell records apart.
    fn table(&self, cells: &[PanelCell<'_>], extent: &Extent) -> Table {
        let (request, is_parquet) = (self.request, self.format == Format::Parquet);
        let mut table = PanelCell::table(cells, |kernel| request.name(kernel));
        if is_parquet || self.format == Format::Json {
            table = table
                .data(Kind::Text, "name", |cell| cell.table.row_name(cell.row))
                .data(Kind::Text, "note", PanelCell::note);
        }
        if is_parquet || request.per_kernel || request.per_dispatch {
            table = table.data(Kind::Name, "kernel", |_| extent.kernel.as_deref());
        }
        if !is_parquet && request.per_dispatch {
            table = table.data(Kind::Index, "dispatch", |_| extent.dispatch);
        }
        if is_parquet || self.runs.len() > 1 {
            table = table.data(Kind::Name, "workload", |_| &extent.workload);
        }
        if is_parquet {
            table = table.data(Kind::Index, "dispatch", |_| extent.dispatch);
        }
        table.build()
    }
}

/// Gives the ids of the whole runs' rows that hold an implausible value, which not every format has
/// room to mark. Only JSON has room for `traces`.
pub fn write<'a>(
    out: &mut (dyn Write + Send),
    format: Format,
    runs: &'a [Analysis<'a>],
    traces: &[Report],
    request: &'a Request,
) -> io::Result<Vec<String>> {
    let mut records = Records {
        runs,
        request,
        format,
        implausible: Vec::new(),
    };
    match format {
        Format::Tsv | Format::Csv => {
            let mut file = match format {
                Format::Tsv => Delimited::tsv(out),
                _ => Delimited::csv(out),
            }
            .raw(request.has_raw_cells);
            records.for_each(|batch| file.write(batch))?;
        }
        Format::Json => json::write(out, traces, &mut records)?,
        Format::Parquet => {
            let mut file = Parquet::new(out, &records.table(&[], &Extent::default()))?;
            records.for_each(|batch| file.write(batch))?;
            file.finish()?;
        }
    }
    records.implausible.dedup();
    Ok(records.implausible)
}

/// The records that a Parquet file would have, in batches.
pub fn records<'a>(runs: &'a [Analysis<'a>], request: &'a Request) -> io::Result<Vec<Table>> {
    let (format, implausible, mut batches) = (Format::Parquet, Vec::new(), Vec::new());
    Records {
        runs,
        request,
        format,
        implausible,
    }
    .for_each(|batch| {
        batches.push(batch.clone());
        Ok(())
    })?;
    Ok(batches)
}
