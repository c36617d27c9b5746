<target name="gfx1201" base="gfx12"/>
