//! Classes, fields and methods. The shapes and the inline caches are `perigord_runtime::class`'s.

use super::{Child, Evaluate, Frame, Outcome};
use crate::{language::Lox, value::Value};
use perigord::{Array, Gc, New, Node, Span, Trace, lift, with_values};
use perigord_embed::HostSite;
use perigord_runtime::class::{Declaration, Property, ReadMember, WriteField, member_of};
use perigord_runtime::{error::fail, error::fail_with, string::Rope, string::Str};

const UNDEFINED: &str = "Undefined property '{}'.";

/// Makes a class. Its methods are closures like any other.
#[derive(New, Node, Trace)]
pub struct Class {
    declaration: Gc<Declaration<Lox>>,
    /// Declares the variable `super`, which the methods capture, and gives its value.
    #[child]
    superclass: Option<Child>,
    #[child]
    methods: Gc<Array<Child>>,
    span: Span,
}

#[lift]
impl Evaluate for Class {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let mut base = None;
        if let Some(superclass) = self.superclass {
            let Value::Class(class) = superclass.evaluate(frame)? else {
                return Err(fail::<Lox>(self.span, "Superclass must be a class."));
            };
            base = Some(class);
        }
        let method = |index: usize| self.methods[index].evaluate(frame);
        with_values(self.methods.len(), method, |methods| {
            Ok(Value::Class(self.declaration.evaluate(base, methods)))
        })
    }
}

/// Finds a property of an instance, or with a `superclass` one of that class's methods.
#[derive(New, Node, Trace)]
pub struct Member {
    #[child]
    superclass: Option<Child>,
    name: Str,
    #[state]
    cache: ReadMember<Lox>,
    #[state]
    host: HostSite<Lox>,
    span: Span,
}

#[lift]
impl Member {
    /// Gives a field and `nil`, or a method and its `this`.
    pub fn find(&self, frame: &Frame, object: Value, complaint: &str) -> Outcome<(Value, Value)> {
        let (Value::Instance(instance), name) = (object, self.name.text()) else {
            return self.find_in_host(frame, object, complaint);
        };
        let found = match self.superclass.map(|it| it.evaluate(frame)) {
            Some(Ok(Value::Class(class))) => member_of(class, name).map(|method| (method, object)),
            _ => match self.cache.read(instance, name) {
                Property::Field(field) => Some((field, Value::Nil)),
                Property::Member(method) => Some((method, object)),
                Property::Absent => None,
            },
        };
        found.ok_or_else(|| fail_with::<Lox, _>(self.span, UNDEFINED, &[self.name]))
    }

    fn find_in_host(
        &self,
        frame: &Frame,
        object: Value,
        complaint: &str,
    ) -> Outcome<(Value, Value)> {
        let Value::Host(hosted) = object else {
            return Err(fail::<Lox>(self.span, complaint));
        };
        frame.set_site(self.span.to_site());
        match (self.host).read(object, hosted, Value::String(Rope::new(self.name)))? {
            Property::Field(field) => Ok((field, Value::Nil)),
            Property::Member(method) => Ok((method, object)),
            Property::Absent => Err(fail_with::<Lox, _>(self.span, UNDEFINED, &[self.name])),
        }
    }
}

/// `object.name`, where no call follows.
#[derive(Node, Trace)]
pub struct Get(#[child] pub Child, #[child] pub Member);

#[lift]
impl Evaluate for Get {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let (object, member) = (self.0.evaluate(frame)?, &self.1);
        match member.find(frame, object, "Only instances have properties.")? {
            (field, Value::Nil) => Ok(field),
            (method, this) => Ok(Value::Bound(Gc::new([method, this]))),
        }
    }
}

/// `object.name = value`
#[derive(New, Node, Trace)]
pub struct Set {
    #[child]
    operands: [Child; 2],
    name: Str,
    #[state]
    cache: WriteField<Lox>,
    #[state]
    host: HostSite<Lox>,
    span: Span,
}

#[lift]
impl Evaluate for Set {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let [object, value] = &self.operands;
        let (object, value) = (object.evaluate(frame)?, value.evaluate(frame)?);
        match object {
            Value::Instance(instance) => self.cache.write(&instance, self.name.text(), value),
            Value::Host(hosted) => {
                frame.set_site(self.span.to_site());
                if !(self.host).write(object, hosted, Value::String(Rope::new(self.name)), value)? {
                    return Err(fail_with::<Lox, _>(self.span, UNDEFINED, &[self.name]));
                }
            }
            _ => return Err(fail::<Lox>(self.span, "Only instances have fields.")),
        }
        Ok(value)
    }
}
