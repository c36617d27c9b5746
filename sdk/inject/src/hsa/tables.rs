//! The runtime's tables of functions, in which ours take the place of its own.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use rocprof_abi::table::{Table, Version};

use super::{Hook, real};
use crate::api::{self, FUNCTIONS};

/// The runtime's tables, whose core and AMD layouts are known.
pub struct Tables(*mut Version);

// SAFETY: the tables are static data of the runtime, whose entries we change only atomically.
unsafe impl Send for Tables {}

/// The pointer at a position after a table's head.
fn entry(table: *mut Version, position: usize) -> *mut usize {
    table.wrapping_add(1).cast::<usize>().wrapping_add(position)
}

impl Tables {
    /// # Safety
    /// `root` is null or the runtime's root table.
    pub unsafe fn new(root: *mut Version) -> Option<Self> {
        // SAFETY: the caller's promise.
        let tables = unsafe { root.as_ref() }?
            .is_known_root()
            .then_some(Self(root))?;
        tables
            .slot(Table::Core, 0)
            .and(tables.slot(Table::Amd, 0))
            .and(Some(tables))
    }

    /// `None` unless this runtime has the slot, in a table that we know.
    pub fn slot(&self, table: Table, slot: usize) -> Option<*mut usize> {
        // SAFETY: the root's head says how many pointers follow it, each null or to a table.
        let (head, version) = unsafe {
            let listed = (table as usize) < (*self.0).slots();
            let head = listed.then(|| *entry(self.0, table as usize) as *mut Version)?;
            (head, *head.as_ref()?)
        };
        let position = table
            .position(version, slot)
            .filter(|_| table.is_known(version))?;
        Some(entry(head, position))
    }

    pub fn save_originals(&self, hooks: &[Hook]) {
        let stubs = FUNCTIONS.iter().map(|function| function.stub as usize);
        let mut ours: Vec<usize> = stubs.chain(hooks.iter().map(|&(.., hook)| hook)).collect();
        ours.sort_unstable();
        for table in [
            Table::Core,
            Table::Amd,
            Table::Finalizer,
            Table::Image,
            Table::Tools,
        ] {
            for slot in 0..real::SLOTS {
                // SAFETY: `slot` checks the table's bounds.
                let found = self.slot(table, slot).map_or(0, |entry| unsafe { *entry });
                // A second `hsa_init` may hand over tables that still hold what we put there.
                if ours.binary_search(&found).is_err() {
                    real::original(table, slot).store(found, Relaxed);
                }
            }
        }
    }

    /// Puts each of `wanted` over its original, and the stub of each traced function over both. The others
    /// of `all` are taken out. What another tool has put over any of them stays.
    pub fn install(&self, all: &[Hook], wanted: &[Hook]) {
        let rows = FUNCTIONS
            .iter()
            .enumerate()
            .filter_map(|(row, function)| Some((function.slot?, row)));
        let rows = Vec::from_iter(rows);
        for place in all
            .iter()
            .map(|hook| (hook.0, hook.1))
            .chain(rows.iter().map(|row| row.0))
        {
            let original = real::original(place.0, place.1).load(Relaxed);
            // The tools table holds callbacks, which are null until a tool sets them.
            let Some(entry) = self
                .slot(place.0, place.1)
                .filter(|_| original != 0 || place.0 == Table::Tools)
            else {
                continue;
            };
            let hook = |hooks: &[Hook]| {
                hooks
                    .iter()
                    .find(|hook| (hook.0, hook.1) == place)
                    .map(|hook| hook.2)
            };
            let row = rows.iter().find(|row| row.0 == place).map(|row| row.1);
            let stub = row.map(|row| FUNCTIONS[row].stub as usize);
            // SAFETY: `slot` checks the table's bounds. The runtime's functions read the entry at each call.
            let entry = unsafe { AtomicUsize::from_ptr(entry) };
            if [Some(original), hook(all), stub].contains(&Some(entry.load(Relaxed))) {
                let target = hook(wanted).unwrap_or(original);
                row.inspect(|&row| api::set_target(row, target));
                entry.store(
                    stub.filter(|_| row.is_some_and(api::needs_wrapper))
                        .unwrap_or(target),
                    SeqCst,
                );
            }
        }
    }
}
