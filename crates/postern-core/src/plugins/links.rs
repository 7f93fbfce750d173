//! Following a `postern://` link.

use crate::caller::Holder;
use crate::{Effect, Host, Job, PluginKey, Prompt, Then};
use postern_plugin::link::Link;
use postern_trust::{Caps, Time};
use serde_json::{Value, json};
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

    /// `done` learns whether the link was followed.
    pub fn open_link(&mut self, link: &str, done: impl FnOnce(&mut Host, Result<(), String>) + Send + 'static) {
        let followed = match self.read_link(link) {
            Ok(Link::Prompt { query }) => return self.prompt_link(query, done),
            Ok(Link::Plugin { id, path, query }) => {
                return self.plugin_link(id, json!({"path": path, "query": query, "url": link}), done);
            }
            Ok(Link::PluginsPage { id }) => {
                self.effects.push(Effect::ShowPlugins(id));
                Ok(())
            }
            Ok(Link::Panel { id }) => self.open_panel(&PluginKey::Installed(id)),
            Err(problem) => Err(problem),
        };
        done(self, followed);
    }

    /// The guard is on disk before the plugin hears of the link, so that no restart of the server can lift it.
    fn plugin_link(
        &mut self,
        id: String,
        event: Value,
        done: impl FnOnce(&mut Host, Result<(), String>) + Send + 'static,
    ) {
        let plugin = id.clone();
        let then = Then::new(move |host, noted: Result<(), String>| {
            let delivered = noted.and_then(|()| {
                host.arm_link_guard(&id, Time::ZERO);
                host.audit((id.clone(), "link".into()), "link reached the plugin", Caps::NONE, None, true);
                let caller = host.start_plugin(&id, true)?;
                host.send_event(caller, "url/open", event);
                Ok(())
            });
            done(host, delivered);
        });
        self.start(Job::NoteLink(plugin, then));
    }

    /// For a link that reached the plugin `age` ago, perhaps under an earlier server.
    pub fn arm_link_guard(&mut self, plugin: &str, age: Time) {
        self.link_guards.entry(plugin.into()).or_default().arm(self.now, age);
    }

    pub(crate) fn is_link_guarded(&self, holder: &Holder) -> bool {
        let Holder::Plugin(id) = holder else { return false };
        self.link_guards.get(id).is_some_and(|guard| guard.is_armed(self.now))
    }

    fn prompt_link(
        &mut self,
        mut query: BTreeMap<String, String>,
        done: impl FnOnce(&mut Host, Result<(), String>) + Send + 'static,
    ) {
        let prompt = Prompt {
            text: query.remove("text").unwrap_or_default(),
            title: query.remove("title"),
            agent: Prompt::agent_named(query.get("agent").map(String::as_str)),
            folder: query.remove("cwd").map(PathBuf::from).filter(|folder| folder.is_absolute()),
            ..Prompt::default()
        };
        let Some(file) = query.remove("file").map(PathBuf::from) else { return self.offer_linked_prompt(prompt, done) };
        let then = Then::new(move |host, content: Result<String, String>| match content {
            Ok(content) => {
                let text = if prompt.text.is_empty() { content } else { format!("{}\n\n{content}", prompt.text) };
                host.offer_linked_prompt(Prompt { text, ..prompt }, done);
            }
            Err(problem) => done(host, Err(problem)),
        });
        self.start(Job::ReadLinkedFile(file, then));
    }
}
