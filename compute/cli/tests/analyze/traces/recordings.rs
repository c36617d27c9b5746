//! Traces from real GPUs.

use std::fs;

use rocprof_test_data::data;

use super::{column, named, rules, trace};
use crate::support::{analyze, assert_has, assert_refused, attempt, json, read_csv};

#[test]
fn totals_equal_the_statistics_that_came_with_the_trace() {
    let Some(folder) = data("traces/v3-70-lz4") else {
        return;
    };
    let report = trace(&folder, &[]);
    for (list, file) in [("kernels", "kernel"), ("apis", "hip_api")] {
        let (_, rows) = read_csv(&folder.join(format!("lz4_trace_{file}_stats.csv")));
        assert_eq!(rows.len(), report[list].as_array().unwrap().len());
        for row in rows {
            let ours = named(&report[list], &row[0]);
            let ours =
                ["calls", "total_ns", "min_ns", "max_ns"].map(|it| ours[it].as_f64().unwrap());
            assert_eq!(ours, [1, 2, 5, 6].map(|at| row[at].parse::<f64>().unwrap()));
        }
    }
}

#[test]
fn each_program_gets_the_verdict_that_it_deserves() {
    let verdicts = [
        ("v3-70-lz4", "small-copies"),
        ("rocpd-71-ck-gemm", "host-bound"),
    ];
    for (name, rule) in verdicts {
        let Some(folder) = data(&format!("traces/{name}")) else {
            return;
        };
        assert_eq!(rules(folder)[0], rule, "{name}");
    }
}

#[test]
fn files_of_every_release_open() {
    let cases = [
        ("v3-63-taylor/kernel_trace.csv", "64 dispatches"),
        ("v3-63-taylor/results.pftrace", "64 dispatches"),
        ("v3-7x-llama-decode/decode_kernel_trace.csv", "Top kernels"),
        ("v3-72-rdna4-pc-sampling", "host-trap samples"),
        ("legacy-hip-trace", "332 s"),
        ("legacy-laplacian/results.csv", "Top kernels"),
        ("v2-hip-api", "Top API calls"),
    ];
    for (name, words) in cases {
        let Some(path) = data(&format!("traces/{name}")) else {
            return;
        };
        assert_has(&analyze(path, &[]).stdout, words);
    }
}

#[test]
fn counters_beside_a_trace_give_both_analyses() {
    let Some(folder) = data("traces/v3-70-lz4-wave64") else {
        return;
    };
    let text = analyze(&folder, &[]).stdout;
    assert_has(&text, "GPU time");
    assert_has(&text, "━━ Hardware counters");
    let report = json(&folder, &[]);
    assert_eq!(report["workloads"].as_array().unwrap().len(), 1);
    assert!(column(&report["findings"], "subject").contains(&"run".to_owned()));
    assert!(!analyze(&folder, &["-b", "2"]).stdout.contains("GPU time"));
    assert!(
        !analyze(&folder, &["--start", "50%"])
            .stdout
            .contains("━━ Hardware counters")
    );
    let counters = folder.join("pmc_1");
    assert!(!analyze(&counters, &[]).stdout.contains("GPU time"));
    assert_refused(
        &attempt(&counters, &["--start", "50%"]),
        1,
        "--start needs a trace",
    );
}

#[test]
fn a_change_of_workgroup_size_shows_in_the_diff() {
    let Some(before) = data("traces/v3-70-lz4") else {
        return;
    };
    let after = before.with_file_name("v3-70-lz4-wave64");
    let outcome = analyze(&before, &[after.to_str().unwrap()]);
    assert_has(&outcome.stderr, "has no counters");
    assert_has(&outcome.stdout, "Workgroup size 64 → 256");
    let pair = &json(&before, &[after.to_str().unwrap()])["comparison"][0];
    assert_has(
        pair["after"]["name"].as_str().unwrap(),
        "lz4CompressBatchKernel",
    );
    assert!(pair["change_percent"].as_f64().unwrap() < 0.0);
}

#[test]
fn columns_are_read_by_name_and_a_bad_row_is_placed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("kernels.csv");
    let rows =
        "End_Timestamp,Kernel_Name,Agent_Id,Start_Timestamp\n300,k,2,100\n700,k,Agent 2,400\n";
    fs::write(&file, rows).unwrap();
    let report = trace(&file, &[]);
    assert_eq!(report["gpus"].as_array().unwrap().len(), 1);
    assert_eq!(report["gpus"][0]["busy_ns"], 500.0);
    fs::write(&file, format!("{rows}soon,k,2,800\n900,k,2,850\n")).unwrap();
    let outcome = attempt(&file, &[]);
    assert_has(&outcome.stderr, "kernels.csv, line 4");
    assert_has(&outcome.stdout, "3 dispatches");
    fs::write(&file, rows.lines().next().unwrap().to_owned() + "\n").unwrap();
    assert_refused(&attempt(&file, &[]), 1, "holds no records");
}
