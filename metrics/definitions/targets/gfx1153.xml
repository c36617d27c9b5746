<target name="gfx1153" base="gfx11-apu" title="RDNA 3.5"/>
