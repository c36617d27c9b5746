//! Made-up workloads whose figures are easy to work out by hand.

use std::collections::BTreeMap;
use std::fs;

use rocprof_metrics::Catalog;
use rocprof_metrics::panels::{Input, Panels};
use tempfile::TempDir;

/// 100 compute units at 1000 MHz, 32 L2 channels, and 1024 GB/s of memory bandwidth.
pub fn sysinfo(target: &str) -> String {
    format!(
        "gpu_arch,cu_per_gpu,se_per_gpu,num_xcd,max_sclk,max_mclk,num_hbm_channels,total_l2_chan\n{target},100,10,1,1000,1000,32,32\n"
    )
}

#[derive(Clone)]
pub struct Dispatch {
    pub kernel: String,
    pub cells: BTreeMap<String, f64>,
}

impl Dispatch {
    /// A large launch that takes 100 us, in which nothing but the clock and the waves is counted.
    /// Each compute unit has 100,000 cycles, so all of them have 1e7.
    pub fn new(kernel: &str) -> Self {
        let cells = BTreeMap::new();
        Self {
            kernel: kernel.to_owned(),
            cells,
        }
        .with(&[
            ("GPU_ID", 0.0),
            ("Grid_Size", 6_400_000.0),
            ("Workgroup_Size", 256.0),
            ("LDS_Per_Workgroup", 0.0),
            ("Scratch_Per_Workitem", 0.0),
            ("Arch_VGPR", 32.0),
            ("Accum_VGPR", 0.0),
            ("SGPR", 32.0),
            ("Start_Timestamp", 0.0),
            ("End_Timestamp", 1e5),
            ("GRBM_GUI_ACTIVE", 1e5),
            ("GRBM_COUNT", 1e5),
            ("SQ_WAVES", 1e5),
        ])
    }

    pub fn with(mut self, cells: &[(&str, f64)]) -> Self {
        self.cells
            .extend(cells.iter().map(|&(name, value)| (name.to_owned(), value)));
        self
    }

    /// With 0 for every other counter that the target's panels use.
    pub fn completed(mut self, target: &str) -> Self {
        let panels = Panels::for_lineage(Catalog::builtin(target).unwrap().lineage()).unwrap();
        for input in panels.counters(&[]) {
            if let Input::Total(name) = input {
                self.cells.entry(name.to_owned()).or_insert(0.0);
            }
        }
        self
    }
}

/// A row for each dispatch, with the columns of the first.
pub fn wide_csv(dispatches: &[Dispatch]) -> String {
    let names: Vec<&str> = dispatches[0].cells.keys().map(String::as_str).collect();
    let mut text = format!("Dispatch_ID,Kernel_Name,{}\n", names.join(","));
    for (id, dispatch) in dispatches.iter().enumerate() {
        let cells: Vec<String> = names
            .iter()
            .map(|name| dispatch.cells[*name].to_string())
            .collect();
        text += &format!(
            "{id},\"{}\",{}\n",
            dispatch.kernel.replace('"', "\"\""),
            cells.join(",")
        );
    }
    text
}

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

pub fn workload(target: &str, dispatches: &[Dispatch]) -> TempDir {
    folder(&[
        ("sysinfo.csv", &sysinfo(target)),
        ("pmc_perf.csv", &wide_csv(dispatches)),
    ])
}

/// `gemm` runs twice and takes 400 us, with 90 of 100 and 90 of 900 L2 requests hitting.
/// `copy` runs once, on GPU 1, for 100 us, and reads 640 GB/s.
pub fn two_kernels() -> Vec<Dispatch> {
    let busy = [
        ("SQ_INSTS_VALU", 2e6),
        ("SQ_INSTS_VALU_FMA_F32", 1e6),
        ("TCP_TOTAL_CACHE_ACCESSES_sum", 1e6),
        ("TCP_TCC_READ_REQ_sum", 1e5),
    ];
    let gemm = Dispatch::new("void blas::gemm<float, 4>(float*, int)")
        .with(&busy)
        .with(&[("TCC_EA_RDREQ_sum", 1e4)]);
    let dispatches = [
        gemm.clone()
            .with(&[("TCC_HIT_sum", 90.0), ("TCC_MISS_sum", 10.0)]),
        Dispatch::new("copy(char*)").with(&[
            ("GPU_ID", 1.0),
            ("TCC_EA_RDREQ_sum", 1e6),
            ("SQ_INSTS_VALU", 1e5),
        ]),
        gemm.with(&[
            ("TCC_HIT_sum", 90.0),
            ("TCC_MISS_sum", 810.0),
            ("End_Timestamp", 3e5),
        ]),
    ];
    dispatches
        .map(|dispatch| dispatch.completed("gfx90a"))
        .into()
}

pub type Counts<'a> = &'a [(&'a str, f64)];

/// What `rocprofv3 --pmc` writes for dispatches of 1 us, each an agent, a kernel and its counters.
pub fn counter_collection(pid: u32, dispatches: &[(u32, &str, Counts<'_>)]) -> String {
    let mut text = String::from(
        "\"Dispatch_Id\",\"Agent_Id\",\"Process_Id\",\"Grid_Size\",\"Kernel_Name\",\"Workgroup_Size\",\"LDS_Block_Size\",\
         \"Scratch_Size\",\"VGPR_Count\",\"SGPR_Count\",\"Counter_Name\",\"Counter_Value\",\"Start_Timestamp\",\"End_Timestamp\"\n",
    );
    for (id, (agent, kernel, counters)) in (1..).zip(dispatches) {
        for (name, value) in *counters {
            text += &format!(
                "{id},\"Agent {agent}\",{pid},32000,\"{kernel}\",256,0,0,16,16,\"{name}\",{value:.6},13386742234691895,13386742234692895\n"
            );
        }
    }
    text
}

/// A CPU, then a gfx1030 of 80 compute units at 2000 MHz, then a gfx1036.
pub const AGENT_INFO: &str = "\
\"Node_Id\",\"Logical_Node_Id\",\"Agent_Type\",\"Cu_Count\",\"Max_Engine_Clk_Fcompute\",\"Name\",\"Product_Name\"
0,0,\"CPU\",24,0,\"Ryzen\",\"Ryzen\"
1,1,\"GPU\",80,2000,\"gfx1030\",\"AMD Radeon RX 6900 XT\"
2,2,\"GPU\",2,2200,\"gfx1036\",\"AMD Radeon Graphics\"
";
