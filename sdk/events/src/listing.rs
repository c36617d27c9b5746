//! The machine code of a kernel as text, with the source lines that it came from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The instructions of one kernel, or of a function that kernels call.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    /// Mangled, without `.kd`. Empty where a thread trace does not name its kernel.
    pub symbol: String,
    /// Such as `gfx942`, where it is known.
    pub target: String,
    /// The [`CodeObject::id`](crate::CodeObject::id) of each copy that its process loaded.
    pub code_objects: Vec<u64>,
    /// The dispatch that a thread trace is of.
    pub dispatch: Option<u64>,
    pub resources: Option<Resources>,
    /// By address.
    pub instructions: Vec<Instruction>,
    pub places: Vec<Place>,
    /// By file and line, the text of the lines that were compiled and of short gaps between them.
    pub sources: BTreeMap<String, BTreeMap<u32, String>>,
}

/// What the compiler recorded of a kernel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    /// With the accumulation registers, where they share the file.
    pub vgprs: u32,
    pub sgprs: u32,
    pub vgpr_spills: u32,
    /// Without what the launch adds.
    pub lds_bytes: u32,
    pub wave_size: u32,
    pub is_cu_mode: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Instruction {
    /// As the code object gives it, wherever that was loaded.
    pub address: u64,
    pub text: String,
    /// A position in [`Listing::places`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<u32>,
    /// Only in files that have sums and no single samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<Box<Totals>>,
}

/// A line of source.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// The position of the call that the compiler replaced by this function's code.
    pub inlined_at: Option<u32>,
}

/// What AMD's decoder added up for one instruction.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    /// How often a traced wave ran it.
    pub hits: u64,
    /// With the stall.
    pub latency_cycles: u64,
    pub stall_cycles: u64,
    /// Between the instruction before and this one.
    pub idle_cycles: u64,
    pub issued_samples: u64,
    pub stalled_samples: u64,
    /// The stalled samples by their position in [`STALL_REASONS`].
    pub stalls: Vec<u64>,
    /// For a wait, the addresses of the accesses that traced waves waited for.
    pub awaited: Vec<u64>,
}

impl Listing {
    /// Whether it comes from AMD's decoder, with sums for its instructions.
    pub fn is_decoded(&self) -> bool {
        self.instructions
            .first()
            .is_some_and(|first| first.totals.is_some())
    }

    /// The position of the instruction at an address.
    pub fn position(&self, address: u64) -> Option<usize> {
        let found = self
            .instructions
            .binary_search_by_key(&address, |one| one.address);
        found.ok()
    }

    /// An instruction's line, and then the calls that it was inlined into.
    pub fn places_of(&self, instruction: &Instruction) -> impl Iterator<Item = &Place> {
        let at = |position: Option<u32>| self.places.get(position? as usize);
        let chain = std::iter::successors(at(instruction.place), move |place| at(place.inlined_at));
        // A damaged file may link places in a ring.
        chain.take(self.places.len())
    }
}

impl Place {
    /// Reads `file:line`.
    pub fn parse(text: &str) -> Option<Self> {
        let (file, line) = text.trim().rsplit_once(':')?;
        Some(Self {
            file: file.to_owned(),
            line: line.parse().ok()?,
            ..Self::default()
        })
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

macro_rules! prefixed {
    ($prefix:literal: $($name:ident)*) => { [$(concat!($prefix, stringify!($name))),*] };
}

/// In the order of rocprofiler-sdk's `rocprofiler_pc_sampling_instruction_type_t`.
pub const INSTRUCTION_TYPES: [&str; 17] = prefixed!("ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_":
    NONE VALU MATRIX SCALAR TEX LDS LDS_DIRECT FLAT EXPORT MESSAGE BARRIER BRANCH_NOT_TAKEN
    BRANCH_TAKEN JUMP OTHER NO_INST DUAL_VALU);

/// In the order of its `rocprofiler_pc_sampling_instruction_not_issued_reason_t`.
pub const STALL_REASONS: [&str; 10] = prefixed!("ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_":
    NONE NO_INSTRUCTION_AVAILABLE ALU_DEPENDENCY WAITCNT INTERNAL_INSTRUCTION BARRIER_WAIT
    ARBITER_NOT_WIN ARBITER_WIN_EX_STALL OTHER_WAIT SLEEP_WAIT);
