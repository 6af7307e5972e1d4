//! Drives a session's turns from the terminal, for `run` and the chat alike.

use std::io::{self, IsTerminal};

use oriel::Oriel;
use oriel::chat::{
    Ask, ChatRequest, ChatService, Mode, Outcome, Session, SessionEvent, Submitted, Turn, TurnEnd,
};
use serde_json::json;
use tokio::sync::mpsc;

use crate::Failure;
use crate::args::TurnFlags;
use crate::denials::Denials;
use crate::keyboard::Keyboard;
use crate::output_schema::OutputSchema;
use crate::screen::{self, Printer};
use crate::signals::{self, Signal};

pub(crate) struct Conversation {
    pub(crate) session: Session,
    pub(crate) output: Output,
    signals: mpsc::Receiver<Signal>,
    keyboard: Keyboard,
    asker: Option<mpsc::UnboundedSender<Ask>>,
    asks: mpsc::UnboundedReceiver<Ask>,
    /// Lines from a script are meant for later, not for the running turn.
    can_steer: bool,
    /// A line that came too late to steer.
    typed_ahead: Option<String>,
    pub(crate) was_terminated: bool,
}

/// How a turn is printed.
#[derive(Clone, Default)]
pub(crate) struct Output {
    pub(crate) json: bool,
    pub(crate) quiet: bool,
    pub(crate) schema: Option<OutputSchema>,
}

/// The session that `flags` name, with their choices.
pub(crate) async fn session(chat: &ChatService, flags: TurnFlags) -> Result<Session, Failure> {
    if let Some(agent) = &flags.agent {
        chat.agent(agent).await.map_err(|error| Failure::Usage(error.to_string()))?;
    }
    // Before there is a session, which would become the one that --continue goes on with.
    let models = chat.ai().models();
    if let Some(model) = flags.model.as_ref().filter(|model| !models.knows(model)) {
        models.get(model).await?;
    }
    if flags.check.is_some() && flags.mode.is_some_and(|mode| mode != Mode::Goal) {
        return Err(Failure::Usage(
            "--check is for goal mode; leave out --mode, or make it goal".into(),
        ));
    }
    let session = match flags.session {
        Some(id) => chat.find_session(&id).await?,
        None if flags.resume => chat.latest_session().await?.ok_or_else(|| {
            Failure::Error("this folder has no session to continue; leave out --continue".into())
        })?,
        None => chat.new_session().await?,
    };
    session.configure(|options| {
        options.model = flags.model.or(options.model.take());
        options.agent = flags.agent;
        options.mode =
            flags.mode.or(flags.check.as_ref().map(|_| Mode::Goal)).unwrap_or(options.mode);
        options.approval = flags.approval.unwrap_or(options.approval);
        options.work_mode = flags.work_mode.unwrap_or(options.work_mode);
        options.effort = flags.effort.or(options.effort);
        options.check_command = flags.check.or(options.check_command.take());
    });
    Ok(session)
}

impl Conversation {
    pub(crate) async fn open(
        oriel: &Oriel,
        flags: TurnFlags,
        has_user: bool,
    ) -> Result<Self, Failure> {
        let session = session(oriel.chat(), flags).await?;
        let (sender, asks) = mpsc::unbounded_channel();
        let mut conversation = Self {
            session: session.clone(),
            asker: has_user.then_some(sender),
            output: Output::default(),
            signals: signals::listen()?,
            keyboard: if has_user {
                Keyboard::open(oriel.settings().environment())
            } else {
                Keyboard::absent()
            },
            asks,
            can_steer: has_user && io::stdin().is_terminal(),
            typed_ahead: None,
            was_terminated: false,
        };
        conversation.switch_to(session);
        Ok(conversation)
    }

    pub(crate) async fn start_anew(&mut self) -> Result<(), Failure> {
        self.switch_to(self.session.service().new_session().await?);
        Ok(())
    }

    fn switch_to(&mut self, session: Session) {
        let options = self.session.options();
        session.configure(|own| *own = options);
        if let Some(asker) = self.asker.clone() {
            session.on_ask(move |ask| _ = asker.send(ask));
        }
        self.session = session;
    }

    /// The user's next line, or `None` at the end of input.
    pub(crate) async fn next_line(
        &mut self,
        prompt: &'static str,
    ) -> Result<Option<String>, Failure> {
        if let Some(line) = self.typed_ahead.take() {
            return Ok(Some(line));
        }
        tokio::select! {
            line = self.keyboard.message(prompt) => Ok(line),
            _ = self.signals.recv() => Err(Failure::Interrupted),
        }
    }

    /// Runs the user's own `!command`, and shows its output.
    pub(crate) async fn run_shell(&mut self, line: &str) -> Result<(), Failure> {
        // No turn is running, so a slow terminal holds up only the command.
        let running = self.session.run_shell(line, |piece| _ = screen::print(piece));
        let output = tokio::select! {
            output = running => output?,
            _ = self.signals.recv() => return Err(Failure::Interrupted),
        };
        screen::line(screen::Style::Dim, output.lines().next().unwrap_or_default());
        Ok(())
    }

