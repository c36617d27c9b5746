//! The tables and views of rocpd schema 3.

use rocprof_events::{Domain, Event, INSTRUCTION_TYPES, Process, STALL_REASONS};
use rusqlite::{Connection, Result};

use crate::activity::{GRAPH_NODE, graph_node};

/// Each table's name and its columns after `id` and `guid`. `>x` makes a column refer to table `x`.
const TABLES: [(&str, &str); 19] = [
    ("string", "string TEXT NOT NULL"),
    (
        "info_node",
        "hash BIGINT NOT NULL, machine_id TEXT NOT NULL, system_name TEXT, hostname TEXT, \
      release TEXT, version TEXT, hardware_name TEXT, domain_name TEXT",
    ),
    (
        "info_process",
        "NODE, ppid INTEGER, pid INTEGER NOT NULL, init BIGINT, fini BIGINT, start BIGINT, \
      end BIGINT, command TEXT, environment JSON, EXTDATA",
    ),
    (
        "info_thread",
        "NODE, ppid INTEGER, PROCESS, tid INTEGER NOT NULL, name TEXT, start BIGINT, \
      end BIGINT, EXTDATA",
    ),
    (
        "info_agent",
        "NODE, PROCESS, type TEXT, absolute_index INTEGER, logical_index INTEGER, \
      type_index INTEGER, uuid INTEGER, name TEXT, model_name TEXT, vendor_name TEXT, \
      product_name TEXT, user_name TEXT, EXTDATA",
    ),
    ("info_queue", "NODE, PROCESS, name TEXT, EXTDATA"),
    ("info_stream", "NODE, PROCESS, name TEXT, EXTDATA"),
    (
        "info_pmc",
        "NODE, PROCESS, agent_id INTEGER >info_agent, target_arch TEXT, event_code INT, \
      instance_id INTEGER, name TEXT NOT NULL, symbol TEXT NOT NULL, description TEXT, \
      long_description TEXT DEFAULT '', component TEXT, units TEXT DEFAULT '', value_type TEXT, \
      block TEXT, expression TEXT, is_constant INTEGER, is_derived INTEGER, EXTDATA",
    ),
    (
        "info_code_object",
        "NODE, PROCESS, agent_id INTEGER >info_agent, uri TEXT, load_base BIGINT, \
      load_size BIGINT, load_delta BIGINT, storage_type TEXT, EXTDATA",
    ),
    (
        "info_kernel_symbol",
        "NODE, PROCESS, code_object_id INTEGER NOT NULL >info_code_object, \
      kernel_name TEXT, display_name TEXT, kernel_object INTEGER, kernarg_segment_size INTEGER, \
      kernarg_segment_alignment INTEGER, group_segment_size INTEGER, \
      private_segment_size INTEGER, sgpr_count INTEGER, arch_vgpr_count INTEGER, \
      accum_vgpr_count INTEGER, EXTDATA",
    ),
    (
        "track",
        "NODE, pid INTEGER >info_process, THREAD, name_id INTEGER >string, EXTDATA",
    ),
    (
        "event",
        "category_id INTEGER >string, stack_id INTEGER, parent_stack_id INTEGER, \
      correlation_id INTEGER, call_stack JSON, line_info JSON, EXTDATA",
    ),
    (
        "arg",
        "event_id INTEGER NOT NULL >event, position INTEGER NOT NULL, type TEXT NOT NULL, \
      name TEXT NOT NULL, value TEXT, EXTDATA",
    ),
    (
        "pmc_event",
        "EVENT, pmc_id INTEGER NOT NULL >info_pmc, value REAL DEFAULT 0.0, \
      extdata JSONB DEFAULT '{}'",
    ),
    (
        "region",
        "NODE, PROCESS, tid INTEGER NOT NULL >info_thread, SPAN, \
      name_id INTEGER NOT NULL >string, EVENT, EXTDATA",
    ),
    (
        "sample",
        "track_id INTEGER NOT NULL >track, timestamp BIGINT NOT NULL, EVENT, EXTDATA",
    ),
    (
        "kernel_dispatch",
        "NODE, PROCESS, THREAD, agent_id INTEGER NOT NULL >info_agent, \
      kernel_id INTEGER NOT NULL >info_kernel_symbol, dispatch_id INTEGER NOT NULL, \
      queue_id INTEGER NOT NULL >info_queue, stream_id INTEGER NOT NULL >info_stream, SPAN, \
      private_segment_size INTEGER, group_segment_size INTEGER, \
      workgroup_size_x INTEGER NOT NULL, workgroup_size_y INTEGER NOT NULL, \
      workgroup_size_z INTEGER NOT NULL, grid_size_x INTEGER NOT NULL, \
      grid_size_y INTEGER NOT NULL, grid_size_z INTEGER NOT NULL, \
      region_name_id INTEGER >string, EVENT, EXTDATA",
    ),
    (
        "memory_copy",
        "NODE, PROCESS, THREAD, SPAN, name_id INTEGER NOT NULL >string, \
      dst_agent_id INTEGER >info_agent, dst_address INTEGER, src_agent_id INTEGER >info_agent, \
      src_address INTEGER, size INTEGER NOT NULL, queue_id INTEGER >info_queue, \
      stream_id INTEGER >info_stream, region_name_id INTEGER >string, EVENT, EXTDATA",
    ),
    (
        "memory_allocate",
        "NODE, PROCESS, THREAD, agent_id INTEGER >info_agent, type TEXT, level TEXT, SPAN, \
      address INTEGER, size INTEGER NOT NULL, queue_id INTEGER >info_queue, \
      stream_id INTEGER >info_stream, EVENT, EXTDATA",
    ),
];

