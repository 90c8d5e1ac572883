//! The `/config` node: Java's keys, with our own settings among its props.

use std::collections::HashSet;
use std::fmt;

use super::keys::resolve;
use super::names::is_local_prop;
use super::value::{DEFAULT_STRATEGY, JAVA_HANDLERS, JAVA_NOTIFIERS, JAVA_STRATEGIES, list};
use super::yaml::{Node, Value};
use super::{
    JobConfig, JobSettings, KEYS, Key, Kind, OWN_PREFIX, PROPS_PREFIX, Problem, SettingError,
    Storage, is_local_only,
};
use crate::schedule::Zone;

/// The largest `/config` that is read, in bytes.
const MAX_CONFIG_BYTES: usize = 320 * 1024;

/// The own prop that marks a job as first registered by us, and its value.
const FORMAT: (&str, &str) = ("format", "1");
const STRATEGY: &str = "jobShardingStrategyType";

/// What Java makes of a missing key, where that is not our default or should be shown.
const JAVA_WHEN_ABSENT: [(&str, &str); 6] = [
    ("disabled", "false"),
    ("failover", "false"),
    (STRATEGY, "AVG_ALLOCATION"),
    ("misfire", "false"),
    ("monitorExecution", "false"),
    ("reconcileIntervalMinutes", "0"),
];

/// Why a `/config` payload cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoredConfigError {
    /// It is not a YAML map of Java's shape.
    #[error("the stored config cannot be read: {0}")]
    Unreadable(String),
    /// Some of its values are wrong.
    #[error("the stored config is invalid: {}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Invalid(Vec<SettingError>),
}

/// A job's `/config`. Whatever it holds that is not understood is written back as it was.
#[derive(Clone, PartialEq, Eq)]
pub struct StoredConfig {
    root: Node,
}

impl StoredConfig {
    /// Reads a payload's structure. Its values are checked by [`config`](Self::config), so that a
    /// wrong one can still be shown and replaced.
    pub fn parse(payload: &[u8]) -> Result<Self, StoredConfigError> {
        let read = || {
            Problem::check_bytes(payload.len(), MAX_CONFIG_BYTES).map_err(|e| e.to_string())?;
            let root = Node::parse(str::from_utf8(payload).map_err(|e| e.to_string())?)?;
            check_shape(&root).map(|()| Self { root })
        };
        read().map_err(StoredConfigError::Unreadable)
    }

    /// The config of a job that is registered for the first time. It spells out our defaults, since
    /// a missing key means Java's, and the zone, so that hosts in other zones agree.
    pub fn first(job_name: &str, settings: &JobSettings, host_zone: Zone) -> Self {
        let mut config = Self { root: Value::Map(Vec::new()).into() };
        config.root.put("jobName", Some(Node::string(job_name)));
        config.put_own(FORMAT.0, FORMAT.1);
        for key in KEYS.iter().filter(|key| key.storage != Storage::Local) {
            config.write(key.name, None, host_zone);
        }
        for (key, value) in settings.normalized().iter() {
            config.write(key, Some(value), host_zone);
        }
        config
    }

