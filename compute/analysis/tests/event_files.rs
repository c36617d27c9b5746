//! Counters give the same analysis from a rocpd database or JSON as from the CSV they were made of.

use std::path::Path;

use rocprof_analysis::{Analysis, Error, Filter, LoadOptions, Options, Value, Workload};
use rocprof_formats::{ExportOptions, Exporter, Format};
use rocprof_test_data::data;
use tempfile::TempDir;

fn load(path: &Path) -> Result<Workload, Error> {
    Workload::load(path, &LoadOptions::default(), &mut |_, _| {
        std::ops::ControlFlow::Continue(())
    })
}

fn cells(path: &Path) -> Vec<(String, Value)> {
    let workload = load(path).unwrap();
    let analysis = Analysis::new(&workload, &Filter::default(), Options::default()).unwrap();
    let rows = analysis
        .tables(&[])
        .into_iter()
        .flat_map(|table| table.rows);
    rows.flat_map(|row| {
        row.cells
            .into_iter()
            .map(move |cell| (row.title.clone(), cell.value))
    })
    .collect()
}

/// Each folder of `passes` in another format.
fn converted(passes: &[&Path], format: Format) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (number, pass) in passes.iter().enumerate() {
        let prefix = folder.path().join(format!("pmc_{number}/run"));
        let options = ExportOptions {
            formats: vec![format],
            ..Default::default()
        };
        let mut exporter =
            Exporter::new(options, prefix.clone(), Box::new(move |_| prefix.clone())).unwrap();
        rocprof_formats::read(&[pass], &mut exporter).unwrap();
        assert!(exporter.finish().is_ok());
    }
    folder
}

#[test]
fn one_pass_gives_every_cell_that_its_csv_does() {
    let Some(csv) = data("traces/v3-70-lz4-pmc/pmc_1") else {
        return;
    };
    for format in [Format::Rocpd, Format::Json] {
        let (ours, wanted) = (cells(converted(&[&csv], format).path()), cells(&csv));
        assert_eq!(ours.len(), wanted.len());
        assert_eq!(
            ours.iter().zip(&wanted).find(|(a, b)| a != b),
            None,
            "{format:?}"
        );
    }
}

#[test]
fn passes_in_databases_are_joined() {
    let Some(folder) = data("traces/v3-714-rdna4-counters") else {
        return;
    };
    let databases = converted(
        &[&folder.join("sanity"), &folder.join("gl2c_req")],
        Format::Rocpd,
    );
    assert_eq!(load(databases.path()).unwrap().dispatches().len(), 2);
    let cells = cells(databases.path());
    for title in ["VALU Issue Rate", "L2 Cache Hit Rate"] {
        assert!(
            cells
                .iter()
                .any(|(other, value)| other == title && value.is_ok()),
            "{title}"
        );
    }
}

#[test]
fn a_plain_trace_has_no_counters() {
    let Some(traces) = data("traces") else { return };
    for trace in ["rocpd-71-ck-gemm", "legacy-hip-trace", "v3-70-lz4"] {
        assert!(
            matches!(load(&traces.join(trace)), Err(Error::NoCounters { .. })),
            "{trace}"
        );
    }
}
