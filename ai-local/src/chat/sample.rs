//! Picks a token from scores, and notices a reply that goes round in circles.

/// A loop is this many copies of a run of tokens, covering at least [`SHORTEST_LOOP`] of them.
/// Tables and code repeat too, so both are generous.
const COPIES: usize = 4;
const SHORTEST_LOOP: usize = 128;
const LONGEST_PERIOD: usize = 256;
/// Tokens less likely than this share of the likeliest one are never drawn.
const MIN_SHARE: f64 = 0.02;

/// The best token, or at a temperature above zero a random one. `None` if no score is finite.
pub(super) fn pick(scores: &[f32], temperature: f64) -> Option<u32> {
    let allowed = || (0..).zip(scores.iter().copied()).filter(|(_, score)| score.is_finite());
    let (best, top) = allowed().reduce(|best, next| if next.1 > best.1 { next } else { best })?;
    if temperature <= 0.0 {
        return Some(best);
    }
    let weights = allowed().map(|(id, score)| (id, (f64::from(score - top) / temperature).exp()));
    let weights: Vec<_> = weights.filter(|(_, weight)| *weight >= MIN_SHARE).collect();
    let mut draw = fastrand::f64() * weights.iter().map(|(_, weight)| weight).sum::<f64>();
    let drawn = weights.iter().find(|(_, weight)| {
        draw -= weight;
        draw < 0.0
    });
    Some(drawn.map_or(best, |(id, _)| *id))
}

pub(super) fn ends_in_loop(tokens: &[u32]) -> bool {
    (1..=LONGEST_PERIOD).any(|period| {
        let start = tokens.len().checked_sub(SHORTEST_LOOP.max(period * COPIES));
        start.is_some_and(|start| tokens[start + period..] == tokens[start..tokens.len() - period])
    })
}
