//! Who may see the console, and who may change things through it.

use std::net::{IpAddr, SocketAddr};

use axum::{
    extract::ConnectInfo,
    http::{Method, header, request::Parts, uri::Authority},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use crate::failure::{Failure, Kind};

const SET_A_PASSWORD: &str = "set elasticjob.console.password";

/// Who may use a [`Console`](crate::Console). By default: anyone on this machine, and no one else.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Access {
    callers: Callers,
    hosts: Vec<String>,
    pub(super) is_read_only: bool,
}

#[derive(Clone, Debug, Default)]
enum Callers {
    #[default]
    ThisMachine,
    /// In the encoding of HTTP's basic authentication.
    WithCredential(SecretString),
    CheckedByApplication,
}

impl Access {
    /// Admits callers from anywhere who give this name and password, and no others. An empty
    /// password is none, and changes nothing.
    pub fn credential(mut self, username: &str, password: &str) -> Self {
        if !password.is_empty() {
            let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
            self.callers = Callers::WithCredential(encoded.into());
        }
        self
    }

    /// Admits every caller, for a router that sits behind the application's own login.
    pub fn checked_by_application(self) -> Self {
        Self { callers: Callers::CheckedByApplication, ..self }
    }

    /// Answers to this host name too.
    pub fn host(mut self, name: &str) -> Self {
        self.hosts.push(name.to_owned());
        self
    }

    /// Refuses every change.
    pub fn read_only(self, is_read_only: bool) -> Self {
        Self { is_read_only, ..self }
    }

    pub(super) fn check(&self, request: &Parts) -> Result<(), Failure> {
        let host = self.check_host(request)?;
        check_site(request, &host)?;
        self.check_caller(request)?;
        if is_reading(request) { Ok(()) } else { self.check_may_change() }
    }

    pub(super) fn check_may_change(&self) -> Result<(), Failure> {
        match self.is_read_only {
            true => Err(Kind::Forbidden.because("this console is read-only")),
            false => Ok(()),
        }
    }

    /// A page that points its own name at this address would otherwise count as the same site.
    fn check_host(&self, request: &Parts) -> Result<Authority, Failure> {
        let named = text(request, header::HOST.as_str()).and_then(|host| host.parse().ok());
        let authority: Option<Authority> = request.uri.authority().cloned().or(named);
        let is_ours = |authority: &Authority| {
            let name = authority.host();
            let names = self.hosts.iter().map(String::as_str);
            names.chain(["localhost"]).any(|ours| ours.eq_ignore_ascii_case(name))
                || name.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| {
                    address.is_loopback() || !matches!(self.callers, Callers::ThisMachine)
                })
        };
        authority.filter(is_ours).ok_or_else(|| {
            Kind::Forbidden.because(
                "the console does not answer to this host name: add it to elasticjob.console.hosts",
            )
        })
    }

    fn check_caller(&self, request: &Parts) -> Result<(), Failure> {
        match &self.callers {
            Callers::CheckedByApplication => Ok(()),
            Callers::ThisMachine => check_local(request),
            Callers::WithCredential(expected) => {
                let given = text(request, header::AUTHORIZATION.as_str()).unwrap_or_default();
                let (scheme, given) = given.split_once(' ').unwrap_or_default();
                let matches = given.trim().as_bytes().ct_eq(expected.expose_secret().as_bytes());
                match scheme.eq_ignore_ascii_case("basic") && bool::from(matches) {
                    true => Ok(()),
                    false => Err(Kind::Unauthorized.because("give the username and the password")),
                }
            }
        }
    }
}

fn check_local(request: &Parts) -> Result<(), Failure> {
    let Some(ConnectInfo(peer)) = request.extensions.get::<ConnectInfo<SocketAddr>>() else {
        return Err(Kind::Forbidden.because(format_args!(
            "the console cannot tell who is calling: serve the router with \
             `into_make_service_with_connect_info::<SocketAddr>()`, or {SET_A_PASSWORD}"
        )));
    };
    // A proxy on this machine makes every caller look local.
    let forwarding = ["forwarded", "x-forwarded-for", "x-real-ip", "via"];
    let is_forwarded = forwarding.iter().any(|name| request.headers.contains_key(*name));
    match peer.ip().to_canonical().is_loopback() && !is_forwarded {
        true => Ok(()),
        false => Err(Kind::Forbidden.because(format_args!(
            "the console serves only its own machine: to reach it from elsewhere or through a \
             proxy, {SET_A_PASSWORD}"
        ))),
    }
}

/// Browsers say where a request comes from, and other clients carry no one else's credentials.
fn check_site(request: &Parts, host: &Authority) -> Result<(), Failure> {
    let is_link = is_reading(request) && text(request, "sec-fetch-dest") == Some("document");
    let is_allowed = match (text(request, "sec-fetch-site"), text(request, "origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none") || is_link,
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, authority)| host == authority)
        }
        (None, None) => true,
    };
    match is_allowed {
        true => Ok(()),
        false => Err(Kind::Forbidden.because("requests from other sites are refused")),
    }
}

fn is_reading(request: &Parts) -> bool {
    matches!(request.method, Method::GET | Method::HEAD)
}

/// A header that is not text is present, and equal to nothing.
fn text<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
