<!--
  What the RDNA panels are written over. Where a file holds one of rocprofv3's derived counters in place of the
  events behind it, COALESCE falls back on that.
-->
<definitions>
  <variable name="lanes" expr="COALESCE(Wave_Size, 64 if Grid_Size / $waves > 32 else 32, 32)">
    Lanes of the kernel's waves. rocprofv3's files do not say, but the number of waves does.
  </variable>
  <!-- Global loads and stores, which most HIP kernels use, count as flat and not as TEX: seen on gfx1151. -->
  <variable name="flat_loads" uncounted="gfx10 gfx1100 gfx1101 gfx1102 gfx1103" expr="SQ_INSTS_FLAT_LOAD"/>
  <variable name="flat_stores" uncounted="gfx10 gfx1100 gfx1101 gfx1102 gfx1103" expr="SQ_INSTS_FLAT_STORE"/>
  <variable name="vector_loads" expr="SQ_INSTS_TEX_LOAD + COALESCE($flat_loads, 0 if SQ_INSTS_FLAT == 0 else $flat_loads)"/>
  <variable name="vector_stores" expr="SQ_INSTS_TEX_STORE + COALESCE($flat_stores, 0 if SQ_INSTS_FLAT == 0 else $flat_stores)"/>
  <variable name="address_unit_share" unit="%" expr="COALESCE(MemUnitBusy, 100 * TA_BUSY_max / $cycles)">
    Of the busiest unit. Before RDNA 4 only some of the units can be read, so their sum says nothing.
  </variable>
  <variable name="l2_line_bytes" expr="128">The most that a request moves. Writes on RDNA 4 move half of it.</variable>
  <variable name="l2_bytes" unit="bytes" expr="$l2_requests * $l2_line_bytes"/>
  <variable name="reads_beyond_l2"
            expr="COALESCE(GL2C_MC_RDREQ_sum,
                           GL2C_EA_RDREQ_32B_sum + GL2C_EA_RDREQ_64B_sum + GL2C_EA_RDREQ_96B_sum + GL2C_EA_RDREQ_128B_sum)"/>
  <variable name="writes_beyond_l2" expr="GL2C_MC_WRREQ_sum"/>
  <variable name="write_stall_cycles" expr="GL2C_MC_WRREQ_STALL_sum"/>
  <variable name="sized_read_bytes"
            expr="32 * GL2C_EA_RDREQ_32B_sum + 64 * GL2C_EA_RDREQ_64B_sum + 96 * GL2C_EA_RDREQ_96B_sum
                  + 128 * GL2C_EA_RDREQ_128B_sum"/>
  <variable name="other_write_bytes" expr="32"/>
  <variable name="memory_read_bytes" unit="bytes" expr="COALESCE($sized_read_bytes, 1024 * FETCH_SIZE)"/>
  <variable name="memory_write_bytes" unit="bytes"
            expr="COALESCE(64 * GL2C_EA_WRREQ_64B_sum + $other_write_bytes * ($writes_beyond_l2 - GL2C_EA_WRREQ_64B_sum),
                           1024 * WRITE_SIZE)"/>
  <variable name="valu_issue_peak" unit="Ginstr/s" expr="$simds * $max_sclk / 1000">
    A SIMD issues one 32-lane instruction a cycle.
  </variable>
  <variable name="valu_issues" expr="SQ_INSTS_VALU * $lanes / 32">A 64-lane instruction is issued in two halves.</variable>

  <!-- For the rules and the memory chart. What RDNA does not count is None. -->
  <variable name="wave_residency"
            expr="COALESCE(SQ_WAVE_CYCLES, OccupancyPercent / 100 * $max_waves_per_cu * $kernel_cu_cycles)"/>
  <variable name="valu_load" title="Vector ALU" unit="%" expr="100 * $valu_issues / ($kernel_cycles * $simds)"/>
  <variable name="scalar_load" title="Scalar ALU" unit="%" expr="100 * SQ_INSTS_SALU / ($kernel_cycles * $simds)"/>
  <variable name="lds_load" title="LDS" unit="%" expr="100 * SQC_LDS_IDX_ACTIVE / ($kernel_cu_cycles / 2)">
    Two compute units share an LDS.
  </variable>
  <variable name="l1_load" title="Vector memory path" unit="%"
            expr="$address_unit_busy if $memory_load &lt; $saturated else None">
    The address unit also counts as busy while it waits, so it says nothing once memory is saturated.
  </variable>
  <variable name="vector_l2_requests" expr="$l2_requests"/>
  <variable name="busiest_channel_requests" expr="reduce(GL2C_HIT, max) + reduce(GL2C_MISS, max)"/>
  <variable name="mean_channel_requests" expr="reduce(GL2C_HIT, avr) + reduce(GL2C_MISS, avr)"/>
  <variable name="active_lane_share" title="Active lanes" unit="%" expr="None"/>
  <variable name="matrix_load" unit="%" expr="None"/>
  <variable name="matrix_instructions" expr="None"/>
  <variable name="fma_share" unit="%" expr="None"/>
  <variable name="atomic_share" unit="%" expr="None"/>

  <rule name="memory-path-bound" kind="limit" title="Vector memory path"
        when="$memory_load == None and $address_unit_busy >= $saturated" stake="$address_unit_busy / 100">
    On RDNA, the vector memory unit is saturated and the load of memory is unknown.
    <message>The vector memory unit is busy or waiting in {address_unit_busy} of the cycles. Which level holds it up is not known.</message>
    <advice>Move fewer bytes, in wider accesses. To learn more, see what --explain memory_load says is missing.</advice>
  </rule>

  <architecture name="rdna">
    <variable name="memory_peak" title="Memory Bandwidth" unit="GB/s"
              expr="COALESCE($hbm_bw, $max_mclk / 1000 * 32 * $num_hbm_channels)">
      Nominal bandwidth of the GPU's memory. How it follows from the clock differs between kinds of memory.
    </variable>
  </architecture>

  <!-- Counters that all read 0 over a whole recording were not counting. -->
  <check counters="SQ_WAVES"/>
  <check counters="SQ_WAVE_CYCLES"/>
  <check counters="SQ_BUSY_CYCLES"/>
  <check counters="SQ_INSTS_VALU" with="SQ_INSTS_SALU SQ_INSTS_SMEM SQ_INSTS_LDS SQ_WAIT_ANY SQ_WAIT_INST_ANY"/>
  <check counters="VALUInsts"/>
  <check counters="OccupancyPercent"/>
  <check counters="TA_TA_BUSY"/>
  <check counters="MemUnitBusy"/>
  <check counters="GL2C_MISS" with="GL2C_HIT"/>
  <check counters="L2CacheHit"/>
  <check counters="FETCH_SIZE"/>
  <check counters="WRITE_SIZE"/>
  <check counters="GL2C_MC_RDREQ"/>
  <check counters="GL2C_MC_WRREQ" with="GL2C_EA_WRREQ_64B"/>

  <architecture name="gfx10 gfx11">
    <check counters="GL2C_EA_RDREQ_32B GL2C_EA_RDREQ_64B GL2C_EA_RDREQ_128B" with="GL2C_EA_RDREQ_96B"/>
  </architecture>

  <architecture name="gfx11 gfx12">
    <variable name="active_lane_share" title="Active lanes" unit="%" expr="100 * SQ_ITEMS_VALU / SQ_ITEMS_MAX_VALU"/>
  </architecture>

  <!--
    Sizes from a recording on a Radeon RX 9070 XT: reading 256 MiB took 1,048,578 requests beyond L2, filling
    256 MiB took 1,024,001, and the counters of the smaller sizes stayed at 0.
  -->
  <architecture name="gfx12">
    <variable name="address_unit_share" unit="%" expr="COALESCE(100 * TA_TA_BUSY_sum / $cu_cycles, MemUnitBusy)"/>
    <variable name="reads_beyond_l2" expr="GL2C_EA_RDREQ_sum"/>
    <variable name="writes_beyond_l2" expr="GL2C_EA_WRREQ_sum"/>
    <variable name="write_stall_cycles" expr="GL2C_EA_WRREQ_STALL_sum"/>
    <variable name="sized_read_bytes"
              expr="256 * GL2C_EA_RDREQ_sum - 224 * GL2C_EA_RDREQ_32B_sum - 192 * GL2C_EA_RDREQ_64B_sum
                    - 128 * GL2C_EA_RDREQ_128B_sum">
      A read that is not counted at a smaller size is taken to be 256 bytes.
    </variable>
    <variable name="other_write_bytes" expr="256">
      Too many for scattered writes, which no counter tells from full ones.
    </variable>
    <check counters="GL2C_EA_RDREQ" with="GL2C_EA_RDREQ_32B GL2C_EA_RDREQ_64B GL2C_EA_RDREQ_128B"/>
    <check counters="GL2C_EA_WRREQ" with="GL2C_EA_WRREQ_64B"/>
  </architecture>
</definitions>
