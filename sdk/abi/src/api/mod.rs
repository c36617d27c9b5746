//! The functions that are traced, for build scripts to generate code from.
//!
//! `tables/README.md` describes the tables.

mod operation;
mod prototype;

pub use operation::Operation;
pub use prototype::{Class, Parameter, Prototype};

use prototype::Types;

/// The functions of one of ROCm's tables.
pub struct Family {
    /// Its name in `rocprof_protocol::live::definition::domain`.
    pub domain: &'static str,
    /// The table of the HSA runtime that its slots are in. Other functions are exported.
    pub hsa_table: Option<&'static str>,
    /// What the C API calls it.
    pub kind: &'static str,
    /// The families of one library share the C API's union of arguments.
    pub library: &'static str,
    /// How many operations it has in rocprofiler-sdk 1.0. Tools size their arrays by that.
    operation_count: usize,
    file: &'static str,
    text: &'static str,
}

macro_rules! families {
    ($($file:literal $domain:ident $table:expr, $library:ident $kind:ident $count:literal;)*) => {
        [$(Family {
            domain: stringify!($domain),
            hsa_table: $table,
            kind: stringify!($kind),
            library: stringify!($library),
            operation_count: $count,
            file: $file,
            text: include_str!(concat!("../../tables/", $file, ".txt")),
        }),*]
    };
}

pub const FAMILIES: [Family; 10] = families! {
    "hip-runtime" HIP_RUNTIME None, hip HIP_RUNTIME 477;
    "hip-compiler" HIP_COMPILER None, hip HIP_COMPILER 9;
    "rccl" RCCL None, rccl RCCL 37;
    "marker" MARKER None, marker MARKER_CORE 6;
    "marker-control" MARKER_CONTROL None, marker MARKER_CONTROL 2;
    "marker-name" MARKER_NAME None, marker MARKER_NAME 4;
    "hsa-core" HSA_CORE Some("Core"), hsa HSA_CORE 125;
    "hsa-amd" HSA_AMD Some("Amd"), hsa HSA_AMD_EXT 74;
    "hsa-image" HSA_IMAGE Some("Image"), hsa HSA_IMAGE_EXT 13;
    "hsa-finalizer" HSA_FINALIZER Some("Finalizer"), hsa HSA_FINALIZE_EXT 6;
};

/// Those that tools are not offered.
pub const ONLY_RECORDED: [Family; 4] = families! {
    "opencl" OPENCL None, opencl OPENCL 0;
    "rocdecode" ROCDECODE None, rocdecode ROCDECODE 0;
    "rocjpeg" ROCJPEG None, rocjpeg ROCJPEG 0;
    "ompt" OPENMP None, ompt OMPT 0;
};

impl Family {
    /// Those that are traced.
    pub fn prototypes(&self) -> Result<Vec<Prototype>, String> {
        self.parse(self.text)
    }

    fn parse(&self, text: &str) -> Result<Vec<Prototype>, String> {
        let types = Types::parse(include_str!("../../tables/types.txt"))?;
        let parse = |(line, number)| {
            let parsed = Prototype::parse(line, &types);
            parsed.map_err(|cause| format!("{}.txt:{number}: {cause}", self.file))
        };
        text.lines().zip(1..).map(parse).collect()
    }
}
