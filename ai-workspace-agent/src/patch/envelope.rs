//! Parses the `*** Begin Patch` form.

use ai_core::{ToolError, text};

use super::{FilePatch, Hunk, Side};

pub(super) fn parse(lines: &[&str]) -> Result<Vec<FilePatch>, ToolError> {
    let mut files: Vec<FilePatch> = Vec::new();
    let mut is_open = false;
    for line in lines {
        let directive = line.strip_prefix("*** ").map(|rest| {
            rest.split_once(':')
                .map_or((rest.trim(), None), |(verb, path)| (verb, Some(path.trim().to_owned())))
        });
        let file = |from, to| FilePatch { from, to, ..FilePatch::default() };
        match (directive, files.last_mut()) {
            (Some(("Begin Patch", None)), _) => is_open = true,
            (Some(("End Patch", None)), _) => is_open = false,
            (Some(("Add File", path @ Some(_))), _) => files.push(file(None, path)),
            (Some(("Delete File", path @ Some(_))), _) => files.push(file(path, None)),
            (Some(("Update File", path @ Some(_))), _) => files.push(file(path.clone(), path)),
            (Some(("Move to", path @ Some(_))), Some(file))
                if file.from.is_some() && file.to.is_some() =>
            {
                file.to = path
            }
            (Some(("End of File", None)), Some(file)) => last_hunk(file).at_end = true,
            (None, None) if line.trim().is_empty() => {}
            // Whatever follows the end, such as the end of a here-document.
            (None, _) if !is_open && lines[0].contains("Begin Patch") => {}
            (None, Some(file)) => add_line(file, line),
            _ => {
                return Err(ToolError::new(format!(
                    "the patch line `{}` is out of place. Each file starts with `*** Add File: PATH`, \
                     `*** Update File: PATH` or `*** Delete File: PATH`",
                    text::clip(line, 200)
                )));
            }
        }
    }
    if is_open {
        return Err(ToolError::new(
            "the patch has no `*** End Patch` line, so it may be cut short; send it whole",
        ));
    }
    for file in &mut files {
        file.hunks.retain(|hunk| !hunk.lines.is_empty());
        if file.from.is_none() {
            // Every line of a new file is new, with or without its plus.
            file.hunks
                .iter_mut()
                .flat_map(|hunk| &mut hunk.lines)
                .for_each(|line| line.0 = Side::New);
        }
    }
    Ok(files)
}

fn add_line(file: &mut FilePatch, line: &str) {
    if file.from.is_none() && !line.is_empty() && !line.starts_with('+') {
        return last_hunk(file).push(&format!("+{line}"));
    }
    let Some(header) = line.strip_prefix("@@") else { return last_hunk(file).push(line) };
    if !last_hunk(file).lines.is_empty() {
        file.hunks.push(Hunk::default());
    }
    let hunk = last_hunk(file);
    hunk.loose_blanks = 0;
    // Models mix the two forms.
    match super::unified::hint(line) {
        Some(hint) => hunk.hint = Some(hint),
        None => {
            let anchor = header.trim().trim_end_matches("@@").trim();
            hunk.anchors.extend((!anchor.is_empty()).then(|| anchor.to_owned()));
        }
    }
}

fn last_hunk(file: &mut FilePatch) -> &mut Hunk {
    if file.hunks.is_empty() {
        file.hunks.push(Hunk::default());
    }
    let last = file.hunks.len() - 1;
    &mut file.hunks[last]
}
