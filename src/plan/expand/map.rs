//! The loops of a root that is computed position by position.
//!
//! Most take one loop. One that is piecewise, or is computed from such a node, takes a loop for each
//! piece. If some pieces only copy another array to the same place, the root is an *update* of that base:
//!
//! | Update | Example | How it is done |
//! |---|---|---|
//! | Reads the base only where it writes, or apart from that | `x[1:-1] += 1` | In place, if the base is free |
//! | Reads neighbours, and is large | `x[1:-1] = x[2:] + x[:-2]` | All pieces go to a second buffer |
//! | Reads neighbours, and is small | `x[1:9] = x[0:8]` | The new values go to a temporary, and then in place |

use super::Expander;
use crate::plan::{
    body::{Body, Store, access},
    dag::{DagOp, Id},
    group::{Written, can_overwrite},
    loops::{Piece, first_pieces},
    merge::merge_siblings,
    push_down::{Lowering, lower},
    region::{MAX_PIECES, Split},
};

/// An update is large if it changes more than one in this many elements.
const LARGE_UPDATE: usize = 4;
/// A base that is not free is copied whole, and then updated. But an update that changes more than one in
/// this many elements copies only the rest.
const NOTICEABLE_UPDATE: usize = 16;
/// It does so only if the rest has at most this many pieces.
const MAX_UNCHANGED: usize = 8;

/// A piece, and the loop that stores it.
struct PieceLoop {
    piece: Piece,
    body: Body,
}

impl Expander<'_> {
    pub(super) fn map(&mut self, id: Id) -> (Vec<Body>, Written) {
        let pieces = self.split(id);
        match pieces.iter().find_map(|stored| self.copied_from(id, &stored.piece)) {
            Some(base) if pieces.len() > 1 => self.update(id, base, pieces),
            _ => (merge_siblings(bodies_of(pieces)), Written::whole(id)),
        }
    }

    /// The root of the same size from which `piece` is a copy to the same place.
    fn copied_from(&self, id: Id, Piece { part, values }: &Piece) -> Option<Id> {
        let source = &self.dag.nodes[values.node];
        let is_alike =
            source.len() == self.dag.nodes[id].len() && !matches!(source.op, DagOp::DynamicSlice);
        let is_loaded = values.node != id && self.roots.contains(values.node);
        (is_loaded && is_alike && values.layout == *part).then_some(values.node)
    }

    fn update(&mut self, id: Id, base: Id, pieces: Vec<PieceLoop>) -> (Vec<Body>, Written) {
        let (unchanged, changed): (Vec<PieceLoop>, Vec<PieceLoop>) = pieces
            .into_iter()
            .partition(|stored| self.copied_from(id, &stored.piece) == Some(base));
        let pieces: Vec<Piece> = changed.iter().map(|stored| stored.piece).collect();
        let (mut bodies, unchanged) = (bodies_of(changed), bodies_of(unchanged));
        let (len, changed_len) =
            (self.dag.nodes[id].len(), bodies.iter().map(Body::len).sum::<usize>());

        if !can_overwrite(self.dag, &bodies, base, id) {
            if changed_len > len / LARGE_UPDATE {
                bodies.extend(unchanged);
                return (merge_siblings(bodies), Written::whole(id));
            }
            for (body, Piece { part, values }) in bodies.iter_mut().zip(pieces) {
                if body.inputs().any(|(array, _)| self.dag.buffer_owner(array) == base) {
                    let values = self.via_temporary(values);
                    *body = self.store_whole(id, Piece { part, values });
                }
            }
        }
        let copies_only_the_rest =
            unchanged.len() <= MAX_UNCHANGED && changed_len > len / NOTICEABLE_UPDATE;
        let copy_of_rest = copies_only_the_rest.then_some(unchanged);
        (merge_siblings(bodies), Written { array: id, base: Some(base), copy_of_rest })
    }

    /// Splits a root until each piece lies within one piece of all that it is computed from.
    fn split(&mut self, id: Id) -> Vec<PieceLoop> {
        let (mut waiting, mut done) = (first_pieces(self.dag, id), Vec::new());
        let most = waiting.len() + MAX_PIECES;
        waiting.reverse();
        while let Some(piece @ Piece { part, values }) = waiting.pop() {
            let may_split = done.len() + waiting.len() < most;
            let is_loaded = values.node != id && self.roots.contains(values.node);
            let outcome = match lower(self.dag, &values).filter(|_| !is_loaded) {
                Some(Lowering::Forward(values)) => {
                    waiting.push(Piece { part, values });
                    continue;
                }
                Some(Lowering::Split(split)) if may_split || values.node == id => Err(split),
                _ if may_split => self.store_or_split(id, piece),
                _ => Ok(self.store_whole(id, piece)),
            };
            match outcome {
                Ok(body) => done.push(PieceLoop { piece, body }),
                Err(split) => {
                    let halves = split.halves(&part).into_iter().zip(split.halves(&values.layout));
                    waiting.extend(
                        halves
                            .map(|(part, half)| Piece { part, values: values.with_layout(half) })
                            .rev(),
                    );
                }
            }
        }
        done
    }

    fn store_whole(&mut self, root: Id, piece: Piece) -> Body {
        let (mut body, values) = self.expression(root, &[piece.values]);
        body.stores.push(Store { array: root, access: access(&piece.part), value: values[0] });
        body
    }

    fn store_or_split(&mut self, root: Id, piece: Piece) -> Result<Body, Split> {
        let (mut body, values) = self.expression_or_split(root, &[piece.values])?;
        body.stores.push(Store { array: root, access: access(&piece.part), value: values[0] });
        Ok(body)
    }
}

fn bodies_of(pieces: Vec<PieceLoop>) -> Vec<Body> {
    pieces.into_iter().map(|stored| stored.body).collect()
}
