//! A WebAssembly plugin, on a thread of its own. It can import three functions and nothing else.

use anyhow::{Context, Result, anyhow, ensure};
use postern_plugin::MESSAGE_LIMIT;
use postern_plugin::rpc::Message;
use std::fs::File;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use wasmi::{Caller, Config, Engine, Error, Extern, Linker, Module, Store, StoreLimits, StoreLimitsBuilder};

/// For each message, and again for starting.
const FUEL: u64 = 200_000_000;
const CALLS_PER_MESSAGE: u32 = 256;
/// For the module's file, and for its memory.
const SIZE_LIMIT: usize = 64 << 20;

struct State {
    /// Messages, then log lines.
    pipes: [PipeWriter; 2],
    calls: u32,
    limits: StoreLimits,
}

fn emit(mut caller: Caller<'_, State>, pipe: usize, start: u32, len: u32) -> Result<(), Error> {
    caller.data_mut().calls += 1;
    if caller.data().calls > CALLS_PER_MESSAGE || len as usize > MESSAGE_LIMIT {
        return Err(Error::new("it sent more than 256 times for one message, or more than 16 MiB at once"));
    }
    let memory = caller.get_export("memory").and_then(Extern::into_memory).ok_or(Error::new("it exports no memory"))?;
    let bytes = memory.data(&caller).get(start as usize..).and_then(|rest| rest.get(..len as usize));
    // In JSON a raw line end can only be white space, so one call stays one line.
    let line = bytes
        .ok_or(Error::new("it sent from outside its memory"))?
        .iter()
        .map(|byte| if *byte == b'\n' { b' ' } else { *byte });
    (&caller.data().pipes[pipe])
        .write_all(&line.chain([b'\n']).collect::<Vec<u8>>())
        .map_err(|_| Error::new("it was stopped"))
}

pub(super) fn run(file: File, input: PipeReader, pipes: [PipeWriter; 2], stop: &AtomicBool) -> Result<()> {
    let mut bytes = Vec::new();
    file.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= SIZE_LIMIT, "its module is over 64 MiB");
    let trap = |error: Error| anyhow!("{error}");
    let engine = Engine::new(Config::default().consume_fuel(true));
    let module = Module::new(&engine, bytes).map_err(trap).context("its module is not valid")?;
    let limits = StoreLimitsBuilder::new().memory_size(SIZE_LIMIT).memories(1).table_elements(10_000).tables(8).build();
    let mut store = Store::new(&engine, State { pipes, calls: 0, limits });
    store.limiter(|state| &mut state.limits);
    let mut linker = Linker::new(&engine);
    for (name, pipe) in [("send", 0), ("log", 1)] {
        let function = move |caller: Caller<'_, State>, start: u32, len: u32| emit(caller, pipe, start, len);
        linker.func_wrap("agentty", name, function).map_err(|error| anyhow!("{error}"))?;
    }
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
    linker.func_wrap("agentty", "now_ms", now).map_err(|error| anyhow!("{error}"))?;
    store.set_fuel(FUEL).map_err(trap)?;
    let instance =
        linker.instantiate_and_start(&mut store, &module).map_err(trap).context("its module does not load")?;
    let memory = instance.get_memory(&store, "memory").context("it exports no memory")?;
    let alloc = instance.get_typed_func::<u32, u32>(&store, "agentty_alloc").map_err(trap).context("agentty_alloc")?;
    let on_message = instance
        .get_typed_func::<(u32, u32), ()>(&store, "agentty_on_message")
        .map_err(trap)
        .context("agentty_on_message")?;
    for line in BufReader::new(input).split(b'\n').take_while(|_| !stop.load(Ordering::Relaxed)) {
        let line = line?;
        store.data_mut().calls = 0;
        store.set_fuel(FUEL).map_err(trap)?;
        let start = alloc.call(&mut store, line.len() as u32).map_err(trap)?;
        memory
            .write(&mut store, start as usize, &line)
            .map_err(|_| anyhow!("agentty_alloc gave room outside its memory"))?;
        on_message.call(&mut store, (start, line.len() as u32)).map_err(trap)?;
        if line.len() < 100
            && matches!(Message::parse(&line), Some(Message::Call { method, .. }) if method == "shutdown")
        {
            break;
        }
    }
    Ok(())
}
