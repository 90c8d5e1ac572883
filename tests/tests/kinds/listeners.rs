use elasticjob_starter::{Config, ConfigSection, Failure, Listener, RunResult, register_listener};

use crate::support::*;

/// Notes its calls, and fails the one that the job's parameter names.
fn noting(name: &'static str) -> Listener {
    let note = move |ctx: ShardingContext, journal: Journal, when: &str, rest: String| {
        journal.push(format!("{name} {when}{rest}"));
        assert_ne!(ctx.job_parameter(), format!("panic {name} {when}"), "a bug");
        std::future::ready(if ctx.job_parameter() == format!("{name} {when}") {
            Err("no audit")
        } else {
            Ok(())
        })
    };
    Listener::new(name)
        .before(move |ctx, State(journal)| note(ctx, journal, "before", String::new()))
        .after(move |ctx, State(journal), result: RunResult| {
            note(ctx, journal, "after", format!(" {result:?}"))
        })
}

#[derive(Clone, serde::Deserialize)]
struct Audit {
    table: String,
    #[serde(default)]
    suffix: String,
}

impl ConfigSection for Audit {
    const PREFIX: &str = "audit";
}

register_listener!(noting("early").order(-1));
register_listener!(noting("a"));
register_listener!(noting("b"));
register_listener!(Listener::new("configured").before(fail_with_table));

async fn fail_with_table(Config(audit): Config<Audit>) -> Result<(), String> {
    Err(audit.table + &audit.suffix)
}

async fn job(ctx: ShardingContext, State(journal): State<Journal>) -> Result<(), &'static str> {
    journal.push("job");
    match ctx.job_parameter() {
        "fail" => return Err("no rows"),
        "panic" => panic!("a bug"),
        "stop" => ctx.cancelled().await,
        "hang" => std::future::pending().await,
        _ => {}
    }
    Ok(())
}

struct Scene {
    _cluster: TestCluster,
    instance: TestInstance,
    journal: Journal,
    failures: Journal<Failure>,
}

async fn scene(keys: &str) -> Scene {
    let (cluster, journal, failures) =
        (TestCluster::new(), Journal::<String>::new(), Journal::<Failure>::new());
    let app = app(&format!("job: {{{keys}}}"))
        .job(JobFunction::new("job", job))
        .state(journal.clone())
        .state(failures.clone());
    Scene { instance: cluster.start(app).await.unwrap(), _cluster: cluster, journal, failures }
}

impl Scene {
    async fn run(&self, parameter: &str) -> Vec<Outcome> {
        self.journal.take();
        fire(&self.instance, "job", Some(parameter)).await
    }
}

#[tokio::test]
async fn listeners_are_called_by_order_and_then_as_listed_and_follow_an_edit() {
    let scene = scene("jobListenerTypes: [b, A, early, b]").await;
    scene.run("").await;
    let (before, after) = (
        ["early before", "b before", "a before"],
        ["early", "b", "a"].map(|name| format!("{name} after Succeeded")),
    );
    assert_eq!(
        scene.journal.all(),
        [&before.map(String::from)[..], &["job".into()], &after].concat()
    );

    scene
        .instance
        .edit("job", &[("jobListenerTypes", Some("a, ofAnotherVersion"))], None)
        .await
        .unwrap();
    scene.run("").await;
    assert_eq!(scene.journal.all(), ["a before", "job", "a after Succeeded"]);
}

#[tokio::test]
async fn after_is_called_once_however_the_job_ends() {
    let scene = scene("jobListenerTypes: a, timeout: 2s").await;
    let timeout = "the run exceeded the job's timeout";
    for (parameter, result, message) in [
        ("fail", "Failed", "no rows"),
        ("panic", "Failed", "the handler panicked: a bug"),
        ("stop", "Cancelled", timeout),
        ("hang", "Cancelled", timeout),
    ] {
        assert_eq!(failure_of(&scene.run(parameter).await), message);
        assert_eq!(
            scene.journal.wait_for(3).await,
            ["a before", "job", &format!("a after {result}({message:?})")]
        );
    }
    scene.instance.shutdown().await;
    assert_eq!(scene.journal.all().len(), 3);
}

#[tokio::test]
async fn a_listeners_failure_is_reported_and_the_run_goes_on() {
    let scene = scene("jobListenerTypes: [a, b], jobErrorHandlerType: NOTE").await;
    for (parameter, expected) in [
        ("a before", "listener `a` failed before the run: no audit"),
        ("panic a after", "listener `a` failed after the run: the handler panicked"),
    ] {
        assert_eq!(statuses(&scene.run(parameter).await), [Status::Succeeded]);
        assert_eq!(scene.journal.all().len(), 5);
        assert_contains(&scene.failures.wait_for(1).await[0].message, expected);
        scene.failures.take();
    }
}

#[tokio::test]
async fn under_throw_a_listeners_failure_fails_the_run() {
    let scene = scene("jobListenerTypes: [a, b], jobErrorHandlerType: THROW").await;
    let message = "listener `a` failed before the run: no audit";
    assert_eq!(failure_of(&scene.run("a before").await), message);
    assert_eq!(scene.journal.all(), ["a before", &format!("a after Failed({message:?})")]);
    assert_eq!(
        failure_of(&scene.run("a after").await),
        "listener `a` failed after the run: no audit"
    );
    assert_eq!(scene.journal.all().len(), 5);
}

#[tokio::test]
async fn a_listener_gets_its_arguments_or_is_refused_at_start_up_once_it_is_named() {
    let job = |name| {
        JobFunction::new("job", async || {})
            .setting("jobListenerTypes", name)
            .setting("jobErrorHandlerType", "THROW")
    };
    assert_contains(
        &refusal(app("").job(job("earl"))),
        "no listener is called `earl` (did you mean `early`?)",
    );
    assert_contains(&refusal(app("").job(job("a"))), "listener `a` needs State<");
    assert_contains(&refusal(app("").job(job("configured"))), "table");

    let cluster = TestCluster::new();
    let yaml = "audit: {table: trail, sufix: s}\nelasticjob.regcenter.serverlists: embedded";
    let app = elasticjob_starter::builder().config_yaml(yaml).job(job("configured"));
    assert_contains(&format!("{:?}", app.check().unwrap().warnings()), "did you mean `suffix`?");
    let instance = cluster.start(app).await.unwrap();
    assert_contains(failure_of(&fire(&instance, "job", None).await), "trail");
}
