//! The Parquet dataset, as DuckDB reads it.

use std::process::Command;

use crate::job::*;

/// Runs a program in the Python of `ROCPROF_TEST_PYTHON`, if that has the packages.
fn python(job: &Job, imports: &str, program: &str) -> Option<String> {
    let path = rocprof_test_harness::synthetic::python();
    let run = |program: String| {
        let mut command = Command::new(&path);
        command.args(["-c", &program]).current_dir(job.path(""));
        command.output()
    };
    if !run(format!("import {imports}")).is_ok_and(|output| output.status.success()) {
        rocprof_test_data::skip(&format!("{} with {imports}", path.display()));
        return None;
    }
    let output = run(format!("import {imports}\n{program}")).unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Some(String::from_utf8(output.stdout).unwrap())
}

fn duckdb(job: &Job, queries: &[&str]) -> Option<Vec<String>> {
    let program = format!("for sql in {queries:?}: print(duckdb.sql(sql).fetchall())");
    python(job, "duckdb", &program).map(|text| text.lines().map(String::from).collect())
}

#[test]
fn duckdb_reads_a_dataset_that_each_node_added_to() {
    let job = Job::of(3);
    // Converting a rank again replaces its files.
    for rank in [0, 1, 2, 2] {
        job.run(&format!("convert -i in/rank{rank} -f parquet -d . -o job"));
    }
    let Some(results) = duckdb(
        &job,
        &[
            "SELECT rank, host, duration_ns, vgpr_count FROM 'job_parquet/kernels/*/*.parquet' WHERE name = 'gemm' ORDER BY rank",
            "SELECT DISTINCT typeof(start_ns), typeof(name), typeof(runtime_internal) FROM 'job_parquet/kernels/*/*.parquet'",
            "SELECT DISTINCT k.start_ns + wall_offset_ns FROM 'job_parquet/kernels/*/*.parquet' k
         JOIN 'job_parquet/processes/*/*.parquet' USING (rank, host, pid) WHERE name = 'gemm'",
            "SELECT bytes FROM 'job_parquet/copies/*/*.parquet' ORDER BY rank",
        ],
    ) else {
        return;
    };
    assert_eq!(
        results,
        [
            "[(0, 'node0', 1000, None), (1, 'node1', 1001, None), (2, 'node2', 1002, None)]",
            "[('BIGINT', 'VARCHAR', 'BOOLEAN')]",
            &format!("[({},)]", EPOCH_NS + 2100),
            "[(64,), (64,), (None,)]",
        ]
    );
}

#[test]
fn duckdb_finds_amds_totals_in_real_traces() {
    let Some(traces) = rocprof_test_data::data("traces") else {
        return;
    };
    let job = Job::of(0);
    let sets = [
        "v3-70-lz4",
        "compute-71-bmm/pmc_perf.csv",
        "v3-72-rdna4-pc-sampling",
    ]
    .map(|set| traces.join(set));
    job.ends(
        0,
        "convert -f parquet -d . -i",
        &sets.each_ref().map(|set| text(set)),
    );
    let wide = format!("SELECT sum(SQ_WAVES)::BIGINT FROM '{}'", text(&sets[1]));
    let Some(results) = duckdb(
        &job,
        &[
            "SELECT count(*), sum(duration_ns) FROM 'out_parquet/calls/*/*.parquet'",
            "SELECT count(*) FROM 'out_parquet/pc_samples/*/*.parquet'",
            "SELECT sum(value)::BIGINT FROM 'out_parquet/counters/*/*.parquet' WHERE name = 'SQ_WAVES'",
            &wide,
        ],
    ) else {
        return;
    };
    assert_eq!(
        results[..3],
        ["[(36254, 882554571)]", "[(731,)]", &results[3]]
    );
}
