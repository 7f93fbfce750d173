//! `postern://` and `agentty://` links. They can come from any web page, so nothing in one is trusted.

use std::collections::BTreeMap;

/// The longest link, in bytes.
const LINK_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Plugin { id: String, path: String, query: BTreeMap<String, String> },
    Prompt { query: BTreeMap<String, String> },
    PluginsPage { id: Option<String> },
    Panel { id: String },
}

/// What follows the scheme, if it is one of ours.
pub fn after_scheme(link: &str) -> Option<&str> {
    let (scheme, rest) = link.split_once("://")?;
    ["postern", "agentty"].iter().any(|ours| scheme.eq_ignore_ascii_case(ours)).then_some(rest)
}

impl Link {
    pub fn parse(link: &str) -> Result<Self, &'static str> {
        if link.len() > LINK_LIMIT {
            return Err("the link is longer than 1 MB");
        }
        let rest = after_scheme(link).ok_or("a link starts with postern:// or agentty://")?;
        let rest = rest.split('#').next().unwrap_or_default();
        let (route, query) = rest.split_once('?').unwrap_or((rest, ""));
        let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned();
        let segments: Vec<String> = route.split('/').filter(|segment| !segment.is_empty()).map(decode).collect();
        match (segments.first().map(String::as_str), segments.get(1..).unwrap_or_default()) {
            (Some("plugin"), [id, path @ ..]) => Ok(Self::Plugin { id: id.clone(), path: path.join("/"), query }),
            (Some("prompt"), []) => Ok(Self::Prompt { query }),
            (Some("plugins"), id @ ([] | [_])) => Ok(Self::PluginsPage { id: id.first().cloned() }),
            (Some("open"), [id]) => Ok(Self::Panel { id: id.clone() }),
            _ => Err("unknown link: Postern opens plugin/ID, open/ID, plugins and prompt"),
        }
    }
}
