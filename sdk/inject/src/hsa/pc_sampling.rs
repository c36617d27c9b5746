//! Samples of waves, through the runtime's `hsa_ven_amd_pcs_*`. The reader works out whose they are.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use std::{fs, mem};

use rocprof_abi::hsa::{Agent, SUCCESS, Status};
use rocprof_abi::table::Table;
use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::layout::Tally;
use rocprof_protocol::live::record::{Dispatch, Kind, Slot};
use rocprof_protocol::pc_sampling::{Method, Sampling};

use super::completion::LiveSignal;
use super::ring::Ring;
use super::{agents, real};
use crate::process::{self, guarded, lock};
use crate::subscribers::recorder::{self, Caveat};
use crate::{sys, thread};

/// Each half of the GPU's buffer then holds 131,072 samples: four times what an MI300X takes between
/// two flushes at the usual interval. The runtime hands over only full buffers by itself, so the time
/// between flushes also bounds what a kill can cost.
const BUFFERING: (usize, Duration) = (16 << 20, Duration::from_millis(50));
/// ROCm 6.3 clears four times the size of the buffer. This much stays within the 2 MiB block that the
/// runtime takes it from.
const OLDER_BUFFERING: (usize, Duration) = (256 << 10, Duration::from_millis(2));
/// The minor version of AMD's extension to HSA from which that is known to be mended.
const MENDED_VERSION: u16 = 12;
/// A flush needs the GPU, which may have hung.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

type CopyOut = unsafe extern "C" fn(*mut c_void, usize, *mut c_void) -> Status;
type Ready = unsafe extern "C" fn(usize, usize, usize, CopyOut, *mut c_void);
type Create =
    unsafe extern "C" fn(Agent, u32, u32, usize, usize, usize, Ready, usize, *mut u64) -> Status;

/// Each GPU that has had a queue, with its session unless that could not be started.
static SESSIONS: Mutex<Vec<(u64, Option<u64>)>> = Mutex::new(Vec::new());
static FLUSHER: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);
static STOPPING: AtomicBool = AtomicBool::new(false);

fn function(name: &str) -> Option<usize> {
    let runtime = real::original(Table::Core, 0).load(Relaxed);
    sys::elf::find_beside(runtime, format!("hsa_ven_amd_pcs_{name}"))
}

/// The size of the buffer, and the time between flushes.
fn buffering() -> (usize, Duration) {
    const EXTENSION_VERSION_MINOR: u32 = 0x208;
    // SAFETY: the attribute has 16 bits.
    let version =
        real::info::<u16>(|value| unsafe { real::system_get_info(EXTENSION_VERSION_MINOR, value) });
    if version >= Some(MENDED_VERSION) {
        BUFFERING
    } else {
        OLDER_BUFFERING
    }
}

/// Whether `start`, `stop`, `flush` or `destroy` succeeded.
fn call(name: &str, session: u64) -> bool {
    // SAFETY: all four have this type, and the session exists until the last.
    function(name).is_some_and(|address| unsafe {
        mem::transmute::<usize, unsafe extern "C" fn(u64) -> Status>(address)(session) == SUCCESS
    })
}

/// Samples a GPU from its first queue on, if that is wanted. Returns whether it is sampled.
pub fn start(agent: Agent) -> bool {
    if !recorder::wanted().has(Tracing::PC_SAMPLES) {
        return false;
    }
    if let Some((_, session)) = lock(&SESSIONS).iter().find(|(known, _)| *known == agent.0) {
        return session.is_some();
    }
    let session = create(agent).map_err(|cause| {
        recorder::note(
            Caveat::SamplingFailed,
            &format!("process(es) used a GPU that could not be sampled: {cause}"),
        )
    });
    lock(&SESSIONS).push((agent.0, session.ok()));
    let mut flusher = lock(&FLUSHER);
    if session.is_ok() && flusher.is_none() {
        STOPPING.store(false, Relaxed);
        *flusher = sys::spawn_deaf("rocprof-samples", flush_until_stopped).ok();
    }
    session.is_ok()
}

