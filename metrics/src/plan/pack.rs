//! Bin packing in which items overlap: an event that two counters share takes one slot.
//!
//! A greedy pass usually meets the lower bound. If not, a depth-first search tries each smaller
//! number of bins, within a budget of steps, as the problem is NP-hard.

use std::cmp::Reverse;

/// Items examined, in one search: a few tens of milliseconds.
const STEP_BUDGET: usize = 1_000_000;

pub(super) struct Event {
    pub block: usize,
    pub slots: u32,
}

pub(super) struct Problem {
    /// Of each block, in one bin.
    pub slots: Vec<u32>,
    pub events: Vec<Event>,
    /// The events of each item, which fits a bin on its own.
    pub items: Vec<Vec<usize>>,
}

pub(super) struct Packing {
    /// The items of each bin, in their order.
    pub bins: Vec<Vec<usize>>,
    pub is_optimal: bool,
}

#[derive(Clone)]
struct Bin {
    items: Vec<usize>,
    /// For each event, the items here that need it.
    users: Vec<u32>,
    /// For each block.
    used: Vec<u32>,
}

impl Problem {
    pub(super) fn solve(&self) -> Packing {
        // That one block alone needs so many bins is much quicker to prove than for all together.
        let mut at_least = self.lower_bound();
        for block in 0..self.slots.len() {
            let alone = self.only(block).pack(at_least);
            if alone.is_optimal {
                at_least = at_least.max(alone.bins.len());
            }
        }
        self.pack(at_least)
    }

    /// The same problem if only this block's slots were limited.
    fn only(&self, block: usize) -> Self {
        let kept: Vec<usize> = (0..self.events.len())
            .filter(|&event| self.events[event].block == block)
            .collect();
        let renumbered = |item: &Vec<usize>| {
            item.iter()
                .filter_map(|event| kept.binary_search(event).ok())
                .collect()
        };
        Self {
            slots: vec![self.slots[block]],
            events: kept
                .iter()
                .map(|&event| Event {
                    block: 0,
                    ..self.events[event]
                })
                .collect(),
            items: self.items.iter().map(renumbered).collect(),
        }
    }

    /// Stops searching at `enough` bins.
    fn pack(&self, enough: usize) -> Packing {
        let (essential, riders) = self.split_riders();
        let mut best = self.greedy(&essential);
        let mut search = Search {
            problem: self,
            bins: Vec::new(),
            steps: STEP_BUDGET,
        };
        let mut is_optimal = true;
        while best.len() > enough {
            search.bins = vec![self.empty_bin(); best.len() - 1];
            if !search.place(&mut essential.clone()) {
                is_optimal = search.steps > 0;
                break;
            }
            best = std::mem::take(&mut search.bins);
            best.retain(|bin| !bin.items.is_empty());
        }
        for item in riders {
            self.put_in_best(&mut best, item);
        }
        let mut bins: Vec<Vec<usize>> = best.into_iter().map(|bin| bin.items).collect();
        bins.iter_mut().for_each(|bin| bin.sort_unstable());
        bins.sort();
        Packing { bins, is_optimal }
    }

    /// The items that need a place, largest first, and those whose events another item has anyway.
    fn split_riders(&self) -> (Vec<usize>, Vec<usize>) {
        let mut order: Vec<usize> = (0..self.items.len()).collect();
        order.sort_by_key(|&item| {
            Reverse(
                self.items[item]
                    .iter()
                    .map(|&e| self.events[e].slots)
                    .sum::<u32>(),
            )
        });
        let mut holders: Vec<Vec<usize>> = vec![Vec::new(); self.events.len()];
        order.into_iter().partition(|&item| {
            let events = &self.items[item];
            let covers =
                |&other: &usize| events.iter().all(|event| self.items[other].contains(event));
            let rides = events
                .first()
                .is_none_or(|&first| holders[first].iter().any(covers));
            if !rides {
                events.iter().for_each(|&event| holders[event].push(item));
            }
            !rides
        })
    }

    fn lower_bound(&self) -> usize {
        let mut needed = vec![0; self.slots.len()];
        self.events
            .iter()
            .for_each(|event| needed[event.block] += event.slots);
        let bins = needed
            .iter()
            .zip(&self.slots)
            .map(|(needed, &slots)| needed.div_ceil(slots));
        bins.max().unwrap_or(0) as usize
    }

