//! Perfetto traces: one file for all processes.

mod annotations;
mod packets;
mod process;
mod stacks;
mod tasks;

use std::fs::OpenOptions;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rocprof_events::{Event, Process, Result};

use super::file::{Output, cannot_write};
use super::timeline::Layout;
use super::{ExportOptions, Writer};
use crate::{Stats, facts};
use packets::{Packets, Task};
use process::ProcessTracks;
use tasks::Tasks;

pub(super) struct PerfettoWriter {
    path: PathBuf,
    layout: Layout,
    tasks: Tasks,
    processes: usize,
    packets: Option<Packets>,
    open: Option<ProcessTracks>,
}

impl PerfettoWriter {
    pub fn own(path: PathBuf, options: &ExportOptions) -> Self {
        Self {
            path,
            layout: Layout::new(options),
            tasks: Tasks::own(),
            processes: 0,
            packets: None,
            open: None,
        }
    }

    /// Appends to a trace that others append to as well, in wall-clock time.
    pub fn shared(path: PathBuf, options: &ExportOptions) -> Self {
        Self {
            tasks: Tasks::Shared(Vec::new()),
            ..Self::own(path, options)
        }
    }
}

impl Writer for PerfettoWriter {
    fn begin(&mut self, process: &Process, _: &Path) -> Result<()> {
        let packets = match &mut self.packets {
            Some(packets) => packets,
            none => none.insert(Packets::new(Output::create(self.path.clone())?)),
        };
        self.processes += 1;
        let identity = facts::identity(process, self.processes);
        let shift_ns = match (&self.tasks, process.clock) {
            (Tasks::Shared(_), Some(clock)) => clock.realtime_ns.wrapping_sub(clock.boottime_ns),
            _ => 0,
        };
        // Nine bytes as a varint, with room to count on.
        let uuid = identity >> 2 | 1 << 61;
        packets.begin_sequence((identity as u32).max(2));
        let (name, pid) = (facts::title(process), process.pid);
        self.tasks.add(
            packets,
            Task {
                uuid,
                name,
                pid,
                tid: None,
            },
        );
        let tracks = ProcessTracks::new(self.layout, uuid, shift_ns);
        self.open.insert(tracks).describe(packets, process);
        Ok(())
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        let (Some(tracks), Some(packets)) = (&mut self.open, &mut self.packets) else {
            return Ok(());
        };
        tracks.event(packets, &mut self.tasks, process, event);
        packets.output.drain_if_full()
    }

    fn end(&mut self, process: &Process, _: &Stats, _: &mut Vec<PathBuf>) -> Result<()> {
        if let (Some(tracks), Some(packets)) = (self.open.take(), &mut self.packets) {
            tracks.end(packets, process);
        }
        Ok(())
    }

    fn finish(&mut self, files: &mut Vec<PathBuf>) -> Result<()> {
        let Some(Packets { output, .. }) = self.packets.take() else {
            return Ok(());
        };
        files.push(match &mut self.tasks {
            Tasks::Own { .. } => output.commit()?,
            Tasks::Shared(tasks) => append_whole(output, std::mem::take(tasks))?,
        });
        Ok(())
    }
}

/// Traces joined end to end are a trace, so a rank needs only the lock and a way to back out.
fn append_whole(part: Output, tasks: Vec<Task>) -> Result<PathBuf> {
    let path = part.path().to_owned();
    let failed = |cause: io::Error| cannot_write(&path, cause);
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false);
    let mut file = options.open(&path).map_err(failed)?;
    let locked = file.lock();
    locked.map_err(|cause| cannot_write(&path, format!("it cannot be locked: {cause}")))?;
    let offset = file.seek(SeekFrom::End(0)).map_err(failed)?;
    let appended = (file
        .write_all(&tasks::describe_at(offset, tasks))
        .map_err(failed))
    .and_then(|()| part.copy_to(&mut file))
    .and_then(|()| file.sync_data().map_err(failed));
    if appended.is_err() {
        // The first error is the one to report.
        let _ = file.set_len(offset);
    }
    appended.map(|()| path)
}
