<target name="gfx1011" base="gfx1010"/>
