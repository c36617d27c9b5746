//! Reads a recording in two passes: one to index it, one to merge its chunks in order of time.

mod agents;
mod chunks;
mod counters;
mod cut;
mod decode;
mod driver;
mod hip;
mod in_flight;
mod index;
mod merge;
mod notices;
mod parts;
mod pc_samples;
mod stacks;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rocprof_events::{Process, Result, Sink};
use rocprof_protocol::live::definition::kind;
use rocprof_protocol::live::record::location;
use rocprof_protocol::live::{Arena, Control, RING_EXTENSION, Tracing, piece};

use self::chunks::Chunks;
pub use self::counters::COUNTER_FAILURES;
use self::counters::{Evaluator, Models};
use self::cut::Cut;
use self::decode::Decoder;
use self::hip::Hip;
use self::in_flight::InFlight;
use self::index::Index;
use self::parts::Files;
use crate::recording::{
    CHUNKS_EXTENSION, FOLDER_NAME, KernelNames, Lister, Manifest, Module, Symbols, at, code,
};

pub struct Recording {
    pub manifest: Manifest,
    pub kernel_names: KernelNames,
    /// With one, reading makes the listings that the recording should have, and stores them in it.
    pub lister: Option<Lister>,
    /// In the order in which the processes began to record.
    processes: Vec<Vec<Files>>,
    folder: PathBuf,
}

impl Recording {
    /// The recordings at `path`: a recording itself, an output folder, or its `.rocprofv3`.
    pub fn find(path: &Path) -> Vec<PathBuf> {
        let is_recording = |folder: &PathBuf| folder.join(Manifest::FILE_NAME).is_file();
        let holder = if path.ends_with(FOLDER_NAME) {
            path.to_owned()
        } else {
            path.join(FOLDER_NAME)
        };
        let mut found: Vec<_> = entries(&holder).filter(is_recording).collect();
        // An output folder may have a file of the manifest's name that is the user's own.
        if found.is_empty() {
            found.extend(Some(path.to_owned()).filter(is_recording));
        }
        found.sort();
        found
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let manifest = Manifest::read(folder)?;
        fs::read_dir(folder).map_err(at(folder))?;
        let mut processes: BTreeMap<_, Files> = BTreeMap::new();
        let live = (manifest.host == Manifest::this_host()).then(|| entries(&manifest.live_folder));
        for path in entries(folder).chain(live.into_iter().flatten()) {
            let stem = path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            let began_ns = stem
                .rsplit('-')
                .next()
                .and_then(|ns| ns.parse::<u64>().ok());
            match path.extension().and_then(|extension| extension.to_str()) {
                Some(CHUNKS_EXTENSION) => {
                    processes.entry((began_ns, stem)).or_default().stored = Some(path)
                }
                Some(Arena::EXTENSION) => {
                    processes.entry((began_ns, stem)).or_default().live = Some(path)
                }
                Some(RING_EXTENSION) => {
                    processes.entry((began_ns, stem)).or_default().ring = Some(path)
                }
                _ => {}
            }
        }
        Ok(Self {
            manifest,
            kernel_names: KernelNames::default(),
            lister: None,
            processes: parts::group(processes.into_values()),
            folder: folder.to_owned(),
        })
    }

    /// Whether the launcher of this run is still at work on it, on this host.
    pub fn is_attended(&self) -> bool {
        self.manifest.host == Manifest::this_host()
            && Control::is_attended(&self.manifest.live_folder)
    }

    /// The first process that recorded anything.
    pub fn first_pid(&self) -> Option<u32> {
        let files = self.processes.first()?.first()?;
        let name = files.stored.as_ref().or(files.live.as_ref())?.file_name()?;
        name.to_str()?.split('-').next()?.parse().ok()
    }

    /// The size of the stored files.
    pub fn bytes(&self) -> u64 {
        let stored = self
            .processes
            .iter()
            .flatten()
            .flat_map(|files| files.stored.iter().chain(&files.ring));
        stored
            .filter_map(|path| path.metadata().ok())
            .map(|file| file.len())
            .sum()
    }

