//! The merge queue. Each result is merged onto the ones ahead of it, so several can be checked at once. An entry is good
//! only while those ahead of it stay there.

pub mod batches;
pub mod checking;
pub mod merge_queue;
pub mod merging;
pub mod passes;
