//! Keeps only the latest records of a job, and notices when they are worth saving.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rocprof_protocol::live::layout::header;
use rocprof_protocol::live::{Arena, boottime_ns, free_bytes};
use rocprof_text::{duration, grouped};

use crate::mover::{Mover, Task};
use crate::running::TURN_FILE;

const CHECK_INTERVAL_NS: u64 = 100_000_000;
/// A job that ends within this time of a fault or a crash is saved only once, at its end.
const SETTLING_NS: u64 = 1_000_000_000;
/// The records of so many processes that have gone are kept.
const MOST_GONE: usize = 16;
/// The rings of a node's eight ranks leave the job half of the room.
const ROOM_PARTS: u64 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FlightRecorder {
    /// For each process.
    pub bytes: u64,
    /// How far back a saved recording goes, at most.
    pub length: Option<Duration>,
    pub hang_timeout: Option<Duration>,
}

pub(crate) struct Keeper {
    mover: Mover,
    /// Whoever saves the records holds this meanwhile.
    turn: File,
    hang_timeout: Option<Duration>,
    checked_ns: u64,
    is_hung: bool,
    /// The live files of the processes whose fault or crash has been seen.
    troubled: Vec<PathBuf>,
    /// When to save, and why.
    due: Option<(u64, String)>,
}

impl Keeper {
    pub fn new(
        asked: FlightRecorder,
        live_folder: &Path,
        warn: &mut dyn FnMut(&str),
    ) -> io::Result<Self> {
        let turn = File::open(live_folder.join(TURN_FILE))?;
        let bytes = asked.bytes.min(free_bytes(&turn) / ROOM_PARTS);
        if bytes < asked.bytes {
            warn(&format!(
                "the flight recorder takes only {} kB for each process, as {} has little room; ROCPROF_TMPDIR can name another folder",
                grouped(bytes / 1000),
                live_folder.parent().unwrap_or(live_folder).display()
            ));
        }
        Ok(Self {
            mover: Mover::with_task(live_folder, live_folder, Task::KeepLatest(bytes)),
            turn,
            hang_timeout: asked.hang_timeout,
            checked_ns: 0,
            is_hung: false,
            troubled: Vec::new(),
            due: None,
        })
    }

    /// Returns whether records were flowing. `save` is given the reason.
    pub fn step(&mut self, save: &mut dyn FnMut(&str)) -> bool {
        if self.turn.try_lock().is_err() {
            return true;
        }
        let (has_moved, now_ns) = (self.mover.step(), boottime_ns());
        if now_ns - self.checked_ns >= CHECK_INTERVAL_NS {
            self.checked_ns = now_ns;
            self.look_for_trouble(now_ns);
            self.look_for_hang(now_ns);
        }
        let _ = self.turn.unlock();
        self.due
            .take_if(|due| due.0 <= now_ns)
            .inspect(|due| save(&due.1));
        has_moved
    }

    fn look_for_trouble(&mut self, now_ns: u64) {
        let mut gone = Vec::new();
        for arena in self.mover.arenas() {
            let (pid, gone_ns, path) = (
                field(arena, header::PID),
                field(arena, header::GONE_NS),
                arena.path().to_owned(),
            );
            // Many processes end with `_exit` or `exec`, so only one that leaves work behind is taken to have crashed.
            let has_crashed = gone_ns != 0
                && field(arena, header::EXIT_NS) == 0
                && arena.oldest_in_flight_ns().is_some();
            let trouble = if field(arena, header::FAULTS) > 0 {
                Some("had a GPU fault")
            } else {
                has_crashed.then_some("died with work in flight")
            };
            if let Some(trouble) = trouble.filter(|_| !self.troubled.contains(&path)) {
                self.due
                    .get_or_insert((now_ns + SETTLING_NS, format!("process {pid} {trouble}")));
                self.troubled.push(path.clone());
            }
            gone.extend((gone_ns != 0).then_some((gone_ns, path)));
        }
        gone.sort_unstable();
        for (_, path) in gone
            .iter()
            .rev()
            .skip(MOST_GONE)
            .filter(|_| self.due.is_none())
        {
            self.mover.drop_process(path);
            self.troubled.retain(|known| known != path);
        }
    }

    /// A hang is saved once, however long it lasts.
    fn look_for_hang(&mut self, now_ns: u64) {
        let Some(timeout_ns) = self.hang_timeout.map(|timeout| timeout.as_nanos() as u64) else {
            return;
        };
        let mut running = self
            .mover
            .arenas()
            .filter(|arena| field(arena, header::GONE_NS) == 0);
        let hung = running.find(|arena| {
            arena
                .oldest_in_flight_ns()
                .is_some_and(|ns| now_ns.saturating_sub(ns) >= timeout_ns)
        });
        if let Some(arena) = hung.filter(|_| !self.is_hung) {
            self.due = Some((
                now_ns,
                format!(
                    "process {} has had work in flight for {}",
                    field(arena, header::PID),
                    duration(timeout_ns as f64)
                ),
            ));
        }
        self.is_hung = hung.is_some();
    }
}

fn field(arena: &Arena, word: usize) -> u64 {
    arena.header(word).load(Relaxed)
}
