//! A run with its selection and its report, and the questions that Python asks of it.

use std::ops::ControlFlow;
use std::path::Path;
use std::str::FromStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, anyhow, ensure};
use rocprof_analysis::traces::prediction::WhatIf;
use rocprof_analysis::traces::{Comparison, Report, record_table, record_table_names};
use rocprof_analysis::{
    Analysis, Filter, LoadOptions, Options, Table, kernel_pair_table, kernel_table, pair_kernels,
};
use rocprof_report::export::{self, Request};
use rocprof_report::plot::{Format, Picture};
use rocprof_report::{Content, Style, Timeline, what_if_summary};
use rocprof_run::{Need, OpenOptions, Run, Selection, dispatch_ids};
use serde::Deserialize;
use serde_json::{Value, json};

/// As many as `analyze` shows.
const KERNELS: usize = 10;

/// The keywords of `rocprof.open`.
#[derive(Deserialize)]
pub struct Keywords {
    run: String,
    kernel: Vec<String>,
    dispatch: Vec<String>,
    gpu_id: Vec<u64>,
    rank: Vec<u32>,
    pid: Vec<u32>,
    start: Option<String>,
    end: Option<String>,
    range: Option<String>,
    step: Option<String>,
    source: bool,
    arch: Option<String>,
    specs_correction: Vec<(String, String)>,
}

pub struct Opened {
    run: Run,
    selection: Selection,
    report: Option<Report>,
}

fn parse<T: FromStr<Err: std::fmt::Display>>(name: &str, text: &str) -> Result<T> {
    text.parse()
        .map_err(|cause| anyhow!("{name} {text:?}: {cause}"))
}

impl Opened {
    pub fn new(path: &Path, given: Keywords, is_cancelled: &AtomicBool) -> Result<Self> {
        let moment =
            |name, text: &Option<String>| text.as_deref().map(|text| parse(name, text)).transpose();
        let ids = given
            .dispatch
            .iter()
            .map(|text| dispatch_ids(text).map_err(|cause| anyhow!("dispatch {text:?}: {cause}")));
        let selection = Selection {
            filter: Filter {
                gpus: given.gpu_id.clone(),
                dispatches: ids.collect::<Result<_>>()?,
                kernels: given.kernel,
            },
            start: moment("start", &given.start)?,
            end: moment("end", &given.end)?,
            range: given.range,
            step: given.step,
            what_if: Vec::new(),
            wants_source: given.source,
            ranks: given.rank,
            pids: given.pid,
        };
        // Counters come from runs of their own, so these selections leave them out.
        let is_of_trace = selection.has_window()
            || selection.step.is_some()
            || selection.ranks.len() + selection.pids.len() > 0;
        let (trace, counters) = match is_of_trace {
            true => (
                Need::RequiredBy("this selection".to_owned()),
                Need::Unwanted,
            ),
            false if given.arch.is_some() || !given.specs_correction.is_empty() => (
                Need::IfPresent,
                Need::RequiredBy("arch or specs_correction".to_owned()),
            ),
            false => Default::default(),
        };
        let load = LoadOptions {
            arch: given.arch,
            corrections: given.specs_correction,
            gpus: given.gpu_id,
        };
        let options = OpenOptions {
            run: parse("run", &given.run)?,
            trace,
            counters,
            load,
        };
        let mut go_on = |_| {
            if is_cancelled.load(Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let mut opened = Self {
            run: Run::open(path, &options, &mut go_on)?,
            selection,
            report: None,
        };
        let report = opened
            .run
            .has_trace()
            .then(|| Report::new(&opened.run, &opened.selection));
        let mut report = report
            .transpose()
            .with_context(|| path.display().to_string())?;
        if let (Some(report), Some(counted)) = (&mut report, opened.counted()?) {
            report.defer_to_counters(counted.kernels());
        }
        opened.report = report;
        Ok(opened)
    }

    fn counted(&self) -> Result<Option<Analysis<'_>>> {
        let analyse =
            |workload| Analysis::new(workload, &self.selection.filter, Options::default());
        let analysis = self.run.workload.as_ref().map(analyse).transpose();
        analysis.with_context(|| self.run.path.display().to_string())
    }

    fn lacks(&self, what: &str) -> String {
        format!("{} has no {what}", self.run.path.display())
    }

    fn need_counters(&self) -> Result<Analysis<'_>> {
        self.counted()?
            .with_context(|| self.lacks("hardware counters; rocprof-compute profile collects them"))
    }

    /// Those that cost little to make.
    fn report_tables(&self) -> Result<Vec<Table>> {
        Ok(match &self.report {
            Some(report) => [report.all_tables(), vec![report.figure_table()]].concat(),
            None => vec![kernel_table(
                &Vec::from_iter(self.need_counters()?.diagnoses()),
                &self.run.path,
            )],
        })
    }

    pub fn summary(&self) -> Result<Value> {
        let (counted, report) = (self.counted()?, self.report.as_ref());
        let mut findings = Vec::from_iter(report.iter().flat_map(|report| report.findings.clone()));
        findings.extend(counted.iter().flat_map(Analysis::findings));
        let records = if report.is_some() {
            &record_table_names()[..]
        } else {
            &["dispatches"]
        };
        let mut tables = Vec::from_iter(
            records
                .iter()
                .chain(counted.map(|_| &"counters"))
                .map(|&name| name.to_owned()),
        );
        tables.extend(self.report_tables()?.into_iter().map(|table| table.name));
        Ok(json!({
            "tables": tables,
            "findings": export::findings(&findings, &self.run.path, &Request::default()),
            "notes": Vec::from_iter(self.run.warnings.iter().chain(report.iter().flat_map(|report| &report.caveats))),
            "step_ns": report.and_then(|report| Some(report.steps.as_ref()?.median_ns)),
        }))
    }

