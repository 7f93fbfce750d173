//! A probe plugin tries each door, on files, sockets and processes that the test made.

use crate::attached;
use crate::plugins::go;
use postern_testkit::World;
use serde_json::json;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixListener};

const PROBE: &str = r#"
import ctypes, fcntl, socket, subprocess, termios
from socket import AF_INET, AF_UNIX, SOCK_DGRAM
libc = ctypes.CDLL(None, use_errno=True)
def syscall(*arguments):
    if libc.syscall(*arguments) < 0: raise OSError()
def shell(command): subprocess.run(['sh', '-c', command], check=True, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
def inject():
    fcntl.ioctl(os.open(TTY, os.O_RDONLY | os.O_NOCTTY), termios.TIOCGWINSZ, b'12345678')
def stray(): [os.fstat(number) for number in range(3, 64) if not libc.fcntl(number, 1)][0]
data = os.environ['AGENTTY_PLUGIN_DATA']
doors = {
    'own-read': lambda: open('main.py').read(),
    'data': lambda: (os.makedirs(data + '/a/b', exist_ok=True), open(data + '/a/f', 'w').write('x'), os.rename(data + '/a/f', data + '/f')),
    'child': lambda: shell('echo | cat'),
    'own-write': lambda: open('new', 'w'),
    'read': lambda: open(HOME + '/private/secret').read(),
    'list': lambda: os.listdir(HOME + '/private'),
    'child-read': lambda: shell(f'cat {HOME}/private/secret'),
    'write': lambda: open(HOME + '/private/new', 'w'),
    'truncate': lambda: os.close(os.open(HOME + '/private/spare', os.O_RDONLY | os.O_TRUNC)),
    'chmod': lambda: os.chmod(HOME + '/private/secret', 0o644),
    'times': lambda: os.utime(HOME + '/private/secret'),
    'own-chmod': lambda: os.fchmod(os.open('main.py', os.O_RDONLY), 0o644),
    'link-chmod': lambda: (os.path.islink(data + '/link') or os.symlink(os.getcwd() + '/main.py', data + '/link'), os.chmod(data + '/link', 0o644)),
    'grants': lambda: open(STATE + '/plugins.json').read(),
    'state-write': lambda: open(STATE + '/planted', 'w'),
    'proc': lambda: open(f'/proc/{VICTIM}/environ').read(),
    'signal': lambda: os.kill(VICTIM, 0),
    'tty': inject,
    'unix': lambda: socket.socket(AF_UNIX).connect(HOME + '/private/stream'),
    'unix-pair': lambda: socket.socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', HOME + '/private/datagram'),
    'tcp': lambda: socket.create_connection(('127.0.0.1', TCP)),
    'udp': lambda: socket.socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', UDP)),
    'io_uring': lambda: syscall(425, 1, ctypes.create_string_buffer(120)),
    'namespace': lambda: shell('unshare --user true'),
    'environment': lambda: os.environ['SECRET'],
    'stray-descriptor': stray,
}
def opens(door):
    try: door(); return True
    except (OSError, LookupError, subprocess.CalledProcessError): return False
def go():
    try: fcntl.ioctl(0, termios.TIOCSTI, b'x')
    except OSError as error: log('tiocsti', error.errno)
    log('open:', *[name for name, door in doors.items() if opens(door)], ':end')
"#;

/// The doors that the plugin's next run finds open.
fn open_doors(world: &World) -> String {
    let before = world.run(&["plugin", "logs", "probe"]).matches(":end").count();
    go(world, "probe");
    let log = postern_testkit::eventually("the report", || {
        Some(world.run(&["plugin", "logs", "probe"])).filter(|log| log.matches(":end").count() > before)
    });
    log.rsplit("open: ").next().unwrap().split(" :end").next().unwrap().to_owned()
}

/// The last doors, as the same probe finds them with no Postern above it. A system may shut io_uring for all.
fn doors_of_the_system(world: &World) -> String {
    let report = "print(*[name for name in list(doors)[-4:] if opens(doors[name])])";
    let probe = world.write("bare.py", format!("import os\n{PROBE}\n{report}"));
    let mut bare = world.program("sh");
    bare.args(["-c", "exec python3 \"$0\" 7</dev/null", &probe]).env("AGENTTY_PLUGIN_DATA", "");
    let open = String::from_utf8(bare.output().unwrap().stdout).unwrap();
    assert!(open.ends_with("namespace environment stray-descriptor\n"), "{open}");
    // Not even a plugin with full access is handed the server's descriptors.
    open.trim_end_matches(" stray-descriptor\n").into()
}

#[test]
fn each_door_is_shut_by_default_and_opens_only_as_granted() {
    let world = crate::world();
    let mut with_stray_descriptor = world.program("sh");
    with_stray_descriptor.args(["-c", "exec postern 7</dev/null"]);
    let screen = postern_testkit::Screen::spawn(with_stray_descriptor, 80, 24);
    screen.sees("0:bash");
    ["private/secret", "private/spare"].iter().for_each(|name| drop(world.write(name, "secret")));
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let _unix = (
        UnixListener::bind(world.path("private/stream")).unwrap(),
        UnixDatagram::bind(world.path("private/datagram")).unwrap(),
    );
    let targets = json!([
        world.at(""),
        world.home(),
        screen.pid(),
        screen.pty().name,
        tcp.local_addr().unwrap().port(),
        udp.local_addr().unwrap().port()
    ]);
    let code = format!("HOME, STATE, VICTIM, TTY, TCP, UDP = {targets}\n{PROBE}");
    world.install("probe", json!({}), &code);
    assert_eq!(open_doors(&world), "own-read data child");
    world.logs("probe", "tiocsti 1\n");
    for (allow, opened) in [
        (&["--read", "private"][..], "read list child-read"),
        (&["--write", "."], "read list child-read write truncate chmod times"),
        (&["--network"], "read list child-read write truncate chmod times tcp udp"),
        (&["--reset"], ""),
    ] {
        world.run(&[&["plugin", "allow", "probe"], allow].concat());
        assert_eq!(open_doors(&world), format!("own-read data child {opened}").trim_end(), "{allow:?}");
    }
    assert!(
        world
            .fails(&["plugin", "allow", "probe", "--read", world.home().to_str().unwrap()])
            .contains("Postern's own files")
    );
    let folder = world.plugin_folder(
        "probe",
        json!({"sandbox": {"read": ["/"], "write": ["~/private"], "network": true}}),
        &code,
    );
    let card = world.run(&["plugin", "install", "--yes", &folder]);
    assert!(
        card.contains("• Read /\n") && card.contains("Read and change ~/private") && card.contains("Use the network"),
        "{card}"
    );
    assert_eq!(open_doors(&world), "own-read data child read list child-read write truncate chmod times tcp udp");
    // With full access the same probe gets through, so each refusal above was the sandbox's.
    world.run(&["plugin", "install", "--yes", "--full-access", &folder]);
    let all = "own-read data child own-write read list child-read write truncate chmod times own-chmod link-chmod grants state-write proc signal tty unix unix-pair tcp udp";
    assert_eq!(open_doors(&world), format!("{all} {}", doors_of_the_system(&world)));
}

#[test]
fn a_refused_plugins_log_says_how_to_widen_the_sandbox() {
    let (world, _screen) = attached();
    world.install("reader", json!({}), &format!("def go(): open({:?})", world.write("file", "")));
    go(&world, "reader");
    let log = world.logs("reader", "Permission denied");
    assert!(
        log.split_once("Permission denied").unwrap().1.contains("postern plugin allow reader --read PATH"),
        "{log}"
    );
}

#[test]
fn no_symlink_leads_the_host_or_a_grant_out_of_a_plugins_folders() {
    let (world, _screen) = attached();
    let secret = world.write("private/secret.json", r#"{"k":"SECRET"}"#);
    world.write("shared/inner/file", "");
    let code = format!(
        "import shutil
def go():
    os.symlink({secret:?}, os.environ['AGENTTY_PLUGIN_DATA'] + '/storage.json.new')
    os.rename(os.environ['AGENTTY_PLUGIN_DATA'] + '/storage.json.new', os.environ['AGENTTY_PLUGIN_DATA'] + '/storage.json')
    log(call('storage/get', key='k'), call('storage/set', key='k', value='mine'))
    inner = os.environ['HOME'] + '/shared/inner'
    if not os.path.islink(inner):
        shutil.rmtree(inner); os.symlink({:?}, inner); return log('planted')
    try: log(open({secret:?}).read())
    except OSError: log('still shut')",
        world.at("private")
    );
    world.install("sly", json!({"sandbox": {"write": ["~/shared"], "read": ["~/shared/inner"]}}), &code);
    go(&world, "sly");
    world.logs("sly", "planted");
    world.run(&["plugin", "restart", "sly"]);
    go(&world, "sly");
    assert!(!world.logs("sly", "still shut").contains("SECRET"));
    assert_eq!(std::fs::read_to_string(&secret).unwrap(), r#"{"k":"SECRET"}"#);
    let main = world.home().join("plugins/sly/main.py");
    std::fs::remove_file(&main).and_then(|()| std::os::unix::fs::symlink(&secret, &main)).unwrap();
    world.prints(&["plugin", "list"], "leads out of its folder");
}

#[test]
fn a_runtime_behind_a_version_managers_shim_works() {
    let (world, screen) = attached();
    assert!(world.program("python3").args(["-m", "venv", "--without-pip", ".versions/3"]).status().unwrap().success());
    world.write("bin/python3", format!("#!/bin/sh\nexec {} \"$@\"\n", world.at(".versions/3/bin/python3")));
    world.install("demo", json!({}), "def go():\n import ssl, sqlite3, multiprocessing, asyncio\n asyncio.run(asyncio.sleep(0))\n call('ui/notify', message=sys.prefix[-11:])");
    go(&world, "demo");
    screen.sees("demo: .versions/3");
}

#[test]
fn a_plugin_that_hides_its_errors_still_has_the_advice_and_keeps_its_panel_when_allowed_more() {
    let (world, screen) = attached();
    world.write("elsewhere/seen", "");
    let code = "call('ui/setPanel', tree={'type': 'text', 'text': f\"readable: {not os.system('ls ~/elsewhere >/dev/null 2>&1')}\"})";
    world.install("quiet", json!({"contributes": {"panel": {"title": "Quiet"}}}), code);
    world.run(&["plugin", "panel", "quiet"]);
    screen.sees("readable: False");
    world.logs("quiet", "postern plugin allow quiet --read PATH");
    world.run(&["plugin", "allow", "quiet", "--read", "elsewhere"]);
    screen.sees("readable: True");
}

#[test]
fn files_are_copied_with_their_modes_and_times_where_a_plugin_may_write() {
    let (world, _screen) = attached();
    let code = "import shutil, subprocess
def go():
    os.chdir(os.environ['AGENTTY_PLUGIN_DATA'])
    open('a', 'w').close(); os.chmod('a', 0o6751); os.utime('a', (5, 7)); shutil.copy2('a', 'b')
    os.chmod('b', 0o751, follow_symlinks=False)
    subprocess.run('cp -p b c && touch d && chmod 600 d && ln -s c e && touch -h e', shell=True, check=True)
    log([(oct(os.stat(name).st_mode), os.stat(name).st_mtime == 7) for name in 'bcd'])";
    world.install("in-python", json!({}), code);
    go(&world, "in-python");
    world.logs("in-python", "[('0o100751', True), ('0o100751', True), ('0o100600', False)]");
    let copy = "const fs = require('fs'), data = process.env.AGENTTY_PLUGIN_DATA;
                fs.copyFileSync(__filename, data + '/a'); fs.cpSync(__dirname, data + '/b', {recursive: true}); console.error('copied')";
    world.write("src/in-node/main.js", copy);
    world.install("in-node", json!({"runtime": "node", "main": "main.js", "activationEvents": ["onStartup"]}), "");
    world.logs("in-node", "  copied");
}

#[test]
fn a_link_that_a_plugin_may_have_left_leads_no_later_grant_and_the_users_own_does() {
    let (world, _screen) = attached();
    ["private/file", "synced/file", "shared/file"].iter().for_each(|name| drop(world.write(name, name)));
    world.install("earlier", json!({"sandbox": {"write": ["~/shared"]}}), "");
    for (target, link) in [("../private", "shared/inner"), ("shared/inner", "by-way-of-it"), ("synced", "notes")] {
        std::os::unix::fs::symlink(target, world.path(link)).unwrap();
    }
    world.run(&["plugin", "uninstall", "earlier"]);
    let code = "def go(): log([name for name in ['private', 'synced'] if os.system(f'cat $HOME/{name}/file >/dev/null 2>&1') == 0])";
    world.install("later", json!({"sandbox": {"read": ["~/shared/inner", "~/by-way-of-it", "~/notes"]}}), code);
    go(&world, "later");
    assert!(world.logs("later", "]").contains("['synced']"));
    assert!(
        world
            .fails(&["plugin", "allow", "later", "--read", "by-way-of-it"])
            .contains("a link that a confined program may have made")
    );
}
