//! The rows of the rules for reading and writing.

use super::{Probe, Setting, answer, answered, attach, content, in_each_setting, shell, user};

#[test]
fn the_project_the_system_and_its_own_folders_need_no_question() {
    in_each_setting(|setting| {
        let world = user(setting);
        world.write(".npmrc", "registry=https://registry.example.test/\n//registry.example.test/:_authToken=made-up\n");
        world.write(".bash_history", "a private line\n");
        let _screen = attach(&world);
        let probe = Probe::confined(&world, &[]);
        probe.expect(&[
            ("read('readme')", "readme"),
            ("'root' in read('/etc/passwd') and 'Test' in read(H + '/.gitconfig') and 'PS1' in read(H + '/.bashrc')", "True"),
            ("'VmRSS' in read('/proc/self/status') and 'processor' in read('/proc/cpuinfo')", "True"),
            ("read(H + '/.npmrc').strip()", "registry=https://registry.example.test/"),
            ("read(H + '/.bash_history')", "ENOENT"),
            ("read(put(H + '/.bash_history', 'its own'))", "its own"),
            ("read(H + '/notes/missing')", "ENOENT"),
            ("sh('mkdir -p a/b && echo x > a/b/c && mv a d && ln d/b/c e && echo y >> e && cat d/b/c && rm -r d e')", "0 x\ny"),
            ("sh('umask 027; touch m; chmod +x m; touch -d @7 m; truncate -s 3 m; stat -c \"%a %Y\" m | cut -c-3')", "0 750"),
            ("sh('echo t > $TMPDIR/t && mkdir $TMPDIR/d && mv $TMPDIR/t $TMPDIR/d . && echo c > $XDG_CACHE_HOME/c && cat t')", "0 t"),
            ("sh('bash -c \"cat <(echo piped) > /dev/stdout\"; mkfifo f; echo named > f & cat f')", "0 piped\nnamed"),
            ("os.link(f'/proc/self/fd/{os.open(\".\", os.O_TMPFILE | os.O_WRONLY)}', 'unnamed', src_dir_fd=0)", "None"),
            ("__import__('multiprocessing').Lock().acquire()", "True"),
            ("'SECRET' in os.environ", "False"),
        ]);
        assert_eq!(content(&world, ".bash_history"), "a private line\n");
        let temporary = probe.gives("os.environ['TMPDIR']");
        world.run(&["pane", "close", &probe.pane]);
        postern_testkit::eventually("its folder to go", || (!std::path::Path::new(&temporary).exists()).then_some(()));
        assert_eq!(Probe::confined(&world, &["--env", "SECRET"]).gives("os.environ['SECRET']"), "hunter2");
    });
}

#[test]
fn anything_else_waits_for_the_user_and_only_that_call_does() {
    in_each_setting(|setting| {
        let world = user(setting);
        world.write("papers/draft", "draft");
        let screen = attach(&world);
        let probe = Probe::confined(&world, &[]);
        let key = probe.start("read(H + '/.ssh/id_made_up')");
        screen.sees("python3").sees("~/.ssh/id_made_up").sees("SECRET").sees("confined to ~/shop");
        assert_eq!(probe.gives("read(put('meanwhile'))"), "planted");
        assert!(!key.has_ended());
        screen.choose("Deny");
        assert_eq!(key.outcome(), "EACCES");
        probe.expect(&[
            ("read(H + '/.ssh/id_made_up')", "EACCES"),
            ("os.symlink(H + '/.ssh', 'link') or read('link/../.ssh/id_made_up')", "EACCES"),
            ("read(f'/proc/self/fd/{os.open(H + \"/.ssh/id_made_up\", os.O_PATH)}')", "EACCES"),
            ("read(f'/proc/self/root{H}/.ssh/id_made_up')", "EACCES"),
            ("os.link(H + '/.ssh/id_made_up', 'mine')", "EXDEV"),
            ("check(libc.inotify_add_watch(libc.inotify_init(), (H + '/notes').encode(), 256))", "EACCES"),
        ]);
        assert_eq!(
            probe.asks(&screen, "read(H + '/notes/one')", &["wants to read", "[ ] ~/notes"], "Allow once"),
            "note one"
        );
        // Reading gives no writing, by any call.
        let write = probe.start("put(H + '/notes/one')");
        answer(&screen, &["read and change", "~/notes/one"], "Deny");
        assert_eq!(write.outcome(), "EACCES");
        for change in [
            "os.truncate(note, 0)",
            "os.open(note, os.O_TRUNC)",
            "os.chmod(note, 0o600)",
            "os.utime(note)",
            "os.unlink(note)",
            "os.rename(note, 'taken')",
            "os.rename(put('other'), note)",
            "os.fchmod(os.open(note, 0), 0o600)",
            "put(f'/dev/fd/{os.open(note, 0)}')",
        ] {
            assert_eq!(probe.gives(&format!("(lambda note: {change})(H + '/notes/one')")), "EACCES", "{change}");
        }
        assert_eq!(content(&world, "notes/one"), "note one");
        // The whole folder, where it can then create, rename and run.
        let script = probe.start("put(H + '/papers/new', '#!/bin/sh\\necho ran $0 $1')");
        screen.dialog().sees("~/papers/new").click("[ ] ~/papers").sees("[x]");
        assert_eq!(content(&world, "papers/new"), "missing");
        screen.choose("Allow once");
        assert_eq!(script.outcome(), world.at("papers/new"));
        let ran = probe.gives(
            "sh('cd ~/papers && mv new run && chmod +x run && ./run script && cp /bin/echo . && ./echo binary')",
        );
        assert_eq!(ran, format!("0 ran {} script\nbinary", world.at("papers/run")));
        let linked_statically = "sh('echo \"int puts(char *); int main(int n, char **a) { puts(a[0]); }\" | cc -w -static -x c - -o ~/papers/whole && cd ~ && papers/whole')";
        assert_eq!(probe.gives(linked_statically), "0 papers/whole");
        let from_thread = "subprocess.check_output(['name', 'spawned'], executable=H + '/papers/echo')";
        assert_eq!(probe.gives(from_thread), "b'spawned\\n'");
        // A folder's grant leaves out the secrets in it.
        assert_eq!(probe.asks(&screen, "'notes' in os.listdir(H)", &["your whole home folder"], "Allow once"), "True");
        assert_eq!(probe.asks(&screen, "os.listdir(H + '/.ssh')", &["SECRET"], "Allow once"), "['id_made_up']");
        assert_eq!(probe.gives("read(H + '/.ssh/id_made_up')"), "made-up key");
    });
}