    pub fn table(&self, name: &str) -> Result<Table> {
        if name == "counters" || (name == "dispatches" && self.report.is_none()) {
            return Ok(self.need_counters()?.dispatch_counters());
        }
        if self.report.is_some()
            && let Some(table) = record_table(&self.run, &self.selection, name)?
        {
            return Ok(table);
        }
        let found = self
            .report_tables()?
            .into_iter()
            .find(|table| table.name == name);
        found.with_context(|| {
            self.lacks(&format!(
                "table {name:?}; table_names lists those that it has"
            ))
        })
    }

    pub fn what_if(&self, changes: &[String]) -> Result<(Value, Vec<Table>)> {
        ensure!(self.report.is_some(), self.lacks("trace to replay"));
        let what_if = changes
            .iter()
            .map(|change| parse("the change", change))
            .collect::<Result<_>>()?;
        let selection = Selection {
            what_if,
            ..self.selection.clone()
        };
        let what_if = WhatIf::of(&self.run, &selection)?
            .context("name a change, such as \"kernel:gemm=0.5\"")?;
        let (prediction, path) = what_if
            .outcome
            .as_ref()
            .map_err(|cause| anyhow!("{cause}"))?;
        let facts = json!({
            "before_ns": prediction.before_ns,
            "after_ns": prediction.after_ns,
            "predicted_step_ns": prediction.step_ns(),
            "text": what_if_summary(&what_if),
        });
        Ok((facts, path.tables("critical_path").into()))
    }

    pub fn compare(&self, other: &Self) -> Result<(Value, Vec<Table>)> {
        let (path, request) = (&other.run.path, Request::default());
        let ([gone, new], tables) = match (&self.report, &other.report) {
            (Some(before), Some(after)) => {
                let changes = Comparison::between(before, after, 'B');
                let tables = changes.tables().cloned().collect();
                ([changes.gone, changes.new], tables)
            }
            _ => {
                let (before, after) = (self.need_counters()?, other.need_counters()?);
                let pairs = pair_kernels(before.kernels(), after.kernels());
                let [mut gone, mut new] = [Vec::new(), Vec::new()];
                for (old, now) in pairs
                    .iter()
                    .filter_map(|pair| pair.before.as_ref().zip(pair.after.as_ref()))
                {
                    let changes = rocprof_analysis::KernelChanges::between(
                        &before.of_kernel(old),
                        &after.of_kernel(now),
                        'B',
                    );
                    gone.extend(changes.gone);
                    new.extend(changes.new);
                }
                ([gone, new], vec![kernel_pair_table(&pairs, path, 'B')])
            }
        };
        let facts = json!({"gone": export::findings(&gone, &self.run.path, &request), "new": export::findings(&new, path, &request)});
        Ok((facts, tables))
    }

    pub fn metrics(
        &self,
        ids: &[String],
        per_kernel: bool,
        per_dispatch: bool,
    ) -> Result<Vec<Table>> {
        let counted = self.need_counters()?;
        let ids = ids
            .iter()
            .map(|id| counted.resolve(id))
            .collect::<Result<_, _>>()?;
        Ok(export::records(
            &[counted],
            &Request {
                ids,
                per_kernel,
                per_dispatch,
                ..Request::default()
            },
        )?)
    }

    /// With another run, the parts that both have are compared.
    pub fn page(&self, other: Option<&Self>, is_html: bool) -> Result<String> {
        let all = Vec::from_iter([self].into_iter().chain(other));
        let runs: Option<Vec<_>> = all.iter().map(|one| one.counted()).collect::<Result<_>>()?;
        let traces: Vec<_> = all
            .iter()
            .map(|one| one.report.clone())
            .collect::<Option<_>>()
            .unwrap_or_default();
        let timelines = all
            .iter()
            .zip(&traces)
            .filter(|_| is_html)
            .map(|(one, report)| Timeline::new(&one.run, &one.selection, report));
        let content = Content {
            questions: &[],
            lists_stats: false,
            runs: &runs.unwrap_or_default(),
            traces: &traces,
            timelines: &Vec::from_iter(timelines),
            request: &Request::default(),
        };
        let (style, mut text) = (
            Style {
                most_rows: KERNELS,
                has_source: self.selection.wants_source,
                ..Style::default()
            },
            Vec::new(),
        );
        match is_html {
            true => content.write_html(style, &mut text)?,
            false => content.write_text(style, &mut text)?,
        }
        Ok(String::from_utf8(text)?)
    }

    /// Without counters, the roofline is that of PyTorch's operators.
    pub fn picture(&self, is_roofline: bool, is_png: bool) -> Result<Vec<u8>> {
        let of_operators = self.report.as_ref().map(|report| report.model.roofline());
        let picture = match of_operators
            .filter(|roofline| self.run.workload.is_none() && !roofline.plots.is_empty())
        {
            Some(roofline) if is_roofline => Picture::untitled_roofline(&roofline, true),
            _ if is_roofline => Picture::roofline_of(&self.need_counters()?, KERNELS),
            _ => Picture::memory_chart_of_top_kernel(&self.need_counters()?),
        };
        Ok(picture.context("nothing to draw")?.encode(if is_png {
            Format::Png
        } else {
            Format::Svg
        })?)
    }
}
