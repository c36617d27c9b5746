//! Job files, as `-i` takes them.

use rocprof_e2e::domains::{Lab, assert_says, on_one};

const YAML: &str = "\
# Two runs.
jobs:
  - kernel_trace: true
    kernel_include_regex: first
    kernel_iteration_range: \"[1-2],[4]\"
    truncate_kernels: yes
  - hip_runtime_trace: true
    output_format: [csv, json]
";

const JSON: &str = r#"{"jobs": [
    {"kernel_trace": true, "kernel_include_regex": "first", "kernel_iteration_range": "[1-2],[4]", "truncate_kernels": true},
    {"hip_runtime_trace": true, "output_format": ["csv", "json"]}
]}"#;

fn assert_both_jobs_run(name: &str, text: &str) {
    on_one(|lab| {
        lab.write(name, text);
        let run = lab.profile(&format!("-i {name} -d out -o job -- @work kernels"));
        assert_eq!(run.numbers("pid").len(), 2);
        let mut files = lab.files();
        files.retain(|file| file.starts_with("out/") && !file.ends_with("_info.csv"));
        files.retain(|file| !file.contains("_recording/"));
        let expected = [
            "pass_1/job_kernel_trace.csv",
            "pass_2/job_hip_api_trace.csv",
            "pass_2/job_results.json",
        ];
        assert_eq!(files, expected.map(|file| format!("out/{file}")));
        let trace = lab.read(&files[0]);
        assert_eq!(
            (trace.lines().count(), trace.matches("\"first\"").count()),
            (4, 3)
        );
    });
}

#[test]
fn each_job_of_a_yaml_file_is_a_run_with_its_own_folder() {
    assert_both_jobs_run("jobs.yaml", YAML);
}

#[test]
fn so_is_each_of_a_json_file_as_windows_saves_it() {
    assert_both_jobs_run(
        "jobs.json",
        &format!("\u{feff}{}", JSON.replace('\n', "\r\n")),
    );
}

#[test]
fn a_text_file_filters_kernels() {
    on_one(|lab| {
        lab.write("input.txt", "# Only one.\nkernel: second\n");
        let (_, db) = lab.trace("--kernel-trace -i input.txt -- @work kernels");
        assert_eq!(
            db.rows("select name, count(*) from kernels group by 1"),
            ["second(BusyFor) 5"]
        );
    });
}

#[track_caller]
fn assert_refused(lab: &Lab, text: &str, causes: &[&str]) {
    lab.write("jobs.yaml", text);
    let run = lab.run(&mut lab.rocprofv3("-i jobs.yaml -o job -- touch ran"));
    assert!(!run.status.success() && !lab.path("ran").exists(), "{text}");
    for cause in ["jobs.yaml"].iter().chain(causes) {
        assert_says(&run, cause);
    }
}

#[test]
fn a_mistake_in_any_job_is_named_before_the_first_runs() {
    on_one(|lab| {
        for (second, cause) in [
            ("kernel_trase: true", "`kernel_trase` is not an option"),
            ("output_format: xml", "xml"),
            ("output_file: other", "different values"),
            ("att_target_cu: 1", "thread trace is not supported"),
            ("doctor: true", "not an option that a job can set"),
        ] {
            let text =
                format!("jobs:\n  - kernel_trace: true\n  - hip_trace: true\n    {second}\n");
            assert_refused(lab, &text, &["job 2", cause]);
        }
        assert_refused(lab, "jobs:\n  - [a\n", &["line"]);
        assert_refused(lab, "", &["no jobs"]);
        assert_refused(lab, &format!("jobs: {}", "[".repeat(5000)), &["line 1"]);
    });
}

#[test]
fn a_run_that_fails_is_the_last() {
    on_one(|lab| {
        lab.write("jobs.yaml", YAML);
        let run = lab.run(&mut lab.rocprofv3("-i jobs.yaml -- @steps pid=ran exit=3"));
        assert_eq!((run.status.code(), run.numbers("ran").len()), (Some(3), 1));
    });
}
