//! Ranks kernels by time, and notes how each is mostly launched.

use rocprof_run::{Gpu, KernelId, KernelKind, Variant};

use super::scope::Scope;
use crate::traces::Timing;
use crate::traces::timing::percent;
use crate::{Error, Kernel, Reason, Result, choose_kernels};

/// Below this, starting and ending a dispatch is much of its cost.
const TINY_NS: u64 = 10_000;

pub(crate) struct Profile<'a> {
    id: KernelId,
    pub kernel: Kernel,
    pub kind: KernelKind,
    pub timing: Timing,
    pub tiny: u64,
    pub tiny_ns: f64,
    /// Of the variant with the most time.
    pub variant: Variant,
    pub gpu: &'a Gpu,
    /// The mean of that variant, in which a dispatch weighs as much as it lasted.
    pub workgroups: f64,
}

#[derive(Clone, Copy, Default)]
struct VariantUse<'a> {
    gpu: Option<&'a Gpu>,
    count: usize,
    ns: f64,
    workgroup_ns: f64,
}

/// The kernels of a filter that picks dispatches, the most time first. Narrows the scope to them.
pub(super) fn choose<'a>(scope: &mut Scope<'a>) -> Result<Vec<Profile<'a>>> {
    let mut profiles = ranked(scope);
    if profiles.is_empty() {
        // Samples know their dispatch even where no kernels were traced.
        let has_samples = scope
            .parts
            .iter()
            .any(|part| !part.process.pc_samples.is_empty());
        if scope
            .run
            .listings
            .iter()
            .any(|listing| listing.is_decoded())
        {
            return Ok(profiles);
        } else if !has_samples || !scope.filter.kernels.is_empty() {
            return Err(Error::Request(
                "no such dispatch is in the trace".to_owned(),
            ));
        }
    }
    if !scope.filter.kernels.is_empty() {
        let kernels: Vec<Kernel> = profiles
            .iter()
            .map(|profile| profile.kernel.clone())
            .collect();
        let mut picked = scope.run.kernels.map(|_| false);
        for rank in choose_kernels(&kernels, &scope.filter.kernels)? {
            picked[profiles[rank].id] = true;
        }
        profiles.retain(|profile| picked[profile.id]);
        scope.kernels = Some(picked);
    }
    Ok(profiles)
}

/// The most time first.
pub(super) fn ranked<'a>(scope: &Scope<'a>) -> Vec<Profile<'a>> {
    let run = scope.run;
    let mut durations = run.kernels.map(|_| Vec::new());
    let mut uses = run.variants.map(|_| VariantUse::default());
    for part in &scope.parts {
        for &gpu in &part.gpus {
            for work in scope.work_on(part, gpu) {
                let Some(dispatch) = work.dispatch() else {
                    continue;
                };
                let used = &mut uses[dispatch.variant];
                (used.gpu, used.count) = (Some(gpu), used.count + 1);
                if let Some(ns) = work.duration_ns() {
                    used.ns += ns as f64;
                    used.workgroup_ns += ns as f64 * f64::from(dispatch.workgroups);
                    durations[dispatch.kernel].push(ns);
                }
            }
        }
    }
    let mut variants = run.kernels.map(|_| Vec::new());
    for (variant, used) in run.variants.iter().zip(uses) {
        variants[variant.kernel].push((*variant, used));
    }
    let of_kernel =
        |(variants, durations): (&Vec<_>, Vec<u64>)| profile(scope, variants, durations);
    let mut profiles: Vec<_> = variants
        .iter()
        .zip(durations)
        .filter_map(of_kernel)
        .collect();
    profiles.sort_by(|a, b| {
        let by_time = b.timing.total_ns.total_cmp(&a.timing.total_ns);
        by_time.then_with(|| a.kernel.name.cmp(&b.kernel.name))
    });
    let all_ns = profiles.iter().map(|profile| profile.timing.total_ns).sum();
    for (rank, Profile { kernel, .. }) in profiles.iter_mut().enumerate() {
        kernel.rank = rank;
        kernel.share = kernel.total_ns.clone().map(|ns| percent(ns, all_ns));
    }
    profiles
}

/// `None` for a kernel with no selected dispatch. Its rank and share are yet to be set.
fn profile<'a>(
    scope: &Scope<'a>,
    variants: &[(Variant, VariantUse<'a>)],
    mut durations: Vec<u64>,
) -> Option<Profile<'a>> {
    let used = variants.iter().filter(|(_, used)| used.count > 0);
    let &(variant, main) = used.max_by(|a, b| a.1.ns.total_cmp(&b.1.ns))?;
    let id = variant.kernel;
    let timing = Timing::of(&mut durations);
    durations.retain(|&ns| ns < TINY_NS);
    let unknown = || Reason::Unknown("the duration".into());
    let mean_ns = timing.mean_ns().ok_or_else(unknown);
    Some(Profile {
        id,
        kernel: Kernel {
            rank: 0,
            name: scope.run.kernel_name(id).to_owned(),
            count: variants.iter().map(|(_, used)| used.count).sum(),
            total_ns: mean_ns.clone().and(Ok(timing.total_ns)),
            median_ns: mean_ns.clone().and(Ok(timing.median_ns)),
            mean_ns,
            share: Err(unknown()),
        },
        kind: scope.run.kernels[id].kind,
        timing,
        tiny: durations.len() as u64,
        tiny_ns: durations.iter().sum::<u64>() as f64,
        variant,
        gpu: main.gpu?,
        workgroups: main.workgroup_ns / main.ns.max(1.0),
    })
}
