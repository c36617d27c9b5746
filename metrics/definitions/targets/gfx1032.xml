<target name="gfx1032" base="gfx1030"/>
