//! Each rule, on a program with the fault and on its twin with the advice followed.

use rocprof_events::{Counter, CounterIndex, CounterValue, Counters, Event};
use rocprof_formats::Format;
use tempfile::TempDir;

use super::program::{COLLECTIVE, Program, save};
use super::rules;
use crate::support::{analyze, assert_has, json};

const MIB: u64 = 1 << 20;

/// Makes the job, with the fault if asked.
type Twins = fn(bool) -> Vec<Program>;

fn looping(times: usize, step: impl Fn(&mut Program) -> &mut Program) -> Vec<Program> {
    vec![Program::new().repeat(times, step)]
}

fn launched_with(set: impl Fn(&mut Program)) -> Vec<Program> {
    let mut program = Program::new();
    set(&mut program);
    vec![program.repeat(5, |it| it.kernel("solve", 500))]
}

fn pick(is_bad: bool, bad: u64, good: u64) -> u64 {
    if is_bad { bad } else { good }
}

/// Rank 2 computes or thinks for longer, and the others wait for it in the collective.
fn job(more_compute: u64, more_thought: u64) -> Vec<Program> {
    let rank = |rank| {
        Program::of_rank(rank).repeat(5, |it| {
            let (compute, thought, wait) = match rank {
                2 => (more_compute, more_thought, 0),
                _ => (0, 0, more_compute + more_thought),
            };
            it.think(thought).kernel("step", 2000 + compute);
            it.kernel(COLLECTIVE, 50 + wait).synchronise()
        })
    };
    (0..4).map(rank).collect()
}

const TWINS: [(&str, Twins); 22] = [
    ("launch-bound", |bad| {
        looping(50, |it| it.think(60).kernel("k", pick(bad, 15, 100)))
    }),
    ("many-tiny-kernels", |bad| {
        looping(100, |it| it.kernel("k", pick(bad, 4, 40)))
    }),
    ("host-bound", |bad| {
        looping(5, |it| match it.kernel("k", 5000) {
            it if bad => it.synchronise().think(4000),
            it => it.think(4000).synchronise(),
        })
    }),
    ("slow-calls", |bad| {
        looping(5, |it| {
            it.kernel("k", 500)
                .call("hipModuleLoad", pick(bad, 4000, 5))
        })
    }),
    ("unexplained-idle", |bad| {
        let program = Program::new().repeat(5, |it| it.kernel("k", 500).think(4000));
        vec![if bad {
            program.without_calls()
        } else {
            program
        }]
    }),
    ("needless-synchronisation", |bad| {
        looping(50, |it| {
            if bad {
                it.kernel("k", 40).synchronise()
            } else {
                it.kernel("k", 40)
            }
        })
    }),
    ("stream-dependency", |bad| {
        looping(5, |it| {
            it.gpu = 1;
            it.on(1).kernel("produce", 500);
            it.gpu = 2;
            if bad { it.on(2).wait_for(1) } else { it.on(2) }.kernel("consume", 100)
        })
    }),
    ("shared-gpu", |bad| {
        let process = |number: u32| {
            let mut program = Program::new();
            program.process.pid += number;
            program.gpu = if bad { 1 } else { 1 + number };
            program.think(u64::from(number) * 500);
            program.repeat(5, |it| it.kernel("k", 500).think(1000))
        };
        vec![process(0), process(1)]
    }),
    ("small-copies", |bad| {
        let (copies, bytes) = if bad { (200, 4096) } else { (1, 200 * 4096) };
        let mut program = Program::new().repeat(copies, |it| it.copy("hipMemcpy", bytes, 20, true));
        program.kernel("k", 5000);
        vec![program]
    }),
    ("pageable-copies", |bad| {
        looping(5, |it| {
            it.copy("hipMemcpyAsync", 8 * MIB, 400, bad)
                .kernel("k", 400)
        })
    }),
    ("copies-not-overlapped", |bad| {
        looping(9, |it| {
            it.on(pick(bad, 1, 2))
                .copy("hipMemcpyAsync", 8 * MIB, 300, false);
            it.on(1).kernel("k", 400)
        })
    }),
    ("copy-bound", |bad| {
        looping(5, |it| {
            it.copy("hipMemcpy", 8 * MIB, pick(bad, 900, 100), true)
                .kernel("k", 400)
        })
    }),
    ("allocation-in-loop", |bad| {
        looping(30, |it| match it {
            it if bad => it
                .call("hipMalloc", 40)
                .kernel("k", 200)
                .synchronise()
                .call("hipFree", 40),
            it => it.kernel("k", 200).synchronise(),
        })
    }),
    ("collectives-not-overlapped", |bad| {
        looping(9, |it| {
            it.on(1)
                .kernel("k", 400)
                .on(pick(bad, 1, 2))
                .kernel(COLLECTIVE, 200)
        })
    }),
    ("rank-imbalance", |bad| job(pick(bad, 1000, 20), 0)),
    (
        "late-rank",
        |bad| if bad { job(0, 1500) } else { job(1500, 0) },
    ),
    ("kernel-bound", |bad| {
        looping(5, |it| it.kernel("k", 500).think(pick(bad, 0, 9000)))
    }),
    ("occupancy-limited-by-registers", |bad| {
        launched_with(|it| it.vgprs = pick(bad, 256, 128) as u32)
    }),
    ("occupancy-limited-by-lds", |bad| {
        launched_with(|it| it.launch.lds_bytes = pick(bad, 32 << 10, 16 << 10) as u32)
    }),
    ("register-spills", |bad| {
        launched_with(|it| it.launch.scratch_bytes = pick(bad, 128, 0) as u32)
    }),
    ("partial-waves", |bad| {
        launched_with(|it| it.launch.workgroup[0] = pick(bad, 32, 64) as u32)
    }),
    ("small-grid", |bad| {
        launched_with(|it| it.launch.grid[0] = 256 * pick(bad, 40, 304) as u32)
    }),
];

