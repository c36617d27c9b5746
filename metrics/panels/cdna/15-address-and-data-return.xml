<panel id="15" title="Address Processing and Data Return">
  <table id="1" title="Busy and stall metrics" columns="range">
    <metric name="address_unit_busy" title="Address Processing Unit Busy" unit="%"
            expr="100 * TA_TA_BUSY_sum / $cu_cycles">
      Share of the cycles in which the unit that turns vector memory instructions into cache requests was busy or held
      up.
    </metric>
    <metric name="address_stall" title="Address Stall" unit="%"
            expr="100 * TA_ADDR_STALLED_BY_TC_CYCLES_sum / $cu_cycles">
      Share of the cycles in which the vector L1 would take no address.
    </metric>
    <metric name="address_data_stall" title="Data Stall" unit="%"
            expr="100 * TA_DATA_STALLED_BY_TC_CYCLES_sum / $cu_cycles">
      Share of the cycles in which the vector L1 would take no store data.
    </metric>
    <metric name="address_return_stall" title="Data-Processor → Address Stall" unit="%"
            expr="100 * TA_ADDR_STALLED_BY_TD_CYCLES_sum / $cu_cycles">
      Share of the cycles in which the data-return unit held up the address unit.
    </metric>
    <count name="address_fifo_full" title="Sequencer → TA Address Stall" unit="cycles" except="gfx908"
           expr="SQ_VMEM_TA_ADDR_FIFO_FULL">
      Cycles in which issue waited for room in the address unit's address queue.
    </count>
    <count name="address_command_fifo_full" title="Sequencer → TA Command Stall" unit="cycles" except="gfx908"
           expr="SQ_VMEM_TA_CMD_FIFO_FULL">
      Cycles in which issue waited for room in the address unit's command queue.
    </count>
    <count name="address_data_fifo_full" title="Sequencer → TA Data Stall" unit="cycles" except="gfx908"
           expr="SQ_VMEM_WR_TA_DATA_FIFO_FULL">
      Cycles in which issue waited for room in the address unit's data queue.
    </count>
  </table>
  <table id="2" title="Instruction counts" columns="range">
    <count name="address_instructions" title="Total Instructions" unit="instr" expr="TA_TOTAL_WAVEFRONTS_sum">
      Vector memory instructions that the address units handled.
    </count>
    <same as="flat_instructions" title="Global/Generic Instructions"/>
    <same as="flat_reads" title="Global/Generic Read Instructions"/>
    <count name="flat_reads_to_lds" title="Global/Generic Read Instructions for LDS" unit="instr" only="gfx950"
           expr="TA_FLAT_READ_LDS_WAVEFRONTS_sum">
      Global loads that put their data straight into the LDS.
    </count>
    <same as="flat_writes" title="Global/Generic Write Instructions"/>
    <same as="flat_atomics" title="Global/Generic Atomic Instructions"/>
    <same as="buffer_instructions" title="Spill/Stack Instructions"/>
    <same as="buffer_reads" title="Spill/Stack Read Instructions"/>
    <count name="buffer_reads_to_lds" title="Spill/Stack Read Instructions for LDS" unit="instr" only="gfx950"
           expr="TA_BUFFER_READ_LDS_WAVEFRONTS_sum">
      Buffer loads that put their data straight into the LDS.
    </count>
    <same as="buffer_writes" title="Spill/Stack Write Instructions"/>
    <same as="buffer_atomics" title="Spill/Stack Atomic Instructions"/>
  </table>
  <table id="3" title="Spill and stack metrics" columns="range">
    <count name="buffer_cycles" title="Spill/Stack Total Cycles" unit="cycles" expr="TA_BUFFER_TOTAL_CYCLES_sum">
      Cycles that the address units spent on buffer instructions.
    </count>
    <count name="buffer_coalesced_read_cycles" title="Spill/Stack Coalesced Read" unit="cycles"
           expr="TA_BUFFER_COALESCED_READ_CYCLES_sum">
      Cycles spent on buffer loads whose addresses were merged.
    </count>
    <count name="buffer_coalesced_write_cycles" title="Spill/Stack Coalesced Write" unit="cycles"
           expr="TA_BUFFER_COALESCED_WRITE_CYCLES_sum">
      Cycles spent on buffer stores whose addresses were merged.
    </count>
  </table>
  <table id="4" title="Vector L1 data-return path or Texture Data (TD)" columns="range">
    <metric name="data_return_busy" title="Data-Return Busy" unit="%" expr="100 * TD_TD_BUSY_sum / $cu_cycles">
      Share of the cycles in which the unit that returns data to the registers was working or waiting for it.
    </metric>
    <metric name="data_return_cache_stall" title="Cache RAM → Data-Return Stall" unit="%"
            expr="100 * TD_TC_STALL_sum / $cu_cycles">
      Share of the cycles in which the data-return unit waited for the vector L1.
    </metric>
    <metric name="data_return_setup_stall" title="Workgroup manager → Data-Return Stall" unit="%" uncounted="gfx908"
            expr="100 * TD_SPI_STALL_sum / $cu_cycles">
      Share of the cycles in which the data-return unit gave way to the filling of new waves' registers.
    </metric>
    <count name="data_return_coalescable" title="Coalescable Instructions" unit="instr"
           expr="TD_COALESCABLE_WAVEFRONT_sum">
      Instructions that the address unit marked as mergeable.
    </count>
    <count name="data_return_reads" title="Read Instructions" unit="instr"
           expr="TD_LOAD_WAVEFRONT_sum - TD_STORE_WAVEFRONT_sum - TD_ATOMIC_WAVEFRONT_sum">
      Loads that the data-return units handled.
    </count>
    <count name="data_return_writes" title="Write Instructions" unit="instr" expr="TD_STORE_WAVEFRONT_sum">
      Stores that the data-return units handled.
    </count>
    <count name="data_return_atomics" title="Atomic Instructions" unit="instr" expr="TD_ATOMIC_WAVEFRONT_sum">
      Atomics that the data-return units handled.
    </count>
    <count name="data_return_write_acks" title="Write Ack Instructions" unit="instr" only="gfx950"
           expr="TD_WRITE_ACKT_WAVEFRONT_sum">
      Acknowledgements of stores that the data-return units handled.
    </count>
  </table>
</panel>
