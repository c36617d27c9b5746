//! Makes a [`Workload`] of a run's events and of the files that describe its machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rocprof_events::{self as events, Agent, AgentKind, Event, Process, Sink};
use rocprof_formats::{Benchmark, CounterFiles, Inputs, System, SystemFields};
use rocprof_metrics::Catalog;
use rocprof_metrics::panels::{Input, Panels};
use rocprof_text::printable;

use super::join::{JoinMode, JoinRules, Joined};
use super::machine::Description;
use super::names::{accumulator, channels_key, loose_name, split_channel};
use super::table::Table;
use super::{Error, Machine, Passes, Result, Workload, checks};

/// So many workloads are named when a folder holds several.
const WORKLOADS_NAMED: usize = 8;

#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    /// A gfx target or a product, for files that do not say.
    pub arch: Option<String>,
    /// Fields of `sysinfo.csv` with the values to use instead.
    pub corrections: Vec<(String, String)>,
    /// The GPUs that will be looked at, if not all. It decides between models and benchmarks.
    pub gpus: Vec<u64>,
}

/// The sink for the counters of some [`Inputs`].
pub struct Collector {
    builder: Builder,
    passes: Passes,
    counter_files: CounterFiles,
    has_timeline: bool,
    /// The file that is being read lies outside the workload, and is of another run.
    is_elsewhere: bool,
}

impl Collector {
    /// `path` is what the user gave, and `inputs` what was found there.
    pub fn new(path: &Path, inputs: &Inputs, options: &LoadOptions) -> Result<Self> {
        let counter_files = inputs.counter_files();
        if counter_files.workloads.len() > 1 {
            return Err(several_workloads(path, &counter_files.workloads));
        }
        let mut builder = Builder::new(path, inputs.system(path), options)?;
        builder.files = inputs.files().map(Path::to_owned).collect();
        let mut passes = Passes::default();
        passes.wanted = builder.panels().map(used_counters);
        passes.needs_times = counter_files.needs_times;
        Ok(Self {
            builder,
            passes,
            counter_files,
            has_timeline: inputs.has_timeline(),
            is_elsewhere: false,
        })
    }

    /// `None` for a trace without counters.
    pub fn finish(mut self) -> Result<Option<Workload>> {
        let mode = match &self.counter_files {
            files if files.is_joined => JoinMode::OntoFirst,
            files if !files.workloads.is_empty() => JoinMode::ReplayedByAmd,
            _ => JoinMode::Replayed,
        };
        // The reader has warned of a damaged file, and named it.
        let notices = self.passes.notices.iter();
        for notice in notices
            .filter(|notice| !["input_cut_short", "unreadable_records"].contains(&&*notice.name))
        {
            let warning = rocprof_text::tally(notice.count, &printable(&notice.meaning));
            self.builder.warnings.push(warning);
        }
        let agents = std::mem::take(&mut self.passes.agents);
        let joined = self.passes.join(JoinRules {
            mode,
            ..JoinRules::default()
        });
        let first = joined.coverage.first();
        if first.is_none() && self.has_timeline {
            return Ok(None);
        }
        if first.is_none_or(|first| mode == JoinMode::OntoFirst && first.pass > Some(1)) {
            return Err(Error::input(self.builder.path, "no dispatch was recorded"));
        }
        self.builder.warnings.extend(joined.warnings());
        self.builder.build(joined, agents).map(Some)
    }
}

impl Sink for Collector {
    fn wants_counter(&self, name: &str) -> bool {
        self.passes.wants_counter(name)
    }

    fn reading(&mut self, file: &Path, bytes_read: u64) -> events::Result<()> {
        let mut workloads = self.counter_files.workloads.iter();
        self.is_elsewhere = workloads.any(|folder| !file.starts_with(folder));
        self.passes.reading(file, bytes_read)
    }

