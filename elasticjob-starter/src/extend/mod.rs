//! Listeners, error handlers and strategies: registered at link time, and chosen by name.

mod catalog;
mod delivery;
mod error_handler;
mod listener;
mod running;

pub(crate) use catalog::{Catalog, feature_is_off};
pub use error_handler::{ErrorHandler, FailedRun, Failure};
pub use listener::{Listener, OnceListener, RunResult};
pub(crate) use running::Extensions;

use crate::arguments::Resources;

/// Finds a function's arguments at start-up, or notes why it cannot.
type Bind<T> = Box<dyn FnOnce(&Resources<'_>) -> Option<T>>;

#[doc(hidden)]
pub enum AnyListener {
    EachRun(Listener),
    Once(OnceListener),
}

impl From<Listener> for AnyListener {
    fn from(listener: Listener) -> Self {
        Self::EachRun(listener)
    }
}

impl From<OnceListener> for AnyListener {
    fn from(listener: OnceListener) -> Self {
        Self::Once(listener)
    }
}

#[doc(hidden)]
pub struct LinkedListener(pub fn() -> AnyListener);

#[doc(hidden)]
pub struct LinkedErrorHandler(pub fn() -> ErrorHandler);

inventory::collect!(LinkedListener);
inventory::collect!(LinkedErrorHandler);

/// Registers a [`Listener`] or a [`OnceListener`], for jobs to name in `jobListenerTypes`.
#[macro_export]
macro_rules! register_listener {
    ($listener:expr $(,)?) => {
        $crate::__private::inventory::submit! {
            $crate::__private::LinkedListener(|| ::core::convert::Into::into($listener))
        }
    };
}

/// Registers an [`ErrorHandler`], for jobs to name in `jobErrorHandlerType`.
#[macro_export]
macro_rules! register_error_handler {
    ($handler:expr $(,)?) => {
        $crate::__private::inventory::submit! { $crate::__private::LinkedErrorHandler(|| $handler) }
    };
}

/// Registers a [`Strategy`](crate::strategy::Strategy), for jobs to name in `jobShardingStrategyType`.
///
/// ```
/// use elasticjob_starter::{register_strategy, strategy::{ShardingRequest, Strategy}};
///
/// fn all_on_the_first(request: &ShardingRequest<'_>) -> Vec<Vec<u32>> {
///     let mut shards = vec![Vec::new(); request.instances.len()];
///     shards[0].extend(0..request.total);
///     shards
/// }
///
/// register_strategy!(Strategy::new("FIRST", all_on_the_first));
/// ```
#[macro_export]
macro_rules! register_strategy {
    ($strategy:expr $(,)?) => {
        $crate::__private::inventory::submit! {{
            let strategy: $crate::strategy::Strategy = $strategy;
            strategy
        }}
    };
}
