//! What AMD's decoder makes of a thread trace, and its viewer's `code.json` of PC samples.
//!
//! Each file is a listing with sums for every instruction. It has no times, and so gives no events.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use rocprof_binary::disassembly::read_lines;
use rocprof_events::{Instruction, Listing, Place, Result, Totals};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::import::{Import, Session};
use super::names::number_after;
use super::{File, failure, located};
use crate::delimited::{Header, TableFile};
use crate::open;

/// The columns of `code.json` where it has no header.
const JSON_COLUMNS: &str = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
/// Waves of one kernel wait for the same accesses, so a few show them all.
const WAVES_READ: usize = 64;

pub(super) fn is_header(header: &Header) -> bool {
    ["Vaddr", "Instruction", "Hitcount"]
        .iter()
        .all(|name| header.has(&[name]))
}

/// `code.json`, in any case and perhaps packed.
pub(super) fn is_code_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().to_lowercase().contains("code.json"))
}

/// Whether a file in a `ui_output` folder is one of the many that only its `code.json` leads to.
pub(super) fn is_companion(path: &Path) -> bool {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    folder.to_string_lossy().starts_with("ui_output") && !is_code_file(path)
}

/// A row of either file.
struct Row {
    text: String,
    source: String,
    code_object: u64,
    address: u64,
    totals: Totals,
}

pub(super) fn read(files: &[File], session: &mut Session<'_>) -> Result<()> {
    // By the folder for the viewer. The CSV file beside it has the same sums, and is preferred.
    let mut traces: BTreeMap<PathBuf, &Path> = BTreeMap::new();
    for File { path, .. } in files {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match is_code_file(path) {
            true => drop(traces.entry(path.with_file_name("")).or_insert(path)),
            false => drop(
                traces.insert(
                    path.with_file_name(
                        name.trim_start_matches("stats_")
                            .split('.')
                            .next()
                            .unwrap_or_default(),
                    ),
                    path,
                ),
            ),
        }
    }
    let mut import = Import::default();
    for (folder, path) in traces {
        let mut rows = if is_code_file(path) {
            json_rows(path)?
        } else {
            csv_rows(path, session)?
        };
        add_waits(&mut rows, &folder, session);
        let dispatch = number_after(
            &folder.file_name().unwrap_or_default().to_string_lossy(),
            "dispatch",
        );
        for mut listing in listings(rows) {
            listing.dispatch = dispatch.map(u64::from);
            add_sources(&mut listing, &folder);
            import.process.listings.push(listing);
        }
    }
    import.end(session)
}

fn csv_rows(path: &Path, session: &mut Session<'_>) -> Result<Vec<Row>> {
    let (mut file, mut rows) = (TableFile::open(path, is_header)?, Vec::new());
    let mut required = Vec::new();
    for name in ["Instruction", "Vaddr", "Hitcount", "Latency", "Stall"] {
        required.push(file.require(&[name])?);
    }
    let [object, idle, source] =
        ["CodeObj", "Idle", "Source"].map(|name| file.header().column(&[name]));
    file.for_each_row(|row| -> Result<()> {
        let number = |at: usize| {
            row.integer(required[at])?
                .ok_or_else(|| row.error("a number is missing"))
        };
        let optional =
            |column: Option<usize>| column.map_or(Ok(None), |column| row.integer(column));
        rows.push(Row {
            text: row.text(required[0]).trim().to_owned(),
            source: source
                .map(|column| row.text(column).into_owned())
                .unwrap_or_default(),
            code_object: optional(object)?.unwrap_or(0),
            address: number(1)?,
            totals: Totals {
                hits: number(2)?,
                latency_cycles: number(3)?,
                stall_cycles: number(4)?,
                idle_cycles: optional(idle)?.unwrap_or(0),
                ..Totals::default()
            },
        });
        Ok(())
    })?;
    let cut = file
        .cut_at()
        .map(|line| format!("the file breaks off at line {line}; what comes before was read"));
    session
        .warnings
        .extend(cut.map(|cause| located(path, cause)));
    Ok(rows)
}

fn json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = open::text(path).map_err(|cause| failure(path, cause))?;
    serde_json::from_reader(BufReader::new(text)).map_err(|cause| failure(path, cause))
}

