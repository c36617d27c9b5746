//! The ELF file that a code object was loaded from. The loader keeps none of its debug information.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;
use percent_encoding::percent_decode;
use rocprof_protocol::live::piece;
use rocprof_protocol::tool::CodeObject;

/// Memory is read as a file, which fails cleanly if the program has unmapped it.
const MEMORY: &str = "/proc/self/mem";
/// A program may free or delete code as soon as it is loaded, and JIT compilers do. Such code is
/// small, so we copy what is small at once, up to this much that has not run yet.
const COPIES_BYTES: u64 = 16 << 20;
const COPY_BYTES: u64 = 4 << 20;
/// A larger section of data is a table, which no listing needs.
const DATA_BYTES: u64 = 1 << 20;
/// So much of a file's start must equal what was loaded.
const COMPARED_BYTES: u64 = 512;

const SHT_PROGBITS: u64 = 1;
const SHT_SYMTAB: u64 = 2;
const SHT_DYNSYM: u64 = 11;
const SHF_ALLOC: u64 = 2;
const SHF_EXECINSTR: u64 = 4;
const STT_FUNC: u64 = 2;

static COPIED_BYTES: AtomicU64 = AtomicU64::new(0);

/// By its address, where the code of each kernel lies in the file.
pub type Layout = BTreeMap<u64, Range<u64>>;

pub struct Original {
    path: PathBuf,
    start: u64,
    bytes: u64,
    copy: Vec<u8>,
}

impl Original {
    pub fn of(object: &CodeObject<'_>) -> Self {
        let uri = String::from_utf8_lossy(&object.uri).into_owned();
        let (name, place) = uri.split_once(['#', '?']).unwrap_or((&uri, ""));
        let field = |key: &str| {
            let text = place.split('&').find_map(|field| field.strip_prefix(key))?;
            text.strip_prefix("0x")
                .map_or(text.parse(), |hex| u64::from_str_radix(hex, 16))
                .ok()
        };
        let in_file = name.strip_prefix("file://").map(|path| {
            let path = PathBuf::from(OsString::from_vec(
                percent_decode(path.as_bytes()).collect(),
            ));
            let bytes = field("size=").or_else(|| Some(path.metadata().ok()?.len()));
            (path, field("offset=").unwrap_or(0), bytes.unwrap_or(0))
        });
        let [address, size] = object.source;
        let (path, start, bytes) = in_file.unwrap_or((MEMORY.into(), address, size));
        let mut original = Self {
            path,
            start,
            bytes,
            copy: Vec::new(),
        };
        if (1..=COPY_BYTES).contains(&size) && COPIED_BYTES.load(Relaxed) + size <= COPIES_BYTES {
            let memory = File::open(MEMORY).ok();
            let copy = memory.and_then(|memory| read(&memory, address, size));
            original.copy = copy.unwrap_or_default();
            COPIED_BYTES.fetch_add(original.copy.len() as u64, Relaxed);
        }
        original
    }

    /// A piece with all but the code at the sorted `entries` and large data. `loaded` gives the first
    /// bytes as they were loaded. `None` if the file is gone or is another by now.
    pub fn without_kernels<'a>(
        &self,
        entries: &[u64],
        loaded: impl Fn(u64) -> Option<&'a [u8]>,
    ) -> Option<(Layout, Vec<u8>)> {
        let file = self
            .copy
            .is_empty()
            .then(|| File::open(&self.path))
            .transpose()
            .ok()?;
        let bytes = |offset: u64, count: u64| {
            let end = offset.checked_add(count).filter(|&end| end <= self.bytes)?;
            match &file {
                Some(file) => read(file, self.start + offset, count),
                None => Some(self.copy.get(offset as usize..end as usize)?.to_vec()),
            }
        };
        let head = bytes(0, COMPARED_BYTES).filter(|head| loaded(COMPARED_BYTES) == Some(head))?;
        let header: [u64; 8] = rows(&head)[0];
        let sections: Vec<[u64; 8]> = rows(&bytes(header[5], (header[7] >> 32 & 0xffff) * 64)?);
        let mut functions = BTreeMap::new();
        for &[kind, _, _, offset, size, ..] in &sections {
            if [SHT_SYMTAB, SHT_DYNSYM].contains(&(kind >> 32)) {
                let symbols = rows::<[u64; 3]>(&bytes(offset, size)?).into_iter();
                functions.extend(
                    symbols
                        .filter(|symbol| symbol[0] >> 32 & 0xf == STT_FUNC)
                        .map(|[_, at, size]| (at, size)),
                );
            }
        }
        let (mut layout, mut skipped) = (Layout::new(), Vec::new());
        for &[kind, flags, address, offset, size, ..] in &sections {
            let end = address.checked_add(size)?;
            match flags & (SHF_ALLOC | SHF_EXECINSTR) {
                SHF_ALLOC if kind >> 32 == SHT_PROGBITS && size > DATA_BYTES => {
                    skipped.push(offset..offset.checked_add(size)?)
                }
                SHF_ALLOC | 0 => {}
                _ => {
                    for &entry in entries
                        .iter()
                        .filter(|entry| (address..end).contains(entry))
                    {
                        // Kernels that were written in assembly may have no size.
                        let next = functions
                            .range(entry + 1..end)
                            .next()
                            .map_or(end, |(&next, _)| next);
                        let size = functions.get(&entry).copied().filter(|&size| size > 0);
                        let start = offset.checked_add(entry - address)?;
                        layout.insert(
                            entry,
                            start..start.checked_add(size.unwrap_or(next - entry))?,
                        );
                    }
                }
            }
        }
        skipped.extend(layout.values().cloned());
        skipped.sort_unstable_by_key(|range| range.start);
        let (mut rest, mut from) = (Vec::new(), 0);
        for range in skipped.into_iter().chain(Some(self.bytes..self.bytes)) {
            let between = bytes(from, range.start.saturating_sub(from))?;
            // Kernels start at multiples of 256, and what lies between two is mostly padding.
            if between.chunks(4).any(|word| !between.starts_with(word)) || range.is_empty() {
                piece::add_part(&mut rest, from, &between);
            }
            from = from.max(range.end);
        }
        Some((layout, rest))
    }
}

impl Drop for Original {
    fn drop(&mut self) {
        COPIED_BYTES.fetch_sub(self.copy.len() as u64, Relaxed);
    }
}

fn read(file: &File, offset: u64, count: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; count as usize];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

fn rows<T: Pod>(bytes: &[u8]) -> Vec<T> {
    bytes
        .chunks_exact(size_of::<T>())
        .map(bytemuck::pod_read_unaligned)
        .collect()
}
