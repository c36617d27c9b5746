//! What is known of the GPU that ran a workload.

use std::sync::Arc;

use rocprof_formats::{Benchmark, System};
use rocprof_metrics::Catalog;
use rocprof_metrics::eval::{Reason, Value};
use rocprof_metrics::products::{self, Product};

use super::{Error, Result};

/// The numeric fields of `sysinfo.csv`, which formulas use as variables.
const FACTS: [&str; 20] = [
    "cu_per_gpu",
    "simd_per_cu",
    "se_per_gpu",
    "num_xcd",
    "wave_size",
    "max_waves_per_cu",
    "workgroup_max_size",
    "max_sclk",
    "max_mclk",
    "cur_sclk",
    "cur_mclk",
    "total_l2_chan",
    "l2_banks",
    "lds_banks_per_cu",
    "sqc_per_gpu",
    "pipes_per_gpu",
    "hbm_bw",
    "num_hbm_channels",
    "gpu_l1",
    "gpu_l2",
];

/// Bounds the per-channel tables. The largest chip has 128.
const CHANNEL_LIMIT: f64 = 4096.0;

/// Fields under the names of `sysinfo.csv`, as text.
#[derive(Debug, Clone, Default)]
pub(super) struct Description(Vec<(String, String)>);

impl FromIterator<(String, String)> for Description {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(fields: I) -> Self {
        Self(
            fields
                .into_iter()
                .map(|(name, value)| (System::field_name(&name), value.trim().to_owned()))
                .collect(),
        )
    }
}

