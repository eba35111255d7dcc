export default function start(): Promise<unknown>;
export function answer(message: unknown, port: MessagePort): Promise<void>;
