// The block dispatcher: queues kernels, and gives each block an SM, a slot and an address.
//
// A choice passes through the steps of `ws_pkg::step_e`. The ledgers are read some cycles after
// the queue, so frees reach them that much later, and an attempt sees a single cycle's state.
module ws_dispatcher
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input dispatch_policy_t policy_i,

    // Taken on any clock. While `advance_i` is low, it belongs to the cycle that last elapsed.
    input  command_t command_i,
    input  write_t   write_i,
    output logic     full_o,  // a launch on this clock would be dropped

    input retire_t retire_i[Sms],

    output finish_t finish_o,
    output place_t  place_o
);
  if (DispatchBlocks < 1 || DispatchBlocks > DispatchInterval || FreeLatency < 1) begin : g_refuse
    $error("the rate must be at most one block a cycle, and FreeLatency at least 1");
  end

  kernels_t launch, cancel, unplaced, blocked, running, fellows, saved, capped;
  kernel_count_t running_count;
  logic head_valid, fetch_valid, demand_valid, reserve, resume;
  kernel_t head, fetch_kernel, reserve_kernel;
  footprint_t fetched, footprint;
  tag_t tag;
  free_t [Sms-1:0] retired, freed;

  always_comb begin
    for (int sm = 0; sm < Sms; sm++) begin
      retired[sm] = '{
          valid: retire_i[sm].valid, kernel: retire_i[sm].kernel, slot: retire_i[sm].slot,
          tenant: retire_i[sm].tenant, saved: retire_i[sm].valid && retire_i[sm].preempted,
          block: $bits(retired[sm].block)'(retire_i[sm].tag.block)
      };
    end
  end
  ws_delay #($bits(freed), FreeLatency - 1) u_freed (.*, .data_i(retired), .data_o(freed));

  ws_kernel_table u_table (
      .*,
      .launch_o        (launch),
      .cancel_o        (cancel),
      .fellows_i       (fellows),
      .saved_i         (saved),
      .unplaced_o      (unplaced),
      .blocked_o       (blocked),
      .running_o       (running),
      .running_count_o (running_count),
      .fetch_i         (fetch_kernel),
      .footprint_o     (fetched),
      .reserve_i       (reserve),
      .resume_i        (resume),
      .reserve_kernel_o(reserve_kernel),
      .reserve_tag_o   (tag),
      .free_i          (freed)
  );

  // StepHead and StepFetch.

  ws_queue u_queue (
      .*,
      .launching_i (command_i.launch),
      .launch_i    (launch),
      .rank_i      (command_i.rank),
      .unplaced_i  (unplaced),
      .blocked_i   (blocked),
      .allowed_i   (~capped & (running_count < policy_i.max_kernels ? '1 : running)),
      .head_valid_o(head_valid),
      .head_o      (head)
  );
  ws_delay #($bits(head) + 1, cycles(StepHead, StepFetch)) u_head (
      .*, .data_i({head_valid, head}), .data_o({fetch_valid, fetch_kernel})
  );

  // StepDemand.

  demand_t [BlockSlots-1:0] multiples, demand, late_demand;
  demand_t partner_multiple, partner_demand;
  local_t local_mark_q;
  logic above_mark, compare_valid, must_drain, attempt;
  shared_t carveout;
  sms_t idle;

  ws_demand u_demand (
      .*,
      .valid_i    (fetch_valid),
      .footprint_i(fetched),
      .valid_o    (demand_valid),
      .footprint_o(footprint),
      .demand_o   (multiples),
      .private_o  (partner_multiple)
  );
  assign above_mark = policy_i.local_drain && footprint.local_bytes > local_mark_q;
  ws_delay #($bits(demand) + $bits(demand_t), cycles(StepDemand, StepCompare)) u_multiples (
      .*, .data_i({multiples, partner_multiple}), .data_o({demand, partner_demand})
  );
  ws_delay #($bits(demand), cycles(StepCompare, StepRoom)) u_late (
      .*, .data_i(demand), .data_o(late_demand)
  );
  ws_delay #($bits(carveout) + 2, cycles(StepDemand, StepCompare)) u_attempt (
      .*,
      .data_i({demand_valid, above_mark, footprint.carveout}),
      .data_o({compare_valid, must_drain, carveout})
  );
  assign attempt = compare_valid && (!must_drain || idle == '1);

  // StepCompare to StepChoose.

  slots_t whole_room[Sms], pair_room[Sms], allowed[Sms], room[Sms];
  logic pairing;
  offer_t offers[Sms], pair_offers[Sms], offer;
  sms_t chosen;
  demand_t charge;

  for (genvar sm = 0; sm < Sms; sm++) begin : g_sm
    localparam int First = sm - sm % SmsPerTpc;
    localparam int Last = (First + SmsPerTpc < Sms ? First + SmsPerTpc : Sms) - 1;

    ws_ledger u_ledger (
        .*,
        .attempt_i    (attempt),
        .demand_i     (demand),
        .private_i    (partner_demand),
        .kernel_i     (reserve_kernel),
        .carveout_i   (carveout),
        .tpc_idle_i   (idle[Last:First] == '1),
        .idle_o       (idle[sm]),
        .late_demand_i(late_demand),
        .room_o       (whole_room[sm]),
        .pair_room_o  (pair_room[sm]),
        .offer_o      (offers[sm]),
        .pair_offer_o (pair_offers[sm]),
        .pairing_i    (pairing),
        .reserve_i    (chosen[sm]),
        .tpc_reserve_i(chosen[Last:First] != '0),
        .charge_i     (charge),
        .freed_i      (freed[sm])
    );
  end

  // A new block becomes a partner if no SM has room for a whole one.
  always_comb begin
    pairing = HasPairs && !resume;
    for (int sm = 0; sm < Sms && pairing; sm++) pairing = !(whole_room[sm][0] && allowed[sm][0]);
    for (int sm = 0; sm < Sms; sm++) begin
      if (pairing) room[sm] = allowed[sm][0] ? pair_room[sm] : '0;
      else room[sm] = whole_room[sm] & allowed[sm];
    end
  end

  ws_choice u_choice (
      .*,
      .round_robin_i(policy_i.round_robin),
      .even_odd_i   (policy_i.even_odd),
      .room_i       (room),
      .chosen_o     (chosen)
  );

  // StepReserve.

  logic raises_mark;
  local_t local_bytes;
  sm_t chosen_sm;
  tenants_t tenant;
  block_t saved_block;
  place_t place;

  ws_delay #($bits(local_t) + 1, cycles(StepDemand, StepReserve)) u_local (
      .*, .data_i({above_mark, footprint.local_bytes}), .data_o({raises_mark, local_bytes})
  );
  ws_delay #($bits(charge), cycles(StepCompare, StepReserve)) u_charge (
      .*, .data_i(demand[0]), .data_o(charge)
  );
  ws_index #(Sms) u_sm_index (.onehot_i(chosen), .index_o(chosen_sm));

  assign reserve = chosen != '0;
  assign offer = pairing ? pair_offers[chosen_sm] : offers[chosen_sm];
  assign place = '{
          valid: reserve,
          tag: '{id: tag.id, block: resume ? saved_block : tag.block},
          kernel: reserve_kernel,
          sm: chosen_sm,
          slot: offer.slot,
          warps: charge.warps,
          base: offer.base,
          carveout: offer.carveout,
          tenant: tenant,
          resume: resume,
          paired: pairing,
          partner: offer.partner
      };
  ws_delay #($bits(place), DispatchLatency - cycles(StepHead, StepReserve)) u_place (
      .*, .data_i(place), .data_o(place_o)
  );

  always_ff @(posedge clk_i) begin
    if (rst_i) local_mark_q <= '0;
    else if (advance_i && reserve && raises_mark) local_mark_q <= local_bytes;
  end

  // Tenants.

  if (HasTenants) begin : g_tenants
    tenants_t capped_tenants;
    logic fetch_resume;

    ws_caps u_caps (
        .*,
        .free_i          (freed),
        .capped_o        (capped_tenants),
        .fetch_tenant_i  (fetched.tenant),
        .allowed_o       (allowed),
        .chosen_i        (chosen),
        .reserve_tenant_i(tenant)
    );
    ws_tenancy u_tenancy (
        .*,
        .launch_i        (launch),
        .launch_tenant_i (command_i.footprint.tenant),
        .fellows_o       (fellows),
        .cancel_i        (cancel),
        .running_i       (running),
        .free_i          (freed),
        .capped_i        (capped_tenants),
        .capped_o        (capped),
        .saved_o         (saved),
        .fetch_tenant_i  (fetched.tenant),
        .resume_o        (fetch_resume),
        .resume_i        (reserve && resume),
        .reserve_tenant_i(tenant),
        .block_o         (saved_block)
    );
    ws_delay #(Tenants + 1, cycles(StepFetch, StepReserve)) u_tenant (
        .*, .data_i({fetched.tenant, fetch_resume}), .data_o({tenant, resume})
    );

  end else begin : g_no_tenants
    logic unused;
    assign unused = ^{write_i, cancel};
    assign {fellows, capped, saved, tenant, resume, saved_block} = '0;
    assign allowed = '{default: '1};
  end
endmodule
