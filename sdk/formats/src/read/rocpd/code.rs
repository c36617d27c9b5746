//! Listings, and the samples of waves.

use rocprof_events::{
    CorrelationId, DispatchId, Event, INSTRUCTION_TYPES, PcSample, Result, STALL_REASONS, Span,
    WaveIssue,
};

use super::Scope;
use super::info::{Rows, Tables};
use crate::read::database::Fault;
use crate::read::import::Session;

pub(super) fn read_listings(scope: &mut Scope<'_, '_>, tables: &mut Tables) -> Result<()> {
    if !scope.set.has("listing", "id") {
        return Ok(());
    }
    scope.each("listing", "listing", "OWN", |row| {
        let listing =
            serde_json::from_str(&row.text()?).map_err(|cause| Fault(cause.to_string()))?;
        tables.import.process.listings.push(listing);
        Ok(())
    })
}

pub(super) fn read_samples(
    scope: &mut Scope<'_, '_>,
    tables: &mut Tables,
    session: &mut Session<'_>,
) -> Result<()> {
    if !scope.set.has("gpu_pc_sample", "id") {
        return Ok(());
    }
    // AMD's samples find their instruction by its address. Ours may come from a CSV file, which has none.
    let is_ours = scope.set.has("gpu_pc_sample", "instruction_id");
    let key = if is_ours {
        "instruction_id"
    } else {
        "code_object_id << 40 | code_object_offset"
    };
    let (mut texts, columns) = (Rows::default(), format!("{key}, instruction, comment"));
    if scope.set.has("disassembly_data", &columns) {
        scope.each("disassembly_data", &columns, "", |row| {
            texts.0.insert(
                row.number()?,
                [row.text()?.into_owned(), row.text()?.into_owned()],
            );
            Ok(())
        })?;
    }
    let columns = format!(
        "{key}, timestamp, wave_issued, inst_type, stall_reason, {}, wave_count, dispatch_id, correlation_id, \
         exec_mask, code_object_id, code_object_offset",
        if is_ours {
            "nullif(extdata, '{}')"
        } else {
            "NULL"
        }
    );
    scope.each("gpu_pc_sample", &columns, "", |row| {
        let [instruction, source] = texts
            .get(row.number()?)
            .map_or(["", ""], |[text, line]| [text, line]);
        let (ns, issued, kind, reason) = (
            row.number()?,
            row.get::<bool>()?,
            row.number()?,
            row.number()?,
        );
        let (names, wave_count) = (row.json()?, row.small()?);
        let name = |key: &str, known: &[&'static str], number: u64| {
            names[key]
                .as_str()
                .or(known.get(number as usize).copied())
                .unwrap_or_default()
        };
        let sample = PcSample {
            span: Span {
                start_ns: ns,
                end_ns: ns,
            },
            dispatch: DispatchId(row.number()?),
            correlation: CorrelationId(row.number()?),
            exec_mask: row.number()?,
            code_object: row.number()?,
            offset: row.number()?,
            instruction,
            source,
            issue: issued.map(|issued| WaveIssue {
                issued,
                instruction_type: name("instruction_type", &INSTRUCTION_TYPES, kind),
                stall_reason: name("stall_reason", &STALL_REASONS, reason),
                wave_count,
            }),
            wave: None,
        };
        tables.import.emit(session, Event::PcSample(sample))
    })
}
