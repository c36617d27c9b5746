//! The archives into which ROCm's split libraries move their GPU code (TheRock's RFC 0008).

use std::collections::BTreeMap;
use std::io::Read;

use serde::Deserialize;

use super::bundle::{Fields, UNPACKED_LIMIT_BYTES};
use super::error::Error;
use super::image::{Image, Visit};
use super::target::TargetId;

pub(super) const MAGIC: &[u8] = b"KPAK";

#[derive(Deserialize)]
struct Index {
    /// By library and target.
    toc: BTreeMap<String, BTreeMap<String, Entry>>,
    compression_scheme: String,
    #[serde(default)]
    blobs: Vec<Blob>,
    #[serde(default)]
    zstd_offset: u64,
}

#[derive(Deserialize)]
struct Entry {
    ordinal: usize,
}

#[derive(Deserialize)]
struct Blob {
    offset: u64,
    size: u64,
}

pub(super) fn read(file: &[u8], visit: Visit<'_>) -> Result<(), Error> {
    let from = |offset: u64| {
        let mut rest = Fields(file);
        rest.bytes(offset).map(|_| rest)
    };
    let mut header = from(MAGIC.len() as u64)?;
    let (version, index_offset) = (header.number(4)?, header.number(8)?);
    if version != 1 {
        return Err(Error::Malformed(format!(
            "kpack archives of version {version} are not known"
        )));
    }
    let mut input = rmp_serde::Deserializer::from_read_ref(from(index_offset)?.0);
    input.set_max_depth(32);
    let index = Index::deserialize(&mut input)
        .map_err(|error| Error::Malformed(format!("bad index: {error}")))?;
    let (blobs, was_compressed): (Result<Vec<_>, Error>, _) = match &*index.compression_scheme {
        "none" => (
            index
                .blobs
                .iter()
                .map(|blob| from(blob.offset)?.bytes(blob.size))
                .collect(),
            false,
        ),
        "zstd-per-kernel" => {
            let mut frames = from(index.zstd_offset)?;
            (
                (0..frames.number(4)?)
                    .map(|_| frames.number(4).and_then(|size| frames.bytes(size)))
                    .collect(),
                true,
            )
        }
        other => {
            return Err(Error::Malformed(format!(
                "the compression {other:?} is not known"
            )));
        }
    };
    let blobs = blobs?;
    for (library, target, entry) in index.toc.iter().flat_map(|(library, targets)| {
        targets
            .iter()
            .map(move |(target, entry)| (library, target, entry))
    }) {
        let mut read_entry = || {
            let (mut bytes, mut unpacked) = (
                *blobs
                    .get(entry.ordinal)
                    .ok_or_else(|| Error::Malformed("it is not in the archive".into()))?,
                Vec::new(),
            );
            if was_compressed {
                let read = zstd::Decoder::with_buffer(bytes)
                    .and_then(|frame| frame.take(UNPACKED_LIMIT_BYTES).read_to_end(&mut unpacked));
                read.map_err(|error| Error::Malformed(format!("it does not unpack: {error}")))?;
                bytes = &unpacked;
            }
            visit(Image {
                label: Some(TargetId::parse(target)),
                bytes,
                was_compressed,
            })
        };
        read_entry()
            .map_err(|error| error.within(format!("the code of {library} for {target}")))?;
    }
    Ok(())
}
