export default function start(): Promise<unknown>;
export function answer(job: string, blob?: Blob): Promise<[result: string, blob?: Blob]>;
