//! Where compilers and linkers put GPU code.

use memchr::memmem;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, archive};

use crate::code_object::error::Error;
use crate::code_object::image::{Image, Visit};
use crate::code_object::{bundle, elf, kpack};

/// Calls `visit` with each piece of GPU code in the contents of a file. Only one compressed bundle
/// is unpacked at a time. An error from `visit` ends the search and gains the place.
pub fn for_each_image(file: &[u8], visit: Visit<'_>) -> Result<(), Error> {
    if file.starts_with(&archive::THIN_MAGIC) {
        return Err(Error::Malformed(
            "a thin archive holds no code; name its members instead".into(),
        ));
    }
    if !file.starts_with(&archive::MAGIC) {
        return read_file(file, visit);
    }
    for member in ArchiveFile::parse(file)?.members() {
        let member = member?;
        match read_file(member.data(file)?, visit) {
            Ok(()) | Err(Error::UnknownFormat) => {}
            Err(error) => return Err(error.within(String::from_utf8_lossy(member.name()))),
        }
    }
    Ok(())
}

fn bare(bytes: &[u8]) -> Image<'_> {
    Image {
        label: None,
        bytes,
        was_compressed: false,
    }
}

fn read_file(file: &[u8], visit: Visit<'_>) -> Result<(), Error> {
    if bundle::starts_here(file) {
        bundle::read_all(file, visit)
    } else if file.starts_with(kpack::MAGIC) {
        kpack::read(file, visit)
    } else if elf::is_for_gpu(file) {
        visit(bare(file))
    } else if file.starts_with(&object::elf::ELFMAG) {
        read_host(file, visit)
    } else {
        Err(Error::UnknownFormat)
    }
}

fn read_host(file: &[u8], visit: Visit<'_>) -> Result<(), Error> {
    let host = object::File::parse(file)?;
    if host.sections().next().is_none() {
        return read_embedded(file, visit);
    }
    for section in host.sections() {
        let name = section.name()?;
        let bytes = section.data()?;
        let outcome = match name.strip_prefix(bundle::MAGIC).map(bundle::label) {
            // An object file compiled with -fgpu-rdc has a section for each target.
            Some(label @ Some(_)) => visit(Image {
                label,
                ..bare(bytes)
            }),
            Some(None) => Ok(()),
            None if name == ".hip_fatbin" && bytes.is_empty() && section.size() > 0 => {
                return Err(Error::CodeElsewhere);
            }
            None if name == ".hip_fatbin" => bundle::read_all(bytes, visit),
            None if [".rodata", ".data", ".llvm.offloading"]
                .iter()
                .any(|data| name.starts_with(data)) =>
            {
                read_embedded(bytes, visit)
            }
            None => Ok(()),
        };
        outcome.map_err(|error| error.within(format!("section {name}")))?;
    }
    Ok(())
}

/// OpenMP programs, and libraries that load their own kernels, keep code objects among their data.
/// Whatever only resembles one is passed over.
fn read_embedded(data: &[u8], visit: Visit<'_>) -> Result<(), Error> {
    let mut end = 0;
    for start in memmem::find_iter(data, &object::elf::ELFMAG) {
        if let Some(bytes) = (start >= end)
            .then(|| elf::leading(&data[start..]))
            .flatten()
        {
            end = start + bytes.len();
            visit(bare(bytes))
                .map_err(|error| error.within(format!("the code object at byte {start}")))?;
        }
    }
    Ok(())
}
