//! The critical path, what-if, and the gain of findings against the gain that was measured.

use std::fs;

use rocprof_formats::Format;
use rocprof_test_data::data;
use serde_json::Value;

use super::program::{COLLECTIVE, Program, save};
use super::{column, named, rules, trace, us};
use crate::support::{analyze, assert_has, assert_refused, attempt, json};

#[track_caller]
fn assert_within(found: f64, wanted: f64, error: f64) {
    assert!((found - wanted).abs() <= error, "{found} is not {wanted}");
}

#[test]
fn the_first_finding_names_the_fault_of_a_twin_and_predicts_its_step() {
    let Some(folder) = data("twins") else {
        return;
    };
    let times = fs::read_to_string(folder.join("times.tsv")).unwrap();
    let mut faults = 0;
    for line in times.lines().skip(1) {
        let cells = Vec::from_iter(line.split('\t'));
        let (name, rule) = (cells[0], cells[1]);
        let [before, after] = [2, 3].map(|at| cells[at].parse::<f64>().unwrap());
        if name == "hidden-kernel" {
            continue;
        }
        let first = json(folder.join(name).join("before.json.gz"), &[])["findings"][0].take();
        assert_eq!(first["rule"], rule, "{name}");
        assert_within(us(&first["predicted_step_ns"]), after, before / 10.0);
        let remains = rules(folder.join(name).join("after.json.gz")).contains(&rule.to_owned());
        assert!(!remains, "{name}");
        faults += 1;
    }
    assert!(faults >= 9);
}

#[test]
fn a_kernel_that_the_host_hides_gains_nothing() {
    let Some(file) = data("twins/hidden-kernel/before.json.gz") else {
        return;
    };
    assert_eq!(rules(&file), ["host-bound"]);
    let report = trace(&file, &["--what-if", "kernel:nvjet=0.5"]);
    let step = us(&report["steps"]["median_ns"]);
    assert_within(
        us(&report["what_if"]["predicted_step_ns"]),
        step,
        step / 100.0,
    );
    assert_eq!(
        column(&report["critical_path"]["causes"], "name")[0],
        "host"
    );
}

#[test]
fn a_replay_without_a_change_gives_the_recorded_step() {
    for name in ["gpt2-training", "copy-overlap", "item-sync", "launch-bound"] {
        let Some(file) = data(&format!("twins/{name}/before.json.gz")) else {
            return;
        };
        let report = trace(&file, &["--what-if", "kernel:.=1"]);
        let step = us(&report["steps"]["median_ns"]);
        assert_within(
            us(&report["what_if"]["predicted_step_ns"]),
            step,
            step / 50.0,
        );
    }
}

#[test]
fn a_trace_that_begins_behind_queued_work_is_replayed() {
    for (file, kernel, total) in [
        (
            "pytorch/vllm-graph/trace.json.gz",
            "matmul_ogs",
            3760.0 + 3270.0,
        ),
        (
            "cases/real/tracelens/sglang_decode.json.gz",
            "MT256x32x64",
            2420.0,
        ),
    ] {
        let Some(file) = data(file) else { return };
        // The GPU is far behind the host, so the run gains what the kernels lose.
        let report = trace(&file, &["--what-if", &format!("kernel:{kernel}=0.5")]);
        let gain = us(&report["what_if"]["before_ns"]) - us(&report["what_if"]["after_ns"]);
        assert_within(gain, total / 2.0, total / 20.0);
    }
}

#[test]
fn the_late_rank_is_named() {
    let Some(folder) = data("pytorch/resnet-4-ranks") else {
        return;
    };
    assert!(rules(&folder)[..3].contains(&"late-rank".to_owned()));
    assert_has(&analyze(&folder, &[]).stdout, "The straggler, rank 3");
}

/// Two streams that a third kernel joins, so that the longer one sets the pace.
fn fork_and_join(long: u64, short: u64, host: u64) -> Program {
    Program::new().repeat(20, |it| {
        it.think(host).on(1).kernel("long", long);
        it.on(2).kernel("short", short).wait_for(1);
        it.kernel("join", 500).synchronise()
    })
}

