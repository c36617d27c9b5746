//! Finds the code of the selected kernels, and adds up their samples and thread traces.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use rocprof_events::{Instruction, Listing, Place};
use rocprof_formats::recording::{Lister, Wanted};
use rocprof_run::{InstructionId, KernelId, Process, Run, WaveState};
use rocprof_text::{demangle, strip_descriptor_suffix};

use super::super::Analysis;
use super::super::kernels::Profile;
use super::super::scope::{Part, Scope};
use crate::traces::code::{Basis, Cost, KernelCode, Row};

/// Of the kernels without samples, so many of the longest are looked into.
const UNSAMPLED: usize = 10;

fn blank(kernel: Option<String>, listing: Arc<Listing>, is_whole: bool) -> KernelCode {
    KernelCode {
        kernel,
        basis: Basis::Code,
        is_whole,
        has_addresses: is_whole,
        rows: vec![Row::default(); listing.instructions.len()],
        listing,
        lines: Vec::new(),
        loops: Vec::new(),
        total: Cost::default(),
        mean_ns: None,
        occupancy: None,
        findings: Vec::new(),
    }
}

/// Each with its rows' costs as they were measured, and nothing else yet.
pub(super) fn all(analysis: &Analysis<'_>, wants_source: bool, lister: &Lister) -> Vec<KernelCode> {
    let scope = &analysis.scope;
    let mut all = sampled(scope, lister);
    all.extend(decoded(scope));
    let kernels = analysis.kernels.iter().filter(|profile| {
        profile.kind != rocprof_run::KernelKind::Runtime || scope.kernels.is_some()
    });
    for profile in kernels.take(UNSAMPLED) {
        if all
            .iter()
            .all(|code| code.kernel.as_ref() != Some(&profile.kernel.name))
        {
            let listing = listing_of(scope, profile, wants_source.then_some(lister));
            all.extend(
                listing.map(|listing| blank(Some(profile.kernel.name.clone()), listing, true)),
            );
        }
    }
    all
}

fn listing_of(
    scope: &Scope<'_>,
    profile: &Profile<'_>,
    lister: Option<&Lister>,
) -> Option<Arc<Listing>> {
    let run = scope.run;
    let (symbol, id) = (
        strip_descriptor_suffix(&run.strings[profile.variant.symbol?]),
        profile.variant.code_object?,
    );
    let process = scope
        .parts
        .iter()
        .find(|part| part.gpus.iter().any(|&gpu| std::ptr::eq(gpu, profile.gpu)))?
        .process;
    let mut stored = process
        .listings
        .iter()
        .filter(|(object, _)| *object == id)
        .map(|&(_, listing)| &run.listings[listing]);
    stored
        .find(|listing| listing.symbol == symbol)
        .cloned()
        .or_else(|| {
            let wanted = Wanted {
                symbols: [symbol.to_owned()].into(),
                ..Wanted::default()
            };
            lister?
                .list(
                    process
                        .code_object(id)
                        .filter(|object| !object.pieces.is_empty())?,
                    &wanted,
                )
                .pop()
                .map(Arc::new)
        })
}

/// By dispatch id, the kernels of a process that the selection picks.
fn kernels_of(scope: &Scope<'_>, part: &Part<'_>) -> HashMap<u64, KernelId> {
    let work = part.gpus.iter().flat_map(|gpu| scope.run.spans(gpu.work));
    work.filter(|&work| scope.picks(work))
        .filter_map(|work| work.dispatch_id().zip(work.kernel()))
        .collect()
}

#[derive(Default, Clone)]
struct Tally {
    cost: Cost,
    is_stochastic: bool,
}

impl Tally {
    #[inline]
    fn add(&mut self, state: WaveState) {
        self.cost.samples += 1;
        // A wave has no active lanes while it passes over a branch that none takes.
        self.cost.lane_samples += u64::from(state.active_lanes > 0);
        self.cost.lanes += u64::from(state.active_lanes);
        self.is_stochastic |= state.is_stochastic;
        state
            .stall
            .into_iter()
            .for_each(|reason| self.cost.stalls[reason] += 1);
    }

