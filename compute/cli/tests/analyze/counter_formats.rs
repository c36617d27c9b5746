//! Counters give the same analysis from every format that holds them, and in any order.

use std::fs;
use std::path::Path;

use rocprof_formats::{Dataset, ExportOptions, Exporter, Format};
use rocprof_test_data::data;
use tempfile::TempDir;

use crate::fixture::{AGENT_INFO, Counts, counter_collection, folder};
use crate::support::{Cells, analyze, assert_close, assert_has, json, metric};

fn export(input: &Path, format: Format, prefix: &Path) {
    let options = ExportOptions {
        formats: vec![format],
        merged: true,
        ..Default::default()
    };
    let own = prefix.to_owned();
    let name = Box::new(move |_: &_| own.clone());
    let mut exporter = Exporter::new(options, prefix.to_owned(), name).unwrap();
    rocprof_formats::read(&[input], &mut exporter).unwrap();
    assert!(exporter.finish().is_ok());
}

fn converted(input: &Path, format: Format) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    export(input, format, &folder.path().join("run"));
    folder
}

fn as_parquet(input: &Path) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut dataset = Dataset::new(folder.path().join("run"));
    rocprof_formats::read(&[input], &mut dataset).unwrap();
    dataset.finish().unwrap();
    folder
}

#[test]
fn one_pass_gives_every_cell_that_its_csv_does() {
    let Some(csv) = data("traces/v3-70-lz4-pmc/pmc_1") else {
        return;
    };
    let wanted = Cells::of(&csv, &[]);
    assert!(
        wanted
            .0
            .values()
            .any(|cell| cell.table == "Recorded Counters")
    );
    let formats = [Format::Rocpd, Format::Json, Format::Otf2].into_iter();
    for format in formats.filter(|format| format.check_available().is_ok()) {
        assert!(
            Cells::of(converted(&csv, format), &[]) == wanted,
            "{format:?}"
        );
    }
    assert!(Cells::of(as_parquet(&csv), &[]) == wanted);

    let renamed = tempfile::tempdir().unwrap();
    for (from, to) in [
        ("counter_collection", "x.txt"),
        ("agent_info", "agent_info.csv"),
    ] {
        let from = csv.join(format!("lz4_pmc_{from}.csv"));
        fs::copy(from, renamed.path().join(to)).unwrap();
    }
    assert!(Cells::of(renamed.path().join("x.txt"), &[]) == wanted);
    assert!(Cells::of(&renamed, &[]) == wanted);
}

#[test]
fn passes_in_databases_are_joined() {
    let Some(passes) = data("traces/v3-714-rdna4-counters") else {
        return;
    };
    let databases = tempfile::tempdir().unwrap();
    for (number, name) in [(1, "sanity"), (2, "gl2c_req")] {
        let prefix = databases.path().join(format!("pmc_{number}/run"));
        export(&passes.join(name), Format::Rocpd, &prefix);
    }
    assert_has(&analyze(&databases, &[]).stdout, "2 dispatches");
    let cells = Cells::of(&databases, &[]);
    for title in ["VALU Issue Rate", "L2 Cache Hit Rate"] {
        let mut cells = cells.0.values();
        assert!(
            cells.any(|cell| cell.metric == title && cell.value.is_some()),
            "{title}"
        );
    }
}

#[test]
fn a_converted_workload_keeps_its_gpu_its_dispatches_and_its_levels() {
    for name in ["synthetic/MI200", "synthetic/MI300X_A1_rocpd"] {
        let Some(workload) = data(&format!("workloads/{name}")) else {
            return;
        };
        let panels = ["-b", "0.1", "12.2", "13.2"];
        let ours = Cells::of(as_parquet(&workload), &panels);
        let wanted = Cells::of(&workload, &panels);
        let mut compared = 0;
        for (key, cell) in &wanted.0 {
            if key.1 == "Count" || cell.metric.contains("Latency") {
                assert_close(ours.number(&key.0, &key.1), cell.value.unwrap());
                compared += 1;
            }
        }
        assert!(compared >= 9, "{name}: {compared}");
    }
}

fn facts(rank: u32, more: &str) -> String {
    format!("Key,Value,Detail\nrank,{rank},\n{more}")
}