#[test]
fn each_rule_holds_for_the_bad_twin_only() {
    for (rule, twins) in TWINS {
        for is_bad in [true, false] {
            let found = rules(save(&twins(is_bad), Format::Json));
            let holds = found.iter().any(|it| it == rule);
            assert_eq!(holds, is_bad, "{rule}, where these hold: {found:?}");
        }
    }
}

#[test]
fn every_rule_has_twins() {
    let source = include_str!("../../../../analysis/rules.xml");
    // The rules about operators need traces of PyTorch, as in the tests of predictions.
    let (source, _) = source.split_once("<operators>").unwrap();
    let rules = source.split("<rule name=\"").skip(1);
    let mut names: Vec<&str> = rules.map(|rest| rest.split('"').next().unwrap()).collect();
    // These need a driver, and the end-to-end tests have them.
    let of_the_driver =
        "page-migration queue-eviction gpu-fault rank-not-in-collective work-in-flight";
    names.retain(|name| !of_the_driver.contains(name));
    assert_eq!(names, TWINS.map(|(rule, _)| rule));
}

#[test]
fn holes_in_a_trace_are_not_blamed_on_the_program() {
    let mut program = Program::new().repeat(40, |it| it.kernel("k", 2000));
    program
        .events
        .retain(|event| !matches!(event, Event::Dispatch(it) if it.id.0 % 2 == 0));
    let folder = program.without_calls().save();
    assert_eq!(rules(&folder), ["kernel-bound"]);
    assert_has(&analyze(&folder, &[]).stdout, "19 dispatch ids are missing");
}

#[test]
fn copy_calls_alone_show_that_copies_set_the_pace() {
    let mut program = Program::new().repeat(5, |it| {
        it.copy("hipMemcpy", MIB, 900, true).kernel("k", 100)
    });
    program
        .events
        .retain(|event| !matches!(event, Event::Copy(_)));
    assert_eq!(rules(program.save())[0], "copy-bound");
}

/// Twenty kernels far apart, each with its counters, and perhaps not in a kernel trace.
fn counted(is_traced: bool) -> TempDir {
    let mut program = Program::new()
        .repeat(20, |it| it.kernel("k", 20).think(900))
        .without_calls();
    program.process.counters.push(Counter {
        name: "SQ_WAVES".into(),
        ..Counter::default()
    });
    let values = &[CounterValue {
        counter: CounterIndex(0),
        value: Some(64.0),
    }];
    let counters = program.dispatches().map(|&mut dispatch| {
        Event::Counters(Counters {
            dispatch,
            values,
            row: None,
        })
    });
    let counters: Vec<_> = counters.collect();
    program.events.retain(|_| is_traced);
    program.events.extend(counters);
    program.save()
}

#[test]
fn the_gaps_of_a_counter_run_are_not_judged() {
    let folder = counted(true);
    assert_has(
        &analyze(&folder, &[]).stdout,
        "Counters were collected in this run",
    );
    assert!(!rules(&folder).contains(&"unexplained-idle".to_owned()));
}

#[test]
fn a_file_with_counters_alone_has_no_trace() {
    let report = json(counted(false), &[]);
    assert_eq!(report["workloads"][0]["dispatches"], 20);
    assert_eq!(report["traces"].as_array().unwrap().len(), 0);
}

#[test]
fn a_busy_gpu_has_no_finding_but_its_kernel() {
    let program = Program::new().repeat(100, |it| it.kernel("k", 200));
    assert_eq!(rules(program.save()), ["kernel-bound"]);
}

#[test]
fn the_straggler_is_named_with_its_evidence() {
    let report = json(save(&job(1000, 0), Format::Json), &[]);
    let balance = &report["traces"][0]["balance"];
    assert_eq!(balance["straggler"], "rank 2");
    // 3 ms against a mean of 2.25 ms.
    assert_eq!(balance["imbalance_percent"].as_f64().unwrap().round(), 33.0);
    let mut findings = report["findings"].as_array().unwrap().iter();
    let finding = findings.find(|it| it["rule"] == "rank-imbalance").unwrap();
    assert_eq!(finding["process"], "rank 2");
    assert_eq!(finding["evidence"][0]["value"], 15e6);
    // Five collectives enclose four whole steps, and each would gain 1 ms.
    assert_eq!(finding["stake_ns"].as_f64().unwrap().round(), 4e6);
}

#[test]
fn separate_runs_in_one_folder_are_no_job() {
    let run = |number: u32| {
        let mut program = Program::new();
        program.process.pid += number;
        program
            .think(u64::from(number) * 1_000_000)
            .kernel("k", 100 + u64::from(number) * 900);
        program
    };
    let report = super::trace(save(&[run(0), run(1)], Format::Json), &["--run", "all"]);
    assert_eq!(report["processes"], 2);
    assert!(report["balance"].is_null());
}
