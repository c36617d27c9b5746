//! The checks of tracing.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;

use anyhow::{Result, ensure};
use rocprof_events::CopyDirection;

use crate::lab::{Lab, printed};

/// How far the runtime may be off when it turns GPU ticks into the host's time.
const CLOCK_SLACK_NS: u64 = 50_000;

/// If this fails, the fault is not the profiler's.
pub fn unprofiled(lab: &Lab) -> Result<String> {
    lab.run("steps", "launch=10 shapes copies sync")?;
    Ok("the test program runs without the profiler".to_owned())
}

pub fn dispatches(lab: &Lab) -> Result<String> {
    const COUNT: usize = 20_000;
    let (_, seen) = lab.trace("--kernel-trace", &format!("launch={COUNT} sync"))?;
    let mut previous_start_ns = 0;
    for (at, dispatch) in seen.busy(COUNT)?.iter().enumerate() {
        let (grid, span) = ([64 * (1 + at as u32 % 997), 1, 1], dispatch.span);
        ensure!(
            dispatch.grid == grid,
            "launch {at} had the grid {grid:?}, not {:?}",
            dispatch.grid
        );
        ensure!(
            previous_start_ns < span.start_ns && span.start_ns < span.end_ns,
            "launch {at} has the times {span:?}, and the one before started at {previous_start_ns}"
        );
        previous_start_ns = span.start_ns;
    }
    Ok(format!("{COUNT} launches, each recorded once and in order"))
}

pub fn times(lab: &Lab) -> Result<String> {
    let (run, seen) = lab.trace("--kernel-trace", "timed=20,2000000")?;
    let [before, after, events] =
        ["before_ns", "after_ns", "events_ns"].map(|it| printed(&run, it));
    let (before, after, events) = (before?, after?, events?);
    let mut ratios = Vec::new();
    for (at, dispatch) in seen.busy(events.len())?.iter().enumerate() {
        let (span, before_ns, after_ns) = (dispatch.span, before[at], after[at]);
        ensure!(
            before_ns < span.start_ns + CLOCK_SLACK_NS && span.end_ns < after_ns + CLOCK_SLACK_NS,
            "launch {at} was made at {before_ns} and over by {after_ns}, but has the times {span:?}"
        );
        ratios.push(span.duration_ns().unwrap_or(0) as f64 / events[at] as f64);
    }
    // Events also take in whatever held the host up between them, so the closest pair counts.
    let ratio = ratios.into_iter().fold(0.0, f64::max);
    let seen = format!("kernels take up to {ratio:.3} of the time between their HIP events");
    ensure!((0.8..1.02).contains(&ratio), seen);
    Ok(format!(
        "on every GPU, {seen}, and lie between launch and wait"
    ))
}

pub fn threads(lab: &Lab) -> Result<String> {
    let (_, seen) = lab.trace("--kernel-trace", "threads=16,200 sync")?;
    let dispatches = seen.busy(16 * 200)?.into_iter();
    let pairs: BTreeSet<_> = dispatches.map(|it| (it.origin.tid, it.grid[1])).collect();
    ensure!(
        pairs.len() == 16,
        "some launches are put down to the wrong thread"
    );
    Ok("16 threads on 6 streams keep their own launches".to_owned())
}

pub fn graphs(lab: &Lab) -> Result<String> {
    lab.trace("--kernel-trace", "graph=20,50")?
        .1
        .busy(20 * 50)?;
    lab.trace("--kernel-trace --memory-copy-trace", "graph-of-copies=20")?
        .1
        .busy(2 * 20)?;
    Ok("50 launches of a graph of 20 kernels, and a graph with copies keeps its data".to_owned())
}

pub fn sigkill(lab: &Lab) -> Result<String> {
    let arguments = "--kernel-trace -f json -d . -o run -- steps launch=400 sync raise=9";
    let run = lab.attempt("rocprofv3", arguments)?;
    ensure!(
        run.status.signal() == Some(9),
        "it ended with {}\n{}",
        run.status,
        run.stderr
    );
    lab.read("run_results.json")?.busy(400)?;
    Ok("all kernels before SIGKILL are there".to_owned())
}

