//! A report as one web page that needs no other file.

mod source;
mod table;
mod timeline;
mod tree;

use std::fmt;
use std::io::{self, Write};

use rocprof_analysis::{Finding, RuleKind};
use rocprof_text::escape_markup;

use crate::Page;
use crate::line::{Line, Tone};
use crate::page::Block;

/// Whatever a name may hold, the page cannot load or send anything.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn write(out: &mut dyn Write, page: &Page, title: &str) -> io::Result<()> {
    let blocks = page.blocks.iter().flat_map(|block| match block {
        Block::Terminal(_) => &[],
        Block::Web(blocks) => &blocks[..],
        block => std::slice::from_ref(block),
    });
    let blocks: Vec<&Block> = blocks.collect();
    writeln!(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{}</style>\n</head>\n<body>",
        escape_markup(title),
        include_str!("page.css")
    )?;
    contents(out, &blocks)?;
    writeln!(out, "<main>")?;
    let mut is_in_part = false;
    for (at, block) in blocks.iter().enumerate() {
        match block {
            Block::Heading { title, remark } => {
                let level = if at == 0 { 1 } else { 2 };
                let (title, remark) = (escape_markup(title), escape_markup(remark));
                writeln!(
                    out,
                    "<h{level} id=\"b{at}\">{title} <small>{remark}</small></h{level}>"
                )?;
            }
            Block::Part { title, is_folded } => {
                let close = if is_in_part { "</details>" } else { "" };
                let open = if *is_folded { "" } else { " open" };
                writeln!(
                    out,
                    "{close}<details{open}><summary id=\"b{at}\">{}</summary>",
                    escape_markup(title)
                )?;
                is_in_part = true;
            }
            Block::Line(line) => writeln!(out, "<p>{}</p>", Spans(line))?,
            Block::Paragraph { lead, text, tone } => {
                writeln!(out, "<p>{}</p>", Spans(&lead.clone().with(text, *tone)))?;
            }
            Block::Finding {
                finding,
                with_advice,
            } => {
                let is_its_code = |block: &&Block| matches!(block, Block::Source(code) if code.name() == finding.kernel);
                card(out, finding, *with_advice, blocks.iter().any(is_its_code))?;
            }
            Block::Table(table) | Block::List(table) => table::write(out, table, &page.style)?,
            Block::Tree(table) => tree::write(out, table)?,
            Block::Source(code) => source::write(out, code)?,
            Block::Picture(draw) => {
                if let Some(picture) = draw() {
                    writeln!(out, "<figure>{}</figure>", picture.svg()?)?;
                }
            }
            Block::Timeline(timeline) => timeline::write(out, timeline)?,
            Block::Terminal(_) | Block::Web(_) => {}
        }
    }
    writeln!(
        out,
        "{}<footer>Made by rocprof-compute {}, of the rocprof-rs project.</footer>\n</main>\n\
         <script>\n{}{}{}</script>\n</body>\n</html>",
        if is_in_part { "</details>" } else { "" },
        env!("CARGO_PKG_VERSION"),
        include_str!("sort.js"),
        include_str!("zoom.js"),
        include_str!("source.js")
    )
}

/// Links to the parts, and to the headings that are not folded away.
fn contents(out: &mut dyn Write, blocks: &[&Block]) -> io::Result<()> {
    writeln!(out, "<nav aria-label=\"Contents\">")?;
    let mut is_hidden = false;
    for (at, block) in blocks.iter().enumerate().skip(1) {
        let (title, class) = match block {
            Block::Heading { title, .. } if !is_hidden => (title, ""),
            Block::Part { title, is_folded } => {
                is_hidden = *is_folded;
                (title, " class=\"strong\"")
            }
            _ => continue,
        };
        writeln!(
            out,
            "<a href=\"#b{at}\"{class}>{}</a>",
            escape_markup(title)
        )?;
    }
    writeln!(out, "</nav>")
}

fn card(
    out: &mut dyn Write,
    finding: &Finding,
    with_advice: bool,
    has_code: bool,
) -> io::Result<()> {
    let (kind, class) = match finding.kind {
        RuleKind::Limit => ("Limit", "alarm"),
        RuleKind::Waste => ("Waste", "caution"),
    };
    let stake = finding.stake();
    write!(
        out,
        "<div class=\"finding {class}\"><h3>{kind}: {} <small>{}</small></h3><p>{}</p>",
        escape_markup(&finding.title),
        stake.unwrap_or_default(),
        escape_markup(&finding.message)
    )?;
    if with_advice {
        write!(
            out,
            "<p><b class=\"good\">Try:</b> {}</p>",
            escape_markup(&finding.advice)
        )?;
    }
    if let Some(outcome) = finding.outcome() {
        write!(out, "<p class=\"strong\">{}</p>", escape_markup(&outcome))?;
    }
    if has_code {
        let anchor = source::anchor(
            &finding.kernel,
            finding.place.as_ref().and_then(|place| place.row),
        );
        write!(out, "<p><a href=\"#{anchor}\">Show the code</a></p>")?;
    }
    writeln!(out, "</div>")
}

struct Spans<'a>(&'a Line);

impl fmt::Display for Spans<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (text, tone) in self.0.spans().iter().filter(|(text, _)| !text.is_empty()) {
            let class = match tone {
                Tone::Plain => "",
                Tone::Strong => "strong",
                Tone::Faint => "faint",
                Tone::Good => "good",
                Tone::Caution => "caution",
                Tone::Alarm => "alarm",
                Tone::Series(number) => ["k1", "k0", "k2", "k3"][number % 4],
            };
            let cells = text.chars().count();
            match text.chars().all(|c| matches!(c, '█' | '░')) {
                true => write!(
                    out,
                    "<span class=\"bar {class}\" style=\"width:{cells}ch\"></span>"
                ),
                false if class.is_empty() => write!(out, "{}", escape_markup(text)),
                false => write!(
                    out,
                    "<span class=\"{class}\">{}</span>",
                    escape_markup(text)
                ),
            }?;
        }
        Ok(())
    }
}
