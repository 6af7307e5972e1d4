//! Runs a recorded session again, and finds where today's requests differ.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ai_core::{Caller, ModelError, ModelInfo, ModelRequest, Reply};
use serde::Serialize;

use super::{Rehearsal, Script};
use crate::request::{Asked, compose};
use crate::turn::BETWEEN_TURNS;
use crate::{
    ChatError, ChatRequest, ChatService, MarkerKind, Outcome, Record, Session, SessionEvent,
    UserMessage, turn,
};

/// One attempt at a request, as it was recorded. `ai-history` has these.
pub trait RecordedExchange: Send + Sync {
    /// What its record is called.
    fn id(&self) -> String;

    /// Who asked.
    fn caller(&self) -> &Caller;

    /// Who was asked.
    fn model(&self) -> &ModelInfo;

    /// What was asked.
    fn request(&self) -> ModelRequest;

    /// As much of the reply as came.
    fn reply(&self) -> &Reply;

    /// How it ended; `None` if it was cut short on our side.
    fn ending(&self) -> Option<Result<(), &ModelError>>;
}

/// What a replay found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// How many turns were run again.
    pub turns: u32,
    /// How many were passed over, since none of their requests is recorded.
    pub skipped_turns: u32,
    /// How many requests were the same.
    pub requests: usize,
    /// The first one that was not.
    pub divergence: Option<Divergence>,
}

/// Where a replay parted from its recording.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Divergence {
    /// The turn's number.
    pub turn: u32,
    /// The id of the recorded exchange; `None` if today's request is one too many.
    pub exchange: Option<String>,
    /// What differs, in words.
    pub what: String,
    /// The file and line that today's text comes from, if that is a prompt.
    pub origin: Option<String>,
    /// The line as it was recorded.
    pub recorded: Option<String>,
    /// The line as it is today.
    pub today: Option<String>,
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Divergence { turn, exchange, what, origin, recorded, today }) = &self.divergence
        else {
            write!(f, "No difference in {} request(s) of {} turn(s).", self.requests, self.turns)?;
            return if self.skipped_turns > 0 {
                write!(f, " {} turn(s) have no recorded request.", self.skipped_turns)
            } else {
                Ok(())
            };
        };
        let exchange = exchange.iter().map(|id| format!(", at request {id}")).collect::<String>();
        write!(f, "Turn {turn} differs{exchange}: {what}")?;
        origin.iter().try_for_each(|origin| write!(f, "\n  at {origin}"))?;
        recorded.iter().try_for_each(|line| write!(f, "\n- {line}"))?;
        today.iter().try_for_each(|line| write!(f, "\n+ {line}"))
    }
}

impl ChatService {
    /// Runs each turn of a session again with today's agents and prompts, and with the recorded
    /// replies, tool results and attachments. No model is asked, no tool runs and nothing is stored.
    ///
    /// Each turn starts from the records before it, and the first difference ends the replay.
    pub async fn replay(
        &self,
        records: &[Record],
        exchanges: &[Arc<dyn RecordedExchange>],
    ) -> Result<Replay, ChatError> {
        let is_start = |record: &Record| matches!(record.event, SessionEvent::TurnStarted { .. });
        let starts: Vec<_> = (0..records.len()).filter(|at| is_start(&records[*at])).collect();
        let (mut replay, mut summaries) = (Replay::default(), BTreeMap::<_, Vec<_>>::new());
        for exchange in exchanges {
            let place = exchange
                .caller()
                .circumstances
                .get(BETWEEN_TURNS)
                .and_then(|it| it.split_once(' '));
            let place = place.and_then(|(at, mode)| Some((at.parse::<usize>().ok()?, mode)));
            place
                .into_iter()
                .for_each(|place| summaries.entry(place).or_default().push(exchange.clone()));
        }
        for (index, &start) in starts.iter().enumerate() {
            let end = starts.get(index + 1).copied().unwrap_or(records.len());
            let own: Vec<_> = exchanges
                .iter()
                .filter(|it| it.caller().turn == u32::try_from(index + 1).ok())
                .cloned()
                .collect();
            if own.is_empty() {
                replay.skipped_turns += 1;
                continue;
            }
            let session = self.stage(&records[..start], &records[start..end], own);
            let (mut same, mut divergence) = session.play(&records[start].event).await?;
            for ((at, mode), own) in Vec::from_iter(summaries.range((start + 1, "")..(end + 1, "")))
            {
                if divergence.is_none() {
                    let (more, found) = self
                        .stage(&records[..*at], &[], own.clone())
                        .play_summary(mode, &records[*at..end])
                        .await;
                    (same, divergence) = (same + more, found);
                }
            }
            (replay.turns, replay.requests, replay.divergence) =
                (replay.turns + 1, replay.requests + same, divergence);
            if replay.divergence.is_some() {
                break;
            }
        }
        if replay.turns == 0 {
            return Err(ChatError::Invalid(
                "no request of this session is recorded: it is a new fork, recording was off, or they have expired"
                    .to_owned(),
            ));
        }
        Ok(replay)
    }

