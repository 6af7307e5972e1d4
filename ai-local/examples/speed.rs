//! Measures prefill and decode speed, beside Ollama if one is named, and compares their replies.
//!
//! ```sh
//! eval "$(scripts/model-servers start 1.7b)"
//! cargo run --release -p ai-local --example speed -- CACHE_DIR smollm2-1.7b [ROUNDS]
//! ```
//!
//! Both sides get the same prompt of about 1,000 tokens, take turns, and are timed from outside:
//! prefill until the first text, decode from there to the last. The reply is a copy, which drafts
//! are best at, so the comparison is made without them.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "the report is the point")]

use std::env;
use std::time::Instant;

use ai_core::{LanguageModel, ModelEvent, ModelRequest, Provider};
use ai_http::HttpClient;
use ai_local::{LocalOptions, LocalProvider};
use futures::StreamExt;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PROMPT_TOKENS: u64 = 1000;
const REPLY_TOKENS: u32 = 64;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [cache, name, rest @ ..] = arguments.as_slice() else {
        return Err("usage: speed CACHE_DIR MODEL [ROUNDS]".into());
    };
    let rounds: usize = rest.first().map_or(Ok(3), |rounds| rounds.parse())?;
    let server =
        env::var("ORIEL_TEST_OLLAMA_URL").ok().zip(env::var("ORIEL_TEST_OLLAMA_MODEL").ok());
    let mut options = LocalOptions::new(cache);
    let drafting = LocalProvider::new(options.clone()).model(name).await?;
    options.shortcuts.drafts = false;
    let model = LocalProvider::new(options).model(name).await?;

    // Two short requests load the model, and show how many entries make a prompt long enough.
    let first = local(&*model, &prompt(0, 1), 1).await?;
    println!("first token from a cold start: {:.1} s", first.prefill_seconds);
    let per_entry =
        (local(&*model, &prompt(0, 6), 1).await?.prompt_tokens - first.prompt_tokens) as f64 / 5.0;
    let entries = 1 + ((PROMPT_TOKENS - first.prompt_tokens) as f64 / per_entry).round() as usize;
    if let Some((url, name)) = &server {
        ollama(url, name, &prompt(0, 1), 1).await?;
    }

    let (mut ours, mut drafted, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
    for round in 1..=rounds {
        let prompt = prompt(round, entries);
        let run = ours.push_mut(local(&*model, &prompt, REPLY_TOKENS).await?);
        run.print("ai-local");
        let with_drafts = drafted.push_mut(local(&*drafting, &prompt, REPLY_TOKENS).await?);
        with_drafts.print("drafts");
        if with_drafts.text != run.text {
            return Err("drafts have changed the reply".into());
        }
        if let Some((url, name)) = &server {
            let other = theirs.push_mut(ollama(url, name, &prompt, REPLY_TOKENS).await?);
            other.print("ollama");
            let same = run.text.chars().zip(other.text.chars()).take_while(|(a, b)| a == b).count();
            println!("the replies agree for {same} of {} characters", run.text.chars().count());
        }
    }
    for (label, speed) in [("prefill", Run::prefill as fn(&Run) -> f64), ("decode", Run::decode)] {
        match (median(&ours, speed), median(&theirs, speed)) {
            (Some(ours), Some(theirs)) => println!(
                "median {label}: {ours:.1} tokens/s, Ollama {theirs:.1}, ratio {:.2}",
                ours / theirs
            ),
            (Some(ours), None) => println!("median {label}: {ours:.1} tokens/s"),
            _ => {}
        }
    }
    if let Some(speed) = median(&drafted, Run::decode) {
        println!("median decode with drafts: {speed:.1} tokens/s");
    }
    Ok(())
}

