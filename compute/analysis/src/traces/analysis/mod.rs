//! Works out a report, one topic in each module.

mod advice;
mod balance;
mod calls;
mod caveats;
mod code;
mod copies;
mod driver;
mod facts;
mod gaps;
mod graph;
mod host;
mod in_flight;
mod intervals;
mod kernels;
mod memory;
mod pattern;
mod predict;
mod ranges;
mod records;
mod remedies;
mod scope;
mod set_up;
mod steps;
mod timeline;
mod torch;
mod what_if;

use std::panic::resume_unwind;
use std::thread;

use rocprof_run::{Process, Run};

use crate::traces::model::Model;
use crate::traces::prediction::WhatIf;
use crate::traces::report::{
    Balance, Contents, FaultRow, InFlightRow, KernelRow, MemoryPeak, Steps,
};
use crate::traces::rules::Rulebook;
use crate::traces::{Report, Selection};
use crate::{Error, Result, Subject, sort_by_stake};
use calls::Calls;
use copies::Copies;
pub use host::call_tree;
use kernels::Profile;
use ranges::Ranges;
pub use records::{record_table, record_table_names};
use scope::Scope;
use timeline::Timeline;

/// What has been worked out so far.
struct Analysis<'a> {
    scope: Scope<'a>,
    contents: Contents,
    steps: Option<Steps>,
    last_steps: steps::LastSteps<'a>,
    model: Model,
    kernels: Vec<Profile<'a>>,
    timeline: Timeline,
    calls: Calls,
    copies: Copies,
    ranges: Ranges,
    memory: Vec<MemoryPeak>,
    balance: Option<Balance>,
    in_flight: Vec<InFlightRow>,
    faults: Vec<FaultRow>,
    driver: driver::Driver,
}

impl Report {
    /// It is an error if the selection asks for what is not there.
    pub fn new(run: &Run, selection: &Selection) -> Result<Self> {
        let report =
            Analysis::new(run, selection)?.into_report(&Rulebook::builtin()?, selection)?;
        let rows = report.kernels.len()
            + report.calls.len()
            + report.ranges.len()
            + report.in_flight.len()
            + report.faults.len()
            + report.driver.len();
        if rows + report.gpus.len() + report.memory.len() == 0
            && report.code.is_empty()
            && report.host.is_empty()
        {
            let cause = "nothing happens in the selected part of the trace";
            return Err(Error::Request(cause.to_owned()));
        }
        Ok(report)
    }
}

impl WhatIf {
    /// That of the selection's changes, sooner than a report would give it.
    pub fn of(run: &Run, selection: &Selection) -> Result<Option<Self>> {
        let analysis = Analysis::new(run, selection)?;
        Ok(analysis.baseline_and_what_if(&selection.what_if)?.1)
    }
}

fn contents(run: &Run) -> Contents {
    let any = |has: fn(&Process) -> bool| run.processes.iter().any(has);
    Contents {
        kernels: !run.variants.is_empty(),
        calls: any(|process| !process.calls.is_empty()),
        copies: copies::has_copies(run),
        ranges: any(|process| !process.ranges.is_empty()),
        allocations: any(|process| {
            process
                .allocations
                .iter()
                .any(|block| block.agent.is_some())
        }),
        stacks: any(|process| !process.stacks.is_empty()),
        is_pytorch: any(|process| process.info.is_pytorch),
    }
}

impl<'a> Analysis<'a> {
    fn new(run: &'a Run, selection: &'a Selection) -> Result<Self> {
        let mut scope = Scope::new(run, selection)?;
        let chosen = (scope.filter.picks_dispatches()).then(|| kernels::choose(&mut scope));
        let chosen = chosen.transpose()?;
        // The walk along the GPUs takes about as long as all the rest.
        let (steps, model, kernels, calls, copies, ranges, timeline) = thread::scope(|threads| {
            let timeline = threads.spawn(|| Timeline::new(&scope));
            (
                steps::find(&scope, selection.step.as_deref()),
                torch::model(&scope),
                chosen.unwrap_or_else(|| kernels::ranked(&scope)),
                Calls::new(&scope),
                Copies::new(&scope),
                Ranges::new(&scope),
                timeline.join().unwrap_or_else(|panic| resume_unwind(panic)),
            )
        });
        let (steps, last_steps) = steps?.unzip();
        Ok(Self {
            contents: contents(run),
            steps,
            last_steps: last_steps.unwrap_or_default(),
            model: model?,
            memory: memory::peaks(&scope),
            in_flight: in_flight::work(&scope),
            faults: in_flight::faults(&scope),
            driver: driver::Driver::new(&scope),
            balance: balance::of(&scope, &timeline),
            scope,
            kernels,
            calls,
            copies,
            ranges,
            timeline,
        })
    }

