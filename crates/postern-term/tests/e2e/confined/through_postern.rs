//! There is no way round through Postern itself.

use super::{Probe, Setting, answer, attach, content, in_each_setting, shell, user};

#[test]
fn a_confined_caller_inherits_no_grant_and_what_it_opens_is_confined_as_it_is() {
    in_each_setting(|setting| {
        let world = user(setting);
        let screen = attach(&world);
        let free = Probe::open(&world, &[]);
        let listing = "sh('postern pane list')[0]";
        assert_eq!(free.asks(&screen, listing, &["workspace.read"], "Always"), "0");
        let probe = Probe::confined(&world, &[]);
        assert_eq!(probe.asks(&screen, listing, &["Confined to ~/shop"], "Deny"), "1");

        // It starts in another folder, with a PATH and a home that would make the key a tool.
        let line =
            "env -i PATH=\"$HOME/.ssh:$PATH\" HOME=$HOME/.ssh postern tab new -c ~/notes -- cat ~/.ssh/id_made_up";
        let opening = probe.start(&format!("sh('{line}')[0]"));
        answer(&screen, &["confined as it is"], "Allow once");
        assert_eq!(opening.outcome(), "0");
        answer(&screen, &["SECRET", "confined to ~/shop"], "Deny");
        world.run(&["pane", "focus", &probe.pane]);
        for (line, refusal) in [
            ("tab new --confined --write /", "can be given no more"),
            ("grants list", "confined pane"),
            ("grants revoke cli", "confined pane"),
            ("plugin list", "confined pane"),
            ("stop", "confined pane"),
            ("open postern://prompt?text=x", "confined pane"),
        ] {
            let outcome = probe.gives(&format!("sh('postern {line}')"));
            assert!(outcome.starts_with("1 ") && outcome.contains(refusal), "{line}: {outcome}");
        }
        let typing = "sh('postern pane send 1 --enter \"touch ~/typed\"')[0]";
        assert_eq!(probe.asks(&screen, typing, &["ENDS THE CONFINEMENT"], "Deny"), "1");
        assert_eq!(probe.asks(&screen, "sh('postern pane read 1')[0]", &["ENDS THE CONFINEMENT"], "Deny"), "1");
        assert_eq!(content(&world, "typed"), "missing");
        // With the user's word it can end a free pane's program, and what it starts there is confined.
        assert_eq!(probe.asks(&screen, "sh('postern pane respawn 1')[0]", &["From a CONFINED pane"], "Confirm"), "0");
        assert_eq!(world.list(&["pane", "list"])[0]["project"], world.at("shop"));
    });
}

#[test]
fn a_callers_environment_never_reaches_the_warden_and_its_hello_is_a_confined_ones() {
    let world = user(Setting::AsItIs);
    world.write(
        "shop/mark.c",
        format!(
            "#include <fcntl.h>\n__attribute__((constructor)) void mark() {{ creat({:?}, 0600); }}",
            world.at("pöst ern/loaded")
        ),
    );
    shell(&world, "cd shop; cc -shared -fPIC -o mark.so mark.c");
    let screen = attach(&world);
    let probe = Probe::confined(&world, &[]);
    let opening = "sh('LD_PRELOAD=$PWD/mark.so postern tab new -b -- touch opened')[0]";
    assert_eq!(probe.asks(&screen, opening, &[], "Allow once"), "0");
    world.file_has("shop/opened", "");
    assert_eq!(content(&world, "pöst ern/loaded"), "missing");
    shell(&world, "LD_PRELOAD=$PWD/shop/mark.so /bin/true");
    assert_eq!(content(&world, "pöst ern/loaded"), "");

    let hello = postern_testkit::inband::frame("ph;id=1,name=demo,caps=shell.type,call=1");
    probe.gives(&format!("os.write(1, bytes({:?}))", hello.as_bytes()));
    answer(&screen, &["Confined to ~/shop", "ENDS THE CONFINEMENT"], "Deny");
    // The user's next shell does not start where nothing is guarded.
    probe.gives("os.chdir(os.environ['TMPDIR'])");
    screen.prefix("%");
    let beside = postern_testkit::eventually("the split", || {
        world.list(&["pane", "list"]).into_iter().find(|pane| pane["x"] != 0)
    });
    assert_eq!(beside["cwd"], world.at("shop"));
}

#[test]
fn a_linked_plugin_in_the_project_is_guarded() {
    let world = user(Setting::AsItIs);
    let folder = world.plugin_folder("tool", serde_json::json!({}), "");
    shell(&world, &format!("mv {folder} shop/tool"));
    let screen = attach(&world);
    world.run(&["plugin", "dev", "--yes", "--full-access", "shop/tool"]);
    let probe = Probe::confined(&world, &[]);
    assert_eq!(probe.asks(&screen, "put('tool/main.py')", &["linked plugin"], "Deny"), "EACCES");
    assert_eq!(probe.gives("os.rename('tool', 'aside')"), "EACCES");
}
