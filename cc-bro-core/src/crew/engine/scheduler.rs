//! Which turns start, and which warm workers close. These are plain functions, with no I/O.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Instant;

use crate::crew::model::{ProjectId, TicketId};

/// The next turn of a ticket that has none running.
#[derive(Clone, Copy, Debug)]
pub(super) struct Waiting {
    /// Its place among all accepted turns.
    pub arrival: u64,
    pub ticket: TicketId,
    pub project: ProjectId,
}

/// How many turns may run at once.
#[derive(Clone, Debug, Default)]
pub(super) struct Limits {
    /// The global `concurrency`.
    pub total: usize,
    /// Whether the user set that. If not, it rises to the highest limit of a project at work.
    pub total_is_fixed: bool,
    /// The limit of each project that has a turn waiting or running.
    pub projects: HashMap<ProjectId, usize>,
}

impl Limits {
    /// The same for every project, so that none loses its place to one with a higher limit.
    fn across_projects(&self) -> usize {
        if self.total_is_fixed {
            return self.total;
        }
        self.projects.values().copied().fold(self.total, usize::max)
    }
}

/// The tickets whose turn can start, oldest first. `running` has the project of each running turn.
pub(super) fn turns_to_start(
    mut waiting: Vec<Waiting>,
    running: &[ProjectId],
    limits: &Limits,
) -> Vec<TicketId> {
    let places = limits.across_projects().saturating_sub(running.len());
    let mut room = limits.projects.clone();
    for project in running {
        if let Some(room) = room.get_mut(project) {
            *room = room.saturating_sub(1);
        }
    }
    waiting.sort_unstable_by_key(|turn| turn.arrival);
    let mut starting = Vec::new();
    for turn in waiting {
        if starting.len() == places {
            break;
        }
        if let Some(room @ 1..) = room.get_mut(&turn.project) {
            *room -= 1;
            starting.push(turn.ticket);
        }
    }
    starting
}

/// The tickets whose worker must close, so that only the `max_warm` most lately used stay.
pub(super) fn workers_to_close(
    mut idle: Vec<(TicketId, Instant)>,
    max_warm: usize,
) -> Vec<TicketId> {
    idle.sort_unstable_by_key(|(_, since)| Reverse(*since));
    idle.into_iter()
        .skip(max_warm)
        .map(|(ticket, _)| ticket)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const A: ProjectId = 1;
    const B: ProjectId = 2;

    /// Tickets 0, 1, 2 and so on, in order of arrival.
    fn waiting(projects: &[ProjectId]) -> Vec<Waiting> {
        let turn = |(place, project): (u32, &ProjectId)| Waiting {
            arrival: place.into(),
            ticket: place.into(),
            project: *project,
        };
        let mut turns: Vec<Waiting> = (0..).zip(projects).map(turn).collect();
        turns.reverse();
        turns
    }

    fn limits(total: usize, total_is_fixed: bool, a: usize, b: usize) -> Limits {
        Limits {
            total,
            total_is_fixed,
            projects: HashMap::from([(A, a), (B, b)]),
        }
    }

    #[test]
    fn a_project_with_a_higher_limit_does_not_overtake() {
        let limits = limits(8, false, 10, 8);
        let queue = waiting(&[B, A, A]);
        assert_eq!(turns_to_start(queue.clone(), &[A; 10], &limits), [0; 0]);
        assert_eq!(turns_to_start(queue, &[A; 9], &limits), [0]);
    }

    #[test]
    fn a_full_project_does_not_hold_up_another() {
        let limits = limits(8, false, 1, 8);
        assert_eq!(turns_to_start(waiting(&[A, B]), &[A], &limits), [1]);
    }

    #[test]
    fn a_global_limit_that_the_user_set_holds() {
        let limits = limits(2, true, 10, 2);
        assert_eq!(turns_to_start(waiting(&[A; 5]), &[], &limits), [0, 1]);
    }

    #[test]
    fn the_workers_idle_for_longest_close() {
        let at = |seconds| Instant::now() + Duration::from_secs(seconds);
        let idle = vec![(1, at(20)), (2, at(10)), (3, at(30))];
        assert_eq!(workers_to_close(idle, 1), [1, 2]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_turn_is_passed_over_only_for_a_limit(
            queued in vec(A..=B, 0..12),
            running in vec(A..=B, 0..6),
            (total, fixed, a, b) in (1..8usize, any::<bool>(), 1..8usize, 1..8usize),
        ) {
            let limits = limits(total, fixed, a, b);
            let started = turns_to_start(waiting(&queued), &running, &limits);
            let mut running = running;
            for (ticket, project) in (0..).zip(queued) {
                let own = running.iter().filter(|other| **other == project).count();
                let has_room =
                    running.len() < limits.across_projects() && own < limits.projects[&project];
                prop_assert_eq!(started.contains(&ticket), has_room);
                if has_room {
                    running.push(project);
                }
            }
        }
    }
}
