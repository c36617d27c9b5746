//! A kernel's source and its instructions side by side. `source.js` links the two.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};

use rocprof_analysis::quantity;
use rocprof_analysis::traces::code::{Cost, KernelCode};
use rocprof_text::{escape_markup, grouped, printable};

/// Of a longer listing, the page has so many instructions around the hottest.
const MOST_ROWS: usize = 20_000;

/// The id of a kernel's view, or of one of its instructions.
pub(super) fn anchor(kernel: &str, row: Option<usize>) -> String {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(kernel) as u32;
    format!(
        "s{hash:x}{}",
        row.map(|row| format!("-{row}")).unwrap_or_default()
    )
}

fn text(text: &str) -> String {
    escape_markup(&printable(text)).to_string()
}

fn costs(code: &KernelCode, cost: &Cost) -> String {
    let Some(share) = code.share(cost).filter(|_| cost.charged > 0.0) else {
        return if code.total.charged > 0.0 {
            "<td><td><td>"
        } else {
            ""
        }
        .to_owned();
    };
    let lanes = cost
        .mean_lanes()
        .map(|lanes| format!("{lanes:.0} lanes; "))
        .unwrap_or_default();
    format!(
        "<td class=\"number heat\" style=\"--heat:{share:.0}%\">{}<td class=\"number\">{}<td class=\"faint\">{}",
        quantity(share, "%"),
        grouped(cost.charged.round() as u64),
        text((lanes + &cost.cause().unwrap_or_default()).trim_end_matches("; "))
    )
}

pub(super) fn write(out: &mut dyn Write, code: &KernelCode) -> io::Result<()> {
    let hottest = code.hottest().first().copied().unwrap_or(0);
    writeln!(
        out,
        "<div class=\"source\" id=\"{}\">",
        anchor(code.name(), None)
    )?;
    if !code.lines.is_empty() {
        writeln!(out, "<div><table>")?;
        for (at, line) in code.lines.iter().enumerate() {
            if at == 0 || code.lines[at - 1].file != line.file {
                writeln!(
                    out,
                    "<tr><th colspan=\"5\">{}",
                    text(line.file.rsplit('/').next().unwrap_or_default())
                )?;
            }
            let source = text(line.text.as_deref().unwrap_or_default());
            writeln!(
                out,
                "<tr data-line=\"{at}\">{}<td class=\"number faint\">{}<td>{source}",
                costs(code, &line.cost),
                line.line
            )?;
        }
        writeln!(out, "</table></div>")?;
    }
    writeln!(out, "<div><table>")?;
    let pointed = Vec::from_iter(
        code.findings
            .iter()
            .filter_map(|finding| finding.place.as_ref()?.row),
    );
    let first = hottest
        .saturating_sub(MOST_ROWS / 2)
        .min(code.rows.len().saturating_sub(MOST_ROWS));
    for (at, row) in code.rows.iter().enumerate().skip(first).take(MOST_ROWS) {
        let line = row
            .line
            .map(|line| format!(" data-line=\"{line}\""))
            .unwrap_or_default();
        let id = pointed
            .contains(&at)
            .then(|| format!(" id=\"{}\"", anchor(code.name(), Some(at))));
        let class = if at == hottest {
            " class=\"hottest\""
        } else {
            ""
        };
        let address = code
            .address(at)
            .map(|address| format!("{address:x}"))
            .unwrap_or_default();
        writeln!(
            out,
            "<tr{line}{}{class}>{}<td class=\"faint\">{address}<td>{}",
            id.unwrap_or_default(),
            costs(code, &row.cost),
            text(&code.indented(at))
        )?;
    }
    if code.rows.len() > MOST_ROWS {
        writeln!(
            out,
            "<tr><th colspan=\"5\">analyze --source prints all {} instructions",
            grouped(code.rows.len() as u64)
        )?;
    }
    writeln!(out, "</table></div></div>")
}
