//! Statistics as the changes since the last ones, so that a metric at rest costs nothing.

use warstep_engine::MAX_SEATS;

use super::{MAX_METRIC_NAME_BYTES, MAX_METRICS, read_value, write_value};
use crate::Statistics;

/// Every metric that the log has named so far, in that order, with its last values.
#[derive(Default)]
pub struct StatisticsDeltaCodec(Vec<(String, [i64; MAX_SEATS])>);

impl StatisticsDeltaCodec {
    pub fn encode(&mut self, statistics: &Statistics) -> Vec<u8> {
        let is_new = |name: &&String| self.0.iter().all(|(known, _)| known != *name);
        let new_names: Vec<&String> = (statistics.metrics.keys().filter(is_new))
            .filter(|name| name.len() <= MAX_METRIC_NAME_BYTES)
            .take(MAX_METRICS - self.0.len())
            .collect();
        self.0.extend(new_names.iter().map(|&name| (name.clone(), [0; MAX_SEATS])));
        let mut body = Vec::new();
        write_value(&mut body, &new_names);
        let mut unchanged = 0_u32;
        for (name, values) in &mut self.0 {
            let now = statistics.metrics.get(name).copied().unwrap_or_default();
            for (before, now) in std::mem::replace(values, now).into_iter().zip(now) {
                if before == now {
                    unchanged += 1;
                } else {
                    write_value(&mut body, &std::mem::take(&mut unchanged));
                    write_value(&mut body, &now.wrapping_sub(before));
                }
            }
        }
        body
    }

    pub fn decode(&mut self, turn: u32, mut body: &[u8]) -> Result<Statistics, String> {
        let new_names: Vec<String> = read_value(&mut body)?;
        if self.0.len() + new_names.len() > MAX_METRICS
            || new_names.iter().any(|name| name.len() > MAX_METRIC_NAME_BYTES)
        {
            return Err("the statistics have too many names, or too long a one".to_owned());
        }
        self.0.extend(new_names.into_iter().map(|name| (name, [0; MAX_SEATS])));
        let mut values = self.0.iter_mut().flat_map(|(_, values)| values);
        while !body.is_empty() {
            let (unchanged, change): (u16, i64) = (read_value(&mut body)?, read_value(&mut body)?);
            let value = values.nth(unchanged.into()).ok_or("a metric has no name")?;
            *value = value.wrapping_add(change);
        }
        let metrics = self.0.iter().filter(|(_, values)| *values != [0; MAX_SEATS]);
        Ok(Statistics { turn, metrics: metrics.cloned().collect() })
    }
}
