//! Slash commands that act on the session itself, written once for every front end.

use std::fmt::{Display, Write};
use std::str::FromStr;

use ai_core::text;

use crate::{ChatError, Mode, Review, Rewind, Session, SessionOptions};

/// Name, arguments and description.
pub(crate) const COMMANDS: &[(&str, &str, &str)] = &[
    ("undo", "", "Take back the last turn, files and conversation"),
    ("rewind", "[TURN [keep-files]]", "Go back to just before a turn, or list the turns"),
    ("fork", "[TURN]", "Go on in a copy of the session, up to and including a turn"),
    ("review", "", "Show the edits that were applied without being approved"),
    ("accept", "[FILE [HUNK]]", "Accept those edits: all, one file's or one hunk"),
    ("reject", "[FILE [HUNK]]", "Take those edits back: all, one file's or one hunk"),
    ("compact", "", "Replace the conversation so far with a summary"),
    (
        "context",
        "[MESSAGE]",
        "Show what would be sent to the model, and where each part comes from",
    ),
    ("capability", "[ID on|off]", "Switch a part of the prompts on or off, or list those that are"),
    ("plan", "", "Show the agent's plan"),
    ("mode", "[default|plan|goal]", "Show or set the mode"),
    ("check", "[COMMAND|off]", "Show or set the command that has to pass in goal mode"),
    ("approval", "[ask|auto|yolo]", "Show or set what runs without asking"),
    ("work", "[economy|balanced|delivery]", "Show or set the work mode"),
    ("effort", "[none|low|medium|high]", "Show or set the reasoning effort"),
    ("model", "[PROVIDER/NAME]", "Show or set the model"),
    (
        "ide",
        "[refresh|toggle|off|selection|nearby]",
        "Show the editor's state, or set what is sent of it",
    ),
];

/// The name and usage of the command that `input` is, and what follows it.
pub(crate) fn command_of(input: &str) -> Option<(&'static str, &'static str, &str)> {
    let input = input.trim().strip_prefix('/')?;
    let (name, rest) = input.split_once(char::is_whitespace).unwrap_or((input, ""));
    COMMANDS.iter().find(|command| command.0 == name).map(|(name, usage, _)| (*name, *usage, rest))
}

/// What a slash command did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CommandOutput {
    /// Plain text for the user.
    pub text: String,
    /// The session to go on with, if that is now another.
    pub switch_to: Option<Session>,
}

impl Session {
    /// Runs `input` if it is a command such as `/undo`. `None` means that it is a message, for
    /// [`send`](Self::send). A lone word that is no command, such as `/udno`, is an error.
    pub async fn command(&self, input: &str) -> Option<Result<CommandOutput, ChatError>> {
        let Some((name, usage, rest)) = command_of(input) else {
            return self.mistyped(input.trim()).await.map(Err);
        };
        let misuse = || ChatError::Invalid(format!("usage: /{name} {usage}"));
        Some(self.run_command(name, rest.trim(), misuse).await)
    }

    async fn mistyped(&self, input: &str) -> Option<ChatError> {
        let is_word = |name: &&str| name.chars().all(|c| c.is_ascii_alphabetic());
        let line = input.strip_prefix('/')?;
        let name = line.split(char::is_whitespace).next()?;
        // `/tmp is full` is a message, but whatever starts with `/SERVER:` is meant as a command.
        let server = name.find(':').map(|at| &name[..=at]);
        if server.is_none() && !is_word(&line) {
            return None;
        }
        self.ai().refresh_sources().await;
        let known = self.service().commands().await;
        if server.is_some_and(|server| known.iter().all(|it| !it.name.starts_with(server)))
            || !self.service().parse(&input[..=name.len()]).await.is_empty()
        {
            return None;
        }
        let names = known.iter().map(|command| &*command.name);
        let hint = match ai_support::nearest(name, names) {
            Some(near) => format!("did you mean /{near}?"),
            None => "type / in a chat to list them".to_owned(),
        };
        Some(ChatError::Invalid(format!("there is no command /{name}; {hint}")))
    }

