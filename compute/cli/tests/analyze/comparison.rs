use tempfile::TempDir;

use crate::fixture::{Dispatch, two_kernels, workload};
use crate::support::{analyze, assert_close, assert_has, assert_refused, attempt, json};

/// Against [`two_kernels`]: `gemm` has another argument and is 10% slower, `copy` takes twice as
/// long, and `fill` is new.
fn later() -> TempDir {
    let mut dispatches = two_kernels();
    for (dispatch, end) in dispatches.iter_mut().zip([1.1e5, 2e5, 3.3e5]) {
        dispatch.kernel = dispatch.kernel.replace("int)", "long)");
        dispatch.cells.insert("End_Timestamp".to_owned(), end);
    }
    dispatches.push(
        Dispatch::new("fill")
            .with(&[("End_Timestamp", 1e3)])
            .completed("gfx90a"),
    );
    workload("gfx90a", &dispatches)
}

#[test]
fn kernels_are_matched_by_name_with_the_largest_change_first() {
    let (before, after) = (workload("gfx90a", &two_kernels()), later());
    let after = after.path().to_str().unwrap();
    let printed = analyze(&before, &[after]).stdout;
    assert_has(
        &printed,
        "copy 1 100 us 200 us +100.0% +100 us gemm 2 200 us 220 us +10.0% +40.0 us fill 0 → 1 - 1.00 us new",
    );
    assert_has(&printed, "Gone in B: Memory bandwidth");
    assert_has(&printed, "memory read bandwidth 640 GB/s 320 GB/s -50.0%");
    let report = json(&before, &["-p", after, "-b", "0.1"]);
    assert_close(
        report["comparison"][1]["change_percent"].as_f64().unwrap(),
        10.0,
    );
}

#[test]
fn panels_are_matched_by_metric_across_targets_and_a_zero_baseline_has_no_percentage() {
    let run = |target, hits| {
        workload(
            target,
            &[Dispatch::new("k").with(&[("TCC_HIT_sum", hits), ("TCC_MISS_sum", 10.0)])],
        )
    };
    let (before, after) = (run("gfx90a", 0.0), run("gfx942", 30.0));
    let printed = analyze(&before, &[after.path().to_str().unwrap(), "-b", "2.1.20"]).stdout;
    assert_has(&printed, "2.1.20 L2 Cache Hit Rate 0.00 75.00 n/a %");
}

#[test]
fn a_filter_given_for_each_path_compares_two_kernels_of_one_run() {
    let input = workload("gfx90a", &two_kernels());
    let path = input.path().to_str().unwrap();
    assert_has(
        &analyze(path, &["-k", "0", "-p", path, "-k", "1"]).stdout,
        "gemm → copy 2 → 1 200 us 100 us -50.0%",
    );
    assert_refused(
        &attempt(path, &[path, "-k", "0", "-k", "0", "-k", "1"]),
        2,
        "3 times for 2 paths",
    );
}

#[test]
fn a_regression_fails_only_beyond_its_allowance() {
    let (before, after) = (workload("gfx90a", &two_kernels()), later());
    let check = |percent| {
        attempt(
            &before,
            &[
                after.path().to_str().unwrap(),
                "--fail-on-regression",
                percent,
            ],
        )
    };
    assert_eq!(check("101").code, Some(0));
    assert_refused(
        &check("50"),
        1,
        "copy is 100.0% slower (100 us to 200 us a dispatch)",
    );
    assert!(!check("50").stderr.contains("gemm"));
    let other = workload("gfx90a", &[Dispatch::new("other")]);
    assert_refused(
        &attempt(
            &other,
            &[after.path().to_str().unwrap(), "--fail-on-regression", "5"],
        ),
        1,
        "no kernel has a time in both",
    );
}

#[test]
fn a_condition_fails_when_it_holds_or_cannot_be_checked() {
    let input = workload("gfx90a", &two_kernels());
    let check = |condition| attempt(&input, &["--fail-if", condition]);
    assert_eq!(check("2.1.20 < 18").code, Some(0));
    assert_refused(
        &check("2.1.20<=18"),
        1,
        "'2.1.20 <= 18' holds: L2 Cache Hit Rate (Avg) is 18.0000 %",
    );
    assert_refused(&check("kernel_time:max > 2e5"), 1, "(Max) is 300000");
    assert_refused(
        &check("lds_latency > 5"),
        1,
        "cannot check 'lds_latency > 5'",
    );
    assert_refused(&check("2.1 > 5"), 1, "is not one row");
}
