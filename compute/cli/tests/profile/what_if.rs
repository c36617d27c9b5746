//! Predictions from a trace of the real runtime, against running the changed program.

use rocprof_test_harness::{Rig, product};
use serde_json::Value;

use crate::support::{analyze, rig, table};

/// Traces the program with these times for its two parallel kernels, into the folder that is returned.
fn record(rig: &Rig, kind: &str, [first, second]: [u32; 2]) -> String {
    let folder = format!("{first}-{second}");
    let mut command = rig.command(product("rocprofv3"));
    command.args([
        "--runtime-trace",
        "-d",
        &folder,
        "--",
        &rig.fixture("fork_join"),
    ]);
    rig.run(command.args([&first.to_string(), &second.to_string(), kind]))
        .succeeded();
    folder
}

fn report(rig: &Rig, options: &str) -> Value {
    let json = analyze(rig, &format!("{options} --format json")).stdout;
    serde_json::from_str::<Value>(&json).unwrap()["traces"][0].take()
}

/// The virtual GPU shares its cores with other tests, and where it is held up no edge explains the time.
fn in_five_tries(test: fn()) {
    if (0..4).all(|_| std::panic::catch_unwind(test).is_err()) {
        test();
    }
}

fn check(kind: &str) {
    let Some(rig) = rig(&["gfx90a"]) else { return };
    let before = record(&rig, kind, [40_000, 60_000]);
    for (change, times) in [
        ("second=0.5", [40_000, 30_000]),
        ("first=0.5", [20_000, 60_000]),
        ("first=2", [80_000, 60_000]),
    ] {
        let predicted = report(&rig, &format!("{before} --what-if kernel:{change}"));
        let real = report(&rig, &record(&rig, kind, times));
        let predicted_ns = predicted["what_if"]["predicted_step_ns"].as_f64();
        let predicted_ns = predicted_ns.unwrap_or_else(|| panic!("{}", predicted["notes"]));
        let real_ns = real["steps"]["median_ns"].as_f64().unwrap();
        assert!(
            (predicted_ns / real_ns - 1.0).abs() < 0.05,
            "{change}: {predicted_ns} for {real_ns}"
        );
    }
}

#[test]
fn streams_that_events_join_are_predicted() {
    in_five_tries(|| check("streams"));
}

#[test]
fn the_branches_of_a_graph_are_predicted() {
    in_five_tries(|| check("graph"));
}

/// Traces twelve steps into every format that has AMD's columns, and gives the JSON and the database.
fn record_with(rig: &Rig, option: &str, kind: &str) -> (Value, rusqlite::Connection) {
    let mut command = rig.command(product("rocprofv3"));
    command.args([
        "-r",
        option,
        "-f",
        "csv,json,rocpd",
        "-d",
        "out",
        "-o",
        "t",
        "--",
    ]);
    rig.run(command.args([&rig.fixture("fork_join"), "20000", "30000", kind]))
        .succeeded();
    let json: Value =
        serde_json::from_slice(&std::fs::read(rig.folder().join("out/t_results.json")).unwrap())
            .unwrap();
    let database = rusqlite::Connection::open(rig.folder().join("out/t_results.db")).unwrap();
    (
        json["rocprofiler-sdk-tool"][0]["buffer_records"].clone(),
        database,
    )
}

fn count(database: &rusqlite::Connection, rest: &str) -> usize {
    database
        .query_row(&format!("SELECT COUNT(*) FROM {rest}"), [], |row| {
            row.get::<_, u32>(0)
        })
        .unwrap() as usize
}

/// How many rows a CSV file has when each of the two other formats is converted.
fn converted(rig: &Rig, file: &str) -> [usize; 2] {
    ["json", "db"].map(|format| {
        let mut command = rig.command(product("rocpd"));
        command.args(["convert", "-f", "csv", "-o", "t", "-d", format, "-i"]);
        rig.run(command.arg(format!("out/t_results.{format}")))
            .succeeded();
        let rows = table(rig.folder().join(format).join(file));
        assert_eq!(rows, table(rig.folder().join("out").join(file)));
        rows.len()
    })
}

