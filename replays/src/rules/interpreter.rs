//! Runs a rules module in `wasmi`, with no imports and with limits on its memory and fuel.

use warstep_engine::module::{Executable, Instance, ModuleError, RulesModule, Trap};
use wasmi::errors::LimiterError;
use wasmi::{
    Config, CustomFuelCosts, Engine, Linker, Memory, Module, ResourceLimiter, Store, TrapCode,
    TypedFunc, TypedResumableCall, WasmParams, WasmResults,
};

/// The most linear memory of one instance.
pub const MAX_MODULE_MEMORY_BYTES: usize = 2 << 30;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;

/// One call may use this much fuel, which is about one unit for each instruction.
const BASE_FUEL: u64 = 1_000_000_000;
/// And this much more for each byte of memory, as work grows with the map and the units.
const FUEL_PER_MEMORY_BYTE: u64 = 256;

/// A call is suspended after this much fuel. The interpreter relies on the optimiser for its tail
/// calls, and in a build that misses some, only a suspension unwinds the native stack.
const FUEL_PER_SLICE: u64 = 8192;

/// Validates a WebAssembly binary and asks it for its identity. `name` is its file, for errors.
pub fn load_module(name: &str, bytes: &[u8]) -> Result<RulesModule, ModuleError> {
    let mut config = Config::default();
    // Relaxed SIMD may give different results on different CPUs.
    config
        .consume_fuel(true)
        .allow_start_fn(false)
        .wasm_relaxed_simd(false)
        .ignore_custom_sections(true);
    // A function is translated on its first call, which cannot be suspended.
    config.fuel_cost(CustomFuelCosts {
        bytes_copied_per_fuel: 64,
        fuel_per_bytes_translated: 0,
        fuel_per_bytes_validated: 0,
    });
    let module = Module::new(&Engine::new(&config), bytes).map_err(|error| {
        ModuleError::new(name, format!("it is truncated or is not valid WebAssembly: {error}"))
    })?;
    RulesModule::new(name, WasmExecutable(module))
}

struct WasmExecutable(Module);

impl Executable for WasmExecutable {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Trap> {
        match WasmInstance::new(&self.0) {
            Ok(instance) => Ok(Box::new(instance)),
            Err(error) => Err(format!("it cannot be instantiated: {error}").into()),
        }
    }
}

/// `wasmi::StoreLimits` cannot tell a growth over the limit from one that exhausts a fuel slice.
struct Limiter;

fn check_growth(desired: usize, limit: usize) -> Result<bool, LimiterError> {
    (desired <= limit).then_some(true).ok_or(LimiterError::ResourceLimiterDeniedAllocation)
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        _current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> Result<bool, LimiterError> {
        check_growth(desired, MAX_MODULE_MEMORY_BYTES)
    }

    fn table_growing(
        &mut self,
        _current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> Result<bool, LimiterError> {
        check_growth(desired, MAX_TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        1
    }

    fn memories(&self) -> usize {
        1
    }
}

struct WasmInstance {
    store: Store<Limiter>,
    memory: Memory,
    reserve_request: TypedFunc<u32, u32>,
    handle_request: TypedFunc<(), u64>,
    get_panic: TypedFunc<(), u64>,
}

impl WasmInstance {
    fn new(module: &Module) -> Result<Self, wasmi::Error> {
        let mut store = Store::new(module.engine(), Limiter);
        store.limiter(|limiter| limiter);
        let instance = Linker::new(module.engine()).instantiate_and_start(&mut store, module)?;
        Ok(Self {
            memory: instance
                .get_memory(&store, "memory")
                .ok_or(wasmi::Error::new("it exports no memory"))?,
            reserve_request: instance.get_typed_func(&store, "warstep_reserve_request")?,
            handle_request: instance.get_typed_func(&store, "warstep_handle_request")?,
            get_panic: instance.get_typed_func(&store, "warstep_get_panic")?,
            store,
        })
    }

    fn compute_fuel_limit(&self) -> u64 {
        BASE_FUEL + FUEL_PER_MEMORY_BYTE * self.memory.data_size(&self.store) as u64
    }

    fn exchange(&mut self, request: &[u8]) -> Result<Vec<u8>, wasmi::Error> {
        let length = u32::try_from(request.len()).map_err(|_| TrapCode::GrowthOperationLimited)?;
        let address = self.call_with_fuel_limit(self.reserve_request, length)?;
        self.memory.write(&mut self.store, address as usize, request)?;
        let response = self.call_with_fuel_limit(self.handle_request, ())?;
        self.read_slice(response)
    }

    fn call_with_fuel_limit<P: WasmParams, R: WasmResults>(
        &mut self,
        function: TypedFunc<P, R>,
        parameters: P,
    ) -> Result<R, wasmi::Error> {
        let mut granted_fuel = FUEL_PER_SLICE;
        self.store.set_fuel(granted_fuel)?;
        let mut call = function.call_resumable(&mut self.store, parameters)?;
        loop {
            call = match call {
                TypedResumableCall::Finished(result) => return Ok(result),
                TypedResumableCall::OutOfFuel(suspended)
                    if granted_fuel < self.compute_fuel_limit() =>
                {
                    let fuel = FUEL_PER_SLICE.max(suspended.required_fuel());
                    granted_fuel += fuel;
                    self.store.set_fuel(fuel)?;
                    suspended.resume(&mut self.store)?
                }
                _ => return Err(TrapCode::OutOfFuel.into()),
            };
        }
    }

    /// `packed` has an address in its high half and a length in its low half.
    fn read_slice(&self, packed: u64) -> Result<Vec<u8>, wasmi::Error> {
        let from_address = self.memory.data(&self.store).get((packed >> 32) as usize..);
        let bytes = from_address.and_then(|bytes| bytes.get(..packed as u32 as usize));
        Ok(bytes.ok_or(TrapCode::MemoryOutOfBounds)?.to_vec())
    }

    fn read_panic(&mut self) -> Result<Vec<u8>, wasmi::Error> {
        let packed = self.call_with_fuel_limit(self.get_panic, ())?;
        self.read_slice(packed)
    }
}

impl Instance for WasmInstance {
    fn call(&mut self, request: &[u8]) -> Result<Vec<u8>, Trap> {
        self.exchange(request).map_err(|error| {
            let reason = match error.as_trap_code() {
                Some(TrapCode::OutOfFuel) => {
                    format!("a call did not return within its limit of {} instructions", self.compute_fuel_limit())
                }
                Some(TrapCode::GrowthOperationLimited) => {
                    format!("it requested more than the limit of {MAX_MODULE_MEMORY_BYTES} bytes of memory")
                }
                _ => format!("it trapped: {error}"),
            };
            Trap { reason, encoded_panic: self.read_panic().unwrap_or_default() }
        })
    }
}
