//! Keys and the mouse, as the views want them.

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Control(char),
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Home,
    End,
    Enter,
    Escape,
    Backspace,
    Tab,
    BackTab,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mouse {
    Press,
    Drag,
    Release,
    WheelUp,
    WheelDown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    /// With its column and row.
    Mouse(Mouse, u16, u16),
}

impl Key {
    /// With the keys of vi and of pagers as the arrows that they stand for. Not for typing.
    pub(crate) fn as_movement(self) -> Self {
        match self {
            Self::Char('h') => Self::Left,
            Self::Char('j') | Self::Control('n') => Self::Down,
            Self::Char('k') | Self::Control('p') => Self::Up,
            Self::Char('l') => Self::Right,
            Self::Char('g') => Self::Home,
            Self::Char('G') => Self::End,
            Self::Control('b' | 'u') => Self::PageUp,
            Self::Control('f' | 'd') => Self::PageDown,
            other => other,
        }
    }

    /// What typing it does to a line of text. False if nothing.
    pub(crate) fn edit(self, text: &mut String) -> bool {
        match self {
            Self::Char(c) => text.push(c),
            Self::Backspace => drop(text.pop()),
            Self::Control('u' | 'w') => text.clear(),
            _ => return false,
        }
        true
    }

    fn of(event: KeyEvent) -> Option<Self> {
        let has = |modifier| event.modifiers.contains(modifier);
        Some(match event.code {
            KeyCode::Char('h') if has(KeyModifiers::CONTROL) => Self::Backspace,
            KeyCode::Char('j') if has(KeyModifiers::CONTROL) => Self::Enter,
            KeyCode::Char(c) if has(KeyModifiers::CONTROL) => Self::Control(c),
            KeyCode::Char(c) => Self::Char(c),
            KeyCode::Left if has(KeyModifiers::SHIFT) => Self::Char('H'),
            KeyCode::Right if has(KeyModifiers::SHIFT) => Self::Char('L'),
            KeyCode::Up => Self::Up,
            KeyCode::Down => Self::Down,
            KeyCode::Left => Self::Left,
            KeyCode::Right => Self::Right,
            KeyCode::PageUp => Self::PageUp,
            KeyCode::PageDown => Self::PageDown,
            KeyCode::Home => Self::Home,
            KeyCode::End => Self::End,
            KeyCode::Enter => Self::Enter,
            KeyCode::Esc => Self::Escape,
            KeyCode::Backspace => Self::Backspace,
            KeyCode::Tab => Self::Tab,
            KeyCode::BackTab => Self::BackTab,
            KeyCode::F(1) => Self::Char('?'),
            _ => return None,
        })
    }
}

impl Input {
    pub(crate) fn of(event: &Event) -> Vec<Self> {
        match *event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                // Over a slow link, Esc and the next key arrive together and look like Alt.
                let escape = key
                    .modifiers
                    .contains(KeyModifiers::ALT)
                    .then_some(Key::Escape);
                escape
                    .into_iter()
                    .chain(Key::of(key))
                    .map(Self::Key)
                    .collect()
            }
            Event::Mouse(event) => {
                let mouse = match event.kind {
                    MouseEventKind::Down(MouseButton::Left) => Mouse::Press,
                    MouseEventKind::Drag(MouseButton::Left) => Mouse::Drag,
                    MouseEventKind::Up(MouseButton::Left) => Mouse::Release,
                    MouseEventKind::ScrollUp => Mouse::WheelUp,
                    MouseEventKind::ScrollDown => Mouse::WheelDown,
                    _ => return Vec::new(),
                };
                vec![Self::Mouse(mouse, event.column, event.row)]
            }
            _ => Vec::new(),
        }
    }
}
