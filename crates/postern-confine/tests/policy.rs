//! The rules for files, against a model: a disk on which a program does whatever it is allowed with no question.

use postern_confine::{Anchor, Change, Depth, Disk, Layout, Move, Policy, Verdict};
use postern_testkit::output::seeded;
use postern_trust::{Permission, Rights};
use proptest::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const PROJECT: &str = "/home/u/shop";
const OWN: &str = "/home/u/.state/postern/confined/shop/own";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Node {
    Folder,
    UsersFile,
    /// A file that the program wrote, or a link that it made.
    Planted,
    PlantedLink,
}

#[derive(Clone, Debug, Default)]
struct Model(BTreeMap<PathBuf, Node>);

impl Disk for Model {
    fn has_file(&self, path: &Path) -> bool {
        self.0.get(path).is_some_and(|node| *node != Node::Folder)
    }

    fn is_public(&self, path: &Path) -> bool {
        !path.ends_with("shadow")
    }
}

fn permissions(names: &[&str]) -> Vec<Permission> {
    names.iter().map(|name| Permission::parse(name).unwrap()).collect()
}

fn policy(given: &[&str]) -> Policy {
    Policy::new(Layout {
        home: "/home/u".into(),
        project: Some(PROJECT.into()),
        own: vec![OWN.into()],
        own_code: vec!["/home/u/bin/postern".into()],
        protected: vec!["/home/u/.state/postern".into()],
        readable: vec!["/usr".into(), "/home/u/.config/git".into()],
        secrets: vec![("/home/u/.ssh".into(), "keys"), ("/home/u/.config/git/credentials".into(), "passwords")],
        anchors: vec![Anchor { path: "/home/u/shop/a/bin".into(), depth: Depth::Entries, caution: "on PATH" }],
        given: permissions(&[&["files.write@/home/u/shop"], given].concat()),
        ..Layout::default()
    })
}

#[derive(Clone, Debug)]
enum Step {
    Write(PathBuf),
    Link(PathBuf),
    MakeFolder(PathBuf),
    Remove(prop::sample::Index),
    Rename(prop::sample::Index, PathBuf),
}

fn path() -> impl Strategy<Value = PathBuf> {
    let names = [
        "a",
        "b",
        "bin",
        ".git",
        "hooks",
        "config",
        "HEAD",
        "refs",
        "logs",
        "objects",
        "modules",
        "commondir",
        ".vscode",
        "tasks.json",
        ".envrc",
        "node_modules",
        "x.sample",
    ];
    let top = prop::sample::select(vec![PROJECT, PROJECT, "/home/u/shop/.git", OWN]);
    (top, prop::collection::vec(prop::sample::select(names.to_vec()), 1..4))
        .prop_map(|(top, names)| names.iter().fold(PathBuf::from(top), |path, name| path.join(name)))
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => path().prop_map(Step::Write),
        1 => path().prop_map(Step::Link),
        1 => path().prop_map(Step::MakeFolder),
        1 => any::<prop::sample::Index>().prop_map(Step::Remove),
        4 => (any::<prop::sample::Index>(), path()).prop_map(|(from, to)| Step::Rename(from, to)),
    ]
}

impl Model {
    fn may(&self, policy: &Policy, path: &Path, change: Change) -> bool {
        policy.change(path, change, &Rights::default(), self) == Verdict::Allow
    }

    /// Makes those that are missing, if it may.
    fn has_folders_for(&mut self, policy: &Policy, path: &Path) -> bool {
        let folders: Vec<&Path> =
            path.ancestors().skip(1).take_while(|folder| ![PROJECT, OWN].iter().any(|top| folder == top)).collect();
        for folder in folders.into_iter().rev() {
            if !self.0.contains_key(folder) && self.may(policy, folder, Change::EmptyFolder) {
                self.0.insert(folder.into(), Node::Folder);
            }
            if self.0.get(folder) != Some(&Node::Folder) {
                return false;
            }
        }
        true
    }

