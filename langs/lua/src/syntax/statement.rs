//! The grammar of blocks, statements and function bodies.

use smallvec::SmallVec;

use super::error::Parsed;
use super::expression::Form;
use super::parser::{MAX_LEVELS, Parser};
use super::records::{Kind, Tag};
use super::scanner::Lexeme;
use super::scope::{Attribute, BlockStart};
use super::symbols::Symbol;
use super::token::Token;
use super::tree::{BlockId, ExprId, FunctionId, Line, LocalId, StatementId};
use super::writer::OpenList;

/// The names of one declaration.
type Declared<T> = SmallVec<[T; 4]>;

impl Parser<'_> {
    pub fn block(&mut self) -> Parsed<BlockId> {
        let start = self.open_block();
        self.statements(start)?;
        let end_line = match self.token() {
            Token::End => self.line(),
            _ => self.last_line,
        };
        Ok(self.close_block(start, end_line))
    }

    fn at_block_end(&self) -> bool {
        use Token::{Else, Elseif, End, EndOfFile, Until};
        matches!(self.token(), Else | Elseif | End | EndOfFile | Until)
    }

    /// Adds the statements of the block that began at `start` to its list.
    fn statements(&mut self, start: BlockStart) -> Parsed<()> {
        self.enter_level()?;
        while !self.at_block_end() {
            let (first, line) = (self.token(), self.line());
            let statement = match first {
                Token::Semicolon | Token::ColonColon => {
                    self.labels(start)?;
                    continue;
                }
                Token::Local => match self.local_statement(line)? {
                    Some(statement) => statement,
                    None => continue,
                },
                Token::If => self.if_statement(line)?,
                Token::While => self.while_statement(line)?,
                Token::Do => self.do_statement(line)?,
                Token::For => self.for_statement(line)?,
                Token::Repeat => self.repeat_statement(line)?,
                Token::Function => self.function_statement(line)?,
                Token::Return => self.return_statement(line)?,
                Token::Break => self.break_statement(line)?,
                Token::Goto => self.goto_statement(line)?,
                _ => self.call_or_assignment(line)?,
            };
            self.writer.push(statement.0);
            if first == Token::Return {
                break;
            }
        }
        self.leave_level();
        Ok(())
    }

    /// Writes a statement, which ends in `list` if there is one.
    #[inline(always)]
    fn write<const N: usize>(
        &mut self,
        kind: Kind,
        line: Line,
        parts: [u32; N],
        list: Option<OpenList>,
    ) -> StatementId {
        let statement = self.writer.record(kind, line, parts);
        if let Some(list) = list {
            self.writer.close_list(list);
        }
        StatementId(statement)
    }

    /// A run of labels and empty statements.
    #[inline(never)]
    fn labels(&mut self, start: BlockStart) -> Parsed<()> {
        let mut labels = Vec::new();
        loop {
            let line = self.line();
            if self.accept(Token::ColonColon)? {
                labels.push((self.name()?, line));
                self.expect(Token::ColonColon)?;
            } else if !self.accept(Token::Semicolon)? {
                break;
            }
        }
        // The condition after `until` still sees the block's locals.
        let ends_block = self.at_block_end() && self.token() != Token::Until;
        (labels.into_iter()).try_for_each(|label| self.define_label(label, start, ends_block))
    }

    fn if_statement(&mut self, line: Line) -> Parsed<StatementId> {
        let (parts, mut line_count) = (self.writer.open_list(), 0);
        loop {
            self.note_line(self.line());
            self.advance()?;
            let condition = self.expression()?;
            self.expect(Token::Then)?;
            self.note_line(self.last_line);
            line_count += 2;
            let block = self.block()?;
            self.writer.push(condition.0);
            self.writer.push(block.0);
            if self.token() != Token::Elseif {
                break;
            }
        }
        if self.accept(Token::Else)? {
            let block = self.block()?;
            self.writer.push(block.0);
        }
        self.expect_closing(Token::End, Token::If, line)?;
        let statement = self.write(Kind::If, line, [], Some(parts));
        self.file_lines(statement.0, line_count);
        Ok(statement)
    }

    fn do_statement(&mut self, line: Line) -> Parsed<StatementId> {
        self.advance()?;
        let block = self.block()?;
        self.expect_closing(Token::End, Token::Do, line)?;
        Ok(self.write(Kind::Do, line, [block.0], None))
    }

    fn loop_body(&mut self, keyword: Token, line: Line) -> Parsed<BlockId> {
        self.expect(Token::Do)?;
        self.scope.loop_depth += 1;
        let body = self.block()?;
        self.scope.loop_depth -= 1;
        self.expect_closing(Token::End, keyword, line)?;
        Ok(body)
    }

    fn while_statement(&mut self, line: Line) -> Parsed<StatementId> {
        let offset = self.current.start;
        self.advance()?;
        let condition = self.expression()?;
        let lines = [line, self.last_line];
        let body = self.loop_body(Token::While, line)?;
        let statement = self.write(Kind::While, line, [condition.0, body.0, offset], None);
        self.log_lines(statement.0, lines);
        Ok(statement)
    }

    fn repeat_statement(&mut self, line: Line) -> Parsed<StatementId> {
        let offset = self.current.start;
        self.advance()?;
        let start = self.open_block();
        self.scope.loop_depth += 1;
        self.statements(start)?;
        self.scope.loop_depth -= 1;
        self.expect_closing(Token::Until, Token::Repeat, line)?;
        let until_line = self.last_line;
        let condition = self.expression()?;
        let body = self.close_block(start, self.last_line);
        let statement = self.write(Kind::Repeat, line, [condition.0, body.0, offset], None);
        self.log_lines(statement.0, [until_line, self.last_line]);
        Ok(statement)
    }

    fn for_statement(&mut self, line: Line) -> Parsed<StatementId> {
        self.advance()?;
        let start = self.open_block();
        let name = self.name()?;
        let statement = match self.token() {
            Token::Assign => self.numeric_for(name, line),
            Token::Comma | Token::In => self.generic_for(name, line),
            _ => Err(self.error("'=' or 'in' expected")),
        }?;
        self.end_scope(start, self.writer.position());
        Ok(statement)
    }

    /// Declares a loop's hidden locals, and gives the first. A fourth is closed at the end.
    fn loop_state(&mut self, first_slot: u32, count: usize) -> LocalId {
        use Attribute::{Close, Plain};
        let first = self.next_local();
        for (slot, attribute) in (first_slot..).zip([Plain, Plain, Plain, Close]).take(count) {
            self.declare(Symbol::LOOP_STATE, slot, attribute);
        }
        first
    }

    fn numeric_for(&mut self, name: Symbol, line: Line) -> Parsed<StatementId> {
        self.advance()?;
        let first_slot = self.names.reserve_slots(3);
        let start = self.expression()?;
        let start_line = self.last_line;
        self.expect(Token::Comma)?;
        let limit = self.expression()?;
        let limit_line = self.last_line;
        let step = match self.accept(Token::Comma)? {
            true => self.expression()?,
            false => ExprId::new(Tag::Integer, 1),
        };
        let counting = (self.writer).record(Kind::Counting, self.line(), [self.current.start]);
        self.log_lines(counting, [start_line, limit_line, self.last_line]);
        let first = self.loop_state(first_slot, 3);
        self.declare_plain(name)?;
        let body = self.loop_body(Token::For, line)?;
        let parts = [counting, first.0, start.0, limit.0, step.0, body.0];
        Ok(self.write(Kind::NumericFor, line, parts, None))
    }

    fn generic_for(&mut self, first_name: Symbol, line: Line) -> Parsed<StatementId> {
        let mut names = Declared::from_elem(first_name, 1);
        while self.accept(Token::Comma)? {
            names.push(self.name()?);
            self.check_room_for_locals(names.len())?;
        }
        self.expect(Token::In)?;
        let first_slot = self.names.reserve_slots(4);
        let (start, values) = (self.current, self.writer.open_list());
        self.expression_list()?;
        let iteration = (self.writer).record(Kind::Iteration, start.line, [start.start]);
        let closing = self.writer.record(Kind::Closing, start.line, []);
        self.note_line(self.line());
        let count = self.writer.items(values).len();
        self.file_lines(iteration, count + 1);
        let first = self.loop_state(first_slot, 4);
        for name in &names {
            self.declare_plain(*name)?;
        }
        let body = self.loop_body(Token::For, line)?;
        let parts = [iteration, closing, first.0, names.len() as u32, body.0];
        Ok(self.write(Kind::GenericFor, line, parts, Some(values)))
    }

    fn function_statement(&mut self, line: Line) -> Parsed<StatementId> {
        let keyword = self.current;
        self.advance()?;
        let name = self.name()?;
        let base = self.resolve(name)?;
        let (target, is_method) = self.function_path(base)?;
        let function = self.function_body(is_method, keyword)?;
        self.check_assignable(target, Form::Name(name))?;
        let (target, parts) = (self.writer.store(target, line), self.writer.open_list());
        self.writer.push(target.0);
        self.writer.push(ExprId::new(Tag::Record, function.0).0);
        let statement = self.write(Kind::Assign, line, [1], Some(parts));
        self.log_lines(statement.0, [self.last_line, line]);
        Ok(statement)
    }

    /// Parses the parameters and the body of a function that counts as defined at `start`.
    pub fn function_body(&mut self, is_method: bool, start: Lexeme) -> Parsed<FunctionId> {
        self.open_function(start.line, start.start);
        self.parameters(is_method)?;
        let body = self.block()?;
        self.expect_closing(Token::End, Token::Function, start.line)?;
        self.close_function(body, self.last_line)
    }

    fn parameters(&mut self, is_method: bool) -> Parsed<()> {
        self.expect(Token::OpenParen)?;
        if is_method {
            self.declare_plain(Symbol::SELF)?;
        }
        let mut has_more = self.token() != Token::CloseParen;
        while has_more {
            match self.token() {
                Token::Name => {
                    let name = self.name()?;
                    self.declare_plain(name)?;
                    has_more = self.accept(Token::Comma)?;
                }
                Token::Ellipsis => {
                    self.advance()?;
                    self.scope.is_vararg = true;
                    has_more = false;
                }
                _ => return Err(self.error("<name> or '...' expected")),
            }
        }
        self.scope.parameter_count = self.names.free_slot();
        self.expect(Token::CloseParen)
    }

    /// Gives nothing for a statement that only names a compile-time constant.
    fn local_statement(&mut self, line: Line) -> Parsed<Option<StatementId>> {
        self.advance()?;
        if !self.accept(Token::Function)? {
            return self.local_variables(line);
        }
        let name = self.name()?;
        let local = self.declare_plain(name)?;
        let function = self.function_body(false, self.current)?;
        Ok(Some(self.write(
            Kind::LocalFunction,
            line,
            [local.0, function.0],
            None,
        )))
    }

    fn local_variables(&mut self, line: Line) -> Parsed<Option<StatementId>> {
        let mut names = Declared::new();
        self.attributed_names(&mut names)?;
        let first_slot = self.names.reserve_slots(names.len() as u32);
        let values = self.writer.open_list();
        if self.accept(Token::Assign)? {
            self.expression_list()?;
        }
        let (mut constant, value_count) = (None, self.writer.items(values).len());
        if let Some(&(name, Attribute::Const)) = names.last()
            && let Some(&mut [last]) = self.writer.items(values).get_mut(names.len() - 1..)
            && self.writer.is_literal(ExprId(last))
        {
            constant = Some((name, ExprId(last)));
            names.pop();
            self.writer.pop();
        }
        let parts = [self.next_local().0, names.len() as u32];
        let statement =
            (!names.is_empty()).then(|| self.write(Kind::Local, line, parts, Some(values)));
        self.file_lines(statement.map_or(0, |it| it.0), value_count);
        for (&(name, attribute), slot) in names.iter().zip(first_slot..) {
            self.declare(name, slot, attribute);
        }
        if let Some((name, value)) = constant {
            self.names.release_slots(1);
            self.declare_constant(name, value);
        }
        Ok(statement)
    }

    fn attributed_names(&mut self, names: &mut Declared<(Symbol, Attribute)>) -> Parsed<()> {
        loop {
            let name = self.name()?;
            self.check_room_for_locals(names.len() + 1)?;
            let attribute = self.attribute()?;
            if attribute == Attribute::Close && names.iter().any(|other| other.1 == attribute) {
                return Err(self.semantic_error("multiple to-be-closed variables in local list"));
            }
            names.push((name, attribute));
            if !self.accept(Token::Comma)? {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self) -> Parsed<Attribute> {
        if !self.accept(Token::Less)? {
            return Ok(Attribute::Plain);
        }
        let name = self.name()?;
        self.expect(Token::Greater)?;
        match self.lexer.text_of(name) {
            b"const" => Ok(Attribute::Const),
            b"close" => Ok(Attribute::Close),
            other => {
                Err(self.semantic_error(&format!("unknown attribute '{}'", other.escape_ascii())))
            }
        }
    }

    fn return_statement(&mut self, line: Line) -> Parsed<StatementId> {
        self.advance()?;
        let values = self.writer.open_list();
        if !self.at_block_end() && self.token() != Token::Semicolon {
            self.expression_list()?;
        }
        self.accept(Token::Semicolon)?;
        let is_call = match *self.writer.items(values) {
            [only] => ExprId(only)
                .record_of(Kind::Call, &self.writer.words)
                .is_some(),
            _ => false,
        };
        let is_tail_call = is_call && self.scope.open_variables == 0;
        let count = self.writer.items(values).len();
        let statement = self.write(Kind::Return, line, [is_tail_call.into()], Some(values));
        self.file_lines(statement.0, count);
        Ok(statement)
    }

    fn break_statement(&mut self, line: Line) -> Parsed<StatementId> {
        self.advance()?;
        if self.scope.loop_depth == 0 {
            self.scope.stray_break.get_or_insert(line);
        }
        Ok(self.write(Kind::Break, line, [], None))
    }

    fn goto_statement(&mut self, line: Line) -> Parsed<StatementId> {
        self.advance()?;
        let name = self.name()?;
        Ok(self.add_goto(name, line))
    }

    fn call_or_assignment(&mut self, line: Line) -> Parsed<StatementId> {
        let (mut target, mut form) = self.target_or_call()?;
        if !matches!(self.token(), Token::Assign | Token::Comma) {
            return match target.record_of(Kind::Call, &self.writer.words) {
                Some(call) => Ok(self.write(Kind::CallStatement, line, [call as u32], None)),
                None => Err(self.error("syntax error")),
            };
        }
        let (parts, mut count) = (self.writer.open_list(), 1);
        loop {
            self.check_assignable(target, form)?;
            self.writer.push(target.0);
            if !self.accept(Token::Comma)? {
                break;
            } else if count == MAX_LEVELS {
                return Err(self.too_deep());
            }
            (target, form) = self.target_or_call()?;
            count += 1;
        }
        self.expect(Token::Assign)?;
        self.expression_list()?;
        for index in 0..count as usize {
            let target = ExprId(self.writer.items(parts)[index]);
            self.writer.items(parts)[index] = self.writer.store(target, self.last_line).0;
        }
        self.note_line(self.last_line);
        let value_count = self.writer.items(parts).len() - count as usize;
        let statement = self.write(Kind::Assign, line, [count], Some(parts));
        self.file_lines(statement.0, value_count + 1);
        Ok(statement)
    }

    #[inline(never)]
    fn target_or_call(&mut self) -> Parsed<(ExprId, Form)> {
        self.suffixed_expression()
    }

    /// Checks and notes an assignment to `target`.
    fn check_assignable(&mut self, target: ExprId, form: Form) -> Parsed<()> {
        match form {
            Form::Other => Err(self.error("syntax error")),
            Form::Name(name)
                if target.record_of(Kind::Index, &self.writer.words).is_none()
                    && !self.assign_variable(name) =>
            {
                let name = self.lexer.display(name);
                Err(self.semantic_error(&format!("attempt to assign to const variable '{name}'")))
            }
            _ => Ok(()),
        }
    }
}