    #[inline]
    fn event(&mut self, process: &Process, event: &Event<'_>) -> events::Result<()> {
        match self.is_elsewhere {
            true => Ok(()),
            false => self.passes.event(process, event),
        }
    }

    fn end(&mut self, process: &Process) -> events::Result<()> {
        self.passes.end(process)?;
        // After `pmc_perf.csv` come the level files, which repeat much of it.
        if self.counter_files.is_joined
            && !self.is_elsewhere
            && let Some((wanted, panels)) = self.passes.wanted.as_mut().zip(self.builder.panels())
        {
            keep_levels(wanted, panels);
        }
        Ok(())
    }
}

fn several_workloads(folder: &Path, workloads: &[PathBuf]) -> Error {
    let named = workloads.iter().take(WORKLOADS_NAMED);
    let named: Vec<String> = named.map(|path| path.display().to_string()).collect();
    let more = match workloads.len() > WORKLOADS_NAMED {
        true => " and more",
        false => "",
    };
    let (count, named) = (workloads.len(), named.join(", "));
    Error::input(
        folder,
        format!("holds {count} workloads; name one of {named}{more}"),
    )
}

fn used_counters(panels: &Panels) -> HashSet<String> {
    let key = |input| match input {
        Input::Channels(name) => channels_key(name),
        Input::Level(name) => accumulator(name),
        _ => loose_name(input.name()),
    };
    panels
        .inputs(panels.formulas())
        .into_iter()
        .map(key)
        .collect()
}

/// Keeps the sums of the levels, and the counters that formulas divide them by.
fn keep_levels(counters: &mut HashSet<String>, panels: &Panels) {
    let ending = accumulator("");
    counters.retain(|name| name.ends_with(&ending));
    let definitions = panels.definitions().iter();
    for definition in definitions.filter(|definition| definition.level.is_some()) {
        counters.extend(definition.formula.names().into_iter().map(loose_name));
    }
}

struct Builder {
    path: PathBuf,
    options: LoadOptions,
    system: System,
    /// From `sysinfo.csv`, which saves reading the counters that nothing uses.
    known: Option<(Machine, Panels)>,
    files: Vec<PathBuf>,
    warnings: Vec<String>,
}

impl Builder {
    fn new(path: &Path, mut system: System, options: &LoadOptions) -> Result<Self> {
        let sysinfo = system.sysinfo.take();
        let mut builder = Self {
            path: path.to_owned(),
            options: options.clone(),
            system,
            known: None,
            files: Vec::new(),
            warnings: Vec::new(),
        };
        if let Some(fields) = sysinfo {
            builder.known = Some(builder.describe(fields, true)?);
        }
        Ok(builder)
    }

    /// Those of the GPU, if it is known beforehand and has any.
    fn panels(&self) -> Option<&Panels> {
        let (_, panels) = self.known.as_ref()?;
        (!panels.tables.is_empty()).then_some(panels)
    }

    fn describe(&mut self, fields: SystemFields, is_sysinfo: bool) -> Result<(Machine, Panels)> {
        let machine = Machine::new(
            Description::from_iter(fields),
            is_sysinfo,
            self.options.arch.as_deref(),
            &self.options.corrections,
            &mut self.warnings,
        )?;
        let panels = Panels::for_lineage(machine.catalog().map_or(&[], Catalog::lineage))?;
        Ok((machine, panels))
    }

    fn build(mut self, joined: Joined, agents: Vec<Agent>) -> Result<Workload> {
        let (mut table, is_hand_picked) = (joined.table, self.panels().is_none());
        let (mut machine, panels) = match self.known.take() {
            Some(known) => known,
            None => {
                let fields = self.choose_model(agents, &mut table);
                self.describe(fields, false)?
            }
        };
        machine.set_benchmark(self.choose_benchmark(&table));
        let chosen_counters = match is_hand_picked {
            true => counters_by_name(&table),
            false => Vec::new(),
        };
        let mut warnings = [self.system.warnings, self.warnings].concat();
        let dispatches = table.rows.iter().map(|row| row.dispatch).collect();
        let freaks = super::freaks::find(&table, &joined.kernels, &mut warnings);
        let (frame, index) = checks::run(table, &machine, &panels, &mut warnings);
        Ok(Workload {
            path: self.path,
            machine,
            panels,
            kernels: joined.kernels,
            dispatches,
            freaks,
            frame,
            index,
            chosen_counters,
            files: [self.files, self.system.files].concat(),
            warnings,
        })
    }

