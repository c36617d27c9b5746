use std::sync::Arc;

use rocprof_metrics::eval::{Column, Reason, Scope, Unit, Units, Value, Values, evaluate};
use rocprof_metrics::expr::Dimension;

/// Four dispatches, and for `U` five units: two on XCC 0 and three on XCC 1.
struct Sample;

impl Scope for Sample {
    fn counter(&self, name: &str, index: Option<usize>) -> Values<'_> {
        match (name, index) {
            ("A", None) => Values::column(&[1.0, 2.0, 3.0, 10.0][..]),
            ("A", Some(index)) => Values::column(vec![index as f64; 4]),
            ("B", _) => Values::column(&[2.0, 0.0, 6.0, 5.0][..]),
            ("GAPPY", _) => Column::new(&[f64::NAN, 1.0, 1.0, 1.0][..])
                .with_gap(missing(name))
                .into(),
            ("U", _) => {
                let unit = |(xcc, instance)| {
                    Unit::default()
                        .with(Dimension::Xcc, xcc)
                        .with(Dimension::Instance, instance)
                };
                let list = [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)].map(unit).to_vec();
                let units = Units::new(vec![Dimension::Xcc, Dimension::Instance], list);
                Values::per_unit(Arc::new(units), vec![1.0, 2.0, 4.0, 8.0, 16.0])
            }
            _ => missing(name).into(),
        }
    }

    fn variable(&self, _: &str) -> Values<'_> {
        7.0.into()
    }
}

fn missing(name: &str) -> Reason {
    Reason::NotCollected(name.into())
}

fn scalar(formula: &str) -> Value {
    evaluate(&formula.parse().unwrap(), &Sample).scalar()
}

fn rows(formula: &str) -> [Value; 4] {
    let values = evaluate(&formula.parse().unwrap(), &Sample);
    [0, 1, 2, 3].map(|row| values.get(row))
}

fn check(cases: &[(&str, f64)]) {
    for &(formula, expected) in cases {
        assert_eq!(scalar(formula), Ok(expected), "{formula}");
    }
}

#[test]
fn arithmetic_has_the_usual_precedence_and_keeps_decimals() {
    check(&[
        ("10-3-2", 5.0),
        ("10-3+2", 9.0),
        ("2+3*4", 14.0),
        ("8/4/2", 1.0),
        ("1.5*2", 3.0),
        ("-2*-.5e1", 10.0),
        ("1 if 2 > 3 else 4 if 1 == 1 and 0 or 1 else 5", 4.0),
        ("ROUND(2.5) + ROUND(3.5, 0)", 6.0),
        ("ROUND(1.26, 1)", 1.3),
        ("TO_INT(-1.9)", -1.0),
        ("MOD(-1, 8)", 7.0),
        ("MIN(3, $x, 5) + MAX(3, $x)", 10.0),
        ("FLOOR(1.5) + CEIL(1.5) + ABS(-4) + SQRT(9)", 10.0),
    ]);
    assert_eq!(scalar(&format!("{}1", "1+".repeat(600))), Ok(601.0));
}

#[test]
fn aggregates_skip_rows_without_a_number() {
    check(&[
        ("AVG(A)", 4.0),
        ("SUM(A)", 16.0),
        ("MIN(A)", 1.0),
        ("MAX(A)", 10.0),
        ("MEDIAN(A)", 2.5),
        ("QUANTILE(A, 0.75)", 4.75),
        ("QUANTILE(A, 1)", 10.0),
        ("STD(A)", (50.0f64 / 3.0).sqrt()),
        ("AVG(A / B)", 1.0),
        ("COUNT(A / B)", 3.0),
        ("MEDIAN(A if B != 0 else None)", 3.0),
        ("SUM(A[$x - 1])", 24.0),
    ]);
    let long = Values::column((0..1001).map(f64::from).collect::<Vec<_>>());
    assert_eq!(
        long.aggregate(rocprof_metrics::expr::Aggregate::Mean),
        Ok(500.0)
    );
}

#[test]
fn each_row_keeps_its_own_reason() {
    assert_eq!(
        rows("1 + (GAPPY / B if A != 3 else None)"),
        [
            Err(missing("GAPPY")),
            Err(Reason::DivisionByZero),
            Err(Reason::NotApplicable),
            Ok(1.2)
        ]
    );
    assert_eq!(scalar("AVG(A / (B - B))"), Err(Reason::DivisionByZero));
    assert_eq!(scalar("AVG(A + C)"), Err(missing("C")));
    assert_eq!(
        scalar("STD(A if A == 1 else None)"),
        Err(Reason::TooFewRows)
    );
    assert_eq!(scalar("1e300 * 1e300"), Err(Reason::OutOfRange));
}

#[test]
fn absence_can_be_tested_and_replaced() {
    assert_eq!(rows("GAPPY != None"), [0.0, 1.0, 1.0, 1.0].map(Ok));
    assert_eq!(rows("COALESCE(C, A / B, 9)"), [0.5, 9.0, 0.5, 2.0].map(Ok));
    assert_eq!(scalar("COALESCE(C, D)"), Err(missing("C")));
    assert_eq!(rows("B != 0 and A / B > 1"), [0.0, 0.0, 0.0, 1.0].map(Ok));
}

#[test]
fn reductions_cover_the_units_that_exist() {
    check(&[
        ("reduce(U, sum)", 31.0),
        ("reduce(U, avr)", 6.2),
        ("reduce(32 / U, min)", 2.0),
        ("reduce(20 - U, max)", 19.0),
        ("reduce(reduce(U, sum, [DIMENSION_INSTANCE]), min)", 3.0),
        (
            "select(U, [DIMENSION_XCC=[1], DIMENSION_INSTANCE=[1]])",
            8.0,
        ),
        ("reduce(select(U, [DIMENSION_INSTANCE=[0,2]]), sum)", 21.0),
        ("sum(U, 2)", 15.0),
        ("min(U, 16)", 5.0),
        ("SUM(reduce(A, sum))", 16.0),
    ]);
    assert_eq!(scalar("reduce(A, max)"), Err(Reason::NeedsUnits));
    assert_eq!(scalar("reduce(U + A, sum)"), Err(Reason::ShapeMismatch));
    assert!(matches!(
        scalar("select(U, [DIMENSION_XCC=[2]])"),
        Err(Reason::NotOnChip(_))
    ));
}
