//! The open runs: a view between its bars, the keys that work everywhere, prompts and pages.

use std::sync::mpsc::Receiver;
use std::time::Instant;

use anyhow::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::{Request, bars, export, help, received};
use crate::data::Waker;
use crate::draw::area::{cells, centred, row, split_bottom, split_top};
use crate::draw::table::Scroll;
use crate::draw::text::Text;
use crate::draw::{Line, Screen, Tone};
use crate::model::Model;
use crate::views::{Reply, Tab, Views};
use crate::{Input, Key, Mouse, Settings};

const VIEWS_REMEMBERED: usize = 50;

/// What has the keyboard.
#[derive(Default)]
enum Mode {
    #[default]
    View,
    Search,
    /// With the name of the file so far.
    Export(String),
    /// With the first line that is shown.
    Page(Page, usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Keys,
    Details,
    About,
}

pub struct Desktop {
    pub model: Model,
    views: Views,
    tab: Tab,
    history: Vec<Tab>,
    mode: Mode,
    exports: Vec<Receiver<Result<String>>>,
    page_scroll: Scroll,
    /// As last drawn.
    area: Rect,
    tabs: Vec<(Tab, Rect)>,
}

impl Desktop {
    pub fn new(model: Model) -> Self {
        Self {
            tab: Tab::first(&model),
            model,
            views: Views::default(),
            history: Vec::new(),
            mode: Mode::View,
            exports: Vec::new(),
            page_scroll: Scroll::default(),
            area: Rect::new(0, 0, 80, 24),
            tabs: Vec::new(),
        }
    }

    pub fn collect(&mut self, deadline: Option<Instant>) {
        self.model.queries.begin_frame(deadline);
        self.model.settle();
        self.exports.retain(|export| {
            let outcome = received(export, deadline.is_none());
            let said = outcome.map(|outcome| {
                self.model
                    .say(outcome.unwrap_or_else(|error| format!("Not exported: {error:#}")))
            });
            said.is_none()
        });
    }

    /// So that quitting leaves no file half written.
    pub fn finish_exports(&mut self) -> Result<()> {
        self.exports
            .drain(..)
            .filter_map(|export| export.recv().ok())
            .try_for_each(|outcome| outcome.map(drop))
    }

    pub fn handle(&mut self, input: Input, settings: &Settings, waker: &Waker) -> Option<Request> {
        let key = match (input, &self.mode) {
            (Input::Key(key), _) => key,
            (Input::Mouse(mouse, x, y), Mode::View) => {
                self.on_mouse(mouse, Position::new(x, y));
                return None;
            }
            (Input::Mouse(Mouse::WheelUp, ..), Mode::Page(..)) => Key::Up,
            (Input::Mouse(Mouse::WheelDown, ..), Mode::Page(..)) => Key::Down,
            (Input::Mouse(Mouse::Press, ..), Mode::Page(..)) => Key::Escape,
            (Input::Mouse(..), _) => return None,
        };
        self.model.notice = None;
        match (&mut self.mode, key) {
            (Mode::View, _) => return self.on_key(key.as_movement(), settings),
            (Mode::Search, _) => self.on_search_key(key),
            (Mode::Export(_), Key::Escape) => self.mode = Mode::View,
            (Mode::Export(name), Key::Enter) => {
                let name = name.trim().to_owned();
                self.export(&name, settings, waker);
            }
            (Mode::Export(name), Key::Tab) => {
                let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
                let next = ["csv", "txt", "svg", "png"]
                    .into_iter()
                    .skip_while(|&other| other != extension)
                    .nth(1);
                *name = format!("{stem}.{}", next.unwrap_or("csv"));
            }
            (Mode::Export(name), _) => drop(key.edit(name)),
            (Mode::Page(_, top), _) => {
                match self
                    .page_scroll
                    .moved(key.as_movement(), Some(*top), usize::MAX >> 1)
                {
                    Some(to) => *top = to,
                    None => self.mode = Mode::View,
                }
            }
        }
        None
    }

