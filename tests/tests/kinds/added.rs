//! Jobs that are added and removed at run time.

use elasticjob_starter::ops::OpsError;
use elasticjob_tests::Server;

use crate::support::*;

/// Notes its job, shard and parameter, and on "hold" waits to be cancelled.
async fn report(ctx: ShardingContext, State(journal): State<Journal>) {
    journal.push(format!("{} {} {}", ctx.job_name(), ctx.sharding_item(), ctx.job_parameter()));
    if ctx.job_parameter() == "hold" {
        ctx.cancelled().await;
        journal.push("cancelled");
    }
}

fn with_template(app: Builder, journal: &Journal) -> Builder {
    app.job(JobFunction::new("report", report).template().setting("shardingTotalCount", 2))
        .state(journal.clone())
}

#[tokio::test]
async fn every_instance_with_the_function_picks_it_up_and_it_survives_restarts() {
    let (cluster, journal) = (TestCluster::new(), Journal::new());
    let worker = || with_template(app(""), &journal);
    let instances = start_several(&cluster, 2, worker).await;
    cluster.start(app("").job(JobFunction::new("other", async || {}))).await.unwrap();
    assert_eq!(cluster.operations().job_names().await.unwrap(), ["other"]);

    instances[0]
        .upsert("acme", "report", &settings(&[("cron", HOURLY), ("jobParameter", "a")]))
        .await
        .unwrap();
    cluster.advance(HOUR).await;
    assert_eq!(journal.sorted(), ["acme 0 a", "acme 1 a"]);
    assert_ne!(cluster.attempts("acme")[0].instance, cluster.attempts("acme")[1].instance);
    let status = instances[1].get("acme").await.unwrap();
    assert_eq!((status.function.as_deref(), status.instances.len()), (Some("report"), 2));
    let listed = instances[1].list().await.unwrap();
    assert_eq!(listed.iter().map(|job| &*job.name).collect::<Vec<_>>(), ["acme", "other"]);

    instances[0].crash().await;
    instances[1].shutdown().await;
    cluster.jump(HOUR * 3 / 2).await;
    journal.take();
    cluster.start(worker()).await.unwrap();
    cluster.advance(HOUR).await;
    assert_eq!(
        journal.sorted(),
        ["acme 0 a", "acme 0 a", "acme 1 a", "acme 1 a"],
        "the missed fire and the next"
    );
}

#[tokio::test]
async fn an_upsert_replaces_all_settings_and_keeps_a_pause() {
    let (cluster, journal) = (TestCluster::new(), Journal::new());
    let instance = cluster.start(with_template(app(""), &journal)).await.unwrap();
    let first = settings(&[("cron", HOURLY), ("jobParameter", "a"), ("shardingTotalCount", "3")]);
    instance.upsert("acme", "report", &first).await.unwrap();
    instance.pause("acme").await.unwrap();
    instance.upsert("acme", "report", &settings(&[("cron", "0 30 * * * ?")])).await.unwrap();
    cluster.advance(HOUR).await;
    assert!(journal.all().is_empty());
    instance.resume("acme").await.unwrap();
    cluster.advance(HOUR).await;
    assert_eq!(journal.sorted(), ["acme 0 ", "acme 1 "]);
    assert_eq!(cluster.attempts("acme")[0].fire.to_string(), "2030-01-01T01:30:00Z");
}

#[tokio::test]
async fn a_job_can_be_triggered_as_soon_as_it_is_added() {
    let (cluster, journal) = (TestCluster::new(), Journal::new());
    let instance = cluster.start(with_template(app(""), &journal)).await.unwrap();
    for number in 0..20 {
        let job = format!("job{}", number % 2);
        instance.upsert(&job, "report", &settings(&[])).await.unwrap();
        assert_eq!(statuses(&fire(&instance, &job, None).await), [Status::Succeeded; 2]);
        instance.remove(&job).await.unwrap();
    }
    cluster.settle().await;
    assert_eq!(journal.all().len(), 40);
    assert!(instance.job_names().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_wrong_upsert_is_refused_and_writes_nothing() {
    let cluster = TestCluster::new();
    let app =
        with_template(app(""), &Journal::new()).job(JobFunction::new("declared", async || {}));
    let instance = cluster.start(app).await.unwrap();
    for (job, function, key, value, expected) in [
        ("acme", "reprot", "retries", "1", "the registered ones are declared, report"),
        ("a/b", "report", "retries", "1", "holds '/'"),
        ("declared", "report", "retries", "1", "is declared by an application"),
        ("acme", "report", "jobListenerTypes", "nobody", "no listener is called `nobody`"),
        ("acme", "report", "jobErrorHandlerType", "MAIL", "did you mean `EMAIL`?"),
        ("acme", "report", "jobErrorHandlerType", "WEBHOOK", "props.webhook.url: missing"),
        ("acme", "report", "jobShardingStrategyType", "RANDOM", "no strategy is called `RANDOM`"),
        ("acme", "report", "props.webhook.url", "http://127.0.0.1:1", "own configuration only"),
    ] {
        let settings = settings(&[(key, value)]);
        let error = instance.operations().upsert(job, function, &settings).await.unwrap_err();
        assert_contains(&error.to_string(), expected);
    }
    assert_eq!(instance.job_names().await.unwrap(), ["declared"]);
    assert!(matches!(instance.remove("acme").await, Err(OpsError::NoSuchJob { .. })));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ZooKeeper; run tests/run"]
async fn on_zookeeper_it_survives_a_restart_and_its_removal_cancels_runs_and_leaves_no_nodes() {
    let (server, journal) = (Server::start(), Journal::new());
    let (tree, address) = (server.inspector(), server.address());
    let config = format!("elasticjob.regcenter: {{serverlists: '{address}', namespace: shop}}");
    let start = async || {
        with_template(elasticjob_starter::builder().config_yaml(&config), &journal)
            .start()
            .await
            .unwrap()
    };
    let first = start().await;
    first
        .upsert(
            "acme",
            "report",
            &settings(&[("shardingTotalCount", "4"), ("jobListenerTypes", "bracket")]),
        )
        .await
        .unwrap();
    assert_eq!(statuses(&fire(&first, "acme", None).await), [Status::Succeeded; 4]);
    first.shutdown().await;

    let instances = [start().await, start().await];
    for round in 0..3 {
        wait_until_async("both to join", async || {
            instances[0].get("acme").await.unwrap().instances.len() == 2
        })
        .await;
        journal.take();
        let count = |text: &str| journal.all().iter().filter(|entry| entry.ends_with(text)).count();
        instances[0].trigger("acme", Some("hold")).await.unwrap();
        instances[0].trigger("acme", Some("queued")).await.unwrap();
        wait_until_async("the runs", async || count("hold") == 4).await;
        instances[1].remove("acme").await.unwrap();
        wait_until_async("the cancellations", async || count("cancelled") == 4).await;
        assert_eq!((tree.children("/shop"), count("queued")), (vec![], 0));
        if round < 2 {
            instances[1]
                .upsert("acme", "report", &settings(&[("shardingTotalCount", "4")]))
                .await
                .unwrap();
        }
    }
    for instance in instances {
        instance.shutdown().await;
    }
    start().await.shutdown().await;
    assert_eq!(tree.children("/shop"), [""; 0]);
}
