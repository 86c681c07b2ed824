//! The variables of a body, and how each is held.

use super::flow::Event;
use super::{Walker, support};
use crate::lift::function::Parameter;
use crate::lift::syntax::{is_capitalized, is_scalar};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, Ident, Pat, PatIdent, Stmt, Type, parse_quote};

pub type VariableId = usize;

/// The `PARTS` of `perigord::stack::held`.
pub mod parts {
    pub const OWNED: u8 = 1;
    pub const SLICES: u8 = 2;
    pub const BORROWS: u8 = 4;
    pub const VARIABLE: u8 = 8;
    pub const ASSIGNED: u8 = 16;
}

/// What the syntax tells of a value, which decides how much of it has to be held.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// A number or a `bool`.
    Scalar,
    /// A constant, a borrowed parameter, or what immutable fields lead to from those. It outlives
    /// the call of this function.
    Anchored,
    /// What a call makes of anchored operands alone. Its borrows are from those.
    Derived,
    /// Any other parameter. The caller holds what it has lent.
    Parameter,
    Unknown,
}

impl Class {
    pub fn parts(self) -> u8 {
        match self {
            Class::Scalar | Class::Anchored => 0,
            Class::Derived => parts::OWNED,
            Class::Parameter => parts::OWNED | parts::SLICES,
            Class::Unknown => parts::OWNED | parts::SLICES | parts::BORROWS,
        }
    }

    /// The class of a field, an element or a borrow of such a value.
    pub fn of_part(self) -> Class {
        match self {
            Class::Scalar | Class::Anchored => Class::Anchored,
            _ => Class::Unknown,
        }
    }

    /// That of a parameter of this type.
    pub fn of_parameter(of: &Type) -> Class {
        match of {
            Type::Reference(reference) if !matches!(*reference.elem, Type::Slice(_)) => {
                Class::Anchored
            }
            _ if is_scalar(of) => Class::Scalar,
            _ => Class::Parameter,
        }
    }
}

pub enum Sort {
    Value,
    /// This other variable holds what it captures.
    Closure(Ident),
    /// It holds an operand, and the source does not have it.
    Slot,
}

pub struct Variable {
    /// As the source has it.
    pub written: Ident,
    /// As the native half has it.
    pub name: Ident,
    pub sort: Sort,
    pub class: Class,
    pub is_assigned_by_closure: bool,
}

/// The name of the hidden parameter that holds what the closure parameter `name` captures.
pub fn captures_of(name: &Ident) -> Ident {
    format_ident!("{}_captures", name, span = proc_macro2::Span::call_site())
}

