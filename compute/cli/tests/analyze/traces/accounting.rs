//! The figures, against times worked out by hand or by brute force.

use rocprof_events::{AllocationKind, Event, MarkerKind, Notice, Span};
use rocprof_formats::Format;

use super::program::{COLLECTIVE, Program, save, span};
use super::{column, named, trace, us};
use crate::support::{analyze, assert_has};

#[test]
fn kernels_have_a_median_and_a_tail() {
    let mut program = Program::new();
    for time in (1..=200).rev() {
        program.kernel("ramp", time);
    }
    let report = trace(program.save(), &[]);
    let ramp = named(&report["kernels"], "ramp");
    let times = ["min_ns", "median_ns", "p99_ns", "max_ns", "total_ns"].map(|it| us(&ramp[it]));
    assert_eq!(times, [1.0, 100.5, 198.0, 200.0, 20_100.0]);
}

#[test]
fn each_gap_goes_to_its_cause() {
    let mut program = Program::new();
    // The first kernel runs from 4 to 104, and the wait returns at 109.
    program.kernel("a", 100).synchronise().kernel("b", 100);
    // That runs from 113 to 213. The host is back at 3,111.
    program.think(3000).kernel("c", 10);
    // That runs from 3,115 to 3,125, while the host allocates until 3,613.
    program.call("hipMalloc", 500).kernel("d", 10);
    // That runs from 3,617 to 3,627, the copy to 3,927, and the call returns 2 us later.
    program
        .copy("hipMemcpy", 1 << 20, 300, true)
        .kernel("e", 10);
    let report = trace(program.save(), &[]);
    let gpu = &report["gpus"][0];
    let causes = [
        "synchronisation",
        "host",
        "allocation",
        "copy",
        "launching",
        "latency",
    ];
    let idle = causes.map(|cause| us(&gpu["idle_by_cause_ns"][cause]));
    assert_eq!(idle, [7.0, 2900.0, 488.0, 302.0, 4.0, 8.0]);
    assert_eq!(us(&gpu["idle_ns"]), idle.iter().sum::<f64>());
    assert_eq!(us(&gpu["busy_ns"]), 230.0);
    assert_eq!(column(&report["longest_gaps"], "before")[..2], ["c", "d"]);
    assert_eq!(report["longest_gaps"][0]["cause"], "host");
    assert_eq!(us(&report["longest_gaps"][0]["start_ns"]), 213.0);
}

#[test]
fn latency_tells_queueing_from_launching() {
    let report = trace(
        Program::new().repeat(3, |it| it.kernel("k", 100)).save(),
        &[],
    );
    let latency = &report["launch_latency"];
    assert_eq!(us(&latency["all"]["max_ns"]), 200.0);
    assert_eq!(us(&latency["when_idle"]["median_ns"]), 4.0);
    assert_eq!(latency["when_idle"]["calls"], 1);
}

/// Random work on four streams, in random windows.
#[test]
fn busy_time_and_overlap_equal_a_count_of_every_microsecond() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..8 {
        let mut program = Program::new();
        for _ in 0..60 {
            let time = random.u64(1..120);
            program.on(random.u64(1..5)).think(random.u64(0..90));
            match random.u8(0..4) {
                0 => program.kernel(COLLECTIVE, time),
                1 => program.copy("hipMemcpyAsync", 1 << 20, time, false),
                _ => program.kernel("k", time),
            };
        }
        let zero = program.events[0].span().start_ns;
        let (start, end) = (random.u64(300..900), random.u64(1200..2000));
        // Whether compute, a collective and a copy run.
        let at = |us: u64| {
            let mut running = [false; 3];
            for event in &program.events {
                let class = match event {
                    Event::Dispatch(it) => {
                        usize::from(program.process[it.kernel].name == COLLECTIVE)
                    }
                    Event::Copy(_) => 2,
                    _ => continue,
                };
                let Span { start_ns, end_ns } = event.span();
                running[class] |= (start_ns..end_ns).contains(&(zero + us * 1000));
            }
            running
        };
        let count =
            |holds: fn([bool; 3]) -> bool| (start..end).filter(|&us| holds(at(us))).count() as f64;
        let window = [format!("--start={start}us"), format!("--end={end}us")];
        let report = trace(program.save(), &[&window[0], &window[1]]);
        let of = |name: &str| us(&report["gpus"][0][name]);
        assert_eq!(of("busy_ns"), count(|it| it[0] || it[1]));
        assert_eq!(of("idle_ns"), count(|it| !it[0] && !it[1]));
        assert_eq!(of("copy_ns"), count(|it| it[2]));
        assert_eq!(of("hidden_copy_ns"), count(|it| it[0] && it[2]));
        assert_eq!(of("hidden_collective_ns"), count(|it| it[0] && it[1]));
    }
}

