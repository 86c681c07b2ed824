//! The grammar of table constructors, and finding out which of them are data.

use super::error::Parsed;
use super::parser::Parser;
use super::records::{Kind, Tag, bit_if, table_summary};
use super::token::Token;
use super::tree::ExprId;

/// A constructor with this many constants is built straight from the tree, wherever it stands. A
/// smaller one may get nodes, so that compiled code can do without the table.
pub const LARGE_DATA: usize = 64;

/// How many times less memory a token takes as a part of a table than as nodes.
const DATA_DISCOUNT: u32 = 8;

/// What is known of a constructor so far. See [`Constructor`](super::Constructor).
struct Summary {
    element_count: u32,
    is_data: bool,
    has_only_constants: bool,
    constant_count: u32,
}

impl Parser<'_> {
    pub fn constructor(&mut self) -> Parsed<ExprId> {
        let (line, fields) = (self.line(), self.writer.open_list());
        let (tokens_before, uncounted_before) = (self.tokens, self.scope.uncounted_tokens);
        let mut summary = Summary {
            element_count: 0,
            is_data: true,
            has_only_constants: true,
            constant_count: 0,
        };
        let (mut last_element, mut field_count) = (None, 0);
        self.note_line(self.last_line);
        self.advance()?;
        while self.token() != Token::CloseBrace {
            last_element = self.field(&mut summary)?;
            field_count += 1;
            // Stock Lua stores an element only once it has read the separator.
            self.note_line(last_element.map_or(self.last_line, |_| self.line()));
            if !(self.accept(Token::Comma)? || self.accept(Token::Semicolon)?) {
                break;
            }
        }
        self.expect_closing(Token::CloseBrace, Token::OpenBrace, line)?;
        let spreads = last_element.is_some_and(|last| last.is_multiple(&self.writer.words));
        let is_data = summary.is_data && !spreads;
        let is_constant = is_data && summary.has_only_constants;
        if is_constant && summary.constant_count as usize >= LARGE_DATA {
            let tokens = self.tokens - tokens_before;
            self.scope.uncounted_tokens = uncounted_before + tokens - tokens / DATA_DISCOUNT;
        }
        let bits = summary.constant_count << table_summary::COUNT_SHIFT
            | bit_if(is_data, table_summary::IS_DATA)
            | bit_if(is_constant, table_summary::IS_CONSTANT);
        let table =
            (self.writer).expression(Kind::Table, self.last_line, [summary.element_count, bits]);
        self.writer.close_list(fields);
        self.file_lines(table.payload(), 1 + field_count);
        Ok(table)
    }

    /// Adds a field to the innermost open list. Gives its value if it has no key.
    #[inline(always)]
    fn field(&mut self, summary: &mut Summary) -> Parsed<Option<ExprId>> {
        let name = self.current.symbol();
        let key = match self.token() {
            Token::OpenBracket => Some(self.bracketed_key()?),
            Token::Name if self.accept_field_name()? => Some(ExprId::string(name)),
            _ => None,
        };
        if key.is_some() {
            self.expect(Token::Assign)?;
        }
        let value = self.expression()?;
        self.note_value(summary, value);
        let writer = &mut self.writer;
        let Some(key) = key else {
            summary.element_count += 1;
            writer.push(value.0);
            return Ok(Some(value));
        };
        if let Some(name) = key.as_string() {
            writer.push(ExprId::new(Tag::FieldName, name.0).0);
            writer.push(value.0);
        } else {
            summary.is_data &= key != ExprId::NIL && writer.is_literal(key);
            let field = writer.expression(Kind::Keyed, self.last_line, [key.0, value.0]);
            writer.push(field.0);
        }
        Ok(None)
    }

    #[inline(always)]
    fn note_value(&self, summary: &mut Summary, value: ExprId) {
        let words = &self.writer.words;
        if self.writer.is_literal(value) {
            summary.constant_count += 1;
        } else if let Some(index) = value.record_of(Kind::Table, words)
            && let inner = words[index + 2]
            && inner & table_summary::IS_DATA != 0
        {
            summary.constant_count += 1 + (inner >> table_summary::COUNT_SHIFT);
            summary.has_only_constants &= inner & table_summary::IS_CONSTANT != 0;
        } else {
            summary.has_only_constants = false;
        }
    }
}
