//! PC samples, through the real runtime, against what the virtual GPU planted.

use rocprof_e2e::domains::{Lab, assert_has, assert_says, members, on_release};
use rocprof_test_harness::{Rocm, product};

/// Both kernels begin with an instruction of eight bytes.
const PLANTED: &str = "[dividing]\nduration_ns 400000\n\
    sample 0 count=30 exec=ff stall=WAITCNT\nsample 8 count=10 issued=SCALAR\n\
    [wide]\nduration_ns 400000\nsample 8 count=5 stall=BARRIER_WAIT\n";

fn lab(rocm: Rocm, gpu: &str) -> Lab {
    Lab::with_gpus(rocm, &[gpu]).with_scenario(PLANTED)
}

/// Each sampled instruction: its kernel, its offset in it, and these members.
fn sampled(lab: &Lab, path: &str, names: &str) -> Vec<String> {
    let rows = lab.report(path)["traces"][0]["instructions"].take();
    let (all, mut found) = (rows.as_array().unwrap(), Vec::new());
    for (row, rest) in all
        .iter()
        .zip(members(&rows, names))
        .filter(|(row, _)| row["samples"].as_u64() > Some(0))
    {
        let first = all
            .iter()
            .find(|other| other["kernel"] == row["kernel"])
            .unwrap();
        let offset = row["address"].as_u64().unwrap() - first["address"].as_u64().unwrap();
        found.push(format!(
            "{} {offset} {rest}",
            row["kernel"].as_str().unwrap()
        ));
    }
    found
}

#[test]
fn host_trap_samples_are_those_that_were_planted_in_every_format() {
    for rocm in [Rocm::V7_2, Rocm::V6_3_3]
        .into_iter()
        .filter(|rocm| rocm.is_installed_or_skip())
    {
        let lab = lab(rocm, "gfx90a");
        let run =
            lab.profile("--pc-sampling -f csv json rocpd -d out -o job -- @pairs dividing wide");
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        for path in ["out", "out/job_results.json", "out/job_results.db"] {
            assert_eq!(
                sampled(&lab, path, "samples mean_active_lanes"),
                ["dividing 0 120 8.0", "dividing 8 40 64.0", "wide 8 20 64.0"],
                "{path}"
            );
        }
        let csv = lab.read("out/job_pc_sampling_host_trap.csv");
        let (header, rows) = csv.split_once('\n').unwrap();
        assert_eq!(
            header,
            r#""Sample_Timestamp","Exec_Mask","Dispatch_Id","Instruction","Instruction_Comment","Correlation_Id""#
        );
        for (dispatch, count) in (1..).zip([40, 40, 40, 40, 5, 5, 5, 5]) {
            let own = rows
                .lines()
                .filter(|row| row.split(',').nth(2) == Some(&dispatch.to_string()));
            assert_eq!(own.count(), count, "dispatch {dispatch}");
        }
        assert_has(rows, "\"s_load_dword");
    }
}

#[test]
fn the_best_method_is_the_default_and_says_why_waves_wait() {
    on_release(Rocm::V7_2, |any| {
        let lab = lab(any.rocm, "gfx942");
        lab.profile("--pc-sampling -d best -o job -- @pairs dividing wide");
        assert_has(
            &lab.read("best/job_pc_sampling_stochastic.csv"),
            "NOT_ISSUED_REASON_BARRIER_WAIT",
        );
        assert_eq!(
            sampled(&lab, "best", "samples stall_reason")
                .join(", ")
                .replace("ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_", ""),
            "dividing 0 120 WAITCNT, dividing 8 40 null, wide 8 20 BARRIER_WAIT"
        );
        let amds = "--pc-sampling-beta-enabled --pc-sampling-method host_trap --pc-sampling-unit time --pc-sampling-interval 1";
        lab.profile(&format!("{amds} -o trap -- @pairs wide"));
        assert_eq!(
            lab.read("trap_pc_sampling_host_trap.csv").lines().count(),
            21
        );
    });
}

