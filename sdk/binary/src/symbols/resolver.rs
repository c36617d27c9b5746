//! From an address to its function, the functions inlined there, and their lines.

use std::collections::HashMap;
use std::convert::Infallible;

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use rocprof_text::demangle_host;

use super::binary::Binary;
use super::debug_file;

pub(crate) type Reader<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Frame {
    /// Demangled.
    pub function: String,
    /// Empty, and the line 0, without debug information.
    pub file: String,
    pub line: u32,
}

pub struct Resolver<'a> {
    binary: &'a Binary,
    context: Option<Context<Reader<'a>>>,
}

impl Binary {
    /// Reads the index of the debug information, if there is any.
    pub fn resolver(&self) -> Resolver<'_> {
        let has_own = !self.section(".debug_info").1.is_empty();
        let holder = if has_own {
            Some(self)
        } else {
            self.debug_file()
        };
        Resolver {
            binary: self,
            context: holder.and_then(Binary::context),
        }
    }

    /// By the last part of its name, the MD5 of each source file, which DWARF 5 records.
    pub(crate) fn source_checksums(&self) -> HashMap<String, Vec<[u8; 16]>> {
        let Ok(dwarf) = Dwarf::load(|id| self.debug_section(id));
        let (mut units, mut all) = (dwarf.units(), HashMap::<_, Vec<_>>::new());
        while let Some(unit) = units
            .next()
            .ok()
            .flatten()
            .and_then(|header| dwarf.unit(header).ok())
        {
            let headers = unit.line_program.iter().map(|program| program.header());
            for file in headers
                .filter(|header| header.file_has_md5())
                .flat_map(|header| header.file_names())
            {
                let path = dwarf
                    .attr_string(&unit, file.path_name())
                    .map(|path| path.to_string_lossy())
                    .unwrap_or_default();
                all.entry(path.rsplit('/').next().unwrap_or_default().to_owned())
                    .or_default()
                    .push(*file.md5());
            }
        }
        all
    }

    fn context(&self) -> Option<Context<Reader<'_>>> {
        let Ok(mut dwarf) = Dwarf::load(|id| self.debug_section(id));
        let common = self
            .common_file
            .get_or_init(|| debug_file::find_common(self).map(Box::new));
        if let Some(common) = common {
            let Ok(()) = dwarf.load_sup(|id| common.debug_section(id));
        }
        Context::from_dwarf(dwarf).ok()
    }

    fn debug_section(&self, id: SectionId) -> Result<Reader<'_>, Infallible> {
        use SectionId::*;
        // These say where variables are, and would be unpacked for nothing.
        let bytes = match id {
            DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro => &[],
            _ => self.section(id.name()).1,
        };
        Ok(Reader::new(bytes, LittleEndian))
    }
}

impl Resolver<'_> {
    /// Innermost first: all but the last were inlined. A function without a name is called after its
    /// file and its start, such as `libz.so.1+0x5a10`.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let mut frames = self.dwarf_frames(address).unwrap_or_default();
        if frames.is_empty() {
            frames.push(Frame::default());
        }
        let outermost = frames.len() - 1;
        // Debug information has only the bare name of a C++ function that is local to its file.
        if let Some(symbol) = self.binary.function_at(address) {
            frames[outermost].function = demangle_host(without_clone_suffix(&symbol.name));
        }
        for frame in frames.iter_mut().filter(|frame| frame.function.is_empty()) {
            let file = self.binary.path().file_name().unwrap_or_default().display();
            let start = self.binary.function_start(address).unwrap_or(address);
            frame.function = format!("{file}+{start:#x}");
        }
        frames
    }

    pub(crate) fn dwarf_frames(&self, address: u64) -> Option<Vec<Frame>> {
        let mut found = self
            .context
            .as_ref()?
            .find_frames(address)
            .skip_all_loads()
            .ok()?;
        let mut frames = Vec::new();
        while let Some(frame) = found.next().ok()? {
            let name = frame
                .function
                .as_ref()
                .and_then(|name| name.raw_name().ok());
            let place = frame.location.as_ref();
            frames.push(Frame {
                function: demangle_host(&name.unwrap_or_default()),
                file: place
                    .and_then(|place| place.file)
                    .unwrap_or_default()
                    .to_owned(),
                line: place.and_then(|place| place.line).unwrap_or(0),
            });
        }
        Some(frames)
    }

    /// The address, size, file and line of each piece of the code from `start` to `end`.
    pub fn lines(&self, start: u64, end: u64) -> Vec<(u64, u64, &str, u32)> {
        let pieces = self
            .context
            .as_ref()
            .and_then(|context| context.find_location_range(start, end).ok());
        let pieces = pieces.into_iter().flatten();
        let known = pieces
            .filter_map(|(address, size, place)| Some((address, size, place.file?, place.line?)));
        known.collect()
    }
}

/// Strips the suffixes that compilers give to split and specialised copies of a function.
fn without_clone_suffix(symbol: &str) -> &str {
    let suffixes = [
        ".cold",
        ".part.",
        ".isra.",
        ".constprop.",
        ".lto_priv.",
        ".llvm.",
    ];
    let found = suffixes.iter().filter_map(|suffix| symbol.find(suffix));
    &symbol[..found.min().unwrap_or(symbol.len())]
}
