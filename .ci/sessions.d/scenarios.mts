// The scenarios of `.ci/sessions`.

import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { padReplay, writeMap } from "./files.mts";
import { addMachine, setBlockedSenders, startBottleneck } from "./network.mts";
import { assertAgreement, Peer, startMatch, verifyReplay } from "./peer.mts";

const formatSeconds = (milliseconds: number): string => `${(milliseconds / 1000).toFixed(2)} s`;

function getReplayPath(peer: Peer): string {
  const directory = `${peer.dataDirectory}/replays`;
  return `${directory}/${readdirSync(directory).find((name) => name.endsWith(".wsr"))}`;
}

/** Kills a seat's peer, calls `whileAway`, and has it rejoin. Returns the measurements. */
async function restartPeer(peers: Peer[], seat: number, whileAway = () => {}): Promise<string> {
  const witness = peers[seat === 0 ? 1 : 0];
  await peers[seat].kill();
  const killTimeMs = performance.now();
  const away = await witness.waitForSeat(seat, "away", killTimeMs);
  whileAway();
  await witness.waitForTurn(witness.getLastTurn() + 10);
  peers[seat] = new Peer(peers[seat].dataDirectory, "rejoin");
  const { startTimeMs } = peers[seat];
  const back = await witness.waitForSeat(seat, "back", startTimeMs);
  await witness.waitForTurn(back.turn + 15);
  assert.equal(witness.listEvents("seat", startTimeMs).length, 1, "it is admitted once, and stays");
  return [
    `out after ${formatSeconds(away.timeMs - killTimeMs)}`,
    `playing ${formatSeconds(back.timeMs - startTimeMs)} after rejoin`,
    `the others stalled ${witness.getMaxStallMs(startTimeMs)} ms`,
  ].join(", ");
}

async function measureRejoin(name: string, options: string, guestCount = 1, seat = 1) {
  const peers = await startMatch(name, options, Array(guestCount).fill(""));
  await peers[1].waitForTurn(20);
  console.log(`${name}: ${await restartPeer(peers, seat)}`);
  await assertAgreement(peers);
}

async function measureLargeReplay(): Promise<void> {
  const peers = await startMatch("replay", "--scenario battle --units 20000", ["", ""]);
  await peers[1].waitForTurn(40);
  // The last to rejoin is served by peers that have such a file too.
  for (const seat of [0, 1, 2]) {
    const result = await restartPeer(peers, seat, () => padReplay(getReplayPath(peers[seat]), 1e9));
    console.log(`a 1 GB replay, on ${seat + 1} of 3 peers: ${result}`);
  }
  await sleep(20_000);
  const path = getReplayPath(peers[2]);
  await assertAgreement(peers);
  assert(statSync(path).size > 1e9);
  assert.deepEqual(verifyReplay(path).missing, []);
}

async function measureLargeStart(): Promise<void> {
  const peers = await startMatch("start", `--map ${writeMap(5700)}`, [""]);
  const { timeMs } = await peers[1].waitForTurn(0);
  await assertAgreement(peers);
  assert.deepEqual(peers[0].listEvents("seat"), []);
  assert(peers[1].listEvents("loading").length > 0);
  console.log(`a 5,700² map: playing ${formatSeconds(timeMs - peers[1].startTimeMs)} after join`);
}

async function measureDesync(): Promise<void> {
  const peers = await startMatch("desync", "--scenario battle --units 100000", ["--corrupt-at 20"]);
  await Promise.all(peers.map((peer) => peer.waitForEvent("repaired")));
  await assertAgreement(peers);
  for (const peer of peers) {
    assert.equal(typeof peer.listEvents("desync")[0].field, "string");
    assert.deepEqual(peer.listEvents("seat"), []);
  }
  const { field } = peers[0].listEvents("desync")[0];
  console.log(`a desync among 100,000 units: in ${field}, the other stalled ${peers[0].getMaxStallMs(0)} ms`);
}

