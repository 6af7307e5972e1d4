//! Finds out what a shell line would run. Whatever is in doubt counts as not understood.

mod walk;
mod words;
mod wrappers;

use std::sync::mpsc;
use std::time::Duration;

use ai_core::ShellCommand;

/// The parser backtracks and recurses, so it gets limits, and a thread with a deep stack.
const MAX_BYTES: usize = 32 << 10;
const MAX_NESTING: usize = 16;
const STACK_BYTES: usize = 256 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// Parses a line of bash. It can block for up to two seconds, so keep it off the async runtime.
pub fn parse_command(line: &str) -> ShellCommand {
    let unparsed = || ShellCommand::unparsed(line);
    // The parser takes a CR for white space, and bash does not.
    if line.len() > MAX_BYTES || nesting(line) > MAX_NESTING || line.contains(['\r', '\0']) {
        return unparsed();
    }
    if has_huge_index(line) {
        return unparsed();
    }
    let mut found = unparsed();
    let (sender, result) = mpsc::channel();
    let parse = move || {
        found.parsed = true;
        let line = found.line.clone();
        walk::Walk::new(&mut found).line(&line);
        _ = sender.send(found);
    };
    _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(parse);
    result.recv_timeout(TIME_LIMIT).unwrap_or_else(|_| unparsed())
}

/// The parser panics if the number of a file descriptor, as in `2>`, or of a folder, as in `~2`, overflows.
fn has_huge_index(line: &str) -> bool {
    const MAX_DIGITS: usize = 9;
    let line = line.replace("\\\n", "");
    let is_huge = |digits: &mut dyn Iterator<Item = u8>| {
        digits.take_while(u8::is_ascii_digit).count() > MAX_DIGITS
    };
    line.split(['<', '>']).rev().skip(1).any(|before| is_huge(&mut before.bytes().rev()))
        || line
            .split('~')
            .skip(1)
            .any(|after| is_huge(&mut after.trim_start_matches(['+', '-']).bytes()))
}

fn nesting(line: &str) -> usize {
    let depths = line.bytes().scan(0_usize, |depth, byte| {
        *depth = match byte {
            b'(' | b'{' => *depth + 1,
            b')' | b'}' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
