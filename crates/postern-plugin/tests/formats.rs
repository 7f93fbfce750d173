use postern_plugin::MESSAGE_LIMIT;
use postern_plugin::fetch::{Fetch, may_reach};
use postern_plugin::inband::{self, Assembly, Failure, Request};
use postern_plugin::lines::{LineTooLong, Lines};
use postern_plugin::link::Link;
use postern_plugin::manifest::Manifest;
use postern_plugin::rpc::Message;
use postern_plugin::storage::Operation;
use postern_plugin::tree::{self, Node};
use proptest::prelude::*;
use serde_json::{Map, Value, json};

fn manifest(changes: Value) -> Result<Manifest, String> {
    let mut manifest = json!({"id": "demo", "name": "Demo", "version": "1", "main": "main.mjs", "unknown": [1]});
    manifest.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Manifest::parse(&format!("\u{feff}{manifest:#}").replace('\n', "\r\n"))
}

#[test]
fn a_manifest_error_names_its_field() {
    assert!(manifest(json!({})).is_ok());
    let tool = json!({"name": "t", "description": "d"});
    for (changes, field) in [
        (json!({"id": "-x"}), "id"),
        (json!({"name": " "}), "name"),
        (json!({"version": 1}), "version"),
        (json!({"main": "a/../../x"}), "main"),
        (json!({"runtime": "ruby"}), "runtime"),
        (json!({"runtime": "wasm"}), "main"),
        (json!({"apiVersion": 7}), "apiVersion"),
        (json!({"permissions": ["session.read", "root"]}), "permissions[1]"),
        (json!({"permissions": ["shell.type"]}), "permissions[0]"),
        (json!({"homepage": "http://x"}), "homepage"),
        (json!({"links": [{"label": "x", "url": "https://a b"}]}), "links[0].url"),
        (json!({"agents": ["codex", "codex"]}), "agents"),
        (
            json!({"contributes": {"commands": [{"id": "a", "title": "A"}, {"id": "a", "title": "B"}]}}),
            "contributes.commands[1].id",
        ),
        (json!({"contributes": {"panel": {"title": "x", "mode": "huge"}}}), "contributes.panel.mode"),
        (json!({"apiVersion": 5, "contributes": {"tools": [tool]}}), "contributes.tools"),
        (json!({"permissions": ["mcp.tools"], "contributes": {"tools": [tool]}}), "apiVersion"),
        (json!({"permissions": ["browser.control"]}), "browser.sites"),
        (json!({"sandbox": {"read": ["notes"]}}), "sandbox.read"),
    ] {
        let error = manifest(changes).unwrap_err();
        assert!(error.starts_with(&format!("{field}: ")), "{field}: {error}");
    }
}

#[test]
fn a_tree_has_2000_elements_12_levels_and_20000_characters() {
    let column = |count| json!({"type": "column", "children": vec![json!({"type": "divider"}); count]});
    assert!(tree::parse(&column(1999)).is_ok() && tree::parse(&column(2000)).is_err());
    let rows = |count| json!({"type": "table", "id": "t", "columns": [{"label": "a"}], "rows": vec![json!({"id": "r", "cells": ["a", "b"]}); count]});
    assert!(tree::parse(&rows(999)).is_ok() && tree::parse(&rows(1000)).is_err());
    let nested =
        |depth| (0..depth).fold(json!({"type": "divider"}), |child, _| json!({"type": "row", "children": [child]}));
    assert!(tree::parse(&nested(12)).is_ok() && tree::parse(&nested(13)).is_err());
    let text = |count| match tree::parse(&json!({"type": "text", "text": "é".repeat(count)})) {
        Ok(Node::Text { text, .. }) => text,
        other => panic!("{other:?}"),
    };
    assert_eq!((text(20_000), text(20_001)), ("é".repeat(20_000), "é".repeat(20_000) + "…"));
}

#[test]
fn a_wrong_node_rejects_the_tree_without_quoting_it() {
    for (node, message) in [
        (json!({"type": "MARK"}), "tree.type: expected a known type of node"),
        (json!({"type": "button", "id": 1, "label": "x"}), "button.id: expected a string"),
        (json!({"type": "badge", "text": "x", "tone": "MARK"}), "badge.tone: expected one of its known values"),
        (json!({"type": "column", "children": [null]}), "children[0]: expected an object"),
    ] {
        assert_eq!(tree::parse(&node).unwrap_err().message, message);
    }
}

#[test]
fn a_line_is_at_most_16_mib() {
    let longest = |len: usize| {
        let (mut lines, mut longest) = (Lines::default(), 0);
        let stream = [&vec![b'x'; len][..], b"\n"].concat();
        stream.chunks(65_536).try_for_each(|piece| lines.feed(piece, |line| longest = line.len())).map(|()| longest)
    };
    assert_eq!((longest(MESSAGE_LIMIT), longest(MESSAGE_LIMIT + 1)), (Ok(MESSAGE_LIMIT), Err(LineTooLong)));
}

