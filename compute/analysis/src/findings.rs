//! Applies rules, and says what they found.

use rocprof_metrics::eval::Value;
use rocprof_metrics::expr::Expr;
use rocprof_metrics::panels::{Id, Panels, Piece, Rule, RuleKind};

use crate::evaluator::Evaluator;
use crate::quantity::quantity;
use crate::traces::prediction::Prediction;

#[derive(Debug, Clone)]
pub struct Finding {
    pub subject: Subject,
    /// The name of the subject, which is empty for the run.
    pub kernel: String,
    pub rule: String,
    pub kind: RuleKind,
    pub title: String,
    pub message: String,
    pub advice: String,
    /// The values in the message.
    pub evidence: Vec<Evidence>,
    /// What following the advice is predicted to gain over the trace. Without a prediction, a rough
    /// estimate of the time that it concerns.
    pub stake_ns: Option<f64>,
    /// With what it assumes.
    pub prediction: Option<(Prediction, String)>,
    pub place: Option<CodePlace>,
}

/// Where in a kernel a finding points.
#[derive(Debug, Clone)]
pub struct CodePlace {
    pub basis: crate::traces::code::Basis,
    /// The part of the kernel's time that the finding is about, if that was measured.
    pub percent: Option<f64>,
    /// A position in the kernel's listing.
    pub row: Option<usize>,
    pub address: Option<u64>,
    /// `file:line`.
    pub source: Option<String>,
}

impl Finding {
    /// Whether it says what to change, and not just what is large.
    pub fn names_a_change(&self) -> bool {
        !["kernel-bound", "copy-bound", "waits-for-memory"].contains(&self.rule.as_str())
    }

    pub fn is_of_a_stoppage(&self) -> bool {
        ["gpu-fault", "rank-not-in-collective", "work-in-flight"].contains(&self.rule.as_str())
    }

    /// Its stake in words.
    pub fn stake(&self) -> Option<String> {
        let words = if self.prediction.is_some() {
            "to gain"
        } else {
            "at stake"
        };
        Some(format!(
            "{} {words}",
            rocprof_text::duration(self.stake_ns?)
        ))
    }

    /// The sentence that gives its prediction.
    pub fn outcome(&self) -> Option<String> {
        let (prediction, assumption) = self.prediction.as_ref()?;
        Some(format!("If {assumption}, {}.", prediction.describe()))
    }

    /// A hang or a fault comes first, then those that name a change, and then those with more at stake.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        let key = |finding: &Self| {
            (
                finding.is_of_a_stoppage(),
                finding.names_a_change(),
                finding.stake_ns.unwrap_or(0.0),
            )
        };
        key(other)
            .partial_cmp(&key(self))
            .unwrap_or(std::cmp::Ordering::Equal)
    }
}

/// What a finding is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Run,
    /// The kernel of this rank in total time.
    Kernel(usize),
    /// The process that the others of a job wait for.
    Straggler,
    /// Code whose kernel has no dispatch in the trace.
    Listing,
}

#[derive(Debug, Clone)]
pub struct Evidence {
    /// The variable, which [`Analysis::explain`](crate::Analysis::explain) takes.
    pub name: String,
    /// The row that shows it, if any does.
    pub id: Option<Id>,
    pub title: String,
    pub value: Value,
    pub unit: String,
}

impl Evidence {
    pub(crate) fn of(variable: &str, panels: &Panels, value: Value) -> Self {
        let definition = panels.definition(variable);
        Self {
            name: variable.to_owned(),
            id: panels.id_of(variable),
            title: definition.map_or(variable, |known| &known.title).to_owned(),
            value,
            unit: definition
                .map(|known| known.unit.clone())
                .unwrap_or_default(),
        }
    }
}

/// What rules are tried on: a kernel's counters, or any other source of variables.
pub trait Facts {
    fn evaluate(&self, formula: &Expr) -> Value;
    fn evidence(&self, variable: &str) -> Evidence;
}

/// The rules that hold, the most time at stake first. `time_ns` is the subject's whole time.
pub fn apply_rules(
    rules: &[Rule],
    facts: &dyn Facts,
    subject: (Subject, &str),
    time_ns: Option<f64>,
) -> Vec<Finding> {
    let holding = rules.iter().filter(|rule| {
        facts
            .evaluate(&rule.condition)
            .is_ok_and(|truth| truth != 0.0)
    });
    let mut findings: Vec<Finding> = holding
        .map(|rule| finding(rule, facts, subject, time_ns))
        .collect();
    sort_by_stake(&mut findings);
    findings
}

/// The most time at stake first.
pub fn sort_by_stake(findings: &mut [Finding]) {
    findings.sort_by(Finding::order);
}

fn finding(
    rule: &Rule,
    facts: &dyn Facts,
    (subject, name): (Subject, &str),
    time_ns: Option<f64>,
) -> Finding {
    let (mut message, mut evidence) = (String::new(), Vec::new());
    for piece in &rule.message {
        match piece {
            Piece::Text(text) => message += text,
            Piece::Value(name) => {
                let found = facts.evidence(name);
                message += &found
                    .value
                    .as_ref()
                    .map_or("?".to_owned(), |&number| quantity(number, &found.unit));
                evidence.push(found);
            }
        }
    }
    let share = facts
        .evaluate(&rule.stake)
        .ok()
        .map(|share| share.clamp(0.0, 1.0));
    Finding {
        subject,
        kernel: name.to_owned(),
        rule: rule.name.clone(),
        kind: rule.kind,
        title: rule.title.clone(),
        message,
        advice: rule.advice.clone(),
        evidence,
        prediction: None,
        place: None,
        stake_ns: share.zip(time_ns).map(|(share, time_ns)| share * time_ns),
    }
}

impl Facts for Evaluator<'_> {
    fn evaluate(&self, formula: &Expr) -> Value {
        self.of_sums(formula.into())
    }

    fn evidence(&self, variable: &str) -> Evidence {
        Evidence::of(variable, &self.workload.panels, self.variable(variable))
    }
}
