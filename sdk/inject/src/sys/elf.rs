//! Finds a function among the loaded libraries without `dlsym`.
//!
//! `dlsym` takes the loader's lock, which a constructor may hold while it waits for the calling
//! thread; it may allocate; and it does not see libraries that a plugin opened with `RTLD_LOCAL`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{iter, slice};

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
/// `R_X86_64_64` and `R_X86_64_GLOB_DAT`, which store the address of a symbol.
const ADDRESS_RELOCATIONS: [u32; 2] = [1, 6];
const STB_WEAK: u8 = 2;
const STT_FUNC: u8 = 2;
const VERSION_HIDDEN: u16 = 0x8000;

/// The first definition in a library that was loaded after ours.
pub fn find_next(name: &str) -> Option<usize> {
    let earlier = earlier_objects();
    first(name, |object| {
        object.position >= earlier && !object.is_ours()
    })
}

/// The first definition in the program or a library that was loaded before ours.
pub fn find_earlier(name: &str) -> Option<usize> {
    let earlier = earlier_objects();
    first(name, |object| object.position < earlier)
}

/// The first definition in the program or any library.
pub fn find_first(name: impl AsRef<[u8]>) -> Option<usize> {
    first(name, |_| true)
}

/// The first definition that is not this library's own.
pub fn find_other(name: impl AsRef<[u8]>) -> Option<usize> {
    first(name, |object| !object.is_ours())
}

pub fn find_own(name: &[u8]) -> Option<usize> {
    first(name, |object| object.is_ours())
}

/// The definition in the library that holds `address`.
pub fn find_beside(address: usize, name: impl AsRef<[u8]>) -> Option<usize> {
    first(name, |object| object.holds(address))
}

/// Whether this library was opened after the program had started, and so hides no definition from it.
pub fn was_opened_late() -> bool {
    find_earlier("__libc_start_main").is_some()
}

/// How many were before ours at first. The loader moves ours down its list, though not in its order
/// of search, when a library is opened that needs the one of the C API.
pub fn earlier_objects() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    if COUNT.load(Relaxed) == 0 {
        each_object(&mut |object| {
            if object.is_ours() {
                COUNT.store(object.position, Relaxed);
            }
            object.is_ours()
        });
    }
    COUNT.load(Relaxed)
}

/// Every definition of a function that takes and returns nothing.
pub fn find_all(name: &str) -> Vec<extern "C" fn()> {
    let mut all = Vec::new();
    each_object(&mut |object| {
        // SAFETY: the caller names a function of this type.
        let cast = |address| unsafe { std::mem::transmute::<usize, extern "C" fn()>(address) };
        all.extend(object.find(name.as_bytes()).map(cast));
        false
    });
    all
}

/// Visits the name of each function that the library holding `address` exports.
pub fn each_function_beside(address: usize, mut visit: impl FnMut(&[u8])) {
    each_object(&mut |object| {
        let exports = object.holds(address).then(|| object.exports()).flatten();
        if let Some(exports) = &exports {
            // SAFETY: the object stays mapped for as long as this call.
            unsafe { exports.each_function(&mut visit) };
        }
        exports.is_some()
    });
}

/// Visits the name, the slot and the present value of each weak reference, in the objects from
/// position `first` on. Returns the number of objects.
pub fn each_weak_reference(first: usize, visit: &mut dyn FnMut(&[u8], u64, usize)) -> usize {
    let mut count = 0;
    each_object(&mut |object| {
        count = object.position + 1;
        if let Some(exports) = (count > first).then(|| object.exports()).flatten() {
            // SAFETY: the object stays mapped for as long as this call.
            unsafe { exports.each_weak_reference(visit) };
        }
        false
    });
    count
}

/// The path that this library was loaded by.
pub fn own_path() -> Option<&'static [u8]> {
    path_of(visit as *const c_void as usize)
}

