//! What follows from a worker's result: the merge queue, a repair, a diagnosis, or a blocked task.

pub mod block;
pub mod conflicts;
pub mod crashes;
pub mod diagnosis;
pub mod escalation;
pub mod guard;
pub mod repair;
pub mod request;
pub mod undo;
pub mod worker;
