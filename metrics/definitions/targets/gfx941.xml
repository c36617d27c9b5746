<target name="gfx941" base="cdna3"/>
