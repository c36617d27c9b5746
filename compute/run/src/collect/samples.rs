//! Keeps the samples of waves, of host threads and of gauges.

use std::sync::Arc;

use rocprof_events::{self as events, Activity, Listing, STALL_REASONS};

use super::Collector;
use crate::{
    CodeAddress, Gauge, Instruction, InstructionId, ListingId, PcSample, RowId, StackSample,
    WaveState,
};

/// Files give a reason with or without the beginning that all their names share.
fn stall_position(name: &str) -> usize {
    let ends_in = |name: &str| {
        STALL_REASONS.iter().position(|known| {
            known
                .strip_suffix(name)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with("REASON_"))
        })
    };
    ends_in(name).or_else(|| ends_in("OTHER_WAIT")).unwrap_or(0)
}

impl Collector {
    fn instruction(
        &mut self,
        sample: &events::PcSample<'_>,
        address: Option<CodeAddress>,
    ) -> InstructionId {
        let (strings, all) = (&mut self.run.strings, &mut self.run.instructions);
        let key = (sample.instruction, sample.source, address);
        let holds = |id| {
            let Instruction {
                text,
                source,
                address,
            } = all[id];
            (
                &strings[text],
                source.map_or("", |source| &strings[source]),
                address,
            ) == key
        };
        let known = self
            .instructions
            .find_or_add(&key, InstructionId::new(all.len()), holds);
        known.unwrap_or_else(|| {
            all.push(Instruction {
                text: strings.intern(sample.instruction),
                source: (!sample.source.is_empty()).then(|| strings.intern(sample.source)),
                address,
            })
        })
    }

    pub(super) fn pc_sample(&mut self, sample: &events::PcSample<'_>) {
        let address = (sample.code_object != 0).then_some(CodeAddress {
            code_object: sample.code_object,
            offset: sample.offset,
        });
        // Within a process an address is enough, and much quicker to find than a text.
        let known = address.and_then(|address| self.current.instructions.get(&address).copied());
        let instruction = known.unwrap_or_else(|| {
            let id = self.instruction(sample, address);
            self.current
                .instructions
                .extend(address.map(|address| (address, id)));
            id
        });
        let state = WaveState {
            active_lanes: sample.exec_mask.count_ones(),
            is_stochastic: sample.issue.is_some(),
            stall: sample
                .issue
                .filter(|issue| !issue.issued)
                .map(|issue| stall_position(issue.stall_reason)),
        };
        self.current.process.pc_samples.push(PcSample {
            time_ns: sample.span.start_ns,
            dispatch_id: sample.dispatch.0,
            instruction,
            state: self.wave_states.intern(&mut self.run.wave_states, state),
        });
    }

    /// Adds those of a process that the run lacks. Returns all with their code objects.
    pub(super) fn listings(&mut self, source: &events::Process) -> Vec<(u64, ListingId)> {
        let mut own = Vec::new();
        for listing in &source.listings {
            let (all, namesakes) = (
                &mut self.run.listings,
                self.listings.entry(listing.symbol.clone()).or_default(),
            );
            let is_same =
                |known: &Listing| !known.is_decoded() && known.instructions == listing.instructions;
            let id = namesakes
                .iter()
                .copied()
                .find(|&id| is_same(&all[id]))
                .unwrap_or_else(|| {
                    namesakes.push(all.push(Arc::new(listing.clone())));
                    namesakes[namesakes.len() - 1]
                });
            own.extend(listing.code_objects.iter().map(|&object| (object, id)));
        }
        own
    }

    pub(super) fn stack_sample(&mut self, source: &events::Process, event: &events::StackSample) {
        let (process, stacks) = (&mut self.current.process, &mut self.current.stacks);
        if stacks.len() < source.stacks.len() {
            self.run.stacks.add_process(source, stacks);
        }
        let sample = StackSample {
            span: event.span,
            weight_ns: event.weight_ns,
            tid: event.tid,
            stack: stacks[event.stack.0 as usize],
            frames: event.stack,
            activity: event.activity,
        };
        match event.activity {
            Activity::Launching => process.launches.push((event.dispatch.0, sample)),
            _ => process.stacks.push(sample),
        }
    }

    pub(super) fn reading(&mut self, source: &events::Process, reading: &events::Reading) {
        let gauges = &mut self.current.process.gauges;
        let new = source.gauges[gauges.len()..].iter().cloned();
        gauges.extend(new.map(|gauge| Gauge {
            name: gauge.name,
            unit: gauge.unit,
            points: Vec::new(),
        }));
        let points = &mut gauges[reading.gauge.0 as usize].points;
        points.push((reading.span.start_ns, reading.value));
    }
}
