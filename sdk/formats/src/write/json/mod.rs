//! JSON in the shape of rocprofv3's.
//!
//! Events come mixed and the file lists them by kind, so each list gathers in a hidden file of its
//! own until the process ends.

mod records;
mod tables;

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rocprof_events::{Event, Process, Result};
use serde_json::Value;

use super::Writer;
use super::file::{Output, suffixed};
use crate::{Stats, StatsDomain};
use records::Tables;

const COUNTERS: &str = "counter_collection";
const MARKER_TEXTS: &str = "marker_texts";
const BUFFER_RECORDS: [&str; 12] = [
    "kernel_dispatch",
    "hip_api",
    "hsa_api",
    "marker_api",
    "rccl_api",
    "memory_copy",
    "memory_allocation",
    "scratch_memory",
    "rocdecode_api",
    "rocjpeg_api",
    "pc_sample_host_trap",
    "pc_sample_stochastic",
];
/// The files of ROCm 7.2 have no such lists, so they are left out when they are empty.
const OWN_RECORDS: [&str; 10] = [
    "user_function",
    "mpi_api",
    "ompt",
    "pthread_api",
    "python_function",
    "edges",
    "opencl_api",
    "hip_event",
    "hip_graph",
    "kfd",
];

#[derive(Default)]
pub(super) struct JsonWriter {
    is_merged: bool,
    path: PathBuf,
    /// The file, once a process has ended.
    output: Option<Output>,
    lists: HashMap<&'static str, Output>,
    tables: Tables,
}

impl JsonWriter {
    pub fn new(merged: Option<PathBuf>) -> Self {
        Self {
            is_merged: merged.is_some(),
            path: merged.unwrap_or_default(),
            ..Self::default()
        }
    }

    fn add(
        &mut self,
        list: &'static str,
        write: impl FnOnce(&mut Vec<u8>, &mut Tables),
    ) -> Result<()> {
        let output = match self.lists.entry(list) {
            Entry::Vacant(entry) => entry.insert(Output::create(self.path.clone())?),
            Entry::Occupied(entry) => {
                let output = entry.into_mut();
                output.buffer.extend_from_slice(b",\n");
                output
            }
        };
        write(&mut output.buffer, &mut self.tables);
        output.drain_if_full()
    }

    fn write_list(&mut self, output: &mut Output, key: &str, list: &str) -> Result<()> {
        output.buffer.extend(format!("\n\"{key}\":[").bytes());
        if let Some(entries) = self.lists.remove(list) {
            output.append(entries)?;
        }
        output.buffer.push(b']');
        Ok(())
    }

    /// Tables go before records, so that a reader needs one pass.
    fn write_process(
        &mut self,
        output: &mut Output,
        process: &Process,
        stats: &Stats,
    ) -> Result<()> {
        open_object(output, &tables::members(process, stats))?;
        tables::write_symbols(output, process, &mut self.tables)?;
        output.buffer.extend_from_slice(b"\n\"strings\":");
        open_object(output, &tables::strings(process, &self.tables))?;
        self.write_list(output, "marker_api", MARKER_TEXTS)?;
        output
            .buffer
            .extend_from_slice(br#"},"callback_records":{"#);
        self.write_list(output, COUNTERS, COUNTERS)?;
        output.buffer.extend_from_slice(br#"},"buffer_records":{"#);
        let own = OWN_RECORDS
            .into_iter()
            .filter(|list| self.lists.contains_key(list));
        for list in [&BUFFER_RECORDS[..], &own.collect::<Vec<_>>()].concat() {
            self.write_list(output, list, list)?;
            output.buffer.push(b',');
        }
        output.buffer.pop();
        output.buffer.extend_from_slice(b"}}");
        Ok(())
    }
}

/// Writes an object that has members, and leaves it open for more.
fn open_object(output: &mut Output, object: &Value) -> Result<()> {
    serde_json::to_writer(&mut output.buffer, object)?;
    output.buffer.pop();
    output.buffer.push(b',');
    Ok(())
}

impl Writer for JsonWriter {
    fn begin(&mut self, _: &Process, prefix: &Path) -> Result<()> {
        if !self.is_merged {
            self.path = suffixed(prefix, "results.json");
        }
        self.tables = Tables::default();
        Ok(())
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        let list = match event {
            Event::Call(call) => StatsDomain::from(process[call.function].domain).file_stem(),
            Event::Marker(marker) => {
                self.add(MARKER_TEXTS, |buffer, _| {
                    records::marker_text(buffer, marker)
                })?;
                "marker_api"
            }
            Event::Dispatch(_) => "kernel_dispatch",
            Event::Copy(_) => "memory_copy",
            Event::Allocation(_) => "memory_allocation",
            Event::Scratch(_) => "scratch_memory",
            Event::Counters(_) => COUNTERS,
            Event::PcSample(sample) if sample.issue.is_none() => "pc_sample_host_trap",
            Event::PcSample(_) => "pc_sample_stochastic",
            Event::Edge(_) => "edges",
            Event::Stack(_) | Event::Reading(_) => return Ok(()),
        };
        self.add(list, |buffer, tables| tables.write(buffer, process, event))
    }

    fn end(&mut self, process: &Process, stats: &Stats, files: &mut Vec<PathBuf>) -> Result<()> {
        let (mut output, opening) = match self.output.take() {
            Some(output) => (output, ",\n"),
            None => (
                Output::create(self.path.clone())?,
                r#"{"rocprofiler-sdk-tool":["#,
            ),
        };
        output.buffer.extend_from_slice(opening.as_bytes());
        self.write_process(&mut output, process, stats)?;
        self.output = Some(output);
        if self.is_merged {
            Ok(())
        } else {
            self.finish(files)
        }
    }

    fn finish(&mut self, files: &mut Vec<PathBuf>) -> Result<()> {
        if let Some(mut output) = self.output.take() {
            output.buffer.extend_from_slice(b"]}\n");
            files.push(output.commit()?);
        }
        Ok(())
    }
}
