//! Kernel names at a chosen length.

use rocprof_text::{strip_descriptor_suffix, truncate_kernel_name};

/// AMD's `--kernel-verbose`: 1 is the bare name, 5 all of it, and each level between shows one
/// more depth of brackets.
pub fn abridged(name: &str, verbosity: u8) -> String {
    let name = strip_descriptor_suffix(name);
    match (verbosity, truncate_kernel_name(name)) {
        (5.., _) | (..=1, "") => name.to_owned(),
        (..=1, bare) => bare.to_owned(),
        (_, _) => {
            let (mut depth, deepest) = (0_usize, usize::from(verbosity) - 2);
            let is_kept = |c: &char| {
                depth -= usize::from(matches!(c, '>' | ')') && depth > 0);
                let is_kept = depth <= deepest;
                depth += usize::from(matches!(c, '<' | '('));
                is_kept
            };
            name.chars().filter(is_kept).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_level_shows_more() {
        let name = "void a::f<b<c<int>>, 2>(d<e>*) [clone .kd]";
        let wanted = [
            "f",
            "void a::f<>()",
            "void a::f<b<>, 2>(d<>*)",
            "void a::f<b<c<>>, 2>(d<e>*)",
            "void a::f<b<c<int>>, 2>(d<e>*)",
        ];
        assert_eq!(
            [1, 2, 3, 4, 5].map(|level| super::abridged(name, level)),
            wanted
        );
    }
}
