//! Small numbers for addresses that the runtime reuses: those of streams and of kernels.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{PoisonError, RwLock};

pub struct Numbering {
    numbers: RwLock<BTreeMap<u64, u32>>,
    last: AtomicU32,
    /// Changes whenever an address gets a new meaning, which empties every cache.
    generation: AtomicU32,
}

/// Recent answers, so that a launch need not take the numbering's lock.
pub struct Cache<const N: usize>([Cell<(u64, u32, u32)>; N]);

impl<const N: usize> Default for Cache<N> {
    fn default() -> Self {
        Self([const { Cell::new((0, 0, 0)) }; N])
    }
}

impl Numbering {
    pub const fn new() -> Self {
        Self {
            numbers: RwLock::new(BTreeMap::new()),
            last: AtomicU32::new(0),
            generation: AtomicU32::new(1),
        }
    }

    /// The next number, from 1.
    pub fn unused(&self) -> u32 {
        self.last.fetch_add(1, Relaxed) + 1
    }

    /// Gives the address a new number, whatever it meant before.
    pub fn assign(&self, address: u64) -> u32 {
        let number = self.unused();
        let mut numbers = self.numbers.write().unwrap_or_else(PoisonError::into_inner);
        if numbers.insert(address, number).is_some() {
            self.generation.fetch_add(1, Release);
        }
        number
    }

    #[inline]
    pub fn find<const N: usize>(&self, address: u64, cache: &Cache<N>) -> Option<u32> {
        self.find_and_tell(address, cache, |_| {})
    }

    /// The same, calling `tell` whenever the cache lacks the number, as it does the first time.
    #[inline]
    pub fn find_and_tell<const N: usize>(
        &self,
        address: u64,
        cache: &Cache<N>,
        tell: impl FnOnce(u32),
    ) -> Option<u32> {
        let generation = self.generation.load(Acquire);
        let entry = &cache.0[(address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % N];
        let (cached_address, cached_generation, number) = entry.get();
        if (cached_address, cached_generation) == (address, generation) {
            return Some(number);
        }
        let numbers = self.numbers.read().unwrap_or_else(PoisonError::into_inner);
        let number = *numbers.get(&address)?;
        entry.set((address, generation, number));
        drop(numbers);
        tell(number);
        Some(number)
    }
}
