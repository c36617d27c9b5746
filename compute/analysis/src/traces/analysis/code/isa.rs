//! What the text of an instruction says, in the syntax of LLVM's AMDGPU back end for gfx9 to gfx12.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// From global memory, through the vector caches.
    Load,
    Store,
    ScalarLoad,
    Lds,
    Wait,
    Barrier,
    Matrix,
    Branch,
    Vector,
    Other,
}

/// The hardware counts the accesses of each kind that a wave has under way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Counter {
    Loads,
    Stores,
    /// Before gfx12, with the scalar loads.
    Lds,
    Scalar,
}

#[derive(Clone, Copy)]
pub(super) struct Op<'a> {
    pub name: &'a str,
    pub operands: &'a str,
    pub class: Class,
}

/// Vector (`v`), scalar (`s`) or accumulation (`a`) registers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Registers(pub u8, Range<u32>);

impl Registers {
    fn parse(word: &str) -> Option<Self> {
        let word = word.trim_matches(['-', '|']);
        let (&file, numbers) = (
            word.as_bytes()
                .first()
                .filter(|file| b"vsa".contains(file))?,
            word[1..].trim_matches(['[', ']']),
        );
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        Some(Self(
            file,
            first.parse().ok()?..last.parse::<u32>().ok()?.checked_add(1)?,
        ))
    }

    pub fn overlap(&self, other: &Self) -> bool {
        self.0 == other.0 && self.1.start < other.1.end && other.1.start < self.1.end
    }
}

impl<'a> Op<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (name, operands) = text.split_once(' ').unwrap_or((text, ""));
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let class = match () {
            () if starts(&["v_mfma", "v_smfma", "v_wmma", "v_swmma"]) => Class::Matrix,
            () if starts(&["v_"]) => Class::Vector,
            () if starts(&["ds_"]) => Class::Lds,
            () if starts(&[
                "global_", "buffer_", "flat_", "scratch_", "tbuffer_", "image_",
            ]) =>
            {
                match () {
                    () if name.contains("_load") || name.contains("_sample") => Class::Load,
                    () if name.contains("_store") || name.contains("_atomic") => Class::Store,
                    () => Class::Other,
                }
            }
            () if starts(&["s_load", "s_buffer_load"]) => Class::ScalarLoad,
            () if starts(&["s_wait"]) && name.ends_with("cnt") => Class::Wait,
            () if starts(&["s_barrier"]) => Class::Barrier,
            () if starts(&["s_branch", "s_cbranch"]) => Class::Branch,
            () => Class::Other,
        };
        Self {
            name,
            operands,
            class,
        }
    }

    fn words(self) -> impl Iterator<Item = &'a str> {
        self.operands
            .split([',', ' '])
            .filter(|word| !word.is_empty())
    }

    /// Those of its first operand, if it writes them.
    pub fn written(self) -> Option<Registers> {
        let is_read = self.class == Class::Store
            || self.name.starts_with("s_cmp")
            || self.name.starts_with("v_cmpx")
            || self.name.starts_with("ds_write")
            || self.name.starts_with("ds_store");
        self.words()
            .next()
            .filter(|_| !is_read)
            .and_then(Registers::parse)
    }

    pub fn read(self) -> impl Iterator<Item = Registers> {
        self.words()
            .skip(self.written().is_some().into())
            .filter_map(Registers::parse)
    }

    /// Where a branch at `address` leads. Its operand counts words from the next instruction.
    pub fn target(self, address: u64) -> Option<u64> {
        let words = number(
            self.words()
                .next()
                .filter(|_| self.class == Class::Branch)?,
        )? as i16;
        address.checked_add_signed(4 + 4 * i64::from(words))
    }

    /// For a wait, each counter with the number of accesses that may still be under way after it.
    pub fn limits(self) -> Vec<(Counter, usize)> {
        let value = self.words().last().and_then(number).unwrap_or(0) as usize;
        match self.name.trim_start_matches("s_wait") {
            "cnt" => {
                let limit = |word: &str| {
                    let (name, count) = word.strip_suffix(')')?.split_once('(')?;
                    let known = [("vmcnt", Counter::Loads), ("lgkmcnt", Counter::Lds)];
                    Some((
                        known.iter().find(|known| known.0 == name)?.1,
                        count.parse().ok()?,
                    ))
                };
                self.words().filter_map(limit).collect()
            }
            "_loadcnt" => vec![(Counter::Loads, value)],
            "_storecnt" | "cnt_vscnt" => vec![(Counter::Stores, value)],
            "_dscnt" => vec![(Counter::Lds, value)],
            "_kmcnt" => vec![(Counter::Scalar, value)],
            "_loadcnt_dscnt" => vec![(Counter::Loads, value >> 8), (Counter::Lds, value & 63)],
            "_storecnt_dscnt" => vec![(Counter::Stores, value >> 8), (Counter::Lds, value & 63)],
            _ => Vec::new(),
        }
    }

    /// Whether it reaches a work-item's private memory. Older chips do that through a buffer, with no address in a vector register.
    pub fn is_scratch(self) -> bool {
        matches!(self.class, Class::Load | Class::Store)
            && (self.name.starts_with("scratch_")
                || (self.name.starts_with("buffer_") && self.operands.contains(", off, s[")))
    }

    /// For a load of at most 4 bytes: the operands of its address, its offset from that and its size.
    pub fn narrow_load(self) -> Option<(&'a str, i64, i64)> {
        let bytes = match self
            .name
            .strip_prefix("global_load_")
            .or(self.name.strip_prefix("buffer_load_"))?
        {
            "dword" | "b32" => 4,
            "ushort" | "sshort" | "u16" | "i16" => 2,
            "ubyte" | "sbyte" | "u8" | "i8" => 1,
            _ => return None,
        };
        let rest = self
            .operands
            .split_once(", ")
            .filter(|_| !self.is_scratch())?
            .1;
        let (address, offset) = rest.split_once(" offset:").unwrap_or((rest, "0"));
        Some((address, number(offset.split(' ').next()?)?, bytes))
    }
}

fn number(word: &str) -> Option<i64> {
    word.strip_prefix("0x")
        .map_or(word.parse(), |hex| i64::from_str_radix(hex, 16))
        .ok()
}
