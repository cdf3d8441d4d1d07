//! The tables alone, under decisions that no policy of the model would make.

use warpsched::capacity::Row;
use warpsched::dispatch::{DevicePlacement, DispatchTables};
use warpsched::issue::{DeviceWarpPolicy, SmTables};
use warpsched::{Capacity, Cycle, Event, PlacementPolicy, SmId, WarpPolicy};

use super::{Trial, contents, on_fitting_tables, snapshot};
use crate::{Dice, naive};

/// The dispatcher's tables accept, hold and would choose what the shadow does.
pub fn dispatcher_commits(dice: &mut Dice<'_>, trial: &mut Trial) {
    on_fitting_tables!(play_dispatcher, dice, trial)
}

fn play_dispatcher<C: Capacity>(dice: &mut Dice<'_>, trial: &mut Trial) {
    let device = trial.device.clone();
    let (mut model, mut policy) = (DispatchTables::<C>::EMPTY, DevicePlacement::default());
    model.configure(&device).expect("a valid device");
    policy.configure(&device);
    let mut shadow = naive::Dispatcher::new(&device);
    let mut cycle = dice.origin();
    while !dice.is_spent() {
        cycle = cycle.saturating_add(dice.within(0, 2)).min(u64::MAX - 1);
        let event = dice.dispatcher_event(&shadow.ledger);
        let broken = shadow.ledger.check(&event);
        let commit = |model: &mut DispatchTables<_>| model.commit(cycle, &event);
        if trial.offer((cycle, &event), broken, &mut model, commit, snapshot) {
            shadow.input(cycle, &event);
            match event {
                Event::Reset => policy.configure(&device),
                _ => policy.observe(&event),
            }
            contents::dispatcher(&model, &shadow.ledger);
        }
        if dice.one_in(4)
            && let Some(holder) =
                dice.any_of(shadow.ledger.holders().filter(|t| !t.charge.pools.is_empty()))
        {
            let block = holder.placement.block;
            assert_eq!(model.warp_exited(block), Ok(()), "a warp of {block:?} exits");
            shadow.ledger.warp_exited(block);
            contents::dispatcher(&model, &shadow.ledger);
        }

        let Some(kernel) = dice.any_of(&shadow.ledger.kernels) else { continue };
        // The model's caches outlive these questions, so they are asked only now and then.
        match dice.within(0, 3) {
            0 => {
                let choice = model.choose(cycle, &policy).map(|choice| model.event_for(choice));
                assert_eq!(choice, shadow.choose(cycle), "the choice in cycle {cycle}");
            }
            1 => {
                let head = shadow.queue(cycle).first().map(|kernel| kernel.launch.kernel);
                assert_eq!(model.head(cycle), head, "the head of the queue in cycle {cycle}");
            }
            2 => {
                let id = kernel.launch.kernel;
                assert_eq!(model.choose_for(id, &policy), shadow.choose_for(kernel), "kernel {id}");
            }
            _ => {
                let sm = SmId(dice.within(0, device.sms));
                contents::prospects(&model, &shadow.ledger, kernel, sm);
            }
        }
    }
}

/// An SM's tables accept and hold what the shadow does, and its policy would pick the same warps.
pub fn sm_commits(dice: &mut Dice<'_>, trial: &mut Trial) {
    on_fitting_tables!(play_sm, dice, trial)
}

fn play_sm<C: Capacity>(dice: &mut Dice<'_>, trial: &mut Trial) {
    let device = trial.device.clone();
    let id = SmId(dice.within(0, device.sms - 1));
    let (mut model, mut policy) = (SmTables::<C>::EMPTY, DeviceWarpPolicy::default());
    model.configure(&device, id).expect("a valid device");
    policy.configure(&device);
    let mut shadow = naive::Scheduler::new(&device, id);
    let origin = dice.origin();
    for cycle in origin..Cycle::MAX {
        if dice.is_spent() {
            break;
        }
        model.begin(cycle);
        shadow.begin(cycle);
        contents::masks(&model, &shadow);
        assert_eq!(model.due_preempt(), shadow.sm.victim, "the block to preempt in cycle {cycle}");
        for port in 0..device.schedulers {
            let pick = model.view(port).and_then(|view| policy.choose(&view));
            assert_eq!(pick, shadow.choose(port.into()), "scheduler {port} in cycle {cycle}");
        }

        let event = dice.sm_event(&shadow.sm);
        let commit = |model: &mut SmTables<_>| model.commit(cycle, &event);
        if trial.offer((cycle, &event), shadow.sm.check(&event), &mut model, commit, snapshot) {
            shadow.apply(cycle, &event);
            policy.observe(&event);
            contents::sm(&model, &shadow);
        }
    }
}
