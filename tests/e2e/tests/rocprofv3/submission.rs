//! The ways in which newer runtimes and their clients submit work, and times that cannot be right.

use rocprof_e2e::domains::Database;
use rocprof_test_harness::Rocm;

use crate::runtimes::run_on_newer_runtime;
use crate::support::profiler::{
    Profiler, assert_no_complaint, assert_says, on_each, on_oldest, on_one,
};
use crate::support::records::{Record, read_csv};

fn records(profiler: &Profiler) -> Vec<Record> {
    let mut records: Vec<Record> = read_csv(&profiler.only_file("kernel_trace.csv"));
    records.sort_by_key(|record| record.dispatch_id);
    records
}

#[test]
fn extended_dispatch_packets_are_dispatches() {
    on_each(|profiler| {
        assert_no_complaint(&profiler.trace_packets("", "extended").succeeded());
        let grids = profiler
            .assert_recorded(3)
            .into_iter()
            .map(|found| found.record.grid());
        assert_eq!(
            grids.filter(|&grid| grid == [5 * 4 * 64, 3 * 2, 2]).count(),
            2
        );
    });
}

/// If the waiting kernel took its turn first, the one that it waits for would time out.
#[test]
fn an_extended_dispatch_is_counted_once_its_dependency_has_ended() {
    on_one(|profiler| {
        assert_no_complaint(
            &profiler
                .trace_packets("--pmc SQ_WAVES", "extended")
                .succeeded(),
        );
        profiler.assert_recorded(3);
        let counted = std::fs::read_to_string(profiler.only_file("counter_collection.csv"));
        assert_eq!(counted.unwrap().matches("SQ_WAVES").count(), 3);
    });
}

#[test]
fn a_lost_signal_loses_one_kernel_and_not_the_rest_of_its_queue() {
    on_each(|profiler| {
        let run = profiler
            .trace_packets("", "lost-signals 9 2 5 6")
            .succeeded();
        assert_says(&run, &["3 dispatches are missing", "no times"]);
        assert_eq!(run.stderr.matches("warning:").count(), 1, "{}", run.stderr);
        let ids = Vec::from_iter(records(profiler).iter().map(|record| record.dispatch_id));
        assert_eq!(ids, [1, 3, 4, 7, 8, 9, 10]);
    });
}

#[test]
fn a_program_that_would_write_the_doorbell_itself_loses_no_record() {
    on_each(|profiler| {
        // That release cannot be asked for the address.
        if profiler.rocm == Rocm::V5_2_3 {
            return;
        }
        let other = profiler.fresh();
        let mut untraced = other.command(other.fixture("packets"));
        untraced.args([&other.fixture("module-a.co"), "direct-doorbell", "5"]);
        assert_eq!(other.run(&mut untraced).succeeded().number("is_direct"), 1);

        assert_no_complaint(&profiler.trace_packets("", "direct-doorbell 5").succeeded());
        profiler.assert_recorded(5);
    });
}

#[test]
fn packets_that_pass_every_hook_are_reported() {
    on_each(|profiler| {
        let run = profiler.trace_packets("", "bypass").succeeded();
        assert_eq!(profiler.truth().dispatches.len(), 2);
        assert_says(&run, &["2 submissions of GPU work were not seen"]);
    });
}

#[test]
fn rings_stay_in_host_memory_only_while_kernels_are_traced() {
    on_oldest(|profiler| {
        for (option, in_device_memory) in [("--kernel-trace", 0), ("--memory-copy-trace", 1)] {
            let script = r#"HSA_ALLOCATE_QUEUE_DEV_MEM=1 env | sed -n 's/_DEV_MEM=/ /p'; "$0" launch=1 sync"#;
            let mut command = profiler.rocprofv3(&format!("{option} -- sh -c"));
            command.args([script, &profiler.fixture("steps")]);
            let run = run_on_newer_runtime(profiler, "", &mut command);
            assert_eq!(run.number("HSA_ALLOCATE_QUEUE"), in_device_memory);
            assert_eq!(
                run.numbers("device_memory_flags").last(),
                Some(&in_device_memory)
            );
        }
    });
}

