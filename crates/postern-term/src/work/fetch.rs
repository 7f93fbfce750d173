//! `net/fetch`. Redirects are followed here, so that each is checked.

use postern_plugin::fetch::{Fetch, Proxy, REDIRECT_LIMIT, RESPONSE_LIMIT, may_reach};
use postern_plugin::rpc::{Error, Outcome};
use serde_json::{Map, json};
use std::io::Read;
use std::sync::{Arc, LazyLock};
use std::time::Instant;
use ureq::http::{Request, Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Body, config::Config};
use url::Url;

/// Checks the very addresses that are connected to, so a name cannot lead where its address may not.
#[derive(Debug)]
struct GuardedResolver {
    public_only: bool,
}

impl Resolver for GuardedResolver {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        match addresses.iter().all(|address| may_reach(address.ip(), self.public_only)) {
            true => Ok(addresses),
            false => Err(std::io::Error::from(std::io::ErrorKind::PermissionDenied).into()),
        }
    }
}

/// In our own words: the library's may quote the request.
fn failure(error: ureq::Error) -> Error {
    Error::invalid(match error {
        ureq::Error::Timeout(_) => "the request timed out".into(),
        ureq::Error::HostNotFound => "the host was not found".into(),
        ureq::Error::Io(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            "that address may not be reached".into()
        }
        ureq::Error::Io(error) if error.kind() == std::io::ErrorKind::InvalidData => {
            "the TLS connection or the response is not valid".into()
        }
        ureq::Error::Io(error) => format!("the request failed: {}", error.kind()),
        ureq::Error::InvalidProxyUrl => "the proxy's address is not valid".into(),
        ureq::Error::ConnectProxyFailed(_) => "the proxy refused the request".into(),
        _ => "the request failed".to_owned(),
    })
}

/// The authorities that the system trusts.
fn roots() -> RootCerts {
    static ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
        let found = rustls_native_certs::load_native_certs().certs;
        found.iter().map(|certificate| Certificate::from_der(certificate).to_owned()).into()
    });
    ROOTS.clone()
}

/// The proxy that the server's environment names for this URL, by the variables that curl reads.
fn usual_proxy(url: &Url) -> Result<Option<ureq::Proxy>, ureq::Error> {
    let names = [format!("{}_proxy", url.scheme()), "all_proxy".into()];
    let mut values = names.iter().flat_map(|name| [name.clone(), name.to_uppercase()]).flat_map(std::env::var);
    let Some(address) = values.find(|value| !value.is_empty()) else { return Ok(None) };
    let uri: Uri = url.as_str().parse().map_err(ureq::http::Error::from)?;
    let is_exempt = ureq::Proxy::try_from_env().is_some_and(|any| any.is_no_proxy(&uri));
    if is_exempt { Ok(None) } else { ureq::Proxy::new(&address).map(Some) }
}

/// A proxy looks the host up by itself, so the guard looks first. Behind some, only the proxy can.
fn check_host_behind_proxy(fetch: &Fetch) -> Result<(), ureq::Error> {
    match fetch.url.socket_addrs(|| None) {
        Ok(addresses) if addresses.iter().all(|address| may_reach(address.ip(), fetch.public_only)) => Ok(()),
        Err(_) if !fetch.public_only => Ok(()),
        Ok(_) => Err(std::io::Error::from(std::io::ErrorKind::PermissionDenied).into()),
        Err(_) => Err(ureq::Error::HostNotFound),
    }
}

fn send(fetch: &Fetch, started: Instant) -> Result<Response<Body>, ureq::Error> {
    let proxy = match &fetch.proxy {
        Proxy::Usual => usual_proxy(&fetch.url)?,
        Proxy::None => None,
        Proxy::Given(proxy) => Some(ureq::Proxy::new(proxy.as_str())?),
    };
    if proxy.is_some() {
        check_host_behind_proxy(fetch)?;
    }
    // What is then connected to is the user's own proxy, which may well be on a private network.
    let resolver = GuardedResolver { public_only: fetch.public_only && proxy.is_none() };
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far smaller and quicker to build")]
    let tls = TlsConfig::builder()
        .root_certs(roots())
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(proxy)
        .timeout_global(Some(fetch.timeout.saturating_sub(started.elapsed())))
        .user_agent(concat!("postern/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls)
        .build();
    let agent = Agent::with_parts(config, DefaultConnector::new(), resolver);
    let request = fetch.headers.iter().fold(Request::builder(), |request, (name, value)| request.header(name, value));
    let request = request.method(fetch.method).uri(fetch.url.as_str());
    if fetch.body.is_empty() && !matches!(fetch.method, "POST" | "PUT" | "PATCH") {
        agent.run(request.body(())?)
    } else {
        agent.run(request.body(fetch.body.as_bytes())?)
    }
}

pub(super) fn fetch(mut fetch: Fetch) -> Outcome {
    let started = Instant::now();
    for _ in 0..=REDIRECT_LIMIT {
        let (head, body) = send(&fetch, started).map_err(failure)?.into_parts();
        let location = head.headers.get("location").and_then(|location| str::from_utf8(location.as_bytes()).ok());
        if let (301..=303 | 307 | 308, Some(location)) = (head.status.as_u16(), location) {
            fetch.redirect(head.status.as_u16(), location)?;
            continue;
        }
        let mut bytes = Vec::new();
        body.into_reader()
            .take(RESPONSE_LIMIT as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| failure(error.into()))?;
        let truncated = bytes.len() > RESPONSE_LIMIT;
        bytes.truncate(RESPONSE_LIMIT);
        let binary = str::from_utf8(&bytes).is_err_and(|error| !truncated || error.error_len().is_some());
        let joined = |name| {
            head.headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let headers: Map<_, _> = head.headers.keys().map(|name| (name.to_string(), joined(name).into())).collect();
        return Ok(json!({
            "status": head.status.as_u16(), "statusText": head.status.canonical_reason().unwrap_or_default(),
            "url": fetch.url.as_str(), "headers": headers, "body": String::from_utf8_lossy(&bytes),
            "truncated": truncated, "binary": binary, "bytes": bytes.len(),
            "durationMs": started.elapsed().as_millis() as u64,
        }));
    }
    Err(Error::invalid("more than 3 redirects"))
}
