pub mod convention;
pub mod message;
