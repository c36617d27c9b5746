//! Finds a program's steps, and times them where they end: on the GPU.
//!
//! The host runs ahead, so a step's range says little of its time. That is the period at which the
//! work of one step after another finishes.

use std::ops::Range;

use foldhash::HashMap;
use rocprof_events::Span;
use rocprof_run::{Category, KernelId, SpanRef};
use rocprof_text::{duration, elide};

use super::intervals::Intervals;
use super::predict::MOST_WORK;
use super::scope::{Part, Scope};
use super::{pattern, ranges};
use crate::kernels::short_name;
use crate::traces::report::{StepSource, Steps};
use crate::{Error, Result};

/// The mark with which a program ends each step, as `rocprof.step()` does.
const STEP_MARK: &str = "rocprof.step";
/// A step at the start is warm-up if it takes this many times the median.
const WARM_UP_RATIO: f64 = 1.5;
/// A step is slow if it takes this many times the median, and lies far outside the quartiles.
const SLOW_RATIO: f64 = 1.2;

/// The work of the last steady steps and of the one before them, to replay.
#[derive(Default)]
pub(super) struct LastSteps<'a> {
    /// The position of their process in the scope.
    pub part: Option<usize>,
    pub works: Vec<Vec<SpanRef<'a>>>,
}

type Found<'a> = (Steps, LastSteps<'a>);

/// Those of the slowest process. `name` is that of the ranges which the user chose.
pub(super) fn find<'a>(scope: &Scope<'a>, name: Option<&str>) -> Result<Option<Found<'a>>> {
    let run = scope.run;
    let is_step = |range: &SpanRef<'_>| match name {
        Some(name) => range.name() == name,
        None => range.category() == Category::Step,
    };
    let mut all_ranges = scope
        .parts
        .iter()
        .flat_map(|part| run.spans(part.process.ranges));
    if let Some(name) = name.filter(|_| !all_ranges.any(|range| is_step(&range))) {
        return Err(Error::Request(scope.no_such_range(name)));
    }
    if scope.filter.picks_dispatches() {
        return Ok(None);
    }
    let of_part = |part: &Part<'_>| {
        let ranges = ranges::outermost(run.spans(part.process.ranges).filter(is_step));
        let spans = Vec::from_iter(ranges.into_iter().map(SpanRef::times));
        if let Some(name) = name {
            return by_ranges(scope, part, &spans, StepSource::Range(name.to_owned()));
        }
        let stated = [
            (
                marked_steps(scope, part),
                StepSource::Range(STEP_MARK.to_owned()),
            ),
            (spans, StepSource::Profiler),
            (optimizer_steps(scope, part), StepSource::Profiler),
        ];
        // What repeats in a stretch of one step are the layers of a model.
        let is_cut = |span: &Span| !part.has(span.start_ns);
        let is_in_step =
            !scope.is_of_range && stated.iter().flat_map(|(spans, _)| spans).any(is_cut);
        let mut stated = stated.into_iter();
        let found = stated.find_map(|(spans, source)| by_ranges(scope, part, &spans, source));
        found.or_else(|| by_pattern(scope, part).filter(|_| !is_in_step))
    };
    // Collecting counters stretches every step.
    let parts = scope
        .parts
        .iter()
        .enumerate()
        .filter(|(_, part)| !part.process.has_counters);
    let all = parts.filter_map(|(at, part)| {
        of_part(part).map(|(steps, last)| {
            (
                steps,
                LastSteps {
                    part: Some(at),
                    ..last
                },
            )
        })
    });
    Ok(all.max_by(|a, b| a.0.median_ns.total_cmp(&b.0.median_ns)))
}

fn marked_steps(scope: &Scope<'_>, part: &Part<'_>) -> Vec<Span> {
    let marks = scope
        .run
        .spans(part.process.marks)
        .filter(|mark| mark.name() == STEP_MARK);
    up_to_each(part, marks)
}

/// From the end of one of the optimizer's steps to that of the next.
fn optimizer_steps(scope: &Scope<'_>, part: &Part<'_>) -> Vec<Span> {
    let mut ranges = scope
        .run
        .spans(part.process.ranges)
        .filter(|_| part.process.has_operators);
    let Some(first) = ranges.find(|range| range.name().starts_with("Optimizer.step#")) else {
        return Vec::new();
    };
    let own =
        std::iter::once(first).chain(ranges.filter(|range| range.name_id() == first.name_id()));
    up_to_each(part, ranges::outermost(own).into_iter())
}

