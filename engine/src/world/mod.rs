//! A `hecs` world that can be saved, restored and checksummed.
//!
//! `hecs` handles are not state here: they only stand for rows. Entities are named by [`Id`], and
//! the state is the list of tables in the order of their creation, each with its rows in order. A
//! restore therefore copies columns in place, and iteration order survives it.

mod column;
mod id;
mod reorder;
mod snapshot;
mod table;

use std::any::TypeId;
use std::marker::PhantomData;

pub use column::{Column, Components};
use hecs::{Archetype, Bundle, DynamicBundle, Entity, EntityBuilder, Query};
pub use id::{Id, Ids};
pub use table::Table;

use crate::{Seat, State};

/// Where an entity is, until the next spawn, despawn, sort or change of components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The position of its table in [`World::tables`].
    pub table: u32,
    /// Its row in that table.
    pub row: u32,
}

/// The rows of one `hecs` archetype.
struct Rows {
    /// One bit for each column of the world that these entities have.
    mask: u32,
    handles: Vec<Entity>,
}

/// Entities with any mix of the components `C`, and an [`Id`] each.
///
/// ```
/// use warstep_engine::{Id, Seat, State, World};
///
/// #[derive(Clone, Debug, State)]
/// struct Health(u16);
/// #[derive(Clone, Debug, State)]
/// struct Poisoned;
///
/// let mut world = World::<(Health, Poisoned)>::default();
/// let unit = world.spawn(Seat(0), (Health(10), Poisoned));
/// let saved = world.clone();
/// for (health, _) in world.query_mut::<(&mut Health, &Poisoned)>() {
///     health.0 -= 1;
/// }
/// assert_eq!(world.get::<Health>(unit).unwrap().0, 9);
/// world.copy_from(&saved);
/// assert_eq!(world.get::<Health>(unit).unwrap().0, 10);
/// ```
pub struct World<C> {
    ecs: hecs::World,
    rows: Vec<Rows>,
    #[expect(clippy::disallowed_types, reason = "it is looked up, never iterated")]
    places: rustc_hash::FxHashMap<Id, Place>,
    next_serials: [u32; Id::OWNERS],
    builder: EntityBuilder,
    components: PhantomData<fn() -> C>,
}

impl<C> Default for World<C> {
    fn default() -> Self {
        Self {
            ecs: hecs::World::new(),
            rows: Vec::new(),
            places: Default::default(),
            next_serials: [0; Id::OWNERS],
            builder: EntityBuilder::new(),
            components: PhantomData,
        }
    }
}

impl<C: Components> World<C> {
    /// Adds an entity with a tuple of components.
    ///
    /// # Panics
    /// If a component is not one of `C`: it would be missing from snapshots.
    pub fn spawn(&mut self, owner: Seat, components: impl DynamicBundle) -> Id {
        let id = self.unused_id(owner);
        let bundle = self.builder.add_bundle(components).add(id).build();
        let mask = bundle.with_ids(Self::mask_of);
        let handle = self.ecs.spawn(bundle);
        self.attach(id, handle, mask);
        id
    }

