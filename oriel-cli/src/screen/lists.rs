//! Tables, times and replies, for the commands that list things.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use oriel::ai::Reply;

use super::{Style, harmless, line, print};
use crate::Failure;

/// A heading that starts with `>` is set to the right, with its column. With no rows, `nothing` is said.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: Vec<[String; N]>,
    nothing: &str,
) -> Result<(), Failure> {
    if rows.is_empty() {
        line(Style::Dim, nothing);
        return Ok(());
    }
    let heading = Some(headings.map(|it| it.trim_start_matches('>').to_owned()))
        .filter(|it| !it[0].is_empty());
    let rows: Vec<_> = heading
        .into_iter()
        .chain(rows)
        .map(|row| row.map(|cell| harmless(&cell).replace('\n', " ")))
        .collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let cell =
        |(at, cell): (usize, &String)| match (headings[at].starts_with('>'), widths[at].min(200)) {
            (true, width) => format!("{cell:>width$}"),
            (false, width) => format!("{cell:<width$}"),
        };
    print(
        &rows
            .iter()
            .map(|row| {
                row.iter()
                    .enumerate()
                    .map(cell)
                    .collect::<Vec<_>>()
                    .join("  ")
                    .trim_end()
                    .to_owned()
                    + "\n"
            })
            .collect::<String>(),
    )
}

pub(crate) fn json_lines(values: &[impl serde::Serialize]) -> Result<(), Failure> {
    let lines = values.iter().map(|value| serde_json::to_string(value).map(|line| line + "\n"));
    print(&lines.collect::<Result<String, _>>()?)
}

/// In the user's time zone.
pub(crate) fn time(milliseconds: u64) -> String {
    let time = Timestamp::from_millisecond(milliseconds.cast_signed()).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub(crate) fn reply(reply: &Reply) -> String {
    let message = &reply.message;
    let reasoning = Some(message.reasoning.trim())
        .filter(|it| !it.is_empty())
        .map(|it| format!("(reasoning) {it}"));
    let calls = message.tool_calls.iter().map(|call| {
        format!("(calls) {} {}", call.name, serde_json::Value::from(call.arguments.clone()))
    });
    let lines: Vec<_> = reasoning
        .into_iter()
        .chain([message.text.trim().to_owned()])
        .chain(calls)
        .filter(|it| !it.is_empty())
        .collect();
    if lines.is_empty() { "(nothing)".to_owned() } else { lines.join("\n") }
}
