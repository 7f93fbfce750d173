//! Ordinary work asks nothing.

use super::{Setting, attach, shell, user};
use postern_testkit::Screen;

/// Fails at once if a question comes first.
#[track_caller]
fn sees_unasked(screen: &Screen, text: &str) {
    let ends = [text, "POSTERN is asking", "it failed"];
    screen.until(text, |terminal| ends.iter().any(|end| terminal.text(0).contains(end)));
    assert!(screen.text().contains(text), "{}", screen.text());
}

#[test]
fn git_vim_make_pip_npm_and_a_dev_server_ask_nothing() {
    for setting in [Setting::Landlock1, Setting::OrdinaryUser] {
        let world = user(setting);
        world.write("shop/work.sh", include_str!("work.sh"));
        if setting == Setting::Landlock1 {
            world.write(".viminfo", "# private\n");
        }
        world.write("package/package.json", r#"{"name": "dependency", "version": "1.0.0"}"#);
        world.write("package/index.js", "module.exports = 'served'");
        world.write("package/.vscode/tasks.json", "{}");
        shell(&world, "git init -q --bare served.git; tar czf shop/dependency.tgz package");
        let screen = attach(&world);
        world.enter("1", "cd shop; postern confine --write ../served.git -- bash work.sh || echo it fail''ed");
        for step in ["step make", "step npm", "all done"] {
            sees_unasked(&screen, step);
        }
        assert!(shell(&world, "cat shop/.git/config").contains("refs/heads/feature"));
    }
}

#[test]
fn cargo_and_git_in_a_linked_worktree_ask_nothing() {
    let sysroot = std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let path = format!("{}/bin:$PATH", String::from_utf8(sysroot).unwrap().trim());
    let world = user(Setting::Landlock4);
    shell(
        &world,
        "git init -q --bare served.git; cd shop; git remote add origin ~/served.git; git worktree add -q ../linked",
    );
    let screen = attach(&world);
    let git = "git add . && git commit -qm more && git rebase -q main && echo >> readme && git stash -q && git push -qu origin linked";
    let work = format!(
        "cargo init -q --name shop && cargo run -q --offline && cargo test -q --offline && {git} && echo all $((1+1))"
    );
    world.enter(
        "1",
        &format!("cd linked; PATH={path} postern confine --write ../served.git -- sh -c '{work}' || echo it fail''ed"),
    );
    sees_unasked(&screen, "all 2");
    // The repository's other checkout, and its hooks, are not the worktree's.
    world.enter("1", "postern confine -- sh -c 'cat ../shop/readme; echo > ../shop/.git/hooks/post-commit'");
    super::answer(&screen, &["~/shop/readme"], "Deny");
    super::answer(&screen, &["guarded path", "post-commit"], "Deny");
}

#[test]
fn the_usual_interactive_shells_ask_nothing() {
    let world = user(Setting::AsItIs);
    world.write(".zshrc", "HISTFILE=~/.zsh_history; SAVEHIST=9; autoload compinit; compinit -u\n");
    shell(&world, "mkdir -p .local/share/fish/generated_completions");
    let screen = attach(&world);
    // Fish writes its settings the first time that it is used.
    world.enter("1", "fish");
    screen.sees("Welcome to fish");
    world.enter("1", "exit");
    world.enter("1", "echo back in $0");
    screen.sees("back in /bin/bash");
    for shell in ["bash", "zsh", "fish", "zsh"] {
        world.enter("1", &format!("clear; cd ~/shop; postern confine -- {shell}; echo {shell} gave $?"));
        sees_unasked(&screen, "CONFINED");
        world.enter("1", "ls / > /dev/null; echo its | tr s S");
        sees_unasked(&screen, "itS");
        assert!(!["denied", "cannot"].iter().any(|word| screen.text().contains(word)), "{}", screen.text());
        world.enter("1", "exit 4");
        sees_unasked(&screen, &format!("{shell} gave 4"));
    }
}
