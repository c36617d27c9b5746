//! OpenMP's regions, through OMPT (OpenMP 5.0, chapter 4). The numbers are those of `omp-tools.h`.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use rocprof_inject::extension::ompt::{Data, Lookup, Tool, set_callbacks};
use rocprof_inject::extension::{is_locked, lock};
use rocprof_protocol::hooks::Request;
use rocprof_protocol::live::definition::domain;

use crate::calls::{CallEnd, Calls};
use crate::connection::ask;
use crate::function::Function;
use crate::local::in_profiler;
use crate::modules;

use crate::thread_calls::with_calls;

const BEGIN: c_int = 1;
const INITIAL_TASK: c_int = 1;
const EXPLICIT_TASK: c_int = 4;
/// Marks the word of an implicit task, which holds its region's number.
const IMPLICIT: u64 = 1 << 63;

// What a thread's open calls are keyed by. An explicit task has the address of its word.
const PARALLEL: u64 = 1;
const WORK: u64 = 2;
const WAIT: u64 = 3;
const MUTEX: u64 = 4;
const MASKED: u64 = 5;

/// What the workers of a recent parallel region need to know of it.
struct Region {
    number: AtomicU64,
    function: AtomicPtr<Function>,
    /// 0 while it lasts.
    end_ns: AtomicU64,
}

static REGIONS: [Region; 4096] = [const {
    Region {
        number: AtomicU64::new(0),
        function: AtomicPtr::new(ptr::null_mut()),
        end_ns: AtomicU64::new(0),
    }
}; 4096];
static LAST_REGION: AtomicU64 = AtomicU64::new(0);

static CONSTRUCTS: Mutex<BTreeMap<(&str, usize), &Function>> = Mutex::new(BTreeMap::new());
/// Another thread held that lock when this process was forked from it.
static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

pub static TOOL: Tool = Tool::new(initialize);

unsafe extern "C" fn initialize(lookup: Lookup, _: c_int, _: Data<'_>) -> c_int {
    let callbacks = [
        (3, on_parallel_begin as *const ()),
        (4, on_parallel_end as _),
        (5, on_task_create as _),
        (6, on_task_schedule as _),
        (7, on_implicit_task as _),
        (16, on_wait as _),
        (20, on_work as _),
        (21, on_masked as _),
        (26, on_mutex_acquire as _),
        (27, on_mutex_acquired as _),
    ];
    // SAFETY: the runtime passes its lookup function, and each callback has the signature of its event.
    unsafe { set_callbacks(lookup, &callbacks) }
}

pub fn after_fork() {
    IS_ABANDONED.fetch_or(is_locked(&CONSTRUCTS), Relaxed);
}

/// The function that stands for a construct at `address`, or for all of its kind with 0.
fn construct(calls: &mut Calls, kind: &'static str, address: usize) -> Option<&'static Function> {
    let key = (kind, address);
    let describe = || {
        let place = (address != 0).then(|| place_of(address as u64)).flatten();
        let name = place.map_or_else(
            || format!("omp {kind}"),
            |place| format!("omp {kind} in {place}"),
        );
        &*Box::leak(Box::new(Function::new(domain::OPENMP, name)))
    };
    calls.constructs.get(&key).copied().or_else(|| {
        in_profiler(|| {
            let function = if IS_ABANDONED.load(Relaxed) {
                describe()
            } else {
                // Describing takes the loader's lock, so ours is not held meanwhile.
                let known = lock(&CONSTRUCTS).get(&key).copied();
                let function = known.unwrap_or_else(describe);
                *lock(&CONSTRUCTS).entry(key).or_insert(function)
            };
            calls.constructs.insert(key, function);
            function
        })
    })
}

fn place_of(return_address: u64) -> Option<String> {
    let module = modules::holding(return_address)?;
    ask(&Request::Place {
        path: module.file(&modules::mappings())?.path.clone().into(),
        address: (return_address - 1).wrapping_sub(module.bias),
    })?
}

fn begin(key: u64, kind: &'static str, address: usize) -> Option<&'static Function> {
    with_calls(|calls| {
        let function = construct(calls, kind, address)?;
        calls.openmp.begin(key, function, &[]);
        Some(function)
    })?
}

fn end(key: u64) {
    with_calls(|calls| calls.openmp.end(key, CallEnd::now(0)));
}

fn begin_or_end(endpoint: c_int, key: u64, kind: &'static str, address: usize) {
    match endpoint {
        BEGIN => drop(begin(key, kind, address)),
        _ => end(key),
    }
}

fn word(data: Data<'_>) -> u64 {
    data.map_or(0, |word| word.load(Relaxed))
}

fn slot_of(number: u64) -> &'static Region {
    &REGIONS[number as usize % REGIONS.len()]
}

fn region(number: u64) -> Option<&'static Region> {
    Some(slot_of(number)).filter(|region| number != 0 && region.number.load(Acquire) == number)
}

