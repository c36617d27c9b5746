//! The loops of a listing, and which accesses each of its waits is for.
//!
//! Code is followed in the order of its addresses, and each loop twice, so that a wait also meets the
//! accesses of the round before. That is exact for straight code, and near enough around branches.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use rocprof_events::Listing;

use super::isa::{Class, Counter, Op};

/// No counter goes higher.
const MOST_UNDER_WAY: usize = 64;
/// Deeper loops are not followed a second time.
const MOST_ROUNDS: usize = 8;

pub(super) struct Flow {
    /// By their first row. Branches back to one instruction make one loop.
    pub loops: Vec<RangeInclusive<usize>>,
    /// By its row.
    pub waits: BTreeMap<usize, Wait>,
}

#[derive(Default)]
pub(super) struct Wait {
    pub accesses: Vec<usize>,
    /// The most loads from memory, and accesses of LDS, that were under way as it began.
    pub loads: usize,
    pub lds: usize,
}

struct Walk<'a> {
    ops: &'a [Op<'a>],
    /// gfx9 counts stores with loads, and before gfx12 scalar loads count with LDS.
    stores: Counter,
    scalars: Counter,
    under_way: [VecDeque<usize>; 4],
    waits: BTreeMap<usize, Wait>,
}

impl Flow {
    pub fn of(listing: &Listing, ops: &[Op<'_>]) -> Self {
        let target =
            |row: usize| listing.position(ops[row].target(listing.instructions[row].address)?);
        let back = (0..ops.len())
            .filter_map(|row| Some((target(row).filter(|&first| first <= row)?, row)));
        let back = Vec::from_iter(back.filter(|&(first, last)| returns(first, last, ops, &target)));
        let loops = Vec::from_iter(
            BTreeMap::from_iter(back)
                .into_iter()
                .map(|(first, last)| first..=last),
        );
        let has = |name: &str| ops.iter().any(|op| op.name.starts_with(name));
        let is_gfx9 = listing.target.starts_with("gfx9")
            || (listing.target.is_empty()
                && !has("s_clause")
                && !has("s_load_b")
                && !has("s_waitcnt_"));
        let mut walk = Walk {
            ops,
            stores: if is_gfx9 {
                Counter::Loads
            } else {
                Counter::Stores
            },
            scalars: if has("s_wait_kmcnt") {
                Counter::Scalar
            } else {
                Counter::Lds
            },
            under_way: Default::default(),
            waits: BTreeMap::new(),
        };
        let (firsts, mut rows_left) = (
            BTreeMap::from_iter(loops.iter().map(|rows| (*rows.end(), *rows.start()))),
            MOST_ROUNDS * ops.len(),
        );
        for row in 0..ops.len() {
            walk.step(row);
            if let Some(&first) = firsts.get(&row).filter(|&&first| row - first < rows_left) {
                rows_left -= row - first;
                (first..=row).for_each(|row| walk.step(row));
            }
        }
        Self {
            loops,
            waits: walk.waits,
        }
    }
}

/// Whether the code at `first` can come to `last` again. Compilers put rare blocks after a kernel's
/// end, and the branch back from those makes no loop.
fn returns(
    first: usize,
    last: usize,
    ops: &[Op<'_>],
    target: &dyn Fn(usize) -> Option<usize>,
) -> bool {
    let (mut is_reached, mut furthest) = (true, first);
    let mut entries = Vec::new();
    for (row, op) in ops.iter().enumerate().take(last).skip(first) {
        is_reached |= row <= furthest && entries.contains(&row);
        if let Some(to) = target(row).filter(|&to| is_reached && to > row && to <= last) {
            entries.retain(|&entry| entry > row);
            entries.push(to);
            furthest = furthest.max(to);
        }
        is_reached &= !["s_branch", "s_endpgm"].contains(&op.name);
    }
    is_reached || entries.contains(&last)
}

impl Walk<'_> {
    fn step(&mut self, row: usize) {
        let counter = match self.ops[row].class {
            Class::Load => Counter::Loads,
            Class::Store => self.stores,
            Class::Lds => Counter::Lds,
            Class::ScalarLoad => self.scalars,
            Class::Wait => return self.wait(row),
            _ => return,
        };
        let under_way = &mut self.under_way[counter as usize];
        under_way.push_back(row);
        under_way.drain(..under_way.len().saturating_sub(MOST_UNDER_WAY));
    }

    fn wait(&mut self, row: usize) {
        let wait = self.waits.entry(row).or_default();
        let count = |class| {
            self.under_way
                .iter()
                .flatten()
                .filter(|&&row| self.ops[row].class == class)
                .count()
        };
        (wait.loads, wait.lds) = (
            wait.loads.max(count(Class::Load)),
            wait.lds.max(count(Class::Lds)),
        );
        for (counter, limit) in self.ops[row].limits() {
            let under_way = &mut self.under_way[counter as usize];
            wait.accesses
                .extend(under_way.drain(..under_way.len().saturating_sub(limit)));
        }
        wait.accesses.sort_unstable();
        wait.accesses.dedup();
    }
}
