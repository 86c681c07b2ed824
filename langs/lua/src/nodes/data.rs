//! Table constructors that are mostly constants, as in data files. One node builds a whole nest of them
//! straight from the syntax tree, which has the size of each table.

use super::{Expr, Frame, Operands};
use crate::state::{Chunk, DataOrigins, lua};
use crate::syntax::{self, Constructor, ExprId, Field, Symbol, Tree};
use crate::table::{Elements, MAX_FIELDS, Origin, Table};
use crate::value::{Res, Str, Value};
use perigord::{Gc, Node, Trace, lift};
use smallvec::SmallVec;

/// How many different lists of field names get a shape in one chunk. Data with more is evidently made
/// of maps, for which a hash part takes less memory than a shape of their own.
const MOST_ORIGINS: usize = 1024;

/// A constructor that [is data](Constructor::is_data).
#[derive(Node, Trace)]
pub struct Data {
    chunk: Gc<Chunk>,
    #[trace(skip)]
    constructor: ExprId,
    /// Its values that are neither constants nor data, in source order. They are evaluated first: the
    /// program cannot tell when a table is made that it has no reference to.
    #[child]
    computed: Operands,
}

impl Data {
    /// `computed` are the nodes for what [`Data::computed_values`] gives.
    pub fn new(chunk: Gc<Chunk>, constructor: ExprId, computed: Operands) -> Data {
        Data {
            chunk,
            constructor,
            computed,
        }
    }

    /// Visits the expressions in a value of some data that need nodes, in source order.
    pub fn computed_values(tree: &Tree, value: ExprId, visit: &mut impl FnMut(ExprId)) {
        use syntax::Expr::{Boolean, Float, Integer, Nil, String, Table};
        match tree.expression(value) {
            Nil | Boolean(_) | Integer(_) | Float(_) | String(_) => {}
            Table(table) if table.is_constant => {}
            Table(table) if table.is_data => {
                (table.fields.iter()).for_each(|it| Data::computed_values(tree, it.value(), visit));
            }
            _ => visit(value),
        }
    }
}

#[lift]
impl Expr for Data {
    fn execute(&self, frame: &Frame) -> Res {
        let operands = self.computed;
        let computed = Elements::holes(operands.len());
        #[explode]
        for (index, operand) in operands.as_slice().iter().enumerate() {
            computed.set_value(index, operand.get(frame)?);
        }
        Ok(self.build(computed))
    }
}

#[perigord::boundary(writes)]
impl Data {
    fn build(&self, computed: Elements) -> Value {
        let origins = self.chunk.data_origins.get().unwrap_or_else(|| {
            let origins = Gc::new(DataOrigins::default());
            self.chunk.data_origins.set(Some(origins));
            origins
        });
        let mut builder = Builder {
            chunk: &self.chunk,
            origins: &origins,
            unnamed: None,
            computed,
            computed_used: 0,
        };
        builder.value(self.constructor)
    }
}

struct Builder<'a> {
    chunk: &'a Chunk,
    origins: &'a DataOrigins,
    /// The origin of the tables without slots, once it has been looked up.
    unnamed: Option<Gc<Origin>>,
    computed: Elements,
    computed_used: usize,
}

/// The numbers of the symbols that name a table's slots.
type Names = SmallVec<[u32; MAX_FIELDS]>;

impl Builder<'_> {
    #[inline(always)]
    fn value(&mut self, value: ExprId) -> Value {
        let chunk = self.chunk;
        match chunk.tree.expression(value) {
            syntax::Expr::Nil => Value::Nil,
            syntax::Expr::Boolean(flag) => Value::boolean(flag),
            syntax::Expr::Integer(int) => Value::Int(int),
            syntax::Expr::Float(float) => Value::float(float),
            syntax::Expr::String(text) => Value::Str(chunk.string(text)),
            syntax::Expr::Table(table) if table.is_data => Value::Table(self.table(&table)),
            _ => {
                self.computed_used += 1;
                self.computed
                    .get(self.computed_used - 1)
                    .unwrap_or(Value::Nil)
            }
        }
    }

    fn table(&mut self, constructor: &Constructor) -> Table {
        let (table, slot_count) = self.allocate(constructor);
        let (mut slots, mut elements) = (0..slot_count, 0);
        for field in constructor.fields.iter() {
            let value = self.value(field.value());
            match field {
                Field::Positional(_) => {
                    elements += 1;
                    table.set_int(elements, value);
                }
                Field::Named(name, _) => {
                    let name = self.chunk.string(name);
                    match name.is_short().then(|| slots.next()).flatten() {
                        Some(slot) => table.inline_slot(slot).set(value),
                        None => table.put(Value::Str(name), value),
                    }
                }
                Field::Keyed(key, ..) => match self.value(key) {
                    // A field without a key wins over one that names the same key.
                    Value::Int(key @ 1..) if key <= elements && !table.get_int(key).is_nil() => {}
                    key => table.put(key, value),
                },
            }
        }
        if constructor.element_count > 0 && table.array().is_worth_compacting() {
            table.compact();
        }
        table
    }

    /// A table with room for all the fields, and how many of its first short names have slots.
    #[inline(never)]
    fn allocate(&mut self, constructor: &Constructor) -> (Table, usize) {
        let (mut names, mut hashed) = (Names::new(), 0);
        // The keys 1, 2, 3 and so on go to the array, even if they are spelt out.
        let mut next_index = constructor.element_count as i64 + 1;
        for field in constructor.fields.iter() {
            match field {
                Field::Positional(_) => {}
                Field::Named(name, _)
                    if names.len() < MAX_FIELDS && self.chunk.string(name).is_short() =>
                {
                    names.push(name.0);
                }
                Field::Keyed(key, ..) if matches!(self.value(key), Value::Int(key) if key == next_index) =>
                {
                    next_index += 1;
                }
                _ => hashed += 1,
            }
        }
        let origin = self.origin(&names).unwrap_or_else(|| {
            hashed += names.drain(..).len();
            self.origin(&[]).expect("there is always room for that")
        });
        let array = match next_index as usize - 1 {
            0 => lua().tables.empty_array,
            count => Elements::holes(count),
        };
        let table = Table::construct(origin, array);
        if hashed > 0 {
            table.reserve_hash(hashed);
        }
        (table, names.len())
    }

    /// `None` if a name occurs twice, or the chunk has too many origins.
    fn origin(&mut self, names: &[u32]) -> Option<Gc<Origin>> {
        if names.is_empty() && self.unnamed.is_some() {
            return self.unnamed;
        }
        let known = self.origins.borrow().get(names).copied();
        let origin = known.or_else(|| self.add_origin(names));
        if names.is_empty() {
            self.unnamed = origin;
        }
        origin
    }

    #[inline(never)]
    fn add_origin(&self, names: &[u32]) -> Option<Gc<Origin>> {
        if !names.is_empty() && self.origins.borrow().len() >= MOST_ORIGINS {
            return None;
        }
        let mut keys = SmallVec::<[Str; 8]>::new();
        for name in names {
            let key = self.chunk.string(Symbol(*name));
            if keys.iter().any(|other| other.is(key)) {
                return None;
            }
            keys.push(key);
        }
        let origin = lua().tables.origin(&keys);
        self.origins.borrow_mut().insert(names.to_vec(), origin);
        Some(origin)
    }
}