    /// Returns for each code object that has pieces a number that stands for them all.
    fn add_pieces(&self, process: &mut Process, index: &Index) -> BTreeMap<u64, u64> {
        let mut names = BTreeMap::<u64, u64>::new();
        // A program on standby keeps code whether or not an attached command wants it.
        let is_wanted = Tracing(self.manifest.tracing).has(Tracing::CODE);
        for definition in index.definitions_of(kind::CODE_PIECE).filter(|_| is_wanted) {
            let [id, name] = [0, 1].map(|at| index::number(definition, at));
            let [stored, live] = [&self.folder, &self.manifest.live_folder]
                .map(|folder| folder.join(piece::file_name(name)));
            if let Ok(at) = process
                .code_objects
                .binary_search_by_key(&id, |object| object.id)
            {
                process.code_objects[at]
                    .pieces
                    .push(if !stored.exists() && live.exists() {
                        live
                    } else {
                        stored
                    });
                let sum = names.entry(id).or_default();
                *sum = sum.wrapping_add(name);
            }
        }
        names
    }

    /// The addresses in its call stacks, for which [`Symbols`] are to give names.
    pub fn code_addresses(&self) -> Result<BTreeMap<Module, BTreeSet<u64>>> {
        let mut all: BTreeMap<Module, BTreeSet<u64>> = BTreeMap::new();
        for parts in &self.processes {
            let Some(mut chunks) = Chunks::open(parts)? else {
                continue;
            };
            let index = Index::build(&mut chunks)?;
            let mut places: Vec<_> = index
                .stacks
                .iter()
                .map(|node| location::unpack(node.2))
                .collect();
            places.sort_unstable();
            places.dedup();
            let modules = stacks::modules(&index);
            for places in places.chunk_by(|a, b| a.0 == b.0) {
                if let Some(module) = modules.get(&places[0].0) {
                    let addresses = places.iter().map(|&(_, address)| address);
                    all.entry(module.clone()).or_default().extend(addresses);
                }
            }
        }
        Ok(all)
    }

    /// Gives each process to the sink, with its events in order of their start.
    ///
    /// Damaged records are passed over and counted among the process's notices.
    pub fn stream(&self, sink: &mut dyn Sink) -> Result<()> {
        self.stream_with_progress(sink, &mut |_| {})
    }

    /// The same, calling `advance` with the bytes of each chunk as it is read out.
    pub fn stream_with_progress(
        &self,
        sink: &mut dyn Sink,
        advance: &mut dyn FnMut(u64),
    ) -> Result<()> {
        let models = Models::new(&self.manifest)?;
        let symbols = Symbols::read(&self.folder)?;
        for parts in &self.processes {
            let Some(mut chunks) = Chunks::open(parts)? else {
                continue;
            };
            let mut index = Index::build(&mut chunks)?;
            let (mut process, mut tables) =
                tables::build(&self.manifest, &chunks, &index, self.kernel_names);
            tables.stacks = stacks::build(&mut process, &index, &symbols);
            process.notices = notices::of_recording(&chunks, &index);
            let cut = Cut::of(&self.manifest, &chunks, &index);
            process.span.start_ns = process.span.start_ns.max(cut.from_ns);
            process.notices.extend(cut.notice(&self.manifest));
            let in_flight = InFlight::new(&chunks, &index, &mut process, &tables, cut)?;
            let names = self.add_pieces(&mut process, &index);
            let making = self
                .lister
                .as_ref()
                .map(|lister| (lister, pc_samples::wanted(&process, &tables, &index)));
            code::add_listings(&mut process, &self.folder, &names, making)?;
            let evaluator = Evaluator::new(&models, &mut process, &tables, &index);
            let hip = Hip::new(
                Tracing(self.manifest.tracing),
                &chunks,
                &index,
                &process,
                &tables,
            )?;
            sink.begin(&process)?;
            let starts = std::mem::take(&mut index.starts);
            let mut decoder =
                Decoder::new(process, tables, &index, (evaluator, hip, in_flight), cut);
            merge::in_order(&chunks, starts, advance, |tid, head, body| {
                decoder.emit(tid, head, body, sink)
            })?;
            let process = decoder.finish(sink)?;
            sink.end(&process)?;
        }
        Ok(())
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
