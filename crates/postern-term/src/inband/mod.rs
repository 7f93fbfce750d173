//! The client side of the in-band protocol. It needs only a terminal, so it works on a host with no server.

mod bridge;
mod channel;

pub use bridge::bridge;
pub use channel::Channel;

use anyhow::{Context, Result, bail, ensure};
use postern_core::METHODS;
use postern_plugin::rpc::Message;
use postern_trust::{Caps, is_valid_name};
use serde_json::Value;

fn check(name: &str, capabilities: &[String]) -> Result<()> {
    ensure!(is_valid_name(name), "a name is 1 to 64 of a-z, 0-9, - and _");
    Caps::try_from(capabilities.to_vec()).map(drop).map_err(anyhow::Error::msg)
}

pub fn ask(name: &str, capabilities: &[String]) -> Result<()> {
    check(name, capabilities)?;
    let granted = Channel::open()?.hello(name, capabilities, false)?;
    say!("granted: {}", granted.replace('+', " "));
    Ok(())
}

/// Asks for the least that the call needs. The grant stays with the tab, so the next call shows no popup.
pub fn call(name: &str, method: &str, params: Option<&str>, mut capabilities: Vec<String>) -> Result<()> {
    let params: Value = serde_json::from_str(params.unwrap_or("{}")).context("the parameters are not JSON")?;
    match METHODS.iter().find(|known| known.name == method) {
        Some(known) => {
            capabilities.extend(known.need(&params).least(params["paneId"].is_null()).map(|least| least.name().into()))
        }
        None if capabilities.is_empty() => {
            let known: Vec<&str> = METHODS.iter().map(|known| known.name).collect();
            bail!(
                "{method:?} is not a method of this version; name what it needs with --cap, or use one of {}",
                known.join(", ")
            );
        }
        None => {}
    }
    check(name, &capabilities)?;
    let mut channel = Channel::open()?;
    channel.hello(name, &capabilities, true)?;
    let result = channel.call(&Message::request(1, method, params));
    drop(channel);
    Some(result?).filter(|result| !result.is_null()).iter().for_each(crate::cli::print_json);
    Ok(())
}