pub fn calls(lab: &Lab) -> Result<String> {
    let (_, seen) = lab.trace("--sys-trace", "launch=500 copies sync")?;
    let mut calls = BTreeSet::new();
    for dispatch in seen.busy(500)? {
        let id = dispatch.origin.correlation.0;
        let call = seen.calls.get(&id).map_or("no call", String::as_str);
        ensure!(
            call == "hipLaunchKernel",
            "dispatch {} is put down to {call}",
            dispatch.id.0
        );
        ensure!(calls.insert(id), "two dispatches are put down to call {id}");
    }
    let uploads = seen
        .copies
        .iter()
        .filter(|it| it.direction == CopyDirection::HostToDevice);
    let bytes: u64 = uploads.filter_map(|copy| copy.bytes).sum();
    ensure!(
        bytes >= 9 << 20,
        "9 MiB were copied to the GPU, and {bytes} bytes recorded"
    );
    let (calls, copies) = (seen.calls.len(), seen.copies.len());
    Ok(format!(
        "{calls} calls and {copies} copies; each kernel has its launch, and the data is intact"
    ))
}

pub fn formats(lab: &Lab) -> Result<String> {
    let options = "--runtime-trace -f csv json pftrace rocpd -d . -o run";
    lab.run("rocprofv3", &format!("{options} -- steps launch=300 sync"))?;
    for file in [
        "kernel_trace.csv",
        "results.json",
        "results.pftrace",
        "results.db",
    ] {
        lab.read(&format!("run_{file}"))?.busy(300)?;
    }
    let report = lab.run("rocprof-compute", "analyze run_results.db")?.stdout;
    ensure!(
        report.contains("busy"),
        "the analysis lacks the kernel:\n{report}"
    );
    Ok("CSV, JSON, Perfetto and rocpd read back, and analyze reports on them".to_owned())
}

pub fn overhead(lab: &Lab) -> Result<String> {
    let steps = "launch=10 sync time=100000";
    let fastest = |program: &str, arguments: &str| {
        let time = |_| Ok(printed(&lab.run(program, arguments)?, "launches_ns")?[0]);
        let times: Result<Vec<u64>> = (0..3).map(time).collect();
        times.map(|times| times.into_iter().fold(u64::MAX, u64::min) as f64)
    };
    let plain_ns = fastest("steps", steps)?;
    let ratio = fastest(
        "rocprofv3",
        &format!("--kernel-trace -d . -- steps {steps}"),
    )? / plain_ns;
    let seen = format!(
        "an empty launch takes {:.0} ns, and {ratio:.2} times that when traced",
        plain_ns / 1e5
    );
    ensure!(ratio <= 1.35, "{seen}; the target is 1.35");
    Ok(seen)
}

pub fn samples(lab: &Lab) -> Result<String> {
    let offered = lab.attempt("rocprofv3", "--pc-sampling -d . -- steps launch=1 sync")?;
    if ["cannot be sampled", "HSA runtime is older"]
        .iter()
        .any(|cause| offered.stderr.contains(cause))
    {
        return Ok(format!("not tried: {}", offered.stderr.trim_end()));
    }
    let (_, seen) = lab.trace("--pc-sampling", "launch=10,20000000 sync")?;
    for dispatch in seen.busy(10)? {
        let mut own = seen
            .samples
            .iter()
            .filter(|sample| sample.0 == dispatch.id.0);
        ensure!(
            own.any(|sample| !sample.1.is_empty()),
            "dispatch {} has no sample with an instruction",
            dispatch.id.0
        );
    }
    Ok(format!(
        "{} PC samples; each kernel has some, with their instructions",
        seen.samples.len()
    ))
}

pub fn in_flight(lab: &Lab) -> Result<String> {
    let arguments = "--flight-recorder 10s -d . -- steps launch=5 sync launch=3,2000000000 raise=9";
    let said = lab.attempt("rocprofv3", arguments)?.stderr;
    let listed = said
        .lines()
        .filter(|line| line.contains("busy(BusyFor) for "))
        .count();
    ensure!(
        listed == 3,
        "3 kernels were in flight, and {listed} are listed:\n{said}"
    );
    Ok("a flight recorder names the kernels that were in flight at a kill".to_owned())
}
