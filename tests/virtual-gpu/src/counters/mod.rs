//! A GPU's hardware counters. They belong to the device, not to a queue: while they count, every
//! kernel that runs adds to them.
//!
//! No count is kept. A register is worked out when it is read, from the kernels that were counted.

mod layout;
pub mod power;
mod scenario;

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::registers::{Family, GfxIndex, perfmon, register};

pub use layout::Layout;
use layout::{Half, Place};
use scenario::{Event, Scenario, Section, Size};

use crate::fault;
use crate::machine::Gpu;

/// What the scenario says of one dispatch.
pub struct Behaviour(Vec<Rc<Section>>);

impl Behaviour {
    pub fn samples(&self) -> Vec<crate::sampling::Planted> {
        let last = self.0.iter().rfind(|section| !section.samples.is_empty());
        last.map(|section| section.samples.clone())
            .unwrap_or_default()
    }

    pub fn driver_events(&self) -> impl Iterator<Item = &crate::events::DriverEvent> {
        self.0.iter().flat_map(|section| &section.driver_events)
    }

    pub fn duration_ns(&self) -> Option<u64> {
        self.0.iter().rev().find_map(|section| section.duration_ns)
    }
}

/// A dispatch, as the counters see it.
pub struct Work {
    behaviour: Behaviour,
    size: Size,
}

impl Work {
    fn count(&self, event: Event, unit: usize, units: usize) -> u64 {
        let mut sections = self.behaviour.0.iter().rev();
        let amount = sections.find_map(|section| section.amounts.get(&event));
        amount.map_or(0, |amount| amount.on(unit, units, self.size))
    }
}

#[derive(Default, Clone)]
struct Die {
    index: GfxIndex,
    /// For each select register, what was written to which units, oldest first.
    selects: BTreeMap<u32, Vec<(GfxIndex, u32)>>,
}

pub struct Counters {
    gpu: &'static Gpu,
    scenario: Scenario,
    dispatches: BTreeMap<String, u64>,
    dies: Vec<Die>,
    counting: bool,
    /// Whether the clock of a Radeon's counters stood still when the last sample was taken.
    was_gated: bool,
    running: Vec<Rc<Work>>,
    /// The kernels that have run, however briefly, while counting since the last reset.
    counted: Vec<Rc<Work>>,
    /// Those of the last sample, and whether each had finished.
    sampled: Vec<(Rc<Work>, bool)>,
    /// The die, the low register and the count of the last read, until anything is written.
    last_read: Option<(usize, u32, u64)>,
}

