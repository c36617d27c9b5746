use std::path::Path;

use rocprof_formats::{ExportOptions, Format, read};
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::sample::*;

fn open(path: &Path) -> Connection {
    Connection::open(format!("file:{}?immutable=1", path.display())).unwrap()
}

fn rows(database: &Connection, sql: &str) -> Vec<String> {
    let mut statement = database.prepare(sql).unwrap();
    let width = statement.column_count();
    let cell = |value| match value {
        Value::Integer(number) => number.to_string(),
        Value::Real(number) => number.to_string(),
        Value::Text(text) => text,
        _ => "NULL".to_owned(),
    };
    let row = |row: &rusqlite::Row<'_>| {
        Ok(Vec::from_iter((0..width).map(|at| cell(row.get_unwrap(at)))).join("|"))
    };
    statement
        .query_map([], row)
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn tables_columns_and_view_results_equal_amds() {
    let Some(real) = rocprof_test_data::data("traces/rocpd-71-ck-gemm/28_results.db") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let mut exporter = exporter(folder.path(), options(&[Format::Rocpd]));
    read(&[&real], &mut exporter).unwrap();
    let (ours, amds) = (open(&exporter.finish().unwrap().files[0]), open(&real));
    let same = |sql: &str| assert_eq!(rows(&ours, sql), rows(&amds, sql), "{sql}");

    let views = "SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY name";
    same(views);
    same(
        "SELECT replace(s.name, m.value, ''), c.name, c.type, c.[notnull], c.pk
          FROM sqlite_schema s, pragma_table_info(s.name) c, rocpd_metadata m
          WHERE s.type = 'table' AND s.name LIKE 'rocpd%' AND tag = 'uuid' ORDER BY 1, cid",
    );
    // Ids that a writer chooses, and what the event model does not hold.
    let own = "'id', 'guid', 'nid', 'event_id', 'queue', 'machine_id', 'system_release', 'system_version', \
        'storage_type_str', 'memory_base', 'memory_size', 'kernel_code_entry_byte_offset', \
        'kernel_address', 'demangled_kernel_name', 'truncated_kernel_name'";
    for view in rows(&amds, views) {
        same(&format!("SELECT name FROM pragma_table_info('{view}')"));
        let columns = rows(&amds, &format!("SELECT '[' || name || ']' FROM pragma_table_info('{view}') WHERE name NOT IN ({own})")).join(", ");
        if !view.starts_with("rocpd_") {
            same(&format!("SELECT {columns} FROM {view} ORDER BY {columns}"));
        }
    }
    assert_eq!(rows(&ours, "SELECT count(*) FROM region_args"), ["2177"]);
    assert_eq!(rows(&ours, "PRAGMA foreign_key_check"), [""; 0]);
    assert!(!rows(&ours, "SELECT environment FROM rocpd_info_process")[0].contains("HOME"));
}

/// The real file has no copies, allocations, markers or counters, so its views are run on ours.
#[test]
fn amds_own_views_give_the_same_on_our_tables() {
    let Some(real) = rocprof_test_data::data("traces/rocpd-71-ck-gemm/28_results.db") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let options = ExportOptions {
        merged: true,
        ..options(&[Format::Rocpd])
    };
    let file = export(folder.path(), options, &[process(40), process(50)])
        .unwrap()
        .files
        .remove(0);
    let (ours, mixed) = (open(&file), open(&file));
    let views = rows(
        &open(&real),
        "SELECT name, sql FROM sqlite_schema WHERE type = 'view' AND name NOT LIKE 'rocpd%'",
    );
    for (name, sql) in views.iter().filter_map(|view| view.split_once('|')) {
        mixed
            .execute_batch(&sql.replacen("CREATE VIEW", "CREATE TEMP VIEW", 1))
            .unwrap();
        let [mut a, mut b] =
            [&ours, &mixed].map(|database| rows(database, &format!("SELECT * FROM {name}")));
        a.sort();
        b.sort();
        assert_eq!(a, b, "{name}");
        assert!(!a.is_empty() || name == "stream_args", "{name}");
    }
}

#[test]
fn views_show_what_was_written() {
    let folder = tempfile::tempdir().unwrap();
    let database = open(
        &export(folder.path(), options(&[Format::Rocpd]), &[process(40)])
            .unwrap()
            .files[0],
    );
    let rows = |sql| rows(&database, sql);
    assert_eq!(
        rows("SELECT dispatch_id, duration, stream, agent_abs_index, stack_id FROM kernels"),
        [
            "1|2500|Stream 3|2|2",
            "2|1000|Stream 3|2|4",
            "3|-10|Stream 3|2|5"
        ]
    );
    assert_eq!(
        rows("SELECT kernel_name, counter_name, value FROM counters_collection"),
        ["scale(float*)|SQ_WAVES|32", "scale(float*)|TCC_HIT[3]|0.25"]
    );
    assert_eq!(
        rows("SELECT name, size, dst_device FROM memory_copies"),
        ["MEMORY_COPY_HOST_TO_DEVICE|4096|gfx90a"]
    );
    assert_eq!(rows("SELECT extdata ->> 'message' FROM samples"), [AWKWARD]);
    assert_eq!(
        rows("SELECT name FROM regions WHERE extdata ->> 'unfinished'"),
        ["hipDeviceSynchronize"]
    );
    assert_eq!(rows("PRAGMA foreign_key_check"), [""; 0]);
}
