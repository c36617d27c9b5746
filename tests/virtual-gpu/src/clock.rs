//! The system clock and each GPU's tick counter.

/// `CLOCK_BOOTTIME`, which HSA calls system time.
#[allow(unsafe_code)]
pub fn now_ns() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// A counter with an origin of its own that runs a little off its nominal rate, so that ticks
/// converted with the nominal rate, or with another GPU's clock, come out wrong.
///
/// It is a pure function of system time: all processes of one machine see the same clock.
#[derive(Debug, Clone, Copy)]
pub struct GpuClock {
    pub nominal_khz: u64,
    pub origin_ticks: u64,
    /// The true rate, in millionths of the nominal one.
    pub rate_ppm: u64,
}

impl GpuClock {
    pub fn ticks(&self, system_ns: u64) -> u64 {
        let scaled = u128::from(system_ns) * u128::from(self.nominal_khz * self.rate_ppm);
        self.origin_ticks + (scaled / 1_000_000_000_000) as u64
    }
}
