<target name="gfx1151" base="gfx11-apu" title="RDNA 3.5">
  <hardware vgprs="1536" vgpr-granule="24"/>
</target>
