// Two things that the page asks of the platform, loaded when they are first wanted.

/** @typedef {[name: string, content: Blob]} Picked */

/** All that was dropped, by its path. An empty folder's ends in a slash. @param {FileSystemEntry[]} entries @returns {Promise<Picked[]>} */
export async function filesIn(entries) {
  const found = entries.map(async (entry) => {
    const name = entry.fullPath.slice(1);
    if (entry.isFile) return [/** @type {Picked} */ ([name, await new Promise((give, fail) => /** @type {FileSystemFileEntry} */ (entry).file(give, fail))])];
    const [reader, inside] = [/** @type {FileSystemDirectoryEntry} */ (entry).createReader(), /** @type {FileSystemEntry[]} */ ([])];
    // It gives a hundred at a time.
    for (let more; (more = await new Promise((give, fail) => reader.readEntries(give, fail))).length; ) inside.push(...more);
    return inside.length ? filesIn(inside) : [/** @type {Picked} */ ([`${name}/`, new Blob()])];
  });
  return (await Promise.all(found)).flat();
}

/** One frame of what the user picks. Sharing ends at once. */
export async function screen() {
  const video = Object.assign(document.createElement('video'), { muted: true });
  const stream = (video.srcObject = await navigator.mediaDevices.getDisplayMedia());
  try {
    await video.play();
    return await createImageBitmap(video);
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}
