<panel id="18" title="L2 Cache per Channel">
  <table id="1" title="Aggregate Stats (All channels)" columns="spread">
    <metric name="all_channels_hit_rate" title="L2 Cache Hit Rate" unit="%"
            expr="100 * reduce(TCC_HIT, sum) / (reduce(TCC_HIT, sum) + reduce(TCC_MISS, sum))">
      The L2 hit rate over every channel that was recorded.
    </metric>
  </table>
  <table id="2" title="L2 Cache Hit Rate (pct)" columns="quartiles" rows="channels">
    <metric name="channel_hit_rate" title="L2 Cache Hit Rate" unit="%"
            expr="100 * TCC_HIT[$channel] / (TCC_HIT[$channel] + TCC_MISS[$channel])">
      Share of one channel's requests that found their line.
    </metric>
  </table>
  <table id="3" title="L2 Requests (per normUnit)" columns="quartiles" rows="channels">
    <count name="channel_requests" title="L2 Requests" unit="requests" expr="TCC_REQ[$channel]">
      Requests to one channel. Even figures mean that addresses are well spread.
    </count>
  </table>
  <table id="4" title="L2 Requests (per normUnit)" columns="metrics" rows="channels">
    <count name="channel_reads" title="L2 Read" unit="requests" expr="TCC_READ[$channel]">
      Read requests to one channel.
    </count>
    <count name="channel_writes" title="L2 Write" unit="requests" expr="TCC_WRITE[$channel]">
      Write requests to one channel.
    </count>
    <count name="channel_atomics" title="L2 Atomic" unit="requests" expr="TCC_ATOMIC[$channel]">
      Atomic requests to one channel.
    </count>
  </table>
  <table id="5" title="L2-Fabric Requests (per normUnit)" columns="metrics" rows="channels">
    <count name="channel_fabric_reads" title="L2-Fabric Read" unit="requests" expr="TCC_EA0_RDREQ[$channel]">
      Reads that one channel sent over the fabric.
    </count>
    <count name="channel_fabric_writes" title="L2-Fabric Write and Atomic" unit="requests"
           expr="TCC_EA0_WRREQ[$channel]">
      Writes and atomics that one channel sent over the fabric.
    </count>
    <count name="channel_fabric_atomics" title="L2-Fabric Atomic" unit="requests" expr="TCC_EA0_ATOMIC[$channel]">
      Atomics that one channel sent over the fabric.
    </count>
  </table>
  <table id="6" title="L2-Fabric Read Latency (Cycles)" columns="quartiles" rows="channels">
    <metric name="channel_read_latency" title="L2-Fabric Read Latency" unit="cycles"
            expr="TCC_EA0_RDREQ_LEVEL[$channel] / TCC_EA0_RDREQ[$channel]">
      Mean time for which one channel's reads were outstanding on the fabric.
    </metric>
  </table>
  <table id="7" title="L2-Fabric Write and Atomic Latency (Cycles)" columns="quartiles" rows="channels">
    <metric name="channel_write_latency" title="L2-Fabric Write and Atomic Latency" unit="cycles"
            expr="TCC_EA0_WRREQ_LEVEL[$channel] / TCC_EA0_WRREQ[$channel]">
      Mean time for which one channel's writes and atomics were outstanding on the fabric.
    </metric>
  </table>
  <table id="8" title="L2-Fabric Atomic Latency (Cycles)" columns="quartiles" rows="channels">
    <metric name="channel_atomic_latency" title="L2-Fabric Atomic Latency" unit="cycles"
            expr="TCC_EA0_ATOMIC_LEVEL[$channel] / TCC_EA0_ATOMIC[$channel]
                  if TCC_EA0_ATOMIC[$channel] != 0 else 0 * TCC_EA0_ATOMIC_LEVEL[$channel]">
      Mean time for which one channel's atomics were outstanding on the fabric, or 0 if it sent none.
    </metric>
  </table>
  <table id="9" title="L2-Fabric Read Stall (Cycles per normUnit)" columns="metrics" rows="channels">
    <count name="channel_pcie_read_stall" title="L2-Fabric Read Stall (PCIe)" unit="cycles"
           uncounted="gfx908 gfx90a gfx940 gfx941 gfx942" expr="TCC_EA0_RDREQ_IO_CREDIT_STALL[$channel]">
      Cycles in which one channel's reads over PCIe had to wait.
    </count>
    <count name="channel_gmi_read_stall" title="L2-Fabric Read Stall (Infinity Fabric™)" unit="cycles"
           uncounted="gfx908 gfx90a gfx940 gfx941 gfx942" expr="TCC_EA0_RDREQ_GMI_CREDIT_STALL[$channel]">
      Cycles in which one channel's reads over Infinity Fabric links had to wait.
    </count>
    <count name="channel_hbm_read_stall" title="L2-Fabric Read Stall (HBM)" unit="cycles"
           uncounted="gfx908 gfx90a gfx940 gfx941 gfx942" expr="TCC_EA0_RDREQ_DRAM_CREDIT_STALL[$channel]">
      Cycles in which one channel's reads to this GPU's own memory had to wait.
    </count>
  </table>
  <table id="10" title="L2-Fabric Write and Atomic Stall (Cycles per normUnit)" columns="metrics" rows="channels">
    <count name="channel_pcie_write_stall" title="L2-Fabric Write Stall (PCIe)" unit="cycles"
           uncounted="gfx908 gfx90a gfx940 gfx941 gfx942" expr="TCC_EA0_WRREQ_IO_CREDIT_STALL[$channel]">
      Cycles in which one channel's writes over PCIe had to wait.
    </count>
    <count name="channel_gmi_write_stall" title="L2-Fabric Write Stall (Infinity Fabric™)" unit="cycles"
           uncounted="gfx908 gfx90a gfx940 gfx941 gfx942" expr="TCC_EA0_WRREQ_GMI_CREDIT_STALL[$channel]">
      Cycles in which one channel's writes over Infinity Fabric links had to wait.
    </count>
    <count name="channel_hbm_write_stall" title="L2-Fabric Write Stall (HBM)" unit="cycles"
           uncounted="gfx908 gfx90a gfx940 gfx941 gfx942" expr="TCC_EA0_WRREQ_DRAM_CREDIT_STALL[$channel]">
      Cycles in which one channel's writes to this GPU's own memory had to wait.
    </count>
    <count name="channel_write_starvation" title="L2-Fabric Write Starve" unit="cycles"
           expr="TCC_TOO_MANY_EA_WRREQS_STALL[$channel]">
      Cycles in which one channel had as many fabric writes outstanding as it can.
    </count>
  </table>
  <table id="12" title="L2-Fabric (128B read requests per normUnit)" columns="quartiles" rows="channels">
    <count name="channel_reads_128b" title="L2-Fabric Read (128B)" unit="requests" expr="TCC_BUBBLE[$channel]">
      Reads of 128 bytes that one channel sent over the fabric.
    </count>
  </table>
</panel>
