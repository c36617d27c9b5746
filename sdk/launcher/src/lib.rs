//! Runs a program with the tracing library in it, and keeps its recording.
//!
//! The program gets its arguments, streams, signals and exit status as it would unprofiled.
//!
//! ```no_run
//! use rocprof_launcher::{Plan, Tracing};
//!
//! let plan = Plan {
//!     command: vec!["./app".into()],
//!     tracing: Tracing::KERNELS,
//!     output_folder: "out".into(),
//!     ..Plan::default()
//! };
//! let run = rocprof_launcher::run(&plan, &mut |warning| eprintln!("{warning}"))?;
//! println!("the recording is in {}", run.recording.display());
//! run.ending.imitate();
//! # Ok::<(), anyhow::Error>(())
//! ```

mod attach;
mod environment;
mod flight_recorder;
mod folders;
mod groups;
mod input;
mod library;
mod mover;
pub mod output;
pub mod pc_sampling;
mod periods;
mod program;
mod ring;
mod run_id;
mod running;
mod sample_file;
mod signals;
mod standby;
mod stored;
mod survivors;
pub mod tools;
mod torch;

pub use attach::{Attachment, Taken, attach, dump};
pub use flight_recorder::FlightRecorder;
pub use mover::Mover;
pub use running::command_of;
pub use sample_file::SampleFile;
pub use standby::stand_by;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::{Result, anyhow};
use rocprof_formats::recording::Manifest;
use rocprof_protocol::live::Control;
pub use rocprof_protocol::live::{Sighting, Tracing};
use rocprof_protocol::pc_sampling::Sampling;
use rocprof_protocol::request::Counting;

pub use folders::{Unused, discard, live_parent};
pub use groups::{own_group, own_session};
pub use input::Input;
pub use library::{install_file, unpack as unpack_library, unpack_embedded, write_roctx};
pub use periods::Period;
pub use program::{Ending, NotStarted, Stopping, become_program, run_untraced, signal_name};
pub use signals::{is_in_status, pending_stop_request, release as release_signals};
pub use survivors::Survivor;

use self::attach::Offer;
use self::flight_recorder::Keeper;
use self::mover::Task;
use self::program::Program;

/// How long we sleep while records are flowing, and while they are not.
const BUSY_INTERVAL: Duration = Duration::from_millis(2);
const IDLE_INTERVAL: Duration = Duration::from_millis(16);

#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    pub tracing: Tracing,
    /// The recording is kept below this folder.
    pub output_folder: PathBuf,
    /// More libraries for `LD_PRELOAD`.
    pub preload: Vec<PathBuf>,
    /// A library that holds the tracing library, to take its place.
    pub library: Option<PathBuf>,
    /// More variables for the program.
    pub environment: Vec<(String, OsString)>,
    /// Brings no tracing library into the program: it is only watched from outside.
    pub is_untouched: bool,
    /// Leaves the program's own profilers, such as PyTorch's, without GPU work.
    pub serves_no_tools: bool,
    /// Have Kokkos report its regions.
    pub kokkos: bool,
    /// Have PyTorch report its operators.
    pub torch: bool,
    /// When to record; always, if there are none.
    pub periods: Vec<Period>,
    /// Hardware counters to read around dispatches.
    pub counting: Option<Counting>,
    /// Samples of waves to take. They need [`Tracing::KERNELS`].
    pub sampling: Option<Sampling>,
    /// Which of the command's several runs of the program this is, from 1.
    pub pass: Option<u32>,
    /// Keeps only the latest records, and makes a recording of them only if the program fails.
    pub flight_recorder: Option<FlightRecorder>,
    /// Stored in the recording's manifest.
    pub settings: serde_json::Value,
}

impl Plan {
    /// What its processes are to trace, for the sake of its counters and samples too.
    fn traced(&self) -> Tracing {
        let mut tracing = self.tracing;
        if self.counting.is_some() {
            // Counting follows the queues as a kernel trace does.
            let unwanted = if tracing.has(Tracing::KERNELS) {
                Tracing::NOTHING
            } else {
                Tracing::ONLY_COUNTED
            };
            tracing = tracing | Tracing::COUNTERS | Tracing::KERNELS | unwanted;
        }
        let modes = [
            self.sampling.as_ref().map(|_| Tracing::PC_SAMPLES),
            self.flight_recorder.map(|_| Tracing::FLIGHT_RECORDER),
        ];
        modes
            .into_iter()
            .flatten()
            .fold(tracing, |all, mode| all | mode)
    }

    fn latest_ns(&self) -> Option<u64> {
        Some(self.flight_recorder?.length?.as_nanos() as u64)
    }
}

