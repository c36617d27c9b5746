//! The memory chart and the roofline, as data.

use std::ops::RangeInclusive;

use super::read::{children, formula};
use crate::expr::Expr;
use crate::xml::{Element, ReadError};

/// A unit of the chip. The chart runs from the ALUs at the top down to memory, in lanes.
#[derive(Debug, Clone)]
pub struct ChartBox {
    pub name: String,
    pub title: String,
    pub lanes: RangeInclusive<usize>,
    /// The variable that gives its use as a percentage of its ceiling.
    pub load: Option<String>,
    pub figures: Vec<Figure>,
    /// The requests that reach it.
    pub arrows: Vec<Arrow>,
}

#[derive(Debug, Clone)]
pub struct Arrow {
    /// A position in the chart.
    pub from: usize,
    pub figures: Vec<Figure>,
}

#[derive(Debug, Clone)]
pub struct Figure {
    pub label: String,
    pub metric: String,
}

/// A level of memory in the roofline.
#[derive(Debug, Clone)]
pub struct Level {
    pub name: String,
    pub bytes: Expr,
    pub peak: Peak,
}

#[derive(Debug, Clone)]
pub struct DataType {
    pub name: String,
    /// Another type that the same counter holds.
    pub alias: Option<String>,
    /// `FLOP`, `IOP`, or `instr` for an instruction roofline.
    pub unit: String,
    pub pipes: Vec<Pipe>,
}

/// The vector ALUs or the matrix cores.
#[derive(Debug, Clone)]
pub struct Pipe {
    pub name: String,
    pub operations: Expr,
    pub peak: Peak,
}

/// Where a ceiling comes from, in units of a billion a second.
#[derive(Debug, Clone)]
pub struct Peak {
    /// Its column in `roofline.csv`.
    pub measured: Option<String>,
    pub nominal: Expr,
}

impl ChartBox {
    pub(super) fn read(
        element: &Element,
        above: &[Self],
        lineage: &[&str],
    ) -> Result<Self, ReadError> {
        element.allow(&["name", "title", "lanes", "load", "only", "except"])?;
        let lanes = element.require("lanes")?;
        let (first, last) = lanes.split_once('-').unwrap_or((lanes, lanes));
        let (Ok(first), Ok(last)) = (first.parse(), last.parse()) else {
            return Err(element
                .place
                .error("lanes must be a number or a range such as 1-3"));
        };
        let (mut figures, mut arrows) = (Vec::new(), Vec::new());
        for child in children(element, lineage) {
            match child.name.as_str() {
                "arrow" => arrows.push(Arrow::read(child, above, lineage)?),
                _ => figures.push(Figure::read(child)?),
            }
        }
        Ok(Self {
            name: element.required("name")?,
            title: element.required("title")?,
            lanes: first..=last,
            load: element.parsed("load")?,
            figures,
            arrows,
        })
    }

    /// The variables that it and its arrows show.
    pub fn metrics(&self) -> impl Iterator<Item = &str> {
        let on_arrows = self.arrows.iter().flat_map(|arrow| &arrow.figures);
        let figures = self.figures.iter().chain(on_arrows);
        figures
            .map(|figure| figure.metric.as_str())
            .chain(self.load.as_deref())
    }
}

impl Arrow {
    fn read(element: &Element, above: &[ChartBox], lineage: &[&str]) -> Result<Self, ReadError> {
        element.allow(&["from", "only", "except"])?;
        let name = element.require("from")?;
        let from = above.iter().position(|other| other.name == name);
        Ok(Self {
            from: from.ok_or_else(|| element.place.error(format!("no box {name:?} above")))?,
            figures: children(element, lineage)
                .map(Figure::read)
                .collect::<Result<_, _>>()?,
        })
    }
}

impl Figure {
    fn read(element: &Element) -> Result<Self, ReadError> {
        if element.name != "figure" {
            return Err(element.unexpected());
        }
        element.allow(&["label", "of", "only", "except"])?;
        Ok(Self {
            label: element.get("label").unwrap_or_default().to_owned(),
            metric: element.required("of")?,
        })
    }
}

impl Level {
    pub(super) fn read(element: &Element) -> Result<Self, ReadError> {
        element.allow(&["name", "bytes", "measured", "nominal", "only", "except"])?;
        Ok(Self {
            name: element.required("name")?,
            bytes: formula(element, "bytes")?,
            peak: Peak::read(element)?,
        })
    }
}

impl DataType {
    pub(super) fn read(element: &Element, lineage: &[&str]) -> Result<Self, ReadError> {
        element.allow(&["name", "also", "unit", "only", "except"])?;
        let pipe = |element: &Element| {
            element.allow(&[
                "name",
                "operations",
                "measured",
                "nominal",
                "only",
                "except",
            ])?;
            Ok(Pipe {
                name: element.required("name")?,
                operations: formula(element, "operations")?,
                peak: Peak::read(element)?,
            })
        };
        Ok(Self {
            name: element.required("name")?,
            alias: element.parsed("also")?,
            unit: element.required("unit")?,
            pipes: children(element, lineage)
                .map(pipe)
                .collect::<Result<_, ReadError>>()?,
        })
    }
}

impl Peak {
    fn read(element: &Element) -> Result<Self, ReadError> {
        Ok(Self {
            measured: element.parsed("measured")?,
            nominal: formula(element, "nominal")?,
        })
    }
}
