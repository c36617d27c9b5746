//! From a module's file to the plan for it.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind, elf};
use regex::Regex;
use rocprof_hook_protocol::{Action, JUMP_BYTES, Patch, Plan};
use rocprof_live::definition::domain;
use rocprof_symbols::{Binary, Place, Symbol};
use rocprof_text::demangle_host;

use crate::engine::{Engine, Hazard, Image};
use crate::runtimes::Exports;
use crate::selection::{any_matches, function_names};
use crate::{Candidates, Filter, Selection};

/// The files of these start so.
const OWN_LIBRARIES: &str = "librocprof_hooks librocprof_inject";
const SYSTEM_LIBRARIES: &str = "ld-linux ld-2. libc.so libc-2. libdl. libdl-2. libpthread librt. librt-2. \
    libgcc_s libunwind. libasan libtsan liblsan libubsan libclang_rt";
/// What our library calls while it holds a lock of its own, and programs sometimes define.
const USED_BY_HOOKS: &str = "bcmp clock_gettime close flock ftruncate madvise memcmp memcpy memmove \
    memset mmap mmap64 mprotect mremap munmap open open64 posix_fallocate pthread_mutex_lock \
    pthread_mutex_unlock pthread_sigmask read rename sigaltstack statx strlen syscall write";
/// The helpers of compilers that are jumped to, or that work on their caller's frame.
const NOT_CALLED: &str = "__fentry__ __llvm_retpoline __morestack __rust_probestack __x86_indirect_thunk \
    __x86_return_thunk __xray_ _mcount";
const STACK_POINTER: u16 = 7;

#[derive(Default)]
pub struct Wishes {
    pub functions: Selection,
    pub mpi: bool,
    pub openmp: bool,
    pub python: Option<Filter>,
    /// The functions whose calls count as progress in causal experiments.
    pub progress: Vec<Regex>,
    pub candidates: Option<Candidates>,
}

/// What became of the functions that were chosen in one module.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    pub path: PathBuf,
    pub functions: Vec<Listed>,
    /// Why nothing could be chosen in it.
    pub failure: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Listed {
    pub address: u64,
    pub name: String,
    /// Chosen by the user's patterns, rather than as part of a runtime.
    pub is_selected: bool,
    pub skipped_because: Option<String>,
}

pub struct Planner {
    pub wishes: Wishes,
    pub engine: Box<dyn Engine>,
}

struct Choice<'a> {
    symbol: &'a Symbol,
    name: String,
    action: Action,
    is_selected: bool,
}

struct Module<'a> {
    binary: &'a Binary,
    /// By address.
    sections: Vec<(u64, &'a [u8], SectionKind)>,
    resolvers: HashSet<u64>,
    entry: u64,
    hazard: Option<Hazard>,
}

fn starts_with_one(name: &str, starts: &str) -> bool {
    starts.split(' ').any(|start| name.starts_with(start))
}

fn span(symbol: &Symbol) -> Range<u64> {
    symbol.address..symbol.address.saturating_add(symbol.size)
}

impl Planner {
    pub fn plan(&self, path: &Path, is_program: bool) -> (Plan, Listing) {
        let mut listing = Listing {
            path: path.to_owned(),
            ..Listing::default()
        };
        let plan = self
            .plan_into(&mut listing, is_program)
            .unwrap_or_else(|cause| {
                listing.failure = Some(cause.to_string());
                Plan::default()
            });
        (plan, listing)
    }

    fn plan_into(&self, listing: &mut Listing, is_program: bool) -> anyhow::Result<Plan> {
        let file_name = listing
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let is_system = starts_with_one(&file_name, SYSTEM_LIBRARIES);
        if starts_with_one(&file_name, OWN_LIBRARIES) {
            return Ok(Plan::default());
        }
        let binary = Binary::open(&listing.path)?;
        let module = Module::read(&binary, is_system)?;
        let mut choices = self.choose_from_runtimes(&binary, listing);
        self.choose_selected(&binary, is_program, &mut choices);
        let patches = self.patches(&module, choices, listing);
        let candidates = self.wishes.candidates.as_ref();
        Ok(Plan {
            patches,
            stretches: candidates.map_or_else(Vec::new, |it| it.stretches(&binary, is_program)),
        })
    }

