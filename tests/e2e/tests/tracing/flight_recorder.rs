//! `--flight-recorder`, `--dump` and `--hang-timeout`.

use std::thread::sleep;
use std::time::Duration;

use rocprof_e2e::domains::{assert_has, assert_says, eventually, members, on_one};
use rocprof_test_harness::send_signal;

#[test]
fn a_job_that_ends_well_writes_nothing() {
    on_one(|lab| {
        let run = lab.profile("--flight-recorder 10s -d out -- @steps launch=100 sync");
        assert_says(&run, "the flight recorder is not saved");
        assert_eq!(lab.files(), [""; 0]);
    });
}

#[test]
fn a_crash_saves_the_latest_records_with_names_and_code_from_the_start() {
    on_one(|lab| {
        let run = lab.run(&mut lab.rocprofv3(
            "--flight-recorder 256KB -f rocpd -o job -- @steps launch=40000 sync raise=9",
        ));
        assert!(
            !run.status.success() && !run.stderr.contains("damaged"),
            "{}",
            run.stderr
        );
        let db = lab.database("job_results.db");
        let kept = db.number("select count(*) from kernels where name = 'busy(BusyFor)'");
        assert!((1000..10_000).contains(&kept), "{kept}");
        assert_eq!(
            db.rows("select min(dispatch_id), max(dispatch_id) from kernels"),
            [format!("{} 40000", 40_001 - kept)]
        );
        assert_has(&lab.analysis("job_results.db --source"), "s_endpgm");
    });
}

#[test]
fn a_dump_has_the_time_asked_for_and_the_job_goes_on() {
    on_one(|lab| {
        let (mut job, pid) = lab.start("--flight-recorder 300ms -d out -- @job serve 2 4");
        let mut last = 0;
        for name in ["first", "second"] {
            sleep(Duration::from_millis(600));
            lab.profile(&format!("--dump {pid} -f rocpd -o {name}"));
            let db = lab.database(&format!("{name}_results.db"));
            let ms = db.number("select (max(end) - min(start)) / 1000000 from kernels");
            assert!((100..=400).contains(&ms), "{ms}");
            assert!(db.number("select min(dispatch_id) from kernels") > last);
            last = db.number("select max(dispatch_id) from kernels");
        }
        assert_has(&lab.analysis("second_results.db"), "still running");
        let window = lab.report("second_results.db --start=-100ms")["traces"][0]["window"].take();
        assert_eq!(
            window["end_ns"].as_u64().unwrap() - window["start_ns"].as_u64().unwrap(),
            100_000_000
        );
        send_signal(pid, libc::SIGUSR1);
        job.finish().succeeded();
    });
}

#[test]
fn a_hang_is_saved_once_while_the_job_goes_on() {
    on_one(|lab| {
        let (mut job, pid) =
            lab.start("--flight-recorder 10s --hang-timeout 300ms -f json -d out -- @job hang");
        let saved = || {
            Vec::from_iter(
                lab.files()
                    .into_iter()
                    .filter(|name| name.ends_with("_results.json")),
            )
        };
        eventually(|| !saved().is_empty());
        sleep(Duration::from_millis(700));
        send_signal(pid, libc::SIGUSR1);
        assert_says(
            &job.finish().succeeded(),
            "has had work in flight for 300 ms; saving",
        );
        assert_eq!(saved().len(), 1);
        let finding = &members(&lab.report("out")["findings"], "rule message")[0];
        assert_has(
            finding,
            "The oldest is spin_lock on queue 1, grid 448x1x1, in decode.",
        );
    });
}

#[test]
fn a_fault_is_saved() {
    on_one(|lab| {
        lab.run(&mut lab.rocprofv3("--flight-recorder 10s -d out -- @job overrun"));
        assert_eq!(
            members(&lab.report("out")["findings"], "rule")[0],
            "gpu-fault"
        );
    });
}

#[test]
fn its_records_outlast_a_launcher_that_is_killed_with_the_job() {
    on_one(|lab| {
        let (mut job, _) = lab.start("--flight-recorder 1MB -d out -- @job hang");
        sleep(Duration::from_millis(300));
        send_signal(-job.pid(), libc::SIGKILL);
        job.finish();
        sleep(Duration::from_millis(300));
        assert_says(&lab.profile("--recover out"), "spin_lock");
        assert_eq!(
            lab.report("out")["traces"][0]["figures"]["dispatches"],
            100.0
        );
    });
}
