//! Rules for what a provider sends, and when.

use std::sync::Arc;
use std::time::Duration;

use ai_core::{AssistantMessage, Effort, Message, ModelEvent, ModelRequest, Reply, ToolResult};
use futures::StreamExt;

use super::Wire;
use super::harness::{Bench, KEY, Verdict, encode, pause, request, same, script};
use crate::HttpReply;

pub(super) async fn dropped(wire: &Arc<dyn Wire>) -> Verdict {
    let start = HttpReply::sse(wire.content(&script()).concat()).then_stall();
    let bench = Bench::new(wire, start).await?;
    let mut stream = bench.model.stream(request().into());
    // This also shows that text is passed on before the reply has ended.
    loop {
        let event = stream.next().await.ok_or("the stream ended early")?;
        if let ModelEvent::Text(_) = event.map_err(|error| error.to_string())? {
            break;
        }
    }
    drop(stream);
    for _ in 0..500 {
        if bench.server.hang_ups() > 0 {
            return Ok(());
        }
        pause(Duration::from_millis(10)).await;
    }
    Err("it was still open after 5 s".to_owned())
}

pub(super) async fn body(wire: &Arc<dyn Wire>) -> Verdict {
    let bench = Bench::new(wire, HttpReply::sse(encode(wire, &script()))).await?;
    let mut full = continued(bench.reply(request()).await?, &bench.model.info().id);
    full.effort = Some(Effort::Low);
    full.temperature = Some(0.5);
    full.max_output_tokens = Some(5000);
    for request in [request(), full.with_output::<Vec<String>>()] {
        let shown = bench.model.body(&request);
        bench.reply(request).await?;
        let sent = bench.last_request()?;
        same("the key is in the body", sent.body.contains(KEY), false)?;
        same("the body", shown, Some(sent.json()))?;
    }
    Ok(())
}

/// A provider may keep what it has written of a conversation, so two of them take turns here.
pub(super) async fn growing(wire: &Arc<dyn Wire>) -> Verdict {
    let bench = Bench::new(wire, HttpReply::sse(encode(wire, &script()))).await?;
    let step = continued(bench.reply(request()).await?, &bench.model.info().id).messages;
    let blank = [Message::user(" "), Message::Assistant(AssistantMessage::default())];
    let mut chance = fastrand::Rng::with_seed(1);
    let mut conversations = [request(), request()];
    conversations[0].system.clear();
    conversations[1].system = "Be brief.".to_owned();
    for _ in 0..120 {
        let request = &mut conversations[chance.usize(..2)];
        let messages = &mut request.messages;
        let anywhere = chance.usize(..messages.len());
        match chance.u8(..12) {
            0 => messages.truncate(anywhere + 1),
            1 => messages[anywhere] = Message::user("changed"),
            2 | 3 => messages.extend(chance.choice(&blank).cloned()),
            4..=6 => messages.extend(chance.choice(&step).cloned()),
            _ => messages.extend_from_slice(&step[1..]),
        }
        let shown = bench.model.body(request);
        bench.reply(request.clone()).await?;
        same("the body", shown, Some(bench.last_request()?.json()))?;
    }
    Ok(())
}

pub(super) async fn opaque(wire: &Arc<dyn Wire>) -> Verdict {
    let script = script();
    let stream = encode(wire, &script);
    let is_signed = stream.contains(&script.signature);
    let bench = Bench::new(wire, HttpReply::sse(stream)).await?;
    let reply = bench.reply(request()).await?;

    bench.reply(continued(reply.clone(), &bench.model.info().id)).await?;
    let own = bench.last_request()?.body;
    same("the signature went back", own.contains(&script.signature), is_signed)?;

    bench.reply(continued(reply, "other/model")).await?;
    let foreign = bench.last_request()?.body;
    let holds = [&*script.signature, "Pondering", "Hello", "b.rs"].map(|it| foreign.contains(it));
    same("another model's signature, reasoning, text and call", holds, [false, false, true, true])
}

/// The request after `reply`, as if `model` had written that.
fn continued(reply: Reply, model: &str) -> ModelRequest {
    let mut next = request();
    let mut message = reply.message;
    message.model = Some(model.to_owned());
    let results: Vec<_> = message.tool_calls.iter().map(|it| ToolResult::ok(it, "text")).collect();
    next.messages.push(Message::Assistant(message));
    next.messages.extend(results.into_iter().map(Message::Tool));
    next
}
