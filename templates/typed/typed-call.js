// Checks a method's arguments against its `input`, a zod 4 schema or a JSON Schema, and calls it.
// A file travels as a data: URL, and `run` gets and returns it as a standard File.
'use strict';

const { Blob, File } = require('buffer');

// The caller's error. Over HTTP, the response has status 400 and this message.
class BadArguments extends Error {
  name = 'BadArguments';
  status = 400;
  expose = true;
}

// Returns { file: { content, type, name } } if `run` returned a file, and else { json }.
async function call(run, input, args) {
  const result = await run(await checked(input, args));
  if (isFile(result)) return { file: await readFile(result) };
  return { json: JSON.stringify((await withDataUrls(result)) ?? null) };
}

async function checked(input, args) {
  if (!isObject(args)) throw new BadArguments('the arguments must be a JSON object');
  const standard = input?.['~standard'];
  if (!standard) {
    // A list names the required arguments, and nothing else.
    const schema = Array.isArray(input) ? { required: input } : (input ?? {});
    return convert(schema, args, '', schema);
  }
  const schema = standard.jsonSchema ? jsonSchemaOf(input, 'input') : {};
  const { value, issues } = await standard.validate(decoded(schema, args, '', schema));
  if (!issues) return value;
  const describe = ({ path = [], message }) => `'${path.map((key) => key?.key ?? key).join('.')}' is invalid: ${message}`;
  throw new BadArguments(issues.slice(0, 10).map(describe).join('; '));
}

const jsonSchemas = { input: new WeakMap(), output: new WeakMap() };

// `side` is 'input' or 'output'.
function jsonSchemaOf(schema, side) {
  const standard = schema?.['~standard'];
  if (!standard && isObject(schema)) return schema;
  if (!standard?.jsonSchema) throw new Error(`\`${side}\` must be a JSON Schema, or a schema of zod 4.2 or later`);
  if (!jsonSchemas[side].has(schema)) {
    const options = { target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any', override } };
    jsonSchemas[side].set(schema, standard.jsonSchema[side](options));
  }
  return jsonSchemas[side].get(schema);
}

// Describes zod's files and dates as text, and removes the limits that its types imply.
function override({ zodSchema: { type }, jsonSchema: schema }) {
  if (type === 'file') {
    for (const key of ['anyOf', 'contentEncoding', 'contentMediaType', 'minLength', 'maxLength']) delete schema[key];
    Object.assign(schema, { type: 'string', format: 'data-url', 'x-class': 'File' });
  }
  if (type === 'date') Object.assign(schema, { type: 'string', format: 'date-time', 'x-class': 'Date' });
  if (['date', 'date-time', 'uuid', 'email'].includes(schema.format)) delete schema.pattern;
  for (const key of ['minimum', 'maximum']) if (Math.abs(schema[key]) === Number.MAX_SAFE_INTEGER) delete schema[key];
}

// Creates the files and dates that a zod schema expects. zod checks all else.
function decoded(schema, value, place, root) {
  if (!isObject(schema)) return value;
  const parts = [schema.$ref && target(schema, root), ...(schema.allOf ?? [])];
  parts.push(...meantBranches(schema.anyOf ?? schema.oneOf ?? [], value, root));
  value = parts.reduce((result, part) => decoded(part, result, place, root), value);
  if (typeof value === 'string' && schema['x-class'] === 'File') return toFile(value, place);
  if (typeof value === 'string' && schema['x-class'] === 'Date') return new Date(value);
  return mapInner(schema, value, place, (inner, item, at) => decoded(inner, item, at, root));
}

// Returns the branch of a union that a value is meant for, or all if it fits none.
function meantBranches(branches, value, root) {
  if (branches.filter((branch) => branch.type !== 'null').length < 2) return branches;
  const fitting = branches.filter((branch) => {
    try {
      convert(branch, value, '', root);
      return branch.format !== 'uri' || value.includes(':'); // Base64 has no colon.
    } catch {
      return false;
    }
  });
  // A word such as "auto" is also base64, so text stays text unless it is clearly a file or a date.
  const isText = typeof value === 'string';
  const isEncoded = isText && (/^data:/i.test(value) || FORMATS['date-time'](value));
  const meant = isText && fitting.find((branch) => (decoded(branch, value, '', root) !== value) === isEncoded);
  return fitting.length > 0 ? [meant || fitting[0]] : branches;
}

const isDay = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);
const FORMATS = {
  date: isDay,
  'date-time': (text) => isDay(text.slice(0, 10)) && !Number.isNaN(Date.parse(text)),
};
const TYPES = {
  string: (value) => typeof value === 'string',
  number: Number.isFinite,
  integer: Number.isInteger,
  boolean: (value) => typeof value === 'boolean',
  array: Array.isArray,
  object: isObject,
  null: (value) => value === null,
};
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
// For each keyword: the type that it applies to, its test, and the words for a value that fails.
const RULES = {
  enum: [null, (value, allowed) => allowed.some((one) => isSame(one, value)), 'be one of'],
  const: [null, isSame, 'be'],
  minimum: ['number', (value, limit) => value >= limit, 'be at least'],
  maximum: ['number', (value, limit) => value <= limit, 'be at most'],
  exclusiveMinimum: ['number', (value, limit) => value > limit, 'be more than'],
  exclusiveMaximum: ['number', (value, limit) => value < limit, 'be less than'],
  minLength: ['string', (value, limit) => [...value].length >= limit, 'have a length of at least'],
  maxLength: ['string', (value, limit) => [...value].length <= limit, 'have a length of at most'],
  minItems: ['array', (value, limit) => value.length >= limit, 'have a length of at least'],
  maxItems: ['array', (value, limit) => value.length <= limit, 'have a length of at most'],
  pattern: ['string', (value, pattern) => new RegExp(pattern, 'u').test(value), 'match'],
  format: ['string', (value, format) => FORMATS[format]?.(value) ?? !(format in FORMATS), 'have the format'],
};

