//! x86-64: AVX-512 with VNNI, and AVX2.
//!
//! Every `unsafe` block here is sound for the same two reasons: `self` exists only where `detect`
//! found the instructions, and each load or cast covers exactly the array that it is given.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Kernel, LANES, Simd};

#[derive(Clone, Copy, Debug)]
pub(in crate::math) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vnni");
        found.then_some(Self(()))
    }

    pub(super) fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
        fn enabled(simd: Avx512, kernel: impl Kernel) {
            kernel.run(simd);
        }
        unsafe { enabled(self, kernel) }
    }
}

impl Simd for Avx512 {
    type Floats = __m512;
    type Bytes = __m512i;

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        unsafe { _mm512_set1_ps(value) }
    }

    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::Floats {
        unsafe { _mm512_loadu_ps(values.as_ptr()) }
    }

    #[inline(always)]
    fn load_u8(self, values: &[u8; LANES]) -> Self::Floats {
        unsafe { _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(values.as_ptr().cast()))) }
    }

    #[inline(always)]
    fn load_bf16(self, values: &[u16; LANES]) -> Self::Floats {
        unsafe {
            let wide = _mm512_cvtepu16_epi32(_mm256_loadu_si256(values.as_ptr().cast()));
            _mm512_castsi512_ps(_mm512_slli_epi32::<16>(wide))
        }
    }

    #[inline(always)]
    fn store(self, values: Self::Floats) -> [f32; LANES] {
        unsafe { transmute(values) }
    }

    #[inline(always)]
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        unsafe { _mm512_mul_ps(a, b) }
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        unsafe { _mm512_fmadd_ps(a, b, c) }
    }

    #[inline(always)]
    fn field(self, bytes: &[u8; 64], shift: i32, mask: u8) -> Self::Bytes {
        unsafe {
            let shifted = _mm512_srl_epi16(
                _mm512_loadu_si512(bytes.as_ptr().cast()),
                _mm_cvtsi32_si128(shift),
            );
            _mm512_and_si512(shifted, _mm512_set1_epi8(mask as i8))
        }
    }

    #[inline(always)]
    fn or(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes {
        unsafe { _mm512_or_si512(a, b) }
    }

    #[inline(always)]
    fn dot<const BITS: usize>(self, weights: &[Self::Bytes; 8], values: &[i8; 32]) -> Self::Floats {
        unsafe {
            let fours = values.as_ptr().cast::<i32>();
            let mut sums = _mm512_setzero_si512();
            for (index, weights) in weights.iter().enumerate() {
                let four = _mm512_set1_epi32(fours.add(index).read_unaligned());
                sums = _mm512_dpbusd_epi32(sums, *weights, four);
            }
            _mm512_cvtepi32_ps(sums)
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::math) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }

    pub(super) fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx2,fma")]
        fn enabled(simd: Avx2, kernel: impl Kernel) {
            kernel.run(simd);
        }
        unsafe { enabled(self, kernel) }
    }
}

/// Works out an expression for both halves of a vector.
macro_rules! halves {
    (|$half:ident| $value:expr) => {
        [
            {
                let $half = 0;
                $value
            },
            {
                let $half = 1;
                $value
            },
        ]
    };
}

impl Simd for Avx2 {
    type Floats = [__m256; 2];
    type Bytes = [__m256i; 2];

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        unsafe { [_mm256_set1_ps(value); 2] }
    }

    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::Floats {
        unsafe { transmute(*values) }
    }

    #[inline(always)]
    fn load_u8(self, values: &[u8; LANES]) -> Self::Floats {
        unsafe {
            halves!(|half| {
                let bytes = _mm_loadl_epi64(values.as_ptr().add(8 * half).cast());
                _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes))
            })
        }
    }

    #[inline(always)]
    fn load_bf16(self, values: &[u16; LANES]) -> Self::Floats {
        unsafe {
            halves!(|half| {
                let short = _mm_loadu_si128(values.as_ptr().add(8 * half).cast());
                _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(short)))
            })
        }
    }

    #[inline(always)]
    fn store(self, values: Self::Floats) -> [f32; LANES] {
        unsafe { transmute(values) }
    }

    #[inline(always)]
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        unsafe { halves!(|half| _mm256_mul_ps(a[half], b[half])) }
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        unsafe { halves!(|half| _mm256_fmadd_ps(a[half], b[half], c[half])) }
    }

    #[inline(always)]
    fn field(self, bytes: &[u8; 64], shift: i32, mask: u8) -> Self::Bytes {
        unsafe {
            halves!(|half| {
                let bytes = _mm256_loadu_si256(bytes.as_ptr().add(32 * half).cast());
                let shifted = _mm256_srl_epi16(bytes, _mm_cvtsi32_si128(shift));
                _mm256_and_si256(shifted, _mm256_set1_epi8(mask as i8))
            })
        }
    }

    #[inline(always)]
    fn or(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes {
        unsafe { halves!(|half| _mm256_or_si256(a[half], b[half])) }
    }

    #[inline(always)]
    fn dot<const BITS: usize>(self, weights: &[Self::Bytes; 8], values: &[i8; 32]) -> Self::Floats {
        unsafe {
            // Products are summed in 16 bits for as long as they cannot overflow.
            let run = if BITS <= 4 { 8 } else { 2 };
            let fours = values.as_ptr().cast::<i32>();
            let mut sums = [_mm256_setzero_si256(); 2];
            let mut pairs = sums;
            for (index, weights) in weights.iter().enumerate() {
                let four = _mm256_set1_epi32(fours.add(index).read_unaligned());
                for half in 0..2 {
                    pairs[half] =
                        _mm256_add_epi16(pairs[half], _mm256_maddubs_epi16(weights[half], four));
                    if (index + 1) % run == 0 {
                        let wide = _mm256_madd_epi16(pairs[half], _mm256_set1_epi16(1));
                        sums[half] = _mm256_add_epi32(sums[half], wide);
                        pairs[half] = _mm256_setzero_si256();
                    }
                }
            }
            halves!(|half| _mm256_cvtepi32_ps(sums[half]))
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}
