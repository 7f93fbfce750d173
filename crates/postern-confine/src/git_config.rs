//! Git's config, judged by its keys.
//!
//! Everyday git rewrites the file, as `push -u` does. Many keys name a command, and git gains more. So a short list of
//! keys may change freely, and all other entries must stay as they are, in their order.

/// How many changes a question names.
const SHOWN: usize = 3;

/// `*` stands for any subsection.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "core.repositoryformatversion", "core.filemode", "core.logallrefupdates", "core.symlinks", "core.ignorecase",
    "core.precomposeunicode", "core.autocrlf", "core.eol", "core.sparsecheckout", "core.sparsecheckoutcone",
    "extensions.objectformat", "user.name", "user.email", "init.defaultbranch", "pull.rebase", "pull.ff", "push.default",
    "push.autosetupremote", "fetch.prune", "rebase.autostash", "rebase.autosquash", "rerere.enabled", "gc.auto",
    "merge.conflictstyle", "advice.detachedhead", "branch.*.merge", "branch.*.rebase", "branch.*.description",
    "branch.*.vscode-merge-base", "remote.*.fetch", "remote.*.tagopt", "remote.*.prune", "remote.*.gh-resolved",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// As `git config --list` prints it: in lower case, but for the subsection.
    pub key: String,
    /// A key with none is true.
    pub value: Option<String>,
}

impl Entry {
    /// The key with `*` for its subsection.
    fn pattern(&self) -> String {
        match (self.key.split_once('.'), self.key.rsplit_once('.')) {
            (Some((section, rest)), Some((_, name))) if rest != name => format!("{section}.*.{name}"),
            _ => self.key.clone(),
        }
    }
}

/// `None` for a file that git would refuse, and for the rare forms on which git's releases differ.
pub fn parse(text: &str) -> Option<Vec<Entry>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
    if text.chars().any(|ch| ch.is_ascii_control() && !matches!(ch, '\n' | '\t')) {
        return None;
    }
    let mut entries = Vec::new();
    let mut section = None;
    let mut rest = text.as_str();
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n']);
        match rest.chars().next() {
            None => return Some(entries),
            Some('#' | ';') => rest = rest.split_once('\n').unwrap_or_default().1,
            Some('[') => {
                let (name, after) = header(&rest[1..])?;
                section = Some(name);
                rest = after;
            }
            Some(first) if first.is_ascii_alphabetic() => {
                let (name, after) = word(rest, "-");
                let (value, after) = value(after)?;
                entries.push(Entry { key: format!("{}.{name}", section.as_ref()?), value });
                rest = after;
            }
            Some(_) => return None,
        }
    }
}

/// The letters, digits and `also` that the text starts with, in lower case, and what follows.
fn word<'a>(text: &'a str, also: &str) -> (String, &'a str) {
    let end = text.find(|ch: char| !ch.is_ascii_alphanumeric() && !also.contains(ch)).unwrap_or(text.len());
    (text[..end].to_ascii_lowercase(), &text[end..])
}

fn header(text: &str) -> Option<(String, &str)> {
    let (mut name, after) = word(text, "-.");
    if name.is_empty() {
        return None;
    }
    if let Some(rest) = after.strip_prefix(']') {
        return Some((name, rest));
    }
    let mut chars = after.strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t']).strip_prefix('"')?.chars();
    name.push('.');
    loop {
        match chars.next()? {
            '\n' => return None,
            '"' => return Some((name, chars.as_str().strip_prefix(']')?)),
            '\\' => name.push(chars.next().filter(|escaped| *escaped != '\n')?),
            other => name.push(other),
        }
    }
}