    /// Makes room for `count` more entities like `B`, which names [`Id`] beside their components.
    /// A table otherwise grows by doubling.
    pub fn reserve<B: Bundle + 'static>(&mut self, count: u32) {
        let mask = B::with_static_ids(Self::mask_of);
        assert!(mask & 1 == 1, "every entity has an id");
        self.ecs.reserve::<B>(count);
        let table = self.table_of(mask);
        self.rows[table].handles.reserve(count as usize);
    }

    /// Removes an entity, and says whether it was there. The last row of its table takes its place.
    pub fn despawn(&mut self, id: Id) -> bool {
        self.detach(id).is_some_and(|(handle, _)| self.ecs.despawn(handle).is_ok())
    }

    /// Adds or replaces one component, and says whether the entity is there.
    pub fn insert<T: State>(&mut self, id: Id, component: T) -> bool {
        if let Some(present) = self.get_mut::<T>(id) {
            *present = component;
            return true;
        }
        let added = Self::mask_of(&[TypeId::of::<T>()]);
        let Some((handle, mask)) = self.detach(id) else { return false };
        self.ecs.insert_one(handle, component).expect("a row's handle is live");
        self.attach(id, handle, mask | added);
        true
    }

    /// Takes one component off an entity.
    pub fn remove<T: State>(&mut self, id: Id) -> Option<T> {
        assert_ne!(TypeId::of::<T>(), TypeId::of::<Id>(), "an entity keeps its id");
        self.get_mut::<T>(id)?;
        let (handle, mask) = self.detach(id)?;
        let component = self.ecs.remove_one::<T>(handle).ok();
        self.attach(id, handle, mask & !Self::mask_of(&[TypeId::of::<T>()]));
        component
    }

    /// The number of entities.
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Whether there are no entities.
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Whether the entity is alive.
    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.places.contains_key(&id)
    }

    /// The table and row of an entity.
    #[inline]
    pub fn place(&self, id: Id) -> Option<Place> {
        self.places.get(&id).copied()
    }

    /// One component of one entity.
    #[inline]
    pub fn get<T: State>(&self, id: Id) -> Option<hecs::Ref<'_, T>> {
        self.ecs.get::<&T>(self.handle(id)?).ok()
    }

    /// One component of one entity, to change.
    #[inline]
    pub fn get_mut<T: State>(&mut self, id: Id) -> Option<&mut T> {
        self.query_one_mut::<&mut T>(id)
    }

    /// Several components of one entity, such as `(&Body, &mut Health)`.
    #[inline]
    pub fn query_one_mut<Q: Query>(&mut self, id: Id) -> Option<Q::Item<'_>> {
        self.ecs.query_one_mut::<Q>(self.handle(id)?).ok()
    }

    /// The entities that match `Q`, in the same order on every peer. Ask for `&Id` to name them.
    pub fn query<Q: Query>(&self) -> hecs::QueryBorrow<'_, Q> {
        self.ecs.query()
    }

    /// Like [`World::query`], with no borrow checks at run time.
    pub fn query_mut<Q: Query>(&mut self) -> hecs::QueryMut<'_, Q> {
        self.ecs.query_mut()
    }

    /// The entities grouped by their set of components, for systems that work on whole columns.
    pub fn tables(&self) -> impl Iterator<Item = Table<'_>> {
        self.archetypes().zip(0..).map(|(archetype, index)| Table { archetype, index })
    }

    /// Each component of an entity as its name and its fields, for an inspector.
    pub fn inspect(&self, id: Id) -> Option<Vec<(&'static str, String)>> {
        let place = self.place(id)?;
        let columns = Self::columns(self.rows[place.table as usize].mask).skip(1);
        Some(columns.map(|column| (column.inspect)(self.row(place))).collect())
    }

    fn unused_id(&mut self, owner: Seat) -> Id {
        loop {
            let serial = &mut self.next_serials[owner.index()];
            let id = Id::new(owner, *serial);
            *serial = serial.wrapping_add(1) % Id::SERIALS;
            if !self.contains(id) {
                return id;
            }
        }
    }

    fn mask_of(types: &[TypeId]) -> u32 {
        types.iter().fold(0, |mask, &wanted| {
            let bit = C::COLUMNS.iter().position(|column| (column.type_id)() == wanted);
            mask | 1
                << bit.unwrap_or_else(|| {
                    panic!("a component is missing from World<{}>", std::any::type_name::<C>())
                })
        })
    }

    fn columns(mask: u32) -> impl Iterator<Item = &'static Column> {
        (C::COLUMNS.iter().zip(0..))
            .filter(move |(_, bit)| mask >> bit & 1 == 1)
            .map(|(column, _)| column)
    }

    /// The table of an archetype, which `hecs` may have just made.
    fn table_of(&mut self, mask: u32) -> usize {
        self.rows.iter().position(|rows| rows.mask == mask).unwrap_or_else(|| {
            self.rows.push(Rows { mask, handles: Vec::new() });
            self.rows.len() - 1
        })
    }

    /// Notes the row that `hecs` has just appended.
    fn attach(&mut self, id: Id, handle: Entity, mask: u32) {
        let table = self.table_of(mask);
        let handles = &mut self.rows[table].handles;
        self.places.insert(id, Place { table: table as u32, row: handles.len() as u32 });
        handles.push(handle);
    }

    /// Notes the swap that `hecs` is about to make as it takes a row out.
    fn detach(&mut self, id: Id) -> Option<(Entity, u32)> {
        let place = self.places.remove(&id)?;
        let rows = &mut self.rows[place.table as usize];
        let handle = rows.handles.swap_remove(place.row as usize);
        if let Some(&moved) = rows.handles.get(place.row as usize) {
            let moved = *self.ecs.query_one_mut::<&Id>(moved).expect("a row's handle is live");
            self.places.insert(moved, place);
        }
        Some((handle, rows.mask))
    }

    #[inline]
    fn handle(&self, id: Id) -> Option<Entity> {
        let place = self.place(id)?;
        Some(self.rows[place.table as usize].handles[place.row as usize])
    }

    fn archetypes(&self) -> impl Iterator<Item = &Archetype> {
        // The first archetype is `hecs`'s own empty one.
        self.ecs.archetypes().skip(1)
    }

    fn row(&self, place: Place) -> column::Row<'_> {
        (archetype(&self.ecs, place.table), place.row as usize)
    }
}

fn archetype(ecs: &hecs::World, table: u32) -> &Archetype {
    ecs.archetypes().nth(table as usize + 1).expect("every table has an archetype")
}
