// Keeps the values of environment variables out of errors, traces and logs.
// Requiring this module masks them in all that is printed or logged. Results are not changed.
'use strict';

const fs = require('fs');
const path = require('path');
const { format, inspect } = require('util');

// These describe the system, and masking them would make a trace unreadable. Add your own.
const PUBLIC_NAMES = new RegExp(
  '^(FC_\\w+|LC_\\w+|(LD_LIBRARY_|NODE_|PYTHON)?PATH|HOME|(OLD)?PWD|LANG|TZ|TERM|SHELL|USER|HOSTNAME' +
    '|NODE_(ENV|OPTIONS|VERSION)|PYTHON(IOENCODING|_VERSION)|AITOOL_LOOPBACK_WARNING)$',
);
const PUBLIC_VALUES = /^(.{0,3}|true|false|none|null|debug|info|warn(ing)?|error)$/is;
// `console` prints a string with line breaks as 'one\n' + 'two'.
const ESCAPES = { '\n': '\\\\n(?:[\'"`] \\+\\s+[\'"`])?', '\r': '\\\\r', '\t': '\\\\t', ' ': '\\+' };
// Errors often quote only a URL's password, path or query.
const URL_PARTS = [/:\/\/[^/:]*:(.+)@/g, /:\/\/[^/]*(\/[^?]{16,})/g, /[?&][^=&]+=([^&]{8,})/g];

function* privateValues() {
  for (const [name, value] of Object.entries(process.env)) {
    if (PUBLIC_NAMES.test(name) || (path.isAbsolute(value) && fs.existsSync(value))) continue;
    yield value.trim();
    if (!value.includes('://')) continue;
    for (const part of URL_PARTS) yield* Array.from(value.matchAll(part), (match) => match[1]);
  }
}

// Returns a pattern for a character as it is, URL-encoded, or escaped as in JSON.
function spellings(character) {
  if (/[A-Za-z0-9]/.test(character)) return character;
  const plain = character.replace(/[^\x80-\uffff]/, '\\$&');
  const encoded = Buffer.from(character).toString('hex').replace(/../g, '%(?:25)?$&');
  return `(?:${encoded}|${encoded.toUpperCase()}|${ESCAPES[character] ?? `\\\\${plain}`}|${plain})`;
}

function pattern(value) {
  const text = Array.from(value, spellings).join('');
  // A short value is masked only as a whole word.
  return value.length >= 8 ? text : `(?<![A-Za-z0-9])${text}(?![A-Za-z0-9])`;
}

const values = [...privateValues()].filter((value) => !PUBLIC_VALUES.test(value));
const PRIVATE = new RegExp(values.sort((a, b) => b.length - a.length).map(pattern).join('|') || '(?!)', 'g');

function mask(text) {
  return String(text).replace(PRIVATE, '***');
}

// Returns `error`, or a masked copy with the same name and trace but without its other properties.
function maskedError(error) {
  const whole = inspect(error, { depth: 8, maxStringLength: null });
  if (mask(whole) === whole) return error;
  const copy = new Error(mask(error.message ?? (typeof error === 'string' ? error : whole)));
  return Object.assign(copy, { name: error.name ?? 'Error', stack: mask(error.stack ?? copy.stack) });
}

for (const stream of [process.stdout, process.stderr]) {
  const write = stream.write.bind(stream);
  stream.write = (chunk, ...rest) => write(typeof chunk === 'string' ? mask(chunk) : chunk, ...rest);
}

// A runtime's own `console` may bypass those streams.
for (const level of ['debug', 'log', 'info', 'warn', 'error']) {
  const print = console[level].bind(console);
  console[level] = (...parts) => print(mask(format(...parts)));
}

// An error that nothing catches is reported without `console`, so it is masked in place.
process.on('uncaughtExceptionMonitor', (error) => {
  const copy = maskedError(error);
  if (copy === error || typeof error !== 'object') return;
  for (const key of Reflect.ownKeys(error)) Reflect.deleteProperty(error, key);
  for (const key of ['name', 'message', 'stack']) Reflect.defineProperty(error, key, { value: copy[key] });
});

module.exports = { mask, maskedError };
