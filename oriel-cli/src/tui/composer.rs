//! The input box: a field, the messages sent before, and the menu of completions.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use oriel::chat::{ChatService, InputCompletion};

use super::canvas::Cursor;
use super::field::Field;
use super::line::{Line, Look, indent};
use super::menu;

/// A longer text is not searched for markers as it is typed.
const MAX_MARKED_BYTES: usize = 20_000;
const MAX_ROWS: usize = 10;
/// The prompt's two columns, and one for the cursor at the end of a full row.
const MARGIN: usize = 3;

#[derive(Default)]
pub(super) struct Composer {
    pub(super) field: Field,
    /// The latest first.
    earlier: Vec<String>,
    /// How far back the user has gone, and what was in the field before.
    recalled: Option<(usize, String)>,
    advice: Advice,
    chosen: usize,
}

/// What the library says of the text as it once was.
#[derive(Default)]
pub(super) struct Advice {
    text: String,
    cursor: usize,
    markers: Vec<Range<usize>>,
    completions: Vec<InputCompletion>,
    /// Asked for with Tab, so that a lone completion is taken at once.
    is_wanted: bool,
}

pub(super) enum Reaction {
    Nothing,
    Edited,
    /// Tab, with no menu open.
    Complete,
    Submit(String),
}

impl Composer {
    pub(super) fn key(&mut self, key: KeyEvent, width: usize) -> Reaction {
        let count = self.completions().len();
        let cursor = self.field.cursor();
        let is_newline = key.code == KeyCode::Enter && !key.modifiers.is_empty()
            || (key.code, key.modifiers) == (KeyCode::Char('j'), KeyModifiers::CONTROL);
        match (key.code, menu::step(key)) {
            (_, Some(by)) if count > 0 => {
                self.chosen = menu::moved(self.chosen, by, count);
                return Reaction::Nothing;
            }
            (_, Some(by)) => {
                if !self.field.move_rows(by, width.saturating_sub(MARGIN)) {
                    self.recall(by < 0);
                }
                return Reaction::Nothing;
            }
            _ if is_newline => self.field.insert("\n"),
            (KeyCode::Tab, _) if count > 0 => self.accept(),
            (KeyCode::Tab, _) => return Reaction::Complete,
            (KeyCode::Enter, _) if self.is_unfinished() => self.accept(),
            (KeyCode::Enter, _) if self.field.text()[..cursor].ends_with('\\') => {
                self.field.replace(cursor - 1..cursor, "\n")
            }
            (KeyCode::Enter, _) if self.field.text().trim().is_empty() => return Reaction::Nothing,
            (KeyCode::Enter, _) => return Reaction::Submit(self.take()),
            _ => self.field.key(key),
        }
        Reaction::Edited
    }

    /// Empties the field. Up brings the text back.
    pub(super) fn take(&mut self) -> String {
        let text = self.field.set(String::new());
        let draft = self.recalled.take().map(|(_, draft)| draft);
        for text in draft.iter().chain([&text]).filter(|text| !text.trim().is_empty()) {
            self.earlier.retain(|earlier| earlier != text);
            self.earlier.insert(0, text.clone());
        }
        self.advice = Advice::default();
        text
    }

    /// Offers a text for editing, unless the user has begun another.
    pub(super) fn offer(&mut self, text: String) {
        if self.field.text().is_empty() {
            self.field.set(text);
        }
    }

    /// Adds messages, the latest first, from before all that are known.
    pub(super) fn add_earlier(&mut self, inputs: Vec<String>) {
        for input in inputs {
            if !self.earlier.contains(&input) {
                self.earlier.push(input);
            }
        }
    }

    fn recall(&mut self, is_back: bool) {
        let depth = self.recalled.as_ref().map_or(0, |(depth, _)| *depth);
        let depth = if is_back { depth + 1 } else { depth.saturating_sub(1) };
        match depth.checked_sub(1).map(|at| self.earlier.get(at)) {
            None => {
                if let Some((_, draft)) = self.recalled.take() {
                    self.field.set(draft);
                }
            }
            Some(None) => {}
            Some(Some(text)) => {
                let shown = self.field.set(text.clone());
                self.recalled = Some((depth, self.recalled.take().map_or(shown, |it| it.1)));
            }
        }
        self.advice = Advice::default();
    }

