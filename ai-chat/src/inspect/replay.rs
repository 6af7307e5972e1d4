//! Runs a recorded session again, and finds where today's requests differ.

use std::collections::BTreeMap;
use std::sync::Arc;

use ai_core::ModelRequest;

use super::exchanges::Exchange;
use super::pretend;
use super::recorded::RecordedTurn;
use super::{Divergence, RecordedExchange, Replay};
use crate::input::{ChatRequest, Input, MarkerKind};
use crate::log::{ChatError, Outcome, Record, SessionEvent, StoredSession, UserMessage};
use crate::session::{ChatService, Session};
use crate::turn::BETWEEN_TURNS;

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
        let is_start = |at: &usize| matches!(records[*at].event, SessionEvent::TurnStarted { .. });
        let starts: Vec<_> = (0..records.len()).filter(is_start).collect();
        // The summaries that the user asked for, by the number of records before each, and the mode.
        let mut summaries = BTreeMap::<_, Vec<_>>::new();
        for exchange in exchanges {
            if let Some(place) = exchange.caller().circumstances.get(BETWEEN_TURNS)
                && let Some((at, mode)) = place.split_once(' ')
                && let Ok(at) = at.parse::<usize>()
            {
                summaries.entry((at, mode)).or_default().push(exchange.clone());
            }
        }
        let mut replay = Replay::default();
        for (index, &start) in starts.iter().enumerate() {
            let end = starts.get(index + 1).copied().unwrap_or(records.len());
            let is_own = |it: &&Exchange| it.caller().turn == u32::try_from(index + 1).ok();
            let own: Vec<_> = exchanges.iter().filter(is_own).cloned().collect();
            if own.is_empty() {
                replay.skipped_turns += 1;
                continue;
            }
            replay.turns += 1;
            let stage = Stage::new(self, &records[..start], &records[start..end], own);
            stage.play_turn(&records[start].event, &mut replay).await?;
            for ((at, mode), own) in Vec::from_iter(summaries.range((start + 1, "")..(end + 1, "")))
            {
                if replay.divergence.is_none() {
                    let stage = Stage::new(self, &records[..*at], &[], own.clone());
                    stage.play_summary(mode, &records[*at..end], &mut replay).await;
                }
            }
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
}

/// A copy of a session at one moment, in the world that was recorded from then on.
struct Stage {
    session: Session,
    recorded: Arc<RecordedTurn>,
}

impl Stage {
    fn new(
        service: &ChatService,
        before: &[Record],
        played: &[Record],
        exchanges: Vec<Exchange>,
    ) -> Self {
        let recorded = Arc::new(RecordedTurn::new(played, exchanges));
        let ai = service.ai().variant().without_tool_sources().refuse_requests(pretend::refusal);
        let stored = StoredSession::new(service.new_header(), before.to_vec(), 0);
        let session = Session::new(&service.scratch_copy(ai.build()), stored, recorded.clone());
        session.configure(|options| recorded.restore(options));
        Self { session, recorded }
    }

    async fn play_turn(&self, start: &SessionEvent, replay: &mut Replay) -> Result<(), ChatError> {
        let SessionEvent::TurnStarted { turn, message, mode, approval, work_mode, .. } = start
        else {
            return Ok(());
        };
        self.session.configure(|options| {
            options.mode = *mode;
            options.approval = *approval;
            options.work_mode = *work_mode;
        });
        let mut input = self.as_of_today(message).await;
        self.recorded.restore_input(&mut input);
        let end = self.session.start(input).await?.finish().await;
        let divergence = self.recorded.conclude(&end.outcome, replay);
        replay.divergence = divergence.map(|it| Divergence { turn: *turn, ..it });
        Ok(())
    }

    /// Plays a `/compact`. The next turn starts from the recorded summary, so that is compared here.
    async fn play_summary(&self, mode: &str, later: &[Record], replay: &mut Replay) {
        let known = self.session.event_count();
        self.session.configure(|options| options.mode = mode.parse().unwrap_or_default());
        let outcome = self.session.compact().await.map_or_else(Outcome::from, |_| Outcome::Done);
        let summary = |records: &[Record]| {
            records.iter().find_map(|record| match &record.event {
                SessionEvent::Compacted { summary, .. } => Some(ModelRequest::new("", summary)),
                _ => None,
            })
        };
        let summaries = summary(&self.session.records()[known..]).zip(summary(later));
        let difference = summaries.and_then(|(today, recorded)| today.difference(&recorded));
        let other = difference.map(|it| Divergence {
            what: "the summary, from the prompt compact-result".to_owned(),
            recorded: it.before,
            today: it.after,
            ..Divergence::default()
        });
        let divergence = self.recorded.conclude(&outcome, replay).or(other);
        replay.divergence =
            divergence.map(|it| Divergence { turn: self.session.state().turn, ..it });
    }

    /// The recorded message with its slash commands resolved again, unless it takes in what may have
    /// changed for other reasons.
    async fn as_of_today(&self, recorded: &UserMessage) -> Input {
        let input = &recorded.input;
        let parser = self.session.parser();
        let prompts = parser.prompts().await;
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
            || parser.parse(input).await.iter().any(|it| is_live(&it.kind));
        let request =
            ChatRequest { text: input.clone(), attachments: recorded.attachments.clone() };
        if !stays && let Ok(today) = parser.compose(request).await {
            return today;
        }
        Input { message: recorded.clone(), ..Input::default() }
    }
}
