//! The virtual GPU's log of what it ran. Times are `CLOCK_BOOTTIME`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

/// A kernel that ran to its end.
#[derive(Debug, Clone, Deserialize)]
pub struct Dispatch {
    #[serde(skip)]
    pub pid: u32,
    /// The GPU's node in the topology. The first GPU is node 1.
    pub node: u32,
    /// `hsa_queue_t::id`.
    pub queue: u64,
    /// Tells the queues of a process apart even after an `exec`, when ids start again.
    pub queue_created_ns: u64,
    /// The packet's index in its queue.
    pub index: u64,
    /// The packet's first 16 bits.
    pub header: u16,
    /// Mangled, without `.kd`.
    pub name: String,
    pub start_ns: u64,
    pub end_ns: u64,
    /// In work-items.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    pub scratch_bytes: u32,
    pub lds_bytes: u32,
    /// `COMPUTE_PGM_RSRC1` of the kernel's descriptor.
    pub rsrc1: u32,
    /// `COMPUTE_PGM_RSRC3` of the kernel's descriptor.
    pub rsrc3: u32,
}

/// A copy made by a DMA engine.
#[derive(Debug, Clone, Deserialize)]
pub struct Transfer {
    #[serde(skip)]
    pub pid: u32,
    pub node: u32,
    pub bytes: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Enable,
    Disable,
    Start,
    Read,
    Stop,
}

/// A packet whose commands worked on the counters.
#[derive(Debug, Clone, Deserialize)]
pub struct Counting {
    #[serde(skip)]
    pub pid: u32,
    pub node: u32,
    pub queue: u64,
    pub index: u64,
    pub action: Action,
    pub header: u16,
    /// Where its commands lie.
    pub address: u64,
    /// For a read, how many kernels have added to the counts.
    pub kernels: u32,
    /// How many of those were still running.
    pub unfinished: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Dispatch(Dispatch),
    Transfer(Transfer),
    Counting(Counting),
}

#[derive(Debug, Default)]
pub struct Truth {
    /// By process, queue and index. Without the HSA runtime's own nameless kernels, which run on
    /// private queues that no profiler sees.
    pub dispatches: Vec<Dispatch>,
    pub transfers: Vec<Transfer>,
    /// For each process, in the order in which they ran.
    pub counting: Vec<Counting>,
}

impl Truth {
    /// Reads the logs of all the processes that used `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut truth = Self::default();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            truth
                .add(&path)
                .with_context(|| path.display().to_string())?;
        }
        truth
            .dispatches
            .sort_by_key(|d| (d.pid, d.queue_created_ns, d.index));
        truth.transfers.sort_by_key(|t| (t.pid, t.start_ns));
        Ok(truth)
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let pid = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .parse()?;
        let text = fs::read_to_string(path)?;
        // A process can be killed in the middle of its last line.
        for line in text
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
        {
            match serde_json::from_str(line)? {
                Line::Dispatch(dispatch) if dispatch.name.is_empty() => {}
                Line::Dispatch(dispatch) => self.dispatches.push(Dispatch { pid, ..dispatch }),
                Line::Counting(packet) => self.counting.push(Counting { pid, ..packet }),
                Line::Transfer(transfer) => self.transfers.push(Transfer { pid, ..transfer }),
            }
        }
        Ok(())
    }

    /// The dispatches whose mangled name contains `part`.
    pub fn named<'a>(&'a self, part: &'a str) -> impl Iterator<Item = &'a Dispatch> {
        self.dispatches
            .iter()
            .filter(move |d| d.name.contains(part))
    }
}
