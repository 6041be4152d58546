// Each exported function is a test. Those named "store..." need the Cache API, and so Chromium.

import { equal, holds, leaksNothing, rejectionOf, rejects } from "./check.mjs";
import { Runtime } from "./tensorrt-web/index.js";

const SHARDS = ["params_shard_0.bin", "params_shard_1.bin", "params_shard_2.bin"];
const MIB = 2 ** 20;

/** A cache at an address that nothing has used before, and the requests for its shards so far. */
function remote(server, fault = "none", folder = "mixed") {
  const name = crypto.randomUUID();
  const log = async () => (await fetch(`${server}log/${name}`, { cache: "no-store" })).json();
  return {
    url: `${server}via/${name}/${fault}/${folder}/`,
    requests: async () => (await log()).filter((file) => file.endsWith(".bin")).sort(),
  };
}

/** Compares with the pattern of caches.py, which differs from word to word. */
function checkPattern(tensor, seed, mask) {
  const words = tensor.view([tensor.length], "int32");
  equal(words.withData((data) => data.findIndex((word, i) =>
    word !== (Math.imul(i + seed, 0x9e3779b1) & mask))), -1);
  words.dispose();
}

function checkMixed(weights) {
  const { wide, raw, ...small } = Object.fromEntries(weights);
  equal(Object.entries(small).map(([name, t]) => [name, t.dtype, t.shape, t.read()]), [
    ["flags", "bool", [3], [0, 1, 1]],
    ["scalar ✓", "float32", [], [-1.5]],
    ["empty", "float32", [0, 4], []],
    ["ids", "int64", [2], [-1n, 2n ** 40n]],
    ["half", "float16", [1], [0x3c00]],
  ]);
  equal([wide.shape, raw.shape], [[3, 250_001], [300_000]]);
  checkPattern(wide, 1, 0xffff0000);
  checkPattern(raw, 2, -1);
  weights.dispose();
}

export async function recordsDecodeAndProgressIsSteady(server) {
  const runtime = await Runtime.load();
  const { url, requests } = remote(server, "together");
  const reports = [];
  checkMixed(await runtime.fetchWeights(url, { onProgress: (report) => reports.push(report) }));
  equal(await requests(), SHARDS);
  holds(reports.every(({ loaded }, i) => i === 0 || loaded > reports[i - 1].loaded), "it rises");
  equal([reports[0].loaded, reports.at(-1).loaded], [0, reports[0].total]);
}

export async function piecesOfAnySizeDecode(server) {
  const runtime = await Runtime.load();
  const inOddPieces = async (url) => {
    const bytes = new Uint8Array(await (await fetch(url)).arrayBuffer());
    let [offset, size] = [0, 0];
    return new Response(new ReadableStream({
      pull(stream) {
        stream.enqueue(bytes.slice(offset, (offset += size++)));
        if (offset >= bytes.length) stream.close();
      },
    }));
  };
  const options = { fetch: inOddPieces, cacheName: null };
  checkMixed(await runtime.fetchWeights(remote(server).url, options));
}

export async function weightsAttachToAModel(server) {
  const runtime = await Runtime.load();
  const weights = await runtime.fetchWeights(`${server}affine/ndarray-cache.json`);
  const model = await runtime.fetchModel(`${server}affine.onnx`, { weights });
  weights.dispose();
  const executor = model.createExecutor();
  executor.setInput("x", runtime.tensor([1, 2], "float32", [1, 10]));
  executor.run();
  equal([model.inputs.length, executor.getOutput(0).read()], [1, [31.5, 41.5]]);
}

const FAULTS = {
  short: ["invalid-model", /has 1500005 bytes, but should have 1500006/],
  long: ["invalid-model", /has more than its 1500006 bytes/],
  corrupt: ["invalid-model", /checksum differs/],
  cut: ["io", /./],
  503: ["io", /status 503/],
};