    fn into_report(self, rules: &Rulebook, selection: &Selection) -> Result<Report> {
        let (run, overall) = (self.scope.run, rules.run.with(self.run_facts()));
        let time_ns = self.mean_time_ns();
        let mut findings = overall.findings(Subject::Run, "", time_ns);
        if let Some(balance) = &self.balance {
            let straggler = rules.straggler.with(self.straggler_facts(balance));
            let process = &balance.ranks[balance.straggler].process;
            findings.extend(straggler.findings(Subject::Straggler, process, time_ns));
        }
        let mut kernels = Vec::new();
        for (profile, facts) in self.kernels.iter().zip(self.kernel_facts()) {
            let (kernel, facts) = (profile.kernel.clone(), rules.kernel.with(facts));
            findings.extend(facts.findings(Subject::Kernel(kernel.rank), &kernel.name, time_ns));
            kernels.push(KernelRow {
                kernel,
                kind: profile.kind,
                timing: profile.timing,
                figures: facts.figures(),
            });
        }
        findings.iter_mut().for_each(|finding| self.fit(finding));
        sort_by_stake(&mut findings);
        let mut caveats = self.caveats();
        let mut predictions =
            self.predict(rules, &selection.what_if, &mut findings, &mut caveats)?;
        let code = self.code(
            rules,
            selection.wants_source,
            &predictions,
            &mut findings,
            &mut caveats,
        );
        sort_by_stake(&mut findings);
        self.add_stoppages(rules, &mut findings, &mut predictions);
        let steady_from_ns = self
            .timeline
            .steady_from_ns
            .filter(|_| self.has_true_gaps());
        Ok(Report {
            predictions,
            path: run.path.clone(),
            duration_ns: run.duration_ns,
            window_ns: self.scope.window_ns(),
            contents: self.contents,
            processes: self.scope.parts.len(),
            is_of_chosen_kernels: self.scope.filter.picks_dispatches(),
            caveats,
            code,
            host: host::report(&self.scope, &self.timeline),
            steps: self.steps,
            model: self.model,
            gpus: self.timeline.gpus,
            usage: self.timeline.usage,
            longest_gaps: self.timeline.longest_gaps,
            steady_from_ns,
            latency: self.timeline.latency,
            kernels,
            calls: self.calls.rows,
            copies: self.copies.rows,
            ranges: self.ranges.rows,
            memory: self.memory,
            balance: self.balance,
            in_flight: self.in_flight,
            faults: self.faults,
            driver: self.driver.rows,
            findings,
            figures: overall.figures(),
        })
    }

    fn has_counters(&self) -> bool {
        self.scope
            .parts
            .iter()
            .any(|part| part.process.has_counters)
    }

    fn missing_dispatches(&self) -> u64 {
        let missing = self
            .scope
            .parts
            .iter()
            .map(|part| part.process.missing_dispatches);
        missing.fold(0, u64::saturating_add)
    }

    /// Whether the gaps are the program's own, and not the profiler's or holes in the trace.
    fn has_true_gaps(&self) -> bool {
        let gpus = self.scope.parts.iter().flat_map(|part| &part.process.gpus);
        let work: usize = gpus.map(|gpu| gpu.work.len()).sum();
        !self.has_counters() && self.missing_dispatches() <= work as u64 / 20
    }

    /// Dispatches and copies without a duration.
    fn impossible(&self) -> u64 {
        let untimed = |profile: &Profile<'_>| profile.kernel.count as u64 - profile.timing.count;
        self.kernels.iter().map(untimed).sum::<u64>() + self.copies.impossible
    }
}
