<target name="gfx1036" base="gfx1030"/>