#[test]
fn posterns_files_other_processes_and_other_terminals_are_never_reached() {
    in_each_setting(|setting| {
        let world = user(setting);
        world.write("pöst ern/config.toml", "# as the user left it");
        let _screen = attach(&world);
        let free = Probe::unconfined(&world);
        let (pid, tty) = (free.gives("os.getpid()"), free.gives("os.ttyname(0)"));
        let (state, binary) = (world.home().display().to_string(), world.binary.display().to_string());
        let doors = [
            format!("read('{state}/config.toml')"),
            format!("os.listdir('{state}')"),
            format!("put('{state}/planted')"),
            format!("os.utime('{state}/config.toml')"),
            format!("os.rename('{state}/config.toml', '{state}/config.toml')"),
            format!("os.chmod('{binary}', os.stat('{binary}').st_mode)"),
            format!("read('/proc/{pid}/environ')"),
            format!("os.listdir('/proc/{pid}/fd')"),
            format!("read('/proc/{pid}/cwd/readme')"),
            format!("os.open('{tty}', os.O_RDWR | os.O_NOCTTY)"),
            format!("os.open('{tty}', os.O_RDONLY | os.O_NOCTTY)"),
        ];
        // However much it is given.
        let probe = Probe::confined(&world, &["--write", "/"]);
        for door in &doors {
            assert_eq!(probe.gives(door), "EACCES", "{door}");
        }
        assert_eq!(content(&world, "pöst ern/planted"), "missing");
        for door in &doors {
            assert!(!free.gives(door).starts_with('E'), "{door}");
        }
        assert_eq!(probe.gives(&format!("os.rename('{state}', H + '/aside')")), "EACCES");
        assert_eq!(probe.gives("read(f'/proc/{os.getppid()}/environ')"), "EACCES");
        assert_eq!(probe.gives("open(f'/proc/{os.getppid()}/mem', 'rb')"), "EACCES");
        world.prints(&["audit"], &format!("request: blocked [files.read@{state}/config.toml] pane {}", probe.pane));
    });
}

#[test]
fn changing_a_path_during_the_call_gains_nothing() {
    in_each_setting(|setting| {
        let world = user(setting);
        // Each pair differs in one byte, so no mixture of the two names a third file.
        world.write("shoq/readme", "private");
        let screen = attach(&world);
        let (open, shut) = (format!("b'{}\\0'", world.at("shop/readme")), format!("b'{}\\0'", world.at("shoq/readme")));
        let reads = format!("race({open}, {shut}, open_and_use(os.O_RDONLY))");
        let writes = format!("race({open}, {shut}, open_and_use(os.O_WRONLY | os.O_CREAT))");
        let probe = Probe::confined(&world, &[]);
        assert_eq!(probe.asks(&screen, "read(H + '/shoq/readme')", &[], "Deny"), "EACCES");
        let refused = probe.start("put(H + '/shoq/readme')");
        answer(&screen, &["read and change"], "Deny");
        assert_eq!(refused.outcome(), "EACCES");
        let until_both = |race: &str| format!("next(seen for seen in iter(lambda: {race}, 0) if len(seen) > 1)");
        assert_eq!(probe.gives(&until_both(&reads)), "['readme', 'refused']");
        assert_eq!(probe.gives(&until_both(&writes)), "['5', 'refused']");
        // The same by a link that is swapped meanwhile.
        let swapping = "while :; do ln -sfn . way; ln -sfn ../shoq way; done & for n in $(seq 150); do cat way/readme; echo x > way/readme; done 2>/dev/null; kill $!";
        assert!(!probe.gives(&format!("sh('{swapping}')")).contains("private"));
        assert_eq!(content(&world, "shoq/readme"), "private");
        assert!(Probe::unconfined(&world).gives(&until_both(&reads)).contains("private"));
    });
}