    /// Runs a session command or a turn, and shows it.
    pub(crate) async fn submit(&mut self, request: ChatRequest) -> Result<(), Failure> {
        let session = self.session.clone();
        // A signal that comes as a message is being stored is for its turn.
        let is_command = session.is_command(&request.text);
        let submitted = tokio::select! {
            submitted = session.submit(request) => submitted?,
            signal = self.signals.recv(), if is_command => {
                self.was_terminated |= signal == Some(Signal::Terminate);
                return Err(Failure::Interrupted);
            }
        };
        match submitted {
            Submitted::Started(turn) => self.follow(turn).await,
            Submitted::Queued(notice) => Err(Failure::Error(notice)),
            Submitted::Command(output) => {
                if let Some(other) = output.switch_to {
                    self.switch_to(other);
                }
                let json =
                    json!({ "type": "command", "session": self.session.id(), "text": output.text });
                if self.output.json { screen::println(json) } else { screen::println(output.text) }
            }
            _ => Ok(()),
        }
    }

    async fn follow(&mut self, mut turn: Turn) -> Result<(), Failure> {
        let Output { json, quiet, schema } = self.output.clone();
        let mut printer = Printer::new(quiet || schema.is_some());
        let mut denials = Denials::default();
        let mut ask = None::<Ask>;
        let mut result = Ok(());
        if json {
            result = screen::println(json!({ "type": "session", "id": self.session.id() }));
        }
        let mut has_input = true;
        let mut is_stopping = false;
        while result.is_ok() {
            let wants_line =
                has_input && (ask.is_some() || self.can_steer && self.typed_ahead.is_none());
            tokio::select! {
                biased;
                signal = self.signals.recv() => {
                    self.was_terminated |= signal == Some(Signal::Terminate);
                    if std::mem::replace(&mut is_stopping, true) {
                        // The user will not wait for the turn to wind up.
                        self.was_terminated = true;
                        return Err(Failure::Interrupted);
                    }
                    turn.cancel();
                    ask = None;
                }
                // While the user is deciding, other output would bury the question.
                event = turn.next(), if ask.is_none() => {
                    let Some(event) = event else { return self.conclude(turn.finish().await, &denials) };
                    denials.follow(&event);
                    result = match event {
                        // It comes last, with the answer.
                        SessionEvent::TurnFinished { .. } if json => Ok(()),
                        _ if json => screen::println(serde_json::to_string(&event)?),
                        _ => printer.print(&event),
                    };
                }
                line = self.keyboard.line(), if wants_line => match (line, ask.take()) {
                    (None, _) => has_input = false,
                    (Some(line), Some(open)) => ask = screen::answer_ask(open, &line),
                    (Some(line), None) => self.steer(line, &mut printer),
                },
                Some(next) = self.asks.recv(), if ask.is_none() => {
                    if next.is_open() && has_input {
                        printer.start_line();
                        self.keyboard.discard_typing();
                        screen::show_ask(ask.insert(next));
                    }
                }
            }
        }
        // Nobody is reading, but commands still have to be ended and the journal closed.
        turn.cancel();
        turn.finish().await;
        result
    }

    fn steer(&mut self, line: String, printer: &mut Printer) {
        if line.trim().is_empty() {
            return;
        }
        // A command, such as /undo, is for after the turn.
        if line.starts_with(['/', '!']) || self.session.steer(line.as_str()).is_err() {
            self.typed_ahead = Some(line);
        } else {
            printer.note("the model gets your message at its next step");
        }
    }

    /// Prints what has waited for the turn's end, and gives its result.
    fn conclude(&self, end: TurnEnd, denials: &Denials) -> Result<(), Failure> {
        let TurnEnd { answer, outcome, report, .. } = end;
        let Output { json, quiet, schema } = &self.output;
        let is_answered = matches!(outcome, Outcome::Done | Outcome::OutputLimit);
        let checked = schema.as_ref().filter(|_| is_answered).map(|schema| schema.check(&answer));
        if *json {
            let mut line = json!({ "type": "turn_finished", "outcome": outcome, "report": report, "answer": answer });
            if let Some(Ok(value)) = &checked {
                line["output"] = json!(value);
            }
            screen::println(line)?;
        } else if let Some(Ok(value)) = &checked {
            screen::println(value)?;
        } else if *quiet && is_answered && checked.is_none() {
            screen::println(answer.trim_end())?;
        }
        match (outcome, checked) {
            (Outcome::Cancelled, _) => Err(Failure::Interrupted),
            (outcome, _) if !is_answered && *json => Err(Failure::Error(outcome.to_string())),
            _ if !is_answered => Err(Failure::Reported),
            (_, Some(Err(problem))) => Err(Failure::Error(format!("the answer does not fit the schema: {problem}"))),
            _ if let Some(check) = report.check.as_ref().filter(|check| check.fails_request()) => {
                Err(if *json || *quiet { Failure::Error(check.to_string()) } else { Failure::Reported })
            }
            _ if denials.stopped_all_work() => Err(Failure::Error(
                "every edit and command was denied, since nobody could be asked; use --approval auto, or --allow".into(),
            )),
            _ => {
                if self.session.options().mode == Mode::Plan && !self.session.plan().is_empty() && !json {
                    screen::note("/implement carries the plan out, and /next its next step");
                }
                Ok(())
            }
        }
    }
}
