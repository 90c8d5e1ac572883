//! The registry's tree: every path and payload, and the cached view of one job's nodes.
//!
//! The layout is Java ElasticJob's. Our own state lives under `rust` and in each shard's `ledger`,
//! which Java ignores.

mod absorb;
pub(crate) mod commit;
pub(crate) mod configured;
pub(crate) mod identity;
pub(crate) mod mirror;
mod names;
pub(crate) mod paths;
pub(crate) mod payload;
pub(crate) mod plan;
pub(crate) mod record;
pub(crate) mod timeline;
pub(crate) mod view;