/// The path of the library that holds an address, for as long as it stays loaded.
pub fn path_of(address: usize) -> Option<&'static [u8]> {
    // SAFETY: the structure is plain data, and the loader keeps the name as long as the library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &mut info);
        super::bytes_of(info.dli_fname)
    }
}

fn first(name: impl AsRef<[u8]>, qualifies: impl Fn(&Object<'_>) -> bool) -> Option<usize> {
    let mut found = None;
    each_object(&mut |object| {
        found = qualifies(object)
            .then(|| object.find(name.as_ref()))
            .flatten();
        found.is_some()
    });
    found
}

/// The program or a library, while the loader keeps it mapped.
struct Object<'a> {
    position: usize,
    base: u64,
    segments: &'a [Elf64_Phdr],
}

/// The next position, and what takes each object and says whether that is enough.
type Walk<'a> = (usize, &'a mut dyn FnMut(&Object<'_>) -> bool);

fn each_object(take: &mut dyn FnMut(&Object<'_>) -> bool) {
    let mut walk: Walk<'_> = (0, take);
    // SAFETY: `visit` takes the pointer for what it is, and only during this call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut walk).cast()) };
}

unsafe extern "C" fn visit(info: *mut dl_phdr_info, _: usize, walk: *mut c_void) -> c_int {
    // SAFETY: the loader describes an object that stays mapped until we return.
    let (info, (position, take)) = unsafe { (&*info, &mut *walk.cast::<Walk<'_>>()) };
    let object = Object {
        position: *position,
        base: info.dlpi_addr,
        // SAFETY: as above.
        segments: unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) },
    };
    *position += 1;
    take(&object).into()
}

impl Object<'_> {
    fn start(&self, segment: &Elf64_Phdr) -> u64 {
        self.base.wrapping_add(segment.p_vaddr)
    }

    fn holds(&self, address: usize) -> bool {
        self.segments
            .iter()
            .any(|segment| (address as u64).wrapping_sub(self.start(segment)) < segment.p_memsz)
    }

    fn is_ours(&self) -> bool {
        self.holds(visit as *const () as usize)
    }

    fn exports(&self) -> Option<Exports> {
        let mut segments = self.segments.iter();
        let dynamic = segments.find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
        // SAFETY: this is the dynamic section of a loaded object.
        Some(unsafe { Exports::read(self.base, self.start(dynamic)) })
    }

    fn find(&self, name: &[u8]) -> Option<usize> {
        // SAFETY: the object stays mapped for as long as `self`.
        unsafe { self.exports()?.find(name) }
    }
}

/// The addresses of an object's symbol tables; 0 for one that it lacks.
#[derive(Default)]
struct Exports {
    base: u64,
    symbols: u64,
    strings: u64,
    versions: u64,
    gnu_hash: u64,
    hash: u64,
    relocations: u64,
    /// The positions of those that can name a symbol.
    named_relocations: Range<u64>,
}

impl Exports {
    unsafe fn read(base: u64, dynamic: u64) -> Self {
        let mut exports = Self {
            base,
            ..Self::default()
        };
        for index in 0.. {
            // SAFETY: the section is pairs of words, up to a zero tag.
            let [tag, value] = unsafe { *(dynamic as *const [u64; 2]).add(index) };
            // The loader relocates these entries, except in read-only sections such as the vDSO's.
            let address = if value < base { base + value } else { value };
            match tag {
                0 => break,
                DT_SYMTAB => exports.symbols = address,
                DT_STRTAB => exports.strings = address,
                DT_VERSYM => exports.versions = address,
                DT_GNU_HASH => exports.gnu_hash = address,
                DT_HASH => exports.hash = address,
                DT_RELA => exports.relocations = address,
                DT_RELACOUNT => exports.named_relocations.start = value,
                DT_RELASZ => exports.named_relocations.end = value / size_of::<[u64; 3]>() as u64,
                _ => {}
            }
        }
        exports
    }

    /// The indices of the symbols that can have this hash, or of all symbols.
    unsafe fn candidates(&self, hash: Option<u32>) -> impl Iterator<Item = u32> {
        // SAFETY: the loader has used these tables, so their counts and links are in bounds.
        let word = |table: u64, at: u32| unsafe { *(table as *const u32).add(at as usize) };
        let gnu = move |at| word(self.gnu_hash, at);
        let (unhashed, bucket_count) = match (self.gnu_hash, self.hash) {
            (0, 0) => (0, 0),
            (0, table) => (word(table, 1), 0),
            _ => (0, gnu(0)),
        };
        let buckets = match hash.and_then(|hash| hash.checked_rem(bucket_count)) {
            Some(bucket) => bucket..bucket + 1,
            None => 0..bucket_count,
        };
        let chain = move |bucket: u32| {
            let (first_symbol, buckets) = (gnu(1), 4 + 2 * gnu(2));
            // A symbol's link is its hash, with the low bit set at the end of a chain.
            let link = move |index: u32| gnu(buckets + bucket_count + index - first_symbol);
            let first = Some(gnu(buckets + bucket)).filter(|&index| index >= first_symbol.max(1));
            iter::successors(first, move |&index| {
                (link(index) & 1 == 0).then_some(index + 1)
            })
            .filter(move |&index| hash.is_none_or(|hash| link(index) | 1 == hash | 1))
        };
        (0..unhashed).chain(buckets.flat_map(chain))
    }

    unsafe fn find(&self, name: &[u8]) -> Option<usize> {
        let mix = |hash: u32, &byte| hash.wrapping_mul(33).wrapping_add(u32::from(byte));
        // SAFETY: the caller keeps the object mapped, and each index is from its own tables.
        unsafe {
            self.candidates(Some(name.iter().fold(5381, mix)))
                .filter_map(|index| self.function_at(index))
                .find_map(|(its_name, address)| (its_name == name).then_some(address))
        }
    }

    unsafe fn each_function(&self, visit: &mut impl FnMut(&[u8])) {
        // SAFETY: as above.
        unsafe {
            self.candidates(None)
                .filter_map(|index| self.function_at(index))
                .for_each(|(name, _)| visit(name));
        }
    }

    unsafe fn each_weak_reference(&self, visit: &mut dyn FnMut(&[u8], u64, usize)) {
        for at in self.named_relocations.clone() {
            // SAFETY: the loader applies these same entries, to slots and symbols of the object.
            unsafe {
                let [offset, info, _] = *(self.relocations as *const [u64; 3]).add(at as usize);
                if !ADDRESS_RELOCATIONS.contains(&(info as u32)) {
                    continue;
                }
                let symbol = &*(self.symbols as *const Elf64_Sym).add((info >> 32) as usize);
                if symbol.st_shndx == 0 && symbol.st_info >> 4 == STB_WEAK {
                    let name =
                        CStr::from_ptr((self.strings + u64::from(symbol.st_name)) as *const c_char);
                    let slot = self.base + offset;
                    visit(
                        name.to_bytes(),
                        slot,
                        (slot as *const usize).read_unaligned(),
                    );
                }
            }
        }
    }

    /// The name and address of a symbol, if it is a function that the object defines.
    unsafe fn function_at(&self, index: u32) -> Option<(&[u8], usize)> {
        let index = index as usize;
        // SAFETY: `index` comes from the object's own hash table.
        let (symbol, name, hidden) = unsafe {
            let symbol = &*(self.symbols as *const Elf64_Sym).add(index);
            let name = CStr::from_ptr((self.strings + u64::from(symbol.st_name)) as *const c_char);
            let version = (self.versions != 0).then(|| *(self.versions as *const u16).add(index));
            (symbol, name, version.unwrap_or(0) & VERSION_HIDDEN != 0)
        };
        let defined = symbol.st_shndx != 0 && symbol.st_info & 0xf == STT_FUNC && !hidden;
        defined.then(|| (name.to_bytes(), (self.base + symbol.st_value) as usize))
    }
}