#[test]
fn messages_are_classified_and_bounded() {
    let parse = |text: &str| Message::parse(text.as_bytes());
    assert_eq!(parse(r#"{"method":"m","id":null}"#), Some(Message::notification("m", json!({}))));
    assert_eq!(parse(r#"{"method":"m","id":[1]}"#), Some(Message::request(json!([1]), "m", json!({}))));
    assert_eq!(parse(r#"{"id":"a"}"#), Some(Message::Response { id: "a".into(), outcome: Ok(Value::Null) }));
    assert_eq!(parse(&format!(r#"{{"method":"m","id":"{}"}}"#, "x".repeat(1023))), None);
    assert_eq!(parse(r#"[{"method":"m"}]"#), None);
    assert_eq!(parse(&format!(r#"{{"method":"m","params":{}}}"#, "[".repeat(100_000))), None);
    assert_eq!(parse(&format!(r#"{{"method":"m","params":[{}0]}}"#, "0,".repeat(300_000))), None);
    assert!(parse(&format!(r#"{{"method":"m","params":"{}"}}"#, r#",\""#.repeat(300_000))).is_some());
}

#[test]
fn links_decode_as_the_protocol_says() {
    let query = [("a".into(), "2 é".into())].into();
    let expected = Link::Plugin { id: "notes".into(), path: "x+y/z z".into(), query };
    assert_eq!(Link::parse("agentty://plugin/notes//x+y/z%20z?a=1&a=2+%C3%A9#f"), Ok(expected));
    assert_eq!(Link::parse("postern://plugins"), Ok(Link::PluginsPage { id: None }));
    assert!(["postern://plugin", "postern://run/x", "https://plugin/x"].iter().all(|link| Link::parse(link).is_err()));
}

#[test]
fn storage_holds_64_keys_and_a_mebibyte() {
    let set = |keys: usize, value: Value| {
        let stored: Map<String, Value> = (0..keys).map(|key| (key.to_string(), json!(0))).collect();
        Operation::Set("k".into(), value.to_string()).apply(stored, |_| Ok(())).map_err(|error| error.code)
    };
    assert_eq!((set(63, json!(1)), set(64, json!(1))), (Ok(Value::Null), Err(-32603)));
    let text = |total: usize| json!("x".repeat(total - r#"{"k":""}"#.len()));
    assert_eq!((set(0, text(1 << 20)), set(0, text((1 << 20) + 1))), (Ok(Value::Null), Err(-32603)));
    assert!(Operation::parse("storage/get", &json!({"key": "../x"})).is_err());
}

#[test]
fn another_host_reaches_only_public_addresses() {
    for address in
        ["127.0.0.1", "10.0.0.1", "100.64.0.1", "0.0.0.0", "::1", "::ffff:192.168.0.1", "fd00::1", "2002:7f00:1::"]
    {
        let address = address.parse().unwrap();
        assert!(may_reach(address, false) && !may_reach(address, true), "{address}");
    }
    assert!(["169.254.0.1", "fe80::1"].iter().all(|address| !may_reach(address.parse().unwrap(), false)));
    assert!(may_reach("203.0.113.5".parse().unwrap(), true));
    assert!(Fetch::parse(&json!({"url": "http://0x7f.1/"}), postern_trust::Caps::ALL.into(), true).is_err());
}

#[test]
fn a_redirect_drops_credentials_and_the_body() {
    let params = json!({"url": "http://a.test/x", "method": "post", "body": "b", "headers": {"Cookie": "c", "X": "y"}});
    let mut fetch = Fetch::parse(&params, postern_trust::Caps::ALL.into(), false).unwrap();
    fetch.redirect(307, "/y").unwrap();
    assert_eq!((fetch.method, fetch.headers.len()), ("POST", 2));
    fetch.redirect(302, "http://a.test:81/").unwrap();
    assert_eq!((fetch.method, fetch.body.as_str(), fetch.headers.len()), ("GET", "", 1));
    assert!(fetch.redirect(302, "file:///etc/passwd").is_err());
}

#[test]
fn a_whole_inband_message_is_at_most_16_mib() {
    let mut assembly = Assembly::default();
    assert_eq!(assembly.push(&b"AAAA".repeat(MESSAGE_LIMIT / 3)).and(assembly.push(b"AA==")), Ok(()));
    assert_eq!(assembly.push(b"AA=="), Err(Failure::TooLarge));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 50, rng_seed: prop::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn chunks_are_small_and_join_again(json in prop::collection::vec(any::<u8>(), 1..10_000), cut in 1..9usize) {
        let mut assembly = Assembly::default();
        let credentials = inband::Credentials { token: "f".repeat(32), key: Some("e".repeat(32)) };
        let chunks = inband::call(u32::MAX, &credentials, &json);
        for (index, chunk) in chunks.iter().enumerate() {
            prop_assert!(chunk.len() < 4096);
            let Some((_, Ok(Request::Call { payload, more, .. }))) = inband::parse(&chunk[5..chunk.len() - 2]) else { panic!() };
            prop_assert_eq!(more, index + 1 < chunks.len());
            payload.unwrap().chunks(cut).for_each(|piece| assembly.push(piece).unwrap());
        }
        prop_assert_eq!(assembly.finish(), Ok(json));
    }
}

#[test]
fn an_id_has_at_most_2048_bytes_and_another_types_fields_are_ignored() {
    let list = |id: usize| json!({"type": "list", "id": "i".repeat(id), "items": [{"id": "1", "title": "t", "state": "open"}]});
    assert!(postern_plugin::tree::parse(&list(2048)).is_ok());
    assert_eq!(postern_plugin::tree::parse(&list(2049)).unwrap_err().message, "list.id: expected at most 2048 bytes");
    let flow = json!({"type": "flow", "id": "f", "steps": [{"id": "1", "title": "t", "tone": "loud", "actions": 5}]});
    assert!(postern_plugin::tree::parse(&flow).is_ok());
}
