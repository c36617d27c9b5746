<definitions>
  <chart>
    <box name="cu" title="Compute units" lanes="0-3" load="alu_load">
      <figure label="VALU" of="valu_load"/>
      <figure label="matrix" of="matrix_load" except="gfx908"/>
      <figure label="SALU" of="scalar_load"/>
      <figure label="waves/CU" of="waves_per_cu"/>
      <figure label="VGPRs" of="all_vgprs"/>
      <figure label="LDS" of="lds_allocation"/>
      <figure label="scratch" of="scratch_allocation"/>
    </box>
    <box name="lds" title="LDS" lanes="0" load="lds_load">
      <arrow from="cu">
        <figure label="instr" of="lds_instructions"/>
        <figure of="lds_bandwidth"/>
      </arrow>
      <figure label="conflicts" of="lds_conflict_share"/>
      <figure label="latency" of="lds_latency"/>
    </box>
    <box name="l1" title="Vector L1" lanes="1" load="l1_load">
      <arrow from="cu">
        <figure label="read" of="l1_reads"/>
        <figure label="write" of="l1_writes"/>
        <figure of="l1_traffic"/>
      </arrow>
      <figure label="hit" of="l1_hit_rate"/>
      <figure label="stalled" of="l1_stall_l2_data"/>
    </box>
    <box name="scalar" title="Scalar L1" lanes="2" load="scalar_cache_load">
      <arrow from="cu">
        <figure label="read" of="scalar_requests"/>
        <figure of="scalar_bandwidth"/>
      </arrow>
      <figure label="hit" of="scalar_hit_rate"/>
    </box>
    <box name="icache" title="Instr. L1" lanes="3" load="icache_load">
      <arrow from="cu">
        <figure label="fetch" of="icache_requests"/>
        <figure of="icache_bandwidth"/>
      </arrow>
      <figure label="hit" of="icache_hit_rate"/>
      <figure label="latency" of="fetch_latency"/>
    </box>
    <box name="l2" title="L2" lanes="1-3" load="l2_load">
      <arrow from="l1">
        <figure label="read" of="l1_to_l2_reads"/>
        <figure label="write" of="l1_to_l2_writes"/>
        <figure of="l2_traffic"/>
      </arrow>
      <arrow from="scalar">
        <figure label="read" of="scalar_to_l2_reads"/>
        <figure of="scalar_to_l2_bandwidth"/>
      </arrow>
      <arrow from="icache">
        <figure label="read" of="icache_to_l2_reads"/>
        <figure of="icache_to_l2_bandwidth"/>
      </arrow>
      <figure label="hit" of="l2_hit_rate"/>
      <figure label="atomics" of="l2_atomics"/>
    </box>
    <box name="memory" title="Fabric and HBM" lanes="1-3" load="memory_load">
      <arrow from="l2">
        <figure label="read" of="fabric_reads"/>
        <figure of="memory_read_bandwidth"/>
        <figure label="write" of="fabric_writes"/>
        <figure of="memory_write_bandwidth"/>
      </arrow>
      <figure label="read latency" of="fabric_read_latency"/>
      <figure label="local reads" of="hbm_read_share"/>
    </box>
  </chart>

  <!-- "measured" names a column of roofline.csv. -->
  <roofline>
    <level name="HBM" bytes="$memory_bytes" measured="HBMBw" nominal="$memory_nominal"/>
    <level name="L2" bytes="$l2_bytes" measured="L2Bw" nominal="$l2_peak"/>
    <level name="L1" bytes="$l1_bytes" measured="L1Bw" nominal="64 * $cu_gigacycles"/>
    <level name="LDS" bytes="$lds_bytes" measured="LDSBw" nominal="128 * $cu_gigacycles"/>
    <type name="FP32" unit="FLOP">
      <pipe name="VALU" operations="$valu_f32_count" measured="FP32Flops" nominal="$valu_f32_per_clock * $cu_gigacycles"/>
      <pipe name="MFMA" operations="$mfma_f32_count" measured="MFMAF32Flops" nominal="$mfma_f32_per_clock * $cu_gigacycles"/>
    </type>
    <type name="FP64" unit="FLOP">
      <pipe name="VALU" operations="$valu_f64_count" measured="FP64Flops" nominal="$valu_f64_per_clock * $cu_gigacycles"/>
      <pipe name="MFMA" operations="$mfma_f64_count" measured="MFMAF64Flops" nominal="$mfma_f64_per_clock * $cu_gigacycles"
            except="gfx908"/>
    </type>
    <type name="FP16" unit="FLOP">
      <pipe name="VALU" operations="$valu_f16_count" measured="FP16Flops" nominal="$valu_f16_per_clock * $cu_gigacycles"/>
      <pipe name="MFMA" operations="$mfma_f16_count" measured="MFMAF16Flops" nominal="$mfma_f16_per_clock * $cu_gigacycles"/>
    </type>
    <type name="BF16" unit="FLOP">
      <pipe name="MFMA" operations="$mfma_bf16_count" measured="MFMABF16Flops"
            nominal="$mfma_bf16_per_clock * $cu_gigacycles"/>
    </type>
    <type name="FP8" unit="FLOP" only="cdna3">
      <pipe name="MFMA" operations="$f8_ops" measured="MFMAF8Flops" nominal="$mfma_f8_per_clock * $cu_gigacycles"/>
    </type>
    <!-- One counter holds the operations of both types. -->
    <type name="FP6" also="FP4" unit="FLOP" only="gfx950">
      <pipe name="MFMA" operations="$f6f4_ops" measured="MFMAF6Flops" nominal="$mfma_f6f4_per_clock * $cu_gigacycles"/>
    </type>
    <type name="I8" unit="IOP" except="gfx908">
      <pipe name="MFMA" operations="$i8_ops" measured="MFMAI8Ops"
            nominal="$mfma_i8_per_clock * $cu_gigacycles"/>
    </type>
    <type name="I32" unit="IOP" except="gfx908">
      <pipe name="VALU" operations="64 * SQ_INSTS_VALU_INT32" measured="I32Ops" nominal="128 * $cu_gigacycles"/>
    </type>
    <type name="I64" unit="IOP" except="gfx908">
      <pipe name="VALU" operations="64 * SQ_INSTS_VALU_INT64" measured="I64Ops" nominal="64 * $cu_gigacycles"/>
    </type>
    <!-- For the MI100, which counts no operations by type, and for kernels that do little arithmetic. -->
    <type name="INSTR" unit="instr">
      <pipe name="VALU" operations="SQ_INSTS_VALU" nominal="$cu_gigacycles"/>
    </type>
  </roofline>
</definitions>
