//! The properties by which AMD's files describe a CPU or GPU.

use rocprof_events::{Agent, AgentIndex, AgentKind, Process};
use serde_json::{Value, json};

use crate::Named;

/// The numeric columns of `agent_info.csv`. In lower case they are the keys of `Agent::properties`.
pub(crate) const PROPERTY_COLUMNS: &str = "Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base \
    Simd_Id_Base Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc \
    Cu_Count Array_Count Num_Shader_Banks Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu \
    Max_Slots_Scratch_Cu Gfx_Target_Version Vendor_Id Device_Id Location_Id Domain \
    Drm_Render_Minor Num_Sdma_Engines Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine \
    Num_Cp_Queues Max_Engine_Clk_Ccompute Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version \
    Capability Cu_Per_Engine Max_Waves_Per_Cu Family_Id Workgroup_Max_Size Grid_Max_Size \
    Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y Workgroup_Max_Dim_Z \
    Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z";

pub(crate) fn property(agent: &Agent, column: &str) -> u64 {
    let value = agent.properties.get(&column.to_ascii_lowercase());
    value.copied().unwrap_or(0)
}

/// The fields of the driver's `capability` word, from its lowest bit, with their widths.
const CAPABILITY_BITS: [(&str, u32); 23] = [
    ("HotPluggable", 1),
    ("HSAMMUPresent", 1),
    ("SharedWithGraphics", 1),
    ("QueueSizePowerOfTwo", 1),
    ("QueueSize32bit", 1),
    ("QueueIdleEvent", 1),
    ("VALimit", 1),
    ("WatchPointsSupported", 1),
    ("WatchPointsTotalBits", 4),
    ("DoorbellType", 2),
    ("AQLQueueDoubleMap", 1),
    ("DebugTrapSupported", 1),
    ("WaveLaunchTrapOverrideSupported", 1),
    ("WaveLaunchModeSupported", 1),
    ("PreciseMemoryOperationsSupported", 1),
    ("DEPRECATED_SRAM_EDCSupport", 1),
    ("Mem_EDCSupport", 1),
    ("RASEventNotify", 1),
    ("ASICRevision", 4),
    ("SRAM_EDCSupport", 1),
    ("SVMAPISupported", 1),
    ("CoherentHostAccess", 1),
    ("DebugSupportedFirmware", 1),
];

/// The properties that JSON spells out by bit field.
const PACKED: [(&str, &[(&str, u32)]); 3] = [
    ("sdma_fw_version", &[("uCodeSDMA", 10), ("uCodeRes", 22)]),
    (
        "fw_version",
        &[("uCode", 10), ("Major", 6), ("Minor", 8), ("Stepping", 8)],
    ),
    ("capability", &CAPABILITY_BITS),
];

/// Those that it groups as `{x, y, z}`.
const DIMENSIONS: [&str; 2] = ["workgroup_max_dim", "grid_max_dim"];

/// What records call an agent in JSON. 0 means none.
pub(crate) fn handle(index: AgentIndex) -> u64 {
    u64::from(index.0) + 1
}

/// The agent as JSON and rocpd files describe it.
pub(crate) fn to_json(process: &Process, index: AgentIndex) -> Value {
    let agent = &process[index];
    let mut json = json!({
        "size": 312,
        "id": {"handle": handle(index)},
        "type": agent.kind.position() + 1,
        "name": agent.name,
        "vendor_name": agent.vendor_name,
        "product_name": agent.product_name,
        "model_name": agent.model_name,
        "node_id": agent.node_id,
        "logical_node_id": agent.logical_node_id,
        "logical_node_type_id": agent.kind_index,
        "gpu_index": if agent.kind == AgentKind::Gpu { i64::from(agent.kind_index) } else { -1 },
        "mem_banks": [],
        "caches": [],
        "io_links": [],
    });
    let columns = PROPERTY_COLUMNS.split_whitespace().map(str::to_lowercase);
    for key in columns.chain(agent.properties.keys().cloned()) {
        let value = property(agent, &key);
        match key.rsplit_once('_') {
            Some((group, axis)) if DIMENSIONS.contains(&group) => json[group][axis] = value.into(),
            _ if json.get(&key).is_some() || DIMENSIONS.contains(&&*key) => {}
            _ => json[&key] = unpacked(&key, value),
        }
    }
    json
}

pub(crate) fn all_to_json(process: &Process) -> Value {
    let indices = (0..).map(AgentIndex).take(process.agents.len());
    indices.map(|index| to_json(process, index)).collect()
}

fn unpacked(key: &str, mut value: u64) -> Value {
    let Some((_, fields)) = PACKED.iter().find(|(name, _)| *name == key) else {
        return value.into();
    };
    let mut json = json!({});
    for &(name, bits) in *fields {
        json[name] = (value & ((1 << bits) - 1)).into();
        value >>= bits;
    }
    // Newer drivers set bits that AMD's files have no name for.
    if value > 0 {
        json["Reserved"] = value.into();
    }
    json
}

/// The reverse of [`to_json`], which also reads AMD's.
pub(crate) fn from_json(json: &Value) -> Agent {
    let text = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
    let id = |key: &str| json[key].as_u64().and_then(|id| u32::try_from(id).ok());
    let node_id = id("node_id").unwrap_or(0);
    let mut agent = Agent {
        kind: if json["type"] == 1 {
            AgentKind::Cpu
        } else {
            AgentKind::Gpu
        },
        node_id,
        logical_node_id: id("logical_node_id").unwrap_or(node_id),
        kind_index: id("logical_node_type_id").or(id("gpu_index")).unwrap_or(0),
        name: text("name"),
        vendor_name: text("vendor_name"),
        product_name: text("product_name"),
        model_name: text("model_name"),
        ..Agent::default()
    };
    let not_properties = [
        "size",
        "type",
        "node_id",
        "logical_node_id",
        "logical_node_type_id",
        "gpu_index",
    ];
    let members = json.as_object().into_iter().flatten();
    for (key, value) in members.filter(|(key, _)| !not_properties.contains(&key.as_str())) {
        if DIMENSIONS.contains(&key.as_str()) {
            let axes =
                ["x", "y", "z"].map(|axis| Some((format!("{key}_{axis}"), value[axis].as_u64()?)));
            agent.properties.extend(axes.into_iter().flatten());
        } else if let Some(number) = value.as_u64().or_else(|| packed(key, value)) {
            agent.properties.insert(key.clone(), number);
        }
    }
    agent
}

fn packed(key: &str, json: &Value) -> Option<u64> {
    let (_, fields) = PACKED.iter().find(|(name, _)| *name == key)?;
    let field = |name: &str| json[name].as_u64().unwrap_or(0);
    let from_top = fields.iter().rev();
    Some(from_top.fold(field("Reserved"), |word, &(name, bits)| {
        word << bits | field(name)
    }))
}
