//! Plain Rust, for any processor. It also shows what each operation means.

use std::array::from_fn;

use super::{LANES, Simd};

#[derive(Clone, Copy)]
pub(in crate::math) struct Portable;

impl Simd for Portable {
    type Floats = [f32; LANES];
    type Bytes = [u8; 64];

    fn splat(self, value: f32) -> Self::Floats {
        [value; LANES]
    }

    fn load(self, values: &[f32; LANES]) -> Self::Floats {
        *values
    }

    fn load_u8(self, values: &[u8; LANES]) -> Self::Floats {
        values.map(f32::from)
    }

    fn load_bf16(self, values: &[u16; LANES]) -> Self::Floats {
        values.map(|value| f32::from_bits(u32::from(value) << 16))
    }

    fn store(self, values: Self::Floats) -> [f32; LANES] {
        values
    }

    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        from_fn(|lane| a[lane] * b[lane])
    }

    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        from_fn(|lane| a[lane] * b[lane] + c[lane])
    }

    fn field(self, bytes: &[u8; 64], shift: i32, mask: u8) -> Self::Bytes {
        bytes.map(|byte| (byte >> shift) & mask)
    }

    fn or(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes {
        from_fn(|index| a[index] | b[index])
    }

    fn dot<const BITS: usize>(self, weights: &[Self::Bytes; 8], values: &[i8; 32]) -> Self::Floats {
        let mut sums = [0; LANES];
        for (weights, values) in weights.iter().zip(values.as_chunks::<4>().0) {
            for (sum, weights) in sums.iter_mut().zip(weights.as_chunks::<4>().0) {
                *sum +=
                    (0..4).map(|at| i32::from(weights[at]) * i32::from(values[at])).sum::<i32>();
            }
        }
        sums.map(|sum| sum as f32)
    }
}
