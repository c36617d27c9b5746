//! The records of one file of an OTF2 archive.
//!
//! They are taken apart here, so that reading needs no library and no file can crash one.

use std::io::Read;
use std::path::{Path, PathBuf};

use rocprof_events::Result;

use crate::read::cells::Invalid;
use crate::read::{failure, open};

/// The mark of a chunk, and that its numbers are little-endian.
pub(super) const CHUNK_START: &[u8] = &[3, 0x42];
/// With the numbers of its first and last event.
const CHUNK_HEADER_BYTES: usize = 18;
const END_OF_CHUNK: u8 = 0;
const END_OF_FILE: u8 = 2;
/// As a length, that eight bytes give it. As a number, that all its bits are set.
const ESCAPE: u8 = 0xff;

pub(super) const UNDEFINED: u64 = u64::MAX;

pub(super) mod event {
    pub const TIME: u8 = 5;
    pub const ATTRIBUTES: u8 = 6;
    pub const ENTER: u8 = 12;
    pub const LEAVE: u8 = 13;
    pub const METRIC: u8 = 31;
}

/// What is left of a chunk or a record.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a [u8]);

/// A record goes on past its own end, or past that of its chunk.
#[derive(Debug, thiserror::Error)]
#[error("a record is too short")]
pub(super) struct Short;

impl<'a> Fields<'a> {
    fn take(&mut self, bytes: u64) -> std::result::Result<&'a [u8], Short> {
        self.0.split_off(..bytes as usize).ok_or(Short)
    }

    pub fn byte(&mut self) -> std::result::Result<u8, Short> {
        Ok(self.take(1)?[0])
    }

    pub fn fixed(&mut self, bytes: u8) -> std::result::Result<u64, Short> {
        let from_top = self.take(bytes.into())?.iter().rev();
        Ok(from_top.fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// One that begins with its count of bytes.
    pub fn number(&mut self) -> std::result::Result<u64, Short> {
        match self.byte()? {
            ESCAPE => Ok(UNDEFINED),
            bytes @ 0..=8 => self.fixed(bytes),
            _ => Err(Short),
        }
    }

    /// The body of a record. A few kinds of event have one field and no length.
    fn body(&mut self, kind: u8, is_event: bool) -> std::result::Result<Self, Short> {
        let bytes = match kind {
            event::TIME if is_event => 8,
            event::ENTER | event::LEAVE if is_event => {
                let mut rest = *self;
                rest.number()?;
                (self.0.len() - rest.0.len()) as u64
            }
            _ => match self.byte()? {
                ESCAPE => self.fixed(8)?,
                bytes => bytes.into(),
            },
        };
        self.take(bytes).map(Self)
    }
}

pub(super) struct RecordFile {
    pub path: PathBuf,
    pub chunk_bytes: u64,
    pub has_events: bool,
}

impl RecordFile {
    /// Returns the byte at which the file breaks off, if it does.
    pub fn each(&self, mut visit: impl FnMut(u8, Fields<'_>) -> Result<()>) -> Result<Option<u64>> {
        let path: &Path = &self.path;
        let mut file = open::bytes(path).map_err(|cause| failure(path, cause))?;
        let (mut chunk, mut offset) = (Vec::new(), 0);
        loop {
            chunk.clear();
            let read = file.by_ref().take(self.chunk_bytes).read_to_end(&mut chunk);
            let bytes = read.map_err(|cause| failure(path, cause))? as u64;
            let Some(mut rest) = chunk.get(CHUNK_HEADER_BYTES..).map(Fields) else {
                return Ok(Some(offset));
            };
            if !chunk.starts_with(CHUNK_START) {
                return Err(failure(
                    path,
                    format!("byte {offset}: no chunk starts here"),
                ));
            }
            offset += bytes;
            loop {
                let at = offset - rest.0.len() as u64;
                let record = match rest.byte() {
                    Ok(END_OF_CHUNK) => break,
                    Ok(END_OF_FILE) => return Ok(None),
                    kind => kind.and_then(|kind| Ok((kind, rest.body(kind, self.has_events)?))),
                };
                let visited = match record {
                    Ok((kind, body)) => visit(kind, body),
                    Err(Short) if bytes < self.chunk_bytes => return Ok(Some(at)),
                    Err(short) => Err(short.into()),
                };
                match visited {
                    Err(error) if error.is::<Short>() || error.is::<Invalid>() => {
                        return Err(failure(path, format!("byte {at}: {error}")));
                    }
                    outcome => outcome?,
                }
            }
        }
    }
}
