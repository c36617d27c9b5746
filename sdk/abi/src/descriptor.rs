//! The 64-byte kernel descriptor, which tells the hardware what a wave needs.

/// The words of a descriptor that hold its register counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Resources {
    pub rsrc1: u32,
    pub rsrc3: u32,
    pub code_properties: u32,
}

/// Registers allocated to each wave.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Allocation {
    pub vgpr: u32,
    pub accum_vgpr: u32,
    pub sgpr: u32,
}

const WAVE32: u32 = 1 << 10;

/// The distance from a descriptor to its kernel's first instruction.
pub fn entry_offset(descriptor: &[u32; 16]) -> i64 {
    i64::from(descriptor[4]) | i64::from(descriptor[5]) << 32
}

impl Resources {
    pub fn of(descriptor: &[u32; 16]) -> Self {
        Self {
            rsrc3: descriptor[11],
            rsrc1: descriptor[12],
            code_properties: descriptor[14] & 0xffff,
        }
    }

    /// Decodes the counts for a target such as `gfx90a`. `None` for a name that is no gfx target.
    pub fn allocation(self, target: &str) -> Option<Allocation> {
        let number = target.strip_prefix("gfx")?;
        let major: u32 = number.get(..number.len().checked_sub(2)?)?.parse().ok()?;
        let granules = (self.rsrc1 & 0x3f) + 1;
        let unified_file = number == "90a" || (major == 9 && number >= "940");
        let (vgpr, accum_vgpr) = if unified_file {
            let accum_offset = ((self.rsrc3 & 0x3f) + 1) * 4;
            (accum_offset, (granules * 8).saturating_sub(accum_offset))
        } else if number == "908" {
            (granules * 4, granules * 4)
        } else if self.code_properties & WAVE32 != 0 {
            (granules * 8, 0)
        } else {
            (granules * 4, 0)
        };
        // From gfx10 every wave gets all scalar registers, and the field is unused.
        let sgpr = match major {
            10.. => 128,
            _ => ((self.rsrc1 >> 6 & 0xf) / 2 + 1) * 16,
        };
        Some(Allocation {
            vgpr,
            accum_vgpr,
            sgpr,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_has_its_own_granules() {
        let counts = |target, code_properties| {
            let resources = Resources {
                rsrc1: 4 | 3 << 6,
                rsrc3: 6,
                code_properties,
            };
            let found = resources.allocation(target)?;
            Some((found.vgpr, found.accum_vgpr, found.sgpr))
        };
        assert_eq!(counts("gfx906", 0), Some((20, 0, 32)));
        assert_eq!(counts("gfx908", 0), Some((20, 20, 32)));
        assert_eq!(counts("gfx90c", 0), Some((20, 0, 32)));
        for target in ["gfx90a", "gfx942", "gfx950"] {
            assert_eq!(counts(target, 0), Some((28, 12, 32)));
        }
        assert_eq!(counts("gfx1030", WAVE32), Some((40, 0, 128)));
        assert_eq!(counts("gfx1201", 0), Some((20, 0, 128)));
        assert_eq!(counts("EPYC", 0), None);
    }
}
