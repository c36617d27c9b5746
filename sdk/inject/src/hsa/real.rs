//! The runtime's own functions, as they were before we changed its tables.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use rocprof_abi::hsa::{Agent, Executable, PartVisitor, PointerInfo, Pool, Queue, SUCCESS, Signal};
use rocprof_abi::hsa::{SignalHandler, Status, Symbol, SystemEvent, Times, Visitor};
use rocprof_abi::table::Table;

pub const SLOTS: usize = 128;
static ORIGINALS: [[AtomicUsize; SLOTS]; 5] = [const { [const { AtomicUsize::new(0) }; SLOTS] }; 5];

/// Where the original of a slot is kept. 0 if the runtime has no such function.
#[inline]
pub fn original(table: Table, slot: usize) -> &'static AtomicUsize {
    &ORIGINALS[table as usize][slot]
}

/// # Safety
/// The slot has an original, and `F` is its function pointer type.
#[inline]
pub unsafe fn function<F>(table: Table, slot: usize) -> F {
    // SAFETY: the caller's promise.
    unsafe { mem::transmute_copy(&original(table, slot).load(Relaxed)) }
}

/// Calls the original of a hook with the hook's own arguments.
macro_rules! forward {
    ($table:ident $slot:expr $(, $argument:expr)*) => {
        // SAFETY: a hook is installed only over an original, and has that function's signature.
        unsafe {
            crate::hsa::real::function::<unsafe extern "C" fn($(crate::hsa::real::infer!($argument)),*) -> _>(
                rocprof_abi::table::Table::$table,
                $slot,
            )($($argument),*)
        }
    };
}
macro_rules! infer {
    ($argument:expr) => {
        _
    };
}
pub(super) use {forward, infer};

/// Functions that we call ourselves. Every supported release has them.
macro_rules! functions {
    ($($table:ident $slot:literal $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        /// # Safety
        /// As for the runtime's function of this name.
        #[inline]
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            forward!($table $slot $(, $argument)*)
        }
    )*};
}

functions! {
    Core 2 system_get_info(attribute: u32, value: *mut c_void) -> Status;
    Core 5 iterate_agents(visit: Visitor<Agent>, data: *mut c_void) -> Status;
    Core 6 agent_get_info(agent: Agent, attribute: u32, value: *mut c_void) -> Status;
    Core 11 queue_load_read_index(queue: *const Queue) -> u64;
    Core 13 queue_load_write_index(queue: *const Queue) -> u64;
    Core 16 queue_store_write_index(queue: *const Queue, index: u64);
    Core 17 queue_swap_write_index(queue: *const Queue, expected: u64, index: u64) -> u64;
    Core 27 agent_iterate_regions(agent: Agent, visit: Visitor<Pool>, data: *mut c_void) -> Status;
    Core 38 signal_destroy(signal: Signal) -> Status;
    Core 42 signal_store(signal: Signal, value: i64);
    Core 63 signal_add(signal: Signal, value: i64);
    Core 67 signal_subtract(signal: Signal, value: i64);
    Core 93 symbol_get_info(symbol: Symbol, attribute: u32, value: *mut c_void) -> Status;
    Core 94 iterate_symbols(executable: Executable, visit: PartVisitor<Symbol>, data: *mut c_void) -> Status;
    Core 98 extension_table(extension: u16, major: u16, bytes: usize, table: *mut c_void) -> Status;
    Amd 2 set_profiler_enabled(queue: *const Queue, enable: i32) -> Status;
    Amd 3 async_copy_enable(enable: bool) -> Status;
    Amd 4 dispatch_time(agent: Agent, signal: Signal, times: *mut Times) -> Status;
    Amd 5 async_copy_time(signal: Signal, times: *mut Times) -> Status;
    Amd 7 async_handler(signal: Signal, condition: u32, value: i64, handler: SignalHandler, data: *mut c_void) -> Status;
    Amd 11 pool_get_info(pool: Pool, attribute: u32, value: *mut c_void) -> Status;
    Amd 12 agent_iterate_pools(agent: Agent, visit: Visitor<Pool>, data: *mut c_void) -> Status;
    Amd 13 pool_allocate(pool: Pool, bytes: usize, flags: u32, address: *mut usize) -> Status;
    Amd 14 pool_free(address: usize) -> Status;
    Amd 19 allow_access(count: u32, agents: *const Agent, flags: usize, address: usize) -> Status;
    Amd 28 pointer_info(address: u64, info: *mut PointerInfo, allocate: usize, count: usize, agents: usize) -> Status;
    Amd 33 signal_create(value: i64, consumers: u32, agents: *const Agent, attributes: u64, signal: *mut Signal) -> Status;
    Amd 36 add_event_handler(handler: extern "C" fn(&SystemEvent, usize) -> Status, data: usize) -> Status;
}

/// What a `get_info` function writes. `T` must be at least as large as the attribute.
pub fn info<T: Default>(get: impl FnOnce(*mut c_void) -> Status) -> Option<T> {
    let mut value = T::default();
    (get(ptr::from_mut(&mut value).cast()) == SUCCESS).then_some(value)
}

/// The same for a text of at most `length` bytes, which may lack its terminator.
pub fn text(length: usize, get: impl FnOnce(*mut c_void) -> Status) -> Vec<u8> {
    let mut text = vec![0; length + 1];
    get(text.as_mut_ptr().cast());
    text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(length));
    text
}

/// What an `iterate` function visits.
pub fn list<T>(iterate: impl FnOnce(Visitor<T>, *mut c_void) -> Status) -> Vec<T> {
    let mut items = Vec::new();
    iterate(add_item::<T>, (&raw mut items).cast());
    items
}

/// The same for the parts of an executable.
pub fn list_parts<T>(iterate: impl FnOnce(PartVisitor<T>, *mut c_void) -> Status) -> Vec<T> {
    unsafe extern "C" fn add_part<T>(_: Executable, item: T, items: *mut c_void) -> Status {
        // SAFETY: the same list.
        unsafe { add_item(item, items) }
    }
    list(|_, items| iterate(add_part::<T>, items))
}

unsafe extern "C" fn add_item<T>(item: T, items: *mut c_void) -> Status {
    // SAFETY: `list` passed its vector, which nothing else uses meanwhile.
    unsafe { &mut *items.cast::<Vec<T>>() }.push(item);
    SUCCESS
}
