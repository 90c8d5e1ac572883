//! The keys under `elasticjob.console`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::uri::Authority;
use elasticjob_starter::configuration::{ConfigError, Configuration, Findings};
use secrecy::ExposeSecret;

use crate::Access;

const KEYS: &[&str] = &["address", "port", "username", "password", "readOnly", "hosts"];
/// The port of Java ElasticJob's console.
const DEFAULT_PORT: u16 = 8899;
const DEFAULT_USERNAME: &str = "admin";

/// What `elasticjob.console` says.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where `elasticjob console` listens. It is on loopback unless there is a password.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command listens"))]
    pub(crate) listen: SocketAddr,
    /// Who may do what.
    pub access: Access,
}

impl Settings {
    /// Reads and checks the keys.
    pub fn read(configuration: &Configuration) -> Result<Self, ConfigError> {
        let findings = Findings::default();
        let section = configuration.section("elasticjob.console", &findings);
        section.check_keys(KEYS, &[]);
        let address = section.parse("address", address).unwrap_or(Ipv4Addr::LOCALHOST.into());
        let port = section.number("port").unwrap_or(DEFAULT_PORT);

        let mut access = Access::default().read_only(section.flag("readOnly").unwrap_or(false));
        for host in section.list("hosts") {
            match host.parse::<Authority>() {
                Ok(authority) if !host.contains(['*', '@']) => {
                    access = access.host(authority.host());
                }
                _ => section.reject("hosts", "write whole names, such as jobs.example.com"),
            }
        }
        let username = section.text("username");
        if username.as_ref().is_some_and(|username| username.contains(':')) {
            section.reject("username", "it cannot hold a colon");
        }
        match section.secret("password") {
            Some(password) => {
                let username = username.as_deref().unwrap_or(DEFAULT_USERNAME);
                access = access.credential(username, password.expose_secret());
            }
            None if username.is_some() => section.reject("password", "set it with the username"),
            None if !address.is_loopback() => section.reject(
                "address",
                format_args!(
                    "other machines can reach {address}, so the console needs a password there: \
                     set elasticjob.console.password or ELASTICJOB_CONSOLE_PASSWORD"
                ),
            ),
            None => {}
        }
        for warning in findings.finish()?.warnings() {
            tracing::warn!("{warning}");
        }
        Ok(Self { listen: SocketAddr::new(address, port), access })
    }
}

fn address(text: &str) -> Result<IpAddr, String> {
    if text.eq_ignore_ascii_case("localhost") {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    let address = text.trim_matches(['[', ']']).parse();
    address.map_err(|_| format!("expected an IP address without a port, found {text:?}"))
}
