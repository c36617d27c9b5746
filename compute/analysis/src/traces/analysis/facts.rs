//! The measurements that `rules.xml` declares. What was not recorded is left out, never 0.

use std::borrow::Cow;

use foldhash::HashMap;
use rocprof_metrics::{Catalog, Limiter};
use rocprof_run::{KernelKind, Role};

use super::Analysis;
use super::kernels::Profile;
use crate::traces::report::{Balance, Cause};
use crate::traces::rules::Measurements;

/// Adds values if `is_known`.
fn note<const N: usize>(
    facts: &mut Measurements,
    is_known: bool,
    values: [(&'static str, f64); N],
) {
    if is_known {
        facts.extend(values.map(|(name, value)| (Cow::from(name), value)));
    }
}

impl Analysis<'_> {
    /// What stakes are shares of. GPUs run side by side, so it is never longer than the run.
    pub(super) fn mean_time_ns(&self) -> f64 {
        self.time_base_ns() / self.timeline.gpus.len().max(1) as f64
    }

    /// The GPUs' time, or without any, that of the window.
    fn time_base_ns(&self) -> f64 {
        let window_ns = self.scope.window_ns();
        match self.timeline.usage.span_ns() {
            0.0 => window_ns.end.saturating_sub(window_ns.start) as f64,
            ns => ns,
        }
    }

    fn sum(&self, of: impl Fn(&Profile<'_>) -> f64) -> f64 {
        self.kernels.iter().map(of).sum()
    }

    pub(super) fn run_facts(&self) -> Measurements {
        let mut facts = Measurements::default();
        let (window_ns, has) = (self.scope.window_ns(), self.contents);
        let own = |profile: &Profile<'_>| f64::from(profile.kind == KernelKind::Program);
        note(
            &mut facts,
            true,
            [
                ("time", self.time_base_ns()),
                (
                    "wall_time",
                    window_ns.end.saturating_sub(window_ns.start) as f64,
                ),
                ("impossible_times", self.impossible() as f64),
                ("has_true_gaps", f64::from(self.has_true_gaps())),
            ],
        );
        note(
            &mut facts,
            has.kernels,
            [
                (
                    "dispatches",
                    self.sum(|profile| profile.kernel.count as f64),
                ),
                ("kernel_total", self.sum(|profile| profile.timing.total_ns)),
                (
                    "tiny_dispatches",
                    self.sum(|profile| own(profile) * profile.tiny as f64),
                ),
                (
                    "tiny_time",
                    self.sum(|profile| own(profile) * profile.tiny_ns),
                ),
            ],
        );
        let (calls, copies) = (&self.calls, &self.copies);
        // Picking dispatches leaves out the other calls, and all copies.
        let is_whole = !self.scope.filter.picks_dispatches();
        note(
            &mut facts,
            has.calls && is_whole,
            [
                ("synchronisations", calls.count(Role::Synchronise)),
                ("allocations", calls.count(Role::Allocate)),
                ("frees", calls.count(Role::Free)),
                (
                    "allocation_time",
                    calls.time_ns(Role::Allocate) + calls.time_ns(Role::Free),
                ),
                ("pageable_copies", copies.pageable),
                ("pageable_time", copies.pageable_ns),
            ],
        );
        note(
            &mut facts,
            (has.copies || copies.count > 0.0) && is_whole,
            [
                ("copies", copies.count),
                ("small_copies", copies.small),
                ("small_copy_time", copies.small_ns),
            ],
        );
        if let Some(peak) = self.memory.iter().find(|peak| peak.gpu.is_some()) {
            note(&mut facts, true, [("peak_memory", peak.peak_bytes as f64)]);
        }
        let driver = &self.driver;
        note(
            &mut facts,
            !driver.rows.is_empty(),
            [
                ("paging_time", driver.paging_ns),
                ("evicted_time", driver.evicted_ns),
                (
                    "page_faults",
                    driver.sum("page fault", |row| row.count as f64),
                ),
                ("evictions", driver.sum("queue", |row| row.count as f64)),
                (
                    "migrated",
                    driver.sum("page migrate pagefault", |row| row.bytes.unwrap_or(0.0)),
                ),
            ],
        );
        if let Some(steps) = &self.steps {
            note(
                &mut facts,
                true,
                [
                    ("step_time", steps.median_ns),
                    ("steps", steps.count as f64),
                ],
            );
        }
        if let Some(balance) = &self.balance {
            note(&mut facts, true, [("imbalance", balance.imbalance)]);
        }
        if has.kernels && !self.timeline.gpus.is_empty() {
            self.timeline_facts(&mut facts);
        }
        facts
    }

    fn timeline_facts(&self, facts: &mut Measurements) {
        let (timeline, usage) = (&self.timeline, self.timeline.usage);
        note(
            facts,
            true,
            [
                ("busy_time", usage.busy_ns),
                ("idle_time", usage.idle_ns()),
                ("gaps", timeline.gaps as f64),
                ("pauses", timeline.pauses as f64),
                ("copy_time", usage.copy_ns),
                ("hidden_copy_time", usage.hidden_copy_ns),
                ("copy_overhead", timeline.copy_overhead_ns),
                ("collective_time", usage.collective_ns),
                ("hidden_collective_time", usage.hidden_collective_ns),
            ],
        );
        let idle = |cause: Cause| {
            (
                format!("idle_{}", cause.name()).into(),
                usage.idle_for(cause),
            )
        };
        facts.extend(Cause::ALL.map(idle));
        if let Some(gap) = timeline.longest_gaps.first() {
            note(facts, true, [("longest_gap", gap.duration_ns as f64)]);
        }
        let latency = timeline.latency.when_idle;
        // The median of fewer would be the first launch's, which loads the code.
        note(
            facts,
            latency.count >= 3,
            [("launch_latency", latency.median_ns)],
        );
    }

    pub(super) fn straggler_facts(&self, balance: &Balance) -> Measurements {
        let (own, all) = (balance.ranks[balance.straggler].usage, self.timeline.usage);
        let others = (balance.ranks.len() - 1) as f64;
        let mut facts = Measurements::default();
        note(
            &mut facts,
            true,
            [
                ("time", self.time_base_ns()),
                ("others", others),
                ("own_compute", own.compute_ns),
                ("others_compute", (all.compute_ns - own.compute_ns) / others),
                ("own_collectives", own.collective_ns),
                (
                    "others_collectives",
                    (all.collective_ns - own.collective_ns) / others,
                ),
            ],
        );
        facts
    }

    /// For each kernel in turn.
    pub(super) fn kernel_facts(&self) -> impl Iterator<Item = Measurements> {
        let mut catalogs: HashMap<&str, Option<Catalog>> = HashMap::default();
        let (time_ns, busy_ns) = (self.time_base_ns(), self.timeline.usage.busy_ns);
        let concurrency = self.sum(|profile| profile.timing.total_ns) / busy_ns.max(1.0);
        self.kernels.iter().map(move |profile| {
            let (timing, variant) = (profile.timing, profile.variant);
            let mut facts = Measurements::default();
            note(
                &mut facts,
                true,
                [
                    ("time", time_ns),
                    ("concurrency", concurrency),
                    ("calls", profile.kernel.count as f64),
                    (
                        "is_programs",
                        f64::from(profile.kind == KernelKind::Program),
                    ),
                ],
            );
            note(
                &mut facts,
                timing.count > 0,
                [
                    ("total", timing.total_ns),
                    ("kernel_share", profile.kernel.share.clone().unwrap_or(0.0)),
                    ("mean", timing.mean_ns().unwrap_or(0.0)),
                    ("median", timing.median_ns),
                    ("p99", timing.p99_ns),
                ],
            );
            note(
                &mut facts,
                variant.workgroup_size > 0 && profile.workgroups > 0.0,
                [
                    ("workgroups", profile.workgroups),
                    ("workgroup_size", variant.workgroup_size.into()),
                    ("lds_allocation", variant.lds_bytes.into()),
                    ("scratch_allocation", variant.scratch_bytes.into()),
                ],
            );
            let target = profile.gpu.target.as_str();
            let catalog = catalogs
                .entry(target)
                .or_insert_with(|| Catalog::builtin(target).ok());
            if let Some(cus) = profile.gpu.compute_units {
                note(&mut facts, true, [("compute_units", cus as f64)]);
            }
            if let Some(catalog) = catalog {
                occupancy_facts(&mut facts, profile, catalog);
            }
            facts
        })
    }
}

fn occupancy_facts(facts: &mut Measurements, profile: &Profile<'_>, catalog: &Catalog) {
    let Some((vgprs, occupancy)) = profile.variant.occupancy(catalog) else {
        return;
    };
    let hardware = catalog.hardware();
    note(
        facts,
        true,
        [
            ("vgprs", vgprs.into()),
            ("lanes", hardware.wave_size.into()),
            ("simds_per_cu", hardware.simds_per_cu.into()),
            ("wave_slots", hardware.waves_per_simd.into()),
            ("possible_waves", occupancy.waves_per_simd),
            (
                "limited_by_vgprs",
                f64::from(occupancy.limiter == Some(Limiter::Vgprs)),
            ),
            (
                "limited_by_lds",
                f64::from(occupancy.limiter == Some(Limiter::Lds)),
            ),
        ],
    );
}
