//! What a busy machine cannot disturb. How good the predictions are is for the benchmark.

use std::fs;

use serde_json::Value;

use super::programs::source;
use super::support::Lab;

/// Its name, its samples, and how many experiments each speed-up had.
type Candidate = (String, u64, Vec<(u64, usize)>);

fn candidates(line: &str) -> Vec<Candidate> {
    let lab = Lab::new();
    let run = lab
        .run(&line.replacen(" -- ", " -o out/race -- ", 1))
        .succeeded();
    assert!(run.stderr.contains(&lab.output("race.txt")));
    assert!(fs::read_dir(lab.path("live")).unwrap().next().is_none());
    let report: Value = serde_json::from_str(&lab.output("race.json")).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let tried = |prediction: &Value| {
        (
            prediction["speedup_percent"].as_u64().unwrap(),
            list(&prediction["experiments"]).len(),
        )
    };
    let mut all: Vec<_> = list(&report["candidates"])
        .iter()
        .map(|candidate| {
            let name = candidate["name"].as_str().unwrap().to_owned();
            (
                name,
                candidate["samples"].as_u64().unwrap(),
                list(&candidate["predictions"]).iter().map(tried).collect(),
            )
        })
        .collect();
    all.sort();
    all
}

#[test]
fn whole_runs_try_each_speedup_on_each_busy_function() {
    for backend in ["auto", "timer"] {
        let found = candidates(&format!(
            "causal -b {backend} -s 0,20-60:40 --top 2 -- @race 1 90000000 40000000"
        ));
        let [(quick, few, tried), (slow, many, _)] = &found[..] else {
            panic!("{found:?}")
        };
        assert_eq!(
            (quick.as_str(), slow.as_str(), &tried[..]),
            ("quick", "slow", &[(20, 1), (60, 1)][..])
        );
        assert!(many > few);
    }
}

/// With all of its time taken away, the other thread has to be held up for as long as it runs.
#[test]
fn a_speedup_holds_up_the_other_threads() {
    let lab = Lab::new();
    let run = lab
        .run("causal -F ^slow$ -s 100 -- @race 1 60000000 60000000")
        .succeeded();
    let (alone, together) = (
        run.numbers("slow_cpu_ns")[2] + run.numbers("quick_cpu_ns")[2],
        run.numbers("elapsed_ns")[2],
    );
    assert!(together as f64 > 0.7 * alone as f64, "{together} {alone}");
}

#[test]
fn a_thread_that_is_polled_for_is_not_held_up_for_ever() {
    let lab = Lab::new();
    let run = lab
        .run("causal -F ^polls$ -s 100 -- @race 1 0 20000000 polling")
        .succeeded();
    // The first run is undisturbed, and the third is the experiment.
    let (working, polling) = (
        run.numbers("quick_cpu_ns")[0],
        run.numbers("slow_cpu_ns")[2],
    );
    assert!(polling < 300 * working, "{polling} {working}");
}

#[test]
fn progress_allows_many_experiments_in_one_run() {
    let found =
        candidates("causal -p ^finish_round$ -s 50 -FE quick main -- @race 250 8000000 1000");
    let [(name, _, tried)] = &found[..] else {
        panic!("{found:?}")
    };
    assert!(name == "slow" && tried[0].1 >= 2, "{found:?}");
}

#[test]
fn lines_are_candidates_and_get_the_time_of_the_libraries_that_they_call() {
    let text = fs::read_to_string(source("race.cpp")).unwrap();
    let line = text
        .lines()
        .position(|line| line.contains("std::memset"))
        .unwrap()
        + 1;
    let found = candidates("causal -m line -s 50 --top 1 -- @race 1 30000000 1000 in-libc");
    assert!(
        found[0].0.ends_with(&format!("race.cpp:{line}")),
        "{found:?}"
    );
}

#[test]
fn a_series_with_no_result_says_why() {
    for (line, status, message) in [
        (
            "causal -m line -- @race-bare 1 1000 1000",
            1,
            "compile with -g",
        ),
        (
            "causal -p no_such_function -- @race 1 1000 1000",
            1,
            "--progress matches no function",
        ),
        (
            "causal -p ^clears$ -- @race 1 1000 1000",
            1,
            "was never called",
        ),
        (
            "causal -p ^finish_round$ -- @race 1 1000 1000",
            1,
            "no experiment was completed",
        ),
        ("causal -- ls no-such-file", 2, "the program failed"),
    ] {
        let run = Lab::new().run(line);
        assert_eq!(run.status.code(), Some(status), "{line}");
        assert!(run.stderr.contains(message), "{line}");
    }
}
