//! What each key does.

use std::io;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use futures::FutureExt;
use oriel::chat::{Ask, Mode};
use tokio::time::Instant;

use super::composer::Reaction;
use super::dialog::Reply;
use super::jobs::Done;
use super::{App, Modal, TYPING_PAUSE, asks, terminal};

/// A key answers a question unless another follows this soon: `stop` and `1 or 2` are words.
const KEY_GAP: Duration = Duration::from_millis(300);
/// The same for the keys whose answers last.
const LASTING_KEY_GAP: Duration = Duration::from_millis(700);

impl App {
    pub(super) fn input(&mut self, input: Event) -> io::Result<()> {
        match (input, &mut self.modal) {
            (Event::Key(key), _) if key.kind != KeyEventKind::Release => return self.key(key),
            (Event::Paste(text), Some(Modal::Ask { dialog, .. })) => dialog.paste(&text),
            (Event::Paste(text), Some(Modal::Pick { dialog, .. })) => dialog.paste(&text),
            (Event::Paste(text), _) => {
                self.composer.field.insert(&text);
                self.edited();
            }
            _ => {}
        }
        Ok(())
    }

    fn key(&mut self, key: KeyEvent) -> io::Result<()> {
        self.last_key = Instant::now();
        let may_leave = std::mem::take(&mut self.may_leave);
        let is_empty = self.composer.field.text().is_empty();
        let is_idle = self.modal.is_none() && self.running.is_none() && self.job.is_none();
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Esc, _) => self.escape(),
            (KeyCode::Char('c'), true) if !is_idle => self.interrupt(),
            (KeyCode::Char('c'), true) => {
                self.composer.take();
                self.is_over = may_leave;
                self.may_leave = is_empty;
            }
            (KeyCode::Char('d'), true) if is_empty && self.modal.is_none() => self.is_over = true,
            (KeyCode::Char('o'), true) => self.log.unfold(),
            _ if terminal::is_editor_key(key) => self.edit_outside()?,
            (KeyCode::Char('l'), true) => self.canvas.clear()?,
            (KeyCode::Char('z'), true) => {
                self.draw_last()?;
                terminal::suspend()?;
            }
            (KeyCode::BackTab, _) => self.session.configure(|options| {
                options.mode = if options.mode == Mode::Plan { Mode::Default } else { Mode::Plan };
            }),
            _ => match self.modal.take() {
                Some(modal) => self.modal = self.modal_key(modal, key),
                None => self.composer_key(key),
            },
        }
        Ok(())
    }

    fn edit_outside(&mut self) -> io::Result<()> {
        let mut edited = Ok(None);
        if self.modal.is_none() {
            self.draw_last()?;
            let environment = self.oriel.settings().environment();
            edited =
                terminal::lend(|| crate::editor::edit(environment, self.composer.field.text()))?;
        }
        _ = self.resume_keys.send(());
        match edited {
            Ok(Some(text)) => _ = self.composer.field.set(text),
            Ok(None) => {}
            Err(error) => self.log.error(&error.to_string()),
        }
        Ok(())
    }

    fn escape(&mut self) {
        let went_back = match &mut self.modal {
            Some(Modal::Ask { dialog, .. }) => dialog.back(),
            Some(_) => false,
            None => self.composer.close_menu(),
        };
        self.advice = None;
        if !went_back {
            self.interrupt();
        }
    }

    fn interrupt(&mut self) {
        match self.modal {
            Some(Modal::Pick { .. } | Modal::Review { .. }) => self.modal = None,
            Some(Modal::Ask { ref mut dialog, .. }) => {
                dialog.back();
                self.stop();
            }
            None => self.stop(),
        }
    }

    fn composer_key(&mut self, key: KeyEvent) {
        match self.composer.key(key, self.log.width) {
            Reaction::Nothing => {}
            Reaction::Edited => self.edited(),
            Reaction::Complete => self.ask_advice(true),
            Reaction::Submit(line) => {
                self.advice = None;
                self.typing_until = Instant::now();
                self.submit(line);
            }
        }
    }

    fn edited(&mut self) {
        self.typing_until = Instant::now() + TYPING_PAUSE;
        self.ask_advice(false);
    }

    pub(super) fn ask_advice(&mut self, is_wanted: bool) {
        let advice = self.composer.ask_advice(self.oriel.chat().clone(), is_wanted);
        self.advice = Some(advice.boxed_local());
    }

    pub(super) fn take_pressed_key(&mut self) {
        self.answer_due = None;
        let is_pressed = |modal: &mut Modal| matches!(modal, Modal::Ask { dialog, .. } if dialog.pressed().is_some());
        if let Some(modal) = self.modal.take_if(is_pressed) {
            self.modal = self.modal_key(modal, KeyCode::Enter.into());
        }
    }

    fn is_command(&self, line: &str) -> bool {
        let is_word = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase());
        self.session.is_command(line) || line.strip_prefix('/').is_some_and(is_word)
    }

    /// Gives it back unless the key has settled it.
    fn modal_key(&mut self, modal: Modal, key: KeyEvent) -> Option<Modal> {
        match modal {
            Modal::Ask { ask, mut dialog } => match dialog.key(key) {
                // Someone who types `/diff` here wants to know more, and has not said no.
                Some(Reply::Typed(line))
                    if self.is_command(&line) && matches!(ask, Ask::Approval(_)) =>
                {
                    self.submit(line);
                    return asks::dialog(&ask).map(|dialog| Modal::Ask { ask, dialog });
                }
                Some(reply) => {
                    if let Some(text) = &asks::lasting(&ask, &reply) {
                        self.log.note(text);
                    }
                    asks::answer(ask, reply);
                }
                None => {
                    let gap =
                        |key| if matches!(key, 'a' | 's') { LASTING_KEY_GAP } else { KEY_GAP };
                    self.answer_due = dialog.pressed().map(|key| Instant::now() + gap(key));
                    return Some(Modal::Ask { ask, dialog });
                }
            },
            Modal::Pick { command, mut dialog } => match dialog.key(key) {
                Some(Reply::Chosen(it) | Reply::Typed(it)) => {
                    let line = format!("{command} {it}");
                    if !line.trim().is_empty() {
                        self.submit(line.trim_start().to_owned())
                    }
                }
                None => return Some(Modal::Pick { command, dialog }),
            },
            Modal::Review { hunk, mut dialog } => match dialog.key(key) {
                Some(Reply::Chosen(verdict)) => {
                    let session = self.session.clone();
                    self.start(String::new(), async move {
                        Ok(Done::Review(verdict.done(), hunk.settle(&session, verdict).await?))
                    });
                }
                _ => return Some(Modal::Review { hunk, dialog }),
            },
        }
        None
    }
}
