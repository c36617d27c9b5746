<target name="gfx1031" base="gfx1030"/>
