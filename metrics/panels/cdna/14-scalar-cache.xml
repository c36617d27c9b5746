<panel id="14" title="Scalar L1 Data Cache">
  <table id="1" title="Scalar L1D Speed-of-Light" columns="average">
    <same as="scalar_bandwidth" title="Bandwidth Utilization" show="percent-of-peak"/>
    <same as="scalar_hit_rate" title="Cache Hit Rate"/>
    <same as="scalar_to_l2_bandwidth" title="sL1D-L2 BW Utilization" show="percent-of-peak"/>
  </table>
  <table id="2" title="Scalar L1D cache accesses" columns="range">
    <count name="scalar_requests" title="Req" unit="requests" expr="SQC_DCACHE_REQ">
      Requests to the scalar caches.
    </count>
    <count name="scalar_hits" title="Hits" unit="requests" expr="SQC_DCACHE_HITS">
      Scalar requests that found their line.
    </count>
    <count name="scalar_misses" title="Misses - Non Duplicated" unit="requests" expr="SQC_DCACHE_MISSES">
      Scalar requests that had to ask L2 for their line.
    </count>
    <count name="scalar_duplicate_misses" title="Misses- Duplicated" unit="requests"
           expr="SQC_DCACHE_MISSES_DUPLICATE">
      Scalar requests whose line was already on its way.
    </count>
    <same as="scalar_hit_rate" title="Cache Hit Rate"/>
    <count name="scalar_reads" title="Read Req (Total)" unit="requests"
           expr="SQC_DCACHE_REQ_READ_1 + SQC_DCACHE_REQ_READ_2 + SQC_DCACHE_REQ_READ_4 + SQC_DCACHE_REQ_READ_8 + SQC_DCACHE_REQ_READ_16">
      Scalar loads of any width.
    </count>
    <count name="scalar_atomics" title="Atomic Req" unit="requests" expr="SQC_DCACHE_ATOMIC">
      Scalar atomics.
    </count>
    <count name="scalar_reads_4b" title="Read Req (1 DWord)" unit="requests" expr="SQC_DCACHE_REQ_READ_1">
      Scalar loads of 4 bytes.
    </count>
    <count name="scalar_reads_8b" title="Read Req (2 DWord)" unit="requests" expr="SQC_DCACHE_REQ_READ_2">
      Scalar loads of 8 bytes.
    </count>
    <count name="scalar_reads_16b" title="Read Req (4 DWord)" unit="requests" expr="SQC_DCACHE_REQ_READ_4">
      Scalar loads of 16 bytes.
    </count>
    <count name="scalar_reads_32b" title="Read Req (8 DWord)" unit="requests" expr="SQC_DCACHE_REQ_READ_8">
      Scalar loads of 32 bytes.
    </count>
    <count name="scalar_reads_64b" title="Read Req (16 DWord)" unit="requests" expr="SQC_DCACHE_REQ_READ_16">
      Scalar loads of 64 bytes.
    </count>
  </table>
  <table id="3" title="Scalar L1D Cache - L2 Interface" columns="range">
    <metric name="scalar_to_l2_bandwidth" title="sL1D-L2 BW" unit="GB/s"
            expr="(SQC_TC_DATA_READ_REQ + SQC_TC_DATA_WRITE_REQ + SQC_TC_DATA_ATOMIC_REQ) * 64 / $duration"
            peak="$max_sclk / 1000 * 128 * $sqc_per_gpu">
      Bytes a second between the scalar caches and L2.
    </metric>
    <count name="scalar_to_l2_reads" title="Read Req" unit="requests" expr="SQC_TC_DATA_READ_REQ">
      Lines that the scalar caches asked of L2.
    </count>
    <count name="scalar_to_l2_writes" title="Write Req" unit="requests" expr="SQC_TC_DATA_WRITE_REQ">
      Writes that the scalar caches sent to L2.
    </count>
    <count name="scalar_to_l2_atomics" title="Atomic Req" unit="requests" expr="SQC_TC_DATA_ATOMIC_REQ">
      Atomics that the scalar caches sent to L2.
    </count>
    <count name="scalar_to_l2_stall_cycles" title="Stall Cycles" unit="cycles" expr="SQC_TC_STALL">
      Cycles in which the scalar caches' link to L2 was held up.
    </count>
  </table>
</panel>
