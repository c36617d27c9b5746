//! Types and constants of the HSA runtime.

use std::ffi::c_void;
use std::mem::offset_of;
use std::sync::atomic::{AtomicI64, AtomicU16, AtomicU64};

pub type Status = u32;
pub const SUCCESS: Status = 0;
pub const INVALID_ARGUMENT: Status = 0x1001;

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub u64);
    )*};
}
handles!(Agent Executable LoadedCodeObject Pool Signal Symbol);

/// `amd_signal_t`: what a signal's handle points to.
#[repr(C)]
pub struct SignalData {
    /// Negative for a queue's doorbell.
    pub kind: i64,
    pub value: AtomicI64,
    mailbox_and_event: [u64; 2],
    pub start_ticks: AtomicU64,
    pub end_ticks: AtomicU64,
}

/// `hsa_queue_t`.
#[repr(C)]
pub struct Queue {
    pub kind: u32,
    pub features: u32,
    pub ring: *mut Packet,
    pub doorbell: Signal,
    /// In packets; a power of two.
    pub size: u32,
    reserved: u32,
    pub id: u64,
}

/// `hsa_amd_event_t`, with the fields of a memory fault or a memory error.
#[repr(C)]
pub struct SystemEvent {
    /// 0 for a memory fault, 1 for a hardware exception, 2 for a memory error.
    pub kind: u32,
    pub agent: Agent,
    /// A hardware exception has its cause in the upper half, and no reason.
    pub address: u64,
    pub reason: u32,
}

/// An AQL packet, with the fields of a kernel dispatch. All kinds share the first and last field.
#[repr(C)]
pub struct Packet {
    pub header: AtomicU16,
    pub setup: u16,
    pub workgroup: [u16; 3],
    reserved: u16,
    grid: [u32; 3],
    pub private_segment_bytes: u32,
    pub group_segment_bytes: u32,
    pub kernel_object: u64,
    pub kernarg_address: u64,
    reserved_too: u64,
    pub completion_signal: AtomicU64,
}

impl Packet {
    /// Whether a packet with this header runs a kernel.
    #[inline]
    pub fn is_dispatch(&self, header: u16) -> bool {
        header as u8 == PACKET_DISPATCH
            || (header as u8 == PACKET_VENDOR && EXTENDED_DISPATCHES.contains(&(self.setup as u8)))
    }

    /// Whether a barrier with this header waits for a signal. `None` for any other packet.
    #[inline]
    pub fn barrier_waits(&self, header: u16) -> Option<bool> {
        let is_barrier = matches!(header as u8, PACKET_BARRIER_AND | PACKET_BARRIER_OR)
            || (header as u8, self.setup as u8) == (PACKET_VENDOR, BARRIER_VALUE);
        is_barrier.then(|| self.awaited().0 != 0)
    }

    /// The first signal of a barrier. Each kind has it in the second word, and HIP fills those places in order.
    #[inline]
    pub fn awaited(&self) -> Signal {
        Signal(
            u64::from(self.grid[0]) << 32
                | u64::from(self.reserved) << 16
                | u64::from(self.workgroup[2]),
        )
    }

    /// The grid of a dispatch with this header, in work-items.
    #[inline]
    pub fn grid(&self, header: u16) -> [u32; 3] {
        if header as u8 == PACKET_DISPATCH {
            return self.grid;
        }
        // `hsa_amd_ext_kernel_dispatch_packet_t` has the clusters here, and the workgroups in each.
        let [clusters_x, clusters_y_z, sizes] = self.grid;
        let clusters = [clusters_x, clusters_y_z & 0xffff, clusters_y_z >> 16];
        [0, 1, 2].map(|axis| {
            let items = u32::from(sizes.to_le_bytes()[axis]) * u32::from(self.workgroup[axis]);
            clusters[axis].saturating_mul(items)
        })
    }
}

/// The signal that a dispatch waits for before it starts. Only an extended one can have it.
pub fn dependency_of(dispatch: &PacketWords) -> Signal {
    let [kind, _, format, ..] = dispatch[0].to_le_bytes();
    let has_one = (kind, format) == (PACKET_VENDOR, EXTENDED_DISPATCHES[0]);
    Signal(if has_one { dispatch[6] } else { 0 })
}

