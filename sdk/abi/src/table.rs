//! The tables of function pointers that the HSA runtime hands to a tool, and how they have changed.

/// The head of every table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Version {
    pub major: u32,
    /// The size of the whole table.
    pub bytes: u32,
    pub step: u32,
    pub reserved: u32,
}

impl Version {
    /// How many pointers follow the head.
    pub fn slots(self) -> usize {
        (self.bytes as usize).saturating_sub(size_of::<Self>()) / size_of::<usize>()
    }

    fn is_blank(self) -> bool {
        (self.major, self.bytes) == (0, 0)
    }

    /// Whether this is a root table whose pointers we know.
    pub fn is_known_root(self) -> bool {
        (1..=3).contains(&self.major) && self.slots() >= 2
    }
}

/// A table, numbered by its slot in the root table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Core,
    Amd,
    Finalizer,
    Image,
    /// Callbacks that the runtime makes, from ROCm 6.1.
    Tools,
}

/// The size of the AMD table in ROCm 5.6, since when it has only grown at its end.
const AMD_SLOTS_SETTLED: usize = 55;

/// With no finalizer installed, which is the rule, these are there and fail, and the head is blank.
const FINALIZER_SLOTS: usize = 6;

impl Table {
    /// Whether [`position`](Self::position) holds for a table with this head.
    pub fn is_known(self, version: Version) -> bool {
        let slots = version.slots();
        match self {
            Table::Core => matches!(version.major, 1 | 2) && slots >= 125,
            Table::Amd => {
                matches!(
                    (version.major, slots),
                    (1, 48 | 51) | (1 | 2, AMD_SLOTS_SETTLED..)
                )
            }
            Table::Finalizer if version.is_blank() => true,
            Table::Finalizer | Table::Image => matches!(version.major, 1 | 2),
            Table::Tools => version.major == 1,
        }
    }

    /// Where a table with this head keeps the function that has had `slot` since ROCm 5.6.
    pub fn position(self, version: Version, slot: usize) -> Option<usize> {
        let slots = match self {
            Table::Finalizer if version.is_blank() => FINALIZER_SLOTS,
            _ => version.slots(),
        };
        if self != Table::Amd || slots >= AMD_SLOTS_SETTLED {
            return (slot < slots).then_some(slot);
        }
        // 5.5 put three functions before the last, and 5.6 two after `memory_async_copy`.
        match slot {
            ..16 => Some(slot),
            18..52 => Some(slot - 2).filter(|&position| position < slots - 1),
            52 => Some(slots - 1),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn head(major: u32, slots: u32) -> Version {
        Version {
            major,
            bytes: 16 + 8 * slots,
            step: 0,
            reserved: 0,
        }
    }

    #[test]
    fn old_amd_tables_have_their_own_numbering() {
        let positions = |version| [15, 16, 33, 49, 52, 86].map(|s| Table::Amd.position(version, s));
        let [a, b] = [Some(15), Some(31)];
        assert_eq!(positions(head(1, 48)), [a, None, b, None, Some(47), None]);
        assert_eq!(
            positions(head(1, 51)),
            [a, None, b, Some(47), Some(50), None]
        );
        assert_eq!(
            positions(head(2, 71))[1..],
            [16, 33, 49, 52, 0].map(|s| (s > 0).then_some(s))
        );
    }

    #[test]
    fn unseen_layouts_are_not_guessed() {
        assert!(Table::Amd.is_known(head(2, 93)));
        assert!(!Table::Amd.is_known(head(1, 50)));
        assert!(!Table::Amd.is_known(head(3, 93)));
        assert!(!Table::Core.is_known(head(2, 100)));
        assert!(!head(4, 6).is_known_root());
    }
}
