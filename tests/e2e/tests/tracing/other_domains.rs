//! The driver's events, OpenMP's target regions, OpenCL, rocDecode and rocJPEG.

use rocprof_e2e::domains::{Lab, assert_says, members, on_one, on_release};
use rocprof_test_harness::Rocm;

/// Each launch of 1 ms has a fault that a migration serves, and an eviction.
const PAGING: &str = "[busy]\n\
    driver 7 1000 @7f001(GPU) W\ndriver 5 2000 @7f000(200) 0->GPU 0:0 1\n\
    driver 6 300000 @7f000(200) 0->GPU 1 0\ndriver 8 301000 @7f001(GPU) M\n\
    driver 9 400000 GPU 1\ndriver 10 500000 GPU\ndriver 11 600000 @7f000(10) GPU 2\n";

fn driver_events(lab: &Lab, path: &str) -> Vec<String> {
    members(&lab.report(path)["traces"][0]["driver"], "name count")
}

#[test]
fn the_drivers_events_reach_every_format_and_a_finding_when_they_cost_time() {
    on_release(Rocm::V7_2, |plain| {
        let lab = Lab::new(plain.rocm).with_scenario(PAGING);
        let line =
            "--kernel-trace --kfd-trace -f csv json rocpd -d out -o job -- @steps timed=20,1000000";
        lab.profile(line);
        for path in ["out", "out/job_results.json", "out/job_results.db"] {
            assert_eq!(
                driver_events(&lab, path),
                [
                    "page fault write fault migrated 20",
                    "page migrate pagefault gpu 20",
                    "queue evict userptr 20",
                    "event unmap from gpu unmap from cpu 20"
                ],
                "{path}"
            );
        }
        plain.profile(line);
        for (lab, is_costly) in [(&lab, true), (plain, false)] {
            let rules = members(&lab.report("out --start=-15ms")["findings"], "rule");
            for rule in ["page-migration", "queue-eviction"] {
                assert_eq!(rules.contains(&rule.to_owned()), is_costly, "{rules:?}");
            }
        }
        lab.profile("--kernel-trace --kfd-queue-trace -d part -- @steps timed=3,1000000");
        assert_eq!(driver_events(&lab, "part"), ["queue evict userptr 3"]);
    });
}

#[test]
fn events_that_the_driver_dropped_are_counted() {
    on_release(Rocm::V7_2, |lab| {
        let lab = Lab::new(lab.rocm).with_scenario("[busy]\ndriver 14 0 31\n");
        assert_says(
            &lab.profile("--kfd-trace -- @steps launch=1 sync"),
            "31 events of the driver are missing",
        );
    });
}

#[test]
fn each_target_region_of_openmp_holds_its_transfers_and_its_kernel() {
    on_release(Rocm::V7_2, |lab| {
        let mut command = lab.rocprofv3("--ompt-trace --kernel-trace -f rocpd -o job -- @openmp");
        // Debian keeps `libomp.so` where LLVM's library for offloading does not look.
        assert_says(
            &lab.run(command.env("OMP_TARGET_OFFLOAD", "mandatory")),
            "put the folder of libomp.so in",
        );
        let folders = format!(
            "{}:/usr/lib/llvm-19/lib",
            lab.rocm.libraries().unwrap().display()
        );
        assert!(
            !lab.run(command.env("LD_LIBRARY_PATH", folders))
                .succeeded()
                .stderr
                .contains("warning")
        );
        let db = lab.database("job_results.db");
        assert_eq!(
            db.names("parent = 'omp_target_emi' and text = 'omp_target_submit_emi'")
                .len(),
            5
        );
        let launched = "select count(*) from kernels join regions call using (stack_id) where call.name = 'omp_target_submit_emi'";
        assert_eq!(db.number(launched), 5);
        assert!(
            db.arguments("omp_target_data_op_emi")
                .iter()
                .any(|it| it.ends_with("bytes=16384"))
        );
    });
}

#[test]
fn each_kernel_of_opencl_is_tied_to_its_call() {
    on_release(Rocm::V7_2, |lab| {
        let mut command = lab.rocprofv3("--opencl-trace --kernel-trace -f rocpd -o job -- @opencl");
        command.env(
            "OCL_ICD_VENDORS",
            lab.rocm.folder().unwrap().join("etc/OpenCL/vendors"),
        );
        lab.run(&mut command).succeeded();
        let launches = lab.database("job_results.db").rows(
            "select call.name, grid_x from regions call join kernels using (stack_id) where kernels.name like 'twice%' order by call.start",
        );
        assert_eq!(
            launches,
            [256, 512, 1024, 2048, 4096].map(|items| format!("clEnqueueNDRangeKernel {items}"))
        );
    });
}

#[test]
fn calls_of_rocdecode_and_rocjpeg_have_their_arguments_and_files() {
    on_one(|lab| {
        let (_, db) = lab.trace("--rocdecode-trace -- @media");
        assert_eq!(
            db.names("true"),
            ["rocDecCreateBitstreamReader", "rocDecGetDecodeStatus"]
        );
        assert_eq!(
            db.arguments("rocDecCreateBitstreamReader"),
            ["bs_reader_handle=0x9 input_file_path=clip.h265"]
        );
        lab.profile("-r -o all -- @media");
        assert!(
            lab.read("all_rocdecode_api_trace.csv")
                .contains("\"ROCDECODE_API_EXT\",\"rocDecGetDecodeStatus\"")
        );
        assert!(
            lab.read("all_rocjpeg_api_trace.csv")
                .contains("\"ROCJPEG_API\",\"rocJpegDecodeBatched\"")
        );
    });
}
