<family name="rdna" base="common">
  <!-- Registers are given for wave32. Two compute units form a workgroup processor and share its LDS. -->
  <hardware simds-per-cu="2" cus-per-lds="2" waves-per-simd="16" wave-size="32" vgprs="1024" vgpr-granule="16"
            lds-bytes="131072" lds-granule="512" barriers="32"/>

  <block name="GL1C" id="27" slots="4" per="se sa" instances="unknown" totals="true"/>
  <block name="GL2C" id="29" slots="4" instances="l2-channel" totals="true" like="TCC"/>

  <events block="SQ" source="amd-2025">
    <event name="SQ_ACCUM_PREV" id="1" adds-up-previous="true"/>
    <event name="SQ_BUSY_CYCLES" id="3"/>
  </events>
  <events block="TA" source="amd-2025">
    <event name="TA_TA_BUSY" id="15"/>
  </events>

  <bind name="wave_cycle_unit">1</bind>
  <bind name="resident_wave_cycles">reduce(SQ_WAVE_CYCLES,sum)</bind>
  <bind name="lds_active">SQC_LDS_IDX_ACTIVE</bind>
  <bind name="lds_conflict">SQC_LDS_BANK_CONFLICT</bind>
  <bind name="lds_count">CU_NUM / 2</bind>
  <bind name="l2_hit">GL2C_HIT</bind>
  <bind name="l2_miss">GL2C_MISS</bind>
  <bind name="l2_write_stall">GL2C_MC_WRREQ_STALL</bind>
  <bind name="l2_reads_out">GL2C_MC_RDREQ</bind>
  <bind name="l2_writes_out">GL2C_MC_WRREQ</bind>
  <bind name="l2_writes_out_64b">GL2C_EA_WRREQ_64B</bind>
  <bind name="fetched_bytes">
    32 * GL2C_EA_RDREQ_32B_sum + 64 * GL2C_EA_RDREQ_64B_sum + 96 * GL2C_EA_RDREQ_96B_sum + 128 * GL2C_EA_RDREQ_128B_sum
  </bind>
  <bind name="written_bytes">32 * (GL2C_MC_WRREQ_sum - GL2C_EA_WRREQ_64B_sum) + 64 * GL2C_EA_WRREQ_64B_sum</bind>

  <metric name="VALUBusy" unit="percent"
          expr="100 * reduce(SQ_INST_CYCLES_VALU,sum) / (SIMD_NUM / 4) / $cycles"
          doubt="AMD's formula for gfx12, which divides by workgroup processors rather than SIMDs; not checked on hardware">
    Vector ALU cycles of the average workgroup processor, as a share of the kernel's time. The higher,
    the closer the kernel is to being compute bound.
  </metric>
  <metric name="ValuPipeIssueUtil" unit="percent" expr="VALUBusy">
    Another name for VALUBusy.
  </metric>
  <metric name="LDSBankConflict" unit="percent"
          expr="100 * reduce($lds_conflict,sum) / reduce($lds_active,sum)">
    Share of the LDS's busy time that was lost to bank conflicts. On gfx9 this name is a share of the
    kernel's time instead.
  </metric>
  <metric name="GL2C_WRREQ_STALL_max" unit="cycles" expr="reduce($l2_write_stall,max)">
    Cycles in which the worst L2 channel could not send a write on to memory.
  </metric>
</family>
