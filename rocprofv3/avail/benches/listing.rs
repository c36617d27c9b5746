//! Whole-process time of the listings, beside that of a process that only prints its version.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

fn median(arguments: &str) -> Duration {
    let once = |_| {
        let start = Instant::now();
        let mut command = Command::new(env!("CARGO_BIN_EXE_rocprofv3-avail"));
        let status = command
            .args(arguments.split(' '))
            .stdout(Stdio::null())
            .status();
        assert!(
            status.is_ok_and(|status| status.success()),
            "{arguments} failed"
        );
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..21).map(once).collect();
    times.sort();
    times[times.len() / 2]
}

fn main() {
    let floor = median("--version");
    for arguments in [
        "--version",
        "list --arch gfx1030",
        "list --arch gfx950",
        "list --arch gfx950 --format json",
        "info FETCH_SIZE --arch gfx942",
        "matrix",
    ] {
        let time = median(arguments);
        let (ms, ratio) = (time.as_secs_f64() * 1e3, time.div_duration_f64(floor));
        println!("{arguments:<36}{ms:>7.1} ms {ratio:>6.1} x");
    }
}
