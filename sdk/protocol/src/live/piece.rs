//! A file that holds parts of a code object: one kernel's code, or all that is no kernel's.
//!
//! Each part is its offset and its length as little-endian 64-bit numbers, and then its bytes. A file
//! is named after its content, so the processes and GPUs of a run share it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::path::Path;

use crate::live::mapping;

pub const EXTENSION: &str = "code";
/// A link in the live folder to the HSA runtime that the program uses. Its disassembler lies beside it.
pub const RUNTIME_LINK: &str = "runtime";
/// A piece may take this part of the room that is left. See `arena::BACKLOG_PARTS`.
const ROOM_PARTS: u64 = 4;

pub fn file_name(name: u64) -> String {
    format!("{name:016x}.{EXTENSION}")
}

pub fn add_part(piece: &mut Vec<u8>, offset: u64, bytes: &[u8]) {
    piece.extend(
        [offset, bytes.len() as u64]
            .map(u64::to_le_bytes)
            .as_flattened(),
    );
    piece.extend(bytes);
}

/// The offset and the bytes of each part, up to any damage.
pub fn parts(mut piece: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    std::iter::from_fn(move || {
        let mut number = || Some(u64::from_le_bytes(piece.split_off(..8)?.try_into().ok()?));
        let (offset, length) = (number()?, number()?);
        Some((offset, piece.split_off(..usize::try_from(length).ok()?)?))
    })
}

/// Returns the piece's name. The file appears whole or not at all.
pub fn write(folder: &Path, piece: &[u8]) -> io::Result<u64> {
    let mut hasher = DefaultHasher::new();
    hasher.write(piece);
    let path = folder.join(file_name(hasher.finish()));
    let draft = path.with_extension(format!("{}.new", std::process::id()));
    let fill = |mut file: File| {
        if piece.len() as u64 > mapping::free_bytes(&file) / ROOM_PARTS {
            return Err(io::ErrorKind::StorageFull.into());
        }
        mapping::reserve(&file, 0, piece.len())?;
        file.write_all(piece)?;
        fs::rename(&draft, &path)
    };
    let written = File::create(&draft).and_then(fill);
    written.inspect_err(|_| drop(fs::remove_file(&draft)))?;
    Ok(hasher.finish())
}
