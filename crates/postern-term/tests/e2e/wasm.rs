//! WebAssembly plugins and their budgets.

use crate::{attached, in_repository};

#[test]
fn the_example_runs_and_matches_its_source() {
    let (world, screen) = attached();
    let folder = in_repository("examples/wasm-hello");
    crate::manual::keep_current(
        "examples/wasm-hello/hello.wasm",
        &wat::parse_file(format!("{folder}/hello.wat")).unwrap(),
    );
    assert!(world.run(&["plugin", "install", "--yes", &folder]).contains("can reach nothing else"));
    screen.prefix(":say hello\r").sees("Hello from WebAssembly");
    world.run(&["plugin", "disable", "wasm-hello"]);
}

#[test]
fn a_module_that_breaks_a_rule_fails_with_the_reason() {
    let (world, screen) = attached();
    let calls = |count| {
        format!(
            "(loop $l (call $send (i32.const 0) (i32.const 0)) (br_if $l (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const {count}))))"
        )
    };
    for (id, imports, pages, body, why) in [
        ("spins", "", 1, "(loop $l (br $l))".into(), "fuel"),
        ("at-limit", "", 1024, calls(256) + "unreachable", "unreachable"),
        ("chatty", "", 1, calls(257), "more than 256 times"),
        ("greedy", "", 1025, String::new(), "does not load"),
        ("outside", "", 1, "(call $send (i32.const 65535) (i32.const 2))".into(), "outside its memory"),
        ("wasi", r#"(import "wasi_snapshot_preview1" "fd_write" (func))"#, 1, String::new(), "wasi_snapshot_preview1"),
    ] {
        let module = format!(
            r#"(module (import "agentty" "send" (func $send (param i32 i32))) (import "agentty" "now_ms" (func (result i64))) {imports}
               (memory (export "memory") {pages}) (func (export "agentty_alloc") (param i32) (result i32) (i32.const 0))
               (func (export "agentty_on_message") (param i32 i32) (local $n i32) {body}))"#
        );
        world.write(format!("{id}/m.wasm"), wat::parse_str(module).unwrap());
        let manifest = serde_json::json!({"id": id, "name": id, "version": "1", "runtime": "wasm", "main": "m.wasm", "activationEvents": ["onStartup"]});
        world.write(format!("{id}/postern-plugin.json"), manifest.to_string());
        world.run(&["plugin", "install", "--yes", id]);
        screen.send(format!("echo typed-'{id}'\r")).sees(&format!("typed-{id}"));
        world.logs(id, why);
    }
}
