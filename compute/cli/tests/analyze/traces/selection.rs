//! Windows and filters.

use std::fs;

use rocprof_formats::Format;
use tempfile::TempDir;

use super::program::{Program, save};
use super::{column, trace, us};
use crate::support::{analyze, assert_has, assert_refused, attempt};

/// Two ranks that each set up for 10 ms and then take four steps. Rank 1 uses GPU 2.
fn job() -> TempDir {
    let rank = |rank| {
        let mut program = Program::of_rank(rank);
        program.gpu += rank;
        program
            .copy("hipMemcpy", 1 << 20, 100, true)
            .kernel("init", 100)
            .now = 10_000;
        program.repeat(4, |it| {
            it.range("step", |it| it.kernel("gemm", 400).kernel("relu", 100))
        })
    };
    save(&[rank(0), rank(1)], Format::Json)
}

#[test]
fn a_window_leaves_out_the_set_up() {
    let job = job();
    assert!(trace(&job, &[])["figures"]["gpu_busy"].as_f64().unwrap() < 20.0);
    for window in [
        ["--start", "10ms"],
        ["--start", "83.3%"],
        ["--range", "step"],
    ] {
        let report = trace(&job, &window);
        assert_eq!(
            column(&report["kernels"], "name"),
            ["gemm", "relu"],
            "{window:?}"
        );
        assert_eq!(report["figures"]["dispatches"], 16.0);
        assert_eq!(column(&report["apis"], "name"), ["hipLaunchKernel"]);
        assert!(report["figures"]["gpu_busy"].as_f64().unwrap() > 99.0);
    }
    assert_eq!(
        column(&trace(&job, &["--end", "5ms"])["kernels"], "name"),
        ["init"]
    );
}

#[test]
fn the_end_of_the_set_up_is_suggested() {
    let job = job();
    assert_has(&analyze(&job, &[]).stdout, "--start 10.004ms");
    assert!(
        !analyze(&job, &["--start", "10.004ms"])
            .stdout
            .contains("set-up")
    );
}

#[test]
fn a_kernel_filter_narrows_calls_and_ranges_too() {
    let report = trace(job(), &["-k", "rel*"]);
    assert_eq!(column(&report["kernels"], "name"), ["relu"]);
    assert_eq!(report["kernels"][0]["rank"], 1);
    assert_eq!(report["apis"][0]["calls"], 8);
    assert_eq!(us(&report["ranges"][0]["gpu_ns"]), 800.0);
    assert_eq!(report["copies"].as_array().unwrap().len(), 0);
    // The other kernels still keep the GPU busy.
    assert_eq!(report["figures"]["gpu_busy"], 100.0);
}

#[test]
fn processes_gpus_and_dispatches_can_be_picked() {
    let job = job();
    for filter in [["--rank", "1"], ["--pid", "101"], ["--gpu-id", "2"]] {
        let report = trace(&job, &filter);
        assert_eq!(column(&report["gpus"], "process"), ["rank 1"], "{filter:?}");
        assert_eq!(report["figures"]["dispatches"], 9.0);
    }
    assert_eq!(trace(&job, &["-d", "2:4"])["figures"]["dispatches"], 6.0);
}

#[test]
fn asking_for_what_is_not_there_says_what_is() {
    let job = job();
    let cases: [(&[&str], i32, &str); 11] = [
        (&["--rank", "7"], 1, "nothing of rank 7; it has 0, 1"),
        (&["--gpu-id", "0"], 1, "nothing of GPU 0; it has 1, 2"),
        (
            &["--range", "stop"],
            1,
            "no range is named \"stop\"; it has \"step\"",
        ),
        (&["-k", "conv"], 1, "no kernel matches"),
        (&["-d", "99"], 1, "no such dispatch"),
        (&["--start", "2s"], 1, "the window is empty"),
        (&["--start", "12"], 2, "a time with its unit"),
        (&["-b", "2"], 1, "--block is for hardware counters"),
        (
            &["--plot", "roof.svg"],
            1,
            "--plot is for hardware counters",
        ),
        (
            &["--format", "tsv"],
            1,
            "--format tsv is for hardware counters",
        ),
        (&["--start", "1ms", "-b", "2"], 2, "one at a time"),
    ];
    for (arguments, code, words) in cases {
        assert_refused(&attempt(&job, arguments), code, words);
    }
}

#[test]
fn a_trace_is_not_written_over() {
    let job = job();
    let file = job.path().join("100_results.json");
    let before = fs::read(&file).unwrap();
    assert_refused(
        &attempt(&job, &["-o", file.to_str().unwrap()]),
        1,
        "is an input",
    );
    assert_eq!(fs::read(&file).unwrap(), before);
}

#[test]
fn samples_follow_their_kernel_to_instructions_and_lines() {
    let mut program = Program::new();
    program.kernel("first", 100).kernel("second", 100);
    let folder = save(&[program], Format::Csv);
    let header = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id,\
                  Wave_Issued_Instruction,Instruction_Type,Stall_Reason,Wave_Count\n";
    let row = |dispatch, instruction, line, issued| {
        format!(
            "5000050000,255,{dispatch},{instruction},/src/app.hip:{line},1,{issued},VALU,WAITCNT,4\n"
        )
    };
    let rows = row(1, "s_waitcnt", 7, 0).repeat(3)
        + &row(1, "v_add", 7, 1)
        + &row(2, "v_mul", 9, 1).repeat(2);
    fs::write(
        folder.path().join("100_pc_sampling_stochastic.csv"),
        header.to_owned() + &rows,
    )
    .unwrap();
    let samples = &trace(&folder, &[])["pc_samples"];
    assert_eq!(
        column(&samples["instructions"], "text"),
        ["s_waitcnt", "v_mul", "v_add"]
    );
    let line = &samples["lines"][0];
    assert_eq!(line["text"], "/src/app.hip:7");
    assert_eq!(line["kernel"], "first");
    assert_eq!(line["mean_active_lanes"], 8.0);
    assert_eq!(line["stall"]["percent"], 75.0);
    assert_eq!(trace(&folder, &["-k", "second"])["pc_samples"]["count"], 2);
    assert_has(&analyze(&folder, &[]).stdout, "memory 75% app.hip:7");
}
