//! Approvals and questions, answered with a line.

use oriel::ai::Preview;
use oriel::chat::{Answer, Ask};

use super::{Style, diff, line, show};

/// The key that gives `answer`.
pub(crate) fn key_of(answer: &Answer) -> char {
    match answer {
        Answer::Once => 'y',
        Answer::Session => 's',
        Answer::Always => 'a',
        _ => 'n',
    }
}

pub(crate) fn show_ask(ask: &Ask) {
    match ask {
        Ask::Approval(approval) => {
            line(Style::Bold, &approval.title);
            match &approval.preview {
                Preview::Changes(changes) => {
                    changes.changes().iter().zip(changes.diffs()).for_each(|(change, hunks)| {
                        let note =
                            change.note().map(|note| format!(" ({note})")).unwrap_or_default();
                        line(Style::Plain, &format!("  {}{note}", change.path));
                        diff(&hunks);
                    })
                }
                Preview::None => line(
                    Style::Dim,
                    &format!("  {}", serde_json::Value::from(approval.call.arguments.clone())),
                ),
                _ => {}
            }
            if let Some(reason) = &approval.reason {
                line(Style::Yellow, &format!("  Asking because {reason}."));
            }
            for choice in approval.choices() {
                line(Style::Plain, &format!("  {}: {}", key_of(&choice.answer), choice.label));
            }
            show(Style::Plain, "A reason for the model may follow n. Allow? ");
        }
        Ask::Question(question) => {
            line(Style::Bold, &question.text);
            for (index, option) in question.options.iter().enumerate() {
                line(Style::Plain, &format!("  {}: {option}", index + 1));
            }
            show(Style::Plain, "Your answer: ");
        }
        _ => {}
    }
}

/// Gives the ask back if the line is no answer.
pub(crate) fn answer_ask(ask: Ask, typed: &str) -> Option<Ask> {
    let typed = typed.trim();
    match ask {
        Ask::Approval(approval) => {
            let (word, rest) = typed.split_once([' ', ',']).unwrap_or((typed, ""));
            match (word.to_lowercase().as_str(), rest.trim()) {
                ("y" | "yes" | "once", "") => approval.answer(Answer::Once),
                ("s" | "session", "") => approval.answer(Answer::Session),
                ("a" | "always", "") => approval.answer(Answer::Always),
                ("n" | "no", reason) => approval.answer(Answer::Reject(reason.to_owned())),
                _ => {
                    show(Style::Plain, "Answer y, s, a, or n and any reason: ");
                    return Some(Ask::Approval(approval));
                }
            }
        }
        _ if typed.is_empty() => {
            show(Style::Plain, "Your answer: ");
            return Some(ask);
        }
        Ask::Question(question) => {
            let chosen = typed
                .parse::<usize>()
                .ok()
                .and_then(|number| question.options.get(number.checked_sub(1)?));
            let answer = chosen.map_or(typed, String::as_str).to_owned();
            question.answer(answer);
        }
        _ => {}
    }
    None
}
