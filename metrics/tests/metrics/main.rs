mod evaluation;
mod language;
