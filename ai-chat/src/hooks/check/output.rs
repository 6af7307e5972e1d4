//! Reads what a failed check printed, whichever test runner that was.

use std::collections::HashSet;

use ai_core::text;

/// Words that mark a line as telling of a failure.
const SIGNS: &[&str] = &[
    "error",
    "fail",
    "panic",
    "assert",
    "expected",
    "exception",
    "left:",
    "right:",
    "actual",
    "received",
    "got ",
    "want ",
    "not ok",
    "timeout",
    "timed out",
    "-->",
];
const MAX_LINE_BYTES: usize = 300;

/// The lines of `output` that tell of failures, each with `context` lines on both sides, and its last
/// lines, which usually sum it up. The first failures are kept, since later ones often follow from them.
pub(super) fn gist(output: &str, max_bytes: usize, context: usize) -> String {
    if output.len() <= max_bytes {
        return output.trim_end().to_owned();
    }
    let lines = output.lines().map(|line| line.trim_matches(['=', '_']).trim_end());
    let lines: Vec<_> = lines
        .filter(|line| line.contains(char::is_alphanumeric))
        .map(|line| text::keep_ends(line, MAX_LINE_BYTES.min(max_bytes / 4)))
        .collect();
    let (body, ending) = lines.split_at(lines.len().saturating_sub(2));
    let is_sign: Vec<_> = body.iter().map(|line| tells_of_failure(line)).collect();
    if !is_sign.contains(&true) {
        return text::keep_ends(output, max_bytes).into_owned();
    }
    let ending = ending.join("\n");
    let (mut kept, mut seen, mut has_gap) = (String::new(), HashSet::new(), false);
    for (at, line) in body.iter().enumerate() {
        let is_near =
            is_sign[at.saturating_sub(context)..body.len().min(at + context + 1)].contains(&true);
        if !is_near || context == 0 && !seen.insert(line) {
            has_gap = context > 0;
        } else if kept.len() + line.len() + ending.len() < max_bytes {
            kept.extend([if std::mem::take(&mut has_gap) { "[…]\n" } else { "" }, line, "\n"]);
        } else {
            break;
        }
    }
    format!("{kept}[…]\n{ending}")
}

fn tells_of_failure(line: &str) -> bool {
    let lower = line.to_lowercase();
    let has_passed = lower.ends_with(" ok")
        || lower.starts_with("ok ")
        || lower.contains("passed") && !lower.contains("failed");
    // pytest puts these marks before the failing line and its explanation.
    line.starts_with("E ")
        || line.starts_with("> ")
        || !has_passed && SIGNS.iter().any(|sign| lower.contains(sign))
}

/// How many tests `output` says have passed. Failures are no measure: code that does not compile has one.
pub(super) fn passed(output: &str) -> usize {
    let (mut passed, mut ran, mut failed) = (0_usize, 0_usize, 0_usize);
    for line in output.lines() {
        let line = line.to_lowercase();
        let words: Vec<_> =
            line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        if line.trim_start().starts_with("--- pass") {
            passed = passed.saturating_add(1);
        }
        // Each of these is a summary, as in "3 passed", "# pass 3", "Ran 5 tests" and "failures=2".
        let has_count_first = words.windows(2).any(|pair| {
            pair[0].parse::<usize>().is_ok() && matches!(pair[1], "passed" | "passing")
        });
        for (at, word) in words.iter().enumerate() {
            let Ok(count) = word.parse::<usize>() else { continue };
            let total =
                match (at.checked_sub(1).map(|before| words[before]), words.get(at + 1).copied()) {
                    (_, Some("passed" | "passing")) => &mut passed,
                    (Some("pass" | "passed"), _) if !has_count_first => &mut passed,
                    (Some("ran"), Some("test" | "tests")) | (_, Some("examples" | "runs")) => {
                        &mut ran
                    }
                    (Some("run"), _) if line.contains("tests run") => &mut ran,
                    (Some("failures" | "errors"), _) if line.contains(['=', ':']) => &mut failed,
                    (_, Some("failure" | "failures" | "errors")) => &mut failed,
                    _ => continue,
                };
            *total = total.saturating_add(count);
        }
    }
    if passed > 0 { passed } else { ran.saturating_sub(failed) }
}