impl Description {
    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(other, _)| other == name);
        found
            .map(|(_, value)| value.as_str())
            .filter(|value| !value.is_empty())
    }

    /// Tools write 0 for a clock that they could not read.
    fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?
            .parse()
            .ok()
            .filter(|number: &f64| *number > 0.0 && number.is_finite())
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        match self.0.iter_mut().find(|(other, _)| other == name) {
            Some((_, old)) => *old = value.to_string(),
            None => self.0.push((name.to_owned(), value.to_string())),
        }
    }

    fn fill(&mut self, name: &str, value: Option<impl Into<f64>>) {
        if let (None, Some(value)) = (self.number(name), value) {
            self.set(name, value.into());
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Machine {
    description: Description,
    catalog: Option<Arc<Catalog>>,
    /// The memory bandwidth in the product's data sheet, for a nominal ceiling.
    product_memory_bw: Option<f64>,
    benchmark: Option<Benchmark>,
}

impl Machine {
    /// Completes what the files say from `arch`, the corrections and our tables of chips.
    /// `is_sysinfo` says that the files had their chance to give the clocks, so a gap there stays one.
    pub(super) fn new(
        mut description: Description,
        is_sysinfo: bool,
        arch: Option<&str>,
        corrections: &[(String, String)],
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let recorded_channels =
            memory_channels(description.number("hbm_bw"), description.number("max_mclk"));
        for (name, value) in corrections {
            correct(&mut description, name, value)?;
        }
        let Some(catalog) = catalog(&description, arch, warnings)? else {
            return Ok(Self {
                description,
                ..Self::default()
            });
        };
        description.set("gpu_arch", catalog.target());
        let is_named = |name: &&str| !name.to_ascii_lowercase().starts_with("gfx");
        let candidates = candidates(&description, arch.filter(is_named), catalog.target());
        let products = Agreed(&candidates);
        let product_memory_bw = products.on(|product| Some(product.memory_gb_per_s));
        if !is_sysinfo || arch.filter(is_named).is_some() {
            description.fill("max_sclk", products.on(|product| Some(product.shader_mhz)));
            description.fill("max_mclk", products.on(|product| Some(product.memory_mhz)));
            description.fill("hbm_bw", product_memory_bw);
        }
        // A Radeon's memory clock is counted in other ways by kind of memory, so a recorded one does
        // not go with the product's channels.
        let is_radeon = catalog.lineage().iter().any(|family| family == "rdna");
        let has_both = ["max_mclk", "num_hbm_channels"]
            .iter()
            .all(|name| description.number(name).is_some());
        if is_radeon && !has_both {
            description.fill("hbm_bw", product_memory_bw);
        }
        fill_layout(&mut description, &catalog, products);

        // An MI300A's sysinfo.csv counts 96 channels, yet its own hbm_bw is that of 128.
        let nominal_channels = products
            .on(|product| {
                memory_channels(
                    Some(product.memory_gb_per_s),
                    Some(product.memory_mhz.into()),
                )
            })
            .filter(|_| !is_radeon);
        let is_corrected = |field| {
            corrections
                .iter()
                .any(|(name, _)| System::field_name(name) == field)
        };
        if is_corrected("hbm_bw") {
            description.set("num_hbm_channels", "");
        } else if let Some(channels) = recorded_channels.or(nominal_channels)
            && !is_corrected("num_hbm_channels")
        {
            description.set("num_hbm_channels", channels);
        }
        if let (None, [product]) = (description.get("gpu_model"), &candidates[..]) {
            description.set("gpu_model", &product.name);
        }
        if description
            .number("total_l2_chan")
            .is_some_and(|count| count > CHANNEL_LIMIT)
        {
            return Err(Error::Request(format!(
                "total_l2_chan is over {CHANNEL_LIMIT}, which no GPU has"
            )));
        }
        Ok(Self {
            description,
            catalog: Some(Arc::new(catalog)),
            product_memory_bw,
            benchmark: None,
        })
    }

    /// Such as `gfx90a`, if known.
    pub fn target(&self) -> Option<&str> {
        self.catalog().map(Catalog::target)
    }

    pub fn model(&self) -> Option<&str> {
        self.description.get("gpu_model")
    }

    /// Every field, in the terms of `sysinfo.csv`.
    pub fn fields(&self) -> &[(String, String)] {
        &self.description.0
    }

    /// A numeric field of `sysinfo.csv`, or `measured_` and a column of `roofline.csv`.
    pub fn fact(&self, name: &str) -> Value {
        let known = match name.strip_prefix("measured_") {
            Some(column) => self
                .benchmark
                .as_ref()
                .and_then(|benchmark| benchmark.results.get(column).copied()),
            None if name == "product_memory_bw" => self.product_memory_bw,
            None => self.description.number(name),
        };
        known.ok_or_else(|| Reason::Unknown(name.into()))
    }

    /// Which row of `roofline.csv` the measured ceilings come from.
    pub fn benchmarked_device(&self) -> Option<u64> {
        self.benchmark.as_ref().map(|benchmark| benchmark.device)
    }

    pub(super) fn set_benchmark(&mut self, benchmark: Option<Benchmark>) {
        self.benchmark = benchmark;
    }

    pub fn catalog(&self) -> Option<&Catalog> {
        self.catalog.as_deref()
    }

    pub fn is_correctable(name: &str) -> bool {
        FACTS.contains(&name)
    }
}

/// A channel moves 32 bytes a memory clock.
fn memory_channels(gb_per_s: Option<f64>, mhz: Option<f64>) -> Option<f64> {
    let channels = gb_per_s? * 1000.0 / 32.0 / mhz?;
    Some(if (channels - channels.round()).abs() < 1e-6 {
        channels.round()
    } else {
        channels
    })
}

fn correct(description: &mut Description, name: &str, value: &str) -> Result<()> {
    let name = System::field_name(name);
    let is_numeric = FACTS.contains(&name.as_str());
    let is_known = ["gpu_arch", "gpu_model"].contains(&name.as_str())
        || description.0.iter().any(|(other, _)| *other == name);
    if !is_numeric && !is_known {
        let facts = FACTS.join(", ");
        return Err(Error::Request(format!(
            "--specs-correction: no field {name:?}; there are {facts}"
        )));
    }
    description.set(&name, value.trim());
    if is_numeric && description.number(&name).is_none() {
        return Err(Error::Request(format!(
            "--specs-correction: {name} must be a number above 0, not {value:?}"
        )));
    }
    Ok(())
}

fn catalog(
    description: &Description,
    arch: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Option<Catalog>> {
    let recorded = description.get("gpu_arch").map(Catalog::builtin);
    let Some(arch) = arch else {
        let cause = match recorded {
            Some(Ok(catalog)) => return Ok(Some(catalog)),
            Some(Err(error)) => error.to_string(),
            None => "the files do not say which GPU this is".to_owned(),
        };
        warnings.push(format!(
            "{cause}; name the GPU with --arch to get metrics and advice"
        ));
        return Ok(None);
    };
    let given =
        Catalog::builtin(arch).map_err(|error| Error::Request(format!("--arch: {error}")))?;
    match recorded {
        Some(Ok(recorded)) if recorded.target() != given.target() => Err(Error::Request(format!(
            "--arch names a {}, but the recording is from a {}",
            given.target(),
            recorded.target()
        ))),
        _ => Ok(Some(given)),
    }
}

/// The products that this GPU may be. A partition has fewer compute units than its product, and is none.
fn candidates(
    description: &Description,
    named: Option<&str>,
    target: &str,
) -> Vec<&'static Product> {
    let cus = description.number("cu_per_gpu");
    let fits = |product: &&Product| {
        product.target == target && cus.is_none_or(|cus| cus == f64::from(product.cus))
    };
    // AMD's tools add the silicon's revision: MI300X_A1.
    let recorded = description
        .get("gpu_model")
        .and_then(|model| model.split(['_', '/']).next());
    let by_name = named.or(recorded).map(products::named).unwrap_or_default();
    match by_name.into_iter().filter(fits).collect::<Vec<_>>() {
        // Radeon targets come in more sizes than the table lists.
        none if none.is_empty() && (cus.is_some() || target.starts_with("gfx9")) => {
            products::all().iter().filter(fits).collect()
        }
        some => some,
    }
}

#[derive(Clone, Copy)]
struct Agreed<'a>(&'a [&'static Product]);

impl Agreed<'_> {
    /// A figure that all the candidates share.
    fn on<T: PartialEq>(self, figure: impl Fn(&Product) -> Option<T>) -> Option<T> {
        let (first, others) = self.0.split_first()?;
        let first = figure(first);
        others
            .iter()
            .all(|other| figure(other) == first)
            .then_some(first)?
    }
}

fn fill_layout(description: &mut Description, catalog: &Catalog, products: Agreed<'_>) {
    let hardware = catalog.hardware();
    let is = |family: &str| catalog.lineage().iter().any(|name| name == family);
    description.fill("cu_per_gpu", products.on(|product| Some(product.cus)));
    description.fill("se_per_gpu", products.on(|product| product.shader_engines));
    description.fill(
        "num_xcd",
        if is("cdna3") {
            products.on(|product| Some(product.xccs))
        } else {
            Some(1)
        },
    );
    description.fill("total_l2_chan", products.on(|product| product.l2_channels));
    description.fill("simd_per_cu", Some(hardware.simds_per_cu));
    description.fill("wave_size", Some(hardware.wave_size));
    description.fill(
        "max_waves_per_cu",
        Some(hardware.simds_per_cu * hardware.waves_per_simd),
    );
    if is("cdna") {
        let per_die = if is("cdna3") { 16.0 } else { 32.0 };
        description.fill(
            "total_l2_chan",
            description.number("num_xcd").map(|dies| per_die * dies),
        );
        description.fill("lds_banks_per_cu", Some(32));
        description.fill("pipes_per_gpu", Some(4));
        // Two compute units of one shader engine share a scalar and an instruction cache.
        let layout = description
            .number("cu_per_gpu")
            .zip(description.number("se_per_gpu"));
        description.fill(
            "sqc_per_gpu",
            layout.map(|(cus, engines)| (cus / engines / 2.0).ceil() * engines),
        );
    }
}
