<family name="cdna3" base="cdna" title="CDNA 3">
  <hardware waves-per-simd="8" vgprs="512" vgpr-granule="8"/>

  <block name="CPC" per="xcc"/>
  <block name="CPF" per="xcc"/>
  <block name="GRBM" per="xcc"/>
  <block name="SPI" per="xcc se"/>
  <block name="TA" per="xcc se"/>
  <block name="TCA" per="xcc"/>
  <block name="TCC" per="xcc"/>
  <block name="TCP" per="xcc se"/>
  <block name="TD" per="xcc se"/>
  <block name="SQ" per="xcc se" accumulates="true"/>

  <bind name="l2_write_stall">TCC_EA0_WRREQ_STALL</bind>
  <bind name="l2_reads_out">TCC_EA0_RDREQ</bind>
  <bind name="l2_writes_out">TCC_EA0_WRREQ</bind>
  <bind name="l2_writes_out_64b">TCC_EA0_WRREQ_64B</bind>
  <bind name="fetched_bytes">
    128 * TCC_BUBBLE_sum + 64 * (TCC_EA0_RDREQ_sum - TCC_BUBBLE_sum - TCC_EA0_RDREQ_32B_sum) + 32 * TCC_EA0_RDREQ_32B_sum
  </bind>
  <bind name="matrix_flops">MfmaFlopsF16 + MfmaFlopsBF16 + MfmaFlopsF32 + MfmaFlopsF64 + MfmaFlopsF8</bind>
  <!-- To fit the four TCC slots of one pass, the rare 32-byte reads count as 64. -->
  <bind name="moved_bytes">1024 * WRITE_SIZE + 128 * TCC_BUBBLE_sum + 64 * (TCC_EA0_RDREQ_sum - TCC_BUBBLE_sum)</bind>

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
    <event name="SQ_INSTS_VALU_MFMA_F8" id="48"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_I8" id="49"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_F16" id="50"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_BF16" id="51"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_F32" id="52"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_F64" id="53"/>
    <event name="SQ_INSTS_VALU_MFMA_MOPS_F8" id="55"/>
    <event name="SQ_INSTS_MFMA" id="56"/>
    <event name="SQ_INSTS_VMEM_WR" id="57"/>
    <event name="SQ_INSTS_VMEM_RD" id="58"/>
    <event name="SQ_INSTS_VMEM" id="59"/>
    <event name="SQ_INSTS_SALU" id="60"/>
    <event name="SQ_INSTS_SMEM" id="61"/>
    <event name="SQ_INSTS_FLAT" id="62"/>
    <event name="SQ_INSTS_LDS" id="65"/>
    <event name="SQ_INSTS_GDS" id="66"/>
    <event name="SQ_INSTS_EXP_GDS" id="68"/>
    <event name="SQ_INSTS_BRANCH" id="69"/>
    <event name="SQ_INSTS_SENDMSG" id="70"/>
    <event name="SQ_INSTS_VSKIPPED" id="71"/>
    <event name="SQ_INST_LEVEL_VMEM" id="72"/>
    <event name="SQ_INST_LEVEL_SMEM" id="73"/>
    <event name="SQ_INST_LEVEL_LDS" id="74"/>
    <event name="SQ_VALU_MFMA_BUSY_CYCLES" id="77"/>
    <event name="SQ_WAVE_CYCLES" id="79"/>
    <event name="SQ_WAIT_ANY" id="90"/>
    <event name="SQ_WAIT_INST_ANY" id="93"/>
    <event name="SQ_WAIT_INST_LDS" id="96"/>
    <event name="SQ_ACTIVE_INST_ANY" id="101"/>
    <event name="SQ_ACTIVE_INST_VMEM" id="102"/>
    <event name="SQ_ACTIVE_INST_LDS" id="103"/>
    <event name="SQ_ACTIVE_INST_VALU" id="104"/>
    <event name="SQ_ACTIVE_INST_SCA" id="105"/>
    <event name="SQ_ACTIVE_INST_EXP_GDS" id="106"/>
    <event name="SQ_ACTIVE_INST_MISC" id="107"/>
    <event name="SQ_ACTIVE_INST_FLAT" id="108"/>
    <event name="SQ_INST_CYCLES_VMEM_WR" id="109"/>
    <event name="SQ_INST_CYCLES_VMEM_RD" id="110"/>
    <event name="SQ_INST_CYCLES_SMEM" id="116"/>
    <event name="SQ_INST_CYCLES_SALU" id="117"/>
    <event name="SQ_THREAD_CYCLES_VALU" id="118"/>
    <event name="SQ_IFETCH" id="120"/>
    <event name="SQ_IFETCH_LEVEL" id="121"/>
    <event name="SQ_LDS_BANK_CONFLICT" id="126"/>
    <event name="SQ_LDS_ADDR_CONFLICT" id="127"/>
    <event name="SQ_LDS_UNALIGNED_STALL" id="128"/>
    <event name="SQ_LDS_MEM_VIOLATIONS" id="129"/>
    <event name="SQ_LDS_ATOMIC_RETURN" id="130"/>
    <event name="SQ_LDS_IDX_ACTIVE" id="131"/>
    <event name="SQ_ACCUM_PREV_HIRES" id="184" adds-up-previous="true"/>
    <event name="SQ_WAVES_RESTORED" id="185"/>
    <event name="SQ_WAVES_SAVED" id="186"/>
    <event name="SQ_INSTS_SMEM_NORM" id="187"/>
    <event name="SQC_ICACHE_INPUT_VALID_READYB" id="257"/>
    <event name="SQC_ICACHE_BUSY_CYCLES" id="269"/>
    <event name="SQC_DCACHE_BUSY_CYCLES" id="289"/>
  </events>
  <events block="TA" source="amd-2025">
    <event name="TA_TA_BUSY" id="13"/>
    <event name="TA_TOTAL_WAVEFRONTS" id="29"/>
    <event name="TA_BUFFER_WAVEFRONTS" id="32"/>
    <event name="TA_BUFFER_READ_WAVEFRONTS" id="33"/>
    <event name="TA_BUFFER_WRITE_WAVEFRONTS" id="34"/>
    <event name="TA_BUFFER_ATOMIC_WAVEFRONTS" id="35"/>
    <event name="TA_BUFFER_TOTAL_CYCLES" id="37"/>
    <event name="TA_BUFFER_COALESCED_READ_CYCLES" id="40"/>
    <event name="TA_BUFFER_COALESCED_WRITE_CYCLES" id="41"/>
    <event name="TA_ADDR_STALLED_BY_TC_CYCLES" id="42"/>
    <event name="TA_ADDR_STALLED_BY_TD_CYCLES" id="43"/>
    <event name="TA_DATA_STALLED_BY_TC_CYCLES" id="44"/>
    <event name="TA_FLAT_WAVEFRONTS" id="51"/>
    <event name="TA_FLAT_READ_WAVEFRONTS" id="52"/>
    <event name="TA_FLAT_WRITE_WAVEFRONTS" id="53"/>
    <event name="TA_FLAT_ATOMIC_WAVEFRONTS" id="54"/>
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
    <event name="TCC_INTERNAL_PROBE" id="11"/>
    <event name="TCC_READ" id="12"/>
    <event name="TCC_WRITE" id="13"/>
    <event name="TCC_ATOMIC" id="14"/>
    <event name="TCC_HIT" id="17"/>
    <event name="TCC_MISS" id="19"/>
    <event name="TCC_WRITEBACK" id="22"/>
    <event name="TCC_EA0_WRREQ" id="26"/>
    <event name="TCC_EA0_WRREQ_64B" id="27"/>
    <event name="TCC_EA0_WRREQ_PROBE_COMMAND" id="28"/>
    <event name="TCC_EA0_WR_UNCACHED_32B" id="29"/>
    <event name="TCC_EA0_WRREQ_STALL" id="30"/>
    <event name="TCC_EA0_WRREQ_IO_CREDIT_STALL" id="31"/>
    <event name="TCC_EA0_WRREQ_GMI_CREDIT_STALL" id="32"/>
    <event name="TCC_EA0_WRREQ_DRAM_CREDIT_STALL" id="33"/>
    <event name="TCC_TOO_MANY_EA_WRREQS_STALL" id="34"/>
    <event name="TCC_EA0_WRREQ_LEVEL" id="35"/>
    <event name="TCC_EA0_ATOMIC" id="36"/>
    <event name="TCC_EA0_ATOMIC_LEVEL" id="37"/>
    <event name="TCC_EA0_RDREQ" id="38"/>
    <event name="TCC_EA0_RDREQ_32B" id="39"/>
    <event name="TCC_EA0_RD_UNCACHED_32B" id="40"/>
    <event name="TCC_EA0_RDREQ_IO_CREDIT_STALL" id="41"/>
    <event name="TCC_EA0_RDREQ_GMI_CREDIT_STALL" id="42"/>
    <event name="TCC_EA0_RDREQ_DRAM_CREDIT_STALL" id="43"/>
    <event name="TCC_EA0_RDREQ_LEVEL" id="44"/>
    <event name="TCC_TAG_STALL" id="45"/>
    <event name="TCC_BUBBLE" id="56"/>
    <event name="TCC_NORMAL_WRITEBACK" id="68"/>
    <event name="TCC_ALL_TC_OP_WB_WRITEBACK" id="73"/>
    <event name="TCC_NORMAL_EVICT" id="74"/>
    <event name="TCC_ALL_TC_OP_INV_EVICT" id="80"/>
    <event name="TCC_PROBE_EVICT" id="81"/>
    <event name="TCC_EA0_RDREQ_DRAM" id="102"/>
    <event name="TCC_EA0_WRREQ_DRAM" id="103"/>
  </events>
  <events block="TCP" source="amd-2025">
    <event name="TCP_READ_TAGCONFLICT_STALL_CYCLES" id="10"/>
    <event name="TCP_WRITE_TAGCONFLICT_STALL_CYCLES" id="11"/>
    <event name="TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES" id="12"/>
    <event name="TCP_PENDING_STALL_CYCLES" id="21"/>
    <event name="TCP_TA_TCP_STATE_READ" id="25"/>
    <event name="TCP_VOLATILE" id="26"/>
    <event name="TCP_TOTAL_ACCESSES" id="27"/>
    <event name="TCP_TOTAL_READ" id="28"/>
    <event name="TCP_TOTAL_WRITE" id="30"/>
    <event name="TCP_TOTAL_ATOMIC_WITH_RET" id="36"/>
    <event name="TCP_TOTAL_ATOMIC_WITHOUT_RET" id="37"/>
    <event name="TCP_TOTAL_WRITEBACK_INVALIDATES" id="43"/>
    <event name="TCP_UTCL1_REQUEST" id="45"/>
    <event name="TCP_UTCL1_TRANSLATION_MISS" id="47"/>
    <event name="TCP_UTCL1_TRANSLATION_HIT" id="48"/>
    <event name="TCP_UTCL1_PERMISSION_MISS" id="49"/>
    <event name="TCP_TOTAL_CACHE_ACCESSES" id="60"/>
    <event name="TCP_TCC_READ_REQ" id="65"/>
    <event name="TCP_TCC_WRITE_REQ" id="66"/>
    <event name="TCP_TCC_ATOMIC_WITH_RET_REQ" id="67"/>
    <event name="TCP_TCC_ATOMIC_WITHOUT_RET_REQ" id="68"/>
    <event name="TCP_TCC_NC_READ_REQ" id="71"/>
    <event name="TCP_TCC_NC_WRITE_REQ" id="72"/>
    <event name="TCP_TCC_NC_ATOMIC_REQ" id="73"/>
    <event name="TCP_TCC_UC_READ_REQ" id="74"/>
    <event name="TCP_TCC_UC_WRITE_REQ" id="75"/>
    <event name="TCP_TCC_UC_ATOMIC_REQ" id="76"/>
    <event name="TCP_TCC_CC_READ_REQ" id="77"/>
    <event name="TCP_TCC_CC_WRITE_REQ" id="78"/>
    <event name="TCP_TCC_CC_ATOMIC_REQ" id="79"/>
    <event name="TCP_TCC_RW_READ_REQ" id="80"/>
    <event name="TCP_TCC_RW_WRITE_REQ" id="81"/>
    <event name="TCP_TCC_RW_ATOMIC_REQ" id="82"/>
  </events>
  <events block="TD" source="amd-2025">
    <event name="TD_TC_STALL" id="12"/>
    <event name="TD_SPI_STALL" id="15"/>
    <event name="TD_LOAD_WAVEFRONT" id="16"/>
    <event name="TD_ATOMIC_WAVEFRONT" id="17"/>
    <event name="TD_STORE_WAVEFRONT" id="18"/>
    <event name="TD_COALESCABLE_WAVEFRONT" id="21"/>
  </events>
</family>
