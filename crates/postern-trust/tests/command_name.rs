//! The names under which programs' grants are saved.

use postern_trust::Process;

fn name(command: &str, started_in: &str, folder: &str) -> String {
    let args: Vec<String> = command.split(' ').map(String::from).collect();
    let executable = Some(format!("/bin/{}", args[0]).into());
    let process = Process {
        executable,
        args,
        started_in: Some(started_in.into()),
        folder: Some(folder.into()),
        ..Process::default()
    };
    process.command().unwrap()
}

#[test]
fn a_script_is_named_by_its_file_unless_it_is_in_doubt_which_that_is() {
    assert_eq!(name("python3 ./run.py x", "/a", "/a"), "/bin/python3 /a/run.py");
    assert_eq!(name("python3 /a/run.py", "/a", "/tmp"), "/bin/python3 /a/run.py");
    assert_eq!(name("python3 run.py", "/a", "/tmp"), "/bin/python3 run.py started from /a, now in /tmp");
}

#[test]
fn a_runner_is_named_with_what_chooses_its_code() {
    assert_eq!(name("python3 -m m", "/a", "/a"), "/bin/python3 -m m in /a");
    assert_eq!(name("make -C a -j2 all", "/", "/a"), "/bin/make in /a");
    assert_eq!(name("just --justfile /b/justfile go", "/a", "/a"), "/bin/just --justfile /b/justfile in /a");
    assert_eq!(name("node /lib/yarn.js --cwd=b go", "/a", "/a"), "/bin/node /lib/yarn.js --cwd=b in /a");
    assert_eq!(name("vim notes", "/a", "/a"), "/bin/vim");
}
