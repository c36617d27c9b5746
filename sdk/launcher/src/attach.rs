//! Takes a recording from runs that another launcher has started: a window of one on standby, or
//! what a flight recorder holds.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, anyhow, ensure};
use rocprof_formats::recording::Manifest;
use rocprof_protocol::live::layout::header;
use rocprof_protocol::live::{Control, Tracing, Window, boottime_ns, is_held};
use serde::{Deserialize, Serialize};

use crate::mover::{Mover, Task};
use crate::running::{self, Target};
use crate::{BUSY_INTERVAL, Plan, Unused, folders, periods, signals};

/// How long a process has to act on a change of the window. At its end it first waits for its GPUs.
const ANSWER_PATIENCE: Duration = Duration::from_secs(5);
/// The launcher holds the turn only for a moment.
const TURN_PATIENCE: Duration = Duration::from_millis(200);
const DUMP_PATIENCE: Duration = Duration::from_secs(30);

/// What a launcher leaves in its live folder for those that come later.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub counting: Option<rocprof_protocol::request::Counting>,
    pub tracing: u64,
    pub latest_ns: Option<u64>,
    pub kokkos: bool,
    pub torch: bool,
}

impl Offer {
    pub const FILE_NAME: &str = "offer.json";

    fn of(target: &Target) -> Result<Self> {
        Ok(serde_json::from_reader(io::BufReader::new(
            rocprof_protocol::live::reopen(&target.control.folder().join(Self::FILE_NAME))?,
        ))?)
    }
}

pub struct Attachment {
    pub pid: u32,
    pub has_children: bool,
    /// Without one, it lasts until Enter or a signal.
    pub length: Option<Duration>,
}

/// Until this is dropped, `--recover` leaves the recording alone.
pub struct Taken {
    pub recording: PathBuf,
    _attended: Control,
}

/// Makes an empty recording.
fn take(
    plan: &Plan,
    describe: impl FnOnce(&mut Manifest),
    warn: &mut dyn FnMut(&str),
) -> Result<Taken> {
    let _output_folder = Unused::watch(&plan.output_folder);
    let (live_folder, recording) = folders::create(&plan.output_folder, warn)?;
    let attended = Control::create(live_folder.path(), Tracing::NOTHING)?;
    let mut manifest = crate::manifest(plan, live_folder.path());
    describe(&mut manifest);
    crate::write_manifest(&manifest, recording.path())?;
    let _ = live_folder.keep();
    Ok(Taken {
        recording: recording.keep(),
        _attended: attended,
    })
}

/// Copies what the flight recorders of a process and its descendants hold. They go on.
pub fn dump(plan: &Plan, pid: u32, warn: &mut dyn FnMut(&str)) -> Result<Taken> {
    let targets = running::find(
        pid,
        true,
        (Tracing::FLIGHT_RECORDER, "--flight-recorder 10s"),
    )?;
    let offer = Offer::of(&targets[0])?;
    let taken = take(
        plan,
        |manifest| {
            (manifest.tracing, manifest.latest_ns, manifest.counting) =
                (offer.tracing, offer.latest_ns, offer.counting)
        },
        warn,
    )?;
    for folder in targets.iter().map(|target| target.control.folder()) {
        let _turn = running::take_turn(folder, DUMP_PATIENCE)
            .context("another command is saving this flight recorder")?;
        Mover::with_task(folder, &taken.recording, Task::Copy)
            .finish()
            .map_err(|cause| anyhow!(cause))?;
    }
    Ok(taken)
}

/// One run's part in a window.
struct Part {
    target: Target,
    mover: Mover,
    window: Window,
    _held: Vec<File>,
}

