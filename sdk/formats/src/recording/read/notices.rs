//! Puts into words what a process counted and what reading it revealed.

use rocprof_events::Notice;
use rocprof_protocol::live::definition::kind;
use rocprof_protocol::live::layout::{Tally, header};

use super::chunks::Chunks;
use super::index::{Index, number, text};

const TALLIES: [(Tally, &str, &str); 16] = [
    (
        Tally::RecordsDropped,
        "records_dropped",
        "records were dropped for want of disk space; set ROCPROF_TMPDIR to a local folder with room",
    ),
    (
        Tally::UnseenDoorbells,
        "unseen_submissions",
        "submissions of GPU work were not seen: this runtime made or filled their queue in a way that we do not know",
    ),
    (
        Tally::UntimedDispatches,
        "untimed_dispatches",
        "dispatches are missing because the runtime gave no times for them",
    ),
    (
        Tally::UnseenCopies,
        "unseen_copies",
        "copies are missing because they were submitted in a way that we do not know, or the runtime gave no times for them",
    ),
    (
        Tally::NullMarkerText,
        "null_marker_text",
        "ROCTx calls passed a null text, recorded as empty",
    ),
    (
        Tally::UnmatchedPop,
        "unmatched_pops",
        "ROCTx pops had no pushed range to end",
    ),
    (
        Tally::TruncatedText,
        "truncated_texts",
        "marker texts were cut to 8,192 bytes",
    ),
    (
        Tally::InternalErrors,
        "internal_errors",
        "faults in the profiler may have cost records; please report this",
    ),
    (
        Tally::ScratchUnsupported,
        "scratch_unsupported",
        "start of the runtime had no scratch-memory trace, which needs ROCm 6.1 or later",
    ),
    (
        Tally::RangesTooDeep,
        "ranges_too_deep",
        "ROCTx ranges were nested more than 65,536 deep and not recorded",
    ),
    (
        Tally::RecordsInterrupted,
        "records_interrupted",
        "records are missing because a signal handler made traced calls while another was being written",
    ),
    (
        Tally::TooManyCallSites,
        "too_many_call_sites",
        "calls are missing because hooked functions were called from too many places; choose fewer",
    ),
    (
        Tally::SkewedTimes,
        "skewed_times",
        "dispatches or copies were moved to lie between their submission and their completion, as the GPU's clock and the host's disagree; their durations are as measured",
    ),
    (
        Tally::LostSamples,
        "lost_pc_samples",
        "PC samples were lost because the GPU took them faster than they could be fetched; lengthen --pc-sampling-interval",
    ),
    (
        Tally::UnkeptCode,
        "unkept_code",
        "kernels cannot be disassembled: the program had given up their code object before they first ran, or ROCPROF_TMPDIR had no room for it",
    ),
    (
        Tally::LostDriverEvents,
        "lost_driver_events",
        "events of the driver are missing because it dropped them, or wrote them in a way that we do not know",
    ),
];

/// What decoding a process's events comes across.
#[derive(Default)]
pub struct Irregular {
    pub unreadable: u64,
    pub unfinished: u64,
    pub unmatched_stops: u64,
    pub invalid_samples: u64,
}

pub fn notice((count, name, meaning): (u64, &str, &str)) -> Option<Notice> {
    (count > 0).then(|| Notice {
        name: name.to_owned(),
        count,
        meaning: meaning.to_owned(),
    })
}

pub fn of_recording(chunks: &Chunks, index: &Index) -> Vec<Notice> {
    let field = |at: usize| chunks.header[at];
    // A process killed between writing records and counting them has more than it counted.
    let missing =
        |submitted, collected, read| field(submitted).saturating_sub(field(collected).max(read));
    let damage = format!(
        "parts of the recording could not be read (the first: {})",
        chunks.damage.first
    );
    let counts = [
        (
            missing(
                header::DISPATCHES_SUBMITTED,
                header::DISPATCHES_COLLECTED,
                index.dispatches,
            ),
            "unfinished_dispatches",
            "dispatches had not been seen to finish when the recording ended, so no times are known",
        ),
        (
            missing(
                header::COPIES_SUBMITTED,
                header::COPIES_COLLECTED,
                index.copies,
            ),
            "unfinished_copies",
            "copies had not been seen to finish when the recording ended, so no times are known",
        ),
        (chunks.damage.count, "damaged_chunks", &damage),
    ];
    let tallies = TALLIES.map(|(tally, name, meaning)| (field(tally.word()), name, meaning));
    let defined = index.definitions_of(kind::NOTICE);
    let defined = defined.filter_map(|it| notice((number(it, 0), &text(it, 0), &text(it, 1))));
    let counted = tallies.into_iter().chain(counts).filter_map(notice);
    counted.chain(defined).collect()
}

pub fn of_events(irregular: &Irregular) -> impl Iterator<Item = Notice> {
    let counts = [
        (
            irregular.unreadable,
            "unreadable_records",
            "records are left out because they, or the definitions they need, are damaged or lost",
        ),
        (
            irregular.unfinished,
            "unfinished_calls",
            "calls or ranges were still in progress at the end of the trace, and so cut off there",
        ),
        (
            irregular.unmatched_stops,
            "unmatched_stops",
            "ROCTx stops named a range that was not open in the trace",
        ),
        (
            irregular.invalid_samples,
            "invalid_pc_samples",
            "PC samples are left out because the GPU marked them as invalid",
        ),
    ];
    counts.into_iter().filter_map(notice)
}
