//! The dialogs of a turn that waits for the user.

use oriel::chat::{Answer, Ask};

use super::dialog::{Choice, Dialog, Reply, Typing};

/// The value of a choice.
#[derive(Clone)]
pub(super) enum Said {
    Answer(Answer),
    Option(String),
}

pub(super) fn dialog(ask: &Ask) -> Option<Dialog<Said>> {
    match ask {
        Ask::Approval(approval) => {
            let choices = approval.choices().into_iter().map(|choice| {
                Choice::keyed(
                    crate::screen::key_of(&choice.answer),
                    choice.label,
                    Said::Answer(choice.answer),
                )
            });
            Some(Dialog::new(
                "Allow this? Or type why not.",
                Typing::KeysOrWords,
                choices.collect(),
            ))
        }
        Ask::Question(question) => {
            let keys = ('1'..='9').map(Some).chain(std::iter::repeat(None));
            let choices = keys.zip(&question.options).map(|(key, option)| {
                let value = Said::Option(option.clone());
                match key {
                    Some(key) => Choice::keyed(key, option, value),
                    None => Choice::listed(format!("  {option}"), "", value),
                }
            });
            let typing =
                if question.options.is_empty() { Typing::Words } else { Typing::KeysOrWords };
            Some(Dialog::new("Your answer:", typing, choices.collect()))
        }
        _ => None,
    }
}

/// What the user has to be told, since it outlasts the call.
pub(super) fn lasting(ask: &Ask, reply: &Reply<Said>) -> Option<String> {
    let (Ask::Approval(approval), Reply::Chosen(Said::Answer(answer))) = (ask, reply) else {
        return None;
    };
    let grants: Vec<_> = approval.grants.iter().map(ToString::to_string).collect();
    let grants = grants.join(" and ");
    match answer {
        Answer::Session => Some(format!("Allowed for this session: {grants}")),
        Answer::Always => Some(format!(
            "Allowed from now on, in this project: {grants}. `oriel config` shows where to take that back"
        )),
        _ => None,
    }
}

pub(super) fn answer(ask: Ask, reply: Reply<Said>) {
    match (ask, reply) {
        (Ask::Approval(approval), Reply::Chosen(Said::Answer(answer))) => approval.answer(answer),
        (Ask::Approval(approval), Reply::Typed(words)) => {
            approval.answer(match words.to_lowercase().as_str() {
                "y" | "yes" => Answer::Once,
                "n" | "no" => Answer::Reject(String::new()),
                _ => Answer::Reject(words),
            })
        }
        (Ask::Question(question), Reply::Chosen(Said::Option(text)) | Reply::Typed(text)) => {
            question.answer(text)
        }
        _ => {}
    }
}