export async function aBadShardIsNamedAndFetchedAgain(server) {
  const runtime = await Runtime.load();
  for (const [fault, [code, pattern]] of Object.entries(FAULTS)) {
    const { url, requests } = remote(server, `${fault}-once`);
    const retries = [];
    checkMixed(await runtime.fetchWeights(url, { onRetry: (error) => retries.push(error) }));
    equal(await requests(), [SHARDS[0], SHARDS[1], SHARDS[1], SHARDS[2]]);
    equal(retries.map((error) => [error.code, pattern.test(error.message)]), [[code, true]]);
    holds(retries[0].message.includes(SHARDS[1]), "the shard is named");
  }
}

export async function aShardThatStaysBadFailsWithoutALeak(server) {
  const runtime = await Runtime.load();
  for (const [fault, [code, pattern]] of Object.entries({ ...FAULTS, 404: ["not-found", /404/] })) {
    await leaksNothing(runtime, async () => {
      const { url, requests } = remote(server, fault);
      const named = new RegExp(`shard '${SHARDS[1]}': .*${pattern.source}`);
      await rejects(runtime.fetchWeights(url), code, named);
      const attempts = (await requests()).filter((file) => file === SHARDS[1]);
      equal(attempts.length, fault === "404" ? 1 : 2);
    });
  }
}

export async function cancellingLeaksNothing(server) {
  const runtime = await Runtime.load();
  const stalled = (options) => runtime.fetchWeights(remote(server, "stall").url, options);
  const cancelAt = async (bytes, cancel) => {
    const stop = new AbortController();
    const onProgress = ({ loaded }) => loaded >= bytes && cancel(stop);
    const error = await rejectionOf(stalled({ signal: stop.signal, onProgress }));
    holds(error === stop.signal.reason, `${error} is the signal's reason`);
  };
  await leaksNothing(runtime, async () => {
    for (const bytes of [0, 1, 1_500_000]) {
      await cancelAt(bytes, (stop) => stop.abort());
      await cancelAt(bytes, (stop) => setTimeout(() => stop.abort(), 50));
    }
    const signal = AbortSignal.abort();
    equal((await rejectionOf(stalled({ signal }))).name, "AbortError");

    const onProgress = ({ loaded }) => holds(loaded < 1000, "the page's own code works");
    const error = await rejectionOf(stalled({ onProgress }));
    holds(error.message.includes("the page's own code"), `${error} is the callback's error`);
  });
}

