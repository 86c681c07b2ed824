//! Errors that cross between the guest and its host. If one crosses back, the other side gets the form
//! that it raised: the guest its own error value, and the host its own error as the cause.
#![allow(unsafe_code)]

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
    thrown: Root<L::Error>,
    cause: Option<Arc<Error>>,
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
            if let Error::Runtime { message, cause, .. } = &mut error {
                *cause = self.recall(message).and_then(|(_, cause)| cause);
                self.note(message.clone(), thrown, cause.clone());
            }
            error
        })
    }

    /// Throws the failure of a host function. The heap is open.
    #[cold]
    #[inline(never)]
    pub(crate) fn raise(&self, failure: Error) -> Unwind {
        scanned(|| {
            let message = match &failure {
                Error::Terminated(termination) => return terminate(*termination),
                Error::Runtime { message, .. } if let Some((thrown, _)) = self.recall(message) => {
                    sealed(|| drop(failure));
                    return L::throw(thrown.get().clone());
                }
                // It has a place already.
                Error::Runtime {
                    message,
                    traceback: Some(_),
                    ..
                } => message.clone(),
                // The host's `Display` must not run with the heap open.
                Error::External(_) | Error::BadValue { .. } | Error::BadField { .. } => {
                    L::word(&sealed(|| Error::runtime(&failure))).into()
                }
                Error::BadArgument { position, cause } => L::word(&Error::BadArgument {
                    position: *position,
                    cause: Arc::new(sealed(|| Error::runtime(cause))),
                })
                .into(),
                _ => L::word(&failure).into(),
            };
            let thrown = Root::new(L::error(message.as_bytes()));
            self.note(message, thrown.clone(), Some(Arc::new(failure)));
            L::throw(thrown.get().clone())
        })
    }

    fn recall(&self, message: &GuestString) -> Option<(Root<L::Error>, Option<Arc<Error>>)> {
        let last = self.shared.crossing.borrow();
        let last = last.as_ref().filter(|last| last.message == *message)?;
        Some((last.thrown.clone(), last.cause.clone()))
    }

    fn note(&self, message: GuestString, thrown: Root<L::Error>, cause: Option<Arc<Error>>) {
        let earlier = self.shared.crossing.replace(Some(Crossing {
            message,
            thrown,
            cause,
        }));
        sealed(|| drop(earlier));
    }
}
