//! Our results against those of AMD's analyzer on the same recordings.

use std::fs;
use std::path::Path;

use rocprof_test_data::data;

use crate::support::{Cell, Cells, entries, is_close, read_csv};

/// The cells that AMD's formulas get wrong: the chips, the ids or their beginnings, and the columns
/// (all if none). `corrections.rs` tests what we give there.
const FAULTS: &[(&str, &[&str], &[&str])] = &[
    ("MI200", &["2.1.21"], &["Peak", "Pct of Peak"]),
    ("MI200", &["15.2.8"], &["Max"]),
    ("MI100 MI200 MI300 MI350", &["18.1.0"], &[]),
    ("MI350", &["2.1.7", "11.1.7"], &["Peak", "Pct of Peak"]),
    ("MI350", &["2.1.24"], &[]),
    ("MI200", &["17.2.4"], &[]),
    (
        "MI100 MI200",
        &["2.1.26", "2.1.28"],
        &["Avg", "Pct of Peak"],
    ),
    ("MI300", &["2.1.27", "2.1.29"], &["Avg", "Pct of Peak"]),
    ("MI350", &["2.1.28", "2.1.30"], &["Avg", "Pct of Peak"]),
    ("MI300A", &["2.1.23", "2.1.24"], &["Peak", "Pct of Peak"]),
    ("MI300A", &["17.1.5"], &[]),
    ("MI300 MI350", &["4.1."], &["AI L2"]),
    ("MI350", &["4.1."], &["AI HBM"]),
    ("MI200", &["4.2."], &[]),
];

/// AMD leaves these blank on the MI100, for the spelling of the fabric's counters.
const BLANK_ON_MI100: [&str; 20] = [
    "2.1.22", "2.1.23", "2.1.24", "2.1.25", "3.1.47", "3.1.48", "3.1.49", "3.1.50", "3.1.51",
    "3.1.52", "3.1.53", "3.1.54", "17.1.3", "17.1.4", "17.2.", "17.6.", "18.5.", "18.6.", "18.7.",
    "18.8.",
];

fn is_among(id: &str, ids: &[&str]) -> bool {
    ids.iter()
        .any(|other| id == *other || (other.ends_with('.') && id.starts_with(other)))
}

fn agrees(
    workload: &Path,
    run: &str,
    (id, column): (&str, &str),
    theirs: &Cell,
    ours: Option<&Cell>,
) -> bool {
    let chip = workload.file_name().unwrap().to_str().unwrap();
    let Some(ours) = ours else {
        // AMD's roofline and list of dispatches ignore -k.
        return run.ends_with("-k1") && is_among(id, &["0.2.", "4.1."]);
    };
    let is_faulty = FAULTS.iter().any(|(chips, ids, columns)| {
        chips.split(' ').any(|it| chip.starts_with(it))
            && is_among(id, ids)
            && (columns.is_empty() || columns.contains(&column))
    });
    let was_rounded_away = id.starts_with("3.1.") && ["per_wave", "per_cycle"].contains(&run);
    let values_agree = match (ours.value, theirs.value) {
        _ if is_faulty => true,
        (Some(ours), Some(theirs)) => {
            is_close(ours, theirs) || (was_rounded_away && ours.round_ties_even() == theirs)
        }
        // AMD divides by a duration of 0, and takes a clock of 0 for a peak of 0.
        (None, Some(theirs)) => {
            theirs.is_infinite()
                || (theirs == 0.0 && column == "Peak" && workload.ends_with("vcopy/MI350"))
        }
        (Some(_), None) => chip == "MI100" && is_among(id, &BLANK_ON_MI100),
        (None, None) => true,
    };
    values_agree && (&ours.table, &ours.metric) == (&theirs.table, &theirs.metric)
}

