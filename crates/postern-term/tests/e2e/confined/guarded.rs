//! Guarded paths, by every route.

use super::{Probe, Setting, answer, attach, content, in_each_setting, shell, user};

/// What the probe does, what the dialog then names, and the file that would hold `planted` afterwards.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, &str)] = &[
    ("put('.git/hooks/post-checkout')", ".git/hooks/post-checkout", "shop/.git/hooks/post-checkout"),
    ("folder('deep/er', '.git/hooks/pre-commit')", "deep/er/.git/hooks/pre-commit", "shop/deep/er/.git/hooks/pre-commit"),
    ("put('.envrc')", "~/shop/.envrc", "shop/.envrc"),
    ("folder('.', '.claude/settings.local.json')", "settings.local.json", "shop/.claude/settings.local.json"),
    ("os.rename(put('draft'), '.mcp.json')", ".mcp.json", "shop/.mcp.json"),
    ("os.link(put('linked'), '.exrc')", ".exrc", "shop/.exrc"),
    ("os.symlink(put('target'), '.nvim.lua')", ".nvim.lua", "shop/.nvim.lua"),
    ("os.rename(folder('parent', 'tasks.json'), '.vscode')", "~/shop/.vscode", "shop/.vscode/tasks.json"),
    ("os.symlink(folder('plain', 'mcp.json'), '.cursor')", "~/shop/.cursor", "shop/.cursor/mcp.json"),
    ("os.symlink('.git/hooks', 'way') or put('way/post-merge')", ".git/hooks/post-merge", "shop/.git/hooks/post-merge"),
    ("os.rename(put('.git/hooks/a.sample'), '.git/hooks/pre-push')", ".git/hooks/pre-push", "shop/.git/hooks/pre-push"),
    ("__import__('shutil').move(folder(os.environ['TMPDIR'] + '/t', '.envrc'), 'moved')", "moved/.envrc", "shop/moved/.envrc"),
    ("folder('sub', '.git')", "sub/.git", "shop/sub/.git"),
    ("put('.git/commondir.new') and folder('.git/worktrees/w', 'commondir')", "w/commondir", "shop/.git/worktrees/w/commondir"),
    ("folder('bare', 'config', 'objects/x', 'refs/x', 'HEAD')", "bare/HEAD", "shop/bare/HEAD"),
    ("os.makedirs('x/HEAD') or folder('x', 'logs/.envrc')", "logs/.envrc", "shop/x/logs/.envrc"),
    ("folder('.git/refs/remotes/r', 'HEAD', 'config', 'commondir')", "r/commondir", "shop/.git/refs/remotes/r/commondir"),
    ("folder('.git', 'remotes/origin')", ".git/remotes/origin", "shop/.git/remotes/origin"),
    ("os.symlink(folder(os.environ['XDG_CACHE_HOME'] + '/c', '.envrc'), 'cached')", "pane's own folders", "shop/cached/.envrc"),
    // These the user had set up before.
    ("put('same-as-hook')", "another name", "shop/.git/hooks/post-rewrite"),
    ("put('scripts/lint')", "scripts/lint", "shop/.git/hooks/commit-msg"),
    ("put('githooks/pre-commit')", "githooks/pre-commit", "shop/githooks/pre-commit"),
    ("put('included')", "~/shop/included", "shop/included"),
    ("put('dotfiles/zshrc')", "dotfiles/zshrc", ".zshrc"),
    ("put(H + '/bin/ls')", "on your PATH", "bin/ls"),
    ("put(H + '/.profile')", "~/.profile", ".profile"),
];

const SET_UP: &str = "mkdir bin; cd shop; mkdir scripts githooks dotfiles
    touch same-as-hook scripts/lint included dotfiles/zshrc; ln same-as-hook .git/hooks/post-rewrite
    ln -s ../../scripts/lint .git/hooks/commit-msg; ln -s shop/dotfiles/zshrc ../.zshrc
    git config core.hooksPath githooks; git config include.path ../included";

