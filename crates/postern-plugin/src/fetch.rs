//! The rules of `net/fetch`.

use crate::rpc::{self, Error};
use postern_trust::{Capability, Permission, Permissions, Scope};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;
use url::{Host, Url};

/// How much of a response's body is kept.
pub const RESPONSE_LIMIT: usize = 4 << 20;
pub const REDIRECT_LIMIT: usize = 3;
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
const RESERVED_HEADERS: [&str; 6] = ["host", "content-length", "transfer-encoding", "connection", "upgrade", "expect"];

#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub url: Url,
    pub method: &'static str,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub timeout: Duration,
    pub proxy: Proxy,
    /// The caller is on another host, and may not reach this computer or its private network.
    pub public_only: bool,
    /// The caller's, which may be for some hosts only.
    permissions: Permissions,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Proxy {
    /// The one that the user's environment names, if any.
    Usual,
    None,
    Given(Url),
}

impl Fetch {
    pub fn parse(params: &Value, permissions: Permissions, public_only: bool) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            url: String,
            method: Option<String>,
            headers: Option<BTreeMap<String, String>>,
            body: Option<String>,
            timeout_ms: Option<f64>,
            proxy: Option<String>,
        }
        let params: Params = rpc::params(params)?;
        let asked = params.method.as_deref().unwrap_or("GET");
        let method = METHODS.into_iter().find(|known| known.eq_ignore_ascii_case(asked));
        let method = method.ok_or_else(|| Error::invalid(format!("method: expected one of {}", METHODS.join(" "))))?;
        let (headers, body) = (params.headers.unwrap_or_default(), params.body.unwrap_or_default());
        if headers.len() > 32 || !headers.iter().all(|(name, value)| is_valid_header(name, value)) {
            return Err(Error::invalid(
                "headers: expected at most 32, in printable ASCII, and none that the connection sets",
            ));
        }
        if body.len() > 1 << 20 || !body.is_empty() && matches!(method, "GET" | "HEAD") {
            return Err(Error::invalid("body: expected at most 1 MiB, and none for GET or HEAD"));
        }
        let proxy = match params.proxy.as_deref() {
            None => Proxy::Usual,
            Some("") => Proxy::None,
            Some(_) if public_only => return Err(Error::invalid("proxy: not allowed from another host")),
            Some(proxy) => Proxy::Given(permitted(checked_url(proxy, false)?, &permissions)?),
        };
        Ok(Self {
            url: permitted(checked_url(&params.url, public_only)?, &permissions)?,
            proxy,
            timeout: Duration::from_millis(params.timeout_ms.unwrap_or(15_000.0).clamp(100.0, 60_000.0) as u64),
            method,
            headers,
            body,
            public_only,
            permissions,
        })
    }

    /// Turns this into the request that follows a redirect. Credentials do not go to another origin.
    pub fn redirect(&mut self, status: u16, location: &str) -> Result<(), Error> {
        let next = self.url.join(location).map_err(|_| Error::invalid("the server redirected to an invalid URL"))?;
        let next = permitted(checked_url(next.as_str(), self.public_only)?, &self.permissions)?;
        if next.origin() != self.url.origin() {
            let secret = ["authorization", "cookie", "proxy-authorization"];
            self.headers.retain(|name, _| !secret.contains(&name.to_ascii_lowercase().as_str()));
        }
        if status == 303 || matches!(status, 301 | 302) && !matches!(self.method, "GET" | "HEAD") {
            (self.method, self.body) = ("GET", String::new());
        }
        self.url = next;
        Ok(())
    }
}

fn is_valid_header(name: &str, value: &str) -> bool {
    (1..=128).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
        && !RESERVED_HEADERS.contains(&name.to_ascii_lowercase().as_str())
        && value.len() <= 4096
        && value.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'))
}

/// An http or https URL of at most 32 KiB with no controls.
pub fn web_url(text: &str) -> Option<Url> {
    let clean = text.len() <= 32 << 10 && !text.contains(char::is_control);
    Url::parse(text).ok().filter(|url| clean && matches!(url.scheme(), "http" | "https"))
}

fn permitted(url: Url, permissions: &Permissions) -> Result<Url, Error> {
    let scope = Scope::Host { name: url.host_str().unwrap_or_default().into(), port: url.port_or_known_default() };
    if permissions.allows(&Permission { capability: Capability::NetRequest, scope }) {
        Ok(url)
    } else {
        Err(Error::forbidden("this call needs the permission net.request for that host"))
    }
}

fn checked_url(text: &str, public_only: bool) -> Result<Url, Error> {
    let url = web_url(text)
        .filter(|_| text.len() <= 2048 && !text.contains(char::is_whitespace))
        .ok_or(Error::invalid("url: expected http or https, at most 2048 bytes, no spaces"))?;
    let reachable = match url.host() {
        Some(Host::Ipv4(address)) => may_reach(address.into(), public_only),
        Some(Host::Ipv6(address)) => may_reach(address.into(), public_only),
        Some(Host::Domain(name)) => name.trim_end_matches('.') != "metadata.google.internal",
        None => false,
    };
    if reachable { Ok(url) } else { Err(Error::invalid("url: that address may not be reached")) }
}

/// Link-local addresses hold cloud credentials and are closed to all. Applies to resolved addresses too.
pub fn may_reach(address: IpAddr, public_only: bool) -> bool {
    let is_link_local = match address.to_canonical() {
        IpAddr::V4(v4) => v4.is_link_local(),
        IpAddr::V6(v6) => v6.is_unicast_link_local(),
    };
    !is_link_local && (!public_only || postern_trust::is_public_address(address))
}
