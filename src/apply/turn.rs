//! Keeps two runs from each taking a master down at once.
//!
//! A run reserves the turn on every master before it starts a script on one. The reservation ends by itself, so a killed
//! run leaves nothing to clean up. From then on the script's own lock shows that the turn is taken.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::fleet::Fleet;
use super::protocol::Event;
use super::ssh::{Answer, QUERY_LIMIT, at_once};

/// Long enough to check etcd's health, and to start the script.
const RESERVATION: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Turn<'a> {
    fleet: &'a Fleet<'a>,
    /// Tells this run's reservations from those of others.
    run: u32,
    /// The addresses of the masters that have not failed to answer.
    masters: Vec<&'a str>,
    is_reserved: bool,
    /// Another run may have changed the masters since this one made its plan.
    pub has_waited: bool,
}

enum Obstacle {
    Update { master: String },
    Reservation,
}

impl<'a> Turn<'a> {
    pub fn new(fleet: &'a Fleet<'a>) -> Self {
        let run = getrandom::u32().unwrap_or_else(|_| std::process::id());
        let masters = fleet.cluster.masters.iter().map(String::as_str).collect();
        Self { fleet, run, masters, is_reserved: false, has_waited: false }
    }

    /// Waits for the turn, or renews it. An error says who has it instead.
    pub fn take(&mut self, patience: Duration, tell: &dyn Fn(&str)) -> Result<(), String> {
        let began = Instant::now();
        let mut has_told = false;
        while let Some(obstacle) = self.reserve().map_err(|error| format!("{error:#}"))? {
            self.release();
            self.has_waited = true;
            let (reason, limit) = match obstacle {
                Obstacle::Update { master } => (format!("another update is running on {master}"), patience),
                Obstacle::Reservation => {
                    ("another `apply` has reserved the masters".to_owned(), patience + RESERVATION)
                }
            };
            if began.elapsed() > limit {
                return Err(reason);
            }
            if !std::mem::replace(&mut has_told, true) {
                tell(&format!("waiting: {reason}"));
            }
            // Two runs that each got some masters must not try again at the same moment.
            sleep(SHORTEST_PAUSE + Duration::from_millis((getrandom::u32().unwrap_or(self.run) % 2000).into()));
        }
        Ok(())
    }

    pub fn release(&mut self) {
        if std::mem::take(&mut self.is_reserved) {
            // If this fails, the reservation still runs out.
            let _ = self.ask_all(Duration::ZERO);
        }
    }

    fn reserve(&mut self) -> Result<Option<Obstacle>> {
        self.is_reserved = true;
        let answers = self.ask_all(RESERVATION)?;
        let answered = self.masters.iter().zip(&answers).filter(|(_, answer)| answer.succeeded());
        self.masters = answered.map(|(address, _)| *address).collect();
        if self.masters.len() < answers.len() {
            // While ssh waited for a master that is down, the reservation may have run out on the others.
            return self.reserve();
        }
        if let Some(index) = answers.iter().position(|answer| answer.has(|it| matches!(it, Event::Updating))) {
            let address = self.masters[index];
            let node = self.fleet.nodes.iter().find(|node| node.address == address);
            return Ok(Some(Obstacle::Update { master: node.map_or(address, |node| &node.name).to_owned() }));
        }
        Ok(answers.iter().any(|answer| answer.has(|it| matches!(it, Event::Reserved))).then_some(Obstacle::Reservation))
    }

    /// A reservation of no length gives the turn up.
    fn ask_all(&self, length: Duration) -> Result<Vec<Answer>> {
        let question = ["turn", &self.run.to_string(), &length.as_secs().to_string()];
        let ssh = self.fleet.cluster.ssh;
        at_once(&self.masters, |address| ssh.query(address, &question, QUERY_LIMIT, &|_| {}))
    }
}
