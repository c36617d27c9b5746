<target name="gfx1101" base="gfx11">
  <hardware vgprs="1536" vgpr-granule="24"/>
</target>