impl Counters {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self {
            gpu,
            scenario: Scenario::of(gpu),
            dispatches: BTreeMap::new(),
            dies: vec![Die::default(); gpu.layout.dies as usize],
            counting: false,
            was_gated: false,
            running: Vec::new(),
            counted: Vec::new(),
            sampled: Vec::new(),
            last_read: None,
        }
    }

    /// Call once for each dispatch, since a scenario can tell a kernel's dispatches apart.
    pub fn behaviour_of(&mut self, kernel: &str) -> Behaviour {
        let earlier = self.dispatches.entry(kernel.to_owned()).or_default();
        *earlier += 1;
        Behaviour(self.scenario.sections(kernel, *earlier - 1))
    }

    pub fn launch(&mut self, behaviour: Behaviour, waves: u64, duration_ns: u64) -> Rc<Work> {
        let cycles = duration_ns.saturating_mul(self.gpu.engine_mhz) / 1000;
        let work = Rc::new(Work {
            behaviour,
            size: Size { waves, cycles },
        });
        self.running.push(work.clone());
        if self.counting {
            self.counted.push(work.clone());
        }
        work
    }

    pub fn finish(&mut self, work: &Rc<Work>) {
        self.running.retain(|other| !Rc::ptr_eq(other, work));
    }

    /// How many kernels the last sample holds, and how many of them had not finished.
    pub fn sampled_kernels(&self) -> (usize, usize) {
        let unfinished = self.sampled.iter().filter(|(_, finished)| !finished);
        (self.sampled.len(), unfinished.count())
    }

    /// A write to `CP_PERFMON_CNTL`.
    pub fn control(&mut self, value: u32, queue_is_enabled: bool) {
        self.last_read = None;
        if value & perfmon::SAMPLE != 0 {
            self.was_gated =
                self.gpu.layout.chip.family != Family::Gfx9 && !power::clock_runs(self.gpu);
            let finished = |work| !self.running.iter().any(|other| Rc::ptr_eq(other, work));
            let counted = self.counted.iter();
            self.sampled = counted.map(|work| (work.clone(), finished(work))).collect();
        }
        match value & 0xf {
            perfmon::RESET => {
                self.counting = false;
                self.counted.clear();
                self.sampled.clear();
            }
            perfmon::COUNT if self.counting || !queue_is_enabled => {}
            perfmon::COUNT => {
                self.counting = true;
                self.counted.extend(self.running.iter().cloned());
            }
            _ => self.counting = false,
        }
    }

    pub fn write(&mut self, die: usize, address: u32, value: u32) {
        self.last_read = None;
        let die = &mut self.dies[die];
        match address {
            register::GRBM_GFX_INDEX => die.index = GfxIndex::from_bits(value),
            register::RLC_PERFMON_CLK_CNTL
            | register::SQ_PERFCOUNTER_CTRL..=register::SQ_PERFCOUNTER_CTRL2 => {}
            _ if self.gpu.layout.is_select(address) => {
                let writes = die.selects.entry(address).or_default();
                writes.retain(|&(units, _)| !die.index.covers(units));
                writes.push((die.index, value));
            }
            _ => fault(format_args!(
                "{} has no register {address:#x} to write",
                self.gpu.target
            )),
        }
    }

    pub fn read(&mut self, die: usize, address: u32) -> u32 {
        let Some(place) = self.gpu.layout.counter_at(address) else {
            fault(format_args!(
                "{} has no counter at {address:#x}",
                self.gpu.target
            ))
        };
        let low = place.block.lows[place.slot];
        let count = match self.last_read {
            Some((last_die, last_low, count)) if (last_die, last_low) == (die, low) => count,
            _ => self.count(die, &place).unwrap_or(0),
        };
        self.last_read = Some((die, low, count));
        match place.half {
            Half::Low => count as u32,
            Half::High => (count >> 32) as u32,
        }
    }

    fn count(&self, die: usize, place: &Place) -> Option<u64> {
        let layout = &self.gpu.layout;
        let (event, cycles_per_step) = self.selected(&self.dies[die], place)?;
        // A real gfx1201 at level `auto` counted its waves, and no instructions or L2 requests.
        if self.was_gated && !matches!((place.block.name, event.id), ("GRBM", _) | ("SQ", 4)) {
            return None;
        }
        let unit = layout.unit(place, die as u32, self.dies[die].index)?;
        let counts = self.sampled.iter().map(|(work, finished)| {
            // A kernel that is sampled before its end has done only a part of its work.
            work.count(event, unit, place.units.len()) / if *finished { 1 } else { 2 }
        });
        Some(counts.fold(0, u64::wrapping_add) / cycles_per_step)
    }

    /// What a slot counts, and every how many cycles.
    fn selected(&self, die: &Die, place: &Place) -> Option<(Event, u64)> {
        let block = place.block;
        let in_slot = |slot: usize| {
            let mut writes = die.selects.get(&block.selects[slot])?.iter().rev();
            let (_, value) = writes.find(|(units, _)| units.covers(die.index))?;
            Some(value & block.event_mask)
        };
        let event = |id, accumulated| Event {
            block: block.id,
            id,
            accumulated,
        };
        let id = in_slot(place.slot)?;
        match self.gpu.layout.chip.accumulators {
            Some([low, high]) if block.name == "SQ" && (id == low || id == high) => {
                let level = in_slot(place.slot.checked_sub(1)?)?;
                Some((event(level, true), if id == high { 1 } else { 4 }))
            }
            _ => Some((event(id, false), 1)),
        }
    }
}