/** A spectator fetches the state through the link that carries a player's inputs. */
async function measureSnapshot(): Promise<void> {
  const machines = [addMachine(101, 1), addMachine(102, 1)];
  startBottleneck(5000, { address: "10.101.0.1", port: 47620 }, 10e6, 25);
  const options = "--scenario battle --units 80000 --spectator-delay 0 --advertise 10.102.0.254:5000";
  const peers = await startMatch("snapshot", options, [""], machines);
  await peers[1].waitForTurn(30);
  const invite = peers[0].listEvents("invite")[0].watch_invite;
  const spectator = new Peer("snapshot-spectator", `join ${invite}`, machines[1]);
  await spectator.waitForEvent("start");
  const stallMs = Math.max(...peers.map((peer) => peer.getMaxStallMs(spectator.startTimeMs)));
  await assertAgreement([...peers, spectator]);
  const [, bytes, milliseconds] = spectator.readLog().match(/byte_count=(\d+) transfer_ms=(\d+)/)!;
  const percent = Math.round((+bytes * 8000 * 100) / +milliseconds / 10e6);
  console.log(`a snapshot of ${bytes} bytes: ${percent}% of 10 Mbit/s, the players stalled ${stallMs} ms`);
}

/** The seats from `quorumSize` on cannot send to the others, and with `isTwoWay` not hear them. */
async function checkPartition(subnet: number, peerCount: number, seconds: number, isTwoWay: boolean) {
  const machines = Array.from({ length: peerCount }, (_, seat) => addMachine(subnet, seat + 1));
  const quorumSize = Math.ceil(peerCount / 2);
  const [quorum, rest] = [machines.slice(0, quorumSize), machines.slice(quorumSize)];
  const options = `--map ${writeMap(400)} --scenario march --units 50 --turns ${5 * (seconds + 35)}`;
  const peers = await startMatch(`partition${subnet}`, options, Array(peerCount - 1).fill(""), machines);
  await peers[0].waitForTurn(50);
  quorum.forEach((machine) => setBlockedSenders(machine, rest));
  rest.forEach((machine) => setBlockedSenders(machine, isTwoWay ? quorum : []));
  await sleep(seconds * 1000);
  machines.forEach((machine) => setBlockedSenders(machine, []));
  const healTimeMs = performance.now();
  const results = await Promise.all(peers.map((peer) => peer.finish()));
  assert.equal(new Set(results.map((it) => `${it.match_id} ${it.turns} ${it.checksum}`)).size, 1);
  for (const peer of peers.slice(0, quorumSize)) {
    assert(peer.listEvents("turn").every((event, index) => event.turn === index));
    assert.deepEqual(peer.listEvents("fork"), []);
  }
  for (const peer of peers.slice(quorumSize)) {
    assert.equal(peer.listEvents("fork")[0].parent_match_id, results[0].match_id);
    assert(verifyReplay(peer.listEvents("merged").at(-1)!.replay).turns > 50);
  }
  results.forEach((result) => assert(verifyReplay(result.replay).complete));
  const backMs = peers[0].listEvents("seat", healTimeMs).at(-1)!.timeMs - healTimeMs;
  const title = `${peerCount} peers, ${seconds} s, ${isTwoWay ? "both ways" : "one way"}`;
  console.log(`${title}: one history, ${formatSeconds(backMs)} after the partition`);
}

function checkPartitions(): Promise<unknown> {
  const cases = [2, 3, 4].flatMap((peerCount) =>
    [40, 300].flatMap((seconds) => [false, true].map((way) => [peerCount, seconds, way] as const)),
  );
  return Promise.all(cases.map((parameters, index) => checkPartition(index + 1, ...parameters)));
}

const SCENARIOS: Record<string, () => Promise<unknown>> = {
  host: () => measureRejoin("the-host-of-3", "--scenario battle --units 2000", 2, 0),
  units: () => measureRejoin("200000-units", "--scenario battle --units 200000"),
  map: () => measureRejoin("4096-map", `--map ${writeMap(4096)}`),
  replay: measureLargeReplay,
  start: measureLargeStart,
  desync: measureDesync,
  snapshot: measureSnapshot,
  partitions: checkPartitions,
};

const names = process.argv.slice(2);
for (const name of names.length ? names : Object.keys(SCENARIOS)) {
  assert(name in SCENARIOS, `${name} is not one of ${Object.keys(SCENARIOS)}`);
  await SCENARIOS[name]();
}
process.exit();
