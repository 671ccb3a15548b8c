//! The operations that reach a forge.

mod comments;
mod follow;
mod labelled;
mod push;
mod receipts;
mod upstream;
