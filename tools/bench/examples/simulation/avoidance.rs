//! `dodgy_2d` on the cross scenario: a counting-sort grid, range 2, 6 neighbours, a 0.5 s horizon.

use std::borrow::Cow;
use std::time::Instant;

use dodgy_2d::{Agent, AvoidanceOptions, Vec2};

use crate::scenarios::{CROSS_TICKS, Quality, Walker};

const RANGE: f32 = 2.0;
const NEIGHBOURS: usize = 6;
const SPEED: f32 = 3.0;
const STEP_SECONDS: f32 = 0.05;
/// Buckets along a side of the grid, which covers the whole map.
const SIDE: usize = 256;

/// Nanoseconds for an agent's step, and how well the blocks got through.
pub fn cross(start: &[Walker]) -> (f64, Quality) {
    let agent = |&(place, _): &Walker| Agent {
        position: place.into(),
        velocity: Vec2::ZERO,
        radius: 0.5,
        avoidance_responsibility: 1.0,
    };
    let mut agents: Vec<Agent> = start.iter().map(agent).collect();
    let options =
        AvoidanceOptions { obstacle_margin: 0.0, time_horizon: 0.5, obstacle_time_horizon: 0.5 };
    let bucket = |agent: &Agent| {
        (agent.position.y / RANGE) as usize * SIDE + (agent.position.x / RANGE) as usize
    };
    let (mut starts, mut sorted) = (vec![0_u32; SIDE * SIDE + 2], vec![0_u32; agents.len()]);
    let (mut near, mut velocities) = (Vec::new(), Vec::new());
    let began = Instant::now();
    for _ in 0..CROSS_TICKS {
        starts.fill(0);
        agents.iter().for_each(|agent| starts[bucket(agent) + 2] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        for (agent, index) in agents.iter().zip(0..) {
            sorted[starts[bucket(agent) + 1] as usize] = index;
            starts[bucket(agent) + 1] += 1;
        }
        let mut neighbours = Vec::new();
        for ((agent, (_, way)), index) in agents.iter().zip(start).zip(0..) {
            near.clear();
            for middle in [bucket(agent) - SIDE, bucket(agent), bucket(agent) + SIDE] {
                for &other in &sorted[starts[middle - 1] as usize..starts[middle + 2] as usize] {
                    let squared = agents[other as usize].position.distance_squared(agent.position);
                    if other != index && squared < RANGE * RANGE {
                        near.push((squared.to_bits(), other));
                    }
                }
            }
            if near.len() > NEIGHBOURS {
                near.select_nth_unstable(NEIGHBOURS);
            }
            neighbours.clear();
            neighbours.extend(
                near.iter()
                    .take(NEIGHBOURS)
                    .map(|&(_, other)| Cow::Borrowed(&agents[other as usize])),
            );
            let wanted = Vec2::new(SPEED * way, 0.0);
            velocities.push(agent.compute_avoiding_velocity(
                &neighbours,
                &[],
                wanted,
                SPEED,
                STEP_SECONDS,
                &options,
            ));
        }
        for (agent, velocity) in agents.iter_mut().zip(velocities.drain(..)) {
            (agent.velocity, agent.position) = (velocity, agent.position + velocity * STEP_SECONDS);
        }
    }
    let nanoseconds =
        began.elapsed().as_secs_f64() * 1e9 / f64::from(CROSS_TICKS) / agents.len() as f64;
    let end: Vec<Walker> =
        agents.iter().zip(start).map(|(agent, &(_, way))| (agent.position.into(), way)).collect();
    (nanoseconds, Quality::of(start, &end))
}
