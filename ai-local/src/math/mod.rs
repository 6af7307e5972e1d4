//! The arithmetic of a transformer on a CPU.
//!
//! Each result is summed in one fixed order, however many tokens are worked on together and however
//! many threads share the work. So a guess that is checked in a batch, or a prompt that was read in
//! another process, gives exactly the scores that reading one token at a time would.

mod attention;
mod floats;
mod matrix;
mod pack;
mod simd;
#[cfg(test)]
mod tests;

pub(crate) use attention::{Heads, LayerCache};
pub(crate) use floats::{gate, normalize};
pub(crate) use matrix::{Activations, BLOCK, Matrix, Precision};
pub(crate) use pack::pack;
pub(crate) use simd::LANES;
