//! The version that every JSON report carries.

pub const SCHEMA_VERSION: u32 = 1;
