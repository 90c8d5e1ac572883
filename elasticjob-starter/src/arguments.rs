//! What a job's function can ask for by the types of its arguments.

use std::{
    any::{Any, TypeId, type_name},
    collections::HashMap,
    ops::Deref,
};

use elasticjob_core::job::ShardingContext;
use serde::de::DeserializeOwned;

use crate::configuration::{Findings, Origin, Section};

/// A clone of the `T` that was given to [`Builder::state`](crate::Builder::state).
///
/// Wrap a type that cannot be cloned in an `Arc`. If no `T` was given, start-up fails.
#[derive(Clone, Copy, Debug, Default)]
pub struct State<T>(pub T);

/// The application's own section of the configuration, read and checked at start-up.
///
/// ```
/// use elasticjob_starter::{Config, ConfigSection};
///
/// #[derive(Clone, serde::Deserialize)]
/// struct Orders {
///     batch_size: u32,
/// }
///
/// impl ConfigSection for Orders {
///     const PREFIX: &str = "shop.orders";
/// }
///
/// async fn order_job(Config(orders): Config<Orders>) {
///     println!("{} at a time", orders.batch_size);
/// }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Config<T>(pub T);

/// A type that [`Config`] can read.
pub trait ConfigSection: DeserializeOwned + Clone + Send + Sync + 'static {
    /// The dotted key of the section.
    const PREFIX: &'static str;
}

impl<T> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Deref for Config<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// An argument of a job's function: [`ShardingContext`], [`State`] or [`Config`].
#[diagnostic::on_unimplemented(
    message = "a job cannot take `{Self}` as an argument",
    label = "not a job argument",
    note = "a job takes `ShardingContext`, `State<T>` for a `T: Clone` that the builder was given, \
            and `Config<T>` for a `T: ConfigSection`"
)]
pub trait JobArgument: Sized + Send + 'static {
    /// Finds what the argument needs at start-up, or notes why it cannot.
    #[doc(hidden)]
    fn provider(resources: &Resources<'_>) -> Option<Provider<Self>>;
}

type Provider<T> = Box<dyn Fn(&ShardingContext) -> T + Send + Sync>;

impl JobArgument for ShardingContext {
    fn provider(_: &Resources<'_>) -> Option<Provider<Self>> {
        Some(Box::new(Self::clone))
    }
}

impl<T: Clone + Send + Sync + 'static> JobArgument for State<T> {
    fn provider(resources: &Resources<'_>) -> Option<Provider<Self>> {
        Self::find(resources).map(clones_of)
    }
}

impl<T: ConfigSection> JobArgument for Config<T> {
    fn provider(resources: &Resources<'_>) -> Option<Provider<Self>> {
        Self::find(resources).map(clones_of)
    }
}

fn clones_of<T: SharedArgument>(argument: T) -> Provider<T> {
    Box::new(move |_| argument.clone())
}

/// An argument that is the same for every call.
pub trait SharedArgument: Clone + Send + Sync + 'static {
    fn find(resources: &Resources<'_>) -> Option<Self>;
}

impl<T: Clone + Send + Sync + 'static> SharedArgument for State<T> {
    fn find(resources: &Resources<'_>) -> Option<Self> {
        resources.state().cloned().map(Self)
    }
}

impl<T: ConfigSection> SharedArgument for Config<T> {
    fn find(resources: &Resources<'_>) -> Option<Self> {
        resources.root.section(T::PREFIX).deserialize().map(Self)
    }
}

/// The values given to the builder, by type.
#[derive(Default)]
pub(crate) struct States(HashMap<TypeId, (&'static str, Box<dyn Any + Send + Sync>)>);

impl States {
    /// Returns whether this is the first value of its type.
    pub fn insert<T: Send + Sync + 'static>(&mut self, state: T) -> bool {
        self.0.insert(TypeId::of::<T>(), (type_name::<T>(), Box::new(state))).is_none()
    }
}

/// What arguments are made from, and who asks.
pub struct Resources<'a> {
    pub(crate) states: &'a States,
    pub(crate) root: &'a Section<'a>,
    pub(crate) findings: &'a Findings,
    /// Such as "job `orderJob`".
    pub(crate) asker: String,
    pub(crate) origin: Origin,
}

impl Resources<'_> {
    fn state<T: 'static>(&self) -> Option<&T> {
        let state =
            self.states.0.get(&TypeId::of::<T>()).and_then(|(_, state)| state.downcast_ref());
        if state.is_none() {
            let mut given: Vec<_> = self.states.0.values().map(|(name, _)| *name).collect();
            given.sort_unstable();
            let given = if given.is_empty() {
                "no state".to_owned()
            } else {
                format!("only {}", given.join(", "))
            };
            let (asker, wanted) = (&self.asker, type_name::<T>());
            let message = format_args!(
                "{asker} needs State<{wanted}>, but the builder has {given}; pass a value of that \
                 type to `elasticjob_starter::builder().state(...)`"
            );
            self.findings.error(&self.origin, message);
        }
        state
    }
}