    async fn run_command(
        &self,
        name: &str,
        rest: &str,
        misuse: impl Fn() -> ChatError,
    ) -> Result<CommandOutput, ChatError> {
        let words: Vec<_> = rest.split_whitespace().collect();
        let number = |word: &str| word.parse().map_err(|_| misuse());
        let mut switch_to = None;
        let text = match (name, words.as_slice()) {
            ("undo", []) => describe_rewind(self.undo().await, self.facts().turn)?,
            ("rewind", []) => self.list_turns(),
            ("rewind", [turn]) => describe_rewind(self.rewind(number(turn)?).await, number(turn)?)?,
            ("rewind", [turn, "keep-files"]) => {
                describe_rewind(self.rewind_conversation(number(turn)?).await, number(turn)?)?
            }
            ("fork", [] | [_]) => {
                let turn = words.first().map_or(Ok(self.facts().turn), |turn| number(turn))?;
                let fork = switch_to.insert(self.fork(turn).await?);
                format!(
                    "Now in session {}, a copy up to turn {turn}. No file was changed; reviews stay with the original.",
                    fork.id()
                )
            }
            ("review", []) => {
                let reviews = self.reviews().await?;
                match self.note_listing(&reviews).await {
                    Ok(()) => describe_reviews(&reviews),
                    Err(error) => format!(
                        "{}\nList them again before you name one by its number: {error}.",
                        describe_reviews(&reviews)
                    ),
                }
            }
            ("accept" | "reject", _) => self.decide(name == "accept", rest).await?,
            ("compact", []) if self.compact().await? => {
                "The conversation is now a summary.".to_owned()
            }
            ("compact", []) => "There is too little conversation to make it shorter.".to_owned(),
            ("context", _) => {
                let explained = self.explain(if rest.is_empty() { "…" } else { rest }).await?;
                explained
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join("\n")
                    .trim_end()
                    .to_owned()
            }
            ("capability", [] | [_, "on" | "off"]) => {
                if let [id, state] = words[..] {
                    if !self.ai().prompts().await.contains(id) {
                        return Err(ai_core::PromptError::Unknown(id.to_owned()).into());
                    }
                    self.configure(|options| {
                        _ = options.capabilities.insert(id.to_owned(), state == "on")
                    });
                }
                let set =
                    self.options().capabilities.into_iter().map(|(id, is_on)| {
                        format!("{id} is {}. ", if is_on { "on" } else { "off" })
                    });
                set.collect::<String>() + "Any other is as its prompt says."
            }
            ("plan", []) if self.plan().is_empty() => {
                "There is no plan yet. Switch with /mode plan, then describe the task.".to_owned()
            }
            ("plan", []) => crate::tools::checklist(&self.plan()),
            ("mode", _) => self.option(rest, |options| &mut options.mode)?,
            ("approval", _) => self.option(rest, |options| &mut options.approval)?,
            ("work", _) => self.option(rest, |options| &mut options.work_mode)?,
            ("effort", _) => self.optional(rest, |options| &mut options.effort)?,
            ("check", [] | ["off"]) => self.optional(rest, |options| &mut options.check_command)?,
            ("check", _) => {
                self.configure(|options| {
                    (options.check_command, options.mode) = (Some(rest.to_owned()), Mode::Goal)
                });
                format!("The mode is goal. A turn ends only when this succeeds: {rest}")
            }
            ("ide", _) => self.ide(rest).await.ok_or_else(&misuse)?,
            ("model", []) => {
                let model = self.options().model.unwrap_or_else(|| "default".to_owned());
                self.ai().models().candidates(&model).join(", ")
            }
            ("model", [model]) => {
                if *model != "off" {
                    self.ai().models().get(model).await?;
                }
                self.optional(rest, |options| &mut options.model)?
            }
            _ => return Err(misuse()),
        };
        Ok(CommandOutput { text, switch_to })
    }

    fn option<T: FromStr<Err: Display> + Display>(
        &self,
        value: &str,
        field: fn(&mut SessionOptions) -> &mut T,
    ) -> Result<String, ChatError> {
        if !value.is_empty() {
            let value = parse(value)?;
            self.configure(|options| *field(options) = value);
        }
        Ok(field(&mut self.options()).to_string())
    }

