//! Errors that cross between the guest and its host. If one crosses back, the other side gets the form
//! that it raised: the guest its own error value, and the host its own error as the cause.

use crate::error::Error;
use crate::guest::Guest;
use crate::language::Embed;
use crate::string::GuestString;
use perigord::heap::sealed;
use perigord::stack::scanned;
use perigord::{Root, Unwind, terminate};
use std::sync::Arc;

/// The error that has crossed last. It is recognised by its message, which includes its place.
pub(crate) struct Crossing<L: Embed> {
    message: GuestString,
    traceback: Option<GuestString>,
    cause: Option<Arc<Error>>,
    thrown: Root<L::Error>,
}

/// Whether `outer` lists the outermost calls of `inner`, as it does for an error that has been thrown
/// again on its way out. The first line of each is a title.
fn is_outer_part(outer: &GuestString, inner: &GuestString) -> bool {
    let calls = outer.as_bytes().splitn(2, |byte| *byte == b'\n').nth(1);
    calls.is_some_and(|calls| inner.as_bytes().ends_with(calls))
}

impl<L: Embed> Guest<L> {
    /// Catches the error that has ended a run. The heap is open.
    pub(crate) fn catch(&self) -> Error {
        scanned(|| {
            let Ok(thrown) = perigord::catch::<L>() else {
                // The engine reports a termination in the place of this.
                return Error::runtime("internal error: the language unwound without an error");
            };
            let thrown = Root::new(thrown);
            let mut error = L::describe(thrown.get().clone());
            if let Error::Runtime {
                message,
                traceback,
                cause,
            } = &mut error
            {
                let earlier = self.recall(message, |it| (it.traceback.clone(), it.cause.clone()));
                let (inner, earlier_cause) = earlier.unwrap_or_default();
                if let (Some(outer), Some(inner)) = (traceback.as_mut(), inner)
                    && is_outer_part(outer, &inner)
                {
                    *outer = inner;
                }
                *cause = earlier_cause;
                self.note(Crossing {
                    message: message.clone(),
                    traceback: traceback.clone(),
                    cause: cause.clone(),
                    thrown,
                });
            }
            error
        })
    }

    /// Throws the failure of a host function. The heap is open.
    #[cold]
    #[inline(never)]
    pub(crate) fn raise(&self, failure: Error) -> Unwind {
        let original = |message| self.recall(message, |it| it.thrown.clone());
        let thrown = match &failure {
            Error::Terminated(termination) => return terminate(*termination),
            Error::Runtime { message, .. } if let Some(thrown) = original(message) => {
                sealed(|| drop(failure));
                thrown
            }
            _ => {
                let message = message_for::<L>(&failure);
                let thrown = Root::new(L::error(message.as_bytes()));
                self.note(Crossing {
                    message,
                    traceback: None,
                    cause: Some(Arc::new(failure)),
                    thrown: thrown.clone(),
                });
                thrown
            }
        };
        scanned(|| L::throw(thrown.get().clone()))
    }

    /// What `read` takes from the last error, if that has this message.
    fn recall<R>(&self, message: &GuestString, read: fn(&Crossing<L>) -> R) -> Option<R> {
        let last = self.shared.crossing.borrow();
        last.as_ref().filter(|it| it.message == *message).map(read)
    }

    fn note(&self, crossing: Crossing<L>) {
        let earlier = self.shared.crossing.replace(Some(crossing));
        sealed(|| drop(earlier));
    }
}

/// The guest's message for a host's failure. The host's own `Display` runs sealed, before the language
/// sees the error.
fn message_for<L: Embed>(failure: &Error) -> GuestString {
    let as_text = |error| sealed(|| Error::runtime(error));
    let worded = match failure {
        // It has a place already.
        Error::Runtime {
            message,
            traceback: Some(_),
            ..
        } => return message.clone(),
        Error::Runtime { .. } => L::word(failure),
        Error::BadArgument { position, cause } => L::word(&Error::BadArgument {
            position: *position,
            cause: Arc::new(as_text(&**cause)),
        }),
        _ => L::word(&as_text(failure)),
    };
    worded.into()
}