    fn stage(
        &self,
        before: &[Record],
        played: &[Record],
        exchanges: Vec<Arc<dyn RecordedExchange>>,
    ) -> Session {
        let rehearsal = Arc::new(Rehearsal {
            script: Some(Script::new(played, exchanges)),
            ..Rehearsal::default()
        });
        rehearsal.stage(self, self.new_header(), before.to_vec())
    }
}

impl Session {
    /// A `/compact`. The next turn starts from the recorded summary, so that is compared here.
    async fn play_summary(&self, mode: &str, later: &[Record]) -> (usize, Option<Divergence>) {
        let (Some(script), known) = (self.script(), self.records().len()) else { return (0, None) };
        self.configure(|options| {
            options.mode = mode.parse().unwrap_or_default();
            script.set(options);
        });
        let outcome = self.compact().await.map_or_else(Outcome::from, |_| Outcome::Done);
        let summary = |records: &[Record]| {
            let found = records.iter().find_map(|it| {
                if let SessionEvent::Compacted { summary, .. } = &it.event {
                    Some(summary)
                } else {
                    None
                }
            });
            found.map(|summary| ModelRequest::new("", summary))
        };
        let (same, divergence) = script.conclude(&outcome);
        let difference = summary(&self.records()[known..])
            .zip(summary(later))
            .and_then(|(today, recorded)| today.difference(&recorded));
        let other = difference.map(|it| Divergence {
            what: "the summary, from the prompt compact-result".to_owned(),
            recorded: it.before,
            today: it.after,
            ..Divergence::default()
        });
        (same, divergence.or(other).map(|it| Divergence { turn: self.facts().turn, ..it }))
    }
    async fn play(&self, start: &SessionEvent) -> Result<(usize, Option<Divergence>), ChatError> {
        let (Some(script), SessionEvent::TurnStarted { turn, message, mode, approval, work_mode }) =
            (self.script(), start)
        else {
            return Ok((0, None));
        };
        self.configure(|options| {
            (options.mode, options.approval, options.work_mode) = (*mode, *approval, *work_mode);
            script.set(options);
        });
        let asked =
            Asked { agent: script.agent(), tools: script.asked_tools(), ..Asked::default() };
        let end =
            turn::begin(self.clone(), self.as_of_today(message).await, asked).await?.finish().await;
        let (same, divergence) = script.conclude(&end.outcome);
        Ok((same, divergence.map(|it| Divergence { turn: *turn, ..it })))
    }

    /// A slash command is resolved again, unless it takes in what may have changed for other reasons.
    async fn as_of_today(&self, recorded: &UserMessage) -> UserMessage {
        let (input, prompts) = (&recorded.input, self.ai().prompts().await);
        let is_a_servers = |word: &str| {
            word.starts_with('/') && word.contains(':')
                || word.starts_with('~') && word.contains("__")
        };
        let is_live = |kind: &MarkerKind| match kind {
            MarkerKind::Command { prompt, .. } => {
                prompts.raw(prompt).is_ok_and(|raw| raw.contains("{{"))
            }
            kind => matches!(kind, MarkerKind::Variable { .. }),
        };
        // An `@PATH` whose file has gone is no marker today.
        let names_file =
            |word: &str| word.starts_with('@') && !recorded.model_text().contains(word);
        let stays = recorded.resolved.is_none()
            || !recorded.attachments.is_empty() && input.split_whitespace().any(names_file)
            || input.split_whitespace().any(is_a_servers)
            || self.service().parse(input).await.iter().any(|it| is_live(&it.kind));
        let request =
            ChatRequest { text: input.clone(), attachments: recorded.attachments.clone() };
        match stays {
            true => recorded.clone(),
            false => compose(self, request)
                .await
                .map_or_else(|_| recorded.clone(), |(message, _)| message),
        }
    }
}
