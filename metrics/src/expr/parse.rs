//! A precedence-climbing parser.

use std::str::FromStr;

use super::lex::{Kind, Token, token_at};
use super::words::Precedence;
use super::{Aggregate, Dimension, Expr, Function, Operator, Reduction, Resolution};

// Trees are walked by recursion, so their height is bounded. The longest real formulas add up
// two counters over 128 channels.
const NESTING_LIMIT: usize = 64;
const OPERATOR_LIMIT: usize = 600;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message} at character {column}")]
pub struct SyntaxError {
    /// Counted from 1.
    pub column: usize,
    pub message: String,
}

type Parsed<T> = Result<T, SyntaxError>;

impl FromStr for Expr {
    type Err = SyntaxError;

    fn from_str(source: &str) -> Parsed<Self> {
        let mut parser = Parser {
            source,
            next: token_at(source, 0),
            nesting: 0,
            operators: 0,
        };
        let expr = parser.expression()?;
        match parser.next.kind {
            Kind::End => Ok(expr),
            _ => Err(parser.expected("an operator")),
        }
    }
}

struct Parser<'a> {
    source: &'a str,
    next: Token<'a>,
    nesting: usize,
    operators: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Token<'a> {
        let following = token_at(self.source, self.next.end());
        std::mem::replace(&mut self.next, following)
    }

    fn accept(&mut self, text: &str) -> bool {
        let found = self.next.text == text;
        if found {
            self.advance();
        }
        found
    }

    fn require(&mut self, text: &str) -> Parsed<()> {
        match self.accept(text) {
            true => Ok(()),
            false => Err(self.expected(&format!("'{text}'"))),
        }
    }

    fn error(&self, at: Token<'_>, message: String) -> SyntaxError {
        let column = self.source[..at.offset].chars().count() + 1;
        SyntaxError { column, message }
    }

    fn expected(&self, what: &str) -> SyntaxError {
        self.error(self.next, format!("expected {what}, found {}", self.next))
    }

    /// Takes the next token if `read` understands it.
    fn take<T>(&mut self, what: &str, read: impl Fn(&str) -> Option<T>) -> Parsed<T> {
        let value = read(self.next.text).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(value)
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        if self.nesting == NESTING_LIMIT {
            let message = format!("nested more than {NESTING_LIMIT} deep");
            return Err(self.error(self.next, message));
        }
        self.nesting += 1;
        let expr = parse(self);
        self.nesting -= 1;
        expr
    }

    fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let then = parser.binary(Precedence::Or)?;
            if !parser.accept("if") {
                return Ok(then);
            }
            let condition = parser.binary(Precedence::Or)?;
            parser.require("else")?;
            Ok(Expr::If {
                condition: Box::new(condition),
                then: Box::new(then),
                otherwise: Box::new(parser.expression()?),
            })
        })
    }

    fn binary(&mut self, loosest: Precedence) -> Parsed<Expr> {
        let mut left = self.operand()?;
        let mut compared = false;
        while let Some(operator) = Operator::from_word(self.next.text)
            && operator.precedence() >= loosest
        {
            let token = self.advance();
            let compares = operator.precedence() == Precedence::Comparison;
            if compares && compared {
                return Err(self.error(token, "join two comparisons with 'and'".into()));
            }
            compared = compares;
            self.operators += 1;
            if self.operators > OPERATOR_LIMIT {
                return Err(self.error(token, format!("more than {OPERATOR_LIMIT} operators")));
            }
            let right = self.binary(operator.precedence().tighter())?;
            left = Expr::binary(operator, left, right);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        if self.accept("-") {
            return Ok(Expr::Negate(Box::new(self.nested(Self::operand)?)));
        }
        if self.accept("None") {
            return Ok(Expr::None);
        }
        if self.accept("(") {
            let inner = self.expression()?;
            return self.require(")").map(|()| inner);
        }
        match self.next.kind {
            Kind::Number => self.take("a number", number).map(Expr::Number),
            Kind::Variable => Ok(Expr::Variable(self.advance().text[1..].to_owned())),
            _ => self.named(),
        }
    }

    fn name(&mut self, what: &str) -> Parsed<String> {
        let reserved = ["if", "else", "and", "or", "None"].contains(&self.next.text);
        if self.next.kind != Kind::Word || reserved {
            return Err(self.expected(what));
        }
        Ok(self.advance().text.to_owned())
    }

    fn named(&mut self) -> Parsed<Expr> {
        let token = self.next;
        let name = self.name("a name or a number")?;
        if self.accept("[") {
            let index = self.expression()?;
            self.require("]")?;
            return Ok(Expr::Indexed(name, Box::new(index)));
        }
        if !self.accept("(") {
            return Ok(Expr::Name(name));
        }
        let call = match token.text {
            "reduce" => self.reduce(),
            "select" => self.select(),
            "accumulate" => self.accumulate(),
            "QUANTILE" => self.quantile(),
            word => match Reduction::from_word(word) {
                Some(reduction) => self.first_instances(reduction),
                None => self.call(token),
            },
        }?;
        self.require(")").map(|()| call)
    }

    fn separated<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.require("[")?;
        let items = self.separated(item)?;
        self.require("]").map(|()| items)
    }

    fn dimension(&mut self) -> Parsed<Dimension> {
        self.take("a dimension such as DIMENSION_XCC", Dimension::from_word)
    }

    fn whole_number(&mut self) -> Parsed<u32> {
        self.take("a whole number", |text| text.parse().ok())
    }

    fn reduce(&mut self) -> Parsed<Expr> {
        let inner = self.expression()?;
        self.require(",")?;
        let reduction = self.take("sum, avr, min or max", Reduction::from_word)?;
        let dimensions = match self.accept(",") {
            true => self.list(Self::dimension)?,
            false => Vec::new(),
        };
        Ok(Expr::Reduce(reduction, Box::new(inner), dimensions))
    }

    fn select(&mut self) -> Parsed<Expr> {
        let inner = self.expression()?;
        self.require(",")?;
        let picks = self.list(|parser| {
            let dimension = parser.dimension()?;
            parser.require("=")?;
            Ok((dimension, parser.list(Self::whole_number)?))
        })?;
        Ok(Expr::Select(Box::new(inner), picks))
    }

    fn accumulate(&mut self) -> Parsed<Expr> {
        let name = self.name("a counter")?;
        self.require(",")?;
        let resolution = self.take("HIGH_RES, LOW_RES or NONE", Resolution::from_word)?;
        Ok(Expr::Accumulate(name, resolution))
    }

    fn first_instances(&mut self, reduction: Reduction) -> Parsed<Expr> {
        let name = self.name("a counter")?;
        self.require(",")?;
        Ok(Expr::FirstInstances(reduction, name, self.whole_number()?))
    }

    fn quantile(&mut self) -> Parsed<Expr> {
        let inner = Box::new(self.expression()?);
        self.require(",")?;
        let fraction = |text: &str| number(text).filter(|&fraction| fraction <= 1.0);
        let fraction = self.take("a fraction from 0 to 1", fraction)?;
        Ok(Expr::Aggregate(Aggregate::Quantile(fraction), inner))
    }

    fn call(&mut self, name: Token<'_>) -> Parsed<Expr> {
        let mut arguments = self.separated(Self::expression)?;
        let count = arguments.len();
        let message = match (
            Aggregate::from_word(name.text),
            Function::from_word(name.text),
        ) {
            (Some(aggregate), _) if count == 1 => {
                return Ok(Expr::Aggregate(aggregate, Box::new(arguments.remove(0))));
            }
            (_, Some(function)) if function.arity().contains(&count) => {
                return Ok(Expr::Call(function, arguments));
            }
            (None, None) => format!("unknown function {name}"),
            _ => format!("wrong number of arguments ({count}) for {name}"),
        };
        Err(self.error(name, message))
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