#[test]
fn what_if_agrees_with_the_changed_program() {
    let before = fork_and_join(4000, 3000, 1200).save();
    for (changes, changed) in [
        (&["kernel:long=0.5"][..], fork_and_join(2000, 3000, 1200)),
        (&["kernel:short=0.1"], fork_and_join(4000, 300, 1200)),
        (&["kernel:short=2"], fork_and_join(4000, 6000, 1200)),
        (&["host=0.5"], fork_and_join(4000, 3000, 600)),
        (
            &["kernel:long=0.5", "kernel:short=0.5"],
            fork_and_join(2000, 1500, 1200),
        ),
    ] {
        let arguments = Vec::from_iter(changes.iter().flat_map(|&change| ["--what-if", change]));
        let predicted = us(&trace(&before, &arguments)["what_if"]["predicted_step_ns"]);
        let real = us(&trace(changed.save(), &[])["steps"]["median_ns"]);
        assert_within(predicted, real, real / 50.0);
    }
}

#[test]
fn without_calls_short_gaps_keep_their_length() {
    let before = fork_and_join(4000, 1000, 200).without_calls().save();
    let report = trace(&before, &["--what-if", "kernel:long=0.5"]);
    let real = us(&trace(fork_and_join(2000, 1000, 200).save(), &[])["steps"]["median_ns"]);
    assert_within(
        us(&report["what_if"]["predicted_step_ns"]),
        real,
        real / 50.0,
    );
    assert_eq!(
        column(&report["critical_path"]["causes"], "name"),
        ["kernels", "unknown"]
    );
    assert_has(
        &analyze(&before, &["--what-if", "kernel:long=0.5"]).stdout,
        "If the host keeps up, the step",
    );
    let first = json(&before, &[])["findings"][0].take();
    assert_within(us(&first["predicted_step_ns"]), real, real / 50.0);
    assert_has(first["assumption"].as_str().unwrap(), "the host keeps up");
}

#[test]
fn without_calls_long_gaps_leave_the_gain_unknown() {
    // One host waits for each kernel and the other does not, and their kernels run at the same times.
    let waiting = Program::new().repeat(20, |it| it.think(2000).kernel("k", 2000).synchronise());
    let pacing = Program::new().repeat(20, |it| it.think(4000).kernel("k", 2000));
    for program in [waiting, pacing] {
        let (folder, change) = (
            program.without_calls().save(),
            ["--what-if", "kernel:k=0.5"],
        );
        let report = trace(&folder, &change);
        assert!(report["what_if"]["predicted_step_ns"].is_null());
        assert!(report["critical_path"].is_null());
        assert_has(&analyze(&folder, &change).stdout, "Nothing is predicted");
    }
}

#[test]
fn the_gain_of_a_finding_about_set_up_is_that_of_its_prediction() {
    let mut program = Program::new();
    program
        .call("hipModuleLoad", 90_000)
        .kernel("first", 100)
        .call("hipModuleLoad", 10_000);
    let folder = program.repeat(20, |it| it.kernel("k", 100)).save();
    let first = json(&folder, &[])["findings"][0].take();
    assert_eq!(first["rule"], "slow-calls");
    assert_within(us(&first["stake_ns"]), 100_000.0, 500.0);
}

#[test]
fn the_path_moves_to_what_limits_the_step_next() {
    let folder = fork_and_join(4000, 3000, 1200).save();
    let report = trace(&folder, &["--what-if", "kernel:long=0.5"]);
    // The last step may end in any kernel, which is then on the path once.
    let kernels = |path: &Value| {
        let mut names = column(&path["kernels"], "name");
        names.retain(|name| named(&path["kernels"], name)["percent"].as_f64() > Some(5.0));
        names
    };
    assert_eq!(kernels(&report["critical_path"]), ["long", "join"]);
    assert_eq!(
        kernels(&report["what_if"]["critical_path"]),
        ["short", "join"]
    );
    let long = named(&report["critical_path"]["kernels"], "long");
    assert_within(us(&long["time_ns"]), 4000.0, 1.0);
}

