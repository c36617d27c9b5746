<target name="gfx1010" base="gfx10" title="RDNA 1">
  <hardware waves-per-simd="20" vgpr-granule="8"/>

  <events block="GL2C" source="linux-navi10"
          doubt="AMD's list gives gfx1010 the different ids of gfx1030; this is the id in the chip's own header">
    <event name="GL2C_HIT" id="34"/>
    <event name="GL2C_MISS" id="35"/>
    <event name="GL2C_MC_WRREQ" id="69"/>
    <event name="GL2C_EA_WRREQ_64B" id="70"/>
    <event name="GL2C_MC_WRREQ_STALL" id="73"/>
    <event name="GL2C_MC_RDREQ" id="81"/>
    <event name="GL2C_EA_RDREQ_32B" id="83"/>
    <event name="GL2C_EA_RDREQ_64B" id="84"/>
    <event name="GL2C_EA_RDREQ_96B" id="85"/>
    <event name="GL2C_EA_RDREQ_128B" id="86"/>
  </events>
</target>
