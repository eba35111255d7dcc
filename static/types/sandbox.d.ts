export default function start(options: { module_or_path: ArrayBuffer }): Promise<unknown>;
export { answer } from './worker.js';
export function fetchFile(name: string, title: string): Promise<Blob>;
export function print(isError: boolean, bytes: Uint8Array): boolean;

// These throw the name of an errno.
export function stat(path: string): Float64Array;
export function list(path: string): string[];
export function read(path: string): Uint8Array;
export function write(path: string, content: Uint8Array): void;
export function setExecutable(path: string, executable: boolean): void;
export function createFolder(path: string): void;
export function remove(path: string): void;
export function rename(from: string, to: string): void;
