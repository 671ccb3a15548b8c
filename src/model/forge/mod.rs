pub mod issue;
pub mod link;
pub mod pull_request;
pub mod request;
pub mod wording;
