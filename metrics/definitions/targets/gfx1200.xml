<target name="gfx1200" base="gfx12"/>