    /// How many dispatches each GPU has that will be looked at.
    fn dispatches_by_gpu(&self, table: &Table) -> BTreeMap<u64, usize> {
        let (mut counts, chosen) = (BTreeMap::new(), &self.options.gpus);
        let gpus = table.rows.iter().map(|row| row.dispatch.gpu);
        for gpu in gpus.filter(|gpu| chosen.is_empty() || chosen.contains(gpu)) {
            *counts.entry(gpu).or_default() += 1;
        }
        counts
    }

    fn busiest_gpu(&self, table: &Table) -> Option<u64> {
        let counts = self.dispatches_by_gpu(table).into_iter().rev();
        counts.max_by_key(|&(_, count)| count).map(|(gpu, _)| gpu)
    }

    /// Describes the busiest GPU, and drops the dispatches of GPUs of another model.
    fn choose_model(&mut self, mut gpus: Vec<Agent>, table: &mut Table) -> SystemFields {
        let is_described_gpu =
            |agent: &Agent| agent.kind == AgentKind::Gpu && !agent.name.is_empty();
        if !gpus.iter().any(is_described_gpu) {
            gpus = self.system.read_agents();
        }
        gpus.retain(is_described_gpu);
        let Some(first) = gpus.first() else {
            return Vec::new();
        };
        let agent = |id: u64| {
            let mut gpus = gpus.iter();
            let found = gpus.find(|gpu| u64::from(gpu.logical_node_id) == id);
            found.unwrap_or(first)
        };
        let model = |id: u64| (&agent(id).name, agent(id).properties.get("cu_count"));
        let busiest = self.busiest_gpu(table).unwrap_or(0);
        let is_alike = |id: u64| model(id) == model(busiest);
        for gpu in self.dispatches_by_gpu(table).into_keys() {
            if !is_alike(gpu) {
                self.warnings.push(format!(
                    "GPU {gpu} is of another model and is left out; see it with --gpu-id {gpu}"
                ));
            }
        }
        let rows = (0..table.rows.len()).filter(|&row| is_alike(table.rows[row].dispatch.gpu));
        table.keep(&Vec::from_iter(rows));
        System::fields_of(agent(busiest))
    }

    /// The results of the device that has the busiest GPU's number, or else the first.
    fn choose_benchmark(&self, table: &Table) -> Option<Benchmark> {
        let (benchmarks, gpu) = (&self.system.benchmarks, self.busiest_gpu(table));
        let own = benchmarks
            .iter()
            .find(|results| Some(results.device) == gpu);
        own.or(benchmarks.first()).cloned()
    }
}

/// The positions of the counters in order of name, without the copies that levels keep.
fn counters_by_name(table: &Table) -> Vec<usize> {
    let name = |column: &usize| table.columns[*column].0.as_str();
    let columns = (0..table.columns.len()).filter(|column| !name(column).contains('/'));
    let mut columns = Vec::from_iter(columns);
    columns.sort_by_key(|column| split_channel(name(column)).unwrap_or((name(column), 0)));
    columns
}

impl Workload {
    /// Of counters that are already joined, and the workload folder that describes their machine.
    pub fn of_joined(folder: &Path, joined: Joined) -> Result<Self> {
        let builder = Builder::new(folder, System::read([folder]), &LoadOptions::default())?;
        builder.build(joined, Vec::new())
    }
}
