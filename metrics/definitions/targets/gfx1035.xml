<target name="gfx1035" base="gfx1030"/>
