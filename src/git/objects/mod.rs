//! Commits, trees and blobs, which gix reads and builds.

pub mod access;
pub mod database;
pub mod pack_file;
