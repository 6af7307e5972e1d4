use std::io::{self, IsTerminal};

use oriel::Oriel;
use oriel::ai::{RequestPart, Usage};
use oriel::chat::RecordedExchange;
use oriel::history::{
    Exchange, ExchangeStatus, ExchangeSummary, History, HistoryFilter, UsageTotal,
};
use serde_json::json;

use crate::Failure;
use crate::args::{HistoryAction, HistoryFlags, HistoryList};
use crate::screen::{self, Style, println};

pub(super) async fn history(oriel: &Oriel, action: HistoryAction) -> Result<(), Failure> {
    let history = of(oriel)?;
    let limited = async |list: &HistoryList| {
        let mut filter = filter(oriel, &list.flags).await?;
        filter.limit = Some(list.limit).filter(|limit| *limit > 0);
        Ok::<_, Failure>(filter)
    };
    match action {
        HistoryAction::List(list) => match history.list(&limited(&list).await?).await? {
            listed if list.flags.json => screen::json_lines(&listed),
            listed => table(listed.iter().map(|it| (it, &*it.preview))),
        },
        HistoryAction::Search { words, list } => {
            match history.search(&words.join(" "), &limited(&list).await?).await? {
                hits if list.flags.json => screen::json_lines(&hits),
                hits => table(hits.iter().map(|it| (&it.exchange, &*it.snippet))),
            }
        }
        HistoryAction::Show { id, json } => match find(oriel, &id).await? {
            exchange if json => println(serde_json::to_string_pretty(&exchange)?),
            exchange => show(&exchange),
        },
        HistoryAction::Usage(flags) => match history.usage(&filter(oriel, &flags).await?).await? {
            totals if flags.json => screen::json_lines(&totals),
            totals => usage(&totals),
        },
        HistoryAction::Clear(flags) => {
            clear(history, &filter(oriel, &flags).await?, flags.json).await
        }
    }
}

fn of(oriel: &Oriel) -> Result<&History, Failure> {
    oriel.history().ok_or(oriel::Error::NoHome.into())
}

/// The start of a session's id is enough.
pub(super) async fn find(oriel: &Oriel, id: &str) -> Result<Exchange, Failure> {
    let (name, number) = id.split_at(id.find('.').unwrap_or(id.len()));
    let name = oriel
        .chat()
        .find_session(name)
        .await
        .map_or(name.to_owned(), |session| session.id().to_string());
    Ok(of(oriel)?.get(&format!("{name}{number}")).await?)
}

async fn filter(oriel: &Oriel, flags: &HistoryFlags) -> Result<HistoryFilter, Failure> {
    let mut filter = HistoryFilter::default();
    filter.agent = flags.agent.clone();
    filter.model = flags.model.clone();
    filter.since = flags.since;
    filter.until = flags.until;
    if let Some(id) = &flags.session {
        filter.session = Some(oriel.chat().find_session(id).await?.id().clone());
    }
    Ok(filter)
}

pub(super) fn table<'a>(
    exchanges: impl Iterator<Item = (&'a ExchangeSummary, &'a str)>,
) -> Result<(), Failure> {
    let row = |(it, text): (&ExchangeSummary, &str)| {
        let [input, cached, output] = tokens(it.usage);
        let time = it
            .milliseconds
            .filter(|_| it.status == ExchangeStatus::Done)
            .map_or(it.status.to_string(), seconds);
        [
            it.id.clone(),
            screen::time(it.time),
            it.agent.clone(),
            it.model.clone(),
            input,
            cached,
            output,
            time,
            text.to_owned(),
        ]
    };
    screen::table(
        ["ID", "TIME", "AGENT", "MODEL", ">IN", ">CACHED", ">OUT", ">TOOK", "TEXT"],
        exchanges.map(row).collect(),
        "No exchange matches.",
    )
}

