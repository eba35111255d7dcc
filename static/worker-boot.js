// The worker's entry. It loads the WebAssembly module, and lends it two libraries, each loaded on first use.
import start, { answer } from './worker.js';

const started = start();

/** @type {(code: string, language: string) => Promise<string | undefined>} */
async function highlight(code, language) {
  const { default: highlighter } = await import('./highlight.min.js');
  return highlighter.getLanguage(language) && highlighter.highlight(code, { language }).value;
}

/** @type {(input: string, schema: string) => Promise<string>} */
async function schemaErrors(input, schema) {
  const { validate } = await import('./json-schema.js');
  return validate(JSON.parse(input), JSON.parse(schema)).errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`).join('\n');
}

Object.assign(globalThis, { highlight, schemaErrors });

// Reporting a failure is what tells the app to fail its jobs and start another worker.
addEventListener('message', ({ data, ports: [port] }) => void started.then(() => answer(data, port)).catch(reportError));
