//! JSON. The list of metrics can be huge, so it is written as it is worked out.

use std::io::{self, Write};
use std::path::Path;

use rocprof_analysis::traces::{Comparison, Report};
use rocprof_analysis::{
    Analysis, Evidence, Finding, RuleKind, Subject, kernel_pair_table, kernel_table, pair_kernels,
    sort_by_stake,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::rows::{Rows, json_rows};
use super::{Records, Request, trace};

/// Goes up only if a field is removed or changes its meaning.
const VERSION: u32 = 1;

pub(super) fn write(
    out: &mut dyn Write,
    traces: &[Report],
    records: &mut Records<'_>,
) -> io::Result<()> {
    let (runs, request) = (records.runs, records.request);
    let (mut kernels, mut all_findings, mut comparison) = (Vec::new(), Vec::new(), Vec::new());
    for (letter, run) in ('A'..).zip(runs) {
        let (path, diagnoses) = (run.workload().path(), Vec::from_iter(run.diagnoses()));
        kernels.extend(json_rows(&kernel_table(&diagnoses, path), request));
        let mut found = Vec::from_iter(diagnoses.into_iter().flat_map(|kernel| kernel.findings));
        sort_by_stake(&mut found);
        all_findings.extend(findings(&found, path, request));
        if letter != 'A' {
            let pairs = pair_kernels(runs[0].kernels(), run.kernels());
            comparison.extend(json_rows(&kernel_pair_table(&pairs, path, letter), request));
        }
    }
    let mut reports = Vec::new();
    for (letter, report) in ('A'..).zip(traces) {
        let changes = (letter != 'A').then(|| Comparison::between(&traces[0], report, letter));
        all_findings.extend(findings(&report.findings, &report.path, request));
        if runs.is_empty() {
            kernels.extend(json_rows(&report.kernel_table(), request));
            comparison.extend(
                changes
                    .iter()
                    .flat_map(|changes| json_rows(&changes.kernels, request)),
            );
        }
        reports.push(trace::report(report, changes.as_ref(), request));
    }
    write!(out, "{{\n\"version\": {VERSION}")?;
    let workloads = runs.iter().map(workload).collect();
    for (name, items) in [
        ("workloads", workloads),
        ("kernels", kernels),
        ("findings", all_findings),
        ("comparison", comparison),
        ("traces", reports),
    ] {
        let mut list = List::begin(out, name)?;
        items.iter().try_for_each(|item: &Value| list.push(item))?;
        list.end()?;
    }
    let mut list = List::begin(out, "metrics")?;
    records.for_each(|batch| {
        let mut rows = Rows::new(batch, request);
        rows.is_sparse = true;
        (0..batch.height()).try_for_each(|row| list.push(&rows.get(row)))
    })?;
    list.end()?;
    writeln!(out, "\n}}")
}

/// A member of the outer object, with an item on each line.
struct List<'a> {
    out: &'a mut dyn Write,
    separator: &'static str,
}

impl<'a> List<'a> {
    fn begin(out: &'a mut dyn Write, name: &str) -> io::Result<Self> {
        write!(out, ",\n\"{name}\": [")?;
        Ok(Self { out, separator: "" })
    }

    fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        write!(
            self.out,
            "{}\n  ",
            std::mem::replace(&mut self.separator, ",")
        )?;
        self.out.write_all(&serde_json::to_vec(item)?)
    }

    fn end(self) -> io::Result<()> {
        write!(self.out, "\n]")
    }
}

fn workload(run: &Analysis<'_>) -> Value {
    let (workload, options) = (run.workload(), run.options());
    let machine = workload.machine();
    let field = |(name, text): &(String, String)| {
        (
            name.clone(),
            machine
                .fact(name)
                .map_or_else(|_| json!(text), |number| json!(number)),
        )
    };
    json!({
        "path": workload.path().display().to_string(),
        "target": machine.target(),
        "system": machine.fields().iter().map(field).collect::<Map<_, _>>(),
        "dispatches": run.rows().len(),
        "aggregate": if options.averaging == rocprof_analysis::Averaging::Mean { "mean" } else { "sum" },
        "normalization": options.normalization.label().replace(' ', "_"),
        "warnings": workload.warnings(),
    })
}

/// `path` is that of their run.
pub fn findings(findings: &[Finding], path: &Path, request: &Request) -> Vec<Value> {
    let evidence = |value: &Evidence| {
        json!({
            "name": value.name,
            "metric_id": value.id.map(|id| id.to_string()),
            "title": value.title,
            "value": value.value.as_ref().ok(),
            "unit": value.unit,
        })
    };
    let finding = |finding: &Finding| {
        let (subject, kernel) = match finding.subject {
            Subject::Run => ("run", None),
            Subject::Kernel(_) | Subject::Listing => {
                ("kernel", Some(request.name(&finding.kernel)))
            }
            Subject::Straggler => ("process", None),
        };
        let mut object = json!({
            "workload": path.display().to_string(),
            "kernel": kernel,
            "subject": subject,
            "rule": finding.rule,
            "kind": if finding.kind == RuleKind::Limit { "limit" } else { "waste" },
            "title": finding.title,
            "message": finding.message,
            "advice": finding.advice,
            "stake_ns": finding.stake_ns,
            "predicted_step_ns": finding.prediction.as_ref().and_then(|(prediction, _)| prediction.step_ns()),
            "assumption": finding.prediction.as_ref().map(|(_, assumption)| assumption),
            "evidence": Vec::from_iter(finding.evidence.iter().map(evidence)),
        });
        if let Some(place) = &finding.place {
            object["place"] = json!({"basis": place.basis.name(), "source": place.source, "address": place.address, "percent": place.percent});
        }
        if finding.subject == Subject::Straggler {
            object["process"] = json!(finding.kernel);
        }
        object
    };
    findings.iter().map(finding).collect()
}