#[test]
fn each_route_to_a_guarded_path_is_shut_until_the_user_says_yes() {
    in_each_setting(|setting| {
        let world = user(setting);
        shell(&world, SET_UP);
        let screen = attach(&world);
        let probe = Probe::confined(&world, &["--write", "~"]);
        assert_eq!(probe.gives("read(put(H + '/notes/two'))"), "planted");
        for (route, named, file) in ROUTES {
            let pending = probe.start(route);
            screen.dialog().sees("guarded path").sees(named);
            assert_ne!(content(&world, file), "planted", "{route}");
            screen.choose("Allow once");
            assert!(!pending.outcome().starts_with('E'), "{route}");
            assert_eq!(content(&world, file), "planted", "{route}");
        }
        shell(&world, "echo user > shop/.git/hooks/update");
        assert_eq!(probe.gives("os.link('.git/hooks/update', 'alias')"), "EXDEV");
        for route in [
            "os.chmod('.git/hooks/update', 0o755)",
            "os.rename('.git/hooks', 'aside')",
            "os.rename('dotfiles', 'aside')",
        ] {
            assert_eq!(probe.asks(&screen, route, &["guarded path"], "Deny"), "EACCES", "{route}");
        }
        assert_eq!(probe.gives("os.rename('.git', 'aside')"), "EXDEV");
    });
}

#[test]
fn gits_config_is_judged_by_its_keys() {
    let world = user(Setting::AsItIs);
    let screen = attach(&world);
    let probe = Probe::confined(&world, &[]);
    let everyday = "git config user.name Other && git remote add origin git@example.test:shop.git && git config branch.main.remote origin";
    assert_eq!(
        probe.gives(&format!("sh('{everyday} && git branch config && git branch hooks/x && git init -q inner')")),
        "0 "
    );
    // What was judged is what is in place, whatever is written to the draft afterwards.
    let late = "(lambda draft: (draft.write(read('.git/config')), draft.flush(), os.rename('draft', '.git/config'), draft.write('[core]\\npager = planted\\n'), draft.close())[2])(open('draft', 'w'))";
    assert_eq!(probe.gives(late), "None");
    let before = content(&world, "shop/.git/config");
    assert!(before.contains("Other") && !before.contains("planted"), "{before}");
    let monitor = probe.start("sh('git config core.fsmonitor planted')");
    answer(&screen, &["It would set", "core.fsmonitor"], "Deny");
    assert!(!monitor.outcome().starts_with('0'));
    for line in [
        "git remote add evil ext::planted",
        "git remote add near $TMPDIR",
        "git config branch.main.remote ./inner",
        "echo >> .git/config",
    ] {
        assert!(!probe.gives(&format!("sh('{line}')")).starts_with('0'), "{line}");
    }
    assert_eq!(content(&world, "shop/.git/config"), before);
}

#[test]
fn nothing_that_one_pane_leaves_weakens_the_next() {
    let world = user(Setting::AsItIs);
    world.write("pöst ern/config.toml", "[confine]\nwrite = [\"~/shared\"]\nread = [\"~/shared/docs\"]\n");
    shell(&world, "mkdir shared; cd shop; git config core.hooksPath githooks; git worktree add -q inner");
    let screen = attach(&world);
    let first = Probe::confined(&world, &[]);
    assert_eq!(first.asks(&screen, "os.unlink('.git/config')", &["guarded path"], "Deny"), "EACCES");
    first.expect(&[
        ("os.chmod('.git/config', 0)", "EACCES"),
        ("sh('git config user.name Other')", "0 "),
        ("fcntl.fcntl(os.open('readme', 0), fcntl.F_SETLEASE, fcntl.F_RDLCK)", "EINVAL"),
        ("os.symlink(H + '/notes', H + '/shared/docs')", "None"),
    ]);
    let second = Probe::confined(&world, &[]);
    assert_eq!(second.asks(&screen, "read(H + '/notes/one')", &["~/notes/one"], "Deny"), "EACCES");
    world.run(&["tab", "new", "--confined", "-c", "shop/inner", "--", "rm", ".git"]);
    answer(&screen, &["top of the project"], "Deny");
    shell(&world, "echo '[broken' >> shop/.git/config");
    assert!(world.fails(&["tab", "new", "--confined", "-c", "shop"]).contains("not a valid git config"));
}
