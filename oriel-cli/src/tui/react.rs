//! What the chat does when the session, a job or a turn has something for it.

use std::io;
use std::time::Duration;

use futures::FutureExt;
use oriel::ai::text;
use oriel::chat::{
    Ask, ChangeKind, ChatError, Mode, Outcome, ResponsePart, Session, SessionEvent, Submitted,
    Transcript,
};
use tokio::time::Instant;

use super::jobs::{self, Done};
use super::line::Look;
use super::{App, Modal, asks, canvas, help, pieces};

/// Of a session that goes on, so many turns are shown again.
const SHOWN_TURNS: usize = 5;
const AWAY_TIME: Duration = Duration::from_secs(10);

impl App {
    /// Makes `session` the one on the screen. The user's choices carry over.
    pub(super) fn enter(&mut self, session: Session, shows_past: bool) {
        let asker = self.asker.clone();
        let mut options = self.session.options();
        // One that has had turns keeps its own model, effort and work mode.
        if session.event_count() > 0 {
            let own = session.options();
            options.model = own.model.or(options.model);
            options.effort = own.effort.or(options.effort);
            options.work_mode = own.work_mode;
        }
        session.on_ask(move |ask| _ = asker.send(ask));
        session.configure(|own| *own = options);
        self.events = session.events(session.event_count());
        self.status = session.status();
        self.session = session;
        self.log.transcript = Transcript::latest_turn_only();
        if shows_past {
            self.show_past();
        }
    }

    fn show_past(&mut self) {
        let history = self.session.live_events();
        let turns = self.session.turns().len();
        let is_start = |at: &usize| matches!(history[*at], SessionEvent::TurnStarted { .. });
        let starts = (0..history.len()).rev().filter(is_start);
        let Some(from) = starts.take(SHOWN_TURNS).last() else { return };
        if let Some(hidden @ 1..) = turns.checked_sub(SHOWN_TURNS) {
            let id = self.session.id();
            self.log.say(Look::DIM, &format!("{hidden} earlier turn(s): oriel sessions show {id}"));
        }
        self.log.show_past(&history[from..]);
    }

    pub(super) fn event(&mut self, event: &SessionEvent) {
        for change in self.log.transcript.update(event) {
            match change.kind {
                ChangeKind::TurnStarted(..) => self.running = Some(Instant::now()),
                // The end of a turn that a crash cut short has been shown with the rest of it.
                ChangeKind::TurnFinished(..) if self.running.is_none() => continue,
                ChangeKind::TurnFinished(ref outcome, _) => {
                    self.ring();
                    self.running = None;
                    self.is_stopping = false;
                    self.status = self.session.status();
                    self.modal.take_if(|modal| matches!(modal, Modal::Ask { .. }));
                    if std::mem::take(&mut self.has_new_plan) && *outcome == Outcome::Done {
                        self.offer_plan();
                    }
                    std::mem::take(&mut self.after_turn)
                        .into_iter()
                        .for_each(|line| self.submit(line));
                }
                ChangeKind::Part(ResponsePart::Plan(_)) => self.has_new_plan = true,
                ChangeKind::ReplyEnded => self.status = self.session.status(),
                ChangeKind::Call(ref tool) if tool.status.is_some() => {
                    self.status = self.session.status()
                }
                _ => {}
            }
            self.log.draw(change);
        }
    }

    /// Calls back a user who has probably turned to something else.
    fn ring(&self) {
        if self.last_key.elapsed() > AWAY_TIME && self.oriel.settings().has_bell() {
            super::terminal::ring();
        }
    }

    fn offer_plan(&mut self) {
        let is_free = self.modal.is_none()
            && self.after_turn.is_empty()
            && self.composer.field.text().is_empty();
        if is_free && self.session.options().mode == Mode::Plan {
            self.modal = Some(Modal::Pick { command: "", dialog: jobs::offer_plan() });
        }
    }

    /// Takes in the events that are there already.
    pub(super) fn catch_up(&mut self) {
        while let Some(Some(event)) = tokio::task::unconstrained(self.events.next()).now_or_never()
        {
            self.event(&event);
        }
    }

