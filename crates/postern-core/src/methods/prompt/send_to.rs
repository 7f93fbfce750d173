//! Send to…: the user reads a prompt and chooses where it goes.

use super::send::{Route, Sender, Sent};
use super::{NEED, Prompt, short_title};
use crate::dialog::Source;
use crate::workspace::Placement;
use crate::{Destination, Host, Question, Verdict, typing};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::Caps;

/// The dialog shows the whole text, which has to be one that a person can look through.
const DIALOG_LIMIT: usize = 2 << 20;
const DIALOG_LINES: usize = 50_000;

impl Host {
    /// Opens Send to… for a link's text, which no plugin answers for.
    pub(crate) fn offer_linked_prompt(
        &mut self,
        mut prompt: Prompt,
        done: impl FnOnce(&mut Host, Result<(), String>) + Send + 'static,
    ) {
        prompt.text = typing::clean(&prompt.text);
        prompt.title = prompt.title.as_deref().map(short_title);
        if prompt.text.trim().is_empty() {
            return done(self, Err("the link has no text to send".into()));
        }
        self.resolve(Vec::from_iter(prompt.folder.clone()), move |host, mut resolved| {
            prompt.settle_folder(resolved.pop().flatten());
            let label = "A link, which may come from any web page".into();
            let asked = host.ask_to_send(Source::Outside, label, Sender::link(), prompt);
            done(host, asked.map_err(|error| error.message));
        });
    }

    pub(super) fn ask_to_send(
        &mut self,
        source: Source,
        label: String,
        sender: Sender,
        prompt: Prompt,
    ) -> Result<(), Error> {
        if prompt.text.len() > DIALOG_LIMIT || prompt.text.lines().count() > DIALOG_LINES {
            return Err(Error::invalid("text: expected at most 2 MiB and 50,000 lines for Send to…"));
        }
        let question = Question::SendTo { sender: label, prompt: prompt.clone() };
        self.ask(source, None, question, move |host, verdict| host.send_as_chosen(sender, prompt, verdict))?;
        Ok(())
    }

    fn send_as_chosen(&mut self, sender: Sender, mut prompt: Prompt, verdict: Verdict) {
        let allowed = matches!(verdict, Verdict::Send { .. }) && self.still_allowed(sender.holder(), NEED, None);
        self.audit(sender.who(), "Send to…", Caps::NONE, None, allowed);
        let (Verdict::Send { agent, destination, submit }, true) = (verdict, allowed) else { return };
        if agent != prompt.agent {
            prompt.model = None;
            prompt.files_only = false;
        }
        prompt.agent = agent;
        prompt.submit = submit;
        let route = match destination {
            Destination::Pane(pane) => self.pane(pane).map(|_| Route::Existing(pane)),
            Destination::NewTab => Some(Route::New(self.tab_placement())),
            Destination::NewWorkspace => {
                Some(Route::New(Placement::Workspace { name: prompt.title.clone(), size: None }))
            }
            Destination::Workspace(id) => self.route_to_workspace(id, &mut prompt),
        };
        let report = |host: &mut Host, sent: Result<Sent, Error>| {
            if let Err(error) = sent {
                host.notify("Send to…", &format!("not sent: {error}"), Tone::Error);
            }
        };
        match route {
            Some(route) => self.send_prompt(route, prompt, sender, report),
            None => report(self, Err(Error::invalid("the destination has closed"))),
        }
    }
}
