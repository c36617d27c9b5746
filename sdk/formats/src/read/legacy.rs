//! The records of rocprof, the first of ROCm's profilers, and its SQLite files.

use std::path::Path;

use rocprof_events::{
    AgentKind, CopyDirection, CorrelationId, Dispatch, DispatchId, Event, MemoryCopy, Origin,
    QueueId, Result, Span, StreamId,
};

use super::database::{self, Database};
use super::import::{Import, Region, Session};
use super::{csv, failure};
use crate::Named;
use crate::names::domain_of;

const HOST_TABLES: [&str; 2] = ["HIP", "HSA"];
const GPU_TABLES: [&str; 2] = ["OPS", "COPY"];
/// It has the columns of the CSV file.
const KERNEL_TABLE: &str = "KERN";

pub(super) fn is_table(name: &str) -> bool {
    HOST_TABLES.contains(&name) || GPU_TABLES.contains(&name) || name == KERNEL_TABLE
}

/// Records differ only in their name and in whether they have a place: a node and a queue.
pub(super) fn event<'a>(
    import: &mut Import,
    dispatches: &mut u64,
    name: &'a str,
    origin: Origin,
    span: Span,
    place: Option<(u32, QueueId)>,
) -> Event<'a> {
    let region = Region {
        tid: origin.tid,
        correlation: origin.correlation,
        span,
        ..Region::default()
    };
    let Some((node, queue)) = place else {
        return match domain_of(name) {
            Some(domain) => Event::Call(region.call(import.function(domain, name, &[]))),
            None => region.marker(None, name),
        };
    };
    let agent = import.node(node, AgentKind::Gpu);
    if let Some(direction) = CopyDirection::from_name(name) {
        let [source_agent, destination_agent] = import.copy_ends(direction, agent);
        return Event::Copy(MemoryCopy {
            direction,
            source_agent,
            destination_agent,
            origin,
            span,
            ..MemoryCopy::default()
        });
    }
    *dispatches += 1;
    let (id, kernel) = (DispatchId(*dispatches), import.kernel(0, name, None));
    Event::Dispatch(Dispatch {
        id,
        kernel,
        agent,
        queue,
        origin,
        span,
        ..Dispatch::default()
    })
}

pub(super) fn read(path: &Path, session: &mut Session<'_>) -> Result<()> {
    let database = Database::open(path).map_err(|cause| failure(path, cause))?;
    read_tables(&database, path, session).map_err(|error| database::locate(path, error))
}

fn read_tables(database: &Database, path: &Path, session: &mut Session<'_>) -> Result<()> {
    let (tables, mut import, mut dispatches) = (database.tables()?, Import::default(), 0);
    for table in tables
        .iter()
        .filter(|name| is_table(name) && *name != KERNEL_TABLE)
    {
        let place = match database.column_exists(None, table.as_str(), "dev-id")? {
            true => "[dev-id], [queue-id]",
            false => "NULL, NULL",
        };
        let stream = if database.column_exists(None, table.as_str(), "stream-id")? {
            "[stream-id]"
        } else {
            "0"
        };
        let sql = format!(
            "SELECT pid, tid, [Index], {stream}, BeginNs, EndNs, Name, {place} FROM {table}"
        );
        database::each(database, &sql, [], |row| {
            import.process.pid = row.small()?;
            let origin = Origin {
                tid: row.small()?,
                correlation: CorrelationId(row.number()?),
                stream: StreamId(row.number()?),
            };
            let (span, name) = (row.span()?, row.text()?);
            let place = row.get()?.zip(Some(QueueId(row.number()?)));
            let event = event(&mut import, &mut dispatches, &name, origin, span, place);
            import.emit(session, event)
        })?;
    }
    if dispatches == 0 && tables.iter().any(|name| name == KERNEL_TABLE) {
        let text = kernels_as_csv(database)?;
        if text.lines().nth(1).is_some() {
            csv::read_text(path, text.as_bytes(), &mut import, session)?;
        }
    }
    import.end(session)
}

fn kernels_as_csv(database: &Database) -> Result<String> {
    let sql = format!("SELECT * FROM {KERNEL_TABLE}");
    let statement = database.prepare(&sql)?;
    let mut text = Vec::from_iter(statement.column_names()).join(",");
    database::each(database, &sql, [], |row| {
        for column in 0..statement.column_count() {
            // Names are stored with the quotes that they had in the CSV file.
            let cell = row.text()?.trim_matches('"').replace('"', "\"\"");
            text += &format!("{}\"{cell}\"", if column == 0 { '\n' } else { ',' });
        }
        Ok(())
    })?;
    Ok(text)
}
