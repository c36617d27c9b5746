//! Keeps the code of the kernels that run, so that they can be disassembled after the program.
//!
//! A library's code object may hold thousands of kernels, of which a program runs a few. So nothing is
//! written until a kernel is first dispatched. Then the collecting thread writes that kernel's code,
//! and once for its code object the rest: headers, symbols, debug information and called functions.
#![allow(unsafe_code)]

mod original;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{mem, path, ptr, slice};

use rocprof_abi::hsa::{Loader, SUCCESS};
use rocprof_abi::table::Table;
use rocprof_protocol::live::definition::kind;
use rocprof_protocol::live::layout::Tally;
use rocprof_protocol::live::{Tracing, piece};
use rocprof_protocol::tool::{CodeObject, Kernel};

use self::original::{Layout, Original};
use super::real;
use crate::process::{self, lock};
use crate::subscribers::recorder;
use crate::{sys, thread};

/// The kernels that have yet to run, by number, with their code object and the address of their code.
static UNUSED: Mutex<BTreeMap<u32, (u64, u64)>> = Mutex::new(BTreeMap::new());
/// Those that have run and are not written yet. No launch waits for the lock of `OBJECTS`.
static USED: Mutex<Vec<(u32, u64, u64)>> = Mutex::new(Vec::new());
static HAS_USED: AtomicBool = AtomicBool::new(false);
static OBJECTS: Mutex<BTreeMap<u64, Object>> = Mutex::new(BTreeMap::new());

struct Object {
    loader: Loader,
    loaded: Range<u64>,
    /// What the loader added to the addresses of the file.
    delta: u64,
    /// Until the first of its kernels runs.
    original: Option<Original>,
    layout: Option<Layout>,
    /// The addresses of its kernels' code, as the file has them.
    entries: Vec<u64>,
}

fn is_wanted() -> bool {
    recorder::prepared().has(Tracing::CODE)
}

/// Tells the launcher which ROCm the program uses.
pub fn link_runtime() -> Option<()> {
    let folder = process::run().filter(|_| is_wanted())?.control.folder();
    let runtime = sys::elf::path_of(real::original(Table::Core, 0).load(Relaxed))?;
    let runtime = path::absolute(OsStr::from_bytes(runtime)).ok()?;
    std::os::unix::fs::symlink(runtime, folder.join(piece::RUNTIME_LINK)).ok()
}

pub fn note_object(loader: &Loader, object: &CodeObject<'_>) {
    if is_wanted() {
        let kept = Object {
            loader: *loader,
            loaded: object.base..object.base + object.size,
            delta: object.delta,
            original: Some(Original::of(object)),
            layout: None,
            entries: Vec::new(),
        };
        lock(&OBJECTS).insert(object.id, kept);
    }
}

pub fn note_kernel(kernel: &Kernel<'_>) {
    if let Some(descriptor) = kernel.descriptor.filter(|_| is_wanted())
        && let Some(object) = lock(&OBJECTS).get_mut(&kernel.code_object)
    {
        // Its `kernel_code_entry_byte_offset`.
        let entry = kernel
            .address
            .wrapping_add(u64::from(descriptor[5]) << 32 | u64::from(descriptor[4]));
        object.entries.push(entry.wrapping_sub(object.delta));
        lock(&UNUSED).insert(kernel.number, (kernel.code_object, entry));
    }
}

#[cold]
pub fn note_dispatch(kernel: u32) {
    if let Some((object, entry)) = is_wanted().then(|| lock(&UNUSED).remove(&kernel)).flatten() {
        lock(&USED).push((kernel, object, entry));
        HAS_USED.store(true, Relaxed);
    }
}

/// Writes the code of the kernels that have begun to run.
pub fn write_used() {
    if HAS_USED.swap(false, Relaxed) {
        write(&mut lock(&OBJECTS));
    }
}

/// The same, but also waits for another thread that is writing them.
pub fn finish_writing() {
    write(&mut lock(&OBJECTS));
}

/// The runtime is about to unload these code objects.
pub fn forget(ids: &[u64]) {
    if is_wanted() {
        let mut objects = lock(&OBJECTS);
        write(&mut objects);
        objects.retain(|id, _| !ids.contains(id));
        lock(&UNUSED).retain(|_, (id, _)| !ids.contains(id));
    }
}

pub fn forget_all() {
    let ids = Vec::from_iter(lock(&OBJECTS).keys().copied());
    forget(&ids);
}

fn write(objects: &mut BTreeMap<u64, Object>) {
    let used = mem::take(&mut *lock(&USED));
    for (kernel, id, entry) in used {
        if objects
            .get_mut(&id)
            .and_then(|object| object.write(id, kernel, entry))
            .is_none()
        {
            process::tally(Tally::UnkeptCode);
        }
    }
}

impl Object {
    fn write(&mut self, id: u64, kernel: u32, entry: u64) -> Option<()> {
        if let Some(original) = self.original.take() {
            self.entries.sort_unstable();
            let (layout, rest) = original.without_kernels(&self.entries, |count| {
                self.loaded_bytes(self.loaded.start, count)
            })?;
            define(id, 0, &rest)?;
            self.layout = Some(layout);
        }
        let range = self.layout.as_ref()?.get(&entry.wrapping_sub(self.delta))?;
        let mut code = Vec::new();
        piece::add_part(
            &mut code,
            range.start,
            self.loaded_bytes(entry, range.end - range.start)?,
        );
        define(id, kernel, &code)
    }

    /// The loader's copy of what it put into device memory.
    fn loaded_bytes(&self, address: u64, count: u64) -> Option<&[u8]> {
        let query = self.loader.query_host_address?;
        let last = address
            .checked_add(count.checked_sub(1)?)
            .filter(|last| self.loaded.contains(last))?;
        let (mut start, mut end) = (ptr::null(), ptr::null());
        // SAFETY: the copy lasts until the executable is destroyed, before which `forget` drops `self`.
        // Its first and last byte are checked to lie in one piece of memory.
        unsafe {
            let is_found =
                query(address, &mut start) == SUCCESS && query(last, &mut end) == SUCCESS;
            (is_found && !start.is_null() && end as u64 == start as u64 + count - 1)
                .then(|| slice::from_raw_parts(start.cast(), count as usize))
        }
    }
}

fn define(object: u64, kernel: u32, bytes: &[u8]) -> Option<()> {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let name = piece::write(process::run()?.control.folder(), bytes).ok()?;
    let id = LAST_ID.fetch_add(1, Relaxed) + 1;
    thread::current().define(
        kind::CODE_PIECE,
        id,
        vec![object, name, kernel.into()],
        Vec::new(),
    );
    Some(())
}
