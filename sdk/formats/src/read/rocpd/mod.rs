//! rocpd databases, ours and AMD's, of one process or merged.

mod code;
mod events;
mod host;
mod info;

use std::path::Path;

use foldhash::HashMap;
use rocprof_events::Result;

use super::database::{self, Cells, Database, Fault};
use super::import::Session;
use super::{failure, located};

const PROCESS_TABLE: &str = "rocpd_info_process";
const TABLES: [&str; 19] = [
    "metadata",
    "string",
    "info_node",
    "info_process",
    "info_thread",
    "info_agent",
    "info_pmc",
    "info_code_object",
    "info_kernel_symbol",
    "track",
    "event",
    "arg",
    "pmc_event",
    "region",
    "sample",
    "kernel_dispatch",
    "memory_copy",
    "memory_allocate",
    "info_queue",
];

pub(super) fn read(path: &Path, session: &mut Session<'_>) -> Result<()> {
    let database = Database::open(path).map_err(|cause| failure(path, cause))?;
    read_all(&database, path, session).map_err(|error| database::locate(path, error))
}

fn read_all(database: &Database, path: &Path, session: &mut Session<'_>) -> Result<()> {
    database.set_prepared_statement_cache_capacity(64);
    let names: foldhash::HashSet<_> = database.tables()?.into_iter().collect();
    let mut uuids: Vec<_> = names
        .iter()
        .filter_map(|name| name.strip_prefix(PROCESS_TABLE))
        .collect();
    uuids.sort();
    for uuid in uuids {
        if let Some(table) = TABLES
            .iter()
            .find(|t| !names.contains(&format!("rocpd_{t}{uuid}")))
        {
            return Err(Fault(format!("no table rocpd_{table}{uuid}")).into());
        }
        let mut set = TableSet {
            database,
            uuid: uuid.replace('"', "\"\""),
            ranges: HashMap::default(),
        };
        set.check_version()?;
        let processes = set.processes()?;
        if processes.is_empty() {
            session
                .warnings
                .push(located(path, "holds no process: its writer did not finish"));
        }
        for (guid, id) in processes {
            let scope = &mut Scope {
                set: &mut set,
                guid,
                id,
            };
            let mut tables = info::Tables::read(scope)?;
            code::read_listings(scope, &mut tables)?;
            events::read(scope, &mut tables, session)?;
            code::read_samples(scope, &mut tables, session)?;
            if names.contains(&format!("rocpd_stack_sample{uuid}")) {
                host::read(scope, &mut tables, session)?;
            }
            tables.import.end(session)?;
        }
    }
    Ok(())
}

/// The tables with one uuid.
struct TableSet<'a> {
    database: &'a Database,
    /// Fit to stand between double quotes.
    uuid: String,
    /// For each table, the first and last row of each guid. They spare a merged file a scan of all
    /// its rows for each process.
    ranges: HashMap<&'static str, HashMap<String, (i64, i64)>>,
}

impl TableSet<'_> {
    fn name(&self, table: &str) -> String {
        format!("\"rocpd_{table}{}\"", self.uuid)
    }

    /// Later schemas have more tables, and more columns.
    fn has(&self, table: &str, column: &str) -> bool {
        self.database
            .prepare(&format!("SELECT {column} FROM {}", self.name(table)))
            .is_ok()
    }

    fn check_version(&self) -> Result<()> {
        let sql = format!(
            "SELECT value FROM {} WHERE tag = 'schema_version'",
            self.name("metadata")
        );
        database::each(self.database, &sql, [], |row| match row.text()? {
            version if version.split('.').next() == Some("3") => Ok(()),
            version => Err(Fault(format!("rocpd schema {version}, where 3 was expected")).into()),
        })
    }

    fn processes(&self) -> Result<Vec<(String, i64)>> {
        let sql = format!(
            "SELECT guid, id FROM {} ORDER BY rowid",
            self.name("info_process")
        );
        let mut all = Vec::new();
        database::each(self.database, &sql, [], |row| {
            all.push((row.text()?.into_owned(), row.number()? as i64));
            Ok(())
        })?;
        Ok(all)
    }

    fn range(&mut self, table: &'static str, guid: &str) -> Result<Option<(i64, i64)>> {
        if !self.ranges.contains_key(table) {
            let mut ranges: HashMap<String, (i64, i64)> = HashMap::default();
            let sql = format!(
                "SELECT rowid, guid FROM {} ORDER BY rowid",
                self.name(table)
            );
            database::each(self.database, &sql, [], |row| {
                let (id, guid) = (row.number()? as i64, row.text()?);
                match ranges.get_mut(&*guid) {
                    Some((_, last)) => *last = id,
                    None => drop(ranges.insert(guid.into_owned(), (id, id))),
                }
                Ok(())
            })?;
            self.ranges.insert(table, ranges);
        }
        Ok(self.ranges[table].get(guid).copied())
    }
}

/// The rows of one process.
struct Scope<'a, 'd> {
    set: &'a mut TableSet<'d>,
    guid: String,
    /// Of its row, by which other rows name it.
    id: i64,
}

impl Scope<'_, '_> {
    /// The query for some columns of a table `t`, and of its event `e` if they name that.
    fn query(
        &mut self,
        table: &'static str,
        columns: &str,
        rest: &str,
    ) -> Result<(String, (i64, i64, String))> {
        let (first, last) = self.set.range(table, &self.guid)?.unwrap_or((1, 0));
        let mut sql = format!("SELECT {columns} FROM {} t", self.set.name(table));
        if columns.contains(" e.") {
            sql += &format!(
                " LEFT JOIN {} e ON e.id = t.event_id",
                self.set.name("event")
            );
        }
        sql += " WHERE t.rowid BETWEEN ?1 AND ?2 AND t.guid = ?3 ";
        sql += &rest.replace("OWN", &format!("AND t.pid = {}", self.id));
        Ok((sql, (first, last, self.guid.clone())))
    }

    /// Visits rows. `OWN` in the rest of the query keeps those that name this process.
    fn each(
        &mut self,
        table: &'static str,
        columns: &str,
        rest: &str,
        visit: impl FnMut(&mut Cells<'_>) -> Result<()>,
    ) -> Result<()> {
        let (sql, parameters) = self.query(table, columns, rest)?;
        database::each(self.set.database, &sql, parameters, visit).map_err(|error| {
            match error.is::<rusqlite::Error>() || error.is::<Fault>() {
                true => Fault(format!("table rocpd_{table}: {error}")).into(),
                false => error,
            }
        })
    }
}
