//! The roofline and the memory chart as SVG or PNG, drawn through plotters.

mod memory_chart;
mod pen;
mod roofline;

use std::io;

use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};
use rocprof_analysis::{Analysis, Machine, MemoryChart, Roofline};

use pen::{Drawing, register_fonts};

/// A PNG has this many pixels for each unit of the drawing: 300 dpi at a page's width.
const PNG_SCALE: usize = 2;
/// plotters does not smooth thick lines, so a PNG is drawn this many times larger and averaged down.
const OVERSAMPLING: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Svg,
    Png,
}

#[derive(Debug, thiserror::Error)]
pub enum NothingToDraw {
    #[error("no kernel was chosen")]
    NoKernel,
    #[error("there is no chart for this GPU")]
    NoChart,
    #[error("there is no roofline for this GPU")]
    NoRoofline,
    /// With the reason why no kernel has a point.
    #[error("{0}")]
    NoPoints(String),
}

pub struct Picture(Drawing);

impl Picture {
    /// A plot for each data type, or why there is nothing to draw.
    pub fn roofline(
        roofline: &Roofline,
        were_asked: bool,
        machine: &Machine,
    ) -> Result<Self, NothingToDraw> {
        register_fonts();
        roofline::draw(roofline, were_asked, &crate::gpu_name(machine)).map(Self)
    }

    /// `subject` names the kernel or dispatch.
    pub fn memory_chart(
        chart: &MemoryChart,
        subject: &str,
        machine: &Machine,
    ) -> Result<Self, NothingToDraw> {
        if chart.units.is_empty() {
            return Err(NothingToDraw::NoChart);
        }
        register_fonts();
        let gpu = crate::gpu_name(machine);
        Ok(Self(memory_chart::draw(chart, Some((subject, &gpu)))))
    }

    /// Of the kernels with the most time.
    pub fn roofline_of(run: &Analysis<'_>, most_kernels: usize) -> Result<Self, NothingToDraw> {
        let were_asked = !run.options().data_types.is_empty();
        Self::roofline(
            &run.roofline(most_kernels),
            were_asked,
            run.workload().machine(),
        )
    }

    /// Of the kernel with the most time, as in the report.
    pub fn memory_chart_of_top_kernel(run: &Analysis<'_>) -> Result<Self, NothingToDraw> {
        let kernel = run.kernels().next().ok_or(NothingToDraw::NoKernel)?;
        let subject = format!(
            "{} (counts {})",
            rocprof_text::elide(kernel.short_name(), 32),
            run.options().normalization.label()
        );
        Self::memory_chart(
            &run.of_kernel(kernel).memory_chart(),
            &subject,
            run.workload().machine(),
        )
    }

    /// For a page that has already named the GPU.
    pub fn untitled_roofline(roofline: &Roofline, were_asked: bool) -> Result<Self, NothingToDraw> {
        register_fonts();
        roofline::draw(roofline, were_asked, "").map(Self)
    }

    pub(crate) fn untitled_memory_chart(chart: &MemoryChart) -> Self {
        register_fonts();
        Self(memory_chart::draw(chart, None))
    }

    pub fn encode(&self, format: Format) -> io::Result<Vec<u8>> {
        match format {
            Format::Svg => self.svg().map(String::into_bytes),
            Format::Png => self.png(),
        }
    }

    pub fn svg(&self) -> io::Result<String> {
        let mut svg = String::new();
        let size = (self.0.width as u32, self.0.height as u32);
        self.0.render(
            &SVGBackend::with_string(&mut svg, size).into_drawing_area(),
            1.0,
        )?;
        Ok(svg)
    }

    fn png(&self) -> io::Result<Vec<u8>> {
        let [width, height] =
            [self.0.width, self.0.height].map(|length| length as usize * PNG_SCALE);
        let size = (
            (width * OVERSAMPLING) as u32,
            (height * OVERSAMPLING) as u32,
        );
        let mut large = vec![0; size.0 as usize * size.1 as usize * 3];
        let scale = (PNG_SCALE * OVERSAMPLING) as f64;
        self.0.render(
            &BitMapBackend::with_buffer(&mut large, size).into_drawing_area(),
            scale,
        )?;

        let mut sums = vec![0_u16; width * height * 3];
        for (y, row) in large.chunks(size.0 as usize * 3).enumerate() {
            let sums = &mut sums[y / OVERSAMPLING * width * 3..][..width * 3];
            for (sum, pixels) in sums.chunks_mut(3).zip(row.chunks(3 * OVERSAMPLING)) {
                pixels
                    .iter()
                    .enumerate()
                    .for_each(|(at, &part)| sum[at % 3] += u16::from(part));
            }
        }
        let pixels: Vec<u8> = sums
            .iter()
            .map(|sum| (sum / (OVERSAMPLING * OVERSAMPLING) as u16) as u8)
            .collect();
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish()?;
        Ok(file)
    }
}
