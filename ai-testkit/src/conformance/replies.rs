//! Rules for replies that end well.

use std::sync::Arc;

use ai_core::{FinishReason, ModelErrorKind, Reply};
use serde_json::json;

use super::harness::{Bench, Verdict, call, encode, request, same, script};
use super::{Script, Wire};
use crate::HttpReply;

pub(super) async fn any_split(wire: &Arc<dyn Wire>) -> Verdict {
    let text_only = Script { reasoning: Vec::new(), calls: Vec::new(), ..script() };
    let calls_only = Script { reasoning: Vec::new(), text: Vec::new(), ..script() };
    for script in [script(), text_only, calls_only] {
        let whole = HttpReply::sse(encode(wire, &script));
        for max in [1, 2, 7, 40, 300, usize::MAX] {
            // A linear congruential generator, so that a failure can be repeated.
            let mut state = max as u64;
            let split = whole.clone().split(|| {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                (state >> 33) as usize % max + 1
            });
            let reply = Bench::new(wire, split).await?.reply(request()).await;
            let verdict = reply.and_then(|reply| matches(&reply, &script));
            verdict.map_err(|why| format!("in pieces of up to {max} bytes: {why}"))?;
        }
    }
    Ok(())
}

fn matches(reply: &Reply, script: &Script) -> Verdict {
    same("text", &reply.message.text, &script.text.concat())?;
    same("reasoning", &reply.message.reasoning, &script.reasoning.concat())?;
    let got = reply.message.tool_calls.iter();
    let got = got.map(|it| (&it.id, &it.name, json!(it.arguments).to_string()));
    let wanted = script.calls.iter().map(|it| (&it.id, &it.name, it.arguments.concat()));
    same("calls", got.collect::<Vec<_>>(), wanted.collect())?;
    same("finish", reply.finish, script.finish)?;
    let got = reply.usage.ok_or("no usage")?;
    let wanted = script.usage;
    same("input tokens", got.input_tokens, wanted.input_tokens)?;
    same("output tokens", got.output_tokens, wanted.output_tokens)?;
    same("cached tokens", got.cached_tokens.or(wanted.cached_tokens), wanted.cached_tokens)
}

pub(super) async fn malformed(wire: &Arc<dyn Wire>) -> Verdict {
    let script = Script { calls: vec![call("call_a", &["{\"path\"", " 1}"])], ..script() };
    let bench = Bench::new(wire, HttpReply::sse(encode(wire, &script))).await?;
    let calls = bench.reply(request()).await?.message.tool_calls;
    let got = calls.iter().map(|call| (call.arguments.len(), call.malformed.as_deref()));
    same("calls", got.collect(), vec![(0, Some("{\"path\" 1}"))])
}

pub(super) async fn output_limit(wire: &Arc<dyn Wire>) -> Verdict {
    let mut script = Script { calls: Vec::new(), finish: FinishReason::Length, ..script() };
    let bench = Bench::new(wire, HttpReply::sse(encode(wire, &script))).await?;
    matches(&bench.reply(request()).await?, &script)?;

    script.calls = vec![call("call_a", &["{\"path\":\"a\"}"]), call("call_b", &["{\"path\":\"sr"])];
    let bench = Bench::new(wire, HttpReply::sse(encode(wire, &script))).await?;
    same("half a call", bench.error().await?.kind(), ModelErrorKind::Truncated)
}
