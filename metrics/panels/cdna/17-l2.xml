<panel id="17" title="L2 Cache">
  <table id="1" title="L2 Speed-of-Light" columns="average">
    <metric name="l2_utilization" title="Utilization" unit="%" expr="TCC_BUSY_sum * 100 / ($total_l2_chan * $cycles)">
      Share of the cycles in which the mean L2 channel had a request in hand.
    </metric>
    <same as="l2_bandwidth" title="Peak Bandwidth" show="percent-of-peak"/>
    <metric name="l2_hit_rate_or_zero" title="Hit Rate" unit="%"
            expr="$l2_hit_rate if TCC_HIT_sum + TCC_MISS_sum != 0 else 0">
      The L2 hit rate, taken as 0 for a dispatch that made no request.
    </metric>
    <same as="memory_read_bandwidth" title="L2-Fabric Read BW"/>
    <same as="memory_write_bandwidth" title="L2-Fabric Write and Atomic BW"/>
    <same as="memory_peak" title="HBM Bandwidth"/>
  </table>
  <table id="2" title="L2-Fabric interface metrics" columns="range">
    <same as="memory_read_bandwidth" title="Read BW"/>
    <metric name="hbm_read_share" title="HBM Read Traffic" unit="%"
            expr="100 * TCC_EA0_RDREQ_DRAM_sum / TCC_EA0_RDREQ_sum">
      Share of the fabric reads that went to this GPU's own memory.
    </metric>
    <metric name="remote_read_share" title="Remote Read Traffic" unit="%"
            expr="100 * $reads_elsewhere / TCC_EA0_RDREQ_sum">
      Share of the fabric reads that went to the host or another GPU.
    </metric>
    <metric name="uncached_read_share" title="Uncached Read Traffic" unit="%"
            expr="100 * TCC_EA0_RD_UNCACHED_32B_sum / TCC_EA0_RDREQ_sum">
      32-byte pieces of uncached memory read, against all fabric reads. A 64-byte read counts twice.
    </metric>
    <same as="memory_write_bandwidth" title="Write and Atomic BW"/>
    <metric name="hbm_write_share" title="HBM Write and Atomic Traffic" unit="%"
            expr="100 * TCC_EA0_WRREQ_DRAM_sum / TCC_EA0_WRREQ_sum">
      Share of the fabric writes and atomics that went to this GPU's own memory.
    </metric>
    <metric name="remote_write_share" title="Remote Write and Atomic Traffic" unit="%"
            expr="100 * $writes_elsewhere / TCC_EA0_WRREQ_sum">
      Share of the fabric writes and atomics that went to the host or another GPU.
    </metric>
    <metric name="fabric_atomic_share" title="Atomic Traffic" unit="%"
            expr="100 * TCC_EA0_ATOMIC_sum / TCC_EA0_WRREQ_sum">
      Share of the fabric writes that were atomics.
    </metric>
    <metric name="uncached_write_share" title="Uncached Write and Atomic Traffic" unit="%"
            expr="100 * TCC_EA0_WR_UNCACHED_32B_sum / TCC_EA0_WRREQ_sum">
      32-byte pieces of uncached memory written, against all fabric writes. A 64-byte write counts twice.
    </metric>
    <same as="fabric_read_latency" title="Read Latency"/>
    <same as="fabric_write_latency" title="Write and Atomic Latency"/>
    <metric name="fabric_atomic_latency" title="Atomic Latency" unit="cycles"
            expr="TCC_EA0_ATOMIC_LEVEL_sum / TCC_EA0_ATOMIC_sum">
      Mean time for which an atomic was outstanding on the fabric.
    </metric>
    <metric name="fabric_read_stall" title="Read Stall" unit="%" only="gfx950"
            expr="100 * (TCC_EA0_RDREQ_IO_CREDIT_STALL_sum + TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum + TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum) / TCC_BUSY_sum">
      Share of L2's busy cycles in which the fabric would take no read.
    </metric>
    <metric name="fabric_write_stall" title="Write Stall" unit="%" only="gfx950"
            expr="100 * TCC_EA0_WRREQ_STALL_sum / TCC_BUSY_sum">
      Share of L2's busy cycles in which the fabric would take no write.
    </metric>
  </table>
  <table id="3" title="L2 Cache Accesses" columns="range">
    <same as="l2_bandwidth" title="Bandwidth"/>
    <metric name="l2_read_bandwidth" title="Read Bandwidth" unit="GB/s" only="gfx950"
            expr="TCC_READ_SECTORS_sum * 32 / $duration">
      Bytes a second read from L2, counted in 32-byte sectors.
    </metric>
    <metric name="l2_write_bandwidth" title="Write Bandwidth" unit="GB/s" only="gfx950"
            expr="TCC_WRITE_SECTORS_sum * 32 / $duration">
      Bytes a second written to L2, counted in 32-byte sectors.
    </metric>
    <metric name="l2_atomic_bandwidth" title="Atomic Bandwidth" unit="GB/s" only="gfx950"
            expr="TCC_ATOMIC_SECTORS_sum * 32 / $duration">
      Bytes a second changed in L2 by atomics, counted in 32-byte sectors.
    </metric>
    <count name="l2_requests" title="Req" unit="requests" expr="TCC_REQ_sum">
      Requests to L2 from all its clients.
    </count>
    <count name="l2_reads" title="Read Req" unit="requests" expr="TCC_READ_sum">
      Read requests to L2.
    </count>
    <count name="l2_writes" title="Write Req" unit="requests" expr="TCC_WRITE_sum">
      Write requests to L2.
    </count>
    <count name="l2_atomics" title="Atomic Req" unit="requests" expr="TCC_ATOMIC_sum">
      Atomic requests to L2.
    </count>
    <count name="l2_streaming_requests" title="Streaming Req" unit="requests" expr="TCC_STREAMING_REQ_sum">
      Requests marked as unlikely to be reused, as non-temporal accesses are.
    </count>
    <count name="l2_bypass_requests" title="Bypasss Req" unit="requests" only="gfx950" expr="TCC_BYPASS_REQ_sum">
      Requests that passed through L2 without taking a line.
    </count>
    <count name="l2_probes" title="Probe Req" unit="requests" expr="TCC_PROBE_sum">
      Coherence probes that reached L2 from outside.
    </count>
    <count name="l2_input_requests" title="Input Buffer Req" unit="requests" only="gfx950" expr="TCC_IB_REQ_sum">
      Requests that entered L2's input buffer.
    </count>
    <same as="l2_hit_rate" title="Cache Hit"/>
    <count name="l2_hits" title="Hits" unit="hits" expr="TCC_HIT_sum">
      Requests that found their line in L2.
    </count>
    <count name="l2_misses" title="Misses" unit="misses" expr="TCC_MISS_sum">
      Requests that did not find their line in L2.
    </count>
    <count name="l2_writebacks" title="Writeback" unit="lines" expr="TCC_WRITEBACK_sum">
      Lines written back to memory for any reason.
    </count>
    <count name="l2_normal_writebacks" title="Writeback (Internal)" unit="lines" expr="TCC_NORMAL_WRITEBACK_sum">
      Lines written back to make room.
    </count>
    <count name="l2_requested_writebacks" title="Writeback (vL1D Req)" unit="lines"
           expr="TCC_ALL_TC_OP_WB_WRITEBACK_sum">
      Lines written back on command, as by a release fence.
    </count>
    <count name="l2_normal_evictions" title="Evict (Internal)" unit="lines" expr="TCC_NORMAL_EVICT_sum">
      Lines dropped to make room.
    </count>
    <count name="l2_requested_evictions" title="Evict (vL1D Req)" unit="lines" expr="TCC_ALL_TC_OP_INV_EVICT_sum">
      Lines dropped on command, as by an acquire fence.
    </count>
    <count name="l2_nc_requests" title="NC Req" unit="requests" expr="TCC_NC_REQ_sum">
      Requests to L2 for non-coherent memory.
    </count>
    <count name="l2_uc_requests" title="UC Req" unit="requests" expr="TCC_UC_REQ_sum">
      Requests to L2 for uncached memory.
    </count>
    <count name="l2_cc_requests" title="CC Req" unit="requests" expr="TCC_CC_REQ_sum">
      Requests to L2 for coherently cached memory.
    </count>
    <count name="l2_rw_requests" title="RW Req" unit="requests" expr="TCC_RW_REQ_sum">
      Requests to L2 for read-write coherent memory.
    </count>
  </table>
  <table id="4" title="L2 Cache Stalls" columns="range">
    <count name="l2_stall_latency_fifo" title="Stalled on Latency FIFO" unit="cycles" only="gfx950"
           expr="TCC_LATENCY_FIFO_FULL_sum">
      Cycles with L2's queue of outstanding misses full.
    </count>
    <count name="l2_stall_write_fifo" title="Stalled on Write Data FIFO" unit="cycles" only="gfx950"
           expr="TCC_SRC_FIFO_FULL_sum">
      Cycles with L2's queue of write data full.
    </count>
    <count name="l2_stall_input" title="Input Buffer Stalled on L2" unit="cycles" only="gfx950"
           expr="TCC_IB_STALL_sum">
      Cycles in which L2's input buffer could not pass a request on.
    </count>
  </table>
  <table id="5" title="L2 - Fabric Interface stalls" columns="range">
    <metric name="pcie_read_stall" title="Read - PCIe Stall" unit="%" only="gfx950"
            expr="100 * TCC_EA0_RDREQ_IO_CREDIT_STALL_sum / TCC_BUSY_sum">
      Share of L2's busy cycles in which a read over PCIe had to wait.
    </metric>
    <metric name="gmi_read_stall" title="Read - Infinity Fabric Stall" unit="%" only="gfx950"
            expr="100 * TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum / TCC_BUSY_sum">
      Share of L2's busy cycles in which a read over Infinity Fabric links had to wait.
    </metric>
    <metric name="hbm_read_stall" title="Read - HBM Stall" unit="%" only="gfx950"
            expr="100 * TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum / TCC_BUSY_sum">
      Share of L2's busy cycles in which a read to this GPU's own memory had to wait.
    </metric>
    <metric name="pcie_write_stall" title="Write - PCIe Stall" unit="%" only="gfx950"
            expr="100 * TCC_EA0_WRREQ_IO_CREDIT_STALL_sum / TCC_BUSY_sum">
      Share of L2's busy cycles in which a write over PCIe had to wait.
    </metric>
    <metric name="gmi_write_stall" title="Write - Infinity Fabric Stall" unit="%" only="gfx950"
            expr="100 * TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum / TCC_BUSY_sum">
      Share of L2's busy cycles in which a write over Infinity Fabric links had to wait.
    </metric>
    <metric name="hbm_write_stall" title="Write - HBM Stall" unit="%" only="gfx950"
            expr="100 * TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum / TCC_BUSY_sum">
      Share of L2's busy cycles in which a write to this GPU's own memory had to wait.
    </metric>
    <metric name="fabric_write_starvation" title="Write - Credit Starvation" unit="%"
            expr="100 * TCC_TOO_MANY_EA_WRREQS_STALL_sum / TCC_BUSY_sum">
      Share of L2's busy cycles with as many fabric writes outstanding as there can be.
    </metric>
  </table>
  <table id="6" title="L2 - Fabric interface detailed metrics" columns="range">
    <count name="fabric_reads_32b" title="Read (32B)" unit="requests" expr="TCC_EA0_RDREQ_32B_sum">
      Fabric reads of 32 bytes.
    </count>
    <count name="fabric_reads_64b" title="Read (64B)" unit="requests" expr="$reads_of_64_bytes">
      Fabric reads of 64 bytes.
    </count>
    <count name="fabric_reads_128b" title="Read (128B)" unit="requests" only="gfx942 gfx950"
           expr="$reads_of_128_bytes">
      Fabric reads of 128 bytes.
    </count>
    <count name="fabric_uncached_reads" title="Read (Uncached)" unit="requests" expr="TCC_EA0_RD_UNCACHED_32B_sum">
      32-byte pieces of uncached memory read.
    </count>
    <count name="hbm_reads" title="HBM Read" unit="requests" expr="TCC_EA0_RDREQ_DRAM_sum">
      Reads that went to this GPU's own memory.
    </count>
    <count name="remote_reads" title="Remote Read" unit="requests"
           expr="MAX(TCC_EA0_RDREQ_sum - TCC_EA0_RDREQ_DRAM_sum, 0)">
      Reads that went to the host or another GPU. A difference below 0, which separate passes can give, is taken as 0.
    </count>
    <metric name="pcie_read_bandwidth" title="Read Bandwidth - PCIe" unit="GB/s" only="gfx950"
            expr="TCC_EA0_RDREQ_IO_32B_sum * 32 / $duration">
      Bytes a second in reads over PCIe.
    </metric>
    <metric name="gmi_read_bandwidth" title="Read Bandwidth - Infinity Fabric™" unit="GB/s" only="gfx950"
            expr="TCC_EA0_RDREQ_GMI_32B_sum * 32 / $duration">
      Bytes a second in reads over Infinity Fabric links.
    </metric>
    <metric name="hbm_read_bandwidth" title="Read Bandwidth - HBM" unit="GB/s" only="gfx950"
            expr="TCC_EA0_RDREQ_DRAM_32B_sum * 32 / $duration">
      Bytes a second in reads to this GPU's own memory.
    </metric>
    <count name="fabric_writes_32b" title="Write and Atomic (32B)" unit="requests"
           expr="TCC_EA0_WRREQ_sum - TCC_EA0_WRREQ_64B_sum">
      Fabric writes and atomics of 32 bytes.
    </count>
    <count name="fabric_uncached_writes" title="Write and Atomic (Uncached)" unit="requests"
           expr="TCC_EA0_WR_UNCACHED_32B_sum">
      32-byte pieces of uncached memory written.
    </count>
    <count name="fabric_writes_64b" title="Write and Atomic (64B)" unit="requests" expr="TCC_EA0_WRREQ_64B_sum">
      Fabric writes and atomics of 64 bytes.
    </count>
    <count name="hbm_writes" title="HBM Write and Atomic" unit="requests" expr="$writes_to_hbm">
      Writes that went to this GPU's own memory, with the atomics on chips that do not count them apart.
    </count>
    <count name="remote_writes" title="Remote Write and Atomic" unit="requests"
           expr="MAX(TCC_EA0_WRREQ_sum - TCC_EA0_WRREQ_DRAM_sum, 0)">
      Writes and atomics that went to the host or another GPU. A difference below 0, which separate passes can give,
      is taken as 0.
    </count>
    <metric name="pcie_write_bandwidth" title="Write Bandwidth - PCIe" unit="GB/s" only="gfx950"
            expr="TCC_EA0_WRREQ_WRITE_IO_32B_sum * 32 / $duration">
      Bytes a second in writes over PCIe.
    </metric>
    <metric name="gmi_write_bandwidth" title="Write Bandwidth - Infinity Fabric™" unit="GB/s" only="gfx950"
            expr="TCC_EA0_WRREQ_WRITE_GMI_32B_sum * 32 / $duration">
      Bytes a second in writes over Infinity Fabric links.
    </metric>
    <metric name="hbm_write_bandwidth" title="Write Bandwidth - HBM" unit="GB/s" only="gfx950"
            expr="TCC_EA0_WRREQ_WRITE_DRAM_32B_sum * 32 / $duration">
      Bytes a second in writes to this GPU's own memory.
    </metric>
    <count name="fabric_atomics" title="Atomic" unit="requests" expr="TCC_EA0_ATOMIC_sum">
      Atomics that L2 sent over the fabric rather than performing them itself.
    </count>
    <count name="hbm_atomics" title="Atomic - HBM" unit="requests" only="gfx950" expr="TCC_EA0_WRREQ_ATOMIC_DRAM_sum">
      Atomics that went to this GPU's own memory.
    </count>
    <metric name="pcie_atomic_bandwidth" title="Atomic Bandwidth - PCIe" unit="GB/s" only="gfx950"
            expr="TCC_EA0_WRREQ_ATOMIC_IO_32B_sum * 32 / $duration">
      Bytes a second in atomics over PCIe.
    </metric>
    <metric name="gmi_atomic_bandwidth" title="Atomic Bandwidth - Infinity Fabric™" unit="GB/s" only="gfx950"
            expr="TCC_EA0_WRREQ_ATOMIC_GMI_32B_sum * 32 / $duration">
      Bytes a second in atomics over Infinity Fabric links.
    </metric>
    <metric name="hbm_atomic_bandwidth" title="Atomic Bandwidth - HBM" unit="GB/s" only="gfx950"
            expr="TCC_EA0_WRREQ_ATOMIC_DRAM_32B_sum * 32 / $duration">
      Bytes a second in atomics to this GPU's own memory.
    </metric>
  </table>
</panel>
