//! Puts a table's rows in another order, in place.

use super::{Column, Components, Id, Place, World, archetype, column};
use crate::Workers;

impl<C: Components> World<C> {
    /// Reorders a table: row `i` becomes what row `order[i]` was. Neighbours on the map that are
    /// neighbours in memory make large games faster.
    ///
    /// # Panics
    /// If `order` does not name each row once.
    pub fn reorder(&mut self, workers: &Workers, table: u32, order: &[u32]) {
        let rows = &self.rows[table as usize];
        assert_eq!(order.len(), rows.handles.len(), "the order must name each row");
        let (partners, ecs) = (partners(order), &self.ecs);
        let swap = |column: &Column| (column.swap_rows)(archetype(ecs, table), &partners);
        // Mending the places costs about as much as all of the other columns.
        let (mut places, columns) = (Some(&mut self.places), Self::columns(rows.mask));
        workers.map(columns.map(|column| (column, places.take())), |(column, places)| {
            swap(column);
            if let Some(places) = places {
                for (&id, row) in column::shared::<Id>(archetype(ecs, table)).iter().zip(0..) {
                    *places.get_mut(&id).expect("every row has a place") = Place { table, row };
                }
            }
        });
    }
}

/// For each row in turn, the row to swap it with.
fn partners(order: &[u32]) -> Vec<u32> {
    // What each row holds so far, and where each row's first content is.
    let mut holds = Vec::from_iter(0..order.len() as u32);
    let mut found_at = holds.clone();
    for (&wanted, row) in order.iter().zip(0..) {
        let (partner, displaced) = (found_at[wanted as usize], holds[row as usize]);
        assert!(partner >= row, "the order must name each row once");
        (holds[partner as usize], found_at[displaced as usize]) = (displaced, partner);
        (holds[row as usize], found_at[wanted as usize]) = (partner, row);
    }
    holds
}
