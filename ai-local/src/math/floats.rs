//! Operations on rows of numbers, written so that the compiler uses vector instructions.

use rayon::prelude::*;

use super::simd::LANES;

/// Adding this leaves a number no bits for a fraction.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// The nearest whole number, for values of up to a few million.
#[inline(always)]
pub(super) fn round(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// Folds each lane by itself and then the lanes, leaving out values after the last whole vector.
#[inline(always)]
pub(super) fn fold_lanes(values: &[f32], start: f32, fold: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [start; LANES];
    for values in values.as_chunks::<LANES>().0 {
        for (lane, value) in lanes.iter_mut().zip(values) {
            *lane = fold(*lane, *value);
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = fold(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

/// Within a few millionths of `f32::exp`, which is a call for each number. Very small results are 0.
#[inline(always)]
pub(super) fn exp(power: f32) -> f32 {
    let twos = (power * std::f32::consts::LOG2_E).clamp(-127.0, 126.0);
    let whole = round(twos);
    let rest = (twos - whole as f32) * std::f32::consts::LN_2;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    series * f32::from_bits((whole.wrapping_add(127) as u32) << 23)
}

/// RMS normalisation of rows that are as wide as `weights`.
pub(crate) fn normalize(rows: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let mut normed = rows.to_vec();
    normed.par_chunks_mut(weights.len()).with_min_len(8).for_each(|row| {
        let squares: f32 = row.iter().map(|value| value * value).sum();
        let scale = (squares / row.len() as f32 + epsilon).sqrt().recip();
        row.iter_mut().zip(weights).for_each(|(value, weight)| *value *= scale * weight);
    });
    normed
}

/// Multiplies each of `values` by the SiLU of its gate.
pub(crate) fn gate(values: &mut [f32], gates: &[f32]) {
    const SHARE: usize = 1 << 14;
    values.par_chunks_mut(SHARE).zip(gates.par_chunks(SHARE)).for_each(|(values, gates)| {
        for (value, gate) in values.iter_mut().zip(gates) {
            *value *= gate / (1.0 + exp(-gate));
        }
    });
}