fn json_rows(path: &Path) -> Result<Vec<Row>> {
    #[derive(Deserialize)]
    struct Code {
        code: Option<Vec<Vec<Value>>>,
        #[serde(default)]
        header: Value,
    }
    let Code { code, header } = json(path)?;
    let names: Vec<&str> = match &header {
        Value::Array(names) => names
            .iter()
            .map(|name| name.as_str().unwrap_or_default())
            .collect(),
        text => text.as_str().unwrap_or(JSON_COLUMNS).split(',').collect(),
    };
    let row = |(cells, line): (Vec<Value>, u64)| {
        let cell = |name: &str| {
            names
                .iter()
                .position(|known| known.trim().eq_ignore_ascii_case(name))
                .map(|at| cells.get(at).unwrap_or(&Value::Null))
        };
        let wrong = |name: &str| failure(path, format!("row {line} of `code` has no valid {name}"));
        let number =
            |name: &str| cell(name).map_or(Ok(0), |cell| cell.as_u64().ok_or_else(|| wrong(name)));
        let stalls = cell("Stall_Reasons").map(Vec::deserialize).transpose();
        Ok(Row {
            text: cell("ISA")
                .and_then(Value::as_str)
                .ok_or_else(|| wrong("ISA"))?
                .trim()
                .to_owned(),
            source: cell("Source")
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned(),
            code_object: number("Codeobj")?,
            address: number("Vaddr")?,
            totals: Totals {
                hits: number("Hit")?,
                latency_cycles: number("Latency")?,
                stall_cycles: number("Stall")?,
                idle_cycles: number("Idle")?,
                issued_samples: number("PC_Issued")?,
                stalled_samples: number("PC_Stalled")?,
                stalls: stalls
                    .map_err(|_| wrong("Stall_Reasons"))?
                    .unwrap_or_default(),
                awaited: Vec::new(),
            },
        })
    };
    code.unwrap_or_default()
        .into_iter()
        .zip(1..)
        .map(row)
        .collect()
}

/// The files of waves say which accesses each wait was for. Without them the code alone must.
fn add_waits(rows: &mut [Row], folder: &Path, session: &mut Session<'_>) {
    #[derive(Deserialize)]
    struct WaveFile {
        wave: Wave,
    }
    #[derive(Deserialize)]
    struct Wave {
        /// The row of a wait, and those of its accesses.
        waitcnt: Option<Vec<(usize, Vec<Vec<usize>>)>>,
    }
    let is_wave = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().contains("_wv"))
    };
    let waves = super::find::entries_of(folder)
        .unwrap_or_default()
        .into_iter()
        .filter(is_wave);
    let mut pairs = BTreeSet::new();
    for path in waves.take(WAVES_READ) {
        match json::<WaveFile>(&path) {
            Ok(file) => {
                for (wait, accesses) in file.wave.waitcnt.unwrap_or_default() {
                    pairs.extend(
                        accesses
                            .iter()
                            .filter_map(|access| Some((wait, rows.get(*access.first()?)?.address))),
                    );
                }
            }
            Err(cause) => session
                .warnings
                .push(format!("{cause}; this wave is left out")),
        }
    }
    for (wait, address) in pairs {
        // The rows are those of `code.json`, which an edited CSV file may not keep to.
        if let Some(row) = rows
            .get_mut(wait)
            .filter(|row| row.text.starts_with("s_wait"))
        {
            row.totals.awaited.push(address);
        }
    }
}

/// A row that begins with `;` names the function that follows.
fn listings(rows: Vec<Row>) -> Vec<Listing> {
    let (mut all, mut places) = (Vec::<Listing>::new(), foldhash::HashMap::default());
    for row in rows {
        let name = row.text.strip_prefix(';');
        if name.is_some()
            || all
                .last()
                .is_none_or(|last| last.code_objects != [row.code_object])
        {
            places.clear();
            all.push(Listing {
                symbol: name.unwrap_or_default().trim().to_owned(),
                code_objects: vec![row.code_object],
                ..Listing::default()
            });
        }
        let Some(listing) = all.last_mut().filter(|_| name.is_none()) else {
            continue;
        };
        // Later releases give the calls that a line was inlined into, the outermost last.
        let mut place = None;
        for line in row
            .source
            .rsplit(" -> ")
            .filter_map(Place::parse)
            .filter(|line| line.line != 0)
        {
            place = Some(
                *places
                    .entry(Place {
                        inlined_at: place,
                        ..line
                    })
                    .or_insert_with_key(|line| {
                        listing.places.push(line.clone());
                        listing.places.len() as u32 - 1
                    }),
            );
        }
        listing.instructions.push(Instruction {
            address: row.address,
            text: row.text,
            place,
            totals: Some(Box::new(row.totals)),
        });
    }
    all.retain(|listing| !listing.instructions.is_empty());
    all.iter_mut()
        .for_each(|listing| listing.instructions.sort_by_key(|one| one.address));
    all
}

/// `snapshots.json` is a tree of the folders of the source files, whose leaves name copies beside it.
fn add_sources(listing: &mut Listing, folder: &Path) {
    let Ok(tree) = json::<Value>(&folder.join("snapshots.json")) else {
        return;
    };
    for file in BTreeSet::from_iter(listing.places.iter().map(|place| &place.file)) {
        let leaf = Path::new(file).iter().fold(&tree, |node, name| {
            node.get(&*name.to_string_lossy()).unwrap_or(node)
        });
        let copy = leaf
            .as_str()
            .and_then(|name| fs::read(folder.join(Path::new(name).file_name()?)).ok());
        let lines = listing
            .places
            .iter()
            .filter(|place| place.file == *file)
            .map(|place| place.line)
            .collect();
        listing
            .sources
            .extend(copy.map(|copy| (file.clone(), read_lines(&copy, &lines))));
    }
}