    /// The payload to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.root.to_string().into_bytes()
    }

    /// The settings in force, unchecked. `disabled` is the operator's pause. Local-only props that
    /// someone stored are left out.
    pub fn settings(&self) -> JobSettings {
        let keys = KEYS.iter().filter_map(|key| Some((key.name.to_owned(), self.read(key)?)));
        let props = self.props().filter_map(|(name, value)| {
            let is_users = !name.starts_with(OWN_PREFIX) && !is_local_prop(name, value);
            is_users.then(|| (format!("{PROPS_PREFIX}{name}"), value.to_owned()))
        });
        JobSettings(keys.chain(props).collect())
    }

    /// What the settings mean, or everything that is wrong with them.
    pub fn config(&self, job_name: &str) -> Result<JobConfig, StoredConfigError> {
        if let Some(format) = self.own(FORMAT.0).filter(|format| *format != FORMAT.1) {
            let format = crate::text::shorten(format);
            let reason = format!("it has format {format:?}; upgrade this program");
            return Err(StoredConfigError::Unreadable(reason));
        }
        if self.java("shardingTotalCount").is_none() {
            let missing = Problem::Invalid("missing; set the number of shards".to_owned());
            let error = SettingError::new("shardingTotalCount", missing);
            return Err(StoredConfigError::Invalid(vec![error]));
        }
        JobConfig::from_settings(job_name, &self.settings()).map_err(StoredConfigError::Invalid)
    }

    /// An operator's edit. `None` restores the built-in default, which for `timeZone` is
    /// `host_zone`. Setting `disabled` pauses or resumes the job everywhere.
    pub fn set(
        &mut self,
        key: &str,
        value: Option<&str>,
        host_zone: Zone,
    ) -> Result<(), SettingError> {
        let (name, key) = resolve(key)?;
        if let Some(value) = value {
            key.check(value).map_err(|problem| SettingError::new(&name, problem))?;
        }
        if name == "overwrite" || value.is_some_and(|value| is_local_only(&name, value)) {
            let reason = "this is never taken from the registry; set it in each instance's own \
                          configuration";
            return Err(SettingError::new(&name, Problem::Invalid(reason.to_owned())));
        }
        self.write(&name, value, host_zone);
        Ok(())
    }

    /// Whether the zone is stored, and not left to each host as Java's default does.
    pub(crate) fn has_zone(&self) -> bool {
        super::find_key("timeZone").is_some_and(|key| self.read(key).is_some())
    }

    /// Whether our built-in defaults, and not Java's, are what this job started from.
    pub(super) fn is_ours(&self) -> bool {
        self.own(FORMAT.0).is_some()
    }

    fn read(&self, key: &Key) -> Option<String> {
        let (java, own) = (self.java(key.name), self.own(key.name));
        let value = match key.kind {
            _ if key.name == "overwrite" => None,
            Kind::Props => None,
            Kind::List => {
                let mut names: Vec<&str> = list(own.unwrap_or_default()).collect();
                let ours: HashSet<&str> = names.iter().copied().collect();
                names.extend(self.java_list(key.name).filter(|name| !ours.contains(name)));
                return (!names.is_empty()).then(|| names.join(","));
            }
            // Java's key may be only our copy of the region, for Java to read.
            Kind::Zone if own.and_then(zone_for_java).as_deref() == java => own,
            Kind::Concurrency => self.java_pool(key).or(own),
            _ if key.name == "catchUp" && !self.misfire() => Some("none"),
            _ if key.storage == Storage::Own => own,
            _ if key.storage == Storage::JavaOrOwn => java.or(own),
            _ => java,
        };
        let when_absent = JAVA_WHEN_ABSENT.iter().find(|(name, _)| *name == key.name);
        let value = value.or(when_absent.map(|(_, value)| *value))?;
        (key.name != STRATEGY || value != DEFAULT_STRATEGY).then(|| value.to_owned())
    }

    /// Stores a value that has been checked, where and how Java can bear it.
    pub(super) fn write(&mut self, name: &str, value: Option<&str>, host_zone: Zone) {
        if let Some(prop) = name.strip_prefix(PROPS_PREFIX) {
            return self.put_prop(prop, value);
        }
        let Some(key) = super::find_key(name) else { return };
        let Ok(value) = key.normalize(value.unwrap_or_default()) else { return };
        match key.kind {
            Kind::Props => {}
            Kind::Zone if value.is_empty() => self.write_zone(key, &host_zone.to_string()),
            Kind::Zone => self.write_zone(key, &value),
            Kind::Name => self.write_name(key, &value),
            Kind::List => self.write_list(key, &value),
            // The two Java keys belong to different versions, each of which dies on the other's.
            Kind::Concurrency => {
                if self.java_pool(key).is_some_and(|pool| key.normalize(pool) != Ok(value.clone()))
                {
                    key.aliases.iter().for_each(|alias| self.root.put(alias, None));
                }
                self.put_own(key.name, &value);
            }
            Kind::Bool | Kind::Integer { .. } if key.storage != Storage::Own => {
                self.root.put(key.name, Some(Node::bare(&value)));
            }
            _ if key.storage == Storage::Own => {
                let is_none = key.name == "catchUp" && value == "none";
                if key.name == "catchUp" {
                    self.root.put("misfire", Some(Node::bare(&(!is_none).to_string())));
                }
                self.put_own(key.name, if is_none || value == key.default { "" } else { &value });
            }
            _ => self.put_java(key.name, &value),
        }
    }

    fn write_zone(&mut self, key: &Key, zone: &str) {
        let for_java = zone_for_java(zone).unwrap_or_default();
        self.put_java(key.name, &for_java);
        self.put_own(key.name, if for_java == zone { "" } else { zone });
    }

    /// Java dies on a name that it does not know, and on a notifier whose props are not stored.
    fn write_name(&mut self, key: &Key, name: &str) {
        let has_props = || {
            let section = format!("{}.", name.to_ascii_lowercase());
            self.props().any(|(prop, _)| prop.starts_with(&section))
        };
        let java_knows = self.java(key.name) == Some(name)
            || if key.name == STRATEGY {
                JAVA_STRATEGIES.contains(&name)
            } else {
                JAVA_HANDLERS.contains(&name) || (JAVA_NOTIFIERS.contains(&name) && has_props())
            };
        let name = if name.is_empty() && key.name == STRATEGY { DEFAULT_STRATEGY } else { name };
        let (java, own) = if java_knows { (name, "") } else { ("", name) };
        self.put_java(key.name, java);
        self.put_own(key.name, own);
    }

    /// Java is known to have only the listeners that its own key already names.
    fn write_list(&mut self, key: &Key, names: &str) {
        let known: HashSet<&str> = self.java_list(key.name).collect();
        let for_java: Vec<&str> = list(names).filter(|name| known.contains(name)).collect();
        let nodes = Value::List(for_java.iter().copied().map(Node::string).collect());
        self.root.put(key.name, (!for_java.is_empty()).then(|| nodes.into()));
        self.put_own(key.name, if for_java.join(",") == names { "" } else { names });
    }

    fn misfire(&self) -> bool {
        self.java("misfire").is_some_and(|text| super::parse_bool(text) != Ok(false))
    }

    /// A pool that Java's users wrote themselves says nothing about a number of shards.
    fn java_pool(&self, key: &Key) -> Option<&str> {
        let mut pools = key.aliases.iter().filter_map(|alias| self.java(alias));
        pools.find(|pool| key.normalize(pool).is_ok())
    }

    fn java(&self, key: &str) -> Option<&str> {
        self.root.get(key)?.text().filter(|text| !text.is_empty())
    }

    fn java_list(&self, key: &str) -> impl Iterator<Item = &str> {
        let items = match self.root.get(key) {
            Some(Node { value: Value::List(items), .. }) => items,
            scalar => scalar.map_or(&[][..], std::slice::from_ref),
        };
        items.iter().filter_map(Node::text).flat_map(list)
    }

    fn own(&self, key: &str) -> Option<&str> {
        let value = self.root.get("props")?.get(&format!("{OWN_PREFIX}{key}"))?;
        value.text().filter(|text| !text.is_empty())
    }

    fn props(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.root.get("props").map_or(&[][..], Node::entries);
        entries.iter().filter_map(|(name, value)| name.text().zip(value.text()))
    }

    fn put_java(&mut self, key: &str, text: &str) {
        self.root.put(key, (!text.is_empty()).then(|| Node::string(text)));
    }

    fn put_own(&mut self, key: &str, text: &str) {
        self.put_prop(&format!("{OWN_PREFIX}{key}"), Some(text).filter(|text| !text.is_empty()));
    }

    fn put_prop(&mut self, name: &str, value: Option<&str>) {
        if value.is_some() && self.root.get("props").is_none() {
            self.root.put("props", Some(Value::Map(Vec::new()).into()));
        }
        let Some(props) = self.root.get_mut("props") else { return };
        props.put(name, value.map(Node::string));
        if props.entries().is_empty() {
            self.root.put("props", None);
        }
    }
}

/// Java reads only fixed offsets, so it can be told of a region only if its clocks never change.
fn zone_for_java(zone: &str) -> Option<String> {
    Some(zone.parse::<Zone>().ok()?.as_fixed()?.to_string())
}

fn check_shape(root: &Node) -> Result<(), String> {
    if !matches!(root.value, Value::Map(_)) {
        return Err("it is not a map of keys and values".to_owned());
    }
    for key in KEYS {
        let expected = match (key.kind, root.get(key.name).map(|node| &node.value)) {
            (_, None) | (Kind::Props, Some(Value::Map(_))) | (Kind::List, Some(Value::List(_))) => {
                continue;
            }
            (Kind::Props, _) => "a map",
            (_, Some(Value::Scalar { .. })) => continue,
            (Kind::List, _) => "a list",
            _ => "one value, in quotes if it has brackets or braces",
        };
        return Err(format!("`{}` must be {expected}", key.name));
    }
    Ok(())
}

/// Shows only the settings: the rest can hold a database's password.
impl fmt::Debug for StoredConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoredConfig").field(&self.settings()).finish()
    }
}
