<target name="gfx900" base="vega">
  <events block="TCC" source="linux-vega10"
          doubt="AMD's list has another id; with AMD's ids, TCC_HIT is reported to read 0 on Vega">
    <event name="TCC_HIT" id="17"/>
    <event name="TCC_MISS" id="19"/>
    <event name="TCC_EA_WRREQ" id="26"/>
    <event name="TCC_EA_WRREQ_64B" id="27"/>
    <event name="TCC_EA_WRREQ_STALL" id="30"/>
    <event name="TCC_EA_RDREQ" id="36"/>
    <event name="TCC_EA_RDREQ_32B" id="37"/>
  </events>
  <events block="TCP" source="linux-vega10"
          doubt="AMD's list has another id; with AMD's ids, TCC_HIT is reported to read 0 on Vega">
    <event name="TCP_TCP_TA_DATA_STALL_CYCLES" id="3"/>
  </events>
</target>