fn create(agent: Agent) -> Result<u64, &'static str> {
    let read = |run: &process::Run| {
        serde_json::from_slice(&fs::read(run.control.folder().join(Sampling::FILE_NAME)).ok()?).ok()
    };
    let request: Sampling = process::run().and_then(read).unwrap_or_default();
    let create = function("create").ok_or("its HSA runtime is older than that of ROCm 6.2")?;
    let (gpu_id, mut cause) = (
        agents::driver_identity(agent).0,
        "see the warning before the launch",
    );
    for &(_, method, interval) in request
        .settings
        .iter()
        .filter(|setting| setting.0 == gpu_id)
    {
        let (detail, mut session) = (agents::of(agent).number * 2 + method as u32, 0);
        // SAFETY: this is the function's type, and each method's unit has the method's own number.
        let status = unsafe {
            mem::transmute::<usize, Create>(create)(
                agent,
                method as u32,
                method as u32,
                interval as usize,
                1000,
                buffering().0,
                on_ready,
                detail as usize,
                &mut session,
            )
        };
        cause = match method {
            _ if status == SUCCESS && call("start", session) => return Ok(session),
            Method::Stochastic => {
                "the runtime or the driver refused; stochastic samples need ROCm 6.4 or later, and --pc-sampling-method host_trap does not"
            }
            Method::HostTrap => {
                "the runtime or the driver refused; another process or a debugger may have taken the GPU since the launch"
            }
        };
    }
    Err(cause)
}

unsafe extern "C" fn on_ready(
    detail: usize,
    bytes: usize,
    lost: usize,
    copy_out: CopyOut,
    source: *mut c_void,
) {
    guarded(|| {
        let mut samples = vec![[0u64; 8]; bytes.div_ceil(64)];
        // SAFETY: the runtime copies as many bytes as it announced.
        let is_copied = unsafe { copy_out(source, bytes, samples.as_mut_ptr().cast()) } == SUCCESS;
        let lost = lost
            + if is_copied {
                0
            } else {
                mem::take(&mut samples).len()
            };
        process::arena()?.tally(Tally::LostSamples, lost as u64);
        let thread = thread::current();
        for sample in &mut samples {
            sample.swap(0, 6);
            thread.write(|writer| writer.append_fixed(Kind::PcSample, detail as u32, sample));
        }
        Some(())
    });
}

#[cold]
pub fn note_slot(ring: &Ring, agent: u32, index: u64, dispatch: Dispatch) {
    // The value of a doorbell's signal is the address of the hardware's doorbell.
    let doorbell = LiveSignal::passed(ring.doorbell).map_or(0, |signal| signal.value() as u64 / 8);
    let thread = thread::current();
    let key = (doorbell << 32 | (index % ring.size)) & Slot::KEY_BITS;
    let slot = Slot {
        time_ns: thread.clock.now_ns(),
        dispatch: dispatch.id,
        correlation: dispatch.origin.correlation,
        kernel: dispatch.kernel.into(),
        key,
    };
    thread.write(|writer| writer.append_fixed(Kind::Slot, agent, &slot));
}

fn flush_until_stopped() {
    let sessions = || Vec::from_iter(lock(&SESSIONS).iter().filter_map(|&(_, session)| session));
    let each = |steps: &[&str]| {
        for session in sessions() {
            guarded(|| steps.iter().all(|step| call(step, session)));
        }
    };
    while !STOPPING.load(Relaxed) {
        std::thread::park_timeout(buffering().1);
        each(&["flush"]);
    }
    each(&["flush", "stop", "destroy"]);
}

/// Takes the last samples, and ends the sessions.
pub fn stop() {
    let Some(flusher) = lock(&FLUSHER).take() else {
        return;
    };
    STOPPING.store(true, Relaxed);
    flusher.thread().unpark();
    let since = Instant::now();
    while !flusher.is_finished() && since.elapsed() < EXIT_PATIENCE {
        std::thread::sleep(Duration::from_micros(200));
    }
    lock(&SESSIONS).clear();
}