#[test]
fn passes_are_matched_by_rank_whatever_the_order_of_the_processes() {
    let counted = |pid, counts: Counts<'_>| counter_collection(pid, &[(1, "a", counts)]);
    let input = folder(&[
        ("pmc_1/1_agent_info.csv", AGENT_INFO),
        (
            "pmc_1/1_counter_collection.csv",
            &counted(1, &[("GL2C_HIT", 10.0)]),
        ),
        ("pmc_1/1_process_info.csv", &facts(0, "")),
        (
            "pmc_1/2_counter_collection.csv",
            &counted(2, &[("GL2C_HIT", 900.0)]),
        ),
        ("pmc_1/2_process_info.csv", &facts(1, "")),
        (
            "pmc_2/3_counter_collection.csv",
            &counted(3, &[("GL2C_MISS", 100.0)]),
        ),
        ("pmc_2/3_process_info.csv", &facts(1, "")),
        (
            "pmc_2/4_counter_collection.csv",
            &counted(4, &[("GL2C_MISS", 10.0)]),
        ),
        ("pmc_2/4_process_info.csv", &facts(0, "")),
    ]);
    let report = json(&input, &["-b", "2", "--aggregate", "mean"]);
    assert_eq!(metric(&report, "l2_hit_rate"), Some(70.0));
}

#[test]
fn each_dispatch_has_a_value_or_its_own_reason() {
    let failed: Counts<'_> = &[("GL2C_HIT", f64::NAN), ("GL2C_MISS", f64::NAN)];
    let counters = counter_collection(
        1,
        &[
            (1, "good", &[("GL2C_HIT", 30.0), ("GL2C_MISS", 10.0)]),
            (1, "failed", failed),
            (1, "negative", &[("GL2C_HIT", -1.0), ("GL2C_MISS", 10.0)]),
            (1, "partial", &[("GL2C_MISS", 10.0)]),
        ],
    );
    let notice = "notice.zero_clock,1,dispatches have no values\n";
    let input = folder(&[
        ("1_agent_info.csv", AGENT_INFO),
        ("1_counter_collection.csv", &counters),
        ("1_process_info.csv", &facts(0, notice)),
    ]);
    for (kernel, words) in [
        ("good", "Value: 75.00 %"),
        (
            "failed",
            "the GPU's clock counter read 0, so counting failed",
        ),
        ("negative", "GL2C_HIT is negative"),
        ("partial", "GL2C_HIT was not collected"),
    ] {
        let outcome = analyze(&input, &["-k", kernel, "--explain", "l2_hit_rate"]);
        assert_has(&outcome.stdout, words);
        assert_has(&outcome.stderr, "1 dispatch has no values");
    }
}

#[test]
fn the_lines_of_a_long_table_may_come_in_any_order() {
    // Enough dispatches that late lines reach rows which were stored long before.
    let counts: Vec<[(&str, f64); 3]> = (0..150)
        .map(f64::from)
        .map(|at| {
            [
                ("GL2C_HIT", at),
                ("GL2C_HIT", 1.0),
                ("GL2C_MISS", 150.0 - at),
            ]
        })
        .collect();
    let dispatches = counts.iter().map(|counts| (1, "k", &counts[..]));
    let text = counter_collection(1, &Vec::from_iter(dispatches));
    let mut lines: Vec<&str> = text.lines().collect();
    fastrand::Rng::with_seed(5).shuffle(&mut lines[1..]);
    let [ordered, shuffled] = [text.clone(), lines.join("\n")].map(|text| {
        let input = folder(&[("1_counter_collection.csv", &text)]);
        Cells::of(
            input,
            &["--arch", "gfx1030", "--aggregate", "mean", "-d", "1", "100"],
        )
    });
    assert!(ordered == shuffled);
    assert_eq!(ordered.number("1.2.0", "Max"), 100.0);
}

#[test]
fn a_column_that_a_release_lacks_is_unknown_and_not_zero() {
    let counters = counter_collection(1, &[(1, "k", &[("SQ_WAVES", 1.0)])]);
    let input = folder(&[("1_counter_collection.csv", &counters)]);
    let report = json(&input, &["--arch", "gfx90a", "-b", "7.1"]);
    assert_eq!(metric(&report, "vgprs"), Some(16.0));
    assert_eq!(metric(&report, "agprs"), None);
}

#[test]
fn counters_without_timestamps_take_those_of_the_kernel_trace() {
    let counters =
        "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n1,1,k,SQ_WAVES,4\n";
    let trace = "Dispatch_Id,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,1,k,1000,8000\n";
    let input = folder(&[
        ("1_counter_collection.csv", counters),
        ("1_kernel_trace.csv", trace),
    ]);
    for path in [input.path(), &input.path().join("1_counter_collection.csv")] {
        assert_eq!(Cells::of(path, &[]).number("0.1.0", "Sum(ns)"), 7000.0);
    }
}
