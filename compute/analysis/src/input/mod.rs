//! Loads a workload folder of any era, the output of `rocprofv3 --pmc`, or a legacy counter file.

mod checks;
mod columns;
mod discover;
mod join;
mod long;
mod pass;
mod system;
mod wide;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rocprof_frames::Frame;
use rocprof_metrics::Catalog;
use rocprof_metrics::panels::{Input, LAUNCH_COLUMNS, Panels};
use rocprof_table_file::TableFile;

use crate::machine::Description;
use crate::workload::{ColumnIndex, accumulator, beside_level, loose_name, split_channel};
use crate::{Error, Machine, Result, Workload};
use discover::{Files, level_of, table_stem};
use join::Join;
use pass::{KernelNames, Pass};

#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    /// A gfx target or a product, for files that do not say.
    pub arch: Option<String>,
    /// Fields of `sysinfo.csv` with the values to use instead.
    pub corrections: Vec<(String, String)>,
    /// The GPUs that will be looked at, if not all. It decides between models and benchmarks.
    pub gpus: Vec<u64>,
}

impl Workload {
    /// `progress` hears how many bytes have been read, and how many there are.
    pub fn load(
        path: &Path,
        options: &LoadOptions,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Self> {
        let mut files = Files::find(path)?;
        let mut warnings = std::mem::take(&mut files.warnings);
        let sysinfo = optional(files.sysinfo.as_deref().map(system::sysinfo), &mut warnings);
        let describe = |description, is_sysinfo, warnings: &mut Vec<String>| -> Result<_> {
            let machine = Machine::new(
                description,
                is_sysinfo,
                options.arch.as_deref(),
                &options.corrections,
                warnings,
            )?;
            Ok((
                Panels::for_lineage(machine.catalog().map_or(&[], Catalog::lineage))?,
                machine,
            ))
        };
        // A workload's chip is known beforehand, which saves reading the counters that nothing uses.
        let known = sysinfo
            .map(|it| describe(it, true, &mut warnings))
            .transpose()?;
        let needed = known
            .as_ref()
            .map(|(panels, _)| panels)
            .filter(|panels| !panels.tables.is_empty());
        let mut reader = Reader::new(&files, needed, &mut warnings, progress);
        let mut table = reader.read_all(&files)?;
        let kernels = reader.kernels.names;
        let is_hand_picked = needed.is_none();
        let (panels, mut machine) = match known {
            Some(known) => known,
            None => describe(
                choose_model(&files, &mut table, options, &mut warnings),
                false,
                &mut warnings,
            )?,
        };
        if table.dispatches.is_empty() {
            let cause = warnings
                .first()
                .map(|first| format!(" ({first})"))
                .unwrap_or_default();
            return Err(Error::input(
                path,
                format!("no dispatch was recorded{cause}"),
            ));
        }
        let benchmarks = optional(
            files.roofline.as_deref().map(system::benchmarks),
            &mut warnings,
        );
        machine.set_benchmark(choose_benchmark(
            benchmarks.unwrap_or_default(),
            &table,
            options,
        ));

        let is_chosen =
            |name: &str| is_hand_picked && !LAUNCH_COLUMNS.contains(&name) && !name.contains('/');
        let chosen_counters = (0..)
            .zip(&table.columns)
            .filter(|(_, (name, _))| is_chosen(name));
        let chosen_counters = chosen_counters.map(|(column, _)| column).collect();
        let gaps = checks::run(&mut table, &machine, &panels, &mut warnings);
        let frame = Frame::new(table.len(), table.columns)?;
        Ok(Self {
            path: path.to_owned(),
            machine,
            panels,
            kernels,
            dispatches: table.dispatches,
            index: ColumnIndex::new(frame.names()),
            frame,
            gaps,
            chosen_counters,
            files: files.all(),
            warnings,
        })
    }
}

/// A side file that cannot be read costs only what it would have given.
fn optional<T>(read: Option<Result<T>>, warnings: &mut Vec<String>) -> Option<T> {
    read?
        .map_err(|error| warnings.push(format!("{error}; the file is left out")))
        .ok()
}

struct Reader<'a> {
    panels: Option<&'a Panels>,
    /// Loose names, with `[` after those that are needed channel by channel.
    needed: HashSet<String>,
    kernels: KernelNames,
    warnings: &'a mut Vec<String>,
    progress: &'a mut dyn FnMut(u64, u64),
    bytes_done: u64,
    bytes_total: u64,
}

