//! The command line and the `ROCPROF_*` variables.

use std::process::Command;

use rocprof_e2e::domains::{Lab, assert_says, has_tool, on_one};

/// The kinds of record that a program which makes all of them leaves under these settings.
fn domains(lab: &Lab, options: &str, variables: &[(&str, &str)]) -> String {
    let script =
        "\"$0\" calls && \"$1\" tables && \"$1\" scratch && \"$2\" signatures && \"$3\" basics";
    let mut command = lab.rocprofv3(&format!("{options} -d out -o %pid% -- sh -c"));
    command
        .arg(script)
        .args(lab.words("@work @runtime @hazards @markers"));
    lab.run(command.envs(variables.iter().copied())).succeeded();
    let traces = lab
        .files()
        .into_iter()
        .filter(|name| name.ends_with("_trace.csv"));
    let text: String = traces.map(|name| lab.read(&name)).collect();
    std::fs::remove_dir_all(lab.path("out")).unwrap();
    let kinds = "KERNEL MEMORY_COPY MEMORY_ALLOCATION SCRATCH MARKER RCCL HIP_RUNTIME HIP_COMPILER HSA_CORE HSA_AMD HSA_IMAGE HSA_FINALIZE";
    let found = kinds
        .split(' ')
        .filter(|kind| text.contains(&format!("\n\"{kind}")));
    found.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_tracing_switch_turns_on_its_domains_and_no_other() {
    const RUNTIME: &str = "KERNEL MEMORY_COPY MEMORY_ALLOCATION SCRATCH MARKER RCCL HIP_RUNTIME";
    const HSA: &str = "HSA_CORE HSA_AMD HSA_IMAGE HSA_FINALIZE";
    on_one(|lab| {
        for (options, expected) in [
            ("-r", RUNTIME),
            ("-s", &format!("{RUNTIME} HIP_COMPILER {HSA}")),
            ("--hip-trace", "HIP_RUNTIME HIP_COMPILER"),
            ("--hsa-trace", HSA),
            (
                "--kernel-trace --hsa-amd-trace --rccl-trace --hip-compiler-trace",
                "KERNEL RCCL HIP_COMPILER HSA_AMD",
            ),
            (
                "--memory-copy-trace --hsa-core-trace --marker-trace",
                "MEMORY_COPY MARKER HSA_CORE",
            ),
            (
                "--memory-allocation-trace --hsa-image-trace --hip-runtime-trace",
                "MEMORY_ALLOCATION HIP_RUNTIME HSA_IMAGE",
            ),
            (
                "--scratch-memory-trace --hsa-finalizer-trace",
                "SCRATCH HSA_FINALIZE",
            ),
            (
                "-s --hsa-trace=no --hsa-amd-trace 1 --runtime-trace OFF --kernel-trace=Yes",
                "KERNEL HIP_COMPILER HSA_AMD",
            ),
        ] {
            assert_eq!(domains(lab, options, &[]), expected, "{options}");
        }
    });
}

#[test]
fn variables_turn_on_domains_unless_the_command_line_says_otherwise() {
    let names = "KERNEL MEMORY_COPY MEMORY_ALLOCATION SCRATCH_MEMORY MARKER_API RCCL_API HIP_RUNTIME_API \
        HIP_COMPILER_API HSA_CORE_API HSA_AMD_EXT_API HSA_IMAGE_EXT_API HSA_FINALIZER_EXT_API";
    let names: Vec<_> = names
        .split(' ')
        .map(|name| format!("ROCPROF_{name}_TRACE"))
        .collect();
    let variables: Vec<_> = names.iter().map(|name| (name.as_str(), "1")).collect();
    on_one(|lab| {
        assert_eq!(
            domains(lab, "--kernel-trace=no", &variables),
            "MEMORY_COPY MEMORY_ALLOCATION SCRATCH MARKER RCCL HIP_RUNTIME HIP_COMPILER HSA_CORE HSA_AMD HSA_IMAGE HSA_FINALIZE"
        );
    });
}

#[test]
fn variables_name_the_output_and_shape_it() {
    on_one(|lab| {
        let mut command = lab.rocprofv3("--kernel-trace -- @work kernels");
        command.envs([
            ("ROCPROF_OUTPUT_PATH", "there"),
            ("ROCPROF_OUTPUT_FILE_NAME", "%env{WHO}%"),
            ("WHO", "my job"),
            ("ROCPROF_OUTPUT_FORMAT", "CSV, JSON"),
            ("ROCPROF_DEMANGLE_KERNELS", "0"),
            ("ROCPROF_KERNEL_FILTER_INCLUDE_REGEX", "second"),
            ("ROCPROF_KERNEL_FILTER_RANGE", "[1-2]"),
            ("ROCPROF_STATS", "on"),
        ]);
        lab.run(&mut command).succeeded();
        assert!(lab.path("there/my_job_results.json").exists());
        let stats = lab.read("there/my_job_kernel_stats.csv");
        assert!(
            stats
                .lines()
                .nth(1)
                .unwrap()
                .starts_with("\"_Z6second7BusyFor.kd\",2,"),
            "{stats}"
        );

        let run = lab.run(lab.rocprofv3("true").env("ROCPROF_KERNEL_TRACE", "perhaps"));
        assert_eq!(run.status.code(), Some(2));
        assert_says(&run, "ROCPROF_KERNEL_TRACE");
    });
}

#[test]
fn what_we_lack_is_refused_by_name_before_the_program_starts() {
    on_one(|lab| {
        for (options, cause) in [
            ("--pc-sampling-method sideways", "host_trap or stochastic"),
            ("--pc-sampling --pmc SQ_WAVES", "cannot be had with --pmc"),
            ("--att", "thread trace is not supported"),
            ("--att-target-cu=1", "thread trace is not supported"),
            ("--attach 1234", "and no program"),
            ("--attach-duration-msec 5", "--attach"),
            ("--standby", "does not go with --standby"),
            ("--hang-timeout 5s", "--flight-recorder"),
            ("--flight-recorder 10", "10s"),
            ("--rocshmem-trace", "is not supported"),
            ("--perfetto-backend system", "system is not supported"),
            ("--kernel-tr", "--kernel-trace"),
            ("--stats=maybe", "maybe"),
            ("-P 1:2", "DELAY:LENGTH:REPEAT"),
            ("-u years", "years"),
            ("--kernel-include-regex (", "--kernel-include-regex"),
            ("--kernel-iteration-range 5-3", "5-3"),
            ("--summary-groups NOTHING", "matches none of"),
            ("--summary-output-file x", "needs --summary"),
            ("-o %pdi%", "%pdi%"),
            ("--profile-mpi-ranks 0", "no MPI or Slurm variable"),
            ("--kernel-trace=no --stats", "nothing to trace"),
        ] {
            let run =
                lab.run(&mut lab.rocprofv3(&format!("--kernel-trace {options} -- touch ran")));
            assert_eq!(run.status.code(), Some(2), "{options}");
            assert_says(&run, cause);
            assert!(
                run.stderr.starts_with("rocprofv3: error: "),
                "{}",
                run.stderr
            );
            assert_eq!(lab.files(), [""; 0]);
        }
    });
}

#[test]
fn a_feature_that_we_lack_may_be_switched_off() {
    on_one(|lab| {
        for off in ["--rocshmem-trace=no", "--hipfile-trace false", "--att=0"] {
            lab.profile(&format!("--marker-trace {off} -- @markers basics"));
        }
    });
}

#[test]
fn options_that_only_amds_tool_needs_are_accepted_with_a_note() {
    on_one(|lab| {
        let perfetto = "--perfetto-backend inprocess --perfetto-buffer-size 1 \
            --perfetto-buffer-fill-policy discard --perfetto-shmem-size-hint 64";
        let others =
            "--disable-signal-handlers --sdk-version 1.0.0 --sdk-soversion 1 --rocm-root /opt/rocm";
        let (run, db) = lab.trace(&format!(
            "--marker-trace {perfetto} {others} -- @markers flood 2000"
        ));
        for note in [
            "no buffer to fill",
            "no handler is ever installed",
            "--sdk-version",
        ] {
            assert_says(&run, note);
        }
        assert_eq!(db.number("select count(*) from regions"), 2001);
    });
}

#[test]
fn summaries_go_where_they_are_sent_in_the_unit_asked_for() {
    on_one(|lab| {
        let tables = |text: &str| text.lines().filter(|line| line.contains("STDDEV")).count();
        let domains = "--kernel-trace --hip-runtime-trace";
        let run = lab.profile(&format!("{domains} -S -o a -- @work kernels"));
        assert_eq!(tables(&run.stderr), 1);
        assert_says(&run, "(nsec)");

        let run = lab.profile(&format!(
            "{domains} -D -u usec --summary-output-file stdout -o b -- @work kernels"
        ));
        assert_eq!((tables(&run.stdout), tables(&run.stderr)), (2, 0));
        let row = run
            .stdout
            .lines()
            .find(|line| line.contains("first(BusyFor)"))
            .unwrap();
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        assert_eq!(cells[2..4], ["KERNEL_DISPATCH", "5"]);
        assert!(
            (cells[4].parse::<f64>().unwrap() - 10.0).abs() < 0.5,
            "{row}"
        );

        lab.profile(&format!(
            "{domains} --summary-groups KERNEL.* --summary-output-file sums -o c -- @work kernels"
        ));
        let file = lab.read("c_sums.txt");
        assert!(
            file.contains("second(BusyFor)") && !file.contains("hipMalloc"),
            "{file}"
        );
    });
}

#[test]
fn agents_are_numbered_as_asked() {
    on_one(|lab| {
        let lab = Lab::with_gpus(lab.rocm, &["gfx90a", "gfx90a"]);
        for (how, agent) in [
            ("absolute", "Agent 2"),
            ("relative", "Agent 2"),
            ("type-relative", "GPU 1"),
        ] {
            let mut command =
                lab.rocprofv3(&format!("--kernel-trace -A {how} -o {how} -- @work calls"));
            lab.run(command.env("ROCR_VISIBLE_DEVICES", "1"))
                .succeeded();
            let trace = lab.read(&format!("{how}_kernel_trace.csv"));
            assert!(
                trace.contains(&format!("\"KERNEL_DISPATCH\",\"{agent}\"")),
                "{how}: {trace}"
            );
        }
    });
}

#[test]
fn preloads_come_after_ours_so_that_their_functions_are_traced() {
    on_one(|lab| {
        let run = lab.profile("--hip-trace --preload @callee.so -- printenv LD_PRELOAD");
        let names: Vec<_> = run
            .stdout
            .trim()
            .split(':')
            .filter_map(|path| path.rsplit('/').next())
            .collect();
        assert_eq!(
            names,
            [
                "librocprof_inject.so",
                "callee.so",
                "librocprof_virtual_gpu.so"
            ]
        );
    });
}

#[test]
fn a_preload_that_is_not_there_is_an_error() {
    on_one(|lab| {
        let run = lab.run(&mut lab.rocprofv3("--hip-trace --preload ./libasna.so -- touch ran"));
        assert_eq!((run.status.code(), lab.files()), (Some(1), vec![]));
        assert_says(&run, "libasna.so");
    });
}

#[test]
fn the_log_level_sets_how_much_is_said_and_the_settings_can_be_written() {
    on_one(|lab| {
        assert_eq!(
            lab.profile("--marker-trace --log-level error -- @markers misuse")
                .stderr,
            ""
        );
        let run = lab
            .profile("--marker-trace --log-level info --output-config -o job -- @markers basics");
        assert_says(&run, "exporting");
        let config: serde_json::Value = serde_json::from_str(&lab.read("job_config.json")).unwrap();
        assert_eq!(config["command"][1], "basics");
        assert!(lab.profile("-v").stdout.starts_with("rocprofv3 "));
    });
}

#[test]
fn a_kept_recording_can_be_exported_again_in_another_way() {
    on_one(|lab| {
        lab.profile("--kernel-trace --keep-recording -d out -o job -- @work kernels");
        lab.profile("--recover out -f rocpd -M --kernel-names second");
        let db = lab.database("out/job_results.db");
        assert_eq!(
            db.rows("select name, count(*) from kernels group by 1"),
            ["_Z6second7BusyFor.kd 5"]
        );
        assert!(
            lab.path("out/job_kernel_trace.csv").exists(),
            "{:?}",
            lab.files()
        );
    });
}

#[test]
fn recovery_removes_the_recording_and_nothing_beside_it() {
    on_one(|lab| {
        lab.profile("--marker-trace --keep-recording -d out -o job -- @markers basics");
        std::fs::create_dir(lab.path("copy")).unwrap();
        for file in lab
            .files()
            .iter()
            .filter(|file| file.contains(".rocprofv3"))
        {
            let name = file.rsplit('/').next().unwrap();
            std::fs::copy(lab.path(file), lab.path("copy").join(name)).unwrap();
        }
        lab.write("copy/notes.txt", "mine");
        lab.write("out/run.json", "mine");
        lab.profile("--recover copy -d copy -f rocpd --keep-recording=no");
        lab.profile("--recover out -f rocpd --keep-recording=no");
        let mut left = lab.files();
        left.retain(|file| !file.ends_with(".csv") && !file.starts_with("out/job_recording/"));
        assert_eq!(
            left,
            [
                "copy/job_results.db",
                "copy/notes.txt",
                "out/job_results.db",
                "out/run.json"
            ]
        );
    });
}

fn long_options(lab: &Lab) -> Vec<String> {
    let help = lab.profile("--help").stdout;
    let lines = help
        .lines()
        .filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    let name = |line: &str| {
        Some(
            line.split_once("--")?
                .1
                .split(['[', ' '])
                .next()?
                .to_owned(),
        )
    };
    let options: Vec<_> = lines.filter_map(name).collect();
    assert!(options.len() > 50, "{help}");
    options
}

#[test]
fn completions_and_the_manual_name_every_option_and_their_readers_accept_them() {
    on_one(|lab| {
        let options = long_options(lab);
        for (what, reader) in [
            ("bash", "bash -n"),
            ("zsh", "zsh -n"),
            ("fish", "fish -n"),
            ("man", "groff -man -Tutf8 -ww -z"),
        ] {
            let text = lab.profile(&format!("--generate {what}")).stdout;
            let plain = text.replace("\\-", "-");
            let missing: Vec<_> = options
                .iter()
                .filter(|option| !plain.contains(*option))
                .collect();
            assert!(missing.is_empty(), "{what}: {missing:?}");
            lab.write(what, text);
            let reader: Vec<_> = reader.split(' ').collect();
            if has_tool(reader[0]) {
                let run = lab.run(lab.command(reader[0]).args(&reader[1..]).arg(what));
                assert_eq!(run.succeeded().stderr, "");
            }
        }
        let complete = "source ./bash; COMP_WORDS=(rocprofv3 --kok); COMP_CWORD=1; _rocprofv3 rocprofv3 --kok rocprofv3; echo $COMPREPLY";
        let completed = Command::new("bash")
            .args(["-c", complete])
            .current_dir(lab.folder())
            .output();
        assert_eq!(completed.unwrap().stdout, b"--kokkos-trace\n");
    });
}