    fn on_mouse(&mut self, mouse: Mouse, place: Position) {
        self.model.notice = None;
        match self
            .tabs
            .iter()
            .find(|(_, area)| mouse == Mouse::Press && area.contains(place))
        {
            Some(&(tab, _)) => self.go(tab),
            None => self
                .views
                .get(self.tab)
                .mouse(mouse, place, &mut self.model),
        }
    }

    fn on_search_key(&mut self, key: Key) {
        let view = self.views.get(self.tab);
        let Some(search) = view.search() else { return };
        match key {
            Key::Enter => self.mode = Mode::View,
            Key::Escape => (self.mode, *search) = (Mode::View, String::new()),
            Key::Backspace if search.is_empty() => self.mode = Mode::View,
            Key::Up | Key::Down => drop(view.key(key, &mut self.model)),
            _ => drop(key.edit(search)),
        }
    }

    fn on_key(&mut self, key: Key, settings: &Settings) -> Option<Request> {
        match self.views.get(self.tab).key(key, &mut self.model) {
            Reply::Done => return None,
            Reply::Go(target) => {
                let tab = self.views.go(target, &mut self.model);
                self.go(tab);
                return None;
            }
            Reply::Unused => {}
        }
        let count = Tab::listed(&self.model, self.tab).len();
        let model = &mut self.model;
        match key {
            Key::Char('q') => return Some(Request::Quit),
            Key::Char('o') => return Some(Request::Pick),
            Key::Char('M') => return Some(Request::ToggleMouse),
            Key::Char(digit @ '1'..='9') => self.go(*Tab::ALL.get(digit as usize - '1' as usize)?),
            Key::Char('a') => self.go(Tab::Source),
            Key::Tab => self.go(Tab::ALL[(self.tab as usize + 1) % count]),
            Key::BackTab => self.go(Tab::ALL[(self.tab as usize + count - 1) % count]),
            Key::Backspace => self.tab = self.history.pop()?,
            Key::Escape => self.widen(),
            Key::Char('/') => self.start_search(),
            Key::Char('[') => model.step_kernel(-1),
            Key::Char(']') => model.step_kernel(1),
            Key::Char('<' | ',') => model.step_dispatch(false),
            Key::Char('>' | '.') => model.step_dispatch(true),
            Key::Char('d') => model.next_gpu(),
            Key::Char('r') => model.next_run(),
            Key::Char('p') => model.next_normalization(),
            Key::Char('b') => model.pin_kernel(),
            Key::Char('B') => model.pin_scope(),
            Key::Char('F') => model.has_full_names ^= true,
            Key::Char('x') => {
                self.mode = Mode::Export(export::free_name(&settings.folder, self.tab))
            }
            Key::Char('?') => self.mode = Mode::Page(Page::Keys, 0),
            Key::Char('i') => self.mode = Mode::Page(Page::About, 0),
            Key::Char('e') | Key::Enter => self.mode = Mode::Page(Page::Details, 0),
            _ => {}
        }
        None
    }

    fn go(&mut self, tab: Tab) {
        if tab != self.tab {
            self.history.push(std::mem::replace(&mut self.tab, tab));
            self.history
                .drain(..self.history.len().saturating_sub(VIEWS_REMEMBERED));
        }
    }

    /// A view that has nothing to search passes it on to the nearest that has.
    fn start_search(&mut self) {
        if self.views.get(self.tab).search().is_none() {
            self.go(if self.tab == Tab::Memory {
                Tab::Metrics
            } else {
                Tab::Kernels
            });
        }
        self.views
            .get(self.tab)
            .search()
            .into_iter()
            .for_each(String::clear);
        self.mode = Mode::Search;
    }

    fn widen(&mut self) {
        let model = &mut self.model;
        match self
            .views
            .get(self.tab)
            .search()
            .filter(|text| !text.is_empty())
        {
            Some(search) => search.clear(),
            None if model.dispatch.is_some() => model.dispatch = None,
            None if model.scope.window.is_some() => model.set_window(None),
            None => model.scope.gpus.clear(),
        }
    }

