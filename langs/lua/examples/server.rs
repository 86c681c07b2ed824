//! A server whose requests are answered by a Lua script that awaits, all on one thread and in one state.
//!
//! `cargo run --release -p perigord-lua --features async --example server`
//!
//! It listens on a loopback port and sends itself 1,000 requests. None is answered before all have
//! arrived. Meanwhile one more script runs away and is stopped, and the client of another hangs up.
#![forbid(unsafe_code)]

use perigord_lua::embed::{Function, Lua, Result, StdLib};
use perigord_osr::Jit;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Barrier, Notify};
use tokio::task::{JoinSet, LocalSet, spawn_local};

const REQUESTS: usize = 1000;

/// Ample for a script, even on a machine that is busy with other work.
const TIME_LIMIT: Duration = Duration::from_millis(500);

const LONGEST_REQUEST: u64 = 1024;

const SCRIPT: &str = r#"
    open = 0
    local connection = setmetatable({}, {__close = function() open = open - 1 released() end})

    return function(request)
      open = open + 1
      local guard <close> = connection
      local verb, number = request:match "^(%a+) ?(%d*)"
      if verb == "spin" then
        while true do end
      elseif verb == "hang" then
        sleep(3600 * 1000)
      end
      rendezvous()
      local sum = 0
      for i = 1, tonumber(number) do sum = sum + i end
      sleep(1)
      return tostring(sum)
    end
"#;

async fn serve(listener: TcpListener, handler: Function) -> Result<()> {
    loop {
        let (stream, _) = listener.accept().await?;
        spawn_local(answer(stream, handler.clone()));
    }
}

/// A request is one line. The reply is all that is sent back.
async fn answer(stream: TcpStream, handler: Function) -> Result<()> {
    let (mut stream, mut request) = (BufReader::new(stream), Vec::new());
    let mut line = (&mut stream).take(LONGEST_REQUEST);
    line.read_until(b'\n', &mut request).await?;
    let reply = tokio::select! {
        biased;
        outcome = handler.call_async::<String>(&request[..]) => outcome,
        // The client has hung up. Dropping the call closes the script's variables.
        _ = stream.read_u8() => return Ok(()),
    };
    let reply = reply.unwrap_or_else(|error| format!("error: {error}"));
    Ok(stream.write_all(reply.as_bytes()).await?)
}

async fn send(address: SocketAddr, request: &str) -> Result<TcpStream> {
    let mut stream = TcpStream::connect(address).await?;
    stream.write_all(format!("{request}\n").as_bytes()).await?;
    Ok(stream)
}

async fn reply_of(mut stream: TcpStream) -> Result<String> {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await?;
    Ok(reply)
}

/// Gives the script's handler. The scripts meet the host at `everyone`, and tell it of each release.
fn load(lua: &Lua, everyone: Rc<Barrier>, released: Rc<Notify>) -> Result<Function> {
    let sleep = lua.create_async_function(|_, milliseconds: u64| async move {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        Ok(())
    })?;
    let rendezvous = lua.create_async_function(move |_, ()| {
        let everyone = everyone.clone();
        async move { Ok(everyone.wait().await.is_leader()) }
    })?;
    let released = lua.create_function(move |_, ()| {
        released.notify_one();
        Ok(())
    })?;
    let globals = lua.globals();
    globals.set("sleep", sleep)?;
    globals.set("rendezvous", rendezvous)?;
    globals.set("released", released)?;
    lua.load(SCRIPT).set_name("=handler").eval()
}

async fn demonstrate() -> Result<()> {
    let lua = Lua::builder()
        .libraries(StdLib::SANDBOX)
        .compiler(Jit::new())
        .max_heap(64 << 20)
        .max_time(TIME_LIMIT)
        .build();
    let (everyone, released) = (Rc::new(Barrier::new(REQUESTS + 1)), Rc::new(Notify::new()));
    let handler = load(&lua, everyone.clone(), released.clone())?;
    let open = || lua.globals().get::<usize>("open");

    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let listener = socket.listen(2 * REQUESTS as u32)?;
    let (address, started) = (listener.local_addr()?, Instant::now());
    spawn_local(serve(listener, handler));

    let mut clients = JoinSet::new();
    for number in 0..REQUESTS {
        let stream = send(address, &format!("sum {number}")).await?;
        clients.spawn_local(async move { (number, reply_of(stream).await) });
    }
    while open()? < REQUESTS {
        tokio::task::yield_now().await;
    }
    println!(
        "{} scripts are waiting after {:.0?}",
        open()?,
        started.elapsed()
    );

    drop(send(address, "hang").await?);
    released.notified().await;
    assert_eq!(open()?, REQUESTS);
    println!("a client has hung up, and its script has been closed");

    let runaway = reply_of(send(address, "spin").await?).await?;
    assert_eq!(runaway, "error: the time limit was exceeded");
    println!("a runaway script: {runaway}");

    let started = Instant::now();
    everyone.wait().await;
    for (number, reply) in clients.join_all().await {
        assert_eq!(reply?, (number * (number + 1) / 2).to_string());
    }
    println!(
        "{REQUESTS} right answers after {:.0?} more",
        started.elapsed()
    );
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // Both ends of each connection are in this process.
    rlimit::increase_nofile_limit(u64::MAX)?;
    LocalSet::new().run_until(demonstrate()).await
}

#[test]
fn every_request_is_answered() {
    main().unwrap();
}