#[test]
fn a_bad_change_is_refused_with_its_cause() {
    let folder = fork_and_join(4000, 3000, 1200).save();
    for (change, code, cause) in [
        ("kernel:lonng=0.5", 1, "the nearest are long"),
        ("copy:.=0.5", 1, "nothing of that kind"),
        ("kernel:long", 2, "KIND:REGEX=FACTOR"),
        ("kernel:long=-1", 2, "from 0 to"),
        ("kernal:long=1", 2, "none of kernel"),
    ] {
        assert_refused(&attempt(&folder, &["--what-if", change]), code, cause);
    }
}

#[test]
fn a_kernel_waits_for_every_stream_that_it_joins() {
    let program = |longest: u64| {
        let steps = Program::new().repeat(20, |it| {
            it.on(1)
                .kernel("longest", longest)
                .on(2)
                .kernel("next", 3000);
            it.on(3)
                .wait_for(1)
                .wait_for(2)
                .kernel("join", 500)
                .synchronise()
        });
        steps.save()
    };
    let predicted = trace(program(4000), &["--what-if", "kernel:longest=0.25"]);
    let real = us(&trace(program(1000), &[])["steps"]["median_ns"]);
    assert_within(
        us(&predicted["what_if"]["predicted_step_ns"]),
        real,
        real / 50.0,
    );
}

/// Three ranks that compute and then exchange, where the last one's host pauses first.
fn job(pause: u64, compute: [u64; 3]) -> tempfile::TempDir {
    let rank = |rank: u32| {
        let ready = |rank: usize| compute[rank] + if rank == 2 { pause } else { 0 };
        let (own, last) = (ready(rank as usize), (0..3).map(ready).max().unwrap());
        // Each host has a clock of its own.
        let mut program = Program::of_rank(rank);
        program.think(u64::from(rank) * 777_777);
        program.repeat(20, |it| {
            it.think(10 + own - compute[rank as usize])
                .kernel("compute", compute[rank as usize]);
            it.kernel(COLLECTIVE, 500 + last - own).synchronise()
        })
    };
    save(&[0, 1, 2].map(rank), Format::Json)
}

#[test]
fn a_change_on_one_rank_reaches_the_others_through_their_collectives() {
    let step = |folder| us(&trace(&folder, &[])["steps"]["median_ns"]);
    let late = job(3000, [2000; 3]);
    let first = json(&late, &[])["findings"][0].take();
    let even = step(job(0, [2000; 3]));
    assert_within(us(&first["predicted_step_ns"]), even, even / 50.0);
    let report = trace(&late, &["--what-if", "collective:.=0"]);
    // Only the transfer goes, and not the wait for the late rank.
    assert_within(
        us(&report["what_if"]["predicted_step_ns"]),
        step(late) - 500.0,
        50.0,
    );

    let first = json(job(0, [2000, 5000, 2000]), &[])["findings"][0].take();
    assert_eq!(first["rule"], "rank-imbalance");
    assert_within(us(&first["predicted_step_ns"]), even, even / 50.0);
}

#[test]
fn edges_that_the_trace_lacks_are_marked_as_inferred() {
    let folder = fork_and_join(4000, 3000, 1200).save();
    let edges = trace(&folder, &[])["critical_path"]["edges"].take();
    for edge in edges.as_array().unwrap() {
        let inferred = if edge["kind"] == "event" {
            edge["count"].clone()
        } else {
            0.into()
        };
        assert_eq!(edge["inferred"], inferred);
    }
    assert_has(&analyze(&folder, &[]).stdout, "edges inferred");
}

#[test]
fn perfetto_gets_the_path_as_a_track_and_the_trace_stays_the_same() {
    let (folder, out) = (
        fork_and_join(4000, 3000, 1200).save(),
        tempfile::tempdir().unwrap(),
    );
    let file = out.path().join("path.pftrace");
    analyze(&folder, &["--perfetto", file.to_str().unwrap()]);
    assert_eq!(trace(&file, &[])["figures"], trace(&folder, &[])["figures"]);
    let on_path = "SELECT s.name, COUNT(*) FROM slice s JOIN track t ON t.id = s.track_id \
        WHERE t.name = 'CRITICAL PATH' AND s.name NOT LIKE 'hip%' GROUP BY 1 ORDER BY 1";
    if let Some(engine) = rocprof_test_data::perfetto::Engine::find() {
        assert_eq!(
            engine.query(&file, on_path),
            [["join", "20"], ["long", "20"]]
        );
    }
}
