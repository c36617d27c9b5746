<target name="gfx1030" base="gfx10" title="RDNA 2">
  <events block="GL2C" source="amd-2025">
    <event name="GL2C_HIT" id="42"/>
    <event name="GL2C_MISS" id="43"/>
    <event name="GL2C_MC_WRREQ" id="83"/>
    <event name="GL2C_EA_WRREQ_64B" id="85"/>
    <event name="GL2C_MC_WRREQ_STALL" id="88"/>
    <event name="GL2C_MC_RDREQ" id="96"/>
    <event name="GL2C_EA_RDREQ_32B" id="99"/>
    <event name="GL2C_EA_RDREQ_64B" id="100"/>
    <event name="GL2C_EA_RDREQ_96B" id="101"/>
    <event name="GL2C_EA_RDREQ_128B" id="102"/>
  </events>
</target>
