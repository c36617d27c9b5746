//! API calls: every traced function is a row of [`FUNCTIONS`] and a stub of five instructions.
//!
//! A function that is not traced costs its stub one load and one jump. Any other goes through the
//! one wrapper in [`entry`], which needs to know only how many words of the stack to pass on.

mod call;
mod entry;
mod lookup;
mod quick;
mod table;
mod unknown;
mod unrecorded;
mod watch;
pub mod weak;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use rocprof_abi::table::Table;
use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::definition::{Shape, domain};

pub use entry::Announced;
pub use table::{COUNT, FUNCTIONS};
pub use watch::{add_watcher, forget_watchers};

use self::entry::Arguments;
use crate::process::{self, guarded};
use crate::subscribers::{self, recorder, tools};
use crate::sys::elf;

/// Where each wrapped call goes on to. 0 until it is first called.
static TARGET: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];
/// The same for functions that need no wrapper, which their stubs jump to at once.
static DIRECT: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];
/// The same for functions that are recorded by the quick path, and that no tool watches.
static QUICK_TARGET: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];

/// Words are counted through the six argument registers and on up the stack.
pub struct Function {
    pub name: &'static str,
    pub symbol: &'static str,
    pub stub: unsafe extern "C" fn(),
    pub domain: u64,
    pub slot: Option<(Table, usize)>,
    pub result: Shape,
    pub shapes: &'static [Shape],
    /// The name and type of each recorded parameter, between commas.
    pub declarations: &'static str,
    /// The words that are recorded.
    pub words: &'static [u8],
    /// Which of `words` is the `out` parameter.
    pub output: Option<u8>,
    /// The word that points to a text to record.
    pub text: Option<u8>,
    /// The words of a collective's count and data type, from which its bytes follow.
    pub elements: Option<(u8, u8)>,
    pub stream: StreamSource,
    pub role: Role,
    pub also_for: Tracing,
}

#[derive(Clone, Copy)]
pub enum StreamSource {
    Default,
    PerThread,
    Argument(u8),
    ArgumentOrPerThread(u8),
    /// The word points to a launch configuration.
    Configuration(u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// May dispatch, copy or allocate, and may wait for that.
    Work,
    /// The same, without waiting.
    Enqueue,
    Launch,
    /// A launch of OpenCL, whose runtime leaves the dispatch to a thread of its own.
    LaunchLater,
    CreateStream,
    Mark,
    Push,
    Pop,
    Start,
    Stop,
    Pause,
    Resume,
    NameThread,
}

const GPU_WORK: Tracing = Tracing(Tracing::KERNELS.0 | Tracing::COPIES.0 | Tracing::ALLOCATIONS.0);

impl Function {
    #[inline]
    pub fn is_recorded(&self, tracing: Tracing) -> bool {
        tracing.has(
            self.also_for
                | match self.domain {
                    domain::HIP_RUNTIME => Tracing::HIP_RUNTIME,
                    domain::HIP_COMPILER => Tracing::HIP_COMPILER,
                    domain::HSA_CORE => Tracing::HSA_CORE,
                    domain::HSA_AMD => Tracing::HSA_AMD,
                    domain::HSA_IMAGE => Tracing::HSA_IMAGE,
                    domain::HSA_FINALIZER => Tracing::HSA_FINALIZER,
                    domain::RCCL => Tracing::RCCL,
                    domain::OPENCL => Tracing::OPENCL,
                    domain::ROCDECODE => Tracing::ROCDECODE,
                    domain::ROCJPEG => Tracing::ROCJPEG,
                    domain::OPENMP => Tracing::OMPT,
                    _ => Tracing::MARKERS,
                },
        )
    }

    /// What a call that returned `result` has stored through its `out` parameter.
    #[inline(always)]
    fn output(&self, arguments: Arguments<'_>, result: u64) -> u64 {
        match self.output {
            Some(at) if result as u32 == 0 => arguments.output(self.words[usize::from(at)]),
            _ => 0,
        }
    }

