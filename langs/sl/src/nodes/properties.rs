//! Reading and writing the properties of objects.

use super::elements::Indexing;
use super::{Expression, Frame, Operand, Outcome};
use crate::Sl;
use crate::runtime::Value;
use crate::runtime::errors::undefined_property;
use crate::runtime::strings::to_text;
use perigord::shape::{ReadProperty, WriteProperty};
use perigord::{Gc, Node, Span, Trace, deoptimize, language, lift, specialize};
use perigord_embed::HostSite;
use perigord_runtime::class::Property;
use perigord_runtime::string::{Rope, Str, Text};

/// Turns a value into a property's name.
#[derive(Default, Trace)]
pub struct KeyConversion {
    cases: KeyCases,
}

#[specialize(KeyCases)]
impl KeyConversion {
    #[inline(always)]
    fn apply(&self, key: Value) -> Gc<Text> {
        match key {
            #[case(string)]
            Value::String(text) => language::<Sl>().strings.to_str(text).text(),
            // The name of a constant number is a constant too.
            #[case(index, limit = 2, cache(known: i64 = number, text: Gc<Text> = to_text(key).text()))]
            Value::Integer(number) if number == known => text,
            #[case(converted, replaces(index))]
            _ => to_text(key).text(),
        }
    }
}

#[derive(Node, Trace)]
pub struct Read {
    #[child]
    pub object: Operand,
    #[child]
    pub key: Operand,
    /// False if the key is a literal that is no number.
    pub may_index: bool,
    #[state]
    pub indexing: Indexing,
    #[state]
    pub conversion: KeyConversion,
    #[state]
    pub cache: ReadProperty<Sl>,
    #[state]
    pub host: HostSite<Sl>,
    pub span: Span,
}

#[lift]
impl Expression for Read {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let receiver = self.object.evaluate(frame)?;
        let key = self.key.evaluate(frame)?;
        if self.may_index
            && let Value::Object(object) = receiver
            && let Some(element) = self.indexing.read(&*object, key)
        {
            return Ok(element);
        }
        let key = self.conversion.apply(key);
        if let Value::Object(object) = receiver
            && let Some(value) = self.cache.read(&*object, key)
        {
            return Ok(value);
        }
        self.read_otherwise(frame, receiver, key)
    }
}

#[lift]
impl Read {
    #[inline(never)]
    fn read_otherwise(&self, frame: &Frame, receiver: Value, key: Gc<Text>) -> Outcome {
        frame.set_site(self.span.to_site());
        if let Value::Host(hosted) = receiver
            && let Property::Field(found) | Property::Member(found) =
                self.host.read(receiver, hosted, name_of(key))?
        {
            return Ok(found);
        }
        deoptimize();
        Err(undefined_property(&self.span, key))
    }
}

#[lift]
#[inline(always)]
fn name_of(key: Gc<Text>) -> Value {
    Value::String(Rope::new(Str::from_text(key)))
}

#[derive(Node, Trace)]
pub struct Write {
    #[child]
    pub object: Operand,
    #[child]
    pub key: Operand,
    #[child]
    pub value: Operand,
    /// False if the key is a literal that is no number.
    pub may_index: bool,
    #[state]
    pub indexing: Indexing,
    #[state]
    pub conversion: KeyConversion,
    #[state]
    pub cache: WriteProperty<Sl>,
    #[state]
    pub host: HostSite<Sl>,
    pub span: Span,
}

#[lift]
impl Expression for Write {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let receiver = self.object.evaluate(frame)?;
        let key = self.key.evaluate(frame)?;
        let value = self.value.evaluate(frame)?;
        let Value::Object(object) = receiver else {
            return self.write_otherwise(frame, receiver, key, value);
        };
        if self.may_index && self.indexing.write(&*object, key, value) {
            return Ok(value);
        }
        self.cache
            .write(&*object, self.conversion.apply(key), value);
        Ok(value)
    }
}

#[lift]
impl Write {
    #[inline(never)]
    fn write_otherwise(&self, frame: &Frame, receiver: Value, key: Value, value: Value) -> Outcome {
        frame.set_site(self.span.to_site());
        if let Value::Host(hosted) = receiver
            && (self.host).write(receiver, hosted, name_of(self.conversion.apply(key)), value)?
        {
            return Ok(value);
        }
        deoptimize();
        Err(undefined_property(&self.span, to_text(key).text()))
    }
}
