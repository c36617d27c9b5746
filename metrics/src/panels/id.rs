//! Dotted ids: `17` is a panel, `17.2` a table and `17.2.4` a row.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    panel: u32,
    table: Option<u32>,
    row: Option<u32>,
}

impl Id {
    pub const KERNELS: Self = Self::table(0, 1);
    pub const DISPATCHES: Self = Self::table(0, 2);
    pub const SYSTEM: Self = Self::table(1, 1);
    pub const RECORDED_COUNTERS: Self = Self::table(1, 2);
    pub const SPEED_OF_LIGHT: Self = Self::table(2, 1);
    pub const MEMORY_CHART: Self = Self::table(3, 1);
    pub const ROOFLINE: Self = Self::panel(4);

    pub const fn panel(panel: u32) -> Self {
        Self {
            panel,
            table: None,
            row: None,
        }
    }

    pub const fn table(panel: u32, table: u32) -> Self {
        Self {
            panel,
            table: Some(table),
            row: None,
        }
    }

    /// A table of this panel, or a row of this table.
    #[must_use]
    pub fn child(self, number: usize) -> Self {
        let number = Some(number as u32);
        match self.table {
            None => Self {
                table: number,
                ..self
            },
            Some(_) => Self {
                row: number,
                ..self
            },
        }
    }

    #[must_use]
    pub fn its_panel(self) -> Self {
        Self::panel(self.panel)
    }

    pub fn row(self) -> Option<usize> {
        self.row.map(|row| row as usize)
    }

    /// Whether the two are the same, or one is part of the other.
    pub fn overlaps(self, other: Self) -> bool {
        let agree = |a: Option<u32>, b: Option<u32>| a.is_none() || b.is_none() || a == b;
        self.panel == other.panel && agree(self.table, other.table) && agree(self.row, other.row)
    }

    /// Whether it overlaps any of `chosen`. Choosing nothing means everything.
    pub fn is_among(self, chosen: &[Self]) -> bool {
        chosen.is_empty() || chosen.iter().any(|&id| self.overlaps(id))
    }
}

impl FromStr for Id {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
        match parts.as_deref() {
            Ok(&[panel]) => Ok(Self::panel(panel)),
            Ok(&[panel, table]) => Ok(Self::table(panel, table)),
            Ok(&[panel, table, row]) => Ok(Self::table(panel, table).child(row as usize)),
            _ => Err(format!("{text:?} is not an id such as 2, 17.2 or 2.1.14")),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.panel)?;
        let mut parts = self.table.into_iter().chain(self.row);
        parts.try_for_each(|part| write!(out, ".{part}"))
    }
}