    fn matters_to_recorder(&self) -> bool {
        let tracing = recorder::wanted();
        self.is_recorded(tracing)
            || match self.role {
                Role::Push | Role::Pop => recorder::prepared().has(Tracing::RANGE_LABELS),
                Role::Pause | Role::Resume => recorder::prepared() != Tracing::NOTHING,
                _ => false,
            }
    }
}

/// Whether anybody wants the calls of this function, or the work that they ask for.
pub fn needs_wrapper(row: usize) -> bool {
    let function = &FUNCTIONS[row];
    let asks_for_work = matches!(
        function.role,
        Role::Work | Role::Enqueue | Role::Launch | Role::CreateStream
    );
    function.matters_to_recorder()
        || watch::is_watched(row)
        || (asks_for_work && subscribers::wanted_now().has(GPU_WORK))
}

/// Whether anybody may come to, for a caller that keeps the address which it is given.
fn may_need_wrapper(row: usize) -> bool {
    needs_wrapper(row) || recorder::prepared().has(Tracing::STANDBY)
}

/// What is traced has changed, so each function must find its path again.
pub fn reconsider() {
    process::current()
        .quick
        .iter()
        .for_each(|quick| quick.store(false, Relaxed));
    unrecorded::forget();
    forget_targets();
}

fn row_of_export(symbol: &[u8]) -> Option<usize> {
    let exports = &FUNCTIONS[..table::EXPORTS];
    exports
        .binary_search_by_key(&symbol, |function| function.symbol.as_bytes())
        .ok()
}

/// The library's own definition of a function that we export.
pub fn real_function(symbol: &str) -> Option<usize> {
    target(row_of_export(symbol.as_bytes())?)
}

/// Has the stub of a function in an HSA table lead to `target`.
pub fn set_target(row: usize, target: usize) {
    TARGET[row].store(target, Relaxed);
    QUICK_TARGET[row].store(0, Relaxed);
}

/// The function that an exported stub stands for, if any loaded library has it.
#[inline]
fn target(row: usize) -> Option<usize> {
    match TARGET[row].load(Relaxed) {
        0 => resolve(row),
        target => Some(target),
    }
}

#[cold]
fn resolve(row: usize) -> Option<usize> {
    guarded(tools::start_once);
    // A script may have set the variable since we were loaded.
    guarded(crate::hsa::keep_rings_on_host);
    let symbol = FUNCTIONS[row].symbol;
    // With no launcher, a plugin may have brought us in after another had loaded the runtime.
    let earlier = || {
        process::run()
            .is_none()
            .then(|| elf::find_earlier(symbol))?
    };
    let target = elf::find_next(symbol).or_else(earlier)?;
    guarded(|| unknown::report_once(FUNCTIONS[row].domain, target));
    TARGET[row].store(target, Relaxed);
    if !needs_wrapper(row) {
        DIRECT[row].store(target, SeqCst);
        // An attach may have begun meanwhile.
        if needs_wrapper(row) {
            DIRECT[row].store(0, Relaxed);
        }
    }
    Some(target)
}

/// A library has been closed or a tool has come, so where the exports lead may have changed.
fn forget_targets() {
    for target in [&DIRECT, &TARGET]
        .iter()
        .flat_map(|all| &all[..table::EXPORTS])
    {
        target.store(0, Relaxed);
    }
    forget_quick_targets();
}

/// A forked child has yet to define its functions in a live file of its own.
pub fn forget_quick_targets() {
    // Reading first spares a child that only goes on to `exec` the copying of these pages.
    for target in QUICK_TARGET
        .iter()
        .filter(|target| target.load(Relaxed) != 0)
    {
        target.store(0, Relaxed);
    }
}

/// Markers that are being traced need no library behind them.
fn stands_alone(row: usize) -> bool {
    (domain::MARKER_CONTROL..=domain::MARKER).contains(&FUNCTIONS[row].domain)
        && may_need_wrapper(row)
}
