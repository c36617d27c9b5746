<panel id="3" title="Memory Chart">
  <table id="1" title="Memory Chart" columns="whole">
    <metric name="waves_per_active_cu" title="Wavefront Occupancy" unit="waves" expr="$resident_waves / $active_cus">
      Resident waves for each compute unit guessed to be in use.
    </metric>
    <metric name="wave_life" title="Wave Life" unit="cycles"
            expr="4 * (SQ_WAVE_CYCLES / SQ_WAVES) if SQ_WAVES != 0 else 0">
      Mean time from a wave's launch to its end.
    </metric>
    <same as="salu_instructions" title="SALU"/>
    <same as="smem_instructions" title="SMEM"/>
    <count name="all_valu_instructions" title="VALU" unit="instr" expr="SQ_INSTS_VALU">
      Vector ALU instructions issued, those of the matrix cores included.
    </count>
    <count name="mfma_instructions" title="MFMA" unit="instr" uncounted="gfx908" expr="SQ_INSTS_MFMA">
      Matrix instructions issued.
    </count>
    <count name="all_vmem_instructions" title="VMEM" unit="instr" expr="SQ_INSTS_VMEM">
      Vector memory instructions issued, flat ones that reach only the LDS included.
    </count>
    <same as="lds_instructions" title="LDS"/>
    <count name="gws_instructions" title="GWS" unit="instr" expr="SQ_INSTS_GDS">
      Global wave sync and global data share instructions issued.
    </count>
    <same as="branch_instructions" title="BR"/>
    <same as="active_cus" title="Active CUs"/>
    <metric name="compute_units" title="Num CUs" unit="CUs" expr="$cu_per_gpu">
      Compute units of the GPU.
    </metric>
    <same as="vgprs" title="VGPR"/>
    <same as="sgprs" title="SGPR"/>
    <same as="lds_allocation" title="LDS Allocation"/>
    <same as="scratch_allocation" title="Scratch Allocation"/>
    <same as="dispatched_waves" title="Wavefronts"/>
    <same as="dispatched_workgroups" title="Workgroups"/>
    <same as="lds_instructions" title="LDS Req"/>
    <same as="lds_utilization" title="LDS Util"/>
    <same as="lds_latency" title="LDS Latency"/>
    <same as="l1_reads" title="VL1 Rd"/>
    <same as="l1_writes" title="VL1 Wr"/>
    <same as="l1_atomics" title="VL1 Atomic"/>
    <same as="l1_hit_rate" title="VL1 Hit"/>
    <metric name="l1_latency" title="VL1 Lat" unit="cycles" expr="TCP_TCP_LATENCY_sum / TCP_TA_TCP_STATE_READ_sum">
      Mean time that a vector memory instruction spent in the L1 pipeline.
    </metric>
    <same as="l1_coalescing" title="VL1 Coalesce"/>
    <same as="l1_stall_l2_request" title="VL1 Stall"/>
    <same as="l1_to_l2_reads" title="VL1_L2 Rd"/>
    <same as="l1_to_l2_writes" title="VL1_L2 Wr"/>
    <same as="l1_to_l2_atomics" title="VL1_L2 Atomic"/>
    <same as="scalar_requests" title="sL1D Rd"/>
    <metric name="scalar_hits_per_request" title="sL1D Hit" unit="%" expr="100 * SQC_DCACHE_HITS / SQC_DCACHE_REQ">
      Hits of the scalar cache as a share of all its requests.
    </metric>
    <metric name="scalar_latency" title="sL1D Lat" unit="cycles"
            expr="accumulate(SQC_DCACHE_INFLIGHT_LEVEL, HIGH_RES) / SQC_DCACHE_REQ">
      Mean time that a request spent in the scalar cache.
    </metric>
    <same as="scalar_to_l2_reads" title="sL1D_L2 Rd"/>
    <same as="scalar_to_l2_writes" title="sL1D_L2 Wr"/>
    <same as="scalar_to_l2_atomics" title="sL1D_L2 Atomic"/>
    <same as="icache_requests" title="IL1 Fetch"/>
    <metric name="icache_hits_per_request" title="IL1 Hit" unit="%" expr="100 * SQC_ICACHE_HITS / SQC_ICACHE_REQ">
      Hits of the instruction cache as a share of all its requests.
    </metric>
    <metric name="icache_latency" title="IL1 Lat" unit="cycles"
            expr="accumulate(SQC_ICACHE_INFLIGHT_LEVEL, HIGH_RES) / SQC_ICACHE_REQ">
      Mean time that a request spent in the instruction cache.
    </metric>
    <count name="icache_to_l2_reads" title="IL1_L2 Rd" unit="requests" expr="SQC_TC_INST_REQ">
      Lines that the instruction caches asked of L2.
    </count>
    <same as="l2_reads" title="L2 Rd"/>
    <same as="l2_writes" title="L2 Wr"/>
    <same as="l2_atomics" title="L2 Atomic"/>
    <same as="l2_hit_rate_or_zero" title="L2 Hit"/>
    <metric name="l2_read_latency" title="L2 Rd Lat" unit="cycles" uncounted="gfx940 gfx941 gfx942"
            expr="TCP_TCC_READ_REQ_LATENCY_sum / (TCP_TCC_READ_REQ_sum + TCP_TCC_ATOMIC_WITH_RET_REQ_sum)">
      Mean time from the vector L1 asking L2 for data to its arrival.
    </metric>
    <metric name="l2_write_latency" title="L2 Wr Lat" unit="cycles" uncounted="gfx940 gfx941 gfx942"
            expr="TCP_TCC_WRITE_REQ_LATENCY_sum / (TCP_TCC_WRITE_REQ_sum + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum)">
      Mean time from the vector L1 sending L2 a write to its acknowledgement.
    </metric>
    <count name="fabric_reads" title="Fabric_L2 Rd" unit="requests" expr="TCC_EA0_RDREQ_sum">
      Reads that L2 sent over the fabric, of any size.
    </count>
    <count name="fabric_writes" title="Fabric_L2 Wr" unit="requests" expr="TCC_EA0_WRREQ_sum">
      Writes and atomics that L2 sent over the fabric, of any size.
    </count>
    <same as="fabric_atomics" title="Fabric_L2 Atomic"/>
    <!-- Multiplying the level by 0 keeps the cell blank where the level was not collected. -->
    <metric name="fabric_read_latency_or_zero" title="Fabric Rd Lat" unit="cycles"
            expr="$fabric_read_latency if TCC_EA0_RDREQ_sum != 0 else 0 * TCC_EA0_RDREQ_LEVEL_sum">
      The fabric's read latency, taken as 0 for a dispatch that read nothing.
    </metric>
    <metric name="fabric_write_latency_or_zero" title="Fabric Wr Lat" unit="cycles"
            expr="$fabric_write_latency if TCC_EA0_WRREQ_sum != 0 else 0 * TCC_EA0_WRREQ_LEVEL_sum">
      The fabric's write latency, taken as 0 for a dispatch that wrote nothing.
    </metric>
    <metric name="fabric_atomic_latency_or_zero" title="Fabric Atomic Lat" unit="cycles"
            expr="$fabric_atomic_latency if TCC_EA0_ATOMIC_sum != 0 else 0 * TCC_EA0_ATOMIC_LEVEL_sum">
      The fabric's atomic latency, taken as 0 for a dispatch without atomics.
    </metric>
    <same as="hbm_reads" title="HBM Rd"/>
    <count name="all_hbm_writes" title="HBM Wr" unit="requests" expr="TCC_EA0_WRREQ_DRAM_sum">
      Writes and atomics that went to this GPU's own memory.
    </count>
  </table>
</panel>
