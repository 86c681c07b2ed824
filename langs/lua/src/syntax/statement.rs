//! The grammar of blocks, statements and function bodies.

use super::error::Parsed;
use super::expression::Form;
use super::fold;
use super::parser::{MAX_LEVELS, Parser};
use super::scope::BlockStart;
use super::token::{Symbol, Token};
use super::tree::*;

impl Parser<'_> {
    pub fn block(&mut self) -> Parsed<Block> {
        let start = self.open_block();
        let mut block = self.statements(start)?;
        block.has_variable_to_close = self.close_block(start);
        Ok(block)
    }

    fn at_block_end(&self) -> bool {
        use Token::{Else, Elseif, End, EndOfFile, Until};
        matches!(self.token(), Else | Elseif | End | EndOfFile | Until)
    }

    fn statements(&mut self, start: BlockStart) -> Parsed<Block> {
        self.enter_level()?;
        let mut block = Block::default();
        while !self.at_block_end() {
            let first = self.token();
            if matches!(first, Token::Semicolon | Token::ColonColon) {
                self.labels(&mut block, start)?;
                continue;
            }
            let (line, position) = (self.line(), self.scope.next_position());
            let kind = if first == Token::Local {
                self.local_statement()?
            } else {
                Some(self.statement(line)?)
            };
            block.statements.extend(kind.map(|kind| Statement {
                kind,
                line,
                position,
            }));
            if first == Token::Return {
                break;
            }
        }
        let is_closed_by_keyword = self.token() == Token::End;
        block.end_line = if is_closed_by_keyword {
            self.line()
        } else {
            self.last_line
        };
        self.leave_level();
        Ok(block)
    }

    /// A run of labels and empty statements.
    fn labels(&mut self, block: &mut Block, start: BlockStart) -> Parsed<()> {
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
        for label in labels {
            let id = self.define_label(label, block.statements.len(), start, ends_block)?;
            block.labels.push(id);
        }
        Ok(())
    }

    fn statement(&mut self, line: Line) -> Parsed<StatementKind> {
        match self.token() {
            Token::If => self.if_statement(line),
            Token::While => self.while_statement(line),
            Token::Do => self.do_statement(line),
            Token::For => self.for_statement(line),
            Token::Repeat => self.repeat_statement(line),
            Token::Function => self.function_statement(line),
            Token::Return => self.return_statement(),
            Token::Break => self.break_statement(line),
            Token::Goto => self.goto_statement(line),
            _ => self.call_or_assignment(),
        }
    }

    fn if_statement(&mut self, line: Line) -> Parsed<StatementKind> {
        let mut arms = Vec::new();
        while arms.is_empty() || self.token() == Token::Elseif {
            self.advance()?;
            let condition = self.expression()?;
            self.expect(Token::Then)?;
            arms.push((condition, self.block()?));
        }
        let otherwise = if self.accept(Token::Else)? {
            Some(self.block()?)
        } else {
            None
        };
        self.expect_closing(Token::End, Token::If, line)?;
        Ok(StatementKind::If { arms, otherwise })
    }

    fn do_statement(&mut self, line: Line) -> Parsed<StatementKind> {
        self.advance()?;
        let block = self.block()?;
        self.expect_closing(Token::End, Token::Do, line)?;
        Ok(StatementKind::Do(block))
    }

    fn loop_body(&mut self, keyword: Token, line: Line) -> Parsed<Block> {
        self.expect(Token::Do)?;
        self.scope.loop_depth += 1;
        let body = self.block()?;
        self.scope.loop_depth -= 1;
        self.expect_closing(Token::End, keyword, line)?;
        Ok(body)
    }

    fn while_statement(&mut self, line: Line) -> Parsed<StatementKind> {
        self.advance()?;
        let condition = self.expression()?;
        let body = self.loop_body(Token::While, line)?;
        Ok(StatementKind::While { condition, body })
    }

    fn repeat_statement(&mut self, line: Line) -> Parsed<StatementKind> {
        self.advance()?;
        let start = self.open_block();
        self.scope.loop_depth += 1;
        let mut body = self.statements(start)?;
        self.scope.loop_depth -= 1;
        self.expect_closing(Token::Until, Token::Repeat, line)?;
        let condition_position = self.scope.next_position();
        let condition = self.expression()?;
        body.end_line = self.last_line;
        body.has_variable_to_close = self.close_block(start);
        Ok(StatementKind::Repeat {
            body,
            condition,
            condition_position,
        })
    }

    fn for_statement(&mut self, line: Line) -> Parsed<StatementKind> {
        self.advance()?;
        let start = self.open_block();
        let name = self.name()?;
        let kind = match self.token() {
            Token::Assign => self.numeric_for(name, line),
            Token::Comma | Token::In => self.generic_for(name, line),
            _ => Err(self.error("'=' or 'in' expected")),
        }?;
        self.close_block(start);
        Ok(kind)
    }

    /// Declares a loop's hidden locals. The fourth, if there is one, is closed at the end.
    fn loop_state<const COUNT: usize>(&mut self, first_slot: u32) -> [LocalId; COUNT] {
        let name = self.lexer.symbols.intern(b"(for state)");
        std::array::from_fn(|index| {
            let attribute = if index == 3 {
                Attribute::Close
            } else {
                Attribute::Plain
            };
            self.declare(name, first_slot + index as u32, attribute)
        })
    }

    fn numeric_for(&mut self, name: Symbol, first_line: Line) -> Parsed<StatementKind> {
        self.advance()?;
        let first_slot = self.names.reserve_slots(3);
        let start = self.expression()?;
        self.expect(Token::Comma)?;
        let limit = self.expression()?;
        let step = if self.accept(Token::Comma)? {
            Some(self.expression()?)
        } else {
            None
        };
        Ok(StatementKind::NumericFor(Box::new(NumericFor {
            line: self.line(),
            state: self.loop_state(first_slot),
            variable: self.declare_plain(name)?,
            body: self.loop_body(Token::For, first_line)?,
            start,
            limit,
            step,
        })))
    }

    fn generic_for(&mut self, first_name: Symbol, first_line: Line) -> Parsed<StatementKind> {
        let mut names = vec![first_name];
        while self.accept(Token::Comma)? {
            names.push(self.name()?);
            self.check_room_for_locals(names.len())?;
        }
        self.expect(Token::In)?;
        let first_slot = self.names.reserve_slots(4);
        Ok(StatementKind::GenericFor(Box::new(GenericFor {
            line: self.line(),
            values: self.expression_list()?,
            state: self.loop_state(first_slot),
            variables: names
                .into_iter()
                .map(|name| self.declare_plain(name))
                .collect::<Parsed<_>>()?,
            body: self.loop_body(Token::For, first_line)?,
        })))
    }

    fn function_statement(&mut self, line: Line) -> Parsed<StatementKind> {
        self.advance()?;
        let name = self.name()?;
        let base = self.resolve(name)?;
        let (target, is_method) = self.function_path(base)?;
        let function = self.function_body(is_method, line)?;
        let form = if matches!(target, Expr::Index(_)) {
            Form::Indexed
        } else {
            Form::Name(name)
        };
        let mut target = self.assignable(target, form)?;
        set_store_line(&mut target, line);
        Ok(StatementKind::Assign {
            targets: vec![target],
            values: vec![Expr::Function(function)],
        })
    }

    /// Parses parameters and body, and gives the function's index in the enclosing one.
    pub fn function_body(&mut self, is_method: bool, line: Line) -> Parsed<u32> {
        self.open_function(line);
        self.parameters(is_method)?;
        let body = self.block()?;
        self.expect_closing(Token::End, Token::Function, line)?;
        self.close_function(body)
    }

    fn parameters(&mut self, is_method: bool) -> Parsed<()> {
        self.expect(Token::OpenParen)?;
        if is_method {
            let name = self.lexer.symbols.intern(b"self");
            self.declare_plain(name)?;
        }
        let mut has_more = self.token() != Token::CloseParen;
        while has_more {
            match self.token() {
                Token::Name(name) => {
                    self.advance()?;
                    self.declare_plain(name)?;
                    has_more = self.accept(Token::Comma)?;
                }
                Token::Ellipsis => {
                    self.advance()?;
                    self.scope.function.is_vararg = true;
                    has_more = false;
                }
                _ => return Err(self.error("<name> or '...' expected")),
            }
        }
        self.scope.function.parameter_count = self.names.free_slot();
        self.expect(Token::CloseParen)
    }

    /// Gives nothing for a statement that only names a compile-time constant.
    fn local_statement(&mut self) -> Parsed<Option<StatementKind>> {
        self.advance()?;
        if !self.accept(Token::Function)? {
            return self.local_variables();
        }
        let name = self.name()?;
        let local = self.declare_plain(name)?;
        let function = self.function_body(false, self.line())?;
        Ok(Some(StatementKind::LocalFunction { local, function }))
    }

    fn local_variables(&mut self) -> Parsed<Option<StatementKind>> {
        let mut names = self.attributed_names()?;
        let first_slot = self.names.reserve_slots(names.len() as u32);
        let mut values = if self.accept(Token::Assign)? {
            self.expression_list()?
        } else {
            Vec::new()
        };
        let ends_in_constant = names.len() == values.len()
            && matches!(names.last(), Some((_, Attribute::Const)))
            && values.last().is_some_and(fold::is_literal);
        let constant = ends_in_constant
            .then(|| names.pop().zip(values.pop()))
            .flatten();
        let locals: Vec<_> = (names.into_iter().zip(first_slot..))
            .map(|((name, attribute), slot)| self.declare(name, slot, attribute))
            .collect();
        if let Some(((name, _), value)) = constant {
            self.names.release_slots(1);
            self.declare_constant(name, value);
        }
        Ok((!locals.is_empty()).then_some(StatementKind::Local { locals, values }))
    }

    fn attributed_names(&mut self) -> Parsed<Vec<(Symbol, Attribute)>> {
        let mut names: Vec<(Symbol, Attribute)> = Vec::new();
        loop {
            let name = self.name()?;
            self.check_room_for_locals(names.len() + 1)?;
            let attribute = self.attribute()?;
            if attribute == Attribute::Close && names.iter().any(|other| other.1 == attribute) {
                return Err(self.semantic_error("multiple to-be-closed variables in local list"));
            }
            names.push((name, attribute));
            if !self.accept(Token::Comma)? {
                return Ok(names);
            }
        }
    }

    fn attribute(&mut self) -> Parsed<Attribute> {
        if !self.accept(Token::Less)? {
            return Ok(Attribute::Plain);
        }
        let name = self.name()?;
        self.expect(Token::Greater)?;
        match &*self.lexer.symbols.text(name) {
            b"const" => Ok(Attribute::Const),
            b"close" => Ok(Attribute::Close),
            other => {
                Err(self.semantic_error(&format!("unknown attribute '{}'", other.escape_ascii())))
            }
        }
    }

    fn return_statement(&mut self) -> Parsed<StatementKind> {
        self.advance()?;
        let is_bare = self.at_block_end() || self.token() == Token::Semicolon;
        let values = if is_bare {
            Vec::new()
        } else {
            self.expression_list()?
        };
        self.accept(Token::Semicolon)?;
        let is_tail_call = matches!(values[..], [Expr::Call(_)]) && !self.has_variable_to_close();
        Ok(StatementKind::Return {
            values,
            is_tail_call,
        })
    }

    fn break_statement(&mut self, line: Line) -> Parsed<StatementKind> {
        self.advance()?;
        if self.scope.loop_depth == 0 {
            self.scope.stray_break.get_or_insert(line);
        }
        Ok(StatementKind::Break)
    }

    fn goto_statement(&mut self, line: Line) -> Parsed<StatementKind> {
        self.advance()?;
        let name = self.name()?;
        Ok(StatementKind::Goto(self.scope.add_goto(name, line)))
    }

    fn call_or_assignment(&mut self) -> Parsed<StatementKind> {
        let (first, form) = self.suffixed_expression()?;
        if matches!(self.token(), Token::Assign | Token::Comma) {
            return self.assignment(first, form);
        }
        match first {
            Expr::Call(call) => Ok(StatementKind::Call(call)),
            _ => Err(self.error("syntax error")),
        }
    }

    fn assignment(&mut self, first: Expr, form: Form) -> Parsed<StatementKind> {
        let mut targets = vec![self.assignable(first, form)?];
        while self.accept(Token::Comma)? {
            if targets.len() == MAX_LEVELS as usize {
                return Err(self.too_deep());
            }
            let (target, form) = self.suffixed_expression()?;
            targets.push(self.assignable(target, form)?);
        }
        self.expect(Token::Assign)?;
        let values = self.expression_list()?;
        for target in &mut targets {
            set_store_line(target, self.last_line);
        }
        Ok(StatementKind::Assign { targets, values })
    }

    /// Checks and notes an assignment to `target`.
    fn assignable(&mut self, target: Expr, form: Form) -> Parsed<Expr> {
        match (form, &target) {
            (Form::Other, _) => return Err(self.error("syntax error")),
            (Form::Indexed, _) | (_, Expr::Global(_) | Expr::Index(_)) => {}
            (Form::Name(name), _) if self.assign_variable(name) => {}
            (Form::Name(name), _) => {
                let name = self.lexer.symbols.display(name);
                return Err(
                    self.semantic_error(&format!("attempt to assign to const variable '{name}'"))
                );
            }
        }
        Ok(target)
    }
}

fn set_store_line(target: &mut Expr, line: Line) {
    match target {
        Expr::Global(global) => global.line = line,
        Expr::Index(index) => index.line = line,
        _ => {}
    }
}