/// What follows a key's name, to the end of its line.
fn value(text: &str) -> Option<(Option<String>, &str)> {
    let text = text.trim_start_matches([' ', '\t']);
    if text.is_empty() || text.starts_with('\n') {
        return Some((None, text));
    }
    let mut chars = text.strip_prefix('=')?.chars();
    let mut value = String::new();
    let mut spaces = String::new();
    let mut is_quoted = false;
    loop {
        match chars.next() {
            None | Some('\n') => return (!is_quoted).then_some((Some(value), chars.as_str())),
            Some('#' | ';') if !is_quoted => {
                return Some((Some(value), chars.as_str().split_once('\n').unwrap_or_default().1));
            }
            Some(' ' | '\t') if !is_quoted && value.is_empty() => {}
            Some(space @ (' ' | '\t')) if !is_quoted => spaces.push(space),
            Some(other) => {
                value.push_str(&std::mem::take(&mut spaces));
                match other {
                    '"' => is_quoted = !is_quoted,
                    '\\' => value.push_str(escaped(chars.next()?)?),
                    _ => value.push(other),
                }
            }
        }
    }
}

fn escaped(ch: char) -> Option<&'static str> {
    Some(match ch {
        '\n' => "",
        'n' => "\n",
        't' => "\t",
        'b' => "\x08",
        '\\' => "\\",
        '"' => "\"",
        _ => return None,
    })
}

/// Whether git would reach this by its own transports, as against a helper program or a folder with hooks in it.
fn is_network_address(url: &str) -> bool {
    let host = match url.split_once("://") {
        Some(("https" | "http" | "ssh" | "git", rest)) => rest,
        Some(_) => return false,
        None => match url.split_once(':') {
            Some((host, path)) if !host.contains('/') && !path.starts_with([':', '-']) => host,
            _ => return false,
        },
    };
    let authority = host.split('/').next().unwrap_or_default();
    let is_plain = |ch: char| ch.is_ascii_alphanumeric() || "@.:-_[]".contains(ch);
    !authority.is_empty() && authority.chars().all(is_plain) && !authority.split('@').any(|part| part.starts_with('-'))
}

/// The entries that are not known to be harmless.
fn risky<'a>(entries: &'a [Entry], is_trusted_folder: &dyn Fn(&str) -> bool) -> Vec<&'a Entry> {
    let keys: std::collections::HashSet<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();
    let is_remote = |name: &str| keys.contains(format!("remote.{name}.url").as_str());
    let is_harmless = |entry: &Entry| match (entry.pattern().as_str(), entry.value.as_deref()) {
        ("core.bare", value) => value == Some("false"),
        ("remote.*.url", Some(url)) => is_network_address(url) || is_trusted_folder(url),
        // A name that is no remote's is taken for a path.
        ("branch.*.remote" | "branch.*.pushremote" | "remote.pushdefault", Some(remote)) => {
            remote == "." || is_remote(remote) || is_network_address(remote) || is_trusted_folder(remote)
        }
        (pattern, _) => HARMLESS.contains(&pattern),
    };
    entries.iter().filter(|entry| !is_harmless(entry)).collect()
}

/// An error says what would change that might run something. `is_trusted_folder` says whether a remote is a path whose
/// hooks the program cannot choose.
pub fn check_change(old: &str, new: &str, is_trusted_folder: &dyn Fn(&str) -> bool) -> Result<(), String> {
    let (Some(old), Some(new)) = (parse(old), parse(new)) else {
        return Err("Postern cannot tell what would change".into());
    };
    let (old, new) = (risky(&old, is_trusted_folder), risky(&new, is_trusted_folder));
    if old == new {
        return Ok(());
    }
    let setting = |entry: &&Entry| format!("set {} to {}", entry.key, entry.value.as_deref().unwrap_or("true"));
    let mut changes: Vec<String> =
        new.iter().filter(|entry| !old.contains(entry)).take(SHOWN + 1).map(setting).collect();
    changes.extend(
        old.iter().filter(|entry| !new.contains(entry)).take(SHOWN + 1).map(|entry| format!("unset {}", entry.key)),
    );
    let shown: Vec<&str> = changes.iter().take(SHOWN).map(|change| postern_trust::cut(change, 120)).collect();
    Err(match changes.len() {
        0 => "It would reorder settings".into(),
        1..=SHOWN => format!("It would {}", shown.join("; ")),
        _ => format!("It would {}; and more", shown.join("; ")),
    })
}
