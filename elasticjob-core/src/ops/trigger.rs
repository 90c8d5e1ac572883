//! Manual fires and reruns, and waiting for their outcomes.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde::Serialize;

use super::{Needs, Operations, OpsError, connection::Link, inspect::pause_of};
use crate::{
    decide::triggers::{self, MAX_TRIGGERS},
    fire::{FireId, Outcome},
    registry::{Error, Found, Read, Session, Watch},
    settings::{JobSettings, MAX_PARAMETER_BYTES},
    tree::{
        commit::read_node,
        identity,
        mirror::Mirror,
        paths::{Dir, JobTree, Spot},
        payload::{self, Trigger},
        plan::{Plan, Terms},
        view::View,
    },
};

/// How often a wait looks again without having been told of a change.
const POLL: Duration = Duration::from_secs(1);

/// A fire that is queued. Every shard of it runs once, behind any run in progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Triggered {
    /// The job.
    pub job: String,
    /// The fire, as its handlers see it.
    pub fire: FireId,
    /// Its number in the job's queue.
    pub number: u64,
    #[serde(skip)]
    beside_java: bool,
}

/// A past fire to run again.
#[derive(Clone, Debug)]
pub struct Rerun {
    /// The fire. Handlers see its id and time, with a higher attempt.
    pub fire: FireId,
    /// The shards to run; all if empty.
    pub items: BTreeSet<u32>,
    /// Its shard count. Needed only if the job has no record of the fire, which then gets the
    /// current parameters.
    pub count: Option<u32>,
}

impl Rerun {
    /// All shards of a fire.
    pub fn of(fire: FireId) -> Self {
        Self { fire, items: BTreeSet::new(), count: None }
    }
}

impl Operations {
    /// Fires a job now, on every shard. A `parameter` replaces `jobParameter` for this fire.
    pub async fn trigger(&self, job: &str, parameter: Option<&str>) -> Result<Triggered, OpsError> {
        if let Some(bytes) = parameter.map(str::len).filter(|bytes| *bytes > MAX_PARAMETER_BYTES) {
            return Err(OpsError::ParameterTooLong { bytes, limit: MAX_PARAMETER_BYTES });
        }
        self.enqueue(job, |view, fire| {
            if parameter.is_some() {
                refuse_beside_java(job, view, "a trigger with a parameter")?;
            }
            Ok(triggers::manual(fire, parameter.map(Into::into)))
        })
        .await
    }

    /// Runs a past fire again, under its own time, count and parameters. The schedule stays as is.
    pub async fn rerun(&self, job: &str, rerun: &Rerun) -> Result<Triggered, OpsError> {
        let Rerun { fire, ref items, count } = *rerun;
        if let Some(count) = count {
            JobSettings::new().set("shardingTotalCount", count.to_string())?;
        }
        self.enqueue(job, |view, next| {
            refuse_beside_java(job, view, "reruns")?;
            let plan = view.plan().ok_or_else(|| OpsError::NoInstances { job: job.to_owned() })?;
            if fire.trigger.map_or(fire.millis > next.millis, |number| number > view.last_trigger())
            {
                return Err(OpsError::NotPast { fire });
            }
            let original = fire.trigger.and_then(|number| view.triggers.get(&number));
            let original =
                original.map(|stored| &stored.value).filter(|original| original.fire == fire);
            let happened = match fire.trigger {
                Some(_) => original.is_some(),
                None => plan.timeline.next_after(fire.millis - 1) == Some(fire.millis),
            };
            let terms = match (plan.terms_of(fire).filter(|_| happened), count) {
                (Some(terms), Some(given)) if terms.count != given => {
                    return Err(OpsError::WrongCount { fire, count: terms.count, given });
                }
                (Some(terms), _) => Arc::clone(terms),
                (None, Some(count)) => Arc::new(Terms { count, ..Terms::clone(&plan.terms) }),
                (None, None) => {
                    let nearest = nearest_fire(plan, fire, next).filter(|nearest| *nearest != fire);
                    return Err(OpsError::UnknownFire { job: job.to_owned(), fire, nearest });
                }
            };
            if let Some(&item) = items.range(terms.count..).next() {
                return Err(OpsError::NoSuchShard {
                    job: job.to_owned(),
                    item,
                    count: terms.count,
                });
            }
            let parameter = original.and_then(|original| original.parameter.clone());
            Ok(Trigger { fire, parameter, rerun: Some(terms), items: items.clone() })
        })
        .await
    }

