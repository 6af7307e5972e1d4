//! Turns a model's original files into an archive.

use std::ops::Range;
use std::path::Path;

use candle_core::quantized::QTensor;
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::archive::ArchiveWriter;
use super::originals::{self, Originals, StoredTensor, Tensors};
use super::{CONFIG, STAMP, TOKENIZER, disk_error};
use crate::Result;
use crate::chat::Vocabulary;
use crate::job::{Job, internal};
use crate::network::{Config, Weight};

/// Rows between two checkpoints, and rows that one thread takes at a time.
const BAND: usize = 2048;
const STRIP: usize = 32;

pub(super) fn quantize(originals: &Originals, stamp: &str, path: &Path, job: &Job) -> Result<()> {
    let config_json = originals::read(&originals.config)?;
    let tokenizer_json = originals::read(&originals.tokenizer)?;
    let config = Config::parse(&config_json)?;
    Vocabulary::parse(&tokenizer_json, &config)?;
    let tensors = Tensors::open(&originals.weights)?;
    let weights = config.weights();
    // All are found first, so that a missing shard fails at once.
    let stored: Vec<_> =
        weights.iter().map(|weight| tensors.find(weight)).collect::<Result<_>>()?;

    let failed = |error| disk_error(path, &error);
    let mut archive = ArchiveWriter::create(path).map_err(failed)?;
    archive.add(STAMP, stamp.as_bytes()).map_err(failed)?;
    archive.add(CONFIG, &config_json).map_err(failed)?;
    archive.add(TOKENIZER, &tokenizer_json).map_err(failed)?;
    let total = weights.iter().map(|weight| weight.cached_bytes() as u64).sum();
    let mut meter = job.meter("Quantising the model", 0, total);
    let mut done = 0;
    for (weight, tensor) in weights.iter().zip(stored) {
        let mut bytes = Vec::with_capacity(weight.cached_bytes());
        for band in split(0..weight.rows(), BAND) {
            let strips =
                split(band, STRIP).into_par_iter().map(|rows| convert(weight, tensor, rows));
            let strips =
                candle_core::utils::with_threadpool(|| strips.collect::<Result<Vec<_>>>())?;
            bytes.extend(strips.concat());
            meter.set(done + bytes.len() as u64)?;
        }
        archive.add(&weight.name, &bytes).map_err(failed)?;
        done += bytes.len() as u64;
    }
    archive.finish(path).map_err(failed)
}

fn split(rows: Range<usize>, size: usize) -> Vec<Range<usize>> {
    rows.clone().step_by(size).map(|start| start..rows.end.min(start + size)).collect()
}

fn convert(weight: &Weight, tensor: &StoredTensor, rows: Range<usize>) -> Result<Vec<u8>> {
    let columns = weight.columns();
    let bytes = tensor.read(rows.start * columns..rows.end * columns)?;
    Tensor::from_raw_buffer(&bytes, tensor.dtype()?, &[rows.len(), columns], &Device::Cpu)
        .and_then(|rows| Ok(QTensor::quantize(&rows, weight.format)?.data()?.into_owned()))
        .map_err(internal)
}
