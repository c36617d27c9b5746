//! The manual is true: its commands run, its links lead somewhere, and its references are those of the code.

use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use rocprof_analysis::traces::{Comparison, Report, Selection, record_table, record_table_names};
use rocprof_metrics::xml::{self, Element};
use rocprof_run::{OpenOptions, Run};
use rocprof_test_data::{checkout, data, generated};
use rocprof_test_harness::{Rig, cache_root, product};

use crate::support::{analyze, assert_has, rig};

const COMMANDS: [&str; 18] = [
    "rocprofv3",
    "rocprof-compute profile",
    "rocprof-compute analyze",
    "rocpd summary",
    "rocpd convert",
    "rocpd query",
    "rocpd merge",
    "rocprofv3-avail",
    "rocprofv3-avail list",
    "rocprofv3-avail info",
    "rocprofv3-avail matrix",
    "rocprofv3-avail pmc-check",
    "rocprofv3-avail binary",
    "rocprof-sys-sample",
    "rocprof-sys-run",
    "rocprof-sys-instrument",
    "rocprof-sys-causal",
    "rocprof-sys-avail",
];
const TWIN: &str = "twins/gpt2-training/before.json.gz";

fn read(relative: &str) -> String {
    fs::read_to_string(checkout().join(relative)).unwrap()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Runs each line of a page that begins with one of our commands, in order, and gives their number.
fn run_commands(rig: &Rig, page: &str) -> usize {
    symlink(rig.fixture("tutorial"), rig.folder().join("app")).unwrap();
    let (page, mut count) = (read(page), 0);
    for line in blocks(&page, "sh")
        .flat_map(str::lines)
        .filter(|line| line.starts_with("roc"))
    {
        let (name, rest) = line.split_once(' ').unwrap();
        let mut shell = rig.command("sh");
        shell
            .args(["-c", &format!("PATH=.:$PATH \"$0\" {rest}")])
            .arg(product(name));
        let run = rig.run(shell.env("XDG_CACHE_HOME", cache_root().join("pytorch/cache")));
        // A check of times may well fail on a busy machine.
        let has_judged = line.contains("--fail-")
            && run.status.code() == Some(1)
            && run.stderr.contains("error: new: ");
        assert!(run.status.success() || has_judged, "{line}");
        count += 1;
    }
    count
}

fn tutorial_rig() -> Option<Rig> {
    Some(rig(&["gfx90a"])?.with_scenario(&read("fixtures/scenarios/tutorial.ini")))
}

#[test]
fn the_commands_of_the_tutorial_run() {
    let Some(rig) = tutorial_rig() else { return };
    assert!(run_commands(&rig, "docs/tutorial.md") >= 10);
}

#[test]
fn the_commands_of_the_readme_run_and_its_finding_is_real() {
    let (Some(rig), Some(twin)) = (tutorial_rig(), data(TWIN)) else {
        return;
    };
    let (real, python) = (
        cache_root().join("pytorch/env/bin/python"),
        rig.folder().join("python"),
    );
    if !real.exists() {
        return rocprof_test_data::skip("PyTorch");
    }
    fs::copy(rig.fixture("train.py"), rig.folder().join("train.py")).unwrap();
    let script = format!(
        "#!/bin/sh\nexec '{}' \"$@\" '{}' plain\n",
        real.display(),
        rig.fixture("plugin.so")
    );
    fs::write(&python, script).unwrap();
    fs::set_permissions(python, fs::Permissions::from_mode(0o755)).unwrap();
    assert!(run_commands(&rig, "README.md") >= 10);

    let (report, readme) = (
        analyze(&rig, twin.to_str().unwrap()).stdout,
        read("README.md"),
    );
    let shown = blocks(&readme, "text").next().unwrap();
    assert_has(&report, &Vec::from_iter(shown.split_whitespace()).join(" "));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace([',', '.', '\'', '?'], "")
    };
    let (mut pages, mut count) = (vec![checkout().join("README.md")], 0);
    while let Some(page) = pages.get(count).cloned() {
        let text = fs::read_to_string(&page).unwrap();
        let prose = String::from_iter(text.split("```").step_by(2));
        for link in prose
            .split("](")
            .skip(1)
            .filter(|rest| !rest.starts_with("http"))
        {
            let link = link.split(')').next().unwrap();
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                Ok(page.clone())
            } else {
                page.with_file_name(file).canonicalize()
            };
            let target = target.unwrap_or_else(|_| panic!("{}: {link}", page.display()));
            if target.extension() == Some("md".as_ref()) {
                let has_heading = fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading);
                assert!(
                    heading.is_empty() || has_heading,
                    "{}: {link}",
                    page.display()
                );
                pages.extend((!pages.contains(&target)).then_some(target));
            }
        }
        count += 1;
    }
    for page in fs::read_dir(checkout().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        assert!(
            page.is_dir() || pages.contains(&page.canonicalize().unwrap()),
            "nothing leads to {}",
            page.display()
        );
    }
}