    async fn enqueue(
        &self,
        name: &str,
        describe: impl Fn(&View, FireId) -> Result<Trigger, OpsError>,
    ) -> Result<Triggered, OpsError> {
        self.change(name, Needs::Job, |Mirror { tree, view, .. }| {
            let job = name.to_owned();
            if pause_of(view).is_some() {
                return Err(OpsError::Paused { job });
            }
            if view.eligible().next().is_none() {
                return Err(OpsError::NoInstances { job });
            }
            if view.triggers.len() >= MAX_TRIGGERS {
                return Err(OpsError::QueueFull { job, limit: MAX_TRIGGERS });
            }
            let (number, fire) = triggers::next_fire(view, self.now());
            let trigger = describe(view, fire)?;
            let mut writes = vec![tree.check(&Spot::Config, None)];
            if view.plan.is_some() {
                writes.extend(triggers::enqueue(tree, view, number, &trigger, None));
            }
            let java = view.instances.iter().filter(|instance| identity::is_java(instance));
            let idle = java.filter(|instance| !view.java_triggers.contains_key(*instance));
            writes.extend(
                idle.map(|instance| tree.create(&Spot::child(Dir::JavaTriggers, instance), "")),
            );
            Ok((
                writes,
                Triggered {
                    job,
                    fire: trigger.fire,
                    number,
                    beside_java: view.has_java_instances(),
                },
            ))
        })
        .await
    }

    /// Waits until every shard of a queued fire has ended, and returns the outcomes by shard. It
    /// waits through outages, so wrap it in a timeout to bound it.
    pub async fn wait(&self, triggered: &Triggered) -> Result<Vec<Outcome>, OpsError> {
        if triggered.beside_java {
            return Err(OpsError::BesideJava {
                job: triggered.job.clone(),
                what: "waiting for outcomes",
            });
        }
        let tree = self.tree(&triggered.job)?;
        loop {
            let result = match self.connector.synced().await {
                Ok(link) => follow(&link, &tree, triggered).await,
                Err(error) => Err(error),
            };
            match result {
                Err(
                    OpsError::Connect(_) | OpsError::Registry(Error::Disconnected | Error::Expired),
                ) => {
                    tokio::time::sleep(POLL).await;
                }
                result => return result,
            }
        }
    }
}

pub(super) fn refuse_beside_java(
    job: &str,
    view: &View,
    what: &'static str,
) -> Result<(), OpsError> {
    match view.has_java_instances() {
        true => Err(OpsError::BesideJava { job: job.to_owned(), what }),
        false => Ok(()),
    }
}

fn nearest_fire(plan: &Plan, fire: FireId, now: FireId) -> Option<FireId> {
    let before = plan.timeline.latest(0, fire.millis);
    let after = plan.timeline.between(fire.millis, now.millis).next();
    let nearest = before.into_iter().chain(after).min_by_key(|time| time.abs_diff(fire.millis));
    nearest.filter(|_| !fire.is_manual()).map(FireId::at)
}

/// Stops a watch even if the wait is dropped.
struct Watching<'a>(&'a dyn Session, [String; 1]);

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        self.0.unwatch(&self.1);
    }
}

async fn follow(
    link: &Link,
    tree: &JobTree,
    triggered: &Triggered,
) -> Result<Vec<Outcome>, OpsError> {
    let Triggered { fire, number, .. } = *triggered;
    let (session, mut events) = (&link.session, link.events.clone());
    let results = tree.path(&Spot::Results(number));
    let _watching = Watching(session, [results.clone()]);
    session.watch(&[Watch { path: results.clone(), recursive: false }]).await?;
    let trigger = read_node(session, tree.path(&Spot::child(Dir::Triggers, number))).await?;
    let trigger = trigger.and_then(|node| payload::decode::<Trigger>(&node.data).ok());
    let trigger =
        trigger.filter(|trigger| trigger.fire == fire).ok_or(OpsError::OutcomesGone { fire })?;
    loop {
        events.mark_unchanged();
        // The plan comes last: by the time that a shard has run, it knows the fire's count.
        let reads = [Read::Children(results.clone()), Read::Data(tree.path(&Spot::Plan))];
        let Ok([Found::Children(items), Found::Node(plan)]) =
            <[_; 2]>::try_from(session.read(&reads).await?)
        else {
            return Err(OpsError::OutcomesGone { fire });
        };
        let plan = payload::decode::<Plan>(&plan.data).ok();
        let count =
            plan.as_ref().and_then(|plan| plan.terms_of(fire)).map_or(1, |terms| terms.count);
        if items.len() >= trigger.size(count) {
            let reads: Vec<_> =
                items.iter().map(|item| Read::Data(format!("{results}/{item}"))).collect();
            let nodes = session.read(&reads).await?.into_iter();
            let outcomes = nodes.map(|found| payload::decode::<Outcome>(&found.node()?.data).ok());
            let mut outcomes: Vec<_> =
                outcomes.collect::<Option<_>>().ok_or(OpsError::OutcomesGone { fire })?;
            outcomes.sort_by_key(|outcome| outcome.item);
            return Ok(outcomes);
        }
        _ = tokio::time::timeout(POLL, events.changed()).await;
    }
}
