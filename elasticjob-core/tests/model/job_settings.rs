//! Keys, values and their meaning.

use std::time::Duration;

use elasticjob_core::schedule::Zone;
use elasticjob_core::settings::{
    CatchUp, History, JobConfig, JobSettings, KEYS, MAX_PARAMETER_BYTES, check_job_name,
    is_local_only,
};

use crate::{assert_mentions, settings};

fn config(pairs: &[(&str, &str)]) -> JobConfig {
    JobConfig::from_settings("job", &settings(pairs)).unwrap()
}

#[test]
fn the_defaults_are_the_safe_ones() {
    let config = config(&[]);
    assert!(config.failover && config.monitor_execution && !config.disabled);
    assert_eq!((config.catch_up, config.catch_up_window), (CatchUp::Latest, None));
    assert_eq!((config.sharding_total_count, config.retries, config.timeout), (1, 0, None));
    assert_eq!((config.schedule, config.zone), (None, Zone::host()));
    assert_eq!((config.overwrite, config.strategy, config.max_time_diff), (None, None, None));
    assert_eq!(config.reconcile_interval, Some(Duration::from_secs(600)));
    assert_eq!((config.retry_backoff, config.history), (Duration::from_secs(1), History::All));
}

#[test]
fn every_key_has_an_effect_and_empty_text_restores_its_default() {
    let values = [
        ("cron", "0 0 1 * * ?"),
        ("timeZone", "GMT+13:37"),
        ("shardingTotalCount", "10000"),
        ("shardingItemParameters", "0=a"),
        ("jobParameter", "p"),
        ("description", "d"),
        ("failover", "no"),
        ("misfire", "off"),
        ("catchUp", "ALL"),
        ("catchUpWindow", "1h"),
        ("timeout", "1s"),
        ("retries", "1"),
        ("retryBackoff", "0"),
        ("maxConcurrentShards", "2"),
        ("jobShardingStrategyType", "mine"),
        ("staticSharding", "true"),
        ("jobErrorHandlerType", "mine"),
        ("jobListenerTypes", "a"),
        ("history", "failures"),
        ("monitorExecution", "false"),
        ("maxTimeDiffSeconds", "0"),
        ("reconcileIntervalMinutes", "-1"),
        ("disabled", "true"),
        ("overwrite", "false"),
    ];
    for key in KEYS.iter().filter(|key| key.name != "props") {
        let pair = values.iter().find(|(name, _)| *name == key.name).expect(key.name);
        assert_ne!(config(&[*pair]), config(&[]), "{}", key.name);
        assert_eq!(config(&[*pair, (key.name, "")]), config(&[]), "{}", key.name);
    }
}

#[test]
fn values_are_read_as_people_type_them() {
    let config = config(&[
        ("CRON", " 0 0 9 * * MON-FRI "),
        ("time-zone", "GMT+8"),
        ("sharding_total_count", "02 "),
        ("shardingitemparameters", " 0 = 北京, 1=007,7=spare,"),
        ("job-parameter", " 0,1,2 "),
        ("job-listener-types", "a, b"),
        ("job-executor-service-handler-type", "SINGLE_THREAD"),
        ("job-sharding-strategy-type", "round_robin"),
        ("timeout", "5M"),
        ("catch-up-window", "PT1H30M"),
        ("props.Batch-Size", "1.10"),
    ]);
    assert_eq!(config.cron.as_deref(), Some("0 0 9 ? * MON-FRI"));
    assert_eq!(config.schedule.unwrap().zone().to_string(), "GMT+08:00");
    assert_eq!(config.sharding_total_count, 2);
    assert_eq!(config.sharding_item_parameters.to_string(), "0=北京,1=007,7=spare");
    assert_eq!(config.sharding_item_parameters.get(1), Some("007"));
    assert_eq!(config.job_parameter, " 0,1,2 ");
    assert_eq!(config.listeners, ["a", "b"]);
    assert_eq!(config.max_concurrent_shards.map(u32::from), Some(1));
    assert_eq!(config.strategy.as_deref(), Some("ROUND_ROBIN"));
    assert_eq!(config.timeout, Some(Duration::from_secs(300)));
    assert_eq!(config.catch_up_window, Some(Duration::from_secs(5400)));
    assert_eq!(config.props["Batch-Size"], "1.10");
}

#[test]
fn there_are_several_ways_to_say_off() {
    for off in ["-1", "0", "0s", "off"] {
        assert_eq!(config(&[("timeout", off)]).timeout, None, "{off}");
    }
    assert_eq!(config(&[("cron", "-")]).schedule, None);
    assert_eq!(config(&[("maxConcurrentShards", "-1")]).max_concurrent_shards, None);
}

