//! Names and resources of kernels, noted as the runtime loads their code.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_abi::descriptor::Resources;
use rocprof_abi::hsa::{Agent, EXTENSION_LOADER, Executable, Loader, SUCCESS, Status, Symbol};
use rocprof_abi::hsa::{code_object_info, symbol_info};
use rocprof_live::definition::kind;

use super::real::{self, forward};
use super::{Hook, agents, counting, is_active};
use crate::numbering::Numbering;
use crate::process::guarded;
use crate::thread;

/// By descriptor address. Code loaded over unloaded code gets new numbers, so a dispatch must look
/// its kernel up when it is submitted.
pub static KERNELS: Numbering = Numbering::new();

pub fn hooks() -> Vec<Hook> {
    super::hooks! { Core 86 => freeze; }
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
    // SAFETY: the executable has just been frozen.
    let symbols =
        real::list_parts(|visit, data| unsafe { real::iterate_symbols(executable, visit, data) });
    for symbol in symbols {
        define_kernel(&loader, &loaded, symbol);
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
        let [agent, base, size, delta, uri_length] =
            [AGENT, LOAD_BASE, LOAD_SIZE, LOAD_DELTA, URI_LENGTH]
                .map(|attribute| real::info::<u64>(|value| get(attribute, value)).unwrap_or(0));
        let uri =
            (uri_length > 0).then(|| real::text(uri_length as usize, |value| get(URI, value)));
        let id = LAST_ID.fetch_add(1, Relaxed) + 1;
        let numbers = vec![agents::of(Agent(agent)).number.into(), base, size, delta];
        thread::current().define(
            kind::CODE_OBJECT,
            id,
            numbers,
            vec![uri.unwrap_or_default()],
        );
        (id, base..base + size)
    };
    Some(objects.into_iter().map(define).collect())
}

fn define_kernel(loader: &Loader, loaded: &[Loaded], symbol: Symbol) {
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
    let agent = agents::of(Agent(number(AGENT))).number;
    let mut numbers = vec![agent.into(), code_object.map_or(0, |(id, _)| *id), address];
    numbers.extend([KERNARG_BYTES, KERNARG_ALIGNMENT, GROUP_BYTES, PRIVATE_BYTES].map(number));
    if let Some(found) = resources(loader, address) {
        numbers.extend([found.rsrc1, found.rsrc3, found.code_properties].map(u64::from));
    }
    let kernel = KERNELS.assign(address);
    counting::note_kernel(kernel, &name);
    thread::current().define(kind::KERNEL, kernel.into(), numbers, vec![name]);
}

/// The descriptor is in device memory, which the host may not read; the loader keeps a copy.
fn resources(loader: &Loader, address: u64) -> Option<Resources> {
    let mut copy = ptr::null();
    // SAFETY: on success `copy` points to the 64 bytes of the descriptor.
    unsafe {
        let found = loader.query_host_address?(address, &mut copy) == SUCCESS && !copy.is_null();
        found.then(|| Resources::of(&copy.cast::<[u32; 16]>().read_unaligned()))
    }
}
