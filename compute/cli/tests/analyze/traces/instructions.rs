//! PC samples and thread traces from real GPUs.

use std::fs;
use std::path::Path;

use rocprof_test_data::unpacked;
use serde_json::Value;

use super::{rules, trace};
use crate::support::{analyze, assert_has, assert_refused, attempt, read_csv};

const THREAD_TRACE: &str = "instructions/thread-trace-mi355x/trace.tar.xz";
const SAMPLES: &str = "instructions/pc-sampling/samples.tar.xz";

fn instructions(path: impl AsRef<Path>, arguments: &[&str]) -> Vec<Value> {
    trace(path, arguments)["instructions"]
        .as_array()
        .unwrap()
        .clone()
}

fn sum(rows: &[Value], name: &str) -> u64 {
    rows.iter().map(|row| row[name].as_u64().unwrap()).sum()
}

#[test]
fn every_row_of_a_thread_trace_has_the_decoders_sums_however_it_is_opened() {
    let Some(folder) = unpacked(THREAD_TRACE) else {
        return;
    };
    for dispatch in ["1", "6", "7"] {
        let name = format!("ui_output_agent_26423_dispatch_{dispatch}");
        let stats = folder.path().join(format!("stats_{name}.csv"));
        let rows = read_csv(&stats)
            .1
            .into_iter()
            .filter(|row| !row[2].starts_with(';'));
        let expected = Vec::from_iter(rows.map(|row| row[1..6].join(" ")));
        for found in [
            instructions(&stats, &[]),
            instructions(folder.path().join(&name), &[]),
            instructions(&folder, &["-d", dispatch]),
        ] {
            let line = |row: &Value| {
                assert!(row["samples"].is_null());
                let text = row["text"].as_str().unwrap();
                format!(
                    "{} {text} {} {} {}",
                    row["address"], row["hits"], row["latency_cycles"], row["stall_cycles"]
                )
            };
            assert_eq!(
                Vec::from_iter(found.iter().map(line)),
                expected,
                "{dispatch}"
            );
        }
    }
}

#[test]
fn a_raw_thread_trace_is_refused_by_name() {
    let Some(folder) = unpacked(THREAD_TRACE) else {
        return;
    };
    let raw = folder.path().join("node01/382_26423_shader_engine_0_6.att");
    assert_refused(&attempt(raw, &[]), 1, "thread trace");
}

#[test]
fn the_viewers_samples_keep_their_lines_and_get_a_finding() {
    let Some(folder) = unpacked(SAMPLES) else {
        return;
    };
    let path = folder.path().join("viewer-gfx9");
    let rows = instructions(&path, &[]);
    assert_eq!(sum(&rows, "samples"), 1306 + 3384);
    assert!(rows.iter().all(|row| row["hits"].is_null()));
    assert!(rows.iter().any(|row| row["source"].is_string()));
    assert!(!rules(&path).is_empty());
    assert_has(
        &analyze(&path, &[]).stdout,
        "Time at a wait is charged to the accesses",
    );
}

#[test]
fn every_sample_of_amds_csv_files_is_counted() {
    let Some(folder) = unpacked(SAMPLES) else {
        return;
    };
    for name in [
        "sdk-docs/pc_sampling_host_trap.csv",
        "sdk-docs/pc_sampling_host_trap_debug.csv",
        "sdk-docs/pc_sampling_stochastic_debug.csv",
        "gfx1201/27_pc_sampling_host_trap.csv",
    ] {
        let path = folder.path().join(name);
        assert_eq!(
            sum(&instructions(&path, &[]), "samples"),
            read_csv(&path).1.len() as u64,
            "{name}"
        );
    }
    // 10,828 of them fall on the addition after a wait, which is not to blame.
    assert_has(
        &analyze(folder.path().join("gfx1201"), &[]).stdout,
        "at or just before `v_add_f32",
    );
}

#[test]
fn a_damaged_file_of_the_decoder_gives_a_report_or_an_error_that_names_it() {
    let Some(folder) = unpacked(THREAD_TRACE) else {
        return;
    };
    let mut random = fastrand::Rng::with_seed(18);
    for name in [
        "stats_ui_output_agent_26423_dispatch_6.csv",
        "ui_output_agent_26423_dispatch_6/code.json",
    ] {
        let path = folder.path().join(name);
        let whole = fs::read(&path).unwrap();
        for _ in 0..25 {
            let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
            let filler = random
                .choice(["", "-", "99999999999999999999", "\"", ",", "]", "\n"])
                .unwrap();
            bytes.splice(at..whole.len().min(at + random.usize(..40)), filler.bytes());
            fs::write(&path, bytes).unwrap();
            let outcome = attempt(&path, &["--source"]);
            if outcome.code != Some(0) {
                assert_refused(&outcome, 1, name);
            }
        }
    }
}