// Checks a value against a JSON Schema, and returns it with its defaults and files.
function convert(schema, value, place, root) {
  const wrong = (need) => new BadArguments(`'${place}' must ${need}`);
  if (schema === false) throw new BadArguments(`there is no argument '${place.slice(0, 80)}'`);
  if (!isObject(schema) || value instanceof File) return value;
  for (const part of [schema.$ref && target(schema, root), ...(schema.allOf ?? [])]) {
    value = convert(part, value, place, root);
  }
  if (schema.anyOf ?? schema.oneOf) value = convertAny(schema.anyOf ?? schema.oneOf, value, place, root);
  const types = [schema.type ?? []].flat();
  const fits = () => types.length === 0 || types.some((type) => TYPES[type]?.(value));
  // In a URL's query, each value comes as text.
  if (!fits() && typeof value === 'string' && /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(value)) value = JSON.parse(value);
  if (!fits()) throw wrong(`be of type ${types.join(' or ')}`);
  for (const [keyword, [type, test, need]] of Object.entries(RULES)) {
    const applies = keyword in schema && (!type || TYPES[type](value));
    if (applies && !test(value, schema[keyword])) throw wrong(`${need} ${JSON.stringify(schema[keyword])}`);
  }
  if (typeof value === 'string' && schema.format === 'data-url') return toFile(value, place);
  if (isObject(value)) value = withDefaults(schema, value, place);
  return mapInner(schema, value, place, (inner, item, at) => convert(inner, item, at, root));
}

function convertAny(schemas, value, place, root) {
  const faults = [];
  for (const schema of schemas) {
    try {
      return convert(schema, value, place, root);
    } catch (error) {
      if (!(error instanceof BadArguments)) throw error;
      faults.push(error.message);
    }
  }
  throw new BadArguments(faults.join(', or '));
}

