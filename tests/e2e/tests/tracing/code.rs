//! The code that travels with a run, and the findings that point into it.

use std::fs;

use rocprof_e2e::domains::{Lab, assert_has, assert_says, members, on_each, on_release};
use rocprof_test_harness::{Rocm, product};
use serde_json::Value;

/// The rule, the kernel of `pairs.hip` that has the fault, and the one that does not.
const PAIRS: [(&str, &str, &str); 10] = [
    (
        "load-waited-at-once",
        "one_load_at_a_time",
        "loads_together",
    ),
    ("spills-in-loop", "spilling", "in_registers"),
    ("narrow-loads", "narrow", "wide"),
    ("fp64-in-fp32", "double_constant", "float_constant"),
    ("division", "dividing", "multiplying"),
    ("lds-stalls", "through_lds", "without_lds"),
    ("barrier-stalls", "through_lds", "without_lds"),
    ("matrix-waits-for-data", "starved_matrix", "fed_matrix"),
    ("uneven-loop", "diverging", "converging"),
    (
        "registers-over-a-wave",
        "few_registers_over",
        "few_registers",
    ),
];

fn finding<'a>(report: &'a Value, rule: &str, kernel: &str) -> Option<&'a Value> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["rule"] == rule && it["kernel"] == kernel)
}

#[test]
fn only_the_faulty_kernel_of_each_pair_has_the_finding_on_cdna_and_rdna() {
    on_release(Rocm::V7_2, |any| {
        for gpu in ["gfx942", "gfx1100", "gfx1201"] {
            let lab = Lab::with_gpus(any.rocm, &[gpu]);
            for (half, pairs) in PAIRS.chunks(5).enumerate() {
                let kernels =
                    Vec::from_iter(pairs.iter().flat_map(|pair| [pair.1, pair.2])).join(" ");
                lab.profile(&format!("--kernel-trace -d {half} -- @pairs {kernels}"));
                let report = lab.report(&format!("{half} -k {kernels}"));
                for &(rule, bad, good) in pairs {
                    assert_eq!(finding(&report, rule, good), None, "{gpu}");
                    let found =
                        finding(&report, rule, bad).unwrap_or_else(|| panic!("no {rule} on {gpu}"));
                    let message = found["message"].as_str().unwrap();
                    assert_has(message, "from the code alone");
                    if rule != "registers-over-a-wave" {
                        assert_has(message, &format!("// {rule}"));
                    }
                }
            }
        }
    });
}

#[test]
fn time_at_a_wait_is_charged_to_the_line_of_its_load() {
    on_release(Rocm::V7_2, |any| {
        for gpu in ["gfx942", "gfx1201"] {
            let plain = Lab::with_gpus(any.rocm, &[gpu]);
            plain.profile("--kernel-trace -d out -- @pairs one_load_at_a_time");
            let listing = plain.report("out")["traces"][0]["instructions"].take();
            let rows = listing.as_array().unwrap();
            let starts = |start: &'static str| {
                move |row: &Value| row["text"].as_str().unwrap().starts_with(start)
            };
            let load = rows.iter().position(starts("global_load")).unwrap();
            let waits =
                |row: &Value| starts("s_waitcnt vmcnt")(row) || starts("s_wait_loadcnt")(row);
            let wait = load + rows[load..].iter().position(waits).unwrap();
            // RDNA has only host-trap samples, which land after the wait.
            let landed = &rows[wait + usize::from(gpu == "gfx1201")];
            let offset = landed["address"].as_u64().unwrap() - rows[0]["address"].as_u64().unwrap();
            let scenario = format!(
                "[one_load]\nduration_ns 400000\nsample 0 count=10\nsample {offset} count=90 stall=WAITCNT\n"
            );
            let lab = Lab::with_gpus(any.rocm, &[gpu])
                .with_large_bar()
                .with_scenario(&scenario);
            lab.profile("--pc-sampling -d out -- @pairs one_load_at_a_time");
            let report = lab.report("out");
            assert_eq!(
                report["traces"][0]["instructions"][load]["charged_percent"], 90.0,
                "{gpu}"
            );
            let found = finding(&report, "load-waited-at-once", "one_load_at_a_time").unwrap();
            assert_has(
                found["message"].as_str().unwrap(),
                "// load-waited-at-once`. In all it is 90% of the kernel's time",
            );
        }
    });
}

#[test]
fn a_run_opens_with_its_source_where_there_is_no_disassembler() {
    on_each(|lab| {
        lab.profile("--kernel-trace -f csv json rocpd -d out -o job -- @pairs dividing");
        for path in ["out", "out/job_results.json", "out/job_results.db"] {
            let mut command = lab.command(product("rocprof-compute"));
            command
                .args(["analyze", "--source", path])
                .env("ROCPROF_COMGR_LIBRARY", "absent.so");
            let text = lab.run(command.env("COLUMNS", "160")).succeeded().stdout;
            assert_has(&text, "v_div_scale_f32");
            assert_has(&text, "x = 1 + x / n;");
        }
    });
}

#[test]
fn without_comgr_or_lines_all_else_works_and_the_message_says_what_is_missing() {
    on_release(Rocm::V7_2, |lab| {
        let mut command = lab.rocprofv3("--kernel-trace -d out -- @steps launch=3 sync");
        assert_says(
            &lab.run(command.env("ROCPROF_COMGR_LIBRARY", "absent.so"))
                .succeeded(),
            "were not disassembled",
        );
        assert_eq!(lab.report("out")["traces"][0]["figures"]["dispatches"], 3.0);
        // The code was kept, so a machine that has comgr can still list it.
        assert_has(
            &lab.analysis("out --source"),
            "Build with -gline-tables-only",
        );

        lab.profile("--kernel-trace --keep-code=no -f json -d bare -- @pairs dividing");
        assert_eq!(
            members(&lab.report("bare")["traces"][0]["instructions"], "text"),
            [""; 0]
        );
    });
}

#[test]
fn code_that_was_compiled_at_run_time_and_freed_is_kept() {
    on_release(Rocm::V7_2, |lab| {
        lab.profile("--kernel-trace -d out -- @job compile");
        assert_has(&lab.analysis("out --source -k jitted"), "0x1234567");
    });
}

#[test]
fn kernels_that_never_ran_are_not_kept_and_copies_are_kept_once() {
    on_release(Rocm::V7_2, |lab| {
        lab.profile("--kernel-trace -d out -- @job load @module-large.co 2");
        assert!(fs::metadata(lab.fixture("module-large.co")).unwrap().len() > 50 << 20);
        let kept = Vec::from_iter(
            lab.files()
                .into_iter()
                .filter(|name| name.ends_with(".code")),
        );
        let bytes: u64 = kept
            .iter()
            .map(|name| lab.path(name).metadata().unwrap().len())
            .sum();
        assert!(kept.len() == 2 && bytes < 200_000, "{bytes} in {kept:?}");
    });
}

#[test]
fn two_versions_of_a_kernel_are_lined_up_by_source_line() {
    on_release(Rocm::V7_2, |any| {
        let lab = Lab::with_gpus(any.rocm, &["gfx90a", "gfx1100"]);
        for (gpu, folder) in [("0", "a"), ("1", "b")] {
            let mut command =
                lab.rocprofv3(&format!("--kernel-trace -d {folder} -- @pairs dividing"));
            lab.run(command.env("ROCR_VISIBLE_DEVICES", gpu))
                .succeeded();
        }
        let lines =
            lab.report("a b --source")["traces"][1]["comparison"]["source_lines"].to_string();
        assert_has(&lines, "x = 1 + x / n;");
    });
}
