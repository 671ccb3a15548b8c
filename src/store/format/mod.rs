//! The journal's tree, and the JSON in it. `docs/internals/format.md` describes it for readers.
//!
//! The engine's own types know nothing of how they are stored. `records.rs` gives each stored field its key, so a field
//! can be renamed without a change of format. Values that are also shown to users or sent to agents, such as a receipt
//! or a failure, carry their own JSON names, which are released and never change.

pub mod layout;
mod macros;
mod records;
mod terms;
pub mod version_1;
