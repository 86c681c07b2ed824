//! A chunk's syntax tree, and reading its [records](super::records).

use super::function::Function;
use super::records::{Head, Kind, REACHED_BACKWARD, REACHED_FORWARD, Tag};
use super::records::{bits_at, line_at, table_summary};
use super::symbols::Symbol;
use super::tree::*;
use perigord::Source;
use std::marker::PhantomData;

/// The syntax tree of a chunk, with all its functions. It is small enough to keep: it is all that
/// there is of a function until its first call, and error messages take their names from it.
#[derive(Debug)]
pub struct Tree {
    /// The chunk's text.
    pub source: Source,
    /// The chunk itself, as a function.
    pub main: FunctionId,
    /// How many tokens its largest function has. Constant data counts for less, as it needs no nodes.
    pub largest_function: u32,
    /// The records, and then the span of each symbol.
    pub(super) words: Box<[u32]>,
    /// Where those spans start.
    pub(super) first_span: u32,
    /// See `Symbols::decoded`.
    pub(super) decoded: Box<[u8]>,
}

/// Some expressions, statements or labels.
#[derive(Clone, Copy, Debug)]
pub struct List<'a, T>(&'a [u32], PhantomData<T>);

impl<'a, T: From<u32> + Copy> List<'a, T> {
    /// The list whose length is the first of these words.
    #[inline(always)]
    fn at(words: &'a [u32]) -> Self {
        List(&words[1..][..words[0] as usize], PhantomData)
    }

    /// How many items it has.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The item with this index.
    pub fn get(self, index: usize) -> Option<T> {
        self.0.get(index).map(|&word| word.into())
    }

    /// The last item.
    pub fn last(self) -> Option<T> {
        self.0.last().map(|&word| word.into())
    }

    /// Its items, if there are just so many.
    pub fn exactly<const N: usize>(self) -> Option<[T; N]> {
        <[u32; N]>::try_from(self.0).ok().map(|it| it.map(T::from))
    }

    /// All but the first `count` items, if there are more.
    pub fn skip(self, count: usize) -> Self {
        List(self.0.get(count..).unwrap_or_default(), PhantomData)
    }

    /// The items, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = T> + use<'a, T> {
        self.0.iter().map(|&word| word.into())
    }
}

/// The fields of a constructor.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a> {
    tree: &'a Tree,
    words: &'a [u32],
}

impl<'a> Fields<'a> {
    /// How many there are.
    pub fn count(self) -> usize {
        let is_name = |word: &&u32| ExprId(**word).tag() == Tag::FieldName;
        self.words.len() - self.words.iter().filter(is_name).count()
    }

    /// The fields, in order.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = Field> + use<'a> {
        let (tree, mut words) = (self.tree, self.words.iter());
        std::iter::from_fn(move || {
            let first = ExprId(*words.next()?);
            Some(if first.tag() == Tag::FieldName {
                Field::Named(Symbol(first.payload()), ExprId(*words.next()?))
            } else if let Some(index) = first.record_of(Kind::Keyed, &tree.words) {
                let [key, value] = tree.parts(index).map(ExprId);
                Field::Keyed(key, value, tree.point(index))
            } else {
                Field::Positional(first)
            })
        })
    }
}

impl Tree {
    /// How much memory it takes, with its source.
    pub fn bytes(&self) -> usize {
        self.source.bytes().len() + size_of_val(&*self.words) + self.decoded.len()
    }

    /// One more than the number of its last symbol.
    pub fn symbol_count(&self) -> usize {
        Symbol::FIXED_COUNT + (self.words.len() - self.first_span as usize) / 2
    }

    /// The text of a name or a string.
    #[inline]
    pub fn text(&self, symbol: Symbol) -> &[u8] {
        let spans = self.words[self.first_span as usize..].as_chunks().0;
        symbol.text(spans, self.source.bytes(), &self.decoded)
    }

    /// The first words after the header of a record.
    #[inline(always)]
    fn parts<const N: usize>(&self, index: usize) -> [u32; N] {
        *(self.words[index + 1..].first_chunk()).expect("a record is whole")
    }

