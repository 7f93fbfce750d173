//! Running the commands that keys, clicks and the palette name, and doing what those ask of this client.

use crate::overlay::{Overlay, Prompt};
use crate::{Request, Ui};
use postern_core::{Action, Asks, Host, Invocation, Page, ScreenRequest, actions};
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, TypingSpell};
use postern_vt::input::Input;

/// An action, with the pane and workspace that were in focus when it was chosen.
#[derive(Clone)]
pub(crate) struct Chosen {
    action: &'static Action,
    pane: PaneId,
    workspace: String,
}

impl Chosen {
    /// `answer` is what the user gave, if the action asks for anything.
    pub fn run(&self, ui: &mut Ui, host: &mut Host, answer: &str) {
        let fill = |word: &str| match word {
            "{pane}" => self.pane.0.to_string(),
            "{workspace}" => self.workspace.clone(),
            "{answer}" => answer.into(),
            word => word.into(),
        };
        let words: Vec<String> = self.action.line.split(' ').map(fill).collect();
        match Invocation::parse(&words) {
            Ok(invocation) => ui.invoke(host, invocation),
            Err(problem) => host.tell(ui.view, &problem, Tone::Warning),
        }
    }
}

impl Ui {
    pub(crate) fn act_by_name(&mut self, host: &mut Host, name: &str) {
        if let Some(action) = actions().find(|action| action.name == name) {
            self.act(host, action);
        }
    }

    pub(crate) fn act(&mut self, host: &mut Host, action: &'static Action) {
        self.stale = true;
        let (Some(tab), Some(workspace)) = (self.tab(host), self.workspace(host)) else { return };
        let chosen = Chosen { action, pane: tab.focus(), workspace: workspace.name().into() };
        let name = |label, initial: &str| {
            let chosen = chosen.clone();
            Overlay::Prompt(Prompt::line(label, initial, move |ui, host, text| chosen.run(ui, host, &text)))
        };
        let close = |what: String| {
            let chosen = chosen.clone();
            Overlay::Prompt(Prompt::yes_or_no(format!("Close {what}?"), move |ui, host| chosen.run(ui, host, "")))
        };
        let overlay = match action.asks {
            Asks::Nothing => return chosen.run(self, host, ""),
            Asks::TabName => name("Tab name", host.desk().tab_name(tab)),
            Asks::WorkspaceName => name("Workspace name", workspace.name()),
            Asks::NewWorkspaceName => name("New workspace", ""),
            Asks::ToClosePane => close(format!("pane {}", tab.focus().0)),
            Asks::ToCloseTab => close(format!("tab {}", host.desk().tab_name(tab))),
            Asks::ToCloseWorkspace => close(format!("workspace {}", workspace.name())),
            Asks::OtherPane => self.join_picker(host, chosen),
            Asks::OtherWorkspace => self.send_tab_picker(host, chosen),
        };
        self.overlays.push(overlay);
    }

    /// Runs a command as the user. What it asks of this client is done at once, for keys typed ahead.
    pub(crate) fn invoke(&mut self, host: &mut Host, invocation: Invocation) {
        self.stale = true;
        // What we said about the last command is no longer news.
        if host.screens().notice(self.view).is_some_and(|notice| notice.source.is_empty() && notice.tone != Tone::Error)
        {
            host.dismiss_notice(self.view);
        }
        let is_on_panes = ["pane/", "tab/", "workspace/", "client/attention"]
            .iter()
            .any(|start| invocation.method().starts_with(start));
        self.panel.focused &= !is_on_panes;
        host.invoke(self.view, invocation);
        self.carry_out_requests(host);
    }

    pub(crate) fn carry_out_requests(&mut self, host: &mut Host) {
        for request in host.take_requests(self.view) {
            self.stale = true;
            match request {
                ScreenRequest::Show(page) => self.show(host, page),
                ScreenRequest::ShowPlugin(id) => self.follow_link_to_page(host, id),
                ScreenRequest::ExpectDialog => self.typing = TypingSpell::default(),
                ScreenRequest::Print { title, text } => self.overlays.push(self.printout(&title, text.lines())),
                ScreenRequest::Paste(text) => self.offer_below_bindings(host, &Input::Paste(text.replace('\n', "\r"))),
                ScreenRequest::SendPrefix => self.offer_below_bindings(host, &Input::Key(self.config.prefix.into())),
                ScreenRequest::Redraw => self.repaint(self.painter.features()),
                ScreenRequest::Detach => self.requests.push(Request::Detach),
            }
        }
    }

    fn show(&mut self, host: &mut Host, page: Page) {
        let overlay = match page {
            Page::Palette => self.palette(host),
            Page::Help => self.help(),
            Page::Notices => self.notices(host),
            Page::Panes => self.pane_picker(host),
            Page::Workspaces => self.workspace_picker(host),
            Page::Numbers => Overlay::PaneNumbers,
            Page::Plugins => return self.show_plugins(None),
            Page::Scroll | Page::PageUp | Page::Search => return self.start_copy_mode(host, page),
            Page::Panel if self.open_panel(host).is_some() => return self.panel.focused = !self.panel.focused,
            Page::Panel => {
                let news = format!("no panel is open; open one with {}", self.config.key_for("palette"));
                return host.tell(self.view, &news, Tone::Info);
            }
        };
        // A script that asks over and over gets one, not a pile.
        self.overlays = vec![overlay];
    }
}