#[track_caller]
fn assert_current(name: &str, text: &str) {
    let path = format!("docs/reference/{name}.md");
    assert!(
        generated(&path, text) == text,
        "{path} is out of date; run this with ROCPROF_TEST_REWRITE=1"
    );
}

#[test]
fn the_reference_of_options_is_current() {
    let mut text = "# Options\n\nGenerated from the help of each command.\n".to_owned();
    for command in COMMANDS {
        let mut words = command.split(' ');
        let mut help = Command::new(product(words.next().unwrap()));
        let help = help
            .args(words)
            .arg("-h")
            .env_clear()
            .env("COLUMNS", "100")
            .output()
            .unwrap();
        assert!(help.status.success(), "{command}");
        text += &format!(
            "\n## {command}\n\n```text\n{}```\n",
            String::from_utf8(help.stdout).unwrap()
        );
    }
    assert_current("options", &text);
}

fn rule_rows(element: &Element) -> String {
    if element.name != "rule" {
        return element.children.iter().map(rule_rows).collect();
    }
    let name = element.get("name").unwrap();
    assert!(
        !element.text.is_empty(),
        "{name} does not say when it holds"
    );
    let advice = element.children[1]
        .text
        .replace('<', "\\<")
        .replace('_', "\\_");
    format!("| `{name}` | {} | {advice} |\n", element.text)
}

#[test]
fn the_reference_of_rules_is_current() {
    let parse = |path: &str| xml::parse(path, &read(path)).unwrap();
    let of_traces = parse("compute/analysis/rules.xml");
    let section = |name: &str| {
        rule_rows(
            of_traces
                .children
                .iter()
                .find(|child| child.name == name)
                .unwrap(),
        )
    };
    let of_counters = [
        "metrics/panels/rules.xml",
        "metrics/panels/rdna/variables.xml",
    ]
    .map(|path| rule_rows(&parse(path)));
    let mut text = "# Rules\n\nGenerated from the rules' definitions. A percentage is of the GPU's time, and inside a kernel of the kernel's.\n".to_owned();
    for (title, rows) in [
        ("The run", section("run")),
        ("A job that stopped", section("stoppage")),
        ("Ranks", section("straggler")),
        ("Kernels in a trace", section("kernel")),
        ("PyTorch's operators", section("operators")),
        ("Inside a kernel", section("code")),
        ("Counters", of_counters.concat()),
    ] {
        text += &format!("\n## {title}\n\n| Rule | Holds when | Advice |\n|---|---|---|\n{rows}");
    }
    assert_current("rules", &text);
}

fn open(path: &Path) -> (Run, Report) {
    let run = Run::open(path, &OpenOptions::default(), &mut |_| {
        ControlFlow::Continue(())
    })
    .unwrap();
    let report = Report::new(&run, &Selection::default()).unwrap();
    (run, report)
}

#[test]
fn the_reference_of_tables_is_current() {
    let Some((run, report)) = data(TWIN).map(|path| open(&path)) else {
        return;
    };
    let records = record_table_names().map(|name| {
        record_table(&run, &Selection::default(), name)
            .unwrap()
            .unwrap()
    });
    let mut text = "# Tables\n\nGenerated from the code. Times are in nanoseconds, and a value that was not recorded is null.\n".to_owned();
    for (title, about, tables) in [
        (
            "Records",
            "These are in [Python](../python.md), beside `counters`, which has a column for each counter.",
            records.to_vec(),
        ),
        (
            "The report",
            "These are in Python, and in each of `traces` in [JSON](../analysing.md#data).",
            report.all_tables(),
        ),
        (
            "A comparison",
            "These are in Python, and in `comparison` of each later trace in JSON.",
            Comparison::between(&report, &report, 'B')
                .tables()
                .cloned()
                .collect(),
        ),
    ] {
        text += &format!("\n## {title}\n\n{about}\n");
        for table in tables {
            let column = |column: rocprof_analysis::table::Column<'_>| match column.meaning {
                "" => format!("`{}`", column.name),
                meaning => format!("`{}` ({})", column.name, meaning.trim_end_matches('.')),
            };
            let title = if table.title.is_empty() {
                String::new()
            } else {
                format!("{}: ", table.title)
            };
            text += &format!(
                "\n### {}\n\n{title}{}.\n",
                table.name,
                Vec::from_iter(table.data_columns().map(column)).join(", ")
            );
        }
    }
    assert_current("tables", &text);
}