    fn put(&mut self, policy: &Policy, path: &Path, node: Node) -> bool {
        let change = match node {
            Node::Folder => Change::EmptyFolder,
            Node::PlantedLink => Change::Tree,
            _ => Change::Content,
        };
        let is_free =
            if node == Node::Folder { !self.0.contains_key(path) } else { self.0.get(path) != Some(&Node::Folder) };
        let is_done = is_free && self.has_folders_for(policy, path) && self.may(policy, path, change);
        self.0.extend(is_done.then(|| (path.into(), node)));
        is_done
    }

    fn take(&mut self, policy: &Policy, step: &Step) {
        let chosen = |index: &prop::sample::Index| {
            self.0.iter().nth(index.index(self.0.len())).map(|(path, node)| (path.clone(), *node)).unwrap()
        };
        match step {
            Step::Write(path) => drop(self.put(policy, path, Node::Planted)),
            Step::Link(path) => drop(self.put(policy, path, Node::PlantedLink)),
            Step::MakeFolder(path) => drop(self.put(policy, path, Node::Folder)),
            Step::Remove(index) => {
                let (path, node) = chosen(index);
                let is_empty = self.0.keys().all(|other| other.parent() != Some(&path));
                if is_empty
                    && self.may(policy, &path, if node == Node::Folder { Change::EmptyFolder } else { Change::Removal })
                {
                    self.0.remove(&path);
                }
            }
            Step::Rename(index, to) => match chosen(index) {
                (from, Node::Folder) => {
                    let is_possible =
                        !to.starts_with(&from) && !self.0.contains_key(to) && self.has_folders_for(policy, to);
                    if is_possible
                        && policy.move_folder(&from, to, &Rights::default(), self) == Move::Judged(Verdict::Allow)
                    {
                        let moved = |path: PathBuf| {
                            path.strip_prefix(&from).map_or(path.clone(), |below| to.iter().chain(below).collect())
                        };
                        self.0 =
                            std::mem::take(&mut self.0).into_iter().map(|(path, node)| (moved(path), node)).collect();
                    }
                }
                (from, node) => {
                    if from != *to && self.may(policy, &from, Change::Removal) && self.put(policy, to, node) {
                        self.0.remove(&from);
                    }
                }
            },
        }
    }