fn usage(totals: &[UsageTotal]) -> Result<(), Failure> {
    let mut all = UsageTotal::default();
    all.agent.push_str("all");
    for total in totals {
        all.requests += total.requests;
        all.failed += total.failed;
        all.uncounted += total.uncounted;
        all.unpriced += total.unpriced;
        all.milliseconds += total.milliseconds;
        if let Some(usage) = total.usage {
            *all.usage.get_or_insert_default() += usage;
        }
        if let Some(cost) = total.cost {
            *all.cost.get_or_insert_default() += cost;
        }
    }
    let row = |it: &UsageTotal| {
        let [input, cached, output] = tokens(it.usage);
        let more = if it.unpriced > 0 { "+" } else { "" };
        let cost = it.cost.map_or("-".to_owned(), |cost| format!("${cost:.4}{more}"));
        [
            it.agent.clone(),
            it.model.clone(),
            it.requests.to_string(),
            it.failed.to_string(),
            input,
            cached,
            output,
            seconds(it.milliseconds),
            cost,
        ]
    };
    let rows = totals.iter().chain((totals.len() > 1).then_some(&all)).map(row).collect();
    screen::table(
        ["AGENT", "MODEL", ">REQUESTS", ">FAILED", ">IN", ">CACHED", ">OUT", ">TOOK", ">COST"],
        rows,
        "No exchange matches.",
    )?;
    if all.unpriced > 0 {
        let count = all.unpriced;
        println(format_args!(
            "The cost leaves out {count} request(s) with no price; set models.ID.price for later ones."
        ))?;
    }
    if all.uncounted > 0 {
        screen::line(
            Style::Dim,
            &format!("For {} request(s), no tokens were reported.", all.uncounted),
        );
    }
    Ok(())
}

/// What the provider did not report is not shown as 0.
fn tokens(usage: Option<Usage>) -> [String; 3] {
    let counts = [
        usage.map(|it| it.input_tokens),
        usage.and_then(|it| it.cached_tokens),
        usage.map(|it| it.output_tokens),
    ];
    counts.map(|count| count.map_or("-".to_owned(), |count| count.to_string()))
}

fn seconds(milliseconds: u64) -> String {
    format!("{:.1} s", milliseconds as f64 / 1000.0)
}

fn show(exchange: &Exchange) -> Result<(), Failure> {
    let summary = exchange.summary();
    let request = exchange.request();
    table([(&summary, "")].into_iter())?;
    let prompt = summary.prompt.iter().map(|id| {
        format!(", with the prompt {id}{}", if summary.is_customized { " (yours)" } else { "" })
    });
    let cost = summary.cost.iter().map(|cost| format!(". It cost ${cost:.4}"));
    println(format_args!("For {}{}.", summary.purpose, prompt.chain(cost).collect::<String>()))?;
    for (part, text) in request.texts().filter(|(_, text)| !text.is_empty()) {
        if !matches!(part, RequestPart::Message(_, 1..)) {
            println(format_args!("\n── {}", request.describe(&part)))?;
        }
        println(text)?;
    }
    request.infill.iter().try_for_each(|gap| {
        println(format_args!("\n── before the gap\n{}\n── after it\n{}", gap.prefix, gap.suffix))
    })?;
    println(format_args!("\n── the reply\n{}", screen::reply(exchange.reply())))?;
    exchange
        .ending()
        .and_then(Result::err)
        .iter()
        .try_for_each(|error| println(format_args!("\n── the error\n{error}")))
}

async fn clear(history: &History, filter: &HistoryFilter, json: bool) -> Result<(), Failure> {
    if *filter == HistoryFilter::default() && !json && io::stdin().is_terminal() {
        let answer = crate::prompt::line("Delete the record of every exchange? [y/N] ").await?;
        if !answer.eq_ignore_ascii_case("y") {
            return println("Nothing was deleted.");
        }
    }
    match history.clear(filter).await? {
        count if json => println(json!({ "deleted": count })),
        count => {
            println(format_args!("Deleted {count} exchange(s). The sessions themselves stay."))
        }
    }
}
