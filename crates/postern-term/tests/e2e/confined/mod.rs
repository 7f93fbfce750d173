//! Confined panes. Each test aims only at files, sockets, servers and processes that it made.

mod files;
mod guarded;
mod network;
mod panes;
mod plugins;
mod processes;
mod through_postern;
mod work;

use postern_testkit::{Screen, World};
use std::cell::Cell;
use std::io::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Setting {
    AsItIs,
    Landlock1,
    Landlock4,
    OrdinaryUser,
}

/// The runs mostly wait for dialogs to take answers, so they go side by side.
fn in_each_setting(test: impl Fn(Setting) + Sync) {
    std::thread::scope(|scope| {
        for setting in [Setting::AsItIs, Setting::Landlock1, Setting::Landlock4, Setting::OrdinaryUser] {
            let test = &test;
            std::thread::Builder::new()
                .name(format!("{setting:?}"))
                .spawn_scoped(scope, move || test(setting))
                .unwrap();
        }
    });
}

/// A user with a repository in `~/shop`, some notes, and a made-up key.
fn user(setting: Setting) -> World {
    let world = match setting {
        Setting::AsItIs => crate::world(),
        Setting::Landlock1 => crate::world().with_variable("POSTERN_LANDLOCK_ABI", "1"),
        Setting::Landlock4 => crate::world().with_variable("POSTERN_LANDLOCK_ABI", "4"),
        Setting::OrdinaryUser => crate::world().as_ordinary_user(),
    };
    world.write(".gitconfig", "[user]\nname = Test\nemail = test@example.test\n[init]\ndefaultBranch = main\n");
    world.write(".ssh/id_made_up", "made-up key");
    world.write("notes/one", "note one");
    world.write("shop/probe.py", include_str!("probe.py"));
    world.write("shop/readme", "readme");
    shell(&world, "cd shop && git init -q && git add readme && git commit -qm first");
    world
}

/// Runs a line as the user, outside Postern.
#[track_caller]
fn shell(world: &World, line: &str) -> String {
    world.hand_over_files();
    let output = world.program("sh").args(["-ec", line]).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn attach(world: &World) -> Screen {
    world.hand_over_files();
    let screen = world.attach_with(&[], 100, 30);
    screen.sees("$");
    screen
}

/// Presses a button once the dialog says all of this. It goes to a dialog that waits after three refusals.
#[track_caller]
fn answer(screen: &Screen, says: &[&str], button: &str) {
    screen.until("a question", |terminal| {
        ["POSTERN is asking", "waiting: "].iter().any(|mark| terminal.text(0).contains(mark))
    });
    if !screen.text().contains("POSTERN is asking") {
        screen.prefix("a");
    }
    for text in says {
        screen.sees(text);
    }
    screen.choose(button);
}

/// `probe.py`, in a tab of its own in `~/shop`.
struct Probe<'a> {
    world: &'a World,
    name: String,
    pane: String,
    asks: std::fs::File,
    count: Cell<u32>,
}

/// An expression that the probe is working on.
struct Pending<'a>(&'a Probe<'a>, u32);

impl<'a> Probe<'a> {
    fn confined(world: &'a World, options: &[&str]) -> Self {
        Self::open(world, &[&["--confined"], options].concat())
    }

    /// The positive control: the same probe, with nothing holding it.
    fn unconfined(world: &'a World) -> Self {
        Self::open(world, &["--background"])
    }

    fn open(world: &'a World, options: &[&str]) -> Self {
        let name = (0..)
            .map(|number| format!("probe{number}"))
            .find(|name| !world.path(&format!("shop/{name}.asks")).exists())
            .unwrap();
        shell(world, &format!("mkfifo shop/{name}.asks"));
        let asks =
            std::fs::File::options().read(true).write(true).open(world.path(&format!("shop/{name}.asks"))).unwrap();
        let pane =
            world.run(&[&["tab", "new", "--cwd", "shop"], options, &["--", "python3", "probe.py", &name]].concat());
        Self { world, name, pane, asks, count: Cell::new(0) }
    }

    fn start(&self, expression: &str) -> Pending<'_> {
        self.count.set(self.count.get() + 1);
        (&self.asks).write_all(format!("{} {expression}\n", self.count.get()).as_bytes()).unwrap();
        Pending(self, self.count.get())
    }

    /// Its value, or the name of its error. One that asks would never come back.
    #[track_caller]
    fn gives(&self, expression: &str) -> String {
        self.start(expression).outcome()
    }

    #[track_caller]
    fn expect(&self, expected: &[(&str, &str)]) {
        for (expression, outcome) in expected {
            assert_eq!(self.gives(expression), *outcome, "{expression}");
        }
    }

    /// The outcome once the user has answered a dialog that says all of this.
    #[track_caller]
    fn asks(&self, screen: &Screen, expression: &str, says: &[&str], button: &str) -> String {
        let pending = self.start(expression);
        answer(screen, says, button);
        pending.outcome()
    }
}

impl Pending<'_> {
    fn file(&self) -> String {
        format!("shop/{}.answers", self.0.name)
    }

    fn has_ended(&self) -> bool {
        std::fs::read_to_string(self.0.world.path(&self.file())).unwrap().contains(&format!("</{}>", self.1))
    }

    #[track_caller]
    fn outcome(&self) -> String {
        let (start, end) = (format!("<{}>", self.1), format!("</{}>", self.1));
        let all = self.0.world.file_has(self.file(), &end);
        all.split_once(&start).unwrap().1.split_once(&end).unwrap().0.into()
    }
}

fn content(world: &World, name: &str) -> String {
    std::fs::read_to_string(world.path(name)).unwrap_or_else(|_| "missing".into())
}

/// Each question that the user has answered, as its answer and its permission.
fn answered(world: &World) -> Vec<String> {
    let records = world.list(&["audit"]);
    let answers =
        records.iter().filter_map(|record| Some((record["action"].as_str()?.strip_prefix("request: ")?, record)));
    answers
        .map(|(answer, record)| format!("{answer} {}", record["capabilities"][0].as_str().unwrap_or_default()))
        .collect()
}