#[test]
fn each_operation_of_a_batch_of_copies_is_timed() {
    on_oldest(|profiler| {
        let mut command = profiler.packets("--memory-copy-trace -f rocpd", "batch-copy");
        assert_no_complaint(&run_on_newer_runtime(profiler, "", &mut command));
        let db = Database::open(&profiler.only_file(".db"));
        assert_eq!(
            db.rows("select name, size / 1024 from memory_copies order by size"),
            [
                "MEMORY_COPY_DEVICE_TO_HOST 700",
                "MEMORY_COPY_HOST_TO_DEVICE 1000"
            ]
        );
        let transfers = profiler.truth().transfers;
        for (recorded_kib, last_entry_kib) in [(1000, 1000), (700, 400)] {
            let truth = transfers
                .iter()
                .find(|transfer| transfer.bytes == last_entry_kib << 10)
                .unwrap();
            let time = |column| {
                db.number(&format!(
                    "select {column} from memory_copies where size = {recorded_kib} * 1024"
                ))
            };
            assert!(time("start") < truth.start_ns + 1000 && time("end") + 1000 > truth.end_ns);
            assert!(time("duration") < truth.end_ns - truth.start_ns + 100_000_000);
        }
    });
}

#[test]
fn copies_on_a_queue_of_the_programs_own_are_missed_as_copies() {
    on_oldest(|profiler| {
        let run = |options| {
            run_on_newer_runtime(
                profiler,
                "copy-queues",
                &mut profiler.packets(options, "queues 1"),
            )
        };
        assert_no_complaint(&run(""));
        assert_says(&run("--memory-copy-trace"), &["1 copy is missing"]);
    });
}

#[test]
fn counted_queues_are_followed_until_their_last_holder_lets_go() {
    for options in ["", "--pmc SQ_WAVES"] {
        on_oldest(|profiler| {
            let run = run_on_newer_runtime(
                profiler,
                "",
                &mut profiler.packets(options, "counted-queues"),
            );
            assert_no_complaint(&run);
            assert_eq!(run.numbers("handles_held"), [1, 0]);
            profiler.assert_recorded(4);
        });
    }
}

#[test]
fn the_shadow_of_a_queue_serves_wherever_its_address_goes() {
    on_oldest(|profiler| {
        for (options, metadata) in [("", [1, 0x1000]), ("--pmc SQ_WAVES", [0xff, 0])] {
            let run = run_on_newer_runtime(
                profiler,
                "",
                &mut profiler.packets(options, "queue-address"),
            );
            assert_eq!(
                ["metadata_version", "metadata_ring"].map(|name| run.number(name)),
                metadata
            );
            assert_eq!(run.number("gpu_can_read"), 1, "{options}");
        }
    });
}

#[test]
fn kernels_are_held_between_their_launch_and_the_wait_for_them() {
    let cases = [
        ("early-clock", "launch=6 sync"),
        ("late-clock", &"launch=1 sync ".repeat(6)),
    ];
    for (clock, steps) in cases {
        on_oldest(|profiler| {
            let mut command = profiler.steps("--hip-runtime-trace -f rocpd", steps);
            let run = run_on_newer_runtime(profiler, clock, &mut command);
            assert_says(&run, &["6 dispatches or copies were moved"]);
            let db = Database::open(&profiler.only_file(".db"));
            let held = db.rows(
                "select kernel.duration from kernels kernel join regions launch using (stack_id)
                 where kernel.start >= launch.start
                 and kernel.end <= (select min(end) from regions
                                    where name = 'hipDeviceSynchronize' and start > launch.start)
                 and not exists (select 1 from kernels before
                                 where dispatch_id < kernel.dispatch_id and end > kernel.start)
                 order by kernel.start",
            );
            assert_eq!(held.len(), 6, "{clock}");
            for (duration, truth) in held.iter().zip(profiler.truth().dispatches) {
                let duration_ns: u64 = duration.parse().unwrap();
                assert!(duration_ns.abs_diff(truth.end_ns - truth.start_ns) <= 1000);
            }
        });
    }
}

#[test]
fn a_kernel_with_an_impossible_start_has_no_times() {
    on_oldest(|profiler| {
        let run = run_on_newer_runtime(
            profiler,
            "bad-times",
            &mut profiler.steps("", "launch=5 sync"),
        );
        assert_says(&run, &["2 dispatches are missing", "no times"]);
        let ids = Vec::from_iter(records(profiler).iter().map(|record| record.dispatch_id));
        assert_eq!(ids, [1, 4, 5]);
    });
}