#[test]
fn samples_that_were_delivered_survive_a_kill_and_lost_ones_are_counted() {
    on_release(Rocm::V7_2, |any| {
        let lab = Lab::new(any.rocm).with_scenario("[busy]\nsample 0 count=25\n");
        let (mut job, pid) = lab.start("--pc-sampling -d out -- @job idle");
        std::thread::sleep(std::time::Duration::from_millis(1500));
        rocprof_test_harness::send_signal(pid, libc::SIGKILL);
        job.finish();
        assert_eq!(
            lab.report("out")["traces"][0]["pc_samples"]["count"],
            50 * 25
        );

        let lab = Lab::new(any.rocm).with_scenario("[busy]\nsample 0 count=400000\n");
        let run = lab.profile("--pc-sampling -d out -- @steps launch=1,1000 sync");
        assert_says(&run, "PC samples were lost");
        assert!(
            lab.report("out")["traces"][0]["pc_samples"]["count"]
                .as_u64()
                .unwrap()
                < 400_000
        );
    });
}

#[test]
fn a_gpu_that_cannot_be_sampled_is_an_error_before_the_launch() {
    on_release(Rocm::V7_2, |any| {
        for (gpu, driver, options, words) in [
            ("gfx1030", "free", "", "GPU 0 (gfx1030) cannot be sampled"),
            ("gfx1201", "free", "", "Resizable BAR"),
            ("gfx90a", "none", "", "driver"),
            ("gfx90a", "debugged", "", "debugg"),
            ("gfx90a", "busy", "", "another process"),
            (
                "gfx90a",
                "free",
                "--pc-sampling-method stochastic",
                "it offers only host_trap",
            ),
            ("gfx942", "free", "--pc-sampling-interval 1000", "power"),
        ] {
            let lab = lab(any.rocm, gpu).with_driver(&format!("pc_sampling {driver}"));
            let run = lab.run(&mut lab.rocprofv3(&format!("--pc-sampling {options} -- touch ran")));
            assert_eq!(
                (run.status.success(), lab.files()),
                (false, vec![]),
                "{gpu} {driver}"
            );
            assert_says(&run, words);
        }
    });
}

#[test]
fn a_radeon_with_a_large_bar_is_sampled() {
    on_release(Rocm::V7_2, |any| {
        let lab = lab(any.rocm, "gfx1201").with_large_bar();
        lab.profile("--pc-sampling -d out -o job -- @pairs dividing");
        let csv = lab.read("out/job_pc_sampling_host_trap.csv");
        assert_eq!(csv.lines().skip(1).count(), 160);
        assert_has(&csv, "\"s_");
    });
}

#[test]
fn avail_and_the_doctor_say_what_is_offered() {
    on_release(Rocm::V7_2, |any| {
        let lab = Lab::with_gpus(any.rocm, &["gfx942", "gfx1030"]);
        let listed = lab
            .run(
                lab.command(product("rocprofv3-avail"))
                    .args(["list", "--pc-sampling"]),
            )
            .succeeded();
        for words in [
            "GPU 0 (gfx942): stochastic",
            "GPU 0 (gfx942): host_trap",
            "GPU 1 (gfx1030): not offered",
        ] {
            assert_has(&listed.stdout, words);
        }
        assert_has(
            &lab.run(&mut lab.rocprofv3("--doctor")).stdout,
            "stochastic",
        );
    });
}

#[test]
fn profile_adds_a_pass_of_samples() {
    on_release(Rocm::V7_2, |any| {
        let lab = lab(any.rocm, "gfx90a");
        let line = lab.words("profile -p load -b 7.1 --no-roof --pc-sampling -- @pairs wide");
        lab.run(lab.command(product("rocprof-compute")).args(line))
            .succeeded();
        assert_eq!(sampled(&lab, "load", "samples"), ["wide 8 20"]);
        assert_eq!(lab.report("load")["workloads"][0]["dispatches"], 4);
    });
}
