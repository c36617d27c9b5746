//! Writes files, never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rocprof_analysis::{Analysis, Id};
use rocprof_report::export::{Delimited, Request};
use rocprof_report::plot::{Format, Picture};

use crate::terminal::complain;

/// A file, or else stdout.
pub struct Destination<'a>(Option<&'a Path>);

impl<'a> Destination<'a> {
    pub fn new(path: Option<&'a Path>, inputs: &[PathBuf]) -> Result<Self> {
        let path = path.filter(|path| *path != Path::new("-"));
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        if let Some(target) = path.and_then(identity)
            && let Some(input) = inputs.iter().find(|input| identity(input) == Some(target))
        {
            bail!(
                "{} is an input; it will not be written over",
                input.display()
            );
        }
        Ok(Self(path))
    }

    pub fn write(self, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        let through = |out: &mut (dyn Write + Send)| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            fill(&mut out)?;
            Ok(out.flush()?)
        };
        let Some(path) = self.0 else {
            return through(&mut io::stdout());
        };
        let cannot = || format!("cannot write {}", path.display());
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).with_context(cannot)?;
        }
        through(&mut File::create(path).with_context(cannot)?).with_context(cannot)
    }
}

/// With several runs, each has a folder named by its letter.
pub fn save_tables(
    folder: &Path,
    runs: &[Analysis<'_>],
    request: &Request,
    inputs: &[PathBuf],
) -> Result<()> {
    for (letter, run) in ('A'..).zip(runs) {
        let folder = if runs.len() > 1 {
            folder.join(letter.to_string())
        } else {
            folder.to_owned()
        };
        for table in run.tables(&request.ids) {
            let title = table
                .title
                .replace(|c: char| !c.is_alphanumeric() && !"-()".contains(c), "_");
            let path = folder.join(format!("{}_{title}.csv", table.name));
            Destination::new(Some(&path), inputs)?.write(|out| {
                Ok(Delimited::csv(out)
                    .raw(request.has_raw_cells)
                    .write(&table)?)
            })?;
        }
    }
    Ok(())
}

pub fn picture_format(path: &Path) -> Option<Format> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "svg" => Some(Format::Svg),
        "png" => Some(Format::Png),
        _ => None,
    }
}

/// The roofline goes to `path` and the memory chart beside it, unless `ids` ask for only one.
/// Runs after the first add their letter.
pub fn save_plots(
    path: &Path,
    runs: &[Analysis<'_>],
    ids: &[Id],
    most_kernels: usize,
    inputs: &[PathBuf],
) -> Result<()> {
    let format = picture_format(path).unwrap_or(Format::Svg);
    let (asks_chart, asks_roofline) = (Id::MEMORY_CHART.is_among(ids), Id::ROOFLINE.is_among(ids));
    let (wants_chart, wants_roofline) =
        (asks_chart || !asks_roofline, asks_roofline || !asks_chart);
    let mut missing = Vec::new();
    for (letter, run) in ('A'..).zip(runs) {
        let path = if letter == 'A' {
            path.to_owned()
        } else {
            suffixed(path, &letter.to_string())
        };
        let mut pictures = Vec::new();
        if wants_roofline {
            let picture = Picture::roofline_of(run, most_kernels);
            pictures.push((path.clone(), picture));
        }
        if wants_chart {
            pictures.push((
                if wants_roofline {
                    suffixed(&path, "memory")
                } else {
                    path
                },
                Picture::memory_chart_of_top_kernel(run),
            ));
        }
        for (path, picture) in pictures {
            match picture {
                Ok(picture) => {
                    Destination::new(Some(&path), inputs)?
                        .write(|out| Ok(out.write_all(&picture.encode(format)?)?))?;
                    complain("note", &format!("wrote {}", path.display()));
                }
                Err(cause) => {
                    missing.push(format!("nothing to draw in {}: {cause}", path.display()))
                }
            }
        }
    }
    if !missing.is_empty() {
        bail!(missing.join("; "));
    }
    Ok(())
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{suffix}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}
