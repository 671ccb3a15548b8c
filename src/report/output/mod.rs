//! What agents and checks print, while they run and afterwards.

pub mod activity;
pub mod logs;
pub mod pages;
