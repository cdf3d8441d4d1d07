// Takes blocks off one SM, one at a time, while a tenant is over a cap that preempts.
module ws_preempt
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input tenants_t write_cap_i,  // whose cap is written
    input cap_t     cap_i,
    input logic     preempts_i,

    input slots_t   placed_i,
    input tenants_t placed_tenant_i,
    input slots_t   filling_i,
    input slots_t   running_i,  // fully started, with a live warp
    input slots_t   retiring_i,
    input slots_t   paired_i,
    input slots_t   non_owners_i,

    output slots_t victim_o,    // one-hot, or empty
    output slots_t preempted_o  // likewise, from the next cycle until it retires
);
  cap_t cap_q[Tenants];
  tenants_t preempts_q;
  slots_t members_q[Tenants], younger_q[BlockSlots], preempted_q;

  assign preempted_o = preempted_q;

  always_comb begin
    automatic slots_t candidates = '0;
    for (int t = Tenants - 1; t >= 0 && preempted_q == '0; t--) begin
      automatic slots_t alone = members_q[t] & running_i & ~paired_i;
      automatic slots_t yielding = members_q[t] & running_i & non_owners_i;
      if (preempts_q[t] && (alone | yielding) != '0) begin
        if (cap_t'($countones(members_q[t] & (filling_i | running_i))) > cap_q[t]) begin
          candidates = alone != '0 ? alone : yielding;
        end
      end
    end
    victim_o = '0;
    for (int s = 0; s < BlockSlots && candidates >> s != '0; s++) begin
      victim_o[s] = candidates[s] && (younger_q[s] & candidates) == '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance_i && placed_i != '0) begin
      for (int s = 0; s < BlockSlots; s++) begin
        younger_q[s] <= placed_i[s] ? '0 : younger_q[s] | placed_i;
      end
      for (int t = 0; t < Tenants; t++) begin
        members_q[t] <= placed_tenant_i[t] ? members_q[t] | placed_i : members_q[t] & ~placed_i;
      end
    end
    for (int t = 0; t < Tenants; t++) if (write_cap_i[t]) cap_q[t] <= cap_i;

    if (rst_i) begin
      {preempts_q, preempted_q} <= '0;
    end else begin
      preempts_q <= preempts_i ? preempts_q | write_cap_i : preempts_q & ~write_cap_i;
      if (advance_i) preempted_q <= preempted_q & ~retiring_i | victim_o;
    end
  end
endmodule