#[test]
fn mistakes_explain_themselves() {
    let too_long = "x".repeat(MAX_PARAMETER_BYTES + 1);
    for (key, value, message) in [
        ("timeZome", "UTC", "did you mean `timeZone`?"),
        ("cron.x", "1", "not a job setting"),
        ("shardingTotalCount", "2.6", "from 1 to 10000, found \"2.6\""),
        ("shardingTotalCount", "0", "from 1 to 10000"),
        ("shardingTotalCount", "10001", "from 1 to 10000"),
        ("shardingItemParameters", "a,b", "as in `0=Beijing,1=Shanghai`"),
        ("shardingItemParameters", "0=", "found \"0=\""),
        ("shardingItemParameters", "0=北京，1=上海", "`,` between pairs"),
        ("shardingItemParameters", "0=a,0=b", "shard 0 has two parameters"),
        ("failover", "maybe", "true or false"),
        ("catchUp", "some", "latest, all or none"),
        ("catchUpWindow", "0", "ambiguous"),
        ("timeout", "30", "with its unit"),
        ("timeout", "500years", "at most ten years"),
        ("cron", "0 0 0 30 2 ?", "can never fire"),
        ("jobErrorHandlerType", "LOG,EMAIL", "one name"),
        ("jobParameter", &too_long, "65537 bytes is over the limit of 65536"),
        ("props", "a=b", "one by one"),
        ("props.elasticjob.retries", "1", "reserved"),
    ] {
        assert_mentions(JobSettings::new().set(key, value).expect_err(key), message);
    }
}

#[test]
fn settings_that_are_too_large_together_are_refused() {
    let large = "x".repeat(MAX_PARAMETER_BYTES);
    let props = ["props.a", "props.b", "props.c", "props.d"].map(|key| (key, large.as_str()));
    let errors = JobConfig::from_settings("job", &settings(&props)).unwrap_err();
    assert_mentions(&errors[0], "over the limit of 163840");

    let mut many = JobSettings::new();
    let refusal = (0..20_000).find_map(|number| many.set(&format!("props.{number}"), "").err());
    assert_mentions(refusal.unwrap(), "over the limit of 10240");
}

#[test]
fn misfire_false_means_no_catch_up_unless_a_stronger_layer_chooses() {
    assert_eq!(config(&[("misfire", "false"), ("catchUp", "all")]).catch_up, CatchUp::None);
    let mut layered = settings(&[("misfire", "false")]);
    layered.overlay(&settings(&[("catchUp", "all")]));
    assert_eq!(JobConfig::from_settings("job", &layered).unwrap().catch_up, CatchUp::All);
}

#[test]
fn job_names_stay_inside_their_node() {
    for name in ["orderJob", "JOB-A", "订单任务", "a.b", "two words", &"x".repeat(100)] {
        assert_eq!(check_job_name(name), Ok(()));
    }
    for name in ["", ".", "..", "a/b", "../b", "a\0", "a\n", " a", "a@-@b", "🚀", &"x".repeat(101)]
    {
        assert!(check_job_name(name).is_err(), "{name:?}");
    }
}

#[test]
fn secrets_are_neither_shown_nor_shared() {
    let local = settings(&[
        ("props.email.password", "hunter2"),
        ("props.Script.command.line", "run hunter2"),
        ("props.api-key", "hunter2"),
        ("props.partner.access.key", "hunter2"),
        ("props.db", "postgres://app:hunter2@db/orders"),
        ("props.feed", "https://example.com/feed?token=hunter2"),
        ("props.region", "north"),
        ("disabled", "true"),
        ("overwrite", "true"),
    ]);
    let config = JobConfig::from_settings("job", &local).unwrap();
    assert!(!format!("{local:?} {config:?}").contains("hunter2"));
    assert_eq!(local.shared(), settings(&[("props.region", "north")]));
    assert!(!is_local_only("props.feed", "https://user@example.com:8443/a?page=2"));
}

#[test]
fn what_runs_and_where_it_connects_comes_from_local_settings() {
    let from_registry = config(&[
        ("props.script.command.line", "other"),
        ("props.http.uri", "x"),
        ("props.a", "1"),
    ]);
    let local = settings(&[("props.script.command.line", "mine"), ("props.a", "2")]);
    let expected = config(&[("props.script.command.line", "mine"), ("props.a", "1")]);
    assert_eq!(*std::sync::Arc::new(from_registry).with_local(&local), expected);
}

#[test]
fn settings_are_a_json_object_even_if_there_are_none() {
    for (settings, json) in
        [(settings(&[]), "{}"), (settings(&[("retries", "2")]), r#"{"retries":"2"}"#)]
    {
        assert_eq!(serde_json::to_string(&settings).unwrap(), json);
        assert_eq!(serde_json::from_str::<JobSettings>(json).unwrap(), settings);
    }
}

#[test]
fn the_manual_lists_every_key() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    for name in KEYS.iter().flat_map(|key| key.names()) {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}
