//! Converts a model that was cached in format 1, so that it need not be downloaded again.
//!
//! Its tensors are in GGML's block formats Q4_K, Q6_K and Q8_0, or plain `f32`.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::Path;

use half::f16;

use super::archive::{Archive, ArchiveWriter};
use super::quantize::{self, Papers};
use super::{CONFIG, STAMP, TOKENIZER, unusable};
use crate::Result;
use crate::job::Job;
use crate::network::{Config, Weight};

/// The weights in a block, its bytes, and how to read it.
type Format = (usize, usize, fn(&[u8], &mut Vec<f32>));

const FORMATS: [Format; 4] = [(256, 144, q4_k), (256, 210, q6_k), (32, 34, q8_0), (1, 4, plain)];

pub(super) fn convert(old: &Archive, path: &Path, job: &Job) -> Result<ArchiveWriter> {
    let read = |name: &str| old.read(name).map_err(|cause| unusable(path, &cause));
    let papers = Papers { stamp: read(STAMP)?, config: read(CONFIG)?, tokenizer: read(TOKENIZER)? };
    let mut tensors = HashMap::new();
    for weight in Config::parse(papers.config)?.weights() {
        job.checkpoint()?;
        let bytes = read(&weight.name)?;
        // The formats all differ in size.
        let fits = |(count, size, _): &Format| {
            weight.columns().is_multiple_of(*count)
                && weight.rows() * weight.columns() / count * size == bytes.len()
        };
        let wrong =
            || unusable(path, &io::Error::other(format!("`{}` has the wrong size", weight.name)));
        let format = FORMATS.into_iter().find(fits).ok_or_else(wrong)?;
        tensors.insert(weight.name, (bytes, format));
    }
    let values = |weight: &Weight, elements: Range<usize>| {
        let (bytes, (count, size, unpack)) = tensors[&weight.name];
        let mut values = Vec::with_capacity(elements.len());
        for block in bytes[elements.start / count * size..elements.end / count * size].chunks(size)
        {
            unpack(block, &mut values);
        }
        Ok(values)
    };
    quantize::write(&papers, values, path, job)
}

fn half_at(block: &[u8], at: usize) -> f32 {
    f16::from_le_bytes([block[at], block[at + 1]]).to_f32()
}

fn plain(block: &[u8], values: &mut Vec<f32>) {
    values.extend(block.first_chunk().copied().map(f32::from_le_bytes));
}

/// A scale, then signed bytes.
fn q8_0(block: &[u8], values: &mut Vec<f32>) {
    let scale = half_at(block, 0);
    values.extend(block[2..].iter().map(|level| f32::from(*level as i8) * scale));
}

/// Two units, then a scale and a minimum of six bits for each of eight runs, then four-bit levels.
fn q4_k(block: &[u8], values: &mut Vec<f32>) {
    let (factors, levels) = (&block[4..16], &block[16..]);
    for run in 0..8 {
        let factor = |kind: usize| match run {
            0..4 => factors[run + 4 * kind] & 63,
            _ => (factors[run + 4] >> (4 * kind)) & 15 | (factors[run - 4 + 4 * kind] >> 6) << 4,
        };
        let [scale, minimum] =
            [0, 1].map(|kind| f32::from(factor(kind)) * half_at(block, 2 * kind));
        let levels = levels[run / 2 * 32..][..32].iter().map(|byte| (byte >> (run % 2 * 4)) & 15);
        values.extend(levels.map(|level| f32::from(level) * scale - minimum));
    }
}

/// The low four bits of each level, the high two, a signed scale for every 16 weights, and its unit.
fn q6_k(block: &[u8], values: &mut Vec<f32>) {
    let unit = half_at(block, 208);
    values.extend((0..256).map(|at| {
        let (side, quarter) = (at / 128, at % 128 / 32);
        let low = (block[side * 64 + at % 64] >> (quarter / 2 * 4)) & 15;
        let high = (block[128 + side * 32 + at % 32] >> (quarter * 2)) & 3;
        (f32::from(low | high << 4) - 32.0) * f32::from(block[192 + at / 16] as i8) * unit
    }));
}