function withDefaults({ properties = {}, required = [] }, given, place) {
  const value = { ...given };
  for (const [key, inner] of Object.entries(properties)) {
    // Models often send null for an optional argument that they leave out.
    const isLeftOut = value[key] === null && typeof inner.type === 'string' && !required.includes(key);
    if (isLeftOut) delete value[key];
    if (!Object.hasOwn(value, key) && inner.default !== undefined) value[key] = structuredClone(inner.default);
  }
  const missing = required.find((key) => !Object.hasOwn(value, key));
  if (missing) throw new BadArguments(`missing a required argument: '${place && `${place}.`}${missing}'`);
  return value;
}

// Maps the items of a list, or the fields of an object, each with its schema and its place.
function mapInner({ properties = {}, additionalProperties, prefixItems, items }, value, place, change) {
  if (Array.isArray(value)) return value.map((item, i) => change(prefixItems?.[i] ?? items, item, `${place}[${i}]`));
  if (!isObject(value)) return value;
  const schemaOf = (key) => (Object.hasOwn(properties, key) ? properties[key] : additionalProperties);
  const entries = Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [key, change(schemaOf(key), item, place ? `${place}.${key}` : key)]));
}

function target({ $ref }, root) {
  return $ref.split('/').slice(1).reduce((schema, key) => schema[key], root);
}

function isObject(value) {
  return Object.prototype.toString.call(value) === '[object Object]';
}

// Reads a data: URL, or plain base64.
function toFile(text, place) {
  const [head = '', label = ''] = /^data:([^,]*),/i.exec(text) ?? [];
  const [type, ...options] = label.split(';');
  const unescaped = (part) => part.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const bytesOf = (part) => Buffer.from(unescaped(Buffer.from(part).toString('latin1')), 'latin1');
  const isBase64 = !head || options.includes('base64');
  const data = isBase64 ? unescaped(text.slice(head.length)).replace(/[\r\n]/g, '') : text.slice(head.length);
  if (isBase64 && (data.length % 4 !== 0 || /[^\w+/=-]|=[^=]/.test(data))) {
    throw new BadArguments(`'${place}' must be a file, as a data: URL or base64`);
  }
  const given = bytesOf(options.find((option) => option.startsWith('name='))?.slice(5) ?? '').toString();
  // The method may use the name as a path, so folders are removed.
  const name = given.split(/[/\\:]/).pop().replace(/\p{Cc}|^[. ]+$/gu, '');
  const mediaType = /^[\w.+-]+\/[\w.+-]+$/.test(type) ? type : 'application/octet-stream';
  return new File([isBase64 ? Buffer.from(data, 'base64') : bytesOf(data)], name, { type: mediaType });
}

function isFile(value) {
  return value instanceof Blob || value instanceof Uint8Array || value instanceof ArrayBuffer;
}

async function readFile(file) {
  const content = Buffer.from(file instanceof Blob ? await file.arrayBuffer() : file);
  return { content, type: file.type || 'application/octet-stream', name: file.name ?? '' };
}

// A file inside a result becomes a data: URL.
async function withDataUrls(value) {
  if (isFile(value)) {
    const { content, type, name } = await readFile(value);
    return `data:${type}${name && `;name=${encodeURIComponent(name)}`};base64,${content.toString('base64')}`;
  }
  if (!(Array.isArray(value) || isObject(value)) || typeof value.toJSON === 'function') return value;
  const copy = Array.isArray(value) ? [...value] : { ...value };
  for (const [key, item] of Object.entries(copy)) if (typeof item === 'object') copy[key] = await withDataUrls(item);
  return copy;
}

// The headers of an HTTP response that is a file.
function fileHeaders({ type, name }) {
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (c) => `%${c.charCodeAt(0).toString(16)}`);
  return { 'Content-Type': type, ...(name && { 'Content-Disposition': `attachment; filename*=UTF-8''${encoded}` }) };
}

module.exports = { BadArguments, call, fileHeaders, isObject, jsonSchemaOf };
