//! What a process says once and its events refer to by number: lists of numbers and of texts.

pub use crate::live::identity::{environment, environment_of, identity, identity_of};
use crate::live::record::{split_text, text_words};

/// What is defined, with the meaning of its id, numbers and texts.
pub mod kind {
    /// Numbers: boot time and wall time of one moment. Texts: the host name, then the command.
    pub const PROCESS: u32 = 1;
    /// Texts: `NAME=value`.
    pub const ENVIRONMENT: u32 = 2;
    /// Numbers: 1 for a GPU, the driver's id, PCI domain, PCI location, family. Texts: name, product.
    pub const AGENT: u32 = 3;
    /// Numbers: agent, load base, load size, load delta. Text: the URI.
    pub const CODE_OBJECT: u32 = 4;
    /// Numbers: agent, code object, address, kernarg size and alignment, LDS, scratch, then the
    /// descriptor's `rsrc1`, `rsrc3` and code properties if it could be read. Text: the symbol.
    pub const KERNEL: u32 = 5;
    /// Numbers: the [`domain`](super::domain), the [`Shape`](super::Shape) of the result, then that
    /// of each parameter. Texts: the name, then each parameter's name and type.
    pub const FUNCTION: u32 = 6;
    /// Id: the thread. Text: its name.
    pub const THREAD_NAME: u32 = 7;
    /// Id: an agent that cannot be counted on. Text: why.
    pub const COUNTING_FAILURE: u32 = 8;
    /// Id: a dispatch that timed out waiting for its turn. Numbers: its agent and kernel, and the
    /// kernel that it waited for (0 for uncounted work); if that was a collective, the nanoseconds.
    pub const TURN_TIMEOUT: u32 = 9;
    /// A program or library. Number: its inode, or 0. Text: its path, or a label in brackets.
    pub const MODULE: u32 = 10;
    /// Texts: the name, the unit.
    pub const GAUGE: u32 = 11;
    /// Number: a count. Texts: the notice's name, its meaning.
    pub const NOTICE: u32 = 12;
    /// Id: a number from 1. Numbers: the code object, the name of the [piece](crate::live::piece), and
    /// the kernel that it is the code of, or 0.
    pub const CODE_PIECE: u32 = 13;
}

/// The family of a function.
pub mod domain {
    pub const HIP_RUNTIME: u64 = 0;
    pub const HIP_COMPILER: u64 = 1;
    pub const HSA_CORE: u64 = 2;
    pub const HSA_AMD: u64 = 3;
    pub const HSA_IMAGE: u64 = 4;
    pub const HSA_FINALIZER: u64 = 5;
    pub const RCCL: u64 = 6;
    pub const MARKER_CONTROL: u64 = 7;
    pub const MARKER_NAME: u64 = 8;
    /// Marks and ranges, which are recorded as markers and never as calls.
    pub const MARKER: u64 = 9;
    /// Its name is a symbol, which the reader demangles.
    pub const USER_FUNCTION: u64 = 10;
    pub const MPI: u64 = 11;
    pub const OPENMP: u64 = 12;
    pub const PTHREAD: u64 = 13;
    pub const PYTHON: u64 = 14;
    pub const OPENCL: u64 = 15;
    pub const ROCDECODE: u64 = 16;
    pub const ROCJPEG: u64 = 17;
}

/// How the word of a result or argument is to be read. Bits beyond its width are undefined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Shape {
    Nothing,
    U8,
    U16,
    U32,
    U64,
    I32,
    I64,
    Address,
    /// An address or handle that the call stored through this parameter.
    Output,
    /// Two words: x and y, then z.
    Dim3,
    /// No word: the text follows the last argument.
    Text,
}

impl Shape {
    pub fn from_number(number: u64) -> Option<Self> {
        use Shape::*;
        let shapes = [
            Nothing, U8, U16, U32, U64, I32, I64, Address, Output, Dim3, Text,
        ];
        shapes.get(usize::try_from(number).ok()?).copied()
    }
}

/// A part begins with the definition's id, its own number and the number of parts.
pub const PART_HEAD_WORDS: usize = 3;
const PART_WORDS: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Definition {
    pub kind: u32,
    pub id: u64,
    pub numbers: Vec<u64>,
    pub texts: Vec<Vec<u8>>,
}

impl Definition {
    /// The bodies of the records that carry this definition.
    pub fn parts(&self) -> Vec<Vec<u64>> {
        let mut words = vec![self.numbers.len() as u64];
        words.extend(&self.numbers);
        words.extend(self.texts.iter().flat_map(|text| text_words(text)));
        let count = words.len().div_ceil(PART_WORDS) as u64;
        let parts = words.chunks(PART_WORDS).zip(0..);
        parts
            .map(|(part, number)| [&[self.id, number, count], part].concat())
            .collect()
    }

    /// Reads the joined parts, each without its head.
    pub fn parse(kind: u32, id: u64, words: &[u64]) -> Option<Self> {
        let (&count, rest) = words.split_first()?;
        let (numbers, mut rest) = rest.split_at_checked(usize::try_from(count).ok()?)?;
        let mut texts = Vec::new();
        while !rest.is_empty() {
            let (text, after) = split_text(rest)?;
            texts.push(text.to_vec());
            rest = after;
        }
        Some(Self {
            kind,
            id,
            numbers: numbers.to_vec(),
            texts,
        })
    }
}
