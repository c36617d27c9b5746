//! Ceilings, from the benchmarks to the report.

use std::fs;

use rocprof_test_harness::{Rig, on_each_rocm};

use crate::support::*;

#[test]
fn kernels_that_do_no_work_leave_the_nominal_peaks() {
    on_each_rocm(|rocm| {
        let rig = Rig::new(rocm, &["gfx90a", "gfx90a"]);
        let ended = profile(&rig, "-p out --roof-only", "$0 device=1 launch=1 sync").succeeded();
        assert_has(
            &ended.stderr,
            "GPU 1: the nominal peak stands in for every ceiling: the kernel ended without doing its work",
        );
        assert_has(&ended.stdout, "nominal");
        assert!(!rig.folder().join("out/roofline.csv").exists());
        let truth = rig.truth();
        let nodes = |name| truth.named(name).map(|it| it.node).collect::<Vec<_>>();
        assert_eq!([nodes("HBMBw"), nodes("MFMAF64Flops")], [[2], [2]]);
    });
}

#[test]
fn cached_ceilings_are_drawn_unless_they_are_impossible() {
    let Some(rig) = rig(&["gfx90a"]) else { return };
    let run = |options| {
        let mut command = command(&rig, options, "$0 launch=1 sync");
        rig.run(command.env("XDG_CACHE_HOME", rig.folder().join("cache")))
            .succeeded()
    };
    run("-p out -b 4");
    let mut files = fs::read_dir(rig.folder().join("cache/rocprof-rs/ceilings")).unwrap();
    let rate = |name, median: f64| serde_json::json!({"name": name, "rate": {"Ok": {"median": median, "low": 1.5, "high": median}}});
    let results = [
        rate("HBMBw", 1388.5),
        rate("MFMAF64Flops", 45_261.0),
        rate("MFMAF32Flops", 45_260.0),
    ];
    fs::write(
        files.next().unwrap().unwrap().path(),
        serde_json::to_string(&results).unwrap(),
    )
    .unwrap();

    // 104 compute units at 1.7 GHz and 256 operations a cycle give 45,260.8.
    assert_has(
        &run("-p out -b 4").stderr,
        "for MFMAF64Flops: 45261 is impossible",
    );
    assert_eq!(rig.truth().named("HBMBw").count(), 1);
    let row = table(rig.folder().join("out/roofline.csv")).remove(0);
    assert_eq!(
        ["HBMBwLow", "MFMAF64Flops", "MFMAF32Flops"].map(|it| &row[it]),
        ["1.5", "0", "45260"]
    );
    let ceilings: Vec<_> = cells(&rig, "-p out -b 4.2 -R FP64").into_values().collect();
    assert!(
        ceilings.contains(&("HBM".to_owned(), Some(1388.5))),
        "{ceilings:?}"
    );
    assert!(
        ceilings
            .iter()
            .any(|(name, _)| name == "MFMA FP64 (nominal)"),
        "{ceilings:?}"
    );

    run("-p out -b 4 --refresh-roof");
    assert_eq!(rig.truth().named("HBMBw").count(), 2);
}
