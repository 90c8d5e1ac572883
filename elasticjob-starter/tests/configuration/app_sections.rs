use std::{collections::BTreeMap, time::Duration};

use elasticjob_starter::{Config, ConfigSection};
use serde::Deserialize;

use crate::*;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Shop {
    code: String,
    batch_size: u32,
    ratio: f64,
    dry_run: bool,
    log: Option<String>,
    log_level: Option<Level>,
    pause: Duration,
    ports: Vec<u16>,
    stores: Vec<Store>,
    rates: BTreeMap<String, u8>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
enum Level {
    VeryQuiet,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Store {
    city: String,
}

impl ConfigSection for Shop {
    const PREFIX: &str = "app.shop";
}

fn shop(loader: Loader) -> Result<Shop, String> {
    loader.load().unwrap().get(Shop::PREFIX).map_err(|error| error.to_string())
}

#[test]
fn a_section_binds_loosely_from_files_and_variables() {
    let text = "
app.shop:
  code: 007
  batchSize: 10
  ratio: 1.10
  dry-run: yes
  pause: 1m 30s
  ports: 80, 443
  stores: [{city: Oslo}, {city: '${CITY:Rome}'}]
  rates: {EUR: 1, US-Dollar: 2}
  unused: ${NOT_SET}";
    let loader = yaml(text)
        .variable("APP_SHOP_BATCH_SIZE", "50")
        .variable("APP_SHOP_LOG_LEVEL", "very-quiet")
        .variable("APP_SHOP_RATES_US_DOLLAR", "3")
        .variable("APP_SHOP_RATES_YEN", "4");
    let expected = Shop {
        code: "007".into(),
        batch_size: 50,
        ratio: 1.1,
        dry_run: true,
        log: None,
        log_level: Some(Level::VeryQuiet),
        pause: Duration::from_secs(90),
        ports: vec![80, 443],
        stores: ["Oslo", "Rome"].map(|city| Store { city: city.into() }).into(),
        rates: [("EUR".into(), 1), ("US-Dollar".into(), 3), ("yen".into(), 4)].into(),
    };
    assert_eq!(shop(loader), Ok(expected));
    assert_eq!(shop(yaml("")), Ok(Shop::default()));
}

#[test]
fn a_wrong_value_names_its_key_and_place() {
    for (keys, expected) in [
        ("batch-size: 2.6", "app.shop.batch_size: `2.6` is not a valid u32"),
        ("batch-size: no", "`no` is not a valid u32"),
        ("ports: [80, 70000]", "app.shop.ports[1]"),
        ("stores: [{}]", "app.shop.stores[0]: missing field `city`"),
        ("stores: [{city: a, town: b}]", "unknown field `town`"),
        ("stores: Oslo", "takes keys"),
        ("log-level: loud", "`VeryQuiet`"),
        ("pause: 30", "`30s`"),
    ] {
        assert_mentions(
            &shop(yaml(&format!("app.shop:\n  {keys}"))).unwrap_err(),
            &["inline YAML:2", expected],
        );
    }
}

#[test]
fn all_wrong_values_come_at_once_and_none_is_also_called_missing() {
    let text = "\
app.shop:
  batch-size: many
  log-level: loud
  ports:
    - 70000
    - 80
    - -1
  stores:
    - city: [Oslo]
    - {}
    - city: Rome
  rates: {EUR: 1, YEN: x}";
    let error = yaml(text).load().unwrap().get::<Shop>(Shop::PREFIX).unwrap_err();
    let lines: Vec<_> = error.problems().iter().map(|problem| problem.origin.to_string()).collect();
    assert_eq!(lines, [2, 3, 5, 7, 9, 10, 12].map(|line| format!("inline YAML:{line}")), "{error}");

    let error = yaml("pair: [x, text]").load().unwrap().get::<(u8, String)>("pair").unwrap_err();
    assert_eq!(error.problems().len(), 1, "{error}");
}

#[test]
fn a_jobs_section_is_checked_at_start_up() {
    async fn sell(_: Config<Shop>) {}
    let check = |text| app(yaml(text)).job(JobFunction::new("sell", sell)).check();
    assert_mentions(&check("app.shop.ratio: half").unwrap_err().to_string(), &["app.shop.ratio"]);
    assert_mentions(
        &check("app.shop.batchSise: 5").unwrap().warnings()[0].message,
        &["did you mean `batch_size`?"],
    );
}
