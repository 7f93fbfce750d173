//! `postern mcp` under the official SDK's client.

use crate::{attached, in_repository};
use postern_testkit::{PATIENCE, Sshd, World, eventually};
use rustix::fs::{Mode, OFlags};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc;

struct Client {
    calls: File,
    results: mpsc::Receiver<String>,
}

impl Client {
    /// `launch` is given the shell command that runs the client.
    fn start(world: &World, launch: impl FnOnce(&str)) -> Self {
        assert!(world.program("mkfifo").args(["calls", "results"]).status().unwrap().success());
        assert!(
            std::path::Path::new(&in_repository("crates/postern-term/tests/node")).join("node_modules").exists(),
            "run scripts/test, which installs the SDK"
        );
        launch(&format!("node {} calls results", in_repository("crates/postern-term/tests/node/client.mjs")));
        let (results, lines) = (world.path("results"), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(File::open(results).unwrap()).lines().try_for_each(|line| lines.0.send(line.unwrap()))
        });
        let calls = eventually("the client to start", || {
            rustix::fs::open(world.path("calls"), OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
                .ok()
        });
        Self { calls: calls.into(), results: lines.1 }
    }

    fn send(&mut self, call: Value) -> &mut Self {
        writeln!(self.calls, "{call}").unwrap();
        self
    }

    fn result(&mut self) -> Value {
        serde_json::from_str(&self.results.recv_timeout(PATIENCE).unwrap()).unwrap()
    }

    fn text(&mut self) -> String {
        let result = self.result();
        format!(
            "{}{}",
            if result["isError"] == true { "error: " } else { "" },
            result["content"][0]["text"].as_str().unwrap()
        )
    }

