//! Methods that show something, or hand it to the user's desktop.

use super::{Call, DONE, Handled};
use crate::{Effect, Host, Job, Question, Then, Verdict};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use postern_plugin::fetch::web_url;
use postern_plugin::rpc::Error;
use postern_plugin::tree::{self, Tone};
use postern_trust::{Caps, Proof, counted, cut, visible};
use serde::Deserialize;
use std::path::PathBuf;
use std::rc::Rc;

#[derive(Deserialize)]
struct Text {
    text: String,
}

pub(super) fn notify(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        message: String,
    }
    let Params { message } = call.params()?;
    let source = host.label(call.holder);
    if host.admits(format!("notice {:?}", call.holder.who())) {
        host.notify(&source, &message, Tone::deserialize(&call.params["kind"]).unwrap_or(Tone::Info));
        host.effects
            .push(Effect::Alert { pane: host.focused_pane(), text: format!("{source}: {}", cut(&message, 300)) });
    }
    DONE
}

pub(super) fn set_panel(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    host.set_tree(call.to.caller, Rc::new(tree::parse(&call.params["tree"])?));
    DONE
}

pub(super) fn show_panel(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    host.show_panel(call.to.caller);
    DONE
}

pub(super) fn set_badge(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    let Text { text } = call.params()?;
    host.presence(call.to.caller).into_iter().for_each(|presence| presence.badge = visible(cut(&text, 8)));
    host.changed();
    DONE
}

pub(super) fn open_url(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        url: String,
    }
    let Params { url } = call.params()?;
    let url = web_url(&url)
        .ok_or(Error::invalid("url: expected an http:// or https:// address of at most 32 KiB"))?
        .to_string();
    open(host, call, "open a web address", url)
}

fn open(host: &mut Host, call: &Call<'_>, wants: &'static str, target: String) -> Handled {
    if !host.admits(format!("open {:?}", call.holder.who())) {
        return Err(Error::unavailable("only one address or folder may be opened per 700 ms"));
    }
    with_leave(host, call, (wants, "Open"), target, Host::open_on_desktop)
}

pub(super) fn copy(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    let Text { text } = call.params()?;
    if text.is_empty() {
        return Err(Error::invalid("text: expected something to copy"));
    }
    let source = host.label(call.holder);
    with_leave(host, call, ("copy text to your clipboard", "Copy"), cut(&text, 100_000).into(), move |host, text| {
        if host.admits(format!("copy {source}")) {
            host.notify(
                &source,
                &format!("copied {} to the clipboard", counted(text.chars().count(), "character")),
                Tone::Info,
            );
        }
        host.effects.push(Effect::Copy(BASE64.encode(text).into_bytes()));
    })
}

pub(super) fn reveal_path(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        path: PathBuf,
    }
    let Params { path } = call.params()?;
    if !call.holder.is_local() {
        return Err(Error::unavailable("another host's paths are not this computer's"));
    }
    let found = path.is_absolute().then(|| host.probe.resolve(&path)).flatten();
    let (path, is_folder) = found.ok_or(Error::invalid("path: expected an absolute path that exists"))?;
    // Opening a file could run it, so only its folder is opened.
    let folder = path.parent().filter(|_| !is_folder).unwrap_or(&path).to_string_lossy().into_owned();
    open(host, call, "open a folder in your file manager", folder)
}

/// Acts at once if the user has just acted on the plugin, and otherwise if they confirm. The call does not wait.
fn with_leave(
    host: &mut Host,
    call: &Call<'_>,
    (wants, button): (&'static str, &'static str),
    detail: String,
    act: impl FnOnce(&mut Host, String) + 'static,
) -> Handled {
    let (holder, to) = (call.holder.clone(), call.to.clone());
    let question =
        Question::Confirm { asker: host.label(&holder), wants: wants.into(), detail: detail.clone(), button };
    let decided = move |host: &mut Host, verdict| {
        let allowed = verdict == Verdict::Confirm && host.still_allowed(&holder, to.need, None);
        host.audit(holder.who(), to.method, Caps::NONE, None, allowed);
        if allowed {
            act(host, detail);
        }
    };
    if host.user_just_acted_on(call.to.caller) {
        decided(host, Verdict::Confirm);
    } else {
        host.ask(call.holder.source(), None, question, decided)?;
    }
    DONE
}

impl Host {
    /// `target` is a web address or an absolute path, so it cannot be taken for an option.
    fn open_on_desktop(&mut self, target: String) {
        let then = Then::new(|host, opened: Result<(), String>| {
            opened.err().into_iter().for_each(|problem| host.notify("", &problem, Tone::Error));
        });
        self.start(Job::Open(target, then));
    }

    /// The user clicked a link in a pane. Its text may differ from where it leads, so a web address is confirmed.
    pub fn follow_link(&mut self, link: &str) {
        if let Some(url) = web_url(link).map(String::from) {
            let (asker, wants) = ("The link that you clicked".into(), "open a web address".into());
            let question = Question::Confirm { asker, wants, detail: url.clone(), button: "Open" };
            let decided = move |host: &mut Host, verdict| {
                if verdict == Verdict::Confirm {
                    host.open_on_desktop(url);
                }
            };
            drop(self.ask(crate::dialog::Source::User, None, question, decided));
        } else if let Err(problem) = self.open_link(link) {
            self.notify("link", &problem, Tone::Error);
        }
    }
}
