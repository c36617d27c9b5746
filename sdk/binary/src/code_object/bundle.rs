//! Clang's offload bundles, in which HIP keeps a code object for each target.

use std::io::{self, Read};

use crate::code_object::error::Error;
use crate::code_object::image::{Image, Visit};
use crate::code_object::target::TargetId;

pub(crate) const MAGIC: &str = "__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &str = "CCOB";

/// One bundle is one translation unit for all targets; the largest real ones are a few GB.
pub(super) const UNPACKED_LIMIT_BYTES: u64 = 16 << 30;

pub(crate) fn starts_here(bytes: &[u8]) -> bool {
    [MAGIC, COMPRESSED_MAGIC]
        .iter()
        .any(|magic| bytes.starts_with(magic.as_bytes()))
}

/// Reads bundles that follow one another, with zeros between them, as the linker leaves them.
pub(crate) fn read_all(bytes: &[u8], visit: Visit<'_>) -> Result<(), Error> {
    let mut offset = 0;
    while let Some(padding) = bytes[offset..].iter().position(|&byte| byte != 0) {
        offset += padding;
        let rest = &bytes[offset..];
        let length = match rest.strip_prefix(COMPRESSED_MAGIC.as_bytes()) {
            Some(header) => read_compressed(rest, Fields(header), visit),
            None => read_plain(rest, false, visit),
        };
        offset += length.map_err(|error| error.within(format!("the bundle at byte {offset}")))?;
    }
    Ok(())
}

/// The target of a bundle entry such as `hipv4-amdgcn-amd-amdhsa--gfx90a`, unless it is not a GPU's.
pub(crate) fn label(entry: &str) -> Option<TargetId> {
    entry
        .contains("-amd-amdhsa")
        .then(|| TargetId::parse(entry))
}

fn cut_short() -> Error {
    Error::Malformed("it is cut short".into())
}

pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, length: u64) -> Result<&'a [u8], Error> {
        let length = usize::try_from(length).map_err(|_| cut_short())?;
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    /// Little-endian.
    pub fn number(&mut self, width: u64) -> Result<u64, Error> {
        let bytes = self.bytes(width)?.iter().rev();
        Ok(bytes.fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

/// Returns the bundle's length, which only its entries tell.
fn read_plain(bundle: &[u8], was_compressed: bool, visit: Visit<'_>) -> Result<usize, Error> {
    let header = bundle.strip_prefix(MAGIC.as_bytes());
    let mut header =
        Fields(header.ok_or_else(|| Error::Malformed("it is no offload bundle".into()))?);
    let (mut end, mut claimed) = (0, 0);
    for _ in 0..header.number(8)? {
        let (offset, size, name_length) = (header.number(8)?, header.number(8)?, header.number(8)?);
        let name = String::from_utf8_lossy(header.bytes(name_length)?);
        let mut content = Fields(bundle);
        let bytes = content.bytes(offset).and_then(|_| content.bytes(size))?;
        end = end.max(bundle.len() - content.0.len());
        claimed += bytes.len();
        if claimed > end {
            return Err(Error::Malformed("its entries overlap".into()));
        }
        if let Some(label) = label(&name).filter(|_| !bytes.is_empty()) {
            let place = format!("the code for {label}");
            let image = Image {
                label: Some(label),
                bytes,
                was_compressed,
            };
            visit(image).map_err(|error| error.within(place))?;
        }
    }
    Ok(end.max(bundle.len() - header.0.len()))
}

/// Returns the length of the compressed bundle. The first version does not record it, so for all
/// versions it is taken from where the compressed stream ends.
fn read_compressed(whole: &[u8], mut header: Fields<'_>, visit: Visit<'_>) -> Result<usize, Error> {
    let (version, method) = (header.number(2)?, header.number(2)?);
    let (total_width, size_width) = match version {
        1 => (0, 4),
        2 => (4, 4),
        3 => (8, 8),
        _ => {
            return Err(Error::Malformed(format!(
                "compressed bundles of version {version} are not known"
            )));
        }
    };
    let (_total, size, _hash) = (
        header.bytes(total_width)?,
        header.number(size_width)?,
        header.bytes(8)?,
    );
    if size > UNPACKED_LIMIT_BYTES {
        return Err(Error::Malformed(format!(
            "it would unpack to {size} bytes, over the limit of 16 GiB"
        )));
    }
    let mut stream = header.0;
    let unpacked = unpack(method, &mut stream, size);
    let unpacked =
        unpacked.map_err(|error| Error::Malformed(format!("it does not unpack: {error}")))?;
    read_plain(&unpacked, true, visit)?;
    Ok(whole.len() - stream.len())
}

/// Leaves `stream` just past the compressed data.
fn unpack(method: u64, stream: &mut &[u8], size: u64) -> io::Result<Vec<u8>> {
    let decoder: Box<dyn Read + '_> = match method {
        0 => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
        1 => Box::new(zstd::Decoder::with_buffer(stream)?.single_frame()),
        _ => {
            return Err(io::Error::other(format!(
                "compression method {method} is not known"
            )));
        }
    };
    // The buffer grows as data arrives, since a damaged header could claim any size.
    let mut unpacked = Vec::new();
    decoder.take(size + 1).read_to_end(&mut unpacked)?;
    match unpacked.len() as u64 == size {
        true => Ok(unpacked),
        false => Err(io::Error::other(format!(
            "its header promises {size} bytes, and the data differs"
        ))),
    }
}
