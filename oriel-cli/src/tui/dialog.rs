//! A choice to make: with one key, with the arrows, or in the user's own words.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::canvas::Cursor;
use super::field::Field;
use super::line::{Line, Look, indent};
use super::menu;

pub(super) struct Dialog<T> {
    title: String,
    choices: Vec<Choice<T>>,
    /// Among those that pass the filter.
    chosen: usize,
    typing: Typing,
    field: Field,
    /// A choice's key that may yet turn out to be the start of a word.
    pressed: Option<char>,
    /// Whether Enter takes the chosen one. At a question, it may have been meant for a message.
    is_marked: bool,
}

pub(super) struct Choice<T> {
    key: Option<char>,
    label: String,
    detail: String,
    value: T,
}

/// What becomes of a letter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Typing {
    /// It is a choice's key, or nothing.
    Keys,
    /// It is a choice's key, or starts an answer.
    KeysOrWords,
    Words,
    Filter,
}

pub(super) enum Reply<T> {
    Chosen(T),
    Typed(String),
}

impl<T> Choice<T> {
    pub(super) fn keyed(key: char, label: impl Into<String>, value: T) -> Self {
        let label = format!("{key}  {}", label.into());
        Self { key: Some(key), label, detail: String::new(), value }
    }

    pub(super) fn listed(label: impl Into<String>, detail: impl Into<String>, value: T) -> Self {
        Self { key: None, label: label.into(), detail: detail.into(), value }
    }
}

impl<T: Clone> Dialog<T> {
    pub(super) fn new(title: impl Into<String>, typing: Typing, choices: Vec<Choice<T>>) -> Self {
        Self {
            is_marked: typing != Typing::KeysOrWords,
            title: title.into(),
            choices,
            chosen: 0,
            typing,
            field: Field::default(),
            pressed: None,
        }
    }

    /// The key that chooses if no other follows it soon. Enter then settles it.
    pub(super) fn pressed(&self) -> Option<char> {
        self.pressed
    }

    fn shown(&self) -> Vec<&Choice<T>> {
        let filter =
            if self.typing == Typing::Filter { self.field.text() } else { "" }.to_lowercase();
        let passes = |choice: &&Choice<T>| {
            let text = format!("{} {}", choice.label, choice.detail).to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        self.choices.iter().filter(passes).collect()
    }

    pub(super) fn paste(&mut self, text: &str) {
        if self.typing == Typing::KeysOrWords {
            self.typing = Typing::Words;
        }
        if self.typing != Typing::Keys {
            self.field.insert(&String::from_iter(self.pressed.take()));
            self.field.insert(text);
            self.chosen = 0;
        }
    }

    /// Goes back from the field to the choices. False if it was not in the field.
    pub(super) fn back(&mut self) -> bool {
        let can = self.typing == Typing::Words && !self.choices.is_empty();
        if can {
            self.typing = Typing::KeysOrWords;
        }
        self.pressed = None;
        can
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Option<Reply<T>> {
        let letter = key.code.as_char().filter(|_| KeyModifiers::SHIFT.contains(key.modifiers));
        if let (Typing::KeysOrWords, Some(letter)) = (self.typing, letter) {
            let keyed = self.choices.iter().position(|choice| choice.key == Some(letter));
            match keyed.filter(|_| self.pressed.is_none()) {
                Some(at) => (self.chosen, self.pressed, self.is_marked) = (at, Some(letter), false),
                None => self.paste(&letter.to_string()),
            }
            return None;
        }
        let was_pressed = self.pressed.take().is_some();
        let shown = self.shown();
        let keyed = shown.iter().find(|choice| letter.is_some() && choice.key == letter);
        let choice = match (self.typing, key.code, menu::step(key)) {
            (Typing::Words | Typing::Filter, KeyCode::Enter, _)
                if self.typing == Typing::Words || shown.is_empty() =>
            {
                let typed = self.field.text().trim();
                return (!typed.is_empty()).then(|| Reply::Typed(typed.to_owned()));
            }
            (Typing::Words, ..) => None,
            (_, KeyCode::Enter, _) => {
                shown.get(self.chosen).filter(|_| self.is_marked || was_pressed)
            }
            (_, _, Some(by)) => {
                let is_marked = self.is_marked || was_pressed;
                self.chosen = if is_marked { menu::moved(self.chosen, by, shown.len()) } else { 0 };
                self.is_marked = true;
                return None;
            }
            _ => keyed,
        };
        match (choice.map(|choice| choice.value.clone()), self.typing) {
            (Some(value), _) => return Some(Reply::Chosen(value)),
            (None, Typing::Keys | Typing::KeysOrWords) => {}
            (None, _) => {
                self.field.key(key);
                self.chosen = 0;
            }
        }
        None
    }

    pub(super) fn rows(&self, width: usize, height: usize) -> (Vec<Line>, Option<Cursor>) {
        let mut rows = Line::new(Look::BOLD, &self.title).wrap(width);
        let mut cursor = None;
        if matches!(self.typing, Typing::Words | Typing::Filter) {
            let (typed, (row, column)) = self.field.rows(width.saturating_sub(3), 3, &[]);
            cursor = Some((rows.len() + row, column + 2));
            rows.extend(indent(typed, &Line::new(Look::CYAN, "› "), &Line::spaces(2)));
        }
        let shown = self.shown();
        match self.typing {
            Typing::Words => {}
            Typing::Filter => {
                let items: Vec<_> = shown.iter().map(|it| (&*it.label, &*it.detail)).collect();
                let max = (height / 2).clamp(1, menu::MAX_ROWS);
                rows.extend(menu::rows(&items, self.chosen, width, max));
            }
            // What a key would allow has to be read whole.
            _ => rows.extend(shown.iter().enumerate().flat_map(|(at, choice)| {
                let is_chosen = at == self.chosen && (self.is_marked || self.pressed.is_some());
                let look = if is_chosen { Look::CYAN } else { Look::PLAIN };
                let (key, label) = choice.label.split_once("  ").unwrap_or(("", &choice.label));
                let mark = format!("{} {key:1}  ", if is_chosen { "▸" } else { " " });
                Line::new(look, label).hang(Line::new(look.and(Look::BOLD), &mark), width)
            })),
        }
        (rows, cursor)
    }

    pub(super) fn hint(&self) -> &'static str {
        match self.typing {
            Typing::Keys => "Press a key · Esc leaves the rest",
            Typing::KeysOrWords => "Press a key, or type · Esc stops the turn",
            Typing::Words if self.choices.is_empty() => "Enter sends · Esc stops the turn",
            Typing::Words => "Enter sends · Esc goes back",
            Typing::Filter => "Type to filter · Enter picks · Esc goes back",
        }
    }
}
