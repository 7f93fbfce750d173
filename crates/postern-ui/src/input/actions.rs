//! Carrying out the actions that keys, clicks and the palette name.

use crate::config::{ACTIONS, Action};
use crate::overlay::{Overlay, Prompt};
use crate::{Request, Ui};
use postern_core::{Command, Host};
use postern_plugin::tree::Tone;
use postern_trust::Typing;

impl Ui {
    pub(crate) fn act_by_name(&mut self, host: &mut Host, name: &str) {
        ACTIONS.iter().filter(|row| row.name == name).for_each(|row| self.act(host, row.action.clone()));
    }

    pub(crate) fn act(&mut self, host: &mut Host, action: Action) {
        self.stale = true;
        // What we said about the last action is no longer news.
        if host.notice().is_some_and(|notice| notice.source.is_empty() && notice.tone != Tone::Error) {
            host.dismiss_notice();
        }
        let Some(workspace) = self.workspace.and_then(|id| host.workspace(id)) else { return };
        let (tab, pane) = (workspace.tab(), workspace.tab().focus());
        let name = |label, initial: &str, command: fn(String) -> Command| {
            Overlay::Prompt(Prompt::line(label, initial, move |_, host, text| host.run(command(text))))
        };
        let close = |what: String, command| {
            Overlay::Prompt(Prompt::yes_or_no(format!("Close {what}?"), move |_, host| host.run(command)))
        };
        let overlay = match action {
            Action::RenameTab => name("Tab name", host.tab_name(tab), Command::RenameTab),
            Action::RenameWorkspace => name("Workspace name", &workspace.name, Command::RenameWorkspace),
            Action::NewWorkspace => name("New workspace", "", |name| Command::NewWorkspace(Some(name))),
            Action::ClosePane => close(format!("pane {}", pane.0), Command::ClosePane(pane)),
            Action::CloseTab => close(format!("tab {}", host.tab_name(tab)), Command::CloseTab(pane)),
            Action::CloseWorkspace => close(format!("workspace {}", workspace.name), Command::CloseWorkspace(pane)),
            Action::ChoosePane => self.pane_picker(host),
            Action::ChooseWorkspace => self.workspace_picker(host),
            Action::JoinPane => self.join_picker(host),
            Action::SendTab => self.send_tab_picker(host),
            Action::Palette => self.palette(host),
            Action::Help => self.help(),
            Action::Notices => self.notices(host),
            Action::NumberPanes => Overlay::PaneNumbers,
            Action::Plugins => return self.show_plugins(None),
            Action::Run(command) => {
                self.panel.focused = false;
                return host.run(command);
            }
            Action::Scroll | Action::PageUp | Action::Search => return self.start_copy_mode(host, pane, &action),
            Action::Paste => return self.paste(host, &self.last_copy.replace('\n', "\r")),
            Action::SendPrefix => return self.unbound_key(host, &self.config.prefix.into()),
            Action::Attention => return self.go_to_attention(host),
            Action::FocusPanel if host.panel().is_none() => {
                return host.notify(
                    "",
                    &format!("no panel is open; open one with {}", self.config.key_for("palette")),
                    Tone::Info,
                );
            }
            Action::FocusPanel => return self.panel.focused = !self.panel.focused,
            Action::ClosePanel => return host.close_panel(),
            Action::Redraw => return self.repaint(self.painter.features()),
            Action::Detach => return self.requests.push(Request::Detach),
        };
        self.overlays.push(overlay);
    }

    fn go_to_attention(&mut self, host: &mut Host) {
        // The user has asked for the dialog, so it need not wait for their typing to stop.
        self.typing = Typing::default();
        self.panel.focused = false;
        if !host.go_to_attention() {
            host.notify("", "nothing needs you", Tone::Info);
        }
    }
}
