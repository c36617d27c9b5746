//! Works out whose each sample of a wave is, and which kernels are worth a listing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use rocprof_events::{
    AgentIndex, CodeObject, CorrelationId, DispatchId, Event, INSTRUCTION_TYPES, PcSample, Process,
    Result, STALL_REASONS, Sink, Span, Wave, WaveIssue,
};
use rocprof_protocol::live::record::{self, Slot};
use rocprof_text::strip_descriptor_suffix;

use super::index::Index;
use super::tables::Tables;
use crate::recording::Wanted;

/// As many as a report shows.
const LISTED_KERNELS: usize = 10;
/// A sample and its dispatch are timed by different parts of the GPU.
const SLACK_NS: u64 = 50_000;
/// The position in [`INSTRUCTION_TYPES`] of each of CDNA's types.
const CDNA_TYPES: [usize; 16] = [1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 0, 0];

fn holds(object: &CodeObject, agent: AgentIndex, pc: u64) -> bool {
    object.agent == agent && pc.wrapping_sub(object.load_base) < object.load_size
}

/// By code object: the kernels with the most time, and whatever was sampled.
pub fn wanted(process: &Process, tables: &Tables, index: &Index) -> BTreeMap<u64, Wanted> {
    let kernels = index
        .kernel_ns
        .iter()
        .filter_map(|(&number, &ns)| Some((&process[*tables.kernels.get(&(number, 0))?], ns)));
    let kernels = Vec::from_iter(kernels.filter(|(kernel, _)| !kernel.is_runtime_internal()));
    let mut totals: BTreeMap<&str, u64> = BTreeMap::new();
    for (kernel, ns) in &kernels {
        *totals.entry(&kernel.symbol).or_default() += ns / 2;
    }
    let mut longest = Vec::from_iter(totals);
    longest.sort_by_key(|&(_, ns)| Reverse(ns));
    longest.truncate(LISTED_KERNELS);
    let mut wanted: BTreeMap<u64, Wanted> = BTreeMap::new();
    for (kernel, _) in kernels
        .iter()
        .filter(|(kernel, _)| longest.iter().any(|&(symbol, _)| symbol == kernel.symbol))
    {
        let symbol = strip_descriptor_suffix(&kernel.symbol).to_owned();
        wanted
            .entry(kernel.code_object)
            .or_default()
            .symbols
            .insert(symbol);
    }
    for object in process
        .code_objects
        .iter()
        .filter(|object| !object.pieces.is_empty())
    {
        for (_, pc) in index.sampled.iter().filter(|(agent, pc)| {
            tables
                .agents
                .get(agent)
                .is_some_and(|&agent| holds(object, agent, *pc))
        }) {
            wanted
                .entry(object.id)
                .or_default()
                .addresses
                .insert(pc.wrapping_sub(object.load_delta as u64));
        }
    }
    wanted
}

#[derive(Default)]
pub struct Sampled {
    /// By agent and key, the dispatch whose waves name that slot now, and its end once that is known.
    slots: HashMap<(u32, u64), (Slot, Option<u64>)>,
    /// By id, the dispatches that have yet to start.
    submitted: HashMap<u64, (u32, Slot)>,
    /// By kernel and program counter: the code object, the offset, the instruction and its line.
    places: HashMap<(u64, u64), (u64, u64, String, String)>,
}

impl Sampled {
    /// The dispatch of the lap before may still run, and then keeps the slot until this one starts.
    pub fn submit(&mut self, agent: u32, slot: Slot) {
        let held = self.slots.entry((agent, slot.key)).or_insert((slot, None));
        if held.0.dispatch == 0 || held.1.is_some_and(|end_ns| end_ns < slot.time_ns) {
            *held = (slot, None);
        }
        self.submitted.insert(slot.dispatch, (agent, slot));
    }

