<panel id="13" title="Instruction Cache">
  <table id="1" title="L1I Speed-of-Light" columns="average">
    <same as="icache_bandwidth" title="Bandwidth Utilization" show="percent-of-peak"/>
    <same as="icache_hit_rate" title="Cache Hit Rate"/>
    <same as="icache_to_l2_bandwidth" title="L1I-L2 Bandwidth Utilization" show="percent-of-peak"/>
  </table>
  <table id="2" title="L1I cache accesses" columns="range">
    <count name="icache_requests" title="Req" unit="requests" expr="SQC_ICACHE_REQ">
      Requests to the instruction caches.
    </count>
    <count name="icache_hits" title="Hits" unit="hits" expr="SQC_ICACHE_HITS">
      Instruction fetches that found their line.
    </count>
    <count name="icache_misses" title="Misses - Non Duplicated" unit="misses" expr="SQC_ICACHE_MISSES">
      Instruction fetches that had to ask L2 for their line.
    </count>
    <count name="icache_duplicate_misses" title="Misses - Duplicated" unit="misses"
           expr="SQC_ICACHE_MISSES_DUPLICATE">
      Instruction fetches whose line was already on its way.
    </count>
    <same as="icache_hit_rate" title="Cache Hit Rate"/>
    <same as="fetch_latency" title="Instruction Fetch Latency"/>
  </table>
  <table id="3" title="L1I &lt;-&gt; L2 interface" columns="range">
    <metric name="icache_to_l2_bandwidth" title="L1I-L2 Bandwidth" unit="GB/s"
            expr="SQC_TC_INST_REQ * 64 / $duration" peak="$max_sclk / 1000 * 128 * $sqc_per_gpu">
      Bytes of instructions a second read from L2.
    </metric>
  </table>
</panel>
