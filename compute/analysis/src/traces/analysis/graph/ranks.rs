//! Joins the graphs of a job's ranks at their collectives.
//!
//! The nth kernel of a collective on one rank belongs with the nth on the others, and they end
//! together. So no common clock is needed.

use foldhash::HashMap;
use rocprof_run::{KernelKind, Run};

use super::{Graph, Meeting, Step, Wait, WorkAt};
use crate::traces::analysis::torch::Collective;

/// For each rank that takes part, its position and its kernel there.
type Kernels = Vec<(usize, WorkAt)>;

/// The collectives of which every rank's kernels are in the trace.
fn matched(run: &Run, graphs: &[Graph<'_>]) -> Vec<Kernels> {
    let mut all: HashMap<Collective<'_>, Vec<(usize, Vec<WorkAt>)>> = HashMap::default();
    for (rank, graph) in graphs.iter().enumerate() {
        for (work, at) in graph.works.iter().zip(0..) {
            let kernel = work
                .span
                .kernel()
                .filter(|&id| run.kernels[id].kind == KernelKind::Collective);
            let Some(collective) = kernel
                .map(|_| Collective::of(work.span).unwrap_or(Collective::named(work.span.name())))
            else {
                continue;
            };
            let ranks = all.entry(collective).or_default();
            match ranks.last_mut().filter(|(last, _)| *last == rank) {
                Some((_, kernels)) => kernels.push(at),
                None => ranks.push((rank, vec![at])),
            }
        }
    }
    let mut matched = Vec::new();
    for (collective, ranks) in all {
        let calls = ranks[0].1.len();
        if collective.has_all(ranks.len()) && ranks.iter().all(|(_, own)| own.len() == calls) {
            matched
                .extend((0..calls).map(|call| {
                    Vec::from_iter(ranks.iter().map(|(rank, own)| (*rank, own[call])))
                }));
        }
    }
    matched.sort_unstable();
    matched
}

impl<'a> Graph<'a> {
    /// `None` unless every rank shares a collective with the first.
    pub fn join(run: &Run, mut graphs: Vec<Self>) -> Option<Self> {
        let matched = matched(run, &graphs);
        let end_ns = |(rank, work): (usize, WorkAt)| graphs[rank].works[work as usize].end_ns;
        let lead_ns = |rank: usize| {
            let with_first = matched.iter().filter(|kernels| kernels[0].0 == 0);
            let own = with_first.flat_map(|kernels| kernels.iter().map(|&own| (own, kernels[0])));
            own.into_iter()
                .find(|(own, _)| own.0 == rank)
                .map(|(own, first)| end_ns(own) - end_ns(first))
        };
        let leads = (0..graphs.len())
            .map(lead_ns)
            .collect::<Option<Vec<f64>>>()?;
        let most_ns = leads.iter().copied().fold(0.0, f64::max);
        let (mut firsts, mut next) = (Vec::new(), [0; 4]);
        for (graph, lead_ns) in graphs.iter_mut().zip(leads) {
            firsts.push(next[1] as WorkAt);
            graph.move_by(next, most_ns - lead_ns);
            let sizes = [
                graph.calls.len(),
                graph.works.len(),
                graph.lanes,
                graph.streams,
            ];
            next = std::array::from_fn(|at| next[at] + sizes[at]);
        }
        let orders = Vec::from_iter(
            graphs
                .iter_mut()
                .map(|graph| std::mem::take(&mut graph.order)),
        );
        let mut joined = graphs.into_iter().reduce(|mut all, mut graph| {
            all.calls.append(&mut graph.calls);
            all.works.append(&mut graph.works);
            all.recorded_ns = all.recorded_ns.max(graph.recorded_ns);
            all
        })?;
        (joined.lanes, joined.streams, joined.processes) = (next[2], next[3], orders.len());
        for kernels in matched {
            let places = Vec::from_iter(kernels.iter().map(|&(rank, work)| firsts[rank] + work));
            let work = |at: WorkAt| &joined.works[at as usize];
            joined.meetings.push(Meeting {
                kernels: Vec::from_iter(
                    places
                        .iter()
                        .map(|&at| (at, work(at).end_ns - work(places[0]).end_ns)),
                ),
                transfer_ns: places
                    .iter()
                    .map(|&at| work(at).ns)
                    .fold(f64::INFINITY, f64::min),
            });
        }
        joined.interleave(&orders);
        Some(joined)
    }

    /// Numbers its calls, works, lanes and streams from these on, and has it begin later.
    fn move_by(&mut self, [calls, works, lanes, streams]: [usize; 4], delay_ns: f64) {
        let (calls, works) = (calls as u32, works as u32);
        let mut delays = vec![delay_ns; self.lanes];
        for call in &mut self.calls {
            call.before_ns += std::mem::take(&mut delays[call.lane]);
            call.lane += lanes;
            call.awaits
                .iter_mut()
                .flatten()
                .for_each(|work| *work += works);
            if let Wait::Copy(copy, _) = &mut call.wait {
                *copy += works;
            }
        }
        for work in &mut self.works {
            match &mut work.call {
                Some(call) => *call += calls,
                None => work.launch_ns += delay_ns,
            }
            work.held_until_ns = work.held_until_ns.map(|ns| ns + delay_ns);
            work.waits_for.iter_mut().for_each(|other| *other += works);
            (work.stream, work.end_ns) = (work.stream + streams, work.end_ns + delay_ns);
        }
        for step in &mut self.order {
            match step {
                Step::Begin(at) | Step::Return(at) => *at += calls,
                Step::Run(at) | Step::Finish(at) => *at += works,
                Step::Meet(_) => {}
            }
        }
        self.recorded_ns += delay_ns;
    }

    /// Makes one order in which no rank finishes a collective before all have started it.
    fn interleave(&mut self, orders: &[Vec<Step>]) {
        let numbered = self.meetings.iter().zip(0_u32..);
        let meeting_of: HashMap<WorkAt, u32> = numbered
            .flat_map(|(meeting, at)| meeting.kernels.iter().map(move |&(work, _)| (work, at)))
            .collect();
        let mut absent = Vec::from_iter(self.meetings.iter().map(|meeting| meeting.kernels.len()));
        let mut rests = Vec::from_iter(orders.iter().map(Vec::as_slice));
        while rests.iter().any(|rest| !rest.is_empty()) {
            let (before, mut awaited) = (self.order.len(), None);
            for rest in &mut rests {
                while let Some(&step) = rest.first() {
                    let meeting = match step {
                        Step::Run(work) | Step::Finish(work) => {
                            meeting_of.get(&work).filter(|&&at| absent[at as usize] > 0)
                        }
                        _ => None,
                    };
                    if let (Step::Finish(_), Some(&at)) = (step, meeting) {
                        awaited = Some(at);
                        break;
                    }
                    self.order.push(step);
                    if let Some(&at) = meeting {
                        absent[at as usize] -= 1;
                        self.order
                            .extend((absent[at as usize] == 0).then_some(Step::Meet(at)));
                    }
                    *rest = &rest[1..];
                }
            }
            // Kernels that cannot have run together were matched wrongly, and keep their own times.
            if let Some(at) = awaited.filter(|_| self.order.len() == before) {
                absent[at as usize] = 0;
            }
        }
    }
}
