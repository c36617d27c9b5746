//! What we give where AMD's analyzer is wrong, worked out from the recordings themselves.

use std::fs;
use std::path::Path;

use rocprof_test_data::data;

use crate::support::{Cells, analyze, assert_close, assert_has, json, read_csv};

const MEAN: [&str; 2] = ["--aggregate", "mean"];
const MIB: f64 = 1024.0 * 1024.0;

/// For each dispatch, the sum of the columns whose names `is_wanted`.
fn columns(workload: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<f64> {
    let (header, rows) = read_csv(&workload.join("pmc_perf.csv"));
    let sum = |row: &Vec<String>| {
        header
            .iter()
            .zip(row)
            .filter(|(name, _)| is_wanted(name))
            .map(|(_, cell)| cell.parse::<f64>().unwrap())
            .sum()
    };
    rows.iter().map(sum).collect()
}

fn total(workload: &Path, counter: &str) -> f64 {
    columns(workload, |name| name == counter).iter().sum()
}

fn amd(workload: &Path) -> Cells {
    Cells::parse(&fs::read_to_string(workload.join("expected/per_kernel.tsv")).unwrap())
}

#[test]
fn mi200_l2_peak_greatest_atomics_and_write_bandwidth() {
    let Some(workload) = data("workloads/synthetic/MI200") else {
        return;
    };
    let (ours, theirs) = (Cells::of(&workload, &MEAN), amd(&workload));
    assert_close(ours.number("2.1.21", "Peak"), 1.7 * 128.0 * 32.0);
    assert_close(
        ours.number("2.1.21", "Pct of Peak"),
        theirs.number("17.1.1", "Avg"),
    );
    let atomics = columns(&workload, |name| name == "TA_BUFFER_ATOMIC_WAVEFRONTS_sum");
    assert_close(
        ours.number("15.2.8", "Max"),
        atomics.into_iter().fold(0.0, f64::max),
    );
    assert_close(ours.number("17.2.4", "Avg"), theirs.number("17.1.4", "Avg"));
    assert_eq!(ours.cell("17.2.4", "Avg").unit, "GB/s");
}

#[test]
fn the_hit_rate_of_all_channels_counts_each_once() {
    let Some(folder) = data("workloads/synthetic") else {
        return;
    };
    for chip in ["MI100", "MI200", "MI300X_A1", "MI350"] {
        let workload = folder.join(chip);
        let [hits, misses] = ["TCC_HIT[", "TCC_MISS["]
            .map(|prefix| columns(&workload, |name| name.starts_with(prefix)));
        let rates = || {
            hits.iter()
                .zip(&misses)
                .map(|(hits, misses)| 100.0 * hits / (hits + misses))
        };
        let ours = Cells::of(&workload, &["--aggregate", "mean", "-b", "18.1"]);
        assert_close(ours.number("18.1.0", "Avg"), rates().sum::<f64>() / 12.0);
        assert_close(ours.number("18.1.0", "Max"), rates().fold(0.0, f64::max));
    }
}

#[test]
fn mi350_peak_of_narrow_types_and_size_of_reads() {
    let Some(workload) = data("workloads/synthetic/MI350") else {
        return;
    };
    let ours = Cells::of(&workload, &MEAN);
    for id in ["2.1.7", "11.1.7"] {
        assert_close(ours.number(id, "Peak"), 2.1 * 128.0 * 16384.0);
    }
    assert_close(
        ours.number("2.1.24", "Avg"),
        amd(&workload).number("17.1.3", "Avg"),
    );

    let sum = |counter| total(&workload, &format!("TCC_EA0_{counter}_sum"));
    let read = 32.0 * sum("RDREQ_32B") + 64.0 * sum("RDREQ_64B") + 128.0 * sum("RDREQ_128B");
    let written = 32.0 * (sum("WRREQ") + sum("WRREQ_64B"));
    let bytes = |rank| {
        ours.number(&format!("4.1.{rank}"), "Performance")
            * ours.number(&format!("0.1.{rank}"), "Sum(ns)")
            / ours.number(&format!("4.1.{rank}"), "AI HBM")
    };
    assert_close((0..3).map(bytes).sum(), read + written);
}

#[test]
fn early_mi300_counts_128_byte_reads_as_the_later_one_does() {
    let Some(workload) = data("workloads/synthetic/MI300X_A1") else {
        return;
    };
    let theirs = amd(&workload);
    for target in ["gpu_arch:gfx940", "gpu_arch:gfx941"] {
        let ours = Cells::of(
            &workload,
            &[
                "--aggregate",
                "mean",
                "--specs-correction",
                target,
                "-b",
                "17",
            ],
        );
        for id in ["17.1.3", "17.2.0", "17.6.1"] {
            assert_close(ours.number(id, "Avg"), theirs.number(id, "Avg"));
        }
    }
}

#[test]
fn mi100_has_its_fabric_traffic() {
    let Some(workload) = data("workloads/vcopy/MI100") else {
        return;
    };
    let ours = Cells::of(&workload, &[]);
    let bytes = ours.number("2.1.22", "Avg") * ours.number("7.2.0", "Avg");
    assert!(
        (bytes / (8.0 * MIB) - 1.0).abs() < 0.01,
        "the kernel reads 8 MiB, not {bytes}"
    );
    assert_close(
        ours.number("3.1.47", "Value"),
        total(&workload, "TCC_EA_RDREQ_sum") / 3.0,
    );
    assert_close(
        ours.number("18.5.7", "L2-Fabric Read"),
        total(&workload, "TCC_EA_RDREQ[7]") / 3.0,
    );
}

#[test]
fn the_latencies_of_the_small_caches_come_from_their_own_levels() {
    let Some(workload) = data("traces/compute-71-bmm") else {
        return;
    };
    let ours = Cells::of(&workload, &["-b", "3"]);
    let sum = |counter| total(&workload, counter);
    assert_close(
        ours.number("3.1.33", "Value"),
        sum("SQ_ACCUM_PREV_HIRES_11") / sum("SQC_DCACHE_REQ"),
    );
    assert_close(
        ours.number("3.1.39", "Value"),
        sum("SQ_ACCUM_PREV_HIRES_12") / sum("SQC_ICACHE_REQ"),
    );
}

#[test]
fn hit_rates_agree_between_panels_and_units_are_true() {
    let Some(workload) = data("workloads/vcopy/MI200") else {
        return;
    };
    let (ours, theirs) = (
        Cells::of(&workload, &["--aggregate", "mean", "-t", "us"]),
        amd(&workload),
    );
    assert_close(ours.number("2.1.26", "Avg"), theirs.number("14.1.1", "Avg"));
    assert_close(ours.number("2.1.28", "Avg"), theirs.number("13.1.1", "Avg"));
    for (id, unit) in [
        ("17.3.0", "GB/s"),
        ("11.1.0", "GFLOP/s"),
        ("2.1.14", "instr/cycle"),
        ("7.2.0", "us"),
    ] {
        assert_eq!(ours.cell(id, "Avg").unit, unit);
    }
    assert_close(ours.number("2.1.14", "Avg"), theirs.number("2.1.14", "Avg"));
    assert_close(
        ours.number("7.2.0", "Avg"),
        theirs.number("7.2.0", "Avg") / 1000.0,
    );
}

#[test]
fn mi300a_has_the_bandwidth_that_its_own_sysinfo_gives() {
    let Some(workload) = data("workloads/no_roof/MI300A_A1") else {
        return;
    };
    let ours = Cells::of(&workload, &["-b", "2", "17.1"]);
    assert_close(ours.number("2.1.23", "Peak"), 5324.8);
    assert_close(ours.number("17.1.5", "Avg"), 5324.8);
}

#[test]
fn impossible_readings_are_blank_and_reported() {
    let Some(folder) = data("workloads") else {
        return;
    };
    let cases = [
        (
            "vcopy/MI300X_A1",
            "the duration is zero in every dispatch",
            Some(("2.1.22", "Avg")),
        ),
        (
            "vcopy/MI350",
            "--specs-correction max_sclk:MHZ",
            Some(("2.1.0", "Peak")),
        ),
        ("vcopy/MI300X_A1_rocpd", "values of 6.1.0", None),
        ("no_roof/MI300X_A1", "the counted cycles cover 10.", None),
    ];
    for (workload, warning, blank) in cases {
        let outcome = analyze(folder.join(workload), &["--format", "tsv"]);
        assert_has(&outcome.stderr, warning);
        let cells = Cells::parse(&outcome.stdout);
        assert!(
            cells
                .0
                .values()
                .filter_map(|cell| cell.value)
                .all(f64::is_finite)
        );
        assert!(blank.is_none_or(|(id, column)| cells.cell(id, column).value.is_none()));
    }
    let printed = analyze(folder.join("vcopy/MI300X_A1_rocpd"), &["-b", "6.1.0"]).stdout;
    assert_has(&printed, "*103.99 % * above 100%");
    let report = json(folder.join("vcopy/MI300X_A1_rocpd"), &["-b", "6.1.0"]);
    assert_has(report["metrics"][2]["note"].as_str().unwrap(), "above 100%");
}

#[test]
fn the_roofline_counts_the_bytes_of_the_copy() {
    let Some(folder) = data("workloads") else {
        return;
    };
    for (chip, instructions) in [("vcopy/MI200", 163_840.0), ("no_roof/MI300X_A1", 98_304.0)] {
        let ours = Cells::of(folder.join(chip), &["-b", "4", "-R", "INSTR"]);
        assert_close(ours.number("4.1.0", "AI L2"), instructions / (16.0 * MIB));
        // Some of what was written stays in L2.
        let beyond_l2 = instructions / ours.number("4.1.0", "AI HBM") / MIB;
        assert!((14.0..16.2).contains(&beyond_l2), "{beyond_l2}");
    }
}

#[test]
fn the_roofline_obeys_the_filter_and_uses_the_ceilings_of_the_gpu_that_ran() {
    let Some(workload) = data("workloads/synthetic/MI200") else {
        return;
    };
    let ours = Cells::of(&workload, &["-k", "1", "-b", "0.2", "4"]);
    let rows = |table, column| {
        ours.0
            .keys()
            .filter(|key| key.0.starts_with(table) && key.1 == column)
            .count()
    };
    assert_eq!(
        (rows("4.1.", "Performance"), rows("0.2.", "GPU_ID")),
        (1, 4)
    );
    let (_, devices) = read_csv(&workload.join("roofline.csv"));
    assert_eq!(devices[2][0], "2");
    assert_close(ours.number("4.2.0", "Peak"), devices[2][1].parse().unwrap());
}

#[test]
fn small_traffic_is_not_rounded_to_nothing() {
    let Some(workload) = data("workloads/vcopy/MI200") else {
        return;
    };
    let ours = Cells::of(
        &workload,
        &["--aggregate", "mean", "-n", "per_wave", "-b", "3"],
    );
    assert_close(
        ours.number("3.1.40", "Value"),
        total(&workload, "SQC_TC_INST_REQ") / 3.0 / 16384.0,
    );
}
