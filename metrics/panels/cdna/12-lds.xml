<panel id="12" title="Local Data Share">
  <table id="1" title="LDS Speed-of-Light" columns="average">
    <metric name="lds_utilization" title="Utilization" unit="%" expr="100 * SQ_LDS_IDX_ACTIVE / $cu_cycles">
      Share of the cycles in which the LDS was serving an access, conflicts included.
    </metric>
    <metric name="lds_access_rate" title="Access Rate" unit="%" expr="200 * SQ_ACTIVE_INST_LDS / $cu_cycles">
      LDS instructions issued, as a share of the most that can be.
    </metric>
    <same as="lds_bandwidth" title="Theoretical Bandwidth Utilization" show="percent-of-peak"/>
    <same as="lds_conflicts_per_access" title="Bank Conflict Rate" show="percent-of-peak"/>
  </table>
  <table id="2" title="LDS Statistics" columns="range">
    <same as="lds_instructions" title="LDS Instructions"/>
    <count name="lds_loads" title="LDS LOAD" unit="instr" only="gfx950" expr="SQ_INSTS_LDS_LOAD">
      LDS load instructions.
    </count>
    <count name="lds_stores" title="LDS STORE" unit="instr" only="gfx950" expr="SQ_INSTS_LDS_STORE">
      LDS store instructions.
    </count>
    <count name="lds_atomics" title="LDS ATOMIC" unit="instr" only="gfx950" expr="SQ_INSTS_LDS_ATOMIC">
      LDS atomic instructions.
    </count>
    <metric name="lds_load_bandwidth" title="LDS LOAD Bandwidth" unit="GB/s" only="gfx950"
            expr="64 * SQ_INSTS_LDS_LOAD_BANDWIDTH / $duration">
      Bytes a second loaded from the LDS.
    </metric>
    <metric name="lds_store_bandwidth" title="LDS STORE Bandwidth" unit="GB/s" only="gfx950"
            expr="64 * SQ_INSTS_LDS_STORE_BANDWIDTH / $duration">
      Bytes a second stored to the LDS.
    </metric>
    <metric name="lds_atomic_bandwidth" title="LDS ATOMIC Bandwidth" unit="GB/s" only="gfx950"
            expr="64 * SQ_INSTS_LDS_ATOMIC_BANDWIDTH / $duration">
      Bytes a second changed in the LDS by atomics.
    </metric>
    <same as="lds_bandwidth" title="Theoretical Bandwidth"/>
    <metric name="lds_latency" title="LDS Latency" unit="cycles"
            expr="accumulate(SQ_INST_LEVEL_LDS, HIGH_RES) / SQ_INSTS_LDS">
      Mean time from the issue of an LDS instruction to its completion.
    </metric>
    <same as="lds_conflicts_per_access" title="Bank Conflicts/Access"/>
    <count name="lds_busy_cycles" title="Index Accesses" unit="cycles" expr="SQ_LDS_IDX_ACTIVE">
      Cycles in which the LDS was serving an access.
    </count>
    <count name="lds_atomic_return_cycles" title="Atomic Return Cycles" unit="cycles" expr="SQ_LDS_ATOMIC_RETURN">
      LDS cycles spent on atomics that return a value.
    </count>
    <count name="lds_conflict_cycles" title="Bank Conflict" unit="cycles" expr="SQ_LDS_BANK_CONFLICT">
      LDS cycles lost because lanes wanted different words of one bank.
    </count>
    <count name="lds_address_conflict_cycles" title="Addr Conflict" unit="cycles" expr="SQ_LDS_ADDR_CONFLICT">
      LDS cycles lost because lanes updated one address.
    </count>
    <count name="lds_unaligned_cycles" title="Unaligned Stall" unit="cycles" expr="SQ_LDS_UNALIGNED_STALL">
      LDS cycles lost to accesses not aligned to their size.
    </count>
    <count name="lds_violations" title="Mem Violations" unit="accesses" expr="SQ_LDS_MEM_VIOLATIONS">
      Accesses outside the workgroup's LDS. Any is a bug in the kernel.
    </count>
    <count name="lds_command_fifo_full" title="LDS Command FIFO Full Rate" unit="cycles" only="gfx950"
           expr="SQ_LDS_CMD_FIFO_FULL">
      Cycles with the LDS's command queue full.
    </count>
    <count name="lds_data_fifo_full" title="LDS Data FIFO Full Rate" unit="cycles" only="gfx950"
           expr="SQ_LDS_DATA_FIFO_FULL">
      Cycles with the LDS's data queue full.
    </count>
  </table>
</panel>
