//! What a compute unit has room for, and so how many waves of a kernel it can hold.

use std::fmt;
use std::num::NonZeroU32;

use crate::xml::{Element, ReadError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hardware {
    pub simds_per_cu: u32,
    pub waves_per_simd: u32,
    /// The native size. RDNA also runs waves of 64, which take twice the registers.
    pub wave_size: u32,
    /// Vector registers for each lane of a SIMD, at the native wave size.
    pub vgprs: u32,
    pub vgpr_granule: u32,
    /// Scalar registers of a SIMD, where they can run out.
    pub sgprs: Option<u32>,
    /// Compute units that share one LDS: 2 in RDNA's workgroup processor.
    pub cus_per_lds: u32,
    pub lds_bytes: u32,
    pub lds_granule: u32,
    /// Workgroups of more than one wave that can share one LDS.
    pub barriers: u32,
}

/// What one kernel asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct KernelResources {
    pub wave_size: u32,
    /// With the accumulation registers, where they share the file.
    pub vgprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
    pub workgroup_size: u32,
    /// On RDNA, compiled to keep each workgroup within one compute unit (`-mcumode`).
    pub cu_mode: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Occupancy {
    /// Fractional where whole workgroups do not spread evenly. 0 if not even one fits.
    pub waves_per_simd: f64,
    /// `None` if every wave slot can be used.
    pub limiter: Option<Limiter>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limiter {
    Vgprs,
    Sgprs,
    Lds,
    WorkgroupSize,
}

impl fmt::Display for Limiter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Vgprs => "VGPRs",
            Self::Sgprs => "SGPRs",
            Self::Lds => "LDS",
            Self::WorkgroupSize => "workgroup size",
        })
    }
}

/// How many allocations of `wanted`, rounded up to `granule`, fit in `capacity`.
fn fits(capacity: u32, wanted: u32, granule: u32) -> u32 {
    let granule = granule.max(1);
    let granules = wanted.div_ceil(granule);
    (capacity / granule)
        .checked_div(granules)
        .unwrap_or(u32::MAX)
}

impl Hardware {
    pub(crate) fn read(element: &Element) -> Result<Self, ReadError> {
        element.allow(&[
            "simds-per-cu",
            "waves-per-simd",
            "wave-size",
            "vgprs",
            "vgpr-granule",
            "sgprs",
            "cus-per-lds",
            "lds-bytes",
            "lds-granule",
            "barriers",
        ])?;
        let count = |name| element.required(name).map(NonZeroU32::get);
        Ok(Self {
            simds_per_cu: count("simds-per-cu")?,
            waves_per_simd: count("waves-per-simd")?,
            wave_size: count("wave-size")?,
            vgprs: count("vgprs")?,
            vgpr_granule: count("vgpr-granule")?,
            sgprs: element.parsed("sgprs")?,
            cus_per_lds: element.parsed("cus-per-lds")?.map_or(1, NonZeroU32::get),
            lds_bytes: count("lds-bytes")?,
            lds_granule: count("lds-granule")?,
            barriers: count("barriers")?,
        })
    }

    /// The most waves of this kernel that a SIMD can hold, and what stops it from holding more.
    pub fn occupancy(&self, kernel: &KernelResources) -> Occupancy {
        let wave_size = kernel.wave_size.max(self.wave_size);
        let width = wave_size / self.wave_size;
        let by_vgprs = fits(self.vgprs / width, kernel.vgprs, self.vgpr_granule / width);
        let by_sgprs = self
            .sgprs
            .map_or(u32::MAX, |sgprs| fits(sgprs, kernel.sgprs, 1));

        // A workgroup is placed whole, on the SIMDs around one LDS.
        let halves = if kernel.cu_mode { self.cus_per_lds } else { 1 };
        let simds = self.simds_per_cu.saturating_mul(self.cus_per_lds / halves);
        let waves = kernel.workgroup_size.div_ceil(wave_size).max(1);
        let groups = |per_simd: u32| per_simd.saturating_mul(simds) / waves;
        let by_barriers = if waves > 1 {
            self.barriers / halves
        } else {
            u32::MAX
        };
        let limits = [
            (
                groups(self.waves_per_simd).min(by_barriers),
                Limiter::WorkgroupSize,
            ),
            (groups(by_vgprs), Limiter::Vgprs),
            (groups(by_sgprs), Limiter::Sgprs),
            (
                fits(self.lds_bytes / halves, kernel.lds_bytes, self.lds_granule),
                Limiter::Lds,
            ),
        ];
        let tighter = |a: (u32, Limiter), b: (u32, Limiter)| if b.0 < a.0 { b } else { a };
        let (groups, limiter) = limits.into_iter().fold(limits[0], tighter);
        let waves_per_simd = f64::from(groups) * f64::from(waves) / f64::from(simds);
        Occupancy {
            waves_per_simd,
            limiter: (waves_per_simd < f64::from(self.waves_per_simd)).then_some(limiter),
        }
    }
}
