//! Turns the raw samples around each dispatch into the values that the user asked for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rocprof_events::{Counter, CounterIndex, CounterValue, Counters, Dispatch, DispatchId, Event};
use rocprof_events::{Notice, Process, Result, Sink};
use rocprof_metrics::counting::{Launch, Placing, clock_stood_still};
use rocprof_metrics::eval::{Reason, Unit};
use rocprof_metrics::expr::Dimension;
use rocprof_metrics::{Catalog, Device, Samples, UserDefinitions};
use rocprof_protocol::live::definition::kind;
use rocprof_protocol::request::Gpu;
use rocprof_text::{duration, elide};

use super::index::{Index, number, text};
use super::notices::notice;
use super::tables::Tables;
use crate::recording::Manifest;

/// The names of the notices that mean that the hardware was not counted or sampled as asked.
pub const COUNTER_FAILURES: [&str; 3] = ["counting_failed", "zero_clock", "sampling_failed"];

/// What is known of each GPU that a run counted on.
#[derive(Default)]
pub struct Models<'a> {
    gpus: Vec<Model<'a>>,
    per_instance: bool,
    timeout_ns: u64,
}

struct Model<'a> {
    gpu: &'a Gpu,
    catalog: Catalog,
    device: Device,
    /// One for each group.
    placings: Vec<Placing>,
}

impl<'a> Models<'a> {
    pub fn new(manifest: &'a Manifest) -> Result<Self> {
        let Some(counting) = &manifest.counting else {
            return Ok(Self::default());
        };
        let mut user = UserDefinitions::default();
        for (path, text) in &counting.definitions {
            user.add(path, text)?;
        }
        let model = |gpu: &'a Gpu| {
            let node = manifest.nodes.iter().find(|node| node.id == gpu.node);
            let device = Device::new(node.map(|node| node.properties.clone()).unwrap_or_default());
            let catalog = Catalog::new(&gpu.target, &user)?;
            let placing = |group| Placing::new(&catalog, group, gpu.dies);
            Ok(Model {
                gpu,
                placings: gpu.groups.iter().map(placing).collect(),
                catalog,
                device: device.with_units_of(gpu),
            })
        };
        Ok(Self {
            gpus: counting.gpus.iter().map(model).collect::<Result<_>>()?,
            per_instance: counting.per_instance,
            timeout_ns: counting.timeout_ns,
        })
    }
}

/// A dispatch and its samples, which come as separate records.
#[derive(Default)]
struct Pending {
    dispatch: Option<Dispatch>,
    group: usize,
    reads: Vec<(usize, Vec<u64>)>,
    /// The group has no more reads.
    is_read: bool,
}

