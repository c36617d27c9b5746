//! Tells the transfer of each collective from the wait for its last rank.
//!
//! The rank that comes last waits for nobody, so the shortest of a collective's kernels is its
//! transfer. That needs no common clock.

use foldhash::HashMap;
use rocprof_run::{KernelKind, SpanRef, Value};

use super::inputs::DataType;
use super::places::stack;
use crate::traces::analysis::scope::Scope;
use crate::traces::model::CollectiveRow;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::traces::analysis) struct Collective<'a> {
    name: &'a str,
    /// The name and the ranks of its group.
    group: [Option<&'a str>; 2],
    ranks: Option<u64>,
    bytes: Option<u64>,
}

impl<'a> Collective<'a> {
    pub fn named(name: &'a str) -> Self {
        Self {
            name,
            group: [None; 2],
            ranks: None,
            bytes: None,
        }
    }

    /// Whether so many ranks can be all of its group.
    pub fn has_all(&self, ranks: usize) -> bool {
        ranks > 1 && self.ranks.is_none_or(|all| all == ranks as u64)
    }

    /// PyTorch describes it on the kernel or on an operator. Our own traces have RCCL's call.
    pub fn of(work: SpanRef<'a>) -> Option<Self> {
        let around = || work.launch().into_iter().flat_map(stack);
        let is_described = |span: &SpanRef<'_>| span.argument("Collective name").is_some();
        let Some(span) = std::iter::once(work).chain(around()).find(is_described) else {
            let call = around()
                .find(|span| span.function().is_some() && span.name().starts_with("nccl"))?;
            let bytes = call
                .argument("bytes")
                .and_then(Value::number)
                .map(|bytes| bytes as u64);
            return Some(Self {
                bytes,
                ..Self::named(call.name())
            });
        };
        let text = |name| span.argument(name)?.text();
        let number = |name| span.argument(name)?.number();
        let elements = ["In msg nelems", "Out msg nelems"]
            .into_iter()
            .filter_map(number)
            .reduce(f64::max);
        let width = text("dtype")
            .and_then(DataType::named)
            .map(|data_type| data_type.bytes);
        Some(Self {
            name: text("Collective name")?,
            group: ["Process Group Name", "Process Group Ranks"].map(text),
            ranks: number("Group size").map(|ranks| ranks as u64),
            bytes: elements
                .zip(width)
                .map(|(elements, width)| (elements * width) as u64),
        })
    }

    /// The bytes on each link for each byte of the message, as rccl-tests counts them.
    fn bus_factor(&self) -> Option<f64> {
        let (name, ranks) = (
            self.name.to_lowercase().replace('_', ""),
            self.ranks.filter(|&ranks| ranks > 0)? as f64,
        );
        let is = |kinds: &[&str]| kinds.iter().any(|kind| name.contains(kind));
        Some(match () {
            () if is(&["allreduce"]) => 2.0 * (ranks - 1.0) / ranks,
            () if is(&["allgather", "reducescatter", "alltoall"]) => (ranks - 1.0) / ranks,
            () => 1.0,
        })
    }
}

/// The most time first.
pub(super) fn rows(scope: &Scope<'_>) -> Vec<CollectiveRow> {
    let run = scope.run;
    if !run
        .kernels
        .iter()
        .any(|kernel| kernel.kind == KernelKind::Collective)
    {
        return Vec::new();
    }
    // For each collective, the durations on each GPU in their order.
    let mut durations: HashMap<Collective<'_>, Vec<Vec<u64>>> = HashMap::default();
    for (part, gpu) in scope
        .parts
        .iter()
        .flat_map(|part| part.gpus.iter().map(move |gpu| (part, gpu)))
    {
        let mut own: HashMap<Collective<'_>, Vec<u64>> = HashMap::default();
        let is_collective = |work: &SpanRef<'_>| {
            work.kernel()
                .is_some_and(|id| run.kernels[id].kind == KernelKind::Collective)
        };
        for work in scope.work_on(part, gpu).filter(is_collective) {
            if let Some((collective, ns)) = Collective::of(work).zip(work.duration_ns()) {
                own.entry(collective).or_default().push(ns);
            }
        }
        own.into_iter()
            .for_each(|(collective, all)| durations.entry(collective).or_default().push(all));
    }
    let row = |(collective, gpus): (Collective<'_>, Vec<Vec<u64>>)| {
        let calls = gpus.iter().map(Vec::len).max().unwrap_or(0);
        let are_all_here = collective.has_all(gpus.len()) || collective.ranks == Some(1);
        let can_match = are_all_here && gpus.iter().all(|all| all.len() == calls);
        let shortest = |call: usize| gpus.iter().map(|all| all[call]).min().unwrap_or(0) as f64;
        let transfer_ns: Option<f64> = can_match.then(|| (0..calls).map(shortest).sum());
        let on_links = collective
            .bytes
            .zip(collective.bus_factor())
            .map(|(bytes, factor)| bytes as f64 * factor);
        CollectiveRow {
            name: collective.name.to_owned(),
            ranks: collective.ranks,
            bytes: collective.bytes,
            calls: calls as u64,
            gpu_ns: gpus.iter().flatten().map(|&ns| ns as f64).sum::<f64>() / gpus.len() as f64,
            transfer_ns,
            bus_bytes_per_ns: on_links
                .zip(transfer_ns.filter(|&ns| ns > 0.0))
                .map(|(bytes, ns)| bytes * calls as f64 / ns),
        }
    };
    let mut rows = Vec::from_iter(durations.into_iter().map(row));
    rows.sort_by(|a, b| {
        b.gpu_ns
            .total_cmp(&a.gpu_ns)
            .then_with(|| (&a.name, a.bytes).cmp(&(&b.name, b.bytes)))
    });
    rows
}
