// The script of a frame with no origin, storage or network. It is given a port to run commands for, or a page to show.

/** All of the worker that is not sent to it: the first message on its port is its script and its WebAssembly. */
function worker() {
  addEventListener('message', ({ ports: [port] }) => {
    /** @type {Promise<(event: MessageEvent) => void>} */
    let started;
    port.onmessage = (event) => {
      if (started) return started.then((answer) => answer(event)).catch(() => event.ports[0].postMessage(null));
      const [script, module] = event.data;
      started = import(URL.createObjectURL(new Blob([script], { type: 'text/javascript' }))).then(({ start }) => start(module));
    };
  }, { once: true });
}

/** Its scripts never run. What is taken out could reach a host in ways that no policy covers. @param {string} html */
function show(html) {
  const page = new DOMParser().parseFromString(html, 'text/html');
  for (const element of page.querySelectorAll('link, meta, base, iframe, frame, object, embed, script, template, set, animate')) element.remove();
  for (const link of page.querySelectorAll('a, area')) for (const name of ['href', 'xlink:href', 'ping']) link.removeAttribute(name);
  document.documentElement.replaceWith(page.documentElement);
}

addEventListener('message', ({ source, data, ports }) => {
  if (source !== parent || parent === self) return;
  if (ports.length) new Worker(`data:text/javascript,${encodeURIComponent(`(${worker})()`)}`, { type: 'module' }).postMessage(null, [...ports]);
  else show(data);
});
