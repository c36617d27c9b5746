<!--
  Rules are tried on each kernel's totals. One whose condition has no value stays silent.
  A "limit" says what sets the kernel's pace; a "waste" is work or waiting that could be avoided.
  "stake" is a rough share of the kernel's time, to order findings by. {name} puts a value in the text.
-->
<definitions>
  <variable name="beyond_memory" expr="$memory_bandwidth > COALESCE($memory_nominal, $memory_bandwidth)">
    Whether more passes beyond L2 than memory can carry. No counter tells the Infinity Cache's share of it.
  </variable>
  <rule name="memory-bandwidth-bound" kind="limit" title="Memory bandwidth"
        when="$memory_load >= $saturated and $beyond_memory == 0" stake="$memory_load / 100">
    Memory is saturated.
    <message>Traffic beyond L2 is {memory_bandwidth}, {memory_load} of the {memory_ceiling} that memory gives.</message>
    <advice>Move fewer bytes: fuse it with its neighbours, use narrower types, or tile so that data is reused from cache.</advice>
  </rule>
  <rule name="infinity-cache-bound" kind="limit" title="Memory bandwidth" when="$beyond_memory" stake="1">
    More passes beyond L2 than memory can carry, so the Infinity Cache serves part of it.
    <message>Traffic beyond L2 is {memory_bandwidth}, more than the {memory_nominal} that memory gives, so the Infinity Cache serves part of it.</message>
    <advice>Move fewer bytes: fuse it with its neighbours, or use narrower types. Data that outgrows that cache will be slower still.</advice>
  </rule>
  <rule name="l2-bandwidth-bound" kind="limit" title="L2 bandwidth" when="$l2_load >= $saturated" stake="$l2_load / 100">
    L2 is saturated.
    <message>L2 serves {l2_traffic}, {l2_load} of what it can.</message>
    <advice>Reuse data closer to the ALUs: stage tiles in LDS, and give each work-item more outputs to keep in registers.</advice>
  </rule>
  <rule name="l1-bandwidth-bound" kind="limit" title="L1 bandwidth"
        when="$l1_load >= $saturated" stake="$l1_load / 100">
    The vector L1 is saturated.
    <message>The path through the first-level vector cache runs at {l1_load} of what it can.</message>
    <advice>Issue fewer, wider loads (float4), and keep reused values in registers or LDS.</advice>
  </rule>
  <rule name="lds-bandwidth-bound" kind="limit" title="LDS bandwidth" when="$lds_load >= $saturated" stake="$lds_load / 100">
    The LDS is saturated.
    <message>The LDS is busy in {lds_load} of the cycles.</message>
    <advice>Use 64-bit or 128-bit LDS accesses, and let each work-item reuse what it reads from registers.</advice>
  </rule>
  <rule name="compute-bound" kind="limit" title="Vector ALU" when="$valu_load >= $saturated" stake="$valu_load / 100">
    The vector ALU is saturated.
    <message>The vector ALUs are busy in {valu_load} of the cycles.</message>
    <advice>Execute fewer instructions: hoist index arithmetic, avoid divisions and doubles, use packed or fast math.</advice>
  </rule>
  <rule name="matrix-bound" kind="limit" title="Matrix cores" when="$matrix_load >= $saturated" stake="$matrix_load / 100">
    The matrix unit is saturated.
    <message>The matrix cores are busy in {matrix_load} of the cycles.</message>
    <advice>This is close to the best the chip does. Only a narrower type or less arithmetic will be much faster.</advice>
  </rule>
  <rule name="scalar-bound" kind="limit" title="Scalar ALU" when="$scalar_load >= $saturated" stake="$scalar_load / 100">
    The scalar ALU is saturated.
    <message>The scalar unit is busy in {scalar_load} of the cycles.</message>
    <advice>Unroll loops, and move uniform index arithmetic and branches out of them.</advice>
  </rule>
  <!-- Starting and ending a dispatch is taken to cost 2 us. The busier a unit is, the less that explains. -->
  <rule name="short-kernel" kind="limit" title="Too short"
        when="$kernel_time > 0 and $kernel_time &lt; 10000 and $highest_load &lt; $saturated"
        stake="MIN(2000 / $kernel_time, 1) * (1 - $highest_load / $saturated)">
    Nothing is known to be saturated, and a dispatch takes under 10 us.
    <message>A dispatch lasts {kernel_time}, so much of it is spent filling and draining the GPU.</message>
    <advice>Give each launch more work, or fuse it with its neighbours.</advice>
  </rule>
  <rule name="latency-bound" kind="limit" title="Latency"
        when="$kernel_time >= 10000 and $is_unsaturated and $wait_share >= 40"
        stake="MIN($wait_share, 100 - $highest_load) / 100">
    Nothing is saturated, and waves wait 40% of their time.
    <message>No unit is above {highest_load} of its ceiling, and waves spend {wait_share} of their time waiting.</message>
    <advice>Keep more loads in flight: unroll, load wider values and ahead of their use, and remove barriers.</advice>
  </rule>

  <variable name="requests_per_access" title="L2 requests per vector memory instruction"
            expr="$vector_l2_requests / $memory_instructions"/>
  <variable name="contiguous_requests" title="Most that a contiguous access needs" expr="$lanes * 16 / 64">
    Lanes that each move 16 bytes to neighbouring addresses, in requests of 64 bytes.
  </variable>
  <!-- The margin leaves room for accesses that are contiguous but not aligned. -->
  <rule name="uncoalesced-access" kind="waste" title="Uncoalesced access"
        when="$requests_per_access > 1.25 * $contiguous_requests"
        stake="(1 - $contiguous_requests / $requests_per_access) * COALESCE($wait_share / 100, 1)">
    A vector memory instruction makes a quarter more L2 requests than the widest contiguous one would.
    <message>A vector memory instruction makes {requests_per_access} L2 requests; a contiguous one needs at most {contiguous_requests}.</message>
    <advice>Let neighbouring work-items touch neighbouring addresses: swap the indices, use a structure of arrays, or transpose through LDS.</advice>
  </rule>

  <variable name="lds_conflict_share" title="LDS cycles lost to conflicts" unit="%"
            expr="100 * $lds_conflicts_per_access / (1 + $lds_conflicts_per_access)"/>
  <variable name="lds_slowdown" title="Time of an LDS access against one without conflicts"
            expr="1 + $lds_conflicts_per_access"/>
  <rule name="lds-bank-conflicts" kind="waste" title="LDS bank conflicts"
        when="$lds_conflict_share >= 20 and COALESCE($lds_load * $lds_conflict_share / 100 >= 2, 1)"
        stake="$lds_load * $lds_conflict_share / 10000">
    Conflicts take 20% of the LDS's busy cycles and 2% of the kernel's.
    <message>Bank conflicts take {lds_conflict_share} of the LDS's busy cycles, so an access takes {lds_slowdown} times as long.</message>
    <advice>Pad each row of the shared array by one element (tile[32][33]), or swizzle the index.</advice>
  </rule>

  <!-- Few waves matter only if the kernel waits, and if the grid has more waves to offer. -->
  <variable name="lacks_waves"
            expr="$possible_waves &lt; $wave_slots / 2 and $grid_waves > $possible_waves * $simds
                  and $highest_load &lt; $saturated"/>
  <variable name="occupancy_stake" expr="(1 - $possible_waves / $wave_slots) * $wait_share / 100"/>
  <rule name="occupancy-limited-by-registers" kind="waste" title="Occupancy (registers)"
        when="$lacks_waves and $limited_by_vgprs > 0.5" stake="$occupancy_stake">
    Under half the wave slots can be used, the grid has more waves, and nothing is saturated.
    <message>With {all_vgprs} vector registers a work-item, a SIMD holds {possible_waves} of {wave_slots}.</message>
    <advice>Ask for more waves with __launch_bounds__, unroll less, or split the kernel.</advice>
  </rule>
  <rule name="occupancy-limited-by-lds" kind="waste" title="Occupancy (LDS)"
        when="$lacks_waves and $limited_by_lds > 0.5" stake="$occupancy_stake">
    Under half the wave slots can be used, the grid has more waves, and nothing is saturated.
    <message>With {lds_allocation} of LDS a workgroup, a SIMD holds {possible_waves} of {wave_slots}.</message>
    <advice>Use smaller tiles, or share each tile among a larger workgroup.</advice>
  </rule>

  <rule name="register-spills" kind="waste" title="Spills to scratch"
        when="$scratch_allocation > 0" stake="$wait_share / 400">
    The kernel has scratch memory.
    <message>Each work-item has {scratch_allocation} of scratch memory, beside {all_vgprs} vector registers.</message>
    <advice>Build with -Rpass-analysis=kernel-resource-usage to see why. Set __launch_bounds__ to the real workgroup size, index local arrays by constants, and inline calls.</advice>
  </rule>

  <rule name="small-grid" kind="waste" title="Grid too small"
        when="$grid_waves &lt; $simds / 2 or $workgroups &lt; $cu_per_gpu / 2"
        stake="1 - MIN($grid_waves / $simds, $workgroups / $cu_per_gpu)">
    The launch fills under half the compute units or SIMDs.
    <message>A launch has too few workgroups ({workgroups}) for {cu_per_gpu} compute units, or too few waves ({grid_waves}) for {simds} SIMDs.</message>
    <advice>Split the work more finely, batch several problems in one launch, or run other kernels beside it on streams.</advice>
  </rule>

  <rule name="divergence" kind="waste" title="Divergence"
        when="$active_lane_share &lt; 65 and COALESCE($valu_load >= 5, 1)"
        stake="(1 - $active_lane_share / 100) * $valu_load / 100">
    Under 65% of the lanes are active (not counted on RDNA 1 and 2).
    <message>Only {active_lane_share} of the lanes are active in the mean vector instruction.</message>
    <advice>Group similar work in a wave, turn short branches into selects, and make the workgroup size a multiple of the wave size.</advice>
  </rule>

  <rule name="unused-matrix-cores" kind="waste" title="Matrix cores unused"
        when="$matrix_instructions == 0 and $fma_share >= 40 and $valu_load >= 40"
        stake="$fma_share * $valu_load / 20000">
    The vector ALUs are 40% busy, with 40% multiply-adds, and no matrix instruction runs (CDNA 2 on).
    <message>Fused multiply-adds are {fma_share} of the vector instructions, and none runs on the matrix cores.</message>
    <advice>If this is a matrix product or a convolution, use rocBLAS, hipBLASLt, rocWMMA or the MFMA intrinsics.</advice>
  </rule>

  <variable name="channel_imbalance" title="Busiest L2 channel against the mean"
            expr="$busiest_channel_requests / $mean_channel_requests"/>
  <variable name="busiest_channel_load" title="Busiest L2 channel" unit="%"
            expr="100 * $busiest_channel_requests / $kernel_cycles"/>
  <rule name="l2-channel-imbalance" kind="waste" title="L2 channel imbalance"
        when="$channel_imbalance >= 2 and $busiest_channel_load >= 25"
        stake="(1 - 1 / $channel_imbalance) * $busiest_channel_load / 100">
    One channel takes twice the mean, and a request in a quarter of the cycles.
    <message>The busiest L2 channel takes {channel_imbalance} times the mean number of requests.</message>
    <advice>Strides of a large power of two land on few channels: pad the leading dimension, or reorder the workgroups.</advice>
  </rule>

  <rule name="atomic-contention" kind="waste" title="Atomics"
        when="$atomic_share >= 25 and $wait_share >= 50 and $is_unsaturated"
        stake="$atomic_share * $wait_share / 10000">
    Atomics are a quarter of L2's requests, waves wait half their time, and nothing is saturated (CDNA).
    <message>Atomics are {atomic_share} of the requests to L2, and waves spend {wait_share} of their time waiting.</message>
    <advice>Reduce within the wave and the workgroup first, then issue one atomic for each workgroup.</advice>
  </rule>
</definitions>
