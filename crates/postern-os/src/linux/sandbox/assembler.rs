//! Turning a table of system calls into a seccomp filter.

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

/// Where `seccomp_data` has each, on a little-endian processor.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Allow,
    /// With 0, the call does nothing and seems to succeed.
    Fail(i32),
    /// The warden answers.
    Hold,
}

/// It holds if the bits of `mask` in one 32-bit half of an argument have this value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Test {
    half: u32,
    mask: u32,
    value: u32,
}

pub(super) fn is(argument: u32, value: i32) -> Test {
    masked(argument, -1, value)
}

pub(super) fn has(argument: u32, flag: i32) -> Test {
    masked(argument, flag, flag)
}

pub(super) fn masked(argument: u32, mask: i32, value: i32) -> Test {
    Test { half: argument * 2, mask: mask as u32, value: value as u32 }
}

pub(super) fn is_null(argument: u32) -> [Test; 2] {
    [is(argument, 0), Test { half: argument * 2 + 1, mask: u32::MAX, value: 0 }]
}

/// The first case whose tests all hold decides.
pub(super) struct Rule {
    call: c_long,
    cases: Vec<(Vec<Test>, Action)>,
    otherwise: Action,
}

impl Rule {
    pub fn new(call: c_long, otherwise: Action) -> Self {
        Self { call, cases: Vec::new(), otherwise }
    }

    pub fn but(mut self, tests: &[Test], action: Action) -> Self {
        self.cases.push((tests.into(), action));
        self
    }

    pub fn but_for(self, argument: u32, values: &[i32], action: Action) -> Self {
        values.iter().fold(self, |rule, value| rule.but(&[is(argument, *value)], action))
    }

    fn steps(&self) -> Vec<sock_filter> {
        let mut steps = Vec::new();
        for (tests, action) in &self.cases {
            let mut case = vec![finish(*action)];
            for test in tests.iter().rev() {
                let keep_bits = step(BPF_ALU | BPF_AND | BPF_K, test.mask);
                case.splice(..0, [load(ARGUMENTS + 4 * test.half), keep_bits, skip_unless(test.value, case.len())]);
            }
            steps.extend(case);
        }
        steps.push(finish(self.otherwise));
        steps
    }
}

fn step(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: u32) -> sock_filter {
    step(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn skip_unless(value: u32, steps: usize) -> sock_filter {
    sock_filter { jf: steps.try_into().expect("a rule has under 256 steps"), ..step(BPF_JMP | BPF_JEQ | BPF_K, value) }
}

fn finish(action: Action) -> sock_filter {
    let result = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Fail(error) => libc::SECCOMP_RET_ERRNO | error as u32,
        Action::Hold => libc::SECCOMP_RET_USER_NOTIF,
    };
    step(BPF_RET | BPF_K, result)
}

/// A call with no rule, or in another architecture's numbering, fails as it would on a kernel that lacks it.
pub(super) fn assemble(architecture: u32, rules: &[Rule]) -> Vec<sock_filter> {
    let unknown = finish(Action::Fail(libc::ENOSYS));
    let skip_if_ours = sock_filter { jt: 1, ..skip_unless(architecture, 0) };
    let mut program = vec![load(ARCHITECTURE), skip_if_ours, unknown, load(NUMBER)];
    for rule in rules {
        let steps = rule.steps();
        program.push(skip_unless(rule.call as u32, steps.len()));
        program.extend(steps);
    }
    program.push(unknown);
    program
}
