// Machines as network namespaces, and the paths between them.

import { execSync } from "node:child_process";
import { createSocket, type RemoteInfo, type Socket } from "node:dgram";

const HEADER_BYTES = 28;
const MAX_QUEUE_MS = 300;

/** Adds a machine at `10.<subnet>.0.<host>`. This namespace is host 254 of each subnet. */
export function addMachine(subnet: number, host: number): string {
  const [name, bridge] = [`m${subnet}-${host}`, `subnet${subnet}`];
  execSync(`set -e
    if ! ip link show ${bridge} >/dev/null 2>&1; then
      ip link add ${bridge} up type bridge
      ip address add 10.${subnet}.0.254/24 dev ${bridge}
    fi
    ip netns add ${name}
    ip link add ${name} up master ${bridge} type veth peer name eth0 netns ${name}
    ip -n ${name} address add 10.${subnet}.0.${host}/24 dev eth0
    ip -n ${name} link set eth0 up
    ip -n ${name} link set lo up`);
  return name;
}

/** Has `receiver` drop what `senders` send it. With none, it drops nothing. */
export function setBlockedSenders(receiver: string, senders: string[]): void {
  const addresses = senders.map((name) => name.replace(/m(\d+)-/, "10.$1.0."));
  const rule = senders.length ? `ip saddr { ${addresses} } drop;` : "";
  const chain = `chain in { type filter hook input priority 0; ${rule} }`;
  const input = `flush ruleset\ntable ip wall { ${chain}; }\n`;
  execSync(`ip netns exec ${receiver} nft -f /dev/stdin <<'END'\n${input}END`);
}

/** Forwards UDP from `port` to `target`. All clients share one queue in each direction. */
export function startBottleneck(
  port: number,
  target: { address: string; port: number },
  bitsPerSecond: number,
  latencyMs: number,
): void {
  const createQueue = () => {
    let idleTimeMs = 0;
    return (socket: Socket, packet: Buffer, to: { address: string; port: number }) => {
      const nowMs = performance.now();
      if (idleTimeMs > nowMs + MAX_QUEUE_MS) return;
      const sendingMs = ((packet.length + HEADER_BYTES) * 8000) / bitsPerSecond;
      idleTimeMs = Math.max(idleTimeMs, nowMs) + sendingMs;
      setTimeout(() => socket.send(packet, to.port, to.address), idleTimeMs + latencyMs - nowMs);
    };
  };
  const [sendToTarget, sendToClient] = [createQueue(), createQueue()];
  const [listener, upstreams] = [createSocket("udp4"), new Map<number, Socket>()];
  listener.bind(port).on("message", (packet: Buffer, client: RemoteInfo) => {
    const upstream = upstreams.getOrInsertComputed(client.port, () =>
      createSocket("udp4").on("message", (reply) => sendToClient(listener, reply, client)),
    );
    sendToTarget(upstream, packet, target);
  });
}
