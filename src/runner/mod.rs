//! The pipe to another machine: the command that opens it, and what is said over it.
//!
//! An existing scheduler does the placing and queueing. Each operation starts its runner once, and the node lives for as
//! long as that pipe does.

mod command;
mod connection;
mod protocol;
mod slurm;
mod wire;

pub use self::command::{NODE_ARGUMENT, require_programs};
pub use self::connection::{Connection, ConnectionError};
pub use self::protocol::{
    Area, Assignment, FromNode, NodeSettings, Opening, ToNode, Variables, greeting, terms_for_node,
};
pub use self::wire::{Attachment, Inbox, Outbox, Received};
