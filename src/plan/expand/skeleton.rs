//! The loop of a root that is not a plain map: a fold, a scan, a scatter, a gradient, a product, a
//! transform, an assign to a part that is no box, or a call.

use std::slice;

use smallvec::{SmallVec, smallvec};

use super::{Expander, expression::locate_or_store};
use crate::{
    graph::{AxisSet, Call, Primitive},
    kernel::{
        Access, Extent, Factor, Filter, FilterKind, Fourier, Gradient, Instr, LINE_AXIS, Linalg,
        Matmul, Pieces, Reduce, ReduceOp, Scatter, ScatterOp, Skeleton, Sort, SparseInput,
        SparseMatmul, Transform, Value,
    },
    layout::{Layout, Shape},
    plan::{
        body::{Body, Read, Store, access},
        dag::{DagOp, DagView, Id},
        group::{Group, Written, can_overwrite},
        loops::{fold_order, part_order, skeleton_inputs},
        push_down::{Need, without_conjugate},
        region::moves,
        roots::Reason,
    },
};

impl Expander<'_> {
    pub(super) fn skeleton(&mut self, id: Id) -> (Vec<Body>, Written) {
        let base = self.dag.nodes[id].base().map(|base| base.node);
        let written = Written { base, ..Written::whole(id) };
        let located = |(view, need)| match need {
            Need::Value => view,
            _ => locate_or_store(self.dag, self.roots, view, need),
        };
        let mut inputs: SmallVec<[DagView; 2]> =
            skeleton_inputs(self.dag, id).into_iter().map(located).collect();
        // A scatter of no values has nothing to do.
        if inputs.is_empty() {
            return (Vec::new(), written);
        }
        let mut body = self.skeleton_loop(id, &inputs);
        if base.is_some_and(|base| !can_overwrite(self.dag, slice::from_ref(&body), base, id)) {
            inputs.iter_mut().for_each(|input| *input = self.via_temporary(*input));
            body = self.skeleton_loop(id, &inputs);
        }
        (vec![body], written)
    }

    /// `inputs` are those of [`skeleton_inputs`].
    fn skeleton_loop(&mut self, id: Id, inputs: &[DagView]) -> Body {
        let DagOp::Primitive(primitive) = &self.dag.nodes[id].op else {
            unreachable!("only primitives have skeletons")
        };
        match *primitive {
            Primitive::Reduce { op, axes } => self.fold(id, op, axes, inputs),
            Primitive::Scatter(op) => self.scatter(id, op, inputs),
            Primitive::Gradient { axis } => self.gradient(id, axis, inputs[0]),
            Primitive::Matmul => self.product(id, inputs),
            Primitive::SparseMatmul(pieces) => self.sparse_product(id, pieces, inputs),
            Primitive::Transform { fourier, axis } => self.transform(id, fourier, axis, inputs),
            Primitive::Scan(op) => {
                let (body, values) = self.expression(id, inputs);
                storing_in_order(Body { skeleton: Skeleton::Scan(op), ..body }, id, values[0])
            }
            Primitive::Assign(ref part) => {
                let access = access(&part.select(part_order(part)));
                let (body, values) = self.expression(id, inputs);
                Body { stores: vec![Store { array: id, access, value: values[0] }], ..body }
            }
            _ => unreachable!("it has no skeleton"),
        }
    }

    fn fold(&mut self, id: Id, op: ReduceOp, axes: AxisSet, inputs: &[DagView]) -> Body {
        let (mut body, values) = self.expression(id, inputs);
        let node = &self.dag.nodes[id];
        let (axes, mut kept) = (fold_order(&node.inputs[0].layout, axes).1, body.shape);
        kept[axes.clone()].fill(1);
        let value = body.push(Instr::Fold(op, values[0]), node.dtype, id);
        body.stores.push(Store { array: id, access: access(&Layout::row_major(kept)), value });
        Body { skeleton: Skeleton::Reduce(Reduce { axes }), ..body }
    }

    fn scatter(&mut self, id: Id, op: ScatterOp, inputs: &[DagView]) -> Body {
        let (mut body, values) = self.expression(id, inputs);
        let access = indexed_lines(&self.dag.nodes[id].layout);
        body.stores.push(Store { array: id, access, value: values[0] });
        Body { skeleton: Skeleton::Scatter(Scatter { op }), index: Some(values[1]), ..body }
    }

    fn transform(&mut self, id: Id, fourier: Fourier, axis: usize, inputs: &[DagView]) -> Body {
        let (mut body, values) = self.expression(id, inputs);
        let node = &self.dag.nodes[id];
        let order = part_order(&node.layout);
        let axis = order.iter().position(|&it| it == axis).expect("the axis is long");
        let result = node.layout.select(order);
        body.shape[axis] = body.shape[axis].max(result.shape[axis]);
        let value = body.push(Instr::Transform(fourier, values[0]), node.dtype, id);
        body.stores.push(Store { array: id, access: access(&result), value });
        Body { skeleton: Skeleton::Transform(Transform { axis }), ..body }
    }

    fn gradient(&self, id: Id, axis: usize, source: DagView) -> Body {
        let node = &self.dag.nodes[id];
        // The loop follows the node's memory, so its axes are the node's in another order.
        let order = node.in_order();
        let seen = order.compose(&node.layout, &source.layout).expect("it only permutes");
        let along =
            order.coordinate(&node.layout, axis).and_then(|coordinate| moves(&coordinate).next());
        let (along, _) = along.expect("the axis is long");

        let source_dtype = self.dag.nodes[source.node].dtype;
        let mut body = Body {
            skeleton: Skeleton::Gradient(Gradient {
                source: 0,
                source_dtype,
                axes: smallvec![along],
            }),
            skeleton_reads: vec![Read::of(&source.with_layout(seen))],
            ..Body::new(order.shape)
        };
        let value = body.push(Instr::Head(along as u16), node.dtype, id);
        storing_in_order(body, id, value)
    }

    fn product(&self, id: Id, factors: &[DagView]) -> Body {
        let node = &self.dag.nodes[id];
        let mut body = Body::new(node.in_order().shape);
        let (rows, columns) = (node.layout.rank() - 2, node.layout.rank() - 1);
        let [lhs, rhs] = [(0, columns), (1, rows)].map(|(side, contracted)| {
            // A factor has the result's shape, and its contracted axis is the access's extra one.
            let mut layout = factors[side].layout;
            let extra = Some(Extent::of(&layout, contracted));
            layout.shape[contracted] = node.layout.shape[contracted];
            layout.strides[contracted] = 0;
            let access = Access { extra, ..access(&layout.squeezed()) };
            body.skeleton_reads.push(Read { array: Some(factors[side].node), access });
            Factor { access: side, conjugate: without_conjugate(self.dag, node.inputs[side]).1 }
        });
        let dtype = self.dag.nodes[factors[0].node].dtype;
        body.skeleton = Skeleton::Matmul(Matmul { dtype, lhs, rhs });
        let mut value = body.push(Instr::Head(0), dtype.widened(), id);
        if node.dtype.is_half() {
            value = body.push(Instr::Cast(value), node.dtype, id);
        }
        storing_in_order(body, id, value)
    }

    fn sparse_product(&self, id: Id, pieces: Pieces, inputs: &[DagView]) -> Body {
        let node = &self.dag.nodes[id];
        let mut body = Body::new(node.in_order().shape);
        body.skeleton_reads = inputs.iter().map(|input| table_read(input, &body)).collect();
        body.skeleton = Skeleton::SparseMatmul(SparseMatmul {
            dtype: node.dtype,
            index_dtype: self.dag.nodes[inputs[SparseInput::Columns as usize].node].dtype,
            width: node.layout.shape[1..].iter().product(),
            pieces,
        });
        let value = body.push(Instr::Head(0), node.dtype, id);
        storing_in_order(body, id, value)
    }

    /// Adds one group for all the `outputs` of a call that are needed.
    pub(super) fn add_call(&mut self, call: Call, outputs: &[Id]) {
        let Some(&first) = outputs.first() else { return };
        match call {
            Call::Linalg(linalg) => return self.add_solver(linalg, outputs),
            Call::Filter(kind) => return self.add_filter(kind, first),
            _ => {}
        }
        let input =
            locate_or_store(self.dag, self.roots, self.dag.nodes[first].inputs[0], Need::Memory);
        let (mut body, values) = self.expression(first, &[input]);
        let value = values[0];
        let find = |output| self.output_among(outputs, call, output);
        match call {
            Call::Sort => {
                let [values, positions] = [Call::SORTED_VALUES, Call::SORTED_POSITIONS].map(find);
                body.skeleton = Skeleton::Sort(Sort {
                    values: values.is_some(),
                    positions: positions.is_some(),
                });
                for array in [values, positions].into_iter().flatten() {
                    body = storing_in_order(body, array, value);
                }
            }
            Call::Search(search) => {
                let table = self.dag.nodes[first].inputs[1];
                let table = locate_or_store(self.dag, self.roots, table, Need::Memory);
                body.skeleton_reads.push(table_read(&table, &body));
                body = storing_in_order(
                    Body { skeleton: Skeleton::Search(search), ..body },
                    first,
                    value,
                );
            }
            Call::Selection(selection) => {
                let access = indexed_lines(&self.dag.nodes[first].layout);
                body.stores.push(Store { array: first, access, value });
                body.skeleton = Skeleton::Selection(selection);
            }
            Call::Linalg(_) | Call::Filter(_) => unreachable!("it has been added"),
        }
        let outputs = outputs.iter().copied().map(Written::whole).collect();
        self.groups.push(Group { bodies: vec![body], outputs, ..Group::default() });
    }

    fn add_filter(&mut self, kind: FilterKind, id: Id) {
        let node = &self.dag.nodes[id];
        let filter = Filter { kind, dtype: self.dag.nodes[node.inputs[0].node].dtype };
        let mut body = Body { skeleton: Skeleton::Filter(filter), ..Body::new(node.layout.shape) };
        let located =
            |&input| Read::of(&locate_or_store(self.dag, self.roots, input, Need::Memory));
        body.skeleton_reads = node.inputs.iter().map(located).collect();
        let value = body.push(Instr::Head(0), node.dtype, id);
        let (bodies, outputs) = (vec![storing_in_order(body, id, value)], [Written::whole(id)]);
        self.groups.push(Group {
            bodies,
            outputs: outputs.into_iter().collect(),
            ..Group::default()
        });
    }

    /// The outputs that are not among those `held` go to temporaries.
    fn add_solver(&mut self, linalg: Linalg, held: &[Id]) {
        let (call, inputs) = (Call::Linalg(linalg), self.dag.nodes[held[0]].inputs.clone());
        let (shape, dtype) = (inputs[0].layout.shape, self.dag.nodes[inputs[0].node].dtype);
        let mut body = Body { skeleton: Skeleton::Linalg(linalg), ..Body::new(shape) };
        let located = |(view, need)| Read::of(&locate_or_store(self.dag, self.roots, view, need));
        body.skeleton_reads = skeleton_inputs(self.dag, held[0]).into_iter().map(located).collect();
        let value = body.push(Instr::Head(0), dtype, held[0]);

        for (output, (dtype, [rows, columns])) in
            (0..).zip(linalg.outputs(dtype, [shape[1], shape[2]]))
        {
            let dense = Layout::row_major(Shape::from_iter([shape[0], rows, columns]));
            let array = self.output_among(held, call, output).unwrap_or_else(|| {
                let op = DagOp::Primitive(Primitive::Call { call, output });
                self.dag.push(op, dtype, dense, inputs.clone()).node
            });
            self.roots.insert(array, Reason::OwnLoop);
            body.stores.push(Store { array, access: access(&dense), value });
        }
        let outputs = body.stores.iter().map(|store| Written::whole(store.array)).collect();
        self.groups.push(Group { bodies: vec![body], outputs, ..Group::default() });
    }

    fn output_among(&self, nodes: &[Id], call: Call, output: u8) -> Option<Id> {
        let wanted = Primitive::Call { call, output };
        nodes.iter().copied().find(|&id| self.dag.nodes[id].primitive() == Some(&wanted))
    }
}

/// A read of an array in which the skeleton, and not the position, picks the place along the first axis.
fn table_read(table: &DagView, body: &Body) -> Read {
    let start = Layout { offset: table.layout.offset, ..Layout::constant(body.shape) };
    let access = Access { extra: Some(Extent::of(&table.layout, 0)), ..Access::from(&start) };
    Read { array: Some(table.node), access }
}

/// A store to an `[outer, n, inner]` array in which the skeleton, and not the position, picks the place along a line.
fn indexed_lines(dense: &Layout) -> Access {
    let mut access = Access { extra: Some(Extent::of(dense, LINE_AXIS)), ..Access::from(dense) };
    access.strides[LINE_AXIS] = 0;
    access
}

/// Adds a store that fills `array` in the order of the loop.
fn storing_in_order(mut body: Body, array: Id, value: Value) -> Body {
    body.stores.push(Store { array, access: access(&Layout::row_major(body.shape)), value });
    body
}
