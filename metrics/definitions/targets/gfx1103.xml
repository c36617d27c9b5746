<target name="gfx1103" base="gfx11-apu"/>
