<target name="gfx1150" base="gfx11-apu" title="RDNA 3.5"/>
