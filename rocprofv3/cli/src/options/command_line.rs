//! Finds where our options end and the program begins.
//!
//! Lists are separated by blanks, switches take an optional value, and `--` may be left out, so no
//! general parser can tell. This one only groups the words; the definition then checks them.

use std::collections::VecDeque;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use clap::{Arg, Command};

use super::definition::{command, is_list, is_switch, named};
use super::values::{TRUE, boolean};
use super::{Given, Usage, refused};

const OMPT_CATEGORIES: [&str; 9] = [
    "all", "thread", "parallel", "task", "sync", "mutex", "target", "device", "error",
];

struct Splitter {
    words: VecDeque<OsString>,
    given: Given,
}

fn is_option(word: &OsStr) -> bool {
    word.len() > 1 && word.as_bytes().starts_with(b"-")
}

pub fn split(words: Vec<OsString>) -> Result<(Given, Vec<OsString>)> {
    let mut command = command();
    command.build();
    let mut splitter = Splitter {
        words: words.into(),
        given: Given::default(),
    };
    while let Some(word) = splitter.words.pop_front_if(|word| is_option(word)) {
        match word.as_bytes() {
            b"--" => break,
            [b'-', b'-', long @ ..] => splitter.long(&command, long)?,
            shorts => splitter.shorts(&command, &shorts[1..])?,
        }
    }
    Ok((splitter.given, splitter.words.into()))
}

/// Has the definition say what is wrong with a word, or print the help that it asks for.
fn leave_to_clap(command: &Command, word: String) -> anyhow::Error {
    match command
        .clone()
        .no_binary_name(true)
        .try_get_matches_from([&word])
    {
        Err(error) => error.into(),
        Ok(_) => Usage(format!("unknown option {word}")).into(),
    }
}

impl Splitter {
    fn long(&mut self, command: &Command, word: &[u8]) -> Result<()> {
        let mut halves = word.splitn(2, |&byte| byte == b'=');
        let name = String::from_utf8_lossy(halves.next().unwrap_or_default());
        if let Err(refusal) = refused::check(&name) {
            let value = halves
                .next()
                .map(|value| OsStr::from_bytes(value).to_owned());
            let value = value.or_else(|| self.boolean());
            let value = value.unwrap_or_default();
            return if refused::is_switched_off(&name, &value.to_string_lossy()) {
                Ok(())
            } else {
                Err(refusal.into())
            };
        }
        let option =
            named(command, &name).ok_or_else(|| leave_to_clap(command, format!("--{name}")))?;
        self.add(option, halves.next())
    }

    fn shorts(&mut self, command: &Command, mut letters: &[u8]) -> Result<()> {
        while let Some(&letter) = letters.split_off_first() {
            let letter = match char::from(letter) {
                // ROCm 6.4 had periods under the letter that later releases attach with.
                'p' if self
                    .words
                    .front()
                    .is_some_and(|next| next.as_bytes().contains(&b':')) =>
                {
                    'P'
                }

                letter => letter,
            };
            let option = command
                .get_arguments()
                .find(|option| option.get_short() == Some(letter));
            let option = option.filter(|_| letter != 'h');
            let option = option.ok_or_else(|| leave_to_clap(command, format!("-{letter}")))?;
            match letters {
                [] => self.add(option, None)?,
                [b'=', value @ ..] => return self.add(option, Some(value)),
                _ if is_switch(option) => self.add(option, Some(TRUE.as_bytes()))?,
                value => return self.add(option, Some(value)),
            }
        }
        Ok(())
    }

    fn add(&mut self, option: &Arg, attached: Option<&[u8]>) -> Result<()> {
        let name = option.get_long().unwrap_or_default().to_owned();
        // AMD's option takes a list of categories.
        while name == "ompt-trace"
            && let Some(category) = self
                .words
                .pop_front_if(|word| OMPT_CATEGORIES.iter().any(|known| word == known))
        {
            if category != "target" {
                return Err(Usage(format!("--ompt-trace {}: only target regions are traced here; rocprof-sys-run traces OpenMP on the host", category.display())).into());
            }
        }
        let mut values = match attached {
            Some(value) => vec![OsStr::from_bytes(value).to_owned()],
            None if is_switch(option) => vec![self.boolean().unwrap_or_else(|| TRUE.into())],
            None if option.get_action().takes_values() => self.values(option, &name)?,
            None => Vec::new(),
        };
        if is_switch(option) {
            values[0] = values[0]
                .to_str()
                .and_then(boolean)
                .map_or(values[0].clone(), OsString::from);
        }
        // Each `--pmc` is one list, kept apart from the next.
        if name == "pmc" {
            values = vec![values.join(OsStr::new(" "))];
        }
        let known = self.given.0.entry(name).or_default();
        if !is_list(option) {
            known.clear();
        }
        known.extend(values);
        Ok(())
    }

