use std::path::Path;
use std::sync::Arc;

use oriel::Oriel;
use oriel::ai::{ModelError, ModelEvent, Reply};
use oriel::chat::RecordedExchange;
use oriel::history::{Exchange, Recording};
use serde_json::json;

use crate::Failure;
use crate::screen::{self, Printer, println};

pub(super) async fn replay(oriel: &Oriel, what: &str, json: bool) -> Result<(), Failure> {
    let replay = recording(oriel, what).await?.replay(oriel.chat()).await?;
    println(if json { json!(replay).to_string() } else { replay.to_string() })?;
    if replay.divergence.is_some() { Err(Failure::Reported) } else { Ok(()) }
}

/// Sends one recorded request to `model`.
pub(super) async fn compare(
    oriel: &Oriel,
    what: &str,
    number: Option<u32>,
    model: &str,
    json: bool,
) -> Result<(), Failure> {
    let exchange = if is_file(what).await || !what.contains('.') {
        choose(&recording(oriel, what).await?, number)?
    } else {
        super::history::find(oriel, what).await?
    };
    let (request, need) = exchange.for_another_model();
    let model = oriel.ai().models().select_from(model, &need).await?;
    let mut stream = model.stream(Arc::new(request));
    let mut reply = Reply::default();
    let mut printer = Printer::default();
    loop {
        let event = futures::StreamExt::next(&mut stream)
            .await
            .unwrap_or_else(|| Err(ModelError::incomplete()))?;
        if !matches!(event, ModelEvent::Text(_) | ModelEvent::Reasoning(_)) {
            printer.watch(&event);
        }
        if reply.add(&event) {
            break;
        }
    }
    let before = &exchange.model().id;
    let now = &model.info().id;
    if json {
        println(
            json!({ "exchange": exchange.id(), "recorded": { "model": before, "reply": exchange.reply() }, "new": { "model": now, "reply": reply } }),
        )
    } else {
        println(format_args!(
            "── {before}, as recorded in {}\n{}\n\n── {now}\n{}",
            exchange.id(),
            screen::reply(exchange.reply()),
            screen::reply(&reply)
        ))
    }
}

fn choose(recording: &Recording, number: Option<u32>) -> Result<Exchange, Failure> {
    let all = recording.exchanges();
    let wanted = number.map(|number| format!("{}.{number}", recording.header().id));
    let is_it = |it: &&Exchange| {
        wanted.as_ref().map_or_else(|| it.caller().purpose == "chat", |id| it.id() == *id)
    };
    let problem = || {
        Failure::Error(format!("there is no such request; the session has {} recorded", all.len()))
    };
    all.iter().rfind(is_it).cloned().ok_or_else(problem)
}

async fn is_file(what: &str) -> bool {
    what.contains(['/', '\\'])
        || what.ends_with(".json")
        || tokio::fs::metadata(Path::new(what)).await.is_ok_and(|it| it.is_file())
}

async fn recording(oriel: &Oriel, what: &str) -> Result<Recording, Failure> {
    if !is_file(what).await {
        return Ok(Recording::of(&oriel.chat().find_session(what).await?, oriel.history()).await?);
    }
    let bytes = tokio::fs::read(what)
        .await
        .map_err(|error| Failure::Error(format!("cannot read {what}: {error}")))?;
    Recording::from_json(&bytes).map_err(|error| Failure::Error(format!("{what}: {error}")))
}
