//! The GPUs' address space. An access outside it is a fault, as it is on hardware.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::fault;
use crate::machine::Gpu;
use crate::view::{Pages, View};

pub enum Backing {
    /// The program's own pages. Pinned memory has one address for the CPU and another for GPUs.
    Host(View),
    /// Device memory. It lies elsewhere than at its GPU address, where the host finds no access.
    Device(Pages),
    /// The driver's memory that the host may map, such as device memory behind a large BAR.
    Visible(Pages),
    /// Fine-grained device memory. The runtime reads its block of PC samples there, so the host sees
    /// it even without a large BAR.
    FineGrained(Pages),
}

impl Backing {
    pub fn view(&self) -> View {
        match self {
            Self::Host(view) => *view,
            Self::Device(pages) | Self::Visible(pages) | Self::FineGrained(pages) => pages.view(),
        }
    }
}

struct Buffer {
    backing: Arc<Backing>,
    /// `None` for a buffer of the virtual memory API, which is given its addresses later.
    address: Option<u64>,
}

/// A buffer, or a part of one, at a GPU address.
struct Mapping {
    view: View,
    /// Keeps the view valid, since a buffer may be released while it is mapped.
    _backing: Arc<Backing>,
    /// Bit `i` is set while GPU `i` has it in its page table.
    gpus: u64,
}

#[derive(Default)]
pub struct Memory {
    buffers: BTreeMap<u64, Buffer>,
    last_handle: u64,
    mappings: BTreeMap<u64, Mapping>,
}

impl Memory {
    /// Returns the buffer's handle.
    pub fn insert(&mut self, address: Option<u64>, backing: Backing) -> u64 {
        let backing = Arc::new(backing);
        if let Some(address) = address {
            let mapping = Mapping {
                view: backing.view(),
                _backing: backing.clone(),
                gpus: 0,
            };
            self.mappings.insert(address, mapping);
        }
        self.last_handle += 1;
        self.buffers
            .insert(self.last_handle, Buffer { backing, address });
        self.last_handle
    }

    pub fn remove(&mut self, handle: u64) -> Option<()> {
        if let Some(address) = self.buffers.remove(&handle)?.address {
            self.mappings.remove(&address);
        }
        Some(())
    }

    pub fn backing(&self, handle: u64) -> Option<Arc<Backing>> {
        Some(self.buffers.get(&handle)?.backing.clone())
    }

    pub fn set_mapped(&mut self, handle: u64, gpu: &Gpu, mapped: bool) -> Option<()> {
        let address = self.buffers.get(&handle)?.address?;
        let mask = &mut self.mappings.get_mut(&address)?.gpus;
        *mask = *mask & !(1 << gpu.index) | u64::from(mapped) << gpu.index;
        Some(())
    }

    /// Shows `view`, which is a part of `backing`, to a GPU at an address of the program's choice.
    pub fn map_at(&mut self, address: u64, backing: &Arc<Backing>, view: View, gpu: &Gpu) {
        let mapping = self.mappings.entry(address).or_insert_with(|| Mapping {
            view,
            _backing: backing.clone(),
            gpus: 0,
        });
        mapping.gpus |= 1 << gpu.index;
    }

    pub fn unmap_at(&mut self, address: u64, gpu: &Gpu) -> Option<()> {
        let mapping = self.mappings.get_mut(&address)?;
        mapping.gpus &= !(1 << gpu.index);
        if mapping.gpus == 0 {
            self.mappings.remove(&address);
        }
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
    pub fn is_mapped(self, address: u64) -> bool {
        let found = self.memory.mappings.range(..=address).next_back();
        found.is_some_and(|(start, found)| {
            address - start < found.view.bytes() && found.gpus >> self.gpu.index & 1 == 1
        })
    }

    /// The whole allocation that holds `address`, and how far into it that is.
    pub fn allocation(self, address: u64) -> (View, u64) {
        let found = self.memory.mappings.range(..=address).next_back();
        let gpu = self.gpu.index;
        match found.filter(|(start, found)| address - *start < found.view.bytes()) {
            Some((start, found)) if found.gpus >> gpu & 1 == 1 => (found.view, address - start),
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

    /// As much of a range as lies in one allocation. The virtual memory API joins several.
    fn first_piece(self, address: u64, bytes: u64) -> View {
        let (allocation, offset) = self.allocation(address);
        allocation.part(offset, bytes.min(allocation.bytes() - offset))
    }

    pub fn copy(self, target: u64, source: u64, bytes: u64) {
        let mut done = 0;
        while done < bytes {
            let to = self.first_piece(target + done, bytes - done);
            let from = self.first_piece(source + done, to.bytes());
            to.copy_from(from);
            done += from.bytes();
        }
    }

    pub fn fill(self, target: u64, bytes: u64, pattern: &[u8]) {
        let (mut done, mut pattern) = (0, pattern.to_vec());
        let length = pattern.len().max(1);
        while done < bytes {
            let piece = self.first_piece(target + done, bytes - done);
            piece.fill(&pattern);
            pattern.rotate_left(piece.bytes() as usize % length);
            done += piece.bytes();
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