/// The runtime reports the end of a worker's last wait and of its implicit task only when the
/// worker is next woken. The end of the region is used for both instead.
fn end_with_region(key: u64, task: Data<'_>) {
    let number = Some(word(task)).filter(|word| word & IMPLICIT != 0);
    let region = number.and_then(|number| region(number & !IMPLICIT));
    with_calls(|calls| {
        let ending = match region.map_or(0, |region| region.end_ns.load(Relaxed)) {
            0 => CallEnd::now(0),
            end_ns => CallEnd { end_ns, result: 0 },
        };
        calls.openmp.end(key, ending);
    });
}

extern "C" fn on_parallel_begin(
    _: Data<'_>,
    _: usize,
    data: Data<'_>,
    _: c_uint,
    _: c_int,
    address: usize,
) {
    if let (Some(function), Some(data)) = (begin(PARALLEL, "parallel", address), data) {
        let number = LAST_REGION.fetch_add(1, Relaxed) + 1;
        let region = slot_of(number);
        region.end_ns.store(0, Relaxed);
        region
            .function
            .store(ptr::from_ref(function).cast_mut(), Relaxed);
        region.number.store(number, Release);
        data.store(number, Relaxed);
    }
}

extern "C" fn on_parallel_end(data: Data<'_>) {
    with_calls(|calls| {
        let ending = CallEnd::now(0);
        calls.openmp.end(PARALLEL, ending);
        if let Some(region) = region(word(data)) {
            region.end_ns.store(ending.end_ns, Relaxed);
        }
    });
}

/// The thread that began the region has it open already; each other one gets it here.
extern "C" fn on_implicit_task(
    endpoint: c_int,
    data: Data<'_>,
    task: Data<'_>,
    _: c_uint,
    index: c_uint,
    flags: c_int,
) {
    if index == 0 || flags & INITIAL_TASK != 0 {
        return;
    }
    if endpoint != BEGIN {
        return end_with_region(PARALLEL, task);
    }
    if let (Some(region), Some(task)) = (region(word(data)), task) {
        task.store(word(data) | IMPLICIT, Relaxed);
        // SAFETY: a region with a number has a function, and those are never freed.
        let function = unsafe { &*region.function.load(Relaxed) };
        with_calls(|calls| calls.openmp.begin(PARALLEL, function, &[]));
    }
}

extern "C" fn on_work(
    kind: c_int,
    endpoint: c_int,
    _: Data<'_>,
    _: Data<'_>,
    _: u64,
    address: usize,
) {
    let kind = match kind {
        1 | 10..=13 => "for",
        2 => "sections",
        3 => "single",
        6 => "distribute",
        7 => "taskloop",
        _ => return,
    };
    begin_or_end(endpoint, WORK, kind, address);
}

extern "C" fn on_masked(endpoint: c_int, _: Data<'_>, _: Data<'_>, address: usize) {
    begin_or_end(endpoint, MASKED, "masked", address);
}

extern "C" fn on_wait(kind: c_int, endpoint: c_int, _: Data<'_>, task: Data<'_>) {
    let kind = match kind {
        5 => "taskwait",
        6 => "taskgroup wait",
        7 => "reduction wait",
        _ => "barrier wait",
    };
    match endpoint {
        BEGIN => drop(begin(WAIT, kind, 0)),
        _ => end_with_region(WAIT, task),
    }
}

/// Locks are left out, as some runtimes report a failed test as the start of a wait.
fn mutex_kind(kind: c_int) -> Option<&'static str> {
    match kind {
        5 => Some("critical wait"),
        7 => Some("ordered wait"),
        _ => None,
    }
}

extern "C" fn on_mutex_acquire(kind: c_int, _: c_uint, _: c_uint, _: u64, address: usize) {
    mutex_kind(kind).and_then(|kind| begin(MUTEX, kind, address));
}

extern "C" fn on_mutex_acquired(kind: c_int) {
    if mutex_kind(kind).is_some() {
        end(MUTEX);
    }
}

extern "C" fn on_task_create(
    _: Data<'_>,
    _: usize,
    task: Data<'_>,
    flags: c_int,
    _: c_int,
    address: usize,
) {
    if let Some(task) = task.filter(|_| flags & EXPLICIT_TASK != 0) {
        let function = with_calls(|calls| construct(calls, "task", address)).flatten();
        task.store(
            function.map_or(0, |function| ptr::from_ref(function) as u64),
            Relaxed,
        );
    }
}

extern "C" fn on_task_schedule(prior: Data<'_>, status: c_int, next: Data<'_>) {
    let (is_over, is_set_aside) = (matches!(status, 1 | 3 | 4), matches!(status, 2 | 7));
    let key = |task: Data<'_>| task.map_or(0, |word| ptr::from_ref(word) as u64);
    let function = Some(word(next)).filter(|word| word & IMPLICIT == 0);
    // SAFETY: the word of any other task is 0 or a function, and those are never freed.
    let function = function.and_then(|word| unsafe { (word as *const Function).as_ref() });
    with_calls(|calls| match function {
        Some(function) if is_set_aside && !calls.openmp.holds(key(next)) => {
            calls.openmp.begin(key(next), function, &[]);
        }
        _ if is_over || is_set_aside => calls.openmp.end(key(prior), CallEnd::now(0)),
        _ => {}
    });
}
