//! Keeps the clock of a Radeon's counters running, for as long as this process needs it.
//!
//! The driver gates that clock unless the performance level is one of `profile_*`. Writing the level
//! takes root and outlasts the writer. The two requests here take neither, and the driver undoes
//! both when the process ends, however it ends. The level is the GPU's, so processes share it: the
//! first sets it, and any other takes over when it finds that the first has gone.

use std::fs::{self, File};
use std::io;

use crate::driver::{ask, kfd_version, open};
use crate::request::Gpu;

/// `DRM_IOCTL_AMDGPU_CTX` and its operations, from Linux's `amdgpu_drm.h` (5.18 and later).
const CONTEXT_IOCTL: libc::Ioctl = 0xc010_6442;
const ALLOCATE_CONTEXT: u32 = 1;
const SET_STABLE_PSTATE: u32 = 6;
const PSTATE_STANDARD: u32 = 1;

/// `AMDKFD_IOC_PROFILER` with its operations, from `kfd_ioctl.h`.
const PROFILER_IOCTL: libc::Ioctl = 0xc028_4b28;
const KFD_WITH_PROFILER_IOCTL: [u32; 2] = [1, 23];
const PROFILER_COUNTERS: u32 = 0;
const PROFILER_VERSION: u32 = 2;
/// From this version, a request to count that takes no lock forces the clock on.
const PROFILER_WITH_CLOCK: u32 = 2;

/// Why the clock cannot be kept running, with the remedy.
#[derive(Debug, thiserror::Error)]
#[error(
    "most of its counters stop unless its clocks are stable, and {cause}; to set a stable level: \
     echo profile_standard | sudo tee {}",
    level_path(*.render_minor)
)]
pub struct ClockGated {
    render_minor: u32,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("its performance level was set to {0}, which we do not override")]
    LevelWasChosen(String),
    #[error("the driver refused to hold them: {0}")]
    Refused(#[from] io::Error),
}

pub struct CounterClock {
    render_minor: u32,
    gpu_id: u32,
    /// The device file through which this process holds the clock, if it does.
    hold: Option<File>,
}

impl CounterClock {
    /// `None` for a GPU whose counters always run.
    pub fn of(gpu: &Gpu) -> Option<Self> {
        Some(Self {
            render_minor: gpu.gated_render_minor?,
            gpu_id: gpu.gpu_id as u32,
            hold: None,
        })
    }

    /// Whether the counters run now, by our doing or by somebody else's.
    pub fn is_running(&self) -> bool {
        self.hold.is_some()
            || performance_level(self.render_minor).is_some_and(|level| is_stable(&level))
    }

    /// Makes the counters run, unless they do.
    pub fn start(&mut self) -> Result<(), ClockGated> {
        if self.is_running() {
            return Ok(());
        }
        // A stable power state comes first, as AMD documents that it makes every counter work.
        let hold = self
            .hold_power_state()
            .or_else(|cause| self.hold_clock_alone().map(Some).ok_or(cause));
        self.hold = hold.map_err(|cause| ClockGated {
            render_minor: self.render_minor,
            cause,
        })?;
        Ok(())
    }

    /// `None` if the state is stable without us.
    fn hold_power_state(&self) -> Result<Option<File>, Cause> {
        // Opening it wakes a suspended GPU, whose level cannot be read.
        let device = open(&format!("/dev/dri/renderD{}", self.render_minor))?;
        match performance_level(self.render_minor) {
            Some(level) if is_stable(&level) => return Ok(None),
            // When the context closes the driver goes back to `auto`, whatever the level was.
            Some(level) if level != "auto" => return Err(Cause::LevelWasChosen(level)),
            _ => {}
        }
        let [context, ..] = ask(&device, CONTEXT_IOCTL, [ALLOCATE_CONTEXT, 0, 0, 0])?;
        match ask(
            &device,
            CONTEXT_IOCTL,
            [SET_STABLE_PSTATE, PSTATE_STANDARD, context, 0],
        ) {
            Ok(_) => Ok(Some(device)),
            Err(cause) if cause.raw_os_error() == Some(libc::EBUSY) => Ok(None),
            Err(cause) => Err(cause.into()),
        }
    }

    /// Leaves the performance level as it is. Only the newest drivers can.
    fn hold_clock_alone(&self) -> Option<File> {
        let kfd = open("/dev/kfd").ok()?;
        (kfd_version(&kfd).ok()? >= KFD_WITH_PROFILER_IOCTL).then_some(())?;
        let mut request = [0; 10];
        request[0] = PROFILER_VERSION;
        // The arguments start at the second word in Linux's driver, and at the third in AMD's own.
        let answer = ask(&kfd, PROFILER_IOCTL, request).ok()?;
        let first = (1..=2).find(|&word| answer[word] >= PROFILER_WITH_CLOCK)?;
        let (lock, count) = (0, 1);
        request[0] = PROFILER_COUNTERS;
        request[first..first + 3].copy_from_slice(&[self.gpu_id, lock, count]);
        ask(&kfd, PROFILER_IOCTL, request).ok().map(|_| kfd)
    }
}

/// A GPU's `power_dpm_force_performance_level`, if it can be read.
pub fn performance_level(render_minor: u32) -> Option<String> {
    let level = fs::read_to_string(level_path(render_minor)).ok()?;
    Some(level.trim().to_owned())
}

/// Whether the counters run at this performance level.
pub fn is_stable(level: &str) -> bool {
    level.starts_with("profile_")
}

fn level_path(render_minor: u32) -> String {
    format!("/sys/class/drm/renderD{render_minor}/device/power_dpm_force_performance_level")
}
