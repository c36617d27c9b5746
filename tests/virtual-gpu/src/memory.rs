//! The GPUs' address space. An access outside it is a fault, as it is on hardware.

use std::collections::BTreeMap;

use crate::fault;
use crate::machine::Gpu;
use crate::view::{Pages, View};

pub enum Backing {
    /// The program's own pages. Pinned memory has one address for the CPU and another for GPUs.
    Host(View),
    /// Device memory. It lies elsewhere than at its GPU address, where the host finds no access.
    Device(Pages),
}

struct Allocation {
    backing: Backing,
    /// Bit `i` is set while GPU `i` has it in its page table.
    mapped: u64,
}

impl Allocation {
    fn view(&self) -> View {
        match &self.backing {
            Backing::Host(view) => *view,
            Backing::Device(pages) => pages.view(),
        }
    }
}

/// Allocations by their GPU address, which also serves as their handle.
#[derive(Default)]
pub struct Memory(BTreeMap<u64, Allocation>);

impl Memory {
    pub fn insert(&mut self, address: u64, backing: Backing) {
        self.0.insert(address, Allocation { backing, mapped: 0 });
    }

    pub fn remove(&mut self, address: u64) -> Option<()> {
        self.0.remove(&address).map(drop)
    }

    pub fn set_mapped(&mut self, address: u64, gpu: &Gpu, mapped: bool) -> Option<()> {
        let mask = &mut self.0.get_mut(&address)?.mapped;
        *mask = *mask & !(1 << gpu.index) | u64::from(mapped) << gpu.index;
        Some(())
    }

    pub fn seen_by(&self, gpu: &'static Gpu) -> AddressSpace<'_> {
        AddressSpace { memory: self, gpu }
    }
}

/// Memory as one GPU sees it.
#[derive(Clone, Copy)]
pub struct AddressSpace<'a> {
    memory: &'a Memory,
    gpu: &'static Gpu,
}

impl AddressSpace<'_> {
    /// The whole allocation that holds `address`, and how far into it that is.
    pub fn allocation(self, address: u64) -> (View, u64) {
        let found = self.memory.0.range(..=address).next_back();
        let gpu = self.gpu.index;
        match found.filter(|(start, found)| address - *start < found.view().bytes()) {
            Some((start, found)) if found.mapped >> gpu & 1 == 1 => (found.view(), address - start),
            Some(_) => fault(format_args!("{address:#x} is not mapped on GPU {gpu}")),
            None => fault(format_args!(
                "GPU {gpu} touched {address:#x}, which is not allocated"
            )),
        }
    }

    pub fn view(self, address: u64, bytes: u64) -> View {
        let (allocation, offset) = self.allocation(address);
        allocation.part(offset, bytes)
    }

    pub fn copy(self, target: u64, source: u64, bytes: u64) {
        if bytes > 0 {
            self.view(target, bytes).copy_from(self.view(source, bytes));
        }
    }

    /// Copies a box of `[bytes in a row, rows, slices]`.
    pub fn copy_box(self, target: Pitched, source: Pitched, [width, rows, slices]: [u64; 3]) {
        for slice in 0..slices {
            for row in 0..rows {
                self.copy(target.row(row, slice), source.row(row, slice), width);
            }
        }
    }
}

/// The corner of a box in a three-dimensional array.
#[derive(Clone, Copy)]
pub struct Pitched {
    pub address: u64,
    pub row_bytes: u64,
    pub slice_bytes: u64,
}

impl Pitched {
    pub fn row(self, row: u64, slice: u64) -> u64 {
        self.address + row * self.row_bytes + slice * self.slice_bytes
    }
}