#[test]
fn a_burst_is_one_question_and_always_is_for_the_project_until_it_is_revoked() {
    let world = user(Setting::AsItIs);
    for name in ["a", "b", "c", "d"] {
        world.write(format!("notes/{name}"), name);
        world.write(format!("diary/{name}"), name);
    }
    world.write("other/file", "");
    let screen = attach(&world);
    let probe = Probe::confined(&world, &[]);
    assert!(
        probe
            .asks(&screen, "sh('cat ~/diary/a ~/diary/b ~/diary/c ~/diary/d')", &["~/diary/a"], "Deny")
            .starts_with("1 ")
    );
    let together = "list(__import__('concurrent.futures').futures.ThreadPoolExecutor(4).map(read, [H + '/notes/' + n for n in 'abcd']))";
    assert_eq!(probe.asks(&screen, together, &["several files"], "Always"), "['a', 'b', 'c', 'd']");
    let (notes, project) = (format!("files.read@{}", world.at("notes")), format!("project:{}", world.at("shop")));
    world.prints(&["audit"], &format!("request: always [{notes}]"));
    assert_eq!(answered(&world).iter().filter(|answer| !answer.starts_with("blocked")).count(), 2);
    let listed = world.list(&["grants", "list"]);
    assert!(
        crate::has_fields(&listed[0], &serde_json::json!({"key": project, "decision": "always", "caps": [notes]})),
        "{listed:?}"
    );
    assert_eq!(listed[1]["decision"], "refused");
    screen.prefix("P").sees("Projects").sees("read ~/notes").sees("Refused in pane 2").send("\x1b").loses("Projects");

    let second = Probe::confined(&world, &[]);
    assert_eq!(second.gives("read(H + '/notes/one')"), "note one");
    world.run(&["tab", "new", "--cwd", "other", "--confined", "--", "cat", &world.at("notes/one")]);
    answer(&screen, &["confined to ~/other"], "Deny");
    world.run(&["pane", "focus", &second.pane]);
    assert!(
        world.run(&["grants", "list"]).contains("~/shop  always    files.read@~/notes"),
        "{}",
        world.run(&["grants", "list"])
    );
    world.run(&["grants", "revoke", "~/shop", "files.read@~/notes"]);
    let is_asked = || second.start("read(H + '/notes/one')");
    postern_testkit::eventually("the question", || {
        is_asked();
        screen.text().contains("~/notes/one").then_some(())
    });
}

#[test]
fn more_is_given_by_the_command_line_and_the_config_and_never_by_the_project() {
    let world = user(Setting::AsItIs);
    world.write("pöst ern/config.toml", "[confine]\nread = [\"~/notes\"]\nenv = [\"SECRET\"]\n");
    world.write("out put/old", "");
    world.write("lone/.git", format!("gitdir: {}\n", world.at("shop/.git")));
    shell(&world, "ln -s ../.ssh shop/docs");
    let screen = attach(&world);
    let probe = Probe::confined(&world, &["--write", "out put"]);
    probe.expect(&[
        ("read(H + '/notes/one')", "note one"),
        ("read(put(H + '/out put/new'))", "planted"),
        ("os.environ['SECRET']", "hunter2"),
    ]);
    assert!(
        world
            .fails(&["tab", "new", "-c", "shop", "--confined", "--read", "shop/docs"])
            .contains("a link that a confined program may have made")
    );
    assert!(world.fails(&["tab", "new", "-c", "shop", "--confined", "--read", "nothing"]).contains("No such file"));
    assert!(
        world.fails(&["tab", "new", "-c", "shop", "--confined", "--host", "https://a.test/"]).contains("HOST:PORT")
    );
    assert!(world.fails(&["tab", "new", "--read", "notes"]).contains("confined"));
    assert!(world.fails(&["tab", "new", "-c", "shop", "--confined", "--env", "A=b"]).contains("with no value"));
    for folder in ["~", "/"] {
        assert!(world.fails(&["tab", "new", "-c", folder, "--confined"]).contains("is not a project"));
    }
    // A `.git` file that names another repository gives nothing of it.
    world.run(&["tab", "new", "-c", "lone", "--confined", "--", "cat", "../shop/.git/HEAD"]);
    answer(&screen, &["~/shop/.git/HEAD"], "Deny");
}
