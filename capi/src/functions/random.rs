//! `af/random.h`: engines, and drawing from them.

use std::{cell::RefCell, ptr::NonNull, sync::Arc};

use arrayfuse::{Device, raw::ForkSafeMutex};

use super::prelude::*;
use crate::{
    abi::{failure::Failure, handles::Table, output::Output, param::Param},
    rules::streams::Stream,
};

static ENGINES: Table<Engine> = Table::new("random engine", 0xE9, AF_ERR_ARG);

thread_local! {
    static DEFAULTS: RefCell<Vec<DefaultEngine>> = const { RefCell::new(Vec::new()) };
}

/// Retained handles share one stream, as in ArrayFire.
#[derive(Clone, Default)]
pub struct Engine(Arc<ForkSafeMutex<Stream>>);

impl Engine {
    fn with<R>(&self, visit: impl FnOnce(&mut Stream) -> R) -> R {
        visit(&mut self.0.lock())
    }

    fn restart(&self, seed: u64) -> Result<()> {
        self.with(|stream| *stream = Stream::new(seed));
        Ok(())
    }

    pub(super) fn uniform(&self, dims: Dims, dtype: DType) -> Result<Array> {
        self.with(|stream| stream.advance(dims, dtype)).uniform(dims, dtype)
    }

    fn normal(&self, dims: Dims, dtype: DType) -> Result<Array> {
        if !dtypes::is_inexact(dtype) {
            return Err(dtypes::unsupported(dtype));
        }
        self.with(|stream| stream.advance(dims, dtype)).normal(dims, dtype)
    }
}

impl Param for Engine {
    type C = af_random_engine;

    unsafe fn accept(handle: af_random_engine, (): ()) -> Result<Self> {
        ENGINES.with(handle, |engine| engine.clone())
    }
}

impl Output for Engine {
    type C = af_random_engine;

    fn into_c(self) -> af_random_engine {
        ENGINES.insert(self)
    }
}

/// An engine whose handle is passed by address.
pub struct EngineAt(Engine);

impl Param for EngineAt {
    type C = *mut af_random_engine;

    unsafe fn accept(place: Self::C, (): ()) -> Result<Self> {
        // SAFETY: the caller vouches for a pointer that is not null.
        unsafe { Engine::accept(NonNull::accept(place, ())?.read_unaligned(), ()).map(Self) }
    }
}

/// The one type of engine that is built.
pub struct Philox;

impl Param for Philox {
    type C = af_random_engine_type;

    unsafe fn accept(code: af_random_engine_type, (): ()) -> Result<Self> {
        let name = match code {
            AF_RANDOM_ENGINE_PHILOX => return Ok(Self),
            AF_RANDOM_ENGINE_THREEFRY => "Threefry",
            AF_RANDOM_ENGINE_MERSENNE => "Mersenne",
            _ => fail!(AF_ERR_ARG, "{code} is no af_random_engine_type"),
        };
        fail!(AF_ERR_NOT_SUPPORTED, "the {name} engine is not built; use AF_RANDOM_ENGINE_PHILOX")
    }
}

/// A thread's engine for one device. The handle, once asked for, is only lent to C.
struct DefaultEngine {
    device: Device,
    engine: Engine,
    handle: Option<af_random_engine>,
}

impl Drop for DefaultEngine {
    fn drop(&mut self) {
        // C may have released it by mistake.
        let _ = self.handle.map(|handle| ENGINES.remove(handle));
    }
}

fn with_default<R>(visit: impl FnOnce(&mut DefaultEngine) -> R) -> Result<R> {
    let device = Device::current();
    let visited = DEFAULTS.try_with(|defaults| {
        let mut defaults = defaults.borrow_mut();
        let position = defaults.iter().position(|known| known.device == device);
        let position = position.unwrap_or_else(|| {
            defaults.push(DefaultEngine { device, engine: Engine::default(), handle: None });
            defaults.len() - 1
        });
        visit(&mut defaults[position])
    });
    visited.map_err(|_| Failure::new(AF_ERR_RUNTIME, "the thread is ending, and has no engine"))
}

pub(super) fn default_engine() -> Result<Engine> {
    with_default(|default| default.engine.clone())
}

export! {
    fn af_create_random_engine(_kind: Philox, seed: u64) -> (engine: Engine) {
        Ok(Engine(Arc::new(ForkSafeMutex::new(Stream::new(seed)))))
    }

    fn af_retain_random_engine(engine: Engine) -> (out: Engine) {
        Ok(engine)
    }

    fn af_release_random_engine(engine: af_random_engine) {
        ENGINES.remove(engine).map(drop)
    }

    fn af_get_default_random_engine() -> (engine: af_random_engine) {
        with_default(|default| {
            default.handle.take_if(|&mut handle| ENGINES.with(handle, |_| ()).is_err());
            *default.handle.get_or_insert_with(|| ENGINES.insert(default.engine.clone()))
        })
    }

    fn af_random_engine_set_type(_engine: EngineAt, _kind: Philox) {
        Ok(())
    }

    fn af_set_default_random_engine_type(_kind: Philox) {
        Ok(())
    }

    fn af_random_engine_get_type(_engine: Engine) -> (kind: af_random_engine_type) {
        Ok(AF_RANDOM_ENGINE_PHILOX)
    }

    fn af_random_engine_set_seed(engine: EngineAt, seed: u64) {
        engine.0.restart(seed)
    }

    fn af_set_seed(seed: u64) {
        default_engine()?.restart(seed)
    }

    fn af_random_engine_get_seed(engine: Engine) -> (seed: u64) {
        Ok(engine.with(|stream| stream.seed))
    }

    fn af_get_seed() -> (seed: u64) {
        Ok(default_engine()?.with(|stream| stream.seed))
    }

    fn af_random_uniform(dims[ndims: c_uint]: FillDims, dtype: DType, engine: Engine) -> (out: Array) {
        engine.uniform(dims.0, dtype)
    }

    fn af_random_normal(dims[ndims: c_uint]: FillDims, dtype: DType, engine: Engine) -> (out: Array) {
        engine.normal(dims.0, dtype)
    }

    fn af_randu(dims[ndims: c_uint]: FillDims, dtype: DType) -> (out: Array) {
        default_engine()?.uniform(dims.0, dtype)
    }

    fn af_randn(dims[ndims: c_uint]: FillDims, dtype: DType) -> (out: Array) {
        default_engine()?.normal(dims.0, dtype)
    }
}