impl<'a> Reader<'a> {
    fn new(
        files: &Files,
        panels: Option<&'a Panels>,
        warnings: &'a mut Vec<String>,
        progress: &'a mut dyn FnMut(u64, u64),
    ) -> Self {
        let inputs = panels
            .into_iter()
            .flat_map(|panels| panels.inputs(panels.formulas()));
        let needed = inputs.map(|input| match input {
            Input::Channels(name) => loose_name(name) + "[",
            Input::Level(name) => accumulator(name),
            _ => loose_name(input.name()),
        });
        let size = |path: &PathBuf| path.metadata().map_or(0, |metadata| metadata.len());
        Self {
            panels,
            needed: needed.collect(),
            kernels: KernelNames::default(),
            warnings,
            progress,
            bytes_done: 0,
            bytes_total: files.joined.iter().chain(&files.counters).map(size).sum(),
        }
    }

    fn read_all(&mut self, files: &Files) -> Result<Pass> {
        let (mut passes, mut side_files) = (Vec::new(), Vec::new());
        if let Some(joined) = &files.joined {
            passes.push(self.read(joined, true)?);
            for path in &files.counters {
                let read = self.read(path, false);
                side_files.extend(optional(Some(read), self.warnings));
            }
        } else {
            let read = files.counters.iter().map(|path| self.read(path, true));
            passes = join::merge_processes(read.collect::<Result<_>>()?);
        }
        let has_timing_run = files
            .timings
            .first()
            .is_some_and(|path| table_stem(path) == Some("timestamps"));
        let needs_timing =
            !passes.iter().any(Pass::is_timed) || (has_timing_run && files.joined.is_none());
        let mut timings = Vec::new();
        for path in files.timings.iter().filter(|_| needs_timing) {
            let read = self.read(path, false);
            timings.extend(optional(Some(read), self.warnings));
        }

        let mut passes = passes.into_iter();
        let mut join = Join::new(passes.next().unwrap_or_default(), self.warnings);
        passes.for_each(|pass| join.add_pass(pass));
        side_files
            .into_iter()
            .for_each(|pass| join.add_side_file(pass));
        if let Some(timing) = join::merge_processes(timings).first() {
            join.set_durations(timing);
        }
        Ok(join.finish())
    }

    /// Of a side file only what belongs with its level is read.
    fn read(&mut self, path: &Path, is_pass: bool) -> Result<Pass> {
        let mut file = TableFile::open(path, columns::is_dispatch_table)?;
        let level = level_of(path);
        let companions = level
            .map(|level| self.companions(level))
            .unwrap_or_default();
        let is_needed = |name: &str| match split_channel(name) {
            Some((counter, _)) => self.needed.contains(&(loose_name(counter) + "[")),
            None => self.needed.contains(&loose_name(name)),
        };
        let wanted = |name: &str| {
            companions.contains(&loose_name(name))
                || is_pass && (self.panels.is_none() || is_needed(name))
        };
        let mut progress = |bytes| {
            (self.progress)(
                self.bytes_total.min(self.bytes_done + bytes),
                self.bytes_total,
            )
        };
        let mut pass = if file.header().has(columns::COUNTER_NAME) {
            long::read(&mut file, &wanted, &mut self.kernels, &mut progress)?
        } else {
            wide::read(&mut file, level, &wanted, &mut self.kernels, &mut progress)?
        };
        pass.path = path.to_owned();
        self.bytes_done += file.bytes_read();
        if let Some(line) = file.cut_at() {
            let path = path.display();
            self.warnings.push(format!(
                "{path} is truncated: it breaks off in line {line}, which is left out"
            ));
        }
        if let Some(level) = level {
            let is_companion = |name: &str| companions.contains(&loose_name(name));
            let beside = pass.columns.iter().filter(|(name, _)| is_companion(name));
            let beside: Vec<_> = beside
                .map(|(name, cells)| (beside_level(level, name), cells.clone()))
                .collect();
            pass.columns
                .retain(|(name, _)| is_pass || !is_companion(name));
            pass.columns.extend(beside);
        }
        Ok(pass)
    }

