use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use oriel::Oriel;
use oriel::ai::{Context, FileError, text};
use oriel::index::{CodeIndex, Hit, SearchRequest};
use serde_json::json;

use crate::Failure;
use crate::screen::{self, Printer, Style};

const SHOWN_LINES: usize = 6;
const LONGEST_LINE: usize = 200;

pub(super) async fn search(
    oriel: &Oriel,
    query: String,
    limit: usize,
    path: Option<PathBuf>,
    json: bool,
) -> Result<(), Failure> {
    if !query.contains(char::is_alphanumeric) {
        return Err(Failure::Usage(
            "the query has no word in it; to find punctuation, use grep".into(),
        ));
    }
    let mut request = SearchRequest::from(query);
    let files = oriel.ai().files()?;
    request.limit = limit;
    if let Some(path) = path {
        let path = files.resolve(path).await?;
        files.entry(&path).await?.ok_or_else(|| FileError::NotFound(path.to_string()))?;
        request.below = Some(path);
    }
    let found = with_index(oriel, async |index, cx| index.search(request, cx).await).await?;
    found.notes.iter().for_each(|note| screen::note(note));
    if json {
        let line = |hit: &Hit| {
            let Hit { start_line, end_line, symbol, text, .. } = hit;
            let score = (f64::from(hit.score) * 1e4).round() / 1e4;
            let hit = json!({
                "path": hit.path.name(), "start_line": start_line, "end_line": end_line,
                "score": score, "symbol": symbol, "text": text,
            });
            format!("{hit}\n")
        };
        return screen::print(&found.hits.iter().map(line).collect::<String>());
    } else if found.hits.is_empty() {
        screen::line(Style::Dim, "Nothing matches.");
    }
    found.hits.iter().try_for_each(show)
}

fn show(hit: &Hit) -> Result<(), Failure> {
    let place = format!("{}:{}-{}", hit.path, hit.start_line, hit.end_line);
    let symbol = hit.symbol.as_ref().map_or_else(String::new, |symbol| format!("  {symbol}"));
    screen::print_styled(&[
        (Style::Magenta, &place),
        (Style::Bold, &symbol),
        (Style::Plain, "\n"),
    ])?;
    let excerpt = hit.excerpt(SHOWN_LINES, usize::MAX);
    let matches = excerpt.matches();
    let mut start = 0;
    for (number, whole) in (excerpt.start_line..).zip(excerpt.text.split('\n')) {
        let number = format!("{number:>6} ");
        let line = text::clip(whole, LONGEST_LINE);
        let mut pieces = vec![(Style::Dim, &*number)];
        let mut done = 0;
        let end = start + whole.floor_char_boundary(LONGEST_LINE);
        for found in matches.iter().filter(|found| start <= found.start && found.end <= end) {
            let from = found.start - start;
            let to = found.end - start;
            pieces.extend([(Style::Plain, &line[done..from]), (Style::Yellow, &line[from..to])]);
            done = to;
        }
        pieces.extend([(Style::Plain, &line[done..]), (Style::Plain, "\n")]);
        screen::print_styled(&pieces)?;
        start += whole.len() + 1;
    }
    screen::print("\n")
}

pub(super) async fn index(
    oriel: &Oriel,
    outline: Option<usize>,
    delete: bool,
    json: bool,
) -> Result<(), Failure> {
    if let Some(tokens) = outline {
        return screen::print(
            &with_index(oriel, async |index, cx| index.outline(tokens, cx).await).await?,
        );
    } else if delete {
        with_index(oriel, CodeIndex::delete).await?;
        return screen::println("This folder has no index any more.");
    }
    let status = with_index(oriel, CodeIndex::update).await?;
    if json {
        return screen::println(serde_json::to_string(&status)?);
    }
    status.notes.iter().for_each(|note| screen::note(note));
    let counts = [
        (status.changed, "changed"),
        (status.skipped, "left out as binary, minified, empty or over 1 MiB"),
        (status.described, "chunks described"),
        (status.embedded, "chunks embedded"),
    ];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("; {count} {what}"));
    screen::println(format_args!(
        "{} files in {} chunks{}",
        status.files,
        status.chunks,
        counts.collect::<String>()
    ))?;
    status
        .folder
        .iter()
        .for_each(|folder| screen::line(Style::Dim, &format!("Kept in {}", folder.display())));
    Ok(())
}

/// Runs `work` with its progress on stderr.
async fn with_index<T>(
    oriel: &Oriel,
    work: impl AsyncFnOnce(&CodeIndex, &Context) -> Result<T, oriel::index::IndexError>,
) -> Result<T, Failure> {
    let off = || Failure::Error("the index is switched off; set index.enabled to true".into());
    let index = oriel.index().ok_or_else(off)?;
    let printer = Arc::new(Mutex::new(Printer::default()));
    let shared = printer.clone();
    let cx = Context::new(oriel.ai()).with_progress(move |progress| {
        ai_support::lock(&shared).progress(&progress);
    });
    let result = work(index, &cx).await;
    ai_support::lock(&printer).start_line();
    Ok(result?)
}
