//! For a profile: which node each stretch of first-tier code works for, and which native call it makes.
//!
//! It uses the optimising tier's origins, so that one source map reads both. Nothing here changes the code.

use super::Compiler;
use crate::backend::Condition;
use cranelift_entity::PrimaryMap;
use perigord::lifted::Method;
use perigord_backend::direct::{Assembler, Layout, Mark};
use perigord_pe::graph::{Extent, NativeCall, Origin, OriginData};
use perigord_pe::plan::Call;

/// The origins of finished code.
pub(crate) struct Provenance {
    pub(crate) origins: PrimaryMap<Origin, OriginData>,
    /// Where the code of an origin starts or goes on, by ascending offset.
    starts: Vec<(u32, Origin)>,
}

impl Provenance {
    /// Exact for a native call. Elsewhere a rare path, which is moved to the end, may take the origin of
    /// the one before it.
    pub(crate) fn origin_at(&self, offset: u32) -> Origin {
        let before = &self.starts[..self.starts.partition_point(|start| start.0 <= offset)];
        before.last().map_or(Origin::ROOT, |start| start.1)
    }
}

/// The origins of code that is being emitted.
#[derive(Default)]
pub(super) struct Recorder {
    origins: PrimaryMap<Origin, OriginData>,
    starts: Vec<(Mark, Origin)>,
    current: Option<Origin>,
}

impl Recorder {
    pub(super) fn finish(self, layout: &Layout<Condition>) -> Provenance {
        let starts = self.starts.into_iter();
        let starts = starts.filter_map(|(at, origin)| Some((layout.offset(at)?, origin)));
        let mut starts = Vec::from_iter(starts);
        // Of those at one offset, all but the last have no code.
        starts.sort_by_key(|start| start.0);
        Provenance {
            origins: self.origins,
            starts,
        }
    }
}

impl Compiler<'_> {
    /// Gives what follows an origin within the current one, which it returns for
    /// [`Compiler::restore_origin`].
    #[inline]
    pub(super) fn originate(
        &mut self,
        method: &'static Method,
        extent: Extent,
        receiver: Option<u64>,
    ) -> Option<Origin> {
        let recorder = self.recorder.as_mut()?;
        let caller = recorder.current;
        let origin = recorder.origins.push(OriginData {
            method,
            extent,
            receiver,
            caller,
        });
        self.restore_origin(Some(origin));
        caller
    }

    /// The same for a call of native code. That of a lifted method is a node that has seldom run, and
    /// no boundary.
    #[inline]
    pub(super) fn originate_in_native_call(
        &mut self,
        call: &Call,
        native: NativeCall,
        receiver: Option<u64>,
    ) -> Option<Origin> {
        let outer = self.originate(call.method, Extent::Line(call.callee.line), None)?;
        let extent = match native.is_boundary {
            true => Extent::NativeCall(native),
            false => Extent::Line(call.callee.line),
        };
        self.originate(call.method, extent, receiver);
        Some(outer)
    }

    #[inline]
    pub(super) fn restore_origin(&mut self, origin: Option<Origin>) {
        if let (Some(recorder), Some(origin)) = (&mut self.recorder, origin) {
            recorder.current = Some(origin);
            recorder.starts.push((self.code.mark(), origin));
        }
    }
}