    /// The list that follows `skipped` other words of a record.
    #[inline(always)]
    fn list<T: From<u32> + Copy>(&self, index: usize, skipped: usize) -> List<'_, T> {
        List::at(&self.words[index + 1 + skipped..])
    }

    #[inline(always)]
    fn point(&self, index: usize) -> Point {
        let (position, line) = (index as Position, line_at(&self.words, index));
        Point { position, line }
    }

    /// A function.
    #[inline(always)]
    pub fn function(&self, id: FunctionId) -> Function<'_> {
        Function::read(&self.words, id)
    }

    /// A block.
    #[inline]
    pub fn block(&self, id: BlockId) -> Block<'_> {
        let index = id.0 as usize;
        let statements = self.list(index, 1);
        Block {
            id,
            statements,
            has_variable_to_close: self.parts(index) != [0],
            labels: self.list(index, 2 + statements.len()),
            end_line: line_at(&self.words, index),
        }
    }

    /// A label.
    pub fn label(&self, id: LabelId) -> Label {
        let [statement, first_free_slot, reached] = self.parts(id.0 as usize);
        Label {
            point: self.point(id.0 as usize),
            statement,
            first_free_slot,
            reached_forward: reached & REACHED_FORWARD != 0,
            reached_backward: reached & REACHED_BACKWARD != 0,
        }
    }

    /// The line of a statement's first token.
    pub fn line_of(&self, id: StatementId) -> Line {
        line_at(&self.words, id.0 as usize)
    }

    /// A statement.
    #[inline(always)]
    pub fn statement(&self, id: StatementId) -> Statement<'_> {
        let index = id.0 as usize;
        let locals = |first, count| Locals {
            first: LocalId(first),
            count: count as usize,
        };
        let conditional_loop = || {
            let [condition, body, offset] = self.parts(index);
            ConditionalLoop {
                condition: ExprId(condition),
                body: BlockId(body),
                offset,
            }
        };
        let Head::Plain(kind) = Head::of(self.words[index]) else {
            unreachable!("an operator is no statement")
        };
        match kind {
            Kind::CallStatement => Statement::Call(self.call(self.words[index + 1] as usize)),
            Kind::Local => {
                let [first, count] = self.parts(index);
                Statement::Local {
                    locals: locals(first, count),
                    values: self.list(index, 2),
                    point: self.point(index),
                }
            }
            Kind::LocalFunction => {
                let [local, function] = self.parts(index);
                let (local, function) = (LocalId(local), FunctionId(function));
                Statement::LocalFunction { local, function }
            }
            Kind::Assign => {
                let all = self.list::<ExprId>(index, 1).0;
                let (targets, values) = all.split_at(self.words[index + 1] as usize);
                let (targets, values) = (List(targets, PhantomData), List(values, PhantomData));
                Statement::Assign { targets, values }
            }
            Kind::Do => Statement::Do(BlockId(self.words[index + 1])),
            Kind::If => {
                let (arms, rest) = self.list::<u32>(index, 0).0.as_chunks();
                let otherwise = rest.first().map(|&block| BlockId(block));
                Statement::If(If { arms, otherwise })
            }
            Kind::While => Statement::While(conditional_loop()),
            Kind::Repeat => Statement::Repeat(conditional_loop()),
            Kind::NumericFor => {
                let [counting, first, start, limit, step, body] = self.parts(index);
                Statement::NumericFor(NumericFor {
                    state: locals(first, 3),
                    variable: LocalId(first + 3),
                    start: ExprId(start),
                    limit: ExprId(limit),
                    step: ExprId(step),
                    body: BlockId(body),
                    point: self.point(counting as usize),
                    offset: self.words[counting as usize + 1],
                })
            }
            Kind::GenericFor => {
                let [iteration, closing, first, count, body] = self.parts(index);
                Statement::GenericFor(GenericFor {
                    state: locals(first, 4),
                    variables: locals(first + 4, count),
                    values: self.list(index, 5),
                    body: BlockId(body),
                    point: self.point(iteration as usize),
                    offset: self.words[iteration as usize + 1],
                    closing: self.point(closing as usize),
                })
            }
            Kind::Return => Statement::Return {
                values: self.list(index, 1),
                is_tail_call: self.parts(index) != [0],
            },
            Kind::Break => Statement::Break,
            Kind::Goto => Statement::Goto(LabelId(self.words[index + 1])),
            _ => unreachable!("the record is no statement"),
        }
    }

    /// Whether an expression gives all its values when it is last in a list.
    #[inline]
    pub fn is_multiple(&self, id: ExprId) -> bool {
        self.unmarked(id).is_multiple(&self.words)
    }

    /// The expression inside the marks of `id`, if it has any.
    #[inline]
    pub fn unmarked(&self, id: ExprId) -> ExprId {
        id.unmarked(&self.words)
    }

    /// Whether the last of these expressions gives all its values.
    #[inline]
    pub fn spreads(&self, list: List<ExprId>) -> bool {
        list.last().is_some_and(|last| self.is_multiple(last))
    }

    /// The function that an expression defines, if it is such a definition.
    #[inline]
    pub fn as_function(&self, id: ExprId) -> Option<FunctionId> {
        Some(FunctionId(id.record_of(Kind::Function, &self.words)? as u32))
    }

    /// An expression.
    #[inline(always)]
    pub fn expression(&self, id: ExprId) -> Expr<'_> {
        let index = match id.tag() {
            Tag::Record => id.payload() as usize,
            Tag::Local => return Expr::Variable(Reference::Local(LocalId(id.payload()))),
            Tag::Capture => return Expr::Variable(Reference::Capture(id.payload())),
            Tag::String | Tag::FieldName => return Expr::String(Symbol(id.payload())),
            Tag::Integer => return Expr::Integer(id.signed_payload()),
            Tag::Keyword if id == ExprId::NIL => return Expr::Nil,
            Tag::Keyword => return Expr::Boolean(id == ExprId::TRUE),
            Tag::Varargs => return Expr::Varargs,
        };
        let first = || self.words[index + 1];
        match Head::of(self.words[index]) {
            Head::Unary(operator) => Expr::Unary(operator, ExprId(first()), self.point(index)),
            Head::Binary(operator) => {
                Expr::Binary(operator, self.parts(index).map(ExprId), self.point(index))
            }
            Head::Plain(Kind::Integer) => Expr::Integer(bits_at(&self.words, index) as i64),
            Head::Plain(Kind::Float) => Expr::Float(f64::from_bits(bits_at(&self.words, index))),
            Head::Plain(Kind::Index | Kind::Store) => {
                let ([object, key], point) = (self.parts(index).map(ExprId), self.point(index));
                Expr::Index(Index { object, key, point })
            }
            Head::Plain(Kind::Call) => Expr::Call(self.call(index)),
            Head::Plain(Kind::First) => Expr::First(ExprId(first())),
            Head::Plain(Kind::Function) => Expr::Function(FunctionId(index as u32)),
            Head::Plain(Kind::Table) => Expr::Table(self.constructor(index)),
            Head::Plain(Kind::Concat) => Expr::Concat(self.list(index, 0), self.point(index)),
            Head::Plain(Kind::Chain) => Expr::Chain {
                temporary: LocalId(first()),
                steps: self.list(index, 1),
            },
            Head::Plain(kind @ (Kind::MarkBefore | Kind::MarkAfter)) => Expr::Marked {
                inner: ExprId(first()),
                mark: self.words[index + 2],
                is_before: kind == Kind::MarkBefore,
            },
            Head::Plain(_) => unreachable!("the record is no expression"),
        }
    }

    #[inline]
    fn call(&self, index: usize) -> Call<'_> {
        let mut callee = ExprId(self.words[index + 1]);
        let method = callee.record_of(Kind::Method, &self.words).map(|method| {
            let [receiver, name] = self.parts(method);
            callee = ExprId(receiver);
            (Symbol(name), self.point(method))
        });
        Call {
            callee,
            method,
            arguments: self.list(index, 1),
            point: self.point(index),
        }
    }

    #[inline]
    fn constructor(&self, index: usize) -> Constructor<'_> {
        let [element_count, summary] = self.parts(index);
        let words = self.list::<u32>(index, 2).0;
        Constructor {
            fields: Fields { tree: self, words },
            element_count: element_count as usize,
            is_data: summary & table_summary::IS_DATA != 0,
            is_constant: summary & table_summary::IS_CONSTANT != 0,
            constant_count: (summary >> table_summary::COUNT_SHIFT) as usize,
            point: self.point(index),
        }
    }

    /// What the program does at the position of a [`Point`].
    pub fn operation(&self, position: Position) -> Operation<'_> {
        let index = position as usize;
        let first = || ExprId(self.words[index + 1]);
        match Head::of(self.words[index]) {
            Head::Unary(operator) => Operation::Unary(operator, first()),
            Head::Binary(operator) => Operation::Binary(operator, self.parts(index).map(ExprId)),
            Head::Plain(Kind::Index | Kind::Method) => Operation::Index(first()),
            Head::Plain(Kind::Store) => Operation::Store(Some(first())),
            Head::Plain(Kind::Table | Kind::Keyed) => Operation::Store(None),
            Head::Plain(Kind::Call) => match self.call(index).method {
                Some((name, _)) => Operation::CallMethod(name),
                None => Operation::Call(first()),
            },
            Head::Plain(Kind::Concat) => Operation::Concat(self.list(index, 0)),
            Head::Plain(Kind::Label) => Operation::Label,
            Head::Plain(Kind::Counting) => Operation::Count,
            Head::Plain(Kind::Iteration) => Operation::Iterate,
            Head::Plain(Kind::Closing | Kind::Local) => Operation::Close,
            Head::Plain(_) => unreachable!("the record has no point"),
        }
    }
}