    fn choose_from_runtimes<'a>(
        &self,
        binary: &'a Binary,
        listing: &mut Listing,
    ) -> BTreeMap<u64, Choice<'a>> {
        let wishes = &self.wishes;
        let records = wishes.mpi || wishes.openmp || !wishes.functions.is_empty();
        if !records && wishes.python.is_none() {
            return BTreeMap::new();
        }
        let (exports, mut found) = (Exports::new(binary.functions()), Vec::new());
        found.extend(exports.mpi().filter(|_| wishes.mpi));
        found.extend(exports.gomp().filter(|_| wishes.openmp));
        found.extend(exports.catch().filter(|_| !wishes.functions.is_empty()));
        match exports.python().filter(|_| wishes.python.is_some()) {
            Some(Ok(evaluation)) => found.push(evaluation),
            Some(Err(symbol)) => listing.functions.push(Listed {
                address: symbol.address,
                name: symbol.name.clone(),
                is_selected: false,
                skipped_because: Some("Python's functions are recorded only from 3.9 on".into()),
            }),
            None => {}
        }
        // Of two names for one function, the same one wins in every run.
        found.sort_by_key(|(symbol, _)| &symbol.name);
        let choices = found.into_iter().map(|(symbol, action)| Choice {
            symbol,
            name: symbol.name.clone(),
            action,
            is_selected: false,
        });
        choices.map(|it| (it.symbol.address, it)).collect()
    }

    fn choose_selected<'a>(
        &self,
        binary: &'a Binary,
        is_program: bool,
        choices: &mut BTreeMap<u64, Choice<'a>>,
    ) {
        let (selection, progress) = (&self.wishes.functions, &self.wishes.progress);
        let size = selection.size_in(binary.path(), is_program);
        let is_searched = selection.takes_by_name() || size.is_some() || !progress.is_empty();
        if !is_searched || !selection.modules.admits_file(binary.path()) {
            return;
        }
        for symbol in binary.functions() {
            // The rarely run part of a function is timed with the rest of it.
            if choices.contains_key(&symbol.address) || symbol.name.contains(".cold") {
                continue;
            }
            let is_large = || {
                size.zip(binary.code(span(symbol)))
                    .is_some_and(|(least, code)| {
                        symbol.size >= least.bytes.max(1)
                            && self.engine.count_instructions(code) >= least.instructions
                    })
            };
            let name = demangle_host(&symbol.name);
            let action = if any_matches(progress, &function_names(&name)) {
                Action::Progress
            } else if selection.takes(&name, is_large) {
                Action::Record {
                    domain: domain::USER_FUNCTION,
                    name: name.clone(),
                    parameters: Vec::new(),
                }
            } else {
                continue;
            };
            let choice = Choice {
                symbol,
                name,
                action,
                is_selected: true,
            };
            choices.insert(symbol.address, choice);
        }
    }

    fn patches(
        &self,
        module: &Module<'_>,
        choices: BTreeMap<u64, Choice<'_>>,
        listing: &mut Listing,
    ) -> Vec<Patch> {
        let checked: Vec<_> = choices
            .into_values()
            .map(|it| (module.hazard_of(it.symbol), it))
            .collect();
        let sound = || {
            checked
                .iter()
                .filter(|(hazard, _)| hazard.is_none())
                .map(|(_, it)| it)
        };
        let functions: Vec<_> = sound().map(|it| span(it.symbol)).collect();
        // The entry points of runtimes are compiled code, which nothing else jumps into.
        let surroundings = match sound().any(|it| it.is_selected) {
            true => module.all_code(),
            false => functions.clone(),
        };
        let mut detours = self
            .engine
            .detours(module, &functions, &surroundings)
            .into_iter();
        let mut patches = Vec::new();
        for (hazard, choice) in checked {
            let Some(detour) = hazard.map(Err).or_else(|| detours.next()) else {
                break;
            };
            listing.functions.push(Listed {
                address: choice.symbol.address,
                name: choice.name,
                is_selected: choice.is_selected,
                skipped_because: detour.as_ref().err().map(Hazard::to_string),
            });
            patches.extend(detour.ok().map(|detour| Patch {
                address: choice.symbol.address,
                detour,
                action: choice.action,
            }));
        }
        patches
    }
}

