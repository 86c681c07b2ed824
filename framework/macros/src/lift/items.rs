//! Free functions and inherent methods.

use super::entry::Names;
use super::function::Function;
use super::mode::{Mode, is_marker};
use super::refuse;
use super::stand_ins::Callees;
use super::syntax::last_name;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, Block, Error, Ident, ImplItem, ItemFn, ItemImpl, Result, Signature, Type, Visibility,
};

/// The companions live in a type of the function's name, which follows it through every `use`.
pub fn free_function(mode: &Mode, item: ItemFn) -> Result<TokenStream> {
    let (attributes, signature) = (item.attrs.clone(), item.sig.clone());
    let function = match Function::new(mode, attributes, signature, Some((*item.block).clone())) {
        Ok(function) => function,
        Err(error) => {
            return Ok(unmarked(
                item.attrs,
                &item.vis,
                &item.sig,
                *item.block,
                error,
            ));
        }
    };
    if function.signature.receiver().is_some() {
        return Ok(method(&function.with_stand_ins_inside(), &item.vis, ""));
    }
    let (name, visibility) = (function.name(), &item.vis);
    let (conditions, hidden) = (function.conditions(), function.hidden());
    let [forwarder, probe, target] =
        ["from_lifted_code", "in_lifted_code", "target"].map(|name| format_ident!("{name}"));
    let names = Names {
        plain: quote!(#name),
        forwarder: quote!(#name::#forwarder),
        forwarder_name: forwarder,
    };
    let [plain, forwarder] = function.entries(visibility, "", &names);
    let descriptions = descriptions(&function, visibility, "", &names, [probe, target]);
    let companions = quote!(#conditions #[doc(hidden)] impl #name { #forwarder #descriptions });
    let companions = function.callees.around(companions);
    Ok(quote!(#plain #hidden #visibility enum #name {} #companions))
}

pub fn inherent(mode: &Mode, mut block: ItemImpl) -> Result<TokenStream> {
    let owner = type_name(&block.self_ty);
    let callees = for_each_function(mode, &mut block, |function, visibility| {
        Ok(method(function, visibility, &owner))
    })?;
    Ok(callees.around(block.into_token_stream()))
}

/// Replaces each function of an `impl` by what `expand` makes of it. Returns what they call.
pub fn for_each_function(
    mode: &Mode,
    block: &mut ItemImpl,
    mut expand: impl FnMut(&Function, &Visibility) -> Result<TokenStream>,
) -> Result<Callees> {
    let mut callees = Callees::default();
    for item in &mut block.items {
        match std::mem::replace(item, ImplItem::Verbatim(TokenStream::new())) {
            ImplItem::Fn(method) => {
                let (attributes, signature) = (method.attrs.clone(), method.sig.clone());
                let function =
                    Function::new(mode, attributes, signature, Some(method.block.clone()));
                *item = ImplItem::Verbatim(match function {
                    Ok(function) => {
                        callees.add_all(&function.callees);
                        expand(&function, &method.vis)?
                    }
                    Err(error) => {
                        unmarked(method.attrs, &method.vis, &method.sig, method.block, error)
                    }
                });
            }
            other @ (ImplItem::Const(_) | ImplItem::Type(_)) => *item = other,
            other => {
                return refuse(
                    other,
                    "a lifted `impl` holds only functions, constants and types",
                );
            }
        }
    }
    Ok(callees)
}

/// A function whose signature is refused. It is still defined, so that other code compiles.
fn unmarked(
    mut attributes: Vec<Attribute>,
    visibility: &Visibility,
    signature: &Signature,
    mut body: Block,
    error: Error,
) -> TokenStream {
    attributes.retain(|attribute| !is_marker(attribute));
    super::native::strip(&mut body);
    let error = error.into_compile_error();
    quote!(#(#attributes)* #[allow(unused)] #visibility #signature #body #error)
}

pub fn type_name(of: &Type) -> String {
    match of {
        Type::Path(path) => last_name(&path.path).to_string(),
        Type::Group(inner) => type_name(&inner.elem),
        _ => of.to_token_stream().to_string(),
    }
}

fn method(function: &Function, visibility: &Visibility, owner: &str) -> TokenStream {
    let (name, [forwarder, probe, target]) = (function.name(), function.companion_names());
    let names = Names {
        plain: quote!(Self::#name),
        forwarder: quote!(Self::#forwarder),
        forwarder_name: forwarder,
    };
    let [plain, forwarder] = function.entries(visibility, owner, &names);
    let descriptions = descriptions(function, visibility, owner, &names, [probe, target]);
    quote!(#plain #forwarder #descriptions)
}

/// The probe and the target.
fn descriptions(
    function: &Function,
    visibility: &Visibility,
    owner: &str,
    names: &Names,
    [probe, target]: [Ident; 2],
) -> TokenStream {
    let (hidden, target_path) = (function.hidden(), quote!(Self::#target));
    let (_, probe) = function.item_probe(probe, &names.forwarder, &target_path);
    let target_signature = function.target_signature(&target, false);
    let body = function.target_body(&names.forwarder, &target_path, false);
    let target = function.target(owner, body);
    quote! {
        #hidden #[inline(always)] #visibility #probe
        #hidden #[cold] #[inline(never)] #visibility #target_signature { #target }
    }
}