    fn add_to(&self, code: &mut KernelCode, row: usize) {
        code.rows[row].cost += &self.cost;
        code.basis = code.basis.max(if self.is_stochastic {
            Basis::Stochastic
        } else {
            Basis::HostTrap
        });
    }
}

type Tallies = BTreeMap<(Option<KernelId>, InstructionId), Tally>;

fn tallies(scope: &Scope<'_>, part: &Part<'_>) -> Tallies {
    let (kernels, mut tallies) = (kernels_of(scope, part), HashMap::<_, Tally>::default());
    let needs_kernel = scope.kernels.is_some() || !scope.filter.gpus.is_empty();
    for samples in part
        .process
        .pc_samples
        .chunk_by(|a, b| a.dispatch_id == b.dispatch_id)
    {
        let kernel = kernels.get(&samples[0].dispatch_id).copied();
        if scope.filter.has_dispatch(samples[0].dispatch_id) && (kernel.is_some() || !needs_kernel)
        {
            for sample in samples.iter().filter(|sample| part.has(sample.time_ns)) {
                tallies
                    .entry((kernel, sample.instruction))
                    .or_default()
                    .add(scope.run.wave_states[sample.state]);
            }
        }
    }
    tallies.into_iter().collect()
}

/// With their code objects: those that the process has, and those that its samples need and kept code gives.
fn listings_of(
    run: &Run,
    process: &Process,
    tallies: &Tallies,
    lister: &Lister,
) -> Vec<(u64, Arc<Listing>)> {
    let mut listings = Vec::from_iter(
        process
            .listings
            .iter()
            .map(|&(object, id)| (object, run.listings[id].clone())),
    );
    let mut lacking: BTreeMap<u64, Wanted> = BTreeMap::new();
    for instruction in tallies
        .keys()
        .map(|&(_, id)| run.instructions[id])
        .filter(|instruction| run.strings[instruction.text].is_empty())
    {
        if let Some(address) = instruction.address {
            lacking
                .entry(address.code_object)
                .or_default()
                .addresses
                .insert(address.offset);
        }
    }
    for (id, wanted) in lacking {
        let object = process
            .code_object(id)
            .filter(|object| !object.pieces.is_empty());
        listings.extend(
            object
                .iter()
                .flat_map(|object| lister.list(object, &wanted))
                .map(|listing| (id, Arc::new(listing))),
        );
    }
    listings
}

fn sampled(scope: &Scope<'_>, lister: &Lister) -> Vec<KernelCode> {
    let (run, mut all) = (scope.run, Vec::<KernelCode>::new());
    let (mut positions, mut unlisted) = (
        HashMap::default(),
        BTreeMap::<_, BTreeMap<_, Vec<Tally>>>::new(),
    );
    for part in scope
        .parts
        .iter()
        .filter(|part| !part.process.pc_samples.is_empty())
    {
        let tallies = tallies(scope, part);
        let listings = listings_of(run, part.process, &tallies, lister);
        for ((kernel, id), tally) in tallies {
            let instruction = run.instructions[id];
            let found = instruction.address.and_then(|address| {
                let mut own = listings
                    .iter()
                    .filter(|(object, _)| *object == address.code_object);
                own.find_map(|(_, listing)| Some((listing, listing.position(address.offset)?)))
            });
            let Some((listing, row)) = found else {
                let key = (
                    instruction.address.map(|address| address.offset),
                    instruction.source,
                    instruction.text,
                );
                unlisted
                    .entry(kernel)
                    .or_default()
                    .entry(key)
                    .or_default()
                    .push(tally);
                continue;
            };
            // A function that kernels call goes by its own name.
            let kernel = kernel.filter(|_| listing.resources.is_some());
            let name = || {
                kernel.map_or_else(
                    || demangle(&listing.symbol),
                    |kernel| run.kernel_name(kernel).to_owned(),
                )
            };
            let at = *positions
                .entry((Arc::as_ptr(listing), name()))
                .or_insert_with(|| {
                    all.push(blank(Some(name()), listing.clone(), true));
                    all.len() - 1
                });
            tally.add_to(&mut all[at], row);
        }
    }
    for (kernel, instructions) in unlisted {
        let mut listing = Listing::default();
        for &(address, source, text) in instructions.keys() {
            let place = source.and_then(|source| Place::parse(&run.strings[source]));
            let text = Some(&run.strings[text])
                .filter(|text| !text.is_empty())
                .unwrap_or("(not disassembled)")
                .to_owned();
            listing.instructions.push(Instruction {
                address: address.unwrap_or(0),
                text,
                place: place.is_some().then_some(listing.places.len() as u32),
                totals: None,
            });
            listing.places.extend(place);
        }
        let mut code = blank(
            kernel.map(|kernel| run.kernel_name(kernel).to_owned()),
            Arc::new(listing),
            false,
        );
        code.has_addresses = instructions.keys().all(|key| key.0.is_some());
        for (row, tallies) in instructions.values().enumerate() {
            tallies
                .iter()
                .for_each(|tally| tally.add_to(&mut code, row));
        }
        all.push(code);
    }
    all
}

