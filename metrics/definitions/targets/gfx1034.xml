<target name="gfx1034" base="gfx1030"/>