pub struct Evaluator<'a> {
    models: &'a Models<'a>,
    pending: HashMap<DispatchId, Pending>,
    /// By the GPU's target and the value's name.
    counters: HashMap<(&'a str, String), CounterIndex>,
    notices: Vec<Notice>,
    zero_clocks: u64,
    /// The dispatches with a reading that is not to be believed, and for each reason what it spoiled.
    unreliable: (u64, BTreeMap<Arc<str>, BTreeSet<&'a str>>),
    incomplete: u64,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        models: &'a Models<'a>,
        process: &mut Process,
        tables: &Tables,
        index: &Index,
    ) -> Self {
        let mut evaluator = Self {
            models,
            pending: HashMap::new(),
            counters: HashMap::new(),
            notices: troubles(process, tables, index, models.timeout_ns),
            zero_clocks: 0,
            unreliable: Default::default(),
            incomplete: 0,
        };
        for model in &models.gpus {
            for name in model.gpu.groups.iter().flat_map(|group| &group.names) {
                evaluator.counter(process, model, name, "");
            }
        }
        evaluator
    }

    pub fn add_dispatch(&mut self, dispatch: Dispatch) {
        self.pending.entry(dispatch.id).or_default().dispatch = Some(dispatch);
    }

    /// Reads are recorded from the last to the first. Returns whose samples these are.
    pub fn add_samples(&mut self, detail: u32, body: &[u64]) -> Option<DispatchId> {
        let (&[_, id], samples) = body.split_first_chunk()?;
        let (pending, read) = (
            self.pending.entry(DispatchId(id)).or_default(),
            (detail & 0xffff) as usize,
        );
        (pending.group, pending.is_read) = ((detail >> 16) as usize, read == 0);
        pending.reads.push((read, samples.to_vec()));
        Some(DispatchId(id))
    }

    /// Gives the sink this dispatch's counters, if all of it has come.
    pub fn emit(
        &mut self,
        id: DispatchId,
        process: &mut Process,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let is_whole = self
            .pending
            .get(&id)
            .is_some_and(|pending| pending.is_read && pending.dispatch.is_some());
        let Some(pending) = is_whole.then(|| self.pending.remove(&id)).flatten() else {
            return Ok(());
        };
        match self.evaluate(&pending, process) {
            Some((dispatch, values)) => sink.event(
                process,
                &Event::Counters(Counters {
                    dispatch,
                    values: &values,
                    row: None,
                }),
            ),
            None => {
                self.incomplete += 1;
                Ok(())
            }
        }
    }

    fn evaluate(
        &mut self,
        pending: &Pending,
        process: &mut Process,
    ) -> Option<(Dispatch, Vec<CounterValue>)> {
        let dispatch = pending.dispatch?;
        let model = self
            .models
            .gpus
            .iter()
            .find(|model| model.gpu.node == process[dispatch.agent].node_id)?;
        let group = model.gpu.groups.get(pending.group)?;
        let samples = model.samples(pending, launch(&dispatch))?;
        let has_failed = clock_stood_still(&samples);
        self.zero_clocks += u64::from(has_failed);
        let (mut values, per_instance) = (Vec::new(), self.models.per_instance);
        let mut is_spoiled = false;
        for name in &group.names {
            let total = samples.total(name);
            if let Err(Reason::Unreliable(why)) = &total {
                self.unreliable
                    .1
                    .entry(Arc::clone(why))
                    .or_default()
                    .insert(name);
                is_spoiled = true;
            }
            let mut add = |instance: &str, value: Option<f64>| {
                values.push(CounterValue {
                    counter: self.counter(process, model, name, instance),
                    value: value.filter(|_| !has_failed),
                });
            };
            add("", total.ok());
            if per_instance {
                per_unit(&samples, name)
                    .iter()
                    .for_each(|(instance, value)| add(instance, *value));
            }
        }
        self.unreliable.0 += u64::from(is_spoiled);
        Some((dispatch, values))
    }

    /// The entry for a name, or for one of its instances such as `[3]`.
    fn counter(
        &mut self,
        process: &mut Process,
        model: &'a Model<'a>,
        name: &str,
        instance: &str,
    ) -> CounterIndex {
        let key = (model.gpu.target.as_str(), format!("{name}{instance}"));
        *self
            .counters
            .entry(key)
            .or_insert_with_key(|(_, whole_name)| {
                let defined = model.catalog.get(name);
                process.counters.push(Counter {
                    name: whole_name.clone(),
                    description: defined
                        .map_or("", |counter| counter.description())
                        .to_owned(),
                    event: defined
                        .and_then(|counter| counter.event())
                        .map(|event| (event.block.clone(), event.id)),
                    expression: defined
                        .and_then(|counter| counter.formula())
                        .map(ToString::to_string),
                });
                CounterIndex(process.counters.len() as u32 - 1)
            })
    }

    pub fn finish(self) -> impl Iterator<Item = Notice> + use<> {
        let reasons = self.unreliable.1.into_iter().map(|(why, names)| {
            format!("{} ({why})", elide(&Vec::from_iter(names).join(", "), 100))
        });
        let unreliable = format!(
            "dispatches have no value for {}",
            Vec::from_iter(reasons).join(", or for ")
        );
        let counts = [
            (
                self.zero_clocks,
                COUNTER_FAILURES[1],
                "dispatches have no values: the GPU's clock counter read 0, so the collection failed (see rocprofv3 --doctor)",
            ),
            (self.unreliable.0, "unreliable_counters", &unreliable),
            (
                self.incomplete + self.pending.len() as u64,
                "uncounted_dispatches",
                "dispatches have no counters: they shared the GPU after a timeout, or their samples were lost",
            ),
        ];
        let counted: Vec<_> = counts.into_iter().filter_map(notice).collect();
        self.notices.into_iter().chain(counted)
    }
}