    fn tools(&mut self) -> Vec<String> {
        self.send(Value::Null).result()["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().into())
            .collect()
    }

    fn plugins_tools(&mut self) -> Vec<String> {
        self.tools().into_iter().filter(|name| name.contains("__")).collect()
    }
}

#[test]
fn each_tool_is_behind_its_capability() {
    let (world, screen) = attached();
    world.write("bin/claude", include_str!("../fixtures/agent.py"));
    let mut client = Client::start(&world, |command| world.enter("1", command));
    assert_eq!(
        client.tools()[..8].join(" "),
        "open_pane read_pane type_in_pane wait_for_pane close_pane list_panes prompt_agent read_conversation"
    );
    let mut call = |call: Value, capability: &str, button: &str| {
        client.send(call);
        if !capability.is_empty() {
            screen.sees("mcp wants to use Postern").sees("client.mjs").sees(capability).choose(button);
        }
        client.text()
    };
    assert_eq!(
        call(json!(["open_pane", {"command": ["claude"], "split": "right"}]), " run", "Allow once"),
        r#"{"paneId":2}"#
    );
    screen.sees("ready");
    assert!(call(json!(["list_panes", {}]), "workspace.read", "Allow once").contains(r#""kind":"claude""#));
    assert!(
        call(json!(["prompt_agent", {"paneId": 2, "text": "hi there"}]), "prompt.inject", "Allow once")
            .contains("sent")
    );
    assert!(call(json!(["wait_for_pane", {"paneId": 2}]), "", "").contains("finished"));
    assert_eq!(call(json!(["read_pane", {"paneId": 2}]), "", ""), "ready\nanswered 'hi there'");
    assert!(call(json!(["read_pane", {"paneId": 1}]), "screen.read", "Allow once").contains("client.mjs"));
    assert_eq!(call(json!(["pane_resize", {"paneId": 2, "width": 30}]), "", ""), "null");
    assert_eq!(call(json!(["pane_swap", {"paneId": 2, "otherId": 1}]), "arrange", "Allow once"), "null");
    assert_eq!(
        call(json!(["read_pane", {"paneId": 2, "postern:raw": true}]), "", ""),
        r#"error: read_pane has no argument called "postern:raw""#
    );
    assert!(
        call(json!(["read_conversation", {"paneId": 2}]), "session.read", "Allow once").contains("You said hi there")
    );
    assert_eq!(
        call(json!(["type_in_pane", {"paneId": 1, "text": "x"}]), "shell.type", "Deny"),
        "error: the user did not allow shell.type"
    );
    assert_eq!(call(json!(["close_pane", {"paneId": 2}]), "", ""), "null");
}

#[test]
fn a_script_on_a_server_and_an_installed_plugin_become_tools() {
    let (world, screen) = attached();
    let sshd = Sshd::start(&world, "far");
    let fields =
        json!({"permissions": ["mcp.tools"], "contributes": {"tools": [{"name": "add", "description": "Adds."}]}});
    world.install("sums", fields, "on('tools/call', 'add')(lambda params: sum(params['arguments']['numbers']))");
    let mut client = Client::start(&world, |command| world.enter("1", command));
    assert_eq!(client.plugins_tools(), ["sums__add"]);
    let far = world.tab(&format!("exec ssh -tF ssh.config far {}", in_repository("examples/disk_tool.py")));
    screen
        .sees("REMOTE")
        .sees("Offer tools to your agents")
        .choose("Allow once")
        .sees("Your agents now have")
        .prefix("p");
    let listed = client.send(Value::Null).result();
    assert!(
        listed["changes"].as_u64() > Some(0)
            && listed["tools"].as_array().unwrap().last().unwrap()["description"]
                .as_str()
                .unwrap()
                .contains(&sshd.address),
        "{listed}"
    );
    client.send(json!(["disk__free_space", {"path": "/"}]));
    screen.sees("Use the tools that your plugins offer").choose("Allow once");
    assert!(client.text().ends_with("MiB free under /"));
    assert!(client.send(json!(["disk__free_space", {"path": "/nowhere"}])).text().starts_with("error: "));
    assert_eq!(client.send(json!(["sums__add", {"numbers": [40, 2]}])).text(), "42");
    world.run(&["pane", "close", &far]);
    assert_eq!(client.plugins_tools(), ["sums__add"]);
}

#[test]
fn an_agent_outside_every_pane_is_not_the_owner() {
    let (world, screen) = attached();
    let mut process = None;
    let mut client = Client::start(&world, |command| process = world.program("sh").args(["-c", command]).spawn().ok());
    client.send(json!(["read_pane", {"paneId": 1}]));
    screen.sees("UNIDENTIFIED").sees("panes.read").choose("Deny");
    assert!(client.text().starts_with("error: "));
    drop(client);
    assert!(process.unwrap().wait().unwrap().success());
}

#[test]
fn a_call_that_the_agent_gives_up_is_withdrawn_with_its_popup() {
    let (world, screen) = attached();
    let mut client = Client::start(&world, |command| world.enter("1", command));
    client.send(json!(["open_pane", {"command": ["touch", "ran"]}, 1500]));
    screen.sees("mcp wants to use Postern");
    assert!(client.text().contains("timed out"));
    screen.loses("mcp wants to use Postern");
    client.send(json!(["list_panes", {}]));
    screen.choose("Allow once");
    client.text();
    for _ in 0..70 {
        assert!(client.send(json!(["wait_for_pane", {"paneId": 1}, 20])).text().contains("timed out"));
    }
    assert!(client.send(json!(["wait_for_pane", {"paneId": 1, "status": ["shell"]}])).text().contains("shell"));
    assert!(!world.path("ran").exists());
}

#[test]
fn every_kind_of_result_reaches_an_agent_that_started_us_with_no_environment() {
    let (world, screen) = attached();
    let tools = json!({"tools": [{"name": "back", "description": "Returns its argument."}]});
    let fields = json!({"permissions": ["mcp.tools"], "contributes": tools});
    world.install("echo", fields, "on('tools/call', 'back')(lambda params: params['arguments']['it'])");
    let mut client = Client::start(&world, |command| world.enter("1", &format!("env -i PATH=\"$PATH\" {command}")));
    let other_json = json!({"content": [1, 2], "page": 1});
    client.send(json!(["echo__back", {"it": other_json}]));
    screen.sees("This computer, in pane 1").choose("Allow once");
    assert_eq!(client.text(), other_json.to_string());
    let result = json!({
        "content": [
            {"type": "resource", "resource": {"uri": "file:///a", "text": "A"}},
            {"type": "resource_link", "uri": "file:///b", "name": "B"},
            {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        ],
        "structuredContent": {"sum": 42},
    });
    let returned = client.send(json!(["echo__back", {"it": result}])).result();
    assert_eq!(
        [&returned["content"], &returned["structuredContent"]],
        [&result["content"], &result["structuredContent"]]
    );
}

#[test]
fn a_client_that_closes_its_end_takes_its_popup_with_it() {
    let (world, screen) = attached();
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "open_pane", "arguments": {}}}),
    ];
    let mut server = world
        .postern(&["mcp"])
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    for message in messages {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    screen.sees("mcp wants to use Postern");
    server.wait().unwrap();
    screen.loses("mcp wants to use Postern");
    assert_eq!(world.list(&["pane", "list"]).len(), 1);
}
