//! Following a `postern://` link.

use crate::caller::Holder;
use crate::dialog::Source;
use crate::{Effect, Host, Job, PluginKey, Prompt, Then};
use postern_plugin::link::Link;
use postern_plugin::tree::Tone;
use postern_trust::Caps;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

impl Host {
    /// A link to a plugin that may not run leads to its place on the Plugins page.
    fn read_link(&self, link: &str) -> Result<Link, String> {
        Ok(match Link::parse(link)? {
            Link::Panel { id } | Link::Plugin { id, .. } if self.installed(&id)?.installed.runnable().is_err() => {
                Link::PluginsPage { id: Some(id) }
            }
            link => link,
        })
    }

    pub(crate) fn link_takes_screen(&self, link: &str) -> bool {
        matches!(self.read_link(link), Ok(Link::PluginsPage { .. } | Link::Panel { .. }))
    }

    pub fn open_link(&mut self, link: &str) -> Result<(), String> {
        match self.read_link(link)? {
            Link::PluginsPage { id } => self.effects.push(Effect::ShowPlugins(id)),
            Link::Prompt { query } => return self.prompt_link(query),
            Link::Panel { id } => return self.open_panel(&PluginKey::Installed(id)),
            Link::Plugin { id, path, query } => {
                self.plugins.entry(id.clone()).and_modify(|plugin| plugin.guard.arm(self.now));
                self.audit((id.clone(), "link".into()), "link reached the plugin", Caps::NONE, None, true);
                let caller = self.start_plugin(&id, true)?;
                self.send_event(caller, "url/open", json!({"path": path, "query": query, "url": link}));
            }
        }
        Ok(())
    }

    pub(crate) fn is_link_guarded(&self, holder: &Holder) -> bool {
        matches!(holder, Holder::Plugin(id) if self.plugins.get(id).is_some_and(|plugin| plugin.guard.is_armed(self.now)))
    }

    fn prompt_link(&mut self, mut query: BTreeMap<String, String>) -> Result<(), String> {
        let prompt = Prompt {
            text: query.remove("text").unwrap_or_default(),
            title: query.remove("title"),
            agent: Prompt::agent_named(query.get("agent").map(String::as_str)),
            folder: query.remove("cwd").map(PathBuf::from).filter(|folder| folder.is_absolute()),
            ..Prompt::default()
        };
        let Some(file) = query.remove("file").map(PathBuf::from) else { return self.offer_linked_prompt(prompt) };
        let then = Then::new(move |host, content: Result<String, String>| {
            let offered = content.and_then(|content| {
                let text = if prompt.text.is_empty() { content } else { format!("{}\n\n{content}", prompt.text) };
                host.offer_linked_prompt(Prompt { text, ..prompt })
            });
            offered.err().into_iter().for_each(|problem| host.notify("link", &problem, Tone::Error));
        });
        self.start(Job::ReadLinkedFile(file, then));
        Ok(())
    }

    fn offer_linked_prompt(&mut self, prompt: Prompt) -> Result<(), String> {
        if prompt.text.trim().is_empty() {
            return Err("the link has no text to send".into());
        }
        let sender = "A link, which may come from any web page".into();
        self.offer_prompt(Source::Outside, sender, prompt).map_err(|error| error.message)
    }
}
