<panel id="5" title="Command Processor">
  <table id="1" title="Command processor fetcher (CPF)" columns="range">
    <metric name="cpf_utilization" title="CPF Utilization" unit="%"
            expr="100 * CPF_CPF_STAT_BUSY / (CPF_CPF_STAT_BUSY + CPF_CPF_STAT_IDLE)">
      Share of the cycles in which the fetcher of command packets was busy.
    </metric>
    <metric name="cpf_stall" title="CPF Stall" unit="%" expr="100 * CPF_CPF_STAT_STALL / CPF_CPF_STAT_BUSY">
      Share of the fetcher's busy cycles in which it was held up.
    </metric>
    <metric name="cpf_l2_utilization" title="CPF-L2 Utilization" unit="%"
            expr="100 * CPF_CPF_TCIU_BUSY / (CPF_CPF_TCIU_BUSY + CPF_CPF_TCIU_IDLE)">
      Share of the cycles in which the fetcher's link to L2 was busy.
    </metric>
    <metric name="cpf_l2_stall" title="CPF-L2 Stall" unit="%" expr="100 * CPF_CPF_TCIU_STALL / CPF_CPF_TCIU_BUSY">
      Share of that link's busy cycles in which it was held up.
    </metric>
    <metric name="cpf_translation_stall" title="CPF-UTCL1 Stall" unit="%"
            expr="100 * CPF_CMP_UTCL1_STALL_ON_TRANSLATION / CPF_CPF_STAT_BUSY">
      Share of the fetcher's busy cycles spent waiting for an address translation.
    </metric>
  </table>
  <table id="2" title="Command processor packet processor (CPC)" columns="range">
    <metric name="cpc_sync_fifo_full" title="CPC SYNC FIFO Full Rate" unit="%" only="gfx950"
            expr="100 * CPC_SYNC_FIFO_FULL / CPC_SYNC_WRREQ_FIFO_BUSY">
      Cycles with the packet processor's synchronisation queue full, against those with writes in it.
    </metric>
    <metric name="cpc_cane_stall" title="CPC CANE Stall Rate" unit="%" only="gfx950"
            expr="100 * CPC_CANE_STALL / CPC_CANE_BUSY">
      Share of the busy cycles of the bus that synchronises the dies in which it was held up.
    </metric>
    <metric name="cpc_dispatcher_utilization" title="CPC ADC Utilization" unit="%" only="gfx950"
            expr="100 * CPC_TG_SEND / CPC_GD_BUSY">
      Workgroups sent for each hundred busy cycles of the packet processor's dispatcher.
    </metric>
    <metric name="cpc_utilization" title="CPC Utilization" unit="%"
            expr="100 * CPC_CPC_STAT_BUSY / (CPC_CPC_STAT_BUSY + CPC_CPC_STAT_IDLE)">
      Share of the cycles in which the packet processor was busy.
    </metric>
    <metric name="cpc_stall" title="CPC Stall Rate" unit="%" expr="100 * CPC_CPC_STAT_STALL / CPC_CPC_STAT_BUSY">
      Share of the packet processor's busy cycles in which it was held up.
    </metric>
    <metric name="cpc_decoding" title="CPC Packet Decoding Utilization" unit="%"
            expr="100 * CPC_ME1_BUSY_FOR_PACKET_DECODE / CPC_CPC_STAT_BUSY">
      Share of the packet processor's busy cycles spent decoding packets.
    </metric>
    <metric name="cpc_dispatching" title="CPC-Workgroup Manager Utilization" unit="%"
            expr="100 * CPC_ME1_DC0_SPI_BUSY / CPC_CPC_STAT_BUSY">
      Share of the packet processor's busy cycles spent handing workgroups to the workgroup manager.
    </metric>
    <metric name="cpc_l2_utilization" title="CPC-L2 Utilization" unit="%"
            expr="100 * CPC_CPC_TCIU_BUSY / (CPC_CPC_TCIU_BUSY + CPC_CPC_TCIU_IDLE)">
      Share of the cycles in which the packet processor's link to L2 was busy.
    </metric>
    <metric name="cpc_translation_stall" title="CPC-UTCL1 Stall" unit="%"
            expr="100 * CPC_UTCL1_STALL_ON_TRANSLATION / CPC_CPC_STAT_BUSY">
      Share of the packet processor's busy cycles spent waiting for an address translation.
    </metric>
    <metric name="cpc_utcl2_utilization" title="CPC-UTCL2 Utilization" unit="%"
            expr="100 * CPC_CPC_UTCL2IU_BUSY / (CPC_CPC_UTCL2IU_BUSY + CPC_CPC_UTCL2IU_IDLE)">
      Share of the cycles in which the packet processor's link to the second-level translation cache was busy.
    </metric>
  </table>
</panel>
