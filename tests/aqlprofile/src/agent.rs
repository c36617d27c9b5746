//! A GPU as the library sees it, which is not always as it is.

use std::ffi::CStr;

use rocprof_test_registers::{Block, Chip, Family, GfxIndex, Per};

use crate::{ERROR, Status};

/// Two arrays of each shader engine are read, even on a chip that has one.
const ARRAYS_READ: u32 = 2;

#[derive(Debug, Clone)]
pub struct Agent {
    pub chip: Chip,
    pub dies: u32,
    /// Of all dies together.
    pub engines: u32,
    pub compute_units: u32,
    pub arrays_per_engine: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Dimension {
    pub id: i32,
    pub name: &'static CStr,
    pub extent: u32,
}

impl Agent {
    pub fn new(target: &str, counts: [u32; 4]) -> Result<Self, Status> {
        let [dies, engines, compute_units, arrays_per_engine] = counts;
        let chip = Chip::of(target)
            .filter(|_| !counts.contains(&0))
            .ok_or(ERROR)?;
        Ok(Self {
            chip,
            dies,
            engines,
            compute_units,
            arrays_per_engine,
        })
    }

    fn arrays(&self) -> u32 {
        self.engines * self.arrays_per_engine
    }

    fn wgps_per_array(&self) -> u32 {
        (self.compute_units / 2).div_ceil(self.arrays())
    }

    /// The block of an event, if it has the event's instance.
    pub fn block_at(&self, id: u32, instance: u32) -> Result<&Block, Status> {
        self.chip
            .block(id)
            .filter(|block| instance < block.instances)
            .ok_or(ERROR)
    }

    /// The instances that the v2 API reports. For gfx9's compute units, one too many.
    pub fn instances(&self, block: &Block) -> u32 {
        match (self.chip.family, block.per) {
            (Family::Gfx9, Per::Engine) => block
                .instances
                .min(self.compute_units.div_ceil(self.arrays()) + 1),
            _ => block.instances,
        }
    }

    /// Twice as many as work, for gfx12's SQ.
    pub fn advertised_slots(&self, block: &Block) -> u32 {
        match (self.chip.family, block.name) {
            (Family::Gfx12, "SQ") => 16,
            _ => block.selects.len() as u32,
        }
    }

    /// How far the reads of one instance reach on a die: engines, arrays and WGPs.
    fn reach(&self, block: &Block) -> [u32; 3] {
        let along = |per, extent| if block.per >= per { extent } else { 1 };
        [
            along(Per::Engine, self.engines / self.dies),
            along(Per::Array, ARRAYS_READ),
            along(Per::Wgp, self.wgps_per_array()),
        ]
    }

    pub fn samples_per_die(&self, block: &Block) -> u32 {
        self.reach(block).iter().product()
    }

    /// The units that are read for one instance on a die, in the order of their samples.
    pub fn units(&self, block: &Block, instance: u32) -> impl Iterator<Item = GfxIndex> {
        let [engines, arrays, wgps] = self.reach(block);
        (0..engines * arrays * wgps).map(move |n| {
            let (engine, array, wgp) = (n / wgps / arrays, n / wgps % arrays, n % wgps);
            let (engine, array, instance) = match (block.per, block.instances > 1) {
                (Per::Wgp, true) => (Some(engine), Some(array), Some(wgp << 2 | instance)),
                (Per::Wgp, false) => (Some(engine), Some(array), Some(wgp << 2)),
                (Per::Array, true) => (Some(engine), Some(array), Some(instance)),
                (Per::Array | Per::Engine, many) => (Some(engine), None, many.then_some(instance)),
                (Per::Die, many) => (None, None, many.then_some(instance)),
            };
            GfxIndex {
                engine,
                array,
                instance,
            }
        })
    }

    /// The axes by which samples are labelled. From gfx11 on they are not those of the reads.
    pub fn dimensions(&self, block: &Block) -> Vec<Dimension> {
        let by_wgp = self.chip.family >= Family::Gfx11 && block.name.starts_with("SQ");
        let axes = [
            (self.dies > 1, 0, c"XCD", self.dies),
            (by_wgp, 4, c"WGP", self.wgps_per_array()),
            (!by_wgp, 5, c"INSTANCE", self.instances(block)),
            (block.per >= Per::Engine, 2, c"SE", self.engines / self.dies),
            (block.per >= Per::Array, 3, c"SA", self.arrays_per_engine),
        ];
        let axes = axes.into_iter().filter(|axis| axis.0);
        axes.map(|(_, id, name, extent)| Dimension { id, name, extent })
            .collect()
    }
}
