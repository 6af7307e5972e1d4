//! Turns a model's weights into an archive.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::archive::ArchiveWriter;
use super::originals::{self, Originals, Tensors};
use super::{CONFIG, STAMP, TOKENIZER, disk_error};
use crate::Result;
use crate::chat::Vocabulary;
use crate::job::Job;
use crate::math::{LANES, pack};
use crate::network::{Config, Weight};

/// Rows between two checkpoints, and rows that one thread takes at a time.
const BAND: usize = 128 * LANES;
const STRIP: usize = 2 * LANES;

/// What an archive holds besides the weights.
pub(super) struct Papers<'a> {
    pub(super) stamp: &'a [u8],
    pub(super) config: &'a [u8],
    pub(super) tokenizer: &'a [u8],
}

pub(super) fn from_originals(
    originals: &Originals,
    stamp: &str,
    path: &Path,
    job: &Job,
) -> Result<ArchiveWriter> {
    let config_json = originals::read(&originals.config)?;
    let tokenizer = originals::read(&originals.tokenizer)?;
    let config = Config::parse(&config_json)?;
    Vocabulary::parse(&tokenizer, &config)?;
    let tensors = Tensors::open(&originals.weights)?;
    // All are found first, so that a missing shard fails at once.
    config.weights().iter().try_for_each(|weight| tensors.find(weight).map(drop))?;
    let papers = Papers { stamp: stamp.as_bytes(), config: &config_json, tokenizer: &tokenizer };
    write(&papers, |weight, elements| tensors.find(weight)?.read(elements), path, job)
}

/// Writes all of an archive that is to take the place of `path`. `read` gives some whole rows of a tensor.
pub(super) fn write(
    papers: &Papers,
    read: impl Fn(&Weight, Range<usize>) -> Result<Vec<f32>> + Sync,
    path: &Path,
    job: &Job,
) -> Result<ArchiveWriter> {
    let weights = Config::parse(papers.config)?.weights();
    let failed = |error| disk_error(path, &error);
    let mut archive = ArchiveWriter::create(path).map_err(failed)?;
    archive.add(STAMP, papers.stamp).map_err(failed)?;
    archive.add(CONFIG, papers.config).map_err(failed)?;
    archive.add(TOKENIZER, papers.tokenizer).map_err(failed)?;
    let total = weights.iter().map(|weight| weight.cached_bytes() as u64).sum();
    let mut meter = job.meter("Quantising the model", 0, total);
    let mut done = 0;
    for weight in &weights {
        let columns = weight.columns();
        let convert = |rows: Range<usize>| {
            let values = read(weight, rows.start * columns..rows.end * columns)?;
            Ok(match weight.precision {
                Some(precision) => pack(&values, columns, precision),
                None => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
            })
        };
        let mut bytes = Vec::with_capacity(weight.cached_bytes());
        for band in split(0..weight.rows(), BAND) {
            let strips = split(band, STRIP).into_par_iter().map(convert);
            strips.collect::<Result<Vec<_>>>()?.iter().for_each(|strip| bytes.extend(strip));
            meter.set(done + bytes.len() as u64)?;
        }
        archive.add(&weight.name, &bytes).map_err(failed)?;
        done += bytes.len() as u64;
    }
    Ok(archive)
}

fn split(rows: Range<usize>, size: usize) -> Vec<Range<usize>> {
    rows.clone().step_by(size).map(|start| start..rows.end.min(start + size)).collect()
}