#[test]
fn events_are_recorded_with_their_barriers_and_make_recorded_edges() {
    in_five_tries(check_events);
}

fn check_events() {
    let Some(rig) = rig(&["gfx90a"]) else { return };
    let (records, database) = record_with(&rig, "--hip-event-trace", "streams");
    let events = records["hip_event"].as_array().unwrap();
    let of = |operation: u64| {
        events
            .iter()
            .filter(move |event| event["operation"] == operation)
    };
    assert_eq!(of(1).count(), 24);
    assert!(of(1).all(|record| record["source_queue_id"] == record["queue_id"]));
    // The join waits for the longer kernel, which is on the other queue. The first step loads code.
    let kernels = records["kernel_dispatch"].as_array().unwrap();
    for step in kernels.chunks(3).skip(1) {
        let time = |record: &Value, name: &str| record[name].as_u64().unwrap();
        let longer = step[..2]
            .iter()
            .max_by_key(|kernel| time(kernel, "end_timestamp"))
            .unwrap();
        // The runtime converts each time by its latest reading of the clocks.
        let between =
            time(longer, "end_timestamp") - 1000..=time(&step[2], "start_timestamp") + 1000;
        let wait = of(2)
            .find(|wait| between.contains(&time(wait, "end_timestamp")))
            .unwrap();
        assert_eq!(wait["source_queue_id"], longer["dispatch_info"]["queue_id"]);
        assert_eq!(wait["queue_id"], step[2]["dispatch_info"]["queue_id"]);
    }
    assert_eq!(
        count(&database, "hip_events WHERE name = 'HIP_EVENT_WAIT'"),
        of(2).count()
    );
    assert_eq!(converted(&rig, "t_hip_event_trace.csv"), [events.len(); 2]);

    let edges = report(&rig, "out")["critical_path"]["edges"].take();
    assert!(
        edges
            .as_array()
            .unwrap()
            .iter()
            .any(|edge| edge["kind"] == "event")
    );
    assert!(
        edges
            .as_array()
            .unwrap()
            .iter()
            .all(|edge| edge["inferred"] == 0),
        "{edges}"
    );
}

#[test]
fn graph_launches_are_recorded_with_their_nodes() {
    let Some(rig) = rig(&["gfx90a"]) else { return };
    let (records, database) = record_with(&rig, "--hip-graph-trace", "graph");
    let (launches, kernels) = (
        records["hip_graph"].as_array().unwrap(),
        records["kernel_dispatch"].as_array().unwrap(),
    );
    assert_eq!(launches.len(), 12);
    for launch in launches {
        let own = kernels.iter().filter(|kernel| {
            kernel["correlation_id"]["internal"] == launch["correlation_id"]["internal"]
        });
        let mut nodes = Vec::from_iter(own.map(|kernel| {
            ["graph_exec_id", "graph_node_id"].map(|name| kernel[name].as_u64().unwrap())
        }));
        nodes.sort_unstable();
        assert_eq!(nodes, [[1, 0], [1, 1], [1, 2]]);
        assert_eq!(
            (
                &launch["graph_exec_id"]["handle"],
                &launch["kernel_dispatch_count"]
            ),
            (&1.into(), &3.into())
        );
    }
    assert_eq!(
        count(
            &database,
            "rocpd_graph_launch WHERE graph_exec_id = 1 AND kernel_dispatch_count = 3"
        ),
        12
    );
    assert_eq!(
        count(
            &database,
            "(SELECT DISTINCT kernel_id, graph_node_id FROM rocpd_kernel_dispatch WHERE graph_exec_id = 1)"
        ),
        3
    );
    assert_eq!(converted(&rig, "t_hip_graph_trace.csv"), [12; 2]);
}
