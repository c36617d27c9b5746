//! The roofline's section of the report: the picture, its legend and a table of its points.

use ratatui::layout::Margin;
use rocprof_analysis::roofline::{Plot, Roofline};

use super::{Block, Page};
use crate::axes::{Geometry, ceiling_label, drawn, why_empty};
use crate::line::{Line, Tone};
use crate::plot::Picture;
use crate::terminal::area::cells;
use crate::terminal::printed;
use crate::terminal::roofline::{Chart, marker};
use crate::terminal::spans::flow;

const HEIGHT: u16 = 15;
const WIDEST: usize = 120;

impl Page {
    /// At most `most` plots. `were_asked` says that the user chose the data types, and `whose` names the run in a comparison.
    pub fn roofline(&mut self, roofline: &Roofline, were_asked: bool, most: usize, whose: &str) {
        let plots = drawn(roofline, were_asked);
        let is_drawn = plots.iter().any(|plot| plot.has_points());
        if !whose.is_empty() {
            match is_drawn {
                true => self.only(Block::Terminal, |page| page.heading("Roofline", whose)),
                false => self.heading("Roofline", whose),
            }
        }
        if let ([], Some(last)) = (&plots[..], roofline.plots.last()) {
            self.heading("Roofline", &format!("no points: {}", why_empty(last)));
        }
        if !is_drawn {
            return self.plots(roofline, &plots, most);
        }
        self.only(Block::Terminal, |page| page.plots(roofline, &plots, most));
        self.only(Block::Web, |page| {
            let owned = roofline.clone();
            let draw = move || Picture::untitled_roofline(&owned, were_asked).ok();
            page.heading("Roofline", whose);
            page.blocks.push(Block::Picture(Box::new(draw)));
            for plot in plots {
                page.push(Line::toned(plot.title(), Tone::Strong));
                page.table(&roofline.point_table(plot));
            }
        });
    }

    fn plots(&mut self, roofline: &Roofline, plots: &[&Plot], most: usize) {
        for plot in plots.iter().take(most) {
            let Some(geometry) = Geometry::new(roofline, plot, None) else {
                self.heading(&plot.title(), &format!("no points: {}", why_empty(plot)));
                continue;
            };
            let note = if plot.unit == "instr" {
                "vector instructions, not FLOPs: "
            } else {
                ""
            };
            self.heading(
                &plot.title(),
                &format!("{note}G{0}/s against {0}/byte", plot.unit),
            );
            let chart = Chart {
                geometry,
                plot,
                label: &|index| format!("#{}", plot.points[index].rank),
                selected: None,
                baseline: None,
                has_legend: true,
            };
            let width = cells(self.style.width.min(WIDEST));
            self.drawing(printed(width, HEIGHT, |surface| {
                chart.paint(surface, surface.area().inner(Margin::new(2, 0)));
            }));
            self.legend(roofline, plot);
            self.table(&roofline.point_table(plot));
        }
        let others: Vec<&str> = plots
            .iter()
            .skip(most)
            .map(|plot| plot.data_type.as_str())
            .collect();
        if !others.is_empty() {
            self.paragraph(
                "  ",
                &format!("Also in use: -R {}", others.join(" ")),
                Tone::Faint,
            );
        }
    }

    fn legend(&mut self, roofline: &Roofline, plot: &Plot) {
        let levels = roofline
            .bandwidths
            .iter()
            .enumerate()
            .filter(|(level, _)| plot.uses(*level))
            .map(|(level, ceiling)| {
                marker(level).with(format!(" {}", ceiling_label(ceiling, "GB/s")), Tone::Plain)
            });
        let unknown = plot
            .peaks
            .iter()
            .filter(|peak| peak.value.is_err())
            .map(|peak| ceiling_label(peak, "").into());
        let is_measured = roofline
            .bandwidths
            .iter()
            .any(|ceiling| ceiling.is_measured);
        let device = roofline.benchmarked_device.filter(|_| is_measured);
        let source =
            device.map(|device| Line::toned(format!("measured on device {device}"), Tone::Faint));
        let entries = levels.chain(unknown).chain(source);
        for line in flow(entries, self.style.width.saturating_sub(2)) {
            self.push(Line::from("  ").then(line));
        }
    }
}