impl Model<'_> {
    /// `None` if a read is missing, or has not the shape of its block.
    fn samples(&self, pending: &Pending, launch: Launch) -> Option<Samples<'_>> {
        let counts = |at| Some(&pending.reads.iter().find(|(read, _)| *read == at)?.1[..]);
        let placing = self.placings.get(pending.group)?;
        placing.samples(&self.catalog, &self.device, launch, counts)
    }
}

/// Its waves are taken to have 32 lanes, which gives the most of them.
fn launch(dispatch: &Dispatch) -> Launch {
    let sizes = dispatch.grid.into_iter().zip(dispatch.workgroup);
    let workgroups = sizes.map(|(grid, workgroup)| grid.div_ceil(workgroup.max(1)).into());
    let items = dispatch
        .workgroup
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul);
    Launch {
        duration_ns: dispatch.span.duration_ns(),
        waves: Some(workgroups.fold(items.div_ceil(32), u64::saturating_mul)),
    }
}

/// A request's value on each unit, labelled `[3]` for plain instances and `[SE=0;INSTANCE=3]` otherwise.
fn per_unit(samples: &Samples<'_>, name: &str) -> Vec<(String, Option<f64>)> {
    let values = samples.per_unit(name);
    let Some(units) = values.units().filter(|units| units.list().len() > 1) else {
        return Vec::new();
    };
    let dimensions = units.dimensions();
    let is_plain = dimensions.contains(&Dimension::Instance)
        && dimensions
            .iter()
            .all(|dimension| matches!(dimension, Dimension::Xcc | Dimension::Instance));
    let label = |row: usize, unit: &Unit| {
        let coordinates = dimensions
            .iter()
            .map(|&dimension| format!("{}={}", short_name(dimension), unit.at(dimension)));
        if is_plain {
            format!("[{row}]")
        } else {
            format!("[{}]", coordinates.collect::<Vec<_>>().join(";"))
        }
    };
    units
        .list()
        .iter()
        .enumerate()
        .map(|(row, unit)| (label(row, unit), values.get(row).ok()))
        .collect()
}

fn short_name(dimension: Dimension) -> &'static str {
    match dimension {
        Dimension::Xcc => "XCC",
        Dimension::Aid => "AID",
        Dimension::ShaderEngine => "SE",
        Dimension::ShaderArray => "SA",
        Dimension::Wgp => "WGP",
        Dimension::Instance => "INSTANCE",
    }
}

/// What the process said of GPUs that it could not count on, and of waits that timed out.
fn troubles(process: &Process, tables: &Tables, index: &Index, timeout_ns: u64) -> Vec<Notice> {
    let gpu = |number: u64| match tables.agents.get(&(number as u32)) {
        Some(&agent) => format!(
            "GPU {} ({})",
            process[agent].kind_index, process[agent].name
        ),
        None => "a GPU".to_owned(),
    };
    let kernel = |number: u64| match tables.kernels.get(&(number as u32, 0)) {
        Some(&kernel) => elide(&process[kernel].name, 100),
        None => "kernels that were not counted".to_owned(),
    };
    let failures = index.definitions_of(kind::COUNTING_FAILURE);
    let failures: Vec<_> = failures
        .map(|failure| format!("{}: {}", gpu(failure.id), text(failure, 0)))
        .collect();
    let timeouts: Vec<_> = index.definitions_of(kind::TURN_TIMEOUT).collect();
    let first_timeout = timeouts.first().map_or_else(String::new, |first| {
        let wait = match number(first, 3) {
            0 => format!(
                "{} for {}. Kernels that must run together cannot be counted: leave them out with \
                 --kernel-exclude-regex, or for long kernels raise ROCPROF_PMC_TIMEOUT",
                duration(timeout_ns as f64),
                kernel(number(first, 2)),
            ),
            waited_ns => format!(
                "{} for a collective, which may have been waiting for it. Ranks that have a GPU each do not hold each other up",
                duration(waited_ns as f64)
            ),
        };
        format!(
            "dispatches timed out waiting for their turn and were let through; the first, {} on {}, waited {wait}",
            kernel(number(first, 1)),
            gpu(number(first, 0)),
        )
    });
    let failed = format!(
        "of the GPUs could not be counted on: {}",
        failures.join("; ")
    );
    let counts = [
        (failures.len() as u64, COUNTER_FAILURES[0], failed.as_str()),
        (timeouts.len() as u64, "turn_timeouts", &first_timeout),
    ];
    counts.into_iter().filter_map(notice).collect()
}
