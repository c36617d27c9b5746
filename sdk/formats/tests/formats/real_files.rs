//! Files that AMD's profilers wrote.

use std::fs;

use rocprof_formats::{ExportOptions, Exporter, Format, read};
use rocprof_test_data::data;

use crate::sample::*;

#[test]
fn csv_and_stats_are_written_again_byte_for_byte() {
    for (set, prefix) in [
        ("v3-70-lz4", "lz4_trace"),
        ("v3-70-lz4-pmc/pmc_1", "lz4_pmc"),
        ("v3-72-rdna4-counters/perf-auto/ea_rd", "r"),
        ("v3-72-rdna4-pc-sampling", "r"),
    ] {
        let Some(real) = data(&format!("traces/{set}")) else {
            return;
        };
        let folder = tempfile::tempdir().unwrap();
        let prefix = folder.path().join(prefix);
        let options = ExportOptions {
            stats: true,
            ..options(&[Format::Csv])
        };
        let mut exporter =
            Exporter::new(options, prefix.clone(), Box::new(move |_| prefix.clone())).unwrap();
        assert_eq!(read(&[&real], &mut exporter).unwrap(), [""; 0]);
        exporter.finish().unwrap();
        for name in names(&real) {
            let [ours, amds] =
                [folder.path(), &real].map(|f| fs::read_to_string(f.join(&name)).unwrap());
            let first_difference = ours.lines().zip(amds.lines()).find(|(a, b)| a != b);
            assert_eq!(
                (first_difference, ours.len()),
                (None, amds.len()),
                "{set}/{name}"
            );
        }
    }
}
