//! The machine being imitated: a folder, named by `VIRTUAL_GPU_MACHINE`, that holds the files
//! which the real driver would publish under `/sys` and `/proc`.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use crate::registers::Chip;

use crate::clock::GpuClock;
use crate::counters::Layout;
use crate::counters::power::{self, ClockRequests};
use crate::fault;

/// Paths that are served from the machine's folder, and where they lie in it.
const REDIRECTED: [(&str, &str); 5] = [
    ("/sys/devices/virtual/kfd/kfd/topology", "topology"),
    ("/sys/class/kfd/kfd/topology", "topology"),
    ("/sys/class/drm", "drm"),
    ("/sys/module/amdgpu", "module"),
    ("/proc/modules", "modules"),
];

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os("VIRTUAL_GPU_MACHINE") {
    Some(folder) => folder.into(),
    None => fault(format_args!("VIRTUAL_GPU_MACHINE is not set")),
});

pub static GPUS: LazyLock<Vec<Gpu>> = LazyLock::new(|| {
    let folders = (1..).map(|node| FOLDER.join(format!("topology/nodes/{node}")));
    let folders = folders.take_while(|folder| folder.exists());
    let read = |(index, folder): (usize, PathBuf)| Gpu::read(index, &folder);
    folders.enumerate().map(read).collect()
});

pub struct Gpu {
    /// Counts GPUs from 0. The node of the topology is one more, since node 0 is the CPU.
    pub index: usize,
    pub gpu_id: u32,
    pub render_minor: u32,
    pub family_id: u32,
    pub product_name: CString,
    pub memory_bytes: u64,
    /// Whether the host can reach all of that memory.
    pub has_large_bar: bool,
    pub clock: GpuClock,
    /// How many work-items of a kernel it gets through in a microsecond.
    pub items_per_us: u64,
    pub target: String,
    pub device_id: u32,
    pub wave_size: u64,
    pub engine_mhz: u64,
    pub memory_mhz: u64,
    pub memory_bus_bits: u32,
    pub layout: Layout,
    pub clock_requests: ClockRequests,
    /// `none` for a driver without it, `busy`, `debugged`, or empty.
    pub pc_sampling: String,
}

impl Gpu {
    fn power_level_file(&self) -> String {
        format!(
            "drm/renderD{}/device/power_dpm_force_performance_level",
            self.render_minor
        )
    }

    /// As it was set from outside this process. A test may change it during a run.
    pub fn power_level(&self) -> String {
        read_text(&FOLDER.join(self.power_level_file()))
    }

    fn read(index: usize, folder: &Path) -> Self {
        let files = ["properties", "mem_banks/0/properties", "virtual"];
        let text = files.map(|name| read_text(&folder.join(name))).concat();
        let values: HashMap<_, _> = text.lines().filter_map(|l| l.split_once(' ')).collect();
        let number = |name: &str| -> u64 {
            let value = values.get(name).and_then(|value| value.parse().ok());
            value.unwrap_or_else(|| fault(format_args!("{} lacks {name}", folder.display())))
        };
        let target = values.get("target").copied().unwrap_or_default();
        let chip = Chip::of(target)
            .unwrap_or_else(|| fault(format_args!("the counters of `{target}` are not known")));
        let cu_masks = values.get("cu_masks").copied().unwrap_or_default();
        let cu_masks = cu_masks.split_whitespace().map(|bits| {
            u32::from_str_radix(bits, 2)
                .unwrap_or_else(|_| fault(format_args!("`{bits}` is no mask of compute units")))
        });
        let minor = number("drm_render_minor");
        Self {
            index,
            gpu_id: number("gpu_id") as u32,
            render_minor: minor as u32,
            family_id: number("family_id") as u32,
            product_name: CString::new(*values.get("product_name").unwrap_or(&"Virtual GPU"))
                .unwrap_or_default(),
            memory_bytes: number("size_in_bytes"),
            has_large_bar: number("heap_type") == 1,
            clock: GpuClock {
                nominal_khz: number("clock_khz"),
                origin_ticks: number("clock_origin_ticks"),
                rate_ppm: number("clock_rate_ppm"),
            },
            items_per_us: number("items_per_us"),
            target: target.to_owned(),
            device_id: number("device_id") as u32,
            wave_size: number("wave_front_size"),
            engine_mhz: number("max_engine_clk_fcompute"),
            memory_mhz: number("mem_clk_max"),
            memory_bus_bits: number("width") as u32,
            layout: Layout::new(chip, cu_masks.collect(), |name| number(name) as u32),
            clock_requests: ClockRequests::named(values.get("clock_requests").copied()),
            pc_sampling: (*values.get("pc_sampling").unwrap_or(&"")).to_owned(),
        }
    }
}

pub fn read_text(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|e| fault(format_args!("{}: {e}", path.display())))
}

/// The file that stands in for `path`, if it is one of the driver's.
pub fn redirect(path: &CStr) -> Option<CString> {
    let bytes = path.to_bytes();
    let is_held = |gpu: &Gpu| {
        power::is_held_stable(gpu) && bytes.ends_with(gpu.power_level_file().as_bytes())
    };
    if bytes.starts_with(b"/sys/") && bytes.ends_with(b"_level") && GPUS.iter().any(is_held) {
        return CString::new(FOLDER.join("held_power_level").as_os_str().as_bytes()).ok();
    }
    REDIRECTED.iter().find_map(|(real, ours)| {
        let rest = path.to_bytes().strip_prefix(real.as_bytes())?;
        if !matches!(rest.first(), None | Some(b'/')) {
            return None;
        }
        CString::new([FOLDER.join(ours).as_os_str().as_bytes(), rest].concat()).ok()
    })
}

/// The device files of the driver.
#[derive(Clone, Copy)]
pub enum Device {
    Kfd,
    Render(&'static Gpu),
}

impl Device {
    pub fn at(path: &CStr) -> Option<Self> {
        if path == c"/dev/kfd" {
            return Some(Self::Kfd);
        }
        let minor = path.to_str().ok()?.strip_prefix("/dev/dri/renderD")?;
        Self::render(minor.parse().ok()?)
    }

    pub fn render(minor: u32) -> Option<Self> {
        let gpu = GPUS.iter().find(|gpu| gpu.render_minor == minor);
        gpu.map(Self::Render)
    }
}
