//! What the providers' protocols have in common.
//!
//! Shared between Oriel's crates; not for use outside them.

mod body;
mod finish;
mod ids;
mod listing;
mod outline;
mod reply;
mod written;

pub use body::{list, mark_for_cache, move_to_end, system_with_schema, to_json, with_extra};
pub use finish::finish_reason;
pub use ids::{CallIds, plain_name};
pub use listing::{DISCOVERY_TIME, model_ids, models, name_says_small, token_count};
pub use outline::{Outline, Piece};
pub use reply::{ReplyReader, note_work, parse, stream};
pub use written::{BodyWriter, Written, says_something, to_bytes};
