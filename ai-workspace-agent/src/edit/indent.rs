//! Gives new lines the file's indentation, when the call was written with another.

use std::borrow::Cow;

const TAB: usize = 4;

/// How the call's indentation relates to the file's, learnt from the lines that matched.
pub(crate) struct Reindent<'a> {
    /// The call's and the file's, narrowest first. Empty if the call's is right as it is.
    pairs: Vec<(&'a str, &'a str)>,
    /// The width of one level in the call, and what one level is in the file.
    level: (usize, Cow<'static, str>),
}

/// What a file indents with, where it is consistent.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Tabs,
    Spaces,
}

pub(super) fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub(super) fn width(indent: &str) -> usize {
    indent.bytes().map(|byte| if byte == b'\t' { TAB } else { 1 }).sum()
}

/// The smallest step between the indentation of neighbouring lines.
fn step<'a>(lines: impl Iterator<Item = &'a str>) -> Option<usize> {
    let widths: Vec<_> =
        lines.filter(|line| !line.trim().is_empty()).map(|line| width(indent(line))).collect();
    widths.windows(2).map(|pair| pair[0].abs_diff(pair[1])).filter(|step| *step > 1).min()
}

/// One space, as in a block comment, is no indentation.
fn styles<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Style> {
    lines.filter(|line| !line.trim().is_empty()).filter_map(|line| match line.as_bytes() {
        [b'\t', ..] => Some(Style::Tabs),
        [b' ', b' ', ..] => Some(Style::Spaces),
        _ => None,
    })
}

impl<'a> Reindent<'a> {
    /// `matched` holds each line as the call has it and as the file has it. In a file that
    /// `needs_tabs`, a tab is never turned into spaces.
    pub(crate) fn new(
        matched: impl Iterator<Item = (&'a str, &'a str)>,
        new_lines: &[&str],
        file: impl Iterator<Item = &'a str> + Clone,
        needs_tabs: bool,
    ) -> Self {
        let matched: Vec<_> = matched.filter(|(call, _)| !call.trim().is_empty()).collect();
        let new = || new_lines.iter().copied();
        let mut pairs: Vec<_> =
            matched.iter().map(|(call, file)| (indent(call), indent(file))).collect();
        if pairs.iter().all(|(call, file)| call == file) {
            // An edit that changes nothing but white space means just that.
            let is_deliberate = matched
                .iter()
                .map(|pair| pair.0.trim())
                .eq(new().map(str::trim).filter(|it| !it.is_empty()));
            let level = restyle(new(), file, needs_tabs).filter(|_| !is_deliberate);
            return Self {
                pairs: Vec::from_iter(level.is_some().then_some(("", ""))),
                level: level.unwrap_or((1, " ".into())),
            };
        }
        pairs.sort_by_key(|(call, _)| width(call));
        pairs.dedup_by_key(|(call, _)| *call);

        let file_has_tabs = styles(matched.iter().map(|pair| pair.1).chain(file.clone())).next()
            == Some(Style::Tabs);
        let call_has_tabs = styles(matched.iter().map(|pair| pair.0))
            .chain(styles(new()))
            .any(|it| it == Style::Tabs);
        // Two depths show the scale exactly; otherwise it is judged from the steps on each side.
        let shown = pairs.windows(2).find_map(|pair| {
            let call = width(pair[1].0) - width(pair[0].0);
            let file = width(pair[1].1).checked_sub(width(pair[0].1))?;
            (call > 0 && file > 0).then_some((call, file))
        });
        let judged = step(new()).zip(step(file.clone())).filter(|(call, file)| {
            pairs.iter().all(|pair| width(pair.0) * file == width(pair.1) * call)
        });
        let level = match (file_has_tabs, shown.or(judged)) {
            (true, Some((call, file))) => (call * TAB / file, "\t".into()),
            (true, None) if call_has_tabs => (TAB, "\t".into()),
            (true, None) => (step(new()).unwrap_or(TAB), "\t".into()),
            (false, Some((call, file))) if call != file => {
                let levels = (call / step(new()).unwrap_or(call)).max(1);
                (call / levels, " ".repeat(file / levels).into())
            }
            (false, None) if call_has_tabs => (TAB, " ".repeat(step(file).unwrap_or(TAB)).into()),
            (false, _) => (1, " ".into()),
        };
        Self { pairs, level: (level.0.max(1), level.1) }
    }

    pub(crate) fn apply<'l>(&self, line: &'l str) -> Cow<'l, str> {
        let own = indent(line);
        let (level_width, level) = &self.level;
        let above = self.pairs.iter().rfind(|(call, _)| width(call) <= width(own));
        let is_done =
            line.trim().is_empty() || self.pairs == [("", "")] && own.starts_with(level.as_ref());
        let Some((call, file)) = above.or(self.pairs.first()).filter(|_| !is_done) else {
            return line.into();
        };
        let difference = width(own).abs_diff(width(call));
        let levels = difference / level_width;
        let rest = difference % level_width;
        let text = &line[own.len()..];
        match above {
            Some(_) => format!("{file}{}{}{text}", level.repeat(levels), " ".repeat(rest)).into(),
            None => {
                format!("{}{text}", &file[..file.len().saturating_sub(levels * level.len())]).into()
            }
        }
    }
}

/// The lines that do not start inside a long string or a code fence, where a tab is content.
fn outside_strings<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    const QUOTES: [&[&str]; 4] = [&["\"\"\""], &["'''"], &["`"], &["r#\"", "\"#"]];
    let mut is_open = [false; QUOTES.len()];
    lines.filter(move |line| {
        let is_outside = !is_open.contains(&true);
        for (is_open, marks) in is_open.iter_mut().zip(QUOTES) {
            *is_open ^= marks.iter().map(|mark| line.matches(mark).count()).sum::<usize>() % 2 == 1;
        }
        is_outside
    })
}

/// How to convert new lines that use spaces in a file of tabs, or tabs in a file of spaces.
fn restyle<'n, 'f>(
    new: impl Iterator<Item = &'n str> + Clone,
    file: impl Iterator<Item = &'f str> + Clone,
    needs_tabs: bool,
) -> Option<(usize, Cow<'static, str>)> {
    let style = styles(file.clone())
        .next()
        .filter(|first| styles(file.clone()).all(|style| style == *first))?;
    styles(outside_strings(new.clone())).find(|other| *other != style)?;
    match style {
        Style::Tabs => {
            let spaced = new.filter(|line| !line.starts_with('\t'));
            Some((step(spaced).filter(|step| *step <= TAB).unwrap_or(TAB), "\t".into()))
        }
        Style::Spaces => (!needs_tabs).then(|| (TAB, " ".repeat(step(file).unwrap_or(TAB)).into())),
    }
}
