//! rocpd databases: SQLite files in AMD's schema.

mod batch;
mod events;
mod info;
mod schema;

use std::path::{Path, PathBuf};

use rocprof_events::{Event, Process, Result};
use rusqlite::{Connection, OpenFlags};

use super::Writer;
use super::file::{Output, cannot_write, suffixed};
use crate::{Stats, facts};
use events::Rows;
use info::Owner;
use schema::Extension;

/// A file that is dropped on failure needs no journal, and none but us can lock it.
const SETTINGS: &str = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    PRAGMA foreign_keys = OFF; PRAGMA page_size = 16384; BEGIN;";

struct Database {
    connection: Connection,
    output: Output,
    uuid: String,
    /// The first process's.
    guid: String,
    extensions: Vec<Extension>,
    is_merged: bool,
    last_event: u64,
    rows: Option<Rows>,
}

impl Database {
    fn extend(&mut self, extension: Extension) -> rusqlite::Result<()> {
        if !self.extensions.contains(&extension) {
            extension.add(&self.connection, &self.guid, &self.uuid, self.is_merged)?;
            self.extensions.push(extension);
        }
        Ok(())
    }

    fn create(path: PathBuf, guid: &str, is_merged: bool) -> Result<Self> {
        let output = Output::create(path)?;
        let uuid = format!("_{}", guid.replace('-', "_"));
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // Cluster file systems often refuse locks.
        let connection =
            Connection::open_with_flags_and_vfs(output.hidden_path(), flags, "unix-none")
                .and_then(|connection| {
                    connection.set_prepared_statement_cache_capacity(32);
                    connection.execute_batch(SETTINGS)?;
                    schema::create(&connection, guid, &uuid, is_merged)?;
                    Ok(connection)
                })
                .map_err(|cause| cannot_write(output.path(), cause))?;
        Ok(Self {
            connection,
            output,
            uuid,
            guid: guid.to_owned(),
            extensions: Vec::new(),
            is_merged,
            last_event: 0,
            rows: None,
        })
    }
}

pub(super) struct RocpdWriter {
    /// The one file of all processes, if there is to be one.
    merged: Option<PathBuf>,
    processes: usize,
    database: Option<Database>,
}

impl RocpdWriter {
    pub fn new(merged: Option<PathBuf>) -> Self {
        Self {
            merged,
            processes: 0,
            database: None,
        }
    }

    fn with_database(
        &mut self,
        write: impl FnOnce(&mut Database) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let Some(database) = &mut self.database else {
            return Ok(());
        };
        write(database).map_err(|cause| cannot_write(database.output.path(), cause))
    }
}

impl Writer for RocpdWriter {
    fn begin(&mut self, process: &Process, prefix: &Path) -> Result<()> {
        self.processes += 1;
        let guid = guid(process, self.processes);
        if self.database.is_none() {
            let path = self
                .merged
                .clone()
                .unwrap_or(suffixed(prefix, "results.db"));
            self.database = Some(Database::create(path, &guid, self.merged.is_some())?);
        }
        self.with_database(|database| {
            let owner = Owner::new(&database.uuid, guid, process);
            database.rows = Some(Rows::new(owner, database.last_event));
            Ok(())
        })
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        self.with_database(|database| {
            if let Some(extension) = Extension::of(process, event) {
                database.extend(extension)?;
            }
            let db = &database.connection;
            let rows = database.rows.as_mut();
            rows.map_or(Ok(()), |rows| rows.write(db, process, event))
        })
    }

    fn end(&mut self, process: &Process, _: &Stats, files: &mut Vec<PathBuf>) -> Result<()> {
        self.with_database(|database| {
            let Some(rows) = database.rows.take() else {
                return Ok(());
            };
            if !process.listings.is_empty() {
                database.extend(Extension::Listings)?;
            }
            database.last_event = rows.last_event;
            rows.end(&database.connection, process)
        })?;
        if self.merged.is_some() {
            Ok(())
        } else {
            self.finish(files)
        }
    }

    fn finish(&mut self, files: &mut Vec<PathBuf>) -> Result<()> {
        self.with_database(|database| {
            if database.extensions.contains(&Extension::Graphs) {
                schema::add_graph_columns(&database.connection, &database.uuid)?;
            }
            database.connection.execute_batch("COMMIT")
        })?;
        if let Some(Database {
            connection, output, ..
        }) = self.database.take()
        {
            drop(connection);
            files.push(output.commit()?);
        }
        Ok(())
    }
}

fn guid(process: &Process, ordinal: usize) -> String {
    let halves = [2 * ordinal, 2 * ordinal + 1].map(|salt| facts::identity(process, salt));
    let mut text = format!("{:016x}{:016x}", halves[0], halves[1]);
    for at in [20, 16, 12, 8] {
        text.insert(at, '-');
    }
    text
}