/// Rounds differ from the first word on, so neither side can reuse its cache.
fn prompt(round: usize, entries: usize) -> String {
    const SHIPS: [&str; 5] = ["ferry", "trawler", "tanker", "schooner", "barge"];
    const CARGO: [&str; 7] = ["salt", "timber", "wool", "copper", "apples", "paper", "glass"];
    let mut text = format!("{round}. Here is the harbour's log.\n");
    for entry in 0..entries {
        let (ship, cargo) = (SHIPS[(entry + round) % 5], CARGO[(entry + round) % 7]);
        text +=
            &format!("On day {} a {ship} came in with {cargo} and left before dark.\n", entry + 10);
    }
    text + "Copy out the first ten days of the log, word for word."
}

#[derive(Default)]
struct Run {
    prompt_tokens: u64,
    cached_tokens: u64,
    reply_tokens: u64,
    prefill_seconds: f64,
    total_seconds: f64,
    text: String,
}

impl Run {
    fn add_text(&mut self, text: &str, start: Instant) {
        self.total_seconds = start.elapsed().as_secs_f64();
        if self.text.is_empty() {
            self.prefill_seconds = self.total_seconds;
        }
        self.text += text;
    }

    fn prefill(&self) -> f64 {
        (self.prompt_tokens - self.cached_tokens) as f64 / self.prefill_seconds
    }

    fn decode(&self) -> f64 {
        self.reply_tokens.saturating_sub(1) as f64 / (self.total_seconds - self.prefill_seconds)
    }

    fn print(&self, side: &str) {
        let Self { prompt_tokens, reply_tokens, text, .. } = self;
        let (prefill, decode) = (self.prefill(), self.decode());
        println!(
            "{side:8} {prompt_tokens} in at {prefill:.1}/s, {reply_tokens} out at {decode:.1}/s: {text:?}"
        );
    }
}

fn median(runs: &[Run], speed: fn(&Run) -> f64) -> Option<f64> {
    let mut speeds: Vec<_> = runs.iter().map(speed).collect();
    speeds.sort_by(f64::total_cmp);
    speeds.get(speeds.len() / 2).copied()
}

async fn local(model: &dyn LanguageModel, prompt: &str, limit: u32) -> Result<Run> {
    let mut request = ModelRequest::new("", prompt);
    request.max_output_tokens = Some(limit);
    let (mut run, start) = (Run::default(), Instant::now());
    let mut stream = model.stream(request.into());
    while let Some(event) = stream.next().await {
        match event? {
            ModelEvent::Text(text) => run.add_text(&text, start),
            ModelEvent::Notice(text) => eprintln!("{text}"),
            ModelEvent::Usage(usage) => {
                (run.prompt_tokens, run.reply_tokens) = (usage.input_tokens, usage.output_tokens);
                run.cached_tokens = usage.cached_tokens.unwrap_or(0);
            }
            _ => {}
        }
    }
    Ok(run)
}

async fn ollama(url: &str, model: &str, prompt: &str, limit: u32) -> Result<Run> {
    let body = json!({
        "model": model,
        "messages": [{ "role": "user", "content": prompt }],
        "options": { "temperature": 0, "repeat_penalty": 1, "num_predict": limit, "num_ctx": 4096 },
    });
    let (mut run, start) = (Run::default(), Instant::now());
    let (client, url) = (HttpClient::default(), format!("{url}/api/chat"));
    let mut response = client.post_json(&url, &[], serde_json::to_vec(&body)?).await?;
    if !response.is_success() {
        return Err(format!("Ollama answered HTTP {}", response.status()).into());
    }
    let mut unread = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        unread.extend_from_slice(&chunk);
        while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
            let line: Value = serde_json::from_slice(unread.drain(..=end).as_slice())?;
            run.add_text(line["message"]["content"].as_str().unwrap_or_default(), start);
            run.prompt_tokens = line["prompt_eval_count"].as_u64().unwrap_or(0);
            run.reply_tokens = line["eval_count"].as_u64().unwrap_or(0);
        }
    }
    Ok(run)
}
