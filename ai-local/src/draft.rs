//! Guesses how a reply goes on, from where its last tokens stood before.
//!
//! An edit mostly copies. Checking a few guessed tokens takes little longer than reading one, since
//! the time goes to fetching the weights.

/// The longest run of tokens that is compared.
const LONGEST_MATCH: usize = 8;

/// What followed the longest earlier occurrence of the end of `tokens`, or the latest of equals.
pub(crate) fn guess(tokens: &[u32]) -> &[u32] {
    let matched = |end: usize| {
        let pairs = tokens[..end].iter().rev().zip(tokens.iter().rev());
        pairs.take(LONGEST_MATCH).take_while(|(earlier, last)| earlier == last).count()
    };
    let Some((length, end)) = (1..tokens.len()).map(|end| (matched(end), end)).max() else {
        return &[];
    };
    // A longer match is likelier to go on. With the token before it, each guess fills a kernel's batch.
    let count = match length {
        0 => 0,
        1 => 1,
        2 | 3 => 3,
        _ => 7,
    };
    &tokens[end..tokens.len().min(end + count)]
}