    fn optional<T: FromStr<Err: Display> + Display>(
        &self,
        value: &str,
        field: fn(&mut SessionOptions) -> &mut Option<T>,
    ) -> Result<String, ChatError> {
        if !value.is_empty() {
            let value = Some(value).filter(|value| *value != "off").map(parse).transpose()?;
            self.configure(|options| *field(options) = value);
        }
        Ok(field(&mut self.options()).as_ref().map_or_else(|| "not set".to_owned(), T::to_string))
    }

    /// Asking for the plan to be carried out is what ends plan mode.
    pub(crate) fn leave_plan_mode_for(&self, input: &str) {
        if matches!(input.split_whitespace().next(), Some("/next" | "/implement")) {
            self.configure(|options| {
                if options.mode == Mode::Plan {
                    options.mode = Mode::Default;
                }
            });
        }
    }

    fn list_turns(&self) -> String {
        let mut list = String::new();
        for turn in self.transcript().turns() {
            let line = turn.message.input.trim().lines().next().unwrap_or_default();
            let files = turn.report.files.len();
            _ = writeln!(
                list,
                "{:>3}  {}  ({files} file(s) changed)",
                turn.number,
                text::clip(line, 60)
            );
        }
        list + "/rewind TURN goes back to just before that turn."
    }

    async fn decide(&self, accept: bool, target: &str) -> Result<String, ChatError> {
        let pending = self.reviews().await?;
        // A name may hold spaces and end in a number, so the whole of it is tried first.
        let hunk = target.rsplit_once(' ').filter(|_| !pending.iter().any(|it| it.path == target));
        let hunk = hunk.and_then(|(file, hunk)| Some((file.trim(), hunk.parse().ok()?)));
        let (file, hunk) = hunk.map_or((target, None), |(file, hunk)| (file, Some(hunk)));
        let now = match hunk {
            Some(listed) => {
                let path = self.ai().files()?.resolve(file).await?;
                Some(self.hunk_now(&pending, path.name(), listed)?)
            }
            None => None,
        };
        let file = Some(file).filter(|file| !file.is_empty());
        let done =
            if accept { self.accept(file, now).await? } else { self.reject(file, now).await? };
        let verb = if accept { "Accepted" } else { "Took back" };
        Ok(match (done.is_empty(), hunk) {
            (true, _) => describe_reviews(&[]),
            (false, Some(hunk)) => {
                format!("{verb} hunk {hunk} of {}. See /review for what is left.", done.join(", "))
            }
            (false, None) => format!("{verb} the edits to {}.", done.join(", ")),
        })
    }
}

fn parse<T: FromStr<Err: Display>>(value: &str) -> Result<T, ChatError> {
    value.parse().map_err(|error: T::Err| ChatError::Invalid(error.to_string()))
}

fn describe_rewind(rewind: Result<Rewind, ChatError>, turn: u32) -> Result<String, ChatError> {
    let rewind = rewind.map_err(|error| match error {
        ChatError::Conflict(_) => ChatError::Invalid(format!(
            "{error}; `/rewind {turn} keep-files` takes back only the conversation"
        )),
        other => other,
    })?;
    let line = rewind.input.trim().lines().next().unwrap_or_default();
    let mut out = format!("Back to just before turn {}: {}\n", rewind.turn, text::clip(line, 60));
    _ = match rewind.files.as_slice() {
        [] => writeln!(out, "No file was changed."),
        files => writeln!(out, "As they were then: {}", files.join(", ")),
    };
    out.push_str("What shell commands did is not undone.");
    for command in &rewind.commands {
        _ = write!(out, "\n  $ {}", text::clip(command, 200));
    }
    Ok(out)
}

fn describe_reviews(reviews: &[Review]) -> String {
    if reviews.is_empty() {
        return "No edits are waiting for review.".to_owned();
    }
    let mut out = String::new();
    for review in reviews {
        for (index, hunk) in review.hunks.iter().enumerate() {
            _ = writeln!(out, "{}, hunk {}\n{hunk}", review.path, index + 1);
        }
        if review.overlaps_later_edits {
            _ = writeln!(
                out,
                "{} has later edits in the same lines, so it cannot be rejected.\n",
                review.path
            );
        }
    }
    out + "Answer with /accept or /reject, alone or with FILE or FILE HUNK."
}
