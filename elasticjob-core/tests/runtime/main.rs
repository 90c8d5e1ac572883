//! The runtime's behaviour under each setting, on the embedded registry and paused time.

mod attempts;
mod clocks;
mod cluster;
mod cost;
mod founding;
mod operations;
mod repair;
mod schedule;
