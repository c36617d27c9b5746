//! Opens files whether or not they are gzipped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use tempfile::NamedTempFile;

pub(super) type Bytes = Box<dyn BufRead>;

const GZIP_START: &[u8] = &[0x1f, 0x8b];

fn is_packed(path: &Path) -> io::Result<bool> {
    Ok(BufReader::new(File::open(path)?)
        .fill_buf()?
        .starts_with(GZIP_START))
}

/// A plain copy of a gzipped file, for formats that are not read from start to end.
pub(super) fn unpacked(path: &Path) -> io::Result<Option<NamedTempFile>> {
    if !is_packed(path)? {
        return Ok(None);
    }
    let mut file = NamedTempFile::new()?;
    io::copy(&mut bytes(path)?, &mut file)?;
    Ok(Some(file))
}

pub(super) fn bytes(path: &Path) -> io::Result<Bytes> {
    let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
    if file.fill_buf()?.starts_with(GZIP_START) {
        return Ok(Box::new(BufReader::new(MultiGzDecoder::new(file))));
    }
    Ok(Box::new(file))
}

/// Text as UTF-8, also where Windows has given it a byte order mark or made it UTF-16.
pub(super) fn text(path: &Path) -> io::Result<Bytes> {
    let mut reader = bytes(path)?;
    let is_little_endian = match reader.fill_buf()? {
        [0xff, 0xfe, ..] => true,
        [0xfe, 0xff, ..] => false,
        start => {
            let mark = if start.starts_with(b"\xef\xbb\xbf") {
                3
            } else {
                0
            };
            reader.consume(mark);
            return Ok(reader);
        }
    };
    let mut all = Vec::new();
    reader.read_to_end(&mut all)?;
    let unit = if is_little_endian {
        u16::from_le_bytes
    } else {
        u16::from_be_bytes
    };
    let units: Vec<_> = all
        .as_chunks()
        .0
        .iter()
        .skip(1)
        .copied()
        .map(unit)
        .collect();
    Ok(Box::new(Cursor::new(String::from_utf16_lossy(&units))))
}
