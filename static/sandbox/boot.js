// The sandbox's entry. It lends the shell two libraries, each loaded on first use.
import initialize, * as shell from '../sandbox.js';

/** @type {Promise<unknown>} */
let fetching = Promise.resolve();

/** @param {string} name @param {string} title */
function fetchFile(name, title) {
  const fetched = fetching.then(() => shell.fetchFile(name, title));
  fetching = fetched.catch(() => {});
  return fetched;
}

/** @type {Record<string, any>} */
const scripts = {};

/** @param {string} name @param {string} title */
async function importFile(name, title) {
  return (scripts[name] ??= await import(URL.createObjectURL(new Blob([await fetchFile(name, title)], { type: 'text/javascript' }))));
}

const host = { ...shell, fetchFile, importFile };
/** @typedef {typeof host} Host */

Object.assign(globalThis, {
  runPython: async (/** @type {string} */ call, /** @type {Uint8Array} */ stdin) => (await importFile('sandbox/python.js', 'Python')).run(host, call, stdin),
  drawPlot: async (/** @type {string} */ spec, /** @type {boolean} */ asPng) => (await importFile('sandbox/plot.js', 'the plotting library')).draw(JSON.parse(spec), asPng),
});

/** @param {Blob} module */
export async function start(module) {
  await initialize({ module_or_path: await module.arrayBuffer() });
  /** @type {MessagePort} */
  let line;
  // The shell has crashed, so it cannot hang up by itself.
  addEventListener('error', (event) => {
    event.preventDefault();
    line.postMessage(null);
  });
  return (/** @type {MessageEvent} */ { data, ports }) => shell.answer(data, (line = ports[0]));
}
