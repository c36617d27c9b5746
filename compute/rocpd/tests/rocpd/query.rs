use std::fs;

use crate::job::*;

#[test]
fn any_number_of_inputs_of_any_format_are_one_database() {
    let job = Job::of(30);
    let inputs: Vec<_> = (0..30).map(|rank| format!("in/rank{rank}")).collect();
    let sql =
        "SELECT count(*), count(DISTINCT guid), sum(duration) FROM kernels WHERE name = 'gemm'";
    assert_eq!(
        job.query(&format!("-i {}", inputs.join(" ")), sql),
        "30,30,30435\n"
    );
    let sql = "SELECT hostname, duration FROM kernels JOIN processes USING (guid) ORDER BY 2 DESC LIMIT 1";
    assert_eq!(job.query("-i in", sql), "\"node29\",1029\n");
}

#[test]
fn a_real_database_gives_the_same_in_place_and_converted() {
    let Some(real) = rocprof_test_data::data("traces/rocpd-71-ck-gemm") else {
        return;
    };
    let (job, sql) = (Job::of(0), "SELECT * FROM top_kernels");
    let in_place = job.query(&format!("-i {}", text(&real)), sql);
    assert!(in_place.lines().count() > 1);
    assert_eq!(
        job.query(&format!("-i {} --start 0%", text(&real)), sql),
        in_place
    );
}

#[test]
fn results_come_in_each_form() {
    let job = Job::of(1);
    let shown = |words: &str| {
        job.ends(
            0,
            &format!("query -i in {words} --query"),
            &["SELECT name, duration, NULL AS name FROM kernels LIMIT 1"],
        )
        .0
    };
    assert_eq!(shown(""), "name  duration  name\ngemm      1000\n");
    assert_eq!(
        shown("--format json"),
        "[\n  {\"name\": \"gemm\", \"duration\": 1000, \"name_\": null}\n]\n"
    );
    assert_eq!(
        shown("--format md"),
        "| name | duration | name |\n|---|---|---|\n| gemm | 1000 |  |\n"
    );
    assert_eq!(shown("--format csv -d result"), "");
    assert_eq!(
        fs::read_to_string(job.path("result/out.csv")).unwrap(),
        "\"name\",\"duration\",\"name\"\n\"gemm\",1000,\n"
    );
}

#[test]
fn neither_query_nor_script_changes_the_input() {
    let job = Job::of(1);
    let input = job.path("in/rank0/7_results.db");
    let before = fs::read(&input).unwrap();
    fs::write(
        job.path("views.sql"),
        "CREATE VIEW long AS SELECT * FROM kernels WHERE duration > 500;",
    )
    .unwrap();
    assert_eq!(
        job.query("-i in --script views.sql", "SELECT name FROM long"),
        "\"gemm\"\n"
    );
    job.ends(2, "query -i in --query", &["DROP VIEW kernels"]);
    assert_eq!(fs::read(&input).unwrap(), before);
    assert_eq!(job.path("in/rank0").read_dir().unwrap().count(), 1);
}

#[test]
fn mistakes_are_explained() {
    let job = Job::of(1);
    let complaint = |sql| job.ends(1, "query -i in --query", &[sql]).1;
    assert!(
        complaint("SELECT * FROM kernel")
            .contains("no such table: kernel. The views are processes, ")
    );
    assert!(complaint("SELECT 1; SELECT 2").contains("one statement"));
    assert!(
        job.ends(2, "query -i in --email-to x --query", &["SELECT 1"])
            .1
            .contains("not supported")
    );
}
