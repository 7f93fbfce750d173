//! `link/open`: following a `postern://` link.

use crate::command::{Command, Context, DONE, Outcome, Stop, Wanted};
use crate::prompts::short_title;
use crate::{PluginKey, Prompt, typing};
use postern_plugin::link::Link;
use postern_plugin::rpc::Error;
use postern_trust::{Proof, cut, to};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Follow a `postern://` or `agentty://` link
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenLink {
    link: String,
}

impl Command for OpenLink {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let link = read(&self.link, context);
        let wanted = Wanted("open a link", cut(&self.link, 2000).into());
        let takes_screen = matches!(link, Ok(Link::PluginsPage { .. } | Link::Panel { .. }));
        let owner = if takes_screen { context.administer(wanted)? } else { context.may_hand_over_link(wanted)? };
        let followed =
            link.map_err(|problem| Error::invalid(problem).into()).and_then(|link| self.follow(link, context, &owner));
        if let Err(Stop::Failed(error)) = &followed
            && !context.is_by_hand()
        {
            context.tell_of_bad_link(&error.message);
        }
        followed.and(DONE)
    }
}

/// A link to a plugin that may not run leads to its place on the Plugins page.
fn read(link: &str, context: &Context<'_>) -> Result<Link, String> {
    let link = Link::parse(link)?;
    let (Link::Panel { id } | Link::Plugin { id, .. }) = &link else { return Ok(link) };
    match context.may_run(id) {
        Some(true) => Ok(link),
        Some(false) => Ok(Link::PluginsPage { id: Some(id.clone()) }),
        None => Err(format!("no plugin {id:?} is installed; see `postern plugin list`")),
    }
}

impl OpenLink {
    fn follow(&self, link: Link, context: &mut Context<'_>, owner: &Proof<'_, to::Administer>) -> Result<(), Stop> {
        match link {
            Link::Prompt { query } => offer_prompt(query, context, owner),
            Link::Plugin { id, path, query } => {
                context.give_link_to_plugin(owner, &id, json!({"path": path, "query": query, "url": self.link}))
            }
            Link::PluginsPage { id } => context.show_plugins_page(owner, id),
            Link::Panel { id } => context.open_panel(owner, &PluginKey::Installed(id)),
        }
    }
}

fn offer_prompt(
    mut query: BTreeMap<String, String>,
    context: &mut Context<'_>,
    owner: &Proof<'_, to::Administer>,
) -> Result<(), Stop> {
    let mut text = query.remove("text").unwrap_or_default();
    if let Some(file) = query.remove("file") {
        let content = context.read_linked_file(owner, file.into())?;
        text = if text.is_empty() { content } else { format!("{text}\n\n{content}") };
    }
    let prompt = Prompt {
        text: typing::clean(&text),
        title: query.get("title").map(|title| short_title(title)),
        agent: Prompt::agent_named(query.get("agent").map(String::as_str)),
        folder: query.remove("cwd").map(PathBuf::from).filter(|folder| folder.is_absolute()),
        ..Prompt::default()
    };
    if prompt.text.trim().is_empty() {
        return Err(Error::invalid("the link has no text to send").into());
    }
    context.offer_linked_prompt(owner, prompt)
}
