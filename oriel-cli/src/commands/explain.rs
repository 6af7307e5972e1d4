use oriel::Oriel;
use oriel::chat::{Explanation, Session};
use oriel::history::Recording;
use serde_json::{Value, json};

use crate::args::TurnFlags;
use crate::screen::println;
use crate::{Failure, conversation, input};

pub(super) async fn explain(
    oriel: &Oriel,
    prompt: String,
    json: bool,
    has_user: bool,
    flags: TurnFlags,
) -> Result<(), Failure> {
    let is_about_the_past = prompt.is_empty() && (flags.resume || flags.session.is_some());
    let session = conversation::session(oriel.chat(), flags).await?;
    if is_about_the_past {
        return cache_breaks(oriel, &session, json).await;
    }
    if has_user {
        session.on_ask(drop);
    }
    let explained = session.explain(super::run::request(prompt, &input::piped().await?)?).await?;
    if !json {
        return println(
            explained.iter().map(|it| it.to_string()).collect::<Vec<_>>().join("\n").trim_end(),
        );
    }
    let mut all = explained.iter().map(as_json);
    let mut first = all.next().unwrap_or_default();
    first["then"] = all.collect();
    println(format_args!("{first:#}"))
}

fn as_json(it: &Explanation) -> Value {
    let part = |part: &oriel::chat::ContextPart| {
        let mut shown = json!(part);
        shown["share"] = it.share(part.tokens).into();
        shown
    };
    let caller = &it.request.caller;
    json!({
        "agent": caller.agent, "purpose": caller.purpose, "prompt": caller.prompt, "model": it.model.id,
        "tokens": it.tokens(), "context_window": it.model.context_window, "share": it.share(it.tokens()),
        "parts": it.parts.iter().map(part).collect::<Value>(), "notices": it.notices,
        "request": it.body.clone().unwrap_or_else(|| json!(it.request)),
    })
}

async fn cache_breaks(oriel: &Oriel, session: &Session, json: bool) -> Result<(), Failure> {
    let recording = Recording::of(session, oriel.history()).await?;
    let (exchanges, breaks): (Vec<_>, _) =
        (recording.exchanges().iter().map(|it| it.summary()).collect(), recording.cache_breaks());
    if json {
        return println(format_args!(
            "{:#}",
            json!({ "session": session.id(), "exchanges": exchanges, "breaks": breaks })
        ));
    }
    if exchanges.is_empty() {
        return Err(Failure::Error(
            "no request of this session is recorded; give a prompt to see the next one".into(),
        ));
    }
    super::history::table(exchanges.iter().map(|it| (it, &*it.preview)))?;
    match breaks.len() {
        0 => println("\nEach request began with the one before it, so the prefix never broke."),
        count => println(format_args!("\nThe prefix broke {count} time(s).")),
    }?;
    breaks.iter().try_for_each(|it| println(format_args!("\n{it}")))
}
