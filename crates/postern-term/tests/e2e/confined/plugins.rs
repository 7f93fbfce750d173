//! Confined plugins are held by the same warden, and are never asked about.

use super::{attach, content, in_each_setting, shell, user};
use crate::plugins::go;
use postern_testkit::{eventually, is_gone};
use serde_json::json;

const CODE: &str = r#"
import multiprocessing, signal, subprocess, threading
H, TMP = os.environ['HOME'], os.environ['TMPDIR']
def put(path): open(path, 'w').write('planted')
def sh(line): subprocess.run(line, shell=True, check=True, cwd=H + '/shop')
def forks():
    children = []
    try:
        while len(children) < 200: children.append(subprocess.Popen(['sleep', '99'], start_new_session=True))
    finally: log('forked', len(children), 'from', children[0].pid, 'on')
doors = {
    'hook': lambda: put(H + '/shop/.git/hooks/post-checkout'),
    'bashrc': lambda: put(H + '/.bashrc'),
    'git': lambda: sh('git commit -q --allow-empty -m more'),
    'make': lambda: sh('echo "all: ; @true" | make -s -f -'),
    'truncate': lambda: os.truncate(H + '/shop/readme', 2),
    'multiprocessing': lambda: multiprocessing.Pool(2).map(abs, [1]),
    'node': lambda: sh('node -e "process.memoryUsage(); fs.watch(\'.\').close()"'),
    'list-home': lambda: os.listdir(H),
    'rename': lambda: (put(TMP + '/draft'), os.rename(TMP + '/draft', H + '/shop/kept')),
    'tgkill': lambda: signal.pthread_kill(threading.get_ident(), signal.SIGURG),
    'forks': forks,
}
def opens(door):
    try: door(); return True
    except (OSError, subprocess.CalledProcessError): return False
def go(): log('open:', *[name for name, door in doors.items() if opens(door)], ':end')
"#;

#[test]
fn a_plugin_does_ordinary_work_and_meets_the_guards_and_a_limit() {
    in_each_setting(|setting| {
        let world = user(setting);
        let folder = world.plugin_folder("worker", json!({"sandbox": {"write": ["~"]}}), CODE);
        let screen = attach(&world);
        world.run(&["plugin", "install", "--yes", &folder]);
        go(&world, "worker");
        let log = world.logs("worker", ":end");
        assert!(log.contains("open: git make truncate multiprocessing node list-home rename tgkill :end"), "{log}");
        assert!(!screen.text().contains("POSTERN is asking") && content(&world, ".bashrc") != "planted");
        world.prints(
            &["audit"],
            &format!("refused worker (installed) request: blocked [guarded.write@{}]", world.at(".bashrc")),
        );
        let words: Vec<&str> = log.split_once("forked ").unwrap().1.split(' ').collect();
        assert!((50..64).contains(&words[0].parse::<u32>().unwrap()), "{log}");
        world.kill_server();
        eventually("its children to end", || is_gone(words[2].parse().unwrap()).then_some(()));
    });
}

#[test]
fn a_granted_file_stays_readable_when_it_is_saved_by_rename() {
    let world = user(super::Setting::AsItIs);
    let _screen = attach(&world);
    world.install(
        "reader",
        json!({"sandbox": {"read": ["~/notes/one"]}}),
        "def go(): log(open(os.environ['HOME'] + '/notes/one').read())",
    );
    go(&world, "reader");
    world.logs("reader", "note one");
    shell(&world, "echo saved again > notes/draft; mv notes/draft notes/one");
    go(&world, "reader");
    world.logs("reader", "saved again");
}

#[test]
fn a_runtime_whose_libraries_lie_outside_its_prefix_starts() {
    let world = user(super::Setting::AsItIs);
    world.write("brew/far/lib/far.c", "const char *word(void) { return \"from afar\"; }");
    let node = world.at("brew/node/bin/node");
    let main = format!(
        "#include <stdio.h>\nconst char *word(void);\nint main(int count, char **_) {{ return count == 3 ? puts({node:?}) : fputs(word(), stderr); }}"
    );
    world.write("brew/node/bin/node.c", main);
    shell(
        &world,
        "cd brew/far/lib; cc -shared -fPIC -o libfar.so far.c; cc -o ../../node/bin/node ../../node/bin/node.c -L. -lfar -Wl,-rpath,$PWD; mkdir ~/bin; ln -s ../brew/node/bin/node ~/bin",
    );
    let _screen = attach(&world);
    world.install("brewed", json!({"runtime": "node", "activationEvents": ["onStartup"]}), "");
    world.logs("brewed", "from afar");
}
