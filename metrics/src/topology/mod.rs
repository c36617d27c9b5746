//! The CPUs and GPUs that the amdgpu driver lists in sysfs (the KFD topology).
//!
//! Reading it needs no ROCm and no access to `/dev/kfd`.

mod derived;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rocprof_protocol::pc_sampling::{self, Offer, Unavailable};

pub use derived::with_derived;

/// Where the driver publishes the topology.
pub const SYSTEM_ROOT: &str = "/sys/class/kfd/kfd/topology";

/// A sysfs file holds one page; a saved copy gets ample room for other line ends.
const FILE_LIMIT_BYTES: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{}:{line}: expected a name and a whole number, found {found:?}", path.display())]
    Property {
        path: PathBuf,
        line: usize,
        found: String,
    },
}

/// One CPU socket, GPU or GPU partition.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Node {
    pub id: u32,
    /// The driver's handle for the GPU. 0 for a CPU, and in a copy that lacks the file.
    pub gpu_id: u64,
    /// The driver's name for the chip, such as `sienna_cichlid` or `ip discovery`.
    pub name: String,
    pub properties: BTreeMap<String, u64>,
}

impl Node {
    pub fn property(&self, name: &str) -> Option<u64> {
        self.properties.get(name).copied()
    }

    pub fn is_gpu(&self) -> bool {
        self.property("simd_count").is_some_and(|count| count > 0)
    }

    /// The ways in which this machine's driver can sample the GPU's waves.
    pub fn sampling_offers(&self) -> Result<Vec<Offer>, Unavailable> {
        const PRIVATE_HEAP: u64 = 2;
        let target = self.gfx_target().unwrap_or_default();
        let offers = pc_sampling::offers(self.gpu_id as u32, &target)?;
        let bank = read_properties(
            &Path::new(SYSTEM_ROOT).join(format!("nodes/{}/mem_banks/0/properties", self.id)),
        );
        // The runtime reads its block of samples in place. An Instinct needs a large BAR to work at all.
        let is_out_of_reach = !target.starts_with("gfx9")
            && bank.is_ok_and(|bank| bank.get("heap_type") == Some(&PRIVATE_HEAP));
        if is_out_of_reach {
            Err(Unavailable::SmallBar)
        } else {
            Ok(offers)
        }
    }

    /// The compiler's name for this GPU, such as `gfx90a`.
    pub fn gfx_target(&self) -> Option<String> {
        let version = self.property("gfx_target_version").filter(|&v| v > 0)?;
        let (major, minor, step) = (version / 10_000, version / 100 % 100, version % 100);
        Some(format!("gfx{major}{minor:x}{step:x}"))
    }
}

/// The nodes below `root`, by id. Nodes that a cgroup hides from this process are left out.
pub fn read(root: &Path) -> Result<Vec<Node>, Error> {
    let folder = root.join("nodes");
    let failed = |cause| Error::Io {
        path: folder.clone(),
        cause,
    };
    let mut nodes = Vec::new();
    for entry in fs::read_dir(&folder).map_err(failed)? {
        let name = entry.map_err(failed)?.file_name();
        let Some(id) = name.to_str().and_then(|name| name.parse().ok()) else {
            continue;
        };
        match read_node(&folder.join(name), id) {
            Ok(node) => nodes.push(node),
            Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::PermissionDenied => {}
            Err(error) => return Err(error),
        }
    }
    nodes.sort_by_key(|node| node.id);
    Ok(nodes)
}

/// Reads a file of `name value` lines, the form of every `properties` file in the topology.
pub fn read_properties(path: &Path) -> Result<BTreeMap<String, u64>, Error> {
    let text = read_text(path)?;
    let lines = text.lines().zip(1..);
    lines
        .filter(|(text, _)| !text.trim().is_empty())
        .map(|(text, line)| {
            parse_property(text).ok_or_else(|| Error::Property {
                path: path.to_owned(),
                line,
                found: text.chars().take(80).collect(),
            })
        })
        .collect()
}

fn parse_property(line: &str) -> Option<(String, u64)> {
    let (name, value) = line.trim().split_once(char::is_whitespace)?;
    Some((name.to_ascii_lowercase(), value.trim().parse().ok()?))
}

fn read_node(folder: &Path, id: u32) -> Result<Node, Error> {
    let optional = |name: &str| read_text(&folder.join(name)).unwrap_or_default();
    Ok(Node {
        id,
        properties: read_properties(&folder.join("properties"))?,
        gpu_id: optional("gpu_id").trim().parse().unwrap_or(0),
        name: optional("name").trim().to_owned(),
    })
}

fn read_text(path: &Path) -> Result<String, Error> {
    let read = || -> io::Result<String> {
        let mut text = String::new();
        let mut file = fs::File::open(path)?.take(FILE_LIMIT_BYTES + 1);
        if file.read_to_string(&mut text)? as u64 > FILE_LIMIT_BYTES {
            return Err(io::Error::other("over 64 KiB, so not a topology file"));
        }
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    };
    read().map_err(|cause| Error::Io {
        path: path.to_owned(),
        cause,
    })
}