/// Traces a process on standby. `started` is called once it is recording.
pub fn attach(
    plan: &Plan,
    asked: &Attachment,
    started: &dyn Fn(),
    warn: &mut dyn FnMut(&str),
) -> Result<Taken> {
    let pid = asked.pid;
    let targets = running::find(pid, asked.has_children, (Tracing::STANDBY, "--standby"))?;
    let turn = |target: &Target| {
        check(plan, &Offer::of(target)?, pid)?;
        running::take_turn(target.control.folder(), TURN_PATIENCE)
            .with_context(|| format!("another rocprofv3 is attached to the run of process {pid}"))
    };
    let turns = targets.iter().map(turn).collect::<Result<Vec<_>>>()?;
    let held = signals::Held::new();
    // A command that was killed has left its window open.
    for target in &targets {
        let window = target.control.window();
        if window.is_open() {
            let mut mover = Mover::new(target.control.folder(), Path::new(""));
            target.control.set_window(Window {
                number: window.number + 1,
                ..window
            });
            await_answers(&mut mover, window.number + 1, &mut |_| {});
        }
    }
    let taken = take(
        plan,
        |manifest| manifest.attached_ns = Some(boottime_ns()),
        warn,
    )?;
    let open = |(target, turn)| Part::open(target, turn, plan, asked, &taken.recording);
    let mut parts = targets
        .into_iter()
        .zip(turns)
        .map(open)
        .collect::<io::Result<Vec<_>>>()?;
    parts.iter_mut().for_each(|part| part.await_answers(warn));
    started();
    let (since, enter) = (Instant::now(), asked.length.is_none().then(await_enter));
    let goes_on = || {
        asked.length.is_none_or(|length| since.elapsed() < length)
            && !enter.as_ref().is_some_and(thread::JoinHandle::is_finished)
            && running::is_alive(pid)
    };
    while goes_on() && held.next(BUSY_INTERVAL).is_none() {
        for part in &mut parts {
            part.target
                .control
                .set_suspended(!periods::state_at(&plan.periods, since.elapsed()).0);
            part.mover.step();
        }
    }
    for part in &mut parts {
        part.window.number += 1;
        part.target.control.set_window(part.window);
    }
    for mut part in parts {
        part.await_answers(warn);
        part.mover.finish().map_err(|cause| anyhow!(cause))?;
    }
    Ok(taken)
}

/// What needs a hand in the program from its start cannot be had later.
fn check(plan: &Plan, offer: &Offer, pid: u32) -> Result<()> {
    let needs = [
        (plan.kokkos && !offer.kokkos, "--kokkos-trace"),
        (plan.torch && !offer.torch, "--torch-trace"),
        (plan.counting.is_some() && offer.counting.is_none(), "--pmc"),
    ];
    for (is_missing, option) in needs {
        ensure!(
            !is_missing,
            "{option} needs process {pid} to have been started for it: rocprofv3 --standby {option} ..."
        );
    }
    ensure!(
        plan.counting.is_none()
            || serde_json::to_value(&plan.counting)? == serde_json::to_value(&offer.counting)?,
        "process {pid} was started for other counters; give the same --pmc, filters and --multiplex as with --standby"
    );
    Ok(())
}

/// The thread never ends if there is no input to read, as in a script.
fn await_enter() -> thread::JoinHandle<()> {
    signals::spawn_deaf(|| {
        if !matches!(io::stdin().read_line(&mut String::new()), Ok(1..)) {
            loop {
                thread::park();
            }
        }
    })
}

impl Part {
    fn open(
        target: Target,
        turn: File,
        plan: &Plan,
        asked: &Attachment,
        recording: &Path,
    ) -> io::Result<Self> {
        let (control, folder) = (&target.control, target.control.folder());
        // A new file, since a child of the program may have inherited a look at the last one.
        let path = folder.join(Window::FILE_NAME);
        let _ = fs::remove_file(&path);
        let attached = File::create_new(path)?;
        attached.set_permissions(Permissions::from_mode(0o644))?;
        attached.lock()?;
        let window = Window {
            number: control.window().number + 1,
            tracing: plan.traced(),
            pid: target.pid,
            has_children: asked.has_children,
        };
        let mut mover = Mover::with_task(folder, recording, Task::MoveWindow(window.number));
        mover.find_processes();
        for arena in mover.arenas() {
            (header::TALLIES..header::WORDS).for_each(|word| arena.header(word).store(0, Relaxed));
        }
        control.set_suspended(!periods::state_at(&plan.periods, Duration::ZERO).0);
        control.set_window(window);
        Ok(Self {
            target,
            mover,
            window,
            _held: vec![turn, attached],
        })
    }

    fn await_answers(&mut self, warn: &mut dyn FnMut(&str)) {
        await_answers(&mut self.mover, self.window.number, warn);
    }
}

/// Only a process that has started the GPU runtime listens, and it has then answered a window before.
fn await_answers(mover: &mut Mover, number: u64, warn: &mut dyn FnMut(&str)) {
    let started = Instant::now();
    mover.find_processes();
    let is_silent = |arena: &&rocprof_protocol::live::Arena| {
        (1..=number).contains(&arena.header(header::ANSWERED).load(Acquire))
            && is_held(arena.path())
    };
    while mover.arenas().any(|arena| is_silent(&arena)) && started.elapsed() < ANSWER_PATIENCE {
        thread::sleep(Duration::from_micros(200));
    }
    for arena in mover.arenas().filter(is_silent) {
        warn(&format!(
            "process {} does not answer: it is stopped, or its GPU has much work queued",
            arena.header(header::PID).load(Relaxed)
        ));
    }
}
