//! Asks the rules, and then the user, whether a call may run.

use std::sync::Arc;

use ai_core::{Action, ChangeSet, Effect, Permit, Preview, ToolCall, text};
use tokio::sync::oneshot;

use super::TurnContext;
use crate::approval::{Approval, Ask, Grant, PROTECTED, PendingCall, Ruling};
use crate::log::{Answer, Denial, Mode, SessionEvent};

pub(super) enum Verdict {
    /// `was_shown` says that the user has seen the preview.
    Run { permit: Permit, was_shown: bool },
    /// This takes the place of an edit of which the user has accepted a part.
    Instead(Action),
    /// With the reason in words, for the model.
    Denied(Denial, String),
}

pub(super) fn approve<'a>(
    turn: &'a TurnContext,
    call: &'a ToolCall,
    action: &Action,
) -> impl Future<Output = Verdict> + use<'a> {
    // An action cannot be shared between threads, so what is needed of it is copied out first.
    let title = action.title().to_owned();
    let effect = action.effect();
    let preview = action.preview().clone();
    async move {
        let mut protected = Vec::new();
        if let (Effect::Edit, Ok(files)) = (effect, turn.ai().files()) {
            for name in PROTECTED {
                protected.extend(files.resolve(name).await.map(|real| real.path().to_owned()));
            }
        }
        let pending = PendingCall { call, title: &title, effect, preview: &preview };
        let mut asking = None;
        loop {
            match turn.setup().approver.rule(&pending, mode(turn), &protected) {
                Ruling::Run(permit) => return Verdict::Run { permit, was_shown: false },
                Ruling::Deny(denial, why) => return Verdict::Denied(denial, format!("{why}.")),
                // The answer to the question before this one may settle it.
                Ruling::Ask { .. } if asking.is_none() => {
                    asking = Some(turn.shared.asking.lock().await)
                }
                Ruling::Ask { reason, grants, unanswered } => {
                    return ask(turn, pending, reason, grants, unanswered).await;
                }
            }
        }
    }
}

fn mode(turn: &TurnContext) -> Mode {
    if turn.asked().only_reads { Mode::Plan } else { turn.options().mode }
}

async fn answer_of_hooks(turn: &TurnContext, pending: &PendingCall<'_>) -> Option<Answer> {
    for mut hook in turn.hooks().each() {
        if let answer @ Some(_) = hook.before_question(turn, pending).await {
            return answer;
        }
    }
    None
}

async fn ask(
    turn: &TurnContext,
    pending: PendingCall<'_>,
    reason: Option<String>,
    grants: Vec<Grant>,
    unanswered: Denial,
) -> Verdict {
    let PendingCall { call, title, effect, preview } = pending;
    // What is asked each time is for the user alone to allow.
    match answer_of_hooks(turn, &pending).await {
        Some(Answer::Reject(why)) => return Verdict::Denied(Denial::Policy, why),
        Some(Answer::Only(_)) => {}
        Some(_) if unanswered != Denial::NeedsAnswer => {
            let permit = turn.setup().approver.permit(
                &pending,
                mode(turn),
                grants.contains(&Grant::Sandbox),
            );
            return Verdict::Run { permit, was_shown: false };
        }
        _ => {}
    }
    let Some(handler) = turn.choices().on_ask.clone() else {
        let why = reason.map_or_else(String::new, |reason| format!(" ({reason})"));
        return Verdict::Denied(
            unanswered,
            format!("it needs the user's approval{why}, and nobody can be asked."),
        );
    };
    turn.emit_for_session([SessionEvent::ApprovalRequested {
        call: call.id.clone(),
        title: title.to_owned(),
    }]);
    // The user sees what led here before the question.
    _ = turn.setup().recorder.flush().await;
    let (reply, answer) = oneshot::channel();
    handler(Ask::Approval(Box::new(Approval {
        call: call.clone(),
        title: title.to_owned(),
        effect,
        preview: preview.clone(),
        reason,
        grants: grants.clone(),
        reply,
    })));
    let answer = answer.await.unwrap_or(Answer::Reject(String::new()));
    turn.emit_for_session([SessionEvent::ApprovalAnswered {
        call: call.id.clone(),
        answer: answer.clone(),
    }]);
    let sandboxed = answer != Answer::Once && grants.contains(&Grant::Sandbox);
    match answer {
        Answer::Reject(why) if why.trim().is_empty() => {
            return Verdict::Denied(Denial::Rejected, "the user rejected it.".into());
        }
        Answer::Reject(why) => {
            return Verdict::Denied(
                Denial::Rejected,
                format!("the user rejected it, and said: {why}"),
            );
        }
        Answer::Only(names) => return part_of(preview, &names),
        Answer::Once => {}
        Answer::Session => turn.choices().grants.extend(grants),
        Answer::Always => {
            if let Err(error) = turn.setup().approver.allow_always(grants).await {
                turn.warn_once(&format!(
                    "this is allowed until Oriel stops, but could not be saved: {error}"
                ));
            }
        }
    }
    let permit = turn.setup().approver.permit(&pending, mode(turn), sandboxed);
    Verdict::Run { permit, was_shown: true }
}

fn part_of(preview: &Preview, names: &[String]) -> Verdict {
    let rejected = || Verdict::Denied(Denial::Rejected, "the user rejected it.".into());
    let Preview::Changes(all) = preview else { return rejected() };
    let part = all.only(names);
    if part.is_empty() {
        return rejected();
    }
    let paths =
        |set: &ChangeSet| Vec::from_iter(set.changes().iter().map(|it| it.path.to_string()));
    let made = paths(&part);
    let mut left = paths(all);
    left.retain(|path| !made.contains(path));
    let title = format!("Edit {}", text::some_of(&made));
    let mut report = format!("Done: {title}");
    if !left.is_empty() {
        report += &format!(
            "\nThe user rejected the changes to these, so they are as they were: {}",
            left.join(", ")
        );
    }
    Verdict::Instead(Action::edit(title, Arc::new(part), async { Ok(report.into()) }))
}
