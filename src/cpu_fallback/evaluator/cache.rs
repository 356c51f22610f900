//! The programs compiled so far.

use std::{
    cell::Cell,
    sync::{Arc, PoisonError, RwLock},
};

use rustc_hash::FxHashMap;

use super::{Program, Signature, schedule};
use crate::{cpu_fallback::jit, kernel::Expr, process::fork};

/// A process that keeps making new programs starts afresh when their code takes this many pages.
const MAX_PAGES: usize = 1 << 14;
const PAGE_BYTES: usize = 4096;

pub(in crate::cpu_fallback) struct Programs {
    target: Option<jit::Target>,
    cache: RwLock<Cache>,
}

#[derive(Default)]
struct Cache {
    variants: FxHashMap<Expr, Vec<(Signature, Arc<Program>)>>,
    pages: usize,
}

impl Programs {
    /// With no `target`, programs are made of the library's loops alone. The machine must be able to run one that is given.
    pub(in crate::cpu_fallback) fn new(target: Option<jit::Target>) -> Self {
        assert!(target.is_none_or(|target| jit::Target::available().contains(&target)));
        Self { target, cache: RwLock::default() }
    }

    pub(crate) fn compiler(&self) -> Compiler<'_> {
        Compiler { programs: self, compiles: Cell::new(0) }
    }

    fn find(&self, expr: &Expr, signature: &Signature) -> Option<Arc<Program>> {
        let cache = self.cache.read().unwrap_or_else(PoisonError::into_inner);
        let (_, program) = cache.variants.get(expr)?.iter().find(|(it, _)| it == signature)?;
        Some(Arc::clone(program))
    }

    /// Returns whether the expression is new.
    fn insert(&self, expr: &Expr, signature: Signature, program: Arc<Program>) -> bool {
        let mut cache = self.cache.write().unwrap_or_else(PoisonError::into_inner);
        if cache.pages >= MAX_PAGES {
            *cache = Cache::default();
        }
        cache.pages += program.code.bytes().div_ceil(PAGE_BYTES).max(1);
        let variants = cache.variants.entry(expr.clone()).or_default();
        variants.push((signature, program));
        variants.len() == 1
    }
}

/// Gives the programs for one launch.
pub(in crate::cpu_fallback) struct Compiler<'a> {
    programs: &'a Programs,
    compiles: Cell<usize>,
}

impl Compiler<'_> {
    pub(crate) fn compile(&self, expr: &Expr, signature: Signature) -> Arc<Program> {
        let _deferral = fork::defer();
        self.programs.find(expr, &signature).unwrap_or_else(|| {
            let program = schedule::compile(expr, &signature, self.programs.target);
            let program = Arc::new(program);
            let is_new = self.programs.insert(expr, signature, Arc::clone(&program));
            self.compiles.update(|count| count + usize::from(is_new));
            program
        })
    }

    /// How many of the expressions were new to the process.
    pub(crate) fn compiles(&self) -> usize {
        self.compiles.get()
    }
}
