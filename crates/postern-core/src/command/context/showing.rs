//! What a plugin shows or hands to the desktop, and what a client is asked to do.

use super::arranging::FocusReach;
use super::{Context, Wanted};
use crate::command::{Outcome, Stop};
use crate::consent::{Deed, Stake};
use crate::ways::token;
use crate::{Attention, Page, Question, Resolved, ScreenRequest, Verdict, desktop, output, panels};
use postern_mux::ViewId;
use postern_plugin::manifest::Contributions;
use postern_plugin::rpc::Error;
use postern_plugin::tree::{Node, Tone};
use postern_trust::{PaneId, Proof, to};
use serde_json::json;
use std::path::PathBuf;
use std::rc::Rc;

type MayShow<'turn> = Proof<'turn, to::Show>;
type MayArrange<'turn> = Proof<'turn, to::Arrange>;

impl Context<'_> {
    /// Returns whether it was shown. One sender is heard at most once in 700 ms, and the user always.
    pub(crate) fn notify(&mut self, _: &Proof<'_, to::Notify>, text: &str, tone: Tone) -> bool {
        let principal = self.principal().clone();
        let source = self.host.plugins.label(&principal);
        let is_heard = principal.is_owner()
            || self.host.agenda.admits(format!("notice {:?} {:?}", principal.who(), principal.own_pane()));
        if is_heard {
            output::give_notice(self.host, &source, principal.own_pane(), text, tone);
        }
        is_heard
    }

    pub(crate) fn set_panel(&mut self, _: &MayShow<'_>, tree: Node) -> Result<(), Stop> {
        let caller = self.plugin_caller()?;
        panels::set_tree(self.host, caller, Rc::new(tree));
        Ok(())
    }

    pub(crate) fn show_own_panel(&mut self, _: &MayShow<'_>) -> Result<(), Stop> {
        let (view, caller) = (self.view(), self.plugin_caller()?);
        panels::show(self.host, view, caller);
        Ok(())
    }

    pub(crate) fn set_badge(&mut self, _: &MayShow<'_>, badge: String) -> Result<(), Stop> {
        let caller = self.plugin_caller()?;
        self.host.plugins.set_badge(caller, badge, &mut self.host.agenda);
        Ok(())
    }

    /// A caller on a socket has a panel and a badge for as long as its connection lasts.
    fn plugin_caller(&mut self) -> Result<crate::CallerId, Error> {
        let caller = self.caller()?;
        if self.host.plugins.panel(caller).is_none() && self.host.is_live(caller) && self.is_on_socket() {
            self.host.plugins.arrive(caller, self.principal().clone());
        }
        Ok(caller)
    }

    /// What is given needs `ui`, or `mcp.tools`, or both.
    pub(crate) fn register(&mut self, _: &Proof<'_, to::Register>, contributions: Contributions) -> Result<(), Stop> {
        if !contributions.commands.is_empty() || contributions.panel.is_some() {
            self.allow::<to::Show>()?;
        }
        if !contributions.tools.is_empty() {
            self.allow::<to::UseTools>()?;
        }
        contributions.validate().map_err(Error::invalid)?;
        let caller = self.caller()?;
        if self.host.plugins.is_any_name_taken(self.principal(), &contributions.tools, &self.host.consent) {
            let problem = "another plugin with this name already offers one of these tools; ask under another name";
            return Err(Error::unavailable(problem).into());
        }
        for earlier in self.host.plugins.earlier_runs(caller, self.principal()) {
            panels::take_down_all(self.host, earlier);
        }
        self.host.plugins.register(caller, contributions, &mut self.host.agenda);
        token::expect_wait(self.host, caller);
        Ok(())
    }

    pub(crate) fn open_url(&mut self, _: &MayShow<'_>, url: String) -> Result<(), Stop> {
        self.open_on_desktop("open a web address", url)
    }

    /// Opening a file could run it, so only its folder is opened.
    pub(crate) fn reveal(&mut self, _: &Proof<'_, to::List>, path: PathBuf) -> Result<(), Stop> {
        let paths = Vec::from_iter(Some(path).filter(|path| path.is_absolute()));
        let folder = match self.resolve(paths)?.pop().flatten() {
            Some(Resolved::Folder(folder)) => folder,
            Some(Resolved::File(file)) => file.parent().unwrap_or(&file).into(),
            None => return Err(Error::invalid("path: expected an absolute path that exists").into()),
        };
        self.open_on_desktop("open a folder in your file manager", folder.to_string_lossy().into_owned())
    }

    pub(crate) fn copy(&mut self, _: &MayShow<'_>, text: &str) -> Result<(), Stop> {
        self.with_leave("copy text to your clipboard", Deed::Copy(text.into()))
    }

    fn open_on_desktop(&mut self, wants: &str, target: String) -> Result<(), Stop> {
        if !self.host.agenda.admits(format!("open {:?}", self.principal().who())) {
            return Err(Error::unavailable("only one address or folder may be opened per 700 ms").into());
        }
        self.with_leave(wants, Deed::Open(target))
    }

    /// Acts at once if the user has just acted on the plugin, and otherwise if they confirm. The call does not wait.
    fn with_leave(&mut self, wants: &str, deed: Deed) -> Result<(), Stop> {
        let principal = self.principal().clone();
        if self.host.plugins.recent_gesture(self.caller()?, self.host.now()).is_some() {
            desktop::decided(self.host, &principal, self.row.name(), deed, Verdict::Confirm);
            return Ok(());
        }
        let (detail, button) = match &deed {
            Deed::Open(target) => (target.clone(), "Open"),
            Deed::Copy(text) => (text.clone(), "Copy"),
        };
        let question =
            Question::Confirm { asker: self.host.plugins.label(&principal), wants: wants.into(), detail, button };
        let stake = Stake::Desktop(self.row.name(), deed);
        Ok(self.host.consent.ask((&principal).into(), principal, question, stake, &mut self.host.agenda)?)
    }

    pub(super) fn request(&mut self, view: ViewId, request: ScreenRequest) -> Result<(), Error> {
        let is_taken = self.host.screens.request(view, request, &mut self.host.agenda);
        if is_taken { Ok(()) } else { Err(Error::unavailable("no client is attached")) }
    }

    /// A page takes the keyboard, so it opens on the terms on which the focus moves.
    pub(crate) fn show_page(&mut self, _: &MayArrange<'_>, view: ViewId, page: Page) -> Result<(), Stop> {
        match page {
            Page::Panel => self.confirm(Wanted("give the keyboard to a plugin's panel", String::new()))?,
            Page::Plugins => self.confirm(Wanted("open the Plugins page, where keys change grants", String::new()))?,
            _ => {}
        }
        self.check_keyboard(view)?;
        Ok(self.request(view, ScreenRequest::Show(page))?)
    }

    /// The rest of what the user is typing in the panel would go to a pane.
    pub(crate) fn close_panel(&mut self, _: &MayArrange<'_>, view: ViewId) -> Result<(), Stop> {
        self.check_keyboard(self.host.mux().active_view().id())?;
        panels::close(self.host, view);
        Ok(())
    }

    pub(crate) fn redraw(&mut self, _: &MayArrange<'_>, view: ViewId) -> Result<(), Stop> {
        Ok(self.request(view, ScreenRequest::Redraw)?)
    }

    /// The rest of the user's line would go to the shell that started the client.
    pub(crate) fn detach(&mut self, _: &MayArrange<'_>, views: &[ViewId]) -> Result<(), Stop> {
        let active = self.host.mux().active_view().id();
        if views.contains(&active) || !self.principal().is_owner() {
            self.check_keyboard(active)?;
        }
        for view in views {
            self.request(*view, ScreenRequest::Detach)?;
        }
        Ok(())
    }

    /// Goes to the oldest request, or else to the next pane that is blocked, or else to the next that has finished.
    pub(crate) fn go_to_attention(&mut self, _: &MayArrange<'_>, view: ViewId) -> Outcome {
        // A question that is held back shows only when the user asks for it.
        if self.principal().is_owner()
            && let Some(dialog) = self.host.consent.release_oldest(&mut self.host.agenda)
        {
            let pane = dialog.pane();
            if self.is_by_hand() {
                self.request(view, ScreenRequest::ExpectDialog)?;
            }
            return pane.map_or(crate::command::DONE, |pane| self.move_focus(pane, FocusReach::View(view)));
        }
        let mux = self.host.mux();
        let here = mux.tab_shown_in(view)?.focus();
        let mut panes: Vec<PaneId> = mux.workspaces().flat_map(|workspace| mux.panes_in(workspace)).collect();
        let position = panes.iter().position(|pane| *pane == here).unwrap_or(0);
        panes.rotate_left(position);
        let next = |wanted| {
            panes[1..]
                .iter()
                .copied()
                .find(|pane| self.host.desk.pane(*pane).map(|pane| pane.attention()) == Some(wanted))
        };
        match next(Attention::NeedsUser).or_else(|| next(Attention::Finished)) {
            Some(pane) => self.move_focus(pane, FocusReach::View(view)),
            None => Ok(json!({"note": "nothing needs you"})),
        }
    }
}
