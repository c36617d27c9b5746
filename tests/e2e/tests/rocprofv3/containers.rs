//! In a container, whose process group and session may be led from outside it and so have no id.

use std::process::Command;

use rocprof_test_harness::{in_container, product};

use crate::support::profiler::{Profiler, assert_no_complaint, on_one};

/// Runs a shell script in a container. In it `$0` is `rocprofv3` and `$1` is the fixture `steps`.
fn contained(profiler: &Profiler, script: &str) -> Option<Command> {
    let words = in_container()?;
    let mut command = profiler.command(words[0]);
    command.args(&words[1..]).args(["sh", "-c", script]);
    command
        .arg(product("rocprofv3"))
        .arg(profiler.fixture("steps"));
    Some(command)
}

#[test]
fn the_profiler_may_be_a_containers_first_process() {
    on_one(|profiler| {
        let script =
            r#"exec "$0" --kernel-trace -o %ppid%-%pgid%-%psid% "$1" launch=5 sync exit=3"#;
        if let Some(mut command) = contained(profiler, script) {
            let run = profiler.run(&mut command);
            assert_eq!(run.status.code(), Some(3));
            assert_no_complaint(&run);
            profiler.assert_recorded(5);
            profiler.only_file("1-0-0_kernel_trace.csv");
        }
    });
}

#[test]
fn a_signal_is_passed_on_in_a_group_without_an_id() {
    on_one(|profiler| {
        let script = r#"mkfifo output
            "$0" --kernel-trace "$1" handle=15 launch=20 sync pid=ready sleep=900000 > output &
            { read -r _; kill $!; cat; } < output
            wait $!; echo "status $?""#;
        if let Some(mut command) = contained(profiler, script) {
            let run = profiler.run(&mut command).succeeded();
            assert_eq!(run.stdout, "handled\nstatus 143\n");
            profiler.assert_recorded(20);
        }
    });
}
