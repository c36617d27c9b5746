<target name="gfx90a" base="cdna" title="CDNA 2">
  <hardware waves-per-simd="8" vgprs="512" vgpr-granule="8"/>
  <block name="SQ" accumulates="true"/>

  <bind name="l2_reads_out_level">TCC_EA_RDREQ_LEVEL</bind>
  <bind name="l2_writes_out_level">TCC_EA_WRREQ_LEVEL</bind>
  <bind name="l2_atomics_out">TCC_EA_ATOMIC</bind>
  <bind name="l2_atomics_out_level">TCC_EA_ATOMIC_LEVEL</bind>
  <bind name="l2_read_dram_stall">TCC_EA_RDREQ_DRAM_CREDIT_STALL</bind>
  <bind name="l2_read_gmi_stall">TCC_EA_RDREQ_GMI_CREDIT_STALL</bind>
  <bind name="l2_read_io_stall">TCC_EA_RDREQ_IO_CREDIT_STALL</bind>
  <bind name="l2_write_dram_stall">TCC_EA_WRREQ_DRAM_CREDIT_STALL</bind>
  <bind name="l2_write_gmi_stall">TCC_EA_WRREQ_GMI_CREDIT_STALL</bind>
  <bind name="l2_write_io_stall">TCC_EA_WRREQ_IO_CREDIT_STALL</bind>

  <events block="SQ" source="amd-2025">
    <event name="SQ_INSTS_VALU_ADD_F16" id="27"/>
    <event name="SQ_INSTS_VALU_MUL_F16" id="28"/>
    <event name="SQ_INSTS_VALU_FMA_F16" id="29"/>
    <event name="SQ_INSTS_VALU_TRANS_F16" id="30"/>
    <event name="SQ_INSTS_VALU_ADD_F32" id="31"/>
    <event name="SQ_INSTS_VALU_MUL_F32" id="32"/>
    <event name="SQ_INSTS_VALU_FMA_F32" id="33"/>
    <event name="SQ_INSTS_VALU_TRANS_F32" id="34"/>
    <event name="SQ_INSTS_VALU_ADD_F64" id="35"/>
    <event name="SQ_INSTS_VALU_MUL_F64" id="36"/>
    <event name="SQ_INSTS_VALU_FMA_F64" id="37"/>
    <event name="SQ_INSTS_VALU_TRANS_F64" id="38"/>
    <event name="SQ_INSTS_VALU_INT32" id="39"/>
    <event name="SQ_INSTS_VALU_INT64" id="40"/>
    <event name="SQ_INSTS_VALU_CVT" id="41"/>
    <event name="SQ_INSTS_VALU_MFMA_I8" id="42"/>
    <event name="SQ_INSTS_VALU_MFMA_F16" id="43"/>
    <event name="SQ_INSTS_VALU_MFMA_BF16" id="44"/>
    <event name="SQ_INSTS_VALU_MFMA_F32" id="45"/>
    <event name="SQ_INSTS_VALU_MFMA_F64" id="46"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_I8" id="47"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_F16" id="48"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_BF16" id="49"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_F32" id="50"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_F64" id="51"/>
    <event name="SQ_INSTS_MFMA" id="52"/>
    <event name="SQ_INSTS_VMEM_WR" id="53"/>
    <event name="SQ_INSTS_VMEM_RD" id="54"/>
    <event name="SQ_INSTS_VMEM" id="55"/>
    <event name="SQ_INSTS_SALU" id="56"/>
    <event name="SQ_INSTS_SMEM" id="57"/>
    <event name="SQ_INSTS_FLAT" id="58"/>
    <event name="SQ_INSTS_FLAT_LDS_ONLY" id="59"/>
    <event name="SQ_INSTS_LDS" id="60"/>
    <event name="SQ_INSTS_GDS" id="61"/>
    <event name="SQ_INSTS_EXP_GDS" id="63"/>
    <event name="SQ_INSTS_BRANCH" id="64"/>
    <event name="SQ_INSTS_SENDMSG" id="65"/>
    <event name="SQ_INSTS_VSKIPPED" id="66"/>
    <event name="SQ_INST_LEVEL_VMEM" id="67"/>
    <event name="SQ_INST_LEVEL_SMEM" id="68"/>
    <event name="SQ_INST_LEVEL_LDS" id="69"/>
    <event name="SQ_VALU_MFMA_BUSY_CYCLES" id="72"/>
    <event name="SQ_WAVE_CYCLES" id="74"/>
    <event name="SQ_WAIT_ANY" id="85"/>
    <event name="SQ_WAIT_INST_ANY" id="88"/>
    <event name="SQ_WAIT_INST_LDS" id="91"/>
    <event name="SQ_ACTIVE_INST_ANY" id="96"/>
    <event name="SQ_ACTIVE_INST_VMEM" id="97"/>
    <event name="SQ_ACTIVE_INST_LDS" id="98"/>
    <event name="SQ_ACTIVE_INST_VALU" id="99"/>
    <event name="SQ_ACTIVE_INST_SCA" id="100"/>
    <event name="SQ_ACTIVE_INST_EXP_GDS" id="101"/>
    <event name="SQ_ACTIVE_INST_MISC" id="102"/>
    <event name="SQ_ACTIVE_INST_FLAT" id="103"/>
    <event name="SQ_INST_CYCLES_VMEM_WR" id="104"/>
    <event name="SQ_INST_CYCLES_VMEM_RD" id="105"/>
    <event name="SQ_INST_CYCLES_SMEM" id="111"/>
    <event name="SQ_INST_CYCLES_SALU" id="112"/>
    <event name="SQ_THREAD_CYCLES_VALU" id="113"/>
    <event name="SQ_IFETCH" id="115"/>
    <event name="SQ_IFETCH_LEVEL" id="116"/>
    <event name="SQ_LDS_BANK_CONFLICT" id="121"/>
    <event name="SQ_LDS_ADDR_CONFLICT" id="122"/>
    <event name="SQ_LDS_UNALIGNED_STALL" id="123"/>
    <event name="SQ_LDS_MEM_VIOLATIONS" id="124"/>
    <event name="SQ_LDS_ATOMIC_RETURN" id="125"/>
    <event name="SQ_LDS_IDX_ACTIVE" id="126"/>
    <event name="SQ_ACCUM_PREV_HIRES" id="185" adds-up-previous="true"/>
    <event name="SQ_WAVES_RESTORED" id="186"/>
    <event name="SQ_WAVES_SAVED" id="187"/>
    <event name="SQ_INSTS_SMEM_NORM" id="188"/>
  </events>
  <events block="TA" source="amd-2025">
    <event name="TA_TA_BUSY" id="15"/>
    <event name="TA_TOTAL_WAVEFRONTS" id="32"/>
    <event name="TA_BUFFER_WAVEFRONTS" id="44"/>
    <event name="TA_BUFFER_READ_WAVEFRONTS" id="45"/>
    <event name="TA_BUFFER_WRITE_WAVEFRONTS" id="46"/>
    <event name="TA_BUFFER_ATOMIC_WAVEFRONTS" id="47"/>
    <event name="TA_BUFFER_TOTAL_CYCLES" id="49"/>
    <event name="TA_BUFFER_COALESCED_READ_CYCLES" id="52"/>
    <event name="TA_BUFFER_COALESCED_WRITE_CYCLES" id="53"/>
    <event name="TA_ADDR_STALLED_BY_TC_CYCLES" id="54"/>
    <event name="TA_ADDR_STALLED_BY_TD_CYCLES" id="55"/>
    <event name="TA_DATA_STALLED_BY_TC_CYCLES" id="56"/>
    <event name="TA_FLAT_WAVEFRONTS" id="100"/>
    <event name="TA_FLAT_READ_WAVEFRONTS" id="101"/>
    <event name="TA_FLAT_WRITE_WAVEFRONTS" id="102"/>
    <event name="TA_FLAT_ATOMIC_WAVEFRONTS" id="103"/>
  </events>
  <events block="TCC" source="amd-2025">
    <event name="TCC_REQ" id="3"/>
    <event name="TCC_STREAMING_REQ" id="4"/>
    <event name="TCC_NC_REQ" id="5"/>
    <event name="TCC_UC_REQ" id="6"/>
    <event name="TCC_CC_REQ" id="7"/>
    <event name="TCC_RW_REQ" id="8"/>
    <event name="TCC_PROBE" id="9"/>
    <event name="TCC_PROBE_ALL" id="10"/>
    <event name="TCC_READ" id="12"/>
    <event name="TCC_WRITE" id="13"/>
    <event name="TCC_ATOMIC" id="14"/>
    <event name="TCC_HIT" id="17"/>
    <event name="TCC_MISS" id="19"/>
    <event name="TCC_WRITEBACK" id="22"/>
    <event name="TCC_EA_WRREQ" id="26"/>
    <event name="TCC_EA_WRREQ_64B" id="27"/>
    <event name="TCC_EA_WR_UNCACHED_32B" id="29"/>
    <event name="TCC_EA_WRREQ_STALL" id="30"/>
    <event name="TCC_EA_WRREQ_IO_CREDIT_STALL" id="31"/>
    <event name="TCC_EA_WRREQ_GMI_CREDIT_STALL" id="32"/>
    <event name="TCC_EA_WRREQ_DRAM_CREDIT_STALL" id="33"/>
    <event name="TCC_TOO_MANY_EA_WRREQS_STALL" id="34"/>
    <event name="TCC_EA_WRREQ_LEVEL" id="35"/>
    <event name="TCC_EA_ATOMIC" id="36"/>
    <event name="TCC_EA_ATOMIC_LEVEL" id="37"/>
    <event name="TCC_EA_RDREQ" id="38"/>
    <event name="TCC_EA_RDREQ_32B" id="39"/>
    <event name="TCC_EA_RD_UNCACHED_32B" id="40"/>
    <event name="TCC_EA_RDREQ_IO_CREDIT_STALL" id="41"/>
    <event name="TCC_EA_RDREQ_GMI_CREDIT_STALL" id="42"/>
    <event name="TCC_EA_RDREQ_DRAM_CREDIT_STALL" id="43"/>
    <event name="TCC_EA_RDREQ_LEVEL" id="44"/>
    <event name="TCC_TAG_STALL" id="45"/>
    <event name="TCC_BUBBLE" id="56"/>
    <event name="TCC_NORMAL_WRITEBACK" id="68"/>
    <event name="TCC_ALL_TC_OP_WB_WRITEBACK" id="73"/>
    <event name="TCC_NORMAL_EVICT" id="74"/>
    <event name="TCC_ALL_TC_OP_INV_EVICT" id="80"/>
    <event name="TCC_EA_RDREQ_DRAM" id="102"/>
    <event name="TCC_EA_WRREQ_DRAM" id="103"/>
  </events>
  <events block="TCP" source="amd-2025">
    <event name="TCP_READ_TAGCONFLICT_STALL_CYCLES" id="11"/>
    <event name="TCP_WRITE_TAGCONFLICT_STALL_CYCLES" id="12"/>
    <event name="TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES" id="13"/>
    <event name="TCP_PENDING_STALL_CYCLES" id="22"/>
    <event name="TCP_TA_TCP_STATE_READ" id="27"/>
    <event name="TCP_VOLATILE" id="28"/>
    <event name="TCP_TOTAL_ACCESSES" id="29"/>
    <event name="TCP_TOTAL_READ" id="30"/>
    <event name="TCP_TOTAL_WRITE" id="32"/>
    <event name="TCP_TOTAL_ATOMIC_WITH_RET" id="38"/>
    <event name="TCP_TOTAL_ATOMIC_WITHOUT_RET" id="39"/>
    <event name="TCP_TOTAL_WRITEBACK_INVALIDATES" id="45"/>
    <event name="TCP_UTCL1_REQUEST" id="47"/>
    <event name="TCP_UTCL1_TRANSLATION_MISS" id="48"/>
    <event name="TCP_UTCL1_TRANSLATION_HIT" id="49"/>
    <event name="TCP_UTCL1_PERMISSION_MISS" id="50"/>
    <event name="TCP_TOTAL_CACHE_ACCESSES" id="60"/>
    <event name="TCP_TCP_LATENCY" id="65"/>
    <event name="TCP_TCC_READ_REQ_LATENCY" id="66"/>
    <event name="TCP_TCC_WRITE_REQ_LATENCY" id="67"/>
    <event name="TCP_TCC_READ_REQ" id="69"/>
    <event name="TCP_TCC_WRITE_REQ" id="70"/>
    <event name="TCP_TCC_ATOMIC_WITH_RET_REQ" id="71"/>
    <event name="TCP_TCC_ATOMIC_WITHOUT_RET_REQ" id="72"/>
    <event name="TCP_TCC_NC_READ_REQ" id="75"/>
    <event name="TCP_TCC_NC_WRITE_REQ" id="76"/>
    <event name="TCP_TCC_NC_ATOMIC_REQ" id="77"/>
    <event name="TCP_TCC_UC_READ_REQ" id="78"/>
    <event name="TCP_TCC_UC_WRITE_REQ" id="79"/>
    <event name="TCP_TCC_UC_ATOMIC_REQ" id="80"/>
    <event name="TCP_TCC_CC_READ_REQ" id="81"/>
    <event name="TCP_TCC_CC_WRITE_REQ" id="82"/>
    <event name="TCP_TCC_CC_ATOMIC_REQ" id="83"/>
    <event name="TCP_TCC_RW_READ_REQ" id="85"/>
    <event name="TCP_TCC_RW_WRITE_REQ" id="86"/>
    <event name="TCP_TCC_RW_ATOMIC_REQ" id="87"/>
  </events>
  <events block="TD" source="amd-2025">
    <event name="TD_TC_STALL" id="15"/>
    <event name="TD_SPI_STALL" id="18"/>
    <event name="TD_LOAD_WAVEFRONT" id="25"/>
    <event name="TD_ATOMIC_WAVEFRONT" id="26"/>
    <event name="TD_STORE_WAVEFRONT" id="27"/>
    <event name="TD_COALESCABLE_WAVEFRONT" id="32"/>
  </events>
</target>
