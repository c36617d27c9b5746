<panel id="7" title="Wavefront">
  <table id="1" title="Wavefront Launch Stats" columns="range">
    <same as="grid_size" title="Grid Size"/>
    <same as="workgroup_size" title="Workgroup Size"/>
    <same as="dispatched_waves" title="Total Wavefronts"/>
    <metric name="saved_waves" title="Saved Wavefronts" unit="waves" expr="SQ_WAVES_SAVED">
      Waves whose state was saved for a context switch.
    </metric>
    <metric name="restored_waves" title="Restored Wavefronts" unit="waves" expr="SQ_WAVES_RESTORED">
      Waves resumed after a context switch.
    </metric>
    <same as="vgprs" title="VGPRs"/>
    <metric name="agprs" title="AGPRs" unit="registers" expr="Accum_VGPR">
      Accumulation registers of a work-item, which matrix instructions and spills use.
    </metric>
    <same as="sgprs" title="SGPRs"/>
    <same as="lds_allocation" title="LDS Allocation"/>
    <same as="scratch_allocation" title="Scratch Allocation"/>
  </table>
  <table id="2" title="Wavefront Runtime Stats" columns="range">
    <same as="kernel_time" title="Kernel Time"/>
    <same as="cycles" title="Kernel Time (Cycles)"/>
    <metric name="instructions_per_wave" title="Instructions per wavefront" unit="instr/wave"
            expr="SQ_INSTS / SQ_WAVES">
      Instructions of every kind that the mean wave executed.
    </metric>
    <count name="wave_cycles" title="Wave Cycles" unit="cycles" expr="4 * SQ_WAVE_CYCLES">
      Cycles for which waves were resident, added over all waves.
    </count>
    <count name="dependency_wait_cycles" title="Dependency Wait Cycles" unit="cycles" expr="4 * SQ_WAIT_ANY">
      Wave cycles spent waiting for an earlier result, mostly from memory, or at a barrier.
    </count>
    <count name="issue_wait_cycles" title="Issue Wait Cycles" unit="cycles" expr="4 * SQ_WAIT_INST_ANY">
      Wave cycles spent ready to run while the unit needed was taken.
    </count>
    <count name="active_cycles" title="Active Cycles" unit="cycles" expr="4 * SQ_ACTIVE_INST_ANY">
      Wave cycles spent executing an instruction.
    </count>
    <same as="resident_waves" title="Wavefront Occupancy"/>
  </table>
</panel>
