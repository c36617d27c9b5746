<panel id="16" title="Vector L1 Data Cache">
  <table id="1" title="vL1D Speed-of-Light" columns="average">
    <same as="l1_hit_rate" title="Hit rate"/>
    <same as="l1_bandwidth" title="Bandwidth Utilization" show="percent-of-peak"/>
    <metric name="l1_utilization" title="Utilization" unit="%" expr="TCP_GATE_EN2_sum * 100 / TCP_GATE_EN1_sum">
      Share of the vector L1's clocked cycles in which it had a request in hand.
    </metric>
    <metric name="l1_coalescing" title="Coalescing" unit="%"
            expr="TA_TOTAL_WAVEFRONTS_sum * 64 * 100 / (TCP_TOTAL_ACCESSES_sum * 4)">
      How far the address unit merged lanes into one request: 25 is none, 100 is four at a time. Contiguous accesses
      wider than 4 bytes also read 25, so it is no test of an access pattern.
    </metric>
  </table>
  <table id="2" title="vL1D cache stall metrics" columns="quartiles">
    <metric name="l1_stall_l2_data" title="Stalled on L2 Data" unit="%"
            expr="100 * TCP_PENDING_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles spent waiting for data from L2.
    </metric>
    <metric name="l1_stall_l2_request" title="Stalled on L2 Req" unit="%"
            expr="100 * TCP_TCR_TCP_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles spent waiting to send L2 a request.
    </metric>
    <metric name="l1_stall_address" title="Stalled on Address" unit="%" only="gfx950"
            expr="100 * TCP_TCP_TA_ADDR_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles in which it refused an address.
    </metric>
    <metric name="l1_stall_data" title="Stalled on Data" unit="%" only="gfx950"
            expr="100 * TCP_TCP_TA_DATA_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles in which it refused store data.
    </metric>
    <metric name="l1_stall_latency_fifo" title="Stalled on Latency FIFO" unit="%" only="gfx950"
            expr="100 * TCP_LFIFO_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles with its queue of outstanding misses full.
    </metric>
    <metric name="l1_stall_request_fifo" title="Stalled on Request FIFO" unit="%" only="gfx950"
            expr="100 * TCP_RFIFO_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles with its request queue full.
    </metric>
    <metric name="l1_stall_read_return" title="Stalled on Read Return" unit="%" only="gfx950"
            expr="100 * TCP_TCR_RDRET_STALL_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles in which data arriving from L2 held it up.
    </metric>
    <metric name="l1_stall_tag_read" title="Tag RAM Stall (Read)" unit="%"
            expr="100 * TCP_READ_TAGCONFLICT_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles lost to loads that needed the same tag bank.
    </metric>
    <metric name="l1_stall_tag_write" title="Tag RAM Stall (Write)" unit="%"
            expr="100 * TCP_WRITE_TAGCONFLICT_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles lost to stores that needed the same tag bank.
    </metric>
    <metric name="l1_stall_tag_atomic" title="Tag RAM Stall (Atomic)" unit="%"
            expr="100 * TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES_sum / TCP_GATE_EN1_sum">
      Share of the vector L1's cycles lost to atomics that needed the same tag bank.
    </metric>
  </table>
  <table id="3" title="vL1D cache access metrics" columns="range">
    <count name="l1_requests" title="Total Req" unit="requests" expr="TCP_TOTAL_ACCESSES_sum">
      Requests to the vector L1, after the address unit has merged what it can.
    </count>
    <count name="l1_reads" title="Read Req" unit="requests" expr="TCP_TOTAL_READ_sum">
      Read requests to the vector L1.
    </count>
    <count name="l1_writes" title="Write Req" unit="requests" expr="TCP_TOTAL_WRITE_sum">
      Write requests to the vector L1.
    </count>
    <count name="l1_atomics" title="Atomic Req" unit="requests"
           expr="TCP_TOTAL_ATOMIC_WITH_RET_sum + TCP_TOTAL_ATOMIC_WITHOUT_RET_sum">
      Atomic requests to the vector L1.
    </count>
    <same as="l1_bandwidth" title="Cache BW"/>
    <same as="l1_hit_rate" title="Cache Hit Rate"/>
    <count name="l1_accesses" title="Cache Accesses" unit="requests" expr="TCP_TOTAL_CACHE_ACCESSES_sum">
      Lookups of a line in the vector L1.
    </count>
    <count name="l1_hits" title="Cache Hits" unit="requests" expr="TCP_TOTAL_CACHE_ACCESSES_sum - $l1_to_l2_requests">
      Lookups in the vector L1 that sent no request to L2.
    </count>
    <count name="l1_invalidations" title="Invalidations" unit="requests" expr="TCP_TOTAL_WRITEBACK_INVALIDATES_sum">
      Commands to write back and invalidate the vector L1, as fences give.
    </count>
    <metric name="l1_to_l2_bandwidth" title="L1-L2 BW" unit="GB/s" expr="$l2_bytes / $duration">
      Bytes a second between the vector L1s and L2, counting each request at its full size.
    </metric>
    <count name="l1_tag_bank_0_requests" title="Tag RAM 0 Req" unit="requests" only="gfx950"
           expr="TCP_TAGRAM0_REQ_sum">
      Lookups in tag bank 0 of the vector L1.
    </count>
    <count name="l1_tag_bank_1_requests" title="Tag RAM 1 Req" unit="requests" only="gfx950"
           expr="TCP_TAGRAM1_REQ_sum">
      Lookups in tag bank 1 of the vector L1.
    </count>
    <count name="l1_tag_bank_2_requests" title="Tag RAM 2 Req" unit="requests" only="gfx950"
           expr="TCP_TAGRAM2_REQ_sum">
      Lookups in tag bank 2 of the vector L1.
    </count>
    <count name="l1_tag_bank_3_requests" title="Tag RAM 3 Req" unit="requests" only="gfx950"
           expr="TCP_TAGRAM3_REQ_sum">
      Lookups in tag bank 3 of the vector L1.
    </count>
    <count name="l1_to_l2_reads" title="L1-L2 Read" unit="requests" expr="TCP_TCC_READ_REQ_sum">
      Lines that the vector L1s asked of L2.
    </count>
    <count name="l1_to_l2_writes" title="L1-L2 Write" unit="requests" expr="TCP_TCC_WRITE_REQ_sum">
      Writes that the vector L1s passed on to L2.
    </count>
    <count name="l1_to_l2_atomics" title="L1-L2 Atomic" unit="requests"
           expr="TCP_TCC_ATOMIC_WITH_RET_REQ_sum + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum">
      Atomics that the vector L1s passed on to L2.
    </count>
    <same as="l1_latency" title="L1 Access Latency" only="gfx908 gfx90a"/>
    <count name="l1_latency_total" title="L1 Access Latency" unit="cycles" only="gfx950" expr="TCP_TCP_LATENCY_sum">
      Cycles that instructions spent in the vector L1's pipeline, added up.
    </count>
    <same as="l2_read_latency" title="L1-L2 Read Latency" only="gfx908 gfx90a"/>
    <count name="l2_read_latency_total" title="L1-L2 Read Latency" unit="cycles" only="gfx950"
           expr="TCP_TCC_READ_REQ_LATENCY_sum">
      Cycles that the vector L1's reads waited for L2, added up.
    </count>
    <same as="l2_write_latency" title="L1-L2 Write Latency" only="gfx908 gfx90a"/>
    <count name="l2_write_latency_total" title="L1-L2 Write Latency" unit="cycles" only="gfx950"
           expr="TCP_TCC_WRITE_REQ_LATENCY_sum">
      Cycles that the vector L1's writes waited for L2, added up.
    </count>
  </table>
  <table id="4" title="L1D - L2 Transactions" columns="range">
    <count name="l1_to_l2_nc_reads" title="NC - Read" unit="requests" expr="TCP_TCC_NC_READ_REQ_sum">
      Reads of non-coherent memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_uc_reads" title="UC - Read" unit="requests" expr="TCP_TCC_UC_READ_REQ_sum">
      Reads of uncached memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_cc_reads" title="CC - Read" unit="requests" expr="TCP_TCC_CC_READ_REQ_sum">
      Reads of coherently cached memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_rw_reads" title="RW - Read" unit="requests" expr="TCP_TCC_RW_READ_REQ_sum">
      Reads of read-write coherent memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_rw_writes" title="RW - Write" unit="requests" expr="TCP_TCC_RW_WRITE_REQ_sum">
      Writes of read-write coherent memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_nc_writes" title="NC - Write" unit="requests" expr="TCP_TCC_NC_WRITE_REQ_sum">
      Writes of non-coherent memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_uc_writes" title="UC - Write" unit="requests" expr="TCP_TCC_UC_WRITE_REQ_sum">
      Writes of uncached memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_cc_writes" title="CC - Write" unit="requests" expr="TCP_TCC_CC_WRITE_REQ_sum">
      Writes of coherently cached memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_nc_atomics" title="NC - Atomic" unit="requests" expr="TCP_TCC_NC_ATOMIC_REQ_sum">
      Atomics of non-coherent memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_uc_atomics" title="UC - Atomic" unit="requests" expr="TCP_TCC_UC_ATOMIC_REQ_sum">
      Atomics of uncached memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_cc_atomics" title="CC - Atomic" unit="requests" expr="TCP_TCC_CC_ATOMIC_REQ_sum">
      Atomics of coherently cached memory that the vector L1s sent to L2.
    </count>
    <count name="l1_to_l2_rw_atomics" title="RW - Atomic" unit="requests" expr="TCP_TCC_RW_ATOMIC_REQ_sum">
      Atomics of read-write coherent memory that the vector L1s sent to L2.
    </count>
  </table>
  <table id="5" title="L1 Unified Translation Cache (UTCL1)" columns="range">
    <count name="tlb_requests" title="Req" unit="requests" expr="TCP_UTCL1_REQUEST_sum">
      Address translations asked of the first-level translation cache.
    </count>
    <count name="tlb_inflight" title="Inflight Req" unit="requests" only="gfx950"
           expr="TCP_CLIENT_UTCL1_INFLIGHT_sum">
      Translations outstanding, added over the cycles.
    </count>
    <metric name="tlb_hit_rate" title="Hit Ratio" unit="%"
            expr="100 * TCP_UTCL1_TRANSLATION_HIT_sum / TCP_UTCL1_REQUEST_sum">
      Share of the translations found in the first-level translation cache.
    </metric>
    <count name="tlb_hits" title="Hits" unit="requests" expr="TCP_UTCL1_TRANSLATION_HIT_sum">
      Translations found in the first-level translation cache.
    </count>
    <count name="tlb_misses" title="Translation Misses" unit="requests" expr="TCP_UTCL1_TRANSLATION_MISS_sum">
      Translations that had to be fetched from the next level.
    </count>
    <count name="tlb_duplicate_misses" title="Misses under Translation Miss" unit="requests" only="gfx950"
           expr="TCP_UTCL1_TRANSLATION_MISS_UNDER_MISS_sum">
      Translations that missed while the same page was being fetched.
    </count>
    <count name="tlb_permission_misses" title="Permission Misses" unit="requests"
           expr="TCP_UTCL1_PERMISSION_MISS_sum">
      Translations found with too little permission for the access.
    </count>
  </table>
  <table id="6" title="L1D Addr Translation Stalls" columns="range">
    <count name="tlb_stall_full" title="Cache Full Stall" unit="cycles" only="gfx950"
           expr="TCP_UTCL1_STALL_INFLIGHT_MAX_sum">
      Cycles lost with as many translations outstanding as there can be.
    </count>
    <count name="tlb_stall_multiple_misses" title="Cache Miss Stall" unit="cycles" only="gfx950"
           expr="TCP_UTCL1_STALL_MULTI_MISS_sum">
      Cycles lost to several translation misses at once.
    </count>
    <count name="tlb_stall_serialization" title="Serialization Stall" unit="cycles" only="gfx950"
           expr="TCP_UTCL1_SERIALIZATION_STALL_sum">
      Cycles lost to translations that had to be made one at a time.
    </count>
    <count name="tlb_stall_thrashing" title="Thrashing Stall" unit="cycles" only="gfx950"
           expr="TCP_UTCL1_THRASHING_STALL_sum">
      Cycles lost to translations that evicted one another.
    </count>
    <count name="tlb_stall_latency_fifo" title="Latency FIFO Stall" unit="cycles" only="gfx950"
           expr="TCP_UTCL1_LFIFO_FULL_sum">
      Cycles lost with the translation cache's latency queue full.
    </count>
    <count name="tlb_stall_not_resident" title="Resident Page Full Stall" unit="cycles" only="gfx950"
           expr="TCP_UTCL1_STALL_LFIFO_NO_RES_sum">
      Cycles lost while the latency queue waited for a translation to arrive.
    </count>
    <count name="tlb_stall_next_level" title="UTCL2 Stall" unit="cycles" only="gfx950"
           expr="TCP_UTCL1_STALL_UTCL2_REQ_OUT_OF_CREDITS_sum">
      Cycles lost because the second-level translation cache would take no request.
    </count>
  </table>
</panel>
