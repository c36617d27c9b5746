<target name="gfx902" base="gfx900"/>
