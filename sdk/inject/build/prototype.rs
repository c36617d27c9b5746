//! Reads a C prototype and places its arguments as the x86-64 System V ABI does.

use std::collections::HashMap;

const REGISTERS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Class {
    /// One word, and the `Shape` that it is recorded as.
    Word(&'static str),
    Float,
    Dim3,
    /// So many words on the stack, and the names of those that are recorded.
    Memory(usize, &'static [&'static str]),
}

pub struct Types(HashMap<String, Class>);

impl Types {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut types = HashMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (class, names) = line
                .split_once(": ")
                .ok_or(format!("no class in {line:?}"))?;
            let class = match class {
                "none" => Class::Word("Nothing"),
                "address" => Class::Word("Address"),
                "text" => Class::Word("Text"),
                "u8" => Class::Word("U8"),
                "u16" => Class::Word("U16"),
                "u32" => Class::Word("U32"),
                "u64" => Class::Word("U64"),
                "i32" => Class::Word("I32"),
                "i64" => Class::Word("I64"),
                "float" => Class::Float,
                "dim3" => Class::Dim3,
                "extent" => Class::Memory(3, &["width", "height", "depth"]),
                "pitched" => Class::Memory(4, &["ptr", "pitch", "xsize", "ysize"]),
                other => {
                    let bytes = other
                        .strip_prefix("struct")
                        .and_then(|n| n.parse::<usize>().ok());
                    Class::Memory(bytes.ok_or(format!("unknown class {other}"))? / 8, &[])
                }
            };
            types.extend(names.split(", ").map(|name| (name.to_owned(), class)));
        }
        Ok(Self(types))
    }

    fn class(&self, name: &str) -> Result<Class, String> {
        if name.contains('*') {
            return Ok(Class::Word("Address"));
        }
        let class = self.0.get(name).copied();
        class.ok_or_else(|| format!("{name} is not in types.txt"))
    }
}

pub struct Parameter {
    pub name: String,
    pub type_name: String,
    pub class: Class,
    pub is_output: bool,
    /// Its first word, counting the six registers and then the stack.
    pub word: usize,
}

pub struct Prototype {
    pub slot: Option<usize>,
    pub name: String,
    pub symbol: String,
    pub result: Class,
    pub parameters: Vec<Parameter>,
    pub registers: usize,
    pub stack_words: usize,
}

impl Prototype {
    pub fn parse(line: &str, types: &Types) -> Result<Self, String> {
        let (head, rest) = line.split_once('(').ok_or("no parameter list")?;
        let (list, symbol) = rest.split_once(')').ok_or("no closing bracket")?;
        let (head, name) = head.rsplit_once(' ').ok_or("no return type")?;
        let numbered = head.split_once(' ');
        let numbered = numbered.and_then(|(slot, result)| Some((slot.parse().ok()?, result)));
        let result = types.class(numbered.map_or(head, |(_, result)| result))?;
        let mut prototype = Self {
            slot: numbered.map(|(slot, _)| slot),
            name: name.to_owned(),
            symbol: symbol.strip_prefix(" = ").unwrap_or(name).to_owned(),
            result,
            parameters: Vec::new(),
            // A large result is written through a hidden first argument.
            registers: matches!(result, Class::Memory(..)).into(),
            stack_words: 0,
        };
        match list {
            "" => {}
            "..." => (prototype.registers, prototype.stack_words) = (REGISTERS, 8),
            _ => list
                .split(", ")
                .try_for_each(|text| prototype.add(text, types))?,
        }
        Ok(prototype)
    }

    fn add(&mut self, text: &str, types: &Types) -> Result<(), String> {
        let declaration = text.strip_prefix("out ").unwrap_or(text);
        let (type_name, name) = declaration.rsplit_once(' ').ok_or("unnamed parameter")?;
        let class = types.class(type_name)?;
        let (words, in_memory) = match class {
            Class::Float => (0, false),
            Class::Word(_) => (1, false),
            Class::Dim3 => (2, false),
            Class::Memory(words, _) => (words, true),
        };
        let word = if in_memory || self.registers + words > REGISTERS {
            self.stack_words += words;
            REGISTERS + self.stack_words - words
        } else {
            self.registers += words;
            self.registers - words
        };
        self.parameters.push(Parameter {
            name: name.to_owned(),
            type_name: type_name.to_owned(),
            class,
            is_output: declaration != text,
            word,
        });
        Ok(())
    }

    /// The word of the first parameter that has one of these types.
    pub fn word_of_type(&self, type_names: &[&str]) -> Option<usize> {
        let mut parameters = self.parameters.iter();
        let found = parameters.find(|p| type_names.contains(&p.type_name.as_str()));
        found.map(|parameter| parameter.word)
    }
}