    /// The prompt stays if the name will not do.
    fn export(&mut self, name: &str, settings: &Settings, waker: &Waker) {
        let prompt = std::mem::take(&mut self.mode);
        self.model.queries.begin_frame(None);
        let mut buffer = Buffer::empty(self.area);
        let mut screen = Screen::new(&mut buffer, settings.colours, settings.is_ascii);
        self.draw(&mut screen);
        screen.finish();
        match export::start(
            &settings.folder,
            name,
            self.views.get(self.tab),
            &self.model,
            &buffer,
            waker.clone(),
        ) {
            Ok(export) => {
                self.exports.push(export);
                self.model.say(format!("Writing {name}…"));
            }
            Err(error) => {
                self.model.say(format!("Not exported: {error:#}"));
                self.mode = prompt;
            }
        }
    }

    pub fn draw(&mut self, screen: &mut Screen<'_>) {
        self.area = screen.area();
        let (top, rest) = split_top(self.area, 2);
        let (body, bottom) = split_bottom(rest, 1);
        self.views.get(self.tab).draw(screen, body, &mut self.model);
        self.tabs = bars::tabs(screen, row(top, 0), self.tab, &self.model);
        bars::selection(screen, row(top, 1), &self.model);
        if let Mode::Page(page, top) = self.mode {
            self.mode = Mode::Page(page, self.draw_page(screen, body, page, top));
        }
        let view = self.views.get(self.tab);
        let notice = self
            .model
            .notice
            .as_ref()
            .map(|notice| Line::toned(format!(" {notice}"), Tone::Caution));
        match (&self.mode, notice) {
            (Mode::Search, _) => bars::prompt(
                screen,
                bottom,
                "/",
                view.search().map_or("", |search| search),
                "Enter keeps it, Esc clears it",
            ),
            (Mode::Export(name), notice) => {
                if let Some(notice) = notice {
                    let above = split_bottom(body, 1).1;
                    screen.fill(above, ' ', Tone::Plain);
                    screen.line(above, &notice);
                }
                bars::prompt(
                    screen,
                    bottom,
                    "Export to ",
                    name,
                    "Tab: .csv rows, .txt .svg screen, .png plot",
                );
            }
            (Mode::Page(..), _) => {
                bars::hints(screen, bottom, [("↑↓", "scroll"), ("Esc", "close")], &[])
            }
            (Mode::View, Some(notice)) => drop(screen.line(bottom, &notice)),
            (Mode::View, None) => {
                let own = view
                    .hints()
                    .iter()
                    .filter(|(_, label, _)| !label.is_empty() && self.tab.has_data(&self.model));
                let own = own
                    .map(|&(keys, label, _)| (keys, label))
                    .chain([("x", "export"), ("Tab", "view")]);
                bars::hints(screen, bottom, own, &[("?", "keys"), ("q", "quit")]);
            }
        }
    }

    /// Gives the first line that it shows.
    fn draw_page(&mut self, screen: &mut Screen<'_>, body: Rect, page: Page, top: usize) -> usize {
        let (width, view) = (body.width.min(112) - 4, self.views.get(self.tab));
        let mut text = Text::new(width - 4);
        let title = match page {
            Page::Keys => {
                help::keys(screen, self.tab, view.hints(), &mut text);
                "Keys"
            }
            Page::Details => {
                view.details(&self.model, &mut text);
                "Details"
            }
            Page::About => {
                help::about(&self.model, &mut text);
                "About this run"
            }
        };
        if text.lines.is_empty() {
            text.push(if self.model.queries.has_missed() {
                "Working…"
            } else {
                "Nothing is selected here."
            });
        }
        let inner = screen.dialog(
            centred(body, width, cells(text.lines.len()).saturating_add(2)),
            title,
            "",
        );
        self.page_scroll.scroll_to(top);
        let shown = self.page_scroll.show(inner, None, text.lines.len());
        screen.lines(inner, &text.lines[shown.clone()]);
        self.page_scroll.bar(screen, text.lines.len());
        shown.start
    }
}
