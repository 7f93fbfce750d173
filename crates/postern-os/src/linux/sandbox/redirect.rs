//! Running a program that the user allowed after the sandbox was made.
//!
//! Landlock cannot be widened, and no process can exec for another. So the caller is made to start its `execve` again
//! with another path: a *stand-in*, which is Postern's binary. That finds the real program open on a descriptor, and
//! loads it. All this happens inside the sandbox, so a caller that interferes gains nothing.

use super::{Address, Call, Listener, Reply};
use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use std::ffi::CStr;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

/// Where the stand-in finds the real program. Both numbers are below the usual limit of 1024.
const STAND_IN_DESCRIPTOR: i32 = 1020;
const BINARY_DESCRIPTOR: i32 = 1021;
const BINARY_PATH: &CStr = c"/dev/fd/1021";
/// Just past the bytes below the stack pointer that a function may use.
const BELOW_STACK: u64 = 128 + 16;
/// The kernel's own code for "start this call again".
const RESTART: i32 = 513;
const PATIENCE: Duration = Duration::from_secs(2);

#[cfg(target_arch = "x86_64")]
fn stack_and_argument(registers: &mut libc::user_regs_struct, index: usize) -> (u64, &mut u64) {
    (registers.rsp, if index == 0 { &mut registers.rdi } else { &mut registers.rsi })
}

#[cfg(not(target_arch = "x86_64"))]
fn stack_and_argument(registers: &mut libc::user_regs_struct, index: usize) -> (u64, &mut u64) {
    (registers.sp, &mut registers.regs[index])
}

/// An error means that the call is still to be answered.
pub fn redirect_execution(listener: &Listener, call: &Call, program: impl AsFd, path_argument: usize) -> Result<()> {
    let binary = rustix::fs::open("/proc/self/exe", OFlags::CLOEXEC, rustix::fs::Mode::empty())?;
    listener.give(call, program, OFlags::empty(), Some(STAND_IN_DESCRIPTOR))?;
    listener.give(call, binary, OFlags::CLOEXEC, Some(BINARY_DESCRIPTOR))?;
    // SAFETY: all zeroes is a valid set of registers. The two requests that take an address are given one, with its size;
    // the others touch nothing in this process.
    unsafe {
        let trace = |request, address: u64, data: u64| libc::ptrace(request, call.thread, address, data) == 0;
        // If this thread ends with the caller still attached, the kernel lets that go.
        if !trace(libc::PTRACE_SEIZE, 0, 0) || !listener.is_waiting(call) || !trace(libc::PTRACE_INTERRUPT, 0, 0) {
            return Err(Errno::ACCESS);
        }
        listener.answer(call, Reply::Error(Errno::from_raw_os_error(RESTART)));
        let mut registers: libc::user_regs_struct = std::mem::zeroed();
        let mut set = libc::iovec { iov_base: (&raw mut registers).cast(), iov_len: size_of_val(&registers) };
        // The thread that reaps children may be the one to hear of the stop, so this one looks for it.
        let started = Instant::now();
        while !trace(libc::PTRACE_GETREGSET, libc::NT_PRSTATUS as u64, (&raw mut set) as u64) {
            if started.elapsed() > PATIENCE {
                return Ok(());
            }
            std::thread::sleep(Duration::from_micros(50));
        }
        let (stack, argument) = stack_and_argument(&mut registers, path_argument);
        let path = Address(stack.wrapping_sub(BELOW_STACK));
        *argument = path.0;
        for (index, part) in BINARY_PATH.to_bytes_with_nul().chunks(8).enumerate() {
            let mut word = [0; 8];
            word[..part.len()].copy_from_slice(part);
            trace(libc::PTRACE_POKEDATA, path.0.wrapping_add(8 * index as u64), u64::from_ne_bytes(word));
        }
        set.iov_base = (&raw mut registers).cast();
        trace(libc::PTRACE_SETREGSET, libc::NT_PRSTATUS as u64, (&raw mut set) as u64);
        trace(libc::PTRACE_DETACH, 0, 0);
    }
    Ok(())
}

/// The real program, if this process was started as a stand-in.
pub fn program_to_load() -> Option<OwnedFd> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    // SAFETY: the kernel gives every process this string, and it lasts.
    let is_stand_in = unsafe {
        let started_as = libc::getauxval(libc::AT_EXECFN) as *const libc::c_char;
        !started_as.is_null() && CStr::from_ptr(started_as) == BINARY_PATH
    };
    if is_stand_in { super::take_inherited(STAND_IN_DESCRIPTOR, &IS_TAKEN) } else { None }
}
