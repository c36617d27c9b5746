<family name="vega" base="gfx9" title="GCN 5">
  <events block="SQ" source="amd-2025">
    <event name="SQ_INSTS_VMEM_WR" id="27"/>
    <event name="SQ_INSTS_VMEM_RD" id="28"/>
    <event name="SQ_INSTS_SALU" id="30"/>
    <event name="SQ_INSTS_SMEM" id="31"/>
    <event name="SQ_INSTS_FLAT" id="32"/>
    <event name="SQ_INSTS_FLAT_LDS_ONLY" id="33"/>
    <event name="SQ_INSTS_LDS" id="34"/>
    <event name="SQ_INSTS_GDS" id="35"/>
    <event name="SQ_WAIT_INST_LDS" id="63"/>
    <event name="SQ_ACTIVE_INST_VALU" id="71"/>
    <event name="SQ_INST_CYCLES_SALU" id="84"/>
    <event name="SQ_THREAD_CYCLES_VALU" id="85"/>
    <event name="SQ_LDS_BANK_CONFLICT" id="93"/>
  </events>
  <events block="TA" source="amd-2025">
    <event name="TA_TA_BUSY" id="15"/>
    <event name="TA_FLAT_READ_WAVEFRONTS" id="101"/>
    <event name="TA_FLAT_WRITE_WAVEFRONTS" id="102"/>
  </events>

  <!-- Not in AMD's list, whose 15 SQ ids all agree with this header. -->
  <events block="SQ" source="linux-vega10">
    <event name="SQ_BUSY_CYCLES" id="3"/>
    <event name="SQ_INSTS_BRANCH" id="38"/>
    <event name="SQ_WAVE_CYCLES" id="46"/>
    <event name="SQ_WAIT_ANY" id="57"/>
    <event name="SQ_WAIT_INST_ANY" id="60"/>
    <event name="SQC_ICACHE_REQ" id="270"/>
    <event name="SQC_ICACHE_HITS" id="271"/>
    <event name="SQC_ICACHE_MISSES" id="272"/>
    <event name="SQC_DCACHE_REQ" id="290"/>
    <event name="SQC_DCACHE_HITS" id="291"/>
    <event name="SQC_DCACHE_MISSES" id="292"/>
  </events>
</family>
