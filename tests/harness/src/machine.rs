//! A machine of virtual GPUs: its KFD topology, and the environment that puts a program on it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::{Aqlprofile, Rocm, cache, cargo};

const MAX_GPUS: usize = 8;

/// How far each GPU's clock is off its nominal rate, in millionths.
const DRIFT_PPM: [i64; MAX_GPUS] = [90, -70, 50, -110, 130, -30, 170, -150];

/// The contents of files, by their relative path.
#[derive(Default, Hash)]
struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    fn add_line(&mut self, path: &str, line: impl Display) {
        let _ = writeln!(self.0.entry(path.to_owned()).or_default(), "{line}");
    }

    fn add(&mut self, path: &str, properties: &[(&str, u64)]) {
        for (name, value) in properties {
            self.add_line(path, format_args!("{name} {value}"));
        }
    }

    /// There is no link back: that would tell the runtimes that the host can reach device memory.
    fn add_link_to_host(&mut self, node: u64) {
        const PCIE: u64 = 2;
        let path = format!("topology/nodes/{node}/io_links/0/properties");
        self.add(
            &path,
            &[
                ("type", PCIE),
                ("node_from", node),
                ("node_to", 0),
                ("weight", 20),
            ],
        );
        self.add(
            &path,
            &[
                ("min_bandwidth", 312),
                ("max_bandwidth", 32_000),
                ("flags", 1),
            ],
        );
    }

    fn add_host(&mut self) {
        self.add_line("modules", "amdgpu 1 0 - Live 0x0000000000000000");
        self.add_line("module/initstate", "live");
        // libkmod, in `rocminfo`, complains unless this folder exists.
        self.add_line("module/holders/.keep", "");
        self.add_line("topology/generation_id", 1);
        let platform = [("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)];
        self.add("topology/system_properties", &platform);
        self.add_line("topology/nodes/0/gpu_id", 0);
        self.add_line("topology/nodes/0/name", "");
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        let path = "topology/nodes/0/properties";
        self.add(
            path,
            &[
                ("cpu_cores_count", cores),
                ("simd_count", 0),
                ("caches_count", 0),
            ],
        );
        self.add(path, &[("mem_banks_count", 1), ("io_links_count", 0)]);
        let memory = [("heap_type", 0), ("size_in_bytes", 16 << 30), ("width", 64)];
        self.add("topology/nodes/0/mem_banks/0/properties", &memory);
    }

    fn add_gpu(&mut self, index: usize, model: &Model) {
        let node = index as u64 + 1;
        let file = |name: &str| format!("topology/nodes/{node}/{name}");
        for (name, line) in &model.lines {
            self.add_line(&file(name), line);
        }
        let (gpu_id, first_simd) = (40_000 + 1111 * node, 0x8000_0000 + 0x1000 * node);
        self.add_line(&file("gpu_id"), gpu_id);
        self.add_line(&file("name"), "ip discovery");
        let identity = [
            ("simd_id_base", first_simd),
            ("location_id", 0x1000 * node),
            ("unique_id", 0x5649_5254_0000 + node),
            ("drm_render_minor", 127 + node),
        ];
        self.add(&file("properties"), &identity);
        for cache in ["caches/0/properties", "caches/1/properties"] {
            self.add(&file(cache), &[("processor_id_low", first_simd)]);
        }
        let private = [
            ("gpu_id", gpu_id),
            ("clock_origin_ticks", node * 777_000_000_000),
            (
                "clock_rate_ppm",
                1_000_000u64.saturating_add_signed(DRIFT_PPM[index]),
            ),
        ];
        self.add(&file("virtual"), &private);
        self.add_link_to_host(node);
        self.add_sensors(index, model);
        self.set_power_level(index, model.value("power_level").unwrap_or("auto"));
    }

    /// The driver's sensors, in its units. Their values are made up, and each GPU's differ.
    fn add_sensors(&mut self, index: usize, model: &Model) {
        let (device, step) = (format!("drm/renderD{}/device", 128 + index), index as u64);
        // MI300 has no edge sensor and no average power, and only it counts xGMI traffic.
        let is_mi300 = model.value("target") == Some("gfx942");
        let hwmon = |name: &str| format!("hwmon/hwmon{}/{name}", 3 + index);
        let sensors = [
            ("gpu_busy_percent".to_owned(), 37 + step),
            ("mem_busy_percent".to_owned(), 12 + step),
            ("mem_info_vram_used".to_owned(), (1 + step) << 30),
            ("mem_info_gtt_used".to_owned(), 16 << 20),
            (
                hwmon(if is_mi300 {
                    "power1_input"
                } else {
                    "power1_average"
                }),
                (142 + step) * 1_000_000,
            ),
            (hwmon("temp2_input"), 61_000 + 1000 * step),
            (hwmon("temp3_input"), 54_000),
            (hwmon("freq1_input"), 1_700_000_000),
            (hwmon("freq2_input"), 1_200_000_000),
        ];
        for (name, value) in sensors
            .into_iter()
            .chain((!is_mi300).then(|| (hwmon("temp1_input"), 48_000)))
        {
            self.add_line(&format!("{device}/{name}"), value);
        }
        self.add_line(&format!("{device}/{}", hwmon("name")), "amdgpu");
        self.add_line(&format!("{device}/power/runtime_status"), "active");
        // The size, the format and its revision; every value is one that the GPU does not give.
        let (bytes, revision) = if is_mi300 { (360u16, 5) } else { (120, 3) };
        let mut table = [&bytes.to_le_bytes()[..], &[1, revision]].concat();
        table.resize(bytes.into(), 0xff);
        if is_mi300 {
            table[176..304].fill(0);
        }
        self.0.insert(format!("{device}/gpu_metrics"), table);
    }

    fn set_power_level(&mut self, index: usize, level: &str) {
        let path = format!(
            "drm/renderD{}/device/power_dpm_force_performance_level",
            128 + index
        );
        self.0.insert(path, format!("{level}\n").into());
    }

    fn folder(&self) -> Result<PathBuf> {
        cache::entry("machine", self, |folder| self.write(folder))
    }

    fn write(&self, root: &Path) -> Result<()> {
        for (path, text) in &self.0 {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            fs::write(path, text)?;
        }
        Ok(())
    }
}

/// A description in `fixtures/gpus`.
struct Model {
    /// Each line, after the file of the GPU's node that it belongs in.
    lines: Vec<(String, String)>,
}

impl Model {
    fn folder() -> PathBuf {
        rocprof_test_data::checkout().join("fixtures/gpus")
    }

    fn read(name: &str) -> Result<Self> {
        let mut lines = Vec::new();
        for name in ["common", name] {
            let path = Self::folder().join(format!("{name}.ini"));
            let text = fs::read_to_string(&path);
            let text =
                text.with_context(|| format!("no GPU is described in {}", path.display()))?;
            let mut section = "";
            for line in text.lines().map(str::trim) {
                match line
                    .strip_prefix('[')
                    .and_then(|rest| rest.strip_suffix(']'))
                {
                    Some(name) => section = name,
                    None if line.is_empty() || line.starts_with('#') => {}
                    None => lines.push((section.to_owned(), line.to_owned())),
                }
            }
        }
        Ok(Self { lines })
    }

    fn value(&self, name: &str) -> Option<&str> {
        let mut lines = self.lines.iter();
        lines.find_map(|(_, line)| line.strip_prefix(name)?.strip_prefix(' '))
    }

    fn runs_on(&self, rocm: Rocm) -> Result<bool> {
        Ok(self
            .value("oldest_rocm")
            .context("a GPU's description lacks oldest_rocm")?
            .parse::<Rocm>()?
            <= rocm)
    }
}

pub struct Machine {
    rocm: Rocm,
    gpus: usize,
    files: Files,
    folder: PathBuf,
    library: PathBuf,
    aqlprofile: PathBuf,
    scenarios: OsString,
}

impl Machine {
    /// A machine with one GPU for each name in `gpus`, such as `gfx90a`.
    pub fn new(rocm: Rocm, gpus: &[&str]) -> Result<Self> {
        ensure!(
            rocm.is_installed(),
            "ROCm {rocm} is not installed: run ./run setup"
        );
        ensure!(
            (1..=MAX_GPUS).contains(&gpus.len()),
            "a machine has 1 to {MAX_GPUS} GPUs"
        );
        let mut files = Files::default();
        files.add_host();
        for (index, name) in gpus.iter().enumerate() {
            let model = Model::read(name)?;
            ensure!(model.runs_on(rocm)?, "ROCm {rocm} does not know {name}");
            files.add_gpu(index, &model);
        }
        Ok(Self {
            rocm,
            gpus: gpus.len(),
            folder: files.folder()?,
            files,
            library: cargo::virtual_gpu()?,
            aqlprofile: Aqlprofile::Current.library()?,
            scenarios: rocprof_test_data::checkout()
                .join("fixtures/scenarios/default.ini")
                .into(),
        })
    }

    /// Sets `power_dpm_force_performance_level` of every GPU.
    pub fn set_power_level(&mut self, level: &str) -> Result<()> {
        (0..self.gpus).for_each(|index| self.files.set_power_level(index, level));
        self.folder = self.files.folder()?;
        Ok(())
    }

    /// Moves the driver's files to a folder of the caller's, so that it can change them during a run.
    pub fn write_to(&mut self, folder: &Path) -> Result<()> {
        folder.clone_into(&mut self.folder);
        self.files.write(folder)
    }

    pub fn set_aqlprofile(&mut self, build: Aqlprofile) -> Result<()> {
        self.aqlprofile = build.library()?;
        Ok(())
    }

    /// Adds a file of what kernels count. It overrides those before it.
    pub fn add_scenario(&mut self, path: &Path) -> Result<()> {
        let found = path
            .canonicalize()
            .with_context(|| path.display().to_string())?;
        self.scenarios.extend([":".as_ref(), found.as_os_str()]);
        Ok(())
    }

    /// The GPUs that `rocm` knows.
    pub fn models(rocm: Rocm) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(Model::folder())? {
            let file = entry?.file_name().to_string_lossy().into_owned();
            let name = file.trim_end_matches(".ini");
            if name.starts_with("gfx") && Model::read(name)?.runs_on(rocm)? {
                names.push(name.to_owned());
            }
        }
        names.sort();
        Ok(names)
    }

    /// The library to preload.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// The variables that put a program on this machine. `truth` is a folder for the ground truth.
    pub fn environment(&self, truth: Option<&Path>) -> Vec<(&'static str, OsString)> {
        let mut variables = vec![
            ("LD_PRELOAD", self.library.clone().into()),
            ("VIRTUAL_GPU_MACHINE", self.folder.clone().into()),
            ("VIRTUAL_GPU_ROCM", self.rocm.to_string().into()),
            ("VIRTUAL_GPU_SCENARIOS", self.scenarios.clone()),
            ("ROCPROF_AQLPROFILE_LIBRARY", self.aqlprofile.clone().into()),
        ];
        variables.extend(
            self.rocm
                .libraries()
                .map(|path| ("LD_LIBRARY_PATH", path.into())),
        );
        variables.extend(truth.map(|path| ("VIRTUAL_GPU_TRUTH", path.into())));
        variables
    }
}