/// Thread traces of the same code are added up.
fn decoded(scope: &Scope<'_>) -> Vec<KernelCode> {
    let (run, mut all) = (scope.run, Vec::<KernelCode>::new());
    let mut listings = run
        .listings
        .iter()
        .filter(|listing| listing.is_decoded())
        .peekable();
    let parts = scope.parts.iter().take(if listings.peek().is_some() {
        usize::MAX
    } else {
        0
    });
    let traced = Vec::from_iter(parts.map(|part| kernels_of(scope, part)));
    for listing in listings.filter(|listing| {
        listing
            .dispatch
            .is_none_or(|id| scope.filter.has_dispatch(id))
    }) {
        let dispatched = listing
            .dispatch
            .and_then(|id| traced.iter().find_map(|kernels| kernels.get(&id)));
        let name = match (dispatched, listing.dispatch) {
            _ if !listing.symbol.is_empty() => Some(demangle(&listing.symbol)),
            (Some(&kernel), _) => Some(run.kernel_name(kernel).to_owned()),
            (None, id) => id.map(|id| format!("dispatch_{id}")),
        };
        let known = name.as_deref().and_then(|name| run.find_kernel(name));
        let is_picked = match (&scope.kernels, known) {
            (Some(picked), known) => known.is_some_and(|kernel| picked[kernel]),
            (None, _) => {
                scope.filter.kernels.is_empty()
                    || scope
                        .filter
                        .kernels
                        .iter()
                        .any(|part| name.as_ref().is_some_and(|name| name.contains(part)))
            }
        };
        if !is_picked {
            continue;
        }
        let texts = |listing: &Listing| {
            Vec::from_iter(
                listing
                    .instructions
                    .iter()
                    .map(|one| (one.address, one.text.clone())),
            )
        };
        let same = all
            .iter()
            .position(|code| code.kernel == name && texts(&code.listing) == texts(listing));
        let at = same.unwrap_or_else(|| {
            all.push(blank(name, listing.clone(), true));
            all.len() - 1
        });
        add_totals(&mut all[at], listing);
    }
    all
}

fn add_totals(code: &mut KernelCode, listing: &Listing) {
    for (row, totals) in code.rows.iter_mut().zip(
        listing
            .instructions
            .iter()
            .filter_map(|one| one.totals.as_deref()),
    ) {
        let mut cost = Cost {
            samples: totals.issued_samples.saturating_add(totals.stalled_samples),
            hits: totals.hits,
            latency_cycles: totals.latency_cycles,
            stall_cycles: totals.stall_cycles,
            ..Cost::default()
        };
        cost.stalls
            .iter_mut()
            .zip(&totals.stalls)
            .for_each(|(own, &count)| *own = count);
        row.cost += &cost;
        code.basis = code.basis.max(match cost {
            Cost { hits: 1.., .. } => Basis::ThreadTrace,
            _ if cost.main_stall().is_some() => Basis::Stochastic,
            Cost { samples: 1.., .. } => Basis::HostTrap,
            _ => Basis::Code,
        });
    }
}
