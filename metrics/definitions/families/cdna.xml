<family name="cdna" base="gfx9">
  <events block="CPC" source="amd-2025">
    <event name="CPC_ME1_BUSY_FOR_PACKET_DECODE" id="13"/>
    <event name="CPC_UTCL1_STALL_ON_TRANSLATION" id="24"/>
    <event name="CPC_CPC_STAT_BUSY" id="25"/>
    <event name="CPC_CPC_STAT_IDLE" id="26"/>
    <event name="CPC_CPC_STAT_STALL" id="27"/>
    <event name="CPC_CPC_TCIU_BUSY" id="28"/>
    <event name="CPC_CPC_TCIU_IDLE" id="29"/>
    <event name="CPC_CPC_UTCL2IU_BUSY" id="30"/>
    <event name="CPC_CPC_UTCL2IU_IDLE" id="31"/>
    <event name="CPC_CPC_UTCL2IU_STALL" id="32"/>
    <event name="CPC_ME1_DC0_SPI_BUSY" id="33"/>
  </events>
  <events block="CPF" source="amd-2025">
    <event name="CPF_CMP_UTCL1_STALL_ON_TRANSLATION" id="20"/>
    <event name="CPF_CPF_STAT_BUSY" id="23"/>
    <event name="CPF_CPF_STAT_IDLE" id="24"/>
    <event name="CPF_CPF_STAT_STALL" id="25"/>
    <event name="CPF_CPF_TCIU_BUSY" id="26"/>
    <event name="CPF_CPF_TCIU_IDLE" id="27"/>
    <event name="CPF_CPF_TCIU_STALL" id="28"/>
  </events>
  <events block="GRBM" source="amd-2025">
    <event name="GRBM_CP_BUSY" id="3"/>
    <event name="GRBM_SPI_BUSY" id="11"/>
    <event name="GRBM_TA_BUSY" id="13"/>
    <event name="GRBM_TC_BUSY" id="28"/>
    <event name="GRBM_CPC_BUSY" id="30"/>
    <event name="GRBM_CPF_BUSY" id="31"/>
    <event name="GRBM_UTCL2_BUSY" id="34"/>
    <event name="GRBM_EA_BUSY" id="35"/>
  </events>
  <events block="SPI" source="amd-2025">
    <event name="SPI_CSN_WINDOW_VALID" id="47"/>
    <event name="SPI_CSN_BUSY" id="48"/>
    <event name="SPI_CSN_NUM_THREADGROUPS" id="49"/>
    <event name="SPI_CSN_WAVE" id="52"/>
    <event name="SPI_RA_REQ_NO_ALLOC" id="79"/>
    <event name="SPI_RA_REQ_NO_ALLOC_CSN" id="85"/>
    <event name="SPI_RA_RES_STALL_CSN" id="91"/>
    <event name="SPI_RA_TMP_STALL_CSN" id="97"/>
    <event name="SPI_RA_WAVE_SIMD_FULL_CSN" id="103"/>
    <event name="SPI_RA_VGPR_SIMD_FULL_CSN" id="109"/>
    <event name="SPI_RA_SGPR_SIMD_FULL_CSN" id="115"/>
    <event name="SPI_RA_LDS_CU_FULL_CSN" id="120"/>
    <event name="SPI_RA_BAR_CU_FULL_CSN" id="123"/>
    <event name="SPI_RA_BULKY_CU_FULL_CSN" id="125"/>
    <event name="SPI_RA_TGLIM_CU_FULL_CSN" id="127"/>
    <event name="SPI_RA_WVLIM_STALL_CSN" id="133"/>
    <event name="SPI_SWC_CSC_WR" id="189"/>
    <event name="SPI_VWC_CSC_WR" id="195"/>
  </events>
  <events block="SQ" source="amd-2025">
    <event name="SQ_ACCUM_PREV" id="1" adds-up-previous="true"/>
    <event name="SQ_CYCLES" id="2"/>
    <event name="SQ_BUSY_CYCLES" id="3"/>
    <event name="SQ_LEVEL_WAVES" id="5"/>
    <event name="SQ_WAVES_EQ_64" id="6"/>
    <event name="SQ_WAVES_LT_64" id="7"/>
    <event name="SQ_WAVES_LT_48" id="8"/>
    <event name="SQ_WAVES_LT_32" id="9"/>
    <event name="SQ_WAVES_LT_16" id="10"/>
    <event name="SQ_BUSY_CU_CYCLES" id="13"/>
    <event name="SQ_ITEMS" id="14"/>
    <event name="SQ_INSTS" id="25"/>
    <event name="SQC_DCACHE_INPUT_VALID_READYB" id="260"/>
    <event name="SQC_TC_REQ" id="262"/>
    <event name="SQC_TC_INST_REQ" id="263"/>
    <event name="SQC_TC_DATA_READ_REQ" id="264"/>
    <event name="SQC_TC_DATA_WRITE_REQ" id="265"/>
    <event name="SQC_TC_DATA_ATOMIC_REQ" id="266"/>
    <event name="SQC_TC_STALL" id="267"/>
    <event name="SQC_ICACHE_REQ" id="270"/>
    <event name="SQC_ICACHE_HITS" id="271"/>
    <event name="SQC_ICACHE_MISSES" id="272"/>
    <event name="SQC_ICACHE_MISSES_DUPLICATE" id="273"/>
    <event name="SQC_DCACHE_REQ" id="290"/>
    <event name="SQC_DCACHE_HITS" id="291"/>
    <event name="SQC_DCACHE_MISSES" id="292"/>
    <event name="SQC_DCACHE_MISSES_DUPLICATE" id="293"/>
    <event name="SQC_DCACHE_ATOMIC" id="298"/>
    <event name="SQC_DCACHE_REQ_READ_1" id="323"/>
    <event name="SQC_DCACHE_REQ_READ_2" id="324"/>
    <event name="SQC_DCACHE_REQ_READ_4" id="325"/>
    <event name="SQC_DCACHE_REQ_READ_8" id="326"/>
    <event name="SQC_DCACHE_REQ_READ_16" id="327"/>
  </events>
  <events block="TCA" source="amd-2025">
    <event name="TCA_CYCLE" id="1"/>
    <event name="TCA_BUSY" id="2"/>
  </events>
  <events block="TCC" source="amd-2025">
    <event name="TCC_CYCLE" id="1"/>
    <event name="TCC_BUSY" id="2"/>
  </events>
  <events block="TCP" source="amd-2025">
    <event name="TCP_GATE_EN1" id="0"/>
    <event name="TCP_GATE_EN2" id="1"/>
    <event name="TCP_TD_TCP_STALL_CYCLES" id="7"/>
    <event name="TCP_TCR_TCP_STALL_CYCLES" id="8"/>
  </events>
  <events block="TD" source="amd-2025">
    <event name="TD_TD_BUSY" id="1"/>
  </events>

  <bind name="resident_wave_cycles">reduce(accumulate(SQ_LEVEL_WAVES,HIGH_RES),sum)</bind>
  <bind name="waves_per_active_unit">reduce(accumulate(SQ_LEVEL_WAVES,LOW_RES),sum) / reduce(SQ_BUSY_CU_CYCLES,sum)</bind>
  <bind name="matrix_flops">MfmaFlopsF16 + MfmaFlopsBF16 + MfmaFlopsF32 + MfmaFlopsF64</bind>
  <bind name="moved_bytes">1024 * (WRITE_SIZE + FETCH_SIZE)</bind>
  <bind name="l2_reads_out_level">TCC_EA0_RDREQ_LEVEL</bind>
  <bind name="l2_writes_out_level">TCC_EA0_WRREQ_LEVEL</bind>
  <bind name="l2_atomics_out">TCC_EA0_ATOMIC</bind>
  <bind name="l2_atomics_out_level">TCC_EA0_ATOMIC_LEVEL</bind>
  <bind name="l2_read_dram_stall">TCC_EA0_RDREQ_DRAM_CREDIT_STALL</bind>
  <bind name="l2_read_gmi_stall">TCC_EA0_RDREQ_GMI_CREDIT_STALL</bind>
  <bind name="l2_read_io_stall">TCC_EA0_RDREQ_IO_CREDIT_STALL</bind>
  <bind name="l2_write_dram_stall">TCC_EA0_WRREQ_DRAM_CREDIT_STALL</bind>
  <bind name="l2_write_gmi_stall">TCC_EA0_WRREQ_GMI_CREDIT_STALL</bind>
  <bind name="l2_write_io_stall">TCC_EA0_WRREQ_IO_CREDIT_STALL</bind>

  <!-- Activity -->
  <metric name="AggSysCycles" unit="cycles" expr="$cycles * CU_NUM">
    The kernel's duration times the number of compute units: all the cycles there were to use.
  </metric>
  <metric name="GpuUtil" unit="percent" expr="GPUBusy">
    Another name for GPUBusy.
  </metric>
  <metric name="CpUtil" unit="percent" expr="CP_UTIL">
    Another name for CP_UTIL.
  </metric>
  <metric name="SpiUtil" unit="percent" expr="SPI_UTIL">
    Another name for SPI_UTIL.
  </metric>
  <metric name="TaUtil" unit="percent" expr="TA_UTIL">
    Another name for TA_UTIL.
  </metric>
  <metric name="EaUtil" unit="percent" expr="EA_UTIL">
    Another name for EA_UTIL.
  </metric>
  <metric name="WaveDepWait" unit="percent" expr="WAVE_DEP_WAIT">
    Another name for WAVE_DEP_WAIT.
  </metric>
  <metric name="WaveIssueWait" unit="percent" expr="WAVE_ISSUE_WAIT">
    Another name for WAVE_ISSUE_WAIT.
  </metric>
  <metric name="TcUtil" unit="percent" expr="100 * reduce(GRBM_TC_BUSY,max) / $cycles">
    Share of the kernel's time in which any vector L1 or L2 cache was busy.
  </metric>
  <metric name="SIMD_UTILIZATION" unit="ratio"
          expr="reduce(SQ_BUSY_CU_CYCLES,sum) / reduce(GRBM_COUNT,max) / CU_NUM">
    Fraction of the counted interval in which the average compute unit held a wave.
  </metric>
  <metric name="WaveDuration" unit="cycles" expr="4 * reduce(SQ_WAVE_CYCLES,sum) / reduce(SQ_WAVES,sum)">
    Life of the average wave, from launch to end.
  </metric>
  <metric name="WaveExec" unit="percent"
          expr="100 * reduce(SQ_ACTIVE_INST_ANY,sum) / reduce(SQ_WAVE_CYCLES,sum)">
    Share of a wave's life spent executing instructions rather than waiting.
  </metric>

  <!-- Pipelines -->
  <metric name="AvgNumActiveThreads" unit="lanes"
          expr="reduce(SQ_THREAD_CYCLES_VALU,sum) / reduce(SQ_ACTIVE_INST_VALU,sum)">
    Lanes active in the average vector ALU instruction, out of 64.
  </metric>
  <metric name="ScaPipeIssueUtil" unit="percent" expr="100 * reduce(SQ_ACTIVE_INST_SCA,sum) / AggSysCycles">
    Share of the issue slots for scalar ALU and scalar memory instructions that were used.
  </metric>
  <metric name="LdsPipeIssueUtil" unit="percent" expr="200 * reduce(SQ_ACTIVE_INST_LDS,sum) / AggSysCycles">
    Share of the issue slots for LDS instructions that were used.
  </metric>
  <metric name="VmemPipeIssueUtil" unit="percent"
          expr="400 * (reduce(SQ_ACTIVE_INST_VMEM,sum) + reduce(SQ_ACTIVE_INST_FLAT,sum)) / AggSysCycles">
    Share of the issue slots for vector memory instructions that were used.
  </metric>
  <portable name="MfmaUtil" unit="percent"
            expr="100 * reduce(SQ_VALU_MFMA_BUSY_CYCLES,sum) / ($cycles * SIMD_NUM)">
    Share of the kernel's time in which the average matrix core was busy.
  </portable>

  <!-- Arithmetic. Every lane counts, active or not. -->
  <portable name="MfmaFlopsF16" unit="operations" expr="512 * reduce(SQ_INSTS_VALU_MFMA_MOPS_F16,sum)">
    Multiplications and additions that the matrix cores did on FP16 inputs.
  </portable>
  <portable name="MfmaFlopsBF16" unit="operations" expr="512 * reduce(SQ_INSTS_VALU_MFMA_MOPS_BF16,sum)">
    Multiplications and additions that the matrix cores did on BF16 inputs.
  </portable>
  <portable name="MfmaFlopsF32" unit="operations" expr="512 * reduce(SQ_INSTS_VALU_MFMA_MOPS_F32,sum)">
    Multiplications and additions that the matrix cores did on FP32 inputs.
  </portable>
  <portable name="MfmaFlopsF64" unit="operations" expr="512 * reduce(SQ_INSTS_VALU_MFMA_MOPS_F64,sum)">
    Multiplications and additions that the matrix cores did on FP64 inputs.
  </portable>
  <portable name="MfmaFlopsF8" unit="operations" expr="512 * reduce(SQ_INSTS_VALU_MFMA_MOPS_F8,sum)">
    Multiplications and additions that the matrix cores did on FP8 and BF8 inputs.
  </portable>
  <portable name="MfmaFlopsXF32" unit="operations" expr="512 * reduce(SQ_INSTS_VALU_MFMA_MOPS_XF32,sum)">
    Multiplications and additions that the matrix cores did on XF32 (TF32) inputs.
  </portable>
  <portable name="MfmaFlopsF6F4" unit="operations" expr="512 * reduce(SQ_INSTS_VALU_MFMA_MOPS_F6F4,sum)">
    Multiplications and additions that the matrix cores did on FP6 and FP4 inputs.
  </portable>
  <portable name="MfmaFlops" unit="operations" expr="$matrix_flops">
    Floating-point operations of the matrix cores, over every type that the chip counts.
  </portable>
  <portable name="ValuIops" unit="operations" expr="64 * reduce(SQ_INSTS_VALU_INT32 + SQ_INSTS_VALU_INT64,sum)">
    Integer operations of the vector ALUs, address arithmetic included.
  </portable>
  <portable name="TOTAL_16_OPS" unit="operations"
            expr="64 * reduce(2 * SQ_INSTS_VALU_FMA_F16 + SQ_INSTS_VALU_ADD_F16 + SQ_INSTS_VALU_MUL_F16 + SQ_INSTS_VALU_TRANS_F16,sum)
                  + MfmaFlopsF16 + MfmaFlopsBF16">
    16-bit floating-point operations, vector and matrix. A fused multiply-add counts as two.
  </portable>
  <portable name="TOTAL_32_OPS" unit="operations"
            expr="64 * reduce(2 * SQ_INSTS_VALU_FMA_F32 + SQ_INSTS_VALU_ADD_F32 + SQ_INSTS_VALU_MUL_F32 + SQ_INSTS_VALU_TRANS_F32,sum)
                  + MfmaFlopsF32">
    32-bit floating-point operations, vector and matrix. A fused multiply-add counts as two.
  </portable>
  <portable name="TOTAL_64_OPS" unit="operations"
            expr="64 * reduce(2 * SQ_INSTS_VALU_FMA_F64 + SQ_INSTS_VALU_ADD_F64 + SQ_INSTS_VALU_MUL_F64 + SQ_INSTS_VALU_TRANS_F64,sum)
                  + MfmaFlopsF64">
    64-bit floating-point operations, vector and matrix. A fused multiply-add counts as two.
  </portable>
  <portable name="RDC_OPS_16_PER_SIMDCYCLE" unit="operations per cycle"
            expr="TOTAL_16_OPS / SIMD_NUM / reduce(GRBM_COUNT,max)">
    16-bit floating-point operations of the average SIMD in each cycle of the counted interval.
  </portable>
  <portable name="RDC_OPS_32_PER_SIMDCYCLE" unit="operations per cycle"
            expr="TOTAL_32_OPS / SIMD_NUM / reduce(GRBM_COUNT,max)">
    32-bit floating-point operations of the average SIMD in each cycle of the counted interval.
  </portable>
  <portable name="RDC_OPS_64_PER_SIMDCYCLE" unit="operations per cycle"
            expr="TOTAL_64_OPS / SIMD_NUM / reduce(GRBM_COUNT,max)">
    64-bit floating-point operations of the average SIMD in each cycle of the counted interval.
  </portable>

  <!-- Latencies, by Little's law: requests in flight, added up over time, divided by requests. -->
  <metric name="InstrFetchLatency" unit="cycles"
          expr="reduce(accumulate(SQ_IFETCH_LEVEL,HIGH_RES),sum) / reduce(SQ_IFETCH,sum)">
    Mean time to fetch a line of instructions.
  </metric>
  <metric name="SmemLatency" unit="cycles"
          expr="reduce(accumulate(SQ_INST_LEVEL_SMEM,HIGH_RES),sum) / reduce(SQ_INSTS_SMEM_NORM,sum)">
    Mean time from the issue of a scalar memory instruction to its completion.
  </metric>
  <metric name="VmemLatency" unit="cycles"
          expr="reduce(accumulate(SQ_INST_LEVEL_VMEM,HIGH_RES),sum) / reduce(SQ_INSTS_VMEM,sum)">
    Mean time from the issue of a vector memory instruction to its completion: what other waves must
    cover.
  </metric>
  <metric name="EaRdLatency" unit="cycles" expr="reduce($l2_reads_out_level,sum) / reduce($l2_reads_out,sum)">
    Mean time that L2 waited for a read from memory.
  </metric>
  <metric name="EaWrLatency" unit="cycles" expr="reduce($l2_writes_out_level,sum) / reduce($l2_writes_out,sum)">
    Mean time until memory acknowledged a write from L2.
  </metric>
  <metric name="EaAtomicLatency" unit="cycles"
          expr="reduce($l2_atomics_out_level,sum) / reduce($l2_atomics_out,sum)">
    Mean time of an atomic that L2 had to pass on, as it does for fine-grained memory.
  </metric>
  <portable name="vL1dCacheWaveLatency" unit="cycles" expr="TCP_TCP_LATENCY_sum / TCP_TA_TCP_STATE_READ_sum">
    Mean time that a memory instruction spent in the vector L1, misses included.
  </portable>
  <portable name="vL1dReadFromL2Latency" unit="cycles"
            expr="TCP_TCC_READ_REQ_LATENCY_sum / (TCP_TCC_READ_REQ_sum + TCP_TCC_ATOMIC_WITH_RET_REQ_sum)">
    Mean time that the vector L1 waited for L2 to answer a read or a returning atomic.
  </portable>
  <portable name="vL1dWriteToL2Latency" unit="cycles"
            expr="TCP_TCC_WRITE_REQ_LATENCY_sum / (TCP_TCC_WRITE_REQ_sum + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum)">
    Mean time until L2 acknowledged a write or a non-returning atomic from the vector L1.
  </portable>

  <!-- LDS and the first-level caches -->
  <metric name="LdsBankConflict" unit="ratio"
          expr="reduce($lds_conflict,sum) / (reduce($lds_active,sum) - reduce($lds_conflict,sum))">
    Cycles lost to LDS bank conflicts for each useful LDS cycle: 0 without conflicts, 31 when all lanes
    hit one bank. Not the same as LDSBankConflict.
  </metric>
  <metric name="L1iCacheHitRate" unit="percent"
          expr="100 * reduce(SQC_ICACHE_HITS,sum) / reduce(SQC_ICACHE_REQ,sum)">
    Share of instruction fetches that hit the instruction cache. Heavy unrolling or inlining lowers it.
  </metric>
  <metric name="sL1dCacheHitRate" unit="percent"
          expr="100 * reduce(SQC_DCACHE_HITS,sum) / reduce(SQC_DCACHE_REQ,sum)">
    Share of scalar memory requests that hit the scalar cache.
  </metric>
  <metric name="vL1dCacheUtil" unit="percent" expr="100 * TCP_GATE_EN2_sum / TCP_GATE_EN1_sum">
    Share of the time with its interface awake in which the vector L1 was working.
  </metric>
  <metric name="vL1dCacheTcbHitRate" unit="percent"
          expr="100 * TCP_UTCL1_TRANSLATION_HIT_sum / TCP_UTCL1_REQUEST_sum">
    Share of address translations that hit the vector L1's TLB. Accesses scattered over many pages lower
    it.
  </metric>
  <metric name="vL1dDataPendRate" unit="percent" expr="100 * TCP_PENDING_STALL_CYCLES_sum / TCP_GATE_EN2_sum">
    Share of the vector L1's working time stalled on data still on its way from L2.
  </metric>
  <metric name="vL1dMissReqStallRate" unit="percent"
          expr="100 * TCP_TCR_TCP_STALL_CYCLES_sum / TCP_GATE_EN2_sum">
    Share of the vector L1's working time in which L2 would not take its requests.
  </metric>
  <metric name="vL1dRdTagConfStallRate" unit="percent"
          expr="100 * TCP_READ_TAGCONFLICT_STALL_CYCLES_sum / TCP_GATE_EN2_sum">
    Share of the vector L1's working time lost to reads that competed for a tag bank.
  </metric>
  <metric name="vL1dWrTagConfStallRate" unit="percent"
          expr="100 * TCP_WRITE_TAGCONFLICT_STALL_CYCLES_sum / TCP_GATE_EN2_sum">
    Share of the vector L1's working time lost to writes that competed for a tag bank.
  </metric>
  <metric name="vL1dAtomicTagConfStallRate" unit="percent"
          expr="100 * TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES_sum / TCP_GATE_EN2_sum">
    Share of the vector L1's working time lost to atomics that competed for a tag bank.
  </metric>
  <metric name="vL1dDataRetStallRate" unit="percent" expr="100 * TD_TC_STALL_sum / TD_TD_BUSY_sum">
    Share of the data return unit's busy time spent waiting for the vector L1.
  </metric>
  <metric name="vL1dBufCoalesceRate" unit="percent"
          expr="1600 * TA_TOTAL_WAVEFRONTS_sum / TCP_TOTAL_ACCESSES_sum">
    How well the lanes of a vector memory instruction were merged into cache accesses: 100 is 16
    accesses for a wave, 25 is one for each lane. A contiguous copy can read 25, so do not judge access
    patterns by it alone.
  </metric>
  <metric name="SerializedAtomicRatio" unit="ratio"
          expr="TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
    Fraction of the vector L1's awake time in which atomics waited for one another.
  </metric>

  <!-- L2 and memory -->
  <metric name="BANDWIDTH_EA" unit="bytes per cycle" expr="$moved_bytes / $cycles">
    Traffic between L2 and memory, both ways. Times the shader clock, it is the bandwidth achieved.
  </metric>
  <metric name="TCC_BUSY_avr" unit="cycles" expr="reduce(TCC_BUSY,avr)">
    Busy cycles of the average L2 channel.
  </metric>
  <metric name="L2CacheTagRamStallRate" unit="percent" expr="100 * TCC_TAG_STALL_sum / TCC_BUSY_sum">
    Share of L2's busy time in which tag look-up was stalled.
  </metric>
  <metric name="EaWrStarveRate" unit="percent" expr="100 * TCC_TOO_MANY_EA_WRREQS_STALL_sum / TCC_BUSY_sum">
    Share of L2's busy time in which it had as many writes to memory in flight as it can.
  </metric>
  <metric name="EaRdDramStallRate" unit="percent" expr="100 * reduce($l2_read_dram_stall,sum) / TCC_BUSY_sum">
    Share of L2's busy time in which the path to the GPU's own memory could take no more reads.
  </metric>
  <metric name="EaRdGmiStallRate" unit="percent" expr="100 * reduce($l2_read_gmi_stall,sum) / TCC_BUSY_sum">
    Share of L2's busy time in which the path to another die or GPU (Infinity Fabric) could take no more
    reads.
  </metric>
  <metric name="EaRdIoStallRate" unit="percent" expr="100 * reduce($l2_read_io_stall,sum) / TCC_BUSY_sum">
    Share of L2's busy time in which the path to PCIe could take no more reads.
  </metric>
  <metric name="EaWrDramStallRate" unit="percent" expr="100 * reduce($l2_write_dram_stall,sum) / TCC_BUSY_sum">
    Share of L2's busy time in which the path to the GPU's own memory could take no more writes.
  </metric>
  <metric name="EaWrGmiStallRate" unit="percent" expr="100 * reduce($l2_write_gmi_stall,sum) / TCC_BUSY_sum">
    Share of L2's busy time in which the path to another die or GPU (Infinity Fabric) could take no more
    writes.
  </metric>
  <metric name="EaWrIoStallRate" unit="percent" expr="100 * reduce($l2_write_io_stall,sum) / TCC_BUSY_sum">
    Share of L2's busy time in which the path to PCIe could take no more writes.
  </metric>
</family>
