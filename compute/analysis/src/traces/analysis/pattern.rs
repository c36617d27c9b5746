//! Finds the period at which a program's kernels repeat.

use rocprof_run::{KernelId, Run, SpanRef, SpanRows};

const LEAST_REPEATS: usize = 4;
/// How many of the rarest kernels are tried as the one that marks a step.
const CANDIDATES: usize = 24;
/// How often such a kernel may run in one step.
const MOST_IN_STEP: usize = 64;
/// The first so many runs of a kernel tell its rhythm.
const SAMPLE: usize = 1 << 14;

/// Where each step begins, as a position in `work`. The last is where the last step ends.
pub(super) fn boundaries(run: &Run, work: SpanRows) -> Option<Vec<u32>> {
    let kernels = || run.spans(work).map(SpanRef::kernel).zip(0_u32..);
    let mut counts = run.kernels.map(|_| 0_usize);
    kernels()
        .filter_map(|(kernel, _)| kernel)
        .for_each(|kernel| counts[kernel] += 1);
    let mut rarest: Vec<(KernelId, &usize)> = counts
        .with_ids()
        .filter(|(_, count)| **count >= LEAST_REPEATS)
        .collect();
    rarest.sort_by_key(|(_, count)| **count);
    rarest.truncate(CANDIDATES);

    let mut places = run.kernels.map(|_| None);
    rarest
        .iter()
        .for_each(|&(kernel, _)| places[kernel] = Some(Vec::new()));
    let mut last = run.kernels.map(|_| 0);
    for (kernel, at) in kernels().filter_map(|(kernel, at)| Some((kernel?, at))) {
        last[kernel] = at;
        if let Some(places) = places[kernel]
            .as_mut()
            .filter(|places| places.len() < SAMPLE)
        {
            places.push(at);
        }
    }
    let (kernel, stride) = rarest.into_iter().find_map(|(kernel, _)| {
        let places = places[kernel].as_deref()?;
        let spans_run = 2 * (last[kernel] - places[0]) as usize >= work.len();
        let stride = (1..=MOST_IN_STEP).find(|&stride| spans_run && is_regular(places, stride))?;
        // The layers of a model repeat too, but a graph launches them all at once.
        let launch = |at: u32| {
            run.spans(work)
                .nth(at as usize)
                .map(|span| span.correlation().0)
        };
        let [one, next] =
            [places.len() / 2 - stride, places.len() / 2].map(|at| launch(places[at]));
        (one != next || one == Some(0)).then_some((kernel, stride))
    })?;
    let own = kernels().filter(|&(other, _)| other == Some(kernel));
    Some(own.map(|(_, at)| at).step_by(stride).collect())
}

/// Whether three in four times, the same amount of work lies between a place and that `stride` later.
/// Those must also hold a quarter of the work, which a few bursts of one kernel do not.
fn is_regular(places: &[u32], stride: usize) -> bool {
    if places.len() < LEAST_REPEATS * stride {
        return false;
    }
    let mut distances = Vec::from_iter(
        places
            .iter()
            .zip(&places[stride..])
            .map(|(from, to)| to - from),
    );
    let middle = distances.len() / 2;
    let usual = *distances.select_nth_unstable(middle).1;
    let alike = distances
        .iter()
        .filter(|distance| distance.abs_diff(usual) <= usual / 50);
    let (alike, all) = (
        alike.count(),
        distances
            .iter()
            .map(|&distance| distance as usize)
            .sum::<usize>(),
    );
    4 * alike >= 3 * distances.len() && 4 * alike * usual as usize >= all
}
