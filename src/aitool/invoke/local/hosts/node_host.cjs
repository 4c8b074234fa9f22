// Calls a Node.js handler as FC's runtime does.
// Messages both ways are two 32-bit lengths, a JSON head and a body; see event_worker.py.
'use strict';

const fs = require('fs');
const net = require('net');
const path = require('path');
const { pathToFileURL } = require('url');

const [port, token] = JSON.parse(process.env.AITOOL_CHANNEL);
delete process.env.AITOOL_CHANNEL;
const log = process.stdout.write.bind(process.stdout);
const handlers = new Map();
let isBusy = false;

// What the handler passed to its callback, as opposed to what it threw.
class Handled {
  constructor(error) {
    this.error = error;
  }
}

async function importFile(file) {
  try {
    return require(file);
  } catch (error) {
    if (!['ERR_REQUIRE_ESM', 'ERR_REQUIRE_ASYNC_MODULE'].includes(error?.code)) throw error;
    return import(pathToFileURL(file));
  }
}

async function load(name) {
  const dot = name.lastIndexOf('.');
  const [stem, key] = [name.slice(0, dot), name.slice(dot + 1)];
  const file = ['.js', '.mjs', '.cjs'].map((end) => path.resolve(stem + end)).find(fs.existsSync);
  if (!file) throw new Error(`${stem}.js or ${stem}.mjs was not found for the handler ${name}`);
  const exported = await importFile(file).catch((error) => {
    // Node.js does not say where an ES module's syntax is wrong, unless asked to check it.
    if (error instanceof SyntaxError && error.stack.startsWith('SyntaxError')) {
      const checked = require('child_process').spawnSync(process.execPath, ['--check', file]);
      error.stack = String(checked.stderr).split(/(?:\r?\n){2}SyntaxError/)[0] || error.stack;
    }
    throw error;
  });
  const handler = exported[key] ?? exported.default?.[key];
  if (typeof handler !== 'function') throw new Error(`${file} does not export a function named ${key}`);
  return handler;
}

function call(handler, ...values) {
  return new Promise((resolve, reject) => {
    const callback = (error, result) => (error ? reject(new Handled(error)) : resolve(result));
    const returned = handler(...values, callback);
    const takesCallback = handler.length > values.length;
    if (takesCallback && typeof returned?.then !== 'function') return;
    Promise.resolve(returned).then((result) => {
      if (result !== undefined || !takesCallback) resolve(result);
    }, reject);
  });
}

async function run(head, event) {
  if (!handlers.has(head.handler)) handlers.set(head.handler, await load(head.handler));
  const handler = handlers.get(head.handler);
  const context = {
    ...head.context,
    credentials: { accessKeyId: '', accessKeySecret: '', securityToken: '' },
    service: { logProject: '', logStore: '', qualifier: 'LATEST', versionId: '' },
    logger: console,
  };
  if (head.step === 'initialize') await call(handler, context);
  const result = head.step === 'invoke' ? await call(handler, event, context) : undefined;
  if (typeof result === 'string' || result instanceof Uint8Array) return Buffer.from(result);
  return Buffer.from(JSON.stringify(result) ?? '');
}

function describe(error) {
  const isOwn = (line) => !line.includes(__filename) && !/node:|Promise \(<anonymous>/.test(line);
  const stack = typeof error?.stack === 'string' ? error.stack : '';
  return {
    errorMessage: String(error?.message ?? error),
    errorType: String(error?.name ?? 'Error'),
    stackTrace: stack.split(/\r?\n/).filter((line) => line && isOwn(line)),
  };
}

function reply(head, body = Buffer.alloc(0)) {
  if (!isBusy) return;
  isBusy = false;
  const text = Buffer.from(JSON.stringify(head));
  const lengths = Buffer.alloc(8);
  lengths.writeUInt32BE(text.length, 0);
  lengths.writeUInt32BE(body.length, 4);
  log(`${token}\n`);
  channel.write(Buffer.concat([lengths, text, body]));
}

function fail(failure) {
  const handled = failure instanceof Handled;
  reply({ error: describe(handled ? failure.error : failure), handled });
}

// After an uncaught exception, the process must not handle another call.
process.on('uncaughtException', (error) => {
  if (isBusy) return reply({ error: describe(error), fatal: true });
  console.error(error);
  process.exit(1);
});

const channel = net.connect({ port, host: '127.0.0.1', noDelay: true });
let chunks = [];
let received = 0;
let needed = 8;
channel.write(token);
channel.on('close', () => process.exit());
channel.on('data', (chunk) => {
  chunks.push(chunk);
  received += chunk.length;
  if (received < needed) return;
  const message = Buffer.concat(chunks);
  const headEnd = 8 + message.readUInt32BE(0);
  needed = headEnd + message.readUInt32BE(4);
  if (received < needed) return;
  [chunks, received, needed, isBusy] = [[], 0, 8, true];
  const head = JSON.parse(message.subarray(8, headEnd));
  run(head, message.subarray(headEnd)).then((body) => reply({}, body), fail);
});
