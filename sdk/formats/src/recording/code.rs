//! The code that a recording keeps, and the listings that are made of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use rocprof_binary::disassembly::Disassembler;
use rocprof_events::{CodeObject, Listing, Process, Result};
use rocprof_protocol::live::piece;

use super::at;

pub const LISTING_EXTENSION: &str = "listing";
/// No code object is larger.
const OBJECT_BYTES: u64 = 16 << 30;

/// Disassembles kept code. comgr is loaded when it is first needed.
#[derive(Default)]
pub struct Lister {
    /// Where to look first.
    folder: Option<PathBuf>,
    disassembler: OnceLock<std::result::Result<Disassembler, String>>,
    troubles: Mutex<BTreeSet<String>>,
}

/// The functions of one code object that are to be listed.
#[derive(Default)]
pub struct Wanted {
    /// Without `.kd`.
    pub symbols: BTreeSet<String>,
    pub addresses: BTreeSet<u64>,
}

impl Lister {
    /// With the disassembler of the ROCm that a run's program used. This loads a library that the
    /// live folder names, so it is only for a run that this process has launched itself.
    pub fn of_own_run(live_folder: &Path) -> Self {
        let runtime = fs::read_link(live_folder.join(piece::RUNTIME_LINK)).ok();
        Self {
            folder: runtime.and_then(|path| Some(path.parent()?.to_owned())),
            ..Self::default()
        }
    }

    /// Why some kernels have no listing.
    pub fn troubles(&self) -> Vec<String> {
        let troubles = self
            .troubles
            .lock()
            .map(|all| all.clone())
            .unwrap_or_default();
        troubles
            .iter()
            .map(|cause| format!("kernels were not disassembled: {cause}"))
            .collect()
    }

    /// What cannot be listed is left out, and noted among the troubles.
    pub fn list(&self, object: &CodeObject, wanted: &Wanted) -> Vec<Listing> {
        let is_wanted = |symbol: &str, addresses: Range<u64>| {
            wanted.symbols.contains(symbol) || wanted.addresses.range(addresses).next().is_some()
        };
        let list = || -> Result<_> {
            let find =
                || Disassembler::find(self.folder.as_deref()).map_err(|cause| cause.to_string());
            let disassembler = self
                .disassembler
                .get_or_init(find)
                .as_ref()
                .map_err(String::as_str)?;
            Ok(disassembler.listings(assemble(&object.pieces)?, &is_wanted)?)
        };
        list().unwrap_or_else(|cause| {
            drop(
                self.troubles
                    .lock()
                    .map(|mut all| all.insert(cause.to_string())),
            );
            Vec::new()
        })
    }
}

/// The ELF file, with zeros in place of what was not kept.
fn assemble(pieces: &[PathBuf]) -> Result<Vec<u8>> {
    let read = pieces.iter().map(|path| fs::read(path).map_err(at(path)));
    let contents = read.collect::<Result<Vec<_>>>()?;
    let parts = || contents.iter().flat_map(|bytes| piece::parts(bytes));
    let size = parts()
        .map(|(offset, bytes)| offset.saturating_add(bytes.len() as u64))
        .max()
        .unwrap_or(0);
    if size > OBJECT_BYTES {
        return Err(at(&pieces[0])(
            "it describes a code object of more than 16 GiB",
        ));
    }
    let mut file = vec![0; size as usize];
    parts()
        .for_each(|(offset, bytes)| file[offset as usize..][..bytes.len()].copy_from_slice(bytes));
    Ok(file)
}

/// Gives a process the listings that the recording has of its code. With a lister, those that are
/// wanted are made and stored first. `names` has a number for each code object that stands for its pieces.
pub(super) fn add_listings(
    process: &mut Process,
    folder: &Path,
    names: &BTreeMap<u64, u64>,
    making: Option<(&Lister, BTreeMap<u64, Wanted>)>,
) -> Result<()> {
    let mut copies: BTreeMap<u64, Vec<&CodeObject>> = BTreeMap::new();
    for object in &process.code_objects {
        names
            .get(&object.id)
            .into_iter()
            .for_each(|&name| copies.entry(name).or_default().push(object));
    }
    for (name, copies) in copies {
        let path = folder.join(format!("{name:016x}.{LISTING_EXTENSION}"));
        let mut listings = read(&path)?;
        let stored = listings.len();
        for (object, (lister, wanted)) in copies
            .iter()
            .flat_map(|object| making.iter().map(move |making| (object, making)))
        {
            let lacking = wanted
                .get(&object.id)
                .map(|wanted| wanted.without(&listings));
            if let Some(lacking) =
                lacking.filter(|lacking| lacking.symbols.len() + lacking.addresses.len() > 0)
            {
                let made = lister.list(object, &lacking).into_iter();
                listings.extend(Vec::from_iter(made.filter(|made| {
                    listings.iter().all(|known| known.symbol != made.symbol)
                })));
            }
        }
        // The export still gets them if the disk is full.
        if listings.len() > stored && write(&path, &listings).is_err() {
            let _ = fs::remove_file(&path);
        }
        let code_objects = Vec::from_iter(copies.iter().map(|object| object.id));
        process
            .listings
            .extend(listings.into_iter().map(|listing| Listing {
                code_objects: code_objects.clone(),
                ..listing
            }));
    }
    Ok(())
}

impl Wanted {
    fn without(&self, listings: &[Listing]) -> Self {
        let is_new = |symbol: &&String| listings.iter().all(|listing| listing.symbol != **symbol);
        let is_outside = |&&address: &&u64| {
            listings
                .iter()
                .all(|listing| listing.position(address).is_none())
        };
        Self {
            symbols: self.symbols.iter().filter(is_new).cloned().collect(),
            addresses: self.addresses.iter().filter(is_outside).copied().collect(),
        }
    }
}

fn read(path: &Path) -> Result<Vec<Listing>> {
    match fs::File::open(path).and_then(zstd::Decoder::new) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        opened => serde_json::from_reader(std::io::BufReader::new(opened.map_err(at(path))?))
            .map_err(at(path)),
    }
}

fn write(path: &Path, listings: &[Listing]) -> Result<()> {
    Ok(fs::write(
        path,
        zstd::encode_all(&serde_json::to_vec(listings)?[..], 1)?,
    )?)
}