    /// With `is_wanted`, a plain word is completed too, as a path.
    pub(super) fn ask_advice(
        &self,
        chat: ChatService,
        is_wanted: bool,
    ) -> impl Future<Output = Advice> + use<> {
        let is_short = self.field.text().len() <= MAX_MARKED_BYTES;
        let text = if is_short { self.field.text().to_owned() } else { String::new() };
        let cursor = self.field.cursor().min(text.len());
        async move {
            let markers = chat.parse(&text).await.into_iter().map(|marker| marker.span).collect();
            let mut completions = chat.complete(&text, cursor).await;
            for (name, description) in super::help::COMMANDS {
                let name = format!("/{name}");
                if cursor > 0 && name.starts_with(&text[..cursor]) {
                    completions.push(InputCompletion::new(0..cursor, name, description));
                }
            }
            if is_wanted && completions.is_empty() {
                completions = chat.complete_path(&text, cursor).await;
            }
            Advice { text, cursor, markers, completions, is_wanted }
        }
    }

    /// True if it has changed the text.
    pub(super) fn take_advice(&mut self, advice: Advice) -> bool {
        self.advice = advice;
        self.chosen = 0;
        let is_settled = self.advice.is_wanted && self.completions().len() == 1;
        if is_settled {
            self.accept();
        }
        is_settled
    }

    /// None if they are for another text.
    fn completions(&self) -> &[InputCompletion] {
        let is_current =
            (self.field.text(), self.field.cursor()) == (&self.advice.text, self.advice.cursor);
        if is_current { &self.advice.completions } else { &[] }
    }

    /// Whether the chosen completion differs from what is typed.
    fn is_unfinished(&self) -> bool {
        let chosen = self.completions().get(self.chosen);
        chosen.is_some_and(|it| self.field.text().get(it.span.clone()) != Some(&it.text))
    }

    fn accept(&mut self) {
        if let Some(InputCompletion { span, text, .. }) =
            self.completions().get(self.chosen).cloned()
        {
            // A folder or a variable may go on.
            let goes_on = text.ends_with('/') || text.starts_with('#') && !text.contains(':');
            let space = if goes_on { "" } else { " " };
            self.field.replace(span, &format!("{text}{space}"));
        }
    }

    /// True if there was one.
    pub(super) fn close_menu(&mut self) -> bool {
        let was_open = !self.completions().is_empty();
        self.advice.completions.clear();
        was_open
    }

    pub(super) fn rows(&self, hint: &str, width: usize, height: usize) -> (Vec<Line>, Cursor) {
        let text = self.field.text();
        // Until the advice catches up, the markers that have not moved keep their colour.
        let is_kept =
            |span: &&Range<usize>| text.get(..span.end) == self.advice.text.get(..span.end);
        let markers: Vec<_> = self.advice.markers.iter().filter(is_kept).cloned().collect();
        let max = (height / 3).clamp(1, MAX_ROWS);
        let (mut rows, (row, column)) =
            self.field.rows(width.saturating_sub(MARGIN), max, &markers);
        if text.is_empty() {
            rows = vec![Line::new(Look::DIM, hint)];
        }
        let mark = Line::new(Look::CYAN.and(Look::BOLD), "› ");
        (indent(rows, &mark, &Line::spaces(2)), (row, column + 2))
    }

    pub(super) fn menu_rows(&self, width: usize, height: usize) -> Vec<Line> {
        // The last menu stays until the next is there, or it would flicker with each key.
        let is_same_word = |it: &&InputCompletion| self.field.cursor() > it.span.start;
        let completions = self.advice.completions.iter().filter(is_same_word);
        let items: Vec<_> = completions.map(|it| (&*it.text, &*it.description)).collect();
        menu::rows(&items, self.chosen, width, (height / 3).clamp(1, menu::MAX_ROWS))
    }
}
