//! One layer's remembered keys and values, and attention over them.

use candle_core::{DType, Device, Result, Tensor};
use candle_nn::attention::{AttnMask, flash_attn};
use rayon::prelude::*;

use super::{Config, threads};

/// Room is added this many positions at a time, so that memory follows use, not the window.
const GROWTH: usize = 512;
/// Up to this many queries, flash attention beats matrix products.
const FEW_QUERIES: usize = 4;

/// Heads are stored in the smallest groups that keep half of the threads busy. Flash attention gives
/// each thread a head, and a head whose rows lie between those of others reads several times slower.
pub(super) struct LayerCache {
    groups: Vec<Group>,
}

/// Both are `(capacity, heads, head width)`.
struct Group {
    keys: Tensor,
    values: Tensor,
}

impl LayerCache {
    pub(super) fn new(config: &Config) -> Result<Self> {
        let kv_heads = config.kv_heads();
        let sharing = config.heads / kv_heads;
        let enough = |size: usize| 2 * size * sharing >= threads::count();
        let size = (1..kv_heads).find(|&size| kv_heads.is_multiple_of(size) && enough(size));
        let size = size.unwrap_or(kv_heads);
        let empty = || Tensor::zeros((0, size, config.head_width()), DType::F32, &Device::Cpu);
        let groups = (0..kv_heads / size).map(|_| Ok(Group { keys: empty()?, values: empty()? }));
        Ok(Self { groups: groups.collect::<Result<_>>()? })
    }

    /// Stores keys and values of shape `(tokens, heads, head width)` from `position` on.
    pub(super) fn store(&mut self, position: usize, keys: &Tensor, values: &Tensor) -> Result<()> {
        for (index, group) in self.groups.iter_mut().enumerate() {
            for (stored, new) in [(&mut group.keys, keys), (&mut group.values, values)] {
                let (capacity, heads, _) = stored.dims3()?;
                let needed = position + new.dim(0)?;
                if needed > capacity {
                    *stored =
                        stored.pad_with_zeros(0, 0, needed.next_multiple_of(GROWTH) - capacity)?;
                }
                stored.slice_set(
                    &new.narrow(1, index * heads, heads)?.contiguous()?,
                    0,
                    position,
                )?;
            }
        }
        Ok(())
    }

    /// Causal attention for the last queries of a text that is `length` tokens long.
    /// Takes `(tokens, heads, head width)` and gives `(tokens, heads * head width)`.
    pub(super) fn attend(&self, queries: &Tensor, length: usize) -> Result<Tensor> {
        let (tokens, _, width) = queries.dims3()?;
        let scale = (width as f64).sqrt().recip();
        let parts = if tokens <= FEW_QUERIES {
            self.attend_few(queries, length, scale)?
        } else {
            self.attend_many(&(queries * scale)?, length)?
        };
        Tensor::cat(&parts, 1)?.contiguous()
    }

    fn attend_few(&self, queries: &Tensor, length: usize, scale: f64) -> Result<Vec<Tensor>> {
        let (tokens, heads, _) = queries.dims3()?;
        let heads = heads / self.groups.len();
        let attend = |(index, group): (usize, &Group)| {
            let queries = queries.narrow(1, index * heads, heads)?.unsqueeze(0)?;
            let keys = group.keys.narrow(0, 0, length)?.unsqueeze(0)?;
            let values = group.values.narrow(0, 0, length)?.unsqueeze(0)?;
            let mask = AttnMask::causal_with_offset(length - tokens);
            let mixed =
                flash_attn::<f32>(&queries, &keys, &values, scale as f32, mask, None, None)?;
            mixed.reshape((heads, tokens, ()))?.transpose(0, 1)?.reshape((tokens, ()))
        };
        self.groups.iter().enumerate().map(attend).collect()
    }

    fn attend_many(&self, queries: &Tensor, length: usize) -> Result<Vec<Tensor>> {
        let (tokens, heads, _) = queries.dims3()?;
        let per_group = heads / self.groups.len();
        let mask = causal_mask(tokens)?;
        let earlier = length - tokens;
        let attend = |head: usize| {
            let group = &self.groups[head / per_group];
            let kv_head = head % per_group * group.keys.dim(1)? / per_group;
            let of_head = |all: &Tensor| all.narrow(0, 0, length)?.get_on_dim(1, kv_head);
            let scores = queries.get_on_dim(1, head)?.matmul(&of_head(&group.keys)?.t()?)?;
            scores.slice_set(&(scores.narrow(1, earlier, tokens)? + &mask)?, 1, earlier)?;
            candle_nn::ops::softmax_last_dim(&scores)?.matmul(&of_head(&group.values)?)
        };
        candle_core::utils::with_threadpool(|| (0..heads).into_par_iter().map(attend).collect())
    }
}

/// Hides from each of a run of tokens the ones that follow it.
fn causal_mask(tokens: usize) -> Result<Tensor> {
    let mut mask = vec![0.0; tokens * tokens];
    for (position, row) in mask.chunks_mut(tokens).enumerate() {
        row[position + 1..].fill(f32::NEG_INFINITY);
    }
    Tensor::from_vec(mask, (tokens, tokens), &Device::Cpu)
}