    fn greedy(&self, items: &[usize]) -> Vec<Bin> {
        let mut bins = Vec::new();
        items
            .iter()
            .for_each(|&item| self.put_in_best(&mut bins, item));
        bins
    }

    fn put_in_best(&self, bins: &mut Vec<Bin>, item: usize) {
        let costs = bins
            .iter()
            .enumerate()
            .filter_map(|(index, bin)| Some((self.cost(bin, item)?, index)));
        let index = costs.min().map_or(bins.len(), |(_, index)| index);
        if index == bins.len() {
            bins.push(self.empty_bin());
        }
        self.add(&mut bins[index], item);
    }

    fn empty_bin(&self) -> Bin {
        Bin {
            items: Vec::new(),
            users: vec![0; self.events.len()],
            used: vec![0; self.slots.len()],
        }
    }

    /// The slots that `item` would add to `bin`, if it fits.
    fn cost(&self, bin: &Bin, item: usize) -> Option<u32> {
        let new = || {
            self.items[item]
                .iter()
                .filter(|&&event| bin.users[event] == 0)
                .map(|&event| &self.events[event])
        };
        let fits = |block: usize| {
            let added: u32 = new()
                .filter(|event| event.block == block)
                .map(|event| event.slots)
                .sum();
            bin.used[block] + added <= self.slots[block]
        };
        new()
            .all(|event| fits(event.block))
            .then(|| new().map(|event| event.slots).sum())
    }

    fn add(&self, bin: &mut Bin, item: usize) {
        bin.items.push(item);
        for &event in &self.items[item] {
            bin.users[event] += 1;
            if bin.users[event] == 1 {
                bin.used[self.events[event].block] += self.events[event].slots;
            }
        }
    }

    fn remove_last(&self, bin: &mut Bin) {
        for &event in bin.items.pop().iter().flat_map(|&item| &self.items[item]) {
            bin.users[event] -= 1;
            if bin.users[event] == 0 {
                bin.used[self.events[event].block] -= self.events[event].slots;
            }
        }
    }
}

struct Search<'a> {
    problem: &'a Problem,
    bins: Vec<Bin>,
    steps: usize,
}

impl Search<'_> {
    /// The bins that `item` fits, cheapest first. Empty bins are all alike, so only one is offered.
    fn choices(&self, item: usize) -> Vec<(u32, usize)> {
        let open = self
            .bins
            .iter()
            .take_while(|bin| !bin.items.is_empty())
            .count()
            + 1;
        let bins = self.bins.iter().take(open).enumerate();
        let mut choices: Vec<_> = bins
            .filter_map(|(index, bin)| Some((self.problem.cost(bin, item)?, index)))
            .collect();
        choices.sort_unstable();
        choices
    }

    /// Whether each block still has slots for the events that are in no bin yet.
    fn has_room(&self) -> bool {
        let Problem { slots, events, .. } = self.problem;
        let mut needed = vec![0; slots.len()];
        for (index, event) in events.iter().enumerate() {
            let copies = self.bins.iter().filter(|bin| bin.users[index] > 0).count();
            needed[event.block] += copies.max(1) as u32 * event.slots;
        }
        needed
            .iter()
            .zip(slots)
            .all(|(&needed, slots)| needed <= slots * self.bins.len() as u32)
    }

    /// Places all of `waiting`, each time the item with the fewest choices, or leaves all as it was.
    fn place(&mut self, waiting: &mut Vec<usize>) -> bool {
        self.steps = self
            .steps
            .saturating_sub(waiting.len() * self.bins.len() + self.problem.events.len());
        if self.steps == 0 || !self.has_room() {
            return false;
        }
        let options = waiting.iter().map(|&item| self.choices(item)).enumerate();
        let Some((position, choices)) = options.min_by_key(|(_, choices)| choices.len()) else {
            return true;
        };
        let item = waiting.remove(position);
        for (cost, index) in choices {
            self.problem.add(&mut self.bins[index], item);
            if self.place(waiting) {
                return true;
            }
            self.problem.remove_last(&mut self.bins[index]);
            // If it fails where the item is free, it fails wherever the item takes slots.
            if cost == 0 {
                break;
            }
        }
        waiting.insert(position, item);
        false
    }
}
