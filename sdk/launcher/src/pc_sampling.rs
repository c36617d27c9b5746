//! Chooses how each GPU is sampled, and fails before the launch if none can be.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use rocprof_metrics::topology;
use rocprof_protocol::pc_sampling::{Method, Offer, Sampling};

/// What the user asked for. The rest is the best that a GPU offers.
#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct Choice {
    /// host_trap, or stochastic, which also says why waves wait [default: the best that the GPU has]
    #[arg(long = "pc-sampling-method", value_name = "METHOD", value_parser = method, help_heading = HEADING)]
    pub method: Option<Method>,
    /// time (microseconds) for host_trap, or cycles for stochastic
    #[arg(long = "pc-sampling-unit", value_name = "UNIT", value_parser = unit, help_heading = HEADING)]
    pub unit: Option<Method>,
    /// Between two samples [default: 512 microseconds, or 1048576 cycles]
    #[arg(long = "pc-sampling-interval", value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = HEADING)]
    pub interval: Option<u64>,
}

pub const HEADING: &str = "Inside kernels";
const METHODS: [Method; 2] = [Method::HostTrap, Method::Stochastic];

fn method(name: &str) -> Result<Method, &'static str> {
    let found = METHODS
        .into_iter()
        .find(|method| name.eq_ignore_ascii_case(method.name()));
    found.ok_or("expected host_trap or stochastic")
}

fn unit(name: &str) -> Result<Method, &'static str> {
    let found = METHODS
        .into_iter()
        .find(|method| name.eq_ignore_ascii_case(method.unit()));
    found.ok_or("expected time or cycles; no GPU samples by instructions")
}

impl Choice {
    pub fn is_made(&self) -> bool {
        self.method.or(self.unit).is_some() || self.interval.is_some()
    }

    /// GPUs that cannot be sampled beside one that can are passed to `warn`.
    pub fn request(&self, warn: &mut dyn FnMut(&str)) -> Result<Sampling> {
        if let Some((method, _)) = self
            .method
            .zip(self.unit)
            .filter(|(method, unit)| method != unit)
        {
            bail!(
                "--pc-sampling-method {} takes --pc-sampling-unit {}",
                method.name(),
                method.unit()
            );
        }
        let nodes = topology::read(Path::new(topology::SYSTEM_ROOT)).unwrap_or_default();
        let (mut request, mut troubles) = (Sampling::default(), Vec::new());
        for (index, node) in nodes.iter().filter(|node| node.is_gpu()).enumerate() {
            match node
                .sampling_offers()
                .map_err(Into::into)
                .and_then(|offers| self.settings(&offers))
            {
                Ok(settings) => request.settings.extend(
                    settings
                        .into_iter()
                        .map(|(method, interval)| (node.gpu_id as u32, method, interval)),
                ),
                Err(cause) => troubles.push(format!(
                    "GPU {index} ({}) cannot be sampled: {cause}",
                    node.gfx_target().unwrap_or_default()
                )),
            }
        }
        if request.settings.is_empty() {
            bail!(troubles.into_iter().next().unwrap_or(
                "there is no AMD GPU to sample; rocprofv3 --doctor checks this machine".to_owned()
            ));
        }
        troubles.iter().for_each(|trouble| warn(trouble));
        Ok(request)
    }

    fn settings(&self, offers: &[Offer]) -> Result<Vec<(Method, u64)>> {
        let setting = |offer: &Offer| {
            let usual = offer.method.usual_interval().max(offer.min_interval);
            let interval = self.interval.unwrap_or(usual);
            let is_free = offer.interval_in_use.is_none_or(|used| used == interval);
            (offer.allows(interval) && is_free).then_some((offer.method, interval))
        };
        let chosen = offers.iter().filter(|offer| {
            self.method
                .or(self.unit)
                .is_none_or(|method| method == offer.method)
        });
        // An interval is in the unit of one method, and means nothing to another.
        let settings = Vec::from_iter(
            chosen
                .take(if self.interval.is_some() {
                    1
                } else {
                    usize::MAX
                })
                .filter_map(setting),
        );
        let offered = Vec::from_iter(offers.iter().map(Offer::to_string)).join("; ");
        (!settings.is_empty())
            .then_some(settings)
            .ok_or_else(|| anyhow!("it offers only {offered}"))
    }
}
