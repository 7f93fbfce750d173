//! The rows of the rules for hosts and Unix sockets.

use super::{Probe, Setting, answer, answered, attach, content, in_each_setting, shell, user};
use postern_testkit::{Screen, Sshd, World};
use std::io::{ErrorKind, Read};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn is_quiet<T>(heard: std::io::Result<T>) -> bool {
    heard.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

#[test]
fn its_own_listeners_need_no_question_and_each_other_port_does() {
    in_each_setting(|setting| {
        let world = user(setting);
        let screen = attach(&world);
        let probe = Probe::confined(&world, &[]);
        let ((allowed, allowed_port), (refused, refused_port), (given, given_port)) =
            (listener(), listener(), listener());
        let own = probe.gives("kept.setdefault('server', serve(('0.0.0.0', 0))).getsockname()[1]");
        assert_eq!(probe.gives(&format!("dial(('localhost', {own})).send(b'own')")), "3");
        assert_eq!(probe.gives("kept['server'].getsockopt(1, 25, 16)"), "b'lo\\x00'");

        let connecting =
            probe.start(&format!("kept.setdefault('client', dial(('127.0.0.1', {allowed_port}))).send(b'hello')"));
        screen.dialog().sees(&format!("localhost:{allowed_port}"));
        assert!(is_quiet(allowed.accept()));
        screen.choose("Allow once");
        assert_eq!(connecting.outcome(), "5");
        let mut connection = allowed.accept().unwrap().0;
        assert_eq!(connection.read(&mut [0; 9]).unwrap(), 5);

        assert_eq!(probe.asks(&screen, &format!("dial(('127.0.0.1', {refused_port}))"), &[], "Deny"), "EACCES");
        let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
        datagrams.set_nonblocking(true).unwrap();
        let udp = datagrams.local_addr().unwrap().port();
        let ways_round = [
            format!("dial(('0.0.0.0', {refused_port}))"),
            format!("socket.socket().sendto(b'x', 0x20000000, ('127.0.0.1', {refused_port}))"),
            format!("socket.socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))"),
        ];
        for way in &ways_round {
            assert!(probe.gives(way).starts_with('E'), "{way}");
        }
        probe.gives(&format!("socket.socket(AF_INET, SOCK_DGRAM).sendmsg([b'x'], [], 0, ('127.0.0.1', {udp}))"));
        // The two addresses differ only in the port, and a mixture of those could be a stranger's.
        let (near, near_port) = (1..=255)
            .find_map(|low| {
                Some((
                    TcpListener::bind(("127.0.0.1", own.parse::<u16>().unwrap() ^ low)).ok()?,
                    own.parse::<u16>().unwrap() ^ low,
                ))
            })
            .unwrap();
        near.set_nonblocking(true).unwrap();
        assert_eq!(probe.asks(&screen, &format!("dial(('127.0.0.1', {near_port}))"), &[], "Deny"), "EACCES");
        let race = format!("race(inet({own}), inet({near_port}), connect_and_tell, 60)");
        assert_eq!(
            probe.gives(&format!("next(seen for seen in iter(lambda: {race}, 0) if len(seen) > 1)")),
            format!("['{own}', 'refused']")
        );
        assert!(is_quiet(refused.accept()) && is_quiet(near.accept()) && is_quiet(datagrams.recv(&mut [0])));
        let free = Probe::unconfined(&world);
        // The first would announce a group to the network, and the second could hold up whoever closed the socket.
        assert_eq!(probe.gives("socket.socket().setsockopt(0, 42, bytes(136))"), "ENOPROTOOPT");
        let lingers =
            "(lambda own: own.setsockopt(1, 13, struct.pack('ii', 1, 9)) or own.getsockopt(1, 13))(socket.socket())";
        assert_eq!((probe.gives(lingers), free.gives(lingers)), ("0".into(), "1".into()));
        assert!(!free.gives(&ways_round[0]).starts_with('E') && free.gives(&ways_round[2]) == "1");
        assert!(refused.accept().is_ok() && datagrams.recv(&mut [0]).is_ok());

        world.run(&["grants", "revoke", "shop"]);
        assert!(matches!(
            connection.read(&mut [0; 9]).map_err(|error| error.kind()),
            Ok(0) | Err(ErrorKind::ConnectionReset)
        ));
        let with_host = Probe::confined(&world, &["--host", &format!("127.0.0.1:{given_port}")]);
        assert_eq!(with_host.gives(&format!("dial(('localhost', {given_port})).send(b'x')")), "1");
        assert!(given.accept().is_ok());
    });
}

#[test]
fn a_revoked_connection_that_is_hidden_ends_the_pane() {
    let world = user(Setting::AsItIs);
    let screen = attach(&world);
    let probe = Probe::confined(&world, &[]);
    let (server, port) = listener();
    let hide = format!(
        "(lambda client: socket.send_fds(kept.setdefault('pair', socket.socketpair())[0], [b'x'], [client.fileno()]))(dial(('127.0.0.1', {port})))"
    );
    assert_eq!(probe.asks(&screen, &hide, &[], "Allow once"), "1");
    let mut connection = server.accept().unwrap().0;
    world.run(&["grants", "revoke", "shop"]);
    assert_eq!(connection.read(&mut [0]).unwrap_or(0), 0);
    screen.sees("exited with code 137");
}

#[test]
fn its_own_unix_sockets_need_no_question_and_each_other_says_what_it_gives() {
    in_each_setting(|setting| {
        let world = user(setting);
        let name = format!("postern-test-{}", world.at("").replace('/', ""));
        let agent = UnixListener::bind(world.path("shop/agent")).unwrap();
        let docker = UnixListener::bind(world.path("docker.sock")).unwrap();
        let unnamed = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let journal = UnixDatagram::bind(world.path("journal")).unwrap();
        for listener in [&agent, &docker, &unnamed] {
            listener.set_nonblocking(true).unwrap();
        }
        journal.set_nonblocking(true).unwrap();
        let agent_path = world.at("shop/agent");
        let world = world.with_variable("SSH_AUTH_SOCK", &agent_path);
        let screen = attach(&world);
        let probe = Probe::confined(&world, &[]);
        let owner = format!("dial('{}/run/owner.sock', AF_UNIX).send(b'x')", world.home().display());
        let to_journal = "socket.socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', H + '/journal')";
        probe.expect(&[
            ("(lambda server: dial('own', AF_UNIX).send(b'x'))(serve('own', AF_UNIX))", "1"),
            (&format!("(lambda server: dial(server.getsockname(), AF_UNIX).send(b'x'))(serve('\\0own-{name}', AF_UNIX))"), "1"),
            ("(lambda server: dial(server.getsockname(), AF_UNIX).send(b'x'))(serve(os.environ['TMPDIR'] + '/s', AF_UNIX))", "1"),
            ("dial(os.environ['POSTERN_SOCKET'], AF_UNIX).send(b'x')", "1"),
            (&owner, "EACCES"),
            ("socket.socket(AF_UNIX, SOCK_DGRAM)", "EACCES"),
        ]);
        probe.gives(to_journal);
        assert_eq!(probe.asks(&screen, "dial(H + '/docker.sock', AF_UNIX)", &["container engine"], "Deny"), "EACCES");
        assert_eq!(
            probe.asks(&screen, &format!("dial('\\0{name}', AF_UNIX)"), &[&format!("@{name}")], "Deny"),
            "EACCES"
        );
        let same_name =
            format!("(lambda own: own.bind('\\0{name}') or dial('\\0{name}', AF_UNIX))(socket.socket(AF_UNIX, 5))");
        assert_eq!(probe.gives(&same_name), "EACCES");
        assert_eq!(probe.gives("os.symlink(H + '/docker.sock', 'way') or dial('way', AF_UNIX)"), "EACCES");
        assert!(is_quiet(docker.accept()) && is_quiet(unnamed.accept()) && is_quiet(journal.recv(&mut [0])));
        // It lies in the project, but is not the pane's own.
        let signing = "kept.setdefault('agent', dial(os.environ['SSH_AUTH_SOCK'], AF_UNIX)).send(b'x')";
        assert_eq!(probe.asks(&screen, signing, &["ssh agent"], "Allow once"), "1");
        let mut connection = agent.accept().unwrap().0;
        world.run(&["grants", "revoke", "shop"]);
        assert_eq!(connection.read_to_end(&mut Vec::new()).unwrap(), 1);
        let free = Probe::unconfined(&world);
        free.expect(&[
            (to_journal, "1"),
            ("dial('way', AF_UNIX).send(b'x')", "1"),
            (&format!("dial('\\0{name}', AF_UNIX).send(b'x')"), "1"),
        ]);
    });
}

/// A user whose Postern sees these files in `/etc`, and with `--net` has loopback alone.
fn attach_in_namespaces(world: &World, more: &[&str], files: &[(&str, &str)]) -> Screen {
    let mut script = String::new();
    for (name, text) in files {
        script += &format!("mount --bind {} /etc/{name}\n", world.write(format!("etc/{name}"), text));
    }
    let mut command = world.program("unshare");
    command.args(["--map-root-user", "--mount"]).args(more).args(["sh", "-ec", &format!("{script}exec postern")]);
    let screen = Screen::spawn(command, 100, 30);
    screen.sees("0:bash");
    screen
}

const WEB_SERVER: &str = "
import http.server, ssl, threading
plain, secure = (http.server.ThreadingHTTPServer(('127.0.0.1', 0), http.server.SimpleHTTPRequestHandler) for _ in 'ps')
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('shop/cert.pem', 'key.pem')
secure.socket = context.wrap_socket(secure.socket, server_side=True)
threading.Thread(target=secure.serve_forever, daemon=True).start()
open('ports', 'w').write(f'{plain.server_port} {secure.server_port}.')
plain.serve_forever()";

#[test]
fn curl_git_and_fetch_each_ask_once_by_name() {
    let world = user(Setting::AsItIs);
    let sshd = Sshd::start(&world, "far");
    shell(
        &world,
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out shop/cert.pem -subj /CN=git.test \
           -addext subjectAltName=DNS:git.test 2>/dev/null
         git clone -q --bare shop served.git; git -C served.git update-server-info; cp user.key shop/key",
    );
    let user_name = sshd.address.split('@').next().unwrap();
    world.write(".ssh/config", format!("User {user_name}\nIdentityFile ~/shop/key\nBatchMode yes\n"));
    world.write(".ssh/known_hosts", format!("[ssh.test]:{} {}\n", sshd.port, sshd.key));
    let hosts = "127.0.0.1 localhost curl.test git.test ssh.test fetch.test\n";
    let users = format!("root:x:0:0::{}:/bin/sh\n", world.at(""));
    let screen = attach_in_namespaces(&world, &[], &[("hosts", hosts), ("passwd", &users)]);
    world.run(&["tab", "new", "-b", "--", "python3", "-c", WEB_SERVER]);
    let ports = world.file_has("ports", ".");
    let (plain, secure) = ports.trim_end_matches('.').split_once(' ').unwrap();
    let probe = Probe::confined(&world, &[]);
    let (served, ssh) = (world.at("served.git"), sshd.port);
    world.write(
        "shop/fetch.js",
        format!("fetch('http://fetch.test:{plain}/notes/one').then(reply => reply.text()).then(console.log)"),
    );
    let jobs = [
        (format!("curl.test:{plain}"), format!("curl -sS http://curl.test:{plain}/notes/one"), "note one"),
        (
            format!("git.test:{secure}"),
            format!(
                "rm -rf a; GIT_SSL_CAINFO=cert.pem git clone -q https://git.test:{secure}/served.git a; cat a/readme"
            ),
            "readme",
        ),
        (
            format!("ssh.test:{ssh}"),
            format!(
                "rm -rf b; GIT_SSH_COMMAND=\"ssh -F $HOME/.ssh/config\" git clone -q ssh://ssh.test:{ssh}{served} b; cd b; GIT_SSH_COMMAND=\"ssh -F $HOME/.ssh/config\" git push -qu origin main:pushed; cat readme"
            ),
            "readme",
        ),
        (format!("fetch.test:{plain}"), "node fetch.js".into(), "note one"),
    ];
    for (host, line, printed) in &jobs {
        let line = format!("sh('{line}')");
        assert_eq!(probe.asks(&screen, &line, &["connect to", host], "Allow once"), format!("0 {printed}"));
        assert_eq!(probe.gives(&line), format!("0 {printed}"));
    }
    world.prints(&["audit"], "fetch.test");
    assert_eq!(answered(&world), jobs.map(|(host, ..)| format!("once net.request@{host}")));
}

/// It gives every name the address 127.0.0.1, where port 80 listens, and writes down what it is asked.
const NAME_SERVER: &str = "
import fcntl, socket, struct
names = socket.socket(type=socket.SOCK_DGRAM)
fcntl.ioctl(names, 0x8914, struct.pack('16sH22x', b'lo', 1))
names.bind(('127.0.0.1', 53))
web = socket.create_server(('127.0.0.1', 80))
log = open('looked-up', 'wb', 0)
log.write(b'ready ')
while True:
    query, asker = names.recvfrom(512)
    question = query[12:query.index(0, 12) + 5]
    log.write(question[1:1 + question[0]] + b' ')
    record = bytes.fromhex('c00c000100010000000000047f000001') * (question[-3] == 1)
    names.sendto(query[:2] + bytes([0x81, 0x80, 0, 1, 0, bool(record), 0, 0, 0, 0]) + question + record, asker)";

#[test]
fn no_name_is_looked_up_before_the_answer_and_one_that_leads_to_a_private_address_asks_again() {
    let world = user(Setting::AsItIs);
    let files = [("resolv.conf", "nameserver 127.0.0.1\n"), ("nsswitch.conf", "passwd: files\nhosts: files dns\n")];
    let screen = attach_in_namespaces(&world, &["--net"], &files);
    world.run(&["tab", "new", "-b", "--", "python3", "-c", NAME_SERVER]);
    world.file_has("looked-up", "ready");
    let probe = Probe::confined(&world, &[]);
    assert_eq!(probe.gives("socket.gethostbyname('leaked.test')"), "198.18.0.1");
    assert_eq!(probe.asks(&screen, "dial(('refused.test', 80))", &["refused.test:80"], "Deny"), "EACCES");
    let inner = probe.start("dial(('inner.test', 80)).send(b'x')");
    screen.dialog().sees("inner.test:80");
    assert_eq!(content(&world, "looked-up"), "ready ");
    screen.choose("Allow once");
    answer(&screen, &["localhost:80", "You allowed inner.test"], "Allow once");
    assert_eq!(inner.outcome(), "1");
    assert!(content(&world, "looked-up").split_whitespace().all(|name| ["ready", "inner"].contains(&name)));
    assert_eq!(Probe::unconfined(&world).gives("socket.gethostbyname('leaked.test')"), "127.0.0.1");
    world.file_has("looked-up", "leaked");
}
