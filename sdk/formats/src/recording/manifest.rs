//! What the launcher knows of a run before it starts.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use rocprof_events::Result;
use rocprof_protocol::live::layout::VERSION;
use rocprof_protocol::request::{Counting, Selection};
use serde::{Deserialize, Serialize};

use crate::recording::at;

const LIMIT_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    format_version: u64,
    pub host: String,
    /// Where the processes' live files are, on that host.
    pub live_folder: PathBuf,
    pub(crate) nodes: Vec<Node>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counting: Option<Counting>,
    /// The [`RunId`](crate::RunId) as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// Which of several passes this is, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<u32>,
    /// The bits of what was traced.
    #[serde(default)]
    pub tracing: u64,
    /// In an attached command's recording, the boot time at which it began. Earlier records are another's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached_ns: Option<u64>,
    /// How far back a flight recorder's recording is to go.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest_ns: Option<u64>,
    /// Set in a recording that is kept beside its CSV files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exported: Option<Exported>,
    /// Whatever the command that made the recording needs to export it later.
    pub settings: serde_json::Value,
}

/// How a recording was exported. It is read the same way, so that it agrees with its files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exported {
    /// The dispatches that were kept, and how kernels were named.
    pub selection: Selection,
}

/// A node of the driver's topology.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Node {
    pub id: u32,
    pub is_gpu: bool,
    pub target: String,
    pub name: String,
    pub properties: BTreeMap<String, u64>,
}

impl Node {
    fn of(node: &rocprof_metrics::topology::Node) -> Self {
        let mut properties = node.properties.clone();
        properties.insert("gpu_id".to_owned(), node.gpu_id);
        Self {
            id: node.id,
            is_gpu: node.is_gpu(),
            target: node.gfx_target().unwrap_or_default(),
            name: node.name.clone(),
            properties,
        }
    }
}

impl Manifest {
    pub const FILE_NAME: &str = "run.json";

    pub fn new(
        live_folder: PathBuf,
        topology: &[rocprof_metrics::topology::Node],
        settings: serde_json::Value,
    ) -> Self {
        Self {
            format_version: VERSION,
            host: Self::this_host(),
            live_folder,
            nodes: topology.iter().map(Node::of).collect(),
            counting: None,
            run: None,
            pass: None,
            tracing: 0,
            attached_ns: None,
            latest_ns: None,
            exported: None,
            settings,
        }
    }

    pub fn this_host() -> String {
        let name = fs::read_to_string("/proc/sys/kernel/hostname");
        name.map_or_else(|_| "localhost".to_owned(), |name| name.trim().to_owned())
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(Self::FILE_NAME);
        let text = serde_json::to_vec(self).map_err(at(&path))?;
        fs::write(&path, text).map_err(at(&path))
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let (path, mut text) = (folder.join(Self::FILE_NAME), Vec::new());
        let read = File::open(&path).and_then(|file| file.take(LIMIT_BYTES).read_to_end(&mut text));
        read.map_err(at(&path))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&text);
        let fields: serde_json::Value = serde_json::from_str(&text).map_err(at(&path))?;
        match fields["format_version"].as_u64() {
            Some(1..=VERSION) => serde_json::from_value(fields).map_err(at(&path)),
            Some(version) => Err(at(&path)(format!(
                "this recording has format version {version}, and this release reads up to {VERSION}"
            ))),
            None => Err(at(&path)(
                "no format_version, so not the manifest of a recording",
            )),
        }
    }
}
