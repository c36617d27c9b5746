//! Keeps a weak reference null if only our stubs define its function.
//!
//! Programs test such a reference to learn whether they have a library, or a new enough one.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{FUNCTIONS, row_of_export, stands_alone};
use crate::sys::{Errno, elf};

/// How many of the loaded objects have been seen to; 0 until this library has started.
static SEEN: AtomicUsize = AtomicUsize::new(0);

/// In the objects that have been loaded since the last time.
pub fn clear_references() {
    let count = elf::each_weak_reference(SEEN.load(Relaxed), &mut |name, slot, value| {
        let Some(row) = row_of_export(name).filter(|&row| FUNCTIONS[row].stub as usize == value)
        else {
            return;
        };
        if !stands_alone(row) && elf::find_other(name).is_none() {
            // The slot is read-only by now, and to change that would race with the loader.
            let memory = || File::options().write(true).open("/proc/self/mem");
            let _ = Errno::of_this_thread().kept(|| memory()?.write_all_at(&[0; 8], slot));
        }
    });
    SEEN.store(count, Relaxed);
}

/// A plugin is used through `dlsym`, so that is the moment to look at it.
pub fn before_lookup() {
    if SEEN.load(Relaxed) > 0 {
        clear_references();
    }
}

/// Later objects have moved up the loader's list. The program itself has not.
pub fn after_unloading() {
    SEEN.fetch_min(1, Relaxed);
}
