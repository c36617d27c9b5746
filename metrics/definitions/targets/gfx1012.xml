<target name="gfx1012" base="gfx1010"/>