    #[inline]
    pub fn start(&mut self, dispatch: &record::Dispatch) {
        if !self.submitted.is_empty()
            && let Some((agent, slot)) = self.submitted.remove(&dispatch.id)
        {
            self.slots
                .insert((agent, slot.key), (slot, Some(dispatch.end_ns)));
        }
    }

    /// Returns `None` for a sample that the hardware has marked as invalid.
    pub fn emit(
        &mut self,
        process: &Process,
        tables: &Tables,
        (agent, detail): (AgentIndex, u32),
        raw: &record::PcSample,
        sink: &mut dyn Sink,
    ) -> Option<Result<()>> {
        let ([snapshot, second, _], is_stochastic) = (raw.snapshot, detail & 1 == 1);
        if is_stochastic && snapshot & (1 << 26 | 1) != 1 {
            return None;
        }
        let held = self.slots.get(&(detail / 2, raw.slot & Slot::KEY_BITS));
        let held = held.filter(|(_, end_ns)| {
            end_ns.is_none_or(|end_ns| raw.time_ns <= end_ns.saturating_add(SLACK_NS))
        });
        let slot = match held {
            Some((Slot { dispatch: 0, .. }, _)) => return Some(Ok(())),
            held => held.map_or_else(Slot::default, |&(slot, _)| slot),
        };
        let target = &process[agent].name;
        // gfx950 may be sampled between the two halves of a scaled matrix instruction.
        let pc = raw.pc.wrapping_sub(
            if is_stochastic && second >> 31 == 1 && target == "gfx950" {
                8
            } else {
                0
            },
        );
        let place = || place(process, tables, agent, slot.kernel as u32, pc).unwrap_or_default();
        let (code_object, offset, instruction, source) =
            self.places.entry((slot.kernel, pc)).or_insert_with(place);
        let sample = PcSample {
            span: Span {
                start_ns: raw.time_ns,
                end_ns: raw.time_ns,
            },
            dispatch: DispatchId(slot.dispatch),
            correlation: CorrelationId(slot.correlation),
            exec_mask: raw.exec_mask,
            code_object: *code_object,
            offset: *offset,
            instruction,
            source,
            issue: is_stochastic.then(|| WaveIssue {
                issued: snapshot & 2 != 0,
                instruction_type: INSTRUCTION_TYPES[CDNA_TYPES[snapshot as usize >> 3 & 15]],
                stall_reason: STALL_REASONS[(snapshot as usize >> 7 & 7) + 1],
                wave_count: second & 63,
            }),
            wave: Some(Wave {
                workgroup: raw.workgroup,
                in_workgroup: raw.wave_and_die as u8 & 63,
                die: (raw.wave_and_die >> 8) as u8,
                hardware_id: target.starts_with("gfx9").then_some(raw.hardware_id),
                snapshot,
            }),
        };
        Some(sink.event(process, &Event::PcSample(sample)))
    }
}

/// Code may be loaded over unloaded code, so the kernel's own code object goes before any other.
fn place(
    process: &Process,
    tables: &Tables,
    agent: AgentIndex,
    kernel: u32,
    pc: u64,
) -> Option<(u64, u64, String, String)> {
    let own = tables
        .kernels
        .get(&(kernel, 0))
        .map(|&kernel| process[kernel].code_object);
    let objects = process
        .code_objects
        .iter()
        .filter(|object| holds(object, agent, pc));
    let object = objects.max_by_key(|object| Some(object.id) == own)?;
    let offset = pc.wrapping_sub(object.load_delta as u64);
    let mut listings = process
        .listings
        .iter()
        .filter(|listing| listing.code_objects.contains(&object.id));
    let found = listings.find_map(|listing| {
        let instruction = &listing.instructions[listing.position(offset)?];
        let line = listing
            .places_of(instruction)
            .next()
            .map(ToString::to_string);
        Some((instruction.text.clone(), line.unwrap_or_default()))
    });
    let (text, line) = found.unwrap_or_default();
    Some((object.id, offset, text, line))
}
