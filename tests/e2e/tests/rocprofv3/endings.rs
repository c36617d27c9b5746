//! However the program or the profiler ends, nothing that had finished is lost.

use std::os::unix::process::ExitStatusExt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rocprof_test_harness::{Running, send_signal};

use crate::support::profiler::{assert_no_complaint, assert_says, on_each, on_one};

#[test]
fn kernels_that_were_waited_for_survive_an_immediate_sigkill() {
    on_each(|profiler| {
        for wait in ["device", "stream", "event"] {
            let run = profiler.trace("", &format!("launch=400 sync={wait} raise=9"));
            assert_eq!(run.status.signal(), Some(libc::SIGKILL));
        }
        profiler.assert_recorded(1200);
    });
}

/// HIP spins for a short wait, and sleeps on an interrupt for a long one.
#[test]
fn that_holds_for_short_and_long_waits_and_for_other_threads_kernels() {
    on_each(|profiler| {
        profiler.trace("", "launch=1 sync launch=1,200 sync raise=9");
        profiler.trace("", "launch=3,50000000 sync raise=9");
        profiler.trace("", "threads=6,50 sync raise=9");
        profiler.assert_recorded(305);
    });
}

#[test]
fn a_crash_or_an_abort_keeps_the_trace_up_to_then() {
    on_each(|profiler| {
        for (cause, signal, name) in [
            ("crash", libc::SIGSEGV, "SIGSEGV"),
            ("abort", libc::SIGABRT, "SIGABRT"),
        ] {
            let run = profiler.trace("", &format!("launch=50 sync gate=900000000000 {cause}"));
            assert_eq!(run.status.signal(), Some(signal));
            assert_says(&run, &[name]);
        }
        profiler.assert_recorded(100);
    });
}

#[test]
fn the_last_kernels_before_exit_are_recorded_on_every_run() {
    on_each(|profiler| {
        for steps in [
            "launch=400 sync",
            "launch=400",
            "launch=400,50000",
            "launch=400 exit=0",
        ] {
            assert_no_complaint(&profiler.trace("", steps).succeeded());
        }
        profiler.assert_recorded(1600);
    });
}

#[test]
fn ctrl_c_ends_the_profiler_even_if_the_program_ignores_it() {
    on_one(|profiler| {
        let steps = "ignore=2 launch=20 sync pid=ready sleep=900000";
        let mut running = Running::start(&mut profiler.steps("", steps));
        running.wait_for("ready");
        let interrupted = Instant::now();
        send_signal(-running.pid(), libc::SIGINT);
        assert!(!running.finish().status.success());
        assert!(interrupted.elapsed() < Duration::from_secs(60));
        profiler.assert_recorded(20);
    });
}

#[test]
fn more_ctrl_c_does_not_destroy_the_output() {
    on_one(|profiler| {
        let steps = "ignore=2 launch=20000 sync pid=ready sleep=900000";
        let mut running = Running::start(&mut profiler.steps("", steps));
        running.wait_for("ready");
        for _ in 0..100 {
            send_signal(-running.pid(), libc::SIGINT);
            sleep(Duration::from_millis(5));
        }
        running.finish();
        profiler.assert_recorded(20_000);
    });
}

#[test]
fn a_schedulers_sigterm_is_passed_on_and_the_trace_written() {
    on_one(|profiler| {
        let steps = "handle=15 launch=20 sync pid=ready sleep=900000";
        let mut running = Running::start(&mut profiler.steps("", steps));
        running.wait_for("ready");
        send_signal(running.pid(), libc::SIGTERM);
        let run = running.finish();
        assert_eq!(run.status.signal(), Some(libc::SIGTERM));
        assert!(run.stdout.ends_with("handled\n"));
        profiler.assert_recorded(20);
    });
}

#[test]
fn a_daemon_that_outlives_the_program_is_mentioned_and_not_waited_for() {
    on_one(|profiler| {
        let steps = "fork pid=daemon sleep=900000 end launch=5 sync";
        let mut running = Running::start(&mut profiler.steps("", steps));
        let daemon = running.wait_for("daemon");
        let run = running.finish().succeeded();
        assert_says(&run, &[&daemon.to_string(), "running"]);
        assert!(send_signal(daemon as i32, 0), "the daemon is left alone");
        profiler.assert_recorded(5);
    });
}

#[test]
fn recover_exports_what_a_killed_profiler_had_recorded() {
    on_each(|profiler| {
        let steps = "launch=5000 sync launch=7 sync pid=ready sleep=900000";
        let mut running = Running::start(&mut profiler.steps("-d out -o job --stats", steps));
        running.wait_for("ready");
        send_signal(-running.pid(), libc::SIGKILL);
        running.finish();
        assert!(profiler.files(".csv").is_empty());

        profiler
            .run(&mut profiler.rocprofv3("--recover out"))
            .succeeded();
        let matches = profiler.assert_recorded(5007);
        assert_eq!(
            matches[0].file,
            profiler.folder().join("out/job_kernel_trace.csv")
        );
        profiler.only_file("job_kernel_stats.csv");
    });
}

#[test]
fn recover_says_so_when_there_is_no_recording() {
    on_one(|profiler| {
        let run = profiler.run(&mut profiler.rocprofv3("--recover ."));
        assert_eq!(run.status.code(), Some(1));
        assert_says(&run, &["rocprofv3: error:", "recording"]);
    });
}
