mod disassembly;
mod results;
