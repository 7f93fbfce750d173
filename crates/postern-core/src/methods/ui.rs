//! Methods that show something, or hand it to the user's desktop.

use super::{Call, DONE, Handled, done_with};
use crate::{Effect, Host, Job, Question, Resolved, Then, Verdict, fault_point};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use postern_plugin::fetch::web_url;
use postern_plugin::rpc::Error;
use postern_plugin::tree::{self, Tone};
use postern_trust::{Caps, Proof, counted, cut, visible};
use serde::Deserialize;
use serde_json::Value;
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
    fault_point("handler", message.as_bytes());
    let source = host.label(call.holder);
    if host.admits(format!("notice {:?}", call.holder.who())) {
        host.notify(&source, &message, Tone::deserialize(&call.params["kind"]).unwrap_or(Tone::Info));
        host.effects
            .push(Effect::Alert { pane: host.focused_pane(), text: format!("{source}: {}", cut(&message, 300)) });
    }
    done_with(cut(&message, 300), &message)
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
    done_with(cut(&text, 8), &text)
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
    let kept = cut(&text, 100_000);
    with_leave(host, call, ("copy text to your clipboard", "Copy"), kept.into(), move |host, text| {
        if host.admits(format!("copy {source}")) {
            host.notify(
                &source,
                &format!("copied {} to the clipboard", counted(text.chars().count(), "character")),
                Tone::Info,
            );
        }
        host.effects.push(Effect::Copy(BASE64.encode(text).into_bytes()));
    })?;
    done_with(kept, &text)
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
    let missing = Error::invalid("path: expected an absolute path that exists");
    if !path.is_absolute() {
        return Err(missing);
    }
    call.at_most(16, host)?;
    let to = call.to.clone();
    let holder = call.holder.clone();
    host.resolve(vec![path], move |host, mut resolved| {
        let call = Call { to: &to, holder: &holder, params: &Value::Null };
        // Opening a file could run it, so only its folder is opened.
        let folder = match resolved.pop().flatten() {
            _ if host.is_cancelled(&to) => return,
            Some(Resolved::Folder(folder)) => folder,
            Some(Resolved::File(file)) => file.parent().unwrap_or(&file).into(),
            None => return host.respond(&to, Err(missing)),
        };
        let opened = open(host, &call, "open a folder in your file manager", folder.to_string_lossy().into_owned());
        host.respond_later(&to, opened.map(Option::unwrap_or_default));
    });
    Ok(None)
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
    if host.recent_gesture(call.to.caller).is_some() {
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
        } else {
            self.open_link(link, |host, followed| {
                if let Err(problem) = followed {
                    host.notify("link", &problem, Tone::Error);
                }
            });
        }
    }
}
