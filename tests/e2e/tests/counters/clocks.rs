//! A Radeon's counters run only while its clocks are stable. The models are at level `auto`, so every
//! other test on one shows that they are held stable unasked.

use std::fs;

use rocprof_test_harness::{Rig, Running, send_signal};

use crate::support::{Profiler, assert_says, on_newest};

const LEVEL: &str = "drm/renderD128/device/power_dpm_force_performance_level";
const NAMES: &str = "--pmc SQ_WAVES L2CacheHit GL2C_HIT";

fn with_driver(mut rig: Rig, clock_requests: &str) -> Rig {
    rig.machine
        .set("virtual", &format!("clock_requests {clock_requests}"))
        .unwrap();
    rig
}

#[test]
fn counters_that_the_driver_keeps_gated_have_no_value() {
    for (level, clock_requests, cause) in [
        ("auto", "none", "driver refused"),
        ("manual", "stable-state", "set to manual"),
    ] {
        on_newest(&["gfx1201"], |rig| {
            let rig = with_driver(rig.with_power_level(level), clock_requests);
            let run = rig.count(NAMES, "launch=2 sync");
            assert_says(&run, &["GPU 0", cause, "profile_standard", LEVEL]);
            assert_says(
                &run,
                &[
                    "2 dispatches have no value for GL2C_HIT, L2CacheHit (",
                    "not stable",
                ],
            );
            assert_eq!(run.status.code(), Some(1));
            assert!(
                rig.counted("")
                    .iter()
                    .all(|dispatch| dispatch.values.len() == 1)
            );
            rig.assert_exact(2, 32);
            assert!(rig.doctor(&[]).contains(cause));
            rig.count_cleanly("--pmc SQ_WAVES GRBM_COUNT", "launch=2 sync");
        });
    }
}

#[test]
fn a_stable_level_or_a_request_for_the_clock_alone_will_do() {
    for (level, clock_requests) in [("profile_peak", "none"), ("manual", "clock-alone")] {
        on_newest(&["gfx1201"], |rig| {
            let rig = with_driver(rig.with_power_level(level), clock_requests);
            assert_eq!(
                rig.count_cleanly(NAMES, "launch=1 sync")[0].get("L2CacheHit"),
                75.0
            );
        });
    }
}

#[test]
fn a_process_takes_over_when_the_one_that_held_the_clocks_has_ended() {
    on_newest(&["gfx1201"], |rig| {
        let mut rig = rig.with_power_level("profile_standard");
        let driver = rig.folder().join("driver");
        rig.machine.write_to(&driver).unwrap();
        let steps = "launch=1 sync pid=stopping raise=19 launch=2 sync";
        let mut running = Running::start(&mut rig.rocprofv3(NAMES, "steps", steps));
        let pid = running.wait_for("stopping");
        while !fs::read_to_string(format!("/proc/{pid}/stat"))
            .unwrap()
            .contains(") T ")
        {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        fs::write(driver.join(LEVEL), "auto\n").unwrap();
        send_signal(pid as i32, libc::SIGCONT);
        assert_says(
            &running.finish(),
            &["1 dispatch has no value", "not stable"],
        );
        let rates = Vec::from_iter(
            rig.counted("")
                .iter()
                .map(|dispatch| dispatch.values.get("L2CacheHit").copied()),
        );
        // The first dispatch may have been read before the stop or after it.
        assert!(
            matches!(
                rates[..],
                [Some(75.0), None, Some(75.0)] | [None, Some(75.0), Some(75.0)]
            ),
            "{rates:?}"
        );
    });
}
