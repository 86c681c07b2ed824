//! `async`: a guest call as a future, and host functions that await.
//!
//! The call runs as a [`Task`]. A host function that awaits leaves its future in the mailbox and parks
//! the task. The call's own future then polls that one, on the host's stack, and sends the reply back.
//!
//! Invariant: the mailbox is empty except between a switch of stacks and the code that follows it. So
//! a parked task holds nothing of the host's, and dropping the call's future drops all that it awaits.
#![allow(unsafe_code)]

use crate::borrow::{Data, HostRef, HostRefMut};
use crate::convert::{FromGuestMulti, IntoGuestMulti, Variadic};
use crate::error::{Error, Result};
use crate::function::Function;
use crate::guest::Guest;
use crate::host::Registry;
use crate::language::{Embed, Raw, nil};
use crate::value::Value;
use perigord::heap::sealed;
use perigord::stack::{ParkError, Task, scanned, unscanned};
use perigord::{Array, Gc, Root, Trace, Unwind, Var};
use std::cell::Cell;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

type Reply<L> = Result<Vec<Value<L>>>;
type Awaited<L> = Pin<Box<dyn Future<Output = Reply<L>>>>;

/// What a task does with the raw values of its arguments.
type Work<L> = fn(&[Raw<L>]) -> Result<Raw<L>, Unwind>;

pub(crate) struct Mailbox<L: Embed> {
    awaited: Cell<Option<Awaited<L>>>,
    reply: Cell<Option<Reply<L>>>,
}

impl<L: Embed> Default for Mailbox<L> {
    fn default() -> Self {
        Mailbox {
            awaited: Cell::new(None),
            reply: Cell::new(None),
        }
    }
}

/// What a task starts from, and where it leaves its results.
#[derive(Trace)]
struct Job<L: Embed> {
    #[trace(skip)]
    work: Work<L>,
    arguments: Var<Option<Gc<Array<L::Value>>>>,
    /// `None` until it has succeeded.
    results: Var<Option<L::Value>>,
}

impl<L: Embed> Job<L> {
    fn main(job: Gc<Job<L>>) {
        let run = || {
            let arguments = job.arguments.replace(None).expect("a task starts once");
            job.results.set(L::protect(|| (job.work)(&arguments)).ok());
        };
        // SAFETY: after the call it uses only the job, which its task keeps alive.
        unsafe { unscanned(run) }
    }
}

/// A call that has not returned. Dropping it unwinds the call.
struct Call<L: Embed> {
    /// What it is parked for.
    awaited: Option<Awaited<L>>,
    guest: Guest<L>,
    task: Root<Task>,
    is_parked: bool,
    /// How long its guest code has run, if that is limited. Waiting does not count.
    spent: Duration,
}

impl<L: Embed> Call<L> {
    /// Runs it until it returns or parks. The results are pushed, so the caller has a mark.
    fn resume(&mut self) -> Result<()> {
        let started = self.guest.shared.engine.is_timed().then(Instant::now);
        let outcome = self.guest.enter(self.spent, || {
            let task = *self.task.get();
            // A panic finishes the task.
            self.is_parked = false;
            let has_finished = task.resume();
            // Whatever runs next may be another task.
            let mailbox = &self.guest.shared.mailbox;
            self.awaited = mailbox.awaited.take();
            sealed(|| drop(mailbox.reply.take()));
            self.is_parked = !has_finished.map_err(|it| self.guest.raise(Error::external(it)))?;
            let job = task.state::<Job<L>>().expect("its task has a job");
            match self.is_parked {
                true => Ok(nil::<L>()),
                false => job.results.replace(None).ok_or(Unwind),
            }
        });
        if let Some(started) = started.filter(|_| self.is_parked) {
            self.spent += started.elapsed();
        }
        Ok(outcome?)
    }

    fn poll<R: FromGuestMulti<L>>(&mut self, context: &mut Context) -> Poll<Result<R>> {
        let guest = self.guest.clone();
        let mailbox = &guest.shared.mailbox;
        loop {
            if let Some(awaited) = &mut self.awaited {
                let reply = ready!(awaited.as_mut().poll(context));
                self.awaited = None;
                mailbox.reply.set(Some(reply));
            }
            let _mark = guest.shared.pins.mark();
            self.resume()?;
            if !self.is_parked {
                return Poll::Ready(guest.finish());
            }
        }
    }
}

