<target name="gfx1102" base="gfx11"/>