/// Our own, for call stacks and readings. A file has them only if it has such events.
const HOST_TABLES: [(&str, &str); 5] = [
    (
        "info_frame",
        "NODE, PROCESS, function TEXT NOT NULL, module TEXT NOT NULL, file TEXT NOT NULL, \
      line INTEGER NOT NULL, inlined INTEGER NOT NULL",
    ),
    (
        "info_stack",
        "NODE, PROCESS, frame_id INTEGER NOT NULL >info_frame, caller_id INTEGER >info_stack",
    ),
    (
        "info_gauge",
        "NODE, PROCESS, name TEXT NOT NULL, unit TEXT NOT NULL",
    ),
    (
        "stack_sample",
        "NODE, PROCESS, THREAD, SPAN, activity TEXT NOT NULL, weight BIGINT NOT NULL, \
      dispatch_id INTEGER NOT NULL, stack_id INTEGER NOT NULL >info_stack",
    ),
    (
        "reading",
        "NODE, PROCESS, gauge_id INTEGER NOT NULL >info_gauge, timestamp BIGINT NOT NULL, value REAL",
    ),
];

/// Those of AMD's later schemas.
const HIP_EVENT_TABLE: (&str, &str) = (
    "hip_event",
    "NODE, PROCESS, THREAD, SPAN, name_id INTEGER NOT NULL >string, agent_id INTEGER, \
     queue_id INTEGER, stream_id INTEGER, hip_event_handle INTEGER, source_queue_id INTEGER, EVENT, EXTDATA",
);
const GRAPH_LAUNCH_TABLE: (&str, &str) = (
    "graph_launch",
    "NODE, PROCESS, THREAD, SPAN, name_id INTEGER NOT NULL >string, agent_id INTEGER, \
     queue_id INTEGER, graph_exec_id INTEGER, kernel_dispatch_count INTEGER, EVENT, EXTDATA",
);

const PC_SAMPLE_TABLES: [(&str, &str); 2] = [
    (
        "gpu_pc_sample",
        "NODE, PROCESS, timestamp BIGINT NOT NULL, agent_id INTEGER, EVENT, dispatch_id INTEGER, \
         correlation_id INTEGER, exec_mask BIGINT, code_object_id INTEGER, code_object_offset BIGINT, \
         wave_issued INTEGER, inst_type INTEGER, stall_reason INTEGER, wave_count INTEGER, instruction_id INTEGER, EXTDATA",
    ),
    (
        "disassembly_data",
        "NODE, PROCESS, instruction_id INTEGER NOT NULL, code_object_id INTEGER, \
         code_object_offset BIGINT, instruction TEXT, comment TEXT",
    ),
];

/// Our own: each row is a [`Listing`](rocprof_events::Listing) as JSON.
const LISTING_TABLE: (&str, &str) = (
    "listing",
    "NODE, PROCESS, symbol TEXT NOT NULL, listing JSON",
);

/// Tables that a file has only if it has such events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    Host,
    HipEvents,
    Graphs,
    PcSamples,
    Listings,
}

impl Extension {
    pub fn of(process: &Process, event: &Event<'_>) -> Option<Self> {
        match event {
            Event::Stack(_) | Event::Reading(_) => Some(Self::Host),
            Event::PcSample(_) => Some(Self::PcSamples),
            Event::Call(call) => match process[call.function].domain {
                Domain::HipEvent => Some(Self::HipEvents),
                Domain::HipGraph => Some(Self::Graphs),
                _ => None,
            },
            _ => graph_node(process, event).map(|_| Self::Graphs),
        }
    }

