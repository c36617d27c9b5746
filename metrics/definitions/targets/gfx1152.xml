<target name="gfx1152" base="gfx11-apu" title="RDNA 3.5"/>
