//! Turns a finished screen into ASCII, so that no view has to think of it.

use ratatui::buffer::Buffer;

pub fn reduce(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if !cell.symbol().is_ascii() {
            cell.set_char(cell.symbol().chars().next().map_or('?', plain));
        }
    }
}

fn plain(symbol: char) -> char {
    match symbol {
        '─' | '▃' | '▄' => '-',
        '━' | '▅' | '▆' | '▓' => '=',
        '│' | '▉' | '┊' => '|',
        '┃' | '█' | '▇' | '■' => '#',
        '▁' => '_',
        '▂' | '░' | '·' => '.',
        '▒' => ':',
        '…' => '~',
        '↑' | '▲' => '^',
        '↓' | '▼' | '▾' => 'v',
        '←' | '◀' => '<',
        '→' | '▶' | '▸' | '›' => '>',
        '●' => 'o',
        '○' => 'x',
        '◆' => '*',
        '™' => ' ',
        '\u{2500}'..='\u{257f}' => '+',
        '\u{2800}'..='\u{28ff}' => match (symbol as u32 & 0x1b != 0, symbol as u32 & 0xe4 != 0) {
            (true, true) => '-',
            (true, false) => '\'',
            (false, _) => '.',
        },
        _ => '?',
    }
}
