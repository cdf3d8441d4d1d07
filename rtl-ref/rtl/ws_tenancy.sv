// Which kernels are each tenant's, and each tenant's list of saved blocks. A tenant's kernels run
// in turn, so the list belongs to the one that is running.
module ws_tenancy
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input  kernels_t launch_i,
    input  tenants_t launch_tenant_i,
    output kernels_t fellows_o,  // the kernels of that tenant
    input  kernels_t cancel_i,
    input  kernels_t running_i,

    input free_t [Sms-1:0] free_i,

    // At StepHead.
    input  tenants_t capped_i,
    output kernels_t capped_o,
    output kernels_t saved_o,  // kernels that have saved blocks

    // At StepFetch: whether the head's next block is a saved one.
    input  tenants_t fetch_tenant_i,
    output logic     resume_o,

    // At StepReserve.
    input  logic     resume_i,
    input  tenants_t reserve_tenant_i,
    output block_t   block_o
);
  // Saved blocks go before new ones, so there are never more than the device holds at once.
  localparam int Bits = bits_for(Sms * BlockSlots - 1);
  typedef logic [Bits:0] pointer_t;
  // The blocks of one cycle go to adjacent entries, so entries this far apart can share an input.
  localparam int Lanes = 2 ** $clog2(Sms);

  kernels_t members_q[Tenants], cancelled_q;
  block_t list_q[Tenants][2**Bits];
  pointer_t read_q[Tenants], write_q[Tenants];
  tenants_t has_saved, had_saved;

  always_comb begin
    {capped_o, saved_o} = '0;
    for (int t = 0; t < Tenants; t++) begin
      has_saved[t] = read_q[t] != write_q[t];
      if (capped_i[t]) capped_o |= members_q[t];
      if (has_saved[t]) saved_o |= members_q[t] & running_i;
    end
  end
  ws_delay #(Tenants, cycles(StepHead, StepFetch)) u_saved (
      .*, .data_i(has_saved), .data_o(had_saved)
  );
  assign resume_o = (had_saved & fetch_tenant_i) != '0;

  always_comb begin
    fellows_o = '0;
    for (int t = 0; t < Tenants; t++) if (launch_tenant_i[t]) fellows_o |= members_q[t];
  end

  always_comb begin
    block_o = '0;
    for (int t = 0; t < Tenants; t++) begin
      if (reserve_tenant_i[t]) block_o |= list_q[t][read_q[t][Bits-1:0]];
    end
  end

  always_ff @(posedge clk_i) begin
    cancelled_q <= (cancelled_q | cancel_i) & ~launch_i;

    for (int t = 0; t < Tenants; t++) begin
      automatic pointer_t read = read_q[t], write = write_q[t];
      members_q[t] <= launch_tenant_i[t] ? members_q[t] | launch_i : members_q[t] & ~launch_i;
      if (advance_i) begin
        automatic logic [2**Bits-1:0] written = '0;
        automatic block_t [Lanes-1:0] lanes = {Lanes{block_t'(free_i[0].block)}};
        // A cancel may have emptied the list since the choice.
        if (resume_i && reserve_tenant_i[t] && has_saved[t]) read++;
        for (int sm = 0; sm < Sms; sm++) begin
          if (free_i[sm].saved && free_i[sm].tenant[t] && !cancelled_q[free_i[sm].kernel]) begin
            lanes[32'(write)%Lanes] = block_t'(free_i[sm].block);
            written[write[Bits-1:0]] = 1'b1;
            write++;
          end
        end
        for (int e = 0; e < 2 ** Bits && written != '0; e++) begin
          if (written[e]) list_q[t][e] <= lanes[e%Lanes];
        end
      end
      if ((cancel_i & running_i & members_q[t]) != '0) write = read;
      read_q[t]  <= rst_i ? '0 : read;
      write_q[t] <= rst_i ? '0 : write;
    end
  end
endmodule
