use fastrand::Rng;
use rocprof_metrics::expr::{
    Aggregate, Dimension, Expr, Function, Operator, Reduction, Resolution,
};

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn random_tree(rng: &mut Rng, depth: u32) -> Expr {
    let name = pick(rng, &["A", "SQ_WAVES", "e5", "sum", "iffy"]).to_owned();
    let inner = |rng: &mut Rng| Box::new(random_tree(rng, depth - 1));
    match rng.u32(..if depth == 0 { 6 } else { 20 }) {
        0 => Expr::Number(rng.f64() * 10f64.powi(rng.i32(-8..20))),
        1 => Expr::None,
        2 => Expr::Name(name),
        3 => Expr::Variable(name),
        4 => Expr::Accumulate(name, pick(rng, Resolution::ALL)),
        5 => Expr::FirstInstances(pick(rng, Reduction::ALL), name, rng.u32(..)),
        6 => Expr::Indexed(name, inner(rng)),
        7 => Expr::Negate(inner(rng)),
        8 => Expr::If {
            condition: inner(rng),
            then: inner(rng),
            otherwise: inner(rng),
        },
        9 => Expr::Call(
            pick(rng, &[Function::Least, Function::Round]),
            vec![*inner(rng), *inner(rng)],
        ),
        10 => Expr::Aggregate(
            pick(rng, &[Aggregate::Min, Aggregate::Quantile(0.25)]),
            inner(rng),
        ),
        11 => Expr::Reduce(
            pick(rng, Reduction::ALL),
            inner(rng),
            Dimension::ALL[..rng.usize(..3)].to_vec(),
        ),
        12 => Expr::Select(
            inner(rng),
            vec![(pick(rng, Dimension::ALL), vec![0, rng.u32(..)])],
        ),
        _ => Expr::Binary(pick(rng, Operator::ALL), inner(rng), inner(rng)),
    }
}

#[test]
fn any_tree_survives_printing_and_parsing() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let tree = random_tree(&mut rng, 5);
        assert_eq!(tree.to_string().parse(), Ok(tree.clone()), "{tree}");
    }
}

#[test]
fn damaged_formulas_parse_or_point_into_the_text() {
    let mut rng = Rng::with_seed(2);
    let debris: Vec<char> = "()[],$=!<.e-9 é\0".chars().collect();
    for _ in 0..5000 {
        let mut text: Vec<char> = random_tree(&mut rng, 3).to_string().chars().collect();
        let place = rng.usize(..text.len());
        text[place] = pick(&mut rng, &debris);
        match text.iter().collect::<String>().parse::<Expr>() {
            Ok(tree) => assert_eq!(tree.to_string().parse(), Ok(tree)),
            Err(error) => assert!((1..=text.len() + 1).contains(&error.column)),
        }
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, message) in [
        (
            "",
            "expected a name or a number, found the end of the formula at character 1",
        ),
        ("A B", "expected an operator, found 'B' at character 3"),
        ("2*32B", "expected a number, found '32B' at character 3"),
        (
            "reduce(A,avg)",
            "expected sum, avr, min or max, found 'avg' at character 10",
        ),
        ("1+mean(A)", "unknown function 'mean' at character 3"),
        (
            "MOD(A)",
            "wrong number of arguments (1) for 'MOD' at character 1",
        ),
        (
            "1 < A < 3",
            "join two comparisons with 'and' at character 7",
        ),
        (
            "QUANTILE(A, 75)",
            "expected a fraction from 0 to 1, found '75' at character 13",
        ),
    ] {
        assert_eq!(text.parse::<Expr>().unwrap_err().to_string(), message);
    }
}

#[test]
fn huge_formulas_are_refused() {
    for (piece, cause) in [
        ("(", "nested"),
        ("-", "nested"),
        ("1 if 1 else ", "nested"),
        ("1+", "operators"),
    ] {
        let error = piece.repeat(100_000).parse::<Expr>().unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn trees_can_be_rewritten() {
    let tree: Expr = "AVG(A[$ch] / $denom) + A".parse().unwrap();
    assert_eq!(
        (tree.names(), tree.variables()),
        (vec!["A"], vec!["ch", "denom"])
    );
    let bound = tree.rewrite(&mut |node| match node {
        Expr::Variable(name) if name == "denom" => "B - C".parse().unwrap(),
        other => other,
    });
    assert_eq!(bound.to_string(), "AVG(A[$ch] / (B - C)) + A");
}

#[test]
fn every_formula_of_amd_parses() {
    let Some(data) = rocprof_test_data::data("") else {
        return;
    };
    for table in [
        "counters/derived.tsv",
        "compute-metrics/gfx90a.tsv",
        "compute-metrics/gfx950.tsv",
    ] {
        let text = std::fs::read_to_string(data.join(table)).unwrap();
        for line in text.lines().skip(1) {
            let formula = line.rsplit('\t').next().unwrap().replace("{ch}", "$ch");
            assert!(
                formula.is_empty() || formula.parse::<Expr>().is_ok(),
                "{formula}"
            );
        }
    }
}