/// Pairs that hold all of `items`.
pub fn nested(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    let all = items.rev().reduce(|rest, item| quote!((#item, #rest)));
    all.unwrap_or_else(|| quote!(()))
}

/// Calls a function for each name that a pattern binds.
struct Bindings<F>(F);

impl<F: FnMut(&mut PatIdent)> VisitMut for Bindings<F> {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        visit_mut::visit_pat_ident_mut(self, binding);
        if !is_capitalized(&binding.ident) {
            self.0(binding);
        }
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        self.visit_pat_mut(&mut field.pat);
        if let (Pat::Ident(binding), syn::Member::Named(name)) = (&*field.pat, &field.member)
            && binding.ident != *name
        {
            field.colon_token.get_or_insert_default();
        }
    }

    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}

impl Walker<'_> {
    /// Brings a parameter into scope. Returns its name if it is anchored by a type that the syntax
    /// does not show to be thin.
    pub(super) fn parameter(&mut self, input: &mut FnArg, parameter: &Parameter) -> Option<Ident> {
        let class = Class::of_parameter(&parameter.of);
        let typed = match input {
            FnArg::Receiver(receiver) => {
                let is_mutable = receiver.mutability.is_some();
                let name = Ident::new("self", receiver.self_token.span);
                let class = if is_mutable { Class::Unknown } else { class };
                self.bind_name(&name, Sort::Value, class, true);
                return None;
            }
            FnArg::Typed(typed) => typed,
        };
        match &mut *typed.pat {
            Pat::Ident(binding) if parameter.is_closure => {
                let sort = Sort::Closure(captures_of(&binding.ident));
                binding.ident = self.bind_name(&binding.ident, sort, Class::Unknown, true);
                None
            }
            Pat::Ident(binding) if class == Class::Anchored && binding.mutability.is_none() => {
                binding.ident = self.bind_name(&binding.ident, Sort::Value, class, true);
                Some(binding.ident.clone())
            }
            pattern => {
                let class = match class {
                    Class::Anchored => Class::Parameter,
                    other => other,
                };
                self.bind(pattern, class, true);
                None
            }
        }
    }

    /// Brings the names of a pattern into scope. `class` is that of what it is matched against.
    pub(super) fn bind(&mut self, pattern: &mut Pat, class: Class, has_value: bool) {
        // The parts of a slice of guest values are not lent by the caller.
        let is_whole = matches!(
            pattern,
            Pat::Ident(PatIdent { subpat: None, .. }) | Pat::Type(_)
        );
        let class = match class {
            Class::Parameter if !is_whole => Class::Unknown,
            other => other,
        };
        let first = self.scope.len();
        Bindings(|binding: &mut PatIdent| {
            // Alternatives bind the same names.
            let mut own = self.scope[first..].iter().map(|&id| &self.variables[id]);
            if let Some(earlier) = own.find(|earlier| earlier.written == binding.ident) {
                binding.ident = format_ident!("{}", earlier.name, span = binding.ident.span());
                return;
            }
            let class = match class {
                _ if binding.by_ref.is_some() => class.of_part(),
                Class::Scalar => Class::Scalar,
                _ if binding.mutability.is_some() => Class::Unknown,
                other => other,
            };
            binding.ident = self.bind_name(&binding.ident, Sort::Value, class, has_value);
        })
        .visit_pat_mut(pattern);
    }

    /// Returns the name that the variable has in the native half.
    pub(super) fn bind_name(
        &mut self,
        written: &Ident,
        sort: Sort,
        class: Class,
        has_value: bool,
    ) -> Ident {
        let id = self.variables.len();
        let name = match self.findings.renamed.contains(&id) {
            true => format_ident!("{}_{id}", written, span = written.span()),
            false => written.clone(),
        };
        self.variables.push(Variable {
            written: written.clone(),
            name: name.clone(),
            sort,
            class,
            is_assigned_by_closure: false,
        });
        self.scope.push(id);
        self.flow.add(match has_value {
            true => Event::Write(id),
            false => Event::Declare(id),
        });
        if let Some(place) = self.place_of(id) {
            let (support, parts) = (support(), class.parts() | parts::ASSIGNED);
            let statement = parse_quote!(let #place = #support::keep::<#parts, _>(&#name););
            self.prelude.push(statement);
        }
        name
    }

    /// For a variable that a closure assigns to, the one that holds it by its address. Nothing else
    /// may borrow it while that closure exists.
    pub(super) fn place_of(&self, id: VariableId) -> Option<Ident> {
        let is_held = self.variables[id].class.parts() != 0;
        (is_held && self.findings.assigned_by_closures.contains(&id))
            .then(|| format_ident!("__place_{id}"))
    }

    /// A new slot, which has just been given a value of this class.
    pub(super) fn slot(&mut self, class: Class) -> VariableId {
        let id = self.variables.len();
        let name = format_ident!("__kept_{id}");
        self.variables.push(Variable {
            written: name.clone(),
            name,
            sort: Sort::Slot,
            class,
            is_assigned_by_closure: false,
        });
        self.flow.add(Event::Write(id));
        id
    }

    pub(super) fn declare_slots(&mut self) -> Vec<Stmt> {
        let slots = std::mem::take(&mut self.slots).into_iter();
        let names = slots.map(|id| &self.variables[id].name);
        let declare = |name| parse_quote!(#[allow(unused, clippy::all)] let mut #name;);
        names.map(declare).collect()
    }

    pub(super) fn find(&self, name: &Ident) -> Option<VariableId> {
        let has_name = |id: &VariableId| self.variables[*id].written == *name;
        self.scope.iter().copied().rfind(has_name)
    }

    pub(super) fn read(&mut self, id: VariableId) {
        if self.variables[id].class.parts() != 0 {
            self.flow.add(Event::Read(id));
            self.capture(id);
        }
    }

    /// Records that the closures inside which the variable is not declared use it.
    pub(super) fn capture(&mut self, id: VariableId) {
        for closure in self.closures.iter_mut().filter(|it| id < it.first_variable) {
            closure.captures.insert(id);
        }
    }

    /// An expression for what keeps a variable alive.
    pub(super) fn kept(&self, id: VariableId) -> TokenStream {
        let (support, variable) = (support(), &self.variables[id]);
        let (name, parts) = (&variable.name, variable.class.parts() | parts::VARIABLE);
        match (&variable.sort, self.place_of(id)) {
            (Sort::Closure(captures), _) => quote!(#support::again(&#captures)),
            (Sort::Slot, _) => quote!(#support::again(&#name)),
            (Sort::Value, Some(place)) => quote!(#support::again(&#place)),
            (Sort::Value, None) => quote!(#support::keep::<#parts, _>(&#name)),
        }
    }

    /// Each variable in scope whose name a later one has taken, with that one.
    pub(super) fn hidden_variables(&self) -> Vec<(VariableId, VariableId)> {
        let mut pairs = Vec::new();
        for (position, &hidden) in self.scope.iter().enumerate() {
            let hides =
                |id: &&VariableId| self.variables[**id].written == self.variables[hidden].written;
            let hiders = self.scope[position + 1..].iter().filter(hides);
            pairs.extend(hiders.map(|&hider| (hidden, hider)));
        }
        pairs
    }

    pub(super) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.scope.len();
        let result = inside(self);
        self.scope.truncate(depth);
        result
    }
}
