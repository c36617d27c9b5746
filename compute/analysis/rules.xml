<!--
  Rules about a trace, in the form of those about counters (metrics/panels/rules.xml).
  Each section is tried on its subject. A <measurement> is made in src/traces/analysis/facts.rs, and
  a <variable> is a formula. Either is shown to users, and can be held to a threshold, if it has a
  title. What was not recorded has no value, and a rule whose condition has none stays silent.
  Where the trace can be replayed, src/traces/analysis/remedies.rs predicts the gain. Elsewhere,
  "stake" is a rough share of $time: the time from each GPU's first work to its last, summed over GPUs.
  GPUs run side by side, so the time at stake is that share of their mean.
-->
<definitions>
  <run>
    <measurement name="time" unit="ns"/>
    <measurement name="has_true_gaps"/>
    <measurement name="steps"/>
    <measurement name="step_time" title="Step" unit="ns"/>
    <measurement name="wall_time" title="Wall time" unit="ns"/>
    <measurement name="busy_time" title="GPU busy time" unit="ns"/>
    <measurement name="idle_time" title="GPU idle time" unit="ns"/>
    <variable name="gpu_busy" title="GPU busy" unit="%" expr="100 * $busy_time / $time"/>
    <measurement name="kernel_total" title="Time of all dispatches" unit="ns"/>
    <measurement name="dispatches" title="Dispatches"/>
    <measurement name="impossible_times" title="Impossible times"/>
    <measurement name="gaps" title="Gaps"/>
    <measurement name="longest_gap" title="Longest gap" unit="ns"/>
    <measurement name="launch_latency" title="Median latency of a launch on an idle GPU" unit="ns"/>
    <measurement name="idle_launching" title="Idle: host late between launches" unit="ns"/>
    <measurement name="idle_host" title="Idle: host late with other work" unit="ns"/>
    <measurement name="idle_call" title="Idle: host inside slow calls" unit="ns"/>
    <measurement name="idle_synchronisation" title="Idle: synchronisation" unit="ns"/>
    <measurement name="idle_copy" title="Idle: copies" unit="ns"/>
    <measurement name="idle_allocation" title="Idle: allocating and freeing" unit="ns"/>
    <measurement name="idle_other_stream" title="Idle: waiting on another stream" unit="ns"/>
    <measurement name="idle_other_process" title="Idle: another process had the GPU" unit="ns"/>
    <measurement name="idle_latency" title="Idle: launched, not yet started" unit="ns"/>
    <measurement name="idle_brief" title="Idle: gaps under 100 us" unit="ns"/>
    <measurement name="idle_unknown" title="Idle: cause not recorded" unit="ns"/>
    <measurement name="peak_memory" title="Most memory held on one GPU" unit="bytes"/>
    <measurement name="imbalance" title="Imbalance across ranks" unit="%"/>

    <variable name="starved_time" unit="ns" expr="$idle_launching + $idle_latency + $idle_brief"/>
    <variable name="starved_share" unit="%" expr="100 * $starved_time / $time"/>
    <variable name="gap_per_launch" unit="ns" expr="$starved_time / $dispatches"/>
    <variable name="mean_kernel" unit="ns" expr="$kernel_total / $dispatches"/>
    <rule name="launch-bound" kind="limit" title="Launch bound"
          when="$has_true_gaps and $dispatches >= 20 and $starved_share >= 15 and $gap_per_launch &lt; 1e6" stake="$starved_share / 100">
      Short gaps between launches take 15% of the GPU's time.
      <message>The GPU waits between launches for {starved_share} of its time: {gap_per_launch} for each kernel, which runs for {mean_kernel} on average.</message>
      <advice>Launch less often: capture the sequence in a HIP graph (in PyTorch, torch.compile with mode="reduce-overhead"), fuse kernels, or give each more work with a larger batch.</advice>
    </rule>

    <measurement name="tiny_dispatches" title="Dispatches under 10 us"/>
    <measurement name="tiny_time" unit="ns"/>
    <variable name="tiny_share" unit="%" expr="100 * $tiny_time / $kernel_total"/>
    <!-- Starting and ending a dispatch is taken to cost 2 us. -->
    <variable name="tiny_cost" unit="ns" expr="MIN($tiny_time, 2000 * $tiny_dispatches)"/>
    <rule name="many-tiny-kernels" kind="waste" title="Many tiny kernels"
          when="$tiny_dispatches >= 40 and $tiny_dispatches >= $dispatches / 3 and $tiny_share >= 10"
          stake="$tiny_cost / $time">
      A third of the dispatches last under 10 us, and take 10% of the kernels' time.
      <message>{tiny_dispatches} of {dispatches} dispatches last under 10 us, too short to fill the GPU, and take {tiny_share} of the kernels' time.</message>
      <advice>Fuse neighbouring kernels, or use batched forms that do many small problems in one launch.</advice>
    </rule>

    <measurement name="pauses" title="Long pauses of the host"/>
    <variable name="host_share" unit="%" expr="100 * $idle_host / $time"/>
    <rule name="host-bound" kind="limit" title="Host work"
          when="$has_true_gaps and $host_share >= 15" stake="$host_share / 100">
      Long pauses of the host take 15%.
      <message>For {host_share} of its time the GPU waits while the host does something else, outside any traced call. The number of such pauses over 1 ms is {pauses}.</message>
      <advice>Find out what runs in the longest gaps, with ROCTx ranges or rocprof-sys-sample, and do it while kernels run: prefetch input, move it to another thread. If it is only set-up, leave it out with --start or --range.</advice>
    </rule>

    <variable name="call_share" unit="%" expr="100 * $idle_call / $time"/>
    <rule name="slow-calls" kind="limit" title="Slow calls"
          when="$has_true_gaps and $call_share >= 15" stake="$call_share / 100">
      Calls that neither wait, copy nor allocate take 15%.
      <message>For {call_share} of its time the GPU waits while the host is inside calls that neither wait for it, copy nor allocate.</message>
      <advice>A kernel's first launch loads its code, and modules, streams and graphs are slow to create. Do that once in a warm-up, and leave the warm-up out with --start or --range.</advice>
    </rule>

    <variable name="unknown_share" unit="%" expr="100 * $idle_unknown / $time"/>
    <rule name="unexplained-idle" kind="limit" title="Idle GPU"
          when="$has_true_gaps and $unknown_share >= 15" stake="$unknown_share / 100">
      Long gaps take 15%, and calls were not traced.
      <message>The GPU is idle for {unknown_share} of its time in gaps of up to {longest_gap}, and the trace lacks the calls that would say why.</message>
      <advice>Record again with rocprofv3 --runtime-trace. If the gaps are only set-up, leave them out with --start.</advice>
    </rule>

    <measurement name="synchronisations" title="Waits of the host"/>
    <variable name="synchronisation_share" unit="%" expr="100 * $idle_synchronisation / $time"/>
    <rule name="needless-synchronisation" kind="waste" title="Frequent synchronisation"
          when="$has_true_gaps and $synchronisations >= 10 and $synchronisation_share >= 5"
          stake="$synchronisation_share / 100">
      Ten or more waits idle the GPU for 5%.
      <message>The host waits for the GPU {synchronisations} times in {dispatches} dispatches. Each wait drains the queue, which idles the GPU for {synchronisation_share} of its time.</message>
      <advice>A stream keeps its order by itself: wait only where the host reads a result. Order streams with hipStreamWaitEvent. In PyTorch, look for .item(), .cpu() and printing in the loop.</advice>
    </rule>

    <variable name="stream_share" unit="%" expr="100 * $idle_other_stream / $time"/>
    <rule name="stream-dependency" kind="waste" title="Waiting on another stream"
          when="$has_true_gaps and $stream_share >= 10" stake="$stream_share / 100">
      Waits for other streams take 10%.
      <message>For {stream_share} of the GPU's time, work is queued but held by a wait for another stream.</message>
      <advice>Keep a chain of dependent kernels on one stream, record events as early as they can be, and queue independent work to run meanwhile.</advice>
    </rule>

    <variable name="shared_share" unit="%" expr="100 * $idle_other_process / $time"/>
    <rule name="shared-gpu" kind="limit" title="Processes share a GPU"
          when="$shared_share >= 15" stake="$shared_share / 100">
      Other processes have the GPU for 15%.
      <message>For {shared_share} of their time, processes run nothing while another has their GPU.</message>
      <advice>If each rank should have a GPU of its own, call hipSetDevice with the local rank or set ROCR_VISIBLE_DEVICES for each.</advice>
    </rule>

    <measurement name="copies" title="Copies"/>
    <measurement name="small_copies" title="Small copies"/>
    <measurement name="small_copy_time" unit="ns"/>
    <variable name="small_copy_share" unit="%" expr="100 * $small_copies / $copies"/>
    <measurement name="copy_overhead" unit="ns"/>
    <variable name="small_copy_cost" unit="ns" expr="$small_copy_time + COALESCE($copy_overhead, 0) * $small_copy_share / 100"/>
    <rule name="small-copies" kind="waste" title="Many small copies"
          when="$small_copies >= 50 and $small_copy_cost >= 0.05 * $time" stake="$small_copy_cost / $time">
      50 or more copies under 64 KiB (without sizes: under 15 us) take 5%.
      <message>{small_copies} copies, {small_copy_share} of all, are so small that nearly all of their time is fixed cost. With the calls around them they take {small_copy_cost}.</message>
      <advice>Pack the pieces into one buffer and copy that once, or keep the data on the GPU.</advice>
    </rule>

    <measurement name="pageable_copies" title="Copies that look pageable"/>
    <measurement name="pageable_time" unit="ns"/>
    <rule name="pageable-copies" kind="waste" title="Copies from pageable memory"
          when="$pageable_time >= 0.05 * $time" stake="$pageable_time / $time / 2">
      Copies that were staged, pinned on the way, or held up an asynchronous call take 5%. This is an inference, unless the trace says "Pageable", as PyTorch's does.
      <message>{pageable_copies} of the copies, which take {pageable_time}, behave as if their host memory were not pinned: the runtime staged or pinned it, or held up an asynchronous call.</message>
      <advice>Allocate the host buffers with hipHostMalloc, or pin them once with hipHostRegister. In PyTorch, use pin_memory=True and non_blocking=True.</advice>
    </rule>

    <measurement name="copy_time" title="Time with a copy running" unit="ns"/>
    <measurement name="hidden_copy_time" unit="ns"/>
    <variable name="copy_overlap" title="Copy time hidden by compute" unit="%" expr="100 * $hidden_copy_time / $copy_time"/>
    <variable name="exposed_copy_time" unit="ns" expr="$copy_time - $hidden_copy_time - $small_copy_time"/>
    <!-- No more can be hidden than there is compute to hide it behind. -->
    <rule name="copies-not-overlapped" kind="waste" title="Copies not overlapped"
          when="$has_true_gaps and $exposed_copy_time >= 0.1 * $time and $busy_time - $hidden_copy_time >= 0.1 * $time"
          stake="MIN($exposed_copy_time, $busy_time - $hidden_copy_time) / $time">
      Large copies run alone for 10%, and there is compute to hide them behind.
      <message>Large copies run for {exposed_copy_time} with no kernel beside them. Kernels run during {copy_overlap} of all copy time.</message>
      <advice>Split the data into chunks, and copy one with hipMemcpyAsync on a second stream while another is computed on.</advice>
    </rule>
    <!-- With the time in copy calls, which is all there is to go by where copies were not traced. -->
    <variable name="copy_wait" unit="ns" expr="$idle_copy - COALESCE($small_copy_cost, 0)"/>
    <variable name="copy_wait_share" unit="%" expr="100 * $copy_wait / $time"/>
    <rule name="copy-bound" kind="limit" title="Copy bound"
          when="$has_true_gaps and $copy_wait_share >= 25" stake="$copy_wait_share / 100">
      Copies that are not small, with their calls, idle the GPU for 25%.
      <message>The GPU waits for copies for {copy_wait_share} of its time: {copy_wait}, against {busy_time} in kernels.</message>
      <advice>Move less, and less often: keep data on the GPU between kernels, copy back only results, and use narrower types.</advice>
    </rule>

    <measurement name="allocations" title="Calls that allocate"/>
    <measurement name="frees" title="Calls that free"/>
    <measurement name="allocation_time" unit="ns"/>
    <!-- A free waits for the GPU, so the time in the calls counts only where nothing better is known. -->
    <variable name="allocation_cost" unit="ns" expr="COALESCE($idle_allocation, $allocation_time)"/>
    <rule name="allocation-in-loop" kind="waste" title="Allocation in the loop"
          when="MIN($allocations, $frees) >= MIN(20, MAX(COALESCE($steps, 20) - 1, 3)) and $allocation_cost >= 0.03 * $time" stake="$allocation_cost / $time">
      20 or more allocations and frees idle the GPU for 3%.
      <message>The program allocates {allocations} times and frees {frees} times, which holds it up for {allocation_cost}.</message>
      <advice>Allocate once and reuse the buffers, carve small ones out of a large one, or take them from a pool with hipMallocAsync.</advice>
    </rule>

    <measurement name="collective_time" title="Time with a collective running" unit="ns"/>
    <measurement name="hidden_collective_time" unit="ns"/>
    <variable name="collective_overlap" title="Collective time hidden by compute" unit="%"
              expr="100 * $hidden_collective_time / $collective_time"/>
    <variable name="exposed_collective_share" unit="%" expr="100 * ($collective_time - $hidden_collective_time) / $time"/>
    <rule name="collectives-not-overlapped" kind="waste" title="Collectives not overlapped"
          when="$has_true_gaps and $exposed_collective_share >= 10" stake="$exposed_collective_share / 100">
      Collectives run alone for 10%.
      <message>Collectives run with no compute beside them for {exposed_collective_share} of the GPU's time. Compute runs beside them for {collective_overlap} of their own time.</message>
      <advice>If one rank is late, mend that first: the others wait for it inside the collective. Then start each collective early on a stream of its own, in buckets, while compute goes on.</advice>
    </rule>
  
    <measurement name="paging_time" unit="ns"/>
    <measurement name="page_faults"/>
    <measurement name="migrated" unit="bytes"/>
    <rule name="page-migration" kind="waste" title="Pages move on demand" when="$paging_time >= 0.05 * $time" stake="$paging_time / $time">
      Page faults and migrations on demand take 5%.
      <message>The driver takes {paging_time} to serve {page_faults} page faults of the GPU and to move {migrated} on demand. Whoever touched the page waits meanwhile.</message>
      <advice>Move managed memory ahead of its use with hipMemPrefetchAsync, give what both sides touch a home with hipMemAdvise, or use hipMalloc and copy.</advice>
    </rule>

    <measurement name="evicted_time" unit="ns"/>
    <measurement name="evictions"/>
    <rule name="queue-eviction" kind="waste" title="The driver stops the queues" when="$evicted_time >= 0.02 * $time" stake="$evicted_time / $time">
      The driver has the queues off the GPU for 2%.
      <message>The driver takes the queues off the GPU {evictions} times, for {evicted_time} in all. Kernels stand still meanwhile, and seem to last longer.</message>
      <advice>The table of the driver's events has the cause. For userptr or svm, the kernel moved pinned or managed pages: turn off NUMA balancing, and do not free or fork over pinned memory in the loop. For ttm, device memory is oversubscribed.</advice>
    </rule>
  </run>

  <!-- A job that has stopped. src/traces/analysis/in_flight.rs adds the names to each message. -->
  <stoppage>
    <measurement name="faults"/>
    <measurement name="stalled" unit="ns"/>
    <measurement name="longest_kernel" unit="ns"/>
    <measurement name="collective_wait" unit="ns"/>
    <measurement name="absent_ranks"/>
    <variable name="long" unit="ns" expr="MAX(1e8, 10 * $longest_kernel)"/>
    <rule name="gpu-fault" kind="limit" title="The GPU faulted" when="$faults >= 1" stake="0">
      A GPU reported a fault.
      <message>The driver stopped the program's work.</message>
      <advice>Check the indices and the buffers of the kernels in flight. Several may have run at once; AMD_SERIALIZE_KERNEL=3 leaves one. With --memory-allocation-trace, the report names the buffer near the address.</advice>
    </rule>
    <rule name="rank-not-in-collective" kind="limit" title="Ranks wait in a collective" when="$faults &lt; 1 and $absent_ranks >= 1 and $collective_wait >= $long" stake="0">
      A collective has been in flight for 100 ms and ten times the longest kernel, and some rank is not in it.
      <message>A collective has been in flight for {collective_wait}.</message>
      <advice>Look at what the missing rank did last, with --rank. A branch that only some ranks take, uneven batches or an exception on one rank leave the others waiting.</advice>
    </rule>
    <rule name="work-in-flight" kind="limit" title="Work did not finish"
          when="$faults &lt; 1 and $stalled >= $long and ($absent_ranks &lt; 1 or $collective_wait &lt; $long)" stake="0">
      A queue has finished nothing for as long.
      <message>A queue finished nothing for the last {stalled}.</message>
      <advice>In flight does not mean at fault: it may wait for another queue, the host or another rank. Look for a loop that cannot end, a flag that nobody sets, or a barrier that only some threads reach.</advice>
    </rule>
  </stoppage>

  <!-- The rank that the others wait for, against their mean. -->
  <straggler>
    <measurement name="time" unit="ns"/>
    <measurement name="others"/>
    <measurement name="own_compute" unit="ns"/>
    <measurement name="others_compute" unit="ns"/>
    <measurement name="own_collectives" unit="ns"/>
    <measurement name="others_collectives" unit="ns"/>
    <variable name="excess" unit="%" expr="100 * ($own_compute / $others_compute - 1)"/>
    <variable name="work_stake" expr="($own_compute - $others_compute) * $others / $time"/>
    <variable name="wait_stake" expr="($others_collectives - $own_collectives) * $others / $time"/>
    <rule name="rank-imbalance" kind="limit" title="Uneven work across ranks"
          when="$excess >= 10 and $work_stake >= 0.03" stake="$work_stake">
      The straggler computes 10% more than the others.
      <message>It computes for {own_compute}, {excess} more than the {others_compute} of the other ranks on average.</message>
      <advice>Share the work more evenly. If it is even already, compare this rank's kernels with another's (--rank) and check its GPU's clocks and temperature.</advice>
    </rule>
    <rule name="late-rank" kind="limit" title="One rank is late"
          when="$wait_stake >= 0.05 and $wait_stake > 2 * $work_stake" stake="$wait_stake">
      The others wait for the straggler, though it computes no more.
      <message>The other ranks spend {others_collectives} in collectives on average and it only {own_collectives}, so they wait for it; its {own_compute} of compute against their {others_compute} does not explain that.</message>
      <advice>Look at its gaps with --rank: slow input, logging or checkpoints on one rank, or a core that it shares.</advice>
    </rule>
  </straggler>

  <!-- Resources are those that the kernel spent most time with. -->
  <kernel>
    <measurement name="time" unit="ns"/>
    <measurement name="concurrency"/>
    <measurement name="is_programs"/>
    <measurement name="kernel_share" unit="%"/>
    <measurement name="calls" title="Dispatches"/>
    <measurement name="total" title="Total time" unit="ns"/>
    <measurement name="mean" title="Mean time" unit="ns"/>
    <measurement name="median" title="Median time" unit="ns"/>
    <measurement name="p99" title="99th percentile" unit="ns"/>
    <measurement name="workgroups" title="Workgroups"/>
    <measurement name="workgroup_size" title="Workgroup size"/>
    <measurement name="vgprs" title="Vector registers"/>
    <measurement name="lds_allocation" title="LDS of a workgroup" unit="bytes"/>
    <measurement name="scratch_allocation" title="Scratch of a work-item" unit="bytes"/>
    <measurement name="possible_waves" title="Waves that fit a SIMD"/>
    <measurement name="wave_slots"/>
    <measurement name="limited_by_vgprs"/>
    <measurement name="limited_by_lds"/>
    <measurement name="lanes"/>
    <measurement name="compute_units"/>
    <measurement name="simds_per_cu"/>
    <variable name="share" unit="%" expr="MIN(100 * $total / MAX($concurrency, 1) / $time, 100)"/>
    <variable name="matters" expr="$is_programs and $share >= 5 and $mean >= 10000"/>
    <variable name="grid_waves" expr="$workgroups * CEIL($workgroup_size / $lanes)"/>
    <variable name="simds" expr="$compute_units * $simds_per_cu"/>

    <rule name="kernel-bound" kind="limit" title="Dominant kernel"
          when="$matters and ($share >= 20 or $kernel_share >= 60 and $share >= 10)" stake="$share / 100">
      One kernel takes 20%, or 10% and most of the kernels' time.
      <message>It has {kernel_share} of the kernels' time and {share} of the GPU's, at {median} a dispatch.</message>
      <advice>Hardware counters say what limits it: record them with rocprof-compute profile.</advice>
    </rule>

    <!-- A trace does not say whether the waves wait, so a quarter of the missing ones is a guess. -->
    <variable name="lacks_waves" expr="$matters and $possible_waves &lt; $wave_slots / 2 and $grid_waves > $possible_waves * $simds"/>
    <variable name="occupancy_stake" expr="(1 - $possible_waves / $wave_slots) / 4 * $share / 100"/>
    <rule name="occupancy-limited-by-registers" kind="waste" title="Occupancy limited by registers"
          when="$lacks_waves and $limited_by_vgprs" stake="$occupancy_stake">
      A kernel with 5% of the time fits fewer than half of a SIMD's waves. The wave size is taken to be the chip's own.
      <message>With {vgprs} vector registers a work-item, a SIMD holds {possible_waves} of {wave_slots} waves.</message>
      <advice>If it waits for memory, ask for more waves with __launch_bounds__ or unroll less. Matrix kernels often do best like this.</advice>
    </rule>
    <rule name="occupancy-limited-by-lds" kind="waste" title="Occupancy limited by LDS"
          when="$lacks_waves and $limited_by_lds" stake="$occupancy_stake">
      The same, for want of LDS.
      <message>With {lds_allocation} of LDS a workgroup, a SIMD holds {possible_waves} of {wave_slots} waves.</message>
      <advice>If it waits for memory, try smaller tiles or a larger workgroup for each. Matrix kernels often do best like this.</advice>
    </rule>

    <rule name="register-spills" kind="waste" title="Spills to scratch memory"
          when="$matters and $scratch_allocation > 0" stake="$share / 1000">
      A kernel with 5% of the time has scratch memory.
      <message>Each work-item has {scratch_allocation} of scratch memory, which is as slow as global memory.</message>
      <advice>Build with -Rpass-analysis=kernel-resource-usage to see why: spilled registers, or a local array with a varying index.</advice>
    </rule>

    <variable name="lane_use" unit="%" expr="100 * $workgroup_size / CEIL($workgroup_size / $lanes) / $lanes"/>
    <rule name="partial-waves" kind="waste" title="Waves partly empty"
          when="$matters and $lane_use &lt; 80" stake="(1 - $lane_use / 100) * $share / 100">
      Such a kernel has workgroups that leave a fifth of their lanes unused.
      <message>Workgroups of {workgroup_size} fill {lane_use} of the lanes of this GPU's waves of {lanes}.</message>
      <advice>Make the workgroup size a multiple of warpSize. Code written for warps of 32 must use warpSize in its shuffles and ballots too.</advice>
    </rule>

    <!-- Kernels that run side by side may fill the GPU between them. -->
    <variable name="fill" expr="MIN($workgroups / $compute_units, COALESCE($grid_waves / $simds, 1))"/>
    <rule name="small-grid" kind="waste" title="Grid too small"
          when="$matters and $concurrency &lt; 1.5 and $fill &lt; 0.5" stake="(1 - $fill) * $share / 100">
      Such a kernel leaves half of the GPU empty.
      <message>A launch has a grid of only {workgroups} × {workgroup_size} work-items, which leaves most of the {compute_units} compute units without enough to do.</message>
      <advice>Split the work more finely, put several problems in one launch, or run other kernels beside it.</advice>
    </rule>
  </kernel>

  <!-- When these hold, and what they gain, is worked out in src/traces/analysis/torch/faults.rs. -->
  <operators>
    <measurement name="time" unit="ns"/>
    <measurement name="calls"/>
    <measurement name="gpu_time" unit="ns"/>
    <rule name="per-tensor-optimizer" kind="waste" title="Optimizer launches for each tensor" when="1" stake="$gpu_time / $time">
      A step of the optimizer calls 20 or more operators on single tensors.
      <message>The optimizer calls {calls} operators on single tensors, which run for {gpu_time}.</message>
      <advice>Give the optimizer fused=True.</advice>
    </rule>
    <rule name="unfused-attention" kind="waste" title="Attention not fused" when="1" stake="$gpu_time / $time">
      A softmax stands between two batched products.
      <message>{calls} operators, which run for {gpu_time}, compute attention as a product, a softmax and a product, and keep all its scores in memory.</message>
      <advice>Call torch.nn.functional.scaled_dot_product_attention.</advice>
    </rule>
    <rule name="misaligned-matmul" kind="waste" title="Matrix product with an awkward size" when="1" stake="$gpu_time / $time">
      Matrix products are far below their roofline, and have rows that are no multiple of 16 bytes.
      <message>{calls} products, which run for {gpu_time}, are far below their roofline and have rows whose length is no multiple of 16 bytes.</message>
      <advice>Pad that size, such as the vocabulary or the hidden size, to a multiple of 64.</advice>
    </rule>
    <rule name="layout-conversion" kind="waste" title="Layout converted around convolutions" when="1" stake="$gpu_time / $time">
      Convolutions transpose their tensors.
      <message>{calls} convolutions and norms, which run for {gpu_time}, transpose their tensors or are slow in this layout.</message>
      <advice>Move the model and its input to memory_format=torch.channels_last. On ROCm, older releases also need PYTORCH_MIOPEN_SUGGEST_NHWC=1.</advice>
    </rule>
    <rule name="fp32-matmul" kind="waste" title="Matrix products in FP32" when="1" stake="$gpu_time / $time">
      Products or convolutions run in FP32.
      <message>{calls} products or convolutions run in FP32, for {gpu_time}.</message>
      <advice>Use BF16, or torch.autocast. The results change a little, so check the accuracy.</advice>
    </rule>
    <rule name="unfused-elementwise" kind="waste" title="Elementwise operators not fused" when="1" stake="$gpu_time / $time">
      Elementwise operators and reductions follow each other over tensors of one size.
      <message>{calls} elementwise operators, which run for {gpu_time}, come in chains that read and write the same tensors again and again.</message>
      <advice>Call a fused operator, such as F.gelu, F.silu or F.rms_norm, or put torch.compile around that code.</advice>
    </rule>
    <rule name="far-below-roofline" kind="waste" title="Operators far below their roofline" when="1" stake="$gpu_time / $time">
      Any other operator reaches under two fifths of what a well tuned kernel does.
      <message>{calls} calls, which run for {gpu_time}, reach less than two fifths of what a well tuned kernel does.</message>
      <advice>For products, try PYTORCH_TUNABLEOP_ENABLED=1 and hipBLASLt. For others, rocprof-compute profile says what limits their kernels.</advice>
    </rule>
  </operators>

  <!--
    Faults in a kernel's code. src/traces/analysis/code/ finds the instructions that each rule is about,
    and adds their place and their cost to the message. Without samples or a thread trace there is no $share.
  -->
  <code>
    <measurement name="count"/>
    <measurement name="share" unit="%"/>
    <measurement name="samples"/>
    <measurement name="lanes"/>
    <measurement name="most_lanes"/>
    <measurement name="used"/>
    <measurement name="allowed"/>
    <measurement name="waves"/>
    <measurement name="more_waves"/>
    <measurement name="wave_slots"/>
    <variable name="is_certain" expr="COALESCE($samples >= 30, 1)"/>
    <variable name="costs_some" expr="$is_certain and COALESCE($share >= 5, 1)"/>
    <variable name="costs_much" expr="$is_certain and COALESCE($share >= 20, 1)"/>

    <rule name="load-waited-at-once" kind="waste" title="Load waited for at once" when="$costs_much" stake="0">
      A load is alone under way and waited for at once, in a loop or a chain of three. If measured, for 20% of the time.
      <message>A wave has one load under way at a time, and waits for it before doing anything else.</message>
      <advice>Start several loads before using the first: unroll the loop (#pragma unroll), load the next round's value early, and mark pointers __restrict__ so that stores do not hold loads back.</advice>
    </rule>
    <rule name="waits-for-memory" kind="limit" title="Waits for memory" when="$is_certain and $share >= 50" stake="0">
      Accesses of global memory take half of the time, and no other rule names the cause.
      <message>Its waves mostly wait for global memory.</message>
      <advice>If it already moves its bytes near the GPU's bandwidth, only fewer bytes help; rocprof-compute profile says whether it does. If not, keep more loads under way or more waves on each SIMD.</advice>
    </rule>
    <rule name="spills-in-loop" kind="waste" title="Spills inside a loop" when="$is_certain and COALESCE($share >= 2, 1)" stake="0">
      A loop reads or writes scratch memory. If measured, for 2%.
      <message>Instructions in a loop that read or write scratch memory, which is as slow as global memory: {count}.</message>
      <advice>Keep fewer values live at once: smaller tiles, less unrolling, or a looser __launch_bounds__. A local array stays in registers only if its indices are constants.</advice>
    </rule>
    <rule name="narrow-loads" kind="waste" title="Narrow loads" when="$costs_some" stake="0">
      Four or more loads fetch neighbouring elements. If measured, for 5%.
      <message>{count} loads fetch neighbouring elements one by one, where one load can take 16 bytes.</message>
      <advice>Load through a vector type such as float4, from an aligned address, before any store or barrier that might keep the compiler from joining them.</advice>
    </rule>
    <rule name="fp64-in-fp32" kind="waste" title="FP64 in an FP32 kernel" when="$costs_some" stake="0">
      The kernel converts floats to doubles and back. If measured, for 5%.
      <message>It converts floats to doubles and back, with {count} FP64 instructions.</message>
      <advice>Unless the precision is meant, write constants as 0.5f and call the float functions, such as expf; -Wdouble-promotion finds the places. FP64 is at least 16 times slower on Radeon.</advice>
    </rule>
    <rule name="division" kind="waste" title="Division in a loop" when="$costs_some" stake="0">
      A loop divides. If measured, for 5%.
      <message>A GPU has no instruction for division, so each takes about ten.</message>
      <advice>Multiply by a reciprocal that is worked out before the loop, make an integer divisor a constant, or accept less precision with __fdividef. Results change in their last bits.</advice>
    </rule>
    <rule name="lds-stalls" kind="waste" title="Stalls on LDS" when="$costs_much" stake="0">
      Accesses of LDS take 20%, or a loop waits for each at once.
      <message>Its waves wait for LDS.</message>
      <advice>Read several values before using the first, and in wider pieces. Pad arrays so that neighbouring lanes use different banks; the counter LDSBankConflict says whether they do.</advice>
    </rule>
    <rule name="barrier-stalls" kind="waste" title="Stalls at barriers" when="$is_certain and COALESCE($share >= 10, 1)" stake="0">
      Barriers take 10%, or a loop has under 16 vector instructions for each.
      <message>Its waves wait for one another at barriers.</message>
      <advice>Do more between two barriers, and the same amount in each wave. Two buffers used in turn need half as many, and shuffles within a wave need none.</advice>
    </rule>
    <rule name="matrix-waits-for-data" kind="waste" title="Matrix units wait for data" when="$costs_much" stake="0">
      A loop of matrix instructions waits for its loads for 20%, or has none of them between a load and its wait.
      <message>The loop with the matrix instructions waits for its operands, with too few of them under way to hide that.</message>
      <advice>Load the next tile while this one is multiplied: two buffers, or num_stages in Triton. Larger tiles give each load more work.</advice>
    </rule>
    <rule name="divergence" kind="waste" title="Divergence" when="$costs_much" stake="0">
      Instructions that run with at most half of the lanes take 20%.
      <message>Part of the kernel runs with {lanes} of {most_lanes} lanes active, as the others take another branch or have left a loop.</message>
      <advice>Give the lanes of a wave the same path and about the same number of rounds: sort or bin the work, or let a whole wave share one item.</advice>
    </rule>
    <rule name="uneven-loop" kind="waste" title="Divergent loop" when="$count >= 1" stake="0">
      Without samples: each lane leaves a loop by a bound of its own.
      <message>Each lane leaves a loop by a bound of its own, and the wave runs until its last lane has.</message>
      <advice>If the bounds differ much, sort or bin the work so that neighbours have about the same, or let a whole wave share one item.</advice>
    </rule>

    <variable name="surplus" expr="$used - $allowed"/>
    <variable name="is_near" expr="$surplus &lt;= $used / 8 and $waves &lt;= $wave_slots / 2"/>
    <rule name="registers-over-a-wave" kind="waste" title="A few registers from one more wave" when="$is_near" stake="0">
      At most half of the wave slots can be used, and an eighth fewer registers would fit another wave.
      <message>With {surplus} fewer of its {used} vector registers, a SIMD would hold {more_waves} waves in place of {waves}.</message>
      <advice>Ask for that many waves with __launch_bounds__ or __attribute__((amdgpu_waves_per_eu(N))), or with waves_per_eu in Triton, and check that nothing spills.</advice>
    </rule>
    <rule name="lds-over-a-wave" kind="waste" title="A little LDS from one more wave" when="$is_near" stake="0">
      The same for bytes of LDS.
      <message>With {surplus} fewer of its {used} bytes of LDS, a SIMD would hold {more_waves} waves in place of {waves}.</message>
      <advice>Trim the padding, or let arrays that are not live together share their room.</advice>
    </rule>
  </code>
</definitions>