export async function aBadIndexIsRefusedBeforeAnyShard(server) {
  const runtime = await Runtime.load();
  const text = await (await fetch(`${server}mixed/tensor-cache.json`)).text();
  const load = (index) => runtime.fetchWeights(`${server}tensor-cache.json`, {
    cacheName: null,
    fetch: async (url) => {
      holds(url.href.startsWith(server), `${url} is on the index's server`);
      return url.href.endsWith(".json") ? new Response(index) : fetch(url);
    },
  });
  const changed = (change) => {
    const index = JSON.parse(text);
    index.records = [index.records[2]];
    change(index.records[0], index.records[0].records[0]);
    return JSON.stringify(index);
  };
  await leaksNothing(runtime, async () => {
    for (const [index, code, pattern] of [
      [text.slice(0, -9), "invalid-model", /not valid JSON/],
      [changed((shard) => (shard.dataPath = "../up.bin")), "invalid-model", /outside the index's/],
      [changed((shard) => (shard.dataPath = "%2e%2e/a:b.bin")), "not-found", /a:b\.bin/],
      [changed((_, record) => (record.byteOffset = 2 ** 32)), "invalid-model", /the file's end/],
      [changed((_, record) => (record.shape = [7])), "invalid-model", /does not take/],
      [changed((_, record) => (record.format = "zip")), "unsupported", /'zip'/],
      [changed((shard, record) => {
        shard.dataPath = `mixed/${shard.dataPath}`;
        Object.assign(record, { shape: [2 ** 31], nbytes: (shard.nbytes = 2 ** 33) });
      }), "out-of-memory", /tensor 'raw'/],
    ]) {
      await rejects(load(index), code, pattern);
    }
    await rejects(runtime.fetchWeights(`${server}absent/`), "not-found", /absent/);
  });
}

export async function storeServesSecondLoadsAndRepairsItself(server) {
  const runtime = await Runtime.load();
  const { url, requests } = remote(server);
  for (let load = 0; load < 2; ++load) checkMixed(await runtime.fetchWeights(url));
  const offline = () => Promise.reject(new TypeError("offline"));
  checkMixed(await runtime.fetchWeights(url, { fetch: offline }));
  equal(await requests(), SHARDS);

  const cache = await caches.open("tensorrt");
  await cache.put(url + SHARDS[0], new Response("short"));
  await cache.put(url + SHARDS[2], new Response(new Uint8Array(1_200_000)));
  for (let load = 0; load < 2; ++load) checkMixed(await runtime.fetchWeights(url));
  equal(await requests(), [SHARDS[0], SHARDS[0], SHARDS[1], SHARDS[2], SHARDS[2]]);
}

export async function storeServesShardsWithoutAChecksumOnlyOffline(server) {
  const runtime = await Runtime.load();
  const { url } = remote(server);
  const record = { name: "w", shape: [1], dtype: "uint8", format: "raw", nbytes: 1, byteOffset: 0 };
  const index = { records: [{ dataPath: "0.bin", format: "raw-shard", nbytes: 1, records: [record] }] };
  const serving = (byte) => async (file) =>
    new Response(file.pathname.endsWith(".json") ? JSON.stringify(index) : Uint8Array.of(byte));
  const load = async (fetch) => (await runtime.fetchWeights(url, { fetch })).get("w").read();
  equal(await load(serving(1)), [1]);
  equal(await load(serving(2)), [2]);
  equal(await load(() => Promise.reject(new TypeError("offline"))), [2]);
}

export async function storeKeepsNoBadShard(server) {
  const runtime = await Runtime.load();
  const { url } = remote(server, "corrupt");
  await rejects(runtime.fetchWeights(url, { concurrency: 1 }), "invalid-model", /checksum/);
  const isStored = async (shard) => (await caches.match(url + shard)) !== undefined;
  equal(await Promise.all(SHARDS.map(isStored)), [true, false, false]);
}

export async function storeMayBeFullOrUnwanted(server) {
  const runtime = await Runtime.load();
  const { url, requests } = remote(server);
  checkMixed(await runtime.fetchWeights(url, { cacheName: null }));
  const { put } = Cache.prototype;
  Cache.prototype.put = () => Promise.reject(new DOMException("full", "QuotaExceededError"));
  try {
    checkMixed(await runtime.fetchWeights(url));
  } finally {
    Cache.prototype.put = put;
  }
  equal(await requests(), SHARDS.flatMap((shard) => [shard, shard]));
}

export async function storeAndMemoryCopeWithHalfAGigabyte(server) {
  const { url, requests } = remote(server, "none", "large");
  const figures = [];
  for (let load = 0; load < 2; ++load) {
    const runtime = await Runtime.load();
    const start = performance.now();
    const weights = await runtime.fetchWeights(url);
    const seconds = (performance.now() - start) / 1000;

    const tensorBytes = [...weights.values()].reduce((sum, tensor) => sum + tensor.byteLength, 0);
    const beyond = (runtime.memory().totalBytes - tensorBytes) / MIB;
    equal(tensorBytes / MIB, 768);
    holds(beyond <= 32, `${beyond} MiB beyond the tensors is at most 32`);
    equal((await requests()).length, 9);
    weights.forEach((tensor, name) => checkPattern(tensor, +name, name === "0" ? 0xffff0000 : -1));
    weights.dispose();
    figures.push(`${seconds.toFixed(1)} s with ${beyond} MiB beyond the tensors`);
  }
  return `512 MiB cache: first ${figures[0]}, then ${figures[1]}`;
}
