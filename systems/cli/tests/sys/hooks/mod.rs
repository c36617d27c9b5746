mod causal;
mod instrument;
mod programs;
mod run;
mod selection;
mod support;
