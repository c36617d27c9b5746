//! Turns the kernels of a code object into listings, with AMD's comgr and the object's DWARF.

mod comgr;
mod source;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use object::{Object, ObjectSection};
use rocprof_events::{Instruction, Listing, Place, Resources};

pub use self::comgr::Disassembler;
pub use self::source::{is_source_file, read_lines};
use crate::code_object::{self, CodeObject, Kernel};
use crate::symbols::{Binary, Resolver};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "ROCm's disassembler, libamd_comgr.so, was not found; set ROCM_PATH, or name the file with ROCPROF_COMGR_LIBRARY"
    )]
    NotFound,
    #[error("{path} is not usable as ROCm's disassembler: {cause}")]
    Unusable { path: String, cause: String },
    #[error(
        "the disassembler {path} does not know {target}; name a newer one with ROCPROF_COMGR_LIBRARY"
    )]
    UnknownTarget { path: String, target: String },
    #[error(transparent)]
    CodeObject(#[from] code_object::Error),
    #[error(transparent)]
    Elf(#[from] std::io::Error),
}

impl Disassembler {
    /// A listing for each function that `is_wanted` by its symbol and its addresses.
    pub fn listings(
        &self,
        bytes: Vec<u8>,
        is_wanted: &dyn Fn(&str, Range<u64>) -> bool,
    ) -> Result<Vec<Listing>, Error> {
        let object = CodeObject::parse(&bytes)?;
        let binary = Binary::from_bytes(bytes, Path::new(""))?;
        let mut functions = functions(&binary);
        functions.retain(|(symbol, addresses)| is_wanted(symbol, addresses.clone()));
        if functions.is_empty() {
            return Ok(Vec::new());
        }
        let (decoder, resolver) = (self.decoder(&object.target.processor)?, binary.resolver());
        let kernels: HashMap<&str, &Kernel> = object
            .kernels
            .iter()
            .map(|kernel| (&*kernel.name, kernel))
            .collect();
        let (checksums, mut listings) = (binary.source_checksums(), Vec::new());
        for (symbol, addresses) in functions {
            // A recording leaves zeros in place of the kernels that did not run.
            let Some(code) = binary
                .code(addresses.clone())
                .filter(|code| code.iter().any(|&byte| byte != 0))
            else {
                continue;
            };
            let mut listing = Listing {
                symbol: symbol.to_owned(),
                target: object.target.processor.clone(),
                resources: kernels.get(symbol).map(|kernel| resources(kernel)),
                instructions: decoder.decode(code, addresses.start),
                ..Listing::default()
            };
            let is_padding =
                |last: &mut Instruction| ["s_nop 0", "s_code_end"].contains(&&*last.text);
            while listing.instructions.pop_if(is_padding).is_some() {}
            add_places(&mut listing, &resolver);
            listing.sources = source::snapshot(&listing.places, &checksums);
            listings.push(listing);
        }
        Ok(listings)
    }
}

/// One that was written in assembly may have no size, and then reaches to the next.
fn functions(binary: &Binary) -> Vec<(&str, Range<u64>)> {
    let sections = binary.elf().into_iter().flat_map(|elf| {
        Vec::from_iter(
            elf.sections()
                .map(|one| one.address().saturating_add(one.size())),
        )
    });
    let mut bounds =
        Vec::from_iter(sections.chain(binary.functions().iter().map(|function| function.address)));
    bounds.sort_unstable();
    let extents = binary.functions().iter().filter_map(|function| {
        let end = match function.size {
            0 => *bounds.get(bounds.partition_point(|&bound| bound <= function.address))?,
            size => function.address.checked_add(size)?,
        };
        Some((&*function.name, function.address..end))
    });
    extents.collect()
}

fn resources(kernel: &Kernel) -> Resources {
    Resources {
        vgprs: kernel.vgprs,
        sgprs: kernel.sgprs,
        vgpr_spills: kernel.vgpr_spills,
        lds_bytes: kernel.lds_bytes,
        wave_size: kernel.wave_size,
        is_cu_mode: kernel.workgroup_processor_mode == Some(false),
    }
}

fn add_places(listing: &mut Listing, resolver: &Resolver<'_>) {
    let mut known = HashMap::new();
    for instruction in &mut listing.instructions {
        let frames = resolver
            .dwarf_frames(instruction.address)
            .unwrap_or_default();
        // The compiler gives line 0 to code that it made from several lines.
        for frame in frames.into_iter().rev().filter(|frame| frame.line != 0) {
            let place = Place {
                file: frame.file,
                line: frame.line,
                function: frame.function,
                inlined_at: instruction.place,
            };
            instruction.place = Some(*known.entry(place).or_insert_with_key(|place| {
                listing.places.push(place.clone());
                listing.places.len() as u32 - 1
            }));
        }
    }
}
