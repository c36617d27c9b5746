<panel id="10" title="Instruction Mix">
  <table id="1" title="Overall Instruction Mix" columns="range">
    <count name="valu_instructions" title="VALU" unit="instr" except="gfx908" expr="SQ_INSTS_VALU - SQ_INSTS_MFMA">
      Vector ALU instructions issued, without those of the matrix cores.
    </count>
    <count name="vmem_instructions" title="VMEM" unit="instr" except="gfx908" expr="$vmem_issued">
      Vector memory instructions issued: global, generic, buffer and scratch.
    </count>
    <count name="lds_instructions" title="LDS" unit="instr" expr="SQ_INSTS_LDS">
      LDS instructions issued, cross-lane shuffles included.
    </count>
    <same as="mfma_instructions" title="MFMA" except="gfx908"/>
    <count name="salu_instructions" title="SALU" unit="instr" expr="SQ_INSTS_SALU">
      Scalar ALU instructions issued.
    </count>
    <count name="smem_instructions" title="SMEM" unit="instr" expr="SQ_INSTS_SMEM">
      Scalar memory instructions issued, such as loads of kernel arguments.
    </count>
    <count name="branch_instructions" title="Branch" unit="instr" expr="SQ_INSTS_BRANCH">
      Branch instructions issued.
    </count>
  </table>
  <table id="2" title="VALU Arithmetic Instruction Mix" columns="range">
    <count name="int32_instructions" title="INT32" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_INT32">
      Vector instructions on 32-bit integers.
    </count>
    <count name="int64_instructions" title="INT64" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_INT64">
      Vector instructions on 64-bit integers, often address arithmetic.
    </count>
    <count name="f16_add_instructions" title="F16-ADD" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_ADD_F16">
      Vector instructions for half-precision additions and subtractions.
    </count>
    <count name="f16_mul_instructions" title="F16-MUL" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_MUL_F16">
      Vector instructions for half-precision multiplications.
    </count>
    <count name="f16_fma_instructions" title="F16-FMA" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_FMA_F16">
      Vector instructions for half-precision fused multiply-adds.
    </count>
    <count name="f16_trans_instructions" title="F16-Trans" unit="instr" except="gfx908"
           expr="SQ_INSTS_VALU_TRANS_F16">
      Vector instructions for half-precision transcendental functions, such as roots and reciprocals.
    </count>
    <count name="f32_add_instructions" title="F32-ADD" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_ADD_F32">
      Vector instructions for single-precision additions and subtractions.
    </count>
    <count name="f32_mul_instructions" title="F32-MUL" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_MUL_F32">
      Vector instructions for single-precision multiplications.
    </count>
    <count name="f32_fma_instructions" title="F32-FMA" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_FMA_F32">
      Vector instructions for single-precision fused multiply-adds.
    </count>
    <count name="f32_trans_instructions" title="F32-Trans" unit="instr" except="gfx908"
           expr="SQ_INSTS_VALU_TRANS_F32">
      Vector instructions for single-precision transcendental functions, such as roots and reciprocals.
    </count>
    <count name="f64_add_instructions" title="F64-ADD" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_ADD_F64">
      Vector instructions for double-precision additions and subtractions.
    </count>
    <count name="f64_mul_instructions" title="F64-MUL" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_MUL_F64">
      Vector instructions for double-precision multiplications.
    </count>
    <count name="f64_fma_instructions" title="F64-FMA" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_FMA_F64">
      Vector instructions for double-precision fused multiply-adds.
    </count>
    <count name="f64_trans_instructions" title="F64-Trans" unit="instr" except="gfx908"
           expr="SQ_INSTS_VALU_TRANS_F64">
      Vector instructions for double-precision transcendental functions, such as roots and reciprocals.
    </count>
    <count name="conversion_instructions" title="Conversion" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_CVT">
      Vector instructions that convert between number types.
    </count>
  </table>
  <table id="3" title="VMEM Instruction Mix" columns="range">
    <count name="flat_instructions" title="Global/Generic Instr" unit="instr" expr="TA_FLAT_WAVEFRONTS_sum">
      Global and generic memory instructions.
    </count>
    <count name="flat_reads" title="Global/Generic Read" unit="instr" expr="TA_FLAT_READ_WAVEFRONTS_sum">
      Global and generic loads.
    </count>
    <count name="flat_writes" title="Global/Generic Write" unit="instr" expr="TA_FLAT_WRITE_WAVEFRONTS_sum">
      Global and generic stores.
    </count>
    <count name="flat_atomics" title="Global/Generic Atomic" unit="instr" expr="TA_FLAT_ATOMIC_WAVEFRONTS_sum">
      Global and generic atomics.
    </count>
    <count name="buffer_instructions" title="Spill/Stack Instr" unit="instr" expr="TA_BUFFER_WAVEFRONTS_sum">
      Buffer instructions. Compilers use them for spills and the stack, and tuned libraries for global memory.
    </count>
    <count name="buffer_coalescable" title="Spill/Stack Coalesceable Instr" unit="instr" only="gfx950"
           expr="TA_BUFFER_COALESCEABLE_WAVEFRONTS_sum">
      Buffer instructions whose addresses could be merged.
    </count>
    <count name="buffer_reads" title="Spill/Stack Read" unit="instr" expr="TA_BUFFER_READ_WAVEFRONTS_sum">
      Buffer loads.
    </count>
    <count name="buffer_writes" title="Spill/Stack Write" unit="instr" expr="TA_BUFFER_WRITE_WAVEFRONTS_sum">
      Buffer stores.
    </count>
    <count name="buffer_atomics" title="Spill/Stack Atomic" unit="instr" expr="TA_BUFFER_ATOMIC_WAVEFRONTS_sum">
      Buffer atomics.
    </count>
  </table>
  <table id="4" title="MFMA Arithmetic Instruction Mix" columns="range">
    <count name="mfma_i8_instructions" title="MFMA-I8" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_MFMA_I8">
      Matrix instructions with 8-bit integer inputs.
    </count>
    <count name="mfma_f8_instructions" title="MFMA-F8" unit="instr" only="cdna3" expr="SQ_INSTS_VALU_MFMA_F8">
      Matrix instructions with 8-bit floating-point inputs.
    </count>
    <count name="mfma_f16_instructions" title="MFMA-F16" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_MFMA_F16">
      Matrix instructions with half-precision inputs.
    </count>
    <count name="mfma_bf16_instructions" title="MFMA-BF16" unit="instr" except="gfx908"
           expr="SQ_INSTS_VALU_MFMA_BF16">
      Matrix instructions with bfloat16 inputs.
    </count>
    <count name="mfma_f32_instructions" title="MFMA-F32" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_MFMA_F32">
      Matrix instructions with single-precision inputs.
    </count>
    <count name="mfma_f64_instructions" title="MFMA-F64" unit="instr" except="gfx908" expr="SQ_INSTS_VALU_MFMA_F64">
      Matrix instructions with double-precision inputs.
    </count>
    <count name="mfma_f6f4_instructions" title="MFMA-F6F4" unit="instr" only="gfx950" expr="SQ_INSTS_VALU_MFMA_F6F4">
      Matrix instructions with 6-bit and 4-bit floating-point inputs.
    </count>
  </table>
</panel>
