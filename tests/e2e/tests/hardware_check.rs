//! The checks pass on a GPU that behaves, and fail on one that does not.

use rocprof_test_harness::{Finished, Rig, Rocm, on_each_rocm, product};

/// A wave of the copy moves 256 bytes each way, in requests of 64.
const COPY: &str = "[stream]\nduration_ns 700000\n\
    TCC:38 total 4/wave\nTCC:26 total 4/wave\nTCC:27 total 4/wave\n";

fn check(rig: &Rig, checks: &str) -> Finished {
    product("rocprof-compute");
    let mut command = rig.command(env!("CARGO_BIN_EXE_hardware-check"));
    command
        .arg("--commands")
        .arg(product("rocprofv3").parent().unwrap());
    command.args(["--steps", &rig.fixture("steps"), "--work", "work"]);
    rig.run(command.args(checks.split(' ')))
}

#[test]
fn a_gpu_that_behaves_passes() {
    on_each_rocm(|rocm| {
        let rig = Rig::new(rocm, &["gfx90a", "gfx90a"]).with_scenario(COPY);
        let checks = "unprofiled dispatches times threads graphs sigkill calls formats samples in-flight waves bytes profile";
        let report = check(&rig, checks).succeeded().stdout;
        assert!(
            report.contains("gfx90a") && report.ends_with("All checks passed.\n"),
            "{report}"
        );
        for name in checks.split(' ') {
            assert!(report.contains(&format!("\nok    {name} ")), "{report}");
        }
    });
}

#[test]
fn wrong_counts_fail_and_later_checks_still_run() {
    if !Rocm::V5_2_3.is_installed_or_skip() {
        return;
    }
    let scenario = "[stream]\nduration_ns 700000\nSQ:4 total 2/wave\n";
    let rig = Rig::new(Rocm::V5_2_3, &["gfx90a"]).with_scenario(scenario);
    let run = check(&rig, "graphs waves bytes");
    assert_eq!(run.status.code(), Some(1));
    for words in [
        "and SQ_WAVES is 4194304",
        "FETCH_SIZE is 0.000",
        "Failed: waves, bytes.",
    ] {
        assert!(run.stdout.contains(words), "no {words} in\n{}", run.stdout);
    }
}
