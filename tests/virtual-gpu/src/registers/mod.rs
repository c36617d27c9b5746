//! Where the hardware counters of AMD GPUs are, and the PM4 commands that reach them.
//!
//! These are the facts on which the virtual GPU and the stand-in for aqlprofile must agree with
//! AMD's own library, whose packets the virtual GPU runs in the tests on ROCm 7.
#![allow(dead_code, reason = "each of the two libraries uses a part")]

mod blocks;

pub use blocks::{Block, Chip, Family, Per};

/// Addresses of registers, in dwords.
pub mod register {
    pub const SH_BASE: u32 = 0x2c00;
    pub const COMPUTE_PERFCOUNT_ENABLE: u32 = 0x2e0b;
    pub const UCONFIG_BASE: u32 = 0xc000;
    pub const GRBM_GFX_INDEX: u32 = 0xc200;
    pub const CP_PERFMON_CNTL: u32 = 0xd808;
    pub const SQ_PERFCOUNTER_CTRL: u32 = 0xd9e0;
    pub const SQ_PERFCOUNTER_MASK: u32 = 0xd9e1;
    pub const SQ_PERFCOUNTER_CTRL2: u32 = 0xd9e2;
    pub const RLC_PERFMON_CLK_CNTL: u32 = 0xdcbf;
}

/// Values of `CP_PERFMON_CNTL`: a state, and a flag that copies the counts to where they are read.
pub mod perfmon {
    pub const RESET: u32 = 0;
    pub const COUNT: u32 = 1;
    pub const STOP: u32 = 2;
    pub const SAMPLE: u32 = 0x400;
}

pub mod opcode {
    pub const ATOMIC_MEM: u8 = 0x1e;
    pub const PRED_EXEC: u8 = 0x23;
    pub const WRITE_DATA: u8 = 0x37;
    pub const WAIT_REG_MEM: u8 = 0x3c;
    pub const DMA_DATA: u8 = 0x50;
    pub const INDIRECT_BUFFER: u8 = 0x3f;
    pub const COPY_DATA: u8 = 0x40;
    pub const EVENT_WRITE: u8 = 0x46;
    pub const ACQUIRE_MEM: u8 = 0x58;
    pub const SET_SH_REG: u8 = 0x76;
    pub const SET_UCONFIG_REG: u8 = 0x79;
}

/// `GRBM_GFX_INDEX`, which picks the units that later accesses reach. `None` is a broadcast.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct GfxIndex {
    pub engine: Option<u32>,
    pub array: Option<u32>,
    pub instance: Option<u32>,
}

impl GfxIndex {
    /// The shift and the broadcast bit of the engine, the array and the instance.
    const FIELDS: [(u32, u32); 3] = [(16, 1 << 31), (8, 1 << 29), (0, 1 << 30)];

    pub fn from_bits(bits: u32) -> Self {
        let [engine, array, instance] =
            Self::FIELDS.map(|(shift, all)| (bits & all == 0).then_some(bits >> shift & 0xff));
        Self {
            engine,
            array,
            instance,
        }
    }

    pub fn bits(self) -> u32 {
        let fields = self.parts().into_iter().zip(Self::FIELDS);
        fields
            .map(|(part, (shift, all))| part.map_or(all, |n| (n & 0xff) << shift))
            .sum()
    }

    /// Whether a write here reaches every unit that `other` picks.
    #[inline]
    pub fn covers(self, other: Self) -> bool {
        let mut pairs = self.parts().into_iter().zip(other.parts());
        pairs.all(|(ours, theirs)| ours.is_none() || ours == theirs)
    }

    #[inline]
    fn parts(self) -> [Option<u32>; 3] {
        [self.engine, self.array, self.instance]
    }
}
