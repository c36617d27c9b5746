<target name="gfx940" base="cdna3"/>
