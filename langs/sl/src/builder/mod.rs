//! From a syntax tree to nodes. Nothing here polls, so nodes may wait in a `Vec`.

mod expressions;
mod scopes;
mod statements;

use crate::Sl;
use crate::nodes::{Body, Builtin, CallHost, KeepLocals, Operand};
use crate::syntax::{Definition, Statement};
use perigord::instrument::Probed;
use perigord::{CallTarget, FrameDescriptor, FunctionInfo, Gc, Source, Span};
use perigord_embed::HostCall;
use scopes::Scopes;

/// Builds the functions of one source.
pub struct Builder<'a> {
    sl: &'a Sl,
    source: &'a Source,
    scopes: Scopes<'a>,
    /// By the slot of the local that last got the object.
    result_slot: Option<u32>,
    /// How many loops are open.
    loops: u32,
}

impl<'a> Builder<'a> {
    pub fn new(sl: &'a Sl, source: &'a Source) -> Builder<'a> {
        Builder {
            sl,
            source,
            scopes: Scopes::default(),
            result_slot: None,
            loops: 0,
        }
    }

    pub fn function(&mut self, definition: &Definition<'a>) -> Gc<CallTarget<Sl>> {
        self.begin(&definition.parameters, &definition.body);
        let body = self.tail(&definition.body, 0);
        self.finish(
            definition.name,
            definition.span,
            &definition.parameters,
            body,
        )
    }

    /// The statements of a REPL entry, as a function of the session's variables.
    pub fn entry(&mut self, variables: &[&'a str], body: &[Statement<'a>]) -> Gc<CallTarget<Sl>> {
        self.begin(variables, body);
        let count = self.scopes.frame.slot_count();
        let body = self.tail(body, 0);
        let body = Operand::node(KeepLocals { body, count });
        self.finish("(entry)", Span::default(), variables, body)
    }

    fn begin(&mut self, parameters: &[&'a str], body: &[Statement<'a>]) {
        for parameter in parameters {
            self.scopes.add_parameter(parameter);
        }
        self.scopes.hoist(body);
    }

    fn finish(
        &mut self,
        name: &str,
        span: Span,
        parameters: &[&str],
        body: Operand,
    ) -> Gc<CallTarget<Sl>> {
        let info = FunctionInfo::new(
            name,
            Some(self.source.at(span)),
            std::mem::take(&mut self.scopes).frame,
        );
        let root = Body {
            body: Probed::function(body, &info).map_or(body, Operand::node),
            parameters: parameters.len() as u32,
            keeps_arguments: false,
            result_slot: self.result_slot.take().unwrap_or(0),
            inline: None,
        };
        CallTarget::new(info, root)
    }
}

/// A function around the node of a builtin, which finds its arguments in two slots.
pub fn builtin(name: &str, parameters: u32, node: Builtin) -> Gc<CallTarget<Sl>> {
    let info = FunctionInfo::new(name, None, FrameDescriptor::with_slots(2));
    let root = Body {
        body: Operand::node(node),
        parameters,
        keeps_arguments: false,
        result_slot: 0,
        inline: node.is_simple().then_some(node),
    };
    CallTarget::new(info, root)
}

/// A function that passes its arguments to an embedder's.
pub fn host_function(body: Gc<dyn HostCall<Sl>>) -> Gc<CallTarget<Sl>> {
    let info = FunctionInfo::new("host function", None, FrameDescriptor::with_slots(1));
    let root = Body {
        body: Operand::node(CallHost(body)),
        parameters: 0,
        keeps_arguments: true,
        result_slot: 0,
        inline: None,
    };
    CallTarget::new(info, root)
}
