//! AArch64 with the dot product extension, as in Apple's processors and most others since 2018.
//!
//! Every `unsafe` block here is sound for the same two reasons: `self` exists only where `detect`
//! found the instructions, and each load or cast covers exactly the array that it is given.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::array::from_fn;
use std::mem::transmute;

use super::{Kernel, LANES, Simd};

#[derive(Clone, Copy, Debug)]
pub(in crate::math) struct Neon(());

impl Neon {
    pub(super) fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }

    pub(super) fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "dotprod")]
        fn enabled(simd: Neon, kernel: impl Kernel) {
            kernel.run(simd);
        }
        unsafe { enabled(self, kernel) }
    }
}

/// Adds to each lane its four weights times the four values at `INDEX`. The intrinsic for this is
/// not stable yet.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot<const INDEX: usize>(
    mut sums: int32x4_t,
    weights: uint8x16_t,
    values: int8x16_t,
) -> int32x4_t {
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {weights:v}.16b, {values:v}.4b[{index}]",
            sums = inout(vreg) sums,
            weights = in(vreg) weights,
            values = in(vreg) values,
            index = const INDEX,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

impl Simd for Neon {
    type Floats = [float32x4_t; 4];
    type Bytes = [uint8x16_t; 4];

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        unsafe { [vdupq_n_f32(value); 4] }
    }

    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::Floats {
        unsafe { transmute(*values) }
    }

    #[inline(always)]
    fn load_u8(self, values: &[u8; LANES]) -> Self::Floats {
        unsafe {
            let bytes = vld1q_u8(values.as_ptr());
            let (low, high) = (vmovl_u8(vget_low_u8(bytes)), vmovl_high_u8(bytes));
            let wide = [
                vmovl_u16(vget_low_u16(low)),
                vmovl_high_u16(low),
                vmovl_u16(vget_low_u16(high)),
                vmovl_high_u16(high),
            ];
            from_fn(|part| vcvtq_f32_u32(wide[part]))
        }
    }

    #[inline(always)]
    fn load_bf16(self, values: &[u16; LANES]) -> Self::Floats {
        unsafe {
            from_fn(|part| {
                vreinterpretq_f32_u32(vshll_n_u16::<16>(vld1_u16(values.as_ptr().add(4 * part))))
            })
        }
    }

    #[inline(always)]
    fn store(self, values: Self::Floats) -> [f32; LANES] {
        unsafe { transmute(values) }
    }

    #[inline(always)]
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        unsafe { from_fn(|part| vmulq_f32(a[part], b[part])) }
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        unsafe { from_fn(|part| vfmaq_f32(c[part], a[part], b[part])) }
    }

    #[inline(always)]
    fn field(self, bytes: &[u8; 64], shift: i32, mask: u8) -> Self::Bytes {
        unsafe {
            from_fn(|part| {
                let shifted =
                    vshlq_u8(vld1q_u8(bytes.as_ptr().add(16 * part)), vdupq_n_s8(-shift as i8));
                vandq_u8(shifted, vdupq_n_u8(mask))
            })
        }
    }

    #[inline(always)]
    fn or(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes {
        unsafe { from_fn(|part| vorrq_u8(a[part], b[part])) }
    }

    #[inline(always)]
    fn dot<const BITS: usize>(self, weights: &[Self::Bytes; 8], values: &[i8; 32]) -> Self::Floats {
        unsafe {
            let mut sums = [vdupq_n_s32(0); 4];
            for half in 0..2 {
                let values = vld1q_s8(values.as_ptr().add(16 * half));
                for (part, sum) in sums.iter_mut().enumerate() {
                    *sum = sdot::<0>(*sum, weights[4 * half][part], values);
                    *sum = sdot::<1>(*sum, weights[4 * half + 1][part], values);
                    *sum = sdot::<2>(*sum, weights[4 * half + 2][part], values);
                    *sum = sdot::<3>(*sum, weights[4 * half + 3][part], values);
                }
            }
            from_fn(|part| vcvtq_f32_s32(sums[part]))
        }
    }
}