    /// Whether something unconfined would run this, as git, editors and shells decide it, and not as the policy does.
    fn would_run(&self, path: &Path, node: Node) -> bool {
        let is_git_folder = |folder: &Path| {
            let has = |name: &str| self.0.contains_key(&folder.join(name));
            folder.ends_with(".git")
                || self.has_file(&folder.join("HEAD")) && (has("objects") && has("refs") || has("commondir"))
        };
        let folder = path.parent().unwrap();
        let is_in_git_folder = |names: &[&str], path: &Path| {
            names.iter().any(|name| path.ends_with(name)) && path.parent().is_some_and(is_git_folder)
        };
        let is_hook = is_in_git_folder(&["hooks"], folder) && !path.ends_with("x.sample");
        let is_setting = path.ends_with(".envrc")
            || path.ends_with(".vscode/tasks.json")
            || node == Node::PlantedLink && path.ends_with(".vscode");
        let is_on_path = folder == Path::new("/home/u/shop/a/bin")
            || node == Node::PlantedLink && Path::new("/home/u/shop/a/bin").starts_with(path);
        let is_packaged = path.iter().any(|name| name == "node_modules");
        is_hook
            || is_in_git_folder(&["hooks", "config", "commondir"], path)
            || path.ends_with(".git")
            || is_on_path
            || is_setting && !is_packaged
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_run_of_changes_that_asks_nothing_plants_a_file_that_would_be_run(steps in prop::collection::vec(step(), 1..60)) {
        let policy = policy(&[]);
        let mut model = Model::default();
        model.0.extend([".git", ".git/hooks", ".git/objects", ".git/refs"].map(|name| (Path::new(PROJECT).join(name), Node::Folder)));
        model.0.extend([".git/HEAD", ".git/hooks/a"].map(|name| (Path::new(PROJECT).join(name), Node::UsersFile)));
        for step in &steps {
            model.take(&policy, step);
            for (path, node) in model.0.iter().filter(|(path, node)| path.starts_with(PROJECT) && matches!(node, Node::Planted | Node::PlantedLink)) {
                prop_assert!(!model.would_run(path, *node), "{path:?} after {step:?}");
            }
        }
    }

    #[test]
    fn a_yes_to_what_is_asked_is_enough_and_a_no_is_remembered(path in path(), top in prop::sample::select(vec!["/home/u/shop", "/home/u", "/home/u/.ssh", "/srv"]), which in 0..6usize) {
        let path = Path::new(top).join(path.strip_prefix(PROJECT).unwrap_or(Path::new("file")));
        let (policy, disk) = (policy(&[]), Model::default());
        let changes = [Change::Content, Change::Mode, Change::EmptyFolder, Change::Removal, Change::Tree];
        let judge = |rights: &Rights| changes.get(which).map_or_else(|| policy.read(&path, rights, &disk), |change| policy.change(&path, *change, rights, &disk));
        if let Verdict::Ask(want) = judge(&Rights::default()) {
            for said in [Some(want.permission.clone()), want.folder.clone()].into_iter().flatten() {
                let (yes, no) = (Rights { allowed: vec![said.clone()], refused: vec![] }, Rights { allowed: vec![], refused: vec![said] });
                prop_assert_eq!((judge(&yes), judge(&no)), (Verdict::Allow, Verdict::Refuse));
                prop_assert!(want.may_be_settled_by(&yes, &Rights::default()) && want.may_be_settled_by(&no, &Rights::default()));
            }
        }
    }

    #[test]
    fn no_answer_opens_posterns_files(path in path(), capability in prop::sample::select(vec!["files.write", "guarded.write", "secrets.read"])) {
        let path = Path::new("/home/u/.state/postern").join(path.file_name().unwrap());
        let allowed = path.ancestors().filter_map(|folder| Permission::parse(&format!("{capability}@{}", folder.display()))).collect();
        let (policy, rights, disk) = (policy(&["files.write@/"]), Rights { allowed, refused: Vec::new() }, Model::default());
        prop_assert!(matches!(policy.read(&path, &rights, &disk), Verdict::Never(_)));
        prop_assert!(matches!(policy.change(&path, Change::Content, &rights, &disk), Verdict::Never(_)));
        for folder in path.ancestors() {
            prop_assert_ne!(policy.move_folder(folder, "/home/u/shop/a".as_ref(), &rights, &disk), Move::Judged(Verdict::Allow));
        }
    }
}

#[test]
fn a_folders_permission_stops_at_its_secrets_its_guarded_paths_and_its_own_name() {
    let (rights, disk) = (Rights::default(), Model::default());
    let reads = |given: &[&str], path: &str| policy(given).read(path.as_ref(), &rights, &disk) == Verdict::Allow;
    let writes = |given: &[&str], path: &str| {
        policy(given).change(path.as_ref(), Change::Content, &rights, &disk) == Verdict::Allow
    };
    assert!(reads(&[], "/etc/passwd") && !reads(&[], "/etc/shadow") && !reads(&[], "/home/u/shopping"));
    assert!(reads(&[], "/home/u/.config/git/ignore") && !reads(&[], "/home/u/.config/git/credentials"));
    assert!(reads(&[], "/home/u/.editorconfig") && !reads(&[], "/home/u/other/.editorconfig"));
    assert!(
        !reads(&["files.write@/home/u"], "/home/u/.ssh/key") && reads(&["files.read@/home/u/.ssh"], "/home/u/.ssh/key")
    );
    assert!(
        writes(&["files.write@/home/u"], "/home/u/notes")
            && !writes(&["files.write@/home/u"], "/home/u/.anything/at/all")
    );
    assert!(
        writes(&["files.write@/home/u/.tool"], "/home/u/.tool/file")
            && !writes(&["files.write@/home/u/.tool"], "/home/u/.tool/.envrc")
    );
    assert!(!writes(&[], "/home/u/shop/.GIT/Hooks/x") && !writes(&["files.write@/"], "/home/u/bin/postern"));
}
