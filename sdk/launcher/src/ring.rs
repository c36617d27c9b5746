//! A flight recorder's latest chunks of one process.
//!
//! They lie in a file beside the process's own, in memory unless `ROCPROF_TMPDIR` says otherwise, so that they
//! outlast a launcher that is killed with its job.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_protocol::live::layout::{CHUNK_BYTES, CHUNK_WORDS, header};
use rocprof_protocol::live::record::{Head, Kind, records};
use rocprof_protocol::live::{Arena, RING_EXTENSION};

pub struct Ring {
    capacity: usize,
    /// For each place, a time after the start of every record of its chunk.
    after_ns: Vec<u64>,
    next: usize,
}

impl Ring {
    pub fn new(bytes: u64) -> Self {
        Self {
            capacity: (bytes as usize / CHUNK_BYTES).max(1),
            after_ns: Vec::new(),
            next: 0,
        }
    }

    /// Takes sealed chunks in the place of its oldest.
    pub fn add(&mut self, arena: &Arena, indices: &[u32], buffer: &mut Vec<u64>) -> io::Result<()> {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(arena.path().with_extension(RING_EXTENSION))?;
        let mut write = |index: u32, place: usize| {
            buffer.clear();
            arena.snapshot(index, buffer);
            let latest_ns = records(buffer)
                .filter_map(|(_, head, body)| time_ns(head, body))
                .max();
            buffer.resize(CHUNK_WORDS, 0);
            file.write_all_at(bytemuck::cast_slice(buffer), (place * CHUNK_BYTES) as u64)
                .map(|()| latest_ns.map_or(0, |ns| ns.saturating_add(1)))
        };
        if self.after_ns.is_empty() {
            write(0, 0)?;
        }
        for &index in indices {
            let overwritten_ns = self.after_ns.get(self.next).copied();
            arena
                .header(header::KEPT_FROM_NS)
                .fetch_max(overwritten_ns.unwrap_or(0), Relaxed);
            let after_ns = write(index, 1 + self.next).inspect_err(|_| {
                // With no more room it stays as large as it is.
                (self.capacity, self.next) = (self.after_ns.len().max(1), 0);
                let _ = file.set_len(((1 + self.after_ns.len()) * CHUNK_BYTES) as u64);
            })?;
            self.after_ns
                .resize(self.after_ns.len().max(self.next + 1), 0);
            self.after_ns[self.next] = after_ns;
            self.next = (self.next + 1) % self.capacity;
        }
        Ok(())
    }
}

fn time_ns(head: Head, body: &[u64]) -> Option<u64> {
    match head.kind {
        Kind::Definition | Kind::Stacks => None,
        Kind::Close => body.get(1).copied(),
        _ => body.first().copied(),
    }
}
