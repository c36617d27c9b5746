<target name="gfx1033" base="gfx1030"/>
