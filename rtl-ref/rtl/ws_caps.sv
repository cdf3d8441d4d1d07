// Each tenant's cap and unfreed blocks on each SM, as the dispatcher sees them.
module ws_caps
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input write_t          write_i,
    input free_t [Sms-1:0] free_i,

    output tenants_t capped_o,        // at StepHead: those at their cap on every SM
    input  tenants_t fetch_tenant_i,  // at StepFetch
    output slots_t   allowed_o[Sms],  // at StepChoose; bit n says that n + 1 blocks are allowed

    // At StepReserve.
    input sms_t     chosen_i,
    input tenants_t reserve_tenant_i
);
  cap_t [Sms-1:0][Tenants-1:0] cap_q, unfreed_q, below, below_seen;
  cap_t [Sms-1:0] allowance, allowance_seen;

  always_comb begin
    capped_o = '1;
    for (int sm = 0; sm < Sms; sm++) begin
      for (int t = 0; t < Tenants; t++) begin
        below[sm][t] = cap_q[sm][t] > unfreed_q[sm][t] ? cap_q[sm][t] - unfreed_q[sm][t] : '0;
        if (cap_q[sm][t] > unfreed_q[sm][t]) capped_o[t] = 1'b0;
      end
    end
  end
  ws_delay #($bits(below), cycles(StepHead, StepFetch)) u_below (
      .*, .data_i(below), .data_o(below_seen)
  );

  always_comb begin
    for (int sm = 0; sm < Sms; sm++) begin
      allowance[sm] = NoCap;
      for (int t = 0; t < Tenants; t++) if (fetch_tenant_i[t]) allowance[sm] = below_seen[sm][t];
    end
  end
  ws_delay #($bits(allowance), cycles(StepFetch, StepChoose)) u_allowance (
      .*, .data_i(allowance), .data_o(allowance_seen)
  );
  always_comb begin
    for (int sm = 0; sm < Sms; sm++) allowed_o[sm] = ~(~slots_t'(0) << allowance_seen[sm]);
  end

  always_ff @(posedge clk_i) begin
    for (int sm = 0; sm < Sms; sm++) begin
      for (int t = 0; t < Tenants; t++) begin
        if (rst_i) begin
          cap_q[sm][t] <= NoCap;
          unfreed_q[sm][t] <= '0;
        end else begin
          if (write_i.kind == WriteCap && write_i.sm == sm_t'(sm) && write_i.tenant[t]) begin
            cap_q[sm][t] <= cap_t'(write_i.value);
          end
          if (advance_i && (chosen_i[sm] || free_i[sm].valid)) begin
            unfreed_q[sm][t] <= unfreed_q[sm][t] + cap_t'(chosen_i[sm] && reserve_tenant_i[t]) -
                cap_t'(free_i[sm].valid && free_i[sm].tenant[t]);
          end
        end
      end
    end
  end
endmodule
