//! Talks to forges. A kind of forge is a module that implements [`api::Forge`], and a line in `connection.rs`.

mod api;
mod client;
mod connection;
mod discovery;
mod gitea;
mod github;
mod quote;
mod records;
mod remote_url;
mod template;
mod token;
mod writers;

pub use self::api::{JobFailure, NewPull, Status};
pub use self::connection::{Connection, Connections};
pub use self::discovery::{IssueAddress, discover};
pub use self::quote::Quote;
pub use self::records::{IssueRecord, PullRecord};
pub use self::template::{Body, read_template};
pub use self::token::token_variables;
pub use self::writers::{Approval, LastLabelling, Writers, marked};
