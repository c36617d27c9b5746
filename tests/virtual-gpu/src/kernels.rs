//! What a GPU can tell of a kernel from its address: its descriptor and, from the code object
//! loaded around it, its name.

use std::collections::HashMap;
use std::rc::Rc;

use crate::builtin::Builtin;
use crate::memory::AddressSpace;
use crate::view::View;

const PAGE_BYTES: u64 = 4096;
const EM_AMDGPU: u16 = 224;
const PT_DYNAMIC: u32 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;

/// A kernel whose first parameter has this type runs for as many nanoseconds as that holds.
const DURATION_TYPE: &str = "BusyFor";

/// One with this type reads the address that it holds, and faults if that is not mapped.
const ADDRESS_TYPE: &str = "Touching";
/// One with this type runs until the word at that address is not 0.
const FLAG_TYPE: &str = "WaitingFor";

pub struct Kernel {
    /// The mangled name. Empty for the HSA runtime's own kernels, which have no code object.
    pub name: String,
    pub builtin: Option<Builtin>,
    pub takes_duration: bool,
    pub takes_address: bool,
    pub takes_flag: bool,
    /// The address of its first instruction.
    pub entry: u64,
    /// `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC3`, which hold the register counts.
    pub rsrc1: u32,
    pub rsrc3: u32,
}

/// Kernels by address. Like an instruction cache, it is stale until the runtime flushes it.
#[derive(Default)]
pub struct Kernels(HashMap<u64, Rc<Kernel>>);

impl Kernels {
    pub fn flush(&mut self) {
        self.0.clear();
    }

    pub fn at(&mut self, address: u64, memory: AddressSpace) -> Rc<Kernel> {
        let read = || {
            let (allocation, offset) = memory.allocation(address);
            let name = symbol_at(allocation, offset).unwrap_or_default();
            Rc::new(Kernel {
                builtin: Builtin::named(&name),
                takes_duration: name.contains(DURATION_TYPE),
                takes_address: name.contains(ADDRESS_TYPE),
                takes_flag: name.contains(FLAG_TYPE),
                entry: address.wrapping_add(allocation.read(offset + 16)),
                rsrc1: allocation.read(offset + 48),
                rsrc3: allocation.read(offset + 44),
                name,
            })
        };
        self.0.entry(address).or_insert_with(read).clone()
    }
}

/// A loaded code object keeps its ELF header, at the start of a page, and its dynamic symbols.
fn symbol_at(allocation: View, offset: u64) -> Option<String> {
    let mut pages = (0..=offset / PAGE_BYTES).rev().map(|n| n * PAGE_BYTES);
    let start = pages.find(|&page| {
        allocation.read::<[u8; 4]>(page) == *b"\x7fELF"
            && allocation.read::<u16>(page + 18) == EM_AMDGPU
    })?;
    let elf = allocation.part(start, allocation.bytes() - start);
    let symbols = dynamic_entry(elf, DT_SYMTAB)?;
    let count: u32 = elf.read(dynamic_entry(elf, DT_HASH)? + 4);
    let mut entries = (0..u64::from(count)).map(|n| symbols + 24 * n);
    let symbol = entries.find(|entry| elf.read::<u64>(entry + 8) == offset - start)?;
    let name = dynamic_entry(elf, DT_STRTAB)? + u64::from(elf.read::<u32>(symbol));
    let name = (name..)
        .map(|at| elf.read::<u8>(at))
        .take_while(|&b| b != 0);
    let name = String::from_utf8(name.collect()).ok()?;
    name.strip_suffix(".kd").map(str::to_owned)
}

fn dynamic_entry(elf: View, tag: u64) -> Option<u64> {
    let (first, count) = (elf.read::<u64>(32), elf.read::<u16>(56));
    let mut headers = (0..u64::from(count)).map(|n| first + 56 * n);
    let header = headers.find(|&header| elf.read::<u32>(header) == PT_DYNAMIC)?;
    let dynamic: u64 = elf.read(header + 16);
    (0..)
        .map(|n| elf.read::<[u64; 2]>(dynamic + 16 * n))
        .take_while(|&[found, _]| found != 0)
        .find_map(|[found, value]| (found == tag).then_some(value))
}
