<panel id="6" title="Workgroup Manager">
  <table id="1" title="Workgroup manager utilizations" columns="range">
    <metric name="pipe_wave_occupancy" title="Schedule-Pipe Wave Occupancy" unit="waves" only="gfx950"
            expr="SPI_CSQ_P0_OCCUPANCY + SPI_CSQ_P1_OCCUPANCY + SPI_CSQ_P2_OCCUPANCY + SPI_CSQ_P3_OCCUPANCY">
      The wave occupancy counts of the four scheduler pipes, added up.
    </metric>
    <metric name="gpu_utilization" title="Accelerator Utilization" unit="%"
            expr="100 * $cycles / (GRBM_COUNT / $num_xcd)">
      Share of the counted cycles in which the GPU had any work.
    </metric>
    <metric name="pipe_utilization" title="Scheduler-Pipe Utilization" unit="%"
            expr="100 * $pipe_busy_cycles / ($cycles * $pipes_per_gpu * $se_per_gpu)">
      Share of the cycles in which the mean scheduler pipe was busy. One queue uses one pipe of four.
    </metric>
    <metric name="pipe_wave_utilization" title="Scheduler-Pipe Wave Utilization" unit="%" only="gfx950"
            expr="100 * SPI_CSC_WAVE_CNT_BUSY / ($cycles * $pipes_per_gpu * $se_per_gpu)">
      Share of the cycles in which the mean scheduler pipe had waves in flight.
    </metric>
    <metric name="spi_utilization" title="Workgroup Manager Utilization" unit="%"
            expr="100 * (GRBM_SPI_BUSY / $num_xcd) / $cycles">
      Share of the cycles in which the workgroup manager was busy.
    </metric>
    <metric name="se_utilization" title="Shader Engine Utilization" unit="%"
            expr="100 * SQ_BUSY_CYCLES / ($cycles * $se_per_gpu)">
      Share of the cycles in which the mean shader engine had a wave.
    </metric>
    <metric name="simd_utilization" title="SIMD Utilization" unit="%" expr="100 * SQ_BUSY_CU_CYCLES / $cu_cycles">
      Share of the cycles in which the mean SIMD had a wave. It is low for a grid that does not fill the GPU.
    </metric>
    <metric name="dispatched_workgroups" title="Dispatched Workgroups" unit="workgroups" expr="$launched_workgroups">
      Workgroups launched.
    </metric>
    <metric name="dispatched_waves" title="Dispatched Wavefronts" unit="waves" expr="$launched_waves">
      Waves launched, any restored after a context switch included.
    </metric>
    <metric name="vgpr_setup_cycles" title="VGPR Writes" unit="cycles/wave" expr="$vgpr_setup / $launched_waves">
      Cycles spent filling a new wave's vector registers.
    </metric>
    <metric name="sgpr_setup_cycles" title="SGPR Writes" unit="cycles/wave" expr="SPI_SWC_CSC_WR / $launched_waves">
      Cycles spent filling a new wave's scalar registers.
    </metric>
  </table>
  <table id="2" title="Workgroup Manager - Resource Allocation" columns="range">
    <metric name="unscheduled_by_manager" title="Not-scheduled Rate (Workgroup Manager)" unit="%"
            expr="100 * SPI_RA_REQ_NO_ALLOC_CSN / $scheduler_cycles">
      Share of the scheduler's cycles in which a workgroup was ready but the workgroup manager did not place it.
    </metric>
    <metric name="unscheduled_by_pipe" title="Not-scheduled Rate (Scheduler-Pipe)" unit="%"
            expr="100 * SPI_RA_REQ_NO_ALLOC / $scheduler_cycles">
      Share of the scheduler's cycles in which a workgroup was ready but its pipe did not get it placed.
    </metric>
    <metric name="pipe_fifo_full" title="Scheduler-Pipe FIFO Full Rate" unit="%" only="gfx950"
            expr="100 * (SPI_CS0_CRAWLER_STALL + SPI_CS1_CRAWLER_STALL + SPI_CS2_CRAWLER_STALL + SPI_CS3_CRAWLER_STALL) / $scheduler_cycles">
      Share of the scheduler's cycles in which a pipe's queue of launched waves was full.
    </metric>
    <metric name="pipe_resource_stall" title="Scheduler-Pipe Stall Rate" unit="%"
            expr="100 * SPI_RA_RES_STALL_CSN / $scheduler_cycles">
      Share of the scheduler's cycles in which no compute unit had room for the next workgroup.
    </metric>
    <metric name="scratch_stall" title="Scratch Stall Rate" unit="%"
            expr="100 * SPI_RA_TMP_STALL_CSN / $scheduler_cycles">
      Share of the scheduler's cycles in which a workgroup waited for scratch memory.
    </metric>
    <metric name="short_of_wave_slots" title="Insufficient SIMD Waveslots" unit="%"
            expr="100 * SPI_RA_WAVE_SIMD_FULL_CSN / $cu_cycles">
      How often a SIMD could not take a wave because its slots were all in use.
    </metric>
    <metric name="short_of_vgprs" title="Insufficient SIMD VGPRs" unit="%"
            expr="100 * SPI_RA_VGPR_SIMD_FULL_CSN / $cu_cycles">
      How often a SIMD could not take a wave for want of vector registers.
    </metric>
    <metric name="short_of_sgprs" title="Insufficient SIMD SGPRs" unit="%"
            expr="100 * SPI_RA_SGPR_SIMD_FULL_CSN / $cu_cycles">
      How often a SIMD could not take a wave for want of scalar registers.
    </metric>
    <metric name="short_of_lds" title="Insufficient CU LDS" unit="%" expr="400 * SPI_RA_LDS_CU_FULL_CSN / $cu_cycles">
      How often a compute unit could not take a workgroup for want of LDS.
    </metric>
    <metric name="short_of_barriers" title="Insufficient CU Barriers" unit="%"
            expr="400 * SPI_RA_BAR_CU_FULL_CSN / $cu_cycles">
      How often a compute unit could not take a workgroup for want of a barrier.
    </metric>
    <metric name="at_workgroup_limit" title="Reached CU Workgroup Limit" unit="%"
            expr="400 * SPI_RA_TGLIM_CU_FULL_CSN / $cu_cycles">
      How often a compute unit already held as many workgroups as it may.
    </metric>
    <metric name="at_wave_limit" title="Reached CU Wavefront Limit" unit="%"
            expr="400 * SPI_RA_WVLIM_STALL_CSN / $cu_cycles">
      How often a compute unit already held as many waves as it may.
    </metric>
  </table>
</panel>
