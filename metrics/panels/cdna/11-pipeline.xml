<panel id="11" title="Compute Pipeline">
  <table id="1" title="Compute Speed-of-Light" columns="peak">
    <same as="valu_flops" title="VALU FLOPs" except="gfx908"/>
    <same as="valu_iops" title="VALU IOPs" except="gfx908"/>
    <same as="mfma_flops_f8" title="MFMA FLOPs (F8)" only="cdna3"/>
    <same as="mfma_flops_bf16" title="MFMA FLOPs (BF16)" except="gfx908"/>
    <same as="mfma_flops_f16" title="MFMA FLOPs (F16)" except="gfx908"/>
    <same as="mfma_flops_f32" title="MFMA FLOPs (F32)" except="gfx908"/>
    <same as="mfma_flops_f64" title="MFMA FLOPs (F64)" except="gfx908"/>
    <same as="mfma_flops_f6f4" title="MFMA FLOPs (F6F4)" only="gfx950"/>
    <same as="mfma_iops_i8" title="MFMA IOPs (INT8)" except="gfx908"/>
  </table>
  <table id="2" title="Pipeline Statistics" columns="range">
    <same as="ipc" title="IPC"/>
    <metric name="issued_ipc" title="IPC (Issued)" unit="instr/cycle"
            expr="(SQ_INSTS_VALU + SQ_INSTS_VMEM + SQ_INSTS_SALU + SQ_INSTS_SMEM + SQ_INSTS_BRANCH + SQ_INSTS_SENDMSG + SQ_INSTS_VSKIPPED + SQ_INSTS_LDS) / SQ_ACTIVE_INST_ANY">
      Instructions issued for each cycle in which any was being executed.
    </metric>
    <same as="salu_utilization" title="SALU Utilization"/>
    <same as="valu_utilization" title="VALU Utilization"/>
    <metric name="valu_coissue" title="VALU Co-Issue Efficiency" unit="%" only="gfx950"
            expr="100 * SQ_ACTIVE_INST_VALU2 / (SQ_ACTIVE_INST_VALU - SQ_ACTIVE_INST_VALU2)">
      Cycles that issued two vector instructions, against those that issued one.
    </metric>
    <same as="vmem_utilization" title="VMEM Utilization" except="gfx908"/>
    <same as="branch_utilization" title="Branch Utilization" except="gfx908"/>
    <same as="valu_active_threads" title="VALU Active Threads"/>
    <same as="mfma_utilization" title="MFMA Utilization" except="gfx908"/>
    <metric name="mfma_instruction_cycles" title="MFMA Instruction Cycles" unit="cycles/instr" except="gfx908"
            expr="SQ_VALU_MFMA_BUSY_CYCLES / SQ_INSTS_MFMA">
      Cycles that the mean matrix instruction took.
    </metric>
    <metric name="vmem_latency" title="VMEM Latency" unit="cycles" except="gfx908"
            expr="accumulate(SQ_INST_LEVEL_VMEM, HIGH_RES) / SQ_INSTS_VMEM">
      Mean time from the issue of a vector memory instruction to its completion.
    </metric>
    <metric name="smem_latency" title="SMEM Latency" unit="cycles" except="gfx908"
            expr="accumulate(SQ_INST_LEVEL_SMEM, HIGH_RES) / SQ_INSTS_SMEM">
      Mean time from the issue of a scalar memory instruction to its completion.
    </metric>
  </table>
  <table id="3" title="Arithmetic Operations" columns="range">
    <count name="total_flops" title="FLOPs (Total)" unit="operations" except="gfx908"
           expr="$valu_flop_count + $mfma_f16_count + $bf16_ops + $mfma_f32_count + $mfma_f64_count + $narrow_flop_count">
      Floating-point operations of every type, vector and matrix.
    </count>
    <count name="total_iops" title="IOPs (Total)" unit="operations" except="gfx908" expr="$valu_iop_count + $i8_ops">
      Integer operations, vector and matrix.
    </count>
    <count name="f8_ops" title="F8 OPs" unit="operations" only="cdna3" expr="512 * SQ_INSTS_VALU_MFMA_MOPS_F8">
      8-bit floating-point operations, all on the matrix cores.
    </count>
    <count name="f16_ops" title="F16 OPs" unit="operations" except="gfx908" expr="$valu_f16_count + $mfma_f16_count">
      Half-precision operations, vector and matrix.
    </count>
    <count name="bf16_ops" title="BF16 OPs" unit="operations" except="gfx908"
           expr="$mfma_bf16_count">
      Bfloat16 operations on the matrix cores.
    </count>
    <count name="f32_ops" title="F32 OPs" unit="operations" except="gfx908" expr="$valu_f32_count + $mfma_f32_count">
      Single-precision operations, vector and matrix.
    </count>
    <count name="f64_ops" title="F64 OPs" unit="operations" except="gfx908" expr="$valu_f64_count + $mfma_f64_count">
      Double-precision operations, vector and matrix.
    </count>
    <count name="f6f4_ops" title="F6F4 OPs" unit="operations" only="gfx950" expr="512 * SQ_INSTS_VALU_MFMA_MOPS_F6F4">
      6-bit and 4-bit floating-point operations, all on the matrix cores.
    </count>
    <count name="i8_ops" title="INT8 OPs" unit="operations" except="gfx908" expr="SQ_INSTS_VALU_MFMA_MOPS_I8 * 512">
      8-bit integer operations on the matrix cores.
    </count>
  </table>
</panel>
