//! How values are combined and shown.

use rocprof_metrics::expr::{Expr, Operator};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub averaging: Averaging,
    pub normalization: Normalization,
    pub time_unit: TimeUnit,
    /// The data types of the roofline, such as `FP32`. If none, those that the kernels use most.
    pub data_types: Vec<String>,
}

/// How a ratio is taken over several dispatches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Averaging {
    /// Sum over sum, so that a dispatch weighs as much as the work it did.
    #[default]
    Sums,
    /// The mean of each dispatch's ratio, as AMD's analyzer had it before ROCm 7.14.
    Mean,
}

/// What counts are divided by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Normalization {
    #[default]
    Kernel,
    Wave,
    Cycle,
    Second,
}

impl Normalization {
    pub fn label(self) -> &'static str {
        match self {
            Self::Kernel => "per kernel",
            Self::Wave => "per wave",
            Self::Cycle => "per cycle",
            Self::Second => "per second",
        }
    }

    pub(crate) fn denominator(self) -> Expr {
        let variable = |name: &str| Expr::Variable(name.to_owned());
        match self {
            Self::Kernel => Expr::Number(1.0),
            Self::Wave => Expr::Name("SQ_WAVES".to_owned()),
            Self::Cycle => variable("cycles"),
            Self::Second => Expr::binary(Operator::Divide, variable("duration"), Expr::Number(1e9)),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Microseconds,
    #[default]
    Nanoseconds,
}

impl TimeUnit {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Seconds => "s",
            Self::Milliseconds => "ms",
            Self::Microseconds => "us",
            Self::Nanoseconds => "ns",
        }
    }

    pub fn nanoseconds(self) -> f64 {
        match self {
            Self::Seconds => 1e9,
            Self::Milliseconds => 1e6,
            Self::Microseconds => 1e3,
            Self::Nanoseconds => 1.0,
        }
    }
}
