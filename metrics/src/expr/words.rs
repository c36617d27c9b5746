//! The fixed words of the language, each with its spelling.

use std::fmt;

macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$note])* $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }

            pub fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.word() == word)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(self.word())
            }
        }
    };
}

words! {
    /// Comparisons, `and` and `or` give 1 or 0.
    Operator {
        Or = "or",
        And = "and",
        Equal = "==",
        NotEqual = "!=",
        Less = "<",
        LessOrEqual = "<=",
        Greater = ">",
        GreaterOrEqual = ">=",
        Add = "+",
        Subtract = "-",
        Multiply = "*",
        Divide = "/",
    }
}

/// How tightly a construct binds, loosest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Conditional,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Operand,
}

impl Precedence {
    pub(super) fn tighter(self) -> Self {
        match self {
            Self::Conditional => Self::Or,
            Self::Or => Self::And,
            Self::And => Self::Comparison,
            Self::Comparison => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product | Self::Operand => Self::Operand,
        }
    }
}

impl Operator {
    pub(super) fn precedence(self) -> Precedence {
        match self {
            Self::Or => Precedence::Or,
            Self::And => Precedence::And,
            Self::Add | Self::Subtract => Precedence::Sum,
            Self::Multiply | Self::Divide => Precedence::Product,
            _ => Precedence::Comparison,
        }
    }
}

words! {
    /// Functions of one row.
    Function {
        /// To a number of decimals (0 if not given), half to even.
        Round = "ROUND",
        Truncate = "TO_INT",
        Floor = "FLOOR",
        Ceiling = "CEIL",
        Absolute = "ABS",
        SquareRoot = "SQRT",
        /// The remainder, with the sign of the divisor.
        Modulo = "MOD",
        Least = "MIN",
        Greatest = "MAX",
        /// The first argument that has a value.
        Coalesce = "COALESCE",
    }
}

impl Function {
    pub(super) fn arity(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Self::Round => 1..=2,
            Self::Modulo => 2..=2,
            Self::Least | Self::Greatest | Self::Coalesce => 2..=usize::MAX,
            _ => 1..=1,
        }
    }
}

words! {
    /// How the units of a chip are combined.
    Reduction {
        Sum = "sum",
        Average = "avr",
        Min = "min",
        Max = "max",
    }
}

words! {
    /// An axis along which a block is replicated, outermost first.
    Dimension {
        Xcc = "DIMENSION_XCC",
        Aid = "DIMENSION_AID",
        Instance = "DIMENSION_INSTANCE",
        ShaderEngine = "DIMENSION_SHADER_ENGINE",
        ShaderArray = "DIMENSION_SHADER_ARRAY",
        Wgp = "DIMENSION_WGP",
    }
}

words! {
    /// How often the hardware adds a level to its running total.
    Resolution {
        /// Never: the event is read as it is.
        None = "NONE",
        /// Every fourth cycle.
        Low = "LOW_RES",
        /// Every cycle.
        High = "HIGH_RES",
    }
}

/// How dispatches are combined. Rows without a value are left out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aggregate {
    Sum,
    Mean,
    Min,
    Max,
    Median,
    /// Of a sample: divides by n - 1.
    StandardDeviation,
    /// Interpolated linearly; the fraction is from 0 to 1.
    Quantile(f64),
    Count,
}

impl Aggregate {
    pub fn word(self) -> &'static str {
        match self {
            Self::Sum => "SUM",
            Self::Mean => "AVG",
            Self::Min => "MIN",
            Self::Max => "MAX",
            Self::Median => "MEDIAN",
            Self::StandardDeviation => "STD",
            Self::Quantile(_) => "QUANTILE",
            Self::Count => "COUNT",
        }
    }

    /// The aggregate of one argument that is spelt `word`.
    pub(super) fn from_word(word: &str) -> Option<Self> {
        use Aggregate::{Count, Max, Mean, Median, Min, StandardDeviation, Sum};
        [Sum, Mean, Min, Max, Median, StandardDeviation, Count]
            .into_iter()
            .find(|known| known.word() == word)
    }
}
