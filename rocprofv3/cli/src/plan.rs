//! From options to what the launcher is to do.

use anyhow::{Result, anyhow};
use rocprof_formats::Format;
use rocprof_launcher::{FlightRecorder, Plan, Tracing};

use crate::messages::note;
use rocprof_protocol::request::{KernelNames, Selection};

use crate::options::{Iterations, Options, Usage, is_on};
use crate::output;

/// What is traced. A narrower switch overrides the wider ones that hold it.
pub fn tracing(options: &Options) -> Tracing {
    let o = options;
    let (asked, keeps_latest) = (
        asked_for(o, None),
        o.flight_recorder.is_some() && o.pmc.is_empty(),
    );
    // A flight recorder with no other option keeps what says most of a hang, and costs least.
    if asked == Tracing::NOTHING && keeps_latest {
        asked_for(o, Some(true))
    } else {
        asked
    }
}

fn asked_for(o: &Options, by_default: Option<bool>) -> Tracing {
    let runtime = (o.runtime_trace.or(o.sys_trace)).or(o.torch_trace.filter(|&on| on));
    let (hsa, kokkos) = (o.hsa_trace.or(o.sys_trace), o.kokkos_trace.filter(|&on| on));
    let choices = [
        (
            Tracing::KERNELS,
            o.kernel_trace
                .or(needs_kernels(o).then_some(true))
                .or(runtime)
                .or(by_default),
        ),
        (Tracing::HIP_EVENTS, o.hip_event_trace),
        (Tracing::HIP_GRAPHS, o.hip_graph_trace),
        (
            Tracing::COPIES,
            o.memory_copy_trace.or(runtime).or(by_default),
        ),
        (Tracing::ALLOCATIONS, o.memory_allocation_trace.or(runtime)),
        (Tracing::SCRATCH, o.scratch_memory_trace.or(runtime)),
        (Tracing::RCCL, o.rccl_trace.or(runtime)),
        (Tracing::OPENCL, o.opencl_trace.or(runtime)),
        (Tracing::ROCDECODE, o.rocdecode_trace.or(runtime)),
        (Tracing::ROCJPEG, o.rocjpeg_trace.or(runtime)),
        (Tracing::OMPT, o.ompt_trace),
        (
            Tracing::KFD_MIGRATIONS,
            o.kfd_page_migration_trace.or(o.kfd_trace),
        ),
        (
            Tracing::KFD_MAPPINGS,
            o.kfd_page_mapping_trace.or(o.kfd_trace),
        ),
        (Tracing::KFD_QUEUES, o.kfd_queue_trace.or(o.kfd_trace)),
        (
            Tracing::KFD_DROPPED,
            o.kfd_dropped_events_trace.or(o.kfd_trace),
        ),
        (
            Tracing::MARKERS,
            o.marker_trace.or(kokkos).or(runtime).or(by_default),
        ),
        (
            Tracing::HIP_RUNTIME,
            o.hip_runtime_trace.or(o.hip_trace).or(runtime),
        ),
        (
            Tracing::HIP_COMPILER,
            o.hip_compiler_trace.or(o.hip_trace).or(o.sys_trace),
        ),
        (Tracing::HSA_CORE, o.hsa_core_trace.or(hsa)),
        (Tracing::HSA_AMD, o.hsa_amd_trace.or(hsa)),
        (Tracing::HSA_IMAGE, o.hsa_image_trace.or(hsa)),
        (Tracing::HSA_FINALIZER, o.hsa_finalizer_trace.or(hsa)),
    ];
    let chosen = choices.into_iter().filter(|&(_, switch)| is_on(switch));
    chosen.fold(Tracing::NOTHING, |all, (one, _)| all | one)
}

fn needs_kernels(options: &Options) -> bool {
    is_on(options.hip_event_trace) || is_on(options.hip_graph_trace) || samples(options)
}

pub fn samples(options: &Options) -> bool {
    options.pc_sampling.unwrap_or(options.sampling.is_made())
}

pub fn kernel_names(options: &Options) -> KernelNames {
    match (
        is_on(options.truncate_kernels),
        is_on(options.mangled_kernels),
    ) {
        (true, _) => KernelNames::Truncated,
        (_, true) => KernelNames::Mangled,
        _ => KernelNames::Demangled,
    }
}

/// The dispatches to count or, if nothing is counted, to keep in the kernel trace.
pub fn selection(options: &Options) -> Selection {
    let ranges = |lists: &[Iterations]| {
        lists
            .iter()
            .flat_map(|Iterations(ranges)| ranges.clone())
            .collect()
    };
    Selection {
        include: options
            .kernel_include_regex
            .as_ref()
            .map(ToString::to_string),
        exclude: options
            .kernel_exclude_regex
            .as_ref()
            .map(ToString::to_string),
        names: options.kernel_names.clone(),
        iterations: ranges(&options.kernel_iteration_range),
        dispatches: ranges(&options.pmc_dispatch_range),
        kernel_names: kernel_names(options),
    }
}

pub fn has_tools(options: &Options) -> bool {
    !options.tool.is_empty() || is_on(options.serve_tools)
}

/// Whether nothing is to be recorded, so that only tools can be the purpose of the run.
pub fn records_nothing(options: &Options) -> bool {
    tracing(options) == Tracing::NOTHING && options.pmc.is_empty()
}

