//! Merging a kernel's axes, so that back ends see long rows and few loops.

use super::{Kernel, Skeleton};

impl Kernel {
    /// Gives the kernel the fewest axes that it can have, and at least one.
    pub(crate) fn simplify(&mut self) {
        if self.shape.is_empty() {
            self.shape.push(1);
            self.accesses.iter_mut().for_each(|access| access.strides.push(1));
        }
        self.merge_axes();
    }

    /// Merges every pair of neighbouring axes that the skeleton and all accesses treat as one.
    pub(crate) fn merge_axes(&mut self) {
        for inner in (1..self.shape.len()).rev() {
            if self.skeleton_allows_merge(inner) && self.accesses_allow_merge(inner) {
                self.merge(inner);
            }
        }
    }

    fn skeleton_allows_merge(&self, inner: usize) -> bool {
        match &self.skeleton {
            Skeleton::Map | Skeleton::SparseMatmul(_) => true,
            Skeleton::Gradient(gradient) => {
                gradient.axes.iter().all(|&axis| axis != inner && axis + 1 != inner)
            }
            Skeleton::Reduce(reduce) => reduce.axes.start != inner && reduce.axes.end != inner,
            Skeleton::Scan(_) | Skeleton::Sort(_) | Skeleton::Scatter(_) | Skeleton::Stage(_) => {
                false
            }
            Skeleton::Search(_)
            | Skeleton::Selection(_)
            | Skeleton::Filter(_)
            | Skeleton::Linalg(_) => false,
            Skeleton::Transform(transform) => {
                transform.axis != inner && transform.axis + 1 != inner
            }
            Skeleton::Matmul(_) => inner + 2 < self.shape.len(),
        }
    }

    fn accesses_allow_merge(&self, inner: usize) -> bool {
        self.accesses.iter().all(|access| {
            access.strides[inner - 1] == access.strides[inner] * self.shape[inner] as isize
                && access.edges.iter().all(|edge| edge.axis != inner && edge.axis + 1 != inner)
        })
    }

    /// Joins axis `inner` and the one before it.
    fn merge(&mut self, inner: usize) {
        let renumber = |axis: &mut usize| *axis -= usize::from(*axis >= inner);
        let outer_len = self.shape.remove(inner - 1);
        self.shape[inner - 1] *= outer_len;
        for access in &mut self.accesses {
            access.strides.remove(inner - 1);
            access.edges.iter_mut().for_each(|edge| renumber(&mut edge.axis));
        }
        match &mut self.skeleton {
            Skeleton::Map
            | Skeleton::Stage(_)
            | Skeleton::Matmul(_)
            | Skeleton::SparseMatmul(_) => {}
            Skeleton::Scan(_) | Skeleton::Sort(_) | Skeleton::Scatter(_) => {}
            Skeleton::Search(_)
            | Skeleton::Selection(_)
            | Skeleton::Filter(_)
            | Skeleton::Linalg(_) => {}
            Skeleton::Gradient(gradient) => gradient.axes.iter_mut().for_each(renumber),
            Skeleton::Transform(transform) => renumber(&mut transform.axis),
            Skeleton::Reduce(reduce) => {
                renumber(&mut reduce.axes.start);
                renumber(&mut reduce.axes.end);
            }
        }
    }
}