/// The future of [`Function::call_async`]. It keeps its guest alive, and belongs to that one's thread.
#[must_use = "a call does nothing until it is awaited"]
pub struct AsyncCall<L: Embed, R> {
    /// `None` once it has given its result.
    call: Option<Result<Call<L>>>,
    result: PhantomData<fn() -> R>,
}

impl<L: Embed, R> AsyncCall<L, R> {
    fn new(call: Result<Call<L>>) -> Self {
        AsyncCall {
            call: Some(call),
            result: PhantomData,
        }
    }
}

/// A call that has failed before it could start.
impl<L: Embed, R> From<Error> for AsyncCall<L, R> {
    fn from(error: Error) -> Self {
        AsyncCall::new(Err(error))
    }
}

impl<L: Embed, R> Unpin for AsyncCall<L, R> {}

impl<L: Embed, R: FromGuestMulti<L>> Future for AsyncCall<L, R> {
    type Output = Result<R>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<R>> {
        let mut call = self.call.take().expect("a finished call was polled")?;
        let outcome = call.poll(context);
        if outcome.is_pending() {
            self.call = Some(Ok(call));
        }
        outcome
    }
}

impl<L: Embed> Drop for Call<L> {
    fn drop(&mut self) {
        self.awaited = None;
        // During a panic no guest code may run, so the task is left to the collector.
        if self.is_parked && !std::thread::panicking() {
            let guest = self.guest.clone();
            let _mark = guest.shared.pins.mark();
            // SAFETY: it only sets a flag.
            unsafe { guest.access(|| self.task.get().cancel()) };
            self.spent = Duration::ZERO;
            // Nobody is left to hear how the clean-up went.
            _ = self.resume();
        }
    }
}

impl<L: Embed> Guest<L> {
    fn start(&self, arguments: impl IntoGuestMulti<L>, work: Work<L>) -> Result<Call<L>> {
        let mark = self.shared.pins.mark();
        // SAFETY: there is a mark, and the task is rooted.
        let task = unsafe {
            arguments.push_raw_list(self)?;
            self.access(|| {
                let job = Gc::new(Job::<L> {
                    work,
                    arguments: Var::new(Some(mark.with_copy(|all| Array::from_slice((), all)))),
                    results: Var::new(None),
                });
                Root::new(Task::new(job, Job::main))
            })
        };
        Ok(Call {
            awaited: None,
            guest: self.clone(),
            task,
            is_parked: false,
            spent: Duration::ZERO,
        })
    }

    /// Like [`Guest::pass`], and the guest code that `body` calls may await.
    ///
    /// # Safety
    /// As for [`Guest::pass`].
    pub unsafe fn pass_async<R: FromGuestMulti<L>>(
        &self,
        arguments: impl IntoGuestMulti<L>,
        body: Work<L>,
    ) -> AsyncCall<L, R> {
        AsyncCall::new(self.start(arguments, body))
    }

    /// Makes a guest function of a closure that gives a future. Guest code calls it like any other,
    /// under [`Function::call_async`], and waits for its result.
    pub fn create_async_function<A, R, F>(
        &self,
        function: impl Fn(Guest<L>, A) -> F + 'static,
    ) -> Result<Function<L>>
    where
        A: FromGuestMulti<L>,
        R: IntoGuestMulti<L>,
        F: Future<Output = Result<R>> + 'static,
    {
        self.function_of(false, move |guest, arguments| {
            guest.wait_for(|| Ok(function(guest.clone(), guest.arguments(arguments)?)))
        })
    }