impl<'a> Module<'a> {
    fn read(binary: &'a Binary, is_system: bool) -> anyhow::Result<Self> {
        let file = ElfFile64::<LittleEndian>::parse(binary.bytes())?;
        anyhow::ensure!(
            file.architecture() == object::Architecture::X86_64,
            "it is not for x86-64"
        );
        let loaded = file.sections().filter(|it| it.address() != 0);
        let loaded = loaded.filter_map(|it| Some((it.address(), it.data().ok()?, it.kind())));
        let mut sections: Vec<_> = loaded.filter(|(_, data, _)| !data.is_empty()).collect();
        sections.sort_by_key(|&(address, ..)| address);
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let resolvers = symbols.filter(|it| it.elf_symbol().st_type() == elf::STT_GNU_IFUNC);
        let is_go = [".gopclntab", ".go.buildinfo"]
            .iter()
            .any(|name| file.section_by_name(name).is_some());
        Ok(Self {
            binary,
            sections,
            resolvers: resolvers.map(|it| it.address()).collect(),
            entry: file.entry(),
            hazard: is_system
                .then_some(Hazard::SystemLibrary)
                .or(is_go.then_some(Hazard::Go)),
        })
    }

    /// What can be told without reading its instructions.
    fn hazard_of(&self, symbol: &Symbol) -> Option<Hazard> {
        let all = self.binary.functions();
        let next = all.get(all.partition_point(|it| it.address <= symbol.address));
        let room = next.map_or(u64::MAX, |next| next.address - symbol.address);
        let has_return_address_on_top = self.binary.rule_at(symbol.address).is_none_or(|rule| {
            rule.stack_pointer == Place::Sum(STACK_POINTER, 8)
                && rule.return_address == Some(Place::Saved(-8))
        });
        let is_called = has_return_address_on_top
            && !(symbol.address == self.entry && symbol.name == "_start")
            && !starts_with_one(&symbol.name, NOT_CALLED);
        let hazards = [
            (self.resolvers.contains(&symbol.address), Hazard::Resolver),
            (symbol.size == 0, Hazard::UnknownSize),
            (!is_called, Hazard::NotCalled),
            (
                USED_BY_HOOKS.split(' ').any(|name| name == symbol.name),
                Hazard::UsedByHooks,
            ),
            (
                room < symbol.size.min(JUMP_BYTES as u64),
                Hazard::SecondEntry,
            ),
            (room < JUMP_BYTES as u64, Hazard::TooShort),
        ];
        let found = hazards.into_iter().find(|(applies, _)| *applies);
        self.hazard.or(found.map(|(_, hazard)| hazard))
    }

    /// Cut at each function, so that data among the code misleads the decoder only that far.
    fn all_code(&self) -> Vec<Range<u64>> {
        let mut pieces = Vec::new();
        for &(start, data, _) in self
            .sections
            .iter()
            .filter(|(.., kind)| *kind == SectionKind::Text)
        {
            let section = start..start.saturating_add(data.len() as u64);
            let starts = self.binary.functions().iter().map(|it| it.address);
            let mut from = start;
            for cut in starts
                .filter(|it| section.contains(it))
                .chain([section.end])
            {
                pieces.push(std::mem::replace(&mut from, cut)..cut);
            }
        }
        pieces
    }
}

impl Image for Module<'_> {
    fn bytes_from(&self, address: u64) -> &[u8] {
        let before = &self.sections[..self.sections.partition_point(|it| it.0 <= address)];
        let found = before
            .last()
            .and_then(|(start, data, _)| data.get((address - start) as usize..));
        found.unwrap_or_default()
    }
}
