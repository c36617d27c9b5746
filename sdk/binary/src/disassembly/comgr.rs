//! The disassembler of AMD's code object manager, `amd_comgr.h`.
#![allow(unsafe_code)]

use std::env;
use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};

use libloading::Library;
use rocprof_events::Instruction;

use super::Error;

const VARIABLE: &str = "ROCPROF_COMGR_LIBRARY";
const NAMES: [&str; 3] = ["libamd_comgr.so.3", "libamd_comgr.so", "libamd_comgr.so.2"];

type Read = unsafe extern "C" fn(u64, *mut u8, u64, &mut Cursor<'_>) -> u64;
type Print = unsafe extern "C" fn(*const c_char, &mut Cursor<'_>);
type Annotate = extern "C" fn(u64, &mut Cursor<'_>);

pub struct Disassembler {
    pub path: String,
    create: unsafe extern "C" fn(*const c_char, Read, Print, Annotate, &mut u64) -> u32,
    disassemble: unsafe extern "C" fn(u64, u64, &mut Cursor<'_>, &mut u64) -> u32,
    destroy: unsafe extern "C" fn(u64) -> u32,
}

/// For one target.
pub(super) struct Decoder<'a> {
    library: &'a Disassembler,
    handle: u64,
}

struct Cursor<'a> {
    code: &'a [u8],
    start: u64,
    text: String,
}

impl Disassembler {
    /// Looks first in `folder`, that of a program's own ROCm, and then where ROCm is installed.
    pub fn find(folder: Option<&Path>) -> Result<Self, Error> {
        if let Some(path) = env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
            return Self::load(Path::new(&path));
        }
        let rocm = env::var_os("ROCM_PATH").map(|root| Path::new(&root).join("lib"));
        // With the empty folder, the dynamic loader searches.
        let folders = [
            folder.map(Path::to_owned),
            rocm,
            Some(PathBuf::new()),
            Some("/opt/rocm/lib".into()),
        ];
        let mut paths = folders
            .iter()
            .flatten()
            .flat_map(|folder| NAMES.map(|name| folder.join(name)));
        paths
            .find_map(|path| Self::load(&path).ok())
            .ok_or(Error::NotFound)
    }

    fn load(file: &Path) -> Result<Self, Error> {
        let path = file.display().to_string();
        // SAFETY: these are the functions' types. The library is never unloaded, as LLVM cannot be.
        let load = || unsafe {
            let library = std::mem::ManuallyDrop::new(Library::new(file)?);
            Ok(Self {
                path: path.clone(),
                create: *library.get("amd_comgr_create_disassembly_info")?,
                disassemble: *library.get("amd_comgr_disassemble_instruction")?,
                destroy: *library.get("amd_comgr_destroy_disassembly_info")?,
            })
        };
        load().map_err(|cause: libloading::Error| Error::Unusable {
            cause: std::error::Error::source(&cause)
                .unwrap_or(&cause)
                .to_string(),
            path: path.clone(),
        })
    }

    pub(super) fn decoder(&self, target: &str) -> Result<Decoder<'_>, Error> {
        let (name, mut handle) = (
            CString::new(format!("amdgcn-amd-amdhsa--{target}")).unwrap_or_default(),
            0,
        );
        // SAFETY: the name is a C string, and the callbacks have the types that comgr asks for.
        match unsafe { (self.create)(name.as_ptr(), read, print, annotate, &mut handle) } {
            0 => Ok(Decoder {
                library: self,
                handle,
            }),
            _ => Err(Error::UnknownTarget {
                path: self.path.clone(),
                target: target.to_owned(),
            }),
        }
    }
}

impl Decoder<'_> {
    /// A word that is no instruction is given as a number.
    pub fn decode(&self, code: &[u8], start: u64) -> Vec<Instruction> {
        let (mut cursor, mut instructions, mut offset) = (
            Cursor {
                code,
                start,
                text: String::new(),
            },
            Vec::new(),
            0,
        );
        while let Some(&word) = code.get(offset..).and_then(<[u8]>::first_chunk) {
            let (address, mut length) = (start + offset as u64, 0);
            // SAFETY: the handle is live, and comgr passes the cursor only to our callbacks.
            let status = unsafe {
                (self.library.disassemble)(self.handle, address, &mut cursor, &mut length)
            };
            let (text, length) = match (status, length) {
                (0, 1..) => (std::mem::take(&mut cursor.text), length as usize),
                _ => (
                    format!(".long {:#010x}", u32::from_le_bytes(word)),
                    word.len(),
                ),
            };
            instructions.push(Instruction {
                address,
                text,
                ..Instruction::default()
            });
            offset += length;
        }
        instructions
    }
}

impl Drop for Decoder<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is live until now.
        unsafe { (self.library.destroy)(self.handle) };
    }
}

unsafe extern "C" fn read(from: u64, to: *mut u8, most: u64, cursor: &mut Cursor<'_>) -> u64 {
    let rest = cursor
        .code
        .get(from.wrapping_sub(cursor.start) as usize..)
        .unwrap_or_default();
    let count = rest.len().min(most as usize);
    // SAFETY: comgr has room for `most` bytes.
    unsafe { to.copy_from(rest.as_ptr(), count) };
    count as u64
}

unsafe extern "C" fn print(text: *const c_char, cursor: &mut Cursor<'_>) {
    // SAFETY: comgr passes a C string.
    cursor.text = unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .trim()
        .to_owned();
}

extern "C" fn annotate(_: u64, _: &mut Cursor<'_>) {}