/// Watches a run from outside, and adds to its recording.
pub trait Companion {
    /// Called on the thread that then starts the program.
    fn prepare(&mut self, _recording: &Path, _warn: &mut dyn FnMut(&str)) -> Result<()> {
        Ok(())
    }

    /// The signals that are meant for the program are held by now, also in threads that start here.
    fn started(&mut self, _pid: u32) {}

    /// A flight recorder has seen a hang, a fault or a crash, and the job goes on.
    fn save(&mut self, _cause: &str) {}

    /// The program has ended, and the live folder is still as it left it.
    fn ended(&mut self) {}
}

impl Companion for () {}

/// A run whose program has ended. Until this is dropped, `--recover` leaves its recording alone.
pub struct Run {
    pub pid: u32,
    pub ending: Ending,
    /// When the program was seen to end.
    pub ended: Instant,
    /// The signal with which the user asked to stop, however the program took it.
    pub stop_request: Option<i32>,
    /// The folder of the recording.
    pub recording: PathBuf,
    /// A flight recorder's is not if all went well, and is then left empty.
    pub is_wanted: bool,
    /// Processes of the run that outlive the program.
    pub survivors: Vec<Survivor>,
    control: Control,
}

impl Run {
    /// Whether any process of the run reported this.
    pub fn saw(&self, sighting: Sighting) -> bool {
        self.sightings(sighting) > 0
    }

    pub fn sightings(&self, sighting: Sighting) -> u64 {
        self.control.sightings(sighting)
    }
}

/// Runs the program to its end. From then on this process holds back the signals that would stop
/// it, so that a second Ctrl-C cannot spoil the export; [`Ending::imitate`] ends it.
pub fn run(plan: &Plan, warn: &mut dyn FnMut(&str)) -> Result<Run> {
    run_with(plan, &mut (), warn)
}

/// The same with a companion.
pub fn run_with(
    plan: &Plan,
    companion: &mut dyn Companion,
    warn: &mut dyn FnMut(&str),
) -> Result<Run> {
    let library = match &plan.library {
        None if plan.is_untouched => None,
        None => Some(library::unpack()?),
        own => own.clone(),
    };
    let _output_folder = Unused::watch(&plan.output_folder);
    let (live_folder, recording) = folders::create(&plan.output_folder, warn)?;
    let start = || -> Result<_> {
        let control = create_control(plan, live_folder.path())
            .map_err(|cause| anyhow!("{}: {cause}", live_folder.path().display()))?;
        control.set_suspended(!periods::state_at(&plan.periods, Duration::ZERO).0);
        write_manifest(&manifest(plan, live_folder.path()), recording.path())?;
        let variables = environment::variables(plan, library.as_deref(), live_folder.path(), warn)?;
        companion.prepare(recording.path(), warn)?;
        let keeper = plan
            .flight_recorder
            .map(|asked| Keeper::new(asked, live_folder.path(), warn))
            .transpose()?;
        Ok((control, keeper, Program::start(&plan.command, variables)?))
    };
    let (control, mut keeper, mut program) = match { start }() {
        Ok(started) => started,
        Err(error) => {
            folders::remove_recording(&recording.keep());
            return Err(error);
        }
    };
    let (live_folder, recording) = (live_folder.keep(), recording.keep());

    companion.started(program.pid());
    control.set_program(program.pid());
    let mut mover = Mover::with_task(
        &live_folder,
        &recording,
        if keeper.is_some() {
            Task::Copy
        } else {
            Task::Move
        },
    );
    let mut told_of_failure = false;
    let mut step = |warn: &mut dyn FnMut(&str)| {
        if let Some(failure) = mover.failure().filter(|_| !told_of_failure) {
            warn(&format!(
                "{failure}; records wait in a temporary folder, and are dropped if that runs short of room"
            ));
            told_of_failure = true;
        }
        match &mut keeper {
            Some(keeper) => keeper.step(&mut |cause| companion.save(cause)),
            None => mover.step(),
        }
    };
    let ending = attend(&mut program, &mut step, &control, &plan.periods, warn)?;
    let ended = Instant::now();
    control.set_suspended(true);
    companion.ended();
    if keeper.is_some() {
        // What is saved now is later than anything that was saved during the run.
        let mut manifest = manifest(plan, &live_folder);
        manifest.run = Some(run_id::fresh().to_string());
        write_manifest(&manifest, &recording)?;
    }
    let noted = match ending {
        Ending::Signal(signal) => mover.note_signal(program.pid(), signal),
        _ => Ok(()),
    };
    let is_wanted = keeper.is_none() || ending != Ending::Exit(0) || mover.has_faults();
    if is_wanted && let Err(error) = mover.finish().and(noted) {
        warn(&format!(
            "{error}; the rest of the recording is in {}",
            live_folder.display()
        ));
    }
    Ok(Run {
        pid: program.pid(),
        ending,
        ended,
        stop_request: program.stop_request(),
        survivors: survivors::find(&live_folder),
        recording,
        is_wanted,
        control,
    })
}

