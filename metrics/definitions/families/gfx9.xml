<family name="gfx9" base="common">
  <hardware simds-per-cu="4" waves-per-simd="10" wave-size="64" vgprs="256" vgpr-granule="4" sgprs="800"
            lds-bytes="65536" lds-granule="512" barriers="16"/>

  <block name="TCA" id="11" slots="4" instances="unknown" totals="true"/>
  <block name="TCC" id="12" slots="4" instances="l2-channel" totals="true" like="GL2C"/>
  <block name="TCP" id="13" slots="4" per="se" instances="cu" totals="true"/>
  <block name="TD" id="14" slots="2" per="se" instances="cu" totals="true"/>

  <events block="SQ" source="amd-2025">
    <event name="SQ_INSTS_VALU" id="26"/>
  </events>
  <events block="TCP" source="amd-2025">
    <event name="TCP_TCP_TA_DATA_STALL_CYCLES" id="6"/>
  </events>

  <!-- A wave gets a turn every fourth cycle, and its time is counted in turns. -->
  <bind name="wave_cycle_unit">4</bind>
  <bind name="resident_wave_cycles">4 * reduce(SQ_WAVE_CYCLES,sum)</bind>
  <bind name="lds_active">SQ_LDS_IDX_ACTIVE</bind>
  <bind name="lds_conflict">SQ_LDS_BANK_CONFLICT</bind>
  <bind name="lds_count">CU_NUM</bind>
  <bind name="l2_hit">TCC_HIT</bind>
  <bind name="l2_miss">TCC_MISS</bind>
  <bind name="l2_write_stall">TCC_EA_WRREQ_STALL</bind>
  <bind name="l2_reads_out">TCC_EA_RDREQ</bind>
  <bind name="l2_writes_out">TCC_EA_WRREQ</bind>
  <bind name="l2_writes_out_64b">TCC_EA_WRREQ_64B</bind>
  <bind name="fetched_bytes">32 * TCC_EA_RDREQ_32B_sum + 64 * (TCC_EA_RDREQ_sum - TCC_EA_RDREQ_32B_sum)</bind>
  <bind name="written_bytes">32 * WRITE_REQ_32B</bind>

  <metric name="VALUBusy" unit="percent" expr="100 * reduce(SQ_ACTIVE_INST_VALU,sum) / CU_NUM / $cycles">
    Share of the kernel's time in which the average SIMD was executing vector ALU instructions. Near
    100, the kernel is compute bound.
  </metric>
  <metric name="SALUBusy" unit="percent" expr="100 * reduce(SQ_INST_CYCLES_SALU,sum) / CU_NUM / $cycles">
    Share of the kernel's time in which the average scalar ALU was executing.
  </metric>
  <metric name="ValuPipeIssueUtil" unit="percent" expr="VALUBusy">
    Another name for VALUBusy.
  </metric>
  <metric name="VALUUtilization" unit="percent"
          expr="100 * reduce(SQ_THREAD_CYCLES_VALU,sum) / (reduce(SQ_ACTIVE_INST_VALU,sum) * MAX_WAVE_SIZE)">
    Share of lanes that were active in vector ALU instructions. Divergent branches and workgroups that
    are not a multiple of 64 lower it.
  </metric>
  <metric name="VFetchInsts" unit="instructions per wave"
          expr="(reduce(SQ_INSTS_VMEM_RD,sum) - TA_FLAT_READ_WAVEFRONTS_sum) / reduce(SQ_WAVES,sum)">
    Buffer and image loads that the average wave executed. Flat and global loads, which HIP mostly uses,
    are left out.
  </metric>
  <metric name="VWriteInsts" unit="instructions per wave"
          expr="(reduce(SQ_INSTS_VMEM_WR,sum) - TA_FLAT_WRITE_WAVEFRONTS_sum) / reduce(SQ_WAVES,sum)">
    Buffer and image stores that the average wave executed. Flat and global stores, which HIP mostly
    uses, are left out.
  </metric>
  <portable name="FlatVMemInsts" unit="instructions per wave"
            expr="(reduce(SQ_INSTS_FLAT,sum) - reduce(SQ_INSTS_FLAT_LDS_ONLY,sum)) / reduce(SQ_WAVES,sum)">
    Flat instructions of the average wave that reached global or scratch memory.
  </portable>
  <portable name="FlatLDSInsts" unit="instructions per wave"
            expr="reduce(SQ_INSTS_FLAT_LDS_ONLY,sum) / reduce(SQ_WAVES,sum)">
    Flat instructions of the average wave that touched LDS alone. The compiler emits them when it cannot
    tell that a pointer is to LDS.
  </portable>
  <portable name="LDSInsts" unit="instructions per wave"
            expr="(reduce(SQ_INSTS_LDS,sum) - reduce(SQ_INSTS_FLAT_LDS_ONLY,sum)) / reduce(SQ_WAVES,sum)">
    LDS instructions that the average wave executed, flat ones left out.
  </portable>
  <metric name="LDSBankConflict" unit="percent" expr="100 * reduce($lds_conflict,sum) / $cycles / CU_NUM">
    Share of the kernel's time that the average LDS lost to bank conflicts. On RDNA this name is a share
    of the LDS's busy time instead, and LdsBankConflict is a third measure.
  </metric>
  <metric name="MemUnitStalled" unit="percent" expr="100 * TCP_TCP_TA_DATA_STALL_CYCLES_max / $cycles">
    Share of the kernel's time in which the worst vector L1 refused data from its address unit. Fewer or
    wider memory instructions lower it.
  </metric>
  <metric name="TCP_TCP_TA_DATA_STALL_CYCLES_max" unit="cycles" expr="reduce(TCP_TCP_TA_DATA_STALL_CYCLES,max)">
    Cycles in which the worst vector L1 refused data from its address unit.
  </metric>
  <metric name="TCC_WRREQ_STALL_max" unit="cycles" expr="reduce($l2_write_stall,max)">
    Cycles in which the worst L2 channel could not send a write on to memory.
  </metric>
  <metric name="WRITE_REQ_32B" unit="32-byte units"
          expr="reduce($l2_writes_out,sum) + reduce($l2_writes_out_64b,sum)">
    Data that L2 wrote beyond itself; a 64-byte request counts twice.
  </metric>
  <metric name="MemWrites32B" unit="32-byte units" expr="WRITE_REQ_32B">
    Another name for WRITE_REQ_32B.
  </metric>
</family>
