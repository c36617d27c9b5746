//! Steps, and the gate that judges them.

use std::fs;

use rocprof_test_data::data;

use super::program::Program;
use super::{trace, us};
use crate::support::{analyze, assert_has, assert_refused, attempt, json};

/// After a set-up, steps of three kernels. The sixth is longer by `more`.
fn solver(time: u64, more: u64) -> Program {
    let mut program = Program::new();
    program.kernel("fill", 10).think(9000);
    for step in 0..12 {
        program
            .kernel("stencil", time)
            .kernel("halo", 100 + if step == 5 { more } else { 0 })
            .kernel("stencil", time);
    }
    program
}

#[test]
fn steps_are_found_in_the_pattern_of_kernels_and_a_slow_one_is_explained() {
    let steps = trace(solver(500, 0).without_calls().save(), &[])["steps"].take();
    assert_eq!(
        (&steps["source"], &steps["launches"]),
        (&"pattern".into(), &3.into())
    );
    assert!(
        (1100.0..1120.0).contains(&us(&steps["median_ns"])),
        "{steps}"
    );
    assert!(steps["slow"].is_null());
    assert_has(
        &trace(solver(500, 2000).save(), &[])["steps"]["slow"]["cause"].to_string(),
        "halo takes 2.00 ms longer",
    );
}

#[test]
fn kernels_that_never_repeat_have_no_steps() {
    let mut program = Program::new();
    (0..40).for_each(|number| _ = program.kernel(&format!("k{number}"), 50));
    assert!(trace(program.save(), &[])["steps"].is_null());
}

#[test]
fn a_named_range_is_the_step_without_its_warm_up() {
    let mut program = Program::new();
    for time in [9000, 5000, 1000, 1000, 1000, 1000] {
        program.range("iteration", |it| it.kernel("a", time).kernel("b", 200));
    }
    let folder = program.save();
    let steps = trace(&folder, &["--step", "iteration"])["steps"].take();
    assert_eq!([&steps["count"], &steps["warm_up"]], [6, 2]);
    assert!((1200.0..1220.0).contains(&us(&steps["max_ns"])), "{steps}");
    assert_refused(
        &attempt(&folder, &["--step", "epoch"]),
        1,
        "it has \"iteration\"",
    );
}

#[test]
fn the_gate_judges_the_step_whatever_its_kernels_are_called() {
    let mut renamed = Program::new();
    renamed = renamed.repeat(12, |it| {
        it.kernel("x", 2000).kernel("y", 100).kernel("x", 2000)
    });
    let [base, slower] = [solver(500, 0).save(), renamed.save()];
    let gate = |from: &_, to: &tempfile::TempDir| {
        attempt(
            from,
            &[to.path().to_str().unwrap(), "--fail-on-regression", "5"],
        )
    };
    let failed = gate(&base, &slower);
    assert_eq!(failed.code, Some(1));
    assert_has(&failed.stderr, "the step is 27");
    assert_eq!(gate(&slower, &base).code, Some(0));
}

#[test]
fn each_twin_fails_one_way_round_and_its_step_is_the_measured_one() {
    let Some(folder) = data("twins") else { return };
    for line in fs::read_to_string(folder.join("times.tsv"))
        .unwrap()
        .lines()
        .skip(1)
    {
        let cells = Vec::from_iter(line.split('\t'));
        let [before, after] =
            ["before", "after"].map(|side| folder.join(format!("{}/{side}.json.gz", cells[0])));
        let gate = |to: &std::path::Path| {
            [to.to_str().unwrap(), "--fail-on-regression", "5"].map(str::to_owned)
        };
        analyze(&before, &gate(&after).each_ref().map(String::as_str));
        let has_gain = !["item-sync", "hidden-kernel"].contains(&cells[0]);
        let back = attempt(&after, &gate(&before).each_ref().map(String::as_str));
        assert_eq!(back.code, Some(has_gain.into()), "{line}");
        // The profiler slows the host, and copies took longer in the trace of copy-overlap.
        if has_gain && !["launch-bound", "copy-overlap"].contains(&cells[0]) {
            let error = us(&trace(&before, &[])["steps"]["median_ns"])
                / cells[2].parse::<f64>().unwrap()
                - 1.0;
            assert!(error.abs() < 0.05, "{line}: {error}");
        }
    }
}

#[test]
fn a_window_keeps_the_step_and_the_finding_of_a_host_that_is_steps_ahead() {
    let Some(file) = data("twins/gpt2-training/before.json.gz") else {
        return;
    };
    for start in ["5%", "10%", "25%", "50%"] {
        let report = json(&file, &["--start", start]);
        let step = us(&report["traces"][0]["steps"]["median_ns"]);
        assert!((64_000.0..66_000.0).contains(&step), "{start}: {step}");
        assert_has(
            report["findings"][0]["message"].as_str().unwrap(),
            "pad 50,257",
        );
    }
    let part_of_a_step = json(&file, &["--start", "70%"]);
    assert!(part_of_a_step["traces"][0]["steps"].is_null());
    assert_eq!(
        part_of_a_step["findings"][0]["title"],
        "Matrix product with an awkward size"
    );
}

#[test]
fn two_bursts_of_one_kernel_are_no_steps() {
    let mut program = Program::new().repeat(5, |it| it.kernel("burst", 50));
    (0..100).for_each(|number| _ = program.kernel(&format!("k{number}"), 50));
    let program = program.repeat(5, |it| it.kernel("burst", 50));
    assert!(trace(program.save(), &[])["steps"].is_null());
}
