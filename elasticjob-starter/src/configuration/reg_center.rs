//! `elasticjob.regCenter`: where the cluster is.

use std::{path::PathBuf, sync::Arc, time::Duration};

use elasticjob_core::{
    registry::{Embedded, Registry, TlsIdentity, TlsOptions, ZooKeeper, ZooKeeperOptions},
    settings::{check_job_name, nearest, parse_duration},
};
use secrecy::ExposeSecret;

use super::{Origin, Section, section::unquoted};

const EMBEDDED: &str = "embedded";
/// The namespace where no other application can be in the registry.
const PRIVATE_NAMESPACE: &str = "elasticjob";
const MAX_NAMESPACE_BYTES: usize = 255;

const KEYS: &[&str] = &[
    "serverLists",
    "namespace",
    "digest",
    "sessionTimeoutMilliseconds",
    "connectionTimeoutMilliseconds",
    "baseSleepTimeMilliseconds",
    "maxSleepTimeMilliseconds",
    "maxRetries",
];

/// Where the cluster is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RegCenter {
    /// The registry.
    pub servers: Servers,
    /// The path under which the jobs live, with no slash at either end.
    pub namespace: String,
}

/// What `serverLists` chose.
#[derive(Clone, Debug)]
pub enum Servers {
    /// An in-memory registry for one process.
    Embedded,
    /// A ZooKeeper ensemble.
    ZooKeeper(Box<ZooKeeperOptions>),
}

impl RegCenter {
    /// The registry, not yet connected. Each embedded one is new and empty.
    pub fn registry(&self) -> Arc<dyn Registry> {
        match &self.servers {
            Servers::Embedded => Arc::new(Embedded::new().client()),
            Servers::ZooKeeper(options) => Arc::new(ZooKeeper::new((**options).clone())),
        }
    }

    /// The namespace alone, for an application that brings its own registry.
    pub(crate) fn read_namespace(elasticjob: &Section<'_>) -> String {
        let section = elasticjob.section("regCenter");
        let namespace = section.read("namespace", false, |text| namespace(text.trim()));
        namespace.unwrap_or_else(|| PRIVATE_NAMESPACE.to_owned())
    }

    pub(crate) fn read(elasticjob: &Section<'_>) -> Option<Self> {
        let section = elasticjob.section("regCenter");
        section.check_keys(KEYS, &["tls"]);
        let servers = section.list("serverLists").join(",");
        let namespace = Self::read_namespace(elasticjob);
        let options = zookeeper_options(&section, &servers);
        if servers.is_empty() {
            report_no_servers(&section);
            return None;
        }
        if servers.eq_ignore_ascii_case(EMBEDDED) {
            return Some(Self { servers: Servers::Embedded, namespace });
        }
        if nearest(&servers, [EMBEDDED]).is_some() {
            let fix = "if it is a host, add its port";
            section.reject("serverLists", format_args!("did you mean `{EMBEDDED}`? Or, {fix}"));
        } else if let Err(error) = options.check() {
            section.findings.error(&section.section("serverLists").origin(), error);
        }
        if section.section("namespace").is_unset() {
            let reason = "it keeps this application's jobs apart from others in ZooKeeper";
            section.reject(
                "namespace",
                format_args!("set it, for example to the application's name; {reason}"),
            );
        }
        Some(Self { servers: Servers::ZooKeeper(Box::new(options)), namespace })
    }
}

/// There is no default: a lost file must not turn each replica into a cluster of its own.
fn report_no_servers(section: &Section<'_>) {
    if !section.section("serverLists").is_unset() {
        return;
    }
    let sources = section.configuration.describe_sources();
    let message = format_args!(
        "elasticjob.regcenter.serverlists is not set. Set it in application.yml, or as \
         ELASTICJOB_REGCENTER_SERVERLISTS, to ZooKeeper's addresses (such as 127.0.0.1:2181) for a \
         cluster, or to `{EMBEDDED}` for a single process. {sources}"
    );
    section.findings.error(&Origin::Default, message);
}

fn namespace(text: &str) -> Result<String, String> {
    let path = text.trim_matches('/');
    if unquoted(text) != text {
        return Err("Java would make the quotes a part of the path; remove them".to_owned());
    }
    if path.len() > MAX_NAMESPACE_BYTES {
        return Err(format!("longer than {MAX_NAMESPACE_BYTES} bytes; shorten it"));
    }
    if path.split('/').next() == Some("zookeeper") {
        return Err("ZooKeeper keeps `zookeeper` for itself; choose another name".to_owned());
    }
    if path.split('/').any(|name| check_job_name(name).is_err()) {
        let fix = "write names with single slashes between them, as in `shop/orders`";
        return Err(format!("{text:?} is not a path in ZooKeeper; {fix}"));
    }
    Ok(path.to_owned())
}

fn zookeeper_options(section: &Section<'_>, servers: &str) -> ZooKeeperOptions {
    let defaults = ZooKeeperOptions::new(servers);
    // To Java a timeout of 0 means the default.
    let timeout = |key| section.parse(key, milliseconds).filter(|timeout| !timeout.is_zero());
    let pause = |key| section.parse(key, milliseconds);
    let digest = section.secret("digest");
    match digest.as_ref().map(ExposeSecret::expose_secret) {
        Some(text) if !text.contains(':') => {
            section.reject("digest", "write it as `user:password`, without quotes");
        }
        // Only a warning, since Java may have guarded the nodes with this very text.
        Some(text) if unquoted(text) != text.trim() => {
            section.warn("digest", "its quotes count as part of the user and the password");
        }
        _ => {}
    }
    ZooKeeperOptions {
        digest,
        session_timeout: timeout("sessionTimeoutMilliseconds").unwrap_or(defaults.session_timeout),
        connection_timeout: timeout("connectionTimeoutMilliseconds")
            .unwrap_or(defaults.connection_timeout),
        base_sleep: pause("baseSleepTimeMilliseconds").unwrap_or(defaults.base_sleep),
        max_sleep: pause("maxSleepTimeMilliseconds").unwrap_or(defaults.max_sleep),
        max_retries: section.number("maxRetries").unwrap_or(defaults.max_retries),
        tls: tls(&section.section("tls")),
        ..defaults
    }
}

/// ZooKeeper's protocol carries these as 32-bit numbers.
fn milliseconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().map(Duration::from_millis).or_else(|_| parse_duration(text));
    duration.ok().filter(|duration| i32::try_from(duration.as_millis()).is_ok()).ok_or_else(|| {
        format!(
            "expected milliseconds from 0 to {}, or a duration such as `30s`, found {text:?}",
            i32::MAX
        )
    })
}

fn tls(section: &Section<'_>) -> Option<TlsOptions> {
    let keys = ["ca", "certificate", "key"];
    section.check_keys(&keys, &[]);
    let [ca, certificate, key] = keys.map(|key| section.parse(key, str::parse::<PathBuf>));
    if ca.is_none() && (certificate.is_some() || key.is_some()) {
        section.reject(
            "ca",
            "set it to the PEM file of the authority that signed ZooKeeper's certificate",
        );
    }
    if certificate.is_some() != key.is_some() {
        let missing = if key.is_none() { "key" } else { "certificate" };
        section.reject(missing, "set it too; a client certificate and its key go together");
    }
    let identity = certificate.zip(key).map(|(certificate, key)| TlsIdentity { certificate, key });
    Some(TlsOptions { ca: ca?, identity })
}