    /// The whole of a call of an `async` function, given how to make its future. The heap is open.
    fn wait_for<R: IntoGuestMulti<L>, F: Future<Output = Result<R>> + 'static>(
        &self,
        make: impl FnOnce() -> Result<F>,
    ) -> Result<L::Value, Unwind> {
        if Task::parkable().is_none() {
            return Err(self.raise(Error::CannotAwait));
        }
        self.answer(|| {
            let (future, guest) = (make()?, self.clone());
            let awaited = async move { future.await?.into_guest_multi(&guest) };
            Ok(Posted(Box::pin(awaited)))
        })?;
        self.park()
    }

    fn park(&self) -> Result<L::Value, Unwind> {
        let mailbox = &self.shared.mailbox;
        if let Err(refusal) = L::isolate(Task::park) {
            sealed(|| drop(mailbox.awaited.take()));
            return Err(match refusal {
                ParkError::Cancelled => scanned(L::cancel),
                ParkError::NoTask => self.raise(Error::CannotAwait),
            });
        }
        let reply = mailbox
            .reply
            .take()
            .expect("a task is resumed with a reply");
        self.answer(|| reply.map(Variadic))
    }
}

/// As the results of a host function: none, and a future for the mailbox. It goes there only after
/// the last poll, at which a finaliser could run another task.
struct Posted<L: Embed>(Awaited<L>);

impl<L: Embed> IntoGuestMulti<L> for Posted<L> {
    fn into_guest_multi(self, guest: &Guest<L>) -> Result<Vec<Value<L>>> {
        guest.shared.mailbox.awaited.set(Some(self.0));
        Ok(Vec::new())
    }
}

impl<L: Embed> Function<L> {
    /// Calls it so that the `async` functions which it calls can wait, at any depth.
    ///
    /// The time limit counts how long the call has run, and not how long it has waited. Dropping the
    /// future drops the one that it waits for, and unwinds the call.
    pub fn call_async<R: FromGuestMulti<L>>(
        &self,
        arguments: impl IntoGuestMulti<L>,
    ) -> AsyncCall<L, R> {
        let start = |guest: Guest<L>| guest.start((self, arguments), L::call);
        AsyncCall::new(self.handle.guest().and_then(start))
    }
}

impl<L: Embed, T: 'static> Registry<'_, L, T> {
    /// Adds a function that awaits, and takes whatever arguments it is given.
    pub fn add_async_function<A, R, F>(
        &self,
        name: &str,
        function: impl Fn(Guest<L>, A) -> F + 'static,
    ) -> Result<()>
    where
        A: FromGuestMulti<L>,
        R: IntoGuestMulti<L>,
        F: Future<Output = Result<R>> + 'static,
    {
        self.add_callable(name, self.guest.create_async_function(function)?, false)
    }

    /// Adds a method that awaits, and reads the value.
    pub fn add_async_method<A, R, F>(
        &self,
        name: &str,
        method: impl Fn(Guest<L>, HostRef<T>, A) -> F + 'static,
    ) -> Result<()>
    where
        A: FromGuestMulti<L>,
        R: IntoGuestMulti<L>,
        F: Future<Output = Result<R>> + 'static,
    {
        self.add_awaiting(name, HostRef::of_host_data, method)
    }

    /// Adds a method that awaits, and changes the value. Until it is done, any other use fails.
    pub fn add_async_method_mut<A, R, F>(
        &self,
        name: &str,
        method: impl Fn(Guest<L>, HostRefMut<T>, A) -> F + 'static,
    ) -> Result<()>
    where
        A: FromGuestMulti<L>,
        R: IntoGuestMulti<L>,
        F: Future<Output = Result<R>> + 'static,
    {
        self.add_awaiting(name, HostRefMut::of_host_data, method)
    }

    fn add_awaiting<B: 'static, A, R, F>(
        &self,
        name: &str,
        borrow: fn(Rc<Data<T>>) -> Result<B>,
        method: impl Fn(Guest<L>, B, A) -> F + 'static,
    ) -> Result<()>
    where
        A: FromGuestMulti<L>,
        R: IntoGuestMulti<L>,
        F: Future<Output = Result<R>> + 'static,
    {
        let function = self.guest.function_of(true, move |guest, arguments| {
            guest.wait_for(|| {
                let (this, rest) = guest.receiver_and_rest(arguments)?;
                Ok(method(guest.clone(), borrow(this)?, rest))
            })
        });
        self.add_callable(name, function?, true)
    }
}
