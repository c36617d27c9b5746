//! The ways in which a GPU can sample its waves, and the request for one of them.
#![allow(unsafe_code)]

use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::driver;

/// `AMDKFD_IOC_PC_SAMPLE`, which only AMD's own driver has.
const IOCTL: libc::Ioctl = 0xc020_4b85;
const FIRST_KFD_VERSION: [u32; 2] = [1, 16];
const POWER_OF_TWO: u64 = 1;

/// The driver offers some methods before they work. These are the revisions of its sampling code
/// from which AMD's tools use host traps and stochastic samples.
const REVISIONS: [(&str, [Option<[u32; 2]>; 2]); 5] = [
    ("gfx90a", [Some([0, 1]), None]),
    ("gfx942", [Some([0, 3]), Some([1, 3])]),
    ("gfx950", [Some([1, 2]), Some([1, 4])]),
    ("gfx1200", [Some([1, 5]), None]),
    ("gfx1201", [Some([1, 5]), None]),
];

/// The values are the HSA runtime's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// The driver interrupts waves. Its interval is in microseconds.
    HostTrap,
    /// The hardware takes a snapshot, which says why the wave waits. Its interval is in cycles.
    Stochastic,
}

impl Method {
    pub fn name(self) -> &'static str {
        ["host_trap", "stochastic"][self as usize]
    }

    /// As `--pc-sampling-unit` names it.
    pub fn unit(self) -> &'static str {
        ["time", "cycles"][self as usize]
    }

    pub fn unit_name(self) -> &'static str {
        ["us", "cycles"][self as usize]
    }

    /// That of AMD's `rocprof-compute`.
    pub fn usual_interval(self) -> u64 {
        [512, 1 << 20][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Offer {
    pub method: Method,
    pub min_interval: u64,
    pub max_interval: u64,
    pub is_power_of_two: bool,
    /// That of another process which samples the GPU now. Others can only share it.
    pub interval_in_use: Option<u64>,
}

impl Offer {
    pub fn allows(&self, interval: u64) -> bool {
        (self.min_interval..=self.max_interval).contains(&interval)
            && (interval.is_power_of_two() || !self.is_power_of_two)
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, unit) = (self.method.name(), self.method.unit_name());
        let least = self.min_interval;
        match self.max_interval {
            u64::MAX => write!(out, "{name} every {least} {unit} or more")?,
            most => write!(out, "{name} every {least} to {most} {unit}")?,
        }
        if self.is_power_of_two {
            out.write_str(" (a power of two)")?;
        }
        match self.interval_in_use {
            Some(interval) => write!(out, ", in use by another process at {interval} {unit}"),
            None => Ok(()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error(
        "this driver cannot sample; that takes AMD's amdgpu-dkms from ROCm 6.2 on, and Linux's own amdgpu lacks it"
    )]
    Driver,
    #[error(
        "the driver cannot sample this kind of GPU; MI200, MI300, MI350 and RDNA 4 can be sampled"
    )]
    Chip,
    #[error(
        "the driver's sampling has revision {0}.{1}, which is too old for this GPU; update amdgpu-dkms"
    )]
    Revision(u32, u32),
    #[error("a debugger has the GPU, and the driver refuses to sample meanwhile")]
    Debugger,
    #[error(
        "the host cannot reach this GPU's memory; turn on Resizable BAR in the machine's firmware"
    )]
    SmallBar,
    #[error("/dev/kfd: {0}")]
    Device(#[from] io::Error),
}

/// Asks the driver. There is at least one, and the most telling comes first.
pub fn offers(gpu_id: u32, target: &str) -> Result<Vec<Offer>, Unavailable> {
    let kfd = driver::open("/dev/kfd")?;
    if driver::kfd_version(&kfd)? < FIRST_KFD_VERSION {
        return Err(Unavailable::Driver);
    }
    // Each is a `kfd_pc_sample_info`: the interval, its bounds, flags, and the method with the unit.
    let mut entries = [[0u64; 5]; 8];
    let address = entries.as_mut_ptr() as u64;
    let request = [
        address as u32,
        (address >> 32) as u32,
        entries.len() as u32,
        0,
        gpu_id,
        0,
        0,
        0,
    ];
    // SAFETY: operation 0 writes no more entries than the request says there is room for.
    let answer = unsafe { driver::ask_with_pointer(&kfd, IOCTL, request) };
    let [_, _, count, .., revision] = answer.map_err(|cause| match cause.raw_os_error() {
        Some(libc::ENOTTY | libc::EINVAL) => Unavailable::Driver,
        Some(libc::EOPNOTSUPP) => Unavailable::Chip,
        Some(libc::EBUSY) => Unavailable::Debugger,
        _ => cause.into(),
    })?;
    // The first drivers leave it 0.
    let revision = [revision >> 16, revision & 0xffff].max([0, 1]);
    let known = REVISIONS.iter().find(|(known, _)| *known == target);
    // We know the layout of no other chip's stochastic samples.
    let needed = known.map_or([Some([0, 0]), None], |&(_, needed)| needed);
    let offer = |&[interval, min_interval, max_interval, flags, kind]: &[u64; 5]| {
        let method = match (kind as u32, kind >> 32) {
            (1, 0) => Method::HostTrap,
            (2, 1) => Method::Stochastic,
            _ => return None,
        };
        (needed[method as usize]? <= revision).then_some(Offer {
            method,
            min_interval,
            max_interval,
            is_power_of_two: flags & POWER_OF_TWO != 0,
            interval_in_use: (interval != 0).then_some(interval),
        })
    };
    let mut offers: Vec<Offer> = entries
        .iter()
        .take(count as usize)
        .filter_map(offer)
        .collect();
    offers.sort_by_key(|offer| std::cmp::Reverse(offer.method));
    match (offers.is_empty(), count) {
        (false, _) => Ok(offers),
        (true, 0) => Err(Unavailable::Chip),
        (true, _) => Err(Unavailable::Revision(revision[0], revision[1])),
    }
}

/// What the processes of a run are to sample.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sampling {
    /// The driver's id of a GPU, with a method and its interval. Of those for one GPU, the first that
    /// the program's runtime can do is taken.
    pub settings: Vec<(u32, Method, u64)>,
}

impl Sampling {
    /// The file, in a run's live folder, that holds this as JSON.
    pub const FILE_NAME: &str = "sampling.json";
}
