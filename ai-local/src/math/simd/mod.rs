//! The few vector operations that the kernels need, for each kind of processor.
//!
//! The kind is chosen at run time, so one binary is fast on all of them.

#![expect(unsafe_code, reason = "vector instructions may only run on a processor that has them")]

#[cfg(target_arch = "aarch64")]
mod arm;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(super) use portable::Portable;

/// The numbers in one vector.
pub(crate) const LANES: usize = 16;

/// Having a value of such a type proves that the processor has its instructions.
///
/// Functions that are generic over this have to be `#[inline(always)]`, and keep its methods out of
/// closures. Otherwise they are compiled without those instructions, and run many times slower.
pub(super) trait Simd: Copy {
    /// [`LANES`] numbers.
    type Floats: Copy;
    /// Four bytes for each lane.
    type Bytes: Copy;

    fn splat(self, value: f32) -> Self::Floats;
    fn load(self, values: &[f32; LANES]) -> Self::Floats;
    fn load_u8(self, values: &[u8; LANES]) -> Self::Floats;
    fn load_bf16(self, values: &[u16; LANES]) -> Self::Floats;
    fn store(self, values: Self::Floats) -> [f32; LANES];
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;

    /// `(byte >> shift) & mask` for each byte. The mask has to clear the bits that are shifted in.
    fn field(self, bytes: &[u8; 64], shift: i32, mask: u8) -> Self::Bytes;
    fn or(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes;
    /// The sum of each lane's 32 weights times the 32 `values`. A weight has at most `BITS` bits,
    /// which are at most 6, and no value is -128.
    fn dot<const BITS: usize>(self, weights: &[Self::Bytes; 8], values: &[i8; 32]) -> Self::Floats;

    /// Asks for memory that will soon be read. The address need not be valid.
    fn prefetch(self, _address: *const u8) {}
}

/// Work that can be compiled for each [`Simd`].
pub(super) trait Kernel {
    fn run<S: Simd>(self, simd: S);
}

/// A kind of processor.
#[derive(Clone, Copy, Debug)]
pub(super) enum Processor {
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(arm::Neon),
    Portable,
}

impl Processor {
    /// The kinds that this processor can act as, fastest first.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            arm::Neon::detect().map(Self::Neon),
            Some(Self::Portable),
        ];
        kinds.into_iter().flatten()
    }

    pub(super) fn best() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    pub(super) fn run(self, kernel: impl Kernel) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => simd.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => simd.run(kernel),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(simd) => simd.run(kernel),
            Self::Portable => kernel.run(Portable),
        }
    }
}
