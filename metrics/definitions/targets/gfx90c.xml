<target name="gfx90c" base="gfx900">
  <note>AMD's aqlprofile library rejects this target, so its counters cannot be collected.</note>
</target>
