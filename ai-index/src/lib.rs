//! Oriel's understanding of source code: search, and syntax checks.
//!
//! A `CodeIndex` cuts files into functions and classes with tree-sitter, finds them with tantivy, and
//! keeps itself current. `register` offers it to agents as the `search_code` tool and as the variables
//! `codebase`, `symbol` and `outline`. Both come with the `search` feature, which is on by default.
//!
//! ```
//! # #[cfg(not(feature = "search"))] fn main() {}
//! # #[cfg(feature = "search")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), ai_core::BoxError> {
//! use ai_core::{Ai, Context};
//! use ai_index::{CodeIndex, IndexOptions};
//!
//! # let workspace = ai_testkit::MemoryWorkspace::new([("net.py", "def retry_request():\n    pass\n")]);
//! let index = CodeIndex::new(IndexOptions::default());
//! let ai = ai_index::register(Ai::builder(), &index).workspace(workspace).build();
//!
//! let found = index.search("where are requests retried", &Context::new(&ai)).await?;
//! assert_eq!(found.hits[0].symbol.as_deref(), Some("retry_request"));
//! # Ok(())
//! # }
//! ```
//!
//! [`SyntaxCheck`] finds syntax errors in Rust, Python, JavaScript, TypeScript, Go, Java, C and C++,
//! with no set-up.
//!
//! ```
//! use ai_core::Diagnostics;
//! use ai_index::SyntaxCheck;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! let found = SyntaxCheck::default().check("main.rs".as_ref(), "fn main() { let x = 1 }").await?;
//! assert_eq!(found.unwrap_or_default()[0].message, "syntax error: missing `;`");
//! # Ok(())
//! # }
//! ```

#[cfg(feature = "search")]
mod chunk;
#[cfg(feature = "search")]
mod index;
#[cfg(feature = "search")]
mod kinds;
mod language;
#[cfg(feature = "search")]
mod offers;
#[cfg(feature = "search")]
mod rank;
#[cfg(feature = "search")]
mod store;
mod syntax;
#[cfg(feature = "search")]
mod words;

#[cfg(feature = "search")]
pub use index::{
    CodeIndex, Hit, IndexError, IndexOptions, IndexStatus, IndexWatcher, SearchRequest,
    SearchResults,
};
#[cfg(feature = "search")]
pub use offers::register;

pub use syntax::SyntaxCheck;
