//! Jobs that hang or fault.

use std::os::unix::process::ExitStatusExt;
use std::thread::sleep;
use std::time::Duration;

use rocprof_e2e::domains::{Lab, assert_has, assert_says, members, on_each, on_one};
use rocprof_test_harness::{Finished, Running, send_signal};

/// Lets the jobs hang for longer than any of their kernels could take, and kills them.
fn kill(jobs: Vec<(Running, i32)>) -> Vec<Finished> {
    sleep(Duration::from_millis(500));
    for (_, pid) in &jobs {
        send_signal(*pid, libc::SIGKILL);
    }
    jobs.into_iter().map(|(mut job, _)| job.finish()).collect()
}

fn killed(lab: &Lab, line: &str) -> Finished {
    kill(vec![lab.start(line)]).remove(0)
}

#[test]
fn a_killed_job_shows_each_queue_with_its_oldest_work_first() {
    on_one(|lab| {
        let run = killed(
            lab,
            "-r -f csv json rocpd pftrace -d out -o job -- @job hang",
        );
        assert_says(&run, "in flight at the end");
        assert_says(&run, "grid 448x1x1, from hipLaunchKernel, in decode");
        for path in [
            "out",
            "out/job_results.json",
            "out/job_results.db",
            "out/job_results.pftrace",
        ] {
            let report = lab.report(path);
            assert_eq!(
                members(
                    &report["traces"][0]["in_flight"],
                    "queue position name grid waits_for_queue"
                )[..4],
                [
                    "1 1 spin_lock(WaitingFor) 448x1x1 null",
                    "2 1 barrier null 1",
                    "1 2 busy(BusyFor) 128x1x1 null",
                    "1 3 busy(BusyFor) 128x1x1 null",
                ],
                "{path}"
            );
            assert_eq!(
                members(&report["findings"], "rule"),
                ["work-in-flight"],
                "{path}"
            );
        }
        assert_has(&lab.analysis("out"), "The oldest is spin_lock on queue 1");
    });
}

#[test]
fn a_hang_has_its_age_when_the_launcher_is_killed_with_the_job() {
    on_one(|lab| {
        let (mut job, _) = lab.start("--kernel-trace -d out -- @job hang");
        sleep(Duration::from_secs(1));
        send_signal(-job.pid(), libc::SIGKILL);
        job.finish();
        sleep(Duration::from_millis(300));
        lab.profile("--recover out");
        let oldest = lab.report("out")["traces"][0]["in_flight"][0].take();
        assert!(oldest["age_ns"].as_f64() > Some(5e8), "{oldest}");
    });
}

#[test]
fn a_copy_is_in_flight_too_on_every_runtime() {
    on_each(|lab| {
        killed(
            lab,
            "--kernel-trace --memory-copy-trace -d out -- @job copy",
        );
        let work = members(&lab.report("out")["traces"][0]["in_flight"], "name bytes");
        for item in [
            "spin_lock(WaitingFor) null",
            "MEMORY_COPY_HOST_TO_DEVICE 33554432",
        ] {
            assert!(work.contains(&item.to_owned()), "{work:?}");
        }
    });
}

#[test]
fn work_that_finishes_late_is_not_in_flight() {
    on_one(|lab| {
        let (mut job, pid) = lab.start("--kernel-trace -d out -- @job hang");
        // Long enough for the launcher to have stored a copy of what was in flight.
        sleep(Duration::from_millis(2300));
        send_signal(pid, libc::SIGUSR1);
        assert!(!job.finish().succeeded().stderr.contains("in flight"));
        let trace = lab.report("out")["traces"][0].take();
        assert_eq!(members(&trace["in_flight"], "name"), [""; 0]);
        assert_eq!(trace["figures"]["dispatches"], 104.0);
    });
}

#[test]
fn a_fault_names_its_buffer_and_the_program_dies_as_it_would_have() {
    on_one(|lab| {
        for (mode, offset, words) in [
            (
                "overrun",
                64 << 20,
                "just beyond the end of the buffer of 67,108,864 bytes",
            ),
            ("use-after-free", 8192, "which was freed"),
        ] {
            let plain = lab.run(lab.command(lab.fixture("job")).arg(mode));
            let run = lab.run(&mut lab.rocprofv3(&format!("-r -d {mode} -- @job {mode}")));
            assert!(!plain.status.success());
            assert_eq!(
                (run.status.signal(), run.status.code()),
                (plain.status.signal(), plain.status.code())
            );
            assert_says(&run, words);
            let report = lab.report(mode);
            assert_eq!(
                members(&report["traces"][0]["faults"], "address reason"),
                [format!(
                    "{:#x} page not present",
                    run.number("buffer") + offset
                )]
            );
            let finding = &members(&report["findings"], "rule message")[0];
            for part in ["gpu-fault", words, "In flight there: touch"] {
                assert_has(finding, part);
            }
        }
    });
}

#[test]
fn the_rank_that_has_not_entered_the_collective_is_named() {
    on_one(|lab| {
        let start = |(rank, mode): (usize, &str)| {
            let mut command = lab.rocprofv3(&format!("--kernel-trace -d out -- @job {mode}"));
            command
                .env("OMPI_COMM_WORLD_RANK", rank.to_string())
                .env("OMPI_COMM_WORLD_SIZE", "3");
            let mut job = Running::start(&mut command);
            let pid = job.wait_for("ready") as i32;
            (job, pid)
        };
        kill(
            ["collective", "idle", "collective"]
                .into_iter()
                .enumerate()
                .map(start)
                .collect(),
        );
        let finding = &members(&lab.report("out")["findings"], "rule message")[0];
        assert_has(finding, "rank-not-in-collective");
        assert_has(
            finding,
            "Not in it: rank 1, which has nothing in flight. Waiting: rank 0; rank 2.",
        );
    });
}
