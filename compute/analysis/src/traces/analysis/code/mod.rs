//! Looks inside kernels: from listings, samples and thread traces to costs and findings.

mod faults;
mod flow;
mod gather;
mod isa;
mod occupancy;
mod profile;

use std::collections::BTreeMap;
use std::sync::Arc;

use rocprof_formats::recording::Lister;

use self::faults::Fault;
use self::flow::Flow;
use self::isa::Op;
use super::Analysis;
use super::kernels::Profile;
use crate::traces::code::{Basis, KernelCode};
use crate::traces::prediction::Predictions;
use crate::traces::rules::{Measurements, Rulebook};
use crate::{CodePlace, Finding, Subject};

/// A kernel with less of the kernels' time, in percent, keeps its findings to its own view.
const LEAST_SHARE: f64 = 5.0;
/// The same for findings from the code alone.
const LEAST_UNMEASURED_SHARE: f64 = 20.0;
/// These name a cause of the waits that `waits-for-memory` only points at.
const OF_MEMORY: [&str; 3] = [
    "load-waited-at-once",
    "matrix-waits-for-data",
    "narrow-loads",
];

impl Analysis<'_> {
    /// Those with the most samples or cycles come first, and then the others by their time.
    pub(super) fn code(
        &self,
        rules: &Rulebook,
        wants_source: bool,
        predictions: &Predictions,
        findings: &mut Vec<Finding>,
        caveats: &mut Vec<String>,
    ) -> Vec<Arc<KernelCode>> {
        let lister = Lister::default();
        let mut all = gather::all(self, wants_source, &lister);
        caveats.extend(lister.troubles());
        let recorded = self
            .scope
            .run
            .files
            .first()
            .filter(|_| !all.is_empty())
            .and_then(|file| file.metadata().ok()?.modified().ok());
        for code in &mut all {
            let listing = code.listing.clone();
            let ops = Vec::from_iter(listing.instructions.iter().map(|one| Op::parse(&one.text)));
            let flow = code.is_whole.then(|| Flow::of(&listing, &ops));
            profile::complete(code, &ops, flow.as_ref(), recorded);
            let mut faults = faults::find(code, &ops, flow.as_ref());
            let profile = self
                .kernels
                .iter()
                .find(|profile| Some(&profile.kernel.name) == code.kernel.as_ref());
            if let Some((sentence, fault)) =
                profile.and_then(|profile| occupancy::headroom(&listing, &profile.variant))
            {
                code.occupancy = Some(sentence);
                faults.extend(fault);
            }
            code.mean_ns = profile.and_then(|profile| profile.timing.mean_ns());
            code.findings = faults
                .into_iter()
                .flat_map(|fault| self.finding_of_code(rules, code, profile, fault))
                .collect();
            let has_cause = code
                .findings
                .iter()
                .any(|finding| OF_MEMORY.contains(&&*finding.rule));
            code.findings
                .retain(|finding| !has_cause || finding.rule != "waits-for-memory");
            let share = |finding: &Finding| {
                finding
                    .place
                    .as_ref()
                    .and_then(|place| place.percent)
                    .unwrap_or(0.0)
            };
            code.findings.sort_by(|a, b| share(b).total_cmp(&share(a)));
            let least = if code.basis == Basis::Code {
                LEAST_UNMEASURED_SHARE
            } else {
                LEAST_SHARE
            };
            // What is hidden behind other work gains nothing.
            let is_hidden = predictions
                .critical_path
                .as_ref()
                .is_some_and(|path| path.kernels.iter().all(|(name, ..)| name != code.name()));
            let matters = |profile: &Profile<'_>| {
                self.scope.kernels.is_some()
                    || (profile
                        .kernel
                        .share
                        .clone()
                        .is_ok_and(|share| share >= least)
                        && !is_hidden)
            };
            if listing.is_decoded() || profile.map_or(code.basis != Basis::Code, matters) {
                findings.extend(code.findings.iter().cloned());
            }
        }
        all.sort_by(|a, b| b.total.charged.total_cmp(&a.total.charged));
        all.into_iter().map(Arc::new).collect()
    }

    fn finding_of_code(
        &self,
        rules: &Rulebook,
        code: &KernelCode,
        profile: Option<&Profile<'_>>,
        fault: Fault,
    ) -> Option<Finding> {
        let charged = |&row: &usize| code.rows[row].cost.charged;
        let is_measured = code.basis != Basis::Code && !fault.rows.is_empty();
        let percent = is_measured
            .then(|| 100.0 * fault.rows.iter().map(charged).sum::<f64>() / code.total.charged);
        let mut facts = Measurements::from_iter(
            fault
                .figures
                .iter()
                .map(|&(name, value)| (name.into(), value)),
        );
        facts.insert("count".into(), fault.rows.len() as f64);
        facts.extend(percent.map(|percent| ("share".into(), percent)));
        facts.extend(
            code.basis
                .has_samples()
                .then(|| ("samples".into(), code.total.samples as f64)),
        );
        let subject = profile.map_or(Subject::Listing, |profile| {
            Subject::Kernel(profile.kernel.rank)
        });
        let found = rules.code.with(facts).findings(subject, code.name(), 0.0);
        let mut finding = found
            .into_iter()
            .find(|finding| finding.rule == fault.rule)?;
        let gpus = self.timeline.gpus.len().max(1) as f64;
        finding.stake_ns = percent
            .zip(profile)
            .map(|(percent, profile)| percent / 100.0 * profile.timing.total_ns / gpus);
        let row = main_row(code, &fault.rows);
        let (line, address) = (
            row.and_then(|row| code.line_of(row)),
            row.and_then(|row| code.address(row)),
        );
        let instruction = row.map(|row| &code.instruction(row).text);
        // With no listing, the wait that a late sample belongs to cannot be found.
        let at = if code.basis == Basis::HostTrap && !code.is_whole {
            "at or just before"
        } else {
            "at"
        };
        finding.message += &match (line, instruction, address) {
            (Some(line), ..) => format!(
                " The largest part is {at} {}{}",
                line.label(),
                line.text
                    .as_ref()
                    .map_or(".".to_owned(), |text| format!(": `{}`.", text.trim()))
            ),
            (None, Some(text), Some(address)) => {
                format!(" The largest part is {at} {address:#x}: `{text}`.")
            }
            (None, Some(text), None) => format!(" The largest part is {at} `{text}`."),
            (None, None, _) => String::new(),
        };
        finding.message += &match percent {
            Some(percent) => format!(
                " In all it is {} of the kernel's time, {}.",
                crate::quantity(percent, "%"),
                code.measured()
            ),
            None => " This is from the code alone, so its cost is not known.".to_owned(),
        };
        let basis = if is_measured { code.basis } else { Basis::Code };
        finding.place = Some(CodePlace {
            basis,
            percent,
            row,
            address,
            source: line.map(|line| format!("{}:{}", line.file, line.line)),
        });
        Some(finding)
    }
}

/// The hottest row on the line that has most of them: by time, or else by depth of loops and number.
fn main_row(code: &KernelCode, rows: &[usize]) -> Option<usize> {
    let weight = |row: usize| match code.basis {
        Basis::Code => 8_f64.powi(code.rows[row].depth.min(8) as i32),
        _ => code.rows[row].cost.charged,
    };
    let mut lines: BTreeMap<usize, f64> = BTreeMap::new();
    for (line, row) in rows
        .iter()
        .filter_map(|&row| Some((code.rows[row].line?, row)))
    {
        *lines.entry(line).or_default() += weight(row);
    }
    let line = lines
        .into_iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(line, _)| line);
    let on_line = rows
        .iter()
        .copied()
        .rev()
        .filter(|&row| code.rows[row].line == line);
    on_line.max_by(|&a, &b| weight(a).total_cmp(&weight(b)))
}