#[test]
fn a_range_owns_what_its_thread_launched_in_it_whenever_that_ran() {
    let program = Program::new().repeat(3, |it| {
        it.range_of(MarkerKind::ProcessRange, "epoch", |it| {
            it.range("step", |it| {
                it.range("forward", |it| it.kernel("f", 100).kernel("f", 100));
                it.tid = 101;
                it.kernel("of another thread", 30);
                it.tid = 100;
                it.kernel("b", 400)
            })
        })
    });
    let report = trace(program.save(), &[]);
    let figures = |name| {
        let range = named(&report["ranges"], name);
        ["total_ns", "gpu_ns", "projected_ns"].map(|it| us(&range[it]) / 3.0)
    };
    assert_eq!(figures("forward"), [4.0, 200.0, 200.0]);
    assert_eq!(figures("step"), [8.0, 600.0, 630.0]);
    assert_eq!(figures("epoch"), [8.0, 630.0, 630.0]);
    assert_eq!(
        column(&report["ranges"], "name"),
        ["epoch", "step", "forward"]
    );
}

#[test]
fn without_calls_the_range_of_a_launch_is_guessed() {
    let program = Program::new().repeat(2, |it| {
        it.range("a", |it| it.kernel("k", 300).kernel("k", 300));
        it.range("b", |it| it.kernel("k", 70));
        it.synchronise()
            .think(500)
            .kernel("outside", 9)
            .synchronise()
            .think(500)
    });
    let report = trace(program.without_calls().save(), &[]);
    assert_eq!(us(&named(&report["ranges"], "a")["gpu_ns"]), 1200.0);
    assert_eq!(us(&named(&report["ranges"], "b")["gpu_ns"]), 140.0);
    assert_has(report["notes"][0].as_str().unwrap(), "ranges are guessed");
}

#[test]
fn memory_has_a_high_water_mark_in_any_window() {
    use AllocationKind::{Allocate, Free};
    let mut program = Program::new();
    program
        .memory(Allocate, 0x1000, 300)
        .memory(Allocate, 0x2000, 500)
        .memory(Free, 0x2000, 500);
    program
        .think(100)
        .memory(Allocate, 0x3000, 100)
        .kernel("k", 10);
    let folder = program.save();
    let figures = |arguments| {
        let memory = &trace(&folder, arguments)["memory"][0];
        ["peak_bytes", "held_bytes", "allocations"].map(|it| memory[it].as_u64().unwrap())
    };
    assert_eq!(figures(&[]), [800, 400, 3]);
    assert_eq!(figures(&["--start", "50us"]), [400, 400, 1]);
}

#[test]
fn calls_inside_calls_are_not_counted_twice() {
    let mut program = Program::new();
    program.call("hipMalloc", 100).now = 10;
    program.call("hsa_amd_memory_pool_allocate", 80);
    let folder = program.save();
    let report = trace(&folder, &[]);
    assert_eq!(report["figures"]["allocations"], 1.0);
    assert_eq!(
        named(&report["apis"], "hsa_amd_memory_pool_allocate")["own_calls"],
        0
    );
    assert!(!analyze(&folder, &[]).stdout.contains("hsa_amd"));
}

#[test]
fn overlapping_and_impossible_times_are_kept_and_counted() {
    let mut program = Program::new().repeat(3, |it| it.kernel("k", 100));
    let spans = [span(10, 110), span(100, 200), span(300, 250)];
    program
        .dispatches()
        .zip(spans)
        .for_each(|(it, span)| it.span = span);
    let folder = save(&[program], Format::Csv);
    let report = trace(&folder, &[]);
    assert_eq!(report["kernels"][0]["calls"], 3);
    assert_eq!(us(&report["kernels"][0]["total_ns"]), 200.0);
    assert_eq!(us(&report["gpus"][0]["busy_ns"]), 190.0);
    let text = analyze(&folder, &[]).stdout;
    assert_has(&text, "1 dispatch or copy has an end before the start");
    assert_has(
        &text,
        "1 dispatch starts before the one ahead in the queue ends",
    );
}

#[test]
fn what_the_recording_lost_is_said() {
    let mut program = Program::new().repeat(1, |it| it.kernel("k", 100));
    program.process.ending = rocprof_events::Ending::Signal(9);
    program.process.notices.push(Notice {
        name: "records_dropped".into(),
        count: 1200,
        meaning: "records were dropped".into(),
    });
    let text = analyze(program.save(), &[]).stdout;
    assert_has(&text, "Note: 1,200 records were dropped.");
    assert_has(&text, "Signal 9 ended pid 100");
}

#[test]
fn every_format_gives_the_same_account() {
    let program = Program::new().repeat(20, |it| {
        it.range("step", |it| {
            it.copy("hipMemcpy", 1 << 20, 90, true)
                .kernel("k", 70)
                .synchronise()
        })
    });
    let account = |format| {
        let report = trace(save(std::slice::from_ref(&program), format), &[]);
        ["ranges", "longest_gaps", "launch_latency", "apis"].map(|it| report[it].clone())
    };
    for format in [Format::Csv, Format::Rocpd, Format::Pftrace] {
        assert_eq!(account(format), account(Format::Json), "{format}");
    }
}
