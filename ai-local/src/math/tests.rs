//! Every kind of processor against the definitions. A reply could only show the fastest kind.

use super::simd::Processor;
use super::*;

fn noise(count: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.f32() + random.f32() + random.f32() - 1.5).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The size of the difference, as a share of the size of `expected`.
fn error(actual: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(actual.len(), expected.len());
    let difference: Vec<_> = actual.iter().zip(expected).map(|(a, b)| a - b).collect();
    (dot(&difference, &difference) / dot(expected, expected)).sqrt()
}

fn rows_of(matrix: &Matrix) -> Vec<f32> {
    (0..matrix.rows).flat_map(|row| matrix.row(row)).collect()
}

#[test]
fn packed_weights_stay_near_the_originals() {
    let (rows, columns) = (21, 128);
    let mut weights = noise(rows * columns, 1);
    weights[..32].fill(0.0);
    weights[32..64].fill(0.25);
    weights[64..96].fill(-0.25);
    weights[columns..2 * columns].fill(0.0);
    weights[2 * columns..3 * columns].iter_mut().for_each(|weight| *weight = weight.abs());
    for (precision, limit) in [(Precision::Four, 0.075), (Precision::Six, 0.02)] {
        let bytes = pack(&weights, columns, precision);
        assert_eq!(bytes.len(), precision.matrix_bytes(rows, columns));
        let unpacked = rows_of(&Matrix { bytes: &bytes, rows, columns, precision });
        for row in [0..columns, 0..weights.len()] {
            let error = error(&unpacked[row.clone()], &weights[row]);
            assert!(error < limit, "{precision:?}: {error}");
        }
        assert_eq!(unpacked[columns..2 * columns], weights[columns..2 * columns]);
    }
}

#[test]
fn products_are_right_and_do_not_depend_on_the_batch() {
    let (rows, columns, tokens) = (75, 96, 15);
    let (mut weights, mut input) = (noise(rows * columns, 2), noise(tokens * columns, 3));
    // The largest levels on both sides, where a narrow sum would overflow.
    weights[..columns].fill(1.0);
    input[..columns].fill(1.0);
    input[columns..2 * columns].fill(-1.0);
    for precision in [Precision::Four, Precision::Six] {
        let matrix =
            Matrix { bytes: &pack(&weights, columns, precision), rows, columns, precision };
        let unpacked = rows_of(&matrix);
        let products = |token| unpacked.chunks(columns).map(move |row| dot(row, token));
        let expected: Vec<_> = input.chunks(columns).flat_map(products).collect();
        for processor in Processor::available() {
            let multiply = |input| {
                let mut output = Vec::new();
                matrix.multiply_on(processor, &Activations::new(input), &mut output);
                output
            };
            let together = multiply(&input);
            assert!(error(&together, &expected) < 0.005, "{processor:?}, {precision:?}");
            assert_eq!(together, input.chunks(columns).flat_map(multiply).collect::<Vec<_>>());
        }
    }
}

#[test]
fn attention_is_right_and_does_not_depend_on_the_batch() {
    for (queries, keys, width) in [(4, 2, 8), (3, 3, 40), (8, 2, 32)] {
        let tokens = 39;
        let [key, value] = [4, 5].map(|seed| noise(tokens * keys * width, seed));
        let query: Vec<_> = noise(tokens * queries * width, 6).iter().map(|it| it * 8.0).collect();
        let mut expected = Vec::new();
        for (row, query) in query.chunks(width).enumerate() {
            let head = row % queries / (queries / keys);
            let at = |position: usize| (position * keys + head) * width;
            let score = |position| dot(query, &key[at(position)..]) / (width as f32).sqrt();
            let shares: Vec<_> =
                (0..=row / queries).map(|position| score(position).exp()).collect();
            expected.extend((0..width).map(|dimension| {
                let values: Vec<_> = (0..tokens).map(|it| value[at(it) + dimension]).collect();
                dot(&shares, &values) / shares.iter().sum::<f32>()
            }));
        }
        let mut cache = LayerCache::new(Heads { queries, keys, width });
        cache.store(0, &key, &value);
        for processor in Processor::available() {
            let together = cache.attend_on(processor, 0, &query);
            assert!(error(&together, &expected) < 0.01, "{processor:?}");
            let tokens = query.chunks(queries * width).enumerate();
            let singly =
                tokens.flat_map(|(position, query)| cache.attend_on(processor, position, query));
            assert_eq!(together, singly.collect::<Vec<_>>());
        }
    }
}

#[test]
fn gates_are_right_at_any_size() {
    for input in [-1e30, -200.0, -30.0, -2.5, -0.1, 0.0, 0.7, 9.0, 200.0, 1e30_f32] {
        let mut actual = [1.0];
        gate(&mut actual, &[input]);
        let expected = input / (1.0 + (-input).exp());
        assert!(
            (actual[0] - expected).abs() <= 1e-5 * expected.abs() + 1e-7,
            "{input}: {actual:?}"
        );
    }
}
