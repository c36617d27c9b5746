<target name="gfx942" base="cdna3"/>
