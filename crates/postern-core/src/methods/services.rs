//! Methods that touch no pane: information, timers, storage and the network.

use super::{Call, DONE, Handled};
use crate::caller::Holder;
use crate::context::LANGUAGE;
use crate::{Host, Job, VERSION};
use postern_plugin::API_VERSION;
use postern_plugin::fetch::Fetch;
use postern_plugin::rpc::Error;
use postern_plugin::storage::Operation;
use postern_trust::{Proof, Time};
use serde::Deserialize;
use serde_json::json;

const UI_FEATURES: &str = "flow popover card grid tabs table keyValue stat progress callout select checkbox code \
    gridWidths listTree tabClose monoInput completions tabsAdd listSelected flowReorder flowInsert buttonMenu image graph";

pub(super) fn context(host: &mut Host, proof: &Proof<'_>, _: &Call<'_>) -> Handled {
    host.focused_pane().into_iter().for_each(|pane| host.look_at_for(pane, proof));
    Ok(Some(host.context(proof.held())))
}

pub(super) fn info(host: &mut Host, _: &Proof<'_>, _: &Call<'_>) -> Handled {
    Ok(Some(host.info()))
}

impl Host {
    pub(crate) fn info(&self) -> serde_json::Value {
        json!({
            "version": VERSION, "apiVersion": API_VERSION, "language": LANGUAGE,
            "utcOffsetMinutes": self.settings.utc_offset_minutes, "uiFeatures": UI_FEATURES.split(' ').collect::<Vec<_>>(),
        })
    }
}

pub(super) fn timer(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        ms: f64,
    }
    let Params { ms } = call.params()?;
    if call.to.id.is_none() {
        return DONE;
    }
    call.at_most(8, host)?;
    let (to, set) = (call.to.clone(), host.now);
    let timer = host.after(Time::from_millis(ms.clamp(100.0, 3_600_000.0) as u64), move |host| {
        host.respond_later(&to, Ok(json!({"elapsedMs": (host.now - set).as_millis() as u64})));
    });
    host.end_with_caller(call.to.caller, timer);
    Ok(None)
}

pub(super) fn storage(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    let operation = Operation::parse(call.to.method, call.params)?;
    let Holder::Plugin(id) = call.holder else { return Err(Error::unknown_method()) };
    let data_dir = host.installed(id).map_err(Error::internal)?.installed.data_dir.clone();
    let then = call.job(256, host, |_, result| Ok(result))?;
    host.start(Job::Storage { data_dir, operation, then });
    Ok(None)
}

pub(super) fn fetch(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    let fetch = Fetch::parse(call.params, !call.holder.is_local())?;
    if call.to.id.is_none() {
        return DONE;
    }
    let then = call.job(4, host, |_, result| Ok(result))?;
    host.start(Job::Fetch(Box::new(fetch), then));
    Ok(None)
}

pub(super) fn agents(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    let then = call.job(4, host, |_, result| Ok(result))?;
    host.start(Job::ListAgents(then));
    Ok(None)
}