    /// The accumulator of a level, and the counters that formulas divide it by.
    fn companions(&self, level: &str) -> HashSet<String> {
        let definitions = self.panels.into_iter().flat_map(Panels::definitions);
        let users = definitions.filter(|definition| definition.level.as_deref() == Some(level));
        let names = users
            .flat_map(|definition| definition.formula.names())
            .map(loose_name);
        names.chain([accumulator(level)]).collect()
    }
}

/// Dispatches for each GPU that will be looked at.
fn dispatches_by_gpu(table: &Pass, options: &LoadOptions) -> BTreeMap<u64, usize> {
    let mut counts = BTreeMap::new();
    let gpus = table.dispatches.iter().map(|dispatch| dispatch.gpu);
    for gpu in gpus.filter(|gpu| options.gpus.is_empty() || options.gpus.contains(gpu)) {
        *counts.entry(gpu).or_default() += 1;
    }
    counts
}

fn busiest_gpu(table: &Pass, options: &LoadOptions) -> Option<u64> {
    let counts = dispatches_by_gpu(table, options).into_iter().rev();
    counts.max_by_key(|&(_, count)| count).map(|(gpu, _)| gpu)
}

/// Describes the busiest GPU, and drops the dispatches of GPUs of another model.
fn choose_model(
    files: &Files,
    table: &mut Pass,
    options: &LoadOptions,
    warnings: &mut Vec<String>,
) -> Description {
    let listed = files.agents.as_deref().map(system::agents);
    let listed = listed.or_else(|| files.rocminfo.as_deref().map(system::rocminfo));
    let gpus = optional(listed, warnings).unwrap_or_default();
    let by_position = table.counts_gpus_only;
    let describe = |gpu: u64| {
        let found = if by_position {
            gpus.get(gpu as usize)
        } else {
            gpus.iter().find(|(node, _)| *node == gpu)
        };
        found.or(gpus.first()).map(|(_, description)| description)
    };
    let Some(chosen) = describe(busiest_gpu(table, options).unwrap_or(0)) else {
        return Description::default();
    };
    let is_alike = |gpu| describe(gpu).is_some_and(|other| other.model() == chosen.model());
    for gpu in dispatches_by_gpu(table, options)
        .into_keys()
        .filter(|&gpu| !is_alike(gpu))
    {
        warnings.push(format!(
            "GPU {gpu} is of another model and is left out; see it with --gpu-id {gpu}"
        ));
    }
    let rows: Vec<usize> = (0..table.len())
        .filter(|&row| is_alike(table.dispatches[row].gpu))
        .collect();
    table.keep(&rows);
    chosen.clone()
}

/// The results of the device that has the busiest GPU's number, or else the first.
fn choose_benchmark(
    mut benchmarks: Vec<system::Benchmark>,
    table: &Pass,
    options: &LoadOptions,
) -> Option<system::Benchmark> {
    let gpu = busiest_gpu(table, options);
    let row = benchmarks
        .iter()
        .position(|(device, _)| Some(*device) == gpu)
        .unwrap_or(0);
    (row < benchmarks.len()).then(|| benchmarks.swap_remove(row))
}
