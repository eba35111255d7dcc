// Loads the app and, until that takes over, queues what the user does. It sends nothing. `src/views/shell.rs` is the other end.

const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const box = /** @type {HTMLTextAreaElement} */ (find('textarea'));
const queue = { messages: /** @type {string[]} */ ([]), files: /** @type {File[]} */ ([]), listening: new AbortController() };
const options = { signal: queue.listening.signal };

/** @param {Event} event */
function queueMessage(event) {
  event.preventDefault();
  const text = box.value.trimEnd();
  if (!text) return;
  queue.messages.push(text);
  box.value = '';
  find('#waiting').append(/** @type {HTMLTemplateElement} */ (find('template')).content.cloneNode(true));
  find('#waiting > :last-child span').textContent = text;
}

/** @param {Event} event @param {DataTransfer | null} data */
function queueFiles(event, data) {
  if (!data?.types.includes('Files') || (event.type === 'paste' && data.getData('text/plain'))) return;
  event.preventDefault();
  queue.files.push(...data.files);
}

box.addEventListener('keydown', (event) => event.key === 'Enter' && !event.shiftKey && !event.isComposing && event.keyCode !== 229 && queueMessage(event), options);
find('button').addEventListener('click', queueMessage, options);
addEventListener('paste', (event) => queueFiles(event, event.clipboardData), options);
addEventListener('dragover', (event) => queueFiles(event, event.dataTransfer), options);
addEventListener('drop', (event) => queueFiles(event, event.dataTransfer), options);

async function load() {
  const [module, app, markdown] = await Promise.all([WebAssembly.compileStreaming(fetch('intab-web_bg.wasm')), import('./intab-web.js'), import('./markdown-dom.js')]);
  // Fetched only now, it arrives while the app starts, and does not slow the app's own download.
  const renderer = markdown.default().then(() => markdown);
  Object.assign(globalThis, { queue, renderer });
  await Promise.all([app.default({ module_or_path: module }), renderer]);
}

load().catch((error) => {
  find('[role=alert]').hidden = false;
  reportError(error);
});

// A widget is out of sight until the app is up.
if (top === self) {
  // On a phone, that would bring up the keyboard over a chat that was opened to be read.
  if (!matchMedia('(pointer: coarse)').matches) box.focus();
  addEventListener('pagehide', () => (sessionStorage.queued = [...queue.messages, box.value].filter(Boolean).join('\n\n')), options);
  try {
    box.value = (sessionStorage.queued ?? '') + box.value;
    delete sessionStorage.queued;
  } catch {
    // The browser denies storage.
  }
}
