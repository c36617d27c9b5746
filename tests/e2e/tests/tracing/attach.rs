//! `--standby` and `--attach`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::process::Stdio;

use rocprof_e2e::domains::{Lab, assert_says, eventually, on_each, on_one};
use rocprof_test_harness::{Running, in_container, product, send_signal};

/// Each thread of `job serve` makes every grid one wider than its last, so a gap is a lost kernel.
#[track_caller]
fn assert_whole(lab: &Lab, file: &str, threads: usize) {
    let mut widths: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
    for row in lab
        .database(file)
        .rows("select grid_y, grid_x from kernels where name = 'busy(BusyFor)' order by 2")
    {
        let (thread, width) = row.split_once(' ').unwrap();
        widths
            .entry(thread.parse().unwrap())
            .or_default()
            .push(width.parse().unwrap());
    }
    assert_eq!(widths.len(), threads);
    for widths in widths.values() {
        assert!(
            widths.windows(2).all(|pair| pair[0] + 1 == pair[1]),
            "{widths:?}"
        );
    }
}

fn attach(lab: &Lab, pid: i32, options: &str, name: &str) -> String {
    let run = lab.profile(&format!(
        "--attach {pid} --attach-duration-msec 300 {options} -f rocpd -o {name}"
    ));
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    format!("{name}_results.db")
}

fn await_recording(lab: &Lab, pid: i32) -> Running {
    let mut command = lab.command("sh");
    command.args([
        "-c",
        &format!("exec \"$0\" -p {pid} --kernel-trace -f rocpd -o open 2> said"),
    ]);
    let _ = fs::remove_file(lab.path("said"));
    let attached = Running::start(command.arg(product("rocprofv3")));
    eventually(|| {
        fs::read_to_string(lab.path("said")).is_ok_and(|said| said.contains("recording process"))
    });
    attached
}

fn stop(mut job: Running, pid: i32) {
    send_signal(pid, libc::SIGUSR1);
    let run = job.finish().succeeded();
    assert_eq!(
        run.number("descriptors_before"),
        run.number("descriptors_after")
    );
}

#[test]
fn each_attach_has_its_own_options_and_whole_files() {
    on_each(|lab| {
        let (job, pid) = lab.start("--standby -- @job serve 3 4");
        assert_eq!(lab.files(), [""; 0]);
        let kernels = attach(lab, pid, "--kernel-trace", "kernels");
        assert_whole(lab, &kernels, 3);
        assert_eq!(
            lab.database(&kernels)
                .number("select count(*) from regions"),
            0
        );

        let calls = lab.database(&attach(
            lab,
            pid,
            "--hip-runtime-trace --marker-trace",
            "calls",
        ));
        assert_eq!(calls.number("select count(*) from kernels"), 0);
        assert!(
            calls
                .names("parent = 'request'")
                .contains(&"hipMemsetAsync".to_owned())
        );

        let all = attach(lab, pid, "-r", "all");
        assert_whole(lab, &all, 3);
        let launched = "select count(*) from kernels join regions call using (stack_id) where call.name = 'hipLaunchKernel'";
        assert!(lab.database(&all).number(launched) > 0);
        stop(job, pid);
    });
}

#[test]
fn a_second_attach_is_refused_and_a_killed_one_leaves_the_program_on_standby() {
    on_one(|lab| {
        let (job, pid) = lab.start("--standby -- @job serve 2 4");
        let mut first = await_recording(lab, pid);
        let second = lab.run(&mut lab.rocprofv3(&format!("--pid {pid} --kernel-trace")));
        assert_eq!(second.status.code(), Some(1));
        assert_says(&second, "another rocprofv3 is attached");
        send_signal(first.pid(), libc::SIGKILL);
        first.finish();
        assert_whole(lab, &attach(lab, pid, "--kernel-trace", "later"), 2);
        stop(job, pid);
    });
}

#[test]
fn enter_or_ctrl_c_ends_it() {
    on_one(|lab| {
        let (job, pid) = lab.start("--standby -- @job serve 1 4");
        let mut attached = await_recording(lab, pid);
        std::thread::sleep(std::time::Duration::from_millis(200));
        send_signal(attached.pid(), libc::SIGINT);
        attached.finish().succeeded();
        assert_whole(lab, "open_results.db", 1);

        let mut command = lab.rocprofv3(&format!("-p {pid} --kernel-trace -f rocpd -o enter"));
        let mut attached = command.stdin(Stdio::piped()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(700));
        writeln!(attached.stdin.as_ref().unwrap()).unwrap();
        assert!(attached.wait().unwrap().success());
        assert_whole(lab, "enter_results.db", 1);
        stop(job, pid);
    });
}

#[test]
fn the_children_of_a_process_are_traced_from_outside_their_container() {
    on_one(|lab| {
        let Some([unshare, options @ ..]) = in_container() else {
            return;
        };
        let mut command = lab.command(unshare);
        command.args(options).arg(product("rocprofv3"));
        command.args([
            "--standby",
            "sh",
            "-c",
            "\"$0\" serve 1 4 | \"$0\" serve 1 4",
            &lab.fixture("job"),
        ]);
        let mut job = Running::start(&mut command);
        job.wait_for("ready");
        let mut round = 0;
        // Only one of the two can say that it is ready.
        eventually(|| {
            round += 1;
            lab.profile(&format!(
                "-p {} --attach-duration-msec 200 --kernel-trace -d {round}",
                job.pid()
            ));
            lab.report(&round.to_string())["traces"][0]["processes"] == 2
        });
    });
}

#[test]
fn counters_work_if_standby_was_started_for_them() {
    on_one(|lab| {
        let (job, pid) = lab.start("--standby --pmc SQ_WAVES -- @job serve 1 2");
        for name in ["first", "second"] {
            let db = lab.database(&attach(lab, pid, "--pmc SQ_WAVES", name));
            let counted = "from counters_collection where kernel_name = 'busy(BusyFor)'";
            assert!(db.number(&format!("select count(*) {counted}")) > 0);
            assert_eq!(
                db.number(&format!("select count(*) {counted} and value != grid_size")),
                0
            );
        }
        let other = lab.run(&mut lab.rocprofv3(&format!("-p {pid} --pmc GRBM_COUNT")));
        assert_says(&other, "was started for other counters");
        stop(job, pid);
    });
}

#[test]
fn a_process_that_is_not_on_standby_gets_the_command_to_start_it_with() {
    on_one(|lab| {
        let mut job = Running::start(lab.command(lab.fixture("job")).arg("idle"));
        let pid = job.wait_for("ready");
        let run = lab.run(&mut lab.rocprofv3(&format!("--attach {pid} --kernel-trace")));
        assert_eq!((run.status.code(), lab.files()), (Some(1), vec![]));
        assert_says(
            &run,
            &format!("rocprofv3 --standby -- {} idle", lab.fixture("job")),
        );
    });
}
