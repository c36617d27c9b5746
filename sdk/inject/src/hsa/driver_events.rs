//! Reads what the driver does to this process. Without root, only the process itself may.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::Duration;

use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::layout::Tally;
use rocprof_protocol::live::record::Kind;
use rocprof_protocol::{driver, kfd};

use super::agents;
use crate::process::{self, guarded, lock};
use crate::subscribers::recorder::{self, Caveat};
use crate::{sys, thread};

/// How soon the thread notices that it is to stop. The driver keeps only a few lines, so those wake it at once.
const INTERVAL: Duration = Duration::from_millis(20);

static STOPPING: AtomicBool = AtomicBool::new(false);
static THREAD: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);

pub fn start() {
    if !recorder::wanted().has(Tracing::KFD) {
        return;
    }
    STOPPING.store(false, Relaxed);
    let spawn = |sources: Vec<File>| {
        sys::spawn_deaf("rocprof-driver", move || _ = guarded(|| follow(&sources)))
    };
    match open().and_then(spawn) {
        Ok(thread) => *lock(&THREAD) = Some(thread),
        Err(cause) => recorder::note(
            Caveat::NoDriverEvents,
            &format!("process(es) got no events from the driver: {cause}"),
        ),
    }
}

/// Returns once all events so far have been recorded.
pub fn stop() {
    STOPPING.store(true, Relaxed);
    if let Some(thread) = lock(&THREAD).take() {
        let _ = thread.join();
    }
}

fn open() -> io::Result<Vec<File>> {
    let device = driver::open("/dev/kfd")?;
    let open = |gpu_id: u32| {
        if gpu_id == 0 {
            return Err(io::Error::other("that needs ROCm 6 or later"));
        }
        let mut source = driver::open_events(&device, gpu_id)?;
        source
            .write_all(&kfd::mask(recorder::wanted()).to_ne_bytes())
            .map(|()| source)
    };
    agents::gpu_ids().into_iter().map(open).collect()
}

fn follow(sources: &[File]) {
    let (mut pairs, mut texts) = (kfd::Pairs::default(), vec![Vec::new(); sources.len()]);
    loop {
        let is_last = STOPPING.load(Relaxed);
        for (mut source, text) in sources.iter().zip(&mut texts) {
            // A descriptor with nothing more to give fails the read, and does not wait.
            let _ = source.read_to_end(text);
            let whole = text
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |end| end + 1);
            for line in String::from_utf8_lossy(text.drain(..whole).as_slice()).lines() {
                record(pairs.add(line));
            }
        }
        if is_last || driver::await_events(sources, INTERVAL).is_err() {
            return;
        }
    }
}

fn record(line: Result<Option<kfd::Paired>, kfd::Unreadable>) -> Option<()> {
    let (event, operation, fields) = line
        .map_err(|_| process::tally(Tally::LostDriverEvents))
        .ok()??;
    if event == kfd::DROPPED {
        process::arena()?.tally(Tally::LostDriverEvents, fields.size);
    }
    recorder::is_taking(if event == kfd::DROPPED {
        Tracing::KFD_DROPPED
    } else {
        Tracing::KFD
    })
    .then_some(())?;
    thread::current()
        .write(|writer| writer.append_fixed(Kind::Driver, event << 8 | operation, &fields))
        .map(drop)
}
