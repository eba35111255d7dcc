// The document reader's entry.
import start, { answer } from './reader.js';

const started = start();

addEventListener('message', ({ data, ports: [port] }) => void started.then(() => answer(data, port)).catch(reportError));
