//! Names and resources of kernels, noted as the runtime loads their code.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_abi::hsa::{Agent, EXTENSION_LOADER, Executable, Loader, SUCCESS, Status, Symbol};
use rocprof_abi::hsa::{code_object_info, symbol_info};
use rocprof_protocol::tool::{CodeObject, Kernel, Notice, Slice};

use super::real::{self, forward};
use super::{Hook, agents, collector, counting, is_active, kept_code};
use crate::numbering::Numbering;
use crate::opencl;
use crate::process::{guarded, lock};
use crate::subscribers::{self, tools};

/// By descriptor address. Code loaded over unloaded code gets new numbers, so a dispatch must look
/// its kernel up when it is submitted.
pub static KERNELS: Numbering = Numbering::new();

/// The ids of each executable's code objects.
static FROZEN: Mutex<BTreeMap<u64, Vec<u64>>> = Mutex::new(BTreeMap::new());

pub fn hooks() -> Vec<Hook> {
    super::hooks! {
        Core 1 => shut_down;
        Core 84 => destroy;
        Core 86 => freeze;
    }
}

/// The loader answers no more once the runtime has begun to close.
extern "C" fn shut_down<const SLOT: usize>() -> Status {
    if is_active() {
        guarded(kept_code::finish_writing);
    }
    forward!(Core SLOT)
}

extern "C" fn destroy<const SLOT: usize>(executable: Executable) -> Status {
    if is_active() {
        guarded(|| {
            let ids = lock(&FROZEN).remove(&executable.0).unwrap_or_default();
            kept_code::forget(&ids);
            if tools::count() > 0 {
                // A tool may forget a kernel's name when told, so its dispatches go first.
                collector::collect_for_tool(false);
                ids.into_iter()
                    .for_each(|id| subscribers::announce(&Notice::Unloading(id)));
            }
        });
    }
    forward!(Core SLOT, executable)
}

extern "C" fn freeze<const SLOT: usize>(executable: Executable, options: usize) -> Status {
    let status = forward!(Core SLOT, executable, options);
    if status == SUCCESS && is_active() {
        guarded(|| define_executable(executable));
    }
    status
}

/// A code object's id and the device addresses that it occupies.
type Loaded = (u64, std::ops::Range<u64>);

fn define_executable(executable: Executable) {
    // SAFETY: the runtime fills no more of the table than the size that we give.
    let loader = real::info::<Loader>(|table| unsafe {
        real::extension_table(EXTENSION_LOADER, 1, size_of::<Loader>(), table)
    });
    let loader = loader.unwrap_or_default();
    let loaded = define_code_objects(&loader, executable).unwrap_or_default();
    lock(&FROZEN).insert(executable.0, loaded.iter().map(|(id, _)| *id).collect());
    // SAFETY: the executable has just been frozen.
    let symbols =
        real::list_parts(|visit, data| unsafe { real::iterate_symbols(executable, visit, data) });
    let has_opencl = opencl::is_in_use();
    for symbol in symbols {
        define_kernel(&loader, &loaded, symbol, has_opencl);
    }
}

fn define_code_objects(loader: &Loader, executable: Executable) -> Option<Vec<Loaded>> {
    use code_object_info::*;
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let (iterate, get_info) = (loader.iterate_code_objects?, loader.code_object_info?);
    // SAFETY: the executable has just been frozen.
    let objects = real::list_parts(|visit, data| unsafe { iterate(executable, visit, data) });
    let define = |object| {
        // SAFETY: these attributes are numbers of at most 64 bits, and a text of the given length.
        let get = |attribute, value| unsafe { get_info(object, attribute, value) };
        let number = |attribute| real::info::<u64>(|value| get(attribute, value)).unwrap_or(0);
        let [agent, base, size, delta, uri_length, storage] = [
            AGENT,
            LOAD_BASE,
            LOAD_SIZE,
            LOAD_DELTA,
            URI_LENGTH,
            STORAGE_TYPE,
        ]
        .map(number);
        let uri =
            (uri_length > 0).then(|| real::text(uri_length as usize, |value| get(URI, value)));
        let id = LAST_ID.fetch_add(1, Relaxed) + 1;
        let uri = uri.unwrap_or_default();
        let loaded = CodeObject {
            id,
            agent: agents::of(Agent(agent)).number,
            base,
            size,
            delta,
            uri: Slice::new(&uri),
            storage: storage as u32,
            source: match storage {
                1 => [number(FILE), 0],
                _ => [MEMORY_BASE, MEMORY_SIZE].map(number),
            },
        };
        subscribers::announce(&Notice::Loaded(&loaded));
        kept_code::note_object(loader, &loaded);
        (id, base..base + size)
    };
    Some(objects.into_iter().map(define).collect())
}

fn define_kernel(loader: &Loader, loaded: &[Loaded], symbol: Symbol, has_opencl: bool) {
    use symbol_info::*;
    // SAFETY: these attributes are numbers of at most 64 bits, and a text of the given length.
    let get = |attribute, value| unsafe { real::symbol_get_info(symbol, attribute, value) };
    let number = |attribute| real::info::<u64>(|value| get(attribute, value)).unwrap_or(0);
    if number(KIND) != 1 {
        return;
    }
    let (address, name_length) = (number(KERNEL_OBJECT), number(NAME_LENGTH));
    let name = real::text(name_length as usize, |value| get(NAME, value));
    let code_object = loaded.iter().find(|(_, range)| range.contains(&address));
    let kernel = KERNELS.assign(address);
    counting::note_kernel(kernel, &name);
    if has_opencl {
        opencl::note_kernel(kernel, &name);
    }
    let descriptor = descriptor(loader, address);
    let kernel = Kernel {
        number: kernel,
        agent: agents::of(Agent(number(AGENT))).number,
        code_object: code_object.map_or(0, |(id, _)| *id),
        address,
        kernarg_bytes: number(KERNARG_BYTES) as u32,
        kernarg_alignment: number(KERNARG_ALIGNMENT) as u32,
        lds_bytes: number(GROUP_BYTES) as u32,
        scratch_bytes: number(PRIVATE_BYTES) as u32,
        descriptor: descriptor.as_ref(),
        symbol: Slice::new(&name),
    };
    subscribers::announce(&Notice::Kernel(&kernel));
    kept_code::note_kernel(&kernel);
}

/// The descriptor is in device memory, which the host may not read; the loader keeps a copy.
fn descriptor(loader: &Loader, address: u64) -> Option<[u32; 16]> {
    let mut copy = ptr::null();
    // SAFETY: on success `copy` points to the 64 bytes of the descriptor.
    unsafe {
        let found = loader.query_host_address?(address, &mut copy) == SUCCESS && !copy.is_null();
        found.then(|| copy.cast::<[u32; 16]>().read_unaligned())
    }
}
