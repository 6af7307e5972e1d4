//! How long a server asks us to wait.

use std::time::{Duration, SystemTime};

use super::Report;
use crate::Response;

const LEAD_INS: [&str; 4] = ["try again in ", "try again after ", "retry in ", "retry after "];

/// The wait that a header names or, without one, the longest that the error does.
pub(crate) fn retry_after(response: Option<&Response>, report: &Report) -> Option<Duration> {
    response.and_then(in_headers).or_else(|| {
        let texts = LEAD_INS.iter().flat_map(|lead_in| report.words.split(lead_in).skip(1));
        texts.filter_map(leading_duration).max()
    })
}

fn in_headers(response: &Response) -> Option<Duration> {
    let seconds = |text: &str, scale: f64| {
        Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * scale).ok()
    };
    response.header("retry-after-ms").and_then(|text| seconds(text, 0.001)).or_else(|| {
        let text = response.header("retry-after")?;
        let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        seconds(text, 1.0).or_else(until)
    })
}

/// The duration at the start of `text`, such as `1.2s`, `20ms`, `7m12.5s` or `6 seconds`.
fn leading_duration(mut text: &str) -> Option<Duration> {
    let mut total = None;
    loop {
        let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let Ok(number) = text[..text.len() - after_number.len()].parse::<f64>() else { break };
        let unit = after_number.trim_start_matches(' ');
        text = unit.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let seconds = match &unit[..unit.len() - text.len()] {
            "ms" | "millisecond" | "milliseconds" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            _ => break,
        };
        *total.get_or_insert(0.0) += number * seconds;
    }
    Duration::try_from_secs_f64(total?).ok()
}