/// A packet of any kind. The header is the low half of the first word.
pub type PacketWords = [u64; 8];
/// The word of a barrier's first dependency, and that of every packet's completion signal.
pub const DEPENDENCY_WORD: usize = 1;
pub const COMPLETION_WORD: usize = 7;

/// The low byte of a packet's header is its type.
pub const PACKET_VENDOR: u8 = 0;
pub const PACKET_INVALID: u8 = 1;
pub const PACKET_DISPATCH: u8 = 2;
pub const PACKET_BARRIER_AND: u8 = 3;
const PACKET_BARRIER_OR: u8 = 5;
/// The format of the vendor packet that waits for a signal to have a value.
const BARRIER_VALUE: u8 = 2;
/// In the low byte of a vendor packet's `setup`: a dispatch with a dependency, and one with a launch
/// descriptor in its place. On gfx1250 HIP sends every kernel so.
const EXTENDED_DISPATCHES: [u8; 2] = [3, 4];
/// In the header: the packet waits until all before it have finished.
pub const HEADER_BARRIER: u16 = 1 << 8;
/// In the header: acquire and release fences of system scope.
pub const HEADER_SYSTEM_FENCES: u16 = 2 << 9 | 2 << 11;

/// A version 1 descriptor of `hsa_amd_queue_create`.
#[repr(C)]
pub struct QueueDescriptor {
    pub version: u16,
    pub flags: u16,
    pub engine: u8,
    request: [u8; 27],
    pub queue: *mut Queue,
    rest: [u8; 56],
}
pub const ENGINE_COMPUTE: u8 = 0;
pub const ENGINE_SDMA: u8 = 1;
/// In a descriptor's flags: the ring, and the queue's own structure, are to be in device memory.
pub const QUEUE_IN_DEVICE_MEMORY: u16 = 0b11;

/// A version 1 operation of `hsa_amd_memory_async_batch_copy`: `hsa_amd_memory_copy_op_t`.
///
/// With entries, the source, the destination and its agent, and the size each point to a list.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CopyOperation {
    pub version: u16,
    /// One of [`copy_kind`].
    pub kind: u16,
    pub entries: u16,
    traffic_class: u16,
    pub completion_signal: Signal,
    pub source: u64,
    pub source_agent: Agent,
    pub destination_agent: u64,
    pub destination: u64,
    pub bytes: u64,
    /// For a single swap, the size of the destination.
    pub other_bytes: u64,
    wait_and_signal: [u64; 8],
}

/// `hsa_amd_memory_copy_op_type_t`.
pub mod copy_kind {
    /// It keeps one source and one size for all its entries.
    pub const BROADCAST: u16 = 1;
    pub const SWAP: u16 = 2;
    /// The engine reads the source's address, the destination's, or both, from memory.
    pub const INDIRECT_SOURCE: u16 = 3;
    pub const INDIRECT_DESTINATION: u16 = 4;
    pub const INDIRECT_BOTH: u16 = 5;
    /// Its lists are of [`RectanglePointer`](super::RectanglePointer)s, and of three sides.
    pub const RECTANGLES: u16 = 6;
}

/// `hsa_amd_memory_copy_rect_ptr_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RectanglePointer {
    pub memory: PitchedPointer,
    offset: [u32; 3],
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct Times {
    pub start_ns: u64,
    pub end_ns: u64,
}

/// `hsa_pitched_ptr_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PitchedPointer {
    pub base: u64,
    pub pitch: u64,
    pub slice: u64,
}

/// `hsa_amd_pointer_info_t`, as far as every release fills it.
#[derive(Default)]
#[repr(C)]
pub struct PointerInfo {
    pub size: u32,
    pub kind: u32,
    bases_size_and_user_data: [u64; 4],
    pub owner: Agent,
}
pub const POINTER_UNKNOWN: u32 = 0;
pub const POINTER_LOCKED: u32 = 2;

/// What the tools table's scratch callbacks get. `bytes` is there only when an allocation ends.
#[repr(C)]
pub struct ScratchEvent {
    /// Start and end of an allocation (1, 2), a free (3, 4) and a reclaim (5, 6).
    pub kind: u32,
    pub queue: *const Queue,
    pub flags: u32,
    dispatch_id: u64,
    pub bytes: u64,
}

