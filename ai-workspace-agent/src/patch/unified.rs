//! Parses unified diffs, with or without git's extended headers. Counts are not trusted, so a hunk
//! runs until the next header.

use ai_core::ToolError;

use super::{FilePatch, Hunk};

pub(super) fn parse(lines: &[&str]) -> Result<Vec<FilePatch>, ToolError> {
    let mut files: Vec<FilePatch> = Vec::new();
    // After `diff --git`, until the first hunk.
    let mut in_git_header = false;
    let mut rest = lines;
    while let [line, later @ ..] = rest {
        rest = later;
        if let Some(names) = line.strip_prefix("diff --git ") {
            let (from, to) = git_names(names).unzip();
            files.push(FilePatch { from, to, ..FilePatch::default() });
            in_git_header = true;
        } else if let Some((from, to)) =
            file_header(line, later, files.last().is_none_or(|it| it.hunks.is_empty()))
        {
            rest = &later[1..];
            if !std::mem::take(&mut in_git_header) {
                files.push(FilePatch::default());
            }
            if let Some(file) = files.last_mut() {
                file.from = from;
                file.to = to;
            }
        } else if let Some(file) = files.last_mut() {
            match file.hunks.last_mut() {
                _ if line.starts_with("@@") => {
                    in_git_header = false;
                    file.hunks.push(Hunk { hint: hint(line), ..Hunk::default() });
                }
                _ if line.starts_with("diff -") || line.starts_with("Index: ") => {}
                Some(hunk) => hunk.push(line),
                None if in_git_header => extended_header(file, line)?,
                None if line.is_empty() => {}
                None => file.hunks.push_mut(Hunk::default()).push(line),
            }
        }
    }
    files.iter_mut().for_each(|file| file.hunks.retain(|hunk| !hunk.lines.is_empty()));
    Ok(files)
}

/// How many lines come before a hunk, by its header.
pub(super) fn hint(header: &str) -> Option<usize> {
    let range = header.strip_prefix("@@ -")?.split(' ').next()?;
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    let start: usize = start.parse().ok()?;
    Some(if count == "0" { start } else { start.saturating_sub(1) })
}

/// Inside a hunk, `--- x` and `+++ y` may be the lines `-- x` and `++ y`, unless a hunk follows.
fn file_header(
    line: &str,
    later: &[&str],
    is_expected: bool,
) -> Option<(Option<String>, Option<String>)> {
    let from = name(line.strip_prefix("--- ")?);
    let to = name(later.first()?.strip_prefix("+++ ")?);
    if !is_expected && !later.get(1)?.starts_with("@@") {
        return None;
    }
    let real = |name: String| (name != "/dev/null").then_some(name);
    let from = real(from);
    let to = real(to);
    let has =
        |name: &Option<String>, prefix| name.as_ref().is_none_or(|name| name.starts_with(prefix));
    let is_prefixed = has(&from, "a/") && has(&to, "b/");
    let strip = |name: Option<String>| {
        name.map(|name| if is_prefixed { name[2..].to_owned() } else { name })
    };
    let from = strip(from);
    let to = strip(to);
    // `diff -u file.orig file` renames nothing.
    let is_backup = from.as_ref().zip(to.as_ref()).is_some_and(|(from, to)| {
        from.strip_prefix(to.as_str())
            .is_some_and(|suffix| matches!(suffix, ".orig" | ".bak" | ".old" | "~"))
    });
    Some((if is_backup && !is_prefixed { to.clone() } else { from }, to))
}

fn extended_header(file: &mut FilePatch, line: &str) -> Result<(), ToolError> {
    let after = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| line.strip_prefix(prefix));
    if let Some(mode) = after(&["new file mode ", "new mode "]) {
        if !mode.starts_with("100") {
            return Err(ToolError::new("a patch cannot make links or submodules; use a command"));
        }
        file.executable = Some(mode.trim().ends_with("755"));
        file.from = file.from.take().filter(|_| !line.starts_with("new file"));
    } else if line.starts_with("deleted file mode ") {
        file.to = None;
    } else if let Some(from) = after(&["rename from ", "copy from "]) {
        file.from = Some(name(from));
        file.is_copy = line.starts_with("copy");
    } else if let Some(to) = after(&["rename to ", "copy to "]) {
        file.to = Some(name(to));
    } else if after(&["Binary files ", "GIT binary patch"]).is_some() {
        return Err(ToolError::new("binary patches are not supported; use a command"));
    }
    Ok(())
}

fn git_names(names: &str) -> Option<(String, String)> {
    let at = names.find(" \"b/").or_else(|| names.find(" b/")).or_else(|| names.find(' '))?;
    let plain =
        |text, prefix| name(text).strip_prefix(prefix).map_or_else(|| name(text), str::to_owned);
    Some((plain(&names[..at], "a/"), plain(&names[at + 1..], "b/")))
}

/// A name without its time stamp, and without the C-style quoting that git gives unusual ones.
fn name(written: &str) -> String {
    let written = written.split('\t').next().unwrap_or_default().trim();
    let Some(quoted) = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return written.to_owned();
    };
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
    }
}
