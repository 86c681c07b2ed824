//! `#[derive(Node)]`, `#[derive(Children)]` and `#[derive(New)]`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Ident, Member, Result};

/// What a field is to the tree.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Copied into clones.
    Plain,
    /// Holds nodes.
    Child,
    /// Learnt while running, so clones start without it.
    State,
}

struct Field {
    member: Member,
    binding: Ident,
    role: Role,
    /// Whether it is marked `#[site]`.
    is_site: bool,
    span: Span,
}

/// The fields of a struct, or of one variant of an enum.
struct FieldSet {
    path: TokenStream,
    fields: Vec<Field>,
}

impl Field {
    fn name(&self) -> String {
        match &self.member {
            Member::Named(name) => name.to_string(),
            Member::Unnamed(index) => index.index.to_string(),
        }
    }

    fn fresh_copy(&self) -> TokenStream {
        let binding = &self.binding;
        match self.role {
            Role::Plain => quote_spanned!(self.span=> ::core::clone::Clone::clone(#binding)),
            Role::Child => quote_spanned!(self.span=> ::perigord::Children::fresh_copy(#binding)),
            Role::State => quote_spanned!(self.span=> ::core::default::Default::default()),
        }
    }
}

impl FieldSet {
    fn parse(path: TokenStream, fields: &Fields) -> Result<FieldSet> {
        let fields = fields.iter().zip(fields.members()).enumerate();
        let fields = fields.map(|(index, (field, member))| {
            let has = |name| field.attrs.iter().any(|found| found.path().is_ident(name));
            let role = match (has("child"), has("state")) {
                (true, true) => {
                    let message = "a field is `#[child]` or `#[state]`, not both; \
                                   a replaceable child is a `#[child]` of type `State<Gc<_>>`";
                    return Err(Error::new_spanned(field, message));
                }
                (true, false) => Role::Child,
                (false, true) => Role::State,
                (false, false) => Role::Plain,
            };
            Ok(Field {
                member,
                binding: format_ident!("field_{index}"),
                role,
                is_site: has("site"),
                span: field.ty.span(),
            })
        });
        let fields = fields.collect::<Result<_>>()?;
        Ok(FieldSet { path, fields })
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.role == role)
    }

    /// A match arm that binds every field.
    fn arm(&self, body: TokenStream) -> TokenStream {
        let path = &self.path;
        let members = self.fields.iter().map(|field| &field.member);
        let bindings = self.fields.iter().map(|field| &field.binding);
        quote!(#[allow(unused_variables)] #path { #(#members: #bindings),* } => { #body })
    }

    fn fresh_copy(&self) -> TokenStream {
        let path = &self.path;
        let members = self.fields.iter().map(|field| &field.member);
        let values = self.fields.iter().map(Field::fresh_copy);
        self.arm(quote!(#path { #(#members: #values),* }))
    }

    /// Calls `visit` on the nodes in each child field; with `named`, after the field's name.
    fn visit(&self, named: bool) -> TokenStream {
        let visits = self.with_role(Role::Child).map(|field| {
            let (binding, name) = (&field.binding, field.name());
            let visitor = match named {
                true => quote!(&mut |node| visit(#name, node)),
                false => quote!(visit),
            };
            quote_spanned!(field.span=> ::perigord::Children::for_each_node(#binding, #visitor);)
        });
        self.arm(quote!(#(#visits)*))
    }

    fn describe(&self) -> TokenStream {
        let entries = self.with_role(Role::State).map(|field| {
            let (binding, name) = (&field.binding, field.name());
            quote!(visit(#name, (&::perigord::node::Probe(#binding)).describe());)
        });
        let children = self.with_role(Role::Child).map(|field| {
            let binding = &field.binding;
            quote_spanned!(field.span=> ::perigord::Children::visit_held_states(#binding, visit);)
        });
        self.arm(quote!(#(#entries)* #(#children)*))
    }

    /// Its own place in the source, or else that of a child that it holds by value.
    fn place(&self) -> TokenStream {
        let own = self.with_role(Role::Plain).filter_map(|field| {
            let binding = &field.binding;
            if field.is_site {
                return Some(quote_spanned!(field.span=> ::core::option::Option::Some(
                    ::perigord::node::SourcePlace::Site(::core::convert::Into::into(*#binding))
                )));
            }
            matches!(field.name().as_str(), "span" | "site")
                .then(|| quote!((&::perigord::node::Probe(#binding)).source_place()))
        });
        let children = self.with_role(Role::Child).map(|field| {
            let binding = &field.binding;
            quote_spanned!(field.span=> ::perigord::Children::held_place(#binding))
        });
        self.arm(quote!(::core::option::Option::None #(.or(#own))* #(.or(#children))*))
    }

    fn parts(&self) -> TokenStream {
        let children = self.with_role(Role::Child).map(|field| {
            let binding = &field.binding;
            quote_spanned!(field.span=> ::perigord::Children::visit_held_parts(#binding, visit);)
        });
        self.arm(quote!(#(#children)*))
    }

    fn is_generic(&self) -> TokenStream {
        let states = self.with_role(Role::State).map(|field| &field.binding);
        let children = self.with_role(Role::Child).map(|field| {
            let binding = &field.binding;
            quote_spanned!(field.span=> ::perigord::Children::held_generality(#binding))
        });
        self.arm(quote! {
            ::core::option::Option::None
                #(.max((&::perigord::node::Probe(#states)).gone_generic()))* #(.max(#children))*
        })
    }
}

fn field_sets(input: &DeriveInput) -> Result<Vec<FieldSet>> {
    match &input.data {
        Data::Struct(data) => Ok(vec![FieldSet::parse(quote!(Self), &data.fields)?]),
        Data::Enum(data) => {
            let field_sets = data.variants.iter().map(|variant| {
                let name = &variant.ident;
                FieldSet::parse(quote!(Self::#name), &variant.fields)
            });
            field_sets.collect()
        }
        Data::Union(data) => Err(Error::new_spanned(
            data.union_token,
            "a union cannot be part of a tree; use an enum",
        )),
    }
}

/// `items` are the methods in which a node differs from other children.
fn children_impl(input: &DeriveInput, field_sets: &[FieldSet], items: TokenStream) -> TokenStream {
    let name = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let copies = field_sets.iter().map(FieldSet::fresh_copy);
    let places = field_sets.iter().map(FieldSet::place);
    quote! {
        #[automatically_derived]
        impl #parameters ::perigord::Children for #name #arguments #bounds {
            #items

            fn held_place(&self) -> ::core::option::Option<::perigord::node::SourcePlace> {
                #[allow(unused_imports)]
                use ::perigord::node::{Placed as _, Unplaced as _};
                match self { #(#places)* }
            }

            fn fresh_copy(&self) -> Self {
                match self { #(#copies)* }
            }
        }
    }
}

/// Expands `#[derive(Children)]`.
pub fn derive_children(input: &DeriveInput) -> Result<TokenStream> {
    let field_sets = field_sets(input)?;
    let visits = field_sets.iter().map(|set| set.visit(false));
    let states = state_methods(&field_sets, "visit_held_states", "held_generality");
    let parts = parts_method(&field_sets, "visit_held_parts");
    let items = quote! {
        fn for_each_node(&self, visit: &mut dyn FnMut(&dyn ::perigord::Node)) {
            match self { #(#visits)* }
        }

        #states

        #parts
    };
    Ok(children_impl(input, &field_sets, items))
}

/// Expands `#[derive(New)]`.
pub fn derive_new(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        let message =
            "`derive(New)` is for a struct; write the constructor of any other type by hand";
        return Err(Error::new_spanned(&input.ident, message));
    };
    let set = FieldSet::parse(quote!(Self), &data.fields)?;
    let (mut given, mut values) = (Vec::new(), Vec::new());
    for (field, written) in set.fields.iter().zip(&data.fields) {
        let (name, ty) = (
            written.ident.as_ref().unwrap_or(&field.binding),
            &written.ty,
        );
        let value = match field.role {
            Role::State => quote_spanned!(field.span=> ::core::default::Default::default()),
            Role::Plain | Role::Child => {
                given.push(quote!(#name: #ty));
                quote!(#name)
            }
        };
        let member = &field.member;
        values.push(quote!(#member: #value));
    }
    let (name, visibility) = (&input.ident, &input.vis);
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        impl #parameters #name #arguments #bounds {
            /// A node that has not run yet.
            #[allow(clippy::too_many_arguments, clippy::new_without_default)]
            #visibility fn new(#(#given),*) -> Self {
                Self { #(#values),* }
            }
        }
    })
}

/// The methods, by these names, that visit the states and that tell why one is generic.
fn state_methods(field_sets: &[FieldSet], visit_states: &str, is_generic: &str) -> TokenStream {
    let (visit_states, is_generic) = (
        format_ident!("{visit_states}"),
        format_ident!("{is_generic}"),
    );
    let descriptions = field_sets.iter().map(FieldSet::describe);
    let generics = field_sets.iter().map(FieldSet::is_generic);
    quote! {
        fn #visit_states(
            &self,
            visit: &mut dyn FnMut(&'static str, ::core::option::Option<::std::string::String>),
        ) {
            #[allow(unused_imports)]
            use ::perigord::node::{Printable as _, Unprintable as _};
            match self { #(#descriptions)* }
        }

        fn #is_generic(&self) -> ::core::option::Option<::perigord::Generality> {
            #[allow(unused_imports)]
            use ::perigord::node::{Specializing as _, Unspecializing as _};
            match self { #(#generics)* }
        }
    }
}

/// The method, by this name, that visits the parts which instruments look for.
fn parts_method(field_sets: &[FieldSet], name: &str) -> TokenStream {
    let (name, visits) = (
        format_ident!("{name}"),
        field_sets.iter().map(FieldSet::parts),
    );
    quote! {
        fn #name(&self, visit: &mut dyn FnMut(&dyn ::core::any::Any)) {
            match self { #(#visits)* }
        }
    }
}

/// Expands `#[derive(Node)]`.
pub fn derive_node(input: &DeriveInput) -> Result<TokenStream> {
    let field_sets = field_sets(input)?;
    let name = &input.ident;
    let text = name.to_string();
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let names = |role| -> Vec<String> {
        let fields = field_sets.iter().flat_map(|set| set.with_role(role));
        fields.map(Field::name).collect()
    };
    let (children, states) = (names(Role::Child), names(Role::State));
    let visits = field_sets.iter().map(|set| set.visit(true));
    let state_methods = state_methods(&field_sets, "visit_states", "gone_generic");
    let visit_parts = parts_method(&field_sets, "visit_parts");
    let visit_itself = quote! {
        fn for_each_node(&self, visit: &mut dyn FnMut(&dyn ::perigord::Node)) {
            visit(self)
        }
    };
    let as_child = children_impl(input, &field_sets, visit_itself);
    // Only the framework's own call nodes have this attribute.
    let is_call_node = (input.attrs.iter()).any(|it| it.path().is_ident("perigord_call_node"));
    let visit_calls = is_call_node.then(|| {
        quote! {
            fn visit_calls(&self, visit: &mut dyn FnMut(&::perigord::hook::Unit, u32)) {
                self.visit_edges(visit);
            }
        }
    });
    Ok(quote! {
        #as_child

        #[automatically_derived]
        impl #parameters ::perigord::Node for #name #arguments #bounds {
            fn node_class(&self) -> &'static ::perigord::NodeClass {
                &const { ::perigord::NodeClass::new(#text, &[#(#children),*], &[#(#states),*]) }
            }

            fn visit_children(&self, visit: &mut dyn FnMut(&'static str, &dyn ::perigord::Node)) {
                match self { #(#visits)* }
            }

            #state_methods

            #visit_calls

            #visit_parts

            fn source_place(&self) -> ::core::option::Option<::perigord::node::SourcePlace> {
                ::perigord::Children::held_place(self)
            }

            fn as_node(&self) -> &dyn ::perigord::Node {
                self
            }

            fn allocate_fresh_copy(&self) -> ::perigord::node::FreshCopy {
                ::perigord::node::FreshCopy::of(self)
            }
        }
    })
}
