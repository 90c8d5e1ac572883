//! The shapes of function that get their arguments by type.

use std::sync::Arc;

use elasticjob_core::job::{Handler, JobError, ShardingContext};
use futures_util::{FutureExt, future::BoxFuture};

use crate::{
    Batch, Failure, JobArgument, JobOutput,
    arguments::{Resources, SharedArgument},
};

/// A function whose other arguments have been found.
pub(crate) type Bound<Context, Last, Output = ()> =
    Arc<dyn Fn(&Context, Last) -> BoxFuture<'static, Result<Output, JobError>> + Send + Sync>;

/// An async function of up to eight [`JobArgument`]s that returns a [`JobOutput`].
pub trait AsyncJobFn<Arguments>: Send + Sync + 'static {
    #[doc(hidden)]
    fn bind(self: Arc<Self>, resources: &Resources<'_>) -> Option<Handler>;
}

/// A plain function of up to eight [`JobArgument`]s that returns a [`JobOutput`].
pub trait BlockingJobFn<Arguments>: Send + Sync + 'static {
    #[doc(hidden)]
    fn bind(self: Arc<Self>, resources: &Resources<'_>) -> Option<Handler>;
}

/// An async function of [`JobArgument`]s that returns a [`Batch`].
#[diagnostic::on_unimplemented(
    message = "expected an async function that fetches a `Vec`",
    note = "it takes any of `ShardingContext`, `State<T>` and `Config<T>`, and returns a `Vec<T>` \
            or a `Result<Vec<T>, E>`"
)]
pub trait FetchFn<Arguments>: Send + Sync + 'static {
    /// What the batch holds.
    type Item: Send + 'static;

    #[doc(hidden)]
    fn bind(
        self: Arc<Self>,
        resources: &Resources<'_>,
    ) -> Option<Bound<ShardingContext, (), Vec<Self::Item>>>;
}

/// An async function of [`JobArgument`]s and then a `Last`, that returns a [`JobOutput`].
#[diagnostic::on_unimplemented(
    message = "expected an async function whose last argument is `{Last}`",
    note = "before it come any of `ShardingContext`, `State<T>` and `Config<T>`; the function \
            returns `()` or a `Result`"
)]
pub trait AsyncFnEndingIn<Last, Arguments>: Send + Sync + 'static {
    #[doc(hidden)]
    fn bind(self: Arc<Self>, resources: &Resources<'_>) -> Option<Bound<ShardingContext, Last>>;
}

/// An async function of [`State`](crate::State) and [`Config`](crate::Config) arguments and then a
/// [`Failure`], that returns a [`JobOutput`].
#[diagnostic::on_unimplemented(
    message = "expected an async function whose last argument is a `Failure`",
    note = "before it come any of `State<T>` and `Config<T>`, but no `ShardingContext`, since not \
            every failure has a run; the function returns `()` or a `Result`"
)]
pub trait ErrorHandlerFn<Arguments>: Send + Sync + 'static {
    #[doc(hidden)]
    fn bind(self: Arc<Self>, resources: &Resources<'_>) -> Option<Bound<(), Failure>>;
}

/// Every argument is looked up before any is unwrapped, so that all missing ones are reported.
macro_rules! signatures {
    ($($Argument:ident $argument:ident)*) => {
        impl<F, Fut, $($Argument: JobArgument),*> AsyncJobFn<($($Argument,)*)> for F
        where
            F: Fn($($Argument),*) -> Fut + Send + Sync + 'static,
            Fut: Future<Output: JobOutput> + Send + 'static,
        {
            fn bind(self: Arc<Self>, _resources: &Resources<'_>) -> Option<Handler> {
                $(let $argument = $Argument::provider(_resources);)*
                $(let $argument = $argument?;)*
                Some(Handler::new(move |_context| {
                    let run = self($($argument(&_context)),*);
                    async move { run.await.into_result() }
                }))
            }
        }

        impl<F, Output: JobOutput, $($Argument: JobArgument),*> BlockingJobFn<($($Argument,)*)> for F
        where
            F: Fn($($Argument),*) -> Output + Send + Sync + 'static,
        {
            fn bind(self: Arc<Self>, _resources: &Resources<'_>) -> Option<Handler> {
                $(let $argument = $Argument::provider(_resources);)*
                $(let $argument = $argument?;)*
                Some(Handler::new(move |context: ShardingContext| {
                    let function = self.clone();
                    $(let $argument = $argument(&context);)*
                    async move { context.run_blocking(move || function($($argument),*).into_result()).await }
                }))
            }
        }

        impl<F, Fut, $($Argument: JobArgument),*> FetchFn<($($Argument,)*)> for F
        where
            F: Fn($($Argument),*) -> Fut + Send + Sync + 'static,
            Fut: Future<Output: Batch> + Send + 'static,
        {
            type Item = <Fut::Output as Batch>::Item;

            fn bind(self: Arc<Self>, _resources: &Resources<'_>) -> Option<Bound<ShardingContext, (), Vec<Self::Item>>> {
                $(let $argument = $Argument::provider(_resources);)*
                $(let $argument = $argument?;)*
                Some(Arc::new(move |_context, ()| {
                    self($($argument(_context)),*).map(Batch::into_items).boxed()
                }))
            }
        }

        impl<F, Fut, Last, $($Argument: JobArgument),*> AsyncFnEndingIn<Last, ($($Argument,)*)> for F
        where
            F: Fn($($Argument,)* Last) -> Fut + Send + Sync + 'static,
            Fut: Future<Output: JobOutput> + Send + 'static,
        {
            fn bind(self: Arc<Self>, _resources: &Resources<'_>) -> Option<Bound<ShardingContext, Last>> {
                $(let $argument = $Argument::provider(_resources);)*
                $(let $argument = $argument?;)*
                Some(Arc::new(move |_context, last| {
                    self($($argument(_context),)* last).map(JobOutput::into_result).boxed()
                }))
            }
        }

        impl<F, Fut, $($Argument: SharedArgument),*> ErrorHandlerFn<($($Argument,)*)> for F
        where
            F: Fn($($Argument,)* Failure) -> Fut + Send + Sync + 'static,
            Fut: Future<Output: JobOutput> + Send + 'static,
        {
            fn bind(self: Arc<Self>, _resources: &Resources<'_>) -> Option<Bound<(), Failure>> {
                $(let $argument = $Argument::find(_resources);)*
                $(let $argument = $argument?;)*
                Some(Arc::new(move |(), failure| {
                    self($($argument.clone(),)* failure).map(JobOutput::into_result).boxed()
                }))
            }
        }
    };
}

signatures!();
signatures!(A a);
signatures!(A a B b);
signatures!(A a B b C c);
signatures!(A a B b C c D d);
signatures!(A a B b C c D d E e);
signatures!(A a B b C c D d E e G g);
signatures!(A a B b C c D d E e G g H h);
signatures!(A a B b C c D d E e G g H h I i);
