// The last pre-deploy action of each function under `aitool deploy`. `s` evaluates `${...}` and
// `<% %>` in every value more than once, but hands the result of a plugin to fc3 as it is.
'use strict';

const fs = require('fs');
const path = require('path');

const SEARCHED_LEVELS = 5;

module.exports = async (inputs) => {
  const { escapes, functions, maxDescription } = JSON.parse(process.env.AITOOL_LAST_ACTION);
  const { stamp, logConfig, endpoint, checksPackages, exactProps } = functions[inputs.resource.name];
  const props = { ...restore(inputs.props, Object.entries(escapes)), ...exactProps };
  if (logConfig) props.logConfig = logConfig;
  if (endpoint) props.endpoint = endpoint;
  const description = `${props.description || ''} ${stamp}`.replace(/^ /, '');
  if (description.length <= maxDescription) props.description = description;
  if (checksPackages && typeof props.code === 'string' && !(props.layers || []).length) {
    requirePackages(path.resolve(path.dirname(inputs.yaml.path), props.code));
  }
  return { ...inputs, props };
};

function restore(value, escapes) {
  if (typeof value === 'string') {
    return escapes.reduce((text, [original, escape]) => text.split(escape).join(original), value);
  }
  if (Array.isArray(value)) return value.map((item) => restore(item, escapes));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, restore(item, escapes)]));
}

// All actions have run, so what is not installed now will be missing from the zip.
function requirePackages(code) {
  const manifest = read(path.join(code, 'package.json'));
  const needsPython = listsPackage(path.join(code, 'requirements.txt'), SEARCHED_LEVELS);
  const needsNode = /"dependencies"\s*:\s*\{\s*"/.test(manifest);
  let missing;
  if (needsPython && !hasPythonPackage(code, SEARCHED_LEVELS)) missing = 'requirements.txt';
  if (needsNode && !hasNodePackage(code, manifest)) missing = 'package.json';
  if (missing) {
    throw new Error(
      `the packages of ${missing} are not installed, so the function was not deployed; install them ` +
        'in a pre-deploy action, or pass `--ignore dependencies` if the function has them in another way',
    );
  }
}

// Only ASCII matters here, so this also reads the UTF-16 that PowerShell writes.
function read(file) {
  return fs.existsSync(file) ? fs.readFileSync(file, 'utf8').replace(/[\0\uFEFF\uFFFD]/g, '') : '';
}

function listsPackage(file, levels) {
  return read(file).replace(/\\\r?\n/g, '').split(/[\r\n]/).some((written) => {
    const line = written.replace(/(^|\s)#.*/, '').trim();
    const included = /^(?:-r|--requirement)[\s=]*["']?(.+?)["']?$/.exec(line);
    if (included) {
      const other = path.resolve(path.dirname(file), included[1]);
      return !fs.existsSync(other) || (levels > 1 && listsPackage(other, levels - 1));
    }
    // A requirement with a condition may not apply to Function Compute.
    return /^([\w./]|-e|--editable)[^;]*$/.test(line);
  });
}

function hasPythonPackage(folder, levels) {
  const folders = fs.readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isFile());
  return (
    folders.some(({ name }) => /\.(dist|egg)-info$/.test(name)) ||
    (levels > 1 && folders.some((entry) => entry.isDirectory() && hasPythonPackage(path.join(folder, entry.name), levels - 1)))
  );
}

function hasNodePackage(code, manifest) {
  const names = Object.keys(JSON.parse(manifest).dependencies || {});
  return names.every((name) => fs.existsSync(path.join(code, 'node_modules', name)));
}
