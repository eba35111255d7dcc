// Keeps one Pyodide, and runs each program in it on the shell's files.
import { loadPyodide } from 'pyodide';
import figures from './figures.py';
import { fileSystem } from './mount.js';
import runner from './run.py';

/** Pyodide fetches by address. Nothing is at this one: its paths are asked of the host. */
const ORIGIN = 'https://sandbox.invalid/';
const SHARED = ['/workspace', '/tmp'];
const MAX_MEMORY = 2 ** 31;
/** Memory never shrinks, so an interpreter that has taken more is not kept. */
const KEPT_MEMORY = 2 ** 29;

const { grow } = WebAssembly.Memory.prototype;
WebAssembly.Memory.prototype.grow = function (/** @type {number} */ pages) {
  if (this.buffer.byteLength + pages * 65536 > MAX_MEMORY) throw RangeError();
  return grow.call(this, pages);
};

// A crash is also told by `on_fatal`.
addEventListener('unhandledrejection', (event) => event.preventDefault());

/** @param {import('./boot.js').Host} host */
async function start(host) {
  /** @type {string[]} */
  const failures = [];
  /** @type {PromiseWithResolvers<never>} */
  const { promise: unloadable, reject } = Promise.withResolvers();
  globalThis.fetch = async (url) => {
    const name = String(url).replace(ORIGIN, '');
    const title = /^packages\/(?!pyodide-lock)/.test(name) ? name.slice('packages/'.length).split('-')[0] : 'Python';
    try {
      return new Response(await host.fetchFile(name, title), { headers: { 'content-type': 'application/wasm' } });
    } catch (error) {
      // Pyodide would wait for ever for a part of itself, and hides why a package failed.
      if (title === 'Python') reject(error);
      failures.push(/** @type {Error} */ (error).message);
      throw error;
    }
  };
  const { default: createPyodideModule } = await host.importFile('sandbox/pyodide.asm.mjs', 'Python');
  const places = { indexURL: `${ORIGIN}sandbox/`, packageBaseUrl: `${ORIGIN}packages/`, lockFileURL: `${ORIGIN}packages/pyodide-lock.json` };
  /** @type {any} */
  const pyodide = await Promise.race([loadPyodide({ ...places, createPyodideModule, jsglobals: {} }), unloadable]);
  pyodide.FS.writeFile(`${pyodide._api.sitePackages}/intab_figures.py`, figures);
  const program = pyodide.toPy({});
  pyodide.runPython(runner, { globals: program, filename: '<intab>' });
  const packages = Object.values(pyodide.lockfile.packages).flatMap((/** @type {any} */ { name, imports }) => imports.map((/** @type {string} */ module) => [module, name]));
  return { pyodide, program, failures, packages: new Map(packages), files: fileSystem(pyodide, host) };
}

/** @type {Awaited<ReturnType<typeof start>> | undefined} */
let kept;
/** @type {Promise<unknown>} */
let running = Promise.resolve();

/** Gives the exit code. Programs in one pipeline take turns. @param {import('./boot.js').Host} host @param {string} call @param {Uint8Array} stdin */
export function run(host, call, stdin) {
  const turn = running.then(() => runAlone(host, call, stdin));
  running = turn.catch(() => {});
  return turn;
}

/** @param {import('./boot.js').Host} host @param {string} call @param {Uint8Array} stdin */
async function runAlone(host, call, stdin) {
  const python = kept ?? (await start(host));
  const { pyodide, program, files, failures, packages } = python;
  kept = undefined;
  pyodide.setStdin({
    read(/** @type {Uint8Array} */ buffer) {
      const part = stdin.subarray(0, buffer.length);
      buffer.set(part);
      stdin = stdin.subarray(part.length);
      return part.length;
    },
  });
  for (const [set, isError] of [[pyodide.setStdout, false], [pyodide.setStderr, true]]) {
    set({
      write(/** @type {Uint8Array} */ bytes) {
        if (!host.print(isError, bytes)) throw new pyodide.FS.ErrnoError(pyodide.ERRNO_CODES.EFBIG);
        return bytes.length;
      },
    });
  }
  const install = async (/** @type {string} */ module) => {
    if (packages.has(module)) await pyodide.loadPackage(packages.get(module), { messageCallback() {}, errorCallback() {} });
    return failures.splice(0)[0];
  };

  // Mounted anew each time, as Emscripten remembers what it has seen.
  for (const folder of SHARED) {
    pyodide.FS.mkdirTree(folder);
    pyodide.FS.mount(files, {}, folder);
  }
  let code;
  try {
    const crashed = new Promise((_, reject) => (pyodide._api.on_fatal = reject));
    code = await Promise.race([program.get('main')(call, install, (/** @type {string} */ module) => packages.has(module), files.hasOpenFiles), crashed]);
  } catch (error) {
    const { status, message } = /** @type {any} */ (error);
    files.finish();
    if (typeof status === 'number') return status;
    throw Error(`the interpreter crashed, and will start afresh. ${message}`);
  }
  files.finish();
  pyodide.FS.chdir('/');
  for (const folder of SHARED) pyodide.FS.unmount(folder);
  if (pyodide._module.HEAP8.length <= KEPT_MEMORY) kept = python;
  return code;
}