fn check_family(family: &str) {
    let Some(folder) = data(&format!("workloads/{family}")) else {
        return;
    };
    for workload in entries(&folder) {
        for expected in entries(&workload.join("expected")) {
            let run = expected.file_stem().unwrap().to_str().unwrap();
            let mut arguments = vec!["--aggregate", "mean", "-n", run.trim_end_matches("-k1")];
            arguments.extend(["-k", "1"].iter().filter(|_| run.ends_with("-k1")));
            let ours = Cells::of(&workload, &arguments);
            let theirs = Cells::parse(&fs::read_to_string(&expected).unwrap());
            assert!(theirs.0.len() > 2000);
            for (key, cell) in &theirs.0 {
                let found = ours.0.get(key);
                assert!(
                    agrees(&workload, run, (&key.0, &key.1), cell, found),
                    "{}: {key:?}: {found:?} for {cell:?}",
                    expected.display()
                );
            }
        }
    }
}

#[test]
fn every_cell_of_the_recorded_workloads() {
    ["vcopy", "no_roof"].into_iter().for_each(check_family);
}

#[test]
fn every_cell_of_the_partial_workloads() {
    ["ipblocks_SQ", "ipblocks_TCC", "kernel_names"]
        .into_iter()
        .for_each(check_family);
}

#[test]
fn every_cell_of_the_synthetic_workloads_in_every_normalization() {
    check_family("synthetic");
}

/// Where ROCm 6.4 differs from AMD's later formulas too: its peaks of the matrix cores were twice
/// too high, it gave bytes for bandwidths, and its total of FLOPs did not need the 8-bit counter
/// that these recordings lack. The two hit rates are among the faults above.
const CHANGED_SINCE_6_4: &[&str] = &[
    "11.1 MFMA FLOPs (BF16)",
    "11.1 MFMA FLOPs (F16)",
    "11.1 MFMA IOPs (INT8)",
    "11.3 FLOPs (Total)",
    "12.2 Theoretical Bandwidth",
    "13.3 L1I-L2 Bandwidth",
    "14.3 sL1D-L2 BW",
    "16.3 Cache BW",
    "16.3 L1-L2 BW",
    "17.2 Read BW",
    "17.2 Write and Atomic BW",
    "17.3 Bandwidth",
    "2.1 L1I Hit Rate",
    "2.1 MFMA FLOPs (BF16)",
    "2.1 MFMA FLOPs (F16)",
    "2.1 MFMA IOPs (Int8)",
    "2.1 sL1D Cache Hit Rate",
];

#[test]
fn the_tables_that_rocm_6_4_printed() {
    let Some(traces) = data("traces") else { return };
    let sets = ["compute-64-bank-conflict", "compute-64-coalescing"];
    let mut differing = std::collections::BTreeSet::new();
    for workload in sets.iter().flat_map(|set| entries(&traces.join(set))) {
        let ours = Cells::of(&workload, &["--aggregate", "mean", "-n", "per_wave"]);
        let mut by_title = std::collections::HashMap::new();
        for ((id, column), cell) in &ours.0 {
            for (end, _) in id.match_indices('.') {
                by_title
                    .entry((&id[..end], cell.metric.as_str(), column.as_str()))
                    .or_insert(cell);
            }
        }
        let mut compared = 0;
        for file in entries(&workload.join("analyze")) {
            let name = file.file_name().unwrap().to_str().unwrap();
            let (table, panel) = (
                name.split('_').next().unwrap(),
                name.split('.').next().unwrap(),
            );
            if ["0", "1", "3"].contains(&panel) {
                continue;
            }
            let (header, rows) = read_csv(&file);
            for row in rows {
                let title = row[0].trim_end_matches(".0");
                // Some tables have been split or renumbered since.
                let place = if ["15", "17"].contains(&panel) && table != "17.1" {
                    panel
                } else {
                    table
                };
                for (column, printed) in header.iter().zip(&row).skip(1) {
                    let key = (place, title, column.as_str());
                    let (Ok(printed), Some(cell)) = (printed.parse::<f64>(), by_title.get(&key))
                    else {
                        continue;
                    };
                    if cell
                        .value
                        .is_some_and(|value| (value - printed).abs() <= 0.00501)
                    {
                        compared += 1;
                    } else {
                        differing.insert(format!("{table} {title}"));
                    }
                }
            }
        }
        assert!(compared > 1000, "{compared}");
    }
    assert_eq!(differing.iter().collect::<Vec<_>>(), CHANGED_SINCE_6_4);
}
