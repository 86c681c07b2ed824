//! Class declarations, each of which makes a new class whenever it runs.

use super::template::{Class, Classes, Names, Template};
use perigord::heap::WeakSet;
use perigord::shape::{ObjectModel, Shape};
use perigord::{Array, Gc, State, Tailed, Trace, deoptimize, lift};

/// How many templates a declaration keeps alive, and compiled code tells apart. Nearly every
/// declaration has one; a mixin has one for each kind of superclass.
const MOST_KNOWN: usize = 4;

/// A class declaration in the program's text.
#[derive(Trace)]
pub struct Declaration<L: ObjectModel> {
    root: Gc<Shape<Classes<L>>>,
    description: L::Class,
    members: Names<L>,
    fields: Names<L>,
    known: State<Gc<Array<Gc<Template<L>>>>>,
    /// The templates that came after those.
    others: WeakSet<Template<L>>,
}

fn hash_of(base_address: usize) -> u64 {
    (base_address as u64 >> 4).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl<L: ObjectModel> Classes<L> {
    /// A declaration with members of these names. Of two with one name, the later counts.
    ///
    /// `fields` are those that its text gives to its instances, in any order and as often as it
    /// likes. They only size the first instance: later ones get room for what earlier ones needed.
    pub fn declare(
        &self,
        description: L::Class,
        members: &[Gc<L::Key>],
        fields: &[Gc<L::Key>],
    ) -> Gc<Declaration<L>> {
        Gc::new(Declaration {
            root: self.root,
            description,
            members: Array::from_slice((), members),
            fields: Array::from_slice((), fields),
            known: State::new(Array::of([])),
            others: WeakSet::new(|template| hash_of(template.base_address)),
        })
    }
}

#[lift]
impl<L: ObjectModel> Declaration<L> {
    /// A new class, given the values of the members that were declared, in their order.
    #[inline]
    pub fn evaluate(&self, superclass: Option<Gc<Class<L>>>, members: &[L::Value]) -> Gc<Class<L>> {
        let template = self.template_for(superclass.map(|class| class.head));
        let sources = template.sources;
        let class: Gc<Class<L>> = Tailed::from_fn(template, sources.len(), |number| match sources
            .as_slice()[number]
        {
            Some(position) => members[position as usize],
            None => superclass.unwrap().as_slice()[number],
        });
        template.declarer.count_class(class);
        class
    }

    #[inline(always)]
    fn template_for(&self, base: Option<Gc<Template<L>>>) -> Gc<Template<L>> {
        let known = self.known.get();
        #[explode]
        for template in known.as_slice() {
            if template.base == base {
                return *template;
            }
        }
        if known.len() < MOST_KNOWN {
            deoptimize();
        }
        self.find_template(base)
    }

    #[inline(never)]
    #[boundary(writes)]
    fn find_template(&self, base: Option<Gc<Template<L>>>) -> Gc<Template<L>> {
        let hash = hash_of(base.map_or(0, Gc::address));
        if let Some(found) = self.others.find(hash, |it| it.base == base) {
            return found;
        }
        let description = self.description.clone();
        let template = Template::new(&self.root, description, base, self.members, self.fields);
        let known = self.known.get();
        if known.len() < MOST_KNOWN {
            self.known
                .set(Array::of([&known[..], &[template]].concat()));
        } else {
            self.others.insert(template);
        }
        template
    }
}
