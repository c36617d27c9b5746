<target name="gfx906" base="vega">
  <events block="TCC" source="amd-2025"
          doubt="Linux's header for the earlier gfx900 has another id">
    <event name="TCC_HIT" id="20"/>
    <event name="TCC_MISS" id="22"/>
    <event name="TCC_EA_WRREQ" id="29"/>
    <event name="TCC_EA_WRREQ_64B" id="30"/>
    <event name="TCC_EA_WRREQ_STALL" id="33"/>
    <event name="TCC_EA_RDREQ" id="41"/>
    <event name="TCC_EA_RDREQ_32B" id="42"/>
  </events>
  <events block="TCP" source="amd-2025"
          doubt="Linux's header for the earlier gfx900 has another id">
    <event name="TCP_TCP_TA_DATA_STALL_CYCLES" id="6"/>
  </events>
  <events block="TCC" source="amd-2025">
    <event name="TCC_EA1_WRREQ" id="256"/>
    <event name="TCC_EA1_WRREQ_64B" id="257"/>
    <event name="TCC_EA1_WRREQ_STALL" id="260"/>
    <event name="TCC_EA1_RDREQ" id="267"/>
    <event name="TCC_EA1_RDREQ_32B" id="268"/>
  </events>

  <!-- Each L2 channel has a second interface to memory. -->
  <bind name="fetched_bytes">32 * TCC_EA_RDREQ_32B_sum + 64 * (TCC_EA_RDREQ_sum - TCC_EA_RDREQ_32B_sum) + RDATA1_SIZE</bind>
  <metric name="RDATA1_SIZE" unit="bytes"
          expr="32 * TCC_EA1_RDREQ_32B_sum + 64 * (TCC_EA1_RDREQ_sum - TCC_EA1_RDREQ_32B_sum)">
    Data that L2 read through its second memory interface. FETCH_SIZE includes it.
  </metric>
  <metric name="WDATA1_SIZE" unit="bytes" expr="32 * (TCC_EA1_WRREQ_sum + TCC_EA1_WRREQ_64B_sum)">
    Data that L2 wrote through its second memory interface. WRITE_SIZE includes it.
  </metric>
  <metric name="WRITE_REQ_32B" unit="32-byte units"
          expr="TCC_EA_WRREQ_sum + TCC_EA_WRREQ_64B_sum + WDATA1_SIZE / 32">
    Data that L2 wrote through both of its memory interfaces; a 64-byte request counts twice.
  </metric>
  <metric name="TCC_WRREQ1_STALL_max" unit="cycles" expr="reduce(TCC_EA1_WRREQ_STALL,max)">
    Cycles in which the worst L2 channel could not send a write through its second memory interface.
  </metric>
</target>
