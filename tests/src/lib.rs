//! The harness of the suites in `tests/`: real servers and processes on loopback.
//!
//! Everything here panics with an explanation when it fails.

mod certificates;
#[cfg(feature = "history")]
pub mod database;
pub mod fleet;
mod inspector;
pub mod java;
mod port;
mod process;
mod proxy;
mod scrape;
mod server;
mod sharing;
mod trigger;
mod wait;

pub use certificates::Certificates;
pub use inspector::Inspector;
pub use port::Port;
pub use process::{Process, Signal, binary};
pub use proxy::Proxy;
pub use scrape::{http_get, metric};
pub use server::{Ensemble, Server, ServerOptions, test_tools};
pub use trigger::fire;
pub use wait::{PATIENCE, wait_for, wait_until, wait_until_async};
