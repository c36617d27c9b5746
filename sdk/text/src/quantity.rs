//! Numbers for people to read.

/// A whole number with thousands separators: `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::with_capacity(digits.len() * 4 / 3);
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A count with its noun: `1 dispatch`, `2,000 dispatches`.
pub fn counted(number: u64, one: &str, many: &str) -> String {
    let noun = if number == 1 { one } else { many };
    format!("{} {noun}", grouped(number))
}

/// A count before a sentence whose subject is in the plural: `2 copies are lost`, `1 copy is lost`.
pub fn tally(count: u64, sentence: &str) -> String {
    const SUBJECTS: [[&str; 2]; 5] = [
        ["dispatches ", "dispatch "],
        ["copies ", "copy "],
        ["records ", "record "],
        ["kernels ", "kernel "],
        ["calls or ranges ", "call or range "],
    ];
    const VERBS: [[&str; 2]; 5] = [
        ["are ", "is "],
        ["were ", "was "],
        ["have ", "has "],
        ["had ", "had "],
        ["cannot ", "cannot "],
    ];
    fn singular<'a>(text: &'a str, forms: &[[&'a str; 2]]) -> Option<(&'a str, &'a str)> {
        forms
            .iter()
            .find_map(|&[many, one]| Some((one, text.strip_prefix(many)?)))
    }
    let of_one = || {
        let (subject, rest) = singular(sentence, &SUBJECTS).filter(|_| count == 1)?;
        let (verb, rest) = singular(rest, &VERBS)?;
        Some(format!("1 {subject}{verb}{rest}"))
    };
    of_one().unwrap_or_else(|| format!("{} {sentence}", grouped(count)))
}

/// A time to three significant digits, in the unit that suits it: `12.3 ms`.
pub fn duration(ns: f64) -> String {
    let (value, unit) = [(1e9, "s"), (1e6, "ms"), (1e3, "us")]
        .iter()
        .find(|(scale, _)| ns.abs() >= scale * 0.9995)
        .map_or((ns, "ns"), |&(scale, unit)| (ns / scale, unit));
    let decimals = match value.abs() {
        _ if unit == "ns" => 0,
        size if size >= 99.95 => 0,
        size if size >= 9.995 => 1,
        _ => 2,
    };
    format!("{value:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_digits_in_threes() {
        assert_eq!(grouped(0), "0");
        assert_eq!(grouped(999), "999");
        assert_eq!(grouped(1_234_567), "1,234,567");
        assert_eq!(counted(1, "copy", "copies"), "1 copy");
    }

    #[test]
    fn durations_round_into_the_next_unit() {
        assert_eq!(duration(12.0), "12 ns");
        assert_eq!(duration(12_345.0), "12.3 us");
        assert_eq!(duration(999_900.0), "1.00 ms");
        assert_eq!(duration(331e9), "331 s");
    }
}