    pub fn add(
        self,
        connection: &Connection,
        guid: &str,
        uuid: &str,
        is_merged: bool,
    ) -> Result<()> {
        let named = named_samples_view();
        let (own, views): (&[_], &str) = match self {
            Self::PcSamples => (&PC_SAMPLE_TABLES, &named),
            Self::Listings => (&[LISTING_TABLE], ""),
            Self::Host => (&HOST_TABLES, include_str!("host_views.sql")),
            Self::HipEvents => (
                &[HIP_EVENT_TABLE],
                "CREATE VIEW hip_events AS SELECT E.*, S.string AS name, E.end - E.start AS duration \
                 FROM rocpd_hip_event E JOIN rocpd_string S ON S.id = E.name_id AND S.guid = E.guid;",
            ),
            Self::Graphs => (&[GRAPH_LAUNCH_TABLE], ""),
        };
        connection.execute_batch(&(tables(own, guid, uuid, is_merged) + views))
    }
}

fn named_samples_view() -> String {
    let name = |column: &str, names: &[&str]| {
        let cases = String::from_iter(
            names
                .iter()
                .zip(0..)
                .map(|(name, at)| format!(" WHEN {at} THEN '{name}'")),
        );
        format!("CASE {column}{cases} END AS {column}_name")
    };
    format!(
        "CREATE VIEW rocpd_gpu_pc_sample_named AS SELECT S.*, D.instruction, D.comment, {}, {} FROM rocpd_gpu_pc_sample S \
         JOIN rocpd_disassembly_data D USING (guid, instruction_id);",
        name("inst_type", &INSTRUCTION_TYPES),
        name("stall_reason", &STALL_REASONS)
    )
}

/// Gives dispatches and copies the columns for their graph and node, from their events' arguments.
pub(super) fn add_graph_columns(connection: &Connection, uuid: &str) -> Result<()> {
    for table in ["kernel_dispatch", "memory_copy"] {
        for column in GRAPH_NODE {
            connection.execute_batch(&format!(
                "ALTER TABLE rocpd_{table}{uuid} ADD COLUMN {column} INTEGER;
                 UPDATE rocpd_{table}{uuid} SET {column} = (SELECT json_extract(E.extdata, '$.extra.arguments.{column}') \
                 FROM rocpd_event{uuid} E WHERE E.id = event_id);"
            ))?;
        }
    }
    Ok(())
}

/// In a file of several processes, ids in these tables repeat and `guid` tells them apart.
fn has_local_ids(table: &str) -> bool {
    table.starts_with("info_") || matches!(table, "string" | "track")
}

/// Tables are named `rocpd_<name><uuid>`, each behind a view without the uuid.
pub(super) fn create(
    connection: &Connection,
    guid: &str,
    uuid: &str,
    is_merged: bool,
) -> Result<()> {
    let mut sql = format!(
        "CREATE TABLE rocpd_metadata{uuid} \
           (id INTEGER NOT NULL PRIMARY KEY, tag TEXT NOT NULL, value TEXT NOT NULL);
         INSERT INTO rocpd_metadata{uuid} (tag, value) \
           VALUES ('schema_version', '3'), ('uuid', '{uuid}'), ('guid', '{guid}');
         CREATE VIEW rocpd_metadata AS SELECT * FROM rocpd_metadata{uuid};"
    );
    sql += &tables(&TABLES, guid, uuid, is_merged);
    connection.execute_batch(&sql)?;
    connection.execute_batch(include_str!("views.sql"))
}

fn tables(all: &[(&str, &str)], guid: &str, uuid: &str, is_merged: bool) -> String {
    let mut sql = String::new();
    for (table, columns) in all {
        let references = (!is_merged).then_some(uuid);
        let columns: Vec<_> = columns.split(", ").map(|c| column(c, references)).collect();
        let key = if is_merged && has_local_ids(table) {
            "id, guid"
        } else {
            "id"
        };
        sql += &format!(
            "CREATE TABLE rocpd_{table}{uuid} (\n  id INTEGER NOT NULL,\n  \
               guid TEXT NOT NULL DEFAULT '{guid}',\n  {},\n  PRIMARY KEY ({key})\n);
             CREATE VIEW rocpd_{table} AS SELECT * FROM rocpd_{table}{uuid};",
            columns.join(",\n  ")
        );
    }
    sql
}

fn column(short: &str, references: Option<&str>) -> String {
    let long = match short {
        "NODE" => "nid INTEGER NOT NULL >info_node",
        "PROCESS" => "pid INTEGER NOT NULL >info_process",
        "THREAD" => "tid INTEGER >info_thread",
        "EVENT" => "event_id INTEGER >event",
        "SPAN" => "start BIGINT NOT NULL,\n  end BIGINT NOT NULL",
        "EXTDATA" => "extdata JSON",
        other => other,
    };
    match (
        long.strip_suffix(" JSON"),
        long.split_once(" >"),
        references,
    ) {
        (Some(name), ..) => format!("{name} JSONB NOT NULL DEFAULT '{{}}'"),
        (_, Some((own, table)), Some(uuid)) => format!("{own} REFERENCES rocpd_{table}{uuid} (id)"),
        (_, Some((own, _)), None) => own.to_owned(),
        _ => long.to_owned(),
    }
}