/// Checks the options against one another, before anything is launched.
pub fn check(options: &Options) -> Result<()> {
    let tracing = tracing(options);
    let (filters_kernels, counts) = (
        !selection(options).keeps_everything(),
        !options.pmc.is_empty(),
    );
    let shapes_counting = is_on(options.multiplex)
        || is_on(options.pmc_per_instance)
        || !options.pmc_gpus.is_empty()
        || !options.pmc_dispatch_range.is_empty();
    let has_kernels = counts || tracing.has(Tracing::KERNELS);
    let prints_summary = output::summary_options(options).is_some();
    let shapes_trace = prints_summary
        || is_on(options.stats)
        || is_on(options.selected_regions)
        || !options.collection_period.is_empty();
    let mistakes = [
        (
            needs_kernels(options) && !tracing.has(Tracing::KERNELS),
            "--hip-event-trace, --hip-graph-trace and --pc-sampling need --kernel-trace",
        ),
        (
            samples(options) && counts,
            "--pc-sampling cannot be had with --pmc, which makes every kernel wait for its turn; give each a run of its own",
        ),
        (
            samples(options) && options.keep_code == Some(false),
            "--pc-sampling needs the code that --keep-code=no leaves out",
        ),
        (
            is_on(options.hip_event_trace) && counts,
            "--hip-event-trace cannot be had with --pmc, which makes every kernel wait for its turn",
        ),
        (
            options.flight_recorder.is_some() && (counts || samples(options)),
            "--flight-recorder keeps traces, and cannot be had with --pmc or --pc-sampling",
        ),
        (
            records_nothing(options) && !has_tools(options) && !options.standby,
            "nothing to trace: give --kernel-trace, --runtime-trace, --pmc or another option of --help",
        ),
        (
            records_nothing(options) && shapes_trace,
            "--stats, --summary, --collection-period and --selected-regions are for a trace, and do not apply to tools",
        ),
        (
            shapes_counting && !counts,
            "--multiplex and the --pmc-... options need --pmc",
        ),
        (
            options.pmc_group_interval.is_some() && !is_on(options.multiplex),
            "--pmc-group-interval needs --multiplex",
        ),
        (
            filters_kernels && !has_kernels,
            "kernel filters need --kernel-trace or --pmc",
        ),
        (
            is_on(options.kernel_rename) && !has_kernels,
            "--kernel-rename needs --kernel-trace or --pmc",
        ),
        (
            options.summary_output_file.is_some() && !prints_summary,
            "--summary-output-file needs --summary, --summary-per-domain or --summary-groups",
        ),
        (
            options.arch.is_some(),
            "--arch is for listing counters; a run uses the GPUs present",
        ),
        (
            !options.extra_counters.is_empty() && !counts,
            "--extra-counters needs --pmc or --list-avail",
        ),
        (
            options.perfetto_backend.as_deref() == Some("system"),
            "--perfetto-backend system is not supported: the trace is written to a file",
        ),
    ];
    if let Some((_, mistake)) = mistakes.iter().find(|(made, _)| *made) {
        return Err(Usage((*mistake).to_owned()).into());
    }
    if let Some(summary) = output::summary_options(options) {
        summary.check().map_err(|cause| Usage(cause.to_string()))?;
    }
    options
        .output_format
        .iter()
        .try_for_each(|format| format.check_available())
        .map_err(|cause| anyhow!(cause))?;
    note_needless(options);
    Ok(())
}

fn note_needless(o: &Options) {
    let sizes_buffer = o
        .perfetto_buffer_size
        .or(o.perfetto_shmem_size_hint)
        .is_some();
    let notes = [
        (
            sizes_buffer || o.perfetto_buffer_fill_policy.is_some() || o.perfetto_backend.is_some(),
            "the --perfetto options are not needed: the trace is streamed, and there is no buffer to fill",
        ),
        (
            o.attach_sync_output.is_some(),
            "--attach-sync-output is not needed: the files are whole when this command returns",
        ),
        (
            o.disable_signal_handlers.is_some(),
            "--disable-signal-handlers is not needed: no handler is ever installed in the program",
        ),
        (
            o.sdk_version.is_some()
                || o.sdk_soversion.is_some()
                || (o.rocm_root.is_some() && o.pmc.is_empty()),
            "--rocm-root, --sdk-version and --sdk-soversion are not needed: the ROCm that the program loads is traced",
        ),
        (
            is_on(o.stats) && !o.output_format.contains(&Format::Csv),
            "--stats writes CSV files, so it needs -f csv; JSON and rocpd always hold totals",
        ),
    ];
    notes
        .iter()
        .filter(|(applies, _)| *applies)
        .for_each(|(_, text)| note(text));
}

/// The plan, but for its command and where it records.
pub fn launch_plan(options: &Options) -> Plan {
    let mut tracing = tracing(options);
    if is_on(options.kernel_rename.or(options.kokkos_trace))
        && (tracing.has(Tracing::KERNELS) || !options.pmc.is_empty())
    {
        tracing = tracing | Tracing::RANGE_LABELS;
    }
    if tracing.has(Tracing::KERNELS) && options.keep_code != Some(false) {
        tracing = tracing | Tracing::CODE;
    }
    if is_on(options.selected_regions) {
        tracing = tracing | Tracing::START_PAUSED;
    }
    let periods = options.collection_period.iter();
    Plan {
        tracing,
        preload: options.preload.clone(),
        flight_recorder: options.flight_recorder.map(|limits| FlightRecorder {
            bytes: limits.bytes,
            length: limits.length,
            hang_timeout: options.hang_timeout,
        }),
        kokkos: is_on(options.kokkos_trace),
        torch: is_on(options.torch_trace),
        periods: periods
            .map(|triplet| triplet.period(options.collection_period_unit))
            .collect(),
        ..Plan::default()
    }
}
