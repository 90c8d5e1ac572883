//! Picks up the jobs that are added at run time.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::time::Instant;
use tracing::{info, warn};

use super::{
    instance::Instance,
    job_loop::JobLoop,
    link::{Connection, Link},
};
use crate::{
    decide::me::Origin,
    job::Job,
    registry::{Error, Read, Session, Watch},
    settings::{JobConfig, check_job_name, loose},
    tree::{
        commit::read_children,
        paths::{JobTree, Spot},
        payload::{self, Function},
    },
};

const AFTER_ERROR: Duration = Duration::from_secs(5);

/// Whoever adds a job writes the namespace's payload, which is all that this watches.
pub(super) async fn discover(instance: &Arc<Instance>, link: &Link) {
    if instance.functions.is_empty() {
        return;
    }
    // The creation of each job that was started, so that one shut down by an operator stays down.
    let mut started = BTreeMap::new();
    let mut scanned: Option<Arc<Connection>> = None;
    loop {
        let mut retry = None;
        if let Some(connection) = link.connection() {
            let is_new = !scanned.as_ref().is_some_and(|last| Arc::ptr_eq(last, &connection));
            if !instance.discovery.take().is_empty() || is_new {
                let result = scan(instance, &connection.session, &mut started).await;
                if let Err(error @ (Error::Denied { .. } | Error::Refused(_))) = &result {
                    warn!("cannot look for jobs added at run time: {error}");
                } else if result.is_err() {
                    retry = Some(Instant::now() + AFTER_ERROR);
                }
                scanned = retry.is_none().then_some(connection);
            }
        }
        instance.discovery.wait(retry).await;
    }
}

async fn scan(
    instance: &Arc<Instance>,
    session: &dyn Session,
    started: &mut BTreeMap<String, (i64, i64)>,
) -> Result<(), Error> {
    session.watch(&[Watch { path: instance.namespace.clone(), recursive: false }]).await?;
    let mut names = read_children(session, instance.namespace.clone()).await?;
    names.sort_unstable();
    started.retain(|name, _| names.binary_search(name).is_ok() || instance.runs_job(name));
    names.retain(|name| !instance.runs_job(name) && check_job_name(name).is_ok());
    let marker =
        |name: &String| Read::Data(JobTree::new(&instance.namespace, name).path(&Spot::Function));
    // One by one, since another application's job may be unreadable; the session joins them.
    let reads = names.iter().map(async |name| session.read(&[marker(name)]).await);
    let found = futures_util::future::join_all(reads.collect::<Vec<_>>()).await;
    for (name, found) in names.into_iter().zip(found) {
        let node = match found {
            Err(Error::Denied { .. }) => None,
            found => found?.pop().and_then(|found| found.node()),
        };
        let Some(node) = node else { continue };
        let Ok(Function { name: function }) = payload::decode(&node.data) else { continue };
        let known = instance.functions.iter().find(|known| loose(&known.name) == loose(&function));
        let Some(template) = known else { continue };
        let created = (node.stat.czxid, node.stat.ctime);
        if started.insert(name.clone(), created) == Some(created) {
            continue;
        }
        match JobConfig::from_settings(&name, &template.settings) {
            Ok(config) => {
                info!(job = %name, %function, "starting a job that was added at run time");
                let job = Job::new(name, template.settings.clone(), template.handler.clone());
                instance.start_job(JobLoop::new(
                    instance,
                    job,
                    Arc::new(config),
                    Origin::Added { function },
                ));
            }
            Err(errors) => {
                warn!(job = %name, ?errors, "the settings of function {function} are invalid")
            }
        }
    }
    Ok(())
}
