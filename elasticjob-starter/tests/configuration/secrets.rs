use crate::*;

const SECRETS: &str = "
db.password: hunter2
elasticjob:
  regcenter: {serverlists: 'zk:2181', namespace: shop, digest: 'user:hunter2'}
  jobs.tokenRefreshJob:
    elasticJobClass: OrderJob
    description: Refreshes tokens
    props:
      api.token: hunter2
      db.url: postgres://app:hunter2@db/shop
";

#[test]
fn no_secret_is_printed() {
    let loader = Loader::sealed().yaml(SECRETS).variable("OTHER_PASSWORD", "hunter2");
    let configuration = loader.clone().load().unwrap();
    let builder = app(loader.clone()).job(function("other").setting("props.secret", "hunter2"));
    let effective = builder.check().unwrap();
    let center = configuration.reg_center().unwrap();
    let shown =
        format!("{effective} {effective:?} {loader:?} {configuration:?} {center:?} {builder:?}");
    assert!(!shown.contains("hunter2"), "{shown}");
    assert_eq!(value(&effective, "regCenter.digest"), "******");
    assert_eq!(value(&effective, "jobs.tokenRefreshJob.description"), "Refreshes tokens");
}

#[test]
fn a_secret_is_refused_where_the_registry_would_store_it() {
    let job = |keys: &str| {
        let variables = ["DB_PASSWORD", "API_KEY", "TOKEN_REFRESH_SCOPE", "CACHE_KEY"];
        let loader = yaml(&format!("elasticjob.jobs.orderJob.{keys}"));
        variables.iter().fold(loader, |loader, name| loader.variable(name, "hunter2"))
    };
    for keys in [
        "jobParameter: ${db.password}",
        "props.login: app/${apiKey:x}",
        "jobParameter: postgres://app:hunter2@db",
    ] {
        let error = error(job(keys));
        assert!(error.contains("stored in the registry") && !error.contains("hunter2"), "{error}");
    }
    let kept = effective(job("props.db.password: ${DB_PASSWORD}"));
    assert_eq!(value(&kept, "jobs.orderJob.props.db.password"), "******");
    let plain = effective(job("jobParameter: ${tokenRefresh.scope} ${CACHE_KEY}"));
    assert_eq!(value(&plain, "jobs.orderJob.jobParameter"), "hunter2 hunter2");
}

#[test]
fn quotes_around_a_digest_are_pointed_out() {
    let effective = effective(yaml("").variable("ELASTICJOB_REGCENTER_DIGEST", "'user:hunter2'"));
    let [warning] = effective.warnings() else { panic!("{:?}", effective.warnings()) };
    assert!(warning.message.contains("quotes") && !warning.message.contains("hunter2"));
}

#[test]
fn no_error_repeats_a_secret() {
    for text in [
        "elasticjob.regcenter.digest: hunter2",
        "elasticjob.regcenter.digest: 'user:hunter2",
        "elasticjob.regcenter.maxRetries: ${db.password}",
        "elasticjob.defaults.retries: ${db.password}",
        "elasticjob.regcenter:\n  digest:user:hunter2",
    ] {
        let error = error(Loader::sealed().yaml(SECRETS).yaml(text));
        assert!(!error.contains("hunter2"), "{error}");
    }
    let error =
        Loader::sealed().yaml(SECRETS).load().unwrap().get::<u32>("db.password").unwrap_err();
    assert_eq!(error.to_string(), "inline YAML:2: db.password: `******` is not a valid u32");
}