    /// In `--kernel-trace true`, with nothing after it, `true` is the program.
    fn boolean(&mut self) -> Option<OsString> {
        let is_last = self.words.len() == 1;
        self.words
            .pop_front_if(|word| !is_last && word.to_str().and_then(boolean).is_some())
    }

    fn values(&mut self, option: &Arg, name: &str) -> Result<Vec<OsString>> {
        let first = self.words.pop_front_if(|word| !is_option(word));
        let mut values = vec![first.ok_or_else(|| Usage(format!("--{name} needs a value")))?];
        let next_option = self.words.iter().find(|word| is_option(word));
        let ends_in_dashes = next_option.is_some_and(|word| word == "--");
        let belongs =
            |word: &mut OsString| is_list(option) && continues_list(option, word, ends_in_dashes);
        while let Some(value) = self.words.pop_front_if(belongs) {
            values.push(value);
        }
        Ok(values)
    }
}

/// Whether a word after a list's first value is another value, and not the program.
fn continues_list(option: &Arg, word: &OsStr, ends_in_dashes: bool) -> bool {
    let text = word.to_string_lossy();
    let takes_files =
        option.get_value_parser().type_id() == std::any::TypeId::of::<std::path::PathBuf>();
    if is_option(word) {
        false
    } else if option
        .get_possible_values()
        .iter()
        .any(|value| value.matches(&text, true))
    {
        true
    } else if takes_files {
        text.ends_with(".so")
            || text.contains(".so.")
            || (Path::new(word).is_file() && !is_executable(word.as_ref()))
    } else if text.contains('/') {
        false
    } else {
        let path = env::var_os("PATH").unwrap_or_default();
        let is_command = env::split_paths(&path).any(|folder| is_executable(&folder.join(word)));
        // A name among free-form values, such as kernel names, is a value if `--` closes the list.
        !is_command || (ends_in_dashes && option.get_possible_values().is_empty())
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_line(line: &str) -> (String, String) {
        let (given, program) = split(line.split(' ').map(OsString::from).collect()).unwrap();
        let joined = |words: Vec<OsString>| words.join(" ".as_ref()).into_string().unwrap();
        (joined(given.words()), joined(program))
    }

    #[test]
    fn finds_the_program_with_or_without_dashes() {
        for (line, options, program) in [
            ("--kernel-trace ./app -S", "--kernel-trace=true", "./app -S"),
            ("--kernel-trace true", "--kernel-trace=true", "true"),
            ("--kernel-trace OFF ./app", "--kernel-trace=false", "./app"),
            (
                "-f csv JSON sh -c x",
                "--output-format=csv --output-format=JSON",
                "sh -c x",
            ),
            ("-f csv ./app -- x", "--output-format=csv", "./app -- x"),
            (
                "-MToa -- -x",
                "--mangled-kernels=true --output-file=a --truncate-kernels=true",
                "-x",
            ),
            (
                "--kernel-names a sort -- ./app",
                "--kernel-names=a --kernel-names=sort",
                "./app",
            ),
            (
                "--preload a.so /b.so.1 ./app",
                "--preload=a.so --preload=/b.so.1",
                "./app",
            ),
            (
                "-p 1:2:3 4:5:6 env",
                "--collection-period=1:2:3 --collection-period=4:5:6",
                "env",
            ),
            ("--list-metrics", "--list-avail=true", ""),
        ] {
            assert_eq!(
                split_line(line),
                (options.to_owned(), program.to_owned()),
                "{line}"
            );
        }
    }

    #[test]
    fn whatever_is_accepted_reads_back_the_same() {
        let words = "-o -f -S -rT --stats=no --kernel-names --preload -- csv json x=y a.so ./app no - -P 1:1:1 é";
        let words: Vec<_> = words.split(' ').map(OsString::from).collect();
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(2), 0);
        for _ in 0..400 {
            let line: Vec<_> = (0..random.usize(..8))
                .map(|_| random.choice(&words).unwrap().clone())
                .collect();
            if let Ok((given, program)) = split(line.clone()) {
                assert!(line.ends_with(&program), "{line:?}");
                assert_eq!(split(given.words()).unwrap(), (given, vec![]), "{line:?}");
                accepted += 1;
            }
        }
        assert!(accepted > 200);
    }
}
