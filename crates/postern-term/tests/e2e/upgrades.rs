//! New versions of a plugin, and of Postern itself under a running server.

use crate::plugins::go;
use crate::world;
use postern_testkit::World;
use serde_json::json;
use std::os::unix::fs::symlink;

#[test]
fn an_update_leaves_a_disabled_plugin_disabled() {
    let world = world();
    world.install("demo", json!({}), "");
    world.run(&["plugin", "disable", "demo"]);
    let said = world.run(&["plugin", "install", &world.plugin_folder("demo", json!({"version": "2"}), "")]);
    assert!(said.contains("stays disabled") && world.run(&["plugin", "list"]).contains("disabled"), "{said}");
}

#[test]
fn links_within_a_plugin_are_installed_and_others_are_named() {
    let world = world();
    let folder = world.plugin_folder("demo", json!({}), "");
    world.write(format!("{folder}/.store/dep/index.js"), "inside");
    symlink(".store/dep", format!("{folder}/dep")).unwrap();
    symlink(world.write("secret", ""), format!("{folder}/out")).unwrap();
    assert!(world.run(&["plugin", "install", "--yes", &folder]).contains("/out, a link that leads out"));
    let installed = world.home().join("plugins/demo");
    assert_eq!(std::fs::read_to_string(installed.join("dep/index.js")).unwrap(), "inside");
    assert!(!installed.join("out").is_symlink());
}

#[test]
fn a_binary_that_replaces_the_running_one_is_as_protected() {
    let mut world = world();
    let put_in_place = |world: &World| {
        let arguments = ["-D", env!("CARGO_BIN_EXE_postern"), "tools/postern"];
        assert!(world.program("install").args(arguments).status().unwrap().success());
    };
    put_in_place(&world);
    world.binary = world.path("tools/postern");
    world.run(&["tab", "new"]);
    put_in_place(&world);
    let code = "def go():
    try: os.rename(os.environ['AGENTTY_BIN'], os.environ['AGENTTY_BIN'] + '.old'); log('outcome: moved')
    except OSError as error: log('outcome:', error.strerror)";
    world.install("demo", json!({"sandbox": {"write": ["~/tools"]}}), code);
    go(&world, "demo");
    assert!(world.logs("demo", "outcome").contains("outcome: Permission denied"));
}