/// From the start of the process to the end of the first span, from there to that of the second, and so on.
fn up_to_each<'a>(part: &Part<'_>, spans: impl Iterator<Item = SpanRef<'a>>) -> Vec<Span> {
    let ends = spans.map(|span| span.times().end_ns);
    let spans = ends.scan(part.process.span.start_ns, |last_ns, end_ns| {
        Some(Span {
            start_ns: std::mem::replace(last_ns, end_ns),
            end_ns,
        })
    });
    Vec::from_iter(spans)
}

/// A step owns the work that any thread launched while its range was open.
fn by_ranges<'a>(
    scope: &Scope<'a>,
    part: &Part<'_>,
    ranges: &[Span],
    source: StepSource,
) -> Option<Found<'a>> {
    ranges.first()?;
    let mut launches = Vec::new();
    ranges::each_launch(scope.run, part.process, &part.gpus, |(_, ns), work| {
        launches.push((ns, work))
    });
    launches.sort_by_key(|&(ns, _)| ns);
    let before = |time_ns: u64| launches.partition_point(|&(ns, _)| ns < time_ns);
    let mut steps = Vec::from_iter(ranges.iter().map(|times| {
        (
            times.start_ns,
            before(times.start_ns)..before(times.end_ns.max(times.start_ns)),
        )
    }));
    steps.retain(|(_, owned)| !owned.is_empty());
    // The trace may stop in the middle of the last.
    if let [.., (_, previous), (_, last)] = &steps[..]
        && 2 * last.len() < previous.len()
    {
        steps.pop();
    }
    let work = |step: usize| {
        launches[steps[step].1.clone()]
            .iter()
            .map(|&(_, work)| work)
    };
    let finish = |step: usize| {
        work(step)
            .map(|work| work.times().end_ns)
            .max()
            .unwrap_or(0)
    };
    // The host may be steps ahead, so a stretch of time has the steps whose work starts in it.
    let is_inside = |&step: &usize| {
        let timed = work(step).filter(|work| !scope.is_of_range && work.duration_ns().is_some());
        let start_ns = timed.map(|work| work.times().start_ns).min();
        part.has(steps[step].0.max(start_ns.unwrap_or(0)))
    };
    let inside = Vec::from_iter((0..steps.len()).filter(is_inside));
    let first = *inside.first()?;
    let start_ns = steps[first].0.max(first.checked_sub(1).map_or(0, finish));
    let ends = std::iter::once(start_ns).chain(inside.iter().map(|&step| finish(step)));
    // The first is timed only for want of another, since what ran before it may not be known.
    summarise(ends, usize::from(inside.len() > 1), source, |step| {
        work(inside[step]).collect()
    })
}

fn by_pattern<'a>(scope: &Scope<'a>, part: &Part<'_>) -> Option<Found<'a>> {
    let rows = part
        .gpus
        .iter()
        .map(|gpu| scope.starting(part, gpu.work))
        .max_by_key(|rows| rows.len())?;
    let mut boundaries = pattern::boundaries(scope.run, rows)?;
    let times = scope.run.times(rows);
    boundaries.retain(|&at| times[at as usize].end_ns > 0);
    let owned = |step: usize| -> Range<usize> {
        boundaries[step] as usize + 1..boundaries[step + 1] as usize + 1
    };
    let work = |step: usize| {
        scope
            .run
            .spans(rows)
            .skip(owned(step).start)
            .take(owned(step).len())
            .collect()
    };
    let ends = boundaries.iter().map(|&at| times[at as usize].end_ns);
    summarise(ends, 0, StepSource::Pattern, work)
}

