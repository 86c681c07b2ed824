//! The native half: the body as written, with calls and operators that the twin can vouch for, and
//! with what it holds made known to the collector. `perigord::stack::held` describes the scheme.
//!
//! The body is walked twice. The first walk, of a copy, draws its [`flow`]; the second rewrites it
//! with what that has shown. Both number variables and calls alike.
//!
//! Invariant: everything that this adds is `#[inline(always)]`, so it costs nothing once optimised
//! unless a reference has to outlast a call that can collect.

mod calls;
mod control;
mod flow;
mod operators;
mod values;
mod variables;

pub use operators::{is_assignment, operator_function};
pub use variables::{Class, captures_of, nested};

use super::function::Parameter;
use super::stand_ins::Callees;
use super::syntax::is_explode;
use flow::{Findings, Flow};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Signature, Stmt, parse_quote};
use variables::{Variable, VariableId};

/// The path of the run-time support.
pub fn support() -> TokenStream {
    quote!(::perigord::stack::held)
}

struct Walker<'a> {
    /// What the first walk has found. Empty during that walk.
    findings: &'a Findings,
    flow: Flow,
    callees: Callees,
    variables: Vec<Variable>,
    /// The variables that have names here, innermost last.
    scope: Vec<VariableId>,
    labels: Vec<control::Label>,
    /// The closures around the expression at hand, innermost last.
    closures: Vec<calls::OpenClosure>,
    /// The slots that the innermost function or closure has to declare.
    slots: Vec<VariableId>,
    /// Statements that must follow the pattern that was bound last.
    prelude: Vec<Stmt>,
    /// For each call, the variables that are in scope there under a name that another has taken.
    hidden_at_calls: Vec<Vec<(VariableId, VariableId)>>,
}

/// Rewrites a lifted body, whose signature gains the hidden parameters elsewhere. Returns what it calls.
pub fn rewrite(signature: &mut Signature, parameters: &[Parameter], body: &mut Block) -> Callees {
    let nothing = Findings::default();
    let mut first = Walker::new(&nothing);
    first.function(&mut signature.clone(), parameters, &mut body.clone());
    let findings = first.conclude();
    let mut second = Walker::new(&findings);
    second.function(signature, parameters, body);
    body.stmts.insert(
        0,
        parse_quote!(
            #[allow(unused_imports)]
            use ::perigord::lifted::library::*;
        ),
    );
    second.callees
}

/// Removes the attributes that only `#[lift]` knows, from a body that is otherwise left alone.
pub fn strip(body: &mut Block) {
    struct Strip;
    impl VisitMut for Strip {
        fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
            attributes.retain(|attribute| !is_explode(attribute));
        }
    }
    Strip.visit_block_mut(body);
}

impl<'a> Walker<'a> {
    fn new(findings: &'a Findings) -> Self {
        Walker {
            findings,
            flow: Flow::new(),
            callees: Callees::default(),
            variables: Vec::new(),
            scope: Vec::new(),
            labels: Vec::new(),
            closures: Vec::new(),
            slots: Vec::new(),
            prelude: Vec::new(),
            hidden_at_calls: Vec::new(),
        }
    }

    fn function(&mut self, signature: &mut Signature, parameters: &[Parameter], body: &mut Block) {
        let mut borrowed = Vec::new();
        for (input, parameter) in signature.inputs.iter_mut().zip(parameters) {
            borrowed.extend(self.parameter(input, parameter));
        }
        self.block(body);
        let mut opening = self.declare_slots();
        if !borrowed.is_empty() && !self.hidden_at_calls.is_empty() {
            // Only rustc knows whether one of these is a slice of guest values after all.
            let support = support();
            let keep = |name| quote!(#support::keep::<{ #support::SLICES }, _>(&#name));
            let kept = nested(borrowed.iter().map(keep));
            opening.push(parse_quote!(let __borrowed = __held.and(#kept);));
            opening.push(parse_quote!(let __held = __borrowed.list();));
        }
        body.stmts.splice(0..0, opening);
    }

    fn conclude(self) -> Findings {
        let live_after_calls = self.flow.live_after_calls();
        let mut findings = Findings::default();
        for (live, hidden) in live_after_calls.iter().zip(&self.hidden_at_calls) {
            findings.held.extend(live);
            let hiders = hidden.iter().filter(|(hidden, _)| live.contains(hidden));
            findings.renamed.extend(hiders.map(|(_, hider)| hider));
        }
        let variables = self.variables.iter().enumerate();
        let assigned = variables.filter(|(_, variable)| variable.is_assigned_by_closure);
        findings.assigned_by_closures = assigned.map(|(id, _)| id).collect();
        findings.live_after_calls = live_after_calls;
        findings
    }
}
