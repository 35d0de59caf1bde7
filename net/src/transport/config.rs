//! QUIC, tuned for a game.

use std::sync::Arc;
use std::time::Duration;

use quinn_proto::{ConnectionId, ConnectionIdGenerator, EndpointConfig, TransportConfig};
use warstep_engine::Rng;

use super::congestion::BulkRateFactory;
use crate::timeouts::TIMEOUTS;

/// The largest UDP payload. Every path that carries QUIC carries this much.
pub const MAX_PACKET_BYTES: u16 = 1200;

pub fn create_transport_config() -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(0u8.into())
        .max_concurrent_uni_streams(2u8.into())
        .max_idle_timeout(Some(TIMEOUTS.connection_idle.try_into().expect("the timeout is small")))
        .keep_alive_interval(Some(TIMEOUTS.connection_idle / 10))
        .initial_rtt(Duration::from_millis(80))
        // Jitter reorders packets, which must not look like loss to the bulk controller.
        .packet_threshold(1000)
        .time_threshold(1.5)
        .mtu_discovery_config(None)
        .datagram_send_buffer_size(16 << 10)
        .datagram_receive_buffer_size(Some(256 << 10))
        .congestion_controller_factory(Arc::new(BulkRateFactory));
    Arc::new(config)
}

pub fn create_endpoint_config(seed: u64) -> Arc<EndpointConfig> {
    let mut config = EndpointConfig::default();
    config.cid_generator(move || Box::new(ShortIds(Rng::new(seed))));
    Arc::new(config)
}

/// Four-byte connection ids: every packet carries one.
struct ShortIds(Rng);

impl ConnectionIdGenerator for ShortIds {
    fn generate_cid(&mut self) -> ConnectionId {
        ConnectionId::new(&self.0.next_u32().to_le_bytes())
    }

    fn cid_len(&self) -> usize {
        4
    }

    fn cid_lifetime(&self) -> Option<Duration> {
        None
    }
}
