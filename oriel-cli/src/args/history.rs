//! The arguments of `oriel history`.

use clap::Subcommand;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

#[derive(Debug, Subcommand)]
pub(crate) enum HistoryAction {
    /// List the exchanges, the latest first
    List(HistoryList),
    /// Show one exchange whole: its request, and its reply or error
    Show {
        /// Its id, or a session's for the last of that
        id: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Find the exchanges that brought up all these words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        list: HistoryList,
    },
    /// Add up tokens and cost, by agent and model
    Usage(HistoryFlags),
    /// Delete exchanges. Their sessions stay
    Clear(HistoryFlags),
}

#[derive(Debug, clap::Args)]
pub(crate) struct HistoryList {
    /// At most this many; 0 for all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    pub(crate) limit: usize,
    #[command(flatten)]
    pub(crate) flags: HistoryFlags,
}

#[derive(Debug, clap::Args)]
pub(crate) struct HistoryFlags {
    /// Only this agent's
    #[arg(long, value_name = "ID")]
    pub(crate) agent: Option<String>,
    /// Only this session's
    #[arg(long, value_name = "ID")]
    pub(crate) session: Option<String>,
    /// Only those with this model
    #[arg(long)]
    pub(crate) model: Option<String>,
    /// None before this: 2026-12-24, 2026-12-24T18:30, or an age such as 90min, 12h or 7d
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, false))]
    pub(crate) since: Option<u64>,
    /// None after this. A date includes its whole day
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, true))]
    pub(crate) until: Option<u64>,
    /// Print JSON Lines
    #[arg(long)]
    pub(crate) json: bool,
}

/// Milliseconds since 1970. With no offset, a time is local.
fn time(text: &str, is_end: bool) -> Result<u64, &'static str> {
    let age = || {
        // Not `m`: whoever means months would clear nearly everything.
        let (unit, seconds) = [("min", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)]
            .into_iter()
            .find(|it| text.ends_with(it.0))?;
        let count: u32 = text.strip_suffix(unit)?.parse().ok()?;
        Some(Timestamp::now().as_millisecond() - i64::from(count) * seconds * 1000)
    };
    let local = || {
        let time = if text.contains(':') {
            text.parse::<DateTime>().ok()?
        } else {
            text.parse::<Date>().ok()?.checked_add(i64::from(is_end).days()).ok()?.into()
        };
        Some(TimeZone::system().to_timestamp(time).ok()?.as_millisecond())
    };
    let time =
        text.parse::<Timestamp>().ok().map(Timestamp::as_millisecond).or_else(age).or_else(local);
    time.map(|time| time.max(0).cast_unsigned())
        .ok_or("write it as 2026-12-24, 2026-12-24T18:30, or an age such as 90min, 12h, 7d or 26w")
}