/// A callback of the `iterate` functions.
pub type Visitor<T> = unsafe extern "C" fn(T, *mut c_void) -> Status;
/// The same for the parts of an executable.
pub type PartVisitor<T> = unsafe extern "C" fn(Executable, T, *mut c_void) -> Status;
/// Returns whether to stay registered.
pub type SignalHandler = unsafe extern "C" fn(i64, *mut c_void) -> bool;

/// Version 1.01 of the loader extension's table.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Loader {
    pub query_host_address: Option<unsafe extern "C" fn(u64, *mut *const c_void) -> Status>,
    unused: [usize; 2],
    pub iterate_code_objects: Option<
        unsafe extern "C" fn(Executable, PartVisitor<LoadedCodeObject>, *mut c_void) -> Status,
    >,
    pub code_object_info:
        Option<unsafe extern "C" fn(LoadedCodeObject, u32, *mut c_void) -> Status>,
}
pub const EXTENSION_LOADER: u16 = 0x201;

pub const CONDITION_LESS: u32 = 2;
/// A signal that only GPUs wait on, which needs none of the driver's 4,096 events.
pub const SIGNAL_GPU_ONLY: u64 = 1;

/// Attributes of `hsa_amd_memory_pool_get_info`, and flags of pools and allocations.
pub mod pool {
    /// 0 for global memory.
    pub const SEGMENT: u32 = 0;
    pub const GLOBAL_FLAGS: u32 = 1;
    pub const KERNARG: u32 = 1;
    pub const FINE_GRAINED: u32 = 2;
    pub const ALLOCATE_EXECUTABLE: u32 = 4;
}

/// Attributes of `hsa_agent_get_info`.
pub mod agent_info {
    pub const NAME: u32 = 0;
    /// 0 for a CPU, 1 for a GPU.
    pub const DEVICE: u32 = 17;
    pub const PCI_LOCATION: u32 = 0xa006;
    pub const PRODUCT_NAME: u32 = 0xa009;
    pub const PCI_DOMAIN: u32 = 0xa00f;
    pub const FAMILY_ID: u32 = 0xa107;
    pub const GPU_ID: u32 = 0xa112;
}

/// Attributes of `hsa_amd_queue_get_info`.
pub mod queue_info {
    /// The address of the hardware's doorbell.
    pub const DOORBELL_ID: u32 = 1;
    /// The first and last of four version bytes of the metadata ring's records; 0xff for no ring.
    pub const FIRST_METADATA_VERSION: u32 = 4;
    pub const LAST_METADATA_VERSION: u32 = 7;
    pub const METADATA_RING: u32 = 8;
    /// The addresses of the hardware's indices.
    pub const READ_POINTER: u32 = 15;
    pub const WRITE_POINTER: u32 = 16;
}

/// Attributes of `hsa_executable_symbol_get_info`.
pub mod symbol_info {
    /// 1 for a kernel.
    pub const KIND: u32 = 0;
    pub const NAME_LENGTH: u32 = 1;
    pub const NAME: u32 = 2;
    pub const KERNARG_BYTES: u32 = 11;
    pub const KERNARG_ALIGNMENT: u32 = 12;
    pub const GROUP_BYTES: u32 = 13;
    pub const PRIVATE_BYTES: u32 = 14;
    pub const AGENT: u32 = 20;
    pub const KERNEL_OBJECT: u32 = 22;
}

/// Attributes of the loader's `loaded_code_object_get_info`.
pub mod code_object_info {
    pub const AGENT: u32 = 3;
    pub const STORAGE_TYPE: u32 = 4;
    pub const MEMORY_BASE: u32 = 5;
    pub const MEMORY_SIZE: u32 = 6;
    pub const FILE: u32 = 7;
    pub const LOAD_DELTA: u32 = 8;
    pub const LOAD_BASE: u32 = 9;
    pub const LOAD_SIZE: u32 = 10;
    pub const URI_LENGTH: u32 = 11;
    pub const URI: u32 = 12;
}

const _: () = {
    assert!(size_of::<Packet>() == 64 && offset_of!(Packet, completion_signal) == 56);
    assert!(offset_of!(SignalData, start_ticks) == 32 && offset_of!(Queue, id) == 32);
    assert!(size_of::<QueueDescriptor>() == 96 && offset_of!(QueueDescriptor, queue) == 32);
    assert!(size_of::<CopyOperation>() == 128 && size_of::<RectanglePointer>() == 40);
    assert!(offset_of!(PointerInfo, owner) == 40 && offset_of!(ScratchEvent, bytes) == 32);
};
