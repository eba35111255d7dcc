// The shell's files, as an Emscripten file system. An open file is held here, and written back when it is closed.

const MAX_FILE_BYTES = 200 << 20;
const [SEEK_CUR, SEEK_END] = [1, 2];

/** @typedef {{ content: Uint8Array, size: number, streams: number, changed?: boolean }} Open */
/** @typedef {{ name: string, parent: Node, mode: number, id: number, mount: any, open?: Open, deleted?: boolean, node_ops: object, stream_ops: object }} Node */
/** @typedef {{ node: Node, position: number }} Stream */

/** @param {any} pyodide @param {import('./boot.js').Host} host */
export function fileSystem({ FS, ERRNO_CODES }, host) {
  /** @type {Set<Node>} */
  const opened = new Set();
  /** @returns {string} */
  const path = (/** @type {Node} */ node, /** @type {string[]} */ ...names) => (node.parent === node ? [node.mount.mountpoint, ...names].join('/') : path(node.parent, node.name, ...names));

  /** @template T @param {() => T} work */
  function call(work) {
    try {
      return work();
    } catch (error) {
      throw typeof error === 'string' ? new FS.ErrnoError(ERRNO_CODES[error]) : error;
    }
  }

  /** @param {Node | null} parent @param {string} name @param {number} mode @returns {Node} */
  const create = (parent, name, mode) => Object.assign(FS.createNode(parent, name, mode, 0), { node_ops, stream_ops });
  const lookup = (/** @type {Node} */ parent, /** @type {string} */ name) => create(parent, name, call(() => host.stat(path(parent, name)))[0]);
  const held = (/** @type {Stream} */ stream) => /** @type {Open} */ (stream.node.open);

  /** @param {Node} node */
  function open(node) {
    if (!FS.isFile(node.mode)) return;
    const content = node.open?.content ?? call(() => host.read(path(node)));
    node.open ??= { content, size: content.length, streams: 0 };
    node.open.streams++;
    opened.add(node);
  }

  /** @param {Node} node */
  function flush(node) {
    const file = node.open;
    if (file?.changed && !node.deleted) call(() => host.write(path(node), file.content.subarray(0, file.size)));
    if (file) file.changed = false;
  }

  /** @param {Node} node */
  function close(node) {
    try {
      flush(node);
    } finally {
      if (node.open && --node.open.streams === 0 && opened.delete(node)) node.open = undefined;
    }
  }

  /** @param {Open} file @param {number} size */
  function resize(file, size) {
    if (size > MAX_FILE_BYTES) throw new FS.ErrnoError(ERRNO_CODES.EFBIG);
    if (size > file.content.length) {
      const larger = new Uint8Array(Math.max(size, 2 * file.content.length));
      larger.set(file.content);
      file.content = larger;
    }
    file.content.fill(0, size, file.size);
    Object.assign(file, { size, changed: true });
  }

  /** @param {Node} parent @param {string} name */
  function remove(parent, name) {
    const node = FS.lookupNode(parent, name);
    call(() => host.remove(path(node)));
    node.deleted = true;
  }

  const node_ops = {
    lookup,
    unlink: remove,
    rmdir: remove,
    readdir: (/** @type {Node} */ node) => ['.', '..', ...call(() => host.list(path(node)))],
    /** @param {Node} node */
    getattr(node) {
      const [mode, stored, modified] = node.deleted ? [node.mode, 0, 0] : call(() => host.stat(path(node)));
      const [size, time] = [node.open?.size ?? stored, new Date(modified)];
      return { dev: 1, ino: node.id, mode, nlink: 1, uid: 0, gid: 0, rdev: 0, size, atime: time, mtime: time, ctime: time, blksize: 4096, blocks: Math.ceil(size / 4096) };
    },
    /** @param {Node} node @param {{ mode?: number, size?: number }} changes */
    setattr(node, { mode, size }) {
      if (mode !== undefined && !node.deleted) call(() => host.setExecutable(path(node), (mode & 0o100) !== 0));
      if (size === undefined) return;
      open(node);
      resize(/** @type {Open} */ (node.open), size);
      close(node);
    },
    /** @param {Node} parent @param {string} name @param {number} mode */
    mknod(parent, name, mode) {
      call(() => (FS.isDir(mode) ? host.createFolder(path(parent, name)) : host.write(path(parent, name), new Uint8Array())));
      return lookup(parent, name);
    },
    /** @param {Node} node @param {Node} parent @param {string} name */
    rename(node, parent, name) {
      const replaced = FS.analyzePath(path(parent, name)).object;
      call(() => host.rename(path(node), path(parent, name)));
      if (replaced) FS.destroyNode(Object.assign(replaced, { deleted: true }));
      node.name = name;
    },
  };

  const stream_ops = {
    open: (/** @type {Stream} */ stream) => open(stream.node),
    dup: (/** @type {Stream} */ stream) => open(stream.node),
    close: (/** @type {Stream} */ stream) => close(stream.node),
    /** @param {Stream} stream @param {Int8Array} buffer @param {number} offset @param {number} length @param {number} position */
    read(stream, buffer, offset, length, position) {
      const part = held(stream).content.subarray(position, Math.min(position + length, held(stream).size));
      buffer.set(part, offset);
      return part.length;
    },
    /** @param {Stream} stream @param {Int8Array} buffer @param {number} offset @param {number} length @param {number} position */
    write(stream, buffer, offset, length, position) {
      resize(held(stream), Math.max(held(stream).size, position + length));
      held(stream).content.set(buffer.subarray(offset, offset + length), position);
      return length;
    },
    /** @param {Stream} stream @param {number} offset @param {number} whence */
    llseek(stream, offset, whence) {
      const position = offset + (whence === SEEK_CUR ? stream.position : whence === SEEK_END ? (stream.node.open?.size ?? 0) : 0);
      if (position < 0) throw new FS.ErrnoError(ERRNO_CODES.EINVAL);
      return position;
    },
    /** @param {Stream} stream @param {number[]} range */
    mmap: (stream, ...range) => FS.filesystems.MEMFS.stream_ops.mmap({ node: { mode: stream.node.mode, contents: held(stream).content } }, ...range),
    /** @param {Stream} stream @param {Int8Array} buffer @param {number} position @param {number} length */
    msync: (stream, buffer, position, length) => void stream_ops.write(stream, buffer, 0, length, position),
  };

  return {
    mount: () => create(null, '/', 0o40755),
    hasOpenFiles: () => opened.size > 0,
    /** Writes back what a program left open. Nothing that it still holds can write any more. */
    finish() {
      for (const node of opened) flush(node);
      for (const node of opened) node.deleted = true;
      opened.clear();
    },
  };
}