    pub(super) fn ask(&mut self, ask: Ask) {
        self.catch_up();
        if let Some(dialog) = asks::dialog(&ask).filter(|_| ask.is_open()) {
            // What is short goes with the dialog. The rest needs the scrollback to be read whole.
            let (width, height) = canvas::size();
            let subject = pieces::subject(&ask, width);
            self.has_live_subject = subject.len() <= 3
                && 2 * (subject.len() + dialog.rows(width, height).0.len()) <= height;
            if !self.has_live_subject {
                self.log.add(subject);
            }
            self.modal = Some(Modal::Ask { ask, dialog });
            self.ring();
        }
    }

    pub(super) fn stop(&mut self) {
        self.session.cancel();
        self.is_stopping = self.running.is_some();
        // Up brings back any that do not fit the box.
        self.after_turn
            .drain(..)
            .chain(self.waiting.drain(..))
            .for_each(|line| self.composer.offer(line));
        // The question is withdrawn with the end of the turn. Dropping it now would answer it.
        if self.job.take().is_none() {
            return;
        }
        let line = std::mem::take(&mut self.job_of.0);
        match self.shell_output.end() {
            Some(output) => {
                self.log.add(pieces::message(&line, self.log.width));
                self.log.say(Look::PLAIN, &format!("stopped\n{output}"));
            }
            None => self.composer.offer(line),
        }
    }

    pub(super) fn submit(&mut self, line: String) {
        match self.job {
            Some(_) => self.waiting.push_back(line),
            None => {
                let job = jobs::submit(
                    self.oriel.clone(),
                    self.session.clone(),
                    line.clone(),
                    self.shell_output.clone(),
                );
                self.start(line, job);
            }
        }
    }

    pub(super) fn start(
        &mut self,
        line: String,
        job: impl Future<Output = Result<Done, ChatError>> + 'static,
    ) {
        self.job = Some(job.boxed_local());
        self.job_of = (line, Instant::now());
    }

    pub(super) fn done(&mut self, done: Result<Done, ChatError>) -> io::Result<()> {
        self.catch_up();
        self.shell_output.end();
        let line = std::mem::take(&mut self.job_of.0);
        let width = self.log.width;
        if matches!(
            done,
            Ok(Done::Submitted(Submitted::Command(_)) | Done::Help(_) | Done::Shell(_))
        ) {
            self.log.add(pieces::message(&line, width));
        }
        match done {
            Ok(Done::Submitted(Submitted::Started(turn))) => self.turn = Some(turn),
            Ok(Done::Submitted(Submitted::Queued(notice))) => self.log.note(&notice),
            Ok(Done::Submitted(Submitted::Command(output))) => {
                self.log.say(Look::PLAIN, &output.text);
                if let Some(session) = output.switch_to {
                    self.enter(session, false);
                }
            }
            Ok(Done::Submitted(_)) => {}
            Ok(Done::Shell(output)) => self.log.say(Look::PLAIN, &output),
            Ok(Done::Help(commands)) => self.log.add(help::help(&commands, width)),
            Ok(Done::Switch(session)) => {
                self.draw_last()?;
                self.canvas.clear()?;
                self.log.add(help::greeting(&self.oriel, width));
                self.enter(session, true);
            }
            Ok(Done::Pick(command, dialog)) => {
                // A question that came meanwhile waits again. Dropping it would answer it.
                if let Some(Modal::Ask { ask, .. }) =
                    self.modal.replace(Modal::Pick { command, dialog })
                {
                    _ = self.asker.send(ask);
                }
            }
            Ok(Done::Review(said, next)) => {
                match (said, &next) {
                    ("", None) => self.log.say(Look::DIM, "No edits are waiting for review."),
                    ("", Some(_)) => {}
                    _ => self.log.say(Look::DIM, said),
                }
                if let Some(hunk) = next {
                    self.log.add(hunk.rows(width));
                    self.modal = Some(Modal::Review { dialog: hunk.dialog(), hunk });
                }
            }
            Ok(Done::Exit) => self.is_over = true,
            Err(ChatError::TurnRunning) if self.running.is_some() && !line.is_empty() => {
                self.log.note(&format!("{} waits for the end of the turn", text::clip(&line, 60)));
                self.after_turn.push(line);
            }
            Err(error) => {
                self.log.error(&error.to_string());
                self.composer.offer(line);
            }
        }
        self.status = self.session.status();
        if let Some(line) = self.waiting.pop_front() {
            self.submit(line);
        }
        Ok(())
    }
}
