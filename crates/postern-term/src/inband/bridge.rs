//! `postern bridge`: an ordinary plugin folder, run here and speaking through the terminal.
//!
//! The bridge plays the host's part that needs this computer: starting the plugin, `initialize`, and storage.
//! Everything else passes through, so new methods need nothing here.

use super::channel::{Channel, Event, TMUX_POLL};
use crate::paths::Paths;
use crate::runtime::{self, Running};
use crate::store;
use anyhow::{Context, Result, anyhow, bail};
use postern_core::find_row;
use postern_plugin::lines::Lines;
use postern_plugin::manifest::Manifest;
use postern_plugin::rpc::Message;
use postern_plugin::storage::Operation;
use postern_trust::{Capability, Caps, cut, visible};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

/// How many messages may wait for a plugin that does not read.
const BACKLOG_LIMIT: usize = 4096;
/// After a minute with no wait, as while another tmux pane is active, Postern forgets what was registered.
const ABSENCE: Duration = Duration::from_secs(55);
const GRACE: Duration = Duration::from_millis(1500);

pub fn bridge(paths: &Paths, dir: &Path) -> Result<()> {
    let dir = dir.canonicalize().with_context(|| format!("cannot find {}", dir.display()))?;
    let manifest = store::plugins::read_manifest(&dir)?;
    let data_dir = paths.plugin_data(&manifest.id);
    let prepared = runtime::prepare(&manifest, &dir, &data_dir, None, paths)?;
    let caps = manifest.caps().with(Caps::from_iter([Capability::Notify, Capability::Ui]));
    let mut channel = Channel::open()?;
    channel.hello(&manifest.id, &caps.names().into_iter().map(String::from).collect::<Vec<_>>(), true)?;
    let initialize = introduce(&mut channel, &manifest, &dir, &data_dir)?;
    let report = |failure: Option<String>| failure.into_iter().for_each(|why| eprintln!("{}", visible(&why)));
    let Running { mut input, output, errors, handle } = runtime::start(prepared, report)?;
    let (to_plugin, lines) = mpsc::sync_channel::<Vec<u8>>(BACKLOG_LIMIT);
    std::thread::spawn(move || lines.iter().try_for_each(|line| input.write_all(&line)));
    to_plugin.send(initialize.encode_line())?;
    eprintln!("{} is now a plugin of your Postern. Ctrl-C ends it.", visible(&manifest.name));
    let ended = relay(&mut channel, [output, errors], &to_plugin, (&manifest, &data_dir));
    let _ = (to_plugin.try_send(Message::notification("shutdown", json!({})).encode_line()), channel.bye());
    drop((to_plugin, channel));
    let status = matches!(handle, runtime::Handle::Process(_)).then(|| {
        [false, true].into_iter().find_map(|force| {
            let deadline = Instant::now() + GRACE;
            let waits = std::iter::repeat_with(|| std::thread::sleep(Duration::from_millis(5)))
                .take_while(|()| Instant::now() < deadline);
            waits.filter_map(|()| postern_os::children::reap()).next().or_else(|| {
                handle.end(force);
                None
            })
        })
    });
    handle.end(true);
    match (ended, status.flatten()) {
        (Err(error), _) if error.is::<super::channel::Interrupted>() => Ok(()),
        (Ok(()), Some((_, status))) if !status.success() => bail!("the plugin ended with {status}"),
        (ended, _) => ended,
    }
}

/// Registers what the manifest contributes, and returns the plugin's first message.
fn introduce(channel: &mut Channel, manifest: &Manifest, dir: &Path, data_dir: &Path) -> Result<Message> {
    let mut call = |method, params| channel.call(&Message::request(0, method, params));
    call("plugin/register", json!(manifest.contributes))?;
    let (info, context) = (call("host/info", json!({}))?, call("context/get", json!({}))?);
    Ok(Message::request(0, "initialize", postern_core::initialize_params(manifest, dir, data_dir, &info, context)))
}

fn is_on_default_pane(method: &str, params: &Value) -> bool {
    let takes_pane = find_row(method).is_some_and(|row| row.has_parameter("paneId"))
        && !method.ends_with("/close")
        && method != "prompt/inject";
    takes_pane && params.is_object() && params["paneId"].is_null()
}

/// Runs until the plugin closes its output, the token ends, or a signal comes.
fn relay(
    channel: &mut Channel,
    mut pipes: [std::io::PipeReader; 2],
    to_plugin: &SyncSender<Vec<u8>>,
    (manifest, data_dir): (&Manifest, &Path),
) -> Result<()> {
    let deliver = |line: Vec<u8>| match to_plugin.try_send(line) {
        Err(mpsc::TrySendError::Full(_)) => bail!("the plugin does not read its input"),
        _ => Ok(()),
    };
    let (mut lines, mut open, mut buffer) = (<[Lines; 2]>::default(), 2, vec![0; 64 << 10]);
    let mut waiting = None;
    let mut next_wait = Some(Instant::now());
    let mut last_wait = Instant::now();
    loop {
        if next_wait.take_if(|due| *due <= Instant::now()).is_some() {
            waiting = Some(channel.wait()?);
            if std::mem::replace(&mut last_wait, Instant::now()).elapsed() > ABSENCE {
                let register = Message::notification("plugin/register", json!(manifest.contributes));
                channel.send(&register.encode())?;
            }
        }
        // Errors come first, so that a plugin's last words are shown before its end is seen.
        let index = match channel.next(&[pipes[1].as_fd(), pipes[0].as_fd()][2 - open..], next_wait)? {
            Event::Other(place) => open - 1 - place,
            Event::Nothing => continue,
            Event::Answer((id, answer)) => {
                let (_, json) = answer.map_err(|why| anyhow!("Postern refused: {why}"))?;
                if waiting == Some(id) {
                    let pause = if json.is_empty() && channel.polls() { TMUX_POLL } else { Duration::ZERO };
                    next_wait = Some(Instant::now() + pause);
                }
                if !json.is_empty() {
                    deliver([json, b"\n".to_vec()].concat())?;
                }
                continue;
            }
        };
        let (count, mut whole) = (pipes[index].read(&mut buffer)?, Vec::new());
        lines[index]
            .feed(&buffer[..count], |line| whole.push(line.to_vec()))
            .map_err(|_| anyhow!("the plugin wrote a line of more than 16 MB"))?;
        for line in whole.iter().filter(|line| !line.trim_ascii().is_empty()) {
            match Message::parse(line).filter(|_| index == 0) {
                Some(Message::Call { id, method, params }) if method.starts_with("storage/") => {
                    let outcome = Operation::parse(&method, &params)
                        .and_then(|operation| store::storage::apply(data_dir, operation));
                    id.map_or(Ok(()), |id| deliver(Message::Response { id, outcome }.encode_line()))?;
                }
                // The plugin is written as an installed one, for which no pane means the focused pane.
                Some(Message::Call { id, method, mut params }) if is_on_default_pane(&method, &params) => {
                    params["paneId"] = "active".into();
                    channel.send(&Message::Call { id, method, params }.encode())?;
                }
                Some(_) => drop(channel.send(line)?),
                None => eprintln!("{}", visible(cut(&String::from_utf8_lossy(line), 2000))),
            }
        }
        match (count, index) {
            (0, 0) => return Ok(()),
            (0, _) => open = 1,
            _ => {}
        }
    }
}