/// Has a companion record a process that is running already, until `is_over` or a request to stop.
/// Nothing is sent to the process. Returns the folder of the recording.
pub fn watch(
    plan: &Plan,
    pid: u32,
    companion: &mut dyn Companion,
    is_over: &dyn Fn() -> bool,
    warn: &mut dyn FnMut(&str),
) -> Result<PathBuf> {
    let (live_folder, recording) = folders::create(&plan.output_folder, warn)?;
    // For as long as this is held, `--recover` leaves the recording alone.
    let _attended = Control::create(live_folder.path(), Tracing::NOTHING)?;
    let held = signals::Held::new();
    let prepared = write_manifest(&manifest(plan, live_folder.path()), recording.path())
        .and_then(|()| companion.prepare(recording.path(), warn));
    let recording = recording.keep();
    prepared.inspect_err(|_| folders::remove_recording(&recording))?;
    companion.started(pid);
    while !is_over() && held.next(IDLE_INTERVAL).is_none() {}
    stored::restore().map_err(|error| anyhow!(error))?;
    Ok(recording)
}

fn manifest(plan: &Plan, live_folder: &Path) -> Manifest {
    let topology =
        rocprof_metrics::topology::read(Path::new(rocprof_metrics::topology::SYSTEM_ROOT));
    let live_path = live_folder.to_owned();
    let mut manifest = Manifest::new(
        live_path,
        &topology.unwrap_or_default(),
        plan.settings.clone(),
    );
    (manifest.counting, manifest.tracing) = (plan.counting.clone(), plan.tracing.0);
    (manifest.run, manifest.pass) = (Some(run_id::RUN_ID.to_string()), plan.pass);
    manifest.latest_ns = plan.latest_ns();
    manifest
}

fn write_manifest(manifest: &Manifest, recording: &Path) -> Result<()> {
    stored::write_at(
        &recording.join(Manifest::FILE_NAME),
        &serde_json::to_vec(manifest)?,
        0,
    )
    .map_err(|error| anyhow!(error))
}

fn create_control(plan: &Plan, live_folder: &Path) -> io::Result<Control> {
    if let Some(counting) = &plan.counting {
        fs::write(
            live_folder.join(Counting::FILE_NAME),
            serde_json::to_vec(counting)?,
        )?;
    }
    if let Some(sampling) = &plan.sampling {
        fs::write(
            live_folder.join(Sampling::FILE_NAME),
            serde_json::to_vec(sampling)?,
        )?;
    }
    if plan
        .traced()
        .has(Tracing::STANDBY | Tracing::FLIGHT_RECORDER)
    {
        let offer = Offer {
            counting: plan.counting.clone(),
            tracing: plan.tracing.0,
            latest_ns: plan.latest_ns(),
            kokkos: plan.kokkos,
            torch: plan.torch,
        };
        fs::write(
            live_folder.join(Offer::FILE_NAME),
            serde_json::to_vec(&offer)?,
        )?;
        fs::write(live_folder.join(running::TURN_FILE), "")?;
    }
    Control::create(live_folder, plan.traced())
}

/// Moves records, and returns whether there were any.
type Step<'a> = dyn FnMut(&mut dyn FnMut(&str)) -> bool + 'a;

fn attend(
    program: &mut Program,
    step: &mut Step<'_>,
    control: &Control,
    periods: &[Period],
    warn: &mut dyn FnMut(&str),
) -> Result<Ending> {
    let (started, mut interval) = (Instant::now(), BUSY_INTERVAL);
    let mut told_of_timeout = false;
    loop {
        if !told_of_timeout && control.sightings(Sighting::TurnTimedOut) > 0 {
            warn(
                "a kernel timed out waiting for its turn to be counted, and was let through; details follow the run",
            );
            told_of_timeout = true;
        }
        interval = if step(warn) {
            BUSY_INTERVAL
        } else {
            IDLE_INTERVAL.min(interval * 2)
        };
        let (collecting, until_change) = periods::state_at(periods, started.elapsed());
        if control.is_suspended() == collecting {
            control.set_suspended(!collecting);
        }
        if let Some(ending) = program.wait(interval.min(until_change), warn)? {
            return Ok(ending);
        }
    }
}
