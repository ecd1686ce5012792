// SPDX-License-Identifier: MIT
// node perfetto_query.js UI_DIR TRACE... loads each trace into the WebAssembly trace processor of
// Perfetto's UI, runs each line of stdin as a query, and prints the text cells as JSON:
// [trace][query][cell].
/* eslint-env node */
"use strict";

const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
const PIECE = 4 << 20;

function varint(number) {
  return number < 128 ? [number] : [number % 128 + 128, ...varint(Math.floor(number / 128))];
}

// From [field number, integer or Buffer] pairs.
function encode(...fields) {
  return Buffer.concat(fields.map(([number, value]) => typeof value === "number" ?
    Buffer.from([...varint(8 * number), ...varint(value)]) :
    Buffer.concat([Buffer.from([...varint(8 * number + 2), ...varint(value.length)]), value])));
}

// The payloads found by following field numbers into nested messages.
function descend(message, ...route) {
  if (!route.length) return [message];
  const found = [];
  let at = 0;
  const next = () => message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * next();
  while (at < message.length) {
    const key = next();
    const size = { 0: () => next() * 0, 1: () => 8, 2: next, 5: () => 4 }[key % 8]();
    if (key === 8 * route[0] + 2) found.push(...descend(message.subarray(at, at + size), ...route.slice(1)));
    at += size;
  }
  return found;
}

// The engine expects to be a web worker, so it gets a context that looks like one.
async function startEngine(folder) {
  class LocalRequest {
    open() {}
    send() {
      this.response = fs.readFileSync(path.join(folder, "trace_processor.wasm"));
    }
  }
  const worker = { XMLHttpRequest: LocalRequest, importScripts() {}, location: { href: "file:///" },
    crypto: require("crypto").webcrypto, performance: require("perf_hooks").performance,
    console: new console.Console(process.stderr), setTimeout, TextDecoder, TextEncoder, Uint8Array };
  worker.self = worker;
  vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);
  await new Promise(setImmediate);

  const replies = [];
  const port = { postMessage: data => replies.push(Buffer.from(data)) };
  let sequence = 0;
  worker.onmessage({ data: port });
  return (method, ...fields) => {
    port.onmessage({ data: encode([1, encode([1, sequence++], [2, method], ...fields)]) });
    const reply = Buffer.concat(replies.splice(0));
    const errors = [...descend(reply, 1, 201, 2), ...descend(reply, 1, 203, 2)].join("");
    if (errors) throw new Error(errors);
    return reply;
  };
}

async function main(folder, ...traces) {
  const queries = fs.readFileSync(0, "utf8").trim().split("\n");
  const results = [];
  for (const trace of traces) {
    const call = await startEngine(folder);
    const bytes = fs.readFileSync(trace);
    for (let at = 0; at < bytes.length; at += PIECE) call(APPEND, [101, bytes.subarray(at, at + PIECE)]);
    call(FINALIZE);
    results.push(queries.map(query => descend(call(QUERY, [103, encode([1, Buffer.from(query)])]), 1, 203, 3, 5)
      .join("").split("\0").slice(0, -1)));
  }
  console.log(JSON.stringify(results));
}

main(...process.argv.slice(2));