/// `ends` has the start of the first step, and then the end of each.
fn summarise<'a>(
    mut ends: impl Iterator<Item = u64> + Clone,
    untimed: usize,
    source: StepSource,
    work: impl Fn(usize) -> Vec<SpanRef<'a>>,
) -> Option<Found<'a>> {
    let start_ns = ends.next()?;
    let periods = ends.scan(start_ns, |last_ns, end_ns| {
        Some(end_ns.max(*last_ns) - std::mem::replace(last_ns, end_ns.max(*last_ns)))
    });
    let mut timed = Vec::from_iter(periods.clone().skip(untimed));
    let count = untimed + timed.len();
    let usual_ns = quantile(&mut timed, 0.5)?;
    let cold = periods
        .clone()
        .skip(untimed)
        .take_while(|&ns| ns as f64 > WARM_UP_RATIO * usual_ns)
        .count();
    let steady = || periods.clone().enumerate().skip(untimed + cold);
    timed.clear();
    timed.extend(steady().map(|(_, ns)| ns));
    let [low, median_ns, high] =
        [0.25, 0.5, 0.75].map(|share| quantile(&mut timed, share).unwrap_or(0.0));
    let (slowest, max_ns) = steady().max_by_key(|&(_, ns)| ns)?;
    let (typical, _) = steady().min_by_key(|&(_, ns)| ns.abs_diff(median_ns as u64))?;
    let usual = work(typical);
    let is_slow =
        max_ns as f64 > (SLOW_RATIO * median_ns).max(high + 1.5 * (high - low)) && timed.len() > 2;
    let slow = is_slow.then(|| {
        (
            slowest,
            difference(&work(slowest), &usual, max_ns as f64 - median_ns),
        )
    });
    let replayed = (MOST_WORK / usual.len().max(1)).max(2);
    let first = (untimed + cold)
        .saturating_sub(1)
        .max(count.saturating_sub(replayed + 1));
    let last = LastSteps {
        part: None,
        works: (first..count).map(&work).collect(),
    };
    let steps = Steps {
        source,
        count,
        warm_up: untimed + cold,
        median_ns,
        quartiles_ns: [low, high],
        min_ns: *timed.iter().min()? as f64,
        max_ns: max_ns as f64,
        launches: usual.len(),
        busy_ns: busy_ns(&usual).min(median_ns),
        slow,
    };
    Some((steps, last))
}

fn quantile(values: &mut [u64], share: f64) -> Option<f64> {
    let place = share * values.len().checked_sub(1)? as f64;
    let (_, &mut below, above) = values.select_nth_unstable(place as usize);
    let next = above.iter().min().map_or(below, |&next| next);
    Some(below as f64 + (next - below) as f64 * place.fract())
}

fn busy_ns(work: &[SpanRef<'_>]) -> f64 {
    let mut times = Vec::from_iter(
        work.iter()
            .filter(|work| work.kernel().is_some())
            .map(|work| work.times()),
    );
    times.sort_by_key(|times| times.start_ns);
    let mut busy = Intervals::default();
    times.into_iter().for_each(|times| busy.add(times));
    busy.covered_ns(Span {
        start_ns: 0,
        end_ns: u64::MAX,
    }) as f64
}

/// Says what took the time that a slow step has over a usual one.
fn difference(slow: &[SpanRef<'_>], usual: &[SpanRef<'_>], excess_ns: f64) -> String {
    let mut extra: HashMap<(&str, Option<KernelId>), (f64, i64)> = HashMap::default();
    for (work, sign) in [(slow, 1), (usual, -1)] {
        for work in work {
            let (ns, calls) = extra.entry((work.name(), work.kernel())).or_default();
            *ns += sign as f64 * work.duration_ns().unwrap_or(0) as f64;
            *calls += sign;
        }
    }
    let idle_ns = excess_ns - extra.values().map(|(ns, _)| ns).sum::<f64>();
    let most = extra
        .into_iter()
        .max_by(|a, b| a.1.0.total_cmp(&b.1.0).then(a.0.0.cmp(b.0.0)));
    let Some(((name, kernel), (ns, calls))) = most.filter(|_| idle_ns < excess_ns / 2.0) else {
        return format!("the GPU idles {} longer", duration(idle_ns));
    };
    let name = kernel.map_or_else(
        || format!("copying {}", name.to_lowercase()),
        |_| elide(short_name(name), 60),
    );
    let more = if calls > 0 {
        format!(", in {calls} more calls")
    } else {
        String::new()
    };
    format!("{name} takes {} longer{more}", duration(ns))
}
